"""Parses a model's text into requests."""

import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from workers.requests import names
from workers.requests.request import Filter, Rank, Request, Term

T = TypeVar("T")
MAX_CHARACTERS = 2000
MAX_NESTING = 6

_TOKEN = re.compile(r'"[^"]*"|[<>]=|-?\d+(?:\.\d+)?%?(?!\w)|\w+|\S')
_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?%?")
_UNIT, _MONTH = "|".join(names.UNITS), "|".join(names.MONTHS)
_YEAR = r"(?:[12]\d{3}|this year|last year)"
_IN_A_YEAR = rf"(?:(?:\d\d? )?(?:{_MONTH})|q[1-4]|h[12]|{'|'.join(names.SEASONS + names.HOLIDAYS)})"
_POINT = (
    rf'(?:(?:(?:weekend|(?:first |last )?week) of )?(?:"[^"]+"|{_IN_A_YEAR}(?: {_YEAR})?|day \d\d?)'
    rf"|\d{{1,4}} (?:{_UNIT})s ago|[12]\d{{3}}|last \d{{1,4}} (?:{_UNIT}|hour)s|(?:this|last) (?:{_UNIT})"
    rf"|{'|'.join(names.NEAR_DAYS + names.WEEKDAYS)})"
)
_PERIOD = re.compile(
    rf"(?:(?:{'|'.join(names.BOUNDS)}) {_POINT}|{_POINT}(?: to {_POINT})?"
    rf"|(?:{_MONTH})(?: and (?:{_MONTH})){{1,3}}(?: {_YEAR})?)(?: (?:minus|plus) (?:{_UNIT}))*"
)
_TERMS = frozenset((*names.MEASURES, *names.FIELDS, "rows"))


class RequestSyntaxError(ValueError):
    """The text is not in the request language."""


def parse(text: str) -> list[Request]:
    if len(text) > MAX_CHARACTERS:
        raise RequestSyntaxError(f"a request holds at most {MAX_CHARACTERS:,} characters")
    parser = _Parser(text)
    requests = parser.several(parser.step, ";")
    if parser.next:
        raise parser.expected("the end, or a later clause")
    return list(requests)


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = [token.replace('" ', '"', 1) for token in _TOKEN.findall(text)]  # see model_output
        self.at = self.depth = 0

    @property
    def next(self) -> str:
        return self.tokens[self.at] if self.at < len(self.tokens) else ""

    def expected(self, what: str) -> RequestSyntaxError:
        return RequestSyntaxError(f"expected {what} at: {' '.join(self.tokens[self.at :][:5]) or 'the end'}")

    def take(self, *options: str) -> str:
        if self.next not in options:
            return ""
        self.at += 1
        return self.tokens[self.at - 1]

    def need(self, options: Collection[str], what: str = "") -> str:
        if not (token := self.take(*options)):
            raise self.expected(what or " or ".join(options))
        return token

    def several(self, read: Callable[[], T], separator: str = ",") -> tuple[T, ...]:
        items = [read()]
        while self.take(separator):
            items.append(read())
        return tuple(items)

    def nested(self, read: Callable[[], T]) -> T:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self.expected("less nesting")
        item = read()
        self.depth -= 1
        return item

    def number(self) -> str:
        return self.take(self.next) if _NUMBER.fullmatch(self.next) else ""

    def whole_number(self) -> int:
        return int(self.take(self.next)) if re.fullmatch(r"[0-9]{1,9}", self.next) else 0

    def quoted(self) -> tuple[Term, ...]:
        words = self.next[1:-1].strip() if self.next.startswith('"') else ""
        return (Term(words=words),) if words and self.take(self.next) else ()

    def word(self, built_in: Collection[str] = (), what: str = "quoted words") -> Term:
        return next(iter(self.quoted()), None) or Term(name=self.need(built_in, what))

    def step(self) -> Request:
        if not self.next:
            raise self.expected("a step")
        verb = self.take(self.next)
        return Request(verb=verb, **self.nested(lambda: self.arguments(verb)))

    def arguments(self, verb: str) -> dict[str, Any]:
        match verb:
            case "show" | "list" | "share" | "why":
                return {"terms": self.several(self.term)} | self.clauses()
            case "themes":
                return {"kind": self.take(*names.TONES)} | self.clauses()
            case "together" | "restock" | "overview" | "advise" | "remember" | "scope":
                return self.clauses()
            case "order":
                kind = self.take("that", "latest", "first")
                which = {"number": self.whole_number()} if kind else {"terms": self.several(self.word)}
                which |= self.clauses()
                aspects = self.several(self.aspect) if self.take("ask") else ()
                return which | {"kind": kind, "aspects": aspects}
            case "docs" | "remove" | "forget" | "shorten":
                kind = self.take({"docs": "more", "remove": "chart"}.get(verb, "-"))
                return {"kind": kind, "terms": self.quoted()}
            case "chart" | "rename":
                return {"terms": (self.word(),)}
            case "define":
                terms = (self.word(),)
                self.need(["as"])
                return {"terms": terms, "step": self.step()}
            case "watch" | "add":
                return {"step": self.step()}
            case "pick":
                return {"number": self.whole_number()}
        if verb not in names.LONE_VERBS:
            raise RequestSyntaxError(f"there is no step {verb[:40]!r}")
        return {}

    def aspect(self) -> Term:
        return self.word(names.ASPECTS, "an aspect")

    def clauses(self) -> dict[str, Any]:
        readers: dict[str, tuple[str, Callable[[], object]]] = {
            "of": ("of", self.term),
            "by": ("by", lambda: self.several(self.term)),
            "where": ("where", self.filters),
            "within": ("within", self.filters),
            "during": ("period", self.period),
            "vs": ("versus", self.other_period),
            "having": ("having", self.filters),
        }
        found = {key: read() for keyword, (key, read) in readers.items() if self.take(keyword)}
        if end := self.take("top", "bottom", "ends"):
            found["rank"] = self.rank(end)
        return found | ({"format": self.need(names.FORMATS)} if self.take("as") else {})

    def rank(self, end: Any) -> Rank:
        limit: Any = self.whole_number() or self.need(["few", "all"], "a number, few or all")
        by = self.term() if self.take("by") else None
        skip = self.whole_number() if self.take("skip") else 0
        return Rank(end=end, limit=limit, by=by, skip=skip, each=bool(self.take("each")))

    def term(self) -> Term:
        term = self.simple_term()
        if name := self.take("per", "/"):
            return Term(name=name, of=(term, self.simple_term()))
        return term

    def simple_term(self) -> Term:
        if not (name := self.take(*names.AGGREGATES, "change")):
            return self.word(_TERMS, "a measure, a field or quoted words")
        self.need(["("])
        inner = self.nested(self.term)
        self.need([")"])
        return Term(name=name, of=(inner,))

    def filters(self) -> tuple[Filter, ...]:
        return self.several(self.alternatives, "and")

    def alternatives(self) -> Filter:
        first = self.filter()
        if op := self.take("or", "vs"):
            return Filter(op=op, filters=(first, *self.several(self.filter, op)))
        return first

    def filter(self) -> Filter:
        if self.take("not"):
            return Filter(op="not", filters=(self.nested(self.filter),))
        if state := self.take(*names.STATES):
            return Filter(op="state", term=Term(name=state))
        if self.take("that"):
            return Filter(op="that", number=str(self.whole_number() or ""))
        term = None if self.next in ("with", "without") else self.term()
        if op := self.take("with", "without"):
            self.need(["("])
            filters = () if self.next == "during" else self.nested(self.filters)
            period = self.period() if self.take("during") else ""
            self.need([")"])
            return Filter(op=op, term=term, filters=filters, period=period)
        if op := self.take(*names.COMPARISONS, "contains", "starts"):
            if number := self.number():
                return Filter(op=op, term=term, number=number)
            return Filter(
                op=op, term=term, value=Term(name="average") if self.take("average") else self.term()
            )
        if self.take("missing"):
            return Filter(op="missing", term=term)
        return self.dated(term) or Filter(op="is", term=term)

    def dated(self, term: Term | None) -> Filter | None:
        """At the end of the filters, `"hired" during 2024` looks like a value and the step's period."""
        start = self.at
        if term and self.take("during"):
            period = self.period()
            if term.name in ("cohort", "date") or self.next in ("and", "or", "during", "within"):
                return Filter(op="during", term=term, period=period)
        self.at = start
        return None

    def period(self) -> str:
        for end in range(min(len(self.tokens), self.at + 20), self.at, -1):
            if _PERIOD.fullmatch(text := " ".join(self.tokens[self.at : end])):
                self.at = end
                return text
        raise self.expected("a period")

    def other_period(self) -> str:
        if self.take("year"):
            return f"year {self.need(['before'])}"
        return self.take("previous", "earlier") or self.period()
