"""`quantize` and `Quantized`: weights in formats of 8 and 4 bits."""

import copy

from . import _core, _keywords
from ._arrays import Place, common_place
from ._types import Array, framework_name


class Quantized:
    """A weight of N×K in "int8", "int4", "mxfp8", "mxfp4" or "nvfp4", as checkpoints hold it. Blocks run along K.

    data          the codes, in their framework's own type or as uint8; int4 may also be int8 codes, or packed in int32
    scales        N×⌈K/block⌉, in their own type or as uint8; floats for int8 and int4
    tensor_scale  only for nvfp4: the number that all scales are multiplied by
    k             only where the last byte or word of a row is not full: the number of codes in a row
    """

    def __init__(
        self, format: str, data: Array, scales: Array, tensor_scale: Array = None, *, k: int | None = None
    ) -> None:
        self.format = _keywords.text(format, "format")
        self.data, self.scales, self.tensor_scale = data, scales, tensor_scale
        self._k = None if k is None else _keywords.integer(k, "k", 0, 2**62)
        self._transposed = False
        self.shape = tuple(self._read()[0].shape)

    @property
    def T(self) -> "Quantized":
        """With the last two axes exchanged, as the B of a product. It shares `data` and `scales`."""
        other = copy.copy(self)
        other._transposed = not self._transposed
        other.shape = (*self.shape[:-2], self.shape[-1], self.shape[-2])
        return other

    def dequantize(self) -> Array:
        """The values in fp32, in the framework and on the device of `data`."""
        return Place.of(self.data, "data").put(self._oriented(_core.dequantize(self.format, *self._read())))

    def __repr__(self) -> str:
        return f"Quantized({self.format!r}, shape={self.shape})"

    def _read(self) -> tuple[_core.Tensor, _core.Tensor]:
        """The codes and their fp32 scales, on the host and not transposed."""
        common_place(data=self.data, scales=self.scales)
        parts = _part(self.data, "data"), _part(self.scales, "scales")
        return _core.read_quantized(self.format, *parts, _number(self.tensor_scale, "tensor_scale"), self._k)

    def _oriented(self, tensor: _core.Tensor) -> _core.Tensor:
        return tensor.transposed() if self._transposed else tensor


def quantize(w: Array, format: str) -> Quantized:
    """Quantises a weight of N×K, with any axes in front, to "int8", "int4", "mxfp8", "mxfp4" or "nvfp4".

    Blocks run along K, and the last may be short. The work is done on the host, and the parts go to the device of `w`.
    """
    place = Place.of(w, "w")
    weight = _core.Tensor(w, "w")
    data, scales, tensor_scale = _core.quantize(_keywords.text(format, "format"), weight)

    def put(tensor: _core.Tensor, type_name: str) -> Array:
        return place.framework.as_bytes(place.put(tensor)) if type_name == "uint8" else place.put(tensor)

    return Quantized(format, put(*data), put(*scales), tensor_scale, k=weight.shape[-1])


def codes_and_scales(operand: Quantized, argument: str) -> tuple[_core.Tensor, _core.Tensor]:
    """The operand "a" or "b" of a product, as `explain` takes one with scales."""
    codes, scales = map(operand._oriented, operand._read())
    if operand._transposed != (argument == "b"):
        cure = "without .T" if operand._transposed else "as q.T"
        raise ValueError(f"{argument}: its blocks must run along the product's K, so give it {cure}")
    return codes, scales


def refuse_quantized(function: str, **operands: object) -> None:
    for name, operand in operands.items():
        if isinstance(operand, Quantized):
            raise TypeError(f"{name}: {function} has no variant for {operand.format}; give it {name}.dequantize()")


def _part(array: Array, argument: str) -> tuple[_core.Tensor, str]:
    name = framework_name(array.dtype)
    values = Place.of(array, argument).framework.host_bytes(array) if name == "uint8" else array
    return _core.Tensor(values, argument), name


def _number(value: Array, argument: str) -> float | None:
    if value is None:
        return None
    values = _core.Tensor(value, argument).cast("fp64")
    if any(extent != 1 for extent in values.shape):
        raise ValueError(f"{argument}: expected one number, but its shape is {tuple(values.shape)}")
    return float(values.bits().view("f8").item())
