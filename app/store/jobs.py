"""Long jobs on disk. A job is a thread of requests about one report, worked on by one process at a time."""

import json
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from threading import Thread
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, SecretStr, ValidationError

from app.limits import MAX_QUESTION, MAX_THREAD_NAME, checked_text
from app.settings import Settings
from app.store.folders import file_errors, state_folder
from data.storage import write_atomically
from graph.errors import NotFoundError, RequestError, StorageError, ThreadBusyError
from graph.report.stored import HTML, MARKDOWN, Version, restore, versions
from graph.report.todos import Todo
from models.usage import Usage
from tools.workspace import Workspace

FORMAT = 1
MAX_WAITING = 20
STARTING_SECONDS = 60  # after this, a process that has not taken up its job is given up on
STOPPING_SECONDS = 10
LOCK_SECONDS = 1  # outlasts another process that only looks whether the lock is held

Status = Literal["queued", "running", "done", "declined", "failed", "cancelled", "interrupted"]


class Job(BaseModel):
    format: int = FORMAT
    id: str
    request: str
    status: Status = "queued"
    stage: str = ""
    title: str = ""
    message: str = ""  # what came of the last request
    todos: list[Todo] = []
    waiting: list[str] = []  # requests that are not done, the current one first
    updated: str = ""
    usage: Usage = Usage()
    markdown: str = ""  # the report's path, once there is one
    html: str = ""


class JobFolder:
    """Only the lock's holder rewrites job.json. Other processes speak to it through files of their own."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.record = path / "job.json"
        self.cancelled = path / "cancelled"
        self.starting = path / "starting"
        self.workspace = Workspace(path / "files")

    def requests(self) -> dict[str, str]:
        """Those that are not done, by id, oldest first."""
        found = {}
        for path in sorted(self.path.glob("requests/*.txt")):
            with suppress(FileNotFoundError):  # done just now
                found[path.stem] = path.read_text(encoding="utf-8")
        return found

    def add_request(self, text: str) -> None:
        write_atomically(self.path / f"requests/{time.time_ns()}-{secrets.token_hex(2)}.txt", text.encode())

    def drop_request(self, id_: str) -> None:
        (self.path / f"requests/{id_}.txt").unlink(missing_ok=True)

    def save(self, job: Job) -> None:
        job.updated = datetime.now(UTC).isoformat(timespec="milliseconds")
        with file_errors(self.record):
            write_atomically(self.record, job.model_dump_json().encode())

    def settle(self, **changes: str) -> None:
        self.save(self.load().model_copy(update={"stage": "", "todos": [], **changes}))

    def load(self) -> Job:
        with file_errors(self.record):
            content = self.record.read_bytes()
        try:
            job = Job.model_validate_json(content)
        except ValidationError:
            raise StorageError(f"{self.record} is damaged. Delete that job, or use another name.") from None
        if job.format > FORMAT:
            raise StorageError(f"{self.record} was saved by a newer Storedesk. Upgrade to use that job.")
        return job

    @contextmanager
    def held(self, seconds: float = LOCK_SECONDS) -> Iterator[None]:
        """The operating system frees the lock of a process that is killed."""
        try:
            lock = FileLock(self.path / "job.lock", mode=0o600, thread_local=False).acquire(timeout=seconds)
        except Timeout:
            raise ThreadBusyError(
                "That job is running. `storedesk jobs` shows it, and can cancel it."
            ) from None
        with lock:
            yield

    def is_running(self, patience: float = 0.1) -> bool:
        with suppress(ThreadBusyError), self.held(patience):
            return False
        return True

    def is_starting(self) -> bool:
        with suppress(FileNotFoundError):
            return time.time() - self.starting.stat().st_mtime < STARTING_SECONDS
        return False


class Jobs:
    """One shop's jobs. Every method blocks on files, and none loads a graph or a model."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._root = state_folder(settings) / "reports"

    def submit(self, request: str, thread: str | None = None) -> Job:
        """Queues a request for `launch` or `run_job`. It replaces any request that was cancelled."""
        request = checked_text(request, "request", MAX_QUESTION)
        id_ = (
            secrets.token_hex(4) if thread is None else checked_text(thread, "thread's name", MAX_THREAD_NAME)
        )
        folder = self._place(id_)
        if not folder.record.exists():
            folder.save(Job(id=id_, request=request))
        return self._queue(id_, request)

    def launch(self, id_: str) -> Job:
        """Runs the job in a process of its own, which outlives this one."""
        folder = self.folder(id_)
        if not (folder.is_running() or folder.is_starting()):
            write_atomically(folder.starting, b"")
            _detach(self._settings, id_, folder.path / "log.txt")
        return self.show(id_)

    def instruct(self, id_: str, text: str) -> Job:
        """Carried out after the requests before it. A job that has stopped starts again."""
        self._queue(id_, checked_text(text, "instruction", MAX_QUESTION), needs_report=True)
        return self.launch(id_)

    def reopen(self, id_: str) -> Job:
        """Readies a stopped job for `launch` or `run_job`."""
        job = self.show(id_)
        if job.status not in ("failed", "cancelled", "interrupted"):
            raise RequestError(f"Job {id_} is {job.status}, so there is nothing to resume.")
        self.folder(id_).cancelled.unlink(missing_ok=True)
        return job

    def cancel(self, id_: str) -> Job:
        """Finished tasks are kept for `resume`."""
        job, folder = self.show(id_), self.folder(id_)
        if not job.waiting:
            raise RequestError(f"Job {id_} is {job.status}, so there is nothing to cancel.")
        write_atomically(folder.cancelled, b"")
        folder.is_running(STOPPING_SECONDS)
        return self.show(id_)

    def discard(self, id_: str) -> Job:
        """Stops the job, and drops the requests that are not done. The report stays as it is."""
        if not self.show(id_).waiting:
            raise RequestError(f"Job {id_} has no request waiting, so there is nothing to discard.")
        folder = self.folder(id_)
        write_atomically(folder.cancelled, b"")
        with folder.held(STOPPING_SECONDS):
            for request in folder.requests():
                folder.drop_request(request)
            folder.starting.unlink(missing_ok=True)
            status = "done" if folder.workspace.exists(MARKDOWN) else "declined"
            folder.settle(status=status, message="Discarded what was waiting.")
        return self.show(id_)

    def versions(self, id_: str) -> Sequence[Version]:
        """The latest first, which is the report as it stands."""
        return versions(self.folder(id_).workspace)

    def restore(self, id_: str, version: int) -> Job:
        """Makes a new version that is a copy of an earlier one, so nothing is lost."""
        folder = self.folder(id_)
        with folder.held():
            if folder.requests() and not folder.cancelled.exists():
                raise RequestError(f"Job {id_} has requests waiting. Resume it, or discard them, first.")
            report = restore(version, folder.workspace)
            said = f"Restored version {version}."
            folder.settle(status="done", message=said, title=report.title, request=report.request)
        return self.show(id_)

    def delete(self, id_: str) -> None:
        folder = self.folder(id_)
        with folder.held():
            shutil.rmtree(folder.path)

    def show(self, id_: str) -> Job:
        return _current(self.folder(id_))

    def list(self) -> list[Job]:
        """The latest first."""
        found = []
        for record in self._root.glob("*/job.json"):
            # One bad file must not hide the other jobs; showing it names the fault.
            with suppress(StorageError):
                found.append(_current(JobFolder(record.parent)))
        return sorted(found, key=lambda job: job.updated, reverse=True)

    def folder(self, id_: str) -> JobFolder:
        folder = self._place(id_)
        if not folder.record.exists():
            raise NotFoundError(
                f"This shop has no job {id_[:MAX_THREAD_NAME]!r}. `storedesk jobs` lists them."
            )
        return folder

    def _place(self, id_: str) -> JobFolder:
        """Hashed, since a name may hold anything, and some file systems ignore case."""
        return JobFolder(self._root / sha256(id_.encode(errors="replace")).hexdigest()[:16])

    def _queue(self, id_: str, text: str, needs_report: bool = False) -> Job:
        """Drops cancelled requests, but for one asked again, or one whose report `text` is to change."""
        folder = self.folder(id_)
        if folder.cancelled.exists():
            is_unwritten = needs_report and not folder.workspace.exists(MARKDOWN)
            for old, asked in list(folder.requests().items())[is_unwritten:]:
                if asked != text:
                    folder.drop_request(old)
        waiting = self.show(id_).waiting
        if len(waiting) >= MAX_WAITING:
            raise RequestError(f"Job {id_} already has {MAX_WAITING} requests waiting. Let it catch up.")
        with file_errors(folder.path):
            if text not in waiting:
                folder.add_request(text)
            folder.cancelled.unlink(missing_ok=True)
        return self.show(id_)


def _current(folder: JobFolder) -> Job:
    """The job's record, with the status that its lock and marker files show."""
    starting, running = folder.is_starting(), folder.is_running()
    job = folder.load()
    job.waiting = list(folder.requests().values())
    if running:
        job.status = "running"
    elif job.waiting:
        stopped: Status = "failed" if job.status == "failed" else "interrupted"
        job.status = "cancelled" if folder.cancelled.exists() else "queued" if starting else stopped
        for todo in job.todos:
            todo.status = "pending" if todo.status == "in_progress" else todo.status
    if folder.workspace.exists(MARKDOWN):
        job.markdown, job.html = (str(folder.workspace.root / name) for name in (MARKDOWN, HTML))
    return job


def _detach(settings: Settings, id_: str, log: Path) -> None:
    """The settings go by pipe, as they hold keys. With -P, no module of the user's shadows ours."""
    order = json.dumps(
        {"job": id_, "settings": settings.model_dump()},
        default=lambda value: value.get_secret_value() if isinstance(value, SecretStr) else str(value),
    )
    write_atomically(log, b"")
    with log.open("ab") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "app.commands.background"],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    assert process.stdin
    with process.stdin:
        process.stdin.write(order.encode())
    Thread(target=process.wait, daemon=True).start()  # a server would otherwise collect zombies
