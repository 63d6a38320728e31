"""Links terms to figures: measures, aggregates, counts and ratios."""

from collections.abc import Iterable
from dataclasses import replace

from data.errors import ShopError
from data.joins import reached_from
from data.names import singular
from data.schema import Column, Table
from tools.analysis.figures import measure_figure
from tools.analysis.query import Figure, reference
from tools.formats import PERCENT, plural
from workers.link.columns import COUNTS, DATES, GOOD_FIT, KEYS, NUMBERS, ROW_ROLES, WEAKEST_FIT
from workers.link.debts import OWED, amount_owed
from workers.link.errors import Unlinked
from workers.link.fields import Fields, noun_of, unit_of
from workers.link.words import MEASURE_WORDS, holds, name_stems, stems
from workers.requests.names import AGGREGATES, FIELDS, MEASURES
from workers.requests.request import Term

OF_PRODUCTS = ("price", "cost", "stock", "stock_value", "stock_retail_value", "days_of_stock", "sell_through")
GRAINS = ("day", "week", "month", "quarter", "year")

_LABELS = {"sum": "total", "avg": "average", "min": "lowest", "max": "highest", "median": "median"}
_NOT_SUMMED = frozenset(
    stems("price rate rating score age percent percentage pct ratio margin average avg lead moq")
)
_OF_THE_STOCK = {"cost": "stock_value", "price": "stock_retail_value"}
_REFUNDED = {"returns": "refunded_orders", "return_rate": "refund_rate"}


class Terms(Fields):
    def is_figure(self, term: Term) -> bool:
        return bool(term.of) or (term.name in MEASURES and self._measure(term.name) is not None)

    def figure(self, term: Term, finest: Iterable[str] = ()) -> Figure:
        """`finest` are the tables that the rest of the request reads, for a count of rows."""
        match term.name, term.of:
            case "count", (inner,):
                return self.count(inner, finest)
            case "change", (inner,):
                return replace(self.figure(inner, finest), change=True)
            case "per", (inner, unit):
                return self._per(
                    self.figure(inner.of[0] if inner.name == "avg" and inner.of[0].name else inner, finest),
                    unit,
                )
            case "/", (top, bottom):
                return _ratio(self.figure(top, finest), self.figure(bottom, finest))
            case name, (inner,) if name in AGGREGATES:
                return self._aggregate(name, inner, finest)
        if term == OWED:
            return amount_owed(self.lexicon)
        parts = self.lexicon.kind_of_stock(term.words) if "stock" in stems(term.words) else []
        if parts and not self.find_column(term, NUMBERS, GOOD_FIT):
            total = " + ".join(f"coalesce({reference(part)}, 0)" for part in parts)
            return Figure((f"sum({total})",), term.words, table=parts[0].table)
        if term.name in FIELDS or term.name == "rows":
            return self.count(term, finest)
        if (
            term.name == "customers"
            and "sales" not in self.lexicon.roles
            and "customer_id" in self.lexicon.roles
        ):
            return self.count(Term(name="customer"))  # with no sales, there are no buyers to tell apart
        if term.name and (figure := self._measure(term.name)):
            return figure
        if term.name == "days_to_deliver" and (figure := self._measure("days_to_ship")):
            self.notes.append("The data has no delivery dates, so this is the time until an order leaves.")
            return figure
        if term.name in _REFUNDED and (figure := self._measure(_REFUNDED[term.name])):
            self.notes.append("The data has no returns, so this goes by refunds.")
            return figure
        is_a_sheet = not any(export.platform for export in self.lexicon.schema.catalogue.exports.values())
        if (
            term.name == "customers"
            and is_a_sheet
            and not self.table(term)
            and (figure := self._measure("orders"))
        ):
            self.notes.append("The data does not name its customers, so these are orders.")
            return figure
        if term.name in COUNTS:
            return self._count_table(self.table(term), term)
        name = term.name or self.lexicon.measure_named(term.words)
        column = self.find_column(
            term, (*NUMBERS, "boolean"), GOOD_FIT if name and term.words else WEAKEST_FIT
        )
        if term.words and name and not (column and not column.sql and not self.lexicon.role_of(column)):
            return (
                self.figure(Term(name=name))
                if name in MEASURES
                else measure_figure(self.lexicon.schema, name)
            )
        if term.words and (table := self.table(term)):
            return self._count_table(table, term)
        head = self.lexicon.measure_named(term.words.rpartition(" ")[2]) if " " in term.words else ""
        if not column and head in ("fees", "tax", "discounts") and (figure := self._measure(head)):
            self.notes.append(f"The data does not tell “{term.words}” from other {figure.label}.")
            return figure
        if not column and "".join(stems(term.words)) == "markup":
            return replace(
                _ratio(*(self.figure(Term(name=n)) for n in ("profit", "cogs"))), label="markup on cost"
            )
        if not column or column.role == "id":
            known = self.lexicon.measures.get(name)
            lacking = f"The shop's data has nothing on {known.label if known else f'“{term.words}”'}."
            raise Unlinked(f"{lacking} {known.missing}" if known else lacking, term.words)
        averaged = column.percent or _NOT_SUMMED & set(name_stems(column.name))
        return self._of_column("avg" if averaged else "sum", column)

    def _measure(self, name: str) -> Figure | None:
        """The catalogue's measure, unless the message names a column of the shop's own for it."""
        measure = self.lexicon.measures.get(name)
        if not (measure and measure.available) or (name == "orders" and self.other_ledger()):
            return None
        role = self.lexicon.roles.get(ROW_ROLES.get(name, name))
        own = self._named_in_message(name, MEASURE_WORDS.get(name, []), role, NUMBERS)
        # A shop's own field, such as Revenue, is already behind the measure.
        if own and not own.sql and role and not set(name_stems(own.name)) <= set(stems(role.about)):
            return None
        return measure_figure(self.lexicon.schema, name)

    def _aggregate(self, name: str, inner: Term, finest: Iterable[str]) -> Figure:
        if inner.name in ("date", "day"):
            if not (column := self.date or self.lexicon.roles.get("order_date")) or name not in (
                "min",
                "max",
            ):
                raise Unlinked("The shop's data has no dates for that.")
            return self._of_column(name, column)
        if name == "sum" and "stock" in self.said and (column := self.find_column(inner, NUMBERS)):
            value = _OF_THE_STOCK.get(self.lexicon.role_of(column), "")  # unit costs do not add up to it
            if figure := self._measure(value):
                return figure
        measure = self._measure(inner.name) if inner.name in MEASURES else None
        if inner.of or (inner.words and not self.find_column(inner, (*NUMBERS, *DATES, "boolean"))):
            measure = self.figure(inner, finest)
        if not measure:
            return self._of_column(name, self.column(inner, (*NUMBERS, *DATES, "boolean")))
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
        role = self.lexicon.roles.get(ROW_ROLES.get(measure, measure))
        if role and measure in ("price", "cost", "rating"):
            return role
        called = [word for word in MEASURE_WORDS.get(measure, []) if stems(word)[0] in self.said]
        found = (self.find_column(Term(words=word), NUMBERS, 0.9) for word in called)
        return next((column for column in found if column and not column.sql), None)

    def _of_column(self, name: str, column: Column) -> Figure:
        sql, label = reference(column), self.label(column)
        if column.kind == "boolean" or column.role == "flag":
            if name == "avg":
                return Figure(
                    (f"avg({sql}::INTEGER)",), f"share that is {label}", PERCENT, table=column.table
                )
            return Figure((f"sum({sql}::INTEGER)",), f"number that is {label}", table=column.table)
        word = {"min": "earliest", "max": "latest"}.get(name) if column.kind in DATES else _LABELS[name]
        label = label if label.startswith(f"{word} ") else f"{word} {label}"
        return Figure(
            (f"{name}({sql})",),
            label,
            "date" if column.kind in DATES else unit_of(column),
            table=column.table,
        )

    def count(self, term: Term, finest: Iterable[str] = ()) -> Figure:
        lexicon = self.lexicon
        if term.name == "rows":
            return replace(self._count_table(self._finest(list(finest)), term), label="records")
        plural_name = next((many for many, one in COUNTS.items() if term.name in (one, many)), "")
        listed_apart = term.name == "customer" and "customer_id" in lexicon.roles
        if plural_name and not listed_apart and (figure := self._measure(plural_name)):
            return figure
        key = next((lexicon.roles[role] for role in KEYS.get(term.name, ()) if role in lexicon.roles), None)
        if key and self._built_in_column(term.name, ()) == lexicon.roles.get(term.name):
            return Figure(
                (f"count(DISTINCT {reference(key)})",), plural(term.name), table=key.table, counts=True
            )
        if (term.words or term.name not in lexicon.roles) and (table := self.table(term)):
            return self._count_table(table, term)
        if term.name == "customer" and not self.find_column(term):
            return self.figure(Term(name="customers"))
        counted = self.field(term)
        if term.words and counted.name == "customer" and "customer_key" in lexicon.roles:
            return self.count(Term(name="customer"))
        if term.words and counted.column and counted.column.kind in DATES:  # each date is one event
            return Figure(
                (f"count({counted.sql})",), plural(term.words.lower()), table=counted.table, counts=True
            )
        return Figure(
            (f"count(DISTINCT {counted.identity})",),
            f"different {plural(counted.label)}",
            table=counted.table,
            counts=True,
        )

    def _count_table(self, table: Table | None, term: Term) -> Figure:
        if table is None:
            known = self.lexicon.measures.get(term.name)
            lacking = f"The shop's data has no {known.label}. {known.missing}" if known else ""
            raise Unlinked(lacking or "The shop has no tables to count.")
        orders = self.lexicon.schema.orders
        if (
            term.name != "rows"
            and orders
            and orders.table == table.name
            and (figure := self._measure("orders"))
        ):
            return figure
        return Figure((f'count("{table.name}".*)',), plural(noun_of(table)), table=table.name, counts=True)

    def _finest(self, read: list[str]) -> Table | None:
        """The table whose rows a bare count is of: one that the message names, or the finest that is read."""
        schema = self.lexicon.schema
        reaching = [t for t in self.lexicon.tables if set(read) <= set(reached_from(schema.joins, t.name))]
        named = [table for table in reaching if holds(self.said, name_stems(table.title))]
        if named:
            return max(
                named, key=lambda table: (len(reached_from(schema.joins, table.name)), len(table.name))
            )
        own = [table for table in reaching if table.name in read]
        return max(own or reaching or self.lexicon.tables, key=lambda table: table.rows, default=None)

    def _per(self, figure: Figure, unit: Term) -> Figure:
        if figure.aggregates[0].startswith("avg("):
            figure = replace(
                figure,
                aggregates=(f"sum{figure.aggregates[0][3:]}",),
                label=figure.label.removeprefix("average "),
            )
        if unit.name in GRAINS:
            return replace(
                figure, label=f"average {figure.label} per {unit.name}", per=unit.name, counts=False
            )
        if figure.measure and (name := f"{unit.name}s") in COUNTS and (count := self._measure(name)):
            return _ratio(figure, count)
        return _ratio(figure, self.count(unit))

    def home_of(self, terms: Iterable[Term]) -> str:
        """The table of the first term that clearly has one."""
        for term in terms:
            while term.of:
                term = term.of[0]
            try:
                if term.name in MEASURES and (figure := self._measure(term.name)):
                    self.by_measure = True
                    return figure.table
                if table := self.table(term):
                    return table.name
                if term.words and (column := self.find_column(term)):
                    return column.table
            except ShopError:  # it may be settled once there is a home
                continue
        return ""


def _ratio(top: Figure, bottom: Figure) -> Figure:
    places = [f"{{{len(top.aggregates) + n}}}" for n in range(len(bottom.aggregates))]
    formula = f"({top.formula}) / nullif({bottom.formula.format(*places)}, 0)"
    aggregates = top.aggregates + bottom.aggregates
    if top.unit == bottom.unit == "currency":
        return Figure(
            aggregates, f"{top.label} as a share of {bottom.label}", PERCENT, formula, table=top.table
        )
    each = " ".join(map(singular, bottom.label.removeprefix("different ").split()))
    label = f"average {top.label.removeprefix('total ')} per {each}"
    return Figure(aggregates, label, top.unit, formula, top.measure, top.table)
