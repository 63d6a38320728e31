"""A small text encoder on onnxruntime, which local embeddings run on."""

import json
import threading
import zlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from models.errors import ModelError, UnusableModelError

if TYPE_CHECKING:
    import numpy as np

MAX_TOKENS = 256
TOKENS_PER_BATCH = 1024  # larger batches are no faster on a CPU
ONNX_FILES = ("onnx/model.onnx", "model.onnx")
SAFETENSORS_FILE = "model.safetensors"
GRAPH_FORMAT = 3  # raise it whenever models/bert.py would build another graph


class _Loaded(NamedTuple):
    tokenizer: Any
    session: Any


class Encoder:
    """A model in a folder or on the hub. Nothing is read until the first call."""

    def __init__(
        self,
        model: str,
        weights: Sequence[str] = (*ONNX_FILES, SAFETENSORS_FILE),
        adapter: Path | None = None,
    ) -> None:
        self.model = model
        self._adapter = adapter
        self._weights = weights
        self._lock = threading.Lock()
        self._loaded: _Loaded | None = None

    @cached_property
    def _name(self) -> str:
        return f"{self.model}-{zlib.crc32(self._adapter.read_bytes()):x}" if self._adapter else self.model

    @property
    def identity(self) -> str:
        """The model's name, its adapter's checksum and, for a folder, the state of its weights."""
        if not Path(self.model).expanduser().is_dir():
            return self._name
        state = self._first_of(self._weights).stat()
        return f"{self.model} {state.st_size} {state.st_mtime_ns}"

    def run(self, texts: Sequence[str]) -> list["np.ndarray"]:
        """For each text, a vector for each token."""
        import numpy as np

        loaded = self._load()
        encodings = loaded.tokenizer.encode_batch(list(texts))
        wanted = {tensor.name for tensor in loaded.session.get_inputs()}
        outputs: dict[int, np.ndarray] = {}
        for batch in _batches([len(encoding.ids) for encoding in encodings]):
            ids, types, mask = np.zeros((3, len(batch), len(encodings[batch[-1]].ids)), np.int64)
            for row, at in enumerate(batch):
                length = len(encodings[at].ids)
                ids[row, :length], mask[row, :length] = encodings[at].ids, 1
            feed = {"input_ids": ids, "token_type_ids": types, "attention_mask": mask}
            result = loaded.session.run(None, {name: feed[name] for name in wanted})[0]
            for row, at in enumerate(batch):
                outputs[at] = result[row, mask[row] == 1]
        return [outputs[at] for at in range(len(texts))]

    def has_token(self, word: str) -> bool:
        return self._load().tokenizer.token_to_id(word) is not None

    def settings(self, filename: str) -> dict[str, Any]:
        """One of the model's JSON files; empty if it has none."""
        path = self._find([filename])
        return json.loads(path.read_bytes()) if path else {}

    def _first_of(self, filenames: Sequence[str]) -> Path:
        if not (path := self._find(filenames)):
            raise UnusableModelError(
                f"{self.model} holds no {' or '.join(filenames)}. Name a model's folder, or one on the hub."
            )
        return path

    def _find(self, filenames: Sequence[str]) -> Path | None:
        """None if the model has none of the files. A failed download raises an error instead."""
        folder = Path(self.model).expanduser()
        if folder.is_dir():
            return next((folder / name for name in filenames if (folder / name).is_file()), None)
        from models.hub import cached, fetch_optional

        paths = (get(self.model, name) for get in (cached, fetch_optional) for name in filenames)
        return next(filter(None, paths), None)

    def _load(self) -> _Loaded:
        with self._lock:
            if self._loaded is None:
                try:
                    self._loaded = _Loaded(self._tokenizer(), self._session())
                except (ModelError, ImportError):
                    raise
                except Exception as error:  # the three loaders share no error class
                    raise UnusableModelError(
                        f"{self.model} cannot be loaded: {error}. Delete its files and download it again."
                    ) from error
            return self._loaded

    def _tokenizer(self) -> Any:
        import tokenizers

        tokenizer = tokenizers.Tokenizer.from_file(str(self._first_of(["tokenizer.json"])))
        tokenizer.padding = None
        tokenizer.truncation = tokenizers.Truncation(MAX_TOKENS)
        return tokenizer.compile()

    def _session(self) -> Any:
        import onnxruntime

        weights = self._first_of(self._weights)
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # Idle threads would otherwise spin, and take the cores from the chat model.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        graph = self._converted(weights) if weights.name == SAFETENSORS_FILE else str(weights)
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def _converted(self, weights: Path) -> str | bytes:
        """Converting takes longer than all the rest of a search, so a hub model's graph is kept."""
        from models.hub import is_whole, weights_folder
        from models.weights import keep

        from_hub, revision = not Path(self.model).expanduser().is_dir(), weights.parent.name
        kept = weights_folder() / f"{self._name.replace('/', '--')}-{revision[:12]}-{GRAPH_FORMAT}.onnx"
        kept_weights = kept.with_suffix(".weights")
        if from_hub and is_whole(kept) and is_whole(kept_weights):
            return str(kept)
        from models.bert import move_weights_out, onnx_graph

        graph = onnx_graph(weights, self.settings("config.json"), MAX_TOKENS, self._adapter)
        whole = graph.SerializeToString()
        if from_hub:
            keep(kept_weights, move_weights_out(graph, kept_weights.name))
            keep(kept, graph.SerializeToString())
        return whole


def _batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Positions of texts of like length, shortest first, so that little work goes on padding."""
    batch: list[int] = []
    for at in sorted(range(len(lengths)), key=lengths.__getitem__):
        too_large = (len(batch) + 1) * lengths[at] > TOKENS_PER_BATCH
        if batch and (too_large or lengths[at] > 1.25 * lengths[batch[0]]):
            yield batch
            batch = []
        batch.append(at)
    if batch:
        yield batch
