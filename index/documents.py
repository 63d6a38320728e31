"""Finds a shop's documents, and reads each into passages."""

import os
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from data.errors import ShopError
from data.files import file_version, is_shops_file, is_shops_folder, is_table_text
from index.passages import Block, Passage, split

MAX_DOCUMENTS = 5000
MAX_FILE_BYTES = 100_000_000
MAX_ENTRIES = 200_000  # files of any kind: past this, the folder is not a shop's
TEXT, HTML = {".md", ".markdown", ".txt"}, {".html", ".htm"}
READABLE = {".pdf", ".docx", *TEXT, *HTML}
UNSUPPORTED = {".doc", ".rtf", ".odt", ".pages", ".ppt", ".pptx"}


@dataclass(frozen=True)
class File:
    name: str  # relative to the shop folder, with forward slashes
    path: Path
    state: tuple[int, ...]  # changes whenever the content may have


class Document(BaseModel):
    passages: list[Passage] = []
    problem: str = ""  # why some or all of it is missing


def find_files(folder: Path, ignore: Path) -> list[File]:
    """The documents, and each folder that cannot be looked into, in a fixed order."""
    paths: list[Path] = []
    entries = 0
    closed: list[OSError] = []
    for root, folders, names in os.walk(folder, onerror=closed.append):
        inner = [Path(root, name) for name in folders if is_shops_folder(name)]
        folders[:] = [path.name for path in inner if path.resolve() != ignore.resolve()]
        paths += [path for path in inner if _is_outside(path, folder)]
        paths += [Path(root, name) for name in names if _is_document(Path(root, name))]
        entries += len(names) + len(folders)
        if len(paths) > MAX_DOCUMENTS or entries > MAX_ENTRIES:
            raise ShopError(
                f"{folder} holds over {MAX_DOCUMENTS:,} documents or {MAX_ENTRIES:,} files. "
                "Point --shop at a folder with only the shop's own."
            )
    paths += [Path(error.filename) for error in closed]
    return [File(_name(path, folder), path, file_version(path)) for path in sorted(paths)]


def _is_document(path: Path) -> bool:
    is_known = path.suffix.lower() in READABLE | UNSUPPORTED
    return is_known and is_shops_file(path.name) and not is_table_text(path)


def _is_outside(path: Path, folder: Path) -> bool:
    return path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(folder.resolve())


def _name(path: Path, folder: Path) -> str:
    return os.fsencode(path.relative_to(folder).as_posix()).decode(errors="replace")


def content_of(file: File, folder: Path) -> bytes:
    if file.path.suffix.lower() in UNSUPPORTED:
        raise ShopError("this format is not supported. Save it as DOCX or PDF.")
    if _is_outside(file.path, folder):
        raise ShopError("it is a link that leads out of the shop folder. Copy it in.")
    if not file.path.is_file():
        raise ShopError("it cannot be opened. Check that it exists, and its permissions.")
    if file.path.stat().st_size > MAX_FILE_BYTES:
        raise ShopError(f"it is over {MAX_FILE_BYTES // 10**6} MB. Split it.")
    return file.path.read_bytes()


def unreadable(file: File, cause: object) -> Document:
    return Document(problem=f"{file.name} was not read: {cause}")


def read_document(file: File, content: bytes) -> Document:
    suffix = file.path.suffix.lower()
    try:
        blocks, scanned = _blocks(suffix, content)
    except ShopError as error:
        return unreadable(file, error)
    except RecursionError:
        return unreadable(file, "its markup is nested hundreds deep. Save it as plain text.")
    except ImportError:
        raise
    except Exception:  # the parsers raise errors of many kinds on a damaged file
        kind = suffix[1:].upper()
        return unreadable(file, f"it is damaged, locked by a password, or not {kind}. Save it again.")
    pages = ", ".join(map(str, scanned[:10])) + (" and more" if scanned[10:] else "")
    problem = f"{file.name} has no text on p. {pages}. If that is a scan, run OCR on it." if scanned else ""
    return Document(passages=split(file.name, blocks), problem=problem)


def _blocks(suffix: str, content: bytes) -> tuple[list[Block], list[int]]:
    if suffix == ".pdf":
        from index.pdf import read_pdf

        return read_pdf(content)
    from index.markup import read_docx, read_html, read_text

    reader = read_text if suffix in TEXT else read_html if suffix in HTML else read_docx
    return reader(content), []
