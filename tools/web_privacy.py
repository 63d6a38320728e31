"""Takes customer data out of a web query.

The query's phrases are looked up in the tables, so the cost is one scan of each private column,
and no list of customers is ever held in memory.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from data.names import quote
from data.schema import Column, Schema
from data.shop import Shop
from data.vocabulary import NAME, PERSON
from tools.web_http import SearchError

Span = tuple[int, int]

MAX_CHARACTERS = 2000
LONGEST_VALUE = 16  # in words
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # scripts that join a name to the next word
WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
CUSTOMER = "customer|client|user|buyer|member|shopper"
PURCHASE = "order|invoice|receipt|payment|tracking"
REFERENCE = r"#?\s?[a-z]{0,4}-?\d[\w-]*"
NUMBERED = rf"\b(?:{CUSTOMER}|{PURCHASE})s?[ _]?(?:ids?|nos?|numbers?|ref)?[.: ]*"
YEAR = r"(?:19|20)\d\d"
DATE_OR_YEARS = rf"{YEAR}(?:-\d\d-\d\d|[ /-]{YEAR})\b(?![ .-]?\d)"
PATTERNS = [
    re.compile(r"[\w.+'%-]+@[\w-]+(?:\.[\w-]+)*"),
    re.compile(rf"(?<![\d-])(?!{DATE_OR_YEARS})[+(]*\d(?:[ ()./-]{{0,2}}\d){{6,}}"),  # phone, card, parcel
    re.compile(rf"{NUMBERED}{REFERENCE}(?:(?:, ?| and ){REFERENCE})*", re.IGNORECASE),
    re.compile(r"#\s?[a-z]{0,4}\d[\w-]*", re.IGNORECASE),
]
# Small numbers and years are ids in most shops, but alone they point at nobody.
EVERYDAY_NUMBER = re.compile(rf"\d{{1,3}}(?:[.,]\d\d?)?|{YEAR}")
GIVEN_VALUES = "SELECT unnest($known::VARCHAR[])"


def without_customer_data(shop: Shop, text: str, known: Sequence[str] = ()) -> str:
    """`known` is customer data that the caller has seen, beside what the tables hold."""
    if len(text) > MAX_CHARACTERS:
        raise SearchError(f"The web query is over {MAX_CHARACTERS:,} characters. Ask in a sentence or two.")
    schema = shop.schema
    if schema.unreadable:
        raise SearchError(
            f"The web query was not sent: {', '.join(schema.unreadable)} did not load, so the query "
            "cannot be checked for customer data. Run `storedesk check`."
        )
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    text = "".join(filter(str.isprintable, text))
    spans = _private_phrases(shop, schema, text, known)
    spans += [match.span() for pattern in PATTERNS for match in pattern.finditer(text)]
    kept = _blanked(text, spans).split()
    return " ".join(word for word in kept if WORD.search(word) and word not in ("'s", "’s"))


def _blanked(text: str, spans: list[Span]) -> str:
    hidden = {position for start, end in spans for position in range(start, end)}
    return "".join(" " if position in hidden else letter for position, letter in enumerate(text))


def _private_phrases(shop: Shop, schema: Schema, text: str, known: Sequence[str]) -> list[Span]:
    words = [match.span() for match in WORD.finditer(text)]
    phrases = [
        (start, end)
        for index, (start, _) in enumerate(words)
        for _, end in words[index : index + LONGEST_VALUE]
        if not EVERYDAY_NUMBER.fullmatch(text[start:end])
    ]
    stored = [column for column in schema.columns if column.sql is None]
    private = [column for column in stored if _is_private(schema, column)]
    public = [column for column in stored if column.role == "label" and column not in private]
    names = [column for column in private if column.personal and _holds_names(column)]
    sources = [*map(_values, private), *map(_words_of_values, names), GIVEN_VALUES]
    found = _matching(shop, text, phrases, sources, known=list(known))
    labels = _matching(shop, text, phrases, map(_values, public)) if found and public else []
    rest = _blanked(text, found)
    products = [label for label in labels if WORD.search(rest[slice(*label)])]  # not just a person's name
    # A customer called Brown is no reason to search for "Sugar" instead of the shop's "Brown Sugar".
    return [span for span in found if not any(_is_word_of(text, span, product) for product in products)]


def _is_word_of(text: str, span: Span, name: Span) -> bool:
    return name[0] <= span[0] and span[1] <= name[1] and text[slice(*span)].isalpha()


def _is_private(schema: Schema, column: Column) -> bool:
    if column.personal:
        return True
    if schema.orders and (column.table, column.name) == (schema.orders.table, schema.orders.id):
        return True
    table = schema.tables[column.table]
    if _lists_customers(schema, table.name) and (column.name == table.key or column.name in table.label):
        return True
    if column.role == "id" and re.search(PURCHASE, column.name, re.IGNORECASE):
        return True
    return column.role in ("id", "label") and PERSON.within(column.name)


def _lists_customers(schema: Schema, table: str) -> bool:
    """Whether the table is named for people, or holds personal data that orders point at."""
    orders = schema.orders.table if schema.orders else None
    on_orders = any((join.many, join.one) == (orders, table) for join in schema.joins)
    has_people = any(column.personal for column in schema.tables[table].columns)
    return (on_orders and has_people) or PERSON.ends(table)


def _holds_names(column: Column) -> bool:
    return column.role == "label" or NAME.ends(column.name) or PERSON.ends(column.name)


def _values(column: Column) -> str:
    return f"SELECT DISTINCT CAST({quote(column.name)} AS VARCHAR) AS value FROM {quote(column.table)}"


def _words_of_values(column: Column) -> str:
    """A surname alone is customer data too."""
    return rf"SELECT DISTINCT unnest(regexp_split_to_array(value, '[\s,-]+')) FROM ({_values(column)})"


def _folded(expression: str) -> str:
    """Letters and digits alone, so that case, accents and punctuation hide nothing."""
    return rf"regexp_replace(lower(strip_accents({expression})), '[^\pL\pN]+', '', 'g')"


def _matching(
    shop: Shop, text: str, phrases: list[Span], sources: Iterable[str], **parameters: list[str]
) -> list[Span]:
    sql = f"""
        SELECT DISTINCT position
        FROM ({" UNION ALL ".join(sources)}) AS stored(value)
        JOIN unnest($phrases::VARCHAR[]) WITH ORDINALITY AS asked(phrase, position)
          ON {_folded("value")} = {_folded("phrase")}
        WHERE length(phrase) > 1
    """
    with shop.cursor() as cursor:
        rows = cursor.execute(
            sql, parameters | {"phrases": [text[slice(*span)] for span in phrases]}
        ).fetchall()
    return [phrases[position - 1] for (position,) in rows]
