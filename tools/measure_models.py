#!/usr/bin/env python3
"""Measures `survey` and `check_model` on GPT-2 and SmolLM2-135M, which it downloads. docs/models.md has the results.

    build/venv/bin/python tools/measure_models.py survey
    build/venv/bin/python tools/measure_models.py check --device cuda

It needs Transformers, and exits with 1 if a figure misses its target. Times are the CPU's, over all threads.
"""

import argparse
import itertools
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import ulpbench

GPT2, SMOLLM2 = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"
VARIANTS = ["bf16", "e4m3-block", "int8", "mxfp8", "int4-weights", "nvfp4-weights"]
LEAST_CORRELATION = 0.85
FAULTY_LAYER = "model.layers.17.mlp.down_proj"
TEXT = (
    "The library closed at six, but the reading room stayed open for those who had a key. Most evenings that meant "
    "a retired surveyor, two students of law, and a woman who was translating a book about bees."
)


def load(name: str, dtype: Any, device: str, attention: str = "sdpa") -> tuple[Any, Any]:
    model = AutoModelForCausalLM.from_pretrained(name, dtype=dtype, attn_implementation=attention)
    return model.to(device).eval(), AutoTokenizer.from_pretrained(name)(TEXT, return_tensors="pt").input_ids.to(device)


def rank_correlation(first: Sequence[float], second: Sequence[float]) -> float:
    return float(np.corrcoef(np.argsort(np.argsort(first)), np.argsort(np.argsort(second)))[0, 1])


def measure_survey(device: str) -> Iterator[bool]:
    model, ids = load(GPT2, torch.float32, device)
    start = time.process_time()
    table = ulpbench.survey(model, (ids,), variants=VARIANTS)
    seconds = time.process_time() - start
    print(f"{len(table.layers)} layers, {ids.numel()} tokens, {len(VARIANTS)} variants: {seconds:.0f} s")
    print("Rank correlations with the KL that is measured with one layer changed, and the KL with all changed:")
    for variant in VARIANTS:
        measured = [table.measure({name: variant}).kl for name in table.layers]
        predicted, own = (
            rank_correlation([rows[variant][figure] for rows in table.layers.values()], measured)
            for figure in ("kl", "rel_error")
        )
        everywhere = table.measure(variant)
        print(
            f"{variant:14} prediction {predicted:+.2f}, layer's own error {own:+.2f}; "
            f"{table.predicted(everywhere)['kl']:.2g} predicted, {everywhere.kl:.2g} measured",
            flush=True,
        )
        yield predicted >= LEAST_CORRELATION


def judged(label: str, model: Any, ids: Any, **options: Any) -> list[str]:
    start = time.process_time()
    report = ulpbench.check_model(model, (ids,), **options)
    print(f"{label}, {time.process_time() - start:.0f} s: {report}", flush=True)
    return [fault["module"] for fault in report.to_dict()["faults"]]


def measure_check(device: str, gradients: bool) -> Iterator[bool]:
    for name, dtype in itertools.product((GPT2, SMOLLM2), (torch.float32, torch.bfloat16)):
        (model, ids), (plain, _) = load(name, dtype, device), load(name, dtype, device, "eager")
        for reference in None, plain:
            yield not judged(f"{name} in {dtype}", model, ids, reference=reference, gradients=gradients)
    layer = model.get_submodule(FAULTY_LAYER)
    layer.forward = lambda x: torch.nn.functional.linear(x[..., :-32], layer.weight[:, :-32])
    yield judged("With 32 terms dropped", model, ids, reference=plain) == [FAULTY_LAYER]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["survey", "check"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--gradients", action="store_true", help="let check judge the backward pass too")
    options = parser.parse_args()
    device, gradients = options.device, options.gradients
    met = list(measure_survey(device) if options.part == "survey" else measure_check(device, gradients))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
