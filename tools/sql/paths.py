"""Finds the joins that connect the tables of a query."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from data.joins import reachable
from data.schema import Join, Schema
from tools.sql.errors import AmbiguousJoinError, QueryError

MAX_PATHS = 20_000  # shortest first, so only a densely joined schema loses its longest detours


@dataclass(frozen=True)
class Step:
    join: Join
    up: bool  # from the many side to the one side

    @property
    def start(self) -> str:
        return self.join.many if self.up else self.join.one

    @property
    def end(self) -> str:
        return self.join.one if self.up else self.join.many


Path = tuple[Step, ...]


def steps_from(joins: Sequence[Join], table: str) -> list[Step]:
    steps = (Step(join, up) for join in joins if join.many != join.one for up in (True, False))
    return [step for step in steps if step.start == table]


def finest(joins: Sequence[Join], tables: Collection[str]) -> list[str]:
    """The tables that none of the others points to. Where tables point in a circle, the first is kept."""
    kept: list[str] = []
    above = {table: reachable(tuple(joins), table) for table in tables}
    for table in above:
        if not any(table in above[other] for other in kept):
            kept = [other for other in kept if other not in above[table]] + [table]
    return kept


def connect(schema: Schema, tables: Sequence[str]) -> list[Join]:
    """A tree of joins over the tables. Each finest table is joined to the tree, then to its parents."""
    tree: list[Join] = []
    reached: set[str] = set()

    def add(path: Path) -> None:
        for step in reversed(path):
            if {step.start, step.end} <= reached and _spans(tree, step):
                break
            tree.append(step.join)
        reached.update(table for step in path for table in (step.start, step.end))

    for start in finest(schema.joins, tables):
        if reached and start not in reached:
            add(best_path(schema, start, reached, tables))
        reached.add(start)
        above = reachable(schema.joins, start)
        for table in tables:
            if table in above and table not in reached:
                add(best_path(schema, start, {table}, tables))
    return tree


def walk(tree: Sequence[Join], root: str) -> list[Step]:
    """The tree's joins as steps away from the root, each after the step that leads to it."""
    steps, seen = [], [root]
    for table in seen:
        for step in steps_from(tree, table):
            if step.end not in seen:
                seen.append(step.end)
                steps.append(step)
    return steps


def beyond(steps: Sequence[Step], step: Step) -> set[str]:
    """The table that a step of a walk reaches, and all those reached through it."""
    tables = {step.end}
    for later in steps:
        if later.start in tables:
            tables.add(later.end)
    return tables


def tables_of(joins: Sequence[Join]) -> list[str]:
    return list(dict.fromkeys(table for join in joins for table in (join.many, join.one)))


def _spans(tree: Sequence[Join], step: Step) -> bool:
    return any(known.end == step.end for known in walk(tree, step.start))


def _paths(joins: Sequence[Join], start: str, goals: Collection[str]) -> Iterator[Path]:
    exits = {table: steps_from(joins, table) for table in tables_of(joins)}
    pending: list[Path] = [()]
    for path in pending:
        visited = {start, *(step.end for step in path)}
        for step in exits.get(path[-1].end if path else start, ()):
            if step.end in goals:
                yield (*path, step)
            elif step.end not in visited and len(pending) < MAX_PATHS:
                pending.append((*path, step))


def best_path(schema: Schema, start: str, goals: Collection[str], mentioned: Collection[str]) -> Path:
    lines = sales.table if (sales := schema.catalogue.roles.get("sales")) else None

    def cost(path: Path) -> tuple[int, bool, bool, int, int, bool]:
        turns = sum(a.up != b.up for a, b in pairwise(path))
        tables = [start, *(step.end for step in path)]
        # What links customers to products, unless the query says otherwise, is what they ordered.
        avoids_orders = turns > 0 and not (schema.orders and schema.orders.table in tables)
        unasked = [schema.tables[table] for table in tables if table not in mentioned]
        # The shop's own joins go before those that the catalogue derives.
        is_derived = any(not table.columns for table in unasked)
        return turns, is_derived, avoids_orders, len(path), len(unasked), turns > 0 and lines not in tables

    paths = list(_paths(schema.joins, start, goals))
    if not paths:
        raise QueryError(
            f"Nothing in the files links {start} with {' or '.join(sorted(goals))}. "
            "Write the JOIN yourself, or add it to `joins` in shop.toml. "
            "A key that has duplicates is never joined on unasked."
        )
    lowest = min(map(cost, paths))
    best = [path for path in paths if cost(path) == lowest]
    ends = {path[-1].end for path in best}
    best = [path for path in best if path[-1].end in finest(schema.joins, sorted(ends))]
    if len(best) > 1:
        choices = "; or ".join(" AND ".join(str(step.join) for step in path) for path in best[:6])
        raise AmbiguousJoinError(
            f"{start} can be joined to {' or '.join(sorted(ends))} in more than one way: {choices}. "
            "Write the JOIN that you mean.",
        )
    return best[0]
