"""Turns a SmolLM model's safetensors into a GGUF, one tensor at a time."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Kind
from tqdm import tqdm

from models.errors import UnusableModelError

_STORED_AS = {"BF16": np.uint16, "F16": np.float16, "F32": np.float32}
_ROWS_AT_ONCE = 512  # keeps the float32 copy small
_FAMILIES = {("llama", "Digits", "ByteLevel"), ("smollm3", "Split", "ByteLevel")}  # with their pre-tokenizers
_NO_THINKING = "{%- set enable_thinking = false -%}"


@dataclass(frozen=True)
class _Tensor:
    name: str  # in GGUF's terms
    stored: np.ndarray  # mapped, not read
    kind: Kind
    rotary_heads: int = 0


def convert(source: Callable[[str], Path], target: Path, kind: Kind = Kind.Q8_0) -> None:
    """`source` gives each of the model's files by name."""
    config, tokenizer, chat = (
        json.loads(source(name).read_bytes())
        for name in ("config.json", "tokenizer.json", "tokenizer_config.json")
    )
    files = ["model.safetensors"]
    if config.get("model_type") == "smollm3":  # it comes in shards, and thinks aloud unless told not to
        shards = json.loads(source("model.safetensors.index.json").read_bytes())["weight_map"]
        files = sorted(set(shards.values()))
        chat["chat_template"] = _NO_THINKING + source("chat_template.jinja").read_text("utf-8")
    _check_convertible(config, tokenizer, chat)
    tensors = [tensor for name in files for tensor in _tensors(source(name), config, kind)]
    writer = gguf.GGUFWriter(target, config["model_type"])
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{kind.name}"])
    _describe_model(writer, config)
    _describe_tokenizer(writer, config, tokenizer, chat)
    _write(writer, tensors)


def _check_convertible(config: dict[str, Any], tokenizer: dict[str, Any], chat: dict[str, Any]) -> None:
    steps = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    if (
        (config.get("model_type"), *(step["type"] for step in steps)) not in _FAMILIES
        or config.get("rope_scaling")
        or "chat_template" not in chat
    ):
        raise UnusableModelError(
            "Storedesk converts only SmolLM chat models itself. "
            "Set STOREDESK_MODEL to a GGUF: local:PATH.gguf or local:OWNER/REPO/FILE.gguf."
        )


def _describe_model(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _describe_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any], chat: dict[str, Any]
) -> None:
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    vocabulary = tokenizer["model"]["vocab"] | added
    tokens = sorted(vocabulary, key=vocabulary.get)
    kinds = {
        token["content"]: gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        for token in tokenizer["added_tokens"]
    }
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe" if config["model_type"] == "smollm3" else "smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat["chat_template"])


def _tensors(path: Path, config: dict[str, Any], kind: Kind) -> Iterator[_Tensor]:
    # Mapped directly: the safetensors library cannot give bfloat16 without torch.
    file = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(file[:8].tobytes(), "little")
    header = json.loads(file[8:start].tobytes())
    header.pop("__metadata__", None)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}
    for source_name, entry in header.items():
        name = str(names.get_name(source_name, try_suffixes=(".weight",)))
        first, last = entry["data_offsets"]
        stored = file[start + first : start + last].view(_STORED_AS[entry["dtype"]]).reshape(entry["shape"])
        yield _Tensor(
            name, stored, Kind.F32 if stored.ndim == 1 else kind, rotary.get(name.split(".")[-2], 0)
        )


def _write(writer: gguf.GGUFWriter, tensors: Sequence[_Tensor]) -> None:
    for tensor in tensors:
        size = math.prod(gguf.quant_shape_to_byte_shape(tensor.stored.shape, tensor.kind))
        writer.add_tensor_info(tensor.name, tensor.stored.shape, np.dtype(np.float32), size, tensor.kind)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for tensor in tqdm(tensors, unit="tensor", leave=False, disable=None):
            writer.write_tensor_data(_quantised(tensor))
    finally:
        writer.close()


def in_rotary_order(rows: np.ndarray, heads: int) -> np.ndarray:
    """llama.cpp rotates adjacent pairs, Hugging Face the two halves. With no heads, nothing rotates."""
    return rows.reshape(heads, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape) if heads else rows


def _quantised(tensor: _Tensor) -> np.ndarray:
    rows = in_rotary_order(tensor.stored, tensor.rotary_heads)
    parts = (rows[first : first + _ROWS_AT_ONCE] for first in range(0, len(rows), _ROWS_AT_ONCE))
    return np.concatenate([gguf.quantize(_as_float32(part), tensor.kind) for part in parts])


def _as_float32(stored: np.ndarray) -> np.ndarray:
    if stored.dtype == np.uint16:  # bfloat16 is the upper half of a float32
        return (stored.astype(np.uint32) << 16).view(np.float32)
    return stored.astype(np.float32)
