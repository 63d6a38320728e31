"""An ONNX graph for a BERT or MPNet model that is published as safetensors, so that it runs without torch."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.parser
from safetensors.numpy import load_file

from models.errors import UnusableModelError

Tensors = dict[str, np.ndarray]

BLOCK = 128  # weights that share one scale, when stored in eight bits
GRAPH = """
<ir_version: 9, opset_import: ["": 20, "com.microsoft": 1]>
bert (int64[B, T] input_ids, int64[B, T] attention_mask) => (float[B, T, N] output) {{
ids = Cast<to = 6>(input_ids)
types = Sub(ids, ids)
mask = Cast<to = 6>(attention_mask)
x0, lengths = com.microsoft.EmbedLayerNormalization<epsilon = {epsilon}>(
    ids, types, embeddings_word_embeddings_weight, embeddings_position_embeddings_weight,
    embeddings_token_type_embeddings_weight, embeddings_LayerNorm_weight, embeddings_LayerNorm_bias, mask)
width = Shape<start = 1>(input_ids)
ends = Concat<axis = 0>(width, width)
starts = Sub(ends, ends)
axes = Constant<value = int64[2] {{2, 3}}>()
bias = Slice(distance_bias, starts, ends, axes)
{layers}
output = Identity(x{last})
}}"""
LAYER = """
qkv{n} = MatMul(x{n}, {w}qkv_weight)
q{n}, k{n}, v{n} = Split<axis = 2, num_outputs = 3>(qkv{n})
attended{n} = com.microsoft.MultiHeadAttention<num_heads = {heads}>(q{n}, k{n}, v{n}, {w}qkv_bias, mask, bias)
mixed{n} = MatMul(attended{n}, {w}attention_output_dense_weight)
half{n} = com.microsoft.SkipLayerNormalization<epsilon = {epsilon}>(mixed{n}, x{n},
    {w}attention_output_LayerNorm_weight, {w}attention_output_LayerNorm_bias, {w}attention_output_dense_bias)
wide{n} = MatMul(half{n}, {w}intermediate_dense_weight)
active{n} = com.microsoft.BiasGelu(wide{n}, {w}intermediate_dense_bias)
narrow{n} = MatMul(active{n}, {w}output_dense_weight)
x{next} = com.microsoft.SkipLayerNormalization<epsilon = {epsilon}>(narrow{n}, half{n},
    {w}output_LayerNorm_weight, {w}output_LayerNorm_bias, {w}output_dense_bias)
"""
MPNET_NAMES = {
    "attn_q": "self_query",
    "attn_k": "self_key",
    "attn_v": "self_value",
    "attn_o": "output_dense",
    "attention_LayerNorm": "attention_output_LayerNorm",
}


def onnx_graph(weights: Path, config: dict[str, Any], tokens: int, adapter: Path | None) -> onnx.ModelProto:
    """A graph that gives a vector for each token. With an adapter, its matrices are in eight bits."""
    tensors, layers = tensors_of(weights, config, tokens), config["num_hidden_layers"]
    shared = {"heads": config["num_attention_heads"], "epsilon": f"{config['layer_norm_eps']:.20f}"}
    body = "".join(LAYER.format(n=n, next=n + 1, w=f"encoder_layer_{n}_", **shared) for n in range(layers))
    model = onnx.parser.parse_model(GRAPH.format(layers=body, last=layers, **shared))
    if adapter:
        changes = load_file(adapter)
        for node in model.graph.node:
            if node.op_type == "MatMul":
                down, up = (changes[f"{node.input[1]}_{half}"].astype(np.float32) for half in ("down", "up"))
                _in_eight_bits(node, tensors[node.input[1]] + down @ up, tensors)
    used = {name for node in model.graph.node for name in node.input}
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(tensor, name) for name, tensor in tensors.items() if name in used
    )
    return model


def move_weights_out(model: onnx.ModelProto, filename: str) -> bytes:
    """Returns the content for `filename`, at which the graph then points. onnxruntime maps such a file."""
    weights = bytearray()
    for tensor in model.graph.initializer:
        onnx.external_data_helper.set_external_data(tensor, filename, len(weights), len(tensor.raw_data))
        weights += tensor.raw_data
        tensor.ClearField("raw_data")
    return bytes(weights)


def _in_eight_bits(node: onnx.NodeProto, matrix: np.ndarray, tensors: Tensors) -> None:
    name, (inputs, outputs) = node.input[1], matrix.shape
    blocks = matrix.T.reshape(outputs, -1, BLOCK)
    scales = np.abs(blocks).max(axis=2) / 127
    tensors[name] = (np.round(blocks / scales[..., None]) + 128).astype(np.uint8)
    tensors[f"{name}_scales"] = scales
    sizes: dict[str, Any] = {"K": inputs, "N": outputs, "bits": 8, "block_size": BLOCK, "accuracy_level": 4}
    given = [*node.input, f"{name}_scales"]
    node.CopyFrom(onnx.helper.make_node("MatMulNBits", given, node.output, domain="com.microsoft", **sizes))


def tensors_of(weights: Path, config: dict[str, Any], tokens: int) -> Tensors:
    """The weights under the graph's names: matrices as input by output, attention's three side by side."""
    if config.get("model_type") not in ("bert", "mpnet") or config.get("hidden_act") != "gelu":
        raise UnusableModelError(
            f"{weights} is not a BERT or MPNet model. Choose one, or one with an onnx/model.onnx file."
        )
    tensors = {}
    for name, tensor in load_file(weights).items():
        name = name.removeprefix("bert.").replace(".", "_")
        for theirs, ours in MPNET_NAMES.items():
            name = name.replace(theirs, ours)
        tensors[name] = (tensor.T if name.endswith("dense_weight") else tensor).astype(np.float32, copy=False)
    for layer in (f"encoder_layer_{n}_" for n in range(config["num_hidden_layers"])):
        for kind in ("weight", "bias"):
            parts = [
                tensors.pop(f"{layer}attention_self_{part}_{kind}") for part in ("query", "key", "value")
            ]
            tensors[f"{layer}qkv_{kind}"] = np.concatenate(parts).T
    by_distance = np.zeros((32, config["num_attention_heads"]), np.float32)
    if config["model_type"] == "mpnet":  # it has no token types, and counts positions from 2
        by_distance = tensors["encoder_relative_attention_bias_weight"]
        positions = "embeddings_position_embeddings_weight"
        tensors[positions] = tensors[positions][2:]
        tensors["embeddings_token_type_embeddings_weight"] = np.zeros_like(tensors[positions][:1])
    return tensors | {"distance_bias": by_distance[_distance_buckets(tokens)].transpose(2, 0, 1)[None]}


def _distance_buckets(tokens: int) -> np.ndarray:
    """MPNet's 16 classes of distance each way: one for each up to 8, then ever wider up to 128."""
    ahead = np.arange(tokens) - np.arange(tokens)[:, None]
    far = 8 + (2 * np.log2(np.maximum(abs(ahead), 8) / 8)).astype(int)
    return 16 * (ahead > 0) + np.where(abs(ahead) < 8, abs(ahead), np.minimum(far, 15))
