"""Records the steps of a call, and finds where two such traces part."""

import difflib
import numbers
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch.utils.weak import WeakIdKeyDictionary

from .._nested import leaves
from .._torch_kernels import Tensor
from .findings import Finding, not_judged
from .judging import judge_operator
from .running import holds_floats, same_random_numbers, tensors_in
from .shared_rows import Difference, difference, first_difference
from .watching import Operator, Watcher, memory_of

_ENTRY, _EXIT = "its arguments", "its result"
_MOST_JUDGED = 32


@dataclass
class Step:
    """An operator, or the boundary of a module. `sources` are the earlier steps that gave its floats."""

    module: str
    name: str
    inputs: list[Tensor]
    outputs: list[Tensor]
    sources: list[int]
    kernels: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    is_pointwise: bool = False

    @property
    def is_boundary(self) -> bool:
        return self.name in (_ENTRY, _EXIT)

    @property
    def takes_values(self) -> bool:
        """Unlike a step that makes a constant or a mask."""
        return any(holds_floats(tensor) and tensor.dim() for tensor in self.inputs)


def _is_step(operator: Operator) -> bool:
    """Integers that come from integers are positions and masks, which may differ where results do not."""
    return not operator.only_allocates and any(map(holds_floats, operator.inputs() + operator.outputs()))


def _settings(operator: Operator) -> dict[str, Any]:
    """Its arguments that are no tensors, such as an epsilon."""
    given = *leaves(operator.args, "args"), *(leaf for key, one in operator.kwargs.items() for leaf in leaves(one, key))
    return {name: value for name, value in given if isinstance(value, bool | int | float | torch.dtype)}


def other_settings(one: Step, other: Step) -> list[str]:
    """Integers may be extents, so they count only between inputs of equal shapes."""
    same_shapes = [tensor.shape for tensor in one.inputs] == [tensor.shape for tensor in other.inputs]
    found = []
    for name in one.settings | other.settings:
        values = one.settings.get(name, "not given"), other.settings.get(name, "not given")
        if str(values[0]) != str(values[1]) and (same_shapes or int not in map(type, values)):
            found.append(f"{name} is {values[0]} in the first, and {values[1]} in the second")
    return found


def returned_values(result: Any) -> list[Tensor]:
    """Numbers and arrays of NumPy count too."""
    found = []
    for _, leaf in leaves(result, ""):
        if torch.is_tensor(leaf):
            found.append(leaf)
        elif isinstance(leaf, numbers.Real | np.ndarray) and np.asarray(leaf).dtype.kind in "biuf":
            found.append(torch.from_numpy(np.array(leaf, order="C")))
    return found


class Trace(Watcher):
    """All values are kept on the host."""

    def __init__(self, call: Callable[[], Any]) -> None:
        super().__init__()
        self.steps: list[Step] = []
        self._writers: dict[object, int] = {}
        self._copies = WeakIdKeyDictionary()
        with same_random_numbers():
            result = self.run(call)
        self._add_boundary("", _EXIT, returned_values(result))
        # A result that is no tensor, such as `loss.item()`, came from the last operator.
        operators = [index for index, step in enumerate(self.steps) if not step.is_boundary]
        if not tensors_in(result):
            self.steps[-1].sources = operators[-1:]

    def on_operator(self, operator: Operator) -> None:
        if _is_step(operator):
            inputs, outputs = map(self._kept, operator.inputs()), map(self._kept, operator.outputs())
            kernels = list(dict.fromkeys(kernel.__name__.partition(".")[0] for kernel in operator.kernels))
            floats = [memory for memory, one in zip(operator.read, operator.inputs(), strict=True) if holds_floats(one)]
            step = Step(operator.module, operator.name, [*inputs], [*outputs], self._sources(floats), kernels)
            step.settings, step.is_pointwise = _settings(operator), operator.is_pointwise
            self._writers |= dict.fromkeys([*map(memory_of, operator.outputs()), *operator.written], len(self.steps))
            self.steps.append(step)

    def on_module(self, name: str, module: Any, values: Any, is_result: bool) -> None:
        """Only the first tensor of floats counts. Further ones are often masks, whose form differs between kernels."""
        floats = [tensor for tensor in tensors_in(values).values() if tensor.is_floating_point()]
        self._add_boundary(name, _EXIT if is_result else _ENTRY, floats[:1])

    def _add_boundary(self, module: str, name: str, tensors: list[Tensor]) -> None:
        sources = self._sources([memory_of(tensor) for tensor in tensors])
        self.steps.append(Step(module, name, [], [self._kept(tensor) for tensor in tensors], sources))

    def _sources(self, memories: Sequence[object]) -> list[int]:
        return [self._writers[memory] for memory in memories if memory in self._writers]

    def _kept(self, tensor: Tensor) -> Tensor:
        """Weights are not copied, and a tensor that several steps use is kept once."""
        if isinstance(tensor if tensor._base is None else tensor._base, torch.nn.Parameter):
            return tensor
        copy, earlier = tensor.detach().to("cpu", copy=True), self._copies.get(tensor)
        if earlier is None or earlier.shape != copy.shape or difference(earlier, copy):
            self._copies[tensor] = copy
        return self._copies[tensor]


@dataclass(frozen=True)
class Parting:
    """`steps` are those of each trace that the difference comes from.

    Its `kind` is "same-operator" for one operator on equal inputs, "other-operators" where each side took a way of its
    own, "other-arguments" where a setting differs or an input that no operator made, and "unseen" where no operator
    is involved.
    """

    kind: str
    module: str
    steps: tuple[list[int], list[int]]
    difference: Difference


def _pairs(first: list[Step], second: list[Step]) -> Iterator[tuple[int, int]]:
    """Of steps with the same module and name, in order. The last ones are the two calls' results."""
    keys = [[(step.module, step.name) for step in steps[:-1]] for steps in (first, second)]
    for left, right, count in difflib.SequenceMatcher(None, keys[0], keys[1], autojunk=False).get_matching_blocks():
        yield from zip(range(left, left + count), range(right, right + count), strict=True)
    yield len(first) - 1, len(second) - 1


def agree_throughout(first: list[Step], second: list[Step]) -> bool:
    pairs = zip(first, second, strict=True)
    return len(first) == len(second) and not any(first_difference(one.outputs, other.outputs) for one, other in pairs)


def find_parting(first: list[Step], second: list[Step]) -> Parting | None:
    """An operator is named at once if its inputs agree. Otherwise the two sides may be amid different formulas for the
    same thing, so the difference counts only if it reaches the boundary of a module.
    """
    agreeing: tuple[set[int], set[int]] = set(), set()
    disagreeing: dict[int, int] = {}
    for left, right in _pairs(first, second):
        one, other = first[left], second[right]
        if not (found := first_difference(one.outputs, other.outputs)):
            for known, index, step in zip(agreeing, (left, right), (one, other), strict=True):
                known.update([index, *step.sources] if step.is_boundary and one.outputs and other.outputs else [index])
        elif one.is_boundary:
            if parting := _among_repeats((first, second), (left, right), agreeing, disagreeing):
                return parting
            own = _ancestors(first, left, agreeing[0]), _ancestors(second, right, agreeing[1])
            return _parting_among(first, second, own, disagreeing, one.module, found)
        elif _inputs_agree(one, other):
            return _parting_at(first, second, left, right, found)
        else:
            disagreeing[left] = right
    return None


def _inputs_agree(one: Step, other: Step) -> bool:
    return len(one.inputs) == len(other.inputs) and not first_difference(one.inputs, other.inputs)


def _parting_at(first: list[Step], second: list[Step], left: int, right: int, found: Difference) -> Parting:
    one, other = first[left], second[right]
    is_same = not other_settings(one, other)
    if is_same and one.is_pointwise and other.is_pointwise and len(one.inputs) > 1:
        # Each row may occur on the other side, and yet meet another partner, such as the angles of another position.
        is_same = not difference(_interleaved(one.inputs), _interleaved(other.inputs))
    return Parting("same-operator" if is_same else "other-arguments", one.module, ([left], [right]), found)


def _interleaved(tensors: list[Tensor]) -> Tensor:
    operands = torch.broadcast_tensors(*(torch.atleast_1d(tensor.detach().cpu().to_dense()) for tensor in tensors))
    return torch.stack(operands, -1).flatten(-2)


def _among_repeats(
    traces: tuple[list[Step], list[Step]],
    ends: tuple[int, int],
    agreeing: tuple[set[int], set[int]],
    pairs: dict[int, int],
) -> Parting | None:
    """One side may run a module more often, as in decoding after a prompt. The pairs in order leave those steps out, so
    each is held against all of the other side's with its module and name. Those that agree join `agreeing`.
    """
    for side, paired in enumerate((set(pairs), set(pairs.values()))):
        own, others = traces[side], traces[1 - side]
        by_key = defaultdict(list)
        for index, step in enumerate(others):
            by_key[step.module, step.name].append(index)
        for index in _ancestors(own, ends[side], agreeing[side]):
            step = own[index]
            twins = by_key[step.module, step.name] if step.takes_values and index not in paired else []
            for twin in twins:
                if not _inputs_agree(step, others[twin]):
                    continue
                if not (found := first_difference(step.outputs, others[twin].outputs)):
                    agreeing[side].add(index)
                    break
                if len(twins) == 1 or not other_settings(step, others[twin]):
                    left, right = (twin, index) if side else (index, twin)
                    return _parting_at(*traces, left, right, found)
    return None


def _ancestors(steps: list[Step], last: int, agreeing: Collection[int]) -> list[int]:
    """The steps that lead from values which agree to this one."""
    found, waiting = set(), list(steps[last].sources)
    while waiting:
        if (index := waiting.pop()) not in found and index not in agreeing:
            found.add(index)
            waiting += steps[index].sources
    return sorted(found)


def _parting_among(
    first: list[Step],
    second: list[Step],
    ancestors: tuple[list[int], list[int]],
    pairs: dict[int, int],
    module: str,
    found: Difference,
) -> Parting:
    paired = set(pairs.values())
    own = (
        [index for index in ancestors[0] if index not in pairs and first[index].takes_values],
        [index for index in ancestors[1] if index not in paired and second[index].takes_values],
    )
    if own[0] or own[1]:
        return Parting("other-operators", (first[own[0][0]] if own[0] else second[own[1][0]]).module, own, found)
    if (left := next((index for index in ancestors[0] if index in pairs), None)) is not None:
        found = first_difference(first[left].outputs, second[pairs[left]].outputs) or found
        return Parting("other-arguments", first[left].module, ([left], [pairs[left]]), found)
    return Parting("unseen", module, own, found)


class Verdicts(Watcher):
    """Runs a call again, and judges some of its steps there, under the call's own autocast, modes and switches."""

    def __init__(self, call: Callable[[], Any], steps: list[Step], wanted: list[int], expect: str | None) -> None:
        super().__init__()
        self._operators = iter([(index, step) for index, step in enumerate(steps) if not step.is_boundary])
        self._wanted, self._expect = wanted[:_MOST_JUDGED], expect
        self.findings: dict[int, Finding] = dict.fromkeys(wanted, not_judged(f"only the first {_MOST_JUDGED} are"))
        self.findings |= dict.fromkeys(self._wanted, not_judged("the call ran other operators the second time"))
        if wanted:
            with same_random_numbers():
                self.run(call)

    def on_operator(self, operator: Operator) -> None:
        if _is_step(operator):
            index, step = next(self._operators, (-1, None))
            if step and index in self._wanted and (step.module, step.name) == (operator.module, operator.name):
                self.findings[index] = judge_operator(operator, self._expect, gradients=False)
