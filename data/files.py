"""What tables and documents share: which entries of a folder are the shop's, and when a file has changed."""

import csv
import io
from functools import lru_cache
from pathlib import Path

_NOT_THE_SHOPS = ("node_modules", "__pycache__", "__MACOSX", "site-packages", "venv")


def is_shops_folder(name: str) -> bool:
    return not name.startswith(".") and name not in _NOT_THE_SHOPS


def is_shops_file(name: str) -> bool:
    """False for a hidden file, and for the lock file that Word and Excel keep beside an open one."""
    return not name.startswith((".", "~$"))


def file_version(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    # The change time catches an edit that keeps both the size and the modification time.
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def is_table_text(path: Path) -> bool:
    """Whether a .txt file is a tab-separated table, as Amazon's reports are, and so no document."""
    return path.suffix.lower() == ".txt" and path.is_file() and _is_tabbed(path, file_version(path))


@lru_cache(maxsize=8192)
def _is_tabbed(path: Path, _version: object) -> bool:
    try:
        with path.open("rb") as file:
            return starts_a_table(file.read(64_000))
    except OSError:
        return False


def starts_a_table(start: bytes) -> bool:
    """A row of short names with tabs between them, and rows of about that width under it."""
    # Tabs and line ends are the same bytes in every encoding, once zeros and the byte order mark are gone.
    text = io.StringIO(start.replace(b"\0", b"").decode("latin-1").lstrip("ÿþï»¿"), newline="")
    rows = [row for row in csv.reader(text, delimiter="\t") if "".join(row).strip()]
    header = next((row for row in rows if row[1:]), [""])
    names = [name for name in header if name.strip()]
    if len(names) < max(2, 0.75 * len(header)) or any(len(name) > 100 for name in names):
        return False
    full = [row for row in rows if len(row) > max(1, len(header) / 2)]
    if len(names) == 2:  # a numbered list or a glossary has two columns too
        return len(full) == len(rows) > 2 and all(len("".join(row).split()) <= 6 for row in rows)
    return len(full) >= 0.8 * len(rows) and (len(full) > 1 or len(names) > 4)
