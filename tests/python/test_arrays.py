import subprocess
import sys
from typing import Any

import numpy as np
import pytest

import ulpbench
from samples import put, values_of
from ulpbench import _core
from ulpbench._arrays import Place, cast, common_place, type_name, type_of
from ulpbench._types import FRAMEWORK_NAMES

SMALL_INTEGERS = np.arange(-2.0, 4.0).reshape(2, 3)  # Every type but bool holds them.


@pytest.mark.parametrize("dtype", FRAMEWORK_NAMES)
def test_every_type_goes_to_the_framework_and_back(place: Place, dtype: str) -> None:
    values = SMALL_INTEGERS > 0 if dtype == "bool" else SMALL_INTEGERS
    array = put(place, values, dtype)
    assert FRAMEWORK_NAMES[dtype] in str(array.dtype)
    assert Place.of(array, "x") == place
    assert type_name(array.dtype) == dtype
    assert np.array_equal(values_of(array), values)
    view = _core.BorrowedArray(array, "x")
    assert (view.dtype, view.shape, view.strides, view.gpu) == (dtype, [2, 3], [3, 1], place.gpu)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2)])
def test_scalars_and_empty_arrays_keep_their_shapes(place: Place, shape: tuple[int, ...]) -> None:
    array = put(place, np.ones(shape), "fp16")
    assert tuple(array.shape) == shape
    assert values_of(array).shape == shape


def test_a_transposed_slice_is_borrowed_where_it_lies(place: Place) -> None:
    if place.framework.name == "jax":
        pytest.skip("JAX has no views")
    values = np.arange(48.0).reshape(6, 8)
    array = put(place, values, "fp16")
    view = _core.BorrowedArray(array[1:, ::2].T, "x")
    assert view.address == _core.BorrowedArray(array, "x").address + 8 * 2
    assert (view.shape, view.strides) == ([4, 5], [2, 8])
    assert np.array_equal(values_of(array[1:, ::2].T), values[1:, ::2].T)


def test_numpy_arrays_may_be_reversed_broadcast_swapped_or_unaligned() -> None:
    values = np.arange(12.0).reshape(3, 4)
    packed = np.zeros((3, 4), [("flag", "i1"), ("value", "f4")])
    packed["value"] = values
    for array in (values[::-1, ::-2], np.broadcast_to(values[0], (5, 4)), values.astype(">f4"), packed["value"]):
        assert np.array_equal(values_of(array), array)


def test_numbers_lists_and_unsigned_integers_become_tensors() -> None:
    assert values_of(0.5) == 0.5
    assert values_of(np.float16(0.5)) == 0.5
    assert values_of([[1, 2]]).tolist() == [[1, 2]]
    assert values_of(np.array([255], np.uint8)) == 255


def test_empty_and_cast_stay_in_their_place(place: Place) -> None:
    empty = place.empty((2, 3), "fp16")
    assert (Place.of(empty, "x"), tuple(empty.shape), type_of(empty, "x")) == (place, (2, 3), "fp16")
    wide = cast(put(place, SMALL_INTEGERS, "fp16"), "fp64")
    assert (Place.of(wide, "x"), type_of(wide, "x")) == (place, "fp64")
    assert np.array_equal(values_of(wide), SMALL_INTEGERS)


def test_a_tensor_that_requires_grad_is_read(torch_place: Place) -> None:
    array = put(torch_place, SMALL_INTEGERS, "bf16").requires_grad_() * 2
    assert _core.BorrowedArray(array, "x").address == array.data_ptr()
    assert np.array_equal(values_of(array), 2 * SMALL_INTEGERS)


def test_the_stream_is_the_current_one(gpu_place: Place) -> None:
    module = sys.modules[gpu_place.framework.name]
    if gpu_place.framework.name == "torch":
        stream = module.cuda.Stream()
        with module.cuda.stream(stream):
            assert gpu_place.stream() == stream.cuda_stream
    elif gpu_place.framework.name == "cupy":
        with module.cuda.Stream() as stream:
            assert gpu_place.stream() == stream.ptr
    assert gpu_place.stream() == 0


@pytest.mark.parametrize(
    ("value", "error", "cause"),
    [
        ("text", TypeError, "but got str"),
        (None, TypeError, "but got NoneType"),
        (np.ones(2, complex), TypeError, "complex128"),
        (np.array([object()]), TypeError, "object"),
        ([[1], [1, 2]], ValueError, "do not form an array"),
    ],
)
def test_a_bad_array_is_refused_by_name(value: object, error: type[Exception], cause: str) -> None:
    with pytest.raises(error, match=f"^weights: .*{cause}"):
        _core.Tensor(value, "weights")


def test_tensors_without_plain_memory_are_refused_by_name() -> None:
    torch = pytest.importorskip("torch")
    for array in (torch.ones(2, 2, device="meta"), torch.ones(2, 2).to_sparse()):
        for convert in (_core.Tensor, _core.BorrowedArray):
            with pytest.raises(ValueError, match="^weights: "):
                convert(array, "weights")


def test_arrays_in_two_places_are_refused(torch_place: Place) -> None:
    with pytest.raises(TypeError, match="^b: .*torch.*but a .*numpy on the host"):
        common_place(a=np.ones(2), b=torch_place.empty([2], "fp32"))


def test_a_type_may_be_named_in_any_way() -> None:
    assert {type_name(dtype) for dtype in ("fp16", "float16", np.float16, np.dtype("f2"))} == {"fp16"}
    with pytest.raises(ValueError, match="^out: the type fp12 is not one of fp64, "):
        type_name("fp12", "out")
    with pytest.raises(TypeError, match="^out: expected a type"):
        type_name(3, "out")


def test_importing_the_package_imports_no_framework() -> None:
    code = "import sys, ulpbench; sys.exit(any(name in sys.modules for name in ('torch', 'jax', 'cupy', 'pandas')))"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
def test_a_mask_is_never_ignored(dtype: Any) -> None:
    x = np.ma.masked_greater(np.arange(4).astype(dtype), 2)
    with pytest.raises(ValueError, match=r"^x: .*\.filled\(\)"):
        ulpbench.explain("sum", x, x.sum())
    assert ulpbench.explain("sum", np.ma.masked_greater(x.data, 9), x.data.sum()).passed


def test_uint64_is_kept_or_refused_and_never_wraps() -> None:
    assert ulpbench.replay("sum", np.array([2**63 - 1], np.uint64), variant="exact") == 2**63 - 1
    large = np.array([1, 2**63], np.uint64)
    for call in (
        lambda: ulpbench.replay("sum", large, variant="exact"),
        lambda: ulpbench.explain("sum", np.ones(2), [2**63]),
        lambda: ulpbench.run("sum", inputs=large, backend="model"),
    ):
        with pytest.raises(ValueError, match=f": it holds {2**63}, which does not fit int64"):
            call()
