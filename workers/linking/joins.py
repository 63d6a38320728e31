"""How the shop's tables stand to each other."""

from collections import deque

from data.schema import Schema


class JoinMap:
    def __init__(self, schema: Schema) -> None:
        self._neighbours: dict[str, list[str]] = {name: [] for name in schema.tables}
        self._parents: dict[str, list[str]] = {name: [] for name in schema.tables}
        for join in schema.own_joins:
            self._neighbours[join.many].append(join.one)
            self._neighbours[join.one].append(join.many)
            self._parents[join.many].append(join.one)
            many = schema.tables[join.many]
            if many.key == join.many_column:  # one row each, like a product's stock
                self._parents[join.one].append(join.many)
        self._routes = {name: _routes_from(name, self._neighbours) for name in schema.tables}
        self._ancestors = {name: _routes_from(name, self._parents) for name in schema.tables}

    def route(self, start: str, end: str) -> tuple[str, ...] | None:
        """The tables after `start` on the way to `end`."""
        known = self._ancestors[start].get(end)
        return known if known is not None else self._routes[start].get(end)

    def determines(self, table: str, other: str) -> bool:
        """Whether a row of `table` has at most one row of `other`."""
        return other in self._ancestors[table]

    def children(self, table: str) -> list[str]:
        return [
            other for other in dict.fromkeys(self._neighbours[table]) if not self.determines(table, other)
        ]


def _routes_from(start: str, edges: dict[str, list[str]]) -> dict[str, tuple[str, ...]]:
    routes: dict[str, tuple[str, ...]] = {start: ()}
    queue = deque([start])
    while queue:
        table = queue.popleft()
        for other in edges[table]:
            if other not in routes:
                routes[other] = (*routes[table], other)
                queue.append(other)
    return routes
