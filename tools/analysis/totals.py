"""Words figures that have no groups: one total, several, a share, or a comparison."""

import re
from collections.abc import Sequence
from dataclasses import replace

from data.catalogue.measures import PRODUCT_GROUPS
from data.names import singular
from tools.analysis.query import Figure, Query
from tools.evidence import Cell, is_number
from tools.formats import PERCENT, capitalised, change, listed, percent, spaced

Values = tuple[Figure, Sequence[Cell]]  # a figure, and a row's cells for the columns that `columns_of` gives

_AGGREGATES = ("average", "highest", "lowest", "median", "earliest", "latest")
_UNCOUNTABLE = ("stock", "profit", "tax", "shipping")
_OF_A_PRODUCT = ("sales", "gross_sales", "net_sales", "units", "returns", "stock", "price", "cost", "reviews")
_OF_A_CUSTOMER = {"sales": "to", "net_sales": "to", "units": "to", "orders": "from", "refunds": "to"}
# How a number of units is stated: for a period, and up to now.
_UNITS = {
    "units": ("we sold {}", "we have sold {}"),
    "returns": ("customers returned {}", "customers have returned {}"),
    "stock": ("we have {} in stock",) * 2,
}


def amount(figure: Figure, value: str) -> str:
    """A figure with its name: "70 orders", "sales of $5.00", "an average rating of 4.2"."""
    if figure.counts:
        return f"{value} {' '.join(map(singular, figure.label.split())) if value == '1' else figure.label}"
    if figure.label == "stock":
        return f"{value} in stock"
    article = "an" if figure.label[0] in "aeiou" else "a"
    return spaced(article * (_noun(figure) != figure.label), figure.label, "of", value)


def scope_of(query: Query, figure: Figure) -> str:
    """The query's scope with the preposition that the figure takes: sales of a product, to a customer."""
    kind = _first_kind(query)
    word = "of" if kind in ("product", "variant", "sku") and figure.measure in _OF_A_PRODUCT else "for"
    word = _OF_A_CUSTOMER.get(figure.measure, word) if kind == "customer" else word
    return re.sub("^for ", f"{word} ", query.scope)


def is_of_goods(query: Query) -> bool:
    return _first_kind(query) in PRODUCT_GROUPS


def _first_kind(query: Query) -> str:
    """The kind of the first thing that a filter names, such as "product"."""
    first = next((condition for condition in query.conditions if condition.label), None)
    return first.subjects[0].field if first and first.subjects else ""


def stated(query: Query, figure: Figure, cell: Cell) -> str:
    """One figure as a clause."""
    value, scope, is_past = figure.show(cell), scope_of(query, figure), bool(query.period)
    is_running_total = not is_past and _adds_up(query, figure)
    if figure.measure in _UNITS and (figure.counts or figure.label == "stock"):
        scope = re.sub("^for ", "of ", scope) if is_of_goods(query) else scope
        units = spaced(value, "unit" if value == "1" else "units", scope)
        return _UNITS[figure.measure][not is_past].format(units)
    if figure.label == "customers" and scope.startswith("for ") and is_of_goods(query):
        return spaced(amount(figure, value), "bought", scope.removeprefix("for "))
    if figure.counts:
        verb = ("has been", "have been")[value != "1"] if is_running_total else be(query, value != "1")
        return spaced("there", verb, amount(figure, "no" if value == "0" else value), scope)
    if figure.measure and figure.label == "days of stock":
        pace = f"at the pace of sales {query.period.phrase}" if query.period else "at the last 30 days' pace"
        return spaced("the stock", replace(query, period=None).scope, "will last about", value, pace)
    if each := re.fullmatch(r"average (\w+s) per (\w+)", figure.label):
        return spaced(each[1], scope, "averaged" if is_past else "average", value, "per", each[2])
    verb = "came to" if figure.unit == "currency" and is_running_total else be(query, _is_plural(figure))
    return spaced(_noun(figure), scope, verb, value)


def against(figure: Figure, now: Cell, before: Cell, when: str = "") -> str:
    """How a figure has moved, to follow its value: "up $5.00 (25%) from $20.00 in May"."""
    earlier = spaced(figure.show(before), re.sub("^from ", "for ", when))
    if not (is_number(now) and is_number(before)):
        return f"against {earlier}"
    if now == before:
        return spaced("the same as", when) if when else "unchanged"
    direction, _, size = change(now, before, figure.unit).partition(" ")
    if figure.unit == PERCENT:
        return f"{direction} {size} from {earlier}"
    if not now:
        return f"{direction} from {earlier}"
    relative = f"({size})" if size and figure.measure != "rating" else ""  # a star scale has no zero
    return spaced(direction, figure.show(abs(now - before)) * bool(before), relative, "from", earlier)


def totals(query: Query, values: Sequence[Values]) -> str:
    if query.versus and values[1:]:
        bare = replace(query, conditions=(), date_label="")
        said = "; ".join(f"{stated(bare, f, now)}, {against(f, now, was)}" for f, (now, was, _) in values)
        said = said.replace(f" {bare.scope}", "")
        return capitalised(f"{query.scope}, against {query.versus.name}, {said}.")
    if query.sides or query.share or query.versus:
        word = _sides if query.sides else _share if query.share else _compared
        return " ".join(capitalised(f"{word(query, *pair)}.") for pair in values)
    if len(values) == 1:
        return capitalised(f"{stated(query, values[0][0], values[0][1][0])}.")
    if all(figure.counts for figure in query.figures):
        said = f"there {be(query)} {amounts(values)}"
    elif all(figure.dated and not figure.over for figure in query.figures):
        said = f"we {'had' if query.period else 'have had'} {amounts(values)}"
    else:
        said = listed([f"{_noun(f)} {be(query, _is_plural(f))} {f.show(cells[0])}" for f, cells in values])
    return capitalised(f"{query.scope}, {said}." if query.scope else f"{said}.")


def amounts(values: Sequence[Values]) -> str:
    return listed([amount(figure, figure.show(cells[0])) for figure, cells in values])


def be(query: Query, plural: bool = True) -> str:
    """The verb "to be", in the past tense if the query has a period."""
    return (("is", "are"), ("was", "were"))[bool(query.period)][plural]


def _compared(query: Query, figure: Figure, cells: Sequence[Cell]) -> str:
    """No rise or fall is claimed where the data lacks part of a period."""
    assert query.versus
    now, before, _ = cells
    if query.span and not all(period.is_covered_by(query.span) for period in query.periods):
        moved = f"against {figure.show(before)} {query.versus.phrase}{_difference(figure, cells)}"
    else:
        moved = against(figure, now, before, query.versus.phrase)
    return f"{stated(query, figure, now)}, {moved}"


def _sides(query: Query, figure: Figure, cells: Sequence[Cell]) -> str:
    said = [spaced(figure.show(cell), side.label) for side, cell in zip(query.sides, cells, strict=True)]
    if query.period and query.sides[-1].label == query.period.phrase:  # the parts of a period, then all of it
        return f"{stated(query, figure, cells[-1])}: {listed(said[:-1])}"
    wider = [c for c in query.conditions if not all(side.name in c.name for side in query.sides)]
    scope = scope_of(replace(query, conditions=tuple(wider)), figure)
    subject = spaced(_noun(figure), scope, be(query, _is_plural(figure)))
    if len(cells) != 2 or not (is_number(cells[0]) and is_number(cells[1])) or cells[0] == cells[1]:
        return f"{subject} {listed(said)}"
    if figure.measure == "units":
        subject = spaced("we sold more units", scope)
    elif figure.counts:
        subject = spaced("there", be(query), "more", figure.label, scope)
    else:
        subject += " higher"
    order = (0, 1) if cells[0] > cells[1] else (1, 0)
    higher, lower = (f"{query.sides[at].label} ({figure.show(cells[at])})" for at in order)
    return f"{subject} {higher} than {lower}{_difference(figure, cells)}"


def _difference(figure: Figure, cells: Sequence[Cell]) -> str:
    if not (is_number(cells[0]) and is_number(cells[1])):
        return ""
    return f", a difference of {figure.show(abs(cells[0] - cells[1])).replace(PERCENT, ' points')}"


def _share(query: Query, figure: Figure, cells: Sequence[Cell]) -> str:
    part, whole, share = cells
    if not is_number(share):
        return stated(query, figure, whole)
    own = scope_of(replace(query, conditions=query.share or (), period=None), figure)
    verb = "made up" if query.period else "make up" if _is_plural(figure) else "makes up"
    said = spaced(figure.label, own, verb, percent(share), "of all", figure.label, scope_of(query, figure))
    return f"{said}: {figure.show(part)} of {figure.show(whole)}"


def _adds_up(query: Query, figure: Figure) -> bool:
    """Whether a figure grows over time, as sales do. Customers, averages and orders in some state do not."""
    is_a_state = query.reads_status or any(not c.subjects and not c.shown for c in query.conditions)
    is_a_level = figure.over or re.search(" per |average|customers|owed", figure.label)
    return figure.dated and not (is_a_state or is_a_level)


def _is_plural(figure: Figure) -> bool:
    head = figure.label.partition(" per ")[0].partition(" of ")[0].split()
    return head[0] not in _AGGREGATES and any(singular(word) != word for word in (head[0], head[-1]))


def _noun(figure: Figure) -> str:
    is_bare = _is_plural(figure) or figure.label.split()[0] == figure.measure in _UNCOUNTABLE
    return figure.label if is_bare else f"the {figure.label}"
