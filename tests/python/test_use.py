"""`use` with one variant, and with one for each module."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import pytest

import ulpbench
from samples import normal, put

torch = pytest.importorskip("torch", minversion="2.9")
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.*", "ignore:.*TensorFloat32")

from torch import nn  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

from small_llama import small_llama  # noqa: E402
from ulpbench._models import use_layers, use_products  # noqa: E402

assert_same = partial(torch.testing.assert_close, rtol=0, atol=0)


@pytest.fixture
def device(torch_place):
    return torch_place.device


def error(result, truth):
    return float((result.detach().double() - truth.detach()).norm() / truth.detach().norm())


def step(model, ids):
    """The logits, and all gradients as one vector."""
    logits = model(ids)
    gradients = torch.autograd.grad(logits.float().square().mean(), list(model.parameters()))
    return logits.detach(), torch.cat([gradient.flatten() for gradient in gradients])


def dispatcher_state():
    names = ("mm", "addmm.out", "bmm", "convolution")
    return [torch._C._dispatch_dump_table(f"aten::{name}") for name in names], (
        torch.backends.mha.get_fastpath_enabled(),
        torch.backends.cuda.flash_sdp_enabled(),
        torch._dynamo.eval_frame._stance.stance,
        torch.utils._python_dispatch.is_in_torch_dispatch_mode(),
        torch._C._len_torch_dispatch_stack(),
        torch._C._len_torch_function_stack(),
    )


@pytest.mark.parametrize("by_module", [False, True])
@pytest.mark.parametrize(("variant", "least", "most"), [("fp16x3", 0, 2e-6), ("bf16", 5e-4, 2e-2)])
def test_a_training_step_has_the_variants_error(device, variant, least, most, by_module):
    model, ids = small_llama(device)
    truths = step(copy.deepcopy(model).double(), ids)
    with ulpbench.use(variant, model=model if by_module else None) as used:
        results = step(model, ids)
    errors = [error(result, truth) for result, truth in zip(results, truths, strict=True)]
    assert all(least < each < most for each in errors), (errors, used)
    assert set(used.taken.values()) == {variant}


def test_each_operator_gives_the_variants_bits(torch_place):
    a, b, c = (put(torch_place, normal(*shape), "fp32") for shape in ((2, 5, 40), (2, 40, 6), (2, 5, 6)))
    product, v = ulpbench.matmul(a, b, "bf16"), b[0, :, 0]
    with ulpbench.use("bf16"):
        assert_same(a[0] @ b[0], product[0])
        assert_same(torch.einsum("bik,bkj->bij", a, b), product)
        assert_same(a[0] @ v, product[0, :, 0])
        assert_same(a[0, 0] @ v, product[0, 0, 0])
        assert_same(torch.addmm(c[0, 0], a[0], b[0]), product[0] + c[0, 0])
        assert_same(torch.addmv(c[0, :, 0], a[0], v), product[0, :, 0] + c[0, :, 0])
        assert_same(torch.baddbmm(c, a, b, beta=0.5, alpha=2), 2 * product + 0.5 * c)
        assert_same(torch.baddbmm(c * torch.nan, a, b, beta=0), product)
        assert_same(c[0].clone().addmm_(a[0], b[0]), product[0] + c[0])
        for out in a.new_empty(0), a.new_empty(5, 6), a.new_empty(6, 5).T:
            torch.mm(a[0], b[0], out=out)
            assert_same(out, product[0])
        assert_same(a[0, :, :0] @ b[0, :0], torch.zeros_like(c[0]))
        for wrong in (lambda: torch.mm(a, b)), (lambda: a[0] @ b[0].half()), (lambda: torch.bmm(a, b[:1])):
            with pytest.raises(RuntimeError):
                wrong()


@pytest.mark.parametrize("by_module", [False, True])
def test_under_autocast_the_bias_is_added_before_the_one_rounding(device, by_module):
    torch.manual_seed(0)
    layer, x = nn.Linear(40, 24).to(device), torch.randn(9, 40).to(device)
    product = ulpbench.matmul(x.bfloat16(), layer.weight.bfloat16().T, "e4m3-block")
    with ulpbench.use("e4m3-block", model=layer if by_module else None), torch.autocast(device.type, torch.bfloat16):
        y = layer(x)
        y.sum().backward()
    assert_same(y, (product + layer.bias.bfloat16()).bfloat16())
    assert error(layer.weight.grad, x.sum(0).expand(24, 40)) < 1e-2


def test_small_gradients_survive_a_narrow_variant_and_a_checkpoint_keeps_its_bits(device):
    model, ids = small_llama(device, layers=1)

    def gradient(forward):
        return torch.autograd.grad(forward(ids).square().mean() * 1e-9, model.blocks[0].up.weight)[0]

    truth = gradient(model)
    with ulpbench.use("fp16") as used:
        plain = gradient(model)
        assert_same(gradient(partial(checkpoint, model, use_reentrant=False)), plain)
    assert error(plain, truth) < 5e-3
    assert (used.taken["aten::mm in fp32"], used.taken["aten::mm in fp32, backward"]) == ("fp16", "tf32-rne")


@pytest.mark.parametrize("by_module", [False, True])
def test_a_compiled_model_follows_the_block_whenever_it_was_compiled(device, by_module):
    torch.compiler.reset()
    model, ids = small_llama(device, layers=1)
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True)
    before = step(compiled, ids)
    with ulpbench.use("tf32-trunc", model=compiled if by_module else None) as used:
        inside = step(compiled, ids)
        assert used.calls.total() >= 7
        eager = step(model, ids)
    for ours, same, theirs in zip(inside, eager, before, strict=True):
        assert error(ours, same) < 1e-4 < error(ours, theirs)
    assert_same(step(compiled, ids)[0], before[0])


def test_the_code_of_inductor_calls_our_kernels(torch_place):
    a, b = put(torch_place, normal(64, 128), "fp32"), put(torch_place, normal(128, 32), "fp32")

    @torch.compile
    def product(a, b):
        first = a @ b
        torch._dynamo.graph_break()
        return first, torch.addmm(first, a, b)

    with ulpbench.use("bf16"):
        first, second = product(a, b)
    assert_same(first, ulpbench.matmul(a, b, "bf16"))
    assert_same(second, 2 * first)


def test_it_lists_what_it_took_and_what_it_left_alone(device):
    x = torch.ones(1, 4, 4, device=device)
    with ulpbench.use("fp16x3") as used:
        x[0] @ x[0], x[0] @ x[0], x[0].double() @ x[0].double()
        y = nn.functional.conv1d(x, x)
    assert y.item() == 16
    assert used.to_dict()["taken"] == {"aten::mm in fp32": "fp16x3"}
    assert set(used.left_alone) == {"aten::mm in fp64", "aten::convolution"}
    assert "fp16x3, 2 calls" in str(used)


@pytest.mark.parametrize("by_module", [False, True])
def test_pytorchs_own_transformer_is_taken_in_inference(device, by_module):
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).to(device).eval()
    with ulpbench.use("fp16x3", model=layer if by_module else None) as used, torch.no_grad():
        layer(torch.ones(2, 3, 16, device=device))
    assert used.calls.total() >= (2 if by_module else 4), used
    assert ("self_attn.out_proj" in used.left_alone) == by_module


def test_the_innermost_choice_wins_and_the_rest_is_left_alone(device):
    model, ids = small_llama(device)
    seen = {}
    for name in "blocks.0.up", "blocks.0.gate", "head":
        hook = lambda layer, inputs, y, name=name: seen.update({name: (inputs[0], layer.weight.T, y)})  # noqa: E731
        model.get_submodule(name).register_forward_hook(hook)
    with ulpbench.use({"blocks.0.up": "e4m3-block", "blocks.0": "bf16"}, model=model) as used, torch.no_grad():
        model(ids)
    for name, variant in ("blocks.0.up", "e4m3-block"), ("blocks.0.gate", "bf16"):
        x, b, y = seen[name]
        assert_same(y, ulpbench.matmul(x, b, variant))
        assert used.taken[name] == variant
    x, b, y = seen["head"]
    assert_same(y, x @ b)
    assert len(used.taken) == 6
    assert len(used.left_alone) == 7


class Conv1D(nn.Module):
    """As in transformers."""

    def __init__(self):
        super().__init__()
        self.nf, self.weight, self.bias = 6, nn.Parameter(torch.randn(8, 6)), nn.Parameter(torch.randn(6))

    def forward(self, x):
        return torch.addmm(self.bias, x, self.weight)


class Doubled(nn.Linear):
    def forward(self, x):
        return 2 * super().forward(x)


class ByOperator(nn.Linear):
    def forward(self, x):
        return x @ self.weight.T


def test_other_kinds_of_linear_layers_keep_their_own_forward(device):
    model = nn.ModuleList([Conv1D(), Doubled(8, 6), ByOperator(8, 6), nn.Linear(8, 6)]).to(device)
    x = torch.randn(5, 8).to(device)
    with ulpbench.use("bf16"):
        expected = [layer(x) for layer in model[:3]]
    with ulpbench.use("bf16", model=model) as used:
        assert_same([layer(x) for layer in model[:3]], expected)
    assert (list(used.taken), list(used.left_alone)) == (["0", "1", "2"], ["3"])


@pytest.mark.parametrize("variant", ["bf16", "int8", "int4-weights", "nvfp4-weights", "mxfp4"])
def test_a_weight_is_converted_once_and_again_after_a_step(device, variant, monkeypatch):
    conversions, convert = [], use_layers._convert
    monkeypatch.setattr(use_layers, "_convert", lambda *arguments: conversions.append(1) or convert(*arguments))
    torch.manual_seed(0)
    layer, x = nn.Linear(128, 16, bias=False).to(device), torch.randn(5, 128).to(device)
    with ulpbench.use({"": variant}, model=layer):
        for count, fused in enumerate((False, True, False), 1):
            layer(x)
            y = layer(x)
            assert len(conversions) == count
            assert_same(y, ulpbench.matmul(x, layer.weight.T, variant))
            y.sum().backward()
            torch.optim.SGD(layer.parameters(), 0.1, fused=fused).step()


def test_an_exception_restores_everything_and_blocks_nest(device):
    model, ids = small_llama(device, layers=1)
    state, logits = dispatcher_state(), model(ids)
    with pytest.raises(KeyError), ulpbench.use("bf16"):
        outer = model(ids)
        with ulpbench.use("e4m3-block"), ulpbench.use("fp16", model=model, invariant=True):
            assert not torch.equal(model(ids), outer)
        assert_same(model(ids), outer)
        with ulpbench.use("fp16", model=model, invariant=True):
            raise KeyError
    assert dispatcher_state() == state
    assert not any("forward" in vars(module) for module in model.modules())
    assert_same(model(ids), logits)


@pytest.mark.gpu
@pytest.mark.parametrize(("variant", "invariant"), [("bf16", False), ("bf16", True), ("nvfp4-weights", False)])
def test_a_cuda_graph_keeps_our_kernels_after_the_block(variant, invariant):
    if not torch.cuda.is_available():
        pytest.skip("torch has no GPU here")
    model, ids = small_llama("cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad(), ulpbench.use(variant, model=model, invariant=invariant):
        expected = model(ids)
        with torch.cuda.graph(graph):
            logits = model(ids)
    litter = [torch.full_like(weight, torch.nan, dtype=torch.bfloat16) for weight in model.parameters()]  # noqa: F841
    graph.replay()
    assert_same(logits, expected)


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        (lambda model: dict(), TypeError, "variant: give one"),
        (lambda model: dict(variant=""), ValueError, "variant: .*empty"),
        (lambda model: dict(variant={"head": ""}, model=model), ValueError, "variant: .*empty"),
        (lambda model: dict(variant="fp17"), ValueError, "variant: .*fp17"),
        (lambda model: dict(variant="cublas-bf16"), ValueError, "vendor"),
        (lambda model: dict(variant=model), TypeError, "variant: "),
        (lambda model: dict(invariant="yes"), TypeError, "invariant: "),
        (lambda model: dict(variant={"head": "bf16"}), TypeError, "model: give"),
        (lambda model: dict(variant={"head": 3}, model=model), TypeError, "variant: expected"),
        (lambda model: dict(variant="bf16", model=len), TypeError, "model: expected"),
        (lambda model: dict(variant="bf16", model=model.norm), ValueError, "model: this RmsNorm has no linear layer"),
        (lambda model: dict(variant={"head": "bf16", "heat": "bf16"}, model=model), ValueError, "'heat'; did .*'head'"),
        (lambda model: dict(variant={"norm": "bf16"}, model=model), ValueError, "'norm' is a RmsNorm"),
        (lambda model: dict(variant={"blocks": "bf16", "head": "fp17"}, model=model), ValueError, "fp17.*'head'"),
        (lambda model: dict(variant="bf16", model=model.double()), TypeError, "weights in fp64"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(arguments, kind, message):
    model, _ = small_llama("cpu", layers=1)
    state = dispatcher_state()
    with pytest.raises(kind, match=message):
        ulpbench.use(**arguments(model))
    assert dispatcher_state() == state
    assert not any("forward" in vars(module) for module in model.modules())


def test_a_variant_that_the_card_lacks_is_refused(monkeypatch):
    """The planner refuses fp8 on the path of Ampere, as it does on that card."""
    plan = use_products.plan_matmul
    monkeypatch.setattr(use_products, "plan_matmul", lambda *given: plan(*given[:4], "mma", *given[5:]))
    model, _ = small_llama("cpu", layers=1)
    for keywords in {}, {"model": model}:
        with pytest.raises(ValueError, match="need wgmma, on a Hopper GPU"):
            ulpbench.use("e4m3-block", **keywords)


def test_a_copy_that_is_made_within_the_block_is_of_the_plain_model():
    model, x = nn.Sequential(nn.Linear(32, 32), nn.Linear(32, 8)), torch.randn(4, 32)
    attributes = set(vars(model[0]))
    with ulpbench.use("nvfp4-weights", model=model), ulpbench.use({"1": "int8"}, model=model):
        model(x)
        copies = copy.deepcopy(model), pickle.loads(pickle.dumps(model))
    for one in (model, *copies):
        assert_same(one(x), model(x))
        assert set(vars(one[0])) == set(vars(one[1])) == attributes
    nn.utils.parametrizations.weight_norm(model[0])
    with ulpbench.use("nvfp4-weights", model=model):
        parametrised = copy.deepcopy(model)
    assert_same(parametrised(x), model(x))


def test_the_inner_of_two_blocks_on_one_layer_wins():
    layer, x = nn.Linear(128, 8, bias=False), torch.randn(4, 128)
    with ulpbench.use("bf16", model=layer):
        with ulpbench.use("int8", model=layer):
            assert_same(layer(x), ulpbench.matmul(x, layer.weight.T, "int8"))
        assert_same(layer(x), ulpbench.matmul(x, layer.weight.T, "bf16"))


def test_blocks_of_two_threads_may_close_in_the_order_that_they_opened():
    model, ids = small_llama("cpu", layers=1)
    state, logits = dispatcher_state(), model(ids)

    def open_blocks(stack, variant):
        stack.enter_context(ulpbench.use("fp16x3"))
        stack.enter_context(ulpbench.use({"head": variant}, model=model, invariant=True))

    with ExitStack() as alone:
        open_blocks(alone, "int8")
        expected = model(ids)
    with ThreadPoolExecutor(1) as thread, ExitStack() as later:
        earlier = ExitStack()
        thread.submit(open_blocks, earlier, "bf16").result()
        open_blocks(later, "int8")
        thread.submit(earlier.close).result()
        assert_same(model(ids), expected)
        assert torch.ones(2, dtype=torch.int64) @ torch.ones(2, dtype=torch.int64) == 2
    assert dispatcher_state() == state and "forward" not in vars(model.head)
    assert_same(model(ids), logits)


def test_a_new_weight_at_the_address_of_the_old_one_is_converted(device):
    layer, x = nn.Linear(128, 16, bias=False).to(device), torch.ones(1, 128, device=device)
    with ulpbench.use("bf16", model=layer), torch.no_grad():
        for value in range(20):
            y = torch.func.functional_call(layer, {"weight": x.new_full((16, 128), value)}, (x,))
            assert y[0, 0] == 128 * value


def test_weights_outside_the_linear_layers_are_listed():
    model = nn.ModuleDict({"embed": nn.Embedding(9, 8), "norm": nn.LayerNorm(8), "head": nn.Linear(8, 9)})
    model.update({"conv": nn.Conv1d(8, 8, 3), "experts": nn.ParameterList([torch.ones(4, 8, 8)])})
    with ulpbench.use("bf16", model=model) as used:
        model.head(torch.ones(8))
    assert list(used.left_alone) == ["conv", "experts"]


def test_a_layer_in_a_reference_is_exempt():
    layer, x = nn.Linear(64, 64).requires_grad_(False), torch.randn(20, 64)
    with ulpbench.use("bf16", model=layer):
        assert not ulpbench.check(layer, lambda x: layer(x.float()), (x,)).passed
