"""Names the files and cells that were not read, in every answer that they could change."""

from collections.abc import Collection, Iterator

from data.reading.parts import lookalikes
from data.schema import Schema, Table
from tools.sql.phrases import listed


def file_caveats(schema: Schema, used: Collection[Table]) -> Iterator[str]:
    for table in used:
        if files := [other.source for other in lookalikes(schema, table) if other not in used]:
            yield f"This leaves out {listed(files)}, which may hold more such rows. See `storedesk check`."
