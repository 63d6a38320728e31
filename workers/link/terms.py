"""Links terms: to fields to group by or list, and to figures."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from data.errors import ShopError
from data.joins import reached_from
from data.money import is_money
from data.names import singular
from data.schema import Column, Table
from tools.analysis.figures import measure_figure
from tools.analysis.query import Field, Figure, reference
from tools.formats import PERCENT, plural
from workers.link.errors import Ambiguous, Unlinked
from workers.link.lexicon import Lexicon
from workers.link.words import Stems, holds, name_stems, spoken, stems, vocabulary
from workers.requests.names import AGGREGATES, FIELDS, MEASURES, TIME_FIELDS
from workers.requests.request import Term

GOOD_FIT, WEAKEST_FIT, TIE = 0.8, 0.35, 0.015
NUMBERS, DATES = ("integer", "number"), ("date", "timestamp")
OF_PRODUCTS = ("price", "cost", "stock", "stock_value", "stock_retail_value", "days_of_stock", "sell_through")
GRAINS = ("day", "week", "month", "quarter", "year")

_ROLES = {"review": "review_text", "cohort": "order_date"}
_ROW_ROLES = {"units": "quantity", "discounts": "discount", "fees": "fee", "refunds": "refund"}
_KEYS = {"customer": ("customer_id", "customer_key"), "product": ("product_key",)}
_LABELS = {"sum": "total", "avg": "average", "min": "lowest", "max": "highest", "median": "median"}
_NOT_SUMMED = frozenset(stems("price rate rating score age percent percentage pct ratio margin average avg"))
_COUNTS = {"orders": "order", "customers": "customer", "reviews": "review"}


@dataclass
class Terms:
    """Links the terms of one request. Its message and its other terms settle which column is meant."""

    lexicon: Lexicon
    said: Stems  # the message
    quoted: Collection[Stems]  # the words that the request quotes
    home: str = ""  # the table of the things that are listed or counted
    by_measure: bool = False  # that is a measure's table
    date: Column | None = None  # where periods do not go by each measure's own date
    notes: list[str] = field(default_factory=list)

    @property
    def date_sql(self) -> str:
        return reference(self.date) if self.date else "by.date"

    def column(self, term: Term, kinds: Collection[str] = ()) -> Column:
        if column := self.find_column(term, kinds):
            return column
        words = term.words or spoken(term.name)
        raise Unlinked(f"The shop's data has nothing called “{words}”.", term.words)

    def find_column(
        self, term: Term, kinds: Collection[str] = (), least: float = WEAKEST_FIT
    ) -> Column | None:
        if term.name:
            return self._built_in_column(term.name, kinds)
        if column := self.lexicon.exactly(term.words):
            return column
        found = [
            (fit, c) for fit, c in self.lexicon.columns_named(term.words) if not kinds or c.kind in kinds
        ]
        return self._best(
            term, [(fit, column) for fit, column in found if fit + self._also_said(column) >= least]
        )

    def _best(self, term: Term, found: list[tuple[float, Column]]) -> Column | None:
        scored = sorted(
            ((fit + self.nearness(c) + self._also_said(c), c) for fit, c in found), key=lambda p: -p[0]
        )
        tied = self.distinct([column for score, column in scored if score > scored[0][0] - TIE])
        if len(tied) > 1:
            choices = [(self.full_label(c), Term(words=f"{c.table}.{c.name}")) for c in tied[:3]]
            raise Ambiguous(f"Which {term.words or spoken(term.name)} do you mean?", term, choices)
        return tied[0] if tied else None

    def _also_said(self, column: Column) -> float:
        """Words of the column's name that stand elsewhere in the message: "price (in euros)"."""
        quoted, synonyms = {word for words in self.quoted for word in words}, vocabulary().synonyms
        rest = set(name_stems(column.name)) - quoted - vocabulary().optional - set(name_stems(column.table))
        return 0.2 * sum(not synonyms.get(word, {word}).isdisjoint(set(self.said) - quoted) for word in rest)

    def nearness(self, column: Column) -> float:
        """How much the request's subject, the message and the catalogue favour a column."""
        schema = self.lexicon.schema
        table = schema.tables[column.table]
        chain = reached_from(schema.joins, self.home) if self.home else []
        near = (
            0.3
            if column.table == self.home
            else 0.1 - 0.02 * chain.index(table.name)
            if table.name in chain
            else 0
        )
        named = 0.12 * holds(self.said, name_stems(table.title))
        is_empty = not column.sql and column.nulls >= table.rows > 0
        return (
            near
            + named
            + 0.05 * bool(self.lexicon.role_of(column))
            + 0.02 * (table.key == column.name)
            - is_empty
        )

    def distinct(self, columns: list[Column]) -> list[Column]:
        """Without the far side of a join, which holds the same values."""
        sides = {(c.table, c.name) for c in columns}
        same = {(j.many, j.many_column) for j in self.lexicon.schema.joins if (j.one, j.one_column) in sides}
        return [column for column in dict.fromkeys(columns) if (column.table, column.name) not in same]

    def _built_in_column(self, name: str, kinds: Collection[str]) -> Column | None:
        """The catalogue's column, unless the message or the request's subject has one of its own."""
        role = self.lexicon.roles.get(_ROLES.get(name) or _ROW_ROLES.get(name, name))
        called = vocabulary().fields.get(name) or vocabulary().measures.get(name, [])
        if own := self._named_in_message(name, called, role, kinds):
            return own
        found = [
            (fit - 0.1 * (stems(word)[0] not in self.said), column)
            for word in called
            for fit, column in self.lexicon.columns_named(word)
            if (not kinds or column.kind in kinds) and stems(word)[0] in name_stems(column.name)
            if name in FIELDS or stems(word)[0] in self.said or word == called[0]
        ]
        if role:
            at_home = [(fit, c) for fit, c in found if c.table == self.home != role.table and fit > GOOD_FIT]
            return (
                role
                if name in ("product", "customer", "order")
                else self._best(Term(name=name), at_home) or role
            )
        return self._best(Term(name=name), [(fit, column) for fit, column in found if fit >= WEAKEST_FIT])

    def _named_in_message(
        self, name: str, called: list[str], role: Column | None, kinds: Collection[str]
    ) -> Column | None:
        """The reader does not know this shop, so it may write `product` for its "product line"."""
        words = set(stems(" ".join(called)))
        known = {*(name_stems(role.name) if role else ()), *stems("name total")}
        found = []
        for column in self.lexicon.schema.columns:
            own = name_stems(column.name)
            telling = set(own) - known - (words if name in (*_KEYS, "order", *MEASURES) and role else set())
            fits = column.kind in kinds if kinds else column.role not in ("measure", "date", "prose")
            if fits and telling and words & set(own) and holds(self.said, own):
                found += (
                    [] if any(holds(q, own) or holds(own, q) for q in self.quoted) else [(len(own), column)]
                )
        return self._best(Term(name=name), [(float(size), column) for size, column in found])

    def table(self, term: Term) -> Table | None:
        """The table of the kind of thing that a term names, unless a column has a better claim."""
        lexicon = self.lexicon
        if term.words:
            fit, table = lexicon.table_named(term.words)
            columns = [
                fit
                for fit, c in lexicon.columns_named(term.words)
                if c.role != "id" and c.table != getattr(table, "name", "")
            ]
            return table if fit >= max([0.6, *columns]) - (0.1 if fit >= GOOD_FIT else 0) else None
        name = _COUNTS.get(term.name, term.name)
        if name in (*_KEYS, "order", "review"):
            for role in (*_KEYS.get(name, ()), _ROLES.get(name, name)):
                if column := lexicon.roles.get(role):
                    return lexicon.schema.tables[column.table]
        fits = [lexicon.table_named(word) for word in vocabulary().fields.get(name, [])]
        fit, table = max(fits, key=lambda pair: pair[0], default=(0, None))
        return table if fit >= GOOD_FIT else None

    def field(self, term: Term) -> Field:
        if term.name in TIME_FIELDS or term.name == "cohort":
            return self._time_field(term.name)
        if term.of or term.name == "rows":
            raise Unlinked("I can't group by that. Name a product, a customer, a place or a period.")
        if term.words and self.home and set(name_stems(term.words)) <= {"name", "full"}:
            table = self.lexicon.schema.tables[self.home]
            if len(table.label) > 1:
                return replace(self.thing(table), label="name")
        if term.words and (table := self.table(term)):
            return self.thing(table)
        if (
            term.name
            and _ROLES.get(term.name, term.name) not in self.lexicon.roles
            and (table := self.table(term))
        ):
            return self.thing(table)
        if column := self.find_column(term):
            return self.column_field(column)
        if name := next(
            (name for name in FIELDS if term.words and stems(term.words) == name_stems(name)), ""
        ):
            return self.field(Term(name=name))
        if term.name in FIELDS:
            hint = self.lexicon.schema.catalogue.missing(_ROLES.get(term.name, term.name))
            raise Unlinked(f"The shop's data has no {plural(spoken(term.name))}. {hint}".strip())
        return self.column_field(self.column(term))

    def column_field(self, column: Column) -> Field:
        role = self.lexicon.role_of(column)
        if role == "review_text":
            return Field(reference(column), "review", "review", column, column.table)
        if role in FIELDS:
            label = spoken(role if column.derived or role in (*_KEYS, "order") else column.name)
            return Field(f"by.{role}", label, role, column, column.table)
        return Field(reference(column), self.label(column), "", column, column.table, unit=unit_of(column))

    def thing(self, table: Table) -> Field:
        """A table's rows, by name where they have one."""
        for role in ("customer", "product", "order"):
            if self.table(Term(name=role)) is table and role in self.lexicon.roles and table.key:
                return self.column_field(self.lexicon.roles[role])
        columns = [table.column(name) for name in table.label or [table.key or table.columns[0].name]]
        sql = (
            reference(columns[0])
            if len(columns) == 1
            else f"concat_ws(' ', {', '.join(map(reference, columns))})"
        )
        key = table.column(table.key) if table.key else None
        sql = sql if len(columns) == 1 else f"nullif({sql}, '')"
        return Field(
            sql,
            noun_of(table),
            "",
            columns[0] if len(columns) == 1 else None,
            table.name,
            reference(key) if key else "",
        )

    def _time_field(self, name: str) -> Field:
        column = self.date or self.lexicon.roles.get("order_date")
        if name == "cohort":
            return Field("by.cohort", "first order month", name, grain="month")
        own = self.find_column(Term(words=name if name != "hour" else "time"), least=0.9)
        if own and own.kind not in DATES and (column is None or (name == "hour" and column.kind == "date")):
            hour = (
                f"hour(TRY_CAST({reference(own)} AS TIME))" if name == "hour" and own.kind == "text" else ""
            )
            return Field(hour, name, name, table=own.table) if hour else self.column_field(own)
        if column is None:
            raise Unlinked("The shop's data has no dates for that.")
        if name == "hour" and column.kind == "date":
            raise Unlinked("The shop's data has dates, but no times of day.")
        if name in ("hour", "weekday"):
            return Field(f"{'hour' if name == 'hour' else 'dayname'}({self.date_sql})", name, name)
        grain = "day" if name == "date" else name
        return Field(f"date_trunc('{grain}', {self.date_sql})", name, name, grain=grain)

    def date_of(self, table: str) -> Column | None:
        """The date of a table's rows: its own, best named by the message, or that of a table it points at."""
        schema, usual = self.lexicon.schema, self.lexicon.roles.get("order_date")
        for name in reached_from(schema.joins, table):
            if usual and name == usual.table:
                return usual
            if dates := [c for c in schema.tables[name].columns if c.kind in DATES and not c.sql]:
                return max(dates, key=lambda column: (self._also_said(column), -column.nulls))
        return usual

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
        if term.name in FIELDS or term.name == "rows":
            return self.count(term, finest)
        if term.name and (figure := self._measure(term.name)):
            return figure
        if term.name == "days_to_deliver" and (figure := self._measure("days_to_ship")):
            self.notes.append("The data has no delivery dates, so this is the time until an order leaves.")
            return figure
        if term.name in _COUNTS:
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
        if not column or column.role == "id":
            known = self.lexicon.measures.get(name)
            lacking = f"The shop's data has nothing on {known.label if known else f'“{term.words}”'}."
            raise Unlinked(f"{lacking} {known.missing}" if known else lacking, term.words)
        averaged = column.percent or _NOT_SUMMED & set(name_stems(column.name))
        return self._of_column("avg" if averaged else "sum", column)

    def _measure(self, name: str) -> Figure | None:
        """The catalogue's measure, unless the message names a column of the shop's own for it."""
        measure = self.lexicon.measures.get(name)
        if not (measure and measure.available):
            return None
        role = self.lexicon.roles.get(_ROW_ROLES.get(name, name))
        own = self._named_in_message(name, vocabulary().measures.get(name, []), role, NUMBERS)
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
        unit = "product" if inner.name in OF_PRODUCTS else "day" if inner.name in _COUNTS else "order"
        over = self.field(Term(name=unit))
        label = f"{_LABELS[name]} {measure.label}" + f" per {over.label}" * (over.label not in measure.label)
        return replace(measure, label=label, over=(name, over), counts=False)

    def _own_column(self, measure: str) -> Column | None:
        """The column behind a measure, where the user has its rows in mind: a price, or one that they name."""
        role = self.lexicon.roles.get(_ROW_ROLES.get(measure, measure))
        if role and measure in ("price", "cost", "rating"):
            return role
        called = [word for word in vocabulary().measures.get(measure, []) if stems(word)[0] in self.said]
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
        plural_name = next((many for many, one in _COUNTS.items() if term.name in (one, many)), "")
        listed_apart = term.name == "customer" and "customer_id" in lexicon.roles
        if plural_name and not listed_apart and (figure := self._measure(plural_name)):
            return figure
        key = next((lexicon.roles[role] for role in _KEYS.get(term.name, ()) if role in lexicon.roles), None)
        if key and self._built_in_column(term.name, ()) == lexicon.roles.get(term.name):
            return Figure(
                (f"count(DISTINCT {reference(key)})",), plural(term.name), table=key.table, counts=True
            )
        if (term.words or term.name not in lexicon.roles) and (table := self.table(term)):
            return self._count_table(table, term)
        thing = self.field(term)
        return Figure(
            (f"count(DISTINCT {thing.identity})",),
            f"different {plural(thing.label)}",
            table=thing.table,
            counts=True,
        )

    def _count_table(self, table: Table | None, term: Term) -> Figure:
        if table is None:
            known = self.lexicon.measures.get(term.name)
            raise Unlinked(known.missing if known else "The shop has no tables to count.")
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
        if figure.measure and (name := f"{unit.name}s") in _COUNTS and (count := self._measure(name)):
            return _ratio(figure, count)
        return _ratio(figure, self.count(unit))

    def label(self, column: Column) -> str:
        return spoken(self.lexicon.role_of(column) or column.name if column.derived else column.name)

    def full_label(self, column: Column) -> str:
        table = self.lexicon.schema.tables[column.table]
        return (
            f"{self.label(column)} in {spoken(table.title)}"
            if table.columns and len(self.lexicon.tables) > 1
            else self.label(column)
        )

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


def noun_of(table: Table) -> str:
    *first, last = [
        word for word in spoken(table.title).split() if not word.isdigit() and word != "export"
    ] or ["row"]
    return " ".join([*first, singular(last)])


def unit_of(column: Column) -> str:
    return PERCENT if column.percent else "currency" if is_money(column) else ""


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
