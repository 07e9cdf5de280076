"""The speed of `use` on the Llama of transformers, and of `matmul` in JAX, on a GPU. See docs/models.md.

python tools/measure_use.py [training] [invariant] [jax]

It exits with 1 if a figure misses its target. A part that fails does not stop the others.
"""

import os
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch

import ulpbench

ROUNDS = 5
# The layers of Llama 3.2 1B, and all of SmolLM2-135M.
WIDE = dict(hidden_size=2048, intermediate_size=8192, num_attention_heads=32, num_key_value_heads=8, vocab_size=32000)
SMALL = dict(hidden_size=576, intermediate_size=1536, num_attention_heads=9, num_key_value_heads=3, vocab_size=49152)

Contender = tuple[Callable[[], AbstractContextManager[object]], Callable[[], object]]
"""The block to run in, and the call to time."""


def milliseconds(calls: int, *contenders: Contender) -> list[tuple[float, float]]:
    """For each contender, a call's median time until the GPU is done, and until it is queued. They take turns."""
    rounds: list[list[tuple[float, float]]] = [[] for _ in contenders]
    for _ in range(ROUNDS):
        for times, (block, call) in zip(rounds, contenders, strict=True):
            with block():
                finish(call())
                start = time.perf_counter()
                for _ in range(calls):
                    result = call()
                queued = time.perf_counter()
                finish(result)
                times.append((time.perf_counter() - start, queued - start))
    scale = 1e3 / calls
    return [
        (scale * statistics.median(done for done, _ in times), scale * statistics.median(host for _, host in times))
        for times in rounds
    ]


def finish(result: object) -> None:
    getattr(result, "block_until_ready", torch.cuda.synchronize)()


def verdict(is_met: bool, target: str) -> bool:
    print(f"  {'meets' if is_met else 'MISSES'} the target of {target}", flush=True)
    return is_met


def llama(sizes: dict[str, int], layers: int, dtype: Any) -> Any:
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    with torch.device("cuda"):
        return LlamaForCausalLM(LlamaConfig(**sizes, num_hidden_layers=layers, use_cache=False)).to(dtype)


def tokens(batch: int, length: int) -> Any:
    return torch.randint(1000, (batch, length), device="cuda")


def compare_training(sizes: dict[str, int], layers: int, least_speed: float) -> bool:
    model, ids = llama(sizes, layers, torch.float32), tokens(8, 512)
    optimiser = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

    def step() -> None:
        optimiser.zero_grad()
        model(ids, labels=ids).loss.backward()
        optimiser.step()

    with torch.no_grad():
        their_loss = model(ids, labels=ids).loss
        with ulpbench.use("fp16x3") as used:
            our_loss = model(ids, labels=ids).loss
    (ours, our_host), (theirs, their_host) = milliseconds(
        2, (lambda: ulpbench.use("fp16x3"), step), (nullcontext, step)
    )
    width = sizes["hidden_size"]
    print(
        f"fp32 training step, width {width}, {layers} layers, 8x512 tokens: {theirs / ours:.2f}x PyTorch\n"
        f"  fp16x3  {ours:6.1f} ms, queued in {our_host:6.1f} ms, first loss {our_loss:.6f}\n"
        f"  PyTorch {theirs:6.1f} ms, queued in {their_host:6.1f} ms, first loss {their_loss:.6f}\n"
        f"  a forward pass has {used.calls.total()} products of ours; left alone: {[*used.left_alone]}"
    )
    return verdict(theirs / ours >= least_speed, f"{least_speed}x")


def training() -> Iterator[bool]:
    yield compare_training(WIDE, 2, 2.8)
    yield compare_training(SMALL, 30, 0.93)


def logits_of(model: Any, ids: Any) -> Any:
    """It calls the layers itself, since making the mask may wait for the GPU, which a CUDA graph does not allow."""
    hidden = model.model.embed_tokens(ids)
    angles = model.model.rotary_emb(hidden, torch.arange(ids.shape[1], device=ids.device)[None])
    for layer in model.model.layers:
        hidden = layer(hidden, attention_mask=None, position_embeddings=angles)
        hidden = hidden[0] if isinstance(hidden, tuple) else hidden  # As older releases give it.
    return model.lm_head(model.model.norm(hidden))


def captured(model: Any, ids: Any) -> tuple[Any, Any]:
    """A CUDA graph, and the logits that its replays write."""
    graph = torch.cuda.CUDAGraph()
    logits_of(model, ids)
    with torch.cuda.graph(graph):
        return graph, logits_of(model, ids)


def invariant() -> Iterator[bool]:
    model = llama(WIDE, 4, torch.bfloat16).eval()
    for batch, length in (8, 512), (2, 128), (32, 1):
        ids = tokens(batch, length)
        with torch.no_grad():
            theirs, their_logits = captured(model, ids)
            with ulpbench.use(invariant=True) as used:
                ours, logits = captured(model, ids)
                alone = logits_of(model, ids[:1])
        (our_time, _), (their_time, _) = milliseconds(10, (nullcontext, ours.replay), (nullcontext, theirs.replay))
        is_same, ratio = torch.equal(alone, logits[:1]), our_time / their_time
        print(
            f"invariant bf16 inference in a CUDA graph, {batch}x{length} tokens: {ratio:.3f} of PyTorch's time "
            f"({our_time:.3f} and {their_time:.3f} ms)\n"
            f"  the first entry alone has {'the same' if is_same else 'OTHER'} bits; the logits are "
            f"{(logits - their_logits).float().norm() / their_logits.float().norm():.1e} from PyTorch's\n"
            f"  left alone: {[*used.left_alone]}; not invariant: {[*used.not_invariant]}"
        )
        yield verdict(is_same and ratio <= 1.1, "1.1 with the same bits")


def jax() -> Iterator[bool]:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    from jax import jit, numpy

    def product(a: Any, b: Any) -> Any:
        return ulpbench.matmul(a, b, "fp16x3")

    torch.cuda.empty_cache()
    tensors = [torch.randn(4096, 4096, device="cuda") for _ in range(2)]
    arrays, jitted = [numpy.asarray(tensor.cpu().numpy()) for tensor in tensors], jit(product)
    calls = (lambda: product(*tensors)), (lambda: jitted(*arrays)), (lambda: product(*arrays))
    (launcher, _), *others = milliseconds(20, *((nullcontext, call) for call in calls))
    for name, (done, host) in zip(("under jit", "eager"), others, strict=True):
        print(
            f"JAX {name}, fp16x3 at 4096x4096x4096: {done / launcher:.3f} of the C++ launcher's time "
            f"({done:.3f} and {launcher:.3f} ms), queued in {host:.3f} ms"
        )
    is_same = torch.equal(torch.from_numpy(np.array(jitted(*arrays))), product(*tensors).cpu())
    print(f"  on {arrays[0].device}, with {'the same' if is_same else 'OTHER'} bits as from PyTorch")
    yield verdict(is_same and others[0][0] <= 1.15 * launcher, "1.15 under jit with the same bits")


if __name__ == "__main__":
    parts = {"training": training, "invariant": invariant, "jax": jax}
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"unknown part {unknown.pop()!r}; choose from {', '.join(parts)}")
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    met: list[bool] = []
    for name in sys.argv[1:] or parts:
        try:
            met += parts[name]()
        except Exception:
            traceback.print_exc()
            met.append(False)
    sys.exit(0 if all(met) else 1)
