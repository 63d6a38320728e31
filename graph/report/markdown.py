"""Writes Markdown in which the shop's data stays text, reads its sections back, and merges edits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

from markdown_it import MarkdownIt

SOURCES, ADVICE = "Sources", "Recommendations"

_ACTIVE = re.compile(r"[\\`*<|~]|&(?=#?\w+;)|(?<!\w)_|_(?!\w)|(?<=!)\[|(?<=\])[(:]|^[#>+]|^-(?!\d)")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
TITLE = re.compile(r"^# (.*)", re.MULTILINE)
_AFTER_PROSE = re.compile(r"^(?:### |!\[|\||> )", re.MULTILINE)


def literal(text: str) -> str:
    """One line that no Markdown viewer turns into HTML, an image, a heading or a link under other words."""
    return _ACTIVE.sub(r"\\\g<0>", _CONTROLS.sub("", " ".join(text.split())))


def prose(text: str) -> str:
    """Plain text as paragraphs and "- " lists."""
    written = ""
    for line in filter(None, map(str.strip, text.splitlines())):
        is_item = line.startswith("- ")
        follows_item = written.rpartition("\n")[2].startswith("- ")
        written += "\n" if is_item and follows_item else "\n\n"
        written += f"- {literal(line[2:])}" if is_item else literal(line)
    return written.strip()


def plain(markdown: str) -> str:
    return re.sub(r"\\([^\w\s]|_)", r"\1", markdown)


def title_of(document: str) -> str:
    return plain(found[1].strip()) if (found := TITLE.search(document)) else ""


def table(columns: Sequence[str], rows: Sequence[Sequence[str]], numeric: Sequence[bool]) -> str:
    lines = [map(literal, columns), ("--:" if right else "---" for right in numeric)]
    return "\n".join(f"| {' | '.join(line)} |" for line in [*lines, *(map(literal, row) for row in rows)])


def code_block(code: str, indent: str) -> str:
    fence = "`" * max(3, max(map(len, re.findall("`+", code)), default=0) + 1)
    return "\n".join(f"{indent}{_CONTROLS.sub(' ', line)}" for line in [fence, *code.splitlines(), fence])


@dataclass(frozen=True)
class Section:
    """A section's text in the file, from its heading to the next."""

    text: str

    @property
    def title(self) -> str:
        return plain(self.text.partition("\n")[0].lstrip("# ").strip())

    def parts(self) -> tuple[str, str]:
        """Its prose as plain text, and what follows that: remarks, tables and charts."""
        body = self.text.partition("\n")[2]
        cut = found.start() if (found := _AFTER_PROSE.search(body)) else len(body)
        return plain(body[:cut].strip()), body[cut:].strip()


def section(title: str, *blocks: str) -> Section:
    return Section("\n\n".join([f"## {literal(title)}", *filter(None, blocks)]) + "\n\n")


def split(document: str) -> tuple[str, list[Section]]:
    """What precedes the first section, and the sections. Joined again, they are the document."""
    lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", document)
    headings = (
        t for t in MarkdownIt().parse(document) if (t.type, t.markup, t.level) == ("heading_open", "##", 0)
    )
    starts = [0, *(token.map[0] for token in headings if token.map), len(lines)]
    head, *rest = ("".join(lines[start:end]) for start, end in pairwise(starts))
    return head, [Section(text) for text in rest]


def merged(base: str, edited: str, target: str) -> str:
    """`target`, with the edits by hand that made `edited` of `base`."""
    if base == target:
        return edited
    old, own, new = (text.removesuffix("\n").split("\n") for text in (base, edited, target))
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    moved = {start + n: to + n for start, to, size in blocks for n in range(size)}
    added: list[list[str]] = [[] for _ in range(len(new) + 1)]
    gone: set[int] = set()
    for tag, start, end, first, last in SequenceMatcher(None, old, own, autojunk=False).get_opcodes():
        if tag == "equal":
            continue
        lines, replaced = own[first:last], [n for n in range(start, end) if n in moved]
        if any(old[n] for n in replaced):
            gone.update(moved[n] for n in replaced)
        elif start < end:  # an edited row of a replaced table would pass for a row of the new one
            lines = [line for line in lines if not line.startswith("|")]
        added[next((moved[n] + 1 for n in reversed(range(start)) if n in moved), 0)] += lines
    kept = ([*added[n], *([line] * (n not in gone))] for n, line in enumerate(new))
    return "".join(f"{line}\n" for lines in [*kept, added[-1]] for line in lines)
