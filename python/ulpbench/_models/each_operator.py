"""`check_model` without a reference: each operator against itself in fp64."""

from collections.abc import Callable
from typing import Any

import torch

from .findings import Finding, not_judged
from .judging import judge_operator
from .running import holds_floats, is_compiled
from .watching import Operator, Watcher, memory_of

Record = Callable[[str, str, Finding], None]
"""Takes a module's name, an operator's, and the finding."""

_GIVE_REFERENCE = "give a reference to judge it"


class EachOperator(Watcher):
    def __init__(self, record: Record, expect: str | None, gradients: bool) -> None:
        super().__init__()
        self._record, self._expect, self._gradients = record, expect, gradients
        self._unwritten: dict[object, str] = {}
        self._custom_nodes: set[int] = set()

    def run(self, call: Callable[[], Any]) -> None:
        super().run(call)
        for module in self._unwritten.values():
            reason = f"no operator filled this memory, so a kernel outside PyTorch may have; {_GIVE_REFERENCE}"
            self._record(module, "empty", not_judged(reason))

    def on_operator(self, operator: Operator) -> None:
        if operator.only_allocates:
            self._unwritten |= {memory_of(tensor): operator.module for tensor in operator.outputs() if tensor.numel()}
            return
        for memory in operator.written:
            self._unwritten.pop(memory, None)
        self._note_custom_backward(operator.module, operator.inputs())
        if any(map(holds_floats, operator.inputs())) and any(tensor.numel() for tensor in operator.outputs()):
            gradients = self._gradients and any(tensor.requires_grad for tensor in operator.outputs())
            self._record(operator.module, operator.name, judge_operator(operator, self._expect, gradients))

    def on_module(self, name: str, module: Any, values: Any, is_result: bool) -> None:
        if is_result:
            self._note_custom_backward(name, values if isinstance(values, tuple) else [values])
        elif is_compiled(module):
            self._record(name, "torch.compile", not_judged(f"it ran uncompiled; {_GIVE_REFERENCE} compiled"))

    def _note_custom_backward(self, module: str, values: Any) -> None:
        for node in (getattr(value, "grad_fn", None) for value in values):
            if isinstance(node, torch.autograd.function.BackwardCFunction):
                if node._sequence_nr() not in self._custom_nodes:
                    self._custom_nodes.add(node._sequence_nr())
                    self._record(module, node.name(), not_judged(f"it is a custom backward pass; {_GIVE_REFERENCE}"))
