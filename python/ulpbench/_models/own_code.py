"""Judges what one call of a module computes itself, apart from the inner modules that were judged before it.

On both sides, each such inner module gives way to its recorded result, and what it is given counts as a further output.
So an attention is judged from its projections' results to its last projection's input. Errors do not pile up, a fault
is not inherited by the modules around it, and only the module's own weights are needed in fp64.
"""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, is_dataclass
from functools import partial, reduce
from typing import Any

import torch
from torch.utils._pytree import tree_flatten, tree_map, tree_unflatten

from .._calls import message_of
from .._frameworks.torch_arrays import FRAMEWORK
from .._nested import leaves
from .._torch_kernels import OUR_NAMES, Tensor
from .findings import Finding, not_judged
from .judging import judge
from .linear_layers import is_linear
from .product_causes import Product, with_cause
from .running import intercepted, plain_name, same_random_numbers, snapshot, tensors_in
from .shared_rows import difference

Arguments = tuple[tuple[Any, ...], dict[str, Any]]
Named = dict[str, Tensor]


def by_position_or_name(arguments: Arguments) -> dict[int | str, Any]:
    return dict([*enumerate(arguments[0]), *arguments[1].items()])


@dataclass
class ModuleCall:
    """`masks` are the namesake's own values of some arguments."""

    module: Any
    namesake: Any
    arguments: Arguments
    masks: dict[int | str, Tensor]
    inner_calls: list["InnerCall"]
    result: Any


class InnerCall:
    """What is kept of a judged call until the module around it has been judged."""

    def __init__(self, name: str, call: ModuleCall) -> None:
        self.name, self.module, self.namesake, self.masked = name, call.module, call.namesake, set(call.masks)
        flat, self._structure = tree_flatten(call.result)
        self._others = [None if torch.is_tensor(leaf) else leaf for leaf in flat]
        self.results = {index: FRAMEWORK.copy(leaf) for index, leaf in enumerate(flat) if torch.is_tensor(leaf)}
        self._given = {key: _form(value) for key, value in by_position_or_name(call.arguments).items()}
        self.passed_on: dict[int, int | str] = {}

    def release_if_passed_on(self, result: Any, next_module: Any, arguments: Arguments) -> None:
        """In a stack of blocks, all but the last stand in by returning their input. So the depth costs no memory."""
        if type(next_module) is type(self.module):
            keys = {id(value): key for key, value in by_position_or_name(arguments).items()}
            for index, leaf in enumerate(tree_flatten(result)[0]):
                if index in self.results and (key := keys.get(id(leaf))) is not None:
                    if self._given.get(key) == _form(leaf):
                        self.passed_on[index] = key
                        del self.results[index]

    def reply(self, tensors: dict[int, Tensor]) -> Any:
        return tree_unflatten([tensors.get(index, other) for index, other in enumerate(self._others)], self._structure)


def _form(value: Any) -> object:
    return (value.shape, value.dtype, value.requires_grad) if torch.is_tensor(value) else None


def judge_own_code(call: ModuleCall, expect: str | None, gradients: bool) -> tuple[Finding, bool]:
    """Also says whether the two modules take and give the same, so that a recorded result can stand in for both."""
    try:
        try:
            pair = _Pair(call, call.inner_calls)
        except Exception:  # The two use their inner modules differently, so those run for real.
            if not call.inner_calls:
                raise
            pair = _Pair(call, [])
    except Exception as error:
        reason = f"it counts only as part of its parent, since beside its namesake {message_of(error)}"
        return not_judged(reason), False

    expect = expect or _autocast_format(pair.inputs.values())
    result = None if pair.inner_calls else pair.selected(_results(call.result))
    finding = judge(pair.function, pair.reference, (), pair.inputs, result, expect, gradients)
    if finding.verdict == "fault" and (product := _product(call)):
        finding = with_cause(finding, product, call.result)
    return finding, True


def _autocast_format(tensors: Iterable[Tensor]) -> str | None:
    devices = {tensor.device.type for tensor in tensors} & {"cpu", "cuda"}
    return next((OUR_NAMES[torch.get_autocast_dtype(one)] for one in devices if torch.is_autocast_enabled(one)), None)


def _product(call: ModuleCall) -> Product | None:
    plain, inputs = call.namesake, list(tensors_in(call.arguments).values())
    if not is_linear(plain) or len(inputs) != 1 or not torch.is_tensor(call.result):
        return None
    own_type = partial(torch.Tensor.to, dtype=inputs[0].dtype)
    b = plain.weight.t() if isinstance(plain, torch.nn.Linear) else plain.weight
    return inputs[0], own_type(b), None if plain.bias is None else own_type(plain.bias)


def _results(result: Any) -> Named:
    """By their order, since one side may give a tensor where the other gives a tuple."""
    return {f"result {index}" if index else "result": one for index, one in enumerate(tensors_in(result).values())}


class _Pair:
    """A module and its namesake as two functions of the same named tensors. Raises if they cannot be."""

    def __init__(self, call: ModuleCall, inner_calls: list[InnerCall]) -> None:
        self._call, self.inner_calls = call, inner_calls
        self._leaves, self._structure = tree_flatten(call.arguments)
        self._own_slots = _slots(call.module, {inner.module for inner in inner_calls})
        self._plain_slots = _slots(call.namesake, {inner.namesake for inner in inner_calls})

        self.inputs: Named = {f"input {i}": leaf for i, leaf in enumerate(self._leaves) if torch.is_tensor(leaf)}
        for number, inner in enumerate(inner_calls):
            self.inputs |= {self._reply_name(number, index): one for index, one in inner.results.items()}
        # A weight that both have is an input, so that it is moved and differentiated. Any other stays each side's own.
        for name, (table, key) in self._own_slots.items():
            if name in self._plain_slots and _is_rounded(table[key], self._plain_slots[name][0][key]):
                self.inputs[name] = table[key]

        with torch.no_grad(), same_random_numbers():
            own = self._run(False, self._copies(None))
            with FRAMEWORK.full_precision():
                try:
                    plain = self._run(True, self._copies(torch.float64))
                except RuntimeError:
                    plain = self._run(True, self._copies(torch.float32))
        self._compared = _comparable(own, plain)

    def function(self, **inputs: Tensor) -> Named:
        return self.selected(self._run(False, inputs))

    def reference(self, **inputs: Tensor) -> Named:
        return self.selected(self._run(True, inputs))

    def selected(self, outputs: Named) -> Named:
        return {name: outputs[name] for name in self._compared}

    def _copies(self, dtype: Any) -> Named:
        return {name: FRAMEWORK.copy(_widened(tensor, dtype)) for name, tensor in self.inputs.items()}

    def _reply_name(self, number: int, index: int) -> str:
        return f"result {index} of {self._call_name(number)}"

    def _call_name(self, number: int) -> str:
        name = self.inner_calls[number].name
        earlier = sum(inner.name == name for inner in self.inner_calls[:number])
        return f"{name}, call {earlier + 1}" if earlier else name

    def _run(self, is_reference: bool, inputs: Named) -> Named:
        types = [tensor.dtype for tensor in inputs.values() if tensor.is_floating_point()]
        is_cast = any(tensor.dtype != self.inputs[name].dtype for name, tensor in inputs.items())
        dtype = reduce(torch.promote_types, types or [torch.float64]) if is_reference or is_cast else None

        others = snapshot([None if torch.is_tensor(leaf) else leaf for leaf in self._leaves])
        flat = [inputs.get(f"input {index}", other) for index, other in enumerate(others)]
        args, kwargs = tree_unflatten(flat, self._structure)
        if is_reference:
            masks = tree_map(lambda mask: mask.to(dtype) if mask.is_floating_point() else mask, self._call.masks)
            args = [masks.get(index, value) for index, value in enumerate(args)]
            kwargs = {key: masks.get(key, value) for key, value in kwargs.items()}

        outputs: Named = {}
        waiting: dict[Any, deque[int]] = defaultdict(deque)
        for number, inner in enumerate(self.inner_calls):
            waiting[inner.namesake if is_reference else inner.module].append(number)

        copies = _Copies()
        passed_to: dict[tuple[int, int | str], Tensor] = {}

        def stand_in(module: Any, _: Any, args: Any, kwargs: Any) -> Any:
            inner = self.inner_calls[number := waiting[module].popleft()]
            given = by_position_or_name((args, kwargs))
            for key, value in given.items():
                if key not in inner.masked:
                    found = _contents(value, f"argument {key} of {self._call_name(number)}")
                    outputs.update({name: copies.of(one) if torch.is_tensor(one) else one for name, one in found})
            # Blocks that return their input all get equal values, so only its identity shows how they are connected.
            for key in self.inner_calls[number - 1].passed_on.values() if number else ():
                if given.get(key) is not passed_to.get((number, key)):
                    raise ValueError("it connects its modules in another way")
            # The module may write into what it gets back, and a copy keeps the history.
            results = {index: inputs[self._reply_name(number, index)].clone() for index in inner.results}
            for index, key in inner.passed_on.items():
                results[index] = passed_to[number + 1, key] = copies.alias(given[key])
            return inner.reply(results)

        with ExitStack() as stack:
            for name, (table, key) in (self._plain_slots if is_reference else self._own_slots).items():
                stack.callback(table.__setitem__, key, table[key])
                table[key] = _in_place_of(table[key], inputs.get(name), dtype)
            for module in list(waiting):
                stack.enter_context(intercepted(module, stand_in))
            result = (self._call.namesake if is_reference else self._call.module)(*args, **kwargs)
        if any(waiting.values()):
            raise ValueError("it calls other modules")
        return outputs | _results(result)


def _contents(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    """The tensors in an argument, and its settings, such as a flag or a scale."""
    for path, leaf in leaves(value, name):
        if is_dataclass(leaf):
            yield from _contents(getattr(leaf, "__dict__", None), path)
        elif isinstance(leaf, torch.Tensor | bool | int | float | str):
            yield path, leaf


class _Copies:
    """The values that tensors have now, since later code may overwrite them. One that stays the same is copied once."""

    def __init__(self) -> None:
        self._by_id: dict[int, tuple[Tensor, Tensor]] = {}  # Holding the tensor keeps its id from being used again.

    def of(self, tensor: Tensor) -> Tensor:
        if id(tensor) not in self._by_id or difference(*self._by_id[id(tensor)]):
            self._by_id[id(tensor)] = tensor, tensor.clone()
        return self._by_id[id(tensor)][1]

    def alias(self, tensor: Tensor) -> Tensor:
        """Another object for the same memory, which shares its copy."""
        view = tensor.view_as(tensor)
        self._by_id[id(view)] = view, self.of(tensor)
        return view


def _slots(module: Any, left_out: Collection[Any], prefix: str = "") -> dict[str, tuple[dict[str, Any], str]]:
    """Where each parameter and buffer is held, by name."""
    slots: dict[str, tuple[dict[str, Any], str]] = {}
    for table in (module._parameters, module._buffers):
        slots |= {plain_name(prefix + key): (table, key) for key, value in table.items() if value is not None}
    for name, child in module.named_children():
        slots |= {} if child in left_out else _slots(child, left_out, f"{prefix}{name}.")
    return slots


def _is_rounded(own: Tensor, plain: Tensor) -> bool:
    if not (own.is_floating_point() and plain.is_floating_point() and own.device == plain.device):
        return False
    return bool(own.dtype.itemsize > 1 and own.shape == plain.shape and torch.equal(own, plain.to(own.dtype)))


def _widened(tensor: Tensor, dtype: Any) -> Tensor:
    """Codes in fp8 stay as they are."""
    is_wanted = dtype and tensor.is_floating_point() and tensor.dtype.itemsize > 1
    return tensor.to(torch.promote_types(tensor.dtype, dtype)) if is_wanted else tensor


def _in_place_of(held: Tensor, given: Tensor | None, dtype: Any) -> Tensor:
    """A buffer is copied, since a call may update it. Compiled code checks that a parameter is still one."""
    if not isinstance(held, torch.nn.Parameter):
        return _widened(held, dtype).clone() if given is None else given
    value = _widened(held, dtype) if given is None else given
    return value if value is held or torch.is_grad_enabled() else torch.nn.Parameter(value, held.requires_grad)


def _comparable(own: Named, plain: Named) -> list[str]:
    """The outputs that both sides give, without those that are the very tensor of an earlier name on both."""
    compared: dict[tuple[int, int], str] = {}
    for name in own.keys() ^ plain.keys():
        if name.startswith("argument"):
            raise ValueError(f"only one of the two gives the {name}")
    for name in (name for name in own if name in plain):
        if not (torch.is_tensor(own[name]) and torch.is_tensor(plain[name])):
            if repr(own[name]) != repr(plain[name]):
                raise ValueError(f"the two give other values as the {name}")
            continue
        if own[name].shape != plain[name].shape:
            raise ValueError(f"its {name} has the shape {tuple(own[name].shape)}, not {tuple(plain[name].shape)}")
        if name.startswith("result"):
            compared[len(compared), 0] = name
        else:
            compared.setdefault((id(own[name]), id(plain[name])), name)
    if not compared:
        raise ValueError("the two give no tensor to compare")
    return list(compared.values())
