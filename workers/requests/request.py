"""One step of what a message asks. It names nothing of a shop yet: quoted words are linked later."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

Part = TypeVar("Part", bound=BaseModel)


class Term(BaseModel, frozen=True):
    """A measure or a field: a built-in `name`, quoted `words`, or `name` applied to other terms."""

    name: str = ""
    words: str = ""
    of: tuple["Term", ...] = ()

    def __str__(self) -> str:
        if self.name in ("per", "/"):
            return f"{self.of[0]} {self.name} {self.of[1]}"
        return f"{self.name}({self.of[0]})" if self.of else self.name or f'"{self.words}"'


class Filter(BaseModel, frozen=True):
    """A test of rows, or of totals. `not`, `or`, `vs`, `with` and `without` hold other filters."""

    op: str  # also: is, a comparison, contains, starts, missing, during, state, that
    term: Term | None = None
    value: Term | None = None  # what the term is compared with, unless that is a number
    number: str = ""
    filters: tuple["Filter", ...] = ()
    period: str = ""

    def __str__(self) -> str:
        match self.op:
            case "is" | "state":
                return str(self.term)
            case "not":
                return f"not {self.filters[0]}"
            case "or" | "vs":
                return _joined(self.filters, f" {self.op} ")
            case "with" | "without":
                inside = _spaced(_joined(self.filters, " and "), during=self.period)
                return _spaced(self.term, f"{self.op}({inside})")
        return _spaced(self.term, self.op, self.value, self.number, self.period)


class Rank(BaseModel, frozen=True):
    end: Literal["top", "bottom", "ends"]
    limit: int | Literal["few", "all"] = "few"
    by: Term | None = None
    skip: int = 0
    each: bool = False  # within each value of the first group

    def __str__(self) -> str:
        return _spaced(_spaced(self.end, self.limit, by=self.by, skip=self.skip), "each" * self.each)


class Request(BaseModel, frozen=True):
    verb: str
    kind: str = ""  # the verb's own keyword: `bad` themes, the `latest` order, `more` docs, a `chart`
    terms: tuple[Term, ...] = ()  # what is shown or listed; an order's ids; the words that a verb quotes
    number: int = 0  # the option picked, or the place of `that` order
    of: Term | None = None
    by: tuple[Term, ...] = ()
    where: tuple[Filter, ...] = ()
    within: tuple[Filter, ...] = ()
    period: str = ""  # in the language's own words, such as "nov to dec 2026"
    versus: str = ""
    having: tuple[Filter, ...] = ()
    rank: Rank | None = None
    aspects: tuple[Term, ...] = ()
    format: str = ""
    step: "Request | None" = None  # what is defined, watched or added
    said: str = ""  # the message that it was read from, whose other words may settle a link
    knows_shop: bool = False  # a model that saw the shop's columns wrote it

    def __str__(self) -> str:
        query = _spaced(
            *(self.verb, self.kind, _joined(self.terms), self.number),
            of=self.of,
            by=_joined(self.by),
            where=_joined(self.where, " and "),
            within=_joined(self.within, " and "),
            during=self.period,
            vs=self.versus,
            having=_joined(self.having, " and "),
        )
        asked = _spaced(query, self.rank, ask=_joined(self.aspects), as_=self.format)
        return _spaced(asked, as_=self.step) if self.verb == "define" else _spaced(asked, self.step)

    def but(self, **changes: object) -> "Request":
        return self.model_copy(update=changes)


def written(requests: Sequence[Request]) -> str:
    return _joined(requests, " ; ")


def parts_of(node: BaseModel) -> Iterator[BaseModel]:
    """The node, and every term, filter, rank and request inside it."""
    yield node
    for value in vars(node).values():
        for part in value if isinstance(value, tuple) else (value,):
            if isinstance(part, BaseModel):
                yield from parts_of(part)


def rewritten(node: Part, old: BaseModel, new: BaseModel) -> Part:
    """The node, with one part replaced wherever it stands."""

    def swap(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(swap, value))
        return new if value == old else rewritten(value, old, new) if isinstance(value, BaseModel) else value

    return node.model_copy(update={key: swap(value) for key, value in vars(node).items()})


def _joined(parts: Sequence[object], separator: str = ", ") -> str:
    return separator.join(map(str, parts))


def _spaced(*parts: object, **clauses: object) -> str:
    """The parts that are given, then each clause that is given, after its keyword."""
    named = (f"{keyword.rstrip('_')} {content}" for keyword, content in clauses.items() if content)
    return " ".join(str(part) for part in (*parts, *named) if part)
