"""Unpacks the table files in .zip and .gz archives, within the size limits."""

import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from data.errors import ShopError
from data.files import is_shops_file, is_shops_folder, starts_a_table
from data.reading import readers

BLOCK_BYTES = 64_000


def members(path: Path) -> list[str]:
    """The names of the table files inside."""
    readers.check_file(path)
    with _damage():
        if path.suffix.lower() == ".gz":
            names = [path.stem if PurePosixPath(path.stem).suffix[1:].isalpha() else f"{path.stem}.csv"]
        else:
            with zipfile.ZipFile(path) as archive:
                entries = {entry.filename: entry.file_size for entry in archive.infolist()}
            if len(entries) > readers.MAX_FOLDER_ENTRIES:
                raise ShopError(f"it holds more than the limit of {readers.MAX_FOLDER_ENTRIES:,} files.")
            names = sorted(filter(_may_be_a_table, entries))
            _check_size(path, sum(entries[name] for name in names))
        if len(names) > readers.MAX_FILES:
            raise ShopError(f"it holds more than the limit of {readers.MAX_FILES} table files. Split it.")
        return [name for name in names if _is_table(path, name)]


def unpack(path: Path, member: str, folder: Path) -> Path:
    """Unpacks a member under its bare file name, since its path could lead out of the folder."""
    target, size = folder / re.sub(r"[^\w.]", "_", PurePosixPath(member).name)[-60:], 0
    with target.open("wb") as file:
        for block in _blocks(path, member):
            size += len(block)
            _check_size(path, size)  # a .gz does not state its size
            file.write(block)
    return target


def _may_be_a_table(name: str) -> bool:
    *folders, file = name.split("/")
    is_known = file.lower().endswith((*readers.SUFFIXES, ".txt"))
    return is_known and is_shops_file(file) and all(is_shops_folder(f) or not f.strip(".") for f in folders)


def _is_table(path: Path, name: str) -> bool:
    if name.lower().endswith(".txt"):
        return starts_a_table(next(_blocks(path, name), b""))
    return name.lower().endswith(readers.SUFFIXES)


def _check_size(path: Path, size: int) -> None:
    if size > (limit := readers.unpacked_limit(path, readers.MAX_FILE_BYTES)):
        raise ShopError(
            f"it unpacks past its limit of {limit // 10**6:,} MB. Unpack it yourself if it is sound."
        )


def _blocks(path: Path, member: str) -> Iterator[bytes]:
    with _damage(), _opened(path, member) as file:
        yield from iter(lambda: file.read(BLOCK_BYTES), b"")


def _opened(path: Path, member: str) -> IO[bytes] | gzip.GzipFile:
    if path.suffix.lower() == ".gz":
        return gzip.open(path)
    with zipfile.ZipFile(path) as archive:  # the member keeps the file open
        return archive.open(member)


@contextmanager
def _damage() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, OSError, EOFError, RuntimeError, ValueError, zlib.error, lzma.LZMAError):
        raise ShopError("it is damaged or has a password. Download it again, or unpack it.") from None
