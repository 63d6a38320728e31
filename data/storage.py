"""Writes files that only their owner can read, and that are never seen half written."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from data.errors import ShopError


class DiskError(ShopError):
    """Storedesk's home folder cannot be written. The file that was being read is not at fault."""


@contextmanager
def disk_errors(path: Path, kind: type[ShopError] = DiskError) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise kind(cannot_use(path, error.strerror or str(error))) from error


def cannot_use(path: Path, cause: str) -> str:
    return (
        f"Can't use {path}: {cause}. What was saved before is unharmed. "
        "Free some disk space, or set STOREDESK_HOME to a folder that you can write to."
    )


def make_private_folder(folder: Path) -> None:
    """Create the folder and any missing parents, each for its owner alone."""
    for path in reversed((folder, *folder.parents)):
        if not path.is_dir():
            path.mkdir(mode=0o700, exist_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    make_private_folder(path.parent)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
