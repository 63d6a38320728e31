"""What the goods on a row sold for. Names propose a reading, and arithmetic confirms it."""

from dataclasses import dataclass, replace

from data.catalogue.charges import VAT_RATES, charge, holds_vat
from data.catalogue.draft import first_amount, or_zero, ref
from data.catalogue.layouts import AMOUNTS, PRICES
from data.catalogue.lines import CONFIRMED, SALES_ROLES, Lines
from data.names import words
from data.schema import Column


@dataclass(frozen=True)
class Goods:
    """SQL for the value of the goods, after discounts (`net`) and before them (`gross`)."""

    net: str
    gross: str | None  # None where it is not known
    about: str
    discounted: bool = False  # whether the files say what the discounts were

    @staticmethod
    def at(value: str, about: str) -> "Goods":
        return Goods(value, value, about)

    def less(self, off: str, discount: Column) -> "Goods":
        return Goods(f"({self.net} - {off})", self.gross, f"{self.about}, less {discount.name}", True)


def list_price(lines: Lines) -> Column | None:
    others = (at for at in lines.draft.above(lines.table)[1:] if at is not lines.orders)
    return next((found for at in others if (found := at.get(*PRICES))), None)


def with_discount(lines: Lines, goods: Goods) -> Goods:
    if not (discount := lines.on_line("discount")):
        return goods
    return goods.less(lines.likeliest(lines.discounts(goods.net, discount), discount), discount)


def goods_on_line(lines: Lines) -> Goods | None:
    price, discount = lines.on_line(*PRICES), lines.on_line("discount")
    stated, listed = lines.on_line(*AMOUNTS[:-1]), lines.on_line("gross")
    if listed:
        plain = [Goods.at(ref(listed), listed.name)]
    elif price and lines.units:
        plain = [Goods.at(lines.times_units(ref(price)), f"quantity times {price.name}")]
        plain.append(Goods.at(ref(price), price.name))
    elif stated:
        return goods_in(lines, stated)
    elif price and not lines.layout.hides_quantity:
        plain = [Goods.at(ref(price), price.name)]
    else:
        return None
    if lines.layout.profile:
        sold = lines.on_line("sales")
        return Goods(ref(sold), plain[0].net, sold.name, True) if sold else with_discount(lines, plain[0])

    offs = [
        goods.less(off, discount)
        for goods in plain
        if discount
        for off in lines.discounts(goods.net, discount).values()
    ]
    readings = offs + plain
    fits = _fits(lines, readings, listed)
    best = max(range(len(readings)), key=lambda place: fits[place][0])
    goods, (share, witness) = readings[best], fits[best]
    if share < CONFIRMED:
        if stated and _is_believed(lines, stated, plain[0]):
            found = goods_in(lines, stated)
            if listed or _is_lower(lines, stated, plain[0]):
                return replace(found, gross=plain[0].net, discounted=bool(listed or discount))
            return found
        is_named = not price or price in lines.layout.all("unit_price") or len(plain) == 1
        is_unit = is_named or (price and lines.is_per_unit(price, list_price(lines), SALES_ROLES))
        return with_discount(lines, plain[0 if is_unit else 1])
    if discount and not goods.discounted:
        # A subtotal may come before the discount. Any other amount shows that it is not taken off again.
        share, place = max((fit[0], -place) for place, fit in enumerate(fits[: len(offs)]))
        if share >= CONFIRMED and witness and (fits[-place][1] != witness or _is_subtotal(witness)):
            goods = readings[-place]
        elif witness and _is_subtotal(witness):
            return with_discount(lines, goods)
    for column in lines.layout.all(*AMOUNTS[:-1]):
        if not lines.is_whole(column) and lines.confirmed((goods.net, ref(column))) is not None:
            # The file's own figure has its rounding and its corrections.
            net = first_amount(ref(column), goods.net if column.nulls else None)
            if not goods.discounted:
                return replace(goods, net=net, gross=net, about=column.name)
            with_net, with_gross = lines.agree((goods.net, net), (goods.gross or "0", net))
            if with_net >= with_gross:
                return replace(goods, net=net, about=column.name)
    return goods


def _is_subtotal(column: Column) -> bool:
    return any(word.startswith(("sub", "gross", "ext")) for word in words(column.name))


def _fits(lines: Lines, readings: list[Goods], own: Column | None) -> list[tuple[float, Column | None]]:
    """How well each reading adds up to an amount that the files state, and to which."""
    charges = [column for slot in ("tax", "shipping") if (column := charge(lines, slot))]
    tests: list[tuple[Column, bool, str]] = []
    for layout in (lines.layout, lines.orders)[: 1 if lines.layout is lines.orders else 2]:
        for column in (c for slot in AMOUNTS for c in layout.slots.get(slot, ())[:2] if c != own):
            for whole in [True] if lines.is_whole(column) else [False, True][: 1 if lines.is_one_row else 2]:
                extras = [lines.per_order(c) if whole else or_zero(c) for c in charges]
                tests += [(column, whole, extra) for extra in {"0", *extras, " + ".join(extras) or "0"}]
    pairs = [
        (f"{lines.summed(goods.net) if whole else goods.net} + {extra}", ref(column))
        for goods in readings
        for column, whole, extra in tests
    ]
    shares = iter(lines.agree(*pairs))
    found = [[(next(shares), column) for column, _, _ in tests] for _ in readings]
    return [max(fits, key=lambda fit: fit[0], default=(0.0, None)) for fits in found]


def _is_lower(lines: Lines, stated: Column, computed: Goods) -> bool:
    """Whether the amount is never above quantity times price, and so is after unlisted discounts."""
    return lines.agree((f"least(abs({ref(stated)})::DOUBLE, abs({computed.net}))", ref(stated)))[0] > 0.98


def _is_believed(lines: Lines, stated: Column, computed: Goods) -> bool:
    """Whether to believe an amount that does not agree with quantity times price."""
    if stated in map(lines.on_line, ("sales", "subtotal", "net")) or _is_lower(lines, stated, computed):
        return True
    with_tax = ((f"{computed.net} * {1 + rate}", ref(stated)) for rate in (0, 0.05, 0.07, 0.1, *VAT_RATES))
    if sum(lines.agree(*with_tax)) >= CONFIRMED:
        return False  # the amount includes tax
    question = f"In {lines.table}, {stated.name} is not {computed.about}. Which is what the goods sold for?"
    options = [stated.name, computed.about[0].upper() + computed.about[1:]]
    return not lines.draft.ask(stated, question, options, SALES_ROLES)


def goods_in(lines: Lines, amount: Column) -> Goods:
    """The goods in an amount that no price explains: a line's, or a whole order's."""
    layout = lines.draft.layouts[amount.table]
    find = lines.on_order if lines.is_whole(amount) else lines.on_line
    total, unclear, discount = find("total"), find("amount"), find("discount")
    if amount == find("net") and layout.get("fee", "fee_total"):
        amount = total or unclear or amount  # it is net of fees, which sales are not
    slots = ("tax", "shipping", "surcharge")
    charges = [column for slot in slots if (column := find(slot)) and column == charge(lines, slot)]
    extras, listed = " + ".join(map(or_zero, charges)) or "0", " and ".join(c.name for c in charges)
    if total and unclear and amount == total:
        adds_up = lines.confirmed((f"{ref(unclear)} + {extras}", ref(total))) is not None
        amount = unclear if adds_up else total
    includes = amount == total
    if amount == unclear and not total and lines.draft.any_row(amount.table, f"{extras} <> 0"):
        includes = _includes(lines, amount, find("tax"), listed)
    value = ref(amount)
    goods = Goods.at(value, amount.name)
    if includes and charges:
        goods = Goods.at(f"({value} - sign({value}) * abs({extras}))", f"{amount.name}, less {listed}")
    if not discount:
        return goods

    offs = lines.discounts(goods.net, discount)
    tested = ["0", *offs.values()] if total and amount != total else []
    best = lines.confirmed(*((f"{goods.net} - {off} + {extras}", ref(total)) for off in tested if total))
    if best:
        return goods.less(tested[best], discount)
    if best is None and amount == find("subtotal") and (layout.profile or "sub" in amount.name.lower()):
        question = f"Has {discount.name} already been taken off {amount.name} in {amount.table}?"
        if layout.profile or not lines.draft.ask(amount, question, ["No", "Yes"], SALES_ROLES):
            return goods.less(lines.likeliest(offs, discount), discount)
    if next(iter(offs)) == "An amount" and ("A percentage" not in offs or discount.kind != "integer"):
        return replace(goods, gross=f"({goods.net} + {offs['An amount']})", discounted=True)
    return replace(goods, gross=None)


def _includes(lines: Lines, amount: Column, tax: Column | None, charges: str) -> bool:
    if tax and holds_vat(lines, ref(amount), tax):
        return True
    if tax and sum(lines.agree(*((f"{ref(amount)} * {rate}", ref(tax)) for rate in VAT_RATES))) >= 0.5:
        return False
    question = f"Does {amount.name} in {amount.table} include {charges}?"
    return bool(lines.draft.ask(amount, question, ["No", "Yes"], SALES_ROLES))
