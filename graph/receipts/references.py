"""Fills in what a model writes in braces: cells, verdicts and arithmetic. The model never copies or adds."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from datetime import date, timedelta
from decimal import Decimal

from graph.previews import PREVIEW_ROWS, verdict_of, without_verdict
from graph.receipts.facts import Facts, mentions
from graph.receipts.figures import Number
from tools.evidence import Cell, is_number
from tools.formats import DAYS, PERCENT, day, figure, money, percent
from workers.invented_numbers import UNITS

REFERENCE = re.compile(r"\{([^{}]{1,200})\}")
YES_AND_NO = {
    **{"en": "Yes No", "de": "Ja Nein", "fr": "Oui Non", "es": "Sí No", "it": "Sì No", "pt": "Sim Não"},
    **{"nl": "Ja Nee", "ko": "네 아니요", "zh": "是的 不", "ja": "はい いいえ"},
}
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_ROUNDINGS: dict[str, Callable[[float], float]] = {"abs": abs, "ceil": math.ceil, "floor": math.floor}
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DATE_UNIT = "date"
# A closing % asks for a percentage, and one inside a sum belongs to its number.
_TIMES_100 = re.compile(r"\* ?100 ?%$")
_RATE = re.compile(r"(?<![\w.])\d+(?:\.\d+)?%(?=.)|(?:(?<=\*)|(?<=\* ))\d+(?:\.\d+)?%$")


class BadReference(ValueError):
    """The message tells the model what to mend."""


def yes_or_no(is_yes: bool, language: str) -> str:
    return YES_AND_NO.get(language, YES_AND_NO["en"]).split()[not is_yes]


def fill_reference(reference: str, facts: Mapping[str, Facts], language: str) -> str:
    text = reference.strip()
    if text in facts:
        return without_verdict(facts[text].item)
    mark, _, part = text.partition(".")
    if part == "verdict" and mark in facts and (verdict := verdict_of(facts[mark].item)):
        return yes_or_no(verdict == "yes", language)
    text = _RATE.sub(lambda rate: str(Decimal(rate[0][:-1]) / 100), _TIMES_100.sub(" %", text))
    try:
        formula = _DATE.sub(lambda found: repr(found[0]), text.removesuffix(PERCENT).strip())
        value, unit = _value(node := ast.parse(formula, mode="eval").body, facts)
    except BadReference:
        raise
    except (SyntaxError, ValueError, ArithmeticError):
        raise BadReference(f"{{{reference}}} cannot be worked out") from None
    if unit == _DATE_UNIT:
        return day(str(value)) if language == "en" else str(value)
    if not is_number(value):
        return figure(value)
    if isinstance(node, ast.Constant):  # such as a year, which takes no comma
        return reference.strip()
    if (
        isinstance(node, ast.Attribute)
        and isinstance(value, int)
        and not unit
        and text == f"{mark}.{node.attr}"
        and mentions(facts[mark].item.text, str(value))
    ):
        return str(value)  # as code wrote it, which knows a year or an id from an amount
    if not math.isfinite(value):
        raise BadReference(f"{{{reference}}} is no number")
    if text.endswith(PERCENT) or unit == PERCENT:
        return percent(value)
    return figure(value) if unit in ("", DAYS) else money(value, unit)


def _value(node: ast.expr, facts: Mapping[str, Facts]) -> tuple[Cell, str]:
    """The value of a formula, and its unit."""
    match node:
        case ast.Attribute(value=ast.Name(id=mark), attr=cell) if mark in facts:
            return _cell(facts[mark], cell)
        case ast.Constant(value=int(number) | float(number)):
            given = Decimal(str(number))
            shares = (Number(share * 100, percent=True) for share in (given, abs(1 - given)) if 0 < given < 2)
            held = (Number(given), *shares)  # 0.1, 0.9 and 1.1 all come of 10%
            if number not in UNITS and not any(each.has_number(held) for each in facts.values()):
                raise BadReference(f"{number} is not in the evidence")
            return number, ""
        case ast.Constant(value=str(text)) if _DATE.fullmatch(text):
            when = date.fromisoformat(text)
            if not any(each.has_date((None, when.month, when.day)) for each in facts.values()):
                raise BadReference(f"{text} is not in the evidence")
            return text, _DATE_UNIT
        case ast.Call(func=ast.Name(id=name), args=[inner]) if name in _ROUNDINGS:
            number, unit = _number(inner, facts)
            return _ROUNDINGS[name](number), unit
        case ast.UnaryOp(op=ast.USub(), operand=inner):
            number, unit = _number(inner, facts)
            return -number, unit
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _worked_out(op, *_value(left, facts), *_value(right, facts))
    raise BadReference(f"{ast.unparse(node)} is no cell, verdict or sum of the evidence")


def _worked_out(op: ast.operator, a: Cell, first: str, b: Cell, second: str) -> tuple[Cell, str]:
    apply, is_sum = _OPERATORS[type(op)], isinstance(op, ast.Add | ast.Sub)
    if is_number(a) and is_number(b):
        # A ratio of like amounts has no unit, and a percentage of an amount keeps the amount's.
        scaled = "" if first == second else "".join({first, second} - {PERCENT, DAYS})
        return round(apply(a, b), 9), (first or second) if is_sum else scaled
    start = date.fromisoformat(str(a)[:10])
    if is_sum and is_number(b):
        return apply(start, timedelta(days=b)).isoformat(), _DATE_UNIT
    if isinstance(op, ast.Sub):
        return (start - date.fromisoformat(str(b)[:10])).days, ""
    raise ValueError(op)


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
