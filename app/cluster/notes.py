"""A shop's notes in PostgreSQL, so that every worker keeps the same things in mind."""

from collections.abc import Iterator
from contextlib import contextmanager

from app.cluster.database import Database
from app.store.notes import Notes

LOCKED_ROW = """
INSERT INTO notes (shop) VALUES (%s) ON CONFLICT (shop) DO UPDATE SET shop = excluded.shop RETURNING notes
"""


class PostgresNotes(Notes):
    def __init__(self, database: Database, shop: str) -> None:
        self._database, self._shop = database, shop

    def texts(self) -> list[str]:
        with self._database.blocking() as connection:
            row = connection.execute("SELECT notes FROM notes WHERE shop = %s", [self._shop]).fetchone()
        return row["notes"] if row else []

    @contextmanager
    def _editing(self) -> Iterator[list[str]]:
        with self._database.blocking() as connection, connection.transaction():
            [row] = connection.execute(LOCKED_ROW, [self._shop])
            yield row["notes"]
            connection.execute("UPDATE notes SET notes = %s WHERE shop = %s", [row["notes"], self._shop])
