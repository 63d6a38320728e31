"""`report` and `jobs`: long jobs that end in a report."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from app.cluster import jobs_for
from app.commands.options import JsonOption, ShopOption, TraceOption, list_by_default, settings_for
from app.errors import UsageError
from app.terminal.console import show, show_either, show_json, tell

if TYPE_CHECKING:
    from app.settings import Settings
    from app.store.jobs import Job, Jobs

commands = typer.Typer()
jobs = typer.Typer(help="List, show, instruct, cancel, resume and restore report jobs.")
commands.add_typer(jobs, name="jobs")

JobId = Annotated[str, Argument(metavar="ID")]
BackgroundOption = Annotated[bool, Option("--background", help="Print the job's id at once, and work on.")]
ThreadOption = Annotated[
    str | None, Option("--thread", metavar="ID", help="Name the job, or change the report that it has made.")
]
MARKS = {"pending": "○", "in_progress": "▸", "completed": "✓", "failed": "✗"}


@commands.command()
def report(
    request: Annotated[list[str], Argument(metavar="REQUEST")],
    shop: ShopOption = None,
    thread: ThreadOption = None,
    background: BackgroundOption = False,
    trace: TraceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Write a report with tables, charts and sources, as Markdown and HTML."""
    settings = settings_for(shop)
    _carry_out(settings, jobs_for(settings).submit(" ".join(request), thread), background, trace, as_json)


@jobs.command("list")
def list_jobs(shop: ShopOption = None, as_json: JsonOption = False) -> None:
    """List this shop's jobs, the latest first."""
    from textwrap import shorten

    from app.terminal.tables import aligned

    found = _jobs_of(shop).list()
    rows = [[job.id, job.status, _done(job), job.updated[:10], shorten(job.request, 60)] for job in found]
    table = aligned(["job", "status", "todos", "updated", "request"], rows)
    none = 'This shop has no jobs. Start one with `storedesk report "Weekly review"`.'
    show_either(as_json, {"jobs": [job.model_dump() for job in found]}, table if found else none)


list_by_default(jobs, list_jobs)


@jobs.command("show")
def show_job(id_: JobId, shop: ShopOption = None, as_json: JsonOption = False) -> None:
    """Show a job's status, todos and files."""
    job = _jobs_of(shop).show(id_)
    if as_json:
        return show_json(job.model_dump())
    stage = f" ({job.stage.lower()})" if job.status == "running" and job.stage else ""
    show(f"{job.id}: {job.status}{stage}", bold=True)
    show(job.request)
    for todo in job.todos:
        indent, note = "    " if todo.row else "  ", f" ({todo.note})" if todo.note else ""
        show(f"{indent}{MARKS[todo.status]} {todo.title}{note}")
    waiting = [f"To do: {text}" for text in job.waiting]
    show("\n".join(filter(None, [*waiting, job.message, job.markdown, job.html])))
    return None


@jobs.command()
def instruct(
    id_: JobId,
    instruction: Annotated[list[str], Argument(metavar="INSTRUCTION")],
    shop: ShopOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give a job an instruction, which it carries out in the background after its present work."""
    _show_started(_jobs_of(shop).instruct(id_, " ".join(instruction)), as_json)


@jobs.command()
def cancel(id_: JobId, shop: ShopOption = None, as_json: JsonOption = False) -> None:
    """Stop a job. What it has finished is kept."""
    job = _jobs_of(shop).cancel(id_)
    state = "stopping" if job.status == "running" else job.status
    show_either(as_json, job.model_dump(), f"Job {job.id} is {state}.")


@jobs.command()
def resume(
    id_: JobId,
    shop: ShopOption = None,
    background: BackgroundOption = False,
    trace: TraceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Go on with a job that failed, or was cancelled or killed. Finished tasks are not redone."""
    settings = settings_for(shop)
    _carry_out(settings, jobs_for(settings).reopen(id_), background, trace, as_json)


@jobs.command()
def discard(id_: JobId, shop: ShopOption = None, as_json: JsonOption = False) -> None:
    """Stop a job, and drop the requests that it has not carried out."""
    job = _jobs_of(shop).discard(id_)
    show_either(as_json, job.model_dump(), job.message)


@jobs.command()
def versions(id_: JobId, shop: ShopOption = None, as_json: JsonOption = False) -> None:
    """List the versions of a job's report, the latest first."""
    from app.terminal.tables import aligned

    found = _jobs_of(shop).versions(id_)
    rows = [
        [str(each.version), each.saved[:10], " ".join((each.change or each.title).split())] for each in found
    ]
    text = aligned(["version", "saved", "request"], rows) if rows else "That job has no report yet."
    show_either(as_json, {"versions": [each.model_dump() for each in found]}, text)


@jobs.command()
def restore(id_: JobId, version: int, shop: ShopOption = None, as_json: JsonOption = False) -> None:
    """Bring back an earlier version of a job's report. The present one is kept too."""
    job = _jobs_of(shop).restore(id_, version)
    show_either(as_json, job.model_dump(), job.message)


@jobs.command()
def delete(id_: JobId, shop: ShopOption = None, as_json: JsonOption = False) -> None:
    """Delete a job, with its report and its other files."""
    _jobs_of(shop).delete(id_)
    show_either(as_json, {"deleted": id_}, f"Deleted job {id_}.")


def _jobs_of(shop: Path | None) -> "Jobs":
    return jobs_for(settings_for(shop))


def _done(job: "Job") -> str:
    return f"{sum(todo.status == 'completed' for todo in job.todos)}/{len(job.todos)}"


def _show_started(job: "Job", as_json: bool) -> None:
    if as_json:
        show_json(job.model_dump())
    else:
        show(job.id)
        tell(f"With the same --shop, `storedesk jobs show {shlex.quote(job.id)}` shows its progress.")


def _carry_out(settings: "Settings", job: "Job", background: bool, trace: bool, as_json: bool) -> None:
    if background:
        return _show_started(jobs_for(settings).launch(job.id), as_json)
    from app.terminal.reports import follow

    if job.status == "running":
        tell("That job is running, and will take this up next.")
        return _show_started(job, as_json)
    tell(f"Job {job.id}")
    job = follow(settings, job.id, trace)
    if job.status == "failed":
        raise UsageError(f"{job.message} Then run `storedesk jobs resume {shlex.quote(job.id)}`.")
    if as_json:
        return show_json(job.model_dump())
    if job.status == "done":
        document = Path(job.markdown).read_text(encoding="utf-8", errors="replace")
        show(document.rpartition("## Sources")[0].rstrip())
        show(f"\n{job.message}\nWith sources and charts:\n  {job.markdown}\n  {job.html}")
    else:
        show(job.message or f"Job {job.id} is {job.status}.")
    return None
