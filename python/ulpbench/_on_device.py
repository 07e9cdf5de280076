"""The passes of `check` over large PyTorch arrays on a GPU, which stay there. The judge gets only an excerpt.

Of an argument, that is a sample, and the judge says how to move it. Of an output, it is the rows that are furthest off
and others from all over it. The rankings here only pick rows: every limit is the judge's.
"""

import math
import sys
from collections.abc import Iterator, Sequence

import numpy as np

from . import _core
from ._arrays import Place
from ._frameworks import find_framework
from ._memory import words_of
from ._types import FLOAT_TYPES, Array, known_type

_DEVICE_TYPE = "cuda"
_LARGE = 1 << 24  # An array of up to so many elements goes to the host whole.
_CHUNK = 1 << 24  # The elements of one step of a pass, which bound its temporaries.
_SAMPLE = 1 << 12
# An excerpt has this many elements, or this many rows if that is more. Longer rows are cut into equal parts.
_EXCERPT = 1 << 22
_FEWEST_ROWS = 128
_LONGEST_ROW = 1 << 17
# Each ranking picks one in so many of an excerpt's rows.
_ROWS_PER_PICK = 64
# The judge takes a row's noise from its neighbours too, so rows come with so many on each side.
_NEIGHBOURS = 2
# An argument is held as a copy and in fp64. An output is held in fp32, and in fp64 as the true answer and another run.
_BYTES_OF_ARGUMENT = 12
_BYTES_OF_OUTPUT = 20


def can_stay(array: Array) -> bool:
    """Whether it is a plain PyTorch array of floats on a GPU."""
    framework = find_framework(array)
    if framework is None or framework.name != "torch" or array.device.type != _DEVICE_TYPE:
        return False
    return array.layout == sys.modules["torch"].strided and known_type(array) in FLOAT_TYPES


def stays(array: Array, shape: Sequence[int] | None = None) -> bool:
    """`shape` is that of the whole, if the array is a piece."""
    return can_stay(array) and math.prod(array.shape if shape is None else shape) > _LARGE


def free_bytes(array: Array) -> float:
    """On its device, with what PyTorch's allocator holds and does not use."""
    cuda, device = sys.modules["torch"].cuda, array.device
    return float(cuda.mem_get_info(device)[0] + cuda.memory_reserved(device) - cuda.memory_allocated(device))


def require_memory(argument_elements: int, output_elements: int, free: float) -> None:
    needed = _BYTES_OF_ARGUMENT * argument_elements + _BYTES_OF_OUTPUT * output_elements
    if needed > free:
        raise ValueError(
            f"args: the check is too large: it needs {needed / 2**30:.3g} GiB of the GPU's memory besides the "
            f"reference's temporaries, and {free / 2**30:.3g} are free"
        )


def normal(place: Place, shape: Sequence[int], dtype: str, seed: int) -> Array:
    generator = sys.modules["torch"].Generator(place.device).manual_seed(seed)
    return place.empty(shape, dtype).normal_(generator=generator)


def sample_of(array: Array) -> _core.Tensor:
    """What `Arguments` of judge/check/arguments.hpp takes in place of the array."""
    torch, flat = sys.modules["torch"], array.detach().reshape(-1)
    step = max(flat.numel() // _SAMPLE, 1) | 1
    evenly, extremes = [], []
    for chunk in flat.split(_CHUNK):
        values = chunk.double()
        marks = values.abs().nan_to_num(0, 0), values.isnan().byte(), (values > values.floor()).byte()
        extremes.append(values[torch.stack([mark.argmax() for mark in marks])])
        evenly.append(values[::step].clone())
    return _core.Tensor(torch.cat(evenly + extremes).to(array.dtype), "args")


def moved(array: Array, mover: _core.Mover) -> Array:
    """A dense copy, by the formula of `moved_value` in judge/check/arguments.cpp."""
    torch, copy = sys.modules["torch"], Place.of(array, "args").empty(array.shape, mover.dtype)
    generator = torch.Generator(array.device).manual_seed(mover.key)
    for chunk, into in zip(array.detach().reshape(-1).split(_CHUNK), copy.view(-1).split(_CHUNK), strict=True):
        values = chunk.double()
        before = values.abs()
        chance = torch.empty_like(values).uniform_(-1 - mover.lean, 1 - mover.lean, generator=generator)
        step = mover.roundings * chance * (mover.fixed_reach + mover.relative_reach * before)
        size = (before + torch.where(before + step > mover.largest, -step, step)).clamp_(min=0)
        into.copy_(mover.factor * torch.where((before > 0) & before.isfinite(), size.copysign(values), values))
    return copy


class Excerpt:
    """Some rows of one output, picked for one result of a function, and then taken from every run."""

    def __init__(self, truth: Array, in_fp32: Array, result: Array) -> None:
        """`in_fp32` is the reference's run in fp32. It and `result` may be missing, or have another shape."""
        self.whole = tuple(truth.shape)
        self._place = Place.of(truth, "reference")
        columns = next(extent for extent in reversed(self.whole) if extent > 1)
        self._width = next(width for width in range(min(columns, _LONGEST_ROW), 0, -1) if columns % width == 0)
        all_rows = truth.numel() // self._width
        count = max(_EXCERPT // self._width, _FEWEST_ROWS)

        def around(centres: Array) -> Array:
            return np.unique(np.clip(centres[:, None] + np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1), 0, all_rows - 1))

        # One stretch from each of so many equal parts. Even steps could meet the same row of every tile.
        parts = count // (2 * _NEIGHBOURS + 1)
        spread = around(((np.arange(parts) + np.random.default_rng(0).random(parts)) * all_rows / parts).astype(int))
        worst = spread[:0]
        if self._fits(result) and known_type(result) in FLOAT_TYPES:
            runs = truth, in_fp32 if self._fits(in_fp32) else truth, result
            worst = _worst_rows(max(count // _ROWS_PER_PICK, 1), *map(self._as_rows, runs)).ravel()
        self.rows = np.union1d(spread, around(worst))
        self.weights = np.where(np.isin(self.rows, around(worst)), 1.0, all_rows / spread.size)

    def of(self, output: Array) -> Array:
        """An output of another shape stays as it is, for the judge to refuse."""
        if not self._fits(output):
            return output
        matrix = self._as_rows(output)
        return words_of(matrix)[sys.modules["torch"].from_numpy(self.rows).to(matrix.device)].view(matrix.dtype)

    def _fits(self, output: Array) -> bool:
        return find_framework(output) is not None and tuple(output.shape) == self.whole

    def _as_rows(self, output: Array) -> Array:
        if Place.of(output, "result") != self._place:
            output = self._place.put(_core.Tensor(output, "result"))
        return output.detach().reshape(-1, self._width)


def _worst_rows(picks: int, truth: Array, in_fp32: Array, result: Array) -> Array:
    """The numbers of the first rows in each ranking, on the host."""
    torch, step = sys.modules["torch"], max(_CHUNK // truth.shape[1], 1)
    scores, rows = [], []
    for first in range(0, len(truth), step):
        rankings = torch.stack([*_rankings(*(run[first : first + step] for run in (truth, in_fp32, result)))])
        best = rankings.nan_to_num(0).topk(min(picks, rankings.shape[1]))
        scores.append(best.values)
        rows.append(best.indices + first)
    all_scores = torch.cat(scores, 1)
    return torch.cat(rows, 1).gather(1, all_scores.topk(min(picks, all_scores.shape[1])).indices).cpu().numpy()


def _rankings(truth: Array, in_fp32: Array, result: Array) -> Iterator[Array]:
    """Scores for each row. Honest rows may lead one ranking, as rows that cancel do, so there are several."""
    torch = sys.modules["torch"]
    stored, rounded = torch.finfo(result.dtype), truth.to(result.dtype).double()
    truth, result = truth.double(), result.double()
    ordinary = truth.isfinite() & result.isfinite()

    # Infinities and NaN that do not match. Last come zeros and infinities for NaN, which the judge may accept.
    matches = ordinary | (result == rounded) | (result.isnan() & rounded.isnan())
    undefined = truth.isnan() & ((result == 0) | result.isinf())
    yield (~matches).any(1).double() + (~matches & ~undefined).any(1).double()

    error, size = torch.where(ordinary, (result - truth).abs(), 0.0), torch.where(ordinary, truth.abs(), 0.0)
    # The reference's error in fp32 shows which elements are sensitive.
    of_fp32 = (in_fp32.double() - truth).abs().nan_to_num(0, 0) / torch.finfo(torch.float32).eps
    noise = size + of_fp32 + stored.smallest_normal
    row_noise = noise.norm(dim=1)
    yield error.norm(dim=1) / row_noise
    least = row_noise.maximum(row_noise.median()) / math.sqrt(truth.shape[1])
    yield (error / noise.maximum(least[:, None])).amax(1)
    # A mask's fill hides its row from those two, but not from this.
    yield (error - stored.eps * size).amax(1)
