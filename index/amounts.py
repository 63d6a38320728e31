"""The currency of the amounts in a shop's documents, for exports that name none."""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from data.errors import ShopError
from data.reading.numbers import CURRENCY
from index.documents import content_of, find_files, read_document

MOST_READ = 12  # documents, the smallest first: this holds up the first answer
MOST_BYTES = 300_000
_AMOUNT = re.compile(rf"(?<![A-Za-z])({CURRENCY}) ?\d|\d ?({CURRENCY})(?!\w| \d)")
_CODES = {"$": "USD", "£": "GBP", "€": "EUR"}


def currency_in_documents(folder: Path, ignore: Path) -> str | None:
    """Only if there are several amounts, and nearly all have the same."""
    signs: Counter[str] = Counter()
    with suppress(ShopError, OSError):
        files = [file for file in find_files(folder, ignore) if file.state and file.state[0] <= MOST_BYTES]
        for file in sorted(files, key=lambda file: file.state[0])[:MOST_READ]:
            with suppress(ShopError, OSError):
                text = " ".join(p.text for p in read_document(file, content_of(file, folder)).passages)
                found = (before or after for before, after in _AMOUNT.findall(text))
                signs.update(_CODES.get(sign, sign) for sign in found)
    return next((sign for sign, count in signs.items() if count >= max(2, 0.8 * signs.total())), None)
