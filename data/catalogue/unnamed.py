"""Finds prices and discounts by arithmetic, in a home-made layout whose column names do not say."""

from data.catalogue.charges import charge
from data.catalogue.draft import ref
from data.catalogue.layouts import AMOUNTS, PRICES, Layout
from data.catalogue.lines import MAX_TRIED, SALES_ROLES, Lines
from data.names import Vocabulary
from data.schema import Column

_PAID_OTHERWISE = Vocabulary("gift giftcard credit deposit balance wallet prepaid")


def _unnamed(layout: Layout) -> list[Column]:
    named = layout.all(*layout.slots)
    return [c for c in layout.table.amounts if not c.problem and c not in named][:MAX_TRIED]


def find_price(lines: Lines, listed: Column | None) -> None:
    """Takes an unnamed number as the price if it mostly equals the list price or adds up to the order."""
    if lines.layout.profile or lines.layout is lines.orders or lines.on_line(*PRICES, *AMOUNTS):
        return
    amount, charges = lines.on_order(*AMOUNTS), _charges(lines)
    tests = []
    for column in _unnamed(lines.layout):
        for slot, value in (("unit_price", lines.times_units(ref(column))), ("subtotal", ref(column))):
            pairs = [(value, lines.times_units(ref(listed)))] if listed else []
            pairs += [(f"{lines.summed(value)} + {more}", ref(amount)) for more in (0, charges) if amount]
            tests += [(slot, column, pair) for pair in pairs]
    shares = lines.agree(*(pair for _, _, pair in tests))
    if shares and max(shares) >= 0.5:
        slot, column, _ = tests[shares.index(max(shares))]
        lines.layout.slots.setdefault(slot, []).append(column)


def _charges(lines: Lines) -> str:
    return " + ".join(lines.per_order(charge(lines, slot)) for slot in ("shipping", "tax"))


def left_by_total(lines: Lines, summed: str) -> tuple[str, Column] | None:
    """The goods in an order's total, where that often equals its lines, and is otherwise less."""
    total = lines.on_order("subtotal", "net", "total", "amount")
    if not total or lines.orders.profile or lines.layout.profile:
        return None
    others = _unnamed(lines.orders)
    if any(_PAID_OTHERWISE.within(column.name) for column in others):
        return None
    known = ["0", lines.per_order(charge(lines, "shipping")), _charges(lines)]
    extras = [*known, *(f"{known[-1]} + {lines.per_order(c)}" for c in others if lines.is_whole(c))]
    # A total may be what a refund left, and nothing if the order fell through.
    kept = f"{ref(total)} > 0 AND {lines.per_order(lines.on_order('refund'))} = 0"
    kept += "".join(f" AND NOT {test}" for test in (lines.outcomes.no_sale, lines.outcomes.refunded) if test)
    lefts = [f"({ref(total)} - ({extra}))::DOUBLE" for extra in extras]
    same = lines.agree(*((left, summed) for left in lefts), where=kept)
    left = lefts[same.index(max(same))]
    (never_more,) = lines.agree((f"least({left}, {summed})", left), where=kept)
    if never_more < 0.98 or not 0.3 <= max(same) < never_more - 0.02:
        return None
    return f"if({kept} AND {left} < {summed} - 0.021, {left}, {summed})", total


def holds_delivery(lines: Lines, amount: Column, goods: str, listed: str) -> bool:
    """Whether totals include delivery. The user is asked if they often exceed the goods by one sum."""
    if lines.orders.profile or charge(lines, "shipping") or amount != lines.on_order("total", "amount"):
        return False
    rows = lines.sample(f"round({goods} - {lines.summed(listed)}, 2)")
    usual = lines.draft.db.execute(
        f"SELECT v0 FROM ({rows}) GROUP BY v0 QUALIFY v0 > 0.02 AND count(*) >= "
        "greatest(5, 0.1 * sum(count(*)) OVER ()) ORDER BY count(*) DESC, v0"
    ).fetchall()
    if not usual:
        return False
    question = (
        f"{amount.name} in {amount.table} is often {usual[0][0]:.2f} more than the goods at list prices. "
        "Does it include delivery?"
    )
    return not lines.draft.ask(amount, question, ["Yes", "No"], SALES_ROLES)
