"""Links quoted words to the shop's values: a product, a person, a place, a code."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from data.catalogue.layouts import names as export_names
from data.names import TRADE, literal
from data.schema import Column
from tools.analysis.labels import filter_label, spelled_out
from tools.analysis.query import Condition, Field, reference
from tools.evidence import MAX_SUBJECTS, Subject
from tools.formats import listed, plural, show
from workers.link.columns import GOOD_FIT
from workers.link.debts import owing
from workers.link.errors import Ambiguous, Unlinked
from workers.link.fields import noun_of
from workers.link.lexicon import Match
from workers.link.options import in_own_column, option_named
from workers.link.terms import Terms
from workers.link.words import FIELD_WORDS, OPTIONAL, SYNONYMS, holds, is_typo, name_stems, other_names, stems
from workers.requests.names import WEEKDAYS
from workers.requests.request import Filter, Term

MOST_NAMED = 3
MOST_LISTED = 500  # more values than this are matched by their words
# Where words are a value of several columns, the earlier of these is meant.
_ROLES = (
    *("category", "product", "vendor", "customer", "email", "country", "region", "city", "status"),
    *("discount_code", "channel", "shipping_method", "payment_method", "sku", "variant", "return_reason"),
)
_ALSO_NAMED_BY = {
    "customer": ("customer", "customer_key", "customer_id", "email"),
    "product": ("product", "product_key", "sku", "variant"),
}
_PLACES = ("country", "region", "city")
_YES = ("yes", "y", "true", "t", "1")


@dataclass
class Values:
    terms: Terms

    def condition(self, test: Filter, words: str, within: Field | None = None) -> Condition:
        """`within` is the field that the request says the words are a value of."""
        if words in ("unpaid", "overdue") and not within:
            return owing(words, self.terms.lexicon, self.terms.notes)
        found = self._in_field(test, words, within) if within else self._anywhere(test, words)
        if found and not within and "variants matching" in found.name:  # a product and a colour say it better
            found = self._in_two_parts(test, words) or found
        found = found or self._by_another_name(test, words)
        if found := found or (None if within and within.column else self._in_two_parts(test, words)):
            return found
        if not within and (found := self._filled(words)):
            return found
        raise Unlinked(self._lacking(words, within), words)

    def _lacking(self, words: str, within: Field | None) -> str:
        lexicon = self.terms.lexicon
        status = lexicon.roles.get("status")
        if status and any(
            re.search(pattern, words.lower()) for pattern in export_names()["statuses"].values()
        ):
            return f"No order is marked “{words}”. Each is {listed(lexicon.shop.values(status, 8), 'or')}."
        for kind in TRADE["places"]:
            if kind in lexicon.roles and (place := next(iter(other_names(kind, words)), "")):
                return f"The shop's data has no orders from {place}."
        what = f"no {within.label}" if within else "nothing called"
        return f"The shop's data has {what} “{words}”."

    def _filled(self, words: str) -> Condition | None:
        """Words that name a column, for the rows that have something in it: "coupon", or a till's "cash"."""
        lexicon = self.terms.lexicon
        codes = lexicon.roles.get("discount_code")
        if codes and set(stems(words)) <= {"code", *stems(" ".join(FIELD_WORDS["discount_code"]))}:
            return Condition(f"{reference(codes)} IS NOT NULL", "with a discount code", words)
        if column := lexicon.own_amount(words):
            label = self.terms.label(column)
            return Condition(f"{reference(column)} <> 0", f"with {label}", label)
        return None

    def _by_another_name(self, test: Filter, words: str) -> Condition | None:
        """The trade's name for a value, a synonym, or a code of one letter."""
        said, lexicon = " ".join(stems(words)), self.terms.lexicon
        said = next((name for name in TRADE["aliases"] if " " in name and name in said), said)
        column, _, alias = TRADE["aliases"].get(said, "").rpartition("=")
        if "abroad" in (said, alias) and (country := lexicon.roles.get("country")):
            home = next(iter(lexicon.shop.values(country, 1)), "")
            name = next(iter(other_names("country", home)), home)
            return Condition(f"{reference(country)} <> {literal(home)}", f"outside {name}", words.lower())
        if column:
            named = self.terms.find_column(Term(words=column))
            return self._in_field(test, alias, self.terms.column_field(named)) if named else None
        others = sorted(SYNONYMS.get(said, ()))
        matches = [
            m for other in others for m in lexicon.matches(other) if m.whole and m.column.role == "category"
        ]
        return self._anywhere(test, alias) if alias else self._best(test, words, matches) if matches else None

    def _anywhere(self, test: Filter, words: str) -> Condition | None:
        matches, said = self.terms.lexicon.matches(words), stems(words)
        matches = [match for match in matches if self.terms.reaches(match.column)] or matches
        is_a_name = any(match.whole and self._role(match.column) in _ROLES[:4] for match in matches)
        if not is_a_name and (option := option_named(words, matches, self.terms.lexicon)):
            label, name, variants = option
            return replace(self._keeping(test, words, variants), label=label, name=name)
        if not is_a_name and (own := in_own_column(words, self.terms.lexicon)):
            matches = [match for match in own if self.terms.reaches(match.column)] or matches
        if not is_a_name and (hours := TRADE["hours"].get(" ".join(said))):
            with suppress(Unlinked):  # with no times of day, it can only be a name
                hour = self.terms.field(Term(name="hour")).sql
                label = f"from {hours[0]}:00 to {hours[1]}:00" if hours[0] else f"before {hours[1]}:00"
                return Condition(f"{hour} >= {hours[0]} AND {hour} < {hours[1]}", label, words)
        if re.fullmatch(r"(19|20)\d\d", words):  # a year, though some order has that number
            matches = [match for match in matches if match.column.role == "category"]
        if whole := [match for match in matches if match.whole]:
            return self._best(test, words, whole + [m for m in matches if self._role(m.column) == "product"])
        if weekday := next(
            (
                d
                for d in WEEKDAYS
                if len(said) == 1 and (stems(d) == said or d[:3] == said[0] or is_typo(said[0], d))
            ),
            "",
        ):
            name = weekday.capitalize()
            return Condition(f"dayname({self.terms.date_sql}) = '{name}'", f"on {name}s", f"{name}s")
        if flag := self._flag(words):
            return flag
        if not matches and (flag := self._flag(re.sub(r"(?i)^(un|non\W?|not )", "", words))):
            return Condition(f"NOT coalesce({flag.sql}, false)", f"not {flag.label}", words)
        # One word of a town's or a note's name is seldom what is meant.
        partial = [m for m in matches if self._role(m.column) not in _PLACES or len(said) > 1]
        partial = [m for m in partial if m.column.role in ("label", "category") or not m.column.personal]
        if partial:
            return self._best(test, words, partial)
        ids = [self.terms.lexicon.roles.get(role) for role in ("order", "customer_key", "product_key", "sku")]
        numbered = [column for column in ids if column and re.search(r"\d(?<!^19\d\d)(?<!^20\d\d)$", words)]
        found = [
            Match(c, values, True) for c in numbered if (values := self.terms.lexicon.stored_as(c, words))
        ]
        return self._best(test, words, found) if found else None

    def _in_field(self, test: Filter, words: str, within: Field) -> Condition | None:
        lexicon = self.terms.lexicon
        if not within.column:
            return self._anywhere(test, words)
        table = lexicon.schema.tables[within.column.table]
        columns = [
            lexicon.roles[role] for role in _ALSO_NAMED_BY.get(within.name, ()) if role in lexicon.roles
        ]
        columns = [within.column, *columns, *([table.column(table.key)] if within.key and table.key else [])]
        matches = lexicon.matches(words)
        for column in dict.fromkeys(columns):
            whole = next((m.values for m in matches if m.column == column and m.whole), ())
            if values := whole or lexicon.stored_as(column, words):
                return self._keeping(test, words, Match(column, values, True))
        if within.column.kind == "boolean" or within.column.role == "flag":
            flag = self._is_set(within.column)
            return (
                flag if words.lower() in _YES else Condition(f"NOT ({flag.sql})", f"that are not {flag.name}")
            )
        if own := [match for match in matches if match.column in columns]:
            return self._best(test, words, own)
        # The reader may have guessed the column. A number is nothing without one.
        return None if words.isdigit() or not any(m.whole for m in matches) else self._anywhere(test, words)

    def _flag(self, words: str) -> Condition | None:
        """Words that name a yes-or-no column, such as "discontinued", or a date that is set: "paid"."""
        for fit, column in sorted(self.terms.lexicon.columns_named(words), key=lambda pair: -pair[0]):
            is_flag = column.kind == "boolean" or column.role == "flag"
            is_meant = fit >= GOOD_FIT or (fit >= 0.6 and stems(words)[-1:] == name_stems(column.name)[-1:])
            is_meant &= fit >= 0.85 or stems(words)[-1] in name_stems(
                column.name
            )  # "stuck" is not "in stock"
            if is_meant and (is_flag or (column.distinct <= 2 and self._yes_in(column))):
                return self._is_set(column)
            if fit >= GOOD_FIT and column.role == "date" and column.nulls and words.lower().endswith("d"):
                return Condition(f"{reference(column)} IS NOT NULL", f"marked {words.lower()}", words)
        return None

    def _yes_in(self, column: Column) -> str:
        return next((v for v in self.terms.lexicon.shop.values(column, 3) if v.lower() in _YES), "")

    def _is_set(self, column: Column) -> Condition:
        label = self.terms.label(column).removeprefix("is ")
        test = f"= {literal(self._yes_in(column))}" if column.kind == "text" else "::BOOLEAN"
        return Condition(f"{reference(column)} {test}", f"marked {label}", label, column=column)

    def _in_two_parts(self, test: Filter, words: str) -> Condition | None:
        """ "navy hoodies" is a colour and a product. In "Audio category", one part only names the kind."""
        parts = words.split()
        for cut in range(1, len(parts) if len(parts) <= 6 else 0):
            halves = [" ".join(parts[:cut]), " ".join(parts[cut:])]
            kinds = [half for half in halves if self._names_a_kind(half)]
            named = [half for half in halves if half not in kinds]
            if kinds == halves[:1] and not any(m.whole for m in self.terms.lexicon.matches(halves[1])):
                continue  # in "stock sheet", the sheet is no product
            found = [self._anywhere(test, half) for half in named]
            if len(named) == 2 and found[0] and not found[1]:
                found[1] = self._in_two_parts(test, named[1])
            if found and found[0] and found[-1] and (both := self._both(found[0], found[-1], words)):
                return both
        return None

    def _both(self, first: Condition, last: Condition, words: str) -> Condition | None:
        """Only if some row is both."""
        lexicon, sql = self.terms.lexicon, f"({first.sql}) AND ({last.sql})"
        if first is last:
            return first
        if not last.column or first.column == last.column != lexicon.roles.get("variant"):
            return None
        if not lexicon.rows(f"SELECT DISTINCT {reference(last.column)} FROM shop WHERE {sql} LIMIT 1"):
            return None
        label = " ".join(sorted([first.label, last.label]))
        label = label if " matching " not in label and " for " not in label else f"for {words}"
        return Condition(sql, label, label.removeprefix("for "), first.subjects + last.subjects, last.column)

    def _names_a_kind(self, words: str) -> bool:
        lexicon, said = self.terms.lexicon, set(stems(words))
        if any(match.whole for match in lexicon.matches(words)):
            return False
        kinds = {word for called in FIELD_WORDS.values() for word in stems(" ".join(called))}
        if said <= kinds | OPTIONAL | set(stems("member range")):
            return True
        return lexicon.table_named(words)[0] >= GOOD_FIT or any(
            fit >= 0.6 and column.role == "category" for fit, column in lexicon.columns_named(words)
        )

    def _role(self, column: Column) -> str:
        return self.terms.lexicon.role_of(column)

    def _best(self, test: Filter, words: str, matches: Sequence[Match]) -> Condition:
        def score(match: Match) -> float:
            column, role = match.column, self._role(match.column)
            called = [
                name_stems(column.name),
                *map(stems, FIELD_WORDS.get(role, []) if role in _PLACES else []),
            ]
            named = any(holds(self.terms.said, name) and not holds(stems(words), name) for name in called)
            rank = (
                0.2 - 0.002 * _ROLES.index(role)
                if role in _ROLES
                else 0.05 * (column.role in ("label", "category"))
            )
            rank += 0.1 * (not role and column.name in self.terms.lexicon.schema.tables[column.table].label)
            rank += 0.3 * any(re.search(rf"(?i): ?{re.escape(words)}(,|$)", v) for v in match.values[:20])
            rank += 0.4 * (role in _ROLES[:4])  # other tables repeat these names
            # Only a table of other things than sales can draw a value away from the catalogue's column.
            return (
                match.whole
                + 0.4 * named
                + rank
                + self.terms.nearness(column) * (0.2 if self._of_sales else 1)
            )

        known = {match.values for match in matches if self._role(match.column) in _ROLES}
        matches = [m for m in matches if self._role(m.column) or not (self._of_sales and m.values in known)]
        ranked = sorted(matches, key=score, reverse=True)
        best = ranked[0]
        rivals = [m for m in ranked[1:] if score(m) > score(best) - 0.015 and self._differs(best, m)]
        if rivals:
            choices = [
                (f"{self.terms.full_label(m.column)} {m.values[0]}", _exactly(m.column, words))
                for m in (best, *rivals)
            ]
            raise Ambiguous(f"Which “{words}” do you mean?", test, choices[:3])
        return self._keeping(test, words, best)

    @property
    def _of_sales(self) -> bool:
        roles = self.terms.lexicon.roles
        return self.terms.by_measure or self.terms.home in (
            "",
            *(roles[role].table for role in ("order", "sales") if role in roles),
        )

    def _differs(self, best: Match, other: Match) -> bool:
        """Whether choosing one column over the other could change the answer unseen."""
        roles = {self._role(best.column), self._role(other.column)}
        if other.column == best.column or len(self.terms.distinct([best.column, other.column])) == 1:
            return False
        if "" not in roles:
            return roles == {"region", "city"}
        return best.whole and name_stems(best.column.name)[-1:] != name_stems(other.column.name)[-1:]

    def _keeping(self, test: Filter, words: str, match: Match) -> Condition:
        column, values, role = match.column, match.values, self._role(match.column)
        kind = next((kind for kind, roles in _ALSO_NAMED_BY.items() if role in roles), role)
        kind = role if role in ("sku", "variant") else kind
        spelled = spelled_out(self.terms.lexicon.shop, column, values)
        names = self._names(test, words, match, kind) or [show(spelled.get(v, v)) for v in values]
        noun = self.terms.label(column) if kind not in _ALSO_NAMED_BY else kind
        is_short = len(names) <= MOST_NAMED and sum(map(len, names)) < 120
        name = listed(names) if is_short else f"the {len(names):,} {plural(noun)} matching “{words}”"
        if len(parents := {value.partition(" > ")[0] for value in values}) == 1 and not is_short:
            name = parents.pop()  # Tea > Black, Tea > Green, ...
        places = {word for place in _PLACES for word in FIELD_WORDS[place]}
        if is_short and (kind in _PLACES or noun.split()[-1] in places) and noun != "region":
            is_anothers = self._of_sales and not role and column.table != self.terms.home
            owner = plural(noun_of(self.terms.lexicon.schema.tables[column.table]))
            label = f"for {owner} in {name}" if is_anothers and owner != "orders" else f"in {name}"
        elif kind in ("product", "customer", "category", "vendor", "variant") or not is_short:
            label = f"for {name}"
        else:
            label = filter_label(role, noun, name)
        subject = Subject(table=column.table, column=column.name, value="", field=kind, among=len(values))
        subject.label = names[0] if len(values) == 1 and names[0] != values[0] else ""
        subjects = tuple(subject.model_copy(update={"value": value}) for value in values[:MAX_SUBJECTS])
        return Condition(_holding(match, words), label, name, subjects, column)

    def _names(self, test: Filter, words: str, match: Match, kind: str) -> list[str]:
        """The names of the customers or products that some values stand for. A name must be one person's."""
        lexicon, role = self.terms.lexicon, self._role(match.column)
        if kind not in _ALSO_NAMED_BY or kind not in lexicon.roles or role == "product":
            return []
        key = next((lexicon.roles[r] for r in ("email", "customer_key") if r in lexicon.roles), None)
        where = f"{reference(match.column)} IN ({', '.join(map(literal, match.values[:50]))})"
        if role != "customer" or not key:
            names = lexicon.rows(f"SELECT DISTINCT by.{kind} FROM shop WHERE {where} LIMIT 50")
            return [str(name) for (name,) in names if name is not None] if role != "customer" else []
        people = lexicon.rows(
            f"SELECT DISTINCT by.customer, {reference(key)} FROM shop "
            f"WHERE {where} AND {reference(key)} IS NOT NULL ORDER BY 1, 2 LIMIT 9"
        )
        if len(people) > 1:
            choices = [
                (
                    f"{name} ({value})",
                    Filter(op="=", term=Term(name="customer"), value=Term(words=str(value))),
                )
                for name, value in people
            ]
            raise Ambiguous(f"Several customers fit “{words}”. Which do you mean?", test, choices[:5])
        return []


def _holding(match: Match, words: str) -> str:
    column, values = reference(match.column), match.values
    if len(values) > MOST_LISTED:
        return " AND ".join(
            f"contains(lower({column}), {literal(word.rstrip('i'))})" for word in stems(words)
        )
    return (
        f"{column} IN ({', '.join(map(literal, values))})"
        if values[1:]
        else f"{column} = {literal(values[0])}"
    )


def _exactly(column: Column, words: str) -> Filter:
    return Filter(op="=", term=Term(words=f"{column.table}.{column.name}"), value=Term(words=words))
