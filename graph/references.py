"""Fills in what a model writes in braces: cells, verdicts and arithmetic. The model never copies or adds."""

import ast
import math
import operator
import re
from collections.abc import Mapping
from decimal import Decimal

from graph.facts import Facts
from graph.figures import Number
from graph.previews import PREVIEW_ROWS, verdict_of
from tools.evidence import Cell, is_number
from tools.formats import DAYS, PERCENT, figure, money, percent
from workers.invented_numbers import UNITS

REFERENCE = re.compile(r"\{([^{}]{1,200})\}")
YES_AND_NO = {
    **{"en": "Yes No", "de": "Ja Nein", "fr": "Oui Non", "es": "Sí No", "it": "Sì No", "pt": "Sim Não"},
    **{"nl": "Ja Nee", "ko": "네 아니요", "zh": "是的 不", "ja": "はい いいえ"},
}
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}


class BadReference(ValueError):
    """The message tells the model what to mend."""


def yes_or_no(is_yes: bool, language: str) -> str:
    return YES_AND_NO.get(language, YES_AND_NO["en"]).split()[not is_yes]


def filled(reference: str, facts: Mapping[str, Facts], language: str) -> str:
    text = reference.strip()
    if text in facts:
        return facts[text].item.text.strip()
    mark, _, part = text.partition(".")
    if part == "verdict" and mark in facts and (verdict := verdict_of(facts[mark].item)):
        return yes_or_no(verdict == "yes", language)
    try:
        value, unit = _value(ast.parse(text.removesuffix(PERCENT).strip(), mode="eval").body, facts)
    except BadReference:
        raise
    except (SyntaxError, ValueError, ArithmeticError):
        raise BadReference(f"{{{reference}}} cannot be worked out") from None
    if not is_number(value):
        return figure(value)
    if not math.isfinite(value):
        raise BadReference(f"{{{reference}}} is no number")
    if text.endswith(PERCENT) or unit == PERCENT:
        return percent(value)
    return figure(value) if unit in ("", DAYS) else money(value, unit)


def _value(node: ast.expr, facts: Mapping[str, Facts]) -> tuple[Cell, str]:
    """With its unit."""
    match node:
        case ast.Attribute(value=ast.Name(id=mark), attr=cell) if mark in facts:
            return _cell(facts[mark], cell)
        case ast.Constant(value=int(number) | float(number)):
            held = (Number(Decimal(str(number))),)
            if number not in UNITS and not any(each.has_number(held) for each in facts.values()):
                raise BadReference(f"{number} is not in the evidence")
            return number, ""
        case ast.Call(func=ast.Name(id="abs"), args=[inner]):
            number, unit = _number(inner, facts)
            return abs(number), unit
        case ast.UnaryOp(op=ast.USub(), operand=inner):
            number, unit = _number(inner, facts)
            return -number, unit
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            (a, first), (b, second) = _number(left, facts), _number(right, facts)
            if isinstance(op, ast.Add | ast.Sub):
                unit = first or second
            else:  # a ratio of like things has no unit, and a share of something has that thing's
                unit = "" if first == second else "".join({first, second} - {PERCENT})
            return round(_OPERATORS[type(op)](a, b), 9), unit
    raise BadReference(f"{ast.unparse(node)} is no cell, verdict or sum of the evidence")


def _number(node: ast.expr, facts: Mapping[str, Facts]) -> tuple[float, str]:
    value, unit = _value(node, facts)
    if not is_number(value):
        raise BadReference(f"{ast.unparse(node)} is no number")
    return value, unit


def _cell(facts: Facts, name: str) -> tuple[Cell, str]:
    item, found = facts.item, re.fullmatch(r"([A-Z])([1-9]\d?)", name.upper())
    column, row = (ord(found[1]) - ord("A"), int(found[2]) - 1) if found else (0, PREVIEW_ROWS)
    if row >= len(item.rows[:PREVIEW_ROWS]) or column >= len(item.rows[row]):
        raise BadReference(f"{item.id} has no {name}")
    return item.rows[row][column], item.units[column] if column < len(item.units) else ""
