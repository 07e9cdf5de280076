"""`matmul` and `sum` under PyTorch's tracers and transforms, and the eager path against the plain operator."""

import subprocess
import sys

import pytest

import ulpbench
from samples import normal, put

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.*", "ignore:.*performance drop", "ignore:.*Profiler")


@pytest.fixture
def operands(torch_place):
    return put(torch_place, normal(2, 5, 8), "fp32"), put(torch_place, normal(8, 3), "fp32")


def ours(x, w):
    return ulpbench.sum(ulpbench.matmul(x, w, "fp32-fma"), -1, "exact")


def through_the_operators(x, w):
    return torch.ops.ulpbench.sum(torch.ops.ulpbench.matmul(x, w, "fp32-fma", "", "", "auto"), "exact", -1, "")


def pytorchs(x, w):
    return (x @ w).sum(-1)


# Each use takes one of those three functions and the operands, and returns tensors.


def backward(function, x, w):
    return torch.autograd.grad(function(x.requires_grad_(), w.requires_grad_()).square().sum(), (x, w))


def gradient_penalty_of_l1_loss(function, x, w):
    y = function(x.requires_grad_(), w.requires_grad_())
    (of_x,) = torch.autograd.grad(torch.nn.functional.l1_loss(y, torch.ones_like(y)), x, create_graph=True)
    return torch.autograd.grad(of_x.square().sum(), w)


def vectorised_jacobian(function, x, w):
    return torch.autograd.functional.jacobian(function, (x, w), vectorize=True)


def vectorised_hessian(function, x, w):
    return [
        torch.autograd.functional.hessian(lambda w: function(x, w.T).square().sum(), w.T.contiguous(), vectorize=True)
    ]


def vmap(function, x, w):
    return [torch.vmap(function, (0, None))(x, w)]


def inference_mode(function, x, w):
    with torch.inference_mode():
        return [function(x + 1, w)]


def lazily_negated(function, x, w):
    return [function(torch._neg_view(x), w)]


def zero_without_storage(function, x, w):
    return [function(torch._efficientzerotensor(x.shape, device=x.device), w) + 1]


def checkpointed(function, x, w):
    from torch.utils.checkpoint import checkpoint

    return backward(lambda *tensors: checkpoint(function, *tensors, use_reentrant=False), x, w)


def functionalised(function, x, w):
    return [torch.func.functionalize(function)(x, w)]


def constant_under_jvp(function, x, w):
    return torch.func.jvp(lambda t: t * function(x, w), (x[..., 0],), (x[..., 1],))


def make_fx(function, x, w, **options):
    from torch.fx.experimental import proxy_tensor

    return [proxy_tensor.make_fx(function, **options)(x, w)(x + 1, w * 2)]


def make_fx_before_dispatch(function, x, w):
    return make_fx(function, x, w, pre_dispatch=True)


def jit_trace(function, x, w):
    return [torch.jit.trace(function, (x, w), check_trace=False)(x + 1, w * 2)]


USES = [backward, gradient_penalty_of_l1_loss, vectorised_jacobian, vectorised_hessian, vmap, inference_mode]
USES += [lazily_negated, zero_without_storage, checkpointed, functionalised, constant_under_jvp]
USES += [make_fx, make_fx_before_dispatch, jit_trace]


@pytest.mark.parametrize("use", USES)
def test_a_call_has_the_plain_operators_bits_and_pytorchs_values(operands, use, monkeypatch):
    from ulpbench import _torch_operators

    results = use(ours, *map(torch.clone, operands))
    torch.testing.assert_close(results, use(pytorchs, *map(torch.clone, operands)), rtol=1e-4, atol=1e-4)
    monkeypatch.setattr(_torch_operators, "_is_eager", lambda *tensors: False)  # for the backward pass
    torch.testing.assert_close(results, use(through_the_operators, *map(torch.clone, operands)), rtol=0, atol=0)


def test_an_ordinary_call_goes_around_the_dispatcher(operands):
    def operators_in(function):
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            backward(function, *operands)
            inference_mode(function, *operands)
        return {event.name for event in profile.events() if event.name.startswith("ulpbench::")}

    assert operators_in(through_the_operators) == {"ulpbench::matmul", "ulpbench::sum"}
    assert operators_in(ours) == set()


@pytest.mark.parametrize("function", [ours, through_the_operators, lambda x, w: ulpbench.sum(x, -1)])
def test_a_forward_mode_derivative_is_refused_at_any_level_and_never_zero(operands, function):
    x, w = operands
    t = x[..., 0].clone()

    def dual():
        with torch.autograd.forward_ad.dual_level():
            function(torch.autograd.forward_ad.make_dual(x, x), w)

    for derivative in (
        dual,
        lambda: torch.func.jvp(lambda x: function(x, w), (x,), (x,)),
        lambda: torch.func.jvp(lambda x: torch.func.jvp(lambda t: t * function(x, w), (t,), (t,))[1], (x,), (x,)),
        lambda: torch.func.jvp(lambda x: torch.vmap(function, (0, None))(x, w), (x,), (x,)),
    ):
        with pytest.raises(NotImplementedError, match="no forward-mode derivative"):
            derivative()


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_product_follows_autocast_unless_it_names_a_variant(operands, dtype, compiled):
    x, w = operands[0].to(dtype), operands[1]
    name = "bf16" if dtype == torch.bfloat16 else "fp16"

    def products(x, w):
        with torch.autocast(x.device.type, dtype):
            return ulpbench.matmul(x, w), ulpbench.matmul(w.T, w), ulpbench.matmul(x, w, "fp16x3")

    results = (torch.compile(products, fullgraph=True, backend="aot_eager") if compiled else products)(x, w)
    expected = (
        ulpbench.replay("gemm", x, w.to(dtype), variant=name, result_dtype=dtype),
        ulpbench.replay("gemm", w.T.to(dtype), w.to(dtype), variant=name, result_dtype=dtype),
        ulpbench.replay("gemm", x.float(), w, variant="fp16x3"),
    )
    torch.testing.assert_close(results, expected, rtol=0, atol=0)


def test_autocast_leaves_fp64_and_the_backward_pass_alone(operands):
    expected = backward(ours, *operands)
    y = ours(*operands).square().sum()
    with torch.autocast(operands[0].device.type, torch.bfloat16):
        assert ulpbench.matmul(*(operand.double() for operand in operands)).dtype == torch.float64
        torch.testing.assert_close(torch.autograd.grad(y, operands), expected, rtol=0, atol=0)


@pytest.mark.parametrize("imports", ["torch, ulpbench", "ulpbench, torch"])
def test_an_exported_program_loads_in_a_new_process(tmp_path, imports):
    class Layer(torch.nn.Module):
        def forward(self, x):
            return ulpbench.sum(ulpbench.matmul(x, x, "bf16"))

    torch.export.save(torch.export.export(Layer(), (torch.zeros(4, 4),)), tmp_path / "layer.pt2")
    program = f"import {imports}; print(torch.export.load('layer.pt2').module()(torch.ones(4, 4)).item())"
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=tmp_path)
    assert ended.stdout == "64.0\n", ended.stderr


def test_a_sparse_tensor_is_refused_by_name(operands):
    with pytest.raises(TypeError, match="b: expected a dense tensor"):
        ulpbench.matmul(operands[0], operands[1].to_sparse())
