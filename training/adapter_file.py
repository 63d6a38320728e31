"""Writes and reads the adapter as a GGUF LoRA, which llama.cpp applies beside the base model."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import torch
from torch import Tensor

from models.convert import in_rotary_order
from training.network import RANK


def _parts(adapter: Mapping[str, Tensor], config: dict[str, Any]) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each matrix of the file: its joint projection, its name, and its rows of that projection."""
    heads, shared = config["num_attention_heads"], config["num_key_value_heads"]
    # What each joint projection splits into: GGUF's name, its share of the rows, and its rotary heads.
    parts = {
        "qkv": [("attn_q", heads, heads), ("attn_k", shared, shared), ("attn_v", shared, 0)],
        "out": [("attn_output", 1, 0)],
        "gate_up": [("ffn_gate", 1, 0), ("ffn_up", 1, 0)],
        "down": [("ffn_down", 1, 0)],
    }
    for key in (key.removesuffix(".a") for key in adapter if key.endswith(".a")):
        _, layer, projection = key.split(".")
        left = np.arange(len(adapter[f"{key}.b"]))[:, None]
        unit = len(left) // sum(share for _, share, _ in parts[projection])
        for name, share, rotary in parts[projection]:
            rows, left = left[: unit * share], left[unit * share :]
            yield key, f"blk.{layer}.{name}.weight", in_rotary_order(rows, rotary).ravel()


def write_adapter(adapter: Mapping[str, Tensor], config: dict[str, Any], target: Path) -> None:
    unfinished = target.with_suffix(".partial")
    writer = gguf.GGUFWriter(unfinished, "llama")
    writer.add_type(gguf.GGUFType.ADAPTER)
    writer.add_string(gguf.Keys.Adapter.TYPE, "lora")
    writer.add_float32(gguf.Keys.Adapter.LORA_ALPHA, RANK)
    for key, name, rows in _parts(adapter, config):
        writer.add_tensor(f"{name}.lora_a", adapter[f"{key}.a"].half().numpy())
        writer.add_tensor(f"{name}.lora_b", adapter[f"{key}.b"].half().numpy()[rows])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.replace(target)


def read_adapter(source: Path, config: dict[str, Any], into: Mapping[str, Tensor]) -> None:
    stored = {tensor.name: torch.tensor(tensor.data).float() for tensor in gguf.GGUFReader(source).tensors}
    for key, name, rows in _parts(into, config):
        into[f"{key}.a"][:] = stored[f"{name}.lora_a"]
        into[f"{key}.b"][rows] = stored[f"{name}.lora_b"]
