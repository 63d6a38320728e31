"""A shop's documents, searchable and always current."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from data.errors import ShopError
from index.documents import Document, File
from index.passages import Hit, Passage
from index.store import Store
from models.embeddings import Embedder

if TYPE_CHECKING:
    from index.ranking import Ranker

MAX_PASSAGES = 100_000
MAX_SEARCH_CHARACTERS = 4000


class Library:
    """Cheap to construct and thread-safe. Every call first looks for changed files."""

    def __init__(self, folder: Path, cache: Path, embedder: Embedder) -> None:
        self.folder = folder
        self._store = Store(folder, cache)
        self._embedder = embedder
        self._lock = threading.RLock()
        self._read: dict[File, Document] | None = None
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
            if self._ranker is None or self._ranker.documents != documents:
                from index.ranking import Ranker

                self._ranker = Ranker(documents, self._embedder, self._store, self._ranker)
            ranker = self._ranker
        return ranker.hits(text)

    def _documents(self) -> dict[str, Document]:
        with self._lock:
            before, read, passages = self._read or {}, {}, 0
            for file in self._store.files():
                read[file] = before.get(file) or self._store.document(file)
                passages += len(read[file].passages)
                if passages > MAX_PASSAGES:
                    raise ShopError(
                        f"The documents hold over {MAX_PASSAGES:,} passages. Move some out of {self.folder}."
                    )
            if read != self._read:
                self._store.keep_only(file.name for file in read if read[file].passages)
                self._read = read
            return {file.name: document for file, document in read.items()}
