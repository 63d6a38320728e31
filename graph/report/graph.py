"""The report graph: understand -> plan -> (work -> revise)* -> draft -> (write -> review)* -> publish."""

import asyncio
from collections.abc import Sequence
from typing import Literal, TypedDict

from langgraph.config import get_stream_writer
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send
from pydantic import BaseModel

from graph.errors import RequestError
from graph.execution import run_task
from graph.plan import Task
from graph.report import blocks, markdown, schedule, stored, writing
from graph.report.changes import Edit, edits_in, locate_sections, plans_in_words
from graph.report.drafts import draft_of, number_evidence
from graph.report.editing import Editor, body_of, parts_of, rewriting
from graph.report.outline import outline_todos
from graph.report.planning import further_todos
from graph.report.results import for_worker, offload
from graph.report.scope import about
from graph.report.state import ReportState
from graph.report.stored import Part, StoredReport
from graph.report.todos import Progress, Todo
from graph.state import Crew, Json, Outcome, as_json
from models.chat import Chat
from models.errors import UnusableModelError
from models.usage import Usage
from tools.workspace import Workspace

AT_ONCE = 6
MAX_REVISIONS = 2
MAX_STEPS = 200  # more than the longest chain of todos and every round of review can take


class Assignment(TypedDict):
    todo: Json
    inputs: list[Json]


def report_graph(crew: Crew, workspace: Workspace) -> StateGraph:
    nodes = _Nodes(crew, workspace)
    graph = StateGraph(ReportState).add_sequence([nodes.understand, nodes.plan, nodes.revise])
    graph.add_node(nodes.work, input_schema=Assignment)
    graph.add_node(nodes.draft)
    graph.add_sequence([nodes.write, nodes.review])
    graph.add_node(nodes.publish)
    graph.add_edge(START, "understand")
    graph.add_edge("work", "revise")
    graph.add_edge("publish", END)
    return graph


class _Nodes:
    def __init__(self, crew: Crew, workspace: Workspace) -> None:
        self._crew, self._workspace = crew, workspace
        self._slots = asyncio.Semaphore(AT_ONCE)

    async def understand(self, state: ReportState) -> Json:
        """Reads the request as edits to the file as it is now. The same request again makes a new report."""
        message, workspace, crew = state.request, self._workspace, self._crew
        current = stored.stored_report(workspace)
        found = document = stored.document_in(workspace) if current else ""
        is_again = not current or message.casefold() == current.request.casefold()
        edits = [Edit(action="new")] if is_again else await edits_in(message, body_of(found), crew)
        if not current or any(edit.action == "new" for edit in edits):
            report, document, edits = StoredReport(request=message, title=""), "", [Edit(action="new")]
        elif any(edit.action == "undo" for edit in edits):
            report, document = stored.undone(current, found, workspace)
            if any(edit.sections for edit in edits):  # they were numbered in the version that is undone
                edits = await edits_in(message, body_of(document), crew)
        else:
            report = current.model_copy(update={"parent": None})
        if {edit.action for edit in edits} > {"undo"}:
            report.parent = None
        report.version, report.change = current.version + 1 if current else 1, message
        report.parts, title = parts_of(document, report), markdown.title_of(document)
        if title and title != markdown.plain(markdown.literal(report.title)):
            report.title, report.renamed = title, True
        if not edits:
            raise RequestError("I can't tell what to change, so nothing was changed.")
        edits = [await locate_sections(edit, body_of(document), report.parts, crew) for edit in edits]
        return {"edits": _dumped(edits), "found": found, "document": document, "report": as_json(report)}

    async def plan(self, state: ReportState) -> Json:
        _announce("Planning")
        todos = await outline_todos(state.report, state.edits, state.document, self._crew)
        return {"todos": _dumped(todos), "report": as_json(state.report)}

    async def revise(self, state: ReportState) -> Command[Literal["work", "revise", "draft"]]:
        crew, outcomes = self._crew, state.ordered_outcomes
        todos = schedule.revised(state.todos, outcomes)
        _announce("Gathering", todos)
        if ready := schedule.ready(todos):
            given = (
                Assignment(todo=as_json(t), inputs=_dumped(schedule.inputs_of(t, outcomes))) for t in ready
            )
            return Command(update={"todos": _dumped(todos)}, goto=[Send("work", each) for each in given])
        may_add = todos and plans_in_words(state.request, crew) and state.revisions < MAX_REVISIONS
        added = await further_todos(state.request, todos, outcomes, crew) if may_add else []
        update = {"todos": _dumped(todos + added), "revisions": state.revisions + 1}
        return Command(update=update, goto="revise" if added else "draft")

    async def work(self, state: Assignment) -> Json:
        """Runs one todo. Its outcome is saved as it ends, so a resumed job does not repeat it."""
        todo = Todo.model_validate(state["todo"])
        inputs = [Outcome.model_validate(outcome) for outcome in state["inputs"]]
        for given in inputs:
            given.evidence, given.usage = [for_worker(item) for item in given.evidence], Usage()
        async with self._slots:
            outcome = await run_task(
                Task(**todo.model_dump()), inputs, self._crew, after=Usage(), others=None
            )
        if outcome.unusable_model:  # the todo stays open, for when the setting is mended
            raise UnusableModelError(outcome.task.note)
        outcome.evidence = [
            await asyncio.to_thread(offload, item, todo.id, self._workspace) for item in outcome.evidence
        ]
        return {"outcomes": {todo.id: as_json(outcome)}}

    async def draft(self, state: ReportState) -> Command[Literal["write", "publish"]]:
        todos, report, edits = state.todos, state.report, state.edits
        evidence = number_evidence(todos, state.ordered_outcomes, len(report.evidence) + 1)
        asked = [todo for todo in todos if not todo.optional]
        if (asked or edits[0].action == "new") and not any(todo.status == "completed" for todo in asked):
            reasons = dict.fromkeys(todo.note for todo in asked if todo.note)
            raise RequestError(" ".join(["Nothing was found for this, so nothing was written.", *reasons]))
        schema, drafts = await asyncio.to_thread(lambda: self._crew.shop.schema), []
        said = schema.catalogue.left_out if report.scope else ""
        for title in dict.fromkeys(todo.section for todo in todos):
            own = [todo for todo in todos if todo.section == title]
            drafts.append(await asyncio.to_thread(draft_of, own, evidence, said, self._workspace))
        has_writer = self._crew.writer and plans_in_words(state.request, self._crew)
        if has_writer and edits[0].action == "new" and all(d.title != markdown.ADVICE for d in drafts):
            drafts.append(writing.Draft(title=markdown.ADVICE, marks=[item.id for item in evidence]))
        for draft in drafts:
            draft.text = "" if has_writer else draft.facts
            draft.max_words = writing.word_limit(state.request, sum(bool(d.marks) for d in drafts))
        known = {part.title for part in report.parts}
        report.parts += [Part(title=draft.title) for draft in drafts if draft.title not in known]
        for edit in edits if has_writer else ():
            for part in (report.parts[n - 1] for n in edit.sections if edit.action in ("shorten", "rewrite")):
                limit = writing.word_limit(state.request, len(edit.sections))
                half = max(1, writing.words_in(markdown.Section(part.text).parts()[0]) // 2)
                if all(draft.title != part.title for draft in drafts):
                    drafts.append(rewriting(part, limit or (half if edit.action == "shorten" else None)))
        report.evidence += evidence
        listed = "\n".join(line for item in evidence for line in blocks.source_of(item))
        update = {"drafts": _dumped(drafts), "report": as_json(report), "sources": listed}
        return Command(update=update, goto="write" if has_writer and drafts else "publish")

    @property
    def _writer(self) -> Chat:
        return self._crew.writer or self._crew.planner  # a job may be resumed with another model

    async def write(self, state: ReportState) -> Json:
        _announce("Writing")

        async def written(draft: writing.Draft) -> writing.Draft:
            if not draft.due:
                return draft
            return await writing.write(draft, state.request, state.report.evidence, self._writer)

        drafts = await asyncio.gather(*map(written, state.drafts))
        return {"drafts": _dumped(drafts), "rounds": state.rounds + 1}

    async def review(self, state: ReportState) -> Command[Literal["write", "publish"]]:
        _announce("Reviewing")
        drafts = await writing.review(state.drafts, state.request, state.report.evidence, self._writer)
        again = state.rounds < writing.MAX_ROUNDS and any(draft.due for draft in drafts)
        return Command(update={"drafts": _dumped(drafts)}, goto="write" if again else "publish")

    async def publish(self, state: ReportState) -> Json:
        report, edits, drafts, workspace = state.report, state.edits, state.drafts, self._workspace
        editor, todos = Editor(state.document, report, workspace), state.todos
        titles, actions = [part.title for part in report.parts], {edit.action for edit in edits}
        drafted = {titles.index(draft.title): draft for draft in drafts}
        for place, draft in drafted.items():
            editor.put(place, draft, afresh=any(todo.section == draft.title for todo in todos))
        for edit in edits:
            await asyncio.to_thread(editor.apply, edit, drafted)
        said = report.about
        if actions & {"new", "scope"}:
            said = await asyncio.to_thread(about, report.scope, self._crew.shop)
        document = editor.document(said, state.sources)
        if document.split() == state.found.split() and "new" not in actions:
            raise RequestError("That left the report as it was, so nothing was changed.")
        if actions != {"undo"}:
            report.published = document
        if "new" not in actions and (now := stored.document_in(workspace)) != document:
            document = markdown.merged(state.found, now, document)  # edited while the job ran
        await asyncio.to_thread(stored.publish, document, report, workspace)
        summary = ["Undid the last change."] * ("undo" in actions) + editor.summary()
        summary += [f"Renamed it “{report.title}”."] * ("rename" in actions)
        if failed := sum(todo.status == "failed" and not todo.optional for todo in todos):
            summary.append(f"{failed} of {len(todos)} todos found nothing, as the report says.")
        summary += [f"The reviewer still doubts {d.title}: {d.doubts}" for d in drafts if d.doubts]
        return {"message": " ".join(summary)}


def _announce(stage: str, todos: list[Todo] | None = None) -> None:
    get_stream_writer()(Progress(stage=stage, todos=todos))


def _dumped(models: Sequence[BaseModel]) -> list[Json]:
    return [as_json(model) for model in models]
