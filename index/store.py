"""What was read and embedded, kept a file at a time, so that an edit or a killed build costs little."""

import hashlib
import io
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from data.storage import disk_errors, write_atomically
from index.documents import Document

FORMAT = 2  # raise it whenever a document would be read into different passages
SAME_MODEL_COSINE = 0.99  # a server's vectors vary a little from call to call


@dataclass(frozen=True)
class Model:
    """What made some vectors. A server may put another model behind the same name: the probe shows it."""

    identity: str
    probe: np.ndarray  # its vector for a fixed text


class _Stored(BaseModel):
    format: int
    digest: str
    document: Document


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


class Store:
    """Anything missing, stale or damaged reads as absent, and so is made again."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def document(self, name: str, digest: str) -> Document | None:
        try:
            stored = _Stored.model_validate_json(self._path(name, ".json").read_bytes())
        except (OSError, ValidationError):
            return None
        return stored.document if (stored.format, stored.digest) == (FORMAT, digest) else None

    def save_document(self, name: str, digest: str, document: Document) -> None:
        stored = _Stored(format=FORMAT, digest=digest, document=document)
        self._write(self._path(name, ".json"), stored.model_dump_json(exclude_defaults=True).encode())

    def vectors(self, name: str, model: Model) -> dict[str, np.ndarray]:
        """The file's vectors from this model, by the digest of the text that each stands for."""
        try:
            with self._path(name, ".npz").open("rb") as file, np.load(file, allow_pickle=False) as stored:
                if stored["format"] != FORMAT or stored["model"] != model.identity:
                    return {}
                if stored["probe"] @ model.probe < SAME_MODEL_COSINE:  # a ValueError if their sizes differ
                    return {}
                return dict(zip(stored["digests"].tolist(), stored["vectors"], strict=True))
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return {}

    def save_vectors(self, name: str, model: Model, vectors: Mapping[str, np.ndarray]) -> None:
        buffer = io.BytesIO()
        np.savez(
            buffer,
            format=FORMAT,
            model=model.identity,
            probe=model.probe,
            digests=list(vectors),
            vectors=np.stack(list(vectors.values())),
        )
        self._write(self._path(name, ".npz"), buffer.getvalue())

    def keep_only(self, names: Iterable[str]) -> None:
        """A deleted document leaves no copy behind."""
        kept = {self._path(name, "").name for name in names}
        for path in self.folder.glob("document-*"):
            if path.suffix in (".json", ".npz") and path.stem not in kept:
                with disk_errors(self.folder):
                    path.unlink(missing_ok=True)

    def _write(self, path: Path, content: bytes) -> None:
        with disk_errors(self.folder):
            write_atomically(path, content)

    def _path(self, name: str, suffix: str) -> Path:
        return self.folder / f"document-{digest_of(name.encode())}{suffix}"
