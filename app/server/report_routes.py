"""Reports, which run as background jobs."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from zipfile import ZIP_DEFLATED, ZipFile

from fastapi import APIRouter, Response
from pydantic import BaseModel

from app.server.downloads import attachment
from app.server.outline import Node, outline
from app.server.problems import RefusedError
from app.server.services import Computing, Services
from app.server.thread_routes import QuestionText
from app.store.jobs import Job, Jobs
from graph.report.stored import MARKDOWN, Version, document_in, stored_report
from tools.evidence import Evidence
from tools.workspace import Workspace

routes = APIRouter(prefix="/api/jobs", tags=["reports"])


class JobRequest(BaseModel, extra="forbid"):
    request: QuestionText


class Report(BaseModel):
    content: list[Node | str]
    evidence: list[Evidence]


@routes.get("")
def list_jobs(services: Computing) -> list[Job]:
    """The latest first."""
    return services.jobs.list()


@routes.post("", status_code=202)
def start_job(asked: JobRequest, services: Computing) -> Job:
    """Starts a report. It goes on if the server stops."""
    with _room_for(None, services) as jobs:
        return jobs.launch(jobs.submit(asked.request).id)


@routes.get("/{job}")
def read_job(job: str, services: Computing) -> Job:
    return services.jobs.show(job)


@routes.delete("/{job}", status_code=204)
def delete_job(job: str, services: Computing) -> None:
    services.jobs.delete(job)


@routes.post("/{job}/requests", status_code=202)
def instruct_job(job: str, asked: JobRequest, services: Computing) -> Job:
    """Asks for a change, such as "Add top customers", whether the job is running or finished."""
    with _room_for(job, services) as jobs:
        return jobs.instruct(job, asked.request)


@routes.delete("/{job}/requests")
def discard_requests(job: str, services: Computing) -> Job:
    """Stops the job, and drops the requests that it has not carried out."""
    return services.jobs.discard(job)


@routes.get("/{job}/versions")
def list_versions(job: str, services: Computing) -> list[Version]:
    """The latest first, which is the report as it stands."""
    return list(services.jobs.versions(job))


@routes.post("/{job}/versions/{version}/restore")
def restore_version(job: str, version: int, services: Computing) -> Job:
    return services.jobs.restore(job, version)


@routes.post("/{job}/resume", status_code=202)
def resume_job(job: str, services: Computing) -> Job:
    with _room_for(job, services) as jobs:
        return jobs.launch(jobs.reopen(job).id)


@routes.post("/{job}/cancel")
def cancel_job(job: str, services: Computing) -> Job:
    return services.jobs.cancel(job)


@routes.get("/{job}/report")
def read_report(job: str, services: Computing) -> Report:
    """The report as a tree of text, with the evidence that it cites."""
    workspace = services.jobs.folder(job).workspace
    if not (stored := stored_report(workspace)):
        raise RefusedError(404, "That job has no report yet.")
    return Report(content=outline(document_in(workspace)), evidence=stored.evidence)


@routes.get("/{job}/markdown", response_class=Response)
def read_markdown(job: str, services: Computing) -> Response:
    """A zip of report.md and the charts that it shows."""
    workspace, content = services.jobs.folder(job).workspace, io.BytesIO()
    text = _file(workspace, MARKDOWN)
    with ZipFile(content, "w", ZIP_DEFLATED) as archive:
        archive.writestr(MARKDOWN, text)
        for path in workspace.list():
            if path.startswith("charts/") and f"({path})".encode() in text:
                archive.writestr(path, workspace.read_bytes(path))
    return attachment(content.getvalue(), "report.zip")


@routes.get("/{job}/files/{path:path}", response_class=Response)
def read_file(job: str, path: str, services: Computing) -> Response:
    """A file of the job's workspace, such as report.html or report.md, as a download."""
    return attachment(_file(services.jobs.folder(job).workspace, path), PurePosixPath(path).name)


@contextmanager
def _room_for(job: str | None, services: Services) -> Iterator[Jobs]:
    with services.launching:
        others = [j for j in services.jobs.list() if j.status in ("queued", "running") and j.id != job]
        if len(others) >= services.limits.jobs:
            raise RefusedError(429, "Too many reports are being written. Wait for one, or cancel one.")
        yield services.jobs


def _file(workspace: Workspace, path: str) -> bytes:
    if path not in workspace.list():
        raise RefusedError(404, "That job has no such file.")
    return workspace.read_bytes(path)
