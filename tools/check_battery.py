"""The PyTorch functions on which measure_check.py tries `ulpbench.check`.

Each formula computes in the type of its arguments. It is right unless `fault` names one of its planted faults.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

Function = Callable[..., Any]


def total(x: Tensor) -> Tensor:
    return x.sum(-1, keepdim=True)


def rms_norm(x: Tensor, w: Tensor, fault: str = "") -> Tensor:
    n = x.shape[-1]
    mean = total((x * x)[:, : n - 8 if fault == "tail" else n]) / (n + 32 if fault == "padded count" else n)
    scale = (mean + (1e-3 if fault == "epsilon" else 1e-6)).rsqrt()
    return x * (scale.detach() if fault == "constant scale" else scale) * (w.roll(1) if fault == "shifted" else w)


def layer_norm(x: Tensor, w: Tensor, b: Tensor, fault: str = "") -> Tensor:
    n, mean = x.shape[-1], x.mean(-1, keepdim=True)
    centred = x - (mean.detach() if fault == "constant mean" else mean)
    variance = (centred * centred).mean(-1, keepdim=True) * (n / (n - 1) if fault == "n - 1" else 1)
    if fault == "padding":
        variance = variance + mean * mean / 3
    return centred * (variance + (1e-6 if fault == "epsilon" else 1e-5)).rsqrt() * w + b


def group_norm(x: Tensor, w: Tensor, fault: str = "") -> Tensor:
    groups = x.reshape(len(x), 2 if fault == "groups" else 4, -1)
    variance = groups.var(-1, correction=int(fault == "n - 1"), keepdim=True)
    return ((groups - groups.mean(-1, keepdim=True)) * (variance + 1e-5).rsqrt()).reshape(x.shape) * w[:, None]


def softmax(x: Tensor, fault: str = "") -> Tensor:
    top = x.amax(-1, keepdim=True).detach()
    e = ((x - top) * (1.44 / 1.442695 if fault == "log2(e)" else 1)).exp()
    return e / (total(e[:, :-3] if fault == "tail" else e) + (24 * (-top).exp() if fault == "padding" else 0))


def log_softmax(x: Tensor, fault: str = "") -> Tensor:
    return x - (x[:, 1:] if fault == "first term" else x).logsumexp(-1, keepdim=True)


def attention(q: Tensor, k: Tensor, v: Tensor, fault: str = "") -> Tensor:
    tokens, head = q.shape[-2:]
    age = torch.arange(tokens, device=q.device)[:, None] - torch.arange(tokens, device=q.device)
    seen = age >= (-1 if fault == "sees ahead" else 0)
    if fault == "window":
        seen &= age <= tokens * 7 // 8
    if fault == "last key":
        seen[-1, -1] = tokens == 1
    scores = q @ k.mT * (head + (fault == "scale")) ** -0.5
    if fault == "soft cap":
        scores = 50 * (scores / 50).tanh()
    return scores.masked_fill(~seen, -torch.inf).softmax(-1) @ v


def cross_entropy(x: Tensor, labels: Tensor, fault: str = "") -> Tensor:
    loss = (x[:, :-16] if fault == "tail" else x).logsumexp(-1) - x.gather(1, labels[:, None])[:, 0]
    return loss + 0.01 * (x.gather(1, labels[:, None])[:, 0] - x.mean(-1)) if fault == "smoothing" else loss


def mean_loss(x: Tensor, labels: Tensor, fault: str = "") -> Tensor:
    losses = cross_entropy(x, labels)
    return (losses[1:] if fault == "first row" else losses).sum() / (len(x) + (fault == "count"))


def divergence(x: Tensor, y: Tensor, fault: str = "") -> Tensor:
    p, q = (z.log_softmax(-1) for z in ((y, x) if fault == "swapped" else (x, y)))
    return (q.exp() * (q - p))[:, : -4 if fault == "tail" else None].sum(-1)


def huber(x: Tensor, y: Tensor, fault: str = "") -> Tensor:
    distance, delta = (x - y).abs(), 1.1 if fault == "delta" else 1.0
    return torch.where(distance < delta, distance * distance / 2, delta * (distance - delta / 2)).mean(-1)


def gelu(x: Tensor, fault: str = "") -> Tensor:
    if fault == "sigmoid":
        return x * (1.702 * x).sigmoid()
    return F.gelu(x, approximate="tanh") if fault == "tanh" else x * 0.5 * (1 + (x * 0.5**0.5).erf())


def swiglu(x: Tensor, y: Tensor, fault: str = "") -> Tensor:
    gate = (x.clamp(-3, 3) if fault == "clamped" else x).sigmoid()
    return x * (gate.detach() if fault == "constant gate" else gate) * y


def rotary(x: Tensor, positions: Tensor, fault: str = "") -> Tensor:
    wide, half = torch.promote_types(x.dtype, torch.float32), x.shape[-1] // 2
    rates = (1.001e4 if fault == "base" else 1e4) ** -(torch.arange(half, dtype=wide, device=x.device) / half)
    angles = (positions.clamp(max=positions[-2]) if fault == "last token" else positions)[:, None] * rates
    if fault == "fp16 angles":
        angles = angles.half().to(wide)
    cos, sin, (a, b) = angles.cos().to(x.dtype), angles.sin().to(x.dtype), x.chunk(2, -1)
    return torch.cat([a * cos - b * sin, a * sin + b * cos], -1)


def convolution(x: Tensor, w: Tensor, fault: str = "") -> Tensor:
    if fault == "channel":
        x = F.pad(x[:, :-1], (0, 0, 0, 0, 0, 1))
    padded = F.pad(x, (1, 1, 1, 1), "replicate" if fault == "padding" else "constant")
    return (w.flatten(1) @ F.unfold(padded, 3)).unflatten(-1, x.shape[-2:])


def cumsum(x: Tensor, fault: str = "") -> Tensor:
    if fault == "lost term":
        x = x * (torch.arange(x.shape[-1], device=x.device) != 32)
    return x.cumsum(-1) - x if fault == "exclusive" else x.cumsum(-1)


def recurrence(x: Tensor, gates: Tensor, fault: str = "") -> Tensor:
    states = [x[0]]
    for step, (value, gate) in enumerate(zip(x[1:], gates[1:].sigmoid(), strict=True), 1):
        states.append(value + states[-1] * gate * (fault != "lost state" or step != 8))
    return torch.stack(states)


def mlp(x: Tensor, up: Tensor, down: Tensor, fault: str = "") -> Tensor:
    hidden = F.leaky_relu(x @ up, 0.01 if fault == "leaky" else 0)
    return hidden[:, :-1] @ down[:-1] if fault == "last term" else hidden @ down


def pool(x: Tensor, fault: str = "") -> Tensor:
    return F.max_pool1d(F.pad(x, (1, 1), value=0 if fault == "zero padding" else -torch.inf), 3, 2)


def experts(x: Tensor, scores: Tensor, w: Tensor, fault: str = "") -> Tensor:
    top, chosen = (part[:, :2] for part in scores.sort(descending=True, stable=True))
    weights = scores.softmax(-1).gather(1, chosen) if fault == "not normalised" else top.softmax(-1)
    if fault == "dropped token":
        weights = F.pad(weights[:-1], (0, 0, 0, 1))
    return (torch.zeros_like(scores).scatter(1, chosen, weights).T[..., None] * (x @ w)).sum(0)


def route(x: Tensor, w: Tensor, fault: str = "") -> Tensor:
    chosen = (x[:, :-4] @ w[:-4] if fault == "tail" else x @ w).topk(4).indices
    return torch.cat([chosen[:-1], chosen[-2:-1]]) if fault == "last token" else chosen


def quantise(x: Tensor, fault: str = "") -> Tensor:
    scaled = x / x.abs().amax(-1, keepdim=True) * (126 if fault == "scale" else 127)
    return (scaled.trunc() if fault == "truncates" else scaled.round()).to(torch.int8)


class Draw:
    """Seeded sizes and values, on the host in fp64."""

    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed)
        self._generator = torch.Generator().manual_seed(self.random.getrandbits(63))
        self.rows, self.columns = self.one_of(4, 17, 48), self.one_of(64, 200, 768, 2048)
        self.scale = self.one_of(0.5, 1, 1, 3)

    def one_of(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(shape, dtype=torch.float64, generator=self._generator)

    def matrix(self) -> Tensor:
        return self.scale * (self.normal(self.rows, self.columns) + self.one_of(0, 0, 0.5))

    def gains(self, count: int) -> Tensor:
        return 1 + self.normal(count) / 8

    def weights(self, *shape: int) -> Tensor:
        return self.normal(*shape) * shape[-2] ** -0.5

    def logits(self) -> list[Tensor]:
        return [self.matrix(), torch.randint(self.columns, (self.rows,), generator=self._generator)]

    def heads(self) -> list[Tensor]:
        q, k, v = self.normal(3, 1, 2, self.one_of(1, 7, 64, 130), self.one_of(32, 64))
        sharpness = self.one_of(1, 1, 2, 4)
        return [sharpness * q, sharpness * k, v]


@dataclass(frozen=True)
class Kind:
    formula: Function
    arguments: Callable[[Draw], list[Tensor]]
    faults: tuple[str, ...]
    library: Function | None = None
    """PyTorch's own kernel for it."""
    gives_floats: bool = True
    needs_fp32: bool = False
    """In 16 bits the formula itself is several percent off, so that is no right version."""


KINDS = [
    Kind(
        rms_norm,
        lambda d: [d.matrix(), d.gains(d.columns)],
        ("tail", "padded count", "epsilon", "constant scale", "shifted"),
        lambda x, w: F.rms_norm(x, w.shape, w, 1e-6),
    ),
    Kind(
        layer_norm,
        lambda d: [d.matrix(), d.gains(d.columns), d.normal(d.columns) / 8],
        ("n - 1", "padding", "epsilon", "constant mean"),
        lambda x, w, b: F.layer_norm(x, w.shape, w, b),
    ),
    Kind(
        group_norm,
        lambda d: [d.normal(2, 16, d.columns // 4) + 0.5, d.gains(16)],
        ("groups", "n - 1"),
        lambda x, w: F.group_norm(x, 4, w, torch.zeros_like(w)),
    ),
    Kind(softmax, lambda d: [d.matrix()], ("tail", "padding", "log2(e)"), lambda x: x.softmax(-1)),
    Kind(log_softmax, lambda d: [d.matrix()], ("first term",), lambda x: x.log_softmax(-1)),
    Kind(
        attention,
        Draw.heads,
        ("sees ahead", "window", "last key", "scale", "soft cap"),
        lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True),
    ),
    Kind(cross_entropy, Draw.logits, ("tail", "smoothing"), lambda x, t: F.cross_entropy(x, t, reduction="none")),
    Kind(mean_loss, Draw.logits, ("first row", "count"), F.cross_entropy),
    Kind(divergence, lambda d: [d.matrix(), d.matrix()], ("swapped", "tail"), needs_fp32=True),
    Kind(
        huber,
        lambda d: [d.matrix(), d.matrix()],
        ("delta",),
        lambda x, y: F.huber_loss(x, y, reduction="none").mean(-1),
    ),
    Kind(gelu, lambda d: [d.matrix()], ("sigmoid", "tanh"), F.gelu),
    Kind(swiglu, lambda d: [d.matrix(), d.matrix()], ("clamped", "constant gate"), lambda x, y: F.silu(x) * y),
    Kind(
        rotary,
        lambda d: [d.normal(8 * d.rows, 64), torch.arange(8 * d.rows) + d.one_of(0, 1000, 8000)],
        ("base", "last token", "fp16 angles"),
    ),
    Kind(
        convolution,
        lambda d: [d.normal(2, 16, d.one_of(7, 20), 12), d.normal(8, 16, 3, 3) / 12],
        ("channel", "padding"),
        lambda x, w: F.conv2d(x, w, padding=1),
    ),
    Kind(cumsum, lambda d: [d.matrix()], ("lost term", "exclusive")),
    Kind(recurrence, lambda d: [d.normal(24, d.columns // 4), 2 + d.normal(24, d.columns // 4)], ("lost state",)),
    Kind(mlp, lambda d: [d.normal(d.rows, 64), d.weights(64, 200), d.weights(200, 48)], ("leaky", "last term")),
    Kind(pool, lambda d: [d.matrix()], ("zero padding",), lambda x: F.max_pool1d(x, 3, 2, 1)),
    Kind(
        experts,
        lambda d: [d.normal(4 * d.rows, 32), d.normal(4 * d.rows, 8), d.weights(8, 32, 40)],
        ("not normalised", "dropped token"),
    ),
    Kind(route, lambda d: [d.normal(4 * d.rows, 64), d.weights(64, 32)], ("tail", "last token"), gives_floats=False),
    Kind(quantise, lambda d: [d.matrix()], ("scale", "truncates"), gives_floats=False),
]
