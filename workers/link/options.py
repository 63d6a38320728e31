"""Sizes, colours and other options, which exports keep inside a variant's name or beside a heading."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from data.names import literal, stem
from tools.analysis.query import Field, reference
from workers.link.lexicon import MOST_VALUES, Lexicon, Match
from workers.link.words import fold, forms_in, name_stems, other_forms, synonyms

_HEADING = re.compile(r"(?i)(option|attribute)\W?\d\W?name")
_VALUE = re.compile(r"(?i)(option|attribute)\W?\d\W?value")


def option_named(words: str, matches: Sequence[Match], lexicon: Lexicon) -> tuple[str, str, Match] | None:
    """A size, or another option that `matches` found: its label, the shop's name for it, and its variants."""
    bare = re.sub(r"(?i)^(size|sz) ", "", words)
    sizes = other_forms(bare, "size") or [bare] * (bare != words)
    others = [v for m in matches if m.whole and _VALUE.match(m.column.name) for v in m.values]
    if not (forms := set(map(fold, sizes or others))):
        return None
    if not (found := {variant: part for variant, _, part in _options(lexicon) if fold(part) in forms}):
        return None
    name = next(iter(found.values()))
    variants = Match(lexicon.roles["variant"], tuple(found), True, "variant")
    return f"in {'size ' * bool(sizes)}{name}", name, variants


def in_own_column(words: str, lexicon: Lexicon) -> list[Match]:
    """Finds a size or a colour, in any of its forms, in a column that is named for those."""
    found = (match for form in other_forms(words) for match in lexicon.matches(form))
    return [m for m in found if m.whole and re.search(r"(?i)size|colou?r|option|variation", m.column.name)]


def option_field(words: str, lexicon: Lexicon) -> Field | None:
    """What to group by for "size", where no column has that name."""
    kind = " ".join(word for word in name_stems(words) if word not in synonyms("product"))
    kinds, label = synonyms(kind), words.lower().removesuffix("s")
    usual = {fold(f) for name in kinds for forms in forms_in("options", name) for f in forms}
    known = usual | set(_under_heading(kinds, lexicon))
    # Only a product's first row has the heading, so one value tells what its place in the name holds.
    places = {place for _, place, part in _options(lexicon) if fold(part) in known} if known else set()
    if values := sorted({part for _, place, part in _options(lexicon) if place in places}):
        escaped = (re.sub(r"([^\w\s])", r"\\\1", value) for value in values)
        pattern = f"(?:^| - | / |, )({'|'.join(escaped)})(?: / |, |$)"
        return _extracted("by.variant", pattern, label, lexicon.roles["variant"].table)
    for column in (c for c in lexicon.schema.columns if c.kind == "text" and c.role in ("category", "label")):
        values = lexicon.shop.values(column, 200)
        headings = re.findall(r"(\w+):", " ".join(values))  # as in "Size:M,Color:Red"
        if heading := next((each for each in headings if stem(each.lower()) in kinds), ""):
            return _extracted(reference(column), f"{heading}: ?([^,]+)", label, column.table)
        is_of_goods = not re.search(r"(?i)risk|priority", column.name)
        if is_of_goods and sum(len(value) > 2 and fold(value) in usual for value in values) > 1:
            return Field(reference(column), label, "", column, column.table)
    return None


def _extracted(sql: str, pattern: str, label: str, table: str) -> Field:
    return Field(f"nullif(regexp_extract({sql}, {literal(pattern)}, 1), '')", label, table=table)


def _options(lexicon: Lexicon) -> Iterator[tuple[str, tuple[str, int], str]]:
    """For each option in a name such as "Jacket - Black / M": the name, (product, position), the option."""
    column = lexicon.roles.get("variant")
    for variant in lexicon.shop.values(column, MOST_VALUES) if column else ():
        product, _, options = variant.rpartition(" - ")
        for place, part in enumerate(re.split(r" / |, ", options) if product or " / " in options else ()):
            yield variant, (product, place), part


def _under_heading(kinds: set[str], lexicon: Lexicon) -> Iterator[str]:
    """The values beside an "Option1 Name" that is one of these stems."""
    for heading, value in pairwise(lexicon.schema.columns):
        if _HEADING.fullmatch(heading.name):
            for name, text in lexicon.rows(f"DISTINCT {reference(heading)}, {reference(value)}", limit=None):
                if kinds.intersection(name_stems(str(name))[-1:]):
                    yield from fold(str(text)).split(", ")
