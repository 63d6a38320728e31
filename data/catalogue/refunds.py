"""Finds the money given back and the goods sent back."""

from data.catalogue.charges import charge
from data.catalogue.draft import Draft, any_of, first_amount, or_zero, ref
from data.catalogue.layouts import AMOUNTS, Layout
from data.catalogue.lines import Lines
from data.catalogue.statuses import Statuses, ledger, marked
from data.names import quote
from data.schema import Column

OF_GOODS = "refunds of goods"


def read_refunds(draft: Draft, lines: Lines | None) -> None:
    """Takes refunds from the best source alone, since two sources would list the same ones."""
    is_stated = draft.sold("refund") or (lines and lines.outcomes.credit)
    if (is_stated or not _from_table(draft, lines)) and lines:
        _from_orders(draft, lines)


def _give(draft: Draft, table: str, refund: str, unsold: str | None, about: str, goods: str = "") -> None:
    """`goods` is the refund without its tax and shipping, where that is known."""
    draft.give("refund", table, refund, about=about)
    taken = f"CASE WHEN NOT {unsold} THEN {goods or refund} END" if unsold else goods or refund
    about = f"{OF_GOODS if goods else 'refunds'}, without those of orders that were no sale"
    draft.give("sale_refund", table, taken, about=about)


def _of_goods(lines: Lines, refund: str) -> str:
    """SQL for the goods in a refund: without its share of tax, and no more than the goods sold for."""
    tax, shipping, total = charge(lines, "tax"), charge(lines, "shipping"), lines.draft.sold("total")
    if not (tax or shipping) or not lines.value:
        return ""
    if tax and total and (lines.is_whole(total) or lines.is_one_row):
        taxed = f"nullif({ref(total)} - {lines.per_order(shipping)}, 0)"
        refund = f"({refund}) * coalesce(1 - {lines.per_order(tax)} / {taxed}, 1)"
    return f"CASE WHEN {refund} > {lines.value} THEN {lines.value} ELSE {refund} END"


def _from_orders(draft: Draft, lines: Lines) -> None:
    outcomes, column, sold = lines.outcomes, draft.sold("refund"), draft.values.get("sales")
    table = sold.table if sold else column.table if column else lines.table
    sources: dict[str, str] = {}

    def by_line(amount: Column, sql: str) -> str:
        is_spread = lines.is_whole(amount) and lines.weight != "1"
        return lines.spread(sql) if is_spread else sql

    if column and table in (column.table, lines.table):
        sources[column.name] = by_line(column, f"nullif(abs({ref(column)}), 0)")
    if (left := draft.sold("after_refund")) and (paid := draft.sold("total")):
        given_back = f"CASE WHEN {ref(left)} > 0 THEN nullif(greatest({ref(paid)} - {ref(left)}, 0), 0) END"
        sources[f"{paid.name} less {left.name}"] = by_line(paid, given_back)
    if outcomes.credit and lines.value:
        moved = lines.on_line("moved", "net") if table == lines.table else None
        value = first_amount(lines.value, ref(moved) if moved else None)
        credit = f"{outcomes.credit} AND NOT {outcomes.unsold or 'false'}"
        sources["credit notes and refund rows"] = f"CASE WHEN {credit} THEN nullif(abs({value}), 0) END"
    elif outcomes.refunded and lines.value:
        total = lines.on_order("total") or lines.on_line("total")
        whole = by_line(total, ref(total)) if total else lines.value
        if not column or draft.any_row(lines.table, f"{outcomes.refunded} AND {or_zero(column)} = 0"):
            sources["orders marked as refunded"] = f"CASE WHEN {outcomes.refunded} THEN {whole} END"
    if sources:
        refund = goods = first_amount(*sources.values())
        if not (outcomes.credit and len(sources) == 1):  # a credited line is valued as a sold one is
            goods = _of_goods(lines, refund) if table == lines.table and not outcomes.credit else ""
        _give(draft, table, refund, outcomes.unsold, ", or ".join(sources), goods)
        draft.name("refund_date", draft.sold("refund_date"))


def order_in(draft: Draft, layout: Layout) -> str | None:
    """The id of the order that a row of refunds or returns is about."""
    stated = layout.get("order")
    order = draft.order_of(layout.table.name) or (ref(stated) if stated else None)
    return f"{order}::VARCHAR" if order and draft.order else None


def _from_table(draft: Draft, lines: Lines | None) -> bool:
    for layout in draft.of_kind("refunds", "returns", "payments"):
        table, amount = layout.table.name, layout.get("refund")
        test = None if amount or layout.kind != "payments" else ledger(draft, layout)[0]
        if layout.kind == "refunds" or test:
            amount = amount or layout.get("moved", *AMOUNTS)
        if not amount:
            continue
        void = Statuses(draft, layout).unsold()
        tests = " AND ".join(filter(None, [test, void and f"NOT {void}"]))
        refund, unsold = f"nullif(abs({ref(amount)}), 0)", None
        if lines and draft.order and (dropped := Statuses(draft, lines.orders).unsold()):
            ids = f"SELECT {ref(draft.order)}::VARCHAR FROM {quote(draft.order.table)} WHERE {dropped}"
            unsold = any_of([(order := order_in(draft, layout)) and f"{order} IN ({ids})"])
        _give(draft, table, f"CASE WHEN {tests} THEN {refund} END" if tests else refund, unsold, amount.name)
        is_event = test or layout.kind != "payments"  # the date of a payment is not that of its refund
        day = layout.day("refund_date", "return_date") if is_event else layout.get("refund_date")
        draft.name("refund_date", day)
        return True
    return False


def read_returns(draft: Draft, lines: Lines | None) -> None:
    sent_back = lines.outcomes.returned if lines else None
    credited_goods = [at for at in draft.of_kind("refunds") if at.get("quantity")]
    for layout in (draft.of_kind("returns") + credited_goods)[:1]:
        table, units = layout.table.name, layout.get("returned", "quantity")
        if units:
            draft.give("returned", table, f"abs({ref(units)})", units.kind, units.name)
        elif layout.get("sku", "product", "product_id"):
            draft.give("returned", table, "1", "integer", "one unit a row")
        elif lines and lines.order and (order := order_in(draft, layout)):  # it lists whole orders
            ids = f"SELECT {order} FROM {quote(table)} WHERE {marked(layout.get('was_returned')) or 'true'}"
            sent_back = f"{lines.order}::VARCHAR IN ({ids})"
        if "returned" in draft.values:
            draft.name("return_date", layout.day("return_date", "refund_date"))
        if lines and not draft.order_of(table):
            _tie_to_lines(draft, layout, lines)
    for layout in draft.of_kind("returns", "refunds")[:1]:
        draft.name("return_reason", layout.get("return_reason"))
        draft.name("return_note", layout.get("return_note"))
    if not lines or "returned" in draft.values:
        return
    draft.name("returned", lines.on_line("returned"))
    # Stock that was written off has a negative quantity too, and no value.
    credited = lines.outcomes.credit and f"{lines.outcomes.credit} AND {lines.value or 1} <> 0"
    if "quantity" in draft.values and (test := sent_back or (lines.units and credited)):
        sent = f"CASE WHEN {test} THEN abs({lines.times_units('1')}) END"
        if draft.any_row(lines.table, f"{sent} > 0"):
            draft.give("returned", lines.table, sent, draft.values["quantity"].kind, "units sent back")
    if "returned" in draft.values:
        draft.name("return_date", draft.sold("return_date"))
    if (reason := draft.sold("return_reason")) and reason.name.lower().startswith(("return", "refund")):
        draft.name("return_reason", reason)


def _tie_to_lines(draft: Draft, returns: Layout, lines: Lines) -> None:
    """Where orders have no table of their own to point at, a return points at the line with its product."""
    order, log = order_in(draft, returns), returns.table.name
    if order and lines.order and {log, lines.table} <= set(draft.keys):
        line = f"{lines.order}::VARCHAR || ' ' || {draft.keys[lines.table].sql}"
        draft.join_on(log, f"{order} || ' ' || {draft.keys[log].sql}", lines.table, line)
