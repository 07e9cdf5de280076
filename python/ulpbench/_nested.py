"""Arrays inside tuples, lists and dictionaries, as a function takes and returns them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ._frameworks import find_framework
from ._types import Array


def leaves(value: object, name: str) -> Iterator[tuple[str, Any]]:
    """All that is neither a container nor None, with names such as "result[0]['lse']"."""
    if isinstance(value, Mapping | tuple | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from leaves(item, f"{name}[{key!r}]")
    elif value is not None:
        yield name, value


def arrays_in(value: object, name: str) -> dict[str, Array]:
    return {path: leaf for path, leaf in leaves(value, name) if find_framework(leaf)}


def arrays_of(args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Array]:
    return arrays_in(args, "args") | arrays_in(kwargs, "kwargs")


def map_arrays(change: Callable[[Array], Array], value: Any) -> Any:
    """The same structure with each array changed. Whatever holds no array is passed on as it is."""
    if find_framework(value):
        return change(value)
    if not arrays_in(value, ""):
        return value
    if isinstance(value, Mapping):
        return {key: map_arrays(change, item) for key, item in value.items()}
    items = [map_arrays(change, item) for item in value]
    return value._make(items) if hasattr(value, "_make") else type(value)(items)
