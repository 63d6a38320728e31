"""Links terms to figures: measures, aggregates, counts and ratios."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace

from data.errors import ShopError
from data.names import quote, singular
from data.schema import Column, Table
from tools.analysis.figures import measure_figure
from tools.analysis.query import Figure, reference
from tools.formats import PERCENT, plural
from workers.link.columns import COUNTS, KEYS
from workers.link.debts import AMOUNTS, amount_owed
from workers.link.errors import Unlinked
from workers.link.fields import NO_DATES, Fields, noun_of, unit_of
from workers.link.lexicon import DATES, GOOD_FIT, NUMBERS, WEAK_FIT
from workers.link.words import BUILT_IN, holds, name_stems, stems
from workers.requests.names import AGGREGATES, FIELDS, MEASURES
from workers.requests.request import Term

OF_PRODUCTS = ("price", "cost", "stock", "stock_value", "stock_retail_value", "days_of_stock", "sell_through")
GRAINS = ("day", "week", "month", "quarter", "year")

_LABELS = {"sum": "total", "avg": "average", "min": "lowest", "max": "highest", "median": "median"}
_NOT_SUMMED = stems("price rate rating score age percent percentage pct ratio margin average avg lead moq")
_OF_THE_STOCK = {"cost": "stock_value", "price": "stock_retail_value"}
# For a measure that the shop lacks: the nearest one, what is lacking, and what the answer gives instead.
_STAND_INS = {
    "days_to_deliver": ("days_to_ship", "has no delivery dates", "this is the time until an order leaves"),
    "returns": ("refunded_orders", "has no returns", "this goes by refunds"),
    "return_rate": ("refund_rate", "has no returns", "this goes by refunds"),
    "customers": ("orders", "does not name its customers", "these are orders"),
}


class Figures(Fields):
    def is_figure(self, term: Term | None) -> bool:
        return bool(term and (term.of or (term.name in MEASURES and self._measure(term.name))))

    def figure(self, term: Term, tables: Collection[str] = ()) -> Figure:
        """`tables` are those that the rest of the request reads, which settle whose rows a count is of."""
        match term.name, term.of:
            case "count", (inner,):
                return self.count(inner, tables)
            case "change", (inner,):
                return replace(self.figure(inner, tables), change=True)
            case "per", (inner, unit):
                total = inner.of[0] if inner.name == "avg" and inner.of[0].name else inner
                return self._per(self.figure(total, tables), unit)
            case "/", (top, bottom):
                return _ratio(self.figure(top, tables), self.figure(bottom, tables))
            case name, (inner,) if name in AGGREGATES:
                return self._aggregate(name, inner, tables)
            case name, _ if name in (*FIELDS, "rows"):
                return self.count(term, tables)
        return self._quoted_figure(term) if term.words else self._built_in_figure(term)

    def _built_in_figure(self, term: Term) -> Figure:
        if term.name == "customers" and "sales" not in self.roles and "customer_id" in self.roles:
            return self.count(Term(name="customer"))  # with no sales, there are no buyers to tell apart
        if figure := self._measure(term.name):
            return figure
        if term.name in COUNTS and (table := self.table(term)):
            return self._count_table(table)
        other, lack, instead = _STAND_INS.get(term.name, ("", "", ""))
        is_of_platform = any(export.platform for export in self.schema.catalogue.exports.values())
        # A platform has another export that names its customers, which is better asked for.
        if not (term.name == "customers" and is_of_platform) and (figure := self._measure(other)):
            self.notes.append(f"The data {lack}, so {instead}.")
            return figure
        return self._total(self.find_column(term, (*NUMBERS, "boolean")), term)

    def _quoted_figure(self, term: Term) -> Figure:
        lexicon, words = self.lexicon, term.words
        if words in AMOUNTS.values():
            return amount_owed(words, lexicon)
        parts = lexicon.kind_of_stock(words) if "stock" in stems(words) else []
        if parts and not self.find_column(term, NUMBERS, GOOD_FIT):
            total = " + ".join(f"coalesce({reference(part)}, 0)" for part in parts)
            return Figure((f"sum({total})",), words, table=parts[0].table)
        name = lexicon.measure_named(words)
        column = self.find_column(term, (*NUMBERS, "boolean"), GOOD_FIT if name else WEAK_FIT)
        if name and (not column or column.sql or lexicon.role_of(column)):
            return self.figure(Term(name=name)) if name in MEASURES else measure_figure(self.schema, name)
        if table := self.table(term):
            return self._count_table(table)
        noun = lexicon.measure_named(words.rpartition(" ")[2])
        if not column and noun in ("fees", "tax", "discounts") and (figure := self._measure(noun)):
            self.notes.append(f"The data does not tell “{words}” from other {figure.label}.")
            return figure
        if not column and "".join(stems(words)) == "markup":
            profit, cost = self.figure(Term(name="profit")), self.figure(Term(name="cogs"))
            return replace(_ratio(profit, cost), label="markup on cost")
        return self._total(column, term)

    def _total(self, column: Column | None, term: Term) -> Figure:
        """A column's sum, or its average where a sum would mean nothing."""
        if not column or column.role == "id":
            raise self.lacking(term, "nothing on")
        is_averaged = column.percent or set(_NOT_SUMMED) & set(name_stems(column.name))
        return self._of_column("avg" if is_averaged else "sum", column)

    def _measure(self, name: str) -> Figure | None:
        """The catalogue's measure, unless the message names a column of the shop's own for it."""
        if not self.lexicon.has(name) or (name == "orders" and self.other_ledger()):
            return None
        role, own = self.role(name), self._named_in_message(name, NUMBERS)
        # A shop's own field, such as Revenue, is already behind the measure.
        if own and not own.sql and role and not set(name_stems(own.name)) <= set(stems(role.about)):
            return None
        return measure_figure(self.schema, name)

    def _aggregate(self, name: str, inner: Term, tables: Collection[str]) -> Figure:
        kinds = (*NUMBERS, *DATES, "boolean")
        if inner.name in ("date", "day"):
            if not self.date_column or name not in ("min", "max"):
                raise Unlinked(NO_DATES)
            return self._of_column(name, self.date_column)
        if name == "sum" and "stock" in self.said and (column := self.find_column(inner, NUMBERS)):
            value = _OF_THE_STOCK.get(self.lexicon.role_of(column), "")  # unit costs do not add up to it
            if figure := self._measure(value):
                return figure
        is_figure = self.is_figure(inner) or (inner.words and not self.find_column(inner, kinds))
        if not is_figure:
            column = self.column(inner, kinds)
            if name == "sum" and column.role == "id":  # ids are counted, never added up
                return self.count(inner, tables)
            return self._of_column(name, column)
        measure = self.figure(inner, tables)
        known = self.lexicon.measures.get(measure.measure)
        is_average = not (known and known.additive) and measure.measure != "order_total"
        if (name == "sum" and not is_average) or (name == "avg" and is_average and inner.name != "price"):
            return measure
        if (column := self._own_column(inner.name)) and inner.name != "order_total":
            return self._of_column(name, column)
        unit = "product" if inner.name in OF_PRODUCTS else "day" if inner.name in COUNTS else "order"
        over = self.field(Term(name=unit))
        label = f"{_LABELS[name]} {measure.label}" + f" per {over.label}" * (over.label not in measure.label)
        return replace(measure, label=label, over=(name, over), counts=False)

    def _own_column(self, measure: str) -> Column | None:
        """The column behind a measure, where its rows are meant: a price, or one that the message names."""
        if measure in ("price", "cost", "rating") and measure in self.roles:
            return self.roles[measure]
        called = (word for word in BUILT_IN.get(measure, ()) if word in self.said)
        found = (self.find_column(Term(words=word), NUMBERS, 0.9) for word in called)
        return next((column for column in found if column and not column.sql), None)

    def _of_column(self, name: str, column: Column) -> Figure:
        sql, label, unit = reference(column), self.label(column), unit_of(column)
        if column.kind == "boolean" or column.role == "flag":
            name, noun, unit = ("avg", "share", PERCENT) if name == "avg" else ("sum", "number", "")
            return Figure((f"{name}({sql}::INTEGER)",), f"{noun} that is {label}", unit, table=column.table)
        word = _LABELS[name]
        if column.kind in DATES:
            word, unit = {"min": "earliest", "max": "latest"}.get(name, word), "date"
        label = f"{word} {label.removeprefix(f'{word} ')}"
        return Figure((f"{name}({sql})",), label, unit, table=column.table)

    def count(self, term: Term, tables: Collection[str] = ()) -> Figure:
        if term.name == "rows":
            return _count(f"{quote((table := self._finest(tables)).name)}.*", "records", table.name)
        measure = next((many for many, one in COUNTS.items() if term.name in (one, many)), "")
        is_listed_apart = term.name == "customer" and "customer_id" in self.roles
        if not is_listed_apart and (figure := self._measure(measure)):
            return figure
        key = self.lexicon.first_role(*KEYS.get(term.name, ()))
        if key and self.find_column(term) == self.roles.get(term.name):
            return _count(f"DISTINCT {reference(key)}", plural(term.name), key.table)
        if term.name not in self.roles and (named := self.table(term)):
            return self._count_table(named)
        if term.name == "customer" and not self.find_column(term):
            return self.figure(Term(name="customers"))
        counted = self.field(term)
        if term.words and counted.name == "customer" and "customer_key" in self.roles:
            return self.count(Term(name="customer"))
        if term.words and counted.column and counted.column.kind in DATES:  # each date is one event
            return _count(counted.sql, plural(term.words.lower()), counted.table)
        return _count(f"DISTINCT {counted.identity}", f"different {plural(counted.label)}", counted.table)

    def _count_table(self, table: Table) -> Figure:
        orders = self.schema.orders and self.schema.orders.table == table.name and self._measure("orders")
        return orders or _count(f"{quote(table.name)}.*", plural(noun_of(table)), table.name)

    def _finest(self, read: Collection[str]) -> Table:
        """The table whose rows a bare count is of: one that the message names, or the finest that is read."""
        reaching = [table for table in self.lexicon.tables if set(read) <= set(self.reached_from(table.name))]
        if named := [table for table in reaching if holds(self.said, name_stems(table.title))]:
            return max(named, key=lambda table: (len(self.reached_from(table.name)), len(table.name)))
        own = [table for table in reaching if table.name in read]
        return max(own or reaching or self.lexicon.tables, key=lambda table: table.rows)

    def _per(self, figure: Figure, unit: Term) -> Figure:
        if figure.aggregates[0].startswith("avg("):
            total = f"sum{figure.aggregates[0].removeprefix('avg')}"
            figure = replace(figure, aggregates=(total,), label=figure.label.removeprefix("average "))
        if (grain := unit.name) in GRAINS:
            return replace(figure, label=f"average {figure.label} per {grain}", per=grain, counts=False)
        count = self._measure(f"{unit.name}s") if figure.measure and unit.name in COUNTS.values() else None
        return _ratio(figure, count or self.count(unit))

    def home_of(self, terms: Iterable[Term]) -> str:
        """The table of the first term that clearly has one."""
        for term in terms:
            while term.of:
                term = term.of[0]
            with suppress(ShopError):  # a doubt may be settled once there is a home
                if term.name in MEASURES and (figure := self._measure(term.name)):
                    self.by_measure = True
                    return figure.table
                if table := self.table(term):
                    return table.name
                if term.words and (column := self.find_column(term)):
                    return column.table
        return ""


def _count(sql: str, noun: str, table: str) -> Figure:
    return Figure((f"count({sql})",), noun, table=table, counts=True)


def _ratio(top: Figure, bottom: Figure) -> Figure:
    places = [f"{{{len(top.aggregates) + n}}}" for n in range(len(bottom.aggregates))]
    formula = f"({top.formula}) / nullif({bottom.formula.format(*places)}, 0)"
    parts = top.aggregates + bottom.aggregates
    if top.unit == bottom.unit == "currency":
        return Figure(parts, f"{top.label} as a share of {bottom.label}", PERCENT, formula, table=top.table)
    each = " ".join(map(singular, bottom.label.removeprefix("different ").split()))
    label = f"average {top.label.removeprefix('total ')} per {each}"
    return Figure(parts, label, top.unit, formula, top.measure, top.table)
