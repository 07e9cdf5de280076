"""Products with a 4-bit weight, raced on Llama 3 8B's layers: ours, PyTorch's and Triton's. It needs a GPU.

python examples/python/race_4bit.py      # prints a line for each row, then a table, and writes race_4bit.json

Each contender keeps its weight in a layout of its own, so each has a race of its own, against the product with that
weight decoded. It is timed sustained, at the fastest of its settings.
"""

import itertools
import json
import math
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

import ulpbench

LAYERS = [(6144, 4096), (4096, 4096), (28672, 4096), (4096, 14336)]  # N×K
TOKENS = [1, 16, 64]
DEVICE = "cuda"
CACHES_TO_FILL = 4  # The copies of a weight hold so many times the size of L2, as in `ulpbench run`.

Product = Callable[[Tensor], Tensor]
Row = dict[str, Any]


class Contender(NamedTuple):
    decoded: Tensor
    """The weight that it means to multiply by."""
    products: dict[str, Product]
    """By the names of their settings."""


def rotating(pack: Callable[[], Any], packed_bytes: int) -> Iterator[Any]:
    """Copies of a weight, so that each launch reads its own from memory. `race` does the same for the activations."""
    count = math.ceil(CACHES_TO_FILL * torch.cuda.get_device_properties(DEVICE).L2_cache_size / packed_bytes)
    return itertools.cycle([pack() for _ in range(count)])


def torch_bf16(w: Tensor) -> Contender:
    copies = rotating(w.clone, w.nbytes)
    return Contender(w, {"": lambda x: x @ next(copies).T})


def ours(format: str, w: Tensor) -> Contender:
    q = ulpbench.quantize(w, format)
    copies = rotating(lambda: ulpbench.quantize(w, format).T, q.data.nbytes + q.scales.nbytes)

    def product(x: Tensor) -> Tensor:
        return ulpbench.matmul(x, next(copies), result_dtype="bf16")

    return Contender(q.dequantize(), {"": product})


def torch_int4(w: Tensor) -> Contender:
    """PyTorch wants the earlier code in a byte's high half, and an offset beside each scale."""
    q = ulpbench.quantize(w, "int4")
    pairs = q.data << 4 | q.data >> 4
    scales = torch.stack([q.scales.T, torch.zeros_like(q.scales.T)], dim=-1).contiguous()

    def with_tiles(inner_k_tiles: int) -> Product:
        codes = torch._convert_weight_to_int4pack(pairs, inner_k_tiles)
        copies = rotating(lambda: (codes.clone(), 128, scales.clone()), codes.nbytes + scales.nbytes)
        return lambda x: torch._weight_int4pack_mm(x, *next(copies))

    products = {f"inner_k_tiles={tiles}": with_tiles(tiles) for tiles in (2, 4, 8)}
    return Contender(q.dequantize(), products)


@triton.jit(do_not_specialize=["M"])  # type: ignore
def mxfp4_kernel(  # type: ignore[no-untyped-def]
    x, codes, scales, y, partials, arrivals, M, N, K, codes_stride, scales_stride,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr, WEIGHT_FIRST: tl.constexpr,
):  # fmt: skip
    """All M tokens times BLOCK_N rows of the weight, over one part of K. The blocks must divide N and K."""
    tile, part, parts = tl.program_id(0), tl.program_id(1), tl.num_programs(1)
    tokens = tl.arange(0, BLOCK_M)[:, None]
    rows = tile * BLOCK_N + tl.arange(0, BLOCK_N)
    x += tokens * K + tl.arange(0, BLOCK_K)[None, :]
    codes += rows[:, None] * codes_stride + tl.arange(0, BLOCK_K // 2)[None, :]
    scales += rows[:, None] * scales_stride + tl.arange(0, BLOCK_K // 32)[None, :]

    # In either order Triton decodes the weight in registers, but it pipelines the loads differently.
    total = tl.zeros((BLOCK_N, BLOCK_M) if WEIGHT_FIRST else (BLOCK_M, BLOCK_N), tl.float32)
    steps = K // BLOCK_K
    for step in range(part * steps // parts, (part + 1) * steps // parts):
        values = tl.load(x + step * BLOCK_K, tokens < M, 0.0)
        pairs = tl.load(codes + step * (BLOCK_K // 2))
        exponents = tl.load(scales + step * (BLOCK_K // 32))
        if WEIGHT_FIRST:
            total = tl.dot_scaled(pairs, exponents, "e2m1", values.T, None, "bf16", total, fast_math=True)
        else:
            total = tl.dot_scaled(values, None, "bf16", pairs.T, exponents, "e2m1", total, fast_math=True)
    result = total.T if WEIGHT_FIRST else total

    places = tokens * N + rows[None, :]
    if parts == 1:
        tl.store(y + places, result, tokens < M)
    else:  # The last part to arrive adds them all, which saves a second launch.
        tl.store(partials + part * M * N + places, result, tokens < M)
        tl.debug_barrier()
        if tl.atomic_add(arrivals + tile, 1, sem="acq_rel") == parts - 1:
            whole = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
            for other in range(parts):
                whole += tl.load(partials + other * M * N + places, tokens < M, 0.0, cache_modifier=".cg")
            tl.store(y + places, whole, tokens < M)
            tl.store(arrivals + tile, 0)


TRITON_TILES = [
    dict(BLOCK_N=64, BLOCK_K=128, WEIGHT_FIRST=False, num_warps=4, num_stages=4),
    dict(BLOCK_N=64, BLOCK_K=256, WEIGHT_FIRST=False, num_warps=4, num_stages=3),
    dict(BLOCK_N=128, BLOCK_K=128, WEIGHT_FIRST=False, num_warps=4, num_stages=3),
    dict(BLOCK_N=128, BLOCK_K=128, WEIGHT_FIRST=False, num_warps=8, num_stages=4),
    dict(BLOCK_N=64, BLOCK_K=128, WEIGHT_FIRST=True, num_warps=4, num_stages=4),
    dict(BLOCK_N=128, BLOCK_K=256, WEIGHT_FIRST=True, num_warps=8, num_stages=3),
]
TRITON_SPLITS = [1, 2, 4, 8]


def triton_mxfp4(w: Tensor) -> Contender:
    n, k = w.shape
    q = ulpbench.quantize(w, "mxfp4")
    copies = rotating(lambda: (q.data.clone(), q.scales.clone()), q.data.nbytes + q.scales.nbytes)
    arrivals = w.new_zeros(n, dtype=torch.int32)

    def product(tile: dict[str, int], parts: int, x: Tensor) -> Tensor:
        m = len(x)
        y, partials = x.new_empty(m, n), x.new_empty(parts, m, n, dtype=torch.float32)
        launch = mxfp4_kernel[n // tile["BLOCK_N"], parts]
        block_m = max(triton.next_power_of_2(m), 16)
        launch(x, *next(copies), y, partials, arrivals, m, n, k, k // 2, k // 32, BLOCK_M=block_m, **tile)
        return y

    products: dict[str, Product] = {
        " ".join(f"{key}={value}" for key, value in {**tile, "split_k": parts}.items()): partial(product, tile, parts)
        for tile, parts in itertools.product(TRITON_TILES, TRITON_SPLITS)
    }
    return Contender(q.dequantize(), products)


# The first is the baseline. Triton is last, since no contender can run after an illegal access.
CONTENDERS: dict[str, Callable[[Tensor], Contender]] = {
    "torch-bf16": torch_bf16,
    "int4-weights": partial(ours, "int4"),
    "mxfp4-weights": partial(ours, "mxfp4"),
    "nvfp4-weights": partial(ours, "nvfp4"),
    "torch-int4": torch_int4,
    "triton-mxfp4": triton_mxfp4,
}


def rough_time(product: Product, x: Tensor) -> float:
    """Of 24 launches in a graph, to choose a setting by. One that cannot run takes forever."""
    try:
        product(x)
    except Exception as error:
        print(f"  a setting is left out: {error!r}", flush=True)
        return math.inf
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(24):
            product(x)
    events = [torch.cuda.Event(enable_timing=True) for _ in range(4)]
    for event in events:
        graph.replay()
        event.record()
    torch.cuda.synchronize()
    return float(min(start.elapsed_time(end) for start, end in itertools.pairwise(events)))


def measure(name: str, contender: Contender, x: Tensor) -> Row:
    decoded, products = contender
    setting = min(products, key=lambda one: rough_time(products[one], x) if len(products) > 1 else 0)

    def linear(x: Tensor) -> Tensor:
        return x @ decoded.to(x.dtype).T

    results = ulpbench.race(
        {name: products[setting]}, linear, (x,), timing="sustained", benchmark_repetitions=10, progress=False
    )
    return results.rows[0] | {"setting": setting}


def rows_of(name: str, n: int, k: int) -> Iterator[Row]:
    torch.manual_seed(0)
    w = (torch.randn(n, k, device=DEVICE) * k**-0.5).bfloat16()
    contender = CONTENDERS[name](w)
    for tokens in TOKENS:
        x = torch.randn(tokens, k, device=DEVICE).bfloat16()
        yield measure(name, contender, x) | {"shape": f"{tokens}x{n}x{k}"}


def print_table(rows: list[Row]) -> None:
    """Only right results count."""
    times = {(row["variant"], row["shape"]): row["time_us"] for row in rows if row["status"] == "ok"}
    baseline = next(iter(CONTENDERS))

    def speed(name: str, shape: str) -> float:
        return float(times.get((baseline, shape), math.nan) / times.get((name, shape), math.nan))

    print(f"\n{'Speed over ' + baseline:24}", *(f"{name:>14}" for name in CONTENDERS))
    for tokens in TOKENS:
        shapes = [f"{tokens}x{n}x{k}" for n, k in LAYERS]
        for shape in shapes:
            print(f"{shape:24}", *(f"{speed(name, shape):14.2f}" for name in CONTENDERS))
        means = (math.prod(speed(name, shape) for shape in shapes) ** (1 / len(shapes)) for name in CONTENDERS)
        print(f"{'  geometric mean':24}", *(f"{mean:14.2f}" for mean in means))


def main() -> int:
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    rows = []
    for name, (n, k) in itertools.product(CONTENDERS, LAYERS):
        try:
            for row in rows_of(name, n, k):
                rows.append(row)
                figures = f"{row['time_us'] or math.nan:7.2f} us, error {row['rel_error'] or math.nan:.1e}"
                notes = row["status"], "contended" if row["contended"] else "", row["setting"], row["message"]
                print(f"{name:14}{row['shape']:14}{figures}", *filter(None, notes), flush=True)
        except Exception as error:
            print(f"{name} failed on {n}x{k}: {error!r}", flush=True)
    print_table(rows)
    Path("race_4bit.json").write_text(json.dumps(rows, indent=1))
    return int(sum(row["status"] == "ok" for row in rows) < len(CONTENDERS) * len(LAYERS) * len(TOKENS))


if __name__ == "__main__":
    sys.exit(main())
