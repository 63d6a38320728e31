"""Which rows are sales, and what became of each order."""

import re
from dataclasses import dataclass

from data.catalogue.draft import Draft, any_of, is_in, ref
from data.catalogue.layouts import AMOUNTS, PRICES, Layout, names
from data.names import Vocabulary, quote
from data.schema import Column

FEW_VALUES = 20
_OTHER_SUBJECTS = Vocabulary("return refund subscription membership plan claim ticket account customer")
_SPELLED = {"canceled": "cancelled", "trash": "trashed", "v": "void", "pending payment": "unpaid"}
_CREDIT_NUMBER = "(?i)^(CN|CRN|CM)[-_ /#0-9]+$"


@dataclass(frozen=True)
class Outcomes:
    """SQL tests for what became of a line. Each is None if it never happens in this shop."""

    unsold: str | None  # cancelled, failed or a draft
    credit: str | None  # money given back, on a row of its own
    no_sale: str | None  # a line that is no sale, in an order that may be one
    refunded: str | None  # in full
    returned: str | None


def marked(column: Column | None) -> str | None:
    if column is None:
        return None
    if column.role == "date":
        return f"{ref(column)} NOT NULL"
    return f"lower({ref(column)}::VARCHAR) IN ('true', '1', 'y', 'yes', 'x', 'returned', 'void', 'cancelled')"


class Statuses:
    """The status columns of one table, with what each of their values means."""

    def __init__(self, draft: Draft, layout: Layout) -> None:
        self.layout = layout
        self.of_order, self.of_parcel = layout.slots.get("status", []), layout.slots.get("fulfillment", [])
        self.meanings = {
            column: {
                value: draft.choices.get(f"status:{value}") or layout.meaning("statuses", value)
                for value in draft.distinct(column)
            }
            for column in (*self.of_order, *self.of_parcel)
        }

    def values(self, column: Column, *meanings: str) -> list[str]:
        return [value for value, meaning in self.meanings[column].items() if meaning in meanings]

    def are(self, *meanings: str, parcel: bool = False) -> list[str | None]:
        columns = self.meanings if parcel else self.of_order
        return [is_in(column, self.values(column, *meanings)) for column in columns]

    def cancelled(self) -> str | None:
        return any_of([*self.are("cancelled", parcel=True), marked(self.layout.get("cancelled"))])

    def unsold(self) -> str | None:
        return any_of([self.cancelled(), *self.are("unsold")])


def ledger(draft: Draft, layout: Layout) -> tuple[str | None, str | None]:
    """Where a column tells sales from other entries: tests for a refund, and for any row that is no sale."""
    for column in layout.slots.get("type", ()):
        meanings = {value: layout.meaning("types", value) for value in draft.distinct(column)}
        credits = [value for value, meaning in meanings.items() if meaning == "credit"]
        sales = [value for value, meaning in meanings.items() if meaning == "sale"]
        if not sales and any(value.lower() != "credit" for value in credits):
            sales = [value for value, meaning in meanings.items() if meaning in ("payment", "")]
        if layout.profile or (sales and (credits or "other" in meanings.values())):
            return is_in(column, credits), is_in(column, (value for value in meanings if value not in sales))
    return None, None


def _credit(draft: Draft, layout: Layout, statuses: Statuses) -> tuple[str | None, str | None]:
    """Tests for rows that give money back, and for all rows that are entries of another kind than a sale."""
    table, order = layout.table.name, draft.order_of(layout.table.name)
    typed, other = ledger(draft, layout)
    tests = [typed, *statuses.are("credit")]
    if order and layout is draft.orders and not layout.profile:
        numbered = f"regexp_matches({order}::VARCHAR, '{_CREDIT_NUMBER}')"
        if draft.any_row(table, numbered) and draft.any_row(table, f"NOT {numbered}"):
            tests.append(numbered)
    quantity, amount = layout.get("quantity"), layout.get(*AMOUNTS, *PRICES)
    negative = []
    if quantity and draft.any_row(table, f"{ref(quantity)} < 0"):
        negative.append(f"{ref(quantity)} < 0")
    if amount and draft.any_row(table, f"{ref(amount)} < 0 AND NOT {any_of([*negative, other]) or 'false'}"):
        # Among an order's other lines, a negative amount is a discount.
        whole = f"SELECT {order} FROM {quote(table)} GROUP BY 1 HAVING max({ref(amount)}) <= 0"
        alone = f" AND ({order} IS NULL OR {order} IN ({whole}))" if order else ""
        negative.append(f"({ref(amount)} < 0{alone})")
    tests += [f"({test} AND NOT {any_of([other])})" if other else test for test in negative]
    return any_of(tests), any_of([*tests, other])


def _find_by_values(draft: Draft, layout: Layout) -> None:
    """Finds status and type columns by their values, such as Void or Credit Note, whatever their names."""
    taken = layout.all(*layout.slots.keys() - {"return_note"})
    few = [c for c in layout.table.columns if c.kind == "text" and 0 < c.distinct <= FEW_VALUES]
    wanted = {slot: telling for slot, telling in names()["telling"].items() if not layout.get(slot)}
    few = [column for column in few if column not in taken and not _OTHER_SUBJECTS.within(column.name)]
    for column in few[:FEW_VALUES] if wanted and not layout.profile else ():
        values = {value.lower() for value in draft.distinct(column)}
        for slot, telling in wanted.items():
            if not values.isdisjoint(telling):
                layout.slots.setdefault(slot, []).append(column)


def read_statuses(draft: Draft, orders: Layout, lines: Layout) -> Outcomes:
    _find_by_values(draft, orders)
    table, head = orders.table.name, Statuses(draft, orders)
    unsold, (credit, entry) = head.unsold(), _credit(draft, orders, head)
    excluded, no_sale, own = [unsold, entry], None, head
    if lines is not orders:
        own = Statuses(draft, lines)
        line_credit, line_entry = _credit(draft, lines, own)
        credit = any_of([credit, line_credit])
        if (no_sale := any_of([own.unsold(), line_entry])) and (order := draft.order_of(lines.table.name)):
            join = next(j for j in draft.joins if (j.many, j.one) == (lines.table.name, table))
            whole = f"SELECT {order} FROM {quote(lines.table.name)} GROUP BY 1 HAVING bool_and({no_sale})"
            excluded.append(f"{quote(table)}.{quote(join.one_column)} IN ({whole})")
    if needed := lines.get(lines.profile.get("row_needs", "")):
        excluded.append(f"{ref(needed)} IS NULL")
    counts = f"NOT {any_of(excluded)}" if any(excluded) else "true"
    draft.give("counts", table, counts, "boolean", "whether it is a sale")
    draft.name("status", orders.get("status", "fulfillment"))
    if any(any(head.meanings[column].values()) for column in head.of_order) or head.cancelled():
        draft.give("cancelled", table, head.cancelled() or "false", "boolean", "whether it was cancelled")
    for statuses in dict.fromkeys((head, own)):
        if waiting := _unfulfilled(statuses):
            sql = f"({counts} AND {waiting})"
            draft.give("unfulfilled", statuses.layout.table.name, sql, "boolean", "whether it is yet to ship")
    words = [value for column in head.of_order for value in head.values(column, "cancelled", "unsold")]
    others = any_of(
        [marked(orders.get("cancelled")), *(is_in(c, head.values(c, "cancelled")) for c in head.of_parcel)]
    )
    if others and draft.any_row(table, others):
        words.insert(0, "cancelled")
    if words:
        draft.left_out.append(left_out_sentence(words))
    if credit:
        draft.left_out.append("Returns and credit notes count as refunds.")
    elif entry:
        draft.left_out.append("Entries that are no sale are left out.")
    if any(head.are("part_refunded")) and not draft.sold("refund", "after_refund"):
        draft.notes.append("Some orders were partly refunded, and the files do not say by how much.")
    refunded = dict.fromkeys(head.are("refunded") + own.are("refunded"))
    returned = dict.fromkeys(head.are("returned", parcel=True) + own.are("returned", parcel=True))
    return Outcomes(
        any_of([unsold, own.unsold() if own is not head else None]),
        credit,
        no_sale,
        any_of([*refunded, marked(draft.sold("was_refunded"))]),
        any_of([*returned, marked(draft.sold("was_returned"))]),
    )


def _unfulfilled(statuses: Statuses) -> str | None:
    """SQL for "not yet shipped". A status counts only if it is about parcels: pending may mean unpaid."""
    for column in (*statuses.of_parcel, *statuses.of_order[:1]):
        waiting = statuses.values(column, "unfulfilled")
        is_named = column in statuses.of_parcel and (waiting or statuses.layout.profile)
        if is_named or statuses.values(column, "fulfilled"):
            return any_of([is_in(column, waiting)]) or "false"
    if shipped := statuses.layout.get("shipped_date"):
        return f"{ref(shipped)} IS NULL AND NOT {any_of(statuses.are('refunded', 'returned')) or 'false'}"
    return None


def left_out_sentence(statuses: list[str]) -> str:
    plain = (re.sub(r"^wc-|^checkout-", "", status.lower()).replace("_", " ") for status in statuses)
    *others, last = dict.fromkeys(_SPELLED.get(word, word) for word in plain)
    return f"{' and '.join(filter(None, [', '.join(others), last])).capitalize()} orders are left out."
