"""Resolves the names of one SELECT."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from data.catalogue.measures import Measure
from data.names import spelled
from data.schema import Column, Join, Schema, Table
from tools.sql.errors import QueryError, nearest, unusable
from tools.sql.paths import finest
from tools.sql.sources import Shape, Source, find_table, table_shape, unknown_table


@dataclass(frozen=True)
class Gap:
    """A query for how much a figure leaves out."""

    measure: Measure
    query: exp.Select
    warns: bool


@dataclass
class Context:
    """What is shared by all the SELECTs of a query, and gathered for its receipt."""

    schema: Schema
    aliases: set[str] = field(default_factory=set)
    tables: dict[str, Table] = field(default_factory=dict)
    fields: dict[str, Column] = field(default_factory=dict)
    inner_joins: list[Join] = field(default_factory=list)  # written by hand: these leave out unmatched rows
    notes: list[str] = field(default_factory=list)
    split_by: Column | None = None  # the currency, where it was added to the selected items
    warnings: list[str] = field(default_factory=list)
    measures: dict[str, Measure] = field(default_factory=dict)  # those that the query names
    totals: list[Measure] = field(default_factory=list)  # those that they are made of, as they were taken
    gaps: list[Gap] = field(default_factory=list)

    def alias(self, name: str) -> str:
        alias, number = name, 1
        while alias.lower() in self.aliases:
            number += 1
            alias = f"{name}_{number}"
        self.aliases.add(alias.lower())
        return alias

    def source(self, table: Table, name: str = "") -> Source:
        self.tables[table.name] = table
        return Source(
            name or table.name, self.alias(name or table.name), table_shape(self.schema, table), table
        )


@dataclass
class Scope:
    context: Context
    outer: "Scope | None" = None
    ctes: dict[str, tuple[str, Shape]] = field(default_factory=dict)  # name -> compiled name, shape
    sources: list[Source] = field(default_factory=list)  # those that FROM names
    shop: str | None = None  # what FROM calls `shop`, if it is there
    base: Source | None = None  # a table that is alone in FROM: others are joined to it as in `shop`
    members: dict[str, Source] = field(default_factory=dict)  # the tables that code joins, by name

    @property
    def all_sources(self) -> list[Source]:
        return list(dict.fromkeys([*self.sources, *self.members.values()]))

    def cte(self, name: str) -> tuple[str, Shape] | None:
        return self.ctes.get(name.lower()) or (self.outer.cte(name) if self.outer else None)

    def member(self, table: str) -> Source:
        if table not in self.members:
            self.members[table] = self.context.source(self.context.schema.tables[table])
        return self.members[table]

    def source_named(self, name: str) -> Source | None:
        named = [s for s in self.sources if s.name.lower() == name.lower()]
        named = named or [s for s in self.sources if s.table and s.table.name.lower() == name.lower()]
        if len(named) > 1:
            raise QueryError(f"{name} is in FROM more than once. Give each its own alias, and use those.")
        table = find_table(self.context.schema, name) if self.shop and not named else None
        return self.member(table.name) if table else next(iter(named), None)

    def holders(self, name: str) -> list[Table]:
        """The shop's tables that have a column of this name."""
        tables = self.context.schema.tables.values()
        return [table for table in tables if any(c.name.lower() == name.lower() for c in table.columns)]

    def knows(self, name: str) -> bool:
        """Whether a bare name is plainly a column here."""
        return any(s.find(name) for s in self.sources) or bool(self.shop and len(self.holders(name)) == 1)

    def resolve(self, node: exp.Column) -> exp.Column:
        qualifier = node.table
        source = self._qualified(qualifier, node.name) if qualifier else self._bare(node.name)
        output = source.find(node.name) if source else None
        if not source or not output:
            raise self._unknown(node.name, source)
        if output.column and output.column.problem:
            raise unusable(output.column)
        return source.refer(output)

    def chain(self) -> list["Scope"]:
        return [self, *(self.outer.chain() if self.outer else [])]

    def _qualified(self, qualifier: str, name: str) -> Source | None:
        for scope in self.chain():
            if scope.shop and qualifier.lower() == scope.shop.lower():
                return scope._in_shop(name)
            if source := scope.source_named(qualifier):
                return source
        table = find_table(self.context.schema, qualifier)
        if table and self.base:
            return self.member(table.name)
        if table:
            raise QueryError(f"{table.name} is not in this query's FROM. Join it, or select FROM shop.")
        raise unknown_table(self.context.schema, qualifier, [source.name for source in self.sources])

    def _bare(self, name: str) -> Source | None:
        for scope in self.chain():
            found = [s for s in scope.sources if s.find(name) and name.lower() not in s.merged]
            tables = [source.table for source in found if source.table]
            if len(found) > 1 and not (len(tables) == len(found) and self._key_owner(tables, name)):
                raise _ambiguous(name, [source.name for source in found])
            if source := (found[0] if found else scope._in_shop(name) if scope.shop else None):
                return source
        return self._in_shop(name) if self.base else None

    def _in_shop(self, name: str) -> Source | None:
        tables = self.holders(name)
        if len(tables) < 2:
            return self.member(tables[0].name) if tables else None
        owner = self._key_owner(tables, name)
        if not owner:
            raise _ambiguous(name, [table.name for table in tables])
        mentioned = finest(self.context.schema.joins, [t.name for t in tables if t.name in self.members])
        return self.member(mentioned[0] if len(mentioned) == 1 else owner)

    def _key_owner(self, tables: Sequence[Table], name: str) -> str | None:
        """The table whose key this is, if all the others hold the name only to point at that key."""
        names = [table.name for table in tables]
        joins = [
            j
            for j in self.context.schema.joins
            if j.many_column.lower() == j.one_column.lower() == name.lower()
        ]
        for owner in dict.fromkeys([*(j.one for j in joins if j.one in names), *(j.one for j in joins)]):
            linked = {owner}
            for _ in joins:
                linked |= {join.many for join in joins if join.one in linked}
            if linked >= set(names) and len(set(names)) == len(names):
                return owner
        return None

    def _unknown(self, name: str, source: Source | None) -> QueryError:
        schema = self.context.schema
        elsewhere = ", ".join(spelled(table.name, name) for table in self.holders(name))
        place = f" in {source.name}" if source else " in this query's tables" if elsewhere else ""
        if source or not (self.shop or self.base):
            sources = [source] if source else self.sources
            choices = [spelled(s.name, output.name) for s in sources for output in s.shape.outputs]
        else:
            choices = [spelled(column.table, column.name) for column in schema.columns]
        message = f"There is no column {name}{place}."
        if elsewhere:
            message += f" The shop has {elsewhere}."
        elif choices:
            message += f" The nearest are: {nearest(name, choices)}."
        for table, reason in schema.unreadable.items() if not elsewhere else ():
            message += f" It may be in {table}, but {reason}"
        return QueryError(message)


def _ambiguous(name: str, tables: Sequence[str]) -> QueryError:
    choices = ", ".join(spelled(table, name) for table in tables)
    return QueryError(f"The column {name} is ambiguous. Choose one of: {choices}.")
