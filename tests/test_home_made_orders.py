"""Order systems that a shop built for itself, each with its own names and its own way with discounts."""

import random
from collections import Counter

import pytest

GOODS = {
    "P1": ("Anvil", 120),
    "P2": ("Bellows", 85),
    "P3": ("Chisel", 12.5),
    "P4": ("Drift", 7),
    "P5": ("Easel", 46),
}


def system(lines, orders, price="price", off="order"):
    """`lines` and `orders` give each column's name and the figure in it. Returns the files and the sales."""
    chance, sales, order_rows, line_rows = random.Random(1), Counter(), [], []
    for number in range(1001, 1121):
        rate, goods, cut = chance.choice([0, 0, 0, 10, 20]), 0, 0
        for sku in chance.sample(list(GOODS), chance.randint(1, 3)):
            (name, each), units = GOODS[sku], chance.randint(1, 3)
            own = {"order": rate, "line": chance.choice([0, 0, 10, 20]), "none": 0}[off]
            gross = each * units
            less = gross * own / 100
            line = {"each": each, "gross": gross, "rate": own, "off": less, "net": gross - less}
            line["tax"] = line["net"] * 0.2
            line_rows.append([f"A{number}", sku, units, *(cell(line, how) for how in lines.values())])
            sales[name] += gross - less
            goods, cut = goods + gross, cut + less
        post = 0 if goods > 200 else 5
        order = {"gross": goods, "rate": rate, "off": cut, "net": goods - cut, "post": post}
        order |= {"tax": (goods - cut + post) * 0.2, "bill": goods - cut + post}
        day = f"2026-03-{number % 28 + 1:02}"
        order_rows.append([f"A{number}", day, *(cell(order, how) for how in orders.values())])
    listed = [[sku, name, each][: 3 if price else 2] for sku, (name, each) in GOODS.items()]
    files = {
        "orders.csv": csv(["order_ref", "placed_at", *orders], order_rows),
        "order_lines.csv": csv(["order_ref", "sku", "qty", *lines], line_rows),
        "products.csv": csv(["sku", "product_name", *filter(None, [price])], listed),
    }
    return files, sales


def cell(figures, how):
    """A figure in capitals is with tax."""
    return f"{figures[how.lower()] * (1.2 if how.isupper() else 1):.2f}".removesuffix(".00" * (how == "rate"))


def csv(header, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [header, *rows])


SYSTEMS = {
    "every amount ex VAT": system(
        {"unit_price_ex_vat": "each", "line_total_ex_vat": "gross"},
        {
            "goods_ex_vat": "gross",
            "discount_ex_vat": "off",
            "delivery_ex_vat": "post",
            "vat": "tax",
            "total_gbp": "BILL",
        },
        "price_ex_vat",
    ),
    "a percentage on the order": system(
        {"price_each": "each"}, {"discount_pct": "rate", "postage": "post", "amount_paid": "bill"}
    ),
    "a percentage on the line": system(
        {"net_price": "each", "pct_off": "rate"},
        {"carriage": "post", "vat": "tax", "grand_total": "BILL"},
        off="line",
    ),
    "an amount on the line": system(
        {"unit_price": "each", "saving": "off", "line_value": "net"},
        {"p_and_p": "post", "total": "bill"},
        off="line",
    ),
    "a voucher and no total": system({"unit_price": "each"}, {"voucher_value": "off", "delivery": "post"}),
    "every amount inc VAT": system(
        {"price_inc_vat": "EACH"},
        {
            "discount_inc_vat": "OFF",
            "delivery_inc_vat": "POST",
            "vat_included": "tax",
            "total_inc_vat": "BILL",
        },
    ),
    "line totals inc VAT": system({"total_inc_vat": "NET", "vat": "tax"}, {"postage": "post"}, off="line"),
    "both prices": system(
        {"unit_price_inc_vat": "EACH", "unit_price_ex_vat": "each"},
        {"discount_net": "off", "shipping_net": "post", "vat_amount": "tax", "total_gross": "BILL"},
    ),
    "inc VAT with no total": system(
        {"unit_price_inc_vat": "EACH"}, {"delivery_inc_vat": "POST", "vat": "tax"}, off="none"
    ),
    "prices only on the products": system(
        {}, {"promo_amount": "off", "delivery_charge": "post", "total": "bill"}
    ),
    "prices on the products, and delivery unlisted": system({}, {"order_total": "bill"}, off="none"),
    "prices on the products, and a percentage": system({}, {"discount_percent": "rate"}),
    "prices on the products, and a percentage on the line": system(
        {"disc_pct": "rate"}, {"total": "net"}, off="line"
    ),
    "a discount that only the total shows": system(
        {"unit_price": "each"}, {"shipping": "post", "tax": "tax", "total": "BILL"}
    ),
    "money off, named in short": system(
        {"each": "each", "line_off": "off"},
        {"promo_off": "off", "ship_amt": "post", "charged": "bill"},
        off="line",
    ),
    "names that say nothing": system(
        {"sold_for": "each"}, {"knocked_down": "off", "van": "post", "vat": "tax", "total": "BILL"}
    ),
}


@pytest.mark.parametrize("name", SYSTEMS)
def test_sales_are_the_goods_after_discounts_without_tax_or_delivery(folder, name):
    files, sales = SYSTEMS[name]
    for file, content in files.items():
        folder.write(file, content)

    assert dict(folder.rows("SELECT by.product, measure.sales FROM shop")) == pytest.approx(sales, abs=0.3)
    assert folder.rows("SELECT measure.sales FROM shop") == [[pytest.approx(sales.total(), abs=0.5)]]


def test_whole_orders_are_never_given_as_the_sales_of_a_product(folder):
    files, sales = system({}, {"total": "net"}, price="")
    for file, content in files.items():
        folder.write(file, content)

    assert folder.rows("SELECT measure.sales FROM shop") == [[pytest.approx(sales.total())]]
    for sql in (
        "SELECT by.product, measure.sales FROM shop",
        "SELECT sales FROM shop WHERE product = 'Anvil'",
    ):
        assert "no prices for their lines" in folder.refusal(sql)


SOLD = """Order ID,Sale Date,Item Name,Quantity,Price,Listing ID,Variations,SKU
501,2026-03-01,"Wool Scarf, Hand Woven Gift",1,30,1,Color:Red,SC
502,2026-03-02,"Wool Scarf, Hand Woven Gift",1,30,1,Color:Red,SC
502,2026-03-02,"Felt Hat, Warm Wool",1,50,2,Size:M,HT
503,2026-03-03,"Wool Scarf, Hand Woven Gift",1,30,1,Color:Blue,SC
504,2026-03-04,"Silk Scarf, Hand Dyed",1,60,3,,SK
"""


def test_variants_that_share_a_sku_stay_apart(folder):
    folder.write("sold.csv", SOLD)
    folder.write("listings.csv", "TITLE,PRICE,CURRENCY_CODE,QUANTITY,TAGS,SKU\nWool Scarf,30,USD,4,wool,SC\n")

    assert dict(folder.rows("SELECT by.variant, measure.sales FROM shop WHERE by.sku = 'SC'")) == {
        "Wool Scarf, Hand Woven Gift - Color:Red": 60,
        "Wool Scarf, Hand Woven Gift - Color:Blue": 30,
    }


def test_short_names_in_a_returns_log_reach_their_products(folder):
    folder.write("sold.csv", SOLD)
    folder.write(
        "returns.csv",
        "Date,Order #,Item,Reason\n2026-03-09,502,scarf,itchy\n2026-03-09,504,Scarf,torn\n"
        "2026-03-10,,felt hat,small\n2026-03-11,503,blue scarf,late\n2026-03-12,,scarf,late\n",
    )

    assert dict(folder.rows("SELECT by.product, measure.returns FROM shop")) == {
        "Wool Scarf, Hand Woven Gift": 2,
        "Silk Scarf, Hand Dyed": 1,
        "Felt Hat, Warm Wool": 1,
        "scarf": 1,  # with no order, it could be either
    }
