"""Registers our operators as soon as both PyTorch and ulpbench are imported, in either order.

A saved program names them, so `torch.export.load` needs them before any call of ours.
"""

import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType


def register_with_torch() -> None:
    if sys.modules.get("torch"):
        _register()
    else:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _TorchFinder())


def _register() -> None:
    # A PyTorch that is too old must not break the import. The first `matmul` or `sum` then raises the error.
    with suppress(Exception):
        import_module("._torch_operators", __package__)


class _TorchFinder:
    """Finds PyTorch as Python would, and lets its loader go on to `_register`."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name == "torch" else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_register(module: ModuleType) -> None:
            execute(module)
            _register()

        spec.loader.exec_module = execute_and_register  # type: ignore[method-assign]
        return spec
