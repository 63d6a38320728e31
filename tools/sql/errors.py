"""Why a query was refused."""

from collections.abc import Iterable
from difflib import SequenceMatcher

from data.errors import ShopError
from data.schema import Column


class QueryError(ShopError):
    """A query cannot be run. The message names the cause and, where there are any, the valid choices."""

    def __init__(self, message: str, without_cells: str = "") -> None:
        super().__init__(message)
        self.without_cells = without_cells or message  # for a model, where the message may quote a row


def on_a_value(kind: str) -> str:
    """A message for a model, in place of DuckDB's or pandas's, which quotes the cell that it failed on."""
    return f"It could not use one of the values ({kind}). Check the columns' types, casts and formats."


def unusable(column: Column) -> QueryError:
    return QueryError(f"{column.table}.{column.name} cannot be used: {column.problem}")


def nearest(name: str, choices: Iterable[str], count: int = 6) -> str:
    """The choices most like a mistyped name, as a list for a message. `table.Name` is matched by `Name`."""

    def likeness(choice: str) -> float:
        return SequenceMatcher(None, name[:80].lower(), choice.rpartition(".")[2].lower()).ratio()

    return ", ".join(sorted(choices, key=likeness, reverse=True)[:count])


class AmbiguousJoinError(QueryError):
    """Several routes tie. A query that mentions a table on one of them takes that one."""
