"""A query's result in plain words. The first sentence answers, and names what was counted."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from data.catalogue.measures import PRODUCT_GROUPS
from tools import formats
from tools.analysis.builder import by_figure
from tools.analysis.period import bucket_name
from tools.analysis.query import Field, Figure, Query, plainer
from tools.analysis.totals import Values, against, amount, amounts, be, is_of_goods, scope_of, totals
from tools.evidence import Cell, is_number
from tools.formats import (
    capitalised,
    count_words,
    first_of,
    fitting,
    listed,
    lowered,
    plural,
    sentence,
    spaced,
    with_full_stop,
)
from tools.result import is_verbatim

MAX_WORDS = 130
MAX_LINES = 31
MOST_ROWS = MAX_LINES * 4
MOST_TIED = 8
NOT_GIVEN = "(not given)"
_FULL_NAME = re.compile(r"(?i).*(first|given|fore).?name\|.*(last|family|sur).?name")  # two columns
_PLACES = ("", "second ", "third ", "fourth ", "fifth ")
# By a measure and the kind of thing that it ranks: what the top one is called, and the bottom one.
_SUPERLATIVES = {
    ("units sold", "goods"): ("best-selling", "slowest-selling"),
    ("average rating", "goods"): ("best-rated", "worst-rated"),
    ("price", "goods"): ("most expensive", "cheapest"),
    ("units returned", "goods"): ("most returned", "least returned"),
    ("refunds", "goods"): ("most refunded", "least refunded"),
    ("orders", "time"): ("busiest", "quietest"),
    ("sales", "time"): ("best", "weakest"),
    ("sales", "customer"): ("top", "lowest-spending"),
    ("order total", "order"): ("largest", "smallest"),
    ("units returned", "return_reason"): ("most common", "least common"),
    ("orders", "discount_code"): ("most used", "least used"),
    ("orders", "payment_method"): ("most used", "least used"),
}


@dataclass(frozen=True)
class Row:
    fields: list[str]  # in words
    figures: list[Values]


def describe(query: Query) -> str:
    """What a query computes, as a title: "Top 5 products by sales in 2026"."""
    ranking, figures = query.ranking, listed([figure.label for figure in query.figures])
    groups = [query.subject.label] if query.subject else [field.label for field in query.fields]
    if query.share is not None:
        figures = spaced("share of", figures, *(condition.label for condition in query.share))
    tail = spaced(
        _tests(query),
        f"against {query.versus.name}" if query.versus else "",
        f"({' against '.join(side.name for side in query.sides)})" if query.sides else "",
    )
    if not ranking or (ranking.limit is None and not query.subject):
        if query.subject:
            asked = [field.label for field in query.fields if field.label != groups[0]]
            title = f"{listed(asked)} of " * (query.subject not in query.fields) + plural(groups[0])
            return capitalised(_without_echo(spaced(title, tail)))
        return capitalised(spaced(figures, "by" * bool(figures and groups), listed(groups), tail))
    each = f"for each {query.fields[0].label}" if ranking.each else ""
    noun = groups[-1] if ranking.each else " and ".join(groups)
    end = {"ends": "top and bottom"}.get(ranking.end, ranking.end) if ranking.limit else ""
    number = str(ranking.limit) if (ranking.limit or 0) > 1 else ""
    by = f"by {'change in ' * _ranks_change(query)}{ranking.by.label}"
    if end in ("top", "bottom") and isinstance(ranking.by, Field) and ranking.by.name == "date":
        end, by = "latest" if end == "top" else "earliest", ""
    skipped = f"after the first {ranking.skip}" if ranking.skip else ""
    return capitalised(
        spaced(end, number, noun if ranking.limit == 1 else plural(noun), by, skipped, each, tail)
    )


def reply(query: Query, cells: list[list[Cell]], total: int, currency: str | None, room: int) -> str:
    """`room` is the number of words that the notes after it leave."""
    rows, ranking = [_row(query, row, currency) for row in cells[:MOST_ROWS]], query.ranking
    if not rows:
        return _nothing(query)
    if not query.fields:
        return totals(query, rows[0].figures)
    if ranking and ranking.limit == 1 and not ranking.each and ranking.end != "ends":
        return _winner(query, rows, total)
    is_bare = [field.name for field in query.fields[1:]] in ([], ["order", "date"])
    if query.buyer and is_bare and len({row.fields[0] for row in rows}) == 1:
        return _purchase(query, rows, total)
    if query.subject and total == 1:
        return _attributes(query, rows[0])
    return _listing(query, rows, total, room)


def bulleted(opening: str, lines: Sequence[str], total: int, closing: str = "", room: int = MAX_WORDS) -> str:
    """As many lines as fit, and how many do not. A single line that is left over is shown too."""
    shown = fitting([f"- {line}" for line in lines], room - count_words(opening, closing) - 4)
    shown += [f"- {lines[-1]}"] if len(shown) + 1 == len(lines) == total else []
    more = f"{total - len(shown):,} more not shown." if total > len(shown) else ""
    return "\n".join(filter(None, [opening, *shown, spaced(more, closing)]))


def _without_echo(text: str) -> str:
    return re.sub(r"customers? from (\w+) customers", r"\1 customers", text)


def _tests(query: Query) -> str:
    return spaced(*(plainer(condition.label) for condition in query.having), query.scope)


def _nothing(query: Query) -> str:
    group, tests = (query.subject or query.fields[-1]).label, _tests(query)
    if query.subject and tests.startswith("with no ") and len([*query.having, *query.conditions]) == 1:
        return f"None: every {group} has {tests.removeprefix('with no ').removeprefix('units ')}."
    lacking = "" if query.subject or query.having or not query.figures else f"with {query.figures[0].label}"
    return _without_echo(f"{spaced('There', be(query), 'no', plural(group), lacking, tests)}.")


def _row(query: Query, cells: list[Cell], currency: str | None) -> Row:
    named = {field.name: cell for field, cell in zip(query.fields, cells, strict=False)}
    currency = str(named.get("currency") or currency or "").upper() or None
    fields = [_cell(field, cell, currency) for field, cell in zip(query.fields, cells, strict=False)]
    figures = (figure.priced_in(currency) for figure in query.figures)
    return Row(fields, list(zip(figures, by_figure(query, cells), strict=True)))


def _cell(field: Field, cell: Cell, currency: str | None) -> str:
    if cell is None:
        return NOT_GIVEN
    if field.grain:
        return bucket_name(str(cell), field.grain)
    if field.name == "hour":
        return f"{cell}:00 to {cell}:59"
    if field.name == "review":
        return f"“{formats.show(cell)}”"
    if field.column and field.column.kind in ("date", "timestamp"):
        return formats.day(str(cell))
    return formats.figure(cell, formats.VERBATIM if is_verbatim(field.column) else field.unit, currency)


def _value(query: Query, figure: Figure, cells: Sequence[Cell]) -> str:
    """One figure of one row, with whatever it is compared with."""
    first, others = figure.show(cells[0]), cells[1:]
    if query.sides:
        return listed([f"{figure.show(c)} {side.label}" for side, c in zip(query.sides, cells, strict=True)])
    if query.share is not None:
        return f"{formats.percent(cells[2])} ({first})" if is_number(cells[2]) else first
    if not others or not (is_number(cells[0]) and is_number(cells[-1])):
        return first
    moved = against(figure, cells[0], round(cells[0] - cells[-1], 8))
    return f"{first}, {moved if _ranks_change(query) else moved.partition(' from ')[0]}"


def _winner(query: Query, rows: list[Row], total: int) -> str:
    assert query.ranking
    by, value = query.ranking.by, _figures(query, rows[0])
    rest = replace(query, fields=tuple(field for field in query.fields if field != by))
    if isinstance(by, Field):
        at = query.fields.index(by)
        value = rows[0].fields[at]
        rows = [replace(row, fields=row.fields[:at] + row.fields[at + 1 :]) for row in rows]
    extreme = _extreme(query, rows[0])
    if not rest.fields:
        if by.label == "date":
            extreme, value = extreme.replace(" date", " order"), f"on {value}"
        return f"{spaced('The', extreme, query.scope)} {'was' if by.label == 'date' else 'is'} {value}."
    names = first_of([_names(rest, row) for row in rows], MOST_TIED, total)
    group = rest.subject.label if rest.subject else listed([field.label for field in rest.fields])
    group = group.replace("weekday", "day of the week")
    verb = "was" if query.period or rest.fields[0].grain or rest.fields[0].name == "order" else "is"
    scope = spaced(
        *(condition.label for condition in (*(query.share or ()), *query.having)),
        scope_of(query, by) if isinstance(by, Figure) and not _superlative(query) else query.scope,
        f"against {query.versus.name}" if query.versus else "",
    )
    if total > 1:
        return f"There {verb} a tie for {spaced('the', extreme, scope)}: {listed(names)}, each with {value}."
    name = spaced(scope, verb, names[0].removeprefix(f"{group} "))
    details = f" ({_figures(query, rows[0], named=True)})" if isinstance(by, Field) and query.figures else ""
    if isinstance(by, Field) and by.label == "date" and not query.ranking.skip:
        age = "latest" if query.ranking.end == "top" else "oldest"
        return f"The {age} {group} {name}, from {value}{details}."
    if isinstance(by, Figure) and (adjective := _superlative(query)):
        return f"The {adjective} {group} {name}, with {amounts(rows[0].figures)}."
    return f"The {group} with the {extreme} {name}: {value}{details}."


def _superlative(query: Query) -> str:
    """An adjective for the first of a ranking, such as "best-selling", if there is one."""
    ranking, first = query.ranking, query.subject or query.fields[0]
    assert ranking
    is_time = first.grain or first.name in ("hour", "weekday")
    kind = "time" if is_time else "goods" if first.name in PRODUCT_GROUPS else first.name
    pair = _SUPERLATIVES.get((ranking.by.label, kind))
    is_plain = not (query.sides or _ranks_change(query)) and query.share is None
    return pair[ranking.end != "top"] if pair and is_plain and not ranking.skip else ""


def _extreme(query: Query, row: Row) -> str:
    """What the first of a ranking has, such as "most orders" or "biggest fall in sales"."""
    assert query.ranking
    by, skip, top = query.ranking.by, query.ranking.skip, query.ranking.end == "top"
    if isinstance(by, Figure) and _ranks_change(query):
        change = row.figures[query.figures.index(by)][1][-1]
        rose = is_number(change) and change > 0
        most = f"{'biggest' if rose == top else 'smallest'} {'rise' if rose else 'fall'} in"
    elif isinstance(by, Figure) and query.share is not None:
        most = f"{'highest' if top else 'lowest'} share of"
    elif isinstance(by, Figure) and by.counts:
        most = "most" if top else "fewest"
    elif isinstance(by, Field) and (by.grain or (by.column and by.column.role == "date")):
        most = "latest" if top else "earliest"
    else:
        most = "highest" if top else "lowest"
    return f"{_PLACES[skip] if skip < len(_PLACES) else f'number {skip + 1} '}{most} {by.label}"


def _purchase(query: Query, rows: list[Row], total: int) -> str:
    """Says when a customer bought their only product."""
    orders = [f"order {row.fields[1]}, {row.fields[2]}" for row in rows if row.fields[1:]]
    orders = orders and first_of(orders, 3, total)
    when = spaced(*(period.phrase for period in query.periods), f"({'; '.join(orders)})" * bool(orders))
    return with_full_stop(spaced(query.buyer, "bought", rows[0].fields[0], when))


def _attributes(query: Query, row: Row) -> str:
    """Words a list that has just one row."""
    said = [(field.label, text) for field, text in zip(query.fields, row.fields, strict=True)]
    said += [(figure.label, _value(query, figure, cells)) for figure, cells in row.figures]
    tests = _tests(query)
    if len(said) > 1 and any(condition.name == said[0][1] for condition in query.conditions):
        said = said[1:]  # the filter has named it
    elif len(said) == 1 or query.subject == query.fields[0]:
        rest = ", ".join(f"{label} {text}" for label, text in said[1:] if not text.startswith(said[0][1]))
        name = next((text for _, text in said[::-1] if text.startswith(said[0][1])))
        only = "only " * (query.fields[0].name in ("order", "product", "customer") and bool(tests))
        return with_full_stop(spaced(f"The {only}{said[0][0]}", tests, "is", name, rest and f"({rest})"))
    facts = listed([f"the {label} is {text}" for label, text in said])
    return sentence(tests and f"{tests},", facts)


def _listing(query: Query, rows: list[Row], total: int, room: int) -> str:
    title, lines = describe(query), [_line(query, row) for row in rows]
    if query.subject in query.fields and not query.ranking:
        title = f"There {be(query)} {total:,} {lowered(title)}"
        if query.subject and query.subject.name == "customer" and is_of_goods(query):
            title = title.replace("customers for ", "customers who bought ")
        if query.buyer and len(query.fields) == 1:
            title = spaced(f"{query.buyer} bought {total:,} products", *(p.phrase for p in query.periods))
    elif (query.subject or not query.figures) and not (query.ranking and query.ranking.limit):
        title += f" ({total:,})"
    title += _peak(query, rows) * (total == len(rows))
    room = max(room - count_words(title) - 6, 30)
    if len(query.fields) == 1 and not query.figures and total > 6:
        return with_full_stop(f"{title}: {_run_on(first_of(fitting(lines, room), total, total))}")
    in_time = bool(query.fields[0].grain) and not query.ranking and total == len(rows)
    order = -1 if in_time else 1  # of a long trend, the latest part matters most
    bullets = [f"- {line}" for line in lines[::order][:MAX_LINES]]
    kept = fitting(bullets, room)[::order]
    rest = f"{total - len(kept):,} {'earlier' if in_time else 'more'} not shown." * (total > len(kept))
    names = [row.fields[0] for row in rows]
    if rest and query.subject and len(set(names)) == total:  # a list to work through names them all
        for count in range(len(kept), 2, -1):
            if count_words(*bullets[:count], *names[count:]) <= room:
                kept, rest = bullets[:count], f"The other {total - count:,}: {_run_on(names[count:])}."
                break
    return "\n".join(filter(None, [f"{title}:", *kept, rest]))


def _peak(query: Query, rows: list[Row]) -> str:
    """Names the highest period of a plain trend, which a reader looks for first."""
    is_plain = len(query.fields) == len(query.figures) == 1 and len(rows[0].figures[0][1]) == 1
    if not (is_plain and query.fields[0].grain and rows[2:]) or query.ranking:
        return ""
    values = [cell if is_number(cell) else 0 for row in rows for _, [cell] in row.figures]
    name = rows[values.index(max(values))].fields[0].replace("Week", "the week")
    is_tied = values.count(max(values)) > 1
    return "" if is_tied else f", highest {'on' if query.fields[0].grain == 'day' else 'in'} {name}"


def _run_on(names: list[str]) -> str:
    return "; ".join(names) if any("," in name for name in names) else listed(names)


def _line(query: Query, row: Row) -> str:
    is_plain = all(figure.measure in ("order_total", "price") for figure in query.figures)
    named = bool(query.subject and not query.ranking and not is_plain)
    names = _names(query, row)
    names = capitalised(names) if names.startswith(f"{query.fields[0].label} ") else names
    return ": ".join(filter(None, [names, _figures(query, row, named)]))


def _names(query: Query, row: Row) -> str:
    """A row's fields, with a label on each number. A variant's name may stand for its product's too."""
    said: list[str] = []
    columns = [field.column.name if field.column else "" for field in query.fields]
    for at, (field, text) in enumerate(zip(query.fields, row.fields, strict=True)):
        if text == NOT_GIVEN:
            said += [text] * (len(query.fields) == 1 or not query.subject)
        elif (
            at
            and row.fields[at - 1] != NOT_GIVEN
            and _FULL_NAME.fullmatch("|".join(columns[at - 1 : at + 1]))
        ):
            said[-1] += f" {text}"
        else:
            said.append(f"{field.label} {text}" if _needs_label(field, query) else text)
    if [field.name for field in query.fields[:2]] == ["product", "variant"] and said[1:]:
        said = said[said[1].startswith(said[0]) :]
    return ", ".join(dict.fromkeys(said)) or NOT_GIVEN


def _needs_label(field: Field, query: Query) -> bool:
    column = field.column
    is_lone = len(query.fields) == 1 and not query.ranking
    is_a_number = column and not field.grain and column.kind in ("integer", "number", "boolean")
    return bool(is_a_number and not is_lone)


def _figures(query: Query, row: Row, named: bool = False) -> str:
    said = []
    for figure, cells in row.figures:
        value = _value(query, figure, cells)
        if named or len(query.figures) > 1:
            is_a_count = (figure.counts or figure.label == "stock") and not query.is_compared
            value = amount(figure, value) if is_a_count else f"{figure.label} {value}"
        said.append(value)
    return ("; " if query.is_compared else ", ").join(said)


def _ranks_change(query: Query) -> bool:
    by = query.ranking.by if query.ranking else None
    return isinstance(by, Figure) and bool(query.versus or by.change)
