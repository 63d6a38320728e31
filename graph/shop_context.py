"""What a large model is told beside the results: the shop in outline, and short documents."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from data.catalogue.measures import groups
from data.shop import Shop
from graph.state import Crew, Outcome
from index.documents import find_files
from tools.evidence import Evidence
from workers.free_sql import measures_in_words, tables_in_words
from workers.link.lexicon import lexicon_of

MOST_NAMES = 40
LONGEST_LINE, LONGEST = 2400, 16_000  # characters
SHORT_DOCUMENTS = 8000  # characters, all together


def shop_outline(shop: Shop) -> str:
    """Blocking. It holds nothing personal, and changes only with the files."""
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


def extra_evidence(outcomes: Sequence[Outcome], crew: Crew) -> list[Evidence]:
    """Blocking. Short documents whole, since a search can miss a rule, and for `describe` the columns."""
    found = [item for outcome in outcomes for item in outcome.evidence]
    searches = [outcome.task.id for outcome in outcomes if outcome.task.worker == "policy"]
    searches += [item.task for item in found if item.kind == "passage"]
    passages = crew.passages() if searches and "policy" in crew.workers else []
    more = []
    if sum(len(passage.text) for passage in passages) <= SHORT_DOCUMENTS:
        shown = " ".join(" ".join(f"{item.text} {item.context}" for item in found).split())
        unseen = (passage for passage in passages if " ".join(passage.text.split()) not in shown)
        for passage in unseen:
            text = ": ".join([*passage.headings[-1:], passage.text])
            more.append(
                Evidence(
                    kind="passage", task=searches[0], source=passage.source, text=text, context=passage.text
                )
            )
    for task in (outcome.task for outcome in outcomes):
        if task.request and task.request.verb == "describe":
            lines = lines_about(crew.shop)
            more += [Evidence(kind="passage", task=task.id, source="the shop's files", text=x) for x in lines]
    return more
