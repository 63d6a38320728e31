"""Works out whether a computed value is a percentage or an amount in the shop's currency."""

from sqlglot import exp

from data.catalogue.measures import CURRENCY, Measure, definitions
from data.money import is_money, mixed_currency
from data.schema import Column, Schema
from tools.formats import PERCENT
from tools.sql.currencies import currency_of
from tools.sql.sources import ref_of

_KEEPS_UNIT = (
    *(exp.Sum, exp.Avg, exp.Median, exp.Min, exp.Max, exp.AnyValue),
    *(exp.Filter, exp.Round, exp.Cast, exp.Paren, exp.Coalesce, exp.Abs, exp.Neg),
)


def unit_of(schema: Schema, node: exp.Expr | None) -> str:
    """Nothing, where it is in any doubt."""
    if node and "unit" in node.meta:
        return measure_unit(schema, definitions(schema).measures[node.meta["measure"]])
    if ref := ref_of(node):
        column = ref.output.column
        return _column_unit(schema, column) if column else unit_of(schema, ref.output.expression)
    if isinstance(node, _KEEPS_UNIT):
        return unit_of(schema, node.this)
    if not isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div):
        return ""
    left, right = unit_of(schema, node.left), unit_of(schema, node.right)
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
