"""A backward pass keeps gradients of any size, in every variant and type."""

import pytest

import ulpbench
from samples import normal, put

torch = pytest.importorskip("torch")

# Twice the rounding error of each variant's operands, with room for an fp32 sum.
TOLERANCES = {
    **dict.fromkeys(["fp32-fma", "fp32-nofma", "fp16x3", "tf32x3", "exact"], 1e-5),
    **dict.fromkeys(["fp64-fma", "fp64-int8", "fp64-int8x6"], 1e-5),
    **dict.fromkeys(["tf32-trunc", "tf32-rna", "tf32-rne", "fp16", "fp16-acc16", "fp16-scaled", "bf16x3"], 2e-3),
    **dict.fromkeys(["bf16", "e4m3", "e5m2", "e4m3-fast", "e5m2-fast", "e4m3-scaled", "e4m3-block"], 1e-2),
    **dict.fromkeys(["int8", "int4-weights", "nvfp4"], 1e-2),
}


def gradients(a, b, upstream, *variant, **options):
    """Ours, each beside the true one."""
    ours = torch.autograd.grad(
        ulpbench.matmul(a.requires_grad_(), b.requires_grad_(), *variant, **options), (a, b), upstream
    )
    wide = upstream.double()
    return zip(ours, (wide @ b.detach().double().T, a.detach().double().T @ wide), strict=True)


def relative_error(ours, true):
    return ((ours.double() - true).norm() / true.norm()).item()


@pytest.mark.parametrize("variant", TOLERANCES)
@pytest.mark.parametrize("dtype", ["fp32", "bf16"])
@pytest.mark.parametrize("size", [1e-20, 1e20])
def test_a_tiny_or_huge_gradient_survives(torch_place, variant, dtype, size):
    a, b = put(torch_place, normal(16, 32), dtype), put(torch_place, normal(32, 48), dtype)
    for ours, true in gradients(a, b, put(torch_place, normal(16, 48) * size, "fp32"), variant):
        assert relative_error(ours, true) < TOLERANCES[variant] + torch.finfo(a.dtype).eps


@pytest.mark.parametrize("variant", [None, *TOLERANCES])
@pytest.mark.parametrize(("operands", "size"), [(64, 1e-8), (1 / 1024, 1e5)])
def test_an_fp32_gradient_does_not_pass_through_fp16(torch_place, variant, operands, size):
    a, b = (put(torch_place, abs(normal(*shape)) * operands, "fp16") for shape in ((256, 8), (8, 256)))
    for ours, true in gradients(a, b, put(torch_place, abs(normal(256, 256)) * size, "fp32"), variant):
        assert relative_error(ours, true) < TOLERANCES[variant or "fp16"] + 1e-3


@pytest.mark.parametrize("variant", ["fp16", "fp16-scaled", "e4m3", "e4m3-scaled", "e4m3-block"])
def test_a_small_gradient_survives_beside_a_large_one(torch_place, variant):
    upstream = put(torch_place, [[1, 2.0**-60]], "fp32")
    (of_a, true), _ = gradients(
        put(torch_place, [[1, 1]], "fp32"), put(torch_place, [[1, 0], [0, 1]], "fp32"), upstream, variant
    )
    assert torch.equal(of_a.double(), true)


def test_an_fp64_gradient_does_not_pass_through_fp32(torch_place):
    a, b = put(torch_place, normal(4, 8) * 1e30, "fp32"), put(torch_place, normal(8, 6) * 1e30, "fp32")
    for ours, true in gradients(a, b, put(torch_place, normal(4, 6) * 1e-50, "fp64"), "exact", result_dtype="fp64"):
        assert relative_error(ours, true) < 1e-7


@pytest.mark.parametrize("dtype", ["e4m3", "e5m2"])
def test_an_operand_in_fp8_gets_its_gradient_or_an_error(torch_place, dtype):
    a, b = put(torch_place, normal(16, 32), dtype), put(torch_place, normal(32, 48), dtype)
    for ours, true in gradients(a, b, put(torch_place, normal(16, 48), "fp32")):
        assert relative_error(ours, true) < torch.finfo(a.dtype).eps / 2
    for size in (1e-7, 1e7):
        with pytest.raises(ValueError, match=f"a: its gradient would be stored in {dtype}"):
            gradients(a, b, put(torch_place, normal(16, 48) * size, "fp32"))


@pytest.mark.parametrize(("dtype", "variant"), [("fp16", "fp16"), ("bf16", "bf16"), ("fp32", "fp16x3")])
def test_a_variant_that_holds_the_gradient_also_multiplies_it(torch_place, dtype, variant):
    a, b, upstream = (put(torch_place, normal(*shape), dtype) for shape in ((16, 32), (32, 48), (16, 48)))
    (of_a, _), _ = gradients(a, b, upstream, variant, result_dtype=dtype)
    assert torch.equal(of_a, ulpbench.replay("gemm", upstream, b.T, variant=variant, result_dtype=dtype))


def test_autocast_to_fp16_keeps_the_small_gradient_of_an_fp32_weight(torch_place):
    x, w = put(torch_place, normal(16, 32) * 1e-3, "fp16"), put(torch_place, normal(32, 48), "fp32").requires_grad_()
    upstream = put(torch_place, normal(16, 48) * 1e-6, "fp16")
    with torch.autocast(x.device.type, torch.float16):
        ulpbench.matmul(x, w).backward(upstream)
    assert relative_error(w.grad, x.double().T @ upstream.double()) < 1e-6
