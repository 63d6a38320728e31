"""A team whose threads and notes are in PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from app.cluster.database import Database
from app.cluster.threads import PostgresThreads
from app.errors import UsageError
from app.settings import Settings
from app.store.notes import Notes
from app.team import Team
from data.config import load_config

LOCKED_ROW = """
INSERT INTO notes (shop) VALUES (%s) ON CONFLICT (shop) DO UPDATE SET shop = excluded.shop RETURNING notes
"""


class SharedTeam(Team):
    threads: PostgresThreads

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.shop_name = name_of(settings)
        self.database = Database(settings.database.get_secret_value() if settings.database else "")
        self.threads = PostgresThreads(self.database, self.shop_name)
        self.notes = PostgresNotes(self.database, self.shop_name)

    async def __aenter__(self) -> Self:
        await self.database.open()
        return await super().__aenter__()

    async def __aexit__(self, *error: object) -> None:
        await self.database.close()
        await super().__aexit__(*error)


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


def name_of(settings: Settings) -> str:
    """The name in shop.toml: a path differs between machines, and two folders may share a name."""
    if name := load_config(settings.shop).name:
        return name
    raise UsageError(
        "In a shared database a shop is known by its name, and this one has none. "
        f'Add name = "My shop" at the top of {settings.shop / "shop.toml"}.'
    )
