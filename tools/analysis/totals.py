"""Figures that have no groups, as sentences: one total, several, a share, or a comparison."""

import re
from collections.abc import Sequence
from dataclasses import replace

from data.catalogue.measures import PRODUCT_GROUPS
from data.names import singular
from tools import formats
from tools.analysis.query import Figure, Query
from tools.evidence import Cell, is_number
from tools.formats import capitalised, listed, spaced

_AGGREGATES = ("average", "highest", "lowest", "median", "earliest", "latest")
_UNCOUNTABLE = ("stock", "profit", "tax", "shipping")
_OF_A_PRODUCT = ("sales", "gross_sales", "net_sales", "units", "returns", "stock", "price", "cost", "reviews")
_OF_A_CUSTOMER = {"sales": "to", "net_sales": "to", "units": "to", "orders": "from", "refunds": "to"}
# In the past, and up to now.
_UNITS = {
    "units": ("we sold {}", "we have sold {}"),
    "returns": ("customers returned {}", "customers have returned {}"),
    "stock": ("we have {} in stock",) * 2,
}


def shown(figure: Figure, cell: Cell, currency: str | None) -> str:
    return "none" if cell is None else formats.figure(cell, figure.unit, currency)


def amount(figure: Figure, value: str) -> str:
    """A figure with its name: "70 orders", "sales of $5.00", "an average rating of 4.2"."""
    if figure.counts:
        return f"{value} {' '.join(map(singular, figure.label.split())) if value == '1' else figure.label}"
    if figure.label == "stock":
        return f"{value} in stock"
    article = "an" if figure.label[0] in "aeiou" else "a"
    return spaced(article * (_noun(figure) != figure.label), figure.label, "of", value)


def scope_of(query: Query, figure: Figure) -> str:
    """With the preposition that the figure takes: sales of a product, sales to a customer."""
    kind = _kind(query)
    word = "of" if kind in ("product", "variant", "sku") and figure.measure in _OF_A_PRODUCT else "for"
    word = _OF_A_CUSTOMER.get(figure.measure, word) if kind == "customer" else word
    return re.sub("^for ", f"{word} ", query.scope)


def is_of_goods(query: Query) -> bool:
    return _kind(query) in PRODUCT_GROUPS


def _kind(query: Query) -> str:
    """Of the first thing that a filter names."""
    first = next((condition for condition in query.conditions if condition.label), None)
    return first.subjects[0].field if first and first.subjects else ""


def stated(query: Query, figure: Figure, value: str) -> str:
    """One figure as a clause."""
    scope, is_past = scope_of(query, figure), bool(query.period)
    if figure.measure in _UNITS and (figure.counts or figure.label == "stock"):
        scope = re.sub("^for ", "of ", scope) if is_of_goods(query) else scope
        units = spaced(value, "unit" if value == "1" else "units", scope)
        return _UNITS[figure.measure][not is_past].format(units)
    if figure.label == "customers" and scope.startswith("for ") and is_of_goods(query):
        return spaced(amount(figure, value), "bought", scope.removeprefix("for "))
    if figure.counts:
        verbs = (
            ("were", "was")
            if is_past
            else ("have been", "has been")
            if _adds_up(query, figure)
            else ("are", "is")
        )
        return spaced("there", verbs[value == "1"], amount(figure, "no" if value == "0" else value), scope)
    if figure.measure and figure.label == "days of stock":
        pace = f"at the pace of sales {query.period.phrase}" if query.period else "at the last 30 days' pace"
        return spaced("the stock", replace(query, period=None).scope, "will last about", value, pace)
    if each := re.fullmatch(r"average (\w+s) per (\w+)", figure.label):
        return spaced(each[1], scope, "averaged" if is_past else "average", value, "per", each[2])
    is_a_sum = figure.unit == "currency" and _adds_up(query, figure) and not is_past
    return spaced(_noun(figure), scope, "came to" if is_a_sum else _verb(query, figure), value)


def against(figure: Figure, now: Cell, before: Cell, when: str, currency: str | None) -> str:
    """ "up $5.00 (25%) from $20.00 in May", to follow the figure itself."""
    earlier = spaced(shown(figure, before, currency), re.sub("^from ", "for ", when))
    if not (is_number(now) and is_number(before)):
        return f"against {earlier}"
    if now == before:
        return spaced("the same as", when) if when else "unchanged"
    direction, _, size = formats.change(now, before, figure.unit).partition(" ")
    gap = shown(figure, abs(now - before), currency)
    if figure.unit == formats.PERCENT:
        return f"{direction} {size} from {earlier}"
    if not now:
        return f"{direction} from {earlier}"
    has_a_zero = size and figure.measure != "rating"  # stars do not
    return spaced(direction, gap * bool(before), f"({size})" if has_a_zero else "", "from", earlier)


def totals(query: Query, cells: Sequence[Sequence[Cell]], currency: str | None) -> str:
    """`cells` holds, for each figure, those that `titles_of` names."""
    pairs = list(zip(query.figures, cells, strict=True))
    if query.versus and pairs[1:]:
        bare = replace(query, conditions=(), date_label="")
        said = "; ".join(
            f"{stated(bare, f, shown(f, now, currency))}, {against(f, now, before, '', currency)}"
            for f, (now, before, _) in pairs
        ).replace(f" {bare.scope}", "")
        return capitalised(f"{query.scope}, against {query.versus.name}, {said}.")
    if query.sides or query.share or query.versus:
        sentence = _sides if query.sides else _share if query.share else _compared
        return " ".join(capitalised(f"{sentence(query, *pair, currency)}.") for pair in pairs)
    values = [(figure, shown(figure, own[0], currency)) for figure, own in pairs]
    if len(values) == 1:
        return capitalised(f"{stated(query, *values[0])}.")
    if all(figure.counts for figure in query.figures):
        said = spaced("there", "were" if query.period else "are", listed([amount(*pair) for pair in values]))
    elif all(figure.dated and not figure.over for figure in query.figures):
        said = spaced("we had" if query.period else "we have had", listed([amount(*pair) for pair in values]))
    else:
        said = listed([f"{_noun(figure)} {_verb(query, figure)} {value}" for figure, value in values])
    return capitalised(f"{query.scope}, {said}." if query.scope else f"{said}.")


def _compared(query: Query, figure: Figure, cells: Sequence[Cell], currency: str | None) -> str:
    assert query.period and query.versus
    now, before, _ = cells
    opening = stated(query, figure, shown(figure, now, currency))
    if query.span and not all(period.is_covered_by(query.span) for period in (query.period, query.versus)):
        earlier = spaced(shown(figure, before, currency), query.versus.phrase)  # no rise or fall is claimed
        return f"{opening}, against {earlier}{_difference(figure, cells, currency)}"
    return f"{opening}, {against(figure, now, before, query.versus.phrase, currency)}"


def _sides(query: Query, figure: Figure, cells: Sequence[Cell], currency: str | None) -> str:
    said = [
        spaced(shown(figure, c, currency), side.label) for side, c in zip(query.sides, cells, strict=True)
    ]
    if query.period and query.sides[-1].label == query.period.phrase:  # the parts of a period, then all of it
        return f"{stated(query, figure, shown(figure, cells[-1], currency))}: {listed(said[:-1])}"
    wider = [c for c in query.conditions if not all(side.name in c.name for side in query.sides)]
    scope = scope_of(replace(query, conditions=tuple(wider)), figure)
    subject = spaced(_noun(figure), scope, _verb(query, figure))
    if len(cells) != 2 or not (is_number(cells[0]) and is_number(cells[1])) or cells[0] == cells[1]:
        return f"{subject} {listed(said)}"
    high, low = (0, 1) if cells[0] > cells[1] else (1, 0)
    if figure.measure == "units":
        subject = spaced("we sold more units", scope)
    elif figure.counts:
        subject = spaced("there", "were" if query.period else "are", "more", figure.label, scope)
    else:
        subject += " higher"
    first, second = (f"{query.sides[at].label} ({shown(figure, cells[at], currency)})" for at in (high, low))
    return f"{subject} {first} than {second}{_difference(figure, cells, currency)}"


def _difference(figure: Figure, cells: Sequence[Cell], currency: str | None) -> str:
    if not (is_number(cells[0]) and is_number(cells[1])):
        return ""
    gap = shown(figure, abs(cells[0] - cells[1]), currency)
    return f", a difference of {gap.replace(formats.PERCENT, ' points')}"


def _share(query: Query, figure: Figure, cells: Sequence[Cell], currency: str | None) -> str:
    own = replace(query, conditions=query.share or (), period=None)
    part, whole = (shown(figure, cell, currency) for cell in cells[:2])
    if not is_number(cells[2]):
        return stated(query, figure, whole)
    verb = "made up" if query.period else "make up" if _is_plural(figure) else "makes up"
    of = spaced(formats.percent(cells[2]), "of all", figure.label, scope_of(query, figure))
    return f"{spaced(figure.label, scope_of(own, figure), verb, of)}: {part} of {whole}"


def _adds_up(query: Query, figure: Figure) -> bool:
    """Over time, as sales do. Customers, averages and orders in some state are as they are today."""
    is_a_state = query.reads_status or any(not c.subjects and not c.shown for c in query.conditions)
    return figure.dated and not (
        is_a_state or figure.over or re.search(" per |average|customers|owed", figure.label)
    )


def _is_plural(figure: Figure) -> bool:
    head = figure.label.partition(" per ")[0].partition(" of ")[0].split()
    return head[0] not in _AGGREGATES and any(singular(word) != word for word in (head[0], head[-1]))


def _noun(figure: Figure) -> str:
    is_bare = _is_plural(figure) or figure.label.split()[0] == figure.measure in _UNCOUNTABLE
    return figure.label if is_bare else f"the {figure.label}"


def _verb(query: Query, figure: Figure) -> str:
    return (("is", "are"), ("was", "were"))[bool(query.period)][_is_plural(figure)]
