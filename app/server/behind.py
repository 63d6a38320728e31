"""The rows of the shop's files that each figure of an answer counted, and those that it left out."""

from collections.abc import Iterator
from contextlib import suppress

from pydantic import BaseModel

from data.catalogue.measures import measures
from data.names import literal, quote
from data.shop import Shop, one_version
from tools.analysis.figures import run
from tools.analysis.query import Figure, Query
from tools.evidence import MAX_EVIDENCE_ROWS, Cell, Evidence, Receipt
from tools.export import holds, table_of
from tools.formats import capitalised
from tools.query import QueryError, rows_behind, run_query
from workers.link.link import QUERIES, link
from workers.link.words import spoken
from workers.requests.request import Request


class Rows(BaseModel):
    title: str
    about: str  # the measure's definition
    counted: Evidence
    left_out: Evidence | None = None


class Behind(BaseModel):
    figures: list[Rows] = []
    groups: int = 0  # how many of a row's first cells name it
    changed: bool = False  # the row that was shown is not in today's result


@one_version()
def behind(shop: Shop, request: Request, row: list[Cell]) -> Behind:
    """`row` is one of the answer's."""
    if request.verb not in QUERIES:
        return Behind()
    query, result = run(shop, link(request, shop))
    tests = [condition.sql for condition in query.conditions]
    for field, cell in zip(query.fields, row, strict=False):
        tests.append(f"({field.sql}) IS NULL" if cell is None else f"({field.sql}) = {literal(str(cell))}")
    found = Behind(groups=len(query.fields), changed=not holds(result.rows, [row]))
    for figure in query.figures:
        for name, more in _slices(query):
            with suppress(QueryError):  # its receipt and query still say how it was computed
                where = " AND ".join(f"({test})" for test in (*tests, *more)) or "true"
                found.figures += _rows(shop, figure, where, capitalised(", ".join([figure.label, *name])))
    return found


def _slices(query: Query) -> Iterator[tuple[list[str], list[str]]]:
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


def _rows(shop: Shop, figure: Figure, where: str, title: str) -> Iterator[Rows]:
    if figure.measure:
        counted, left_out = rows_behind(shop, figure.measure, where)
        about = measures(shop.schema)[figure.measure].about
    elif figure.table in shop.schema.own_tables:
        table = quote(figure.table)
        counted, left_out, about = f"SELECT {table}.* FROM {table} WHERE {where}", None, ""
    else:
        return
    omitted = _table(shop, left_out, f"Rows left out of {title}") if left_out else None
    yield Rows(
        title=title,
        about=about,
        counted=_table(shop, counted, f"Rows behind {title}"),
        left_out=omitted if omitted and omitted.rows else None,
    )


def _table(shop: Shop, sql: str, title: str) -> Evidence:
    table = table_of(run_query(shop, f"{sql} ORDER BY ALL"))
    columns = [capitalised(spoken(name)) for name in table.columns]
    shown = {"columns": columns, "rows": table.rows[:MAX_EVIDENCE_ROWS], "receipt": Receipt(computed=title)}
    return table.model_copy(update=shown)
