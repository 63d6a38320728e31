"""Links a request about an order: which one is the latest, and which columns its words name."""

import re
from collections import Counter

from data.names import TRADE, literal
from data.schema import Column
from data.shop import Shop
from tools.analysis.builder import select
from tools.analysis.query import reference
from tools.formats import listed
from tools.orders.answers import CARD, WHOLE, aspect_for
from tools.orders.aspects import ASPECTS
from tools.orders.columns import label
from tools.orders.ids import matching_ids
from tools.orders.layout import layout_of
from tools.sql.file_caveats import missing_order
from tools.sql.run import run_query
from workers.link.errors import Unlinked
from workers.link.lexicon import lexicon_of
from workers.link.link import link
from workers.link.words import BUILT_IN, OPTIONAL, SYNONYMS, holds, name_stems, stems, synonyms
from workers.requests.names import MEASURES
from workers.requests.request import Request

LEAST_FIT, LEAST_TABLE_FIT, PER_JOIN, PER_WORD_SAID = 0.6, 0.8, 0.03, 0.05
MOST_LISTED = 8
_SETTLED_BY_WORDS = {"total": "measure"} | dict.fromkeys(("date", "shipped", "delivered", "payment"), "date")
_TOLD_ANYWAY = ("order_date", "shipped_date", "delivered_date", "order_total", "sales", "quantity", "tax")
_OF_ROLE = {
    **dict.fromkeys(("refund", "returned", "return_reason", "return_note", "return_date"), "refund"),
    **{"discount": "discount", "discount_code": "discount", "order_total": "total", "quantity": "items"},
}
_OF_MEASURE = {"refunds": "refund", "returns": "refund", "discounts": "discount", "fees": "fee"}
_OF_MEASURE |= {"sales": "total", "order_total": "total", "units": "quantity", "cogs": "line_cost"}


def order_at_end(request: Request, shop: Shop) -> tuple[str, str]:
    """The id of the first or latest order that passes the request's tests, and what to call it."""
    query, layout = link(request, shop), layout_of(shop)
    roles, end = shop.schema.catalogue.roles, "DESC" if request.kind == "latest" else "ASC"
    placed, order = roles.get("order_date"), reference(layout.head.id)
    items, ranking = (f"{order}, {reference(placed)}", f"2 {end} NULLS LAST, ") if placed else (order, "")
    tests = query.where, f"{order} IS NOT NULL"
    found = run_query(
        shop, select(f"DISTINCT {items}", *tests, order=f"{ranking}1 {end}", limit=MOST_LISTED)
    ).rows
    if not found:
        raise Unlinked(missing_order(shop.schema, query.scope))
    if not placed and found[1:]:
        choices = listed([str(row[0]) for row in found], "or")
        raise Unlinked(
            f"The orders have no dates, so I can't tell the {request.kind}. Do you mean {choices}?"
        )
    which = f"the {request.kind if found[1:] else 'only'} order {query.scope}".strip()
    return str(found[0][0]), f"{which} ({found[0][0]})"


def aspects_of(request: Request | None, said: str, shop: Shop) -> list[str]:
    """What to tell of an order, as the orders tool names it. Words that link to nothing stay in quotes."""
    roles = shop.schema.catalogue.roles
    if request is None:  # the card leaves out contact details and clauses, unless the task names them
        named = _named_in(said, shop, loosely=True)
        return [*(named[c] for c in named if (c.personal or c.clause) and c != roles.get("customer")), WHOLE]
    plain, aspects = [roles.get(role) for role in _TOLD_ANYWAY], []
    own = layout_of(shop).head.table.name
    for term in request.aspects:
        # "When was it due" and "what was the freight" may be read as the plain date and total.
        named = _named_in(said, shop) if term.name in _SETTLED_BY_WORDS else {}
        others = [c for c in named if c.role == _SETTLED_BY_WORDS[term.name] and c.table == own]
        aspects += [named[column] for column in others if column not in plain][:1]
        name = "can_cancel" if term.name == "can_return" and _is_still_here(request, shop) else term.name
        aspects.append(name or _linked(term.words, said, shop))
    return list(dict.fromkeys([*_offered(said, shop), *(aspects or [CARD])]))


def _is_still_here(request: Request, shop: Shop) -> bool:
    """To undo an order that has not left is to cancel it, unless the message itself speaks of a return."""
    ids = [found for term in request.terms for found in matching_ids(shop, term.words)]
    if len(ids) != 1 or "return" in stems(request.said):
        return False
    order = f"CAST(by.order AS VARCHAR) = {literal(ids[0])}"
    return bool(lexicon_of(shop).rows("1", order, "by.is_unfulfilled"))


def _offered(said: str, shop: Shop) -> list[str]:
    """The column that has each value on offer in a question such as "was it standard or express?"."""
    lexicon, layout = lexicon_of(shop), layout_of(shop)
    named = Counter(column for column, _ in lexicon.values_in(stems(said)) if column.role == "category")
    own = [c for c, count in named.items() if count > 1 and not c.derived and layout.distance(c) is not None]
    return [aspect_for(c) for c in own[:1] if lexicon.role_of(c) != "status" and " or " in said]


def _named_in(said: str, shop: Shop, loosely: bool = False) -> dict[Column, str]:
    """The order's columns that the message names. With `loosely`, "phone" names Billing Phone too."""
    layout, heard = layout_of(shop), set(stems(said))
    heard |= set() if loosely else {other for word in heard for other in synonyms(word)}
    # A home-made sheet may drop its vowels, as in Pd Dt for the paid date.
    short = {w[0] + re.sub("[aeiou]", "", w[1:]): w for w in (*re.findall("[a-z]{4,}", said.lower()), "date")}
    people = shop.schema.catalogue.roles.get("customer_id")
    tables = {*(part.table.name for part in layout.parts), *([people.table] if people and loosely else [])}
    found = {}
    for column in (c for c in shop.schema.columns if c.table in tables and layout.distance(c) is not None):
        name = " ".join(short.get(word, word) for word in label(column.name).split())
        telling = [word for word in stems(name) if word not in OPTIONAL | {"date", "order"}]
        telling = telling[-1:] if loosely and column.personal else telling
        is_synonym = any(holds(stems(said), stems(synonym)) for synonym in column.synonyms)
        if is_synonym or (telling and heard.issuperset(telling)):
            found[column] = aspect_for(column, name)
    return found


def _linked(words: str, said: str, shop: Shop) -> str:
    """The aspect that quoted words name: a table, a role, or a column that the order reaches."""
    lexicon, layout, heard = lexicon_of(shop), layout_of(shop), set(stems(said))
    roles = lexicon.roles

    def score(match: tuple[float, Column]) -> float:
        fit, column = match
        echoed = len(heard.intersection(name_stems(column.name))) + bool(column.distinct) / 5
        return fit - PER_JOIN * (layout.distance(column) or 0) + PER_WORD_SAID * echoed

    near = [(fit, c) for fit, c in lexicon.columns_named(words) if layout.distance(c) is not None]
    fit, column = max((pair for pair in near if pair[0] >= LEAST_FIT), key=score, default=(0.0, None))
    called = [name for name in MEASURES if "".join(stems(words)) in BUILT_IN.get(name, ())]
    called += [role for role in roles if name_stems(role) == stems(words)]
    measure = lexicon.measure_named(words) or next(iter(called), "")
    role = _OF_MEASURE.get(measure, measure)
    if role not in ASPECTS and (role not in roles or layout.distance(roles[role]) is None):
        role = ""
    table_fit, table = lexicon.table_named(words)
    if table and not role and table_fit > max(fit, LEAST_TABLE_FIT) and layout.distance(table.columns[0]):
        return "refund" if "returned" in roles and roles["returned"].table == table.name else table.name
    if column and (not role or (fit == 1 and layout.distance(column) == 0)):
        return _OF_ROLE.get(lexicon.role_of(column)) or _named_in(words, shop).get(column, aspect_for(column))
    # "Delivery note" is not the delivery charge: the last word says what kind of thing is meant.
    last = "".join(stems(words)[-1:])
    kinds, is_vague = synonyms(last), last in OPTIONAL or last not in SYNONYMS
    named = (name for c, name in _named_in(words, shop).items() if is_vague or kinds & {*name_stems(c.name)})
    return _OF_ROLE.get(role, role) or next(named, "") or _holder(words, shop) or f'"{words}"'


def _holder(words: str, shop: Shop) -> str:
    """The column that holds the words as a value, such as "FBA", or the order's notes for any note."""
    lexicon, layout = lexicon_of(shop), layout_of(shop)
    matches = lexicon.matches(TRADE["aliases"].get(" ".join(stems(words)), words))
    columns = [match.column for match in matches if match.whole and match.column.role == "category"]
    if "".join(stems(words)[-1:]) in synonyms("note"):
        columns += [column for _, column in lexicon.columns_named("note")]
    return next((aspect_for(column) for column in columns if layout.distance(column) == 0), "")
