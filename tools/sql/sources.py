"""The things that a SELECT reads from, and what each column reference was found to mean."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

from data.names import singular, words
from data.schema import EXACT_ROWS, Column, Schema, Table
from data.vocabulary import id_stem, names_an_id
from tools.sql.errors import QueryError, nearest

ROW = "__row"  # numbers the rows of a source, so that one repeated by a join is still one row


@dataclass(frozen=True)
class Output:
    """A column of a table or of a query's result."""

    name: str
    column: Column | None = None  # the shop's column, where it is passed on unchanged
    expression: exp.Expr | None = None  # how a query computed it, before any rewriting
    repeated: bool = False  # a join has repeated its values, so that their sum would be wrong
    title: str = ""  # for a sentence, where the name alone is not clear: "Track Name"
    once_per: str | None = None  # the id over whose rows this value repeats, in a file of lines
    stacked: tuple["Output", ...] = ()  # the later sides of a UNION


@dataclass(frozen=True)
class Shape:
    """The columns and the keys of a table or of a query's result."""

    outputs: tuple[Output, ...]
    keys: tuple[frozenset[str], ...] = ()  # sets of lower-case names that identify a row


@dataclass(eq=False)
class Source:
    name: str  # what the query calls it
    alias: str  # what the compiled SQL calls it: unique in the whole query
    shape: Shape
    table: Table | None = None
    node: exp.Expr | None = None  # the compiled relation, for all but the shop's tables
    used: dict[str, Column] = field(default_factory=dict)
    merged: set[str] = field(default_factory=set)  # columns that USING folded into an earlier source's
    numbered: bool = False

    def find(self, name: str) -> Output | None:
        return next((output for output in self.shape.outputs if output.name.lower() == name.lower()), None)

    def refer(self, output: Output) -> exp.Column:
        if self.table and output.column:
            self.used[output.name] = output.column
        node = exp.column(output.name, self.alias, quoted=True)
        node.meta["ref"] = Ref(self, output)
        return node

    def column(self, name: str) -> exp.Column:
        return self.refer(self.find(name) or Output(name))

    def row(self) -> exp.Column:
        """What identifies a row of this source. It is NULL where an outer join found none."""
        key = self.find(self.table.key) if self.table and self.table.key else None
        if key and key.column and self.table and key.column.distinct == self.table.rows:
            return self.refer(key)
        self.numbered = True
        return self.column(ROW)


@dataclass(frozen=True)
class Ref:
    source: Source
    output: Output

    def __deepcopy__(self, memo: dict[int, Any]) -> "Ref":
        return self  # copies of a column node must still point at the same source


def present(source: Source) -> exp.Expr:
    return source.row().is_(exp.null()).not_()


def ref_of(node: exp.Expr | None) -> Ref | None:
    return node.meta.get("ref") if isinstance(node, exp.Column) else None


def column_of(node: exp.Expr | None) -> Column | None:
    ref = ref_of(node.unnest() if isinstance(node, exp.Paren) else node)
    return ref.output.column if ref else None


def refs_in(*nodes: exp.Expr | None) -> list[Ref]:
    return [ref for node in nodes if node for part in node.walk() if (ref := ref_of(part))]


def reads_of(output: Output) -> list[Column]:
    """The shop's columns that an output is computed from, through any subqueries."""
    if output.column:
        return [output.column]
    inputs = [*(ref.output for ref in refs_in(output.expression)), *output.stacked]
    return list(dict.fromkeys(column for earlier in inputs for column in reads_of(earlier)))


def columns_in(*nodes: exp.Expr | None) -> list[Column]:
    return [column for ref in refs_in(*nodes) for column in reads_of(ref.output)]


def own_nodes(root: exp.Expr) -> Iterator[exp.Expr]:
    """The nodes under a root, down to and including its subqueries but not their insides."""
    return root.walk(bfs=False, prune=lambda node: node is not root and is_query(node))


def clause_of(node: exp.Expr) -> exp.Expr:
    """The clause or selected item of its SELECT that a node is in."""
    while node.parent and not isinstance(node.parent, exp.Select):
        node = node.parent
    return node


def is_query(node: exp.Expr) -> bool:
    return isinstance(node, exp.Select | exp.SetOperation)


def conjuncts(condition: exp.Expr | None) -> list[exp.Expr]:
    if (
        isinstance(condition, exp.Where | exp.Having | exp.Qualify | exp.Paren)
        and "label" not in condition.meta
    ):
        return conjuncts(condition.this)
    if isinstance(condition, exp.And):
        return conjuncts(condition.left) + conjuncts(condition.right)
    return [condition] if condition else []


def conditions_of(select: exp.Select) -> list[exp.Expr]:
    return [test for key in ("where", "having", "qualify") for test in conjuncts(select.args.get(key))]


def chosen_values(select: exp.Select) -> Iterator[tuple[Column, list[str]]]:
    """Each column that WHERE keeps to listed values, as in Country = 'France', with those values."""
    for test in conjuncts(select.args.get("where")):
        if isinstance(test, exp.EQ | exp.In) and (column := column_of(test.this)):
            values = test.expressions or [test.expression]
            if all(isinstance(value, exp.Literal) for value in values):
                yield column, [value.name for value in values]


def is_unique(table: Table, column: Column) -> bool:
    counted_exactly = table.rows <= EXACT_ROWS or names_an_id(column.name)
    return column.sql is None and counted_exactly and column.distinct + column.nulls == table.rows


def _once_per(schema: Schema, column: Column) -> str | None:
    """The order id, if a column is that id or an order's amount, date or flag, repeated on each line."""
    orders = schema.orders
    if orders and orders.table == column.table and orders.id != schema.tables[orders.table].key:
        names = (column.name, (column.sql or "").replace('"', "").removeprefix(f"{column.table}."))
        if orders.id in names:
            return orders.id
    return column.once_per if column.role in ("measure", "date", "flag") else None


def table_shape(schema: Schema, table: Table) -> Shape:
    unique = (column for column in (*table.columns, *table.derived) if is_unique(table, column))
    elsewhere = {column.name.lower() for column in schema.columns if column.table != table.name}

    def title(column: Column) -> str:
        names_its_subject = words(table.name)[-1:] == words(column.name)[:1] or (
            column.role == "id" and id_stem(column.name)
        )
        unclear = column.name.lower() in elsewhere and not names_its_subject
        return f"{singular(table.title)} {column.name}" if unclear else ""

    return Shape(
        tuple(
            Output(column.name, column, title=title(column), once_per=_once_per(schema, column))
            for column in (*table.columns, *table.derived)
        ),
        tuple(frozenset({column.name.lower()}) for column in unique),
    )


def find_table(schema: Schema, name: str) -> Table | None:
    for unreadable, reason in schema.unreadable.items():
        if unreadable.lower() == name.lower():
            raise QueryError(f"The table {unreadable} is not available. {reason}")
    return next((table for table in schema.tables.values() if table.name.lower() == name.lower()), None)


def unknown_table(schema: Schema, name: str, others: list[str]) -> QueryError:
    choices = nearest(name, dict.fromkeys([*others, *schema.own_tables]), 12)
    return QueryError(f"There is no table {name}. Choose from: {choices}.")
