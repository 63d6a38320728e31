"""The amounts beside the goods: shipping, tax, the total paid, fees and costs."""

from data.catalogue.draft import Draft, added_up, is_in, or_zero, ref
from data.catalogue.layouts import AMOUNTS, PRICES
from data.catalogue.lines import Lines
from data.catalogue.statuses import Statuses
from data.names import Vocabulary
from data.schema import Column

VAT_RATES = (0.19, 0.20, 0.21, 0.22, 0.23)  # as a share of a price with tax, none equals a usual rate
_WHOLE = Vocabulary("@order @invoice grand")


def charge(lines: Lines, slot: str) -> Column | None:
    """The column of a charge. A tax column that holds a rate, such as 20 on every row, does not count."""
    column, amount = lines.draft.sold(slot), lines.draft.sold(*AMOUNTS, *PRICES)
    if not column or slot != "tax" or lines.layout.profile:
        return column
    is_steady = amount and column.distinct <= 3 and amount.distinct > 4 * column.distinct
    is_rate = column.percent or (is_steady and lines.draft.any_row(column.table, f"{ref(column)} <> 0"))
    return None if is_rate else column


def holds_vat(lines: Lines, amount: str, tax: Column) -> bool:
    pairs = [(f"{amount} * {rate / (1 + rate)}", ref(tax)) for rate in VAT_RATES]
    return sum(lines.agree(*pairs, where=f"abs({ref(tax)}) > 1")) >= 0.5


def read_charges(lines: Lines) -> None:
    draft, columns = lines.draft, {role: c for role in ("shipping", "tax") if (c := charge(lines, role))}
    for role, column in columns.items():
        layout = draft.layouts[column.table]
        sql = added_up([column, *layout.slots.get(f"{role}_more", ())])
        if off := layout.get(f"{role}_discount"):
            sql = f"({sql} - abs({or_zero(off)}))"
        if not lines.is_whole(column):
            lines.give(role, sql, column.name)
        draft.give(role, column.table, sql, about=column.name)

    draft.name("order_total", draft.sold("order_total") or lines.on_order("total"))
    if lines.layout is not lines.orders or any(column.once_per for column in columns.values()):
        return
    total = lines.on_line("total")
    if total and (lines.is_one_row or not _WHOLE.within(total.name)):
        draft.name("order_total", total)
    elif lines.layout.profile and "sales" in draft.values:
        added = " + ".join(f"coalesce({draft.sql(role)}, 0)" for role in ("sales", *columns))
        draft.give("order_total", lines.table, f"({added})", about="sales, shipping and tax")


def read_fees(draft: Draft) -> None:
    """Prefers a payment statement, which lists every fee, to a file of orders, which lists only some."""
    others = [at for at in draft.of_kind("payments", "orders") if at.platform or at.kind == "payments"]
    layouts = [*filter(None, (draft.orders, draft.lines)), *others]
    for layout in sorted(layouts, key=lambda at: "fee_types" not in at.profile):
        if fees := layout.slots.get("fee_total", [])[:1] or layout.slots.get("fee"):
            table, fee, kind = layout.table.name, added_up(fees), layout.get("type")
            if kind and (test := is_in(kind, layout.profile.get("fee_types", ()))):
                fee = f"CASE WHEN {test} THEN {fee} END"
            if unsold := Statuses(draft, layout).unsold():
                fee = f"CASE WHEN NOT {unsold} THEN {fee} END"
            ((is_negative,),) = draft.rows(table, f"sum({fee}) < 0")
            about = " plus ".join(column.name for column in fees)
            draft.give("fee", table, f"-({fee})" if is_negative else fee, about=about)
            if layout is not draft.orders and draft.orders not in draft.above(table):
                draft.name("fee_date", layout.day("order_date"))
            return


def read_costs(lines: Lines, unit_cost: str | None) -> None:
    """`unit_cost` is that of a line's product, from the list of products."""
    profit, cost = lines.on_line("profit"), lines.on_line("line_cost", "unit_cost", "cost")
    lines.draft.name("profit", profit or lines.on_order("profit"))
    if cost:
        readings = [lines.times_units(ref(cost)), ref(cost)]
        best = lines.confirmed(
            *((f"{lines.value} - {r}", ref(profit)) for r in readings if profit and lines.value)
        )
        if best is None and cost == lines.on_line("cost"):
            best = not lines.is_per_unit(cost, None, ("line_cost",))
        elif best is None:
            best = cost == lines.on_line("line_cost")
        # A "cost" that equals the sales figure is what the customer paid.
        if lines.value and lines.confirmed((readings[best], lines.value)) is None:
            lines.give("line_cost", readings[best], cost.name if best else f"quantity times {cost.name}")
    if unit_cost and "quantity" in lines.draft.values:
        lines.give("line_cost", lines.times_units(unit_cost), "quantity times today's unit cost")
