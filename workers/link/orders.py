"""Links a request about an order: which one is the latest, and which columns its words name."""

from data.schema import Column
from data.shop import Shop
from tools.analysis.query import reference
from tools.formats import listed
from tools.orders.layout import layout_of
from tools.orders.tool import CARD, WHOLE
from tools.sql.file_caveats import missing_order
from tools.sql.run import run_query
from workers.link.errors import Unlinked
from workers.link.lexicon import lexicon_of
from workers.link.link import link
from workers.link.words import holds, name_stems, stems, vocabulary
from workers.requests.request import Request

LEAST_FIT, LEAST_TABLE_FIT, PER_JOIN, PER_WORD_SAID = 0.6, 0.8, 0.03, 0.05
MOST_LISTED = 8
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
    selected, ranking = (f"{order}, {reference(placed)}", f"2 {end} NULLS LAST, ") if placed else (order, "")
    source = f"FROM shop WHERE {query.where} AND {order} IS NOT NULL"
    found = run_query(
        shop, f"SELECT DISTINCT {selected} {source} ORDER BY {ranking}1 {end} LIMIT {MOST_LISTED}"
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
    """As the orders tool names them. Words that link to nothing stay in quotes."""
    roles = shop.schema.catalogue.roles
    if request is None:  # the card leaves out contact details and clauses, unless the task names them
        named = [c for c in _named_in(said, shop, loosely=True) if c.personal or c.clause]
        return [*(_name(c) for c in named if c != roles.get("customer")), WHOLE]
    aspects = []
    for term in request.aspects:
        # "When was it due" and "what was the freight" may be read as the plain date and total.
        kind = {"date": "date", "shipped": "date", "delivered": "date", "total": "measure"}.get(term.name)
        plain = [
            roles.get(role)
            for role in ("order_date", "shipped_date", "delivered_date", "order_total", "sales", "quantity")
        ]
        others = [c for c in _named_in(said, shop) if c.role == kind and c not in plain] if kind else []
        aspects += [*map(_name, others[:1]), term.name or _linked(term.words, said, shop)]
    return list(dict.fromkeys(aspects)) or [CARD]


def _name(column: Column) -> str:
    return f"{column.table}.{column.name}"


def _named_in(said: str, shop: Shop, loosely: bool = False) -> list[Column]:
    """The order's columns whose telling words were all said. Loosely, a contact detail needs its last."""
    layout, heard, known = layout_of(shop), set(stems(said)), vocabulary()
    heard |= {other for word in heard for other in known.synonyms.get(word, ())} if not loosely else set()
    people = shop.schema.catalogue.roles.get("customer_id")
    tables = {*(part.table.name for part in layout.parts), *([people.table] if people and loosely else [])}

    def is_named(column: Column) -> bool:
        telling = [
            w for w in name_stems(column.name) if w not in known.optional and w not in ("date", "order")
        ]
        telling = telling[-1:] if loosely and column.personal else telling
        return bool(telling and heard.issuperset(telling)) or any(
            holds(stems(said), stems(s)) for s in column.synonyms
        )

    columns = (c for c in shop.schema.columns if c.table in tables and layout.distance(c) is not None)
    return list(filter(is_named, columns))


def _linked(words: str, said: str, shop: Shop) -> str:
    lexicon, layout, heard = lexicon_of(shop), layout_of(shop), set(stems(said))
    scored = [
        (
            fit
            - PER_JOIN * distance
            + PER_WORD_SAID * len(heard & set(name_stems(c.name)))
            + 0.01 * bool(c.distinct),
            fit,
            c,
        )
        for fit, c in lexicon.columns_named(words)
        if fit >= LEAST_FIT and (distance := layout.distance(c)) is not None
    ]
    _, fit, column = max(scored, key=lambda entry: entry[0], default=(0, 0, None))
    called = (name for name, others in vocabulary().measures.items() if words.lower() in others)
    measure = lexicon.measure_named(words) or next(called, "")
    role = _OF_MEASURE.get(measure, measure) or next(
        (r for r in lexicon.roles if name_stems(r) == stems(words)), ""
    )
    table_fit, table = lexicon.table_named(words)
    if (
        table
        and table_fit > max(fit, LEAST_TABLE_FIT)
        and not role
        and any(table.name in p.paths for p in layout.parts)
    ):
        is_returns = any(lexicon.roles[r].table == table.name for r in ("returned",) if r in lexicon.roles)
        return "refund" if is_returns else table.name
    if column and ((fit == 1 and layout.distance(column) == 0) or not role):
        return _OF_ROLE.get(lexicon.role_of(column), _name(column))
    if role in ("total", "refund", "discount") or (
        role in lexicon.roles and layout.distance(lexicon.roles[role]) is not None
    ):
        return _OF_ROLE.get(role, role)
    return _name(column) if column else f'"{words}"'
