"""What a large planner is told of the shop. It holds nothing personal, and changes only with the files."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from data.catalogue.measures import groups, measures
from data.shop import Shop
from index.documents import find_files
from workers.free_sql import tables_in_words
from workers.link.lexicon import lexicon_of

MOST_NAMES = 40
LONGEST_LINE, LONGEST = 900, 8000  # characters


def account_of(shop: Shop) -> str:
    """Blocking."""
    lines = (line if len(line) <= LONGEST_LINE else f"{line[:LONGEST_LINE]}…" for line in _lines(shop))
    return "\n".join(lines)[:LONGEST]


def _lines(shop: Shop) -> Iterator[str]:
    schema, lexicon = shop.schema, lexicon_of(shop)
    roles = schema.catalogue.roles
    if span := lexicon.span(roles.get("order_date")):
        yield f"Orders run from {span.start} to {span.end}."
    files = find_files(shop.folder, shop.folder / ".storedesk")
    product = roles.get("product")
    is_short = product and not product.personal and 0 < product.distinct <= MOST_NAMES
    lists = {
        "Measures": [name for name, measure in measures(schema).items() if measure.available],
        "Fields": list(groups(schema)),
        "Products": sorted(shop.values(product, MOST_NAMES)) if product and is_short else [],
        "Documents": [PurePosixPath(file.name).stem for file in files][:MOST_NAMES],
    }
    yield from (f"{title}: {', '.join(names)}" for title, names in lists.items() if names)
    yield from tables_in_words(lexicon, definitions=False)
