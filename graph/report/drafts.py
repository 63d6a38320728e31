"""A section's first draft, from its todos' evidence."""

import re
from collections.abc import Iterator, Mapping, Sequence

from graph.receipts.statements import quoted
from graph.report import blocks, markdown
from graph.report.todos import Todo
from graph.report.writing import Draft
from graph.state import Outcome
from tools.analysis.remarks import ALL_THE_DATA
from tools.evidence import Evidence, is_number
from tools.workspace import Workspace

FEWEST_BARS = 3
_LEFT_OUT = re.compile(r"^[\d,]+ \w+ not shown\. ?")
_WORDED = ("overview", "advise", "why", "themes")  # shown as text, which says more than their rows


def number_evidence(todos: Sequence[Todo], outcomes: Mapping[str, Outcome], first: int) -> list[Evidence]:
    """In reading order, and each fact once in a section."""
    sections = list(dict.fromkeys(todo.section for todo in todos))
    unique: dict[tuple[str, ...], Evidence] = {}
    for todo in sorted(todos, key=lambda todo: sections.index(todo.section)):
        found = outcomes[todo.id].evidence if todo.id in outcomes else []
        # `advise` and `why` open with the sales, which the report has already given.
        repeats = todo.optional and todo.request and todo.request.verb in ("advise", "why")
        for item in found[1:] if repeats else found:
            unique.setdefault((todo.section, item.source, item.sql, item.text), item)
    return [item.model_copy(update={"id": f"e{n}"}) for n, item in enumerate(unique.values(), first)]


def draft_of(todos: Sequence[Todo], evidence: Sequence[Evidence], about: str, workspace: Workspace) -> Draft:
    """`about` is what the report says once, under its title."""
    by_id = {todo.id: todo for todo in todos}
    own = [item for item in evidence if item.task in by_id]
    computed = {item.task for item in own if item.kind == "rows"}
    said, facts = set(_sentences(about)), []
    shown = [f"> {markdown.literal(remark)}" for remark in dict.fromkeys(_remarks(todos, bool(own)))]
    for item in own:
        request, text = by_id[item.task].request, item.text
        if item.kind == "passage" and item.task in computed:  # a field's clause is left to the sources
            continue
        if item.kind == "rows" and len(item.rows) > 1 and not (request and request.verb in _WORDED):
            is_first = not any(block.startswith("![") for block in shown)
            shown += _shown(item, workspace, is_first or bool(request and request.format == "chart"))
            text = _beside_its_table(item, is_a_list=bool(request and request.verb in ("list", "restock")))
        elif request and request.versus and len(request.terms) > 1 and (table := blocks.comparison_of(item)):
            shown += [f"### {markdown.literal(blocks.caption_of(item))} [{item.id}]", table]
            text = " ".join(_sentences(text)[1:])
        lines = []
        for line in text.splitlines():
            new = [s for s in _sentences(line) if s not in said and not s.startswith(ALL_THE_DATA)]
            new = [line] if line.startswith("- ") else new
            said.update(new)
            lines += [" ".join(new)] if new else []
        facts += [quoted(item.model_copy(update={"text": line})) for line in lines]
    marks = [item.id for item in own]
    return Draft(title=todos[0].section, marks=marks, facts="\n".join(facts), blocks="\n\n".join(shown))


def _shown(item: Evidence, workspace: Workspace, charted: bool) -> Iterator[str]:
    """A trend is a chart alone. Bars stand beside their table, once a section."""
    yield f"### {markdown.literal(blocks.caption_of(item))} [{item.id}]"
    is_trend = blocks.is_trend(item) and len(item.columns) == 2
    is_ranking = charted and len(item.rows) >= FEWEST_BARS and len(item.columns) <= 4
    if drawn := blocks.chart_of(item, workspace) if is_trend or is_ranking else "":
        yield drawn
    if not (drawn and is_trend and len(item.rows) > blocks.TABLE_ROWS // 2):
        yield blocks.table_of(item)


def _beside_its_table(item: Evidence, is_a_list: bool) -> str:
    """Which row leads, and whatever the text says apart from listing the rows."""
    lines = [line for line in item.text.splitlines() if not line.startswith(("- ", blocks.caption_of(item)))]
    notes = [_LEFT_OUT.sub("", line) for line in lines if not line.endswith(":")]
    at = next((at for at, cell in enumerate(item.rows[0]) if is_number(cell)), 0)
    figures = [cell for row in item.rows if is_number(cell := row[at])]
    is_ranked = figures == sorted(figures, reverse=True) and len(figures) > 1 and figures[0] > figures[1]
    if at == 1 and is_ranked and not (is_a_list or blocks.is_trend(item)):
        name, figure = (blocks.cell(item, item.rows[0], place) for place in (0, 1))
        notes.insert(
            0, f"{name} comes first for {item.columns[1][:1].lower()}{item.columns[1][1:]}: {figure}."
        )
    return "\n".join(notes)


def _remarks(todos: Sequence[Todo], has_evidence: bool) -> Iterator[str]:
    for todo in todos:
        if todo.note and (not todo.optional or (todo is todos[0] and not has_evidence)):
            yield todo.note if todo is todos[0] else f"{todo.title.rstrip('.?')}: {todo.note}"


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=\.) ", text.strip()) if text.strip() else []
