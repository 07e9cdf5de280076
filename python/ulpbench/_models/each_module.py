"""`check_model` with a reference: each module against its namesake, as the model runs and from the innermost out."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import torch

from .._calls import message_of
from .._torch_kernels import Tensor
from .each_operator import Record
from .findings import not_judged
from .own_code import Arguments, InnerCall, ModuleCall, by_position_or_name, judge_own_code
from .running import intercepted, is_compiled, plain_name, snapshot, tensors_in, trial_run
from .shared_rows import first_difference


@dataclass
class _OpenCall:
    inner_calls: list[InnerCall] = field(default_factory=list)
    last_result: Any = None


class EachModule:
    def __init__(self, model: Any, reference: Any, record: Record, expect: str | None, gradients: bool) -> None:
        self._model, self._reference = model, reference
        self._record, self._expect, self._gradients = record, expect, gradients
        self._namesakes = {plain_name(name): one for name, one in reference.named_modules(remove_duplicate=False)}
        self._names = {module: name for name, module in _uncompiled_parts(model, "")}
        self._open_calls = [_OpenCall()]
        self._counts: Counter[str] = Counter()
        self._masks: dict[tuple[str, int], dict[int | str, Tensor]] = {}
        self._is_judging = False
        self._is_comparable = False  # Of the call that ended last.

    def run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        """Whether the top level could be held against the reference. It has no parent to count as part of."""
        self._find_masks((args, kwargs))
        with ExitStack() as stack:
            for module in self._names:
                stack.enter_context(intercepted(module, self._call))
            self._model(*args, **kwargs)
        return self._is_comparable

    def _find_masks(self, arguments: Arguments) -> None:
        """A plain attention is given a mask of floats where a fused one gets None or booleans. It must keep that."""
        ranks: dict[tuple[str, int], dict[int | str, int]] = {}

        def in_model(call: tuple[str, int], given: dict[int | str, Any]) -> None:
            ranks[call] = {key: _rank(value) for key, value in given.items() if value is None or torch.is_tensor(value)}

        def in_reference(call: tuple[str, int], given: dict[int | str, Any]) -> None:
            keys = [key for key, rank in ranks.get(call, {}).items() if _rank(given.get(key)) > rank]
            self._masks[call] = {key: given[key] for key in keys}

        _show_arguments(self._model, self._names, arguments, in_model)
        try:
            names = {module: name for name, module in _uncompiled_parts(self._reference, "")}
            _show_arguments(self._reference, names, _like_parameters(arguments, self._reference), in_reference)
        except Exception as error:
            raise ValueError(f"reference: it must take the model's arguments, but {message_of(error)}") from error

    def _call(self, module: Any, run: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._is_judging:
            return run(*args, **kwargs)
        name, outer = self._names[module], self._open_calls[-1]
        masks = self._masks.get((name, self._counts[name]), {})
        self._counts[name] += 1
        if name not in self._namesakes:
            reason = "it counts only as part of its parent, since it has no namesake"
            self._record(name, type(module).__name__, not_judged(reason))
            return run(*args, **kwargs)

        if outer.inner_calls:
            outer.inner_calls[-1].release_if_passed_on(outer.last_result, module, (args, kwargs))
        before, given = snapshot((args, kwargs)), tensors_in((args, kwargs)).values()
        self._open_calls.append(_OpenCall())
        try:
            result = run(*args, **kwargs)
        finally:
            inner_calls = self._open_calls.pop().inner_calls
        call = ModuleCall(module, self._namesakes[name], before, masks, inner_calls, result)
        self._is_judging = True
        try:
            finding, is_comparable = judge_own_code(call, self._expect, self._gradients)
        finally:
            self._is_judging = False
        self._record(name, type(getattr(module, "_orig_mod", module)).__name__, finding)
        # A recorded result would hide what the module wrote to its arguments, so its parent runs such a one again.
        stands_in = is_comparable and not first_difference(tensors_in(before).values(), given)
        outer.inner_calls += [InnerCall(name, call)] if stands_in else inner_calls
        outer.last_result = result if stands_in else None
        self._is_comparable = is_comparable
        return result


_NO_TENSOR, _INTEGERS, _FLOATS = range(3)


def _rank(value: Any) -> int:
    return (_FLOATS if value.is_floating_point() else _INTEGERS) if torch.is_tensor(value) else _NO_TENSOR


def _uncompiled_parts(module: Any, name: str) -> Iterator[tuple[str, Any]]:
    """A compiled module is judged whole, since looking inside would change what is compiled."""
    yield name, module
    if not is_compiled(module):
        for child_name, child in module.named_children():
            yield from _uncompiled_parts(child, f"{name}.{child_name}".lstrip("."))


def _like_parameters(arguments: Arguments, model: Any) -> Any:
    """The reference may have a wider type than the model."""
    dtype = next((parameter.dtype for parameter in model.parameters() if parameter.is_floating_point()), None)
    return torch.utils._pytree.tree_map(lambda x: x.to(dtype) if dtype and _rank(x) == _FLOATS else x, arguments)


def _show_arguments(model: Any, names: dict[Any, str], arguments: Arguments, show: Callable[..., None]) -> None:
    """Runs the model, and calls `show((a module's name, the number of its call), its arguments)`."""
    counts: Counter[str] = Counter()

    def call(module: Any, run: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        show((names[module], counts[names[module]]), by_position_or_name((args, kwargs)))
        counts[names[module]] += 1
        return run(*args, **kwargs)

    with ExitStack() as stack:
        stack.enter_context(trial_run(model))
        for module in names:
            stack.enter_context(intercepted(module, call))
        args, kwargs = snapshot(arguments)
        model(*args, **kwargs)
