"""Turns the fields of shop.toml into columns: checked, typed, and written out over real columns."""

from collections.abc import Mapping
from dataclasses import replace

import duckdb
import sqlglot
from sqlglot import exp

from data.config import FieldConfig
from data.errors import ShopError
from data.joins import reachable
from data.names import quote, resolve
from data.schema import Clause, Column, Kind, Schema, role_of_kind

MAX_SQL_CHARACTERS = 50_000  # once the fields that it uses are written out
_KINDS: dict[str, Kind] = {
    "BOOLEAN": "boolean",
    "DATE": "date",
    "TIMESTAMP": "timestamp",
    "DECIMAL": "number",
    "DOUBLE": "number",
    "FLOAT": "number",
}


class _NeedsUnreadable(Exception):
    """The field reads a table that did not load."""


def with_fields(
    db: duckdb.DuckDBPyConnection, schema: Schema, configs: Mapping[str, FieldConfig], outdated: set[str]
) -> Schema:
    fields, tables = _Fields(db, schema, configs), dict(schema.tables)
    for name in configs:
        try:
            column = fields.column(name)
        except _NeedsUnreadable:
            continue
        except (sqlglot.errors.SqlglotError, RecursionError) as error:
            reason = str(error).splitlines()[0]
            raise ShopError(f"shop.toml: fields.{name}: this is not a SQL expression: {reason}") from None
        if changed := sorted(fields.used & outdated):
            source = configs[changed[0]].clause
            column = replace(
                column,
                problem=f"its rule has changed in {source}. Bring {changed[0]} up to date in shop.toml.",
            )
        table = tables[column.table]
        if name.lower() in (other.name.lower() for other in table.columns):
            raise ShopError(
                f"shop.toml: fields.{name}: {table.name} has a column of that name. Rename the field."
            )
        tables[table.name] = replace(table, columns=(*table.columns, column))
    return replace(schema, tables=tables)


class _Fields:
    def __init__(
        self, db: duckdb.DuckDBPyConnection, schema: Schema, configs: Mapping[str, FieldConfig]
    ) -> None:
        self._db, self._schema, self._configs = db, schema, configs
        self.used: set[str] = set()  # the field last given by `column`, and the fields that it uses

    def column(self, name: str) -> Column:
        config, self.used = self._configs[name], set()
        value, where = self._expressions(name, ())
        read = self._columns_in(value)
        everything = read + (self._columns_in(where) if where else [])
        table, unjoined = self._finest(name, read or everything, everything)
        kind = self._kind(name, value, where, everything)
        own = [column for column in read if column.table == table]
        column = Column(table, name, kind, role_of_kind(kind))
        if isinstance(value, exp.Column):
            column = replace(read[0], name=name)
        return replace(
            column,
            sql=value.sql("duckdb"),
            where=where.sql("duckdb") if where else None,
            about=config.about,
            synonyms=tuple(config.synonyms),
            clause=Clause(config.clause, config.clause_text) if config.clause else None,
            personal=kind == "text" and any(column.personal for column in read),
            once_per=own[0].once_per if own and all(column.once_per for column in own) else None,
            problem=next(
                (f"{column.name}: {column.problem}" for column in everything if column.problem), unjoined
            ),
        )

    def _expressions(self, name: str, within: tuple[str, ...]) -> tuple[exp.Expr, exp.Expr | None]:
        if name in within:
            raise ShopError(
                f"shop.toml: fields.{name}: it is defined by itself: {' > '.join((*within, name))}."
            )
        self.used.add(name)
        config, path = self._configs[name], (*within, name)
        value = self._written_out(config.sql, f"fields.{name}.sql", path)
        return value, self._written_out(config.where, f"fields.{name}.where", path) if config.where else None

    def _written_out(self, sql: str, key: str, path: tuple[str, ...]) -> exp.Expr:
        tree: exp.Expr = sqlglot.parse_one(sql, dialect="duckdb", into=exp.Condition)
        if tree.find(exp.AggFunc, exp.Window, exp.Query, exp.Star, exp.Placeholder, exp.Block):
            raise ShopError(
                f"shop.toml: {key}: a field is computed from one row, so it cannot hold an aggregate or a "
                "subquery. Define the row's value, and sum it in the query."
            )

        def substitute(node: exp.Expr) -> exp.Expr:
            if isinstance(node, exp.CurrentDate) and self._schema.fixed_today:
                return exp.cast(exp.Literal.string(self._schema.fixed_today.isoformat()), "date")
            return self._resolved(node, key, path) if isinstance(node, exp.Column) else node

        tree = tree.transform(substitute)
        if len(tree.sql("duckdb")) > MAX_SQL_CHARACTERS:
            raise ShopError(f"shop.toml: {key}: it is past the limit of {MAX_SQL_CHARACTERS:,} characters.")
        return tree

    def _resolved(self, node: exp.Column, key: str, path: tuple[str, ...]) -> exp.Expr:
        columns, unreadable = self._schema.columns, self._schema.unreadable
        if node.table:
            table = resolve(node.table, [*self._schema.tables, *unreadable], "table", key)
            if table in unreadable:
                raise _NeedsUnreadable
            columns = list(self._schema.tables[table].columns)
        matches = [column for column in columns if column.name.lower() == node.name.lower()]
        if len(matches) > 1:
            choices = " or ".join(f"{column.table}.{column.name}" for column in matches)
            raise ShopError(f'shop.toml: {key}: several tables have "{node.name}". Write {choices}.')
        if matches:
            return exp.Column(this=_identifier(matches[0].name), table=_identifier(matches[0].table))
        if unreadable and not node.table and node.name.lower() not in map(str.lower, self._configs):
            raise _NeedsUnreadable
        field = resolve(node.name, [*(column.name for column in columns), *self._configs], "column", key)
        value, where = self._expressions(field, path)
        return exp.case().when(where, value) if where else exp.paren(value)

    def _columns_in(self, tree: exp.Expr) -> list[Column]:
        return [self._schema.tables[node.table].column(node.name) for node in tree.find_all(exp.Column)]

    def _finest(self, name: str, read: list[Column], everything: list[Column]) -> tuple[str, str | None]:
        """The table whose rows the field belongs to, and the problem if the others cannot be joined to it."""
        needed = {column.table for column in everything}
        if not needed:
            raise ShopError(f"shop.toml: fields.{name}.sql: it uses no column. Name one, as in table.column.")
        for table in dict.fromkeys(column.table for column in read):
            if needed <= reachable(self._schema.joins, table):
                return table, None
        return read[0].table, (
            f"it reads {' and '.join(sorted(needed))}, and no table in its sql points at one row of each of "
            "the others. Add the join to shop.toml, or remove the duplicate ids that `storedesk check` lists."
        )

    def _kind(self, name: str, value: exp.Expr, where: exp.Expr | None, read: list[Column]) -> Kind:
        tables = ", ".join(quote(table) for table in {column.table for column in read})
        condition = where.sql("duckdb") if where else "true"
        try:
            query = f"DESCRIBE SELECT {value.sql('duckdb')} FROM {tables} WHERE {condition}"
            sql_type: str = self._db.execute(query).fetchall()[0][1]
        except duckdb.Error as error:
            if any(column.problem for column in read):  # the column's own message says more
                return "text"
            raise ShopError(f"shop.toml: fields.{name}: {str(error).splitlines()[0]}") from None
        family = sql_type.replace("(", " ").replace("_", " ").split()[0]
        return "integer" if family.endswith(("INT", "INTEGER")) else _KINDS.get(family, "text")


def _identifier(name: str) -> exp.Identifier:
    """Quoted only where SQL needs it, since people read a field's definition."""
    return exp.to_identifier(
        name, quoted=not name.isidentifier() or name.upper() in sqlglot.Tokenizer.KEYWORDS
    )
