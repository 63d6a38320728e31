"""What a reader must know of a result that is computed as asked, but may not be what was meant."""

from collections.abc import Collection, Iterator

from sqlglot import exp

from data.catalogue.layouts import layout_of
from data.catalogue.measures import roles_in
from data.joins import reachable
from data.money import NOT_A_SALE, defined_by, is_money, may_be_money, mixed_currency
from data.schema import Column, Schema, Table
from data.shop import Shop
from data.vocabulary import QUANTITY
from tools.sql.aggregates import aggregates_in, measured
from tools.sql.compiler import Compiled
from tools.sql.file_caveats import file_caveats
from tools.sql.sources import columns_in, reads_of, refs_in

_MADE_OF = {"profit": ("sales", "line_cost"), "_lifetime_sales": ("sales",)}
_NO_SALE = ("cancelled", "unsold", "refunded", "part_refunded")


def caveats(shop: Shop, compiled: Compiled) -> list[str]:
    context = compiled.context
    found = list(_assumptions(compiled))
    roles = {*_roles(compiled), "counts", "order_date"} if context.totals else set()
    read = [column for role, column in context.schema.catalogue.roles.items() if role in roles]
    found += file_caveats(context.schema, context.tables.values(), [*read, *columns_in(*compiled.selects)])
    return list(dict.fromkeys([*found, *_whole_orders(compiled), *_unsold(shop, compiled)]))


def code_caveats(schema: Schema, tables: Collection[Table], mentioned: Collection[Column]) -> list[str]:
    """The caveats of pandas code, of which only the names that it mentions are known."""
    currencies = {mixed_currency(schema, column.table) for column in mentioned if may_be_money(column)}
    ignored = sorted(currency.name for currency in currencies if currency and currency not in mentioned)
    mixed = [
        f"The amounts are in different currencies, and the code does not read {name}." for name in ignored
    ]
    return [*mixed, *file_caveats(schema, tables, mentioned)]


def _roles(compiled: Compiled) -> set[str]:
    totals = [measure.total for measure in compiled.context.totals if measure.total]
    roles = {role for total in totals for role in (*roles_in(total.of, total.where), total.per)}
    return roles | {role for step in roles for role in _MADE_OF.get(step, ())}


def _assumptions(compiled: Compiled) -> Iterator[str]:
    """The catalogue's notes and open questions that bear on the query's measures."""
    roles = _roles(compiled)
    for note in compiled.context.schema.catalogue.notes:
        # A note about refunds or prices has no bearing on a count of orders.
        topic = "refund" if "refund" in note else "sales" if "price" in note.lower() else "counts"
        if roles & {topic, "sales", "gross"}:
            yield note
    for doubt in compiled.context.schema.catalogue.doubts:
        if roles & set(doubt.roles):
            yield f'{doubt.question} This assumes "{doubt.options[0]}".'


def _summed(select: exp.Select) -> list[Column]:
    calls = (call for call in aggregates_in(select) if isinstance(call, exp.Sum))
    refs = (ref for call in calls for ref in measured(call, [ref.source for ref in refs_in(call)]))
    return [column for ref in refs for column in reads_of(ref.output) if column.role == "measure"]


def _whole_orders(compiled: Compiled) -> Iterator[str]:
    """Warns where an order's amount is summed by a column of its lines, such as the product."""
    for select in compiled.selects:
        dividing = columns_in(select.args.get("group"), select.args.get("where"))
        for amount in _summed(select):
            if finer := [c for c in dividing if _is_finer(compiled.context.schema, c, amount)]:
                yield (
                    f"{amount.name} is for a whole order, not for one {finer[0].name}: "
                    "an order counts in full wherever one of its rows fits."
                )


def _is_finer(schema: Schema, column: Column, amount: Column) -> bool:
    orders = schema.orders
    if not orders or amount.table != orders.table:
        return False
    table = schema.tables[orders.table]

    def is_per_order(own: Column) -> bool:
        is_empty = not (own.distinct or own.sql)
        return table.key == orders.id or bool(own.once_per) or own.name == orders.id or is_empty

    if not is_per_order(amount):
        return False
    if column.table == table.name:
        return not is_per_order(column)
    parents = [
        j.one for j in schema.joins if j.many == table.name and is_per_order(table.column(j.many_column))
    ]
    names_the_order = any(
        (j.many, j.many_column, j.one) == (column.table, column.name, table.name) for j in schema.joins
    )
    return not names_the_order and not any(column.table in reachable(schema.joins, one) for one in parents)


def _unsold(shop: Shop, compiled: Compiled) -> Iterator[str]:
    """Warns where a plain sum takes in cancelled or refunded orders, and the query reads no status."""
    schema, roles = compiled.context.schema, compiled.context.schema.catalogue.roles
    sold = [column for select in compiled.selects for column in _summed(select) if _is_sold(schema, column)]
    status, read = roles.get("status"), columns_in(*compiled.selects)
    if not sold or not status or roles.get("counts") in read:
        return
    if any(
        c == status or defined_by(c, status) or NOT_A_SALE.search(f"{c.name} {c.sql} {c.where}") for c in read
    ):
        return
    layout = layout_of(schema.tables[status.table])
    if values := [v for v in sorted(shop.values(status, 50)) if layout.meaning("statuses", v) in _NO_SALE]:
        remedy = (
            " The measures `sales` and `units` leave out those that are no sale." if "sales" in roles else ""
        )
        yield f"This counts any orders whose {status.name} is {' or '.join(values)}.{remedy}"


def _is_sold(schema: Schema, column: Column) -> bool:
    """Whether a column is money or units on orders or their lines, outside any table of refunds."""
    of_orders = schema.orders is not None and schema.orders.table in reachable(schema.joins, column.table)
    is_amount = is_money(column) or QUANTITY.within(column.name)
    return of_orders and is_amount and not NOT_A_SALE.search(column.table)
