"""A query's result in plain words. The first sentence answers, and names what was counted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from data.names import singular
from tools import formats
from tools.analysis.builder import titles_of
from tools.analysis.period import bucket_name
from tools.analysis.query import Field, Figure, Query
from tools.evidence import Cell, is_number
from tools.formats import capitalised, count_words, fitting, listed, plural, spaced, with_full_stop
from tools.result import is_verbatim

MAX_WORDS = 130
MAX_LINES = 31
MOST_TIED = 8
NOT_GIVEN = "(not given)"
_AGGREGATES = ("average", "highest", "lowest", "median", "earliest", "latest")
_PLACES = ("", "second ", "third ", "fourth ", "fifth ")


@dataclass(frozen=True)
class Row:
    fields: list[str]  # in words
    figures: list[Sequence[Cell]]  # for each figure, the cells that `titles_of` names
    currency: str | None


def describe(query: Query) -> str:
    """What a query computes, as a title: "Top 5 products by sales in 2026"."""
    ranking, figures = query.ranking, listed([figure.label for figure in query.figures])
    things = [query.subject.label] if query.subject else [field.label for field in query.fields]
    if query.share is not None:
        figures = spaced("share of", figures, *(condition.label for condition in query.share))
    tail = spaced(
        *(condition.label for condition in query.having),
        query.scope,
        f"against {query.versus.name}" if query.versus else "",
        f"({' against '.join(side.name for side in query.sides)})" if query.sides else "",
    )
    if not ranking or (ranking.limit is None and not query.subject):
        if query.subject:
            asked = [field.label for field in query.fields if field.label != things[0]]
            title = (
                plural(things[0])
                if query.subject in query.fields
                else f"{listed(asked)} of {plural(things[0])}"
            )
            return capitalised(spaced(title, tail))
        return capitalised(spaced(figures, f"by {listed(things)}" if things else "", tail))
    each = f"for each {query.fields[0].label}" if ranking.each else ""
    noun = things[-1] if ranking.each else " and ".join(things)
    end = {"ends": "top and bottom"}.get(ranking.end, ranking.end) if ranking.limit else ""
    number = str(ranking.limit) if (ranking.limit or 0) > 1 else ""
    by = f"by {'change in ' * _ranks_change(query)}{ranking.by.label}"
    skipped = f"after the first {ranking.skip}" if ranking.skip else ""
    return capitalised(
        spaced(end, number, noun if ranking.limit == 1 else plural(noun), by, skipped, each, tail)
    )


def reply(query: Query, cells: list[list[Cell]], total: int, currency: str | None, room: int) -> str:
    """`room` is the number of words that the notes after it leave."""
    rows = [_row(query, row, currency) for row in cells[: MAX_LINES * 4]]
    if not rows:
        thing = (query.subject or query.fields[-1]).label
        tests = [condition.label for condition in query.having if condition.label]
        lacking = "" if query.subject or tests or not query.figures else f"with {query.figures[0].label}"
        return f"{spaced('There are no', plural(thing), lacking, *tests, query.scope)}."
    if not query.fields:
        return _totals(query, rows[0])
    ranking = query.ranking
    if ranking and ranking.limit == 1 and not ranking.each and ranking.end != "ends":
        return _winner(query, rows, total)
    if query.subject and total == 1 and not any(test.label for test in query.having):
        return _attributes(query, rows[0])
    return _listing(query, rows, total, room)


def _row(query: Query, cells: list[Cell], currency: str | None) -> Row:
    named = {field.name: cell for field, cell in zip(query.fields, cells, strict=False)}
    currency = str(named.get("currency") or currency or "").upper() or None
    fields = [_cell(field, cell, currency) for field, cell in zip(query.fields, cells, strict=False)]
    figures, at = [], len(fields)
    for figure in query.figures:
        figures.append(cells[at : (at := at + len(titles_of(query, figure)))])
    return Row(fields, list(figures), currency)


def _cell(field: Field, cell: Cell, currency: str | None) -> str:
    if cell is None:
        return NOT_GIVEN
    if field.grain:
        return bucket_name(str(cell), field.grain)
    if field.name == "hour":
        return f"{cell}:00"
    if field.column and field.column.kind in ("date", "timestamp"):
        return formats.day(str(cell))
    return (
        formats.show(cell, True) if is_verbatim(field.column) else formats.figure(cell, field.unit, currency)
    )


def _value(query: Query, figure: Figure, cells: Sequence[Cell], currency: str | None) -> str:
    """One figure of one row, with whatever it is compared with."""
    first, *others = ("none" if c is None else formats.figure(c, figure.unit, currency) for c in cells)
    if query.sides:
        return ", ".join(
            f"{side.name} {text}" for side, text in zip(query.sides, [first, *others], strict=True)
        )
    if query.share is not None:
        return f"{formats.percent(cells[2])} ({first})" if is_number(cells[2]) else first
    if not others or not (is_number(cells[0]) and is_number(cells[-1])):
        return first
    difference = formats.figure(abs(cells[-1]), figure.unit, currency)
    moved = formats.change(cells[0], cells[0] - cells[-1], figure.unit)
    direction, _, size = moved.partition(" ")
    if query.versus and not query.fields:
        by = f", a difference of {difference}" if cells[-1] and figure.unit != formats.PERCENT else ""
        return f"{first}, {moved} {'on' if cells[-1] else 'with'} {query.versus.name} ({others[0]}){by}"
    if not cells[-1] or figure.unit == formats.PERCENT:
        return f"{first}, {moved}"
    return spaced(f"{first}, {direction} {difference}", f"({size})" if size else "")


def _totals(query: Query, row: Row) -> str:
    values = [_value(query, *pair, row.currency) for pair in zip(query.figures, row.figures, strict=True)]
    first, cells = query.figures[0], row.figures[0]
    if query.sides:
        said = [f"{spaced(f.label, query.scope)}: {v}." for f, v in zip(query.figures, values, strict=True)]
        if len(said) == 1 and len(cells) == 2 and is_number(cells[0]) and is_number(cells[1]):
            gap = formats.figure(abs(cells[0] - cells[1]), first.unit, row.currency)
            said.append(f"The difference is {gap.replace(formats.PERCENT, ' points')}.")
        return " ".join(map(capitalised, said))
    if query.share and is_number(cells[2]):
        part, whole = (formats.figure(cell, first.unit, row.currency) for cell in cells[:2])
        of = spaced(first.label, *(condition.label for condition in query.share))
        everything = spaced("all", first.label, query.scope)
        return capitalised(f"{of} make up {formats.percent(cells[2])} of {everything}: {part} of {whole}.")
    if len(values) == 1 and first.counts and not query.versus:
        one = cells[0] == 1
        verb = ("was" if one else "were") if query.period else ("is" if one else "are")
        noun = " ".join(map(singular, first.label.split())) if one else first.label
        return f"{spaced('There', verb, values[0], noun, query.scope)}."
    if len(values) == 1:
        return capitalised(f"{spaced(_noun(first), query.scope, _verb(query, first), values[0])}.")
    said = [f"{_noun(f)} {_verb(query, f)} {value}" for f, value in zip(query.figures, values, strict=True)]
    joined = "; ".join(said) if query.versus else listed(said)
    return capitalised(f"{query.scope}, {joined}." if query.scope else f"{joined}.")


def _is_plural(figure: Figure) -> bool:
    head = figure.label.partition(" per ")[0].partition(" of ")[0].split()
    return head[0] not in _AGGREGATES and any(singular(word) != word for word in (head[0], head[-1]))


def _noun(figure: Figure) -> str:
    return figure.label if _is_plural(figure) or figure.measure == "stock" else f"the {figure.label}"


def _verb(query: Query, figure: Figure) -> str:
    return (("is", "are"), ("was", "were"))[bool(query.period)][_is_plural(figure)]


def _winner(query: Query, rows: list[Row], total: int) -> str:
    assert query.ranking
    ranking, by = query.ranking, query.ranking.by
    place = _PLACES[ranking.skip] if ranking.skip < len(_PLACES) else f"number {ranking.skip + 1} "
    top = ranking.end == "top"
    if _ranks_change(query):
        most = f"{'best' if top else 'worst'} change in {by.label}"
    elif isinstance(by, Figure) and by.counts:
        most = f"{'most' if top else 'fewest'} {by.label}"
    elif isinstance(by, Field) and (by.grain or (by.column and by.column.role == "date")):
        most = f"{'latest' if top else 'earliest'} {by.label}"
    else:
        most = f"{'highest' if top else 'lowest'} {'share of ' * (query.share is not None)}{by.label}"
    against = f"against {query.versus.name}" if query.versus else ""
    tests = [condition.label for condition in (*(query.share or ()), *query.having)]
    claim = spaced(f"the {place}{most}", *tests, query.scope, against)
    rest = replace(query, fields=tuple(f for f in query.fields if f != by or len(query.fields) == 1))
    kept = [
        replace(r, fields=[t for f, t in zip(query.fields, r.fields, strict=True) if f in rest.fields])
        for r in rows
    ]
    value = rows[0].fields[query.fields.index(by)] if isinstance(by, Field) else _figures(query, rows[0])
    names = [_names(rest, row) for row in kept[:MOST_TIED]]
    if total == 1:
        also = f" ({_figures(query, rows[0], named=True)})" if isinstance(by, Field) and query.figures else ""
        sentence = f"{names[0]} {'had' if query.period else 'has'} {claim}: {value}{also}."
        return sentence if "@" in names[0] else capitalised(sentence)
    names += [f"{total - len(names):,} more"] if total > len(names) else []
    return capitalised(f"{listed(names)} tie for {claim}: {value}.")


def _attributes(query: Query, row: Row) -> str:
    said = [(field.label, text) for field, text in zip(query.fields, row.fields, strict=True)]
    for figure, cells in zip(query.figures, row.figures, strict=True):
        said.append((figure.label, _value(query, figure, cells, row.currency)))
    if len(said) > 1 and any(condition.name == said[0][1] for condition in query.conditions):
        said = said[1:]  # the filter has named it
    elif len(said) == 1 or query.subject == query.fields[0]:
        rest = ", ".join(f"{label} {text}" for label, text in said[1:])
        only = "only " * (query.fields[0].name in ("order", "product", "customer") and bool(query.scope))
        return with_full_stop(
            spaced(f"The {only}{said[0][0]}", query.scope, "is", said[0][1], rest and f"({rest})")
        )
    facts = listed([f"the {label} is {text}" for label, text in said])
    return with_full_stop(capitalised(f"{query.scope}, {facts}" if query.scope else facts))


def _listing(query: Query, rows: list[Row], total: int, room: int) -> str:
    title = describe(query)
    if query.subject and not (query.ranking and query.ranking.limit):
        title += f" ({total:,})"
    lines = [_line(query, row) for row in rows]
    room = max(room - count_words(title) - 6, 30)
    if len(query.fields) == 1 and not query.figures and total > 6:
        shown = fitting(lines, room)
        more = f", and {total - len(shown):,} more" if total > len(shown) else ""
        return with_full_stop(f"{title}: {', '.join(shown)}{more}")
    in_time = bool(query.fields[0].grain) and not query.ranking and total == len(rows)
    order = -1 if in_time else 1  # of a long trend, the latest part matters most
    shown = fitting([f"- {line}" for line in lines[::order][:MAX_LINES]], room)[::order]
    left = total - len(shown)
    return "\n".join(
        [f"{title}:", *shown, *([f"{left:,} {'earlier' if in_time else 'more'} not shown."] * (left > 0))]
    )


def _line(query: Query, row: Row) -> str:
    return ": ".join(
        filter(
            None, [_names(query, row), _figures(query, row, named=bool(query.subject and not query.ranking))]
        )
    )


def _names(query: Query, row: Row) -> str:
    """A number says what it is. A name speaks for itself."""
    said = [
        f"{field.label} {text}" if text != NOT_GIVEN and _needs_label(field, query) else text
        for field, text in zip(query.fields, row.fields, strict=True)
        if text != NOT_GIVEN or len(query.fields) == 1 or not query.subject
    ]
    return ", ".join(dict.fromkeys(said)) or NOT_GIVEN


def _needs_label(field: Field, query: Query) -> bool:
    column = field.column
    is_lone = len(query.fields) == 1 and not query.ranking
    return bool(
        column and not field.grain and not is_lone and column.kind in ("integer", "number", "boolean")
    )


def _figures(query: Query, row: Row, named: bool = False) -> str:
    named = named or len(query.figures) > 1
    return ("; " if query.versus or query.sides else ", ").join(
        spaced(figure.label if named else "", _value(query, figure, cells, row.currency))
        for figure, cells in zip(query.figures, row.figures, strict=True)
    )


def _ranks_change(query: Query) -> bool:
    by = query.ranking.by if query.ranking else None
    return isinstance(by, Figure) and bool(query.versus or by.change)
