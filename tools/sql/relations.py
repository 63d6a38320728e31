"""Writes a source as a relation: a table with the fields that the query uses, and row numbers if needed."""

from collections.abc import Iterable

import sqlglot
from sqlglot import exp

from data.schema import Column
from tools.sql.comparisons import adapt
from tools.sql.guard import check_expression
from tools.sql.paths import Step, connect, walk
from tools.sql.scope import Context, Scope
from tools.sql.sources import ROW, Source


def relation(context: Context, source: Source) -> exp.Expr:
    """A source as an item of FROM. Call it last, once the query has referred to all that it needs."""
    fields = [column for column in source.used.values() if column.sql]
    node = source.node or exp.table_(source.table.name if source.table else "", quoted=True)
    if fields:
        node = _with_fields(context, fields).subquery(copy=False)
    if source.numbered:
        number = exp.alias_(exp.Window(this=exp.RowNumber()), ROW, quoted=True)
        node = exp.select("*", number).from_(node, copy=False).subquery(copy=False)
    return aliased(node, source.alias)


def aliased(node: exp.Expr, name: str) -> exp.Expr:
    alias = node.args.get("alias") or exp.TableAlias()
    alias.set("this", exp.to_identifier(name, quoted=True))
    node.set("alias", alias)
    return node


def join_condition(scope: Scope, step: Step) -> exp.EQ:
    """A step's ON condition, with the table that it starts from on the left."""
    many = scope.member(step.join.many).column(step.join.many_column)
    one = scope.member(step.join.one).column(step.join.one_column)
    return exp.EQ(this=many, expression=one) if step.up else exp.EQ(this=one, expression=many)


def _with_fields(context: Context, fields: list[Column]) -> exp.Select:
    table = context.schema.tables[fields[0].table]
    base = context.source(table)
    scope = Scope(context, sources=[base], base=base, members={table.name: base})
    values = [exp.alias_(_expand(scope, field), field.name, quoted=True, copy=False) for field in fields]
    stored = [base.column(column.name) for column in (*table.columns, *table.derived) if column.sql is None]
    steps = walk(connect(context.schema, list(scope.members)), table.name)
    return joined_to(exp.Select(expressions=[*stored, *values]), scope, base, steps)


def joined_to(select: exp.Select, scope: Scope, first: Source, steps: Iterable[Step]) -> exp.Select:
    """Writes a FROM that keeps every row of the first table."""
    links = [(scope.member(step.end), join_condition(scope, step)) for step in steps]
    select.set("from_", exp.From(this=relation(scope.context, first)))
    for source, on in links:
        select.append("joins", exp.Join(this=relation(scope.context, source), side="LEFT", on=on))
    return select


def _expand(scope: Scope, field: Column) -> exp.Expr:
    """The field's value, which is NULL on rows that its `where` leaves out."""
    if not field.derived:
        scope.context.fields[field.name] = field
    text = f"CASE WHEN {field.where} THEN {field.sql} END" if field.where else f"({field.sql})"
    value = sqlglot.parse_one(text, dialect="duckdb")
    check_expression(value)
    for node in list(value.find_all(exp.Column)):
        node.replace(scope.resolve(node))
    adapt(value, scope.context.schema.today)
    return value
