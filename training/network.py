"""The base model with a LoRA adapter, written for training on one CPU core.

Where the CPU is built for it, the frozen weights multiply in int8, twice as fast as bfloat16.
Examples are packed without padding.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

RANK = 16
PLAIN_SHARE = 0.25  # of the layers, from the bottom: they get no adapter, and so need no backward pass
# Projections that read the same input are multiplied as one.
PROJECTIONS = {
    "qkv": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "out": ("self_attn.o_proj",),
    "gate_up": ("mlp.gate_proj", "mlp.up_proj"),
    "down": ("mlp.down_proj",),
}

# Without these instructions, bfloat16 is 8 times slower than float32, and int8 25 times.
LOW_PRECISION = all(torch.cpu.get_capabilities().get(name) for name in ("avx512_vnni", "avx512_bf16"))
FLOAT = torch.bfloat16 if LOW_PRECISION else torch.float32

_HADAMARD = torch.ones(1, 1)
for _ in range(6):
    _HADAMARD = torch.kron(_HADAMARD, torch.tensor([[1.0, 1.0], [1.0, -1.0]]))
_HADAMARD = (_HADAMARD / 8).bfloat16()


def _rounded(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Each row as int8 and a scale. A rotation first spreads its outliers; it cancels in a product of two."""
    spread = (rows.reshape(-1, 64) @ _HADAMARD.to(rows.dtype)).view(rows.shape).float()
    scale = spread.abs().amax(1, keepdim=True).clamp_min(1e-20) / 127
    return (spread * (1 / scale)).round().to(torch.int8), scale


def _product(rows: Tensor, weight: Tensor, weight_scale: Tensor) -> Tensor:
    whole, scale = _rounded(rows)
    return (torch._int_mm(whole, weight.T) * scale * weight_scale.T).bfloat16()


class _Frozen(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, rows: Tensor, weight: Tensor, scale: Tensor, back: Tensor, back_scale: Tensor
    ) -> Tensor:
        context.save_for_backward(back, back_scale)
        return _product(rows, weight, scale)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return _product(gradient, *context.saved_tensors), None, None, None, None


class Projection(nn.Module):
    def __init__(self, weight: Tensor, adapted: bool) -> None:
        super().__init__()
        weight = weight.float()
        self.frozen = (*_rounded(weight), *_rounded(weight.T.contiguous())) if LOW_PRECISION else (weight,)
        self.a = (
            nn.Parameter(torch.randn(RANK, weight.shape[1]) / weight.shape[1] ** 0.5) if adapted else None
        )
        self.b = nn.Parameter(torch.zeros(weight.shape[0], RANK)) if adapted else None

    def forward(self, rows: Tensor) -> Tensor:
        result = _Frozen.apply(rows, *self.frozen) if LOW_PRECISION else functional.linear(rows, *self.frozen)
        return result if self.a is None else result + rows @ self.a.to(FLOAT).T @ self.b.to(FLOAT).T


def _normed(rows: Tensor, weight: Tensor) -> Tensor:
    return functional.rms_norm(rows.float(), weight.shape, weight, 1e-5).to(FLOAT)


class Layer(nn.Module):
    def __init__(self, weight: Callable[[str], Tensor], config: dict[str, Any], adapted: bool) -> None:
        super().__init__()
        self.heads, self.shared_heads = config["num_attention_heads"], config["num_key_value_heads"]
        self.norms = weight("input_layernorm").float(), weight("post_attention_layernorm").float()
        for name, parts in PROJECTIONS.items():
            self.add_module(name, Projection(torch.cat([weight(part) for part in parts]), adapted))

    @torch.compile(dynamic=False, fullgraph=True)
    def forward(self, hidden: Tensor, turn: Tensor, mask: Tensor) -> Tensor:
        hidden = hidden + self.out(self.attention(_normed(hidden, self.norms[0]), turn, mask))
        gate, up = self.gate_up(_normed(hidden, self.norms[1])).chunk(2, -1)
        return hidden + self.down(functional.silu(gate) * up)

    def attention(self, normed: Tensor, turn: Tensor, mask: Tensor) -> Tensor:
        """Written out: torch's own kernel is several times slower on rows this short."""
        (rows, width, _), groups, (cos, sin) = mask.shape, self.shared_heads, turn
        heads = self.qkv(normed).unflatten(1, (self.heads + 2 * groups, -1))
        query, key, value = heads.split([self.heads, groups, groups], 1)
        size = query.shape[-1]

        def rotated(part: Tensor) -> Tensor:
            first, second = part.chunk(2, -1)
            return torch.cat([first * cos - second * sin, second * cos + first * sin], -1).to(FLOAT)

        def grouped(part: Tensor) -> Tensor:
            return (
                part.reshape(rows, width, groups, -1, size).transpose(1, 2).reshape(rows * groups, -1, size)
            )

        scores = grouped(rotated(query)) @ grouped(rotated(key)).mT
        scores = scores.view(rows, groups, width, -1, width).float() / size**0.5 + mask[:, None, :, None]
        mixed = scores.softmax(-1).to(FLOAT).view(rows * groups, -1, width) @ grouped(value)
        return mixed.view(rows, groups, width, -1).transpose(1, 2).reshape(normed.shape)


@dataclass
class Batch:
    """Rows of examples laid end to end. Each row starts with one token that all of its examples see."""

    tokens: Tensor
    positions: Tensor
    owners: Tensor  # the example that each token belongs to, or -1
    targets: Tensor  # the next token where it is one of the steps', or -1


class Network(nn.Module):
    def __init__(self, source: Callable[[str], Path]) -> None:
        super().__init__()
        self.config = config = json.loads(source("config.json").read_bytes())
        weights, count = load_file(source("model.safetensors")), config["num_hidden_layers"]
        self.embedding = weights["model.embed_tokens.weight"].to(FLOAT)
        self.norm = weights["model.norm.weight"].float()
        self.layers = nn.ModuleList(
            Layer(
                lambda name, n=n: weights[f"model.layers.{n}.{name}.weight"], config, n >= count * PLAIN_SHARE
            )
            for n in range(count)
        )
        size = config["hidden_size"] // config["num_attention_heads"]
        self.frequencies = config["rope_theta"] ** -(torch.arange(0, size, 2) / size)

    def forward(self, batch: Batch) -> Tensor:
        """The loss of each example: the negative log probability of its steps."""
        angles = batch.positions.view(-1, 1, 1) * self.frequencies
        turn = torch.stack([angles.cos(), angles.sin()])
        visible = (batch.owners[:, :, None] == batch.owners[:, None, :]).tril()
        visible[:, :, 0] = True
        mask = torch.zeros(visible.shape).masked_fill(~visible, -torch.inf)
        hidden = self.embedding[batch.tokens.flatten()].float()
        for layer in self.layers:
            hidden = layer(hidden, turn, mask)
        scored = batch.targets >= 0
        logits = _normed(hidden[scored.flatten()], self.norm) @ self.embedding.T
        losses = functional.cross_entropy(logits.float(), batch.targets[scored], reduction="none")
        return torch.zeros(int(batch.owners.max()) + 1).index_add(0, batch.owners[scored], losses)
