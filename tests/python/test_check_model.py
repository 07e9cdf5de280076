"""`check_model` finds planted faults in a small transformer, and raises no alarm without them."""

import copy
import gc
from dataclasses import dataclass

import pytest

import ulpbench

torch = pytest.importorskip("torch", minversion="2.9")

from torch import nn  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

from small_llama import Block, RmsNorm, small_llama  # noqa: E402
from ulpbench._models import judging  # noqa: E402


@pytest.fixture
def device(torch_place):
    return torch_place.device


def faults(report):
    print(report)
    return [(fault["module"], fault["operator"], fault["pass"]) for fault in report.to_dict()["faults"]]


def not_judged(report):
    print(report)
    return {(entry["module"], entry["operator"]): entry["reason"] for entry in report.to_dict()["not_judged"]}


def tags(report):
    return [cause["tag"] for cause in report.to_dict()["faults"][0]["details"]["results"][0]["causes"]]


class DropsTerms(nn.Linear):
    def forward(self, x):
        return functional.linear(x[..., :160], self.weight[:, :160])


class BrokenKernel(TorchDispatchMode):
    """PyTorch's own product loses its last terms, but only on this very weight."""

    def __init__(self, weight):
        super().__init__()
        self.address = weight.data_ptr()

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        if kernel is torch.ops.aten.mm.default and args[1].data_ptr() == self.address:
            args = args[0][:, :160], args[1][:160]
        return kernel(*args, **(kwargs or {}))


class ForgetfulNorm(RmsNorm):
    """Right forward, but no gradient flows through the mean."""

    def forward(self, x):
        wide = x.float()
        return self.weight * (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6).detach()).to(x.dtype)


class NoResidual(Block):
    def forward(self, x):
        return super().forward(x) - x


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("by_module", [False, True])
def test_a_right_model_passes_forward_and_backward(device, dtype, by_module):
    plain, ids = small_llama(device, layers=1)
    model = copy.deepcopy(plain).to(dtype)
    report = ulpbench.check_model(model, (ids,), reference=plain if by_module else None, gradients=True)
    assert (faults(report), not_judged(report), report.passed) == ([], {}, True)
    judged = report.to_dict()["judged"]
    assert judged["Linear" if by_module else "linear"] == 7
    assert judged["Block" if by_module else "scaled_dot_product_attention"] == 1
    assert all(parameter.grad is None for parameter in [*model.parameters(), *plain.parameters()])


def test_an_upstream_gradient_has_the_layout_of_its_output():
    strides = set()

    class Relu(nn.Module):
        def forward(self, x):
            result = x.relu()
            if result.requires_grad:
                result.grad_fn.register_prehook(lambda gradients: strides.add(gradients[0].stride()))
            return result

    x = torch.arange(1.0, 36).view(5, 7).t().requires_grad_()
    assert ulpbench.check_model(Relu(), (x,), reference=nn.ReLU(), gradients=True).passed
    assert strides == {(1, 7)}


def test_a_backward_pass_may_follow_the_switch_for_tf32(monkeypatch, request):
    def as_switched(gradient):
        is_on = torch.get_float32_matmul_precision() == "high"
        return gradient.half().float() if is_on else gradient  # It has the digits of tf32.

    class Tanh(nn.Module):
        def forward(self, x):
            result = x.tanh()
            if result.requires_grad:
                result.register_hook(as_switched)
            return result

    monkeypatch.setattr(judging, "_may_use_tf32", lambda *_: True)
    request.addfinalizer(lambda: torch.set_float32_matmul_precision("highest"))
    torch.set_float32_matmul_precision("high")
    x = torch.linspace(-2, 2, 512).view(8, 64).requires_grad_()
    report = ulpbench.check_model(Tanh(), (x,), reference=nn.Tanh(), gradients=True)
    assert (faults(report), not_judged(report)) == ([], {})


@pytest.mark.parametrize("by_module", [False, True])
def test_autocast_is_no_fault(device, by_module):
    model, ids = small_llama(device, layers=1)
    with torch.autocast(device.type, torch.bfloat16):
        report = ulpbench.check_model(model, (ids,), reference=copy.deepcopy(model) if by_module else None)
    assert (faults(report), not_judged(report)) == ([], {})


def test_a_convolution_with_a_batch_norm_and_writes_in_place_passes(device):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Conv2d(32, 32, 3), nn.BatchNorm2d(32), nn.ReLU(inplace=True)).to(device)
    plain, unwatched, x = copy.deepcopy(model), copy.deepcopy(model), torch.randn(4, 32, 10, 10, device=device)
    report = ulpbench.check_model(model, (x,))
    assert (faults(report), not_judged(report)) == ([], {})
    unwatched(x)
    torch.testing.assert_close(model.state_dict(), unwatched.state_dict())
    report = ulpbench.check_model(model, (x,), reference=plain)
    assert (faults(report), not_judged(report)) == ([], {})
    assert (model[1].num_batches_tracked, plain[1].num_batches_tracked) == (2, 0)


def test_a_wrong_kernel_is_named_with_its_module_and_cause(device):
    model, ids = small_llama(device, torch.bfloat16)
    with BrokenKernel(model.blocks[1].down.weight):
        report = ulpbench.check_model(model, (ids,))
    assert faults(report) == [("blocks.1.down", "linear", "forward")]
    assert not report.passed and "terms 160 to 171" in str(report)


def test_a_wrong_module_is_named_and_those_around_it_are_not(device):
    plain, ids = small_llama(device, torch.bfloat16)
    model = copy.deepcopy(plain)
    model.blocks[1].down.__class__ = DropsTerms
    report = ulpbench.check_model(model, (ids,), reference=plain)
    assert faults(report) == [("blocks.1.down", "DropsTerms", "forward")]
    assert tags(report) == ["missing-terms"]


def test_a_fault_between_right_modules_belongs_to_their_parent(device):
    plain, ids = small_llama(device, torch.bfloat16)
    model = copy.deepcopy(plain)
    model.blocks[0].__class__ = NoResidual
    assert faults(ulpbench.check_model(model, (ids,), reference=plain)) == [("blocks.0", "NoResidual", "forward")]


def test_a_weight_that_differs_is_a_fault(device):
    plain, ids = small_llama(device, layers=1)
    model = copy.deepcopy(plain)
    model.norm.weight.data[5] = 0
    assert faults(ulpbench.check_model(model, (ids,), reference=plain)) == [("norm", "RmsNorm", "forward")]


def test_a_wrong_backward_pass_needs_gradients(device):
    plain, ids = small_llama(device, layers=1)
    model = copy.deepcopy(plain)
    model.norm.__class__ = ForgetfulNorm
    assert faults(ulpbench.check_model(model, (ids,), reference=plain)) == []
    report = ulpbench.check_model(model, (ids,), reference=plain, gradients=True)
    assert faults(report) == [("norm", "ForgetfulNorm", "backward")]


def test_a_backward_pass_that_raises_does_not_pass(device):
    class Doubles(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return 2 * x

        @staticmethod
        def backward(ctx, dy):
            raise RuntimeError("no such kernel")

    def module(forward):
        made = nn.Module()
        made.forward = forward
        return made

    x = torch.linspace(1, 2, 64, device=device).requires_grad_()
    report = ulpbench.check_model(module(Doubles.apply), (x,), reference=module(lambda x: 2 * x), gradients=True)
    assert faults(report) == [("", "Module", "backward")] and "no such kernel" in str(report)
    # PyTorch has no derivative for this argument, and the operator is its own reference.
    report = ulpbench.check_model(module(lambda x: torch.igamma(x + 1, x)), (x,), gradients=True)
    assert (faults(report), report.verdict, report.passed) == ([], "inconclusive", False)


def test_flash_attention_on_keys_with_a_mean_is_unstable_but_a_wrong_bf16_gradient_is_a_fault(device):
    class Attends(nn.Module):
        factor = 1

        def forward(self, q, k, v):
            if self.factor != 1 and q.dtype == torch.bfloat16:
                q = q.detach() + (q - q.detach()) * self.factor
            return functional.scaled_dot_product_attention(q, k, v, is_causal=True)

    torch.manual_seed(0)
    q, k, v = ((torch.randn(1, 2, 32, 64) + mean).to(device, torch.bfloat16).requires_grad_() for mean in (0, 4, 4))
    report = ulpbench.check_model(Attends(), (q, k, v), gradients=True)
    assert (faults(report), report.verdict, report.passed) == ([], "unstable", True)
    wrong = Attends()
    wrong.factor = 1.25
    report = ulpbench.check_model(wrong, (q, k, v), reference=Attends(), gradients=True)
    assert faults(report) == [("", "Attends", "backward")]


class Square(nn.Module):
    """In 16 bits, its backward pass sees `seen(x)` in place of x."""

    def __init__(self, seen=torch.clone):
        super().__init__()
        self.seen = seen

    def forward(self, x):
        fixed = x.detach()
        slope = 2 * (self.seen(fixed) if x.itemsize == 2 else fixed)
        return fixed * fixed + (x - fixed) * slope


@pytest.mark.parametrize(
    ("scale", "seen"),
    [
        pytest.param(4, lambda x: x.clamp(-8, 8), id="clamp"),
        pytest.param(1e-8, lambda x: x.half().to(x.dtype), id="underflow"),
        pytest.param(400, lambda x: ((x + 1) ** 2 - (x - 1) ** 2) / 4, id="no digit left"),
    ],
)
def test_a_wrong_bf16_gradient_that_needs_the_models_values_is_a_fault(device, scale, seen):
    torch.manual_seed(0)
    x = (scale * torch.randn(32, 256)).to(device, torch.bfloat16).requires_grad_()
    report = ulpbench.check_model(Square(seen), (x,), reference=Square(), gradients=True)
    assert faults(report) == [("", "Square", "backward")]


class Wired(nn.Module):
    """`wiring(x, *layers)` is its formula. All such models have the same weights."""

    def __init__(self, wiring):
        super().__init__()
        torch.manual_seed(0)
        self.wiring, self.layers = wiring, nn.ModuleList(nn.Linear(32, 32) for _ in range(3))

    def forward(self, x):
        return self.wiring(x, *self.layers)


def check_wiring(wiring, plain_wiring):
    return ulpbench.check_model(Wired(wiring), (torch.randn(16, 32),), reference=Wired(plain_wiring), gradients=True)


@pytest.mark.parametrize(
    "plain_wiring",
    [lambda x, a, b, c: c(a(b(x))), lambda x, a, b, c: c((a(x), b(x))[1]), lambda x, a, b, c: c(b(a(x).mul_(2)))],
    ids=["exchanged", "skipped", "scaled"],
)
def test_like_layers_that_are_connected_otherwise_are_a_fault(plain_wiring):
    assert faults(check_wiring(lambda x, a, b, c: c(b(a(x))), plain_wiring)) == [("", "Wired", "forward")]


def test_a_residual_that_is_added_in_place_is_no_fault():
    def in_place(x, a, b, c):
        return (h := a(x).relu().clone()).add_(b(h))

    plain = Wired(lambda x, a, b, c: (h := a(x).relu()) + b(h))
    report = ulpbench.check_model(Wired(in_place), (torch.randn(16, 32),), reference=plain)
    assert (faults(report), not_judged(report)) == ([], {})


def test_a_module_that_overwrites_what_its_parent_still_needs_is_a_fault():
    model, plain = (Wired(lambda x, a, b, c: a(x) + x) for _ in range(2))
    model.layers[0].register_forward_hook(lambda _, args, result: (args[0].zero_(), result)[1])
    assert faults(ulpbench.check_model(model, (torch.randn(16, 32),), reference=plain)) == [("", "Wired", "forward")]


def test_a_top_level_that_cannot_be_compared_does_not_pass():
    report = check_wiring(lambda x, a, b, c: a(x)[:, :-1], lambda x, a, b, c: a(x))
    assert (report.verdict, report.passed) == ("inconclusive", False) and "shape" in not_judged(report)["", "Wired"]


def test_a_dropout_that_only_the_model_has_is_a_fault():
    def drops(x, a, b, c):
        return functional.dropout(a(x), 0.1)

    assert faults(check_wiring(drops, lambda x, a, b, c: a(x))) == [("", "Wired", "forward")]
    assert faults(check_wiring(drops, drops)) == []


def test_a_padded_encoder_passes_with_gradients():
    torch.manual_seed(0)
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(32, 4, 64, batch_first=True), 1).eval()
    args, kwargs = (torch.randn(2, 9, 32),), {"src_key_padding_mask": torch.arange(9) >= torch.tensor([[9], [5]])}
    report = ulpbench.check_model(model, args, kwargs, reference=copy.deepcopy(model), gradients=True)
    assert (faults(report), not_judged(report)) == ([], {})


def test_a_reference_does_not_run_on_the_variant_in_use(device):
    model, x = nn.Linear(64, 64).to(device), torch.randn(20, 64, device=device)
    with ulpbench.use("bf16"):
        assert faults(ulpbench.check_model(model, (x,), reference=copy.deepcopy(model))) == [("", "Linear", "forward")]
        outputs = ulpbench.check(torch.mm, torch.mm, (x, x.T.clone()), gradients=True).to_dict()["outputs"]
        assert [output["verdict"] for output in outputs] == ["fault"] * 3
        assert ulpbench.check(torch.mm, torch.mm, (x, x.T.clone()), expect="bf16").passed


def test_a_compiled_module_is_judged_as_compiled(device):
    def miscompile(graph, _):
        return lambda *inputs: [result * 1.05 for result in graph(*inputs)]

    plain, ids = small_llama(device)
    model = copy.deepcopy(plain)
    model.blocks[0].compile(backend="eager")
    model.norm = torch.compile(model.norm, backend=miscompile)
    assert "uncompiled" in not_judged(ulpbench.check_model(model, (ids,)))["norm", "torch.compile"]
    assert faults(ulpbench.check_model(model, (ids,), reference=plain)) == [("norm", "RmsNorm", "forward")]


class Attention(nn.Module):
    """With no mask, it is causal by itself. It appends to a cache, as those of Transformers do."""

    def forward(self, x, mask, cache):
        cache.keys = torch.cat([cache.keys.to(x.dtype), x], -2)
        return functional.scaled_dot_product_attention(x, cache.keys, cache.keys, mask, is_causal=mask is None)


class PlainAttention(nn.Module):
    def forward(self, x, mask, cache):
        cache.keys = torch.cat([cache.keys.to(x.dtype), x], -2)
        return (x @ cache.keys.mT / 4 + mask).softmax(-1) @ cache.keys


class Cache:
    keys = torch.zeros(0, 16)


class Decoder(nn.Module):
    def __init__(self, attention):
        super().__init__()
        self.attention = attention

    def forward(self, x, cache):
        mask = torch.full((9, 9), -torch.inf, dtype=x.dtype).triu(1)
        return self.attention(x, mask if isinstance(self.attention, PlainAttention) else None, cache=cache)


def test_a_namesake_keeps_its_own_mask_and_a_cache_is_filled_once():
    torch.manual_seed(0)
    x, cache = torch.randn(9, 16), Cache()
    report = ulpbench.check_model(Decoder(Attention()), (x, cache), reference=Decoder(PlainAttention()))
    assert (faults(report), not_judged(report), cache.keys.shape) == ([], {}, (9, 16))


class Doubled(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        result = torch.empty_like(x)
        result.numpy()[...] = 2 * x.detach().numpy()
        return result


class Foreign(nn.Module):
    def forward(self, x):
        return Doubled.apply(x)


def test_what_cannot_be_judged_is_listed():
    model = nn.Sequential(nn.Linear(8, 8), nn.Dropout(0.5), Foreign())
    report = ulpbench.check_model(model, (torch.ones(4, 8),), gradients=True)
    reasons = not_judged(report)
    assert reasons.keys() == {("1", "dropout"), ("2", "empty"), ("2", "DoubledBackward")}
    assert report.passed and "random" in reasons["1", "dropout"]
    assert ulpbench.check_model(model[1], (torch.ones(4, 8),)).verdict == "inconclusive"


def test_an_operator_that_has_no_wider_type_is_not_passed():
    class Narrow(nn.Module):
        def forward(self, x):
            return torch._weight_int8pack_mm(x, x.to(torch.int8), x[0])

    torch.manual_seed(0)
    report = ulpbench.check_model(Narrow(), (torch.randn(16, 16),))
    assert not_judged(report) == {("", "_weight_int8pack_mm"): "it does not run in fp64, so there is no true answer"}


def test_a_fused_module_without_namesakes_inside_is_judged_whole():
    class Fused(nn.Module):
        def __init__(self, plain, activation):
            super().__init__()
            self.inner, self.activation = copy.deepcopy(plain[0]), activation

        def forward(self, x):
            return self.activation(self.inner(x))

    torch.manual_seed(0)
    plain, x = nn.Sequential(nn.Linear(32, 32), nn.SiLU()), torch.randn(8, 32)
    report = ulpbench.check_model(Fused(plain, functional.silu), (x,), reference=plain)
    assert report.passed and "no namesake" in not_judged(report)["inner", "Linear"]
    report = ulpbench.check_model(Fused(plain, functional.gelu), (x,), reference=plain)
    assert faults(report) == [("", "Fused", "forward")]


def test_our_own_variants_are_held_to_what_they_declare(device):
    model, ids = small_llama(device, layers=1)
    with ulpbench.use({"blocks": "bf16"}, model=model):
        report = ulpbench.check_model(model, (ids,))
    assert (faults(report), report.to_dict()["judged"]["ulpbench.layer"]) == ([], 6)
    with ulpbench.use("bf16"):
        assert "bf16-operands" in str(ulpbench.check_model(model.head, (torch.randn(20, 64, device=device),)))
        assert faults(ulpbench.check_model(model, (ids,), expect="bf16")) == []


@pytest.mark.parametrize("by_module", [False, True])
def test_memory_does_not_grow_with_depth(monkeypatch, by_module):
    def most_tensor_bytes(layers):
        model, ids = small_llama("cpu", layers=layers, tokens=64)
        plain = copy.deepcopy(model)

        def held():
            tensors = (one for one in gc.get_objects() if type(one) is torch.Tensor)
            return sum({tensor.data_ptr(): tensor.nbytes for tensor in tensors}.values())

        seen = []
        gc.collect()
        gc.freeze()  # Only what comes to exist from here on is counted.
        monkeypatch.setattr(judging, "check", lambda *_, **__: seen.append(held()) or passed)
        try:
            ulpbench.check_model(model, (ids,), reference=plain if by_module else None, gradients=True)
        finally:
            gc.unfreeze()
        return max(seen)

    passed = ulpbench.check(torch.neg, torch.neg, (torch.ones(1),))
    assert 0 < most_tensor_bytes(6) <= 1.05 * most_tensor_bytes(2)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"model": print}, TypeError, "model: expected a torch.nn.Module"),
        ({"args": torch.ones(2)}, TypeError, "args: expected a tuple"),
        ({"kwargs": [1]}, TypeError, "kwargs: expected a dictionary"),
        ({"reference": print}, TypeError, "reference: expected a torch.nn.Module"),
        ({"reference": nn.Linear(3, 3)}, ValueError, "reference: it must take the model's arguments"),
        ({"expect": "fp7"}, ValueError, "expect: .*fp7"),
        ({"gradients": True}, ValueError, "gradients: no parameter or argument requires one"),
    ],
)
def test_bad_input_is_named(changes, error, message):
    with pytest.raises(error, match=message):
        ulpbench.check_model(**{"model": nn.ReLU(), "args": (torch.ones(2),)} | changes)


@pytest.mark.parametrize("by_module", [False, True])
def test_an_exception_of_the_model_leaves_all_as_it_was(by_module):
    model, ids = small_llama("cpu", layers=1)
    before = [set(vars(module)) for module in model.modules()]
    with pytest.raises(IndexError):
        ulpbench.check_model(model, (ids + 1000,), reference=copy.deepcopy(model) if by_module else None)
    assert [set(vars(module)) for module in model.modules()] == before
    assert not nn.modules.module._global_forward_hooks and not nn.modules.module._global_forward_pre_hooks
    assert (torch._C._len_torch_dispatch_stack(), torch._C._len_torch_function_stack()) == (0, 0)
    model(ids).sum().backward()


class Attends(nn.Module):
    def forward(self, x, mask=None, causal=False, options=None, hint=""):
        return functional.scaled_dot_product_attention(x, x, x, mask, is_causal=causal, scale=options and options.scale)


@dataclass
class Options:
    scale: float


@pytest.mark.parametrize(
    ("own", "plain", "is_fault"),
    [
        ({"causal": False}, {"causal": True}, True),
        ({}, {"causal": True}, True),
        ({"mask": torch.ones(9, 9).tril().bool()}, {}, True),
        ({"options": Options(0.25)}, {"options": Options(0.5)}, True),
        ({"hint": "fused"}, {"causal": False}, False),
    ],
    ids=["flag", "omitted flag", "mask", "dataclass", "harmless"],
)
def test_what_a_parent_passes_besides_floats_is_its_own_work(own, plain, is_fault):
    def parent(keywords):
        module = nn.ModuleList([Attends()])
        module.forward = lambda x: module[0](x, **keywords)
        return module

    torch.manual_seed(0)
    report = ulpbench.check_model(parent(own), (torch.randn(2, 9, 16),), reference=parent(plain))
    assert faults(report) == [("", "ModuleList", "forward")] * is_fault and report.passed != is_fault


def test_a_reentrant_checkpoint_is_no_fault():
    report = check_wiring(lambda x, a, b, c: checkpoint(b, a(x), use_reentrant=True), lambda x, a, b, c: b(a(x)))
    assert (faults(report), not_judged(report)) == ([], {})
    assert "Checkpoint" in checkpoint(torch.sin, torch.ones(1, requires_grad=True), use_reentrant=True).grad_fn.name()


def test_flash_attention_under_autocast_is_unstable_as_without_it():
    torch.manual_seed(0)
    model = nn.Module()
    model.forward = functional.scaled_dot_product_attention
    q, k, v = ((torch.randn(1, 2, 32, 64) + mean).bfloat16().requires_grad_() for mean in (0, 4, 4))
    with torch.autocast("cpu", torch.bfloat16):
        report = ulpbench.check_model(model, (q, k, v), {"is_causal": True}, gradients=True)
    assert (faults(report), report.verdict) == ([], "unstable")


@pytest.mark.filterwarnings("ignore:flex_attention called without")
def test_flex_attention_is_one_operator():
    from torch.nn.attention.flex_attention import flex_attention

    model = nn.Module()
    model.forward = lambda x: flex_attention(x, x, x)
    report = ulpbench.check_model(model, (torch.linspace(-1, 1, 288).view(1, 2, 9, 16),))
    assert report.passed and report.to_dict()["judged"]["flex_attention"] == 1
