"""The time of a linear layer on its GPU, without the host's share."""

import statistics
from contextlib import nullcontext
from typing import Any

import torch

from .._frameworks.torch_arrays import FRAMEWORK
from .._torch_kernels import Tensor
from .use import use

_SAMPLES = 15
_CACHE_SIZES_READ = 4


class LayerTimes:
    """Layers of one kind and shape share a time, so that noise does not set them apart."""

    def __init__(self) -> None:
        self._times_us: dict[object, float] = {}

    def time_us(self, layer: Any, variant: str | None, x: Tensor) -> float:
        """With no variant, as PyTorch runs the layer."""
        key = type(layer), layer.weight.shape, layer.bias is None, variant, x.shape, x.dtype, x.device
        if key not in self._times_us:
            # A capture in inference mode would leave PyTorch's generator unfit for any capture outside it.
            with torch.inference_mode(False), torch.no_grad(), torch.cuda.device(x.device):
                with use(variant, model=layer) if variant else nullcontext():
                    self._times_us[key] = _median_us(layer, x)
        return self._times_us[key]


def _median_us(layer: Any, x: Tensor) -> float:
    """In a model the weight comes from memory, so other data is read through the cache before each call. The host
    queues the call during that read.
    """
    replay = FRAMEWORK.capture(x.device, lambda: layer(x), lambda: layer(x))
    cache_bytes = torch.cuda.get_device_properties(x.device).L2_cache_size
    other_data = torch.zeros(_CACHE_SIZES_READ * cache_bytes // 4, dtype=torch.float32, device=x.device)
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(_SAMPLES)]
    for start, end in events:
        other_data.sum()
        start.record()
        replay()
        end.record()
    torch.cuda.synchronize(x.device)
    return 1000 * float(statistics.median(start.elapsed_time(end) for start, end in events))
