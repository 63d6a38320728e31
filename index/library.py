"""A shop's documents, searchable and always current."""

import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from data.errors import ShopError
from index.documents import Document, File, content_of, find_files, read_document, unreadable
from index.passages import Hit, Passage
from index.store import Store, digest_of
from models.embeddings import Embedder

if TYPE_CHECKING:
    from index.ranking import Ranker

MAX_PASSAGES = 100_000
MAX_SEARCH_CHARACTERS = 4000


@dataclass(frozen=True)
class _Shelved:
    file: File
    document: Document


class Library:
    """Cheap to construct and thread-safe. Every call first looks for changed files."""

    def __init__(self, folder: Path, cache: Path, embedder: Embedder) -> None:
        self.folder = folder
        self._store = Store(cache)
        self._embedder = embedder
        self._lock = threading.RLock()
        self._shelf: dict[str, _Shelved] | None = None
        self._ranker: Ranker | None = None

    def passages(self) -> list[Passage]:
        """All of them, in reading order. Loads no model."""
        return [passage for document in self._documents().values() for passage in document.passages]

    @property
    def problems(self) -> list[str]:
        """A message for each file that could not be read in full. Loads no model."""
        return [document.problem for document in self._documents().values() if document.problem]

    def search(self, text: str, limit: int = 5) -> list[Passage]:
        """The nearest passages, best first, whether or not they answer."""
        return list(dict.fromkeys(hit.passage for hit in self.hits(text)))[:limit]

    def hits(self, text: str) -> tuple[Hit, ...]:
        """The nearest sentences, best first, each with the strength with which it answers."""
        text = " ".join(text[:MAX_SEARCH_CHARACTERS].split())
        with self._lock:
            documents = {name: found.passages for name, found in self._documents().items() if found.passages}
            if not documents or not any(map(str.isalnum, text)):
                return ()
            if self._ranker is None:
                from index.ranking import Ranker

                self._ranker = Ranker(documents, self._embedder, self._store)
            ranker = self._ranker
        return ranker.hits(text)

    def _documents(self) -> dict[str, Document]:
        with self._lock:
            before = self._shelf or {}
            shelf, passages = {}, 0
            for file in find_files(self.folder, ignore=self._store.folder):
                unchanged = file.name in before and before[file.name].file == file
                shelf[file.name] = before[file.name] if unchanged else _Shelved(file, self._read(file))
                passages += len(shelf[file.name].document.passages)
                if passages > MAX_PASSAGES:
                    raise ShopError(
                        f"The documents hold over {MAX_PASSAGES:,} passages. Move some out of {self.folder}."
                    )
            if shelf != self._shelf:
                self._store.keep_only(name for name in shelf if shelf[name].document.passages)
                self._shelf, self._ranker = shelf, None
            return {name: shelved.document for name, shelved in shelf.items()}

    def _read(self, file: File) -> Document:
        try:
            content = content_of(file, self.folder)
        except ShopError as error:
            return unreadable(file, error)
        except OSError as error:
            return unreadable(file, f"{error.strerror}. Check its permissions.")
        digest = digest_of(content)
        document = self._store.document(file.name, digest)
        if document is None:
            document = read_document(file, content)
            self._store.save_document(file.name, digest, document)
        return document
