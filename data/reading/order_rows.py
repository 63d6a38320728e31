"""Finds the cells that belong to a whole order, where one order runs over several rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import duckdb

from data.catalogue.layouts import layout_of, rules
from data.names import quote, words
from data.reading.profile import batches
from data.schema import EXACT_ROWS, Column, Orders, Table
from data.store import TARGET, Store, Stored
from data.vocabulary import LINE, ORDER_AMOUNT, PRICE, QUANTITY

CONVINCING_ORDERS = 20  # this many orders, each with one value on all its rows, are no coincidence
ODD_SHARE = 0.05  # the share of orders that may break a pattern without changing it


@dataclass(frozen=True)
class _Pattern:
    """How a column is filled, counted in orders."""

    varying: int  # with different values on different rows
    absent: int  # with no value
    gapped: int  # with a value on only some rows
    gapped_at_top: int  # of those, with none on the first row
    repeated: int  # with several rows, all filled
    values: int  # the different values among those
    shown: int  # with several rows, and one value that is not zero


def with_order_cells(
    db: duckdb.DuckDBPyConnection, stored: Stored, orders: Orders | None, store: Store
) -> Stored:
    """Marks the columns that describe a whole order, or a product with variants, and fills them down."""
    table, first = stored.table, stored.table.columns[0].name
    if orders and orders.table == table.name:
        group = orders.id
    elif words(first) == ("handle",):
        group = first
    else:
        return stored
    version, source = (rules(), stored.path.name, group), stored
    shared: dict[str, bool] = {}
    if group != table.key:
        shared = store.remembered("order-level columns", version, lambda: _shared(db, source, group))
    if gaps := [name for name, has_gaps in shared.items() if has_gaps]:
        stored = store.table("filled down", version, lambda new, _: _fill_down(new, source, group, gaps))
    columns = tuple(
        replace(column, role="id", personal=False)
        if column.name == group
        else replace(column, once_per=group if column.name in shared else None)
        for column in stored.table.columns
    )
    label = () if group in table.label else table.label
    key = table.key or (group if table.column(group).distinct == table.rows else None)
    return replace(stored, table=replace(stored.table, columns=columns, label=label, key=key))


def _shared(db: duckdb.DuckDBPyConnection, stored: Stored, group: str) -> dict[str, bool]:
    """The columns that describe a whole order. In a known export, only amounts that its profile lists do."""
    table, relation = stored.table, stored.attach(db)
    found, layout = _by_values(db, relation, table, group), layout_of(table)
    if layout.platform and layout.get("order"):
        found = {name: gaps for name, gaps in found.items() if table.column(name).role != "measure"}
        for name in layout.whole_order:
            counts = f"SELECT count(DISTINCT {quote(name)}) AS kinds, count({quote(name)}) % count(*) AS gaps"
            ((varies, gaps),) = db.execute(
                f"SELECT count_if(kinds > 1) > greatest(1, count(*) / 20), max(gaps) > 0 OR max(kinds) > 1 "
                f"FROM ({counts} FROM {relation} GROUP BY {quote(group)} HAVING kinds > 0 AND count(*) > 1)"
            ).fetchall()
            found |= {} if varies else {name: bool(gaps)}
    return found


def _by_values(db: duckdb.DuckDBPyConnection, relation: str, table: Table, group: str) -> dict[str, bool]:
    """The columns that describe a whole order, each with whether its rows need to be made to agree."""
    columns = [c for c in table.columns if c.name != group and c.distinct and not _is_line_level(c.name)]
    if words(group) == ("handle",):  # a product's figures belong to its variants and locations
        columns = [column for column in columns if column.role != "measure"]
    found = _order_level(table, _patterns(db, relation, group, columns, EXACT_ROWS))
    # A pass over a long table is worth it only if it can change an answer.
    if table.rows > EXACT_ROWS:
        columns = [c for c in columns if c.name in found and (found[c.name] or c.role == "measure")]
        found = _order_level(table, _patterns(db, relation, group, columns, table.rows))
    return {name: odd for name, odd in found.items() if not _is_line_total(db, relation, table, group, name)}


def _is_line_level(name: str) -> bool:
    if words(name)[:1] in (("total",), ("order",)) and not LINE.ends(name) and not PRICE.ends(name):
        return False
    is_factor = QUANTITY.within(name) or PRICE.within(name)
    return LINE.within(name) or words(name)[-1:] == ("rate",) or (is_factor and not ORDER_AMOUNT.within(name))


def _patterns(
    db: duckdb.DuckDBPyConnection, relation: str, group: str, columns: Sequence[Column], rows: int
) -> dict[Column, _Pattern]:
    patterns = {}
    for batch in batches(columns):
        per_order = ", ".join(
            f"min({name}) AS low{n}, max({name}) AS high{n}, count({name}) AS filled{n}, "
            f"min(if({name} IS NULL, NULL, rowid)) AS first{n}"
            for n, name in enumerate(quote(column.name) for column in batch)
        )
        summary = ", ".join(
            f"[count_if(low{n} <> high{n}), count_if(filled{n} = 0), "
            f"count_if(filled{n} BETWEEN 1 AND size - 1), count_if(first{n} > start), "
            f"count_if(size > 1 AND filled{n} = size), approx_count_distinct(if(size > 1, low{n}, NULL)), "
            f"count_if(size > 1 AND low{n} = high{n} "
            f"AND {f'low{n} <> 0' if c.role == 'measure' else 'true'})]"
            for n, c in enumerate(batch)
        )
        (counts,) = db.execute(
            f"SELECT {summary} FROM (SELECT count(*) AS size, min(rowid) AS start, {per_order} "
            f"FROM {relation} WHERE {quote(group)} IS NOT NULL AND rowid < {rows} GROUP BY {quote(group)})"
        ).fetchall()
        for column, counted in zip(batch, counts, strict=True):
            patterns[column] = _Pattern(*(count or 0 for count in counted))
    return patterns


def _few(odd: int, usual: int) -> bool:
    """Whether the exceptions are so few that they are only mistakes."""
    return not odd or (odd <= max(1, ODD_SHARE * usual) and usual > 2 * odd)


def _is_constant(column: Column, pattern: _Pattern) -> bool:
    # Lines that share a price are constant too, but then only a few different values occur.
    is_slip = pattern.varying == 1 or pattern.values > pattern.varying or pattern.gapped > pattern.repeated
    may_slip = column.role == "measure" or pattern.gapped > pattern.repeated
    return not pattern.varying or (may_slip and is_slip and _few(pattern.varying, pattern.shown))


def _order_level(table: Table, patterns: dict[Column, _Pattern]) -> dict[str, bool]:
    constant = {column: pattern for column, pattern in patterns.items() if _is_constant(column, pattern)}
    # An anchor is filled on just one row of every order. A discount on a few lines is no anchor.
    anchors = [
        pattern for pattern in constant.values() if pattern.gapped and _few(pattern.absent, pattern.gapped)
    ]
    is_resorted = any(anchor.gapped_at_top for anchor in anchors)
    marks_its_lines = any(words(column.name)[:1] == ("lineitem",) for column in table.columns)
    found = {}
    for column, pattern in constant.items():
        convincing = pattern.repeated >= CONVINCING_ORDERS and pattern.values >= CONVINCING_ORDERS / 2
        is_named = column.role != "measure" or ORDER_AMOUNT.within(column.name) or marks_its_lines
        if not _few(pattern.gapped, pattern.repeated):
            if anchors and (is_resorted or _few(pattern.gapped_at_top, pattern.gapped)):
                found[column.name] = True
        elif pattern.repeated and (is_named or convincing):
            found[column.name] = bool(pattern.varying or pattern.gapped)
    return found


def _is_line_total(db: duckdb.DuckDBPyConnection, relation: str, table: Table, group: str, name: str) -> bool:
    """Whether a repeated amount is just quantity times price, on lines that happen to cost the same."""
    measures = [column.name for column in table.amounts]
    quantity = next(filter(QUANTITY.within, measures), None)
    price = next((other for other in measures if PRICE.within(other) and other != name), None)
    if name not in measures or not quantity or not price:
        return False
    differs = f"abs({quote(name)} - {quote(quantity)}::DOUBLE * {quote(price)}) > 0.011"
    ((odd, orders),) = db.execute(
        f"SELECT count_if(odd), count(*) FROM (SELECT bool_or({differs}) AS odd FROM {relation} "
        f"GROUP BY {quote(group)} HAVING count({quote(name)}) > 1)"
    ).fetchall()
    return bool(orders) and _few(odd or 0, orders - (odd or 0))


def _fill_down(db: duckdb.DuckDBPyConnection, stored: Stored, group: str, names: Sequence[str]) -> Table:
    """Copy each order's first-row cells onto its other rows, so that a filter on them reaches every line."""
    table, source = stored.table, stored.attach(db)
    order, amounts = quote(group), [name for name in names if table.column(name).role == "measure"]
    firsts = ", ".join(f"arg_min({name}, rowid) AS {name}" for name in map(quote, names))
    filled = ", ".join(
        f"coalesce(top.{cell}, own.{cell}) AS {cell}"
        if name in amounts
        else f"coalesce(own.{cell}, top.{cell}) AS {cell}"
        for name, cell in zip(names, map(quote, names), strict=True)
    )
    db.execute(
        f"CREATE TABLE {TARGET} AS SELECT own.* REPLACE ({filled}) FROM {source} own "
        f"LEFT JOIN (SELECT {order}, {firsts} FROM {source} GROUP BY 1) top "
        f"ON own.{order} = top.{order} ORDER BY own.rowid"
    )
    (counts,) = db.execute(f"SELECT count(COLUMNS(*)) FROM {TARGET}").fetchall()
    columns = [
        replace(
            c,
            nulls=table.rows - count,
            gap=c.gap or (_odd_orders(db, source, group, c.name) if c.name in amounts else None),
        )
        for c, count in zip(table.columns, counts, strict=True)
    ]
    remark = (
        f"Cells given only on the first row of each {group} were copied to its other rows, and count once."
    )
    return replace(table, columns=tuple(columns), remarks=(*table.remarks, remark))


def _odd_orders(db: duckdb.DuckDBPyConnection, source: str, group: str, name: str) -> str | None:
    odd = db.execute(
        f"SELECT {quote(group)}, count(*) OVER () FROM {source} WHERE {quote(group)} NOT NULL GROUP BY 1 "
        f"HAVING min({quote(name)}) <> max({quote(name)}) ORDER BY 1 LIMIT 1"
    ).fetchall()
    for order, count in odd:
        more = f" and {count - 1:,} more" if count > 1 else ""
        return f"The rows of {group} {order}{more} disagree on {name}; the first row's value counts."
    return None
