"""An audit of cuDNN's attention with a mask, through PyTorch. It needs a GPU.

python examples/python/audit_cudnn_attention.py      # prints the page after a minute
"""

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

import ulpbench


def cudnn_attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        return torch.nn.functional.scaled_dot_product_attention(q, k, v, attn_mask=mask)


def plain_attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
    scores = q @ k.mT * q.shape[-1] ** -0.5
    return scores.masked_fill(~mask, -torch.inf).softmax(-1) @ v


def arguments(tokens: int, device: str = "cuda") -> tuple[Tensor, ...]:
    q, k, v = torch.randn(3, 1, 2, tokens, 64, device=device, dtype=torch.bfloat16)
    return q, k, v, torch.ones(tokens, tokens, device=device, dtype=torch.bool).tril()


if __name__ == "__main__":
    print(f"PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}, {torch.cuda.get_device_name()}")
    print(ulpbench.audit_function(cudnn_attention, plain_attention, arguments, sizes={"tokens": 512}, gradients=True))
