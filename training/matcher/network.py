"""The matcher in torch: the frozen model of models/bert.py, with a low-rank change to each matrix."""

import json
from collections.abc import Sequence

import tokenizers
import torch
from torch import Tensor, nn
from torch.nn import functional

from models.bert import tensors_of
from models.encoder import MAX_TOKENS, SAFETENSORS_FILE
from models.hub import fetch
from models.matcher import MODEL
from training.network import FLOAT

RANK = 16
TEXTS_PER_BATCH = 24
MATRICES = ("qkv_weight", "dense_weight")


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.config = json.loads(fetch(MODEL, "config.json").read_bytes())
        self.tokenizer = tokenizers.Tokenizer.from_file(str(fetch(MODEL, "tokenizer.json")))
        self.tokenizer.padding, self.tokenizer.truncation = None, tokenizers.Truncation(MAX_TOKENS)
        self.tokenizer = self.tokenizer.compile()
        arrays = tensors_of(fetch(MODEL, SAFETENSORS_FILE), self.config, MAX_TOKENS)
        self.frozen = {name: torch.tensor(array) for name, array in arrays.items()}
        self.changes = nn.ParameterDict()
        for name, matrix in self.frozen.items():
            if name.startswith("encoder_layer") and name.endswith(MATRICES):
                self.frozen[name] = matrix.to(FLOAT)
                self.changes[f"{name}_down"] = torch.randn(len(matrix), RANK) / (3 * len(matrix)) ** 0.5
                self.changes[f"{name}_up"] = torch.zeros(RANK, matrix.shape[1])

    def forward(self, texts: Sequence[str]) -> Tensor:
        """A unit vector for each text. Texts of like length are read together."""
        ids = [torch.tensor(encoding.ids) for encoding in self.tokenizer.encode_batch(list(texts))]
        order = torch.tensor([len(row) for row in ids]).argsort()
        pooled = [self._pooled([ids[at] for at in batch]) for batch in order.split(TEXTS_PER_BATCH)]
        return functional.normalize(torch.cat(pooled)[order.argsort()])

    def _pooled(self, rows: list[Tensor]) -> Tensor:
        ids = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)
        real, width = ids >= 0, ids.shape[1]
        x = self.frozen["embeddings_word_embeddings_weight"][ids]
        x = self._norm(x + self.frozen["embeddings_position_embeddings_weight"][:width], "embeddings_")
        bias = self.frozen["distance_bias"][..., :width, :width].masked_fill(~real[:, None, None], -1e4)
        for layer in (f"encoder_layer_{n}_" for n in range(self.config["num_hidden_layers"])):
            qkv = self._linear(x, layer + "qkv").unflatten(2, (3, self.config["num_attention_heads"], -1))
            attended = functional.scaled_dot_product_attention(*qkv.float().permute(2, 0, 3, 1, 4), bias)
            mixed = self._linear(attended.transpose(1, 2).flatten(2), layer + "attention_output_dense")
            x = self._norm(x + mixed, layer + "attention_output_")
            wide = functional.gelu(self._linear(x, layer + "intermediate_dense"))
            x = self._norm(x + self._linear(wide, layer + "output_dense"), layer + "output_")
        return (x * real[..., None]).sum(1)

    def _linear(self, x: Tensor, name: str) -> Tensor:
        x, down, up = x.to(FLOAT), *(self.changes[f"{name}_weight_{h}"].to(FLOAT) for h in ("down", "up"))
        return x @ self.frozen[f"{name}_weight"] + (x @ down @ up + self.frozen[f"{name}_bias"].to(FLOAT))

    def _norm(self, x: Tensor, prefix: str) -> Tensor:
        weight, bias = (self.frozen[f"{prefix}LayerNorm_{kind}"] for kind in ("weight", "bias"))
        return functional.layer_norm(x, weight.shape, weight, bias, self.config["layer_norm_eps"])
