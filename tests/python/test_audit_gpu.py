"""`audit` on kernels that run on a GPU. tools/measure_audit.py measures what these only sample."""

import json
import subprocess
import sys
from typing import Any

import pytest

import ulpbench
from ulpbench._arrays import Place

pytestmark = pytest.mark.gpu


@pytest.fixture
def torch() -> Any:
    module = pytest.importorskip("torch")
    if not module.cuda.is_available():
        pytest.skip("torch has no GPU here")
    return module


def operand_a(report: ulpbench.AuditReport) -> Any:
    return report.to_dict()["arithmetic"]["a"]


def test_each_frameworks_own_sum_is_sound(gpu_place: Place) -> None:
    calls = 300 if gpu_place.framework.name == "jax" else 600  # JAX compiles for each shape.
    report = ulpbench.testing.assert_sound("sum", lambda x: x.sum(-1), array=gpu_place.framework.name, calls=calls)
    assert report.to_dict()["arithmetic"]["accumulator"]["fraction_bits"] == 23


def test_triton_truncates_to_tf32(torch: Any) -> None:
    pytest.importorskip("triton")
    from triton_tf32 import triton_product

    report = ulpbench.testing.assert_sound("gemm", triton_product, array="torch", calls=400)
    assert (operand_a(report)["fraction_bits"], operand_a(report)["rounding"]) == (10, "toward-zero")
    a, b = torch.randn(128, 512, device="cuda"), torch.randn(512, 128, device="cuda")
    assert torch.equal(ulpbench.replay("gemm", a, b, arithmetic=report.arithmetic), triton_product(a, b))


def test_cublas_rounds_to_tf32(torch: Any, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(torch.backends.cuda.matmul, "allow_tf32", True)
    found = operand_a(ulpbench.audit("gemm", torch.matmul, calls=300))
    assert found["fraction_bits"] == 10
    assert found["rounding"] in ("nearest-even", "nearest-away")


@pytest.mark.parametrize("shape", [(256, 256, 1024), (8, 16, 8192), (67, 35, 331), (13, 21, 3001)])
def test_what_is_read_from_cublas_replays_bit_for_bit(torch: Any, shape: tuple[int, int, int]) -> None:
    m, n, k = shape
    arithmetic = ulpbench.audit("gemm", torch.matmul, dtype="fp16", calls=150).arithmetic_at(shape)
    a, b = torch.randn(m, k, device="cuda").half(), torch.randn(k, n, device="cuda").half()
    assert torch.equal(ulpbench.replay("gemm", a, b, arithmetic=arithmetic), a @ b)


TAKES_THE_GPU_DOWN = """
import json, os, torch, ulpbench

def kernel(x):
    if len(x) == 127:
        x[torch.tensor([1 << 20], device="cuda")]  # a failed assertion on the device
    return x.sum(-1)

print(json.dumps(ulpbench.audit("sum", kernel, array="torch", calls=500).to_dict()["faults"]), flush=True)
os._exit(0)
"""


def test_a_kernel_that_takes_the_gpu_down_is_a_fault(torch: Any) -> None:
    output = subprocess.run([sys.executable, "-c", TAKES_THE_GPU_DOWN], capture_output=True, text=True, check=True)
    (fault,) = json.loads(output.stdout.splitlines()[-1])
    assert fault["tag"] == "crash"
    assert fault["shape"].startswith("127x")


def test_audit_function_keeps_its_page_and_its_arguments_after_an_illegal_access(torch: Any) -> None:
    program = """
import pickle, torch, ulpbench
def double(x):
    if x.abs().max() > 100:
        x[torch.tensor([1 << 40], device="cuda")]
    return 2 * x
report = ulpbench.audit_function(double, lambda x: x + x, lambda n: (torch.randn(n, device="cuda"),), sizes={"n": 99})
print(report)
assert [fault["symptom"] for fault in report.to_dict()["faults"]] == ["crash"]
assert pickle.loads(pickle.dumps(report.faults[0])).args[0].abs().max() > 100
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
