"""The todos that a request needs: for a new report, for added sections, and for a changed scope."""

import asyncio
from collections.abc import Sequence
from itertools import count

from graph.errors import RequestError
from graph.previews import as_data
from graph.receipts.figures import marks_in
from graph.report import blocks, markdown, scope, sections
from graph.report.changes import Edit, plans_in_words, requests_in
from graph.report.planning import planned_todos
from graph.report.stored import Part, StoredReport
from graph.report.todos import Todo
from graph.state import Crew
from workers.link.errors import Unlinked
from workers.requests.grammar import REPORT
from workers.requests.request import Request


async def outline_todos(report: StoredReport, edits: Sequence[Edit], document: str, crew: Crew) -> list[Todo]:
    """Brings the report's title, scope and parts up to date."""
    actions, message = {edit.action for edit in edits}, report.change
    for edit in edits:
        if edit.action == "rename" and edit.text.strip():
            report.title, report.renamed = edit.text.strip(), True
    if "scope" in actions and not report.about:  # format 1 kept no record of the line under the title
        report.about = markdown.plain("".join(markdown.split(document)[0].split("\n\n")[1:2]).strip())
    if plans_in_words(message, crew):
        return await _planned(report, edits, crew) if actions & {"new", "add", "scope"} else []
    steps = await requests_in(message, REPORT, crew) if "new" in actions else []
    if not (steps or report.scope) and actions & {"add", "scope"}:
        await _recover(report, "scope" in actions, crew)
    try:
        return await asyncio.to_thread(_from_requests, report, steps, edits, crew)
    except Unlinked as error:
        raise RequestError(f"{error} Nothing was written.") from None


def _from_requests(
    report: StoredReport, steps: list[Request], edits: Sequence[Edit], crew: Crew
) -> list[Todo]:
    shop, due = crew.shop, []
    before = shared = scope.shared_by(steps) if steps else report.scope or scope.EVERYTHING
    for edit in edits:
        if edit.action == "scope" and edit.request:
            shared = scope.narrowed(shared, edit.request, shop)
    if steps or shared != before:
        report.scope = scope.fixed(shared, shop) if shared != scope.EVERYTHING else shared
    now = report.scope or scope.EVERYTHING
    removed = {n for edit in edits if edit.action == "remove" and not edit.request for n in edit.sections}
    for number, part in enumerate(report.parts, 1):
        lesser = [e.request for e in edits if e.action == "remove" and e.request and number in e.sections]
        if lesser:
            kept = tuple(term for term in part.steps[0].terms if all(term in step.terms for step in lesser))
            [lean] = sections.parts_for([lesser[0].but(terms=kept or lesser[0].terms)], shop, whole=False)
            report.title = report.title.replace(part.title, lean.title)
            part.steps, part.title = lean.steps, part.title if part.optional else lean.title
        moved = now != before and any(
            scope.within(step, now, shop) != scope.within(step, before, shop) for step in part.steps
        )
        due += [part] if (lesser or moved) and number not in removed else []
    added = [edit.request for edit in edits if edit.action == "add" and edit.request]
    own = [scope.without(step, shared) for step in steps or added]
    for part in sections.parts_for(own, shop, whole=bool(steps)):
        part.title = _unused(part.title, report.parts)
        report.parts.append(part)
        due.append(part)
    if steps or (now != before and not report.renamed):
        report.title = sections.title_for(report.request if steps else "", report.parts, now, shop)
    todos: list[Todo] = []
    for part in due:
        todos += sections.todos_for(part, now, crew, len(todos) + 1)
    return todos


async def _recover(report: StoredReport, with_steps: bool, crew: Crew) -> None:
    """Gives a report that has no stored requests a scope and steps, by reading its request and headings."""
    asked = await requests_in(report.request, REPORT, crew)
    shared = scope.shared_by(asked)
    try:
        report.scope = await asyncio.to_thread(scope.fixed, shared, crew.shop)
    except Unlinked as error:
        raise RequestError(f"{error} Ask for the report again, with this change in it.") from None
    for part in report.parts if with_steps else ():
        if marks_in(part.text) and not part.steps:
            steps = await requests_in(f"a section on {part.title}", REPORT, crew)
            part.steps = [scope.without(step, shared) for step in steps]


async def _planned(report: StoredReport, edits: Sequence[Edit], crew: Crew) -> list[Todo]:
    about = await asyncio.to_thread(scope.about, None, crew.shop)
    if edits[0].action == "new":
        todos = await planned_todos(f"{report.request}\n{about}", crew)
        named = [Part(title=title) for title in dict.fromkeys(todo.section for todo in todos)]
        report.title = sections.title_for(report.request, named, scope.EVERYTHING, crew.shop)
        return todos
    captions = {item.id: blocks.caption_of(item) for item in report.evidence if item.kind == "rows"}
    present = [
        {"section": part.title, "shows": [captions[mark] for mark in marks_in(part.text) if mark in captions]}
        for part in report.parts
    ]
    is_rescoped = any(edit.action == "scope" for edit in edits)
    rule = (
        "Plan each of its sections again under the same heading, with the change, and any that it adds."
        if is_rescoped
        else "Plan only what the change adds, for the same period and the same part of the shop."
    )
    asked = (
        f"{report.change}\nThat changes the report “{report.request}”. {rule}\n{as_data(present)}\n{about}"
    )
    todos = await planned_todos(asked, crew)
    if is_rescoped:  # the old title may name the old period
        plain = sections.title_for("", report.parts, scope.EVERYTHING, crew.shop)
        report.scope, report.title = None, report.title if report.renamed else plain
    for todo in () if is_rescoped else todos:
        todo.section = _unused(todo.section, report.parts)
    return todos


def _unused(title: str, parts: Sequence[Part]) -> str:
    taken = {markdown.SOURCES, *(part.title for part in parts)}
    return title if title not in taken else next(t for n in count(2) if (t := f"{title} ({n})") not in taken)
