"""A number that a model puts into a result must come from somewhere: code would else compute its guess."""

import re

from sqlglot import exp

from tools.sql.errors import QueryError
from tools.sql.guard import parse_select

UNITS = {0, 1, 2, 7, 12, 24, 30, 52, 60, 100, 365, 365.25, 1000, 3600, 10_000, 86_400, 1_000_000}
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div)


def refuse_invented(sql: str, given: str) -> None:
    """Raises QueryError for a selected or calculated number that is neither a unit nor in `given`."""
    known = {float(number.replace(",", "")) for number in _NUMBER.findall(given)}
    shares = {round(base + sign * n / 100, 9) for n in known for base, sign in ((0, 1), (1, 1), (1, -1))}
    for literal in parse_select(sql).find_all(exp.Literal):
        if (
            literal.is_number
            and _becomes_a_figure(literal)
            and float(literal.name) not in UNITS | known | shares
        ):
            raise QueryError("The query uses a number that neither the question nor the shop's data gives.")


def _becomes_a_figure(node: exp.Expr) -> bool:
    """Thresholds, limits and a function's options only choose rows or shape a value."""
    while isinstance(node.parent, exp.Alias | exp.Paren | exp.Neg | exp.Cast):
        node = node.parent
    if isinstance(node.parent, _ARITHMETIC):
        return isinstance(node.find_ancestor(exp.Predicate, exp.Select), exp.Select)
    return isinstance(node.parent, exp.Select)
