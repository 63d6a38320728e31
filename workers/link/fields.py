"""Links terms to fields: what is grouped by, or listed."""

from dataclasses import replace

from data.money import is_money
from data.names import singular
from data.schema import Column, Table
from data.vocabulary import STAFF, names_staff
from tools.analysis.labels import column_label
from tools.analysis.query import Field, reference
from tools.formats import PERCENT
from workers.link.columns import KEYS, Columns
from workers.link.errors import Unlinked
from workers.link.lexicon import DATES, WEAK_FIT, title_of
from workers.link.options import option_field
from workers.link.words import BUILT_IN, name_stems, spoken, stems, synonyms
from workers.requests.names import FIELDS, TIME_FIELDS
from workers.requests.request import Term

NO_DATES = "The shop's data has no dates for that."


class Fields(Columns):
    def field(self, term: Term) -> Field:
        if term.name in TIME_FIELDS or term.name == "cohort":
            return self._time_field(term.name)
        if term.of or term.name == "rows":
            raise Unlinked("I can't group by that. Name a product, a customer, a place or a period.")
        if term.words:
            return self._quoted_field(term)
        if term.name == "staff":
            return self._staff_field(term)
        if not self.role(term.name) and (table := self.table(term)):
            return self.record_field(table)
        column = self.column(term)
        if term.name == "product" and column.role == "id" and self.schema.tables[column.table].label:
            return replace(self.record_field(self.schema.tables[column.table]), label=term.name)
        is_a_code = term.name in ("category", "vendor") and column.role == "id"
        return self._named_field(column) if is_a_code else self.column_field(column)

    def _quoted_field(self, term: Term) -> Field:
        name, said = _built_in(term.words), stems(term.words)
        if role := next((role for role in FIELDS if role in self.roles and stems(role) == said), ""):
            return self.field(Term(name=role))
        if self.home and set(said) <= {"name", "full"} and (home := self.schema.tables[self.home]).label[1:]:
            return replace(self.record_field(home), label="name")
        if table := self.table(term):
            return self.record_field(table)
        least = 0.9 if name == "customer" and name in self.roles else WEAK_FIT  # "buyers" is no Buyer Note
        if column := self.find_column(term, least=least):
            asks_for_code = synonyms("id") & set(name_stems(term.words)) or "." in term.words
            return self.column_field(column) if asks_for_code else self._named_field(column)
        if option := option_field(term.words, self.lexicon):
            return option
        if name:
            return self.field(Term(name=name))
        raise self.lacking(term)

    def _named_field(self, column: Column) -> Field:
        """For a column of codes, the names of the rows that they stand for, if those have any."""
        own, tables = (column.table, column.name), self.schema.tables
        coded = [tables[join.one] for join in self.schema.joins if (join.many, join.many_column) == own]
        coded += [tables[column.table]] * (tables[column.table].key == column.name)
        return next((self.record_field(t) for t in coded if t.label), None) or self.column_field(column)

    def _staff_field(self, term: Term) -> Field:
        """The shop's own people: a column such as Served By, or else a table of them."""
        named = (c for c in self.schema.columns if names_staff(c.name) and c.distinct)
        columns = (c for c in named if c.role not in ("date", "prose", "flag") and c.kind != "number")
        if column := self._best(term, [(self.reaches(c) + 0.1 * (c.role != "id"), c) for c in columns]):
            staff = self._named_field(column)
        elif table := next((table for table in self.lexicon.tables if STAFF.ends(title_of(table))), None):
            staff = self.record_field(table)
        else:
            raise Unlinked("The shop's data does not say which member of staff did what.")
        label, own = staff.label.removesuffix(" name"), self.schema.tables[staff.table]
        label = "staff member" if label.split()[-1] in ("staff", "by", "to") else label
        return replace(staff, name="staff", label=label, column=staff.column or own.column(own.label[-1]))

    def column_field(self, column: Column) -> Field:
        role = self.lexicon.role_of(column)
        if role == "review_text":
            return Field(reference(column), "review", "review", column, column.table)
        if role in FIELDS:
            name = role if column.derived or role in (*KEYS, "order") else column.name
            return Field(f"by.{role}", column_label(role, spoken(name)), role, column, column.table)
        return Field(reference(column), self.label(column), "", column, column.table, unit=unit_of(column))

    def record_field(self, table: Table) -> Field:
        """A table's rows, by name where they have one."""
        for role in ("customer", "product", "order"):
            if self.table(Term(name=role)) is table and role in self.roles and table.key:
                return self.column_field(self.roles[role])
        columns = [table.column(name) for name in table.label or [table.key or table.columns[0].name]]
        sql, key = ", ".join(map(reference, columns)), reference(table.column(table.key)) if table.key else ""
        if columns[1:]:
            return Field(f"nullif(concat_ws(' ', {sql}), '')", noun_of(table), table=table.name, key=key)
        return Field(sql, noun_of(table), "", columns[0], table.name, key)

    def _time_field(self, name: str) -> Field:
        if name == "cohort":
            return Field("by.cohort", "first order month", name, grain="month")
        date = self.date_column
        if not date or (name == "hour" and date.kind == "date"):  # a column of its own may give it
            own = self.find_column(Term(words="time" if name == "hour" else name), least=0.9)
            if not own or own.kind in DATES:
                raise Unlinked("The shop's data has dates, but no times of day." if date else NO_DATES)
            if name == "hour" and own.kind == "text":
                return Field(f"hour(TRY_CAST({reference(own)} AS TIME))", name, name, table=own.table)
            return self.column_field(own)
        if name in ("hour", "weekday"):
            return Field(f"{'hour' if name == 'hour' else 'dayname'}({self.date_sql})", name, name)
        grain = "day" if name == "date" else name
        return Field(f"date_trunc('{grain}', {self.date_sql})", name, name, grain=grain)


def noun_of(table: Table) -> str:
    return singular(title_of(table) or "row")


def unit_of(column: Column) -> str:
    return PERCENT if column.percent else "currency" if is_money(column) else ""


def _built_in(words: str) -> str:
    """The built-in field that quoted words are another name for: "brands", "product group"."""
    *first, last = name_stems(words.lower().removesuffix(" of day").removesuffix(" of the day")) or ("",)
    if not set(first) <= set(BUILT_IN["product"]):
        return ""
    return next((name for name in FIELDS if last in (*BUILT_IN.get(name, ()), "".join(stems(name)))), "")
