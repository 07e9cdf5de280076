"""Results do not depend on the state of the process: a fork, the floating-point mode, or the environment."""

import ctypes
import os
import platform
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

import ulpbench
from samples import normal


def printed_by(program, **environment):
    """With threads, whatever this machine has."""
    environment = os.environ | {"OMP_NUM_THREADS": "3"} | environment
    command = [sys.executable, "-c", "import numpy as np, ulpbench\n" + program]
    ended = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def test_a_forked_child_can_do_what_its_parent_did():
    program = """
import multiprocessing
a = np.random.default_rng(0).standard_normal((256, 256), np.float32)
c = ulpbench.replay("gemm", a, a, variant="fp32-fma")
def work(_):
    ulpbench.testing.assert_matmul(c, a, a)
    return np.array_equal(ulpbench.matmul(a, a), c)
work(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map_async(work, range(2)).get(timeout=300))
"""
    assert printed_by(program) == "[True, True]\n"


@pytest.mark.parametrize("setting", ["TIME_UNIT", "FORMAT", "OUT_FORMAT", "MIN_TIME", "PERF_COUNTERS", "FILTER"])
def test_google_benchmarks_variables_change_nothing(setting):
    program = "print(ulpbench.race([np.exp], np.exp, (np.ones(4),), benchmark_repetitions=3).rows[0]['samples'])"
    assert printed_by(program, **{f"BENCHMARK_{setting}": "seconds", "BENCHMARK_COLOR": ""}) == "3\n"


def test_threads_that_pytorch_started_while_flushing_are_not_ours():
    pytest.importorskip("torch")
    program = """
import torch
x = np.full((512, 1024), 2.0**-140, np.float32)
torch.set_flush_denormal(True)
torch.ones(1 << 22).sum()
flushing = ulpbench.sum(x, 1)
torch.set_flush_denormal(False)
print([bool((sums == 2.0**-130).all()) for sums in (flushing, ulpbench.sum(x, 1))])
"""
    assert printed_by(program) == "[True, True]\n"


TINY = np.array([2.0**-140], np.float32)


def is_default_mode():
    return bool((TINY * 1).view(np.int32)[0] != 0 and (np.ones(1, np.float32) + np.float32(2.0**-30))[0] == 1)


@contextmanager
def flushing():
    torch = pytest.importorskip("torch")
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@contextmanager
def rounding_upward():
    libm = ctypes.CDLL("libm.so.6")
    libm.fesetround(0x800 if platform.machine() == "x86_64" else 0x400000)
    try:
        yield
    finally:
        libm.fesetround(0)


@pytest.mark.parametrize("mode", [flushing, rounding_upward])
def test_results_and_verdicts_do_not_depend_on_the_floating_point_mode(mode):
    a, b = (normal(64, 96) * 1e-39).astype(np.float32), normal(96, 48).astype(np.float32)
    c, doubles = ulpbench.matmul(a, b), normal(500) * 1e-310

    def answers():
        return [
            ulpbench.matmul(a, b).tobytes(),
            ulpbench.sum(doubles, variant="exact").tobytes(),
            ulpbench.replay("gemm", a, b, variant="bf16x3").tobytes(),
            ulpbench.replay("sum", a, variant="kahan").tobytes(),
            str(ulpbench.explain("gemm", a, b, c)),
            ulpbench.run("gemm", variant="fp32-fma", inputs=(a, b), backend="model").rows[0]["result_hash"],
            ulpbench.check(lambda x: x.copy(), lambda x: x.copy(), (a,)).verdict,
        ]

    expected = answers()
    with mode():
        found = answers()
        assert not is_default_mode()
    assert found == expected


@pytest.mark.parametrize("mode", [flushing, rounding_upward])
@pytest.mark.parametrize(
    "call",
    [
        lambda kernel: ulpbench.run("gemm", kernels=kernel, variant="fp32-fma", shape="4x4x4", array="numpy"),
        lambda kernel: ulpbench.race([kernel], np.matmul, (np.eye(4), np.eye(4)), benchmark_repetitions=2),
        lambda kernel: ulpbench.check(kernel, kernel, (np.eye(4, dtype=np.float16),) * 2),
        lambda kernel: ulpbench.audit("gemm", kernel, array="numpy", calls=10, max_shape=(8, 8, 8)),
    ],
    ids=["run", "race", "check", "audit"],
)
def test_the_users_function_runs_in_the_users_mode(mode, call):
    seen = set()

    def kernel(a, b):
        seen.add(is_default_mode())
        return np.einsum("...ik,...kj", a, b)

    with mode():
        call(kernel)
    assert seen == {False}
    assert is_default_mode()
