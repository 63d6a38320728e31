"""What the terminal and the server share in making files."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Literal

from data.errors import ShopError
from data.shop import Shop
from tools.chart_data import first_day
from tools.evidence import Evidence
from tools.export import in_full


def picture_of(
    table: Evidence, shop: Shop, format: Literal["svg", "png"], narrow: bool = False
) -> bytes | None:
    """A trend is drawn from all its rows. If they cannot be had, the chart's title says where it stops."""
    from tools.chart import chart

    if table.rows and any(map(first_day, table.rows[0][:2])):
        with suppress(ShopError):
            table = in_full(table, shop)
    return chart(table, format, narrow)


def numbered_paths(path: Path) -> Iterator[Path]:
    """The path, then "name (2).csv" and so on."""
    yield path
    yield from (path.with_stem(f"{path.stem} ({number})") for number in count(2))
