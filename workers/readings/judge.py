"""Scores a reading: a point for each telling word that it uses, less what it has to assume."""

from itertools import product

from workers.linking.links import Links
from workers.linking.names import LIGHT, Covers, merged, scaled, weight
from workers.readings.figures import cue_words
from workers.readings.parts import Reading

ACCOUNTED = 0.5
PER_JOIN = 0.04
UNJOINABLE = 100.0
CUE_WEIGHTS = {"distinct": 0.6, "=": 0.6, "filler": 0.0}


class Judge:
    def __init__(self, links: Links) -> None:
        self._links = links
        self.weights = _weights(links)
        self._telling = [at for at, share in enumerate(self.weights) if share == 1]
        self._focus = _focus(links)
        self._free = cue_words(links, "distinct")  # every list and count of things is distinct anyway

    def covers(self, reading: Reading) -> dict[int, float]:
        """A column accounts for its table's name too, and for the tables that it is reached through."""
        joins, tables = self._links.shop.joins, [part.thing.table for part in reading.parts]
        crossed = {table for other in tables for table in joins.route(tables[0], other) or ()}
        crossed |= {join.one for join in self._links.shop.schema.own_joins if join.many == tables[0]}
        context: list[Covers] = [
            scaled(words, 0.85 if table in tables else 0.75)
            for table, words in self._links.table_words.items()
            if table in crossed or table in tables
        ]
        numeric = reading.figures or any(part.thing.kind == "measure" for part in reading.output)
        context += [cue_words(self._links, "amount")] if numeric else []
        return merged(self._free, reading.cued or {}, *context, *(part.covers for part in reading.parts))

    def score(self, reading: Reading) -> float:
        gain = sum(self.weights[at] * score for at, score in self.covers(reading).items())
        assumed = reading.doubt + sum(part.doubt for part in reading.parts)
        odd = self._off_focus(reading) + _circular(reading) + _at_odds(reading) + self._too_coarse(reading)
        return gain - assumed - self._joining(reading) - odd

    def accounted(self, reading: Reading) -> float:
        covers = self.covers(reading)
        said = {
            *self._telling,
            *(at for at, word in enumerate(self._links.words) if word.aside and not word.light),
        }
        return sum(covers.get(at, 0) >= ACCOUNTED for at in said) / max(len(said), 1)

    def unused(self, reading: Reading) -> tuple[int, ...]:
        covers = self.covers(reading)
        left = (at for at in self._telling if covers.get(at, 0) < ACCOUNTED)
        asked = any(
            covers.get(at, 0) >= ACCOUNTED and not self._links.words[at].aside for at in self._telling
        )
        rests_on_background = not asked and not reading.limit
        return tuple(at for at in left if rests_on_background or not _is_harmless(self._links, reading, at))

    def _joining(self, reading: Reading) -> float:
        joins = self._links.shop.joins
        reached, steps = {(reading.figures or reading.parts)[0].thing.table}, 0
        for table in (part.thing.table for part in reading.parts):
            routes = [route for start in sorted(reached) if (route := joins.route(start, table)) is not None]
            if not routes:
                return UNJOINABLE
            fans_out = not any(joins.determines(start, table) for start in reached)
            shortest = min(routes, key=len)
            steps += len(shortest) + fans_out
            reached.update(shortest)
        return PER_JOIN * steps

    def _off_focus(self, reading: Reading) -> float:
        gives = [any(at in part.covers for at in self._focus) for part in reading.output]
        return 0.0 if not self._focus or gives[0] else 0.12 if any(gives) else 0.5

    def _too_coarse(self, reading: Reading) -> float:
        """An order's total is not what one product on it earned."""
        sums = [figure.thing for figure in reading.figures if figure.how == "sum"]
        narrowing = [condition.thing for condition in reading.conditions if condition.kind == "value"]
        narrowing += [reading.subject.thing] if reading.subject else []
        for amount, part in product(sums, narrowing):
            per = amount.column.once_per if amount.column else None
            if (
                per
                and part.column
                and part.table == amount.table
                and per not in (part.column.once_per, part.column.name)
            ):
                return 1.0
        filtered = [condition.thing.table for condition in reading.conditions if condition.kind == "value"]
        return 0.3 * any(
            not self._links.shop.joins.determines(s.table, table) for s, table in product(sums, filtered)
        )


def _circular(reading: Reading) -> float:
    """Nobody asks for the country where the country is Spain, or how many products a product is."""
    about = reading.about
    if not about or reading.shown:
        return 0.0
    pins = [c for c in reading.conditions if c.kind == "value" and not c.negated and len(c.tests) == 1]
    given = about.label[-1:] if about.kind == "entity" and not reading.figures else (about.sql, *about.label)
    if any(pin.thing.sql in (given or (about.sql,)) and " = " in pin.tests[0] for pin in pins):
        return 0.7
    spots = set(reading.subject.spots) if reading.subject and about.kind == "group" else set()
    others = (pin for pin in pins if pin.thing.sql not in (about.sql, *about.label))
    return 0.7 * any(bool(spots) and spots <= pin.covers.keys() for pin in others)


def _at_odds(reading: Reading) -> float:
    """Fields that count different rows, such as buyers and cancellations, seldom belong together."""
    return 0.3 * (len({part.thing.column.where for part in reading.parts if part.thing.column} - {None}) > 1)


def _weights(links: Links) -> list[float]:
    """1 for a word that a query must use, less for one that it may leave out."""
    words = links.words
    weights = [
        1.0 if at in links.literal and word.text != "of" else weight(word) for at, word in enumerate(words)
    ]
    for cue in links.cues:
        light = cue.first == cue.last and words[cue.first].light
        rest = LIGHT if cue.name == "amount" else 0.0  # "much" hints at money
        weights[cue.first : cue.last + 1] = [rest] * (cue.last - cue.first + 1)
        weights[cue.first] = CUE_WEIGHTS.get(cue.name, LIGHT if light else 1.0)
    for at, word in enumerate(words):
        if word.aside and at not in links.literal and word.number is None and at not in links.unknown:
            weights[at] = min(weights[at], 0.6 if at in links.named else LIGHT)
    return weights


def _focus(links: Links) -> list[int]:
    """What the question asks for: the phrase after its opening "which", "list" or the like."""
    asked = [at for at, word in enumerate(links.words) if not word.aside]
    if any(cue.first in asked[:4] for cue in links.cued("count")):
        return []
    opens = [
        word.text in ("which", "what", "whats", "me") or word.is_a("request", "be") for word in links.words
    ]
    for at in asked:
        word = links.words[at]
        if word.text in ("who", "when") and word.after_break:
            return [at] if at in links.named else []
        if opens[at] and not any(opens[at + 1 : at + 2]):
            return links.phrase_after(at)
        if not word.light:
            return links.phrase_after(at - 1)
    return []


def _is_harmless(links: Links, reading: Reading, at: int) -> bool:
    """Whether a word can be left out without changing what was asked."""
    word, words = links.words[at], links.words
    if word.text == "name":  # "with lamp in the name"
        return any(c.thing.column and c.thing.column.role == "label" for c in reading.conditions)
    if (
        at not in links.unknown
        or word.quoted
        or not word.text.isalpha()
        or not (word.is_english or word.aside)
        or (word.capital and not word.aside)
    ):
        return False
    following = words[at + 1 : at + 2]
    qualifies = _is_linked(links, at + 1) and not following[0].after_break  # "wholesale orders"
    if qualifies and not (word.aside and word.text.endswith("ing")):
        return False
    return _is_chat(links, at) or _only_joins(links, reading, at)


def _is_linked(links: Links, at: int) -> bool:
    return (at in links.named or at in links.literal) and not links.words[at].light


def _is_chat(links: Links, at: int) -> bool:
    """It stands in the background, or before the question has begun."""
    words = links.words
    opening = next((spot for spot, word in enumerate(words) if word.is_a("question") and not word.aside), 0)
    sets_scope = at > 0 and words[at - 1].is_a("preposition")  # "For wholesale, what is ..."
    leads_in = at < opening and not sets_scope and not any(_is_linked(links, spot) for spot in range(at))
    return words[at].aside or leads_in


def _only_joins(links: Links, reading: Reading, at: int) -> bool:
    """It is a verb between things that the query does use: "artists who recorded the most albums"."""
    word, words = links.words[at], links.words
    restricted = reading.limit or reading.having or any(condition.tests for condition in reading.conditions)
    later = links.named.keys() | links.literal | {cue.first for cue in links.cues}
    if not restricted or not at or word.after_break or max(later, default=0) <= at:
        return False
    inflected = word.text.endswith(("ed", "ing", "s")) and _is_linked(links, at - 1) and words[at + 1].light
    return (
        inflected
        or (word.text.endswith("ly") and words[at - 1].text != "how")
        or words[at - 1].is_a("pronoun")
        or words[at - 1].text in ("have", "has", "had")
    )
