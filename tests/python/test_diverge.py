"""`diverge` names the place where two calls part, with a verdict on each side."""

import copy

import pytest

import ulpbench

torch = pytest.importorskip("torch", minversion="2.9")

from torch import nn  # noqa: E402
from torch.nn import functional  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402

from small_llama import RmsNorm, small_llama  # noqa: E402


@pytest.fixture
def device(torch_place):
    return torch_place.device


def summary(report):
    print(report)
    fields = report.to_dict()
    sides = [fields[side]["verdict"] for side in ("first", "second") if side in fields]
    return fields["kind"], fields["module"], fields["operator"], *sides


class ByBatch(TorchDispatchMode):
    """Products whose rows do not depend on the batch, but for `change` on large batches with K = 172."""

    def __init__(self, change):
        super().__init__()
        self.change = change

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        if kernel not in (torch.ops.aten.mm.default, torch.ops.aten.addmm.default):
            return kernel(*args, **(kwargs or {}))
        result = kernel(*(operand.double() for operand in args)).to(args[0].dtype)
        return self.change(*args) if args[-2].shape == (21, 172) else result


class Mlp(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(64, 172), nn.Linear(172, 64, bias=False)

    def forward(self, x):
        return self.down(self.up(x).relu_())


@pytest.mark.parametrize("rows", [slice(0, 1), slice(2, 3)])
@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        (lambda a, b: a[:, :86] @ b[:86] + a[:, 86:] @ b[86:], "arithmetic"),
        (lambda a, b: a[:, :160] @ b[:160], "fault"),
    ],
)
def test_the_operator_that_depends_on_the_batch_is_named(device, rows, change, verdict):
    torch.manual_seed(0)
    model, x = nn.Sequential(nn.Linear(64, 64), Mlp(), Mlp()).to(device), torch.randn(3, 7, 64, device=device)
    with ByBatch(change):
        report = ulpbench.diverge(lambda: model(x[rows]), lambda: model(x))
    assert summary(report) == ("same-operator", "1.down", "linear", "arithmetic", verdict)
    assert not report.passed and report.to_dict()["difference"]["shared_rows"] == 7


def test_calls_that_agree_pass_even_with_dropout(device):
    model, ids = small_llama(device)
    model.norm = nn.Sequential(model.norm, nn.Dropout(0.5))
    report = ulpbench.diverge(lambda: model(ids), lambda: model(ids))
    assert summary(report) == (None, None, None) and report.passed


class DetourNorm(RmsNorm):
    """Other operators, and the same bits."""

    def forward(self, x):
        return super().forward((x * 2).neg().mul(-0.5))


class DividingNorm(RmsNorm):
    def forward(self, x):
        return self.weight * (x / (x.pow(2).mean(-1, keepdim=True) + 1e-6).sqrt())


def test_it_keeps_its_place_past_other_operators_and_names_those_that_matter(device):
    model, ids = small_llama(device)
    other = copy.deepcopy(model)
    other.blocks[0].norm1.__class__, other.blocks[1].norm2.__class__ = DetourNorm, DividingNorm
    report = ulpbench.diverge(lambda: model(ids), lambda: other(ids))
    assert summary(report) == ("other-operators", "blocks.1.norm2", "rsqrt", "arithmetic", "arithmetic")
    assert [step["operator"] for step in report.to_dict()["second"]["operators"]] == ["sqrt", "div"]


def test_functions_need_no_modules(device):
    torch.manual_seed(0)
    x = torch.randn(16, 64, device=device)
    report = ulpbench.diverge(lambda: functional.gelu(x + 1).exp(), lambda: functional.silu(x + 1).exp())
    assert summary(report) == ("other-operators", "", "gelu", "arithmetic", "arithmetic")


def test_a_weight_that_differs_is_told_from_arithmetic(device):
    model, ids = small_llama(device)
    other = copy.deepcopy(model)
    other.blocks[1].up.weight.data[3, 3] += 1
    report = ulpbench.diverge(lambda: model(ids), lambda: other(ids))
    assert summary(report)[:3] == ("other-arguments", "blocks.1.up", "linear")


def test_a_variant_in_one_layer_is_found_and_is_honest(device):
    model, ids = small_llama(device)

    def switched():
        with ulpbench.use({"blocks.1.gate": "bf16"}, model=model):
            return model(ids)

    report = ulpbench.diverge(lambda: model(ids), switched)
    assert summary(report) == ("other-operators", "blocks.1.gate", "linear", "arithmetic", "arithmetic")


def test_invariant_calls_agree(device):
    model, ids = small_llama(device)
    with ulpbench.use(invariant=True):
        assert summary(ulpbench.diverge(lambda: model(ids[1:2]), lambda: model(ids))) == (None, None, None)


def test_a_backward_pass_is_followed_and_has_its_modules(device):
    model, ids = small_llama(device, layers=1)

    class WrongGradient(TorchDispatchMode):
        def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
            result = kernel(*args, **(kwargs or {}))
            return result * 1.1 if kernel is torch.ops.aten.silu_backward.default else result

    def gradient():
        return torch.autograd.grad(model(ids).square().sum(), model.blocks[0].gate.weight)

    def wrong_gradient():
        with WrongGradient():
            return gradient()

    assert summary(ulpbench.diverge(gradient, wrong_gradient))[1] == "blocks.0"


@pytest.mark.parametrize("convert", [torch.Tensor.item, torch.Tensor.numpy, torch.Tensor.tolist])
def test_results_that_are_no_tensors_are_compared(convert):
    x = torch.arange(4.0)
    report = ulpbench.diverge(lambda: convert(x.sum()), lambda: convert(x.mean()))
    assert summary(report)[:3] == ("other-operators", "", "sum")
    assert ulpbench.diverge(lambda: convert(x.sum()), lambda: convert(x.sum())).passed


def test_calls_that_return_nothing_pass_only_if_every_step_agrees():
    def backward(factor):
        (torch.ones(4, requires_grad=True) * factor).sum().backward()

    assert ulpbench.diverge(lambda: backward(2), lambda: backward(2)).passed
    with pytest.raises(ValueError, match="first: it returns no values"):
        ulpbench.diverge(lambda: backward(2), lambda: torch.ones(4, requires_grad=True).exp().sum().backward())


def test_a_difference_that_only_compiled_code_has_is_not_hidden():
    x = torch.ones(4)
    compiled = torch.compile(lambda x: x + 1, backend=lambda graph, _: lambda x: [x + 2])
    report = ulpbench.diverge(lambda: x + 1, lambda: compiled(x))
    assert summary(report) == ("compiled", None, None) and not report.passed


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="torch has no GPU here")
def test_two_devices_part_by_honest_arithmetic():
    model, ids = small_llama("cpu")
    on_gpu = copy.deepcopy(model).cuda()
    kind, module, _, *verdicts = summary(ulpbench.diverge(lambda: model(ids), lambda: on_gpu(ids.cuda())))
    assert kind == "same-operator" and module.startswith("blocks.0")
    assert set(verdicts) <= {"exact", "arithmetic"}


def test_bad_input_is_named():
    x = torch.ones(2)
    with pytest.raises(TypeError, match="second: expected a function, but got Tensor"):
        ulpbench.diverge(x.neg, x)
    with pytest.raises(ValueError, match="first: it runs no operator"):
        ulpbench.diverge(lambda: None, x.neg)


def test_another_epsilon_is_no_other_rounding():
    x = torch.linspace(0, 1, 32).view(2, 16)
    report = ulpbench.diverge(lambda: functional.layer_norm(x, (16,)), lambda: functional.layer_norm(x, (16,), eps=0.1))
    assert summary(report)[0] == "other-arguments" and "eps is 1e-05 in the first, and 0.1" in str(report)


def test_rows_that_meet_other_partners_are_no_equal_inputs():
    x, angles = torch.arange(12.0).view(3, 4), torch.linspace(1, 2, 12).view(3, 4)
    assert summary(ulpbench.diverge(lambda: x[2:] * angles[:1], lambda: x * angles))[0] == "other-arguments"


@pytest.mark.parametrize("order", [1, -1])
def test_a_second_pass_through_the_model_is_held_against_the_other_sides_only_one(order):
    torch.manual_seed(0)
    model, x = nn.Sequential(nn.Linear(64, 64), Mlp()), torch.randn(31, 64)
    calls = (lambda: (model(x[:10]), model(x[10:]))[1]), (lambda: model(x))
    with ByBatch(lambda a, b: a[:, :160] @ b[:160]):
        assert summary(ulpbench.diverge(*calls[::order]))[:3] == ("same-operator", "1.down", "linear")


@pytest.mark.parametrize("is_held", [False, True])
def test_a_module_that_several_share_is_named_by_its_caller(is_held):
    shared = nn.Tanh()

    class Caller(nn.Module):
        def __init__(self):
            super().__init__()
            self.act = shared if is_held else None

        def forward(self, x):
            return shared(x)

    class SecondCallIsOff(TorchDispatchMode):
        def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
            is_off = kernel is torch.ops.aten.tanh.default and args[0].max() < 1
            return kernel(*args, **(kwargs or {})) + 0.1 if is_off else kernel(*args, **(kwargs or {}))

    def off():
        with SecondCallIsOff():
            return model(x)

    model, x = nn.Sequential(Caller(), Caller()), torch.linspace(1, 2, 8)
    assert summary(ulpbench.diverge(lambda: model(x), off))[1] == ("1.act" if is_held else "1")
