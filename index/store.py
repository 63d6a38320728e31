"""Keeps each document's passages in the cache, so that a file is parsed only when it has changed."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from data.errors import ShopError
from data.storage import disk_errors, write_atomically
from index.documents import Document, File, content_of, find_files, read_document, unreadable

FORMAT = 2  # raise it whenever a document would be read into different passages


class _Stored(BaseModel):
    format: int
    digest: str
    document: Document


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


class Store:
    """A cache entry that is missing, stale or damaged is made again."""

    def __init__(self, shop_folder: Path, cache: Path) -> None:
        self._shop_folder, self._cache = shop_folder, cache

    def files(self) -> list[File]:
        return find_files(self._shop_folder, ignore=self._cache)

    def document(self, file: File) -> Document:
        try:
            content = content_of(file, self._shop_folder)
        except ShopError as error:
            return unreadable(file, error)
        except OSError as error:
            return unreadable(file, f"{error.strerror}. Check its permissions.")
        path, digest = self.path(file.name, ".json"), digest_of(content)
        with suppress(OSError, ValidationError):
            stored = _Stored.model_validate_json(path.read_bytes())
            if (stored.format, stored.digest) == (FORMAT, digest):
                return stored.document
        stored = _Stored(format=FORMAT, digest=digest, document=read_document(file, content))
        self.write(path, stored.model_dump_json(exclude_defaults=True).encode())
        return stored.document

    def keep_only(self, names: Iterable[str]) -> None:
        """Removes the passages and vectors of every other document, such as one that was deleted."""
        kept = {self.path(name, "").name for name in names}
        for path in self._cache.glob("document-*"):
            if path.suffix in (".json", ".npz") and path.stem not in kept:
                with disk_errors(self._cache):
                    path.unlink(missing_ok=True)

    def write(self, path: Path, content: bytes) -> None:
        with disk_errors(self._cache):
            write_atomically(path, content)

    def path(self, name: str, suffix: str) -> Path:
        return self._cache / f"document-{digest_of(name.encode())}{suffix}"
