#!/usr/bin/env python3
"""Measures the figures of docs/audit.md on a GPU, in at most four minutes.

    PYTHONPATH=build/python python tools/measure_audit.py --log audit.jsonl

lost-terms  For how many seeds an audit finds the terms that cuBLAS loses, through PyTorch and through the program.
variants    Whether each of our variants is sound and reads as declared, and how Triton and cuBLAS make tf32.
replay      On how many random 16-bit shapes what is read from cuBLAS replays bit for bit.

The jobs share the GPU, so each is slower than it would be alone. The log has one JSON object for each result.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
PARTS = ("lost-terms", "variants", "replay")
LARGEST_SHAPE = (2048, 2048, 16384)
SHAPES_PER_JOB = 250
VARIANT_CALLS = 1500
COMPARED_LINES = 128  # rows and columns of each fresh product

Record = dict[str, Any]


# The jobs. Each runs in a process of its own, and yields records.


def run_program(options: argparse.Namespace, *arguments: object) -> Record:
    done = subprocess.run([options.program, *map(str, arguments), "--json"], capture_output=True, text=True)
    if done.returncode > 1:
        raise RuntimeError(done.stderr.strip())
    report: Record = json.loads(done.stdout)
    return report


def lost_terms(options: argparse.Namespace, through: str, seed: str) -> Iterator[Record]:
    if through == "torch":
        import torch

        import ulpbench

        start = time.monotonic()
        report = ulpbench.audit("gemm", torch.matmul, dtype="bf16", seed=int(seed), stop_at_fault=True).to_dict()
    else:
        start = time.monotonic()
        report = run_program(options, "audit", "gemm", "--variant", "cublas-fp16", "--seed", seed, "--stop-at-fault")
    seconds = time.monotonic() - start
    faults = [fault for fault in report["faults"] if fault["tag"] == "missing-terms"]
    record = {"through": through, "seed": seed, "seconds": seconds, "found": bool(faults), "report": report}
    if faults and through == "torch":
        try:
            exec(faults[0]["reproduction"], {"kernel": torch.matmul})
            record["reproduced"] = False
        except AssertionError:
            record["reproduced"] = True
    yield record


def agrees(operation: str, name: str, read: Record) -> bool:
    """Whether what was read is the variant's declared arithmetic."""
    if operation == "gemm":
        return bool((read["replay"] or {}).get("variant") == name)
    bits = {"shuffle-narrow": 10, "fp64": 52, "kahan": None, "exact": None}.get(name, 23)
    kind = {"kahan": "compensated", "exact": "exact"}.get(name, "rounded")
    replayed = read["replay"] is not None or name == "kahan" or "atomic" in name
    return replayed and (read["accumulator"]["fraction_bits"], read["accumulator"]["kind"]) == (bits, kind)


def variant(options: argparse.Namespace, operation: str, name: str) -> Iterator[Record]:
    dtype = "fp16" if name == "shuffle-narrow" else "fp32"
    report = run_program(options, "audit", operation, "--variant", name, "--dtype", dtype, "--calls", VARIANT_CALLS)
    yield {"name": f"{operation} {name}", "agrees": agrees(operation, name, report["arithmetic"]), "report": report}


def tf32(options: argparse.Namespace, library: str) -> Iterator[Record]:
    if library == "triton":
        import ulpbench

        sys.path.insert(0, str(ROOT / "tests/python"))
        from triton_tf32 import triton_product  # type: ignore[import-not-found]

        report = ulpbench.audit("gemm", triton_product, array="torch", calls=400).to_dict()
    else:
        report = run_program(options, "audit", "gemm", "--variant", "cublas-tf32", "--calls", VARIANT_CALLS)
    yield {"library": library, "report": report}


def draw_shape(rng: np.random.Generator) -> list[int]:
    """Each doubling of an extent is equally likely. Half of the shapes are rounded up to multiples of 8."""
    multiple = int(rng.choice([1, 8]))
    return [-(-int((most + 1) ** rng.random()) // multiple) * multiple for most in LARGEST_SHAPE]


def kernel_names(a: Any, b: Any) -> list[str]:
    import torch

    if not a.is_cuda:
        return []
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        torch.matmul(a, b)
        torch.cuda.synchronize()
    return [event.name for event in profile.events() if "CUDA" in str(event.device_type)]


def replay(options: argparse.Namespace, first: str, end: str) -> Iterator[Record]:
    import torch

    import ulpbench

    device = "cuda" if torch.cuda.is_available() else "cpu"
    types = [torch.float16, torch.bfloat16]
    reports = [ulpbench.audit("gemm", torch.matmul, dtype=dtype, calls=150) for dtype in types]
    for index in range(int(first), int(end)):
        rng = np.random.default_rng(index)
        torch.manual_seed(index)
        m, n, k = draw_shape(rng)
        layout, dtype = str(rng.choice(["nn", "nt"])), types[index % 2]
        start = time.monotonic()
        reading = reports[index % 2].read_at((m, n, k), layout)
        record: Record = {"dtype": str(dtype), "layout": layout, "seconds": time.monotonic() - start}
        record |= {"vector": min(m, n) == 1, "matched": False, "reading": reading.to_dict()}

        a = torch.randn(m, k, device=device, dtype=dtype)
        b = torch.randn((k, n) if layout == "nn" else (n, k), device=device, dtype=dtype)
        b = b if layout == "nn" else b.T
        if reading.arithmetic is not None:
            rows, columns = (torch.randperm(lines)[:COMPARED_LINES] for lines in (m, n))
            replayed = ulpbench.replay("gemm", a[rows], b[:, columns], arithmetic=reading.arithmetic)
            record["differing"] = int((replayed.view(torch.int16) != (a @ b)[rows][:, columns].view(torch.int16)).sum())
            record["matched"] = record["differing"] == 0
        if not record["matched"]:
            record["kernels"] = kernel_names(a, b)
        yield record


JOBS: dict[str, Callable[..., Iterator[Record]]] = {job.__name__: job for job in (lost_terms, variant, tf32, replay)}


def plan(options: argparse.Namespace) -> list[list[str]]:
    """The long jobs come first."""
    jobs = []
    if "replay" in options.parts:
        for first in range(0, options.shapes, SHAPES_PER_JOB):
            jobs.append(["replay", str(first), str(min(first + SHAPES_PER_JOB, options.shapes))])
    if "variants" in options.parts:
        jobs += [["tf32", "triton"], ["tf32", "cublas"]]
        listed: Any = run_program(options, "list")
        ours = [entry for entry in listed["variants"] if entry["op"] in ("gemm", "sum") and entry["origin"] == "ours"]
        jobs += [["variant", entry["op"], entry["variant"]] for entry in ours]
    if "lost-terms" in options.parts:
        for seed in range(1, options.seeds + 1):
            jobs += [["lost_terms", through, str(seed)] for through in ("torch", "program")]
    return jobs


def run_job(options: argparse.Namespace, job: list[str], deadline: float) -> list[Record]:
    command = [sys.executable, __file__, "--program", options.program, "--job", *job]
    seconds = deadline - time.monotonic()
    if seconds < 1:
        return [{"job": job, "error": "no time was left"}]
    # `timeout` also ends the program that a job has started.
    environment = {"OMP_NUM_THREADS": "2", **os.environ}
    done = subprocess.run(["timeout", f"{seconds:.0f}", *command], capture_output=True, text=True, env=environment)
    records = [{"job": job, **json.loads(line)} for line in done.stdout.splitlines() if re.fullmatch("{.*}", line)]
    if done.returncode != 0:
        records.append({"job": job, "error": f"exit status {done.returncode}: {done.stderr.strip()[-1500:]}"})
    return records


# The summary.


def summarise_lost_terms(records: list[Record]) -> None:
    for through in sorted({record["through"] for record in records}):
        runs = [record for record in records if record["through"] == through]
        found = [run for run in runs if run["found"] and run["seconds"] <= 60]
        print(f"Lost terms through {through}: found for {len(found)} of {len(runs)} seeds.")
        for run in runs:
            faults = "; ".join(f"{fault['tag']} at {fault['shape']}" for fault in run["report"]["faults"]) or "nothing"
            lines = {True: ", and its lines show it", False: ", BUT ITS LINES PASS", None: ""}[run.get("reproduced")]
            calls = run["report"]["coverage"]["calls"]
            print(f"  seed {run['seed']}: {faults}, in {run['seconds']:.1f} s and {calls} calls{lines}")


def summarise_variants(records: list[Record]) -> None:
    sound = [record for record in records if record["report"]["verdict"] == "sound"]
    print(f"Our variants: {len(sound)} of {len(records)} sound, {sum(r['agrees'] for r in records)} read as declared.")
    for record in records:
        if record not in sound or not record["agrees"]:
            print(f"  {record['name']}: {record['report']['verdict']}, {record['report']['arithmetic']['replay']}")


def summarise_tf32(records: list[Record]) -> None:
    for record in records:
        read = record["report"]["arithmetic"]
        print(f"tf32 in {record['library']}: {record['report']['verdict']}, A {read['a']}, B {read['b']}")


def summarise_replay(records: list[Record]) -> None:
    seconds = [record["seconds"] for record in records]
    print(f"Replay: {sum(record['matched'] for record in records)} of {len(records)} shapes bit for bit.", end=" ")
    print(
        f"A reading took {statistics.median(seconds):.3f} s in the median, {statistics.mean(seconds):.3f} s on average."
    )
    vectors = [record["matched"] for record in records if record["vector"]]
    print(f"  with M or N = 1: {sum(vectors)} of {len(vectors)}")
    misses = Counter(
        (" + ".join(name.removeprefix("void ")[:90] for name in record["kernels"]), "differing" in record)
        for record in records
        if not record["matched"]
    )
    for (kernels, was_read), count in misses.most_common(15):
        print(f"  {count} {'misread' if was_read else 'not read'}: {kernels}")


def summarise(records: list[Record]) -> None:
    summaries = (summarise_lost_terms, summarise_variants, summarise_tf32, summarise_replay)
    for name, summary in zip(JOBS, summaries, strict=True):
        if results := [record for record in records if record["job"][0] == name and "error" not in record]:
            summary(results)
    for record in records:
        if "error" in record:
            print(f"{' '.join(record['job'])} did not finish: {record['error'][-300:]}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--program", default=str(ROOT / "build/ulpbench"))
    parser.add_argument("--log", type=Path, default=Path("audit.jsonl"))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--shapes", type=int, default=1000)
    parser.add_argument("--processes", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=235, help="for all jobs together")
    parser.add_argument("--job", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        for record in JOBS[options.job[0]](options, *options.job[1:]):
            print(json.dumps(record), flush=True)
        return 0

    deadline = time.monotonic() + options.seconds
    records = []
    with options.log.open("w") as log, ThreadPoolExecutor(options.processes) as pool:
        for results in pool.map(lambda job: run_job(options, job, deadline), plan(options)):
            records += results
            log.writelines(json.dumps(record) + "\n" for record in results)
            log.flush()
    summarise(records)
    return any("error" in record for record in records)


if __name__ == "__main__":
    sys.exit(main())
