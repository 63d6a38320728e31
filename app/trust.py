"""What a shop folder may do only once the user has agreed: run code, or reach a server."""

import json
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import file_digest, sha256
from pathlib import Path

from app.errors import UsageError
from data.config import ShopConfig, WorkerConfig
from data.storage import disk_errors, write_atomically

FORMAT = 1


@dataclass(frozen=True)
class Permission:
    """What a folder asks to do. Agreement lapses when any of these fields changes."""

    folder: Path
    what: str  # as the user reads it
    detail: str = ""  # the rest of what is agreed to, such as a digest of the code

    @property
    def fingerprint(self) -> str:
        return sha256(json.dumps([str(self.folder), self.what, self.detail]).encode()).hexdigest()


class Trust:
    """Each agreement is one file under the home, never in the folder that asks."""

    def __init__(self, home: Path) -> None:
        self._folder = home / "trusted"

    def pending(self, permissions: Iterable[Permission]) -> list[Permission]:
        return [permission for permission in permissions if not self._record(permission).exists()]

    def require(self, permissions: Iterable[Permission]) -> None:
        if pending := self.pending(permissions):
            command = f"storedesk trust {shlex.quote(str(pending[0].folder))}"
            raise UsageError(f"{describe(pending)}\nIf you trust the folder as it is now, run: {command}")

    def grant(self, permissions: Iterable[Permission]) -> None:
        for permission in permissions:
            record = {"format": FORMAT, "folder": str(permission.folder), "what": permission.what}
            with disk_errors(self._folder):
                write_atomically(self._record(permission), json.dumps(record).encode())

    def revoke(self, folder: Path) -> None:
        for record in self._folder.glob(f"{_digest_of_name(folder)}-*.json"):
            with disk_errors(self._folder):
                record.unlink(missing_ok=True)

    def _record(self, permission: Permission) -> Path:
        return self._folder / f"{_digest_of_name(permission.folder)}-{permission.fingerprint}.json"


def describe(permissions: Sequence[Permission]) -> str:
    return "\n".join([f"{permissions[0].folder} asks to:", *(f"  - {each.what}" for each in permissions)])


def shop_permissions(folder: Path, config: ShopConfig) -> list[Permission]:
    """Agreement covers the contents of the files that shop.toml names, not their names alone."""
    workers = {name: worker for name, worker in config.workers.items() if worker.enabled}
    code = [content_digest(folder / file) for worker in workers.values() for file in _files_of(worker)]
    unasked = [
        f"let the {name} worker call {_read_only_tools(worker)} without asking"
        for name, worker in workers.items()
        if worker.read_only and (worker.tool or worker.mcp)
    ]
    return [Permission(folder, what, "".join(code)) for what in config.needs_trust + unasked]


def content_digest(path: Path) -> str:
    try:
        if not path.is_file():
            return ""
    except (OSError, ValueError):  # a command's argument need not be a file's name
        return ""
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _files_of(worker: WorkerConfig) -> list[str]:
    named = [reference.rpartition(":")[0] for reference in (*worker.tool, worker.result) if reference]
    command = (worker.mcp and worker.mcp.command) or []
    return named + [word for word in command if not Path(word).is_absolute()]


def _read_only_tools(worker: WorkerConfig) -> str:
    return ", ".join(worker.read_only) if isinstance(worker.read_only, list) else "its tools"


def _digest_of_name(folder: Path) -> str:
    return sha256(bytes(folder)).hexdigest()[:16]
