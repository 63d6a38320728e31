"""Where a shop's state is kept, and the error for a file there that cannot be used."""

from contextlib import AbstractContextManager
from hashlib import sha256
from pathlib import Path

from app.errors import UsageError
from app.settings import Settings
from data.storage import disk_errors, make_private_folder
from graph.errors import StorageError


def state_folder(settings: Settings) -> Path:
    """The shop's own folder under the home, for threads, notes and reports."""
    if not settings.shop.is_dir():
        raise UsageError(f"{settings.shop} is not a folder. Point --shop at the folder with your exports.")
    digest = sha256(bytes(settings.shop)).hexdigest()[:12]
    return private_folder(settings.home / "shops" / f"{settings.shop.name[:40]}-{digest}")


def private_folder(folder: Path) -> Path:
    with disk_errors(folder):
        make_private_folder(folder)
    return folder


def file_errors(path: Path) -> AbstractContextManager[None]:
    return disk_errors(path, StorageError)
