"""Finds order ids in a text, however they are typed."""

import re
from dataclasses import dataclass

from data.errors import ShopError
from data.names import Vocabulary, quote, singular, words
from data.schema import Orders, Schema
from data.shop import Shop, one_version
from data.vocabulary import id_stem

MAX_IDS = 50
MAX_ID_LENGTH = 80
_SAMPLE = 300
_MIN_BARE_LENGTH = 4  # a shorter id counts only after a word such as "order"

# A whole token: not a piece of 1,234.50, 23:30 or an e-mail address.
_TOKEN = re.compile(
    r"(?<![A-Za-z0-9_@$£€¥₩])(?<!\d[.:])(?<!\d,(?=\d{3}\b))#?(?>[A-Za-z0-9]+(?:[-_/][A-Za-z0-9]+)*)(?![.:]\d|,\d{3}\b|@)",
    re.ASCII,
)
_INTRODUCER = re.compile(
    r"([^\W\d_]+)(?:[\s:#._-]+(?:no|nr|num|number|id|ref|code)s?)?[\s:#.]*$", re.IGNORECASE
)
_LIST_GOES_ON = re.compile(r"[\s,;&]*(and|or|vs\.?|versus)?\s*", re.IGNORECASE)
_UNIT = re.compile(
    r"\s*([%$£€¥₩원개년]|(percent|more|units?|pieces?|pcs|items?|orders|days?|weeks?|months?|years?|times"
    r"|dollars?|euros?|pounds?|usd|eur|gbp|kg)\b)",
    re.IGNORECASE,
)
_DATE = re.compile(r"(19|20)\d\d([-/]\d\d?){1,2}|\d\d?[-/]\d\d?[-/]\d{2,4}|\d+(st|nd|rd|th)")
_YEAR = re.compile(r"(19|20)\d\d")
_ORDER_WORDS = {
    *("order", "invoice", "receipt", "bestellung", "commande", "pedido"),
    *("주문", "주문번호", "订单", "订单号"),
}
_BEFORE_AMOUNTS = Vocabulary(
    "over under above below than least most top first last between exceeding exceed exceeded spent spend "
    "worth cost reach reached usd eur gbp zip postcode phone"
)


@dataclass(frozen=True)
class Mention:
    typed: str
    id: str | None  # as the shop spells it; None where there is no such order


def orders_of(schema: Schema) -> Orders:
    if schema.orders:
        return schema.orders
    causes = "".join(f" {reason}" for reason in schema.unreadable.values())
    raise ShopError(f"No table of orders was found.{causes or ' Name one under [orders] in shop.toml.'}")


def matching_ids(shop: Shop, typed: str) -> list[str]:
    """The stored ids that fit best: exactly, or else ignoring punctuation and zeros, or else a prefix too."""
    orders = orders_of(shop.schema)
    parts = re.findall(r"\d+|[^\W\d_]+", typed.strip().removesuffix(".0"))
    if not parts or len(typed) > MAX_ID_LENGTH:
        return []
    marks = r"[^\pL\pN]*"
    loose = marks + marks.join(f"0*{int(part)}" if part.isdigit() else part for part in parts) + marks
    prefixed = r"\D*" + loose if parts[0].isdigit() else loose
    number = next((str(int(part)) for part in reversed(parts) if part.isdigit()), "")
    table, column = quote(orders.table), quote(orders.id)
    is_integer = shop.schema.tables[orders.table].column(orders.id).kind == "integer"
    narrowed = f"{column} = try_cast($typed AS BIGINT) AND " if is_integer else ""
    with shop.cursor() as cursor:
        # DuckDB skips most of a table for an equality, but reads every id for a pattern.
        exact = f"SELECT 1 FROM {table} WHERE {narrowed}{column}::TEXT = $typed LIMIT 1"
        if cursor.execute(exact, {"typed": typed}).fetchall():
            return [typed]
        rows = cursor.execute(
            f"SELECT DISTINCT lower(trim(id, '#')) <> ?, NOT regexp_full_match(id, ?, 'i'), id "
            f"FROM (SELECT {column}::TEXT AS id FROM {table}) "
            f"WHERE contains(id, ?) AND regexp_full_match(id, ?, 'i') ORDER BY ALL",
            [typed.strip().strip("#").lower(), loose, number, prefixed],
        ).fetchall()
    return [row[2] for row in rows if row[:2] == rows[0][:2]]


@one_version()
def order_ids_in(shop: Shop, text: str) -> list[Mention]:
    """The orders that a text names, in order and once each, whether or not they exist."""
    if not shop.schema.orders:
        return []
    reader = _IdReader(shop)
    mentions: dict[str, Mention] = {}
    list_end = None
    for token in _TOKEN.finditer(text):
        in_list = list_end is not None and bool(_LIST_GOES_ON.fullmatch(text, list_end, token.start()))
        if mention := reader.read(text, token, in_list):
            mentions.setdefault(mention.id or mention.typed.lower(), mention)
            list_end = token.end()
        if len(mentions) > MAX_IDS:
            break
    return list(mentions.values())


def _shape(value: str) -> str:
    """The id with each digit as 9. A plain number keeps its first digit, which marks its series."""
    value = value.lower().lstrip("#")
    return value[0] + "9" * len(value[1:]) if value.isdigit() else re.sub(r"\d", "9", value)


class _IdReader:
    def __init__(self, shop: Shop) -> None:
        self._shop = shop
        schema = shop.schema
        orders = orders_of(schema)
        self._column = schema.tables[orders.table].column(orders.id)
        own = {*words(orders.table)[-1:], *id_stem(orders.id)[-1:]}
        ids = [column for column in schema.columns if column.role == "id" and not column.sql]
        named = [*map(words, schema.tables), *(id_stem(column.name) for column in ids)]
        nouns = {word for name in named for word in name[-1:]}
        self._other_nouns = {"customer", "product", "sku", *nouns} - own
        self._order_words = (_ORDER_WORDS | own) - self._other_nouns

    def read(self, text: str, token: re.Match[str], in_list: bool) -> Mention | None:
        typed = token.group()
        found = _INTRODUCER.search(text[max(0, token.start() - 40) : token.start()])
        before = found[1].lower() if found else ""
        glued = re.fullmatch(r"([A-Za-z]+)[-_]?(\d+)", typed)
        if glued and glued[1].lower() in self._order_words and not matching_ids(self._shop, typed):
            before, typed = glued[1].lower(), glued[2]
        bare = typed.lstrip("#")
        named = singular(before) in self._order_words or text.strip(" ?.!") == typed
        if not any(map(str.isdigit, bare)):
            return self._existing(typed) if named and self._column.kind == "text" and len(bare) > 3 else None
        if not bare.isdigit():
            return self._code(typed, named and not _DATE.fullmatch(bare))
        if singular(before) in self._other_nouns and not named:
            return None
        marked = typed != bare or text.endswith("# ", 0, token.start())
        if not marked and (_BEFORE_AMOUNTS.within(before) or _UNIT.match(text, token.end())):
            return None
        plural = before != singular(before)
        if marked or (named and not (plural and _YEAR.fullmatch(bare))):
            return self._existing(typed) or Mention(typed, None)
        if not in_list and (len(bare) < _MIN_BARE_LENGTH or _YEAR.fullmatch(bare)):
            return None
        return self._existing(typed) or (Mention(typed, None) if self._has_order_shape(typed) else None)

    def _code(self, typed: str, named: bool) -> Mention | None:
        """Reads a token that has letters or punctuation as well as digits."""
        if len(typed) < _MIN_BARE_LENGTH and not named:
            return None
        if mention := self._existing(typed):
            return mention
        is_order = self._has_order_shape(typed) or (named and not self._has_other_shape(typed))
        return Mention(typed, None) if is_order else None

    def _existing(self, typed: str) -> Mention | None:
        ids = matching_ids(self._shop, typed)
        return Mention(typed, ids[0]) if len(ids) == 1 else None

    def _has_order_shape(self, typed: str) -> bool:
        return _shape(typed) in map(_shape, self._shop.values(self._column, _SAMPLE))

    def _has_other_shape(self, typed: str) -> bool:
        tables = self._shop.schema.own_tables.values()
        keys = (table.column(table.key) for table in tables if table.key and table.name != self._column.table)
        return any(_shape(typed) in map(_shape, self._shop.values(key, _SAMPLE)) for key in keys)
