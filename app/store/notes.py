"""What a shop's team asked Storedesk to keep in mind, in one JSON file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from app.store.folders import file_errors
from data.storage import make_private_folder, write_atomically
from graph.errors import RequestError, StorageError

# Every note enters every planning prompt.
MAX_NOTES = 100
MAX_CHARACTERS = 300
LOCK_SECONDS = 10


class _Stored(BaseModel, strict=True):
    format: Literal[1] = 1
    notes: list[str] = []


class Notes:
    def __init__(self, path: Path) -> None:
        self.path = path

    def texts(self) -> list[str]:
        with file_errors(self.path):
            try:
                return _Stored.model_validate_json(self.path.read_bytes()).notes
            except FileNotFoundError:
                return []
            except ValidationError:
                raise StorageError(
                    f"{self.path} is damaged, or from a newer Storedesk. Mend it, or delete it to start anew."
                ) from None

    def add(self, text: str) -> None:
        text = " ".join(text.split())
        if not 0 < len(text) <= MAX_CHARACTERS:
            raise RequestError(
                f"A note holds 1 to {MAX_CHARACTERS} characters. Put longer rules in shop.toml."
            )
        with self._editing() as notes:
            if text in notes:
                return
            if len(notes) >= MAX_NOTES:
                raise RequestError(f"This shop already has {MAX_NOTES} notes. Forget one first.")
            notes.append(text)

    def forget(self, number: int) -> str:
        """Remove a note by its place in the list, counted from 1."""
        with self._editing() as notes:
            if not 1 <= number <= len(notes):
                raise RequestError(f"There is no note {number}: this shop has {len(notes)}.")
            return notes.pop(number - 1)

    def remove(self, text: str) -> None:
        with self._editing() as notes:
            notes[:] = [note for note in notes if note != text]

    def clear(self) -> None:
        with self._editing() as notes:
            notes.clear()

    @contextmanager
    def _editing(self) -> Iterator[list[str]]:
        with file_errors(self.path):
            make_private_folder(self.path.parent)
            with FileLock(self.path.with_suffix(".lock"), LOCK_SECONDS, mode=0o600):
                notes = self.texts()
                yield notes
                write_atomically(self.path, _Stored(notes=notes).model_dump_json(indent=2).encode())
