"""What the Python package adds to a product, on a GPU. docs/python.md has the figures.

python tools/python_overhead.py
"""

import statistics
import time
from collections.abc import Callable

import torch

import ulpbench

CALLS = 500  # Few enough that the stream's queue never fills.
ROUNDS = 41


def microseconds_for_each(call: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(CALLS):
        call()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / CALLS * 1e6


def compare_small_calls(variant: str, dtype: torch.dtype, requires_grad: bool) -> None:
    x, w = (torch.randn(64, 64, device="cuda", dtype=dtype, requires_grad=requires_grad) for _ in range(2))
    b = w.T
    rounds = [
        (microseconds_for_each(lambda: ulpbench.matmul(x, b, variant)), microseconds_for_each(lambda: torch.mm(x, b)))
        for _ in range(ROUNDS)
    ]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(f"64x64x64 {variant}{', with autograd' * requires_grad}: {ours:.1f} us, and torch.mm {theirs:.1f} us")


if __name__ == "__main__":
    for requires_grad in (False, True):
        compare_small_calls("bf16", torch.bfloat16, requires_grad)
        compare_small_calls("fp16x3", torch.float32, requires_grad)
    kernels = {"from-python": lambda a, b: ulpbench.matmul(a, b, "fp16x3")}
    launcher, python = ulpbench.run("gemm", kernels=kernels, variant="fp16x3", intended="fp16x3").rows
    print(f"4096x4096x4096 fp16x3: {python['time_us']:.1f} us, and the C++ launcher {launcher['time_us']:.1f} us")
