"""Makes the edits in the document. What they do not name stays as it is, and so do edits made by hand."""

import re

from graph.receipts.figures import marks_in
from graph.report import blocks, markdown
from graph.report.changes import Edit
from graph.report.markdown import ADVICE, SOURCES, Section
from graph.report.stored import Part, StoredReport
from graph.report.writing import Draft, cut_to, word_limit, words_in
from tools.evidence import Evidence
from tools.formats import listed
from tools.workspace import Workspace

FEWEST_ROWS = 3  # that shortening leaves in a table

_TABLE = re.compile(r"((?:^\|.*\n)+)(?:\nThe \w+ \d+ of ([\d,]+) rows\.\n)?", re.MULTILINE)
_CAPTIONED = re.compile(r"^(### .*\[(e\d+)\]\n\n)(!\[.*\n\n?)?(?=(\|)?)", re.MULTILINE)
_SOURCE = re.compile(r"^- \[(e\d+)\] .*\n(?:  .*\n)*", re.MULTILINE)
_DRAWN = re.compile(r"[#|>]|!\[|The (first|last) \d+ of|\s*$")
_DONE = {"remove_chart": "Took the chart out of", "chart": "Drew a chart in", "shorten": "Shortened"}


def body_of(document: str) -> list[Section]:
    return [section for section in markdown.split(document)[1] if section.title != SOURCES]


def parts_of(document: str, report: StoredReport) -> list[Part]:
    """One for each section, in order. A heading may have been changed by hand."""
    parts: list[Part] = []
    for section in body_of(document):
        marks, free = {*marks_in(section.text)}, [part for part in report.parts if part not in parts]
        known = [part for part in free if Section(part.text).title == section.title]
        known += [part for part in free if marks and marks <= {*marks_in(part.text)}]
        lines = section.text.splitlines(keepends=True)
        ours = "".join(line for line in lines if _DRAWN.match(line) or marks_in(line))
        parts.append(known[0] if known else Part(title=section.title, text=ours))
    return parts


class Editor:
    """`report.parts` holds the document's sections and then the new ones, and is kept up to date."""

    def __init__(self, document: str, report: StoredReport, workspace: Workspace) -> None:
        self.report, self._workspace = report, workspace
        self._head, sections = markdown.split(document)
        self._sources = "".join(section.text for section in sections if section.title == SOURCES)
        self._texts = [section.text for section in body_of(document)]
        self._evidence = {item.id: item for item in report.evidence}
        self._existing = len(self._texts)
        self._texts += [""] * (len(report.parts) - self._existing)
        self.done: dict[str, list[str]] = {}  # the titles of the sections, by what was done to them

    def put(self, place: int, draft: Draft, afresh: bool) -> None:
        part, prose = self.report.parts[place], markdown.prose(cut_to(draft.text, draft.max_words))
        if place >= self._existing and (not (prose or draft.blocks) or (part.optional and not draft.marks)):
            return
        was_edited = self._texts[place].split() != part.text.split()
        done = "Wrote" if place >= self._existing else "Reworked" if afresh else "Rewrote"
        self._change(place, markdown.section(draft.title, prose, draft.blocks).text, done)
        for action in part.trims if afresh else ():
            self._change(place, self._trimmed(part.text, action, None), "")
        if afresh and was_edited:
            self.done.setdefault("Check the figures in your own edits to", []).append(draft.title)

    def apply(self, edit: Edit, drafted: dict[int, Draft]) -> None:
        places = [number - 1 for number in edit.sections]
        for place in places:
            part, draft = self.report.parts[place], drafted.get(place)
            if edit.action == "remove" and not edit.request:
                self._texts[place] = ""
                self.done.setdefault("Removed", []).append(part.title)
            elif edit.action in _DONE and self._texts[place]:
                limit = (draft and draft.max_words) or word_limit(self.report.change, len(edit.sections))
                if self._change(place, self._trimmed(part.text, edit.action, limit), _DONE[edit.action]):
                    part.trims.append(edit.action)
        if edit.action in _DONE and _DONE[edit.action] not in self.done and not drafted.keys() & places:
            self.done[f"Found nothing to {edit.action.replace('_chart', '')} in"] = [
                self.report.parts[place].title for place in places
            ]

    def document(self, about: str, sources: str) -> str:
        """New sections go before the advice. A source that nothing cites any more goes too."""
        report, places = self.report, list(range(len(self._texts)))
        last = self._existing - 1
        if last >= 0 and report.parts[last].title == ADVICE:
            places.append(places.pop(last))
        kept = [place for place in places if self._texts[place]]
        report.parts = [report.parts[place] for place in kept]
        body = "".join(_ended(self._texts[place]) for place in kept)
        cited = {*marks_in(body)}
        heading = self._sources.rstrip() or f"## {SOURCES}\n"
        listing = f"{heading}\n{sources}".rstrip() + "\n"
        return self._headed(about) + body + _SOURCE.sub(lambda entry: entry[0] * (entry[1] in cited), listing)

    def summary(self) -> list[str]:
        return [
            f"{what} {listed(list(dict.fromkeys(titles)))}." for what, titles in self.done.items() if what
        ]

    def _headed(self, about: str) -> str:
        report, head = self.report, self._head or "# \n\n"
        head = markdown.TITLE.sub(lambda _: f"# {markdown.literal(report.title)}", head, count=1)
        if about != report.about:
            old, new = markdown.literal(report.about), markdown.literal(about)
            head = head.replace(old, new) if old and old in head else f"{_ended(head)}{new}\n\n"
            report.about = about
        return head

    def _change(self, place: int, text: str, done: str) -> bool:
        part, before = self.report.parts[place], self._texts[place]
        self._texts[place] = markdown.merged(part.text, before, text) if before else text
        part.text = text
        if is_changed := self._texts[place] != before:
            self.done.setdefault(done, []).append(Section(text).title)
        return is_changed

    def _trimmed(self, text: str, action: str, limit: int | None) -> str:
        def redrawn(block: re.Match[str]) -> str:
            caption, item = block[1], self._evidence.get(block[2])
            if action == "remove_chart":  # the figures stay
                return caption + (_ended(blocks.table_of(item)) if item and block[3] and not block[4] else "")
            return caption + (block[3] or self._chart(item))

        if action != "shorten":
            return _CAPTIONED.sub(redrawn, text)
        section = Section(text)
        prose, shown = section.parts()
        short = cut_to(prose, limit or max(1, words_in(prose) // 2))
        if short != prose:
            text = markdown.section(section.title, markdown.prose(short), shown).text
        return _TABLE.sub(_halved, text)

    def _chart(self, item: Evidence | None) -> str:
        drawn = blocks.chart_of(item, self._workspace) if item else ""
        return drawn and _ended(drawn)


def rewriting(part: Part, limit: int | None) -> Draft:
    text, shown = Section(part.text).parts()
    marks = marks_in(part.text)
    return Draft(title=part.title, marks=marks, facts=text, text=text, blocks=shown, max_words=limit)


def _halved(table: re.Match[str]) -> str:
    lines = table[1].splitlines()
    rows = len(lines) - 2
    kept = max(FEWEST_ROWS, rows // 2)
    if rows <= kept:
        return table[0]
    is_trend = lines[0].split("|")[1].strip().lower() in blocks.GRAINS
    end, shown = ("last", lines[-kept:]) if is_trend else ("first", lines[2:][:kept])
    return "\n".join([*lines[:2], *shown, "", f"The {end} {kept} of {table[2] or rows} rows.\n"])


def _ended(text: str) -> str:
    return text if text.endswith("\n\n") else f"{text.rstrip()}\n\n"
