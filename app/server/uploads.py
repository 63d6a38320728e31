"""Adds a file, or the files of a zip, to a shop's folder. Only tables and documents ever get there."""

import filecmp
import re
import shutil
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Literal

from pydantic import BaseModel

from app.errors import UsageError
from app.views.outputs import numbered_paths
from data.files import is_shops_file, is_shops_folder
from data.reading import readers
from data.storage import make_private_folder
from index.documents import READABLE

Existing = Literal["ask", "replace", "keep"]

OWN_SHOP = "my-shop"  # under the home: where files go that are dropped on the sample shop
MAX_MEMBERS, MAX_NAME_BYTES = 200, 200
_TAKEN = ({*readers.SUFFIXES} - {*readers.UNSUPPORTED, ".zip"}) | READABLE
_KINDS = (
    "Storedesk takes tables (CSV, Excel, JSON, Parquet), documents (PDF, Word, text, HTML) and zips of them."
)


class Upload(BaseModel):
    added: list[str] = []  # as they are now named
    skipped: list[str] = []  # in a zip, and neither tables nor documents
    existing: list[str] = []  # names that other content has. If there are any, nothing was added


def checked_name(name: str) -> str:
    if PurePosixPath(name).suffix.lower() not in (*_TAKEN, ".zip"):
        raise UsageError(f"{name[:80]} was not added. {_KINDS}")
    if not _is_plain(name):
        raise UsageError(
            f"“{name[:80]}” can't be the name of a file in the shop. Rename it, and add it again."
        )
    return name


def _is_plain(name: str) -> bool:
    is_odd = re.search(r'[\x00-\x1f\x7f/\\:*?"<>|]', name) or PureWindowsPath(name).is_reserved()
    return not is_odd and is_shops_file(name) and len(name.encode()) <= MAX_NAME_BYTES


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A hidden folder on the shop's own disk, so that a file appears whole or not at all."""
    try:
        make_private_folder(folder)
        with tempfile.TemporaryDirectory(prefix=".upload-", dir=folder) as scratch:
            yield Path(scratch)
    except OSError as error:
        raise UsageError(f"The file can't be saved in {folder}: {error.strerror}.") from None


def add(staged: Path, folder: Path, existing: Existing, limit: int) -> Upload:
    """`limit` is the most bytes that a zip may unpack to."""
    upload = Upload()
    files = list(_unpacked(staged, upload, limit)) if staged.suffix.lower() == ".zip" else [staged]
    if not files:
        raise UsageError(f"{staged.name} holds nothing that can be added. {_KINDS}")
    clashing = [file for file in files if not _fits(file, folder / file.name)]
    if clashing and existing == "ask":
        return Upload(existing=[file.name for file in clashing])
    for file in files:
        places = numbered_paths(folder / file.name)
        target = next(place for place in places if existing == "replace" or _fits(file, place))
        upload.added.append(file.replace(target).name)
    return upload


def _fits(file: Path, target: Path) -> bool:
    return filecmp.cmp(file, target, shallow=False) if target.exists() else not target.is_symlink()


def _unpacked(archive: Path, upload: Upload, limit: int) -> Iterator[Path]:
    """Unpacks into one folder. Namesakes take their folder's name: 2025/orders.csv is 2025-orders.csv."""
    try:
        with zipfile.ZipFile(archive) as zipped:
            members = {m: PureWindowsPath(m.filename).parts for m in zipped.infolist() if not m.is_dir()}
            members = {m: tuple(part for part in parts if part != "..") for m, parts in members.items()}
            members = {m: parts for m, parts in members.items() if parts and all(map(is_shops_folder, parts))}
            # No more is read of a member than the size that it states.
            if len(members) > MAX_MEMBERS or sum(member.file_size for member in members) > limit:
                raise UsageError(f"A zip may hold {MAX_MEMBERS} files, of {limit // 10**6:,} MB in all.")
            uses = Counter(parts[-1].casefold() for parts in members.values())
            for member, parts in members.items():
                name = parts[-1] if uses[parts[-1].casefold()] == 1 else "-".join(parts)
                if not _is_plain(name) or PurePosixPath(name).suffix.lower() not in _TAKEN:
                    upload.skipped.append(name)
                    continue
                file = next(place for place in numbered_paths(archive.with_name(name)) if not place.exists())
                with zipped.open(member) as packed, file.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
                yield file
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise UsageError(f"{archive.name} is damaged or locked. Unzip it, and add its files.") from None
