"""Links quoted words to the shop's values: a product, a person, a place, a code."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from data.catalogue.layouts import names as export_names
from data.names import TRADE, literal, stem
from data.schema import Column
from tools.analysis.labels import filter_label, spelled_out
from tools.analysis.query import Condition, Field, reference
from tools.evidence import MAX_SUBJECTS, Subject
from tools.formats import listed, plural, show
from workers.link.columns import TIE, term_for
from workers.link.conditions import column_test, one_of
from workers.link.debts import AMOUNTS, owing
from workers.link.errors import Ambiguous, Unlinked
from workers.link.fields import noun_of
from workers.link.figures import Figures
from workers.link.lexicon import GOOD_FIT, GOODS, MOST_VALUES, PLACES, Match
from workers.link.options import in_own_column, option_named
from workers.link.words import (
    BUILT_IN,
    KINDS,
    OPTIONAL,
    holds,
    is_typo,
    name_stems,
    other_names,
    stems,
    synonyms,
)
from workers.requests.names import WEEKDAYS
from workers.requests.request import Filter, Term

MOST_NAMED = 3
MOST_LISTED = 500  # more values than this are matched by their words
_NAMES = ("category", "product", "vendor", "customer")
# Where words are a value of several columns, the earlier of these is meant.
_ROLES = (
    *(*_NAMES, "email", *PLACES, "status", "discount_code", "channel", "shipping_method", "payment_method"),
    *("sku", "variant", "return_reason"),
)
_ALSO_NAMED_BY = {
    "customer": ("customer", "customer_key", "customer_id", "email"),
    "product": ("product", "product_key", "sku", "variant"),
}
_YES = ("yes", "y", "true", "t", "1")


class Values(Figures):
    def value(self, test: Filter, words: str, within: Field | None = None) -> Condition:
        """`within` is the field that the request says the words are a value of."""
        if words in (*AMOUNTS, *AMOUNTS.values()) and not within:
            return owing(words, self.lexicon, self.notes)
        if not within:
            found = self._anywhere(test, words)
            if found and "variants matching" in found.name:  # a product and a colour say it better
                found = self._in_two_parts(test, words) or found
            found = found or self._by_another_name(test, words) or self._in_two_parts(test, words)
            found = found or self._filled(words)
        elif within.name == "staff":  # a customer of that name is never meant
            found = self._person(words, within)
        else:
            found = self._in_field(test, words, within) or self._by_another_name(test, words)
        if not found:
            raise Unlinked(self._no_such_value(words, within), words)
        return found

    def _no_such_value(self, words: str, within: Field | None) -> str:
        status, patterns = self.roles.get("status"), export_names()["statuses"].values()
        if status and any(re.search(pattern, words.lower()) for pattern in patterns):
            usual = listed(self.lexicon.shop.values(status, 8), "or")
            return f"No order is marked “{words}”. Each is {usual}."
        for kind in PLACES:
            if kind in self.roles and (names := other_names(kind, words)):
                return f"The shop's data has no orders from {names[0]}."
        return f"The shop's data has {f'no {within.label}' if within else 'nothing called'} “{words}”."

    def _filled(self, words: str) -> Condition | None:
        """Words that name a column keep the rows with something in it: "coupon", or a till's "cash"."""
        codes = self.roles.get("discount_code")
        if codes and set(stems(words)) <= {"code", *BUILT_IN["discount_code"]}:
            return column_test(codes, "IS NOT NULL", "with a discount code", words)
        if column := self.lexicon.own_amount(words):
            return column_test(column, "<> 0", f"with {self.label(column)}", self.label(column))
        return None

    def _by_another_name(self, test: Filter, words: str) -> Condition | None:
        """Tries the trade's name for a value, a code of one letter, or a synonym."""
        said, aliases = " ".join(stems(words)), TRADE["aliases"]
        said = next((name for name in aliases if " " in name and name in said), said)
        column, _, alias = aliases.get(said, "").rpartition("=")
        if "abroad" in (said, alias) and (country := self.roles.get("country")):
            home = next(iter(self.lexicon.shop.values(country, 1)), "")
            name = next(iter(other_names("country", home)), home)
            return column_test(country, f"<> {literal(home)}", f"outside {name}", words.lower())
        if column:
            named = self.find_column(Term(words=column))
            return self._in_field(test, alias, self.column_field(named)) if named else None
        if alias:
            return self._anywhere(test, alias)
        matches = (
            match for other in sorted(synonyms(said) - {said}) for match in self.lexicon.matches(other)
        )
        return self._chosen(test, words, [m for m in matches if m.whole and m.column.role == "category"])

    def _anywhere(self, test: Filter, words: str) -> Condition | None:
        """Tries each meaning in turn: an option, a whole value, a weekday, a flag, part of a value, an id."""
        lexicon, said, matches = self.lexicon, stems(words), self.lexicon.matches(words)
        matches = [match for match in matches if self.reaches(match.column)] or matches
        if not any(match.whole and match.role in _NAMES for match in matches):
            if option := option_named(words, matches, lexicon):
                label, name, variants = option
                return replace(self._keeping(test, words, variants), label=label, name=name)
            matches = [m for m in in_own_column(words, lexicon) if self.reaches(m.column)] or matches
            if hours := self._part_of_day(words):
                return hours
        if is_a_year := re.fullmatch(r"(19|20)\d\d", words):  # though some order has that number
            matches = [match for match in matches if match.column.role == "category"]
        if whole := [match for match in matches if match.whole]:
            return self._chosen(test, words, whole + [match for match in matches if match.role == "product"])
        for day in WEEKDAYS if len(said) == 1 else ():
            if said[0] in (day, day[:3]) or is_typo(said[0], day):
                name = day.capitalize()
                return self.date_test(f"dayname({self.date_sql}) = '{name}'", f"on {name}s", f"{name}s")
        if flag := self._flag(words):
            return flag
        if not matches and (flag := self._flag(re.sub(r"(?i)^(un|non\W?|not )", "", words))):
            return Condition(f"NOT coalesce({flag}, false)", f"not {flag.label}", words, columns=flag.tested)
        # One word of a town's or a note's name is seldom what is meant.
        found = [match for match in matches if match.role not in PLACES or len(said) > 1]
        found = [m for m in found if m.column.role in ("label", "category") or not m.column.personal]
        if not found and words[-1:].isdigit() and not is_a_year:
            ids = lexicon.columns_for("order", "customer_key", "product_key", "sku")
            found = [match for column in ids if (match := lexicon.stored_as(column, words))]
        return self._chosen(test, words, found)

    def date_test(self, sql: str, label: str, name: str) -> Condition:
        return Condition(sql, label, name, columns=(self.date_column,) if self.date_column else ())

    def _part_of_day(self, words: str) -> Condition | None:
        with suppress(KeyError, Unlinked):  # with no times of day, "Morning" can only be a name
            start, end = TRADE["hours"][" ".join(stems(words))]
            hour = self.field(Term(name="hour")).sql
            label = f"from {start}:00 to {end}:00" if start else f"before {end}:00"
            return self.date_test(f"{hour} >= {start} AND {hour} < {end}", label, words)
        return None

    def _in_field(self, test: Filter, words: str, within: Field) -> Condition | None:
        if not within.column:
            return self._anywhere(test, words) or self._in_two_parts(test, words)
        table, matches = self.schema.tables[within.column.table], self.lexicon.matches(words)
        columns = [within.column, *self.lexicon.columns_for(*_ALSO_NAMED_BY.get(within.name, ()))]
        columns += [table.column(table.key)] if within.key and table.key else []
        for column in dict.fromkeys(columns):
            whole = next((match for match in matches if match.column == column and match.whole), None)
            if match := whole or self.lexicon.stored_as(column, words):
                return self._keeping(test, words, match)
        if within.column.kind == "boolean" or within.column.role == "flag":
            flag = self._is_set(within.column)
            unset = Condition(f"NOT ({flag})", f"that are not {flag.name}", columns=flag.tested)
            return flag if words.lower() in _YES else unset
        if own := self._chosen(test, words, [match for match in matches if match.column in columns]):
            return own
        # The reader may have guessed the column. A number is looked for only in one that the message names.
        if words.isdigit():
            labels = (column for column in self.schema.columns if column.role == "label")
            named = (column for column in labels if set(name_stems(column.name)) <= set(self.said))
            return self._chosen(test, words, [m for c in named if (m := self.lexicon.stored_as(c, words))])
        return self._anywhere(test, words) if self.lexicon.is_value(words) else None

    def _person(self, words: str, staff: Field) -> Condition | None:
        """Finds staff by their whole name, their id or a part of their name, however the name is kept."""
        rows = self.lexicon.rows(f"DISTINCT {staff.sql}, {staff.identity} AS id", limit=MOST_VALUES)
        people = sorted((str(name), str(key)) for name, key in rows if name is not None)
        names = [name for name, key in people if stems(words) in (stems(name), stems(key))]
        names = names or [name for name, _ in people if holds(stems(name), stems(words))]
        return Condition(one_of(staff.sql, names), f"for {listed(names)}", listed(names)) if names else None

    def _flag(self, words: str) -> Condition | None:
        """Words that name a yes-or-no column, such as "discontinued", or a date that is set: "paid"."""
        for fit, column in sorted(self.lexicon.columns_named(words), key=lambda pair: -pair[0]):
            last, own = "".join(stems(words)[-1:]), name_stems(column.name)
            is_meant = fit >= (0.6 if (last,) == own[-1:] else GOOD_FIT if last in own else 0.85)
            is_flag = column.kind == "boolean" or column.role == "flag"
            if is_meant and (is_flag or (column.distinct <= 2 and self._yes_in(column))):
                return self._is_set(column)
            if fit >= GOOD_FIT and column.role == "date" and column.nulls and words.lower().endswith("d"):
                return column_test(column, "IS NOT NULL", f"marked {words.lower()}", words)
        return None

    def _yes_in(self, column: Column) -> str:
        return next((value for value in self.lexicon.shop.values(column, 3) if value.lower() in _YES), "")

    def _is_set(self, column: Column) -> Condition:
        label = self.label(column).removeprefix("is ")
        test = f"= {literal(self._yes_in(column))}" if column.kind == "text" else "::BOOLEAN"
        return Condition(f"{reference(column)} {test}", f"marked {label}", label, column=column)

    def _in_two_parts(self, test: Filter, words: str) -> Condition | None:
        """Splits "navy hoodies" into a colour and a product, and drops the "category" of "Audio category"."""
        parts = words.split()
        for cut in range(1, len(parts) if len(parts) <= 6 else 0):
            halves = [" ".join(parts[:cut]), " ".join(parts[cut:])]
            named = [half for half in halves if not self._names_a_kind(half)]
            if named == halves[1:] and not self.lexicon.is_value(halves[1]):
                continue  # in "stock sheet", the sheet is no product
            found = [self._anywhere(test, half) for half in named]
            if len(named) == 2 and found[0] and not found[1]:
                found[1] = self._in_two_parts(test, named[1])
            if found and found[0] and found[-1] and (both := self._both(found[0], found[-1], words)):
                return both
        return None

    def _both(self, first: Condition, last: Condition, words: str) -> Condition | None:
        """One condition for the two, if some row passes both."""
        if first is last:
            return first
        is_one_column = first.column == last.column != self.roles.get("variant")
        if not last.column or is_one_column or not self.lexicon.rows("1", first, last):
            return None
        label = " ".join(sorted([first.label, last.label]))
        label = label if " matching " not in label and " for " not in label else f"for {words}"
        name, subjects = label.removeprefix("for "), first.subjects + last.subjects
        return Condition(f"({first}) AND ({last})", label, name, subjects, last.column, columns=first.tested)

    def _names_a_kind(self, words: str) -> bool:
        lexicon = self.lexicon
        return not lexicon.is_value(words) and (
            set(stems(words)) <= KINDS | OPTIONAL | {stem("range")}
            or lexicon.table_named(words)[0] >= GOOD_FIT
            or any(fit >= 0.6 and column.role == "category" for fit, column in lexicon.columns_named(words))
        )

    def _chosen(self, test: Filter, words: str, matches: Sequence[Match]) -> Condition | None:
        """The condition for the best match. Raises Ambiguous if another is as good, and would differ."""
        if not matches:
            return None
        known = {match.values for match in matches if match.role in _ROLES and self._is_about_sales}
        scores = {m: self._score(m, words) for m in matches if m.role or m.values not in known}
        best, *others = sorted(scores, key=lambda match: -scores[match])
        if rivals := [m for m in others if scores[m] > scores[best] - TIE and self._differs(best, m)]:
            labels = {m.column: f"{self.full_label(m.column)} {m.values[0]}" for m in (best, *rivals)}
            choices = [(label, _equal(term_for(column), words)) for column, label in labels.items()]
            raise Ambiguous(f"Which “{words}” do you mean?", test, choices[:3])
        return self._keeping(test, words, best)

    def _score(self, match: Match, words: str) -> float:
        column, role = match.column, match.role
        called = [name_stems(column.name), *((word,) for word in BUILT_IN.get(role, ()) if role in PLACES)]
        favours = [
            (1, match.whole),
            (0.4, any(holds(self.said, name) and not holds(stems(words), name) for name in called)),
            (0.4, role in _NAMES),  # other tables repeat these names
            (0.3, any(re.search(rf"(?i): ?{re.escape(words)}(,|$)", value) for value in match.values[:20])),
            (0.1, not role and column.name in self.schema.tables[column.table].label),
            (0.05, role not in _ROLES and column.role in ("label", "category")),
        ]
        rank = 0.2 - 0.002 * _ROLES.index(role) if role in _ROLES else 0
        # Only a table of other things than sales can draw a value away from the catalogue's column.
        near = self.nearness(column) * (0.2 if self._is_about_sales else 1)
        return rank + near + sum(weight for weight, applies in favours if applies)

    @property
    def _is_about_sales(self) -> bool:
        tables = [column.table for column in self.lexicon.columns_for("order", "sales")]
        return self.by_measure or self.home in ("", *tables)

    def _differs(self, best: Match, other: Match) -> bool:
        """Whether choosing one column over the other could change the answer unseen."""
        if len(self.distinct([best.column, other.column])) == 1:
            return False
        if best.role and other.role:
            return {best.role, other.role} == {"region", "city"}
        return best.whole and name_stems(best.column.name)[-1:] != name_stems(other.column.name)[-1:]

    def _keeping(self, test: Filter, words: str, match: Match) -> Condition:
        """The condition that keeps a match's values, with its wording."""
        column, values, _, role = match
        kind = next((k for k, roles in _ALSO_NAMED_BY.items() if role in roles and role not in GOODS), role)
        spelled = spelled_out(self.lexicon.shop, column, values)
        names = self._names(test, words, match, kind) or [show(spelled.get(v, v)) for v in values]
        noun = kind if kind in _ALSO_NAMED_BY else self.label(column)
        is_short = len(names) <= MOST_NAMED and sum(map(len, names)) < 120
        name = listed(names) if is_short else f"the {len(names):,} {plural(noun)} matching “{words}”"
        if len(parents := {value.partition(" > ")[0] for value in values}) == 1 and not is_short:
            name = parents.pop()  # Tea, for Tea > Black and Tea > Green
        is_a_place = kind in PLACES or any(stems(noun)[-1] in BUILT_IN[place] for place in PLACES)
        if is_short and is_a_place and noun != "region":
            owner = plural(noun_of(self.schema.tables[column.table]))
            is_anothers = self._is_about_sales and not role and column.table != self.home
            label = f"for {owner} in {name}" if is_anothers and owner != "orders" else f"in {name}"
        else:
            is_named = kind in (*_NAMES, "variant") or not is_short
            label = f"for {name}" if is_named else filter_label(role, noun, name)
        subject = Subject(table=column.table, column=column.name, value="", field=kind, among=len(values))
        subject.label = names[0] if len(values) == 1 and names[0] != values[0] else ""
        subjects = tuple(subject.model_copy(update={"value": value}) for value in values[:MAX_SUBJECTS])
        sql = one_of(reference(column), values)
        if len(values) > MOST_LISTED:
            parts = (literal(word.rstrip("i")) for word in stems(words))
            sql = " AND ".join(f"contains(lower({reference(column)}), {part})" for part in parts)
        return Condition(sql, label, name, subjects, column)

    def _names(self, test: Filter, words: str, match: Match, kind: str) -> list[str]:
        """The names of the customers or products that some codes stand for. A name must be one person's."""
        where = one_of(reference(match.column), match.values[:50])
        if kind != match.role and kind in self.roles:
            rows = self.lexicon.rows(f"DISTINCT by.{kind}", where, limit=50)
            return [str(name) for (name,) in rows if name is not None]
        if match.role == "customer" and (key := self.lexicon.first_role("email", "customer_key")):
            items, is_known = f"DISTINCT by.customer, {reference(key)}", f"{reference(key)} IS NOT NULL"
            if len(people := self.lexicon.rows(items, where, is_known, order="1, 2", limit=5)) > 1:
                choices = [(f"{name} ({code})", _equal(Term(name=kind), str(code))) for name, code in people]
                raise Ambiguous(f"Several customers fit “{words}”. Which do you mean?", test, choices)
        return []


def _equal(term: Term, words: str) -> Filter:
    return Filter(op="=", term=term, value=Term(words=words))
