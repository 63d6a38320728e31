"""Works out what the goods sold for. Names propose a reading, and arithmetic confirms it."""

from dataclasses import dataclass, replace
from itertools import product

from data.catalogue.draft import Draft, added_up, or_zero, ref
from data.catalogue.layouts import Layout
from data.catalogue.statuses import AMOUNTS, Outcomes
from data.names import words
from data.schema import Column

CONFIRMED = 0.8  # of rows: real files have some that were corrected by hand
_AFFECTED = "sales gross discount"
_TAX_INSIDE = "Prices include tax, which is taken out of sales."
_VAT_RATES = (0.19, 0.20, 0.21, 0.22, 0.23)  # as parts of a price with tax, none is a usual rate itself


@dataclass(frozen=True)
class Goods:
    """A line's value, as SQL."""

    net: str
    gross: str | None  # None where it is not known
    about: str
    discounted: bool = False


def times(quantity: str | None, amount: str) -> str:
    return f"({quantity} * {amount})" if quantity else amount


class Sales:
    def __init__(self, draft: Draft, orders: Layout, lines: Layout, outcomes: Outcomes) -> None:
        self.draft, self.orders, self.lines, self.outcomes = draft, orders, lines, outcomes
        self.table, self.order = lines.table.name, draft.order_of(lines.table.name)
        self.is_one_row = not self.order or (lines is orders and bool(draft.order) and self._is_unique())
        quantity = self.on_line("quantity")
        self.quantity = ref(quantity) if quantity else None
        self.weight = "1"  # by which an order's amount is spread over its lines
        self.unfiltered: str | None = None  # a line's value, even where it is no sale

    def _is_unique(self) -> bool:
        order = self.draft.order
        return bool(order and order.distinct + order.nulls == self.orders.table.rows)

    def is_whole(self, column: Column) -> bool:
        """Whether an amount is that of a whole order which has several lines."""
        return column.table != self.table or bool(column.once_per) or column.name in self.lines.whole_order

    def on_line(self, *slots: str) -> Column | None:
        columns = (column for slot in slots for column in self.lines.slots.get(slot, ()))
        return next((column for column in columns if not self.is_whole(column)), None)

    def on_order(self, *slots: str) -> Column | None:
        columns = (c for slot in slots for at in (self.orders, self.lines) for c in at.slots.get(slot, ()))
        return next(filter(self.is_whole, columns), None)

    def summed(self, sql: str) -> str:
        """Over the lines of the order."""
        window = f"if({self.order} IS NULL, {sql}, sum({sql}) OVER (PARTITION BY {self.order}))"
        return sql if self.is_one_row else window

    def per_order(self, column: Column | None) -> str:
        if column is None or column.table != self.table or column.once_per:
            return or_zero(column)
        return self.summed(or_zero(column))

    def spread(self, amount: str) -> str:
        """A line's part of its order's amount, in proportion to its value."""
        weight = f"coalesce({self.weight}, 0)"
        share = f"coalesce({weight} / nullif({self.summed(weight)}, 0), 1 / {self.summed('1')})"
        return amount if self.is_one_row else f"({amount}) * {share}"

    def agree(self, *pairs: tuple[str, str], where: str = "true") -> list[float]:
        return self.draft.agreement(self.table, pairs, where)

    def read(self) -> None:
        goods = self._of_lines()
        if goods:
            if needed := self.lines.get(self.lines.profile.get("line_needs", "")):
                self.outcomes = replace(self.outcomes, no_sale=f"({ref(needed)} IS NULL)")
            self.weight = goods.net
            goods = self._without_tax(*self._after_order_discount(goods))
        else:
            goods = self._of_orders()
        if self.quantity:
            self._give("quantity", self.quantity, "units on the line")
        elif self.lines.get("product", "sku", "product_id") and "quantity" not in self.lines.unusable:
            # A row that has a price and no quantity is one unit. A row that has only an amount may be many.
            self._give("quantity", "1" if self.on_line("unit_price", "price") else None, "one unit a row")
        if goods:
            self.unfiltered = goods.net
            self._give("sales", goods.net, goods.about)
            self._give("gross", goods.gross, "the goods before discounts")
            if goods.discounted and goods.gross:
                self._give("discount", f"({goods.gross} - {goods.net})", "gross less sales")
        self._give_charges()
        self._give_costs()

    def _give(self, role: str, sql: str | None, about: str) -> None:
        no_sale = self.outcomes.no_sale
        is_count = role == "quantity" and (not (c := self.on_line("quantity")) or c.kind == "integer")
        sql = f"CASE WHEN NOT {no_sale} THEN {sql} END" if sql and no_sale else sql
        self.draft.give(role, self.table, sql, "integer" if is_count else "number", about)

    def _discounts(self, gross: str, column: Column | None) -> list[str]:
        """The ways to read a discount as an amount, likeliest first."""
        if column is None:
            return []
        value = f"abs({or_zero(column)})"
        ((most,),) = self.draft.rows(column.table, f"max({value})")
        fraction, percent = f"({gross} * {value})", f"({gross} * {value} * 0.01)"
        if column.percent:
            return [fraction]
        if "%" in column.name or {"percent", "percentage", "pct", "rate"} & set(words(column.name)):
            return [fraction if most <= 1 else percent]
        if self.lines.profile or not most:
            return [value]
        if most < 1 and not {"amount", "amt", "value", "total"} & set(words(column.name)):
            return [fraction, value]
        return [
            value,
            *([percent] if most <= 100 else []),
            *([times(self.quantity, value)] * bool(self.quantity)),
        ]

    def _settled_discount(self, readings: list[str], column: Column) -> str:
        """With no total to test it on, round numbers up to 100 may as well be percentages."""
        is_named = {"amount", "amt", "value", "total"} & set(words(column.name)) or column.unit
        if len(readings) < 2 or "0.01" not in readings[1] or is_named or column.kind != "integer":
            return readings[0]
        question = f"Is {column.name} in {column.table} an amount of money, or a percentage?"
        return readings[self.draft.ask(ref(column), question, ["An amount", "A percentage"], _AFFECTED)]

    def _fits(self, values: list[str]) -> list[tuple[float, Column | None]]:
        """How well each value of a line adds up to an amount that the files state, and to which."""
        tax, shipping = self.draft.sold("tax"), self.draft.sold("shipping")
        tests = []
        for at in dict.fromkeys([self.table, self.orders.table.name]):
            for column in (c for slot in AMOUNTS for c in self.draft.layouts[at].slots.get(slot, ())[:2]):
                whole = self.is_whole(column)
                charges = [self.per_order(c) if whole else or_zero(c) for c in (tax, shipping) if c]
                for extra in dict.fromkeys(["0", *charges, " + ".join(charges) or "0"]):
                    tests.append((column, whole, extra))
        pairs = [
            (f"{self.summed(value) if whole else value} + {extra}", ref(column))
            for value, (column, whole, extra) in product(values, tests)
        ]
        shares = iter(self.agree(*pairs))
        found = [[(next(shares), column) for column, _, _ in tests] for _ in values]
        return [max(fits, key=lambda fit: fit[0], default=(0.0, None)) for fits in found]

    def is_per_unit(self, column: Column, roles: str) -> bool:
        """A unit price stays the same when more of a product is bought. A line's total grows in step."""
        if not self.quantity or not self.draft.happens(self.table, f"abs({self.quantity}) NOT IN (0, 1)"):
            return True
        if item := self.lines.get("sku", "product_id", "product", "description"):
            rows = self.draft.sample(self.table, [ref(item), self.quantity, ref(column)])
            ((same, in_step),) = self.draft.db.execute(
                f"WITH usual AS (SELECT v0, v1, median(v2) AS v2 FROM ({rows}) "
                "WHERE v1 > 0 AND v2 > 0 GROUP BY ALL) SELECT avg((abs(b.v2 / a.v2 - 1) < 0.15)::INT), "
                "avg((abs(b.v2 / b.v1 * a.v1 / a.v2 - 1) < 0.15)::INT) "
                "FROM usual a JOIN usual b ON a.v0 = b.v0 AND b.v1 >= 1.5 * a.v1"
            ).fetchall()
            if same is not None and abs(same - in_step) >= 0.5:
                return bool(same > in_step)
        for layout in self.draft.above(self.table)[1:]:
            if (
                layout is not self.orders
                and (listed := layout.get("unit_price", "price"))
                and "sales" in roles
            ):
                pairs = (ref(column), ref(listed)), (ref(column), times(self.quantity, ref(listed)))
                same, in_step = self.agree(*pairs, where=f"{self.quantity} > 1")
                if abs(same - in_step) >= 0.5:
                    return same > in_step
        question = f"Is {column.name} in {column.table} for one unit, or for the whole line?"
        return not self.draft.ask(ref(column), question, ["For one unit", "For the whole line"], roles)

    def _of_lines(self) -> Goods | None:
        price, discount = self.on_line("unit_price", "price"), self.on_line("discount")
        stated, listed = self.on_line(*AMOUNTS[:-1]), self.on_line("gross")
        if not self.quantity and ("quantity" in self.lines.unusable or stated or listed):
            price = None
        if listed:
            bases = {ref(listed): listed.name}
        elif price:
            bases = {times(self.quantity, ref(price)): f"quantity times {price.name}"}
            bases |= {} if self.lines.profile else {ref(price): price.name}
        else:
            return self._stated(stated, discount) if stated else None
        if self.lines.profile and (sold := self.on_line("sales")) and listed:
            return Goods(ref(sold), ref(listed), sold.name, True)
        readings = [
            Goods(f"({gross} - {off})", gross, f"{about}, less {discount.name}", True)
            for gross, about in bases.items()
            for off in self._discounts(gross, discount)
            if discount
        ]
        plain = [Goods(gross, gross, about) for gross, about in bases.items()]
        if self.lines.profile:
            return (readings or plain)[0]

        fits = self._fits([goods.net for goods in readings + plain])
        best = max(range(len(fits)), key=lambda place: fits[place][0])
        goods, (share, witness) = (readings + plain)[best], fits[best]
        if share < CONFIRMED:
            if stated and self._outweighs(stated, plain[0]):
                return self._stated(stated, discount)
            is_unit = not price or listed or price in self.lines.slots.get("unit_price", ())
            goods = plain[0 if is_unit or (price and self.is_per_unit(price, _AFFECTED)) else -1]
        elif discount and not goods.discounted:
            # A subtotal may come before the discount. Any other amount shows that it is not taken off again.
            confirmed = [fit[0] for fit in fits[: len(readings)]]
            if max(confirmed) >= CONFIRMED:
                goods = readings[confirmed.index(max(confirmed))]
            elif witness not in (listed, self.draft.sold("subtotal")):
                return goods
        if discount and not goods.discounted:
            off = self._settled_discount(self._discounts(goods.net, discount), discount)
            return Goods(f"({goods.net} - {off})", goods.net, f"{goods.about}, less {discount.name}", True)
        if share >= CONFIRMED and stated and self.agree((goods.net, ref(stated)))[0] >= CONFIRMED:
            # The file's own figure has its rounding and its corrections.
            net = f"coalesce({ref(stated)}, {goods.net})" if stated.nulls else ref(stated)
            return replace(goods, net=net, gross=goods.gross if goods.discounted else net, about=stated.name)
        return goods

    def _outweighs(self, stated: Column, computed: Goods) -> bool:
        """Whether to believe an amount that does not agree with quantity times price."""
        if stated in (self.on_line("sales"), self.on_line("subtotal"), self.on_line("net")):
            return True
        # Lower on some rows, it is after discounts that the file does not list.
        if self.agree((f"least(abs({ref(stated)}), abs({computed.net}))", ref(stated)))[0] >= CONFIRMED:
            return True
        question = (
            f"In {self.table}, {stated.name} is not {computed.about}. Which is what the goods sold for?"
        )
        options = [stated.name, computed.about[0].upper() + computed.about[1:]]
        return not self.draft.ask(ref(stated), question, options, _AFFECTED)

    def _stated(self, amount: Column, discount: Column | None) -> Goods:
        """The goods in an amount that no price explains: a line's, or a whole order's."""
        layout, whole = self.draft.layouts[amount.table], self.is_whole(amount)
        find = self.on_order if whole else self.on_line
        total = find("total", "amount")
        if amount == find("net") and total and layout.get("fee", "fee_total"):
            amount = total  # net of fees, which sales are not
        charges = [
            c
            for c in map(find, ("tax", "shipping", "surcharge"))
            if c and not c.percent and not self._is_rate(c)
        ]
        extras = " + ".join(map(or_zero, charges)) or "0"
        larger = find("total") if amount != find("total") else None
        net, about = ref(amount), amount.name
        includes = amount == find("total") and not self._is_goods(amount)
        if (
            includes
            and (other := find("amount"))
            and self.agree((f"{ref(other)} + {extras}", net))[0] >= CONFIRMED
        ):
            return Goods(ref(other), None if discount else ref(other), other.name)
        if amount == find("amount") and charges and self.draft.happens(amount.table, f"{extras} <> 0"):
            listed = " and ".join(column.name for column in charges)
            question = f"Does {amount.name} in {amount.table} include {listed}?"
            has_vat = (tax := find("tax")) and self._holds_vat(net, tax)
            is_added = tax and sum(self.agree(*((f"{net} * {rate}", ref(tax)) for rate in _VAT_RATES))) >= 0.5
            includes = bool(
                has_vat or (not is_added and self.draft.ask(ref(amount), question, ["No", "Yes"], _AFFECTED))
            )
        if includes and charges:
            net = f"({net} - sign({net}) * abs({extras}))"
            about += f", less {' and '.join(column.name for column in charges)}"
        if not discount:
            return Goods(net, net, about)
        readings = self._discounts(net, discount)
        pairs = [(f"{net} - {off} + {extras}", ref(larger)) for off in ("0", *readings) if larger]
        shares = self.agree(*pairs)
        if shares and max(shares) >= CONFIRMED and (best := shares.index(max(shares))):
            return Goods(f"({net} - {readings[best - 1]})", net, f"{about}, less {discount.name}", True)
        if amount == find("subtotal") and layout.profile.get("subtotal_is_gross"):
            return Goods(f"({net} - {readings[0]})", net, f"{about}, less {discount.name}", True)
        if not larger and amount == find("subtotal") and "sub" in amount.name.lower():
            question = f"Has {discount.name} already been taken off {amount.name} in {amount.table}?"
            if not self.draft.ask(ref(amount), question, ["No", "Yes"], _AFFECTED):
                return Goods(f"({net} - {readings[0]})", net, f"{about}, less {discount.name}", True)
        is_amount = "*" not in readings[0] and (
            len(readings) == 1 or discount.kind != "integer" or self.is_named(discount)
        )
        return Goods(net, f"({net} + {readings[0]})" if is_amount else None, about, is_amount)

    @staticmethod
    def is_named(discount: Column) -> bool:
        return bool({"amount", "amt", "value", "total"} & set(words(discount.name)) or discount.unit)

    def _is_goods(self, total: Column) -> bool:
        """A line's total, beside the order's own."""
        return not self.is_whole(total) and self.lines is not self.orders and not self.on_line("tax")

    def _is_rate(self, column: Column) -> bool:
        """Tax of 0.2 or 20 on every row, whatever the amount."""
        if column not in self.draft.layouts[column.table].slots.get("tax", ()) or self.lines.profile:
            return False
        amount = self.draft.sold(*AMOUNTS, "unit_price", "price")
        return column.percent or bool(
            amount
            and column.distinct <= 3
            and amount.distinct > 4 * column.distinct
            and self.draft.happens(column.table, f"{ref(column)} <> 0")
        )

    def _of_orders(self) -> Goods | None:
        """Where lines have no prices. A list price only shares out the order's amount, if there is one."""
        others = (at for at in self.draft.above(self.table)[1:] if at is not self.orders)
        listed = next((found for at in others if (found := at.get("unit_price", "price"))), None)
        blocked = {"quantity", "unit_price", "price", *AMOUNTS} & set(self.lines.unusable)
        value = times(self.quantity, ref(listed)) if listed and not blocked else None
        amount, discount = self.on_order(*AMOUNTS), self.on_order("discount")
        if amount:
            goods = self._stated(amount, discount)
            if value:
                self.weight = value
                gross = goods.gross and self.spread(goods.gross)
                return replace(goods, net=self.spread(goods.net), gross=gross)
            self.draft.give("sales", amount.table, goods.net, about=goods.about)
            self.draft.give("gross", amount.table, goods.gross, about="the goods before discounts")
            if goods.discounted and goods.gross:
                self.draft.give("discount", amount.table, f"({goods.gross} - {goods.net})")
        elif listed and value:
            self.draft.notes.append(
                f"Sales are at today's {listed.name} in {listed.table}: orders give none."
            )
            goods, self.weight = Goods(value, value, f"quantity times {listed.name}"), value
            if own := self.on_line("discount"):
                off = self._settled_discount(self._discounts(value, own), own)
                goods = Goods(f"({value} - {off})", value, f"{goods.about}, less {own.name}", True)
            return self._after_order_discount(goods)[0]
        return None

    def _after_order_discount(self, goods: Goods) -> tuple[Goods, str]:
        """The lines, and what they come to for the whole order."""
        lines, discount = self.summed(goods.net), self.on_order("discount")
        subtotal, total = self.on_order("subtotal", "net"), self.on_order("total", "amount")
        if subtotal and self.orders.profile.get("subtotal_is_gross") and not goods.discounted:
            # The lines may leave out what was refunded, so they only share out the order's own figures.
            whole = f"({ref(subtotal)} - abs({self.per_order(discount)}))"
            if self.quantity and (price := self.on_line("unit_price")):
                self.weight = f"(greatest({self.quantity}, 1) * {ref(price)})"
            about = f"a share of {subtotal.name}" + (f" less {discount.name}" if discount else "")
            return Goods(self.spread(whole), self.spread(ref(subtotal)), about, bool(discount)), whole
        if not discount or not self.draft.happens(discount.table, f"{ref(discount)} <> 0"):
            return replace(goods, discounted=goods.discounted or bool(discount)), lines
        given = f"abs({self.per_order(discount)})"
        readings = [
            off.replace(f"abs({or_zero(discount)})", given) for off in self._discounts(lines, discount)
        ]
        charges = " + ".join(self.per_order(self.draft.sold(slot)) for slot in ("shipping", "tax"))
        before = self.summed(goods.gross or goods.net)
        about = f"{goods.about}, less a share of {discount.name}"

        def less(whole: str) -> tuple[Goods, str]:
            net = f"({goods.net} - {self.spread(f'{lines} - {whole}')})"
            return Goods(net, goods.gross, about, True), whole

        if subtotal:
            pairs = [(f"{start} - {off}", ref(subtotal)) for start in (lines, before) for off in readings]
            untouched, *after = self.agree((before, ref(subtotal)), *pairs, where=f"{given} > 0")
            if max(after) > untouched or (max(after) and self.lines.profile):
                # The subtotal knows which discounts were on goods, and which on shipping.
                return less(f"coalesce({ref(subtotal)}, {lines})")
        options = [*(f"({lines} - {off})" for off in readings), lines]
        shipping = self.per_order(self.draft.sold("shipping"))
        shares = [
            max(
                self.agree(
                    *((f"{whole} + {c}", ref(total)) for c in (charges, shipping)), where=f"{given} > 0"
                )
            )
            for whole in options
            if total
        ]
        if shares and max(shares) >= 0.5:
            best = shares.index(max(shares))
        elif (
            goods.discounted
            and self.agree((f"{before} - {lines}", given), where=f"{given} > 0")[0] >= CONFIRMED
        ):
            best = len(readings)  # it is the sum of the lines' discounts
        else:
            best = readings.index(self._settled_discount(readings, discount))
        if best < len(readings):
            return less(options[best])
        gross = goods.gross if goods.discounted else f"({goods.net} + {self.spread(readings[0])})"
        return replace(goods, gross=gross, discounted=True), lines

    def _without_tax(self, goods: Goods, whole: str) -> Goods:
        """An order whose total is its goods and shipping alone had its tax inside the prices."""
        tax, total = self.draft.sold("tax"), self.draft.sold("total")
        if not tax or self._is_rate(tax):
            return goods
        if not total:
            if self.is_whole(tax) or not self._holds_vat(goods.net, tax):
                return goods
            self.draft.notes.append(_TAX_INSIDE)
            net, gross = (f"({value} - {or_zero(tax)})" for value in (goods.net, goods.gross))
            return replace(goods, net=net, gross=goods.gross and gross, about=f"{goods.about}, without tax")
        if not self.is_whole(total) and not self.is_one_row and self.is_whole(tax):
            return goods
        taxed, shipping = self.per_order(tax), self.per_order(self.draft.sold("shipping"))
        paid = self.per_order(total)
        if not self.lines.profile:
            # A Total that is only quantity times price says nothing about tax.
            is_plain = self.agree((whole, paid), where=f"{taxed} > 0")[0] >= CONFIRMED
            if is_plain and not self.is_whole(total):
                question = f"Do the prices in {self.table} include {tax.name}?"
                if not self.draft.ask(ref(tax), question, ["No", "Yes"], _AFFECTED):
                    return goods
        inside = f"({taxed} > 0.03 AND abs({whole} + {shipping} - {paid}) < 0.021)"
        rates = [f"{taxed} / nullif({whole}, 0)", f"{taxed} / nullif({whole} + {shipping}, 0)"]
        rows = self.draft.sample(self.table, [inside, *rates])
        query = f"SELECT count(*), stddev_pop(v1) <= stddev_pop(v2) FROM ({rows}) WHERE v0"
        ((found, on_goods_alone),) = self.draft.db.execute(query).fetchall()
        if not found:
            return goods
        # Whether shipping was taxed too shows in which rate is the steadier.
        kept = f"if({inside}, 1 - coalesce({rates[0 if on_goods_alone else 1]}, 0), 1)"
        self.draft.notes.append(_TAX_INSIDE)
        gross = f"({goods.gross} * {kept})"
        return replace(
            goods,
            net=f"({goods.net} * {kept})",
            gross=goods.gross and gross,
            about=f"{goods.about}, without tax",
        )

    def _holds_vat(self, amount: str, tax: Column) -> bool:
        pairs = [(f"{amount} * {rate / (1 + rate)}", ref(tax)) for rate in _VAT_RATES]
        return sum(self.agree(*pairs, where=f"{ref(tax)} > 0.5")) >= 0.5

    def _give_charges(self) -> None:
        draft = self.draft
        for role in ("shipping", "tax"):
            layout = next((at for at in (self.orders, self.lines) if at.get(role)), None)
            if layout and not self._is_rate(column := layout.slots[role][0]):
                charge = added_up([column, *layout.slots.get(f"{role}_more", ())])
                if off := layout.get(f"{role}_discount"):
                    charge = f"({charge} - abs({or_zero(off)}))"
                if self.outcomes.no_sale and layout is self.lines and not column.once_per:
                    self._give(role, charge, column.name)
                draft.give(role, column.table, charge, about=column.name)
        draft.name("order_total", draft.sold("order_total"))
        total = self.on_order("total") or (self.on_line("total") if self.lines is self.orders else None)
        if total and (self.is_whole(total) or self.is_one_row or not self.on_order("tax", "shipping")):
            draft.name("order_total", total)
        elif self.lines.profile and (sold := draft.values.get("sales")) and self.lines is self.orders:
            charges = [draft.values[role] for role in ("shipping", "tax") if role in draft.values]
            if not any(
                column.once_per and ref(column) in c.sql
                for c in charges
                for column in self.lines.table.columns
            ):
                added = " + ".join(f"coalesce({value.sql}, 0)" for value in (sold, *charges))
                draft.give("order_total", self.table, f"({added})", about="sales, shipping and tax")

    def _give_costs(self) -> None:
        draft, profit = self.draft, self.on_line("profit")
        draft.name("profit", profit or self.on_order("profit"))
        cost = self.on_line("line_cost", "unit_cost", "cost")
        sales = draft.values.get("sales")
        if cost:
            readings = [times(self.quantity, ref(cost)), ref(cost)]
            pairs = [(f"{sales.sql} - {r}", ref(profit)) for r in readings if profit and sales]
            shares = self.agree(*pairs)
            if shares and max(shares) >= CONFIRMED:
                best = shares.index(max(shares))
            elif cost == self.on_line("cost"):
                best = not self.is_per_unit(cost, "line_cost")
            else:
                best = cost == self.on_line("line_cost")
            # A "cost" that is the sales figure over again is what the customer paid.
            if not sales or self.agree((readings[best], sales.sql))[0] < CONFIRMED:
                self._give("line_cost", readings[best], cost.name if best else f"quantity times {cost.name}")
        elif (unit := draft.values.get("cost on a line")) and "quantity" in draft.values:
            self._give("line_cost", times(self.quantity, unit.sql), "quantity times today's unit cost")
