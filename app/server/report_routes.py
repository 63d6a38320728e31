"""Reports, which run as background jobs."""

import io
from collections.abc import Callable
from pathlib import PurePosixPath
from zipfile import ZIP_DEFLATED, ZipFile

from fastapi import APIRouter, Response
from pydantic import BaseModel

from app.server.downloads import attachment
from app.server.outline import Node, outline
from app.server.problems import RefusedError
from app.server.services import Served, Services
from app.server.thread_routes import QuestionText
from app.store.jobs import Job, Jobs
from graph.report.stored import MARKDOWN, Version, document_in, stored_report
from tools.evidence import Evidence

routes = APIRouter(prefix="/api/jobs", tags=["reports"])


class JobRequest(BaseModel, extra="forbid"):
    request: QuestionText


class Report(BaseModel):
    content: list[Node | str]
    evidence: list[Evidence]


@routes.get("")
async def list_jobs(services: Served) -> list[Job]:
    """The latest first."""
    return await services.compute(services.jobs.list)


@routes.post("", status_code=202)
async def start_job(asked: JobRequest, services: Served) -> Job:
    """Starts a report. It goes on if the server stops."""
    return await _launch(services, None, lambda: services.jobs.start(asked.request))


@routes.get("/{job}")
async def read_job(job: str, services: Served) -> Job:
    return await services.compute(services.jobs.show, job)


@routes.delete("/{job}", status_code=204)
async def delete_job(job: str, services: Served) -> None:
    await services.compute(services.jobs.delete, job)


@routes.post("/{job}/requests", status_code=202)
async def instruct_job(job: str, asked: JobRequest, services: Served) -> Job:
    """Asks for a change, such as "Add top customers", whether the job is running or finished."""
    return await _launch(services, job, lambda: services.jobs.instruct(job, asked.request))


@routes.delete("/{job}/requests")
async def discard_requests(job: str, services: Served) -> Job:
    """Stops the job, and drops the requests that it has not carried out."""
    return await services.compute(services.jobs.discard, job)


@routes.get("/{job}/versions")
async def list_versions(job: str, services: Served) -> list[Version]:
    """The latest first, which is the report as it stands."""
    return list(await services.compute(services.jobs.versions, job))


@routes.post("/{job}/versions/{version}/restore")
async def restore_version(job: str, version: int, services: Served) -> Job:
    return await services.compute(services.jobs.restore, job, version)


@routes.post("/{job}/resume", status_code=202)
async def resume_job(job: str, services: Served) -> Job:
    return await _launch(services, job, lambda: services.jobs.resume(job))


@routes.post("/{job}/cancel")
async def cancel_job(job: str, services: Served) -> Job:
    return await services.compute(services.jobs.cancel, job)


@routes.get("/{job}/report")
async def read_report(job: str, services: Served) -> Report:
    """The report as a tree of text, with the evidence that it cites."""
    return await services.compute(_report, services.jobs, job)


@routes.get("/{job}/markdown", response_class=Response)
async def read_markdown(job: str, services: Served) -> Response:
    """A zip of report.md and the charts that it shows."""
    return attachment(await services.compute(_zipped, services.jobs, job), "report.zip")


@routes.get("/{job}/files/{path:path}", response_class=Response)
async def read_file(job: str, path: str, services: Served) -> Response:
    """A file of the job's workspace, such as report.html or report.md, as a download."""
    content = await services.compute(_file, services.jobs, job, path)
    return attachment(content, PurePosixPath(path).name)


async def _launch(services: Services, job: str | None, launch: Callable[[], Job]) -> Job:
    async with services.launching:
        jobs = await services.compute(services.jobs.list)
        others = [other for other in jobs if other.status in ("queued", "running") and other.id != job]
        if len(others) >= services.limits.jobs:
            raise RefusedError(429, "Too many reports are being written. Wait for one, or cancel one.")
        return await services.compute(launch)


def _report(jobs: Jobs, job: str) -> Report:
    workspace = jobs.folder(job).workspace
    if not (stored := stored_report(workspace)):
        raise RefusedError(404, "That job has no report yet.")
    return Report(content=outline(document_in(workspace)), evidence=stored.evidence)


def _file(jobs: Jobs, job: str, path: str) -> bytes:
    workspace = jobs.folder(job).workspace
    if path not in workspace.list():
        raise RefusedError(404, "That job has no such file.")
    return workspace.read_bytes(path)


def _zipped(jobs: Jobs, job: str) -> bytes:
    text, content, workspace = _file(jobs, job, MARKDOWN), io.BytesIO(), jobs.folder(job).workspace
    with ZipFile(content, "w", ZIP_DEFLATED) as archive:
        archive.writestr(MARKDOWN, text)
        for path in workspace.list():
            if path.startswith("charts/") and f"({path})".encode() in text:
                archive.writestr(path, workspace.read_bytes(path))
    return content.getvalue()
