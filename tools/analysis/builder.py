"""The one query builder: from a Query to SQL of the `shop` dialect.

A result has the query's fields, then for each figure the columns that `titles_of` names.
"""

from collections.abc import Iterable, Mapping, Sequence

from data.names import numbered_apart, quote
from tools.analysis.period import Period
from tools.analysis.query import Condition, Field, Figure, Query, Ranking
from tools.formats import capitalised

Test = Condition | str  # a string is SQL, and an empty one tests nothing


def all_of(tests: Iterable[Test]) -> str:
    return " AND ".join(f"({test})" for test in tests if test)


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
        columns=tuple(column for test in inner for column in test.tested),
        states=tuple(state for test in inner for state in test.states),
    )


def titles_of(query: Query, figure: Figure) -> list[str]:
    label = figure.label
    if query.versus and query.period:
        return [f"{label}, {query.period.name}", f"{label}, {query.versus.name}", f"change in {label}"]
    if query.sides:
        return [f"{label}, {side.name}" for side in query.sides]
    if query.share is not None:
        return [label, f"all {label}", f"share of {label}"]
    return [label, f"change in {label}"] if figure.change else [label]


def sql_of(query: Query) -> str:
    titles = [field.label for field in query.fields]
    titles += [title for figure in query.figures for title in titles_of(query, figure)]
    names = [quote(name) for name in numbered_apart(map(capitalised, titles))]
    rows = _rows(query, names)
    if not query.fields:
        return rows
    key = names[_sort_column(query)]
    tests = [test for test in _kept_rows(query, names, key) if test]
    sql = f"SELECT {', '.join(names)} FROM ({rows}){_clause('WHERE', ' AND '.join(tests))}"
    return sql + _order(query, names, key)


def _rows(query: Query, names: list[str]) -> str:
    fields = [field.sql for field in query.fields]
    keys = [field.key for field in query.fields if field.key]
    keys += [query.subject.identity] if query.subject else []
    keys = [key for key in dict.fromkeys(keys) if key not in fields and query.figures]
    over = next((figure.over[1] for figure in query.figures if figure.over), None)
    values = [sql for figure in query.figures for sql in _values(query, figure)]
    items = [f"{sql} AS {name}" for sql, name in zip(fields + values, names, strict=True)]
    items += [f"{key} AS key{n}" for n, key in enumerate([*keys, *([over.identity] if over else [])])]
    is_of_reviews = query.subject and query.subject.name == "review"  # two may say just the same
    distinct = "" if query.figures or is_of_reviews else "DISTINCT "
    sql = f"SELECT {distinct}{', '.join(items)} FROM shop{_clause('WHERE', _where(query))}"
    sql += _clause("HAVING", all_of(query.having))
    if not over and not any(figure.change for figure in query.figures):
        return sql
    groups, outer = names[: len(fields)], names[: len(fields)]
    for figure in query.figures:
        own = names[len(outer) :][: len(titles_of(query, figure))]
        if figure.change:
            times = [name for name, field in zip(groups, query.fields, strict=True) if field.grain]
            others = ", ".join(name for name in groups if name not in times)
            window = f"{_clause('PARTITION BY', others)} ORDER BY {times[0]}".strip()
            outer += [own[0], f"{own[0]} - lag({own[0]}) OVER ({window}) AS {own[1]}"]
        else:
            outer += [f"{figure.over[0]}({name}) AS {name}" if figure.over else name for name in own]
    return f"SELECT {', '.join(outer)} FROM ({sql}){f' WHERE key{len(keys)} IS NOT NULL' if over else ''}"


def _where(query: Query) -> str:
    if query.versus and query.period:
        either = f"(({query.period.sql(query.date)}) OR ({query.versus.sql(query.date)}))"
        return " AND ".join(filter(None, [all_of(query.conditions), either]))
    return query.where if query.conditions or query.period else ""


def _values(query: Query, figure: Figure) -> list[str]:
    def value(condition: str = "", period: Period | None = query.period) -> str:
        covered = query.span and (period or Period()).within(query.span)
        divisor = f" / {covered.count(figure.per)}" if figure.per and covered else ""
        return f"({figure.sql(condition)}){divisor}" if divisor else figure.sql(condition)

    if query.versus and query.period:
        now, before = (value(period.sql(query.date), period) for period in (query.period, query.versus))
        return [now, before, f"({now}) - ({before})"]
    if query.sides:
        return [value(side.sql) for side in query.sides]
    if query.share is not None:
        part = value(all_of(query.share))
        whole = value() if query.share else f"(SELECT {value()} FROM shop WHERE {query.where})"
        return [part, whole, f"({part}) / nullif({whole}, 0)"]
    return [value()] * (1 + figure.change)


def _sort_column(query: Query) -> int:
    """A comparison or a share is ranked by its last column: the change, or the share."""
    by = query.ranking.by if query.ranking else query.figures[0] if query.figures else query.fields[0]
    if isinstance(by, Field):
        return query.fields.index(by)
    earlier = query.figures[: query.figures.index(by)]
    first = len(query.fields) + sum(len(titles_of(query, figure)) for figure in earlier)
    compared = query.ranking and not query.sides
    return first + (len(titles_of(query, by)) - 1 if compared else 0)


def _kept_rows(query: Query, names: list[str], key: str) -> list[str]:
    ranking, fields = query.ranking, names[: len(query.fields)]
    tests = [f"{key} IS NOT NULL" if ranking else ""]
    if query.subject or ranking:  # an order with no customer is not the best customer
        tests.append(f"({' OR '.join(f'{name} IS NOT NULL' for name in fields[: _named(query)])})")
    wants_zeros = query.having or (ranking and ranking.end != "top") or any(f.grain for f in query.fields)
    if query.figures and not wants_zeros and query.figures[0].measure and _is_a_flow(query.figures[0]):
        own = names[len(fields) :][
            : 1 if query.share is not None else len(titles_of(query, query.figures[0]))
        ]
        tests.append(f"({' OR '.join(f'{name} <> 0' for name in own)})" if not query.subject else "")
    return tests


def _named(query: Query) -> int:
    return len(query.fields) if query.subject or (query.ranking and query.ranking.each) else 1


def _is_a_flow(figure: Figure) -> bool:
    """Zero sales mean that there is nothing to list. Zero stock is news."""
    return figure.unit != "%" and "stock" not in figure.measure and not figure.measure.startswith("days")


def _order(query: Query, names: list[str], key: str) -> str:
    fields, ranking = names[: len(query.fields)], query.ranking
    if not ranking:
        in_time = [name for name, field in zip(fields, query.fields, strict=True) if _is_ordered(field)]
        if query.figures and not (in_time or (query.subject and not query.having)):
            return f" ORDER BY {key} DESC"
        return f" ORDER BY {', '.join(fields)}"
    direction = "ASC" if ranking.end == "bottom" else "DESC"
    order = f" ORDER BY {f'{fields[0]}, ' if ranking.each else ''}{key} {direction}"
    if ranking.limit is None:
        return order
    if ranking.limit > 1 and ranking.end != "ends" and not ranking.each:
        return f"{order} LIMIT {ranking.limit}{_clause('OFFSET', str(ranking.skip or ''))}"
    directions = ["DESC", "ASC"] if ranking.end == "ends" else [direction]
    return f" QUALIFY {' OR '.join(_places(ranking, fields[0], f'{key} {d}') for d in directions)}{order}"


def _places(ranking: Ranking, first: str, order: str) -> str:
    """By rank, so that all who tie for a place are named."""
    window = f"{f'PARTITION BY {first} ' * ranking.each}ORDER BY {order}"
    rank = f"{'dense_' if ranking.skip else ''}rank() OVER ({window})"
    return f"{rank} BETWEEN {ranking.skip + 1} AND {ranking.skip + (ranking.limit or 0)}"


def _is_ordered(field: Field) -> bool:
    return bool(field.grain) or field.name == "hour"


def _clause(keyword: str, content: str) -> str:
    return f" {keyword} {content}" if content else ""
