"""PyTorch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from .._types import FRAMEWORK_NAMES, Array
from .base import Forward, Framework

TORCH_TYPES = {ours: getattr(torch, theirs) for ours, theirs in FRAMEWORK_NAMES.items()}


def _clear(switch: Any, restore: ExitStack) -> None:
    restore.callback(setattr, switch, "fp32_precision", switch.fp32_precision)
    switch.fp32_precision = "none"


def _turn_off_tf32(restore: ExitStack) -> None:
    """PyTorch has two sets of switches for it, and reading the older raises while they disagree. So this sets both."""
    backends = torch.backends
    if hasattr(backends, "fp32_precision"):  # since PyTorch 2.9
        cudnn, mkldnn = backends.cudnn, backends.mkldnn
        # A switch that is "none" reads as the one above it, so each is cleared before those below it are read.
        for switch in backends, cudnn, backends.cuda.matmul, cudnn.conv, cudnn.rnn:
            _clear(switch, restore)
        # Assigning to mkldnn.fp32_precision sets the topmost switch instead.
        restore.callback(mkldnn.set_flags, _fp32_precision=mkldnn.fp32_precision)
        mkldnn.set_flags(_fp32_precision="none")
        for switch in mkldnn.matmul, mkldnn.conv, mkldnn.rnn:
            _clear(switch, restore)
    restore.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
    torch.set_float32_matmul_precision("highest")
    try:
        cudnn_had_tf32 = backends.cudnn.allow_tf32
    except RuntimeError:  # It disagrees with the newer switches, which are now off.
        cudnn_had_tf32 = True
    restore.callback(setattr, backends.cudnn, "allow_tf32", cudnn_had_tf32)
    backends.cudnn.allow_tf32 = False


class _Writable(torch.autograd.Function):  # type: ignore[misc]
    """The same memory, but no leaf, so that a function may overwrite it."""

    @staticmethod
    def forward(context: Any, leaf: Array) -> Array:
        context.set_materialize_grads(False)
        return leaf.detach()

    @staticmethod
    def backward(context: Any, gradient: Array) -> Array:
        return gradient


class Torch(Framework):
    name = "torch"
    array_classes = (torch.Tensor,)
    has_gradients = True

    def device_of(self, array: Array) -> Any:
        return array.device

    def default_device(self) -> Any:
        return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else torch.device("cpu")

    def gpu_of(self, device: Any) -> int | None:
        return int(device.index) if device.type == "cuda" else None

    def export(self, array: Array) -> object:
        array = array.detach().resolve_neg()
        # Older releases export no fp8. Unlike __dlpack__, to_dlpack leaves the streams alone.
        return torch.utils.dlpack.to_dlpack(array.view(torch.int8) if array.itemsize == 1 else array)

    def to_host(self, array: Array) -> Array:
        return array.detach().cpu()

    def from_bits(self, bits: Array, dtype: str, device: Any) -> Array:
        return torch.from_numpy(bits).view(TORCH_TYPES[dtype]).to(device)

    def empty(self, shape: tuple[int, ...], dtype: str, device: Any) -> Array:
        return torch.empty(shape, dtype=TORCH_TYPES[dtype], device=device)

    def copy(self, array: Array) -> Array:
        copy = array.detach()
        if copy.layout != torch.strided or copy.is_contiguous():
            copy = copy.clone()
        else:
            size = 1 + sum((extent - 1) * stride for extent, stride in zip(copy.shape, copy.stride(), strict=True))
            copy = copy.as_strided((size,), (1,)).clone().as_strided(copy.shape, copy.stride())
        return copy.requires_grad_(array.requires_grad)

    def cast(self, array: Array, dtype: str) -> Array:
        result = array.detach().to(TORCH_TYPES[dtype], copy=True)
        return result.requires_grad_(array.requires_grad and result.is_floating_point())

    def host_bytes(self, array: Array) -> Array:
        return self.as_int8(array).cpu()

    def as_int8(self, array: Array) -> Array:
        return array.detach().view(torch.int8)

    def as_bytes(self, array: Array) -> Array:
        return array.view(torch.uint8)

    def like(self, array: Array, values: Array) -> Array:
        return values.requires_grad_(array.requires_grad)

    def dense(self, array: Array) -> Array:
        return array.contiguous()

    def stream(self, device: Any) -> int:
        return int(torch.cuda.current_stream(device).cuda_stream) if device.type == "cuda" else 0

    def capture(self, device: Any, warm_up: Callable[[], None], queue: Callable[[], None]) -> Callable[[], object]:
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream(device)
        torch.cuda.synchronize(device)
        # The outer context restores the current stream even if the capture fails.
        with torch.cuda.stream(stream):
            warm_up()
            with torch.cuda.graph(graph, stream=stream):
                queue()
        replay: Callable[[], object] = graph.replay
        return replay

    def backward(
        self, forward: Forward, inputs: Sequence[Array], upstream: Mapping[str, Array]
    ) -> tuple[dict[str, Array], list[Array]]:
        if torch.is_inference_mode_enabled():
            raise ValueError("gradients: PyTorch has none in inference mode")
        with torch.enable_grad():
            leaves = [array.detach().requires_grad_() for array in inputs]
            seeded, outputs = forward(*map(_Writable.apply, leaves))
        roots = {name: output for name, output in seeded.items() if output.requires_grad}
        seeds = [upstream[name].to(output.dtype) for name, output in roots.items()]
        found = [None] * len(leaves)
        if roots:
            # Each thread caches plans of cuDNN's attention, which keep the strides of their first upstream gradient. On
            # autograd's own thread, ours would spoil the gradients of the user's training, and theirs would spoil ours.
            with torch.autograd.set_multithreading_enabled(False):
                found = torch.autograd.grad([*roots.values()], leaves, seeds, allow_unused=True)
        gradients = [torch.zeros_like(x) if dx is None else dx.to_dense() for x, dx in zip(leaves, found, strict=True)]
        return {name: output.detach() for name, output in outputs.items()}, gradients

    def detach(self, array: Array) -> Array:
        return array.detach()

    def wait_for(self, array: Array) -> None:
        if array.is_cuda:
            torch.cuda.current_stream(array.device).synchronize()

    @contextmanager
    def full_precision(self) -> Iterator[None]:
        with ExitStack() as stack:
            _turn_off_tf32(stack)
            for device in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
                stack.enter_context(torch.autocast(device, enabled=False))
            yield


FRAMEWORK = Torch()
