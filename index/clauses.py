"""What a shop's documents say that its tables depend on: the currency, and the clauses behind fields."""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from data.errors import ShopError
from data.files import file_version
from data.money import CURRENCY_OF_SIGN
from data.reading.numbers import CURRENCY
from index.documents import File
from index.store import Store

# The first answer waits for the currency, so only a few small documents are read for it.
MOST_DOCUMENTS, MOST_BYTES = 12, 300_000
_AMOUNT = re.compile(rf"(?<![A-Za-z])({CURRENCY}) ?\d|\d ?({CURRENCY})(?!\w| \d)")


def wording(text: str) -> str:
    """The text without line breaks and emphasis, which are no change of wording."""
    return " ".join(text.replace("*", "").split())


class Clauses:
    """Reads only the documents that it needs, and loads no model."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._cited: dict[str, tuple[dict[Path, tuple[int, ...]], str]] = {}  # file versions, and wording

    def still_says(self, source: str, text: str) -> bool:
        name = re.sub(r" p\. \d+$", "", source.partition(" > ")[0])
        versions, words = self._cited.get(name, ({}, ""))
        if not versions or any(file_version(path) != version for path, version in versions.items()):
            files = [file for file in self._files() if f"/{file.name}".endswith(f"/{name}")]
            words = wording(self._text_of(files))
            self._cited[name] = {file.path: file.state for file in files}, words
        return wording(text) in words

    def currency(self) -> str | None:
        """The currency of the documents' amounts, if there are several and nearly all agree."""
        small = [file for file in self._files() if file.state and file.state[0] <= MOST_BYTES]
        text = self._text_of(sorted(small, key=lambda file: file.state[0])[:MOST_DOCUMENTS])
        signs = Counter(CURRENCY_OF_SIGN.get(sign, sign) for sign in map("".join, _AMOUNT.findall(text)))
        return next((sign for sign, count in signs.items() if count >= max(2, 0.8 * signs.total())), None)

    def _files(self) -> list[File]:
        with suppress(ShopError):  # the tables still answer when there are too many documents
            return self._store.files()
        return []

    def _text_of(self, files: list[File]) -> str:
        return " ".join(passage.text for file in files for passage in self._store.document(file).passages)
