"""Which products share an order."""

from tools.analysis.builder import all_of, select
from tools.analysis.inquiry import Inquiry
from tools.analysis.replies import bulleted
from tools.evidence import Evidence
from tools.formats import counted, listed, sentence, share, spaced

SHOWN = 5
FIRST_TRIED = 40  # products
TOGETHER = "Orders together"


def together(inquiry: Inquiry, among: bool = False) -> list[Evidence]:
    """What goes with the products that are named or, with `among` or none named, the commonest pairs."""
    inquiry.need("The shop's files don't say which products were in each order", "order", "product", "counts")
    query = inquiry.query
    named = [condition for condition in query.conditions if inquiry.is_of_products(condition)]
    others = [condition for condition in query.conditions if condition not in named]
    tests = ["by.counts", "by.product IS NOT NULL", "by.order IS NOT NULL", *map(str, others)]
    is_named = all_of(named) or "true"
    columns = {"basket": "by.order", "item": "by.product", "named": f"coalesce({is_named}, false)"}
    rows = select(columns, *tests, query.period.sql() if query.period else "")
    lines = f"WITH lines AS (SELECT basket, item, bool_or(named) AS named FROM ({rows}) GROUP BY 1, 2)"
    scope = spaced(*(c.label for c in others), inquiry.when)
    name = listed([condition.name or condition.label for condition in named])
    return [(_partners if named and not among else _pairs)(inquiry, lines, name, scope)]


def _partners(inquiry: Inquiry, lines: str, name: str, scope: str) -> Evidence:
    result, rows = inquiry.run(
        f"""{lines}, chosen AS (SELECT DISTINCT basket FROM lines WHERE named)
SELECT item AS "Product", count(*) AS "{TOGETHER}", (SELECT count(*) FROM chosen) AS "Out of"
FROM lines JOIN chosen ON lines.basket = chosen.basket WHERE NOT named GROUP BY item ORDER BY 2 DESC, 1"""
    )
    text = sentence("No order", scope, f"holds {name} with another product")
    if rows:
        times, orders = rows[0][TOGETHER], rows[0]["Out of"]
        most = "as often as anything" if rows[1:] and rows[1][TOGETHER] == times else "most often"
        opening = spaced(f"{rows[0]['Product']} is bought {most} with {name}", scope)
        opening += f": in {times:,} of {counted(orders, 'order')} ({share(times / orders)})."
        said = [f"{row['Product']}: {counted(row[TOGETHER], 'order')}" for row in rows[1:SHOWN]]
        text = bulleted(opening + " After that:" * bool(said), said, 0)
    computed = spaced(f"Other products in the orders that hold {name}", scope)
    return inquiry.evidence(result, text, computed, product=[row["Product"] for row in rows[:SHOWN]])


def _pairs(inquiry: Inquiry, lines: str, name: str, scope: str) -> Evidence:
    def sql(kept: str) -> str:
        return f"""{lines}, items AS (SELECT item FROM lines WHERE named GROUP BY item {kept}),
  kept AS (SELECT basket, lines.item FROM lines JOIN items ON lines.item = items.item)
SELECT a.item AS "Product", b.item AS "Bought with", count(*) AS "{TOGETHER}"
FROM kept a JOIN kept b ON a.basket = b.basket AND a.item < b.item
GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT {SHOWN}"""

    # No pair is commoner than its rarer half, so the best sellers' pairs rule most products out.
    _, rows = inquiry.run(sql(f"ORDER BY count(*) DESC, 1 LIMIT {FIRST_TRIED}"))
    result, rows = inquiry.run(sql(f"HAVING count(*) >= {rows[-1][TOGETHER] if len(rows) == SHOWN else 1}"))
    text = sentence("No order", scope, "holds", "those products" if name else "two products", "together")
    pairs = [[row["Product"], row["Bought with"]] for row in rows]
    if rows:
        times = rows[0][TOGETHER]
        most = "as often as any pair" if rows[1:] and rows[1][TOGETHER] == times else "most often"
        opening = spaced(listed(pairs[0]), "are bought together", most * bool(rows[1:]), scope)
        opening += "," * bool(rows[1:])
        said = [f"{r['Product']} + {r['Bought with']}: {counted(r[TOGETHER], 'order')}" for r in rows[1:]]
        text = bulleted(f"{opening} in {counted(times, 'order')}." + " After that:" * bool(said), said, 0)
    computed = spaced("The pairs of products that share the most orders", scope)
    return inquiry.evidence(result, text, computed, product=pairs[0] if pairs else [])
