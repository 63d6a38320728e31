"""Finds the money given back, the fees paid and the goods sent back."""

from data.catalogue.draft import Draft, added_up, first_of, is_in, ref
from data.catalogue.layouts import Layout
from data.catalogue.sales import Sales
from data.catalogue.statuses import AMOUNTS, ledger


def read_refunds(draft: Draft, sales: Sales | None) -> None:
    """From the best source alone, since two would list the same refunds."""
    is_stated = draft.sold("refund") or (sales and sales.outcomes.credit)
    if (is_stated or not _from_table(draft)) and sales:
        _from_orders(draft, sales)


def read_fees(draft: Draft, sales: Sales | None) -> None:
    """A statement lists every fee, and a file of orders only some."""
    own = filter(None, (draft.orders, draft.lines))
    layouts = [
        *own,
        *(at for at in draft.of_kind("payments", "orders") if at.platform or at.kind == "payments"),
    ]
    for layout in sorted(layouts, key=lambda at: "fee_types" not in at.profile):
        if fees := layout.slots.get("fee_total", [])[:1] or layout.slots.get("fee"):
            table, fee, kind = layout.table.name, added_up(fees), layout.get("type")
            if kind and (test := is_in(kind, layout.profile.get("fee_types", ()))):
                fee = f"CASE WHEN {test} THEN {fee} END"
            if sales and sales.outcomes.unsold and layout is draft.lines:
                fee = f"CASE WHEN NOT {sales.outcomes.unsold} THEN {fee} END"
            ((is_negative,),) = draft.rows(table, f"sum({fee}) < 0")
            about = " plus ".join(column.name for column in fees)
            draft.give("fee", table, f"-({fee})" if is_negative else fee, about=about)


def _give(draft: Draft, table: str, refund: str | None, unsold: str | None, about: str) -> None:
    draft.give("refund", table, refund, about=about)
    if refund and unsold:
        refund = f"CASE WHEN NOT {unsold} THEN {refund} END"
    draft.give("sale_refund", table, refund, about="refunds, without those of orders that were no sale")


def _from_orders(draft: Draft, sales: Sales) -> None:
    outcomes, column, sold = sales.outcomes, draft.sold("refund"), draft.values.get("sales")
    on_lines = not sold or sold.table == sales.table
    table = sales.table if on_lines else sales.orders.table.name
    sources: dict[str, str] = {}

    def by_line(amount: str, is_whole: bool) -> str:
        return sales.spread(amount) if is_whole and on_lines else amount

    if column and (on_lines or column.table == table):
        sources[column.name] = by_line(f"nullif(abs({ref(column)}), 0)", sales.is_whole(column))
    if outcomes.credit and sold:
        value = sales.unfiltered or sold.sql
        if (moved := draft.sold("moved", "net")) and moved.table == table:
            value = f"coalesce({value}, {ref(moved)})"
        credit = f"{outcomes.credit} AND NOT {outcomes.unsold or 'false'}"
        sources["credit notes and refund rows"] = f"CASE WHEN {credit} THEN nullif(abs({value}), 0) END"
    elif outcomes.refunded and sold:
        total = sales.on_order("total") or sales.on_line("total")
        paid = by_line(ref(total), sales.is_whole(total)) if total else sold.sql
        sources["orders marked as refunded"] = f"CASE WHEN {outcomes.refunded} THEN {paid} END"
    _give(draft, table, first_of(sources.values()), outcomes.unsold, ", or ".join(sources))
    if sources:
        draft.name("refund_date", draft.sold("refund_date"))


def _from_table(draft: Draft) -> bool:
    for layout in draft.of_kind("refunds", "returns", "payments"):
        table, amount = layout.table.name, layout.get("refund")
        test = None if amount or layout.kind != "payments" else ledger(draft, layout)[0]
        if layout.kind == "refunds" or test:
            amount = amount or layout.get("moved", *AMOUNTS)
        if amount:
            refund = f"nullif(abs({ref(amount)}), 0)"
            is_tied = draft.orders in draft.above(table) and draft.sql("counts") != "true"
            unsold = (
                f"({draft.order_of(table)} NOT NULL AND NOT {draft.sql('counts')})"
                if is_tied and draft.order_of(table)
                else None
            )
            _give(
                draft, table, f"CASE WHEN {test} THEN {refund} END" if test else refund, unsold, amount.name
            )
            draft.name("refund_date", layout.get("refund_date", "return_date", "order_date"))
            return True
    return False


def read_returns(draft: Draft, sales: Sales | None) -> None:
    for layout in draft.of_kind("returns")[:1]:
        table, units = layout.table.name, layout.get("returned", "quantity")
        if units:
            draft.give("returned", table, f"abs({ref(units)})", units.kind, units.name)
        elif layout.get("sku", "product", "product_id"):
            draft.give("returned", table, "1", "integer", "one unit a row")
        draft.name("return_date", layout.get("return_date", "refund_date", "order_date"))
        _give_reasons(draft, layout)
    for layout in draft.of_kind("refunds")[:1]:
        _give_reasons(draft, layout)
    if sales and "returned" not in draft.values:
        draft.name("returned", sales.on_line("returned"))
        test = sales.outcomes.returned or (sales.quantity and sales.outcomes.credit)
        if test and "quantity" in draft.values:
            sent = f"CASE WHEN {test} THEN abs({sales.quantity or 1}) END"
            draft.give("returned", sales.table, sent, draft.values["quantity"].kind, "units sent back")
        if "returned" in draft.values:
            draft.name("return_date", draft.sold("return_date"))
        if (reason := draft.sold("return_reason")) and reason.name.lower().startswith(("return", "refund")):
            draft.name("return_reason", reason)


def _give_reasons(draft: Draft, layout: Layout) -> None:
    draft.name("return_reason", layout.get("return_reason"))
    draft.name("return_note", layout.get("return_note"))
