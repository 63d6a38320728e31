"""Works out each result column's title and unit, and whether it is a figure."""

import re

from sqlglot import exp

from data.catalogue.measures import CURRENCY, Measure, definitions
from data.money import is_money, mixed_currency
from data.schema import Column, Schema
from tools.formats import PERCENT
from tools.result import Heading, is_verbatim
from tools.sql.aggregates import PICKS_A_VALUE, aggregates_in
from tools.sql.currencies import currency_of
from tools.sql.phrases import phrase
from tools.sql.sources import Output, column_of, reads_of, ref_of

_KEEPS_UNIT = (
    *(exp.Sum, exp.Avg, exp.Median, exp.Min, exp.Max, exp.AnyValue),
    *(exp.Filter, exp.Round, exp.Cast, exp.Paren, exp.Coalesce, exp.Abs, exp.Neg),
)


def heading_of(schema: Schema, output: Output) -> Heading:
    core = output.expression
    while core and "measure" not in core.meta:
        if isinstance(core, (*PICKS_A_VALUE, exp.Mode, exp.Cast, exp.Paren, exp.Coalesce)):
            core = core.this
        elif (ref := ref_of(core)) and ref.output.expression:
            core = ref.output.expression
        else:
            break
    verbatim = isinstance(core, exp.Year | exp.Extract | exp.YearOfWeek) or is_verbatim(column_of(core))
    is_a_measure = core and "measure" in core.meta
    figure = bool(is_a_measure or (output.expression and aggregates_in(output.expression)))
    unit = _unit(schema, output.expression)
    is_customer = output.column is not None and output.column == schema.catalogue.roles.get("customer")
    reads = tuple(reads_of(output))
    return Heading(title_of(output), output.column, reads, verbatim, figure, unit, is_customer)


def title_of(output: Output) -> str:
    """The column's name or, where that is a measure's, a formula or a letter or two, what it computes."""
    name, computed = output.name, output.expression
    is_cryptic = len(name) < 3 or (output.column is None and re.search(r"[(+*]| [-/] ", name))
    return phrase(computed) if computed and (is_cryptic or name == computed.meta.get("measure")) else name


def _unit(schema: Schema, node: exp.Expr | None) -> str:
    """The shop's currency, "%" or "days". Empty where the unit is in any doubt."""
    if node and "unit" in node.meta:
        return measure_unit(schema, definitions(schema).measures[node.meta["measure"]])
    if ref := ref_of(node):
        column = ref.output.column
        return _column_unit(schema, column) if column else _unit(schema, ref.output.expression)
    if isinstance(node, _KEEPS_UNIT):
        return _unit(schema, node.this)
    if not isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div):
        return ""
    left, right = _unit(schema, node.left), _unit(schema, node.right)
    if isinstance(node, exp.Add | exp.Sub):
        return left if left == right else ""
    if isinstance(node, exp.Div):
        if "measure" in node.right.meta:
            return "" if node.right.meta["unit"] else left
        return left if node.right.find(exp.Count) and not node.right.find(exp.Sum, exp.Avg) else ""
    money = [unit for unit in (left, right) if unit and unit != PERCENT]
    is_scaled = any(isinstance(side, exp.Literal) for side in (node.left, node.right))  # perhaps converted
    return money[0] if len(money) == 1 and not is_scaled else ""


def measure_unit(schema: Schema, measure: Measure) -> str:
    if measure.unit != CURRENCY:
        return measure.unit
    return "" if currency_of(schema, measure) else schema.currency or ""


def _column_unit(schema: Schema, column: Column) -> str:
    if column.percent:
        return PERCENT
    return schema.currency or "" if is_money(column) and not mixed_currency(schema, column.table) else ""
