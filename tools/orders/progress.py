"""How far an order has got, and what came back. `it` is what to call the order."""

import re
from datetime import date

from tools.formats import day, figure, listed, spaced
from tools.orders.columns import PROMISED, day_gaps, label
from tools.orders.record import Lacking, Order, in_a_row, spelled_out


def on(when: date | None) -> str:
    return f" on {day(when)}" if when else ""


def stage(order: Order) -> str:
    """What last happened to the order, as a predicate such as "was shipped on 2 June 2026"."""
    statuses, shipped = order.statuses, order.day("shipped_date")
    match order.stage:
        case "cancelled":
            own = (s for s, meaning in statuses.items() if meaning == "cancelled" and "cancel" not in s)
            when = order.day(order.layout.head.slots.get("cancelled"))
            return f"was cancelled{on(when)}" + "".join(f" (marked as {s})" for s in own)
        case "unsold":
            return f"did not go through (marked as {listed(list(statuses))})"
        case "delivered":
            return f"was delivered{on(order.day('delivered_date'))}"
        case "shipped":
            return f"was shipped{on(shipped)}" if shipped else "has shipped"
        case "part shipped":
            return "has shipped only in part"
        case "unshipped":
            return "has not shipped yet"
    return f"is marked as {listed(list(statuses))}" if statuses else ""


def progress(order: Order, it: str) -> str:
    placed, shipped = order.day("order_date"), order.stage == "delivered" and order.day("shipped_date")
    steps = [placed and f"was placed{on(placed)}", shipped and f"shipped{on(shipped)}", stage(order)]
    if not (told := [step for step in steps if step]):
        return ""
    if shipped or (placed and re.match(r"was \w+ on ", told[-1])):
        told = [step.removeprefix("was ") for step in told]
        return f"{it} was {listed(told)}."
    return f"{it} {listed(told)}."


def money_back(order: Order, it: str) -> str:
    amount, column = order.total("refund"), order.roles.get("refund")
    if not amount:
        statuses = [s for s, meaning in order.statuses.items() if meaning.endswith("refunded")]
        return f"{it} is marked as {statuses[0]}, with no amount recorded." if statuses else ""
    when = on(order.day("refund_date"))
    if column and "marked as refunded" in column.about and "," not in column.about:  # no amount is stated
        return f"{it} was refunded{when}; its value was {order.money(amount)}."
    if order.paid and amount < order.paid - 0.005:
        return f"{it} was partly refunded{when}: {order.money(amount)} of {order.money(order.paid)}."
    return f"{it} was refunded in full{when}: {order.money(amount)}."


def came_back(order: Order, it: str) -> str:
    told, roles = [], ("return_date", "return_reason", "return_note")
    for item in order.returned:
        when, reason, note = (str(order.cell(item.row, role) or "") for role in roles)
        why = ", ".join(filter(None, [spelled_out(reason), note and f"“{note}”"]))
        told.append(str(item) + (f" on {day(when)}" if when else "") + (f" ({why})" if why else ""))
    return f"{it} had a return: {in_a_row(told)}." if told else ""


def status(order: Order, it: str) -> str:
    text = progress(order, it)
    implied = ("cancelled", "refunded", "part_refunded")
    others = (s for s, meaning in order.statuses.items() if meaning not in implied)
    statuses = [s for s in others if s not in text and not s.endswith(("fulfilled", "shipped"))]
    money = money_back(order, "It" if text else it)
    if not (text or money):
        raise Lacking(f"The data has no status or dates for {it}.")
    marked = f"It is marked as {listed(statuses)}." if statuses else ""
    return spaced(text, marked, came_back(order, "It"), money)


def refund(order: Order, it: str) -> str:
    returned = came_back(order, it)
    if money := money_back(order, it):
        reasons = (order.text(part.slots.get("return_reason")) for part in order.layout.parts)
        why = (f"The reason given is “{r}”." for r in reasons if r and "return_reason" not in order.roles)
        return spaced(money, *why, came_back(order, "It"))
    if "refund" in order.roles:
        return spaced(returned, f"No refund is recorded for {'it' if returned else it}.")
    if returned:
        return f"{returned} The data does not show refunds."
    if "returned" in order.roles:
        return f"No return is recorded for {it}, and the data does not show refunds."
    raise Lacking(f"The data does not show refunds or returns, so I can't tell for {it}.")


def placed(order: Order, it: str) -> str:
    if not (when := order.day("order_date")):
        raise Lacking(f"The data does not say when {it} was placed.")
    return f"{it} was placed{on(when)}."


def _promise(order: Order, role: str) -> str:
    """How a date compares with the promised one, as in "2 days before its required date"."""
    gaps = [(gap, b) for a, gap, b in day_gaps(order) if a == order.roles[role] and PROMISED.within(b.name)]
    return next((f"{gap} its {label(promised.name)}" for gap, promised in gaps), "")


def shipped(order: Order, it: str) -> str:
    if order.has_left and (when := order.day("shipped_date")):
        days = (when - (order.day("order_date") or when)).days
        wait = f"{figure(days, 'days')} after it was placed" if days > 0 else ""
        timing = " and ".join(filter(None, [wait, _promise(order, "shipped_date")]))
        return f"{it} was shipped{on(when)}{timing and f', {timing}'}."
    if not (order.stage or order.statuses):
        raise Lacking(f"The data does not say whether or when {it} shipped.")
    undated = order.stage in ("shipped", "delivered", "")
    return spaced(progress(order, it), "The data does not give the day that it left." if undated else "")


def delivered(order: Order, it: str) -> str:
    when = order.day("delivered_date")
    if when and order.stage == "delivered":
        timing = _promise(order, "delivered_date")
        return f"{it} was delivered{on(when)}{timing and f', {timing}'}."
    if order.stage in ("cancelled", "unsold", "unshipped"):
        return progress(order, it)
    if order.stage == "delivered" or "delivered_date" in order.roles:
        due = f"It is due{on(when)}." if when else "No delivery date is recorded."
        return spaced(progress(order, it), due)
    raise Lacking(spaced(f"The data has no delivery date for {it}.", progress(order, "It")))
