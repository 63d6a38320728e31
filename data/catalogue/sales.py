"""Sales: the goods on each line, after its order's discount and without any tax in the prices."""

from dataclasses import replace

from data.catalogue.charges import charge, holds_vat
from data.catalogue.draft import first_amount, or_zero, ref
from data.catalogue.goods import Goods, goods_in, goods_on_line, list_price, with_discount
from data.catalogue.layouts import AMOUNTS, PRICES, says_with_tax
from data.catalogue.lines import SALES_ROLES, Lines
from data.catalogue.unnamed import find_price, holds_delivery, left_by_total
from data.schema import Column

_TAX_INSIDE = "Prices include tax, which is taken out of sales."


def read_sales(lines: Lines) -> None:
    listed = list_price(lines)
    find_price(lines, listed)
    if lines.units:
        lines.give("quantity", ref(lines.units), "units on the line", lines.units.kind)
    elif lines.on_line(*PRICES) and not lines.on_line(*AMOUNTS) and not lines.layout.hides_quantity:
        # A row with a price and no quantity is one unit. A row with only an amount may be many.
        lines.give("quantity", "1", "one unit a row", "integer")

    amount, goods = lines.on_order(*AMOUNTS), goods_on_line(lines)
    whole = goods_in(lines, amount) if amount and not goods else None
    at_list = listed and lines.times_units(ref(listed))
    if amount and whole and at_list and holds_delivery(lines, amount, whole.net, at_list):
        whole = None
    if goods or (not whole and (goods := _at_list_prices(lines, listed))):
        lines.weight = goods.net
        goods = _without_tax(lines, *_after_order_discount(lines, goods))
    elif (goods := whole) and listed:  # the list price only shares out what the order came to
        lines.weight = with_discount(lines, Goods.at(lines.times_units(ref(listed)), listed.name)).net
        goods = replace(goods, net=lines.spread(goods.net), gross=goods.gross and lines.spread(goods.gross))
    if not goods:
        return
    for layout in (lines.orders, lines.layout):
        if (unread := layout.unusable.get("discount")) and unread.problem:
            source = layout.table.source
            lines.draft.notes.append(f"{unread.name} in {source} cannot be read, so was not taken off.")
            break
    off = f"({goods.gross} - {goods.net})" if goods.discounted and goods.gross else None
    values = {"sales": (goods.net, goods.about), "gross": (goods.gross, "the goods before discounts")}
    for role, (sql, about) in (values | {"discount": (off, "gross less sales")}).items():
        if amount and lines.weight == "1":
            lines.draft.give(role, amount.table, sql, about=about)
        else:
            lines.give(role, sql, about)
    lines.value = goods.net


def _at_list_prices(lines: Lines, listed: Column | None) -> Goods | None:
    """The goods at today's list prices, for a shop where no file has the prices that were charged."""
    layouts, layout = lines.draft.layouts.values(), lines.layout
    is_priced = any(at.get("quantity") and at.get(*PRICES) and at.kind == "orders" for at in layouts)
    if not listed or is_priced or layout.hides_quantity or {*PRICES, *AMOUNTS} & set(layout.unusable):
        return None
    lines.draft.notes.append(f"Sales are at today's {listed.name} in {listed.table}: the orders give none.")
    return with_discount(lines, Goods.at(lines.times_units(ref(listed)), f"quantity times {listed.name}"))


def _after_order_discount(lines: Lines, goods: Goods) -> tuple[Goods, str]:
    """The goods on each line after its order's discount, and SQL for the whole order's goods."""
    discount, subtotal = lines.on_order("discount"), lines.on_order("subtotal", "net")
    if subtotal and lines.orders.profile.get("subtotal_is_gross") and not goods.discounted:
        # The lines may leave out what was refunded, so they only share out the order's own figures.
        whole = f"({ref(subtotal)} - abs({lines.per_order(discount)}))"
        if lines.units and (price := lines.on_line("unit_price")):
            lines.weight = f"(greatest({ref(lines.units)}, 1) * {ref(price)})"
        about = f"a share of {subtotal.name}" + (f" less {discount.name}" if discount else "")
        return Goods(lines.spread(whole), lines.spread(ref(subtotal)), about, bool(discount)), whole
    summed = lines.summed(goods.net)
    if not discount and (found := left_by_total(lines, summed)):
        left, total = found
        net = f"({goods.net} - {lines.spread(f'{summed} - {left}')})"
        return Goods(net, goods.gross, f"{goods.about}, less what {total.name} falls short by", True), left
    if not discount or not lines.draft.any_row(discount.table, f"{ref(discount)} <> 0"):
        return replace(goods, discounted=goods.discounted or bool(discount)), summed
    offs = lines.discounts(summed, discount, lines.per_order(discount))
    if after := _discounted_order(lines, goods, discount, offs):
        return goods.less(lines.spread(f"{summed} - {after}"), discount), after
    gross = goods.gross if goods.discounted else f"({goods.net} + {lines.spread(next(iter(offs.values())))})"
    return replace(goods, gross=gross, discounted=True), summed


def _discounted_order(lines: Lines, goods: Goods, discount: Column, offs: dict[str, str]) -> str | None:
    """An order's goods after its discount. None if the lines have had it taken off already."""
    summed, before = lines.summed(goods.net), lines.summed(goods.gross or goods.net)
    given = f"{lines.per_order(discount)} <> 0"
    if subtotal := lines.on_order("subtotal", "net"):
        pairs = [(f"{start} - {off}", ref(subtotal)) for start in (summed, before) for off in offs.values()]
        untouched, *after = lines.agree((before, ref(subtotal)), *pairs, where=given)
        if max(after) > (0 if lines.layout.profile else untouched):
            return first_amount(ref(subtotal), summed)  # it knows which discounts were on shipping
    options = [*(f"({summed} - {off})" for off in offs.values()), None]
    if total := lines.on_order("total", "amount"):
        shipping, tax = (lines.per_order(charge(lines, slot)) for slot in ("shipping", "tax"))
        pairs = [(f"{whole or summed} + {shipping} + {t}", ref(total)) for whole in options for t in (tax, 0)]
        if max(shares := lines.agree(*pairs, where=given)) >= 0.5:
            return options[shares.index(max(shares)) // 2]
    if lines.confirmed((f"{before} - {summed}", lines.per_order(discount)), where=given) is not None:
        return None
    return f"({summed} - {lines.likeliest(offs, discount)})"


def _without_tax(lines: Lines, goods: Goods, whole: str) -> Goods:
    draft, profile = lines.draft, lines.layout.profile
    tax, total = charge(lines, "tax"), draft.sold("total")
    priced = (c for at in draft.above(lines.table) for c in at.all(*PRICES, *AMOUNTS))
    is_said = any(says_with_tax(column) and ref(column) in lines.weight for column in priced) and not profile
    if is_said and tax and ref(tax) in lines.weight:
        return goods  # the tax has been taken off already
    if is_said and not tax:
        draft.notes.append("Sales include tax, as the prices do: no column gives its amount.")
    if not tax or (profile and not profile.get("prices_may_include_tax")):
        return goods
    if is_said and lines.is_whole(tax):
        kept = _part_kept(lines, whole, tax, None)
    elif total and not is_said and (lines.is_whole(total) or lines.is_one_row):
        kept = _part_kept(lines, whole, tax, total)
    elif not lines.is_whole(tax) and (is_said or holds_vat(lines, goods.net, tax)):
        kept = f"coalesce(1 - {or_zero(tax)} / nullif({goods.net}, 0), 1)"
    else:
        kept = None
    if not kept:
        return goods
    draft.notes.append(_TAX_INSIDE)
    gross = goods.gross and f"({goods.gross} * {kept})"
    return Goods(f"({goods.net} * {kept})", gross, f"{goods.about}, without tax", goods.discounted)


def _part_kept(lines: Lines, whole: str, tax: Column, total: Column | None) -> str | None:
    """SQL for the share left after tax. Tax is inside where goods and shipping alone make the `total`."""
    taxed, shipping = lines.per_order(tax), lines.per_order(charge(lines, "shipping"))
    inside = f"({taxed} > 0.03 AND abs({whole} + {shipping} - {ref(total)}) < 0.021)" if total else "true"
    rates = [f"{taxed} / nullif({whole}, 0)", f"{taxed} / nullif({whole} + {shipping}, 0)"]
    ((share, on_goods_alone),) = lines.draft.db.execute(
        "SELECT count(*) FILTER (v0) / count(*), stddev_pop(v1) FILTER (v0) <= stddev_pop(v2) FILTER (v0) "
        f"FROM ({lines.sample(inside, *rates)}) WHERE v1 > 0"
    ).fetchall()
    if not share > (0 if lines.layout.profile else 0.5):
        return None
    # On one row, a Total may be no more than quantity times price, with the tax still to come.
    if total and not lines.is_whole(total) and not holds_vat(lines, whole, tax):
        question = f"Do the prices in {lines.table} include {tax.name}?"
        if not lines.draft.ask(tax, question, ["No", "Yes"], SALES_ROLES):
            return None
    # Whether shipping was taxed too shows in which rate is the steadier.
    return f"if({inside}, 1 - coalesce({rates[0 if on_goods_alone else 1]}, 0), 1)"
