"""The lines of the orders, and how an amount goes from an order to its lines and back."""

from collections.abc import Sequence

from data.catalogue.draft import Draft, joined, or_zero, ref
from data.catalogue.layouts import AMOUNTS, PRICES, Layout
from data.catalogue.statuses import read_statuses
from data.names import Vocabulary, quote
from data.schema import Column, Kind

CONFIRMED = 0.8  # the share of rows that must agree; real files have some manual corrections
MAX_TRIED = 30
SAMPLE_ROWS = 2000
SALES_ROLES = ("sales", "gross", "discount")
_RATE = Vocabulary("@percent rate", "% 율")
_MONEY = Vocabulary("@amount value total", "금액")


class Lines:
    """The lines of the orders. Where the files have no lines, each order counts as one."""

    def __init__(self, draft: Draft, orders: Layout, layout: Layout) -> None:
        self.draft, self.orders, self.layout = draft, orders, layout
        self.table, self.order = layout.table.name, draft.order_of(layout.table.name)
        self.outcomes = read_statuses(draft, orders, layout)
        is_unique = draft.order and orders.table.has_no_repeats(draft.order)
        self.is_one_row = not self.order or (layout is orders and bool(is_unique))
        self.units = self.on_line("quantity") or self._unnamed_quantity()
        self.weight = "1"  # SQL for a line's weight when an order's amount is spread over its lines
        self.value: str | None = None  # what a line sold for, even one that is no sale

    def _unnamed_quantity(self) -> Column | None:
        """The column, whatever its name, that gives the amount when multiplied by the price."""
        price, amount = self.on_line(*PRICES), self.on_line(*AMOUNTS)
        if not price or not amount or self.confirmed((ref(price), ref(amount))) is not None:
            return None
        numbers = [column for column in self.layout.table.amounts if not column.problem][:MAX_TRIED]
        best = self.confirmed(*((f"{ref(column)}::DOUBLE * {ref(price)}", ref(amount)) for column in numbers))
        return None if best is None else numbers[best]

    def is_whole(self, column: Column) -> bool:
        """Whether an amount is that of a whole order."""
        return column.table != self.table or bool(column.once_per) or column.name in self.layout.whole_order

    def on_line(self, *slots: str) -> Column | None:
        return next((column for column in self.layout.all(*slots) if not self.is_whole(column)), None)

    def on_order(self, *slots: str) -> Column | None:
        columns = (c for slot in slots for at in (self.orders, self.layout) for c in at.all(slot))
        return next(filter(self.is_whole, columns), None)

    def times_units(self, amount: str) -> str:
        return f"({ref(self.units)} * {amount})" if self.units else amount

    def summed(self, sql: str) -> str:
        """SQL for the sum over the lines of each order."""
        window = f"if({self.order} IS NULL, {sql}, sum({sql}) OVER (PARTITION BY {self.order}))"
        return sql if self.is_one_row else window

    def per_order(self, column: Column | None) -> str:
        is_repeated = column is None or column.table != self.table or column.once_per
        return or_zero(column) if is_repeated else self.summed(or_zero(column))

    def spread(self, amount: str) -> str:
        """A line's part of its order's amount, in proportion to its value."""
        weight = f"coalesce({self.weight}, 0)"
        share = f"coalesce({weight} / nullif({self.summed(weight)}, 0), 1 / {self.summed('1')})"
        return amount if self.is_one_row else f"({amount}) * {share}"

    def sample(self, *items: str) -> str:
        """A query for the items, named v0, v1 and so on, over the lines of some whole orders."""
        name, order = quote(self.table), self.order
        first = f"FROM {name} LIMIT {SAMPLE_ROWS}"
        some = f"{order} IN (SELECT {order} {first})"
        rows = f"(FROM {name} WHERE {some} LIMIT {10 * SAMPLE_ROWS})" if order else f"({first})"
        listed = ", ".join(f"{item} AS v{place}" for place, item in enumerate(items))
        return f"SELECT {listed} FROM {joined(self.draft.joins, self.table, listed, rows)}"

    def agree(self, *pairs: tuple[str, str], where: str = "true") -> list[float]:
        """For each pair of amounts, the share of lines on which they are the same, but for rounding."""
        if not pairs:
            return []
        same = (f"abs(abs({a}) - abs({b})) <= 0.021 + abs({b}) * 0.0002" for a, b in pairs)
        rows = self.sample(*(f"CASE WHEN {where} THEN {test} END" for test in same))
        (shares,) = self.draft.db.execute(f"SELECT avg(COLUMNS(*)::INT) FROM ({rows})").fetchall()
        return [share or 0.0 for share in shares]

    def confirmed(self, *pairs: tuple[str, str], where: str = "true") -> int | None:
        """The place of the first pair that agrees best, if it agrees well enough."""
        shares = self.agree(*pairs, where=where)
        return shares.index(max(shares)) if shares and max(shares) >= CONFIRMED else None

    def give(self, role: str, sql: str | None, about: str, kind: Kind = "number") -> None:
        if sql and self.outcomes.no_sale:
            sql = f"CASE WHEN NOT {self.outcomes.no_sale} THEN {sql} END"
        self.draft.give(role, self.table, sql, kind, about)

    def discounts(self, gross: str, column: Column, value: str = "") -> dict[str, str]:
        """The ways to read a discount as an amount, likeliest first."""
        ((most,),) = self.draft.rows(column.table, f"max(abs({or_zero(column)}))")
        value = f"abs({value or or_zero(column)})"
        rate = {"A percentage": f"({gross} * {value}{'' if most <= 1 or column.percent else ' * 0.01'})"}
        amount = {"An amount": value}
        if column.percent or _RATE.within(column.name):
            return rate
        each = {"For each unit": self.times_units(value)} if self.units and not self.is_whole(column) else {}
        if self.layout.profile or not most:
            return amount
        if column.unit or _MONEY.within(column.name) or most > 100:
            return amount | each
        return rate | amount if most < 1 else amount | rate | each

    def likeliest(self, discounts: dict[str, str], column: Column) -> str:
        """Picks a way to read a discount. For whole numbers up to 100, the user is asked."""
        options = ["An amount", "A percentage"]
        if list(discounts)[:2] != options or column.kind != "integer":
            return next(iter(discounts.values()))
        question = f"Is {column.name} in {column.table} an amount of money, or a percentage?"
        return discounts[options[self.draft.ask(column, question, options, SALES_ROLES)]]

    def is_per_unit(self, column: Column, listed: Column | None, roles: tuple[str, ...]) -> bool:
        """Whether an amount is for one unit: it stays the same when more of a product is bought."""
        if not self.units or not self.draft.any_row(self.table, f"abs({ref(self.units)}) NOT IN (0, 1)"):
            return True
        evidence: list[Sequence[float]] = []
        if listed:
            pairs = (ref(column), ref(listed)), (ref(column), self.times_units(ref(listed)))
            evidence.append(self.agree(*pairs, where=f"{ref(self.units)} > 1"))
        if item := self.layout.get("sku", "product_id", "product", "description", "category"):
            rows = self.sample(ref(item), ref(self.units), ref(column))
            evidence += self.draft.db.execute(
                f"WITH usual AS (SELECT v0, v1, median(v2) AS v2 FROM ({rows}) WHERE v1 > 0 AND v2 > 0 "
                "GROUP BY ALL) SELECT avg((abs(b.v2 / a.v2 - 1) < 0.15)::INT), "
                "avg((abs(b.v2 / b.v1 * a.v1 / a.v2 - 1) < 0.15)::INT) "
                "FROM usual a JOIN usual b ON a.v0 = b.v0 AND b.v1 >= 1.5 * a.v1 HAVING count(*) > 0"
            ).fetchall()
        for same, in_step in evidence:
            if abs(same - in_step) >= 0.5:
                return bool(same > in_step)
        question = f"Is {column.name} in {column.table} for one unit, or for the whole line?"
        return not self.draft.ask(column, question, ["For one unit", "For the whole line"], roles)
