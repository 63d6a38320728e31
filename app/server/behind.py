"""The rows of the shop's files that each figure of an answer counted, and those that it left out."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from pydantic import BaseModel
from sqlglot import exp

from app.team import Team
from data.catalogue.measures import measures
from data.names import literal, quote
from data.shop import Shop, one_version
from tools.analysis.figures import run
from tools.analysis.inquiry import Inquiry
from tools.analysis.period import Period
from tools.analysis.query import Query, reference
from tools.analysis.themes import messages_in, read, sources
from tools.evidence import MAX_EVIDENCE_ROWS, Cell, Evidence, Receipt
from tools.export import MAX_ROWS, holds, table_of
from tools.formats import capitalised
from tools.query import QueryError, rows_behind, run_query
from tools.sql.guard import MAX_LENGTH, parse_select
from workers.link.link import QUERIES, link
from workers.link.references import refers_back
from workers.link.words import spoken
from workers.requests.request import Request

_MEASURE = re.compile(r'\bmeasure\."?(\w+)')


class Shown(NamedTuple):
    """One row of a piece of evidence, and where that came from."""

    request: Request | None
    sql: str
    columns: list[str]
    row: list[Cell]


class Rows(BaseModel):
    title: str
    about: str  # the measure's definition
    counted: Evidence
    left_out: Evidence | None = None


class Behind(BaseModel):
    figures: list[Rows] = []
    groups: int = 0  # how many of a row's first cells name it
    changed: bool = False  # the row that was shown is not in today's result


class _Slice(NamedTuple):
    """A measure, or else whole rows of a table, under some conditions."""

    label: str
    scope: list[str]  # in words
    tests: list[str]
    measure: str = ""
    table: str = ""


@one_version()
def behind(team: Team, shown: Shown) -> Behind:
    shop, request = team.shop, shown.request
    if request and request.verb in QUERIES and not refers_back(request):
        query, result = run(shop, link(request, shop))
        figures = _listed(shop, _of_query(shop, query, shown.row))
        return Behind(figures=figures, groups=len(query.fields), changed=not holds(result.rows, [shown.row]))
    if not (shown.sql and (select := _over_the_shop(shown.sql))):
        return Behind()
    if shown.columns[:2] == ["Theme", "Kind"]:
        return _of_theme(team, select, shown.row)
    cells = dict(zip(shown.columns, shown.row, strict=False))
    if "basket" in select.named_selects:
        groups, slices = _of_pair(select, cells)
    else:
        groups, slices = _of_select(shop, select, cells)
    changed = not holds(run_query(shop, shown.sql, MAX_ROWS).rows, [shown.row])
    return Behind(figures=_listed(shop, slices), groups=groups, changed=changed)


def _is(sql: str, cell: Cell) -> str:
    return f"({sql}) IS NULL" if cell is None else f"({sql}) = {literal(str(cell))}"


def _all(tests: Iterable[str]) -> str:
    return " AND ".join(f"({test})" for test in tests) or "true"


def _of_query(shop: Shop, query: Query, row: list[Cell]) -> Iterator[_Slice]:
    tests = [condition.sql for condition in query.conditions]
    tests += [_is(field.sql, cell) for field, cell in zip(query.fields, row, strict=False)]
    for figure in query.figures:
        named = _MEASURE.findall(" ".join(figure.aggregates)) or filter(None, [figure.measure])
        known = [measures(shop.schema)[name] for name in named]
        for scope, more in _sides(query):
            for measure in known:
                label = measure.label if known[1:] else figure.label
                yield _Slice(label, scope, tests + more, measure.name)
            if not known:
                yield _Slice(figure.label, scope, tests + more, table=figure.table)


def _sides(query: Query) -> Iterator[tuple[list[str], list[str]]]:
    """A comparison has rows for each side, and a share for its part and for the whole."""
    when = [query.period.sql(query.date)] if query.period else []
    if query.period and query.versus:
        yield from (([period.name], [period.sql(query.date)]) for period in (query.period, query.versus))
    elif query.sides:
        yield from (([side.name], [side.sql, *when]) for side in query.sides)
    elif query.share:
        yield [part.label for part in query.share], [*(part.sql for part in query.share), *when]
        yield ["in all"], when
    else:
        yield [query.period.name] if query.period else [], when


def _over_the_shop(sql: str) -> exp.Select | None:
    """The outermost part of an analysis's query that reads the shop itself, and is no mere test."""
    for select in parse_select(sql).find_all(exp.Select):
        source = select.args.get("from_")
        if source and source.name.lower() == "shop" and not select.find_ancestor(exp.Where):
            return select
    return None


def _where(node: exp.Expr | None) -> list[str]:
    """The condition of a SELECT or a FILTER."""
    where = node and (node.args.get("where") or node.args.get("expression"))
    return [where.this.sql("duckdb")] if where else []


def _of_select(shop: Shop, select: exp.Select, cells: dict[str, Cell]) -> tuple[int, list[_Slice]]:
    """Each measure in it, under its own FILTER, for the group that the row names."""
    known, tests, groups = measures(shop.schema), _where(select), 0
    used: list[tuple[str, list[str]]] = []
    for item in select.expressions:
        found = [c for c in item.find_all(exp.Column) if c.table == "measure" and c.name in known]
        used += [(column.name, _where(column.find_ancestor(exp.Filter))) for column in found]
        is_group = not found and item.find(exp.Column) and not item.find(exp.AggFunc)
        if is_group and item.alias_or_name in cells:
            tests.append(_is(item.unalias().sql("duckdb"), cells[item.alias_or_name]))
            groups += 1
    return groups, [
        _Slice(known[name].label, _period(own or _where(select)) * known[name].dated, [*tests, *own], name)
        for name, own in used
    ]


def _period(tests: list[str]) -> list[str]:
    """The period's name, if the tests hold exactly one period."""
    starts, ends = (re.findall(rf"{op} '(\d{{4}}-\d\d-\d\d)'", " ".join(tests)) for op in (">=", "<"))
    if not (starts or ends) or starts[1:] or ends[1:]:
        return []
    start = date.fromisoformat(starts[0]) if starts else date.min
    return [Period(start, date.fromisoformat(ends[0]) - timedelta(1) if ends else date.max).name]


def _of_pair(select: exp.Select, cells: dict[str, Cell]) -> tuple[int, list[_Slice]]:
    """The orders that hold both products. Where the row has one, the question named the other."""
    held = [_is("by.product", cells[name]) for name in ("Product", "Bought with") if name in cells]
    named = [item.unalias().sql("duckdb") for item in select.expressions if item.alias == "named"]
    tests = [
        f"by.order IN (SELECT by.order FROM shop WHERE {_all([*_where(select), test])})"
        for test in (*held, *named)[:2]
    ]
    return len(held), [_Slice("orders", ["with both"], tests, "orders")]


def _of_theme(team: Team, select: exp.Select, row: list[Cell]) -> Behind:
    """Sorts the texts into themes again. If a theme has too many for a query to list, code filters them."""
    inquiry, where = Inquiry(team.shop, Query()), _all(_where(select))
    first = select.expressions[0].unalias()
    held = [*sources(inquiry).values(), *map(messages_in, inquiry.schema.own_tables.values())]
    for source in filter(None, held):
        column = source.reason or source.text
        if column and (column.table, column.name) == (first.table, first.name):
            break
    else:
        return Behind()
    reading = read(inquiry, team.embedder, source, where)
    alike = [
        t for t in reading.themes if [t.label or "Other", "praise" if t.is_praise else "complaint"] == row[:2]
    ]
    if not (theme := next((t for t in alike if t.label or [t.quote] == row[3:]), None)):
        return Behind(groups=2, changed=True)
    title = f"{row[0]}, {row[1]}" + " (in the sample that was read)" * bool(reading.sampled)
    own = (each for each in inquiry.schema.tables[column.table].columns if each.distinct)
    items = ", ".join(map(reference, dict.fromkeys([column, *own])))
    sql = f"SELECT {items} FROM {quote(column.table)} WHERE {where}"
    naming = f"{sql} AND {reference(column)} IN ({', '.join(map(literal, sorted(theme.texts)))})"
    if len(naming) < MAX_LENGTH - 100:
        table = _table(team.shop, naming, f"Rows behind {title}")
    else:
        table = table_of(run_query(team.shop, sql, MAX_ROWS))
        rows = [each for each in table.rows if each[0] in theme.texts]
        table = _first_rows(
            table.model_copy(update={"rows": rows, "total_rows": len(rows), "sql": ""}), title
        )
    return Behind(
        figures=[Rows(title=title, about="", counted=table)], groups=2, changed=[theme.count] != row[2:3]
    )


def _listed(shop: Shop, slices: Iterable[_Slice]) -> list[Rows]:
    """Figures that share a part, as sales and net sales do, list it once."""
    found: dict[str, Rows] = {}
    for each in slices:
        with suppress(QueryError):  # the figure then has only its receipt
            for label, counted, left_out in _queries(shop, each):
                if counted not in found:
                    title = capitalised(", ".join([label, *each.scope]))
                    omitted = _table(shop, left_out, f"Rows left out of {title}") if left_out else None
                    found[counted] = Rows(
                        title=title,
                        about=measures(shop.schema)[each.measure].about if each.measure else "",
                        counted=_table(shop, counted, f"Rows behind {title}"),
                        left_out=omitted if omitted and omitted.rows else None,
                    )
    return list(found.values())


def _queries(shop: Shop, each: _Slice) -> list[tuple[str, str, str | None]]:
    if each.measure:
        first, *others = rows_behind(shop, each.measure, _all(each.tests))
        return [first, *others] if others else [first._replace(label=each.label)]
    table = quote(each.table)
    sql = f"SELECT {table}.* FROM {table} WHERE {_all(each.tests)}"
    return [(each.label, sql, None)] if each.table in shop.schema.own_tables else []


def _table(shop: Shop, sql: str, title: str) -> Evidence:
    return _first_rows(table_of(run_query(shop, f"{sql} ORDER BY ALL")), title)


def _first_rows(table: Evidence, title: str) -> Evidence:
    columns = [capitalised(spoken(name)) for name in table.columns]
    shown = {"columns": columns, "rows": table.rows[:MAX_EVIDENCE_ROWS], "receipt": Receipt(computed=title)}
    return table.model_copy(update=shown)
