"""`check_model` on what only a GPU has: a kernel in Triton, and products in tf32."""

import pytest

import ulpbench

torch = pytest.importorskip("torch", minversion="2.9")
triton = pytest.importorskip("triton")
pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="torch has no GPU here")]

import triton.language as tl  # noqa: E402


@triton.jit
def wrong_silu(x, y):
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    values = tl.load(x + at)
    tl.store(y + at, values * tl.sigmoid(1.1 * values))


class TritonSilu(torch.nn.Module):
    def forward(self, x):
        y = torch.empty_like(x)
        wrong_silu[(x.numel() // 256,)](x.contiguous(), y)
        return y


def test_a_triton_kernel_is_listed_without_a_reference_and_caught_with_one():
    torch.manual_seed(0)
    layer, x = torch.nn.Linear(256, 256).cuda(), torch.randn(16, 256, device="cuda")
    model, plain = torch.nn.Sequential(layer, TritonSilu()), torch.nn.Sequential(layer, torch.nn.SiLU())
    by_operator, by_module = ulpbench.check_model(model, (x,)), ulpbench.check_model(model, (x,), reference=plain)
    print(by_operator, by_module, sep="\n")
    assert [entry["module"] for entry in by_operator.to_dict()["not_judged"]] == ["1"]
    assert [fault["module"] for fault in by_module.to_dict()["faults"]] == ["1"]


def test_tf32_is_no_fault_where_it_is_switched_on():
    torch.manual_seed(0)
    layer, x = torch.nn.Linear(256, 256).cuda(), torch.randn(256, 256, device="cuda")
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("high")
    try:
        report = ulpbench.check_model(layer, (x,), gradients=True)
    finally:
        torch.set_float32_matmul_precision(before)
    print(report)
    assert report.passed and not report.to_dict()["not_judged"]
