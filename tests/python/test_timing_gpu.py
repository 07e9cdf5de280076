"""Times of Python functions: on any stream, beside PyTorch's profiler, and sustained."""

import json
import subprocess
import sys

import pytest

import ulpbench
from conftest import find_place
from samples import normal, put

pytestmark = pytest.mark.gpu

# PyTorch's profiler keeps CUPTI for the rest of its process, so this has one of its own.
BESIDE_THE_PROFILER = """
import json, statistics, torch, ulpbench
side = torch.cuda.Stream()

def product(a, b):
    return torch.mm(a, b, out_dtype=torch.float32)

def aside(a, b):
    with torch.cuda.stream(side):
        return product(a, b)

def rows():
    kernels = {"plain": product, "aside": aside}
    found = ulpbench.run("gemm", shape="1024x1024x1024", dtype="fp16", variant="fp16", kernels=kernels, array="torch")
    return {row["variant"]: [row["status"], row["timer"], row["time_us"]] for row in found.rows}

alone = rows()
a, b = torch.randn(2, 1024, 1024, device="cuda").half()
zeros = torch.zeros(2**26, device="cuda")
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
    for _ in range(31):
        zeros.sum()
        ulpbench.matmul(a, b.T)
    torch.cuda.synchronize()
profiled = statistics.median(event.device_time for event in profile.events() if "wgmma_gemm" in event.name)
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
    beside = rows()
print(json.dumps([alone, profiled, beside, any("wgmma_gemm" in event.name for event in profile.events())]))
"""


def test_a_cold_time_is_the_profilers_and_leaves_the_profiler_working():
    find_place("torch-gpu")
    if pytest.importorskip("torch").cuda.get_device_capability() != (9, 0):
        pytest.skip("it looks for Hopper's kernel in the profile")
    output = subprocess.run([sys.executable, "-c", BESIDE_THE_PROFILER], capture_output=True, text=True, check=False)
    assert output.returncode == 0, output.stderr
    alone, profiled, beside, profiler_saw_it = json.loads(output.stdout.splitlines()[-1])
    assert {tuple(row[:2]) for row in alone.values()} == {("ok", "cupti")}
    assert {tuple(row[:2]) for row in beside.values()} == {("ok", "events")}
    assert alone["fp16"][2] == pytest.approx(profiled, abs=0.5)
    assert alone["aside"][2] == pytest.approx(alone["plain"][2], abs=0.5)
    assert profiler_saw_it


@pytest.mark.parametrize("array", ["torch", "cupy"])
def test_a_function_gets_sustained_timing_and_is_still_checked(array):
    find_place(f"{array}-gpu")
    kernels = {
        "right": lambda a, b: ulpbench.matmul(a, b),
        "short": lambda a, b: ulpbench.matmul(a[:, :-8], b[:-8]),
        "waits": lambda a, b: ulpbench.matmul(a, b) * (float(a[0, 0]) * 0 + 1),
    }
    options = {"shape": "64x2048x2048", "dtype": "bf16" if array == "torch" else "fp16", "timing": "sustained"}
    results = ulpbench.run("gemm", kernels=kernels, array=array, variant=options["dtype"], **options)
    rows = {row["variant"]: row for row in results.rows}
    assert [rows[name]["status"] for name in kernels] == ["ok", "failed", "unsupported"], results
    assert "time it cold" in rows["waits"]["message"]
    assert rows["right"]["result_hash"] == rows[options["dtype"]]["result_hash"]


def test_a_race_can_be_sustained_where_its_framework_captures(gpu_place):
    def double(x):
        return x + x

    x = put(gpu_place, normal(1024, 1024), "fp32")
    rows = ulpbench.race({"add": double, "times": lambda x: x * 2}, double, (x,), timing="sustained").rows
    if not gpu_place.framework.shows_stream:
        assert [row["status"] for row in rows] == ["unsupported"] * 2
        return
    assert [(row["status"], row["timing"]) for row in rows] == [("ok", "sustained")] * 2, rows
    assert rows[1]["speed_vs_peer_low"] < rows[1]["speed_vs_peer"] < rows[1]["speed_vs_peer_high"]
