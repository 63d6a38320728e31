"""What a large planner is told of the shop. It holds nothing personal, and changes only with the files."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from data.catalogue.measures import groups
from data.shop import Shop
from index.documents import find_files
from workers.free_sql import measures_in_words, tables_in_words
from workers.link.lexicon import lexicon_of

MOST_NAMES = 40
LONGEST_LINE, LONGEST = 2400, 16_000  # characters


def account_of(shop: Shop) -> str:
    """Blocking."""
    return "\n".join(["Measures:", *measures_in_words(shop.schema), *lines_about(shop)])[:LONGEST]


def lines_about(shop: Shop) -> list[str]:
    return [line if len(line) <= LONGEST_LINE else f"{line[:LONGEST_LINE]}…" for line in _lines(shop)]


def _lines(shop: Shop) -> Iterator[str]:
    schema, lexicon = shop.schema, lexicon_of(shop)
    roles = schema.catalogue.roles
    if span := lexicon.span(roles.get("order_date")):
        yield f"Orders run from {span.start} to {span.end}."
    files = find_files(shop.folder, shop.folder / ".storedesk")
    product = roles.get("product")
    is_short = product and not product.personal and 0 < product.distinct <= MOST_NAMES
    lists = {
        "Fields": list(groups(schema)),
        "Products": sorted(shop.values(product, MOST_NAMES)) if product and is_short else [],
        "Documents": [PurePosixPath(file.name).stem for file in files][:MOST_NAMES],
    }
    yield from (f"{title}: {' | '.join(names)}" for title, names in lists.items() if names)
    yield from tables_in_words(lexicon, definitions=False)
