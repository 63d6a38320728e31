"""Finds the cells that belong to a whole order, where one order runs over several rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import duckdb

from data.names import quote, words
from data.profile import EXACT_ROWS
from data.schema import Column, Table
from data.vocabulary import LINE, ORDER_AMOUNT, PRICE, QUANTITY

CONVINCING_ORDERS = 20  # so many orders, each with one value on all its rows, are no coincidence


@dataclass(frozen=True)
class _Pattern:
    """How a column is filled, counted in orders."""

    varying: int  # with different values on different rows
    absent: int  # with no value
    gapped: int  # with a value on only some rows
    gapped_at_top: int  # of those, with none on the first row
    repeated: int  # with several rows, all filled
    values: int  # the different values among those


def order_level_columns(
    db: duckdb.DuckDBPyConnection, relation: str, table: Table, group: str
) -> dict[str, bool]:
    """The columns that describe a whole order, each with whether some of its rows are left empty."""
    columns = [c for c in table.columns if c.name != group and c.distinct and not _is_line_level(c.name)]
    found = _order_level(table, _patterns(db, relation, group, columns, EXACT_ROWS))
    # A pass over a long table is worth it only if it can change an answer.
    if table.rows > EXACT_ROWS:
        columns = [c for c in columns if c.name in found and (found[c.name] or c.role == "measure")]
        found = _order_level(table, _patterns(db, relation, group, columns, table.rows))
    return {
        name: gaps for name, gaps in found.items() if gaps or not _is_line_total(db, relation, table, name)
    }


def _is_line_level(name: str) -> bool:
    if words(name)[:1] in (("total",), ("order",)) and not LINE.ends(name) and not PRICE.ends(name):
        return False
    is_factor = QUANTITY.within(name) or PRICE.within(name)
    return LINE.within(name) or words(name)[-1:] == ("rate",) or (is_factor and not ORDER_AMOUNT.within(name))


def _patterns(
    db: duckdb.DuckDBPyConnection, relation: str, group: str, columns: Sequence[Column], rows: int
) -> dict[Column, _Pattern]:
    if not columns:
        return {}
    per_order = ", ".join(
        f"min({name}) AS low{n}, max({name}) AS high{n}, count({name}) AS filled{n}, "
        f"min(rowid) FILTER ({name} IS NOT NULL) AS first{n}"
        for n, name in enumerate(quote(column.name) for column in columns)
    )
    summary = ", ".join(
        f"[count(*) FILTER (low{n} <> high{n}), count(*) FILTER (filled{n} = 0), "
        f"count(*) FILTER (filled{n} BETWEEN 1 AND size - 1), count(*) FILTER (first{n} > start), "
        f"count(*) FILTER (size > 1 AND filled{n} = size), count(DISTINCT low{n}) FILTER (size > 1)]"
        for n in range(len(columns))
    )
    (counts,) = db.execute(
        f"SELECT {summary} FROM (SELECT count(*) AS size, min(rowid) AS start, {per_order} FROM {relation} "
        f"WHERE {quote(group)} IS NOT NULL AND rowid < {rows} GROUP BY {quote(group)})"
    ).fetchall()
    return {column: _Pattern(*counted) for column, counted in zip(columns, counts, strict=True)}


def _order_level(table: Table, patterns: dict[Column, _Pattern]) -> dict[str, bool]:
    constant = {column: pattern for column, pattern in patterns.items() if not pattern.varying}
    # Something that every order states on one row alone. A discount that a few lines have shows nothing.
    anchors = [pattern for pattern in constant.values() if pattern.gapped and not pattern.absent]
    is_resorted = any(anchor.gapped_at_top for anchor in anchors)
    marks_its_lines = any(words(column.name)[:1] == ("lineitem",) for column in table.columns)
    found = {}
    for column, pattern in constant.items():
        convincing = pattern.repeated >= CONVINCING_ORDERS and pattern.values >= CONVINCING_ORDERS / 2
        is_named = column.role != "measure" or ORDER_AMOUNT.within(column.name) or marks_its_lines
        if pattern.gapped:
            if anchors and (is_resorted or not pattern.gapped_at_top):
                found[column.name] = True
        elif pattern.repeated and (is_named or convincing):
            found[column.name] = False
    return found


def _is_line_total(db: duckdb.DuckDBPyConnection, relation: str, table: Table, name: str) -> bool:
    """Whether a repeated amount is just quantity times price, on lines that happen to cost the same."""
    measures = [column.name for column in table.columns if column.role == "measure"]
    quantity = next(filter(QUANTITY.within, measures), None)
    price = next((other for other in measures if PRICE.within(other) and other != name), None)
    if name not in measures or not quantity or not price:
        return False
    differs = f"abs({quote(name)} - {quote(quantity)}::DOUBLE * {quote(price)}) > 0.011"
    return not db.execute(f"SELECT 1 FROM {relation} WHERE {differs} LIMIT 1").fetchall()


def fill_down(
    db: duckdb.DuckDBPyConnection, source: str, target: str, table: Table, group: str, names: Sequence[str]
) -> Table:
    """Copy each order's first-row cells onto its other rows, so that a filter on them reaches every line."""
    filled = ", ".join(
        f"if({quote(group)} IS NULL, {name}, min({name}) OVER (PARTITION BY {quote(group)})) AS {name}"
        for name in map(quote, names)
    )
    db.execute(f"CREATE TABLE {target} AS SELECT * REPLACE ({filled}) FROM {source} ORDER BY rowid")
    (counts,) = db.execute(f"SELECT count(COLUMNS(*)) FROM {target}").fetchall()
    columns = (replace(c, nulls=table.rows - count) for c, count in zip(table.columns, counts, strict=True))
    remark = (
        f"Cells given only on the first row of each {group} were copied to its other rows, and count once."
    )
    return replace(table, columns=tuple(columns), remarks=(*table.remarks, remark))
