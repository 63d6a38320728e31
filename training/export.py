"""Writes the adapter as a GGUF LoRA, which llama.cpp applies beside the base model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gguf
from torch import Tensor

from models.convert import in_rotary_order
from training.network import RANK


def export(adapter: Mapping[str, Tensor], config: dict[str, Any], target: Path) -> None:
    heads, shared = config["num_attention_heads"], config["num_key_value_heads"]
    # What each joint projection splits into: GGUF's name, its share of the rows, and its rotary heads.
    parts = {
        "qkv": [("attn_q", heads, heads), ("attn_k", shared, shared), ("attn_v", shared, 0)],
        "out": [("attn_output", 1, 0)],
        "gate_up": [("ffn_gate", 1, 0), ("ffn_up", 1, 0)],
        "down": [("ffn_down", 1, 0)],
    }
    unfinished = target.with_suffix(".partial")
    writer = gguf.GGUFWriter(unfinished, "llama")
    writer.add_type(gguf.GGUFType.ADAPTER)
    writer.add_string(gguf.Keys.Adapter.TYPE, "lora")
    writer.add_float32(gguf.Keys.Adapter.LORA_ALPHA, RANK)
    for key in (key.removesuffix(".a") for key in adapter if key.endswith(".a")):
        _, layer, projection = key.split(".")
        a, b = adapter[f"{key}.a"].half().numpy(), adapter[f"{key}.b"].half().numpy()
        unit = len(b) // sum(share for _, share, _ in parts[projection])
        for name, share, rotary in parts[projection]:
            rows, b = b[: unit * share], b[unit * share :]
            writer.add_tensor(f"blk.{layer}.{name}.weight.lora_a", a)
            writer.add_tensor(f"blk.{layer}.{name}.weight.lora_b", in_rotary_order(rows, rotary))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.replace(target)
