"""A transformer of Llama's kind, in plain PyTorch. Its sizes are odd, so that vector loops have remainders."""

import torch
from torch import nn
from torch.nn import functional

VOCABULARY, WIDTH, HIDDEN, HEADS, KEY_HEADS = 101, 64, 172, 4, 2


class RmsNorm(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(WIDTH))

    def forward(self, x):
        wide = x.float()
        return self.weight * (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm1, self.norm2 = RmsNorm(), RmsNorm()
        self.q, self.kv = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 2 * WIDTH * KEY_HEADS // HEADS)
        self.out, self.down = nn.Linear(WIDTH, WIDTH, bias=False), nn.Linear(HIDDEN, WIDTH, bias=False)
        self.gate, self.up = nn.Linear(WIDTH, HIDDEN, bias=False), nn.Linear(WIDTH, HIDDEN, bias=False)

    def forward(self, x):
        normed = self.norm1(x)
        parts = self.q(normed), *self.kv(normed).chunk(2, -1)
        q, k, v = (part.unflatten(-1, (-1, WIDTH // HEADS)).transpose(1, 2) for part in parts)
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        normed = self.norm2(x)
        return x + self.down(functional.silu(self.gate(normed)) * self.up(normed))


class SmallLlama(nn.Module):
    def __init__(self, layers=2):
        super().__init__()
        self.embed = nn.Embedding(VOCABULARY, WIDTH)
        self.blocks = nn.Sequential(*(Block() for _ in range(layers)))
        self.norm, self.head = RmsNorm(), nn.Linear(WIDTH, VOCABULARY, bias=False)

    def forward(self, ids):
        return self.head(self.norm(self.blocks(self.embed(ids))))


def small_llama(device, dtype=torch.float32, *, layers=2, batch=3, tokens=7):
    """The model and its input."""
    torch.manual_seed(0)
    return SmallLlama(layers).to(device, dtype), torch.randint(VOCABULARY, (batch, tokens)).to(device)
