"""A report's files, its record and its earlier versions."""

import re
from datetime import UTC, datetime

from pydantic import BaseModel, ValidationError

from graph.errors import RequestError, StorageError
from graph.report import markdown
from graph.report.page import page
from tools.evidence import Evidence
from tools.workspace import Workspace
from workers.requests.request import Request

FORMAT = 2
MARKDOWN, HTML, RECORD = "report.md", "report.html", "report.json"


class Part(BaseModel):
    """A section as Storedesk wrote it. Where the file differs from `text`, it was edited by hand."""

    title: str
    steps: list[Request] = []  # without the report's scope
    optional: bool = False  # left out if the shop has nothing for it
    text: str = ""
    trims: list[str] = []  # changes to its form, which are made again when it is worked out afresh


class Version(BaseModel):
    version: int = 1  # counts the reports and changes of one thread
    title: str
    change: str = ""  # the request that made it
    saved: str = ""


class StoredReport(Version):
    format: int = 1
    request: str
    parent: int | None = None  # the version that undoing this one gives, if it is not the one before
    renamed: bool = False
    scope: Request | None = None  # the filters and the period that its sections share
    about: str = ""  # the line under the title
    parts: list[Part] = []
    published: str = ""  # the whole Markdown, before any edit by hand
    evidence: list[Evidence] = []


def stored_report(workspace: Workspace, prefix: str = "") -> StoredReport | None:
    if not (workspace.exists(prefix + RECORD) and workspace.exists(prefix + MARKDOWN)):
        return None
    path = workspace.root / (prefix + RECORD)
    try:
        report = StoredReport.model_validate_json(workspace.read(prefix + RECORD))
    except ValidationError:
        raise StorageError(f"{path} is damaged. Ask for the report on another thread.") from None
    if report.format > FORMAT:
        raise StorageError(f"{path} was saved by a newer Storedesk. Upgrade, or use another thread.")
    return report


def document_in(workspace: Workspace, prefix: str = "") -> str:
    return workspace.read_bytes(prefix + MARKDOWN).decode("utf-8-sig", "replace").replace("\r\n", "\n")


def versions(workspace: Workspace) -> list[Version]:
    """The latest first."""
    if not (current := stored_report(workspace)):
        return []
    numbers = [int(n) for path in workspace.list() for n in re.findall(r"^version-(\d+)-report\.md$", path)]
    reports = [current, *(earlier(n, current, workspace)[0] for n in sorted(numbers, reverse=True))]
    return [Version(**report.model_dump(include={*Version.model_fields})) for report in reports]


def earlier(number: int, current: StoredReport, workspace: Workspace) -> tuple[StoredReport, str]:
    prefix = f"version-{number}-"
    if not workspace.exists(prefix + MARKDOWN):
        raise RequestError("The report has no such earlier version, so nothing was changed.")
    document = document_in(workspace, prefix)
    bare = StoredReport(  # format 1 kept no record of a version
        version=number, title=markdown.title_of(document), request=current.request, evidence=current.evidence
    )
    return stored_report(workspace, prefix) or bare, document


def undone(current: StoredReport, document: str, workspace: Workspace) -> tuple[StoredReport, str]:
    """The version before the last change, with any edits made by hand since."""
    report, before = earlier(_parent(current), current, workspace)
    report.parent, report.published = _parent(report), report.published or before
    return report, markdown.merged(current.published or document, document, before)


def restore(number: int, workspace: Workspace) -> StoredReport:
    if not (current := stored_report(workspace)):
        raise RequestError("That job has no report yet.")
    report, document = earlier(number, current, workspace)
    report.version, report.parent, report.change = current.version + 1, None, f"Restore version {number}"
    publish(document, report, workspace)
    return report


def publish(document: str, report: StoredReport, workspace: Workspace) -> None:
    """Safe to repeat. What it replaces is kept, as that may hold edits made by hand."""
    prefix = f"version-{report.version - 1}-"
    if report.version > 1 and not (
        workspace.exists(prefix + MARKDOWN) and document_in(workspace) == document
    ):
        for name in filter(workspace.exists, (RECORD, HTML, MARKDOWN)):
            workspace.save(prefix + name, workspace.read_bytes(name))
    report.format, report.published = FORMAT, report.published or document
    report.saved = datetime.now(UTC).isoformat(timespec="seconds")
    workspace.save(MARKDOWN, document.encode())
    workspace.save(HTML, page(document, report.title, workspace).encode())
    workspace.save(RECORD, report.model_dump_json().encode())


def _parent(report: StoredReport) -> int:
    return report.version - 1 if report.parent is None else report.parent
