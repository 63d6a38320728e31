"""A thread's folder of files. No path leads out of it, and no writer overwrites another."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path, PurePosixPath

from filelock import FileLock
from pathspec import GitIgnoreSpec

from data.errors import ShopError
from data.storage import make_private_folder, write_atomically

EVERYTHING = ("**",)
MAX_FILE_BYTES = 20_000_000
MAX_FILES = 2000
MAX_PATH = 200
MAX_MATCHES = 100
LOCK_SECONDS = 30


class WorkspaceError(ShopError):
    """A path is not allowed or not there, or an edit does not fit the file."""


@dataclass(frozen=True)
class Workspace:
    """`readable` and `writable` are patterns as in .gitignore. What may be written may be read."""

    root: Path
    readable: Sequence[str] = EVERYTHING
    writable: Sequence[str] = EVERYTHING

    def list(self) -> list[str]:
        found = (Path(folder, name) for folder, _, names in os.walk(self.root) for name in names)
        paths = (path.relative_to(self.root).as_posix() for path in found if not path.is_symlink())
        return sorted(path for path in paths if _is_plain(path) and self._may_read(path))

    def glob(self, pattern: str) -> Sequence[str]:
        return [path for path in self.list() if _matches([pattern], path)]

    def grep(self, text: str, pattern: str = "**") -> Sequence[tuple[str, int, str]]:
        """The path, number and text of the first lines that hold these very words, in any case."""
        lines = (
            (path, number, line)
            for path in self.glob(pattern)
            for number, line in enumerate(self.read(path).splitlines(), 1)
            if text.casefold() in line.casefold()
        )
        return tuple(islice(lines, MAX_MATCHES))

    def exists(self, path: str) -> bool:
        return self._located(path).is_file()

    def read(self, path: str) -> str:
        return self.read_bytes(path).decode(errors="replace")

    def read_bytes(self, path: str) -> bytes:
        file = self._located(path)
        if not self._may_read(path):
            raise WorkspaceError(f"Reading {path} is not allowed. Allowed: {_listed(self.readable)}.")
        if not file.is_file():
            raise WorkspaceError(f"There is no file {path} in the workspace.")
        _check_size(path, file.stat().st_size)
        return file.read_bytes()

    def write(self, path: str, text: str) -> str:
        """Makes a new file and returns its path, which is numbered if another text has taken the name."""
        with self._locked_for(path):
            wanted = PurePosixPath(path)
            for number in count(2):
                if not self._located(path).exists() or self.read(path) == text:
                    break
                path = wanted.with_stem(f"{wanted.stem}-{number}").as_posix()
            if len(self.list()) >= MAX_FILES:
                raise WorkspaceError(f"The workspace is full: it holds at most {MAX_FILES:,} files.")
            self.save(path, text.encode())
        return path

    def edit(self, path: str, old: str, new: str) -> None:
        """Replaces the one place that holds `old`, so an edit made on a stale reading is refused."""
        with self._locked_for(path):
            text = self.read(path)
            if not old or text.count(old) != 1:
                raise WorkspaceError(
                    f"{path} holds that text {text.count(old)} times. Read it, and quote a unique part."
                )
            self.save(path, text.replace(old, new).encode())

    def save(self, path: str, content: bytes) -> None:
        """Replaces the file. For the workspace's owner: workers get `write` and `edit`."""
        file = self._writable(path)
        _check_size(path, len(content))
        try:
            write_atomically(file, content)
        except OSError as error:
            raise WorkspaceError(f"Can't write {path}: {error.strerror}.") from error

    @contextmanager
    def _locked_for(self, path: str) -> Iterator[None]:
        self._writable(path)
        make_private_folder(self.root)
        with FileLock(self.root / ".lock", mode=0o600, timeout=LOCK_SECONDS):
            yield

    def _may_read(self, path: str) -> bool:
        return _matches(self.readable, path) or _matches(self.writable, path)

    def _writable(self, path: str) -> Path:
        file = self._located(path)
        if not _matches(self.writable, path):
            raise WorkspaceError(f"Writing {path} is not allowed. Allowed: {_listed(self.writable)}.")
        return file

    def _located(self, path: str) -> Path:
        """Links are refused even where they stay inside, as they would get round the permissions."""
        root = self.root.resolve()
        if not _is_plain(path) or Path(os.path.realpath(root / path)) != root / path:
            raise WorkspaceError(
                f"{path[:MAX_PATH]!r} is not a path inside the workspace. Write one like notes/stock.md."
            )
        return root / path


def _is_plain(path: str) -> bool:
    """Whether a path is relative and has no hidden part, which rules out `..`, locks and temporary files."""
    parts_are_names = all(part and not part.startswith(".") for part in path.split("/"))
    is_portable = path.isprintable() and not {*path} & {*"\\:"}
    return parts_are_names and is_portable and len(path.encode()) <= MAX_PATH


def _matches(patterns: Sequence[str], path: str) -> bool:
    try:
        return GitIgnoreSpec.from_lines(patterns).match_file(path)
    except ValueError:
        raise WorkspaceError(f"{_listed(patterns)} is not a pattern. Write one like notes/*.md.") from None


def _check_size(path: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise WorkspaceError(f"{path} has {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}.")


def _listed(patterns: Sequence[str]) -> str:
    return ", ".join(patterns) or "nothing"
