#!/usr/bin/env python3
"""Measures how often `ulpbench.check` fails a right function and passes a wrong one. docs/check.md has the results.

    build/venv/bin/python tools/measure_check.py --seed 1 --rounds 10
    build/venv/bin/python tools/measure_check.py --device cuda --seconds 40

A round tries a right and a wrong version of every function in check_battery.py, forward and backward, in fp32, fp16
and bf16. Each trial draws its sizes, values and version from the seed. It exits with 1 if a rate misses its target.

A right version is PyTorch's own kernel, the formula in fp32 rounded once, or the formula in the arguments' type. A
wrong one has a planted fault, which counts if in fp64 it changes some output by more than three times what rounding
that output does. Half of all versions refuse every type but their own, as most kernels do. `inconclusive`
counts as failing.
"""

import argparse
import itertools
import random
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from check_battery import KINDS, Draw, Function, Kind
from torch import Tensor

import ulpbench

TYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
NARROWER = {"fp32": torch.float16, "fp16": torch.bfloat16, "bf16": torch.float8_e4m3fn}
FAULTS_OF_ANY_FUNCTION = ("factor", "last element", "narrower arguments")
LEAST_FAULT = 3  # in roundings of the result
TYPICAL_ROUNDING = 0.2125  # the root mean square of its relative error, in the type's epsilon
VANISHED = 1e-9  # An output with a smaller norm is fp64's own noise.
MOST_RIGHT_FAILING, MOST_WRONG_PASSING = 0.005, 0.01


def with_fault(kind: Kind, fault: str, dtype: str, draw: Draw) -> Function:
    factor = 1 + draw.one_of(-1, 1) * draw.one_of(0.002, 0.01, 0.05)

    def narrowed(x: Tensor) -> Tensor:
        return x + (x.to(NARROWER[dtype]).to(x.dtype) - x).detach() if x.is_floating_point() else x

    def function(*args: Tensor) -> Any:
        y = kind.formula(*(map(narrowed, args) if fault == "narrower arguments" else args), fault=fault)
        if fault == "last element":
            return y * (torch.arange(y.numel(), device=y.device) < y.numel() - 1).view(y.shape)
        return y * factor if fault == "factor" else y

    return function


def cast(x: Tensor, dtype: torch.dtype) -> Tensor:
    return x.to(dtype) if x.is_floating_point() else x


def fused(formula: Function) -> Function:
    """As a kernel does it: all in fp32, and rounded once."""
    return lambda *args: cast(formula(*(cast(x, torch.float32) for x in args)), args[0].dtype)


def only_in(dtype: torch.dtype, function: Function) -> Function:
    def kernel(*args: Tensor) -> Any:
        if args[0].dtype != dtype:
            raise TypeError(f"this kernel takes only {dtype}")
        return function(*args)

    return kernel


def backward(function: Function) -> Function:
    """Takes the upstream gradient last, and gives the gradient of each argument of floats."""

    def gradients(*args: Tensor) -> Any:
        *inputs, upstream = (x.detach().requires_grad_(x.is_floating_point()) for x in args)
        return torch.autograd.grad(function(*inputs), [x for x in inputs if x.requires_grad], upstream.detach())

    return gradients


def size_of_fault(wrong: Function, reference: Function, args: list[Tensor]) -> float:
    """What the fault changes in fp64, over what rounding the true answer changes, in the output where that is most."""
    wide = [cast(x, torch.float64) for x in args]
    runs = [run if isinstance(run, tuple) else (run,) for run in (wrong(*wide), reference(*wide))]
    sizes = [0.0]
    for result, truth in zip(*runs, strict=True):
        if not truth.is_floating_point():
            sizes.append(0 if result.equal(truth) else torch.inf)
        elif truth.norm() > VANISHED:
            typical = TYPICAL_ROUNDING * torch.finfo(args[0].dtype).eps * truth.norm()
            sizes.append(float((result - truth).norm() / max(typical, (truth.to(args[0].dtype) - truth).norm())))
    return max(sizes)


@dataclass(frozen=True)
class Trial:
    kind: Kind
    dtype: str
    direction: str
    is_right: bool
    seed: str

    def run(self, device: str) -> tuple[str, float, Any]:
        """The version's name, the size of its fault, and the report."""
        kind, draw, dtype = self.kind, Draw(self.seed), TYPES[self.dtype]
        args = [cast(x, dtype).to(device) for x in kind.arguments(draw)]
        faults = kind.faults + (FAULTS_OF_ANY_FUNCTION if kind.gives_floats else ())
        fault = "" if self.is_right else draw.one_of(*faults)
        formula = with_fault(kind, fault, self.dtype, draw)
        versions = {"fused": fused(formula), "plain": formula}
        if kind.needs_fp32 and self.dtype != "fp32":
            del versions["plain"]
        if self.is_right and kind.library:
            versions["library"] = kind.library
        version = draw.one_of(*versions)
        function, reference = versions[version], kind.formula
        if self.direction == "backward":
            args.append(draw.normal(*reference(*args).shape).to(device, dtype))
            function, reference, formula = map(backward, (function, reference, formula))
        if draw.one_of(False, True):
            function, version = only_in(dtype, function), f"{version}, one type"
        size = 0 if self.is_right else size_of_fault(formula, reference, args)
        report = ulpbench.check(function, reference, args) if self.is_right or size > LEAST_FAULT else None
        return f"{fault or 'right'} ({version})", size, report


def trials(seed: int, rounds: int | None, kinds: list[Kind]) -> Iterator[Trial]:
    """Shuffled within each round, so that a run that ends early has tried some of everything."""
    for number in itertools.islice(itertools.count(), rounds):
        round_of_trials = [
            Trial(kind, dtype, way, is_right, f"{seed} {number} {kind.formula.__name__} {dtype} {way} {is_right}")
            for kind, dtype, way, is_right in itertools.product(kinds, TYPES, ("forward", "backward"), (True, False))
            if kind.gives_floats or way == "forward"
        ]
        random.Random(f"{seed} {number}").shuffle(round_of_trials)
        yield from round_of_trials


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", default="cpu", help="cpu, or cuda")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, help="10 unless --seconds is given")
    parser.add_argument("--seconds", type=float, help="stop after this long")
    parser.add_argument("--only", nargs="+", choices=[kind.formula.__name__ for kind in KINDS], metavar="FUNCTION")
    parser.add_argument("--reports", action="store_true", help="print the whole report of each wrong verdict")
    options = parser.parse_args()
    kinds = [kind for kind in KINDS if not options.only or kind.formula.__name__ in options.only]
    torch.backends.cudnn.allow_tf32 = False  # Or else PyTorch's fp32 convolution is not right in fp32.

    tried: Counter[tuple[str, bool]] = Counter()
    missed: Counter[tuple[str, bool]] = Counter()
    start = time.monotonic()
    for trial in trials(options.seed, options.rounds or (None if options.seconds else 10), kinds):
        if options.seconds and time.monotonic() - start > options.seconds:
            break
        name, size, report = trial.run(options.device)
        if report is None:
            continue
        is_missed = report.passed != trial.is_right
        for group in (f"{trial.dtype}, {trial.direction}", "all"):
            tried[group, trial.is_right] += 1
            missed[group, trial.is_right] += is_missed
        if is_missed:
            verdict = report.to_dict()["diagnosis"][:70] if trial.is_right else f"{size:.3g} roundings, and passes"
            print(f"{trial.seed.rpartition(' ')[0]}: {name}: {report if options.reports else verdict}", flush=True)

    def rate(group: str, is_right: bool) -> float:
        return missed[group, is_right] / max(tried[group, is_right], 1)

    print("| Type and pass | Right ones that fail | Wrong ones that pass |\n|---|---|---|")
    for group in sorted({group for group, _ in tried}, reverse=True):
        cells = [f"{missed[group, ok]} of {tried[group, ok]} ({rate(group, ok):.2%})" for ok in (True, False)]
        print(f"| {group} | {' | '.join(cells)} |")
    return int(rate("all", True) >= MOST_RIGHT_FAILING or rate("all", False) >= MOST_WRONG_PASSING)


if __name__ == "__main__":
    sys.exit(main())
