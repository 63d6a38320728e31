"""Checks that the words which a field was written against are still in their document."""

import re
from pathlib import Path

from data.errors import ShopError
from data.files import file_version
from index.documents import content_of, find_files, read_document


def wording(text: str) -> str:
    """Line breaks and emphasis are no change of wording."""
    return " ".join(text.replace("*", "").split())


class Clauses:
    """Reads only the documents that are cited, and again only once they change."""

    def __init__(self, folder: Path, ignore: Path) -> None:
        self._folder, self._ignore = folder, ignore
        self._read: dict[str, tuple[dict[Path, tuple[int, ...]], str]] = {}

    def stands(self, source: str, text: str) -> bool:
        name = re.sub(r" p\. \d+$", "", source.partition(" > ")[0])
        versions, words = self._read.get(name, ({}, ""))
        if not versions or any(file_version(path) != version for path, version in versions.items()):
            files = [f for f in find_files(self._folder, self._ignore) if f"/{f.name}".endswith(f"/{name}")]
            try:
                documents = [read_document(file, content_of(file, self._folder)) for file in files]
            except (ShopError, OSError):
                return False
            words = wording(" ".join(passage.text for document in documents for passage in document.passages))
            self._read[name] = {file.path: file.state for file in files}, words
        return wording(text) in words
