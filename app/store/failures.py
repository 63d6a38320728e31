"""Turns a failure to read or save threads and notes into a message with a next step."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from data.storage import cannot_use, disk_errors
from graph.errors import StorageError


def file_errors(path: Path) -> AbstractContextManager[None]:
    return disk_errors(path, StorageError)


@contextmanager
def database_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise StorageError(cannot_use(path, str(error))) from error
    except sqlite3.DatabaseError as error:
        raise damaged_thread(path) from error


def damaged_thread(path: Path) -> StorageError:
    return StorageError(f"{path} is damaged. Delete that thread, or use another name.")
