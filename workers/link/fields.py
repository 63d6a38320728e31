"""Links terms to fields: what is grouped by, or listed."""

from dataclasses import replace

from data.money import is_money
from data.names import singular
from data.schema import Column, Table
from tools.analysis.labels import column_label
from tools.analysis.query import Field, reference
from tools.formats import PERCENT, plural
from workers.link.columns import DATES, KEYS, ROLES, WEAKEST_FIT, Columns
from workers.link.errors import Unlinked
from workers.link.options import option_field
from workers.link.words import FIELD_WORDS, name_stems, spoken, stems, synonyms
from workers.requests.names import FIELDS, TIME_FIELDS
from workers.requests.request import Term


class Fields(Columns):
    def field(self, term: Term) -> Field:
        if term.name in TIME_FIELDS or term.name == "cohort":
            return self._time_field(term.name)
        if term.of or term.name == "rows":
            raise Unlinked("I can't group by that. Name a product, a customer, a place or a period.")
        if (
            name := "_".join(map(singular, term.words.lower().split()))
        ) in FIELDS and name in self.lexicon.roles:
            return self.field(Term(name=name))
        if term.words and self.home and set(name_stems(term.words)) <= {"name", "full"}:
            home = self.lexicon.schema.tables[self.home]
            if len(home.label) > 1:
                return replace(self.record_field(home), label="name")
        if term.words and (table := self.table(term)):
            return self.record_field(table)
        if (
            term.name
            and ROLES.get(term.name, term.name) not in self.lexicon.roles
            and (table := self.table(term))
        ):
            return self.record_field(table)
        is_of_people = term.words and _built_in(term.words) == "customer" and "customer" in self.lexicon.roles
        if column := self.find_column(term, least=0.9 if is_of_people else WEAKEST_FIT):
            return self._pointed_at(column, term) or self.column_field(column)
        if term.words and (option := option_field(term.words, self.lexicon)):
            return option
        if term.words and (name := _built_in(term.words)):
            return self.field(Term(name=name))
        if term.name in FIELDS:
            hint = self.lexicon.schema.catalogue.missing(ROLES.get(term.name, term.name))
            raise Unlinked(f"The shop's data has no {plural(spoken(term.name))}. {hint}".strip())
        return self.column_field(self.column(term))

    def _pointed_at(self, column: Column, term: Term) -> Field | None:
        """A code stands for a row that has a name, which is shown unless the code was asked for."""
        schema = self.lexicon.schema
        if term.name == "product" and column.role == "id" and schema.tables[column.table].label:
            return replace(self.record_field(schema.tables[column.table]), label=term.name)
        if not term.words or synonyms("id") & set(name_stems(term.words)) or "." in term.words:
            return None
        own = (column.table, column.name)
        tables = [schema.tables[join.one] for join in schema.joins if (join.many, join.many_column) == own]
        tables += [table for table in [schema.tables[column.table]] if table.key == column.name]
        return next((self.record_field(table) for table in tables if table.label), None)

    def column_field(self, column: Column) -> Field:
        role = self.lexicon.role_of(column)
        if role == "review_text":
            return Field(reference(column), "review", "review", column, column.table)
        if role in FIELDS:
            label = column_label(
                role, spoken(role if column.derived or role in (*KEYS, "order") else column.name)
            )
            return Field(f"by.{role}", label, role, column, column.table)
        return Field(reference(column), self.label(column), "", column, column.table, unit=unit_of(column))

    def record_field(self, table: Table) -> Field:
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


def noun_of(table: Table) -> str:
    *first, last = [
        word for word in spoken(table.title).split() if not word.isdigit() and word != "export"
    ] or ["row"]
    return " ".join([*first, singular(last)])


def unit_of(column: Column) -> str:
    return PERCENT if column.percent else "currency" if is_money(column) else ""


def _built_in(words: str) -> str:
    """The built-in field that quoted words are another name for: "brands", "product group"."""
    called = {name: stems(" ".join(others)) for name, others in FIELD_WORDS.items()}
    *first, last = name_stems(words.lower().removesuffix(" of day").removesuffix(" of the day")) or ("",)
    if not set(first) <= set(called["product"]):
        return ""
    return next((name for name in FIELDS if last in (*called.get(name, ()), "".join(name_stems(name)))), "")
