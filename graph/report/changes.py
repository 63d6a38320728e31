"""Reads a later request on a thread as edits, each tied to the sections that it names."""

import re
from collections.abc import Sequence
from typing import Literal, get_args

from pydantic import BaseModel

from graph.errors import RequestError
from graph.previews import as_data
from graph.reading import UNSURE, read
from graph.report.markdown import Section
from graph.report.stored import Part
from graph.state import Crew
from models.prompt import Prompt
from tools.formats import listed
from workers.link.words import is_typo, stems
from workers.reader import AS_WRITTEN
from workers.requests.grammar import EDIT, REPORT
from workers.requests.request import Request

SYSTEM = """A report exists, with the sections listed. Give every edit that the user's message asks for.
- rewrite (its prose), shorten, remove, chart (draw one), remove_chart: give the sections' numbers. \
None means all.
- add: more topics, in text. rename: the new title, in text.
- scope: the same report for another period or part of the shop, in text.
- undo: take back the last change. new: the message asks for another report altogether."""
NEEDS_A_WRITER = (
    "I can add, remove, shorten or chart a section, rename the report, change what it covers, or undo. "
    "For other changes, edit report.md, or set STOREDESK_MODEL to a larger model. Nothing was changed."
)
PLACES = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_FILLER = frozenset(stems("the our of on section part table chart graph"))

Action = Literal[
    "add", "remove", "remove_chart", "chart", "shorten", "rewrite", "rename", "scope", "undo", "new"
]


class WrittenEdit(BaseModel):
    action: Action
    sections: list[int] = []  # counted from 1
    text: str = ""


class Change(BaseModel):
    edits: list[WrittenEdit]


class Edit(WrittenEdit):
    request: Request | None = None  # what is added, the new scope, or what is left of a section's figures


def plans_in_words(message: str, crew: Crew) -> bool:
    """Whether the model plans in its own words. Otherwise the message is read as requests."""
    return crew.writes_plans and not message.startswith(AS_WRITTEN)


async def requests_in(message: str, previous: str, crew: Crew) -> list[Request]:
    reading = await read(message, previous, crew)
    if previous == REPORT and reading.options and reading.problem.startswith(UNSURE):
        return list(reading.options[0].requests)  # the headings show how it was read, and it can be changed
    if not reading.requests:
        options = listed([f"“{option.label}”" for option in reading.options if reading.options[1:]], "or")
        raise RequestError(f"{reading.problem} {options and f'{options}? Ask again in those words.'}".strip())
    return list(reading.requests)


async def edits_in(message: str, sections: Sequence[Section], crew: Crew) -> list[Edit]:
    if plans_in_words(message, crew):
        titles = as_data([{"number": n, "title": section.title} for n, section in enumerate(sections, 1)])
        change = await crew.planner.structured(
            Prompt("report_change", SYSTEM, f"{titles}\n\n{message}"), Change
        )
        return [Edit(**edit.model_dump()) for edit in change.edits]
    edits = []
    for step in await requests_in(message, EDIT, crew):
        action = "_".join(filter(None, [step.verb, step.kind]))
        if action not in get_args(Action):
            raise RequestError(NEEDS_A_WRITER)
        words = step.terms[0].words if step.terms else ""
        request = step if action == "scope" else step.step and step.step.but(said=step.said)
        edits.append(Edit.model_validate({"action": action, "text": words, "request": request}))
    return edits


async def locate_sections(edit: Edit, sections: Sequence[Section], parts: Sequence[Part], crew: Crew) -> Edit:
    if edit.action in ("add", "rename", "scope", "undo", "new"):
        return edit
    known = range(1, len(sections) + 1)
    if edit.text and not edit.sections and edit.action != "rewrite":
        able = [n for n in known if edit.action != "remove_chart" or "![" in sections[n - 1].text]
        edit.sections = _by_place(edit.text, len(known)) or _by_words(edit.text, sections, able)
        edit.sections = edit.sections or await _by_meaning(edit.text, parts, able, crew)
        if len(edit.sections) != 1:
            raise _which(sections, edit.text)
    if not {*edit.sections} <= {*known} or (edit.action == "remove" and not edit.sections):
        raise _which(sections, edit.text)
    if edit.action == "remove" and edit.text:
        edit.request = _without_a_measure(edit.text, parts[edit.sections[0] - 1])
    edit.sections = sorted({*edit.sections} or known)
    return edit


def _by_place(words: str, last: int) -> list[int]:
    said = [word for word in stems(words) if word not in _FILLER]
    places = {name: n for n, name in enumerate(PLACES, 1)} | {"last": last, "final": last}
    digits = re.fullmatch(r"(\d\d?)(st|nd|rd|th)?", said[0]) if len(said) == 1 else None
    return [int(digits[1])] if digits else [places[said[0]]] if len(said) == 1 and said[0] in places else []


def _by_words(words: str, sections: Sequence[Section], among: Sequence[int]) -> list[int]:
    """The sections whose heading is the words; or else holds them; or else whose captions do."""
    titles = {n: sections[n - 1].title for n in among}
    captions = {n: " ".join(re.findall(r"(?m)^##+ (.*)", sections[n - 1].text)) for n in among}
    holding = [n for n in among if _names(words, titles[n])]
    same = [n for n in holding if _names(titles[n], words)]
    return same or holding or [n for n in among if _names(words, captions[n])]


async def _by_meaning(words: str, parts: Sequence[Part], among: Sequence[int], crew: Crew) -> list[int]:
    """The sections whose steps match the words when these are read as a request, such as "best sellers"."""
    reading = await read(f"a section on {words}", REPORT, crew)

    def is_like(asked: Request, step: Request) -> bool:
        if asked.verb != step.verb or asked.by != step.by or not {*asked.where} <= {*step.where}:
            return False
        same_kind = asked.kind == step.kind or (not asked.kind and step.kind != "returns")
        return same_kind and ({*asked.terms} <= {*step.terms} or bool(asked.rank and step.rank))

    return [
        n for n in among if any(is_like(a, step) for a in reading.requests[:1] for step in parts[n - 1].steps)
    ]


def _without_a_measure(words: str, part: Part) -> Request | None:
    """If the words name one of a section's several measures, its step without that measure."""
    if len(part.steps) != 1 or _names(part.title, words):
        return None
    step = part.steps[0]
    kept = [term for term in step.terms if not _names(words, str(term))]
    return step.but(terms=tuple(kept)) if step.verb == "show" and 0 < len(kept) < len(step.terms) else None


def _names(words: str, text: str) -> bool:
    said, held = {*stems(words)} - _FILLER, stems(text)
    return bool(said) and all(word in held or any(is_typo(word, other) for other in held) for word in said)


def _which(sections: Sequence[Section], words: str) -> RequestError:
    titles = "; ".join(f"{number}. {section.title}" for number, section in enumerate(sections, 1))
    meant = f"is “{words}”" if words else "you mean"
    return RequestError(
        f"I can't tell which section {meant}, so nothing was changed. The report has: {titles}."
    )
