"""`quantize` and `Quantized`: weights in formats of 8 and 4 bits."""

from . import _core, _keywords, _weights
from ._arrays import Place, common_place
from ._types import Array, framework_name
from ._weights import Packed


class Quantized:
    """A weight of N×K in "int8", "int4", "mxfp8", "mxfp4" or "nvfp4", as checkpoints hold it. Blocks run along K.

    data          the codes, in their framework's own type or as uint8; int4 may also be int8 codes, or packed in int32
    scales        N×⌈K/block⌉, in their own type or as uint8; floats for int8 and int4
    tensor_scale  only for nvfp4: the number that all scales are multiplied by
    k             only where the last byte or word of a row is not full: the number of codes in a row

    The parts are read once, and must not change afterwards.
    """

    def __init__(
        self, format: str, data: Array, scales: Array, tensor_scale: Array = None, *, k: int | None = None
    ) -> None:
        format = _keywords.text(format, "format")
        k = None if k is None else _keywords.integer(k, "k", 0, 2**62)
        place = common_place(data=data, scales=scales)
        number = None if tensor_scale is None else _weights.number(tensor_scale, "tensor_scale")
        weight = _core.read_quantized(format, _part(data, "data"), _part(scales, "scales"), number, k)
        self._hold(_weights.pack(format, data, scales, weight), data, scales, tensor_scale)
        if place.gpu is None:  # A model on a GPU should not fill the host's memory too.
            self._unpacked.append(weight)

    def _hold(self, packed: Packed, data: Array, scales: Array, tensor_scale: Array) -> None:
        self.format, self.shape = packed.format, packed.shape
        self.data, self.scales, self.tensor_scale = data, scales, tensor_scale
        self._packed = packed
        self._unpacked: list[_core.UnpackedWeight] = []  # Shared with the transposes.
        self._transposed = False

    @property
    def T(self) -> "Quantized":
        """With the last two axes exchanged, as the B of a product. It shares `data` and `scales`."""
        other = object.__new__(Quantized)  # torch.compile cannot follow copy.copy.
        other._hold(self._packed, self.data, self.scales, self.tensor_scale)
        other._unpacked, other._transposed = self._unpacked, not self._transposed
        other.shape = (*self.shape[:-2], self.shape[-1], self.shape[-2])
        return other

    def dequantize(self) -> Array:
        """The values in fp32, in the framework and on the device of `data`."""
        values = _weights.dequantize(self._packed, "fp32", self._read)
        return values.swapaxes(-2, -1) if self._transposed else values

    def __repr__(self) -> str:
        return f"Quantized({self.format!r}, shape={self.shape})"

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_unpacked": []}

    def _read(self) -> _core.UnpackedWeight:
        """On the host, and not transposed."""
        if not self._unpacked:
            self._unpacked.append(_weights.unpack(self._packed))
        return self._unpacked[0]


def quantize(w: Array, format: str) -> Quantized:
    """Quantises a weight of N×K, with any axes in front, to "int8", "int4", "mxfp8", "mxfp4" or "nvfp4".

    Blocks run along K, and the last may be short. The work is done on the device of `w`, and the parts stay there.
    """
    place, format = Place.of(w, "w"), _keywords.text(format, "format")
    packed = None if (gpu := place.gpu) is None else _weights.quantize_on_gpu(place, gpu, w, format)
    packed = packed or _weights.quantize_on_host(place, w, format)
    data = packed.codes if format == "int8" else place.framework.as_bytes(packed.codes)
    scales = packed.scales if packed.scales.dtype.itemsize > 1 else place.framework.as_bytes(packed.scales)
    weight = object.__new__(Quantized)
    weight._hold(packed, data, scales, _weights.tensor_scale_of(packed))
    return weight


def codes_and_scales(operand: Quantized, argument: str) -> tuple[_core.Tensor, _core.Tensor]:
    """The operand "a" or "b" of a product, as `explain` takes one with scales."""
    _require_blocks_along_k(operand, argument)
    weight = operand._read()
    codes, scales = weight.codes, weight.whole_scales()
    return (codes.transposed(), scales.transposed()) if operand._transposed else (codes, scales)


def weight_of(a: object, b: object, scale_a: Array, scale_b: Array) -> Quantized | None:
    """`b` if it is Quantized, as `matmul` and `replay` take it."""
    if isinstance(a, Quantized):
        raise TypeError("a: only b may be Quantized; give it a.dequantize()")
    if not isinstance(b, Quantized):
        return None
    if scale_a is not None or scale_b is not None:
        raise TypeError(f"{'scale_b' if scale_a is None else 'scale_a'}: b is Quantized, which takes no other scales")
    _require_blocks_along_k(b, "b")
    return b


def _require_blocks_along_k(operand: Quantized, argument: str) -> None:
    if operand._transposed != (argument == "b"):
        cure = "without .T" if operand._transposed else "as q.T"
        raise ValueError(f"{argument}: its blocks must run along the product's K, so give it {cure}")


def _part(array: Array, argument: str) -> tuple[_core.Tensor, str]:
    name = framework_name(array.dtype)
    values = Place.of(array, argument).framework.host_bytes(array) if name in _weights.BYTE_TYPES else array
    return _core.Tensor(values, argument), name
