"""`use(invariant=True)`: a batch entry's bits do not depend on the others."""

import contextlib
from functools import partial

import pytest

import ulpbench
from samples import normal, put

torch = pytest.importorskip("torch", minversion="2.9")
pytestmark = pytest.mark.filterwarnings("error:use.*not batch-invariant")

from torch.nn import functional  # noqa: E402

from small_llama import small_llama  # noqa: E402

assert_same = partial(torch.testing.assert_close, rtol=0, atol=0)


def assert_invariant(function, *batched):
    whole = function(*batched)
    for rows in slice(0, 1), slice(1, 4), slice(-1, None):
        assert_same(function(*(each[rows].clone() for each in batched)), whole[rows])
    return whole


@pytest.mark.parametrize(
    ("dtype", "variant", "mode"),
    [
        (torch.float32, None, torch.no_grad),
        (torch.bfloat16, None, torch.inference_mode),
        (torch.float32, "fp16x3", contextlib.nullcontext),
        (torch.float32, {"blocks": "e4m3-block"}, torch.inference_mode),
    ],
    ids=str,
)
def test_logits_are_the_same_at_any_batch_size(torch_place, dtype, variant, mode):
    batch, tokens = (5, 7) if torch_place.gpu is None else (40, 301)
    model, ids = small_llama(torch_place.device, dtype, batch=batch, tokens=tokens)
    with mode():
        with ulpbench.use(variant, model=model if isinstance(variant, dict) else None, invariant=True):
            logits = assert_invariant(model, ids)
        theirs = model(ids)
    most = 0.1 if isinstance(variant, dict) else 0.02 if dtype == torch.bfloat16 else 1e-5
    assert (logits - theirs).float().norm() < most * theirs.float().norm()


def test_our_sum_of_long_rows_is_invariant_only_within_the_block(torch_place):
    x = put(torch_place, normal(8, 128256), "fp32").repeat(33, 1)
    alone = torch.cat([ulpbench.sum(row[None], -1) for row in x[:8]])
    assert not torch.equal(ulpbench.sum(x, -1)[:8], alone)
    with ulpbench.use(invariant=True):
        assert_same(ulpbench.sum(x, -1)[:8], alone)
        assert_same(x.sum(-1)[:8], alone)
        assert_same(ulpbench.sum(x[:8].T.contiguous(), 0), alone)


def test_our_product_is_invariant_within_the_block(torch_place):
    a, b = put(torch_place, normal(2, 8192), "fp32"), put(torch_place, normal(8192, 8), "fp32")
    expected = ulpbench.matmul(a, b, "fp16x3", split_k="invariant")
    assert not torch.equal(ulpbench.matmul(a, b, "fp16x3"), expected)
    with ulpbench.use("fp16x3"), ulpbench.use(invariant=True):
        assert_same(ulpbench.matmul(a, b, "fp16x3"), expected)
        assert_same(a @ b, expected)


WEIGHT_FIRST = {
    "mm": lambda w, x: (w @ x.T).T,
    "addmm": lambda w, x: torch.addmm(w[:, :1], w, x.T, alpha=2).T,
    "bmm": lambda w, x: torch.bmm(w[None], x.T[None])[0].T,
}


@pytest.mark.parametrize("name", WEIGHT_FIRST)
@pytest.mark.parametrize(("variant", "autocast"), [("bf16", False), ("e4m3-block", False), (None, True)])
def test_the_batch_may_lie_in_the_columns_of_a_product(torch_place, name, variant, autocast):
    w = torch.nn.Parameter(put(torch_place, normal(8, 2048), "fp32"))
    x = put(torch_place, normal(3100, 2048), "fp32")
    product = partial(WEIGHT_FIRST[name], w)
    with torch.autocast(x.device.type, torch.bfloat16, autocast), ulpbench.use(variant, invariant=True):
        result = assert_invariant(product, x)
    assert (result - product(x)).norm() < 0.05 * result.norm()


OPERATORS = {
    "mean": lambda x: x.mean((1, 2), keepdim=True),
    "sum of a middle axis": lambda x: x.sum(1),
    "sum in fp64": lambda x: x.sum(-1, dtype=torch.float64),
    "var": lambda x: x.var(-1),
    "std": lambda x: x.std(1, correction=0, keepdim=True),
    "var_mean": lambda x: torch.stack(torch.var_mean(x, -1), -1),
    "normalize": lambda x: functional.normalize(x, dim=-1),
    "logsumexp": lambda x: x.logsumexp(-1),
    "softmax": lambda x: x.softmax(-1),
    "log_softmax of a middle axis": lambda x: x.log_softmax(1),
    "layer_norm": lambda x: functional.layer_norm(x, x.shape[-1:]),
    "rms_norm": lambda x: functional.rms_norm(x, x.shape[-1:], eps=1e-6),
    "silu in place": lambda x: functional.silu(x.clone(), inplace=True),
    "gelu": lambda x: functional.gelu(x, approximate="tanh"),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_an_operator_is_invariant_and_keeps_its_meaning(torch_place, name):
    x = put(torch_place, normal(33, 3, 2051), "fp32")
    with ulpbench.use(invariant=True):
        result = assert_invariant(OPERATORS[name], x)
    torch.testing.assert_close(result, OPERATORS[name](x), rtol=1e-5, atol=5e-5)


@pytest.mark.gpu
@pytest.mark.parametrize(("queries", "kernel"), [(1, "efficient"), (512, "efficient"), (2560, "flash")])
def test_attention_over_many_keys_is_invariant(queries, kernel):
    if not torch.cuda.is_available():
        pytest.skip("torch has no GPU here")
    torch.manual_seed(0)
    q, k, v = (
        torch.randn(48, *shape, 128, device="cuda", dtype=torch.bfloat16)
        for shape in ((8, queries), (2, 4096), (2, 4096))
    )
    with ulpbench.use(invariant=True) as used:
        assert_invariant(partial(functional.scaled_dot_product_attention, enable_gqa=True), q, k, v)
    assert list(used.left_alone) == [f"aten::_scaled_dot_product_{kernel}_attention"]


def test_gradients_flow_as_they_do_outside(torch_place):
    model, ids = small_llama(torch_place.device, layers=1)

    def gradient():
        return torch.autograd.grad(model(ids).square().mean(), model.blocks[0].norm1.weight)[0]

    with pytest.warns(UserWarning), ulpbench.use(invariant=True):
        inside = gradient()
        torch.rand(1)
    torch.testing.assert_close(inside, gradient())


def test_a_compiled_model_runs_uncompiled(torch_place):
    model, ids = small_llama(torch_place.device, layers=1)
    with ulpbench.use(invariant=True), torch.no_grad():
        assert_same(torch.compile(model, backend=pytest.fail)(ids), model(ids))


def test_it_names_what_it_cannot_make_invariant(torch_place):
    x = put(torch_place, normal(2, 4, 8), "fp32")
    with pytest.warns(UserWarning, match="not batch-invariant") as caught, ulpbench.use(invariant=True) as used:
        x.cumsum(-1), x.cumsum(-1), x.long().cumsum(-1), functional.conv1d(x, x), ulpbench.sum(x, -1, "atomic")
        assert list(used.not_invariant) == ["aten::cumsum", "aten::convolution", "ulpbench::sum"]
        functional.dropout(x)
        torch.ops.higher_order.cond(True, torch.sin, torch.cos, (x,))
    assert sum("not batch-invariant" in str(each.message) for each in caught) == 5
    assert "random" in str(used)


@pytest.mark.parametrize("by_module", [False, True])
def test_it_names_a_variant_whose_rows_share_a_scale(torch_place, by_module):
    layer, x = torch.nn.Linear(64, 8).to(torch_place.device), put(torch_place, normal(5, 64), "fp32")
    with ulpbench.use("nvfp4-weights", model=layer if by_module else None, invariant=True):
        assert_invariant(layer, x)
    with (
        pytest.warns(UserWarning, match="nvfp4 gives the whole batch one scale"),
        ulpbench.use("nvfp4", model=layer if by_module else None, invariant=True),
    ):
        layer(x)


def test_a_bias_is_added_alike_to_inputs_with_and_without_gaps(torch_place):
    torch.manual_seed(0)
    layer = torch.nn.Linear(64, 64).to(torch_place.device, torch.bfloat16)
    with ulpbench.use(invariant=True), torch.no_grad():
        assert_invariant(lambda x: layer(x[:, -1:]), put(torch_place, normal(5, 3, 64), "bf16"))
