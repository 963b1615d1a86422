"""Exports a decoder with the sizes of SmolLM2-135M and random weights. It runs beside torch."""

from __future__ import annotations

import sys
from typing import Any

import torch
from torch import nn
from torch.nn import functional

LAYERS, WIDTH, HIDDEN, WORDS = 30, 576, 1536, 49152
HEAD, GROUP = 64, 3


def _rotated(x: Any, cos: Any, sin: Any) -> Any:
    return x * cos + torch.cat([-x[..., HEAD // 2 :], x[..., : HEAD // 2]], -1) * sin


class Norm(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.rand(WIDTH))

    def forward(self, x: Any) -> Any:
        wide = x.to(torch.float32)
        wide = wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-5)
        return self.weight * wide.to(x.dtype)


class Attention(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        widths = WIDTH, WIDTH // GROUP, WIDTH // GROUP, WIDTH
        self.q, self.k, self.v, self.out = (nn.Linear(WIDTH, n, bias=False) for n in widths)

    def forward(self, x: Any, cos: Any, sin: Any) -> Any:
        batch, length, _ = x.shape
        parts = self.q, self.k, self.v
        q, k, v = (part(x).view(batch, length, -1, HEAD).transpose(1, 2) for part in parts)
        q, k = _rotated(q, cos, sin), _rotated(k, cos, sin)
        k, v = (t[:, :, None].expand(-1, -1, GROUP, -1, -1).flatten(1, 2) for t in (k, v))
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.out(mixed.transpose(1, 2).reshape(batch, length, -1))


class Layer(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.attention, self.norm2 = Norm(), Attention(), Norm()
        self.gate, self.up = (nn.Linear(WIDTH, HIDDEN, bias=False) for _ in range(2))
        self.down = nn.Linear(HIDDEN, WIDTH, bias=False)

    def forward(self, x: Any, cos: Any, sin: Any) -> Any:
        x = x + self.attention(self.norm1(x), cos, sin)
        normed = self.norm2(x)
        return x + self.down(functional.silu(self.gate(normed)) * self.up(normed))


class Decoder(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.embed, self.norm = nn.Embedding(WORDS, WIDTH), Norm()
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))

    def forward(self, ids: Any) -> Any:
        angles = torch.arange(ids.shape[1])[:, None] * torch.logspace(0, -4, HEAD // 2).repeat(2)
        x, cos, sin = self.embed(ids), angles.cos(), angles.sin()
        for layer in self.layers:
            x = layer(x, cos, sin)
        return functional.linear(self.norm(x), self.embed.weight)


if __name__ == "__main__":
    sizes = ({0: torch.export.Dim.AUTO, 1: torch.export.Dim.AUTO},)
    example = (torch.randint(WORDS, (2, 8)),)
    torch.export.save(torch.export.export(Decoder(), example, dynamic_shapes=sizes), sys.argv[1])
