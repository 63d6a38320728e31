"""The one query builder: from a Query, or from parts of one, to SQL of the `shop` dialect.

A Query's result has its fields, then for each figure the columns that `columns_of` gives.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import TypeVar

from data.names import numbered_apart, quote
from tools.analysis.period import Period
from tools.analysis.query import Condition, Field, Figure, Query, Ranking
from tools.formats import capitalised

Test = Condition | str  # a string is SQL, and an empty one tests nothing
T = TypeVar("T")


def all_of(tests: Iterable[Test]) -> str:
    return " AND ".join(f"({test})" for test in tests if test)


def any_of(tests: Iterable[Test]) -> str:
    return " OR ".join(f"({test})" for test in tests if test)


def select(
    items: Mapping[str, str] | str,
    *tests: Test,
    source: str = "",
    having: Iterable[Test] = (),
    order: str = "",
    limit: int | None = None,
) -> str:
    """One SELECT over `shop`, or over the query `source`. A mapping gives each item's title and SQL."""
    if not isinstance(items, str):
        items = ", ".join(f"{sql} AS {quote(title)}" for title, sql in items.items())
    clauses = {"WHERE": all_of(tests), "HAVING": all_of(having), "ORDER BY": order, "LIMIT": limit}
    ending = "".join(f" {keyword} {content}" for keyword, content in clauses.items() if content)
    return f"SELECT {items} FROM {f'({source})' if source else 'shop'}{ending}"


def among(
    subject: Field, *tests: Test, having: Sequence[Test] = (), label: str = "", negated: bool = False
) -> Condition:
    """Keeps each order, customer or product with rows that pass `tests` and totals that pass `having`."""
    keys = select(subject.identity, f"{subject.identity} IS NOT NULL", *tests, having=having)
    inner = [test for test in (*tests, *having) if isinstance(test, Condition)]
    return Condition(
        f"{subject.identity} {'NOT IN' if negated else 'IN'} ({keys})",
        label,
        columns=(*filter(None, [subject.column]), *(column for test in inner for column in test.tested)),
        states=tuple(state for test in inner for state in test.states),
    )


def columns_of(query: Query, figure: Figure) -> list[tuple[str, str]]:
    """The title and SQL of each of a figure's columns: its value, and whatever that is compared with."""
    label = figure.label
    if query.versus and query.period:
        now, before = by_period(query, figure, query.periods)
        return [now, before, (f"change in {label}", f"({now[1]}) - ({before[1]})")]
    if query.sides:
        return [(f"{label}, {side.name}", _value(query, figure, side.sql)) for side in query.sides]
    value = _value(query, figure)
    if query.share is None:
        return [(label, value), *[(f"change in {label}", value)] * figure.change]
    part = _value(query, figure, all_of(query.share))
    whole = value if query.share else f"({select(value, query.where)})"
    return [(label, part), (f"all {label}", whole), (f"share of {label}", f"({part}) / nullif({whole}, 0)")]


def by_period(query: Query, figure: Figure, periods: Sequence[Period]) -> list[tuple[str, str]]:
    """The title and SQL of a figure in each period."""
    return [(f"{figure.label}, {p.name}", _value(query, figure, p.sql(query.date), p)) for p in periods]


def _value(query: Query, figure: Figure, condition: str = "", period: Period | None = None) -> str:
    covered = figure.per and query.span and (period or query.period or Period()).within(query.span)
    return f"({figure.sql(condition)}) / {covered.count(figure.per)}" if covered else figure.sql(condition)


def by_figure(query: Query, row: Sequence[T]) -> list[list[T]]:
    """Splits what follows a row's fields into one list for each figure."""
    rest = iter(row[len(query.fields) :])
    return [list(islice(rest, len(columns_of(query, figure)))) for figure in query.figures]


def sql_of(query: Query) -> str:
    columns = [(field.label, field.sql) for field in query.fields]
    columns += [column for figure in query.figures for column in columns_of(query, figure)]
    names = [quote(name) for name in numbered_apart(capitalised(title) for title, _ in columns)]
    fields, figures = names[: len(query.fields)], by_figure(query, names)
    rows = _rows(query, [f"{sql} AS {name}" for (_, sql), name in zip(columns, names, strict=True)])
    if any(figure.over or figure.change for figure in query.figures):
        rows = _across_rows(query, rows, fields, figures)
    if not fields:
        return rows
    by = query.ranking.by if query.ranking else (*query.figures, *query.fields)[0]
    if isinstance(by, Field):
        key = fields[query.fields.index(by)]
    else:  # a comparison or a share is ranked by its last column: the change, or the share
        key = figures[query.figures.index(by)][-1 if query.ranking and not query.sides else 0]
    kept = select(", ".join(names), *_worth_listing(query, fields, figures, key), source=rows)
    return kept + _order(query, fields, key)


def _rows(query: Query, items: list[str]) -> str:
    """One row for each group, with hidden keys that keep namesakes apart."""
    keys = [*(field.key for field in query.fields), query.subject.identity if query.subject else ""]
    keys = [key for key in dict.fromkeys(keys) if key and key not in (field.sql for field in query.fields)]
    items += [f"{key} AS key{n}" for n, key in enumerate(keys) if query.figures]
    items += [f"{figure.over[1].identity} AS each_of" for figure in query.figures if figure.over][:1]
    is_of_reviews = query.subject and query.subject.name == "review"  # two may say just the same
    distinct = "" if query.figures or is_of_reviews else "DISTINCT "
    dates = any_of(period.sql(query.date) for period in query.periods)
    return select(distinct + ", ".join(items), *query.conditions, dates, having=query.having)


def _across_rows(query: Query, rows: str, fields: list[str], figures: list[list[str]]) -> str:
    """Adds the change from each period to the next, or aggregates the totals, as for the largest order."""
    items = list(fields)
    times = [name for name, field in zip(fields, query.fields, strict=True) if field.grain]
    others = ", ".join(name for name in fields if name not in times)
    for figure, own in zip(query.figures, figures, strict=True):
        if figure.change:
            window = f"{others and f'PARTITION BY {others} '}ORDER BY {times[0]}"
            items += [own[0], f"{own[0]} - lag({own[0]}) OVER ({window}) AS {own[1]}"]
        else:
            items += [f"{figure.over[0]}({name}) AS {name}" if figure.over else name for name in own]
    is_known = "each_of IS NOT NULL" * any(figure.over for figure in query.figures)
    return select(", ".join(items), is_known, source=rows)


def _worth_listing(query: Query, fields: list[str], figures: list[list[str]], key: str) -> list[str]:
    """Tests that leave out rows with no name or no rank, and groups that sold nothing."""
    ranking = query.ranking
    tests = [f"{key} IS NOT NULL"] if ranking else []
    if query.subject or ranking:  # an order with no customer is not the best customer
        names = fields if query.subject or (ranking and ranking.each) else fields[:1]
        tests.append(" OR ".join(f"{name} IS NOT NULL" for name in names))
    wants_zeros = query.having or (ranking and ranking.end != "top") or any(f.grain for f in query.fields)
    if figures and not (wants_zeros or query.subject) and _hides_zero_rows(query.figures[0]):
        own = figures[0] if query.share is None else figures[0][:1]
        tests.append(" OR ".join(f"{name} <> 0" for name in own))
    return tests


def _hides_zero_rows(figure: Figure) -> bool:
    """Zero sales mean that there is nothing to list. Zero stock is news."""
    name = figure.measure
    return bool(name) and figure.unit != "%" and "stock" not in name and not name.startswith("days")


def _order(query: Query, fields: list[str], key: str) -> str:
    if not (ranking := query.ranking):
        in_time = any(field.grain or field.name == "hour" for field in query.fields)
        by_size = query.figures and not (in_time or (query.subject and not query.having))
        return f" ORDER BY {f'{key} DESC' if by_size else ', '.join(fields)}"
    direction = "ASC" if ranking.end == "bottom" else "DESC"
    order = f" ORDER BY {f'{fields[0]}, ' if ranking.each else ''}{key} {direction}"
    if ranking.limit is None:
        return order
    if ranking.limit > 1 and ranking.end != "ends" and not ranking.each:
        return f"{order} LIMIT {ranking.limit}" + f" OFFSET {ranking.skip}" * bool(ranking.skip)
    directions = ["DESC", "ASC"] if ranking.end == "ends" else [direction]
    return f" QUALIFY {' OR '.join(_places(ranking, fields[0], f'{key} {d}') for d in directions)}{order}"


def _places(ranking: Ranking, first: str, order: str) -> str:
    """A test of rank, which unlike LIMIT keeps all that tie for a place."""
    window = f"{f'PARTITION BY {first} ' * ranking.each}ORDER BY {order}"
    rank = f"{'dense_' if ranking.skip else ''}rank() OVER ({window})"
    return f"{rank} BETWEEN {ranking.skip + 1} AND {ranking.skip + (ranking.limit or 0)}"
