"""What the columns of a folder mean, with no shop.toml to say."""

import re
from collections import Counter

import pytest

from data.catalogue.layouts import all_roles, names, platforms
from data.shop import Shop
from tests import order_book
from tests.order_book import LAYOUTS, book, table, uncancelled


def fill(folder, files):
    for name, content in files.items():
        folder.write(name, content)


def figures(folder, *measures):
    return folder.rows(f"SELECT {', '.join(f'measure.{name}' for name in measures)} FROM shop")[0]


@pytest.fixture
def shop(folder, home):
    return Shop(folder.path, home / "cache")


@pytest.mark.parametrize(
    ("seed", "layout"), list(enumerate(LAYOUTS)), ids=lambda x: getattr(x, "__name__", x)
)
def test_every_layout_of_the_same_orders_gives_the_same_sales(folder, seed, layout):
    orders = book(seed)
    fill(folder, layout(orders))
    sales, units = Counter(), Counter()
    for line in (line for order in uncancelled(orders) for line in order.lines):
        sales[line.product] += line.net
        units[line.product] += line.quantity

    rows = folder.rows("SELECT by.product, measure.sales, measure.units FROM shop")

    assert {name: sold for name, sold, _ in rows} == pytest.approx(sales, abs=0.1)
    assert {name: count for name, _, count in rows} == units
    assert folder.report()["doubts"] == []


@pytest.mark.parametrize(
    ("layout", "refunded"),
    [
        (order_book.shopify, "total"),
        (order_book.woocommerce, "total"),
        (order_book.woocommerce_packed, "total"),
        (order_book.square, "net"),
        (order_book.abbreviated, "net"),
    ],
)
def test_orders_tax_discounts_and_refunds_count_once(folder, layout, refunded):
    orders = uncancelled(book(3))
    fill(folder, layout(book(3)))
    refunds = sum(getattr(order, refunded) for order in orders if order.fate == "refunded")
    expected = [
        len(orders),
        *(sum(getattr(order, amount) for order in orders) for amount in ("tax", "off")),
        refunds,
    ]

    assert figures(folder, "orders", "tax", "discounts", "refunds") == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("layout", [order_book.amazon, order_book.etsy_items, order_book.ebay])
def test_shipping_is_right_whether_it_is_on_each_line_or_on_one(folder, layout):
    fill(folder, layout(book(4)))

    assert figures(folder, "shipping") == pytest.approx(
        [sum(order.shipping for order in uncancelled(book(4)))]
    )


def test_codes_lead_to_names_and_costs(folder):
    orders = uncancelled(book(5))
    fill(folder, order_book.abbreviated(book(5)))
    spent = Counter()
    for order in orders:
        spent[f"Firm {order.buyer} Ltd"] += order.net

    assert dict(folder.rows("SELECT by.customer, measure.sales FROM shop")) == pytest.approx(spent)
    assert figures(folder, "cogs") == [sum(i.cost * i.quantity for o in orders for i in o.lines)]


SHOPIFY = {
    "orders_export.csv": "Name,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku\n"
    "#1,2,Mug - Small,10,MUG-S\n#2,1,Mug - Huge,30,MUG-H\n#3,1,Old Pot,50,\n#4,1,Tea - Earl Grey,5,\n",
    "products_export.csv": "Handle,Title,Option1 Value,Variant SKU,Variant Price,Cost per item\n"
    "mug,Mug,Small,MUG-S,12,4\nmug,,Large,MUG-L,18,6\ntea,Tea - Earl Grey,Default Title,,5,1\n",
    "inventory_export.csv": "Handle,Title,Option1 Value,SKU,Location,Available\n"
    "mug,Mug,Small,MUG-S,Shop,3\nmug,Mug,Small,MUG-S,Shed,4\nmug,Mug,Large,MUG-L,Shop,5\n",
    "judgeme.csv": "body,rating,review_date,product_handle\nFine,4,2026-01-20,mug\nPoor,2,2026-01-21,mug\n",
}


def test_sales_stock_and_reviews_meet_under_one_name_and_what_is_gone_keeps_its_own(folder):
    fill(folder, SHOPIFY)

    rows = folder.rows("SELECT by.product, measure.sales, measure.stock, measure.rating FROM shop ORDER BY 1")

    assert rows == [["Mug", 50, 12, 3], ["Old Pot", 50, None, None], ["Tea - Earl Grey", 5, None, None]]


def test_derived_columns_and_tables_are_never_listed(folder):
    fill(folder, SHOPIFY)

    assert folder.rows("SELECT * FROM orders_export")[0] == ["#1", 2, "Mug - Small", 10, "MUG-S"]
    assert "_variant" not in folder.run("check").stdout


def test_a_return_takes_the_place_of_the_order_that_it_is_about(folder):
    header = "amazon-order-id,purchase-date,sku,product-name,quantity,item-price,ship-state"
    orders = [["1-1", "2026-01-20", sku, sku.title(), 2, 20, "TX"] for sku in ("MUG", "POT")]
    folder.write("all.txt", table(header, [*orders, ["1-2", "2026-01-21", "MUG", "Mug", 1, 10, "NY"]], "\t"))
    returned = [["2026-01-30", "1-1", "POT", 1, "SELLABLE"]]
    folder.write("back.txt", table("return-date,order-id,sku,quantity,detailed-disposition", returned, "\t"))

    assert folder.rows("SELECT by.product, measure.returns FROM shop WHERE by.region = 'TX' ORDER BY 2 DESC")[
        0
    ] == ["Pot", 1]


@pytest.mark.parametrize(
    ("content", "sales", "refunds"),
    [
        ("Invoice,Item,Qty,Unit Price\n1,Mug,2,10\nC2,Mug,-1,10\n3,Pot,1,50\n3,Voucher,1,-5\n", 65, 10),
        ("Inv No,Net,VAT,Gross,Void\nA1,100,20,120,N\nA2,900,180,1080,Y\nA3,-30,-6,-36,N\n", 100, 30),
        ("Inv No,Ref,Amount,X,Y\n1,a,70,,Invoice\n2,b,900,VOID,Invoice\n3,c,20,,Credit Note\n", 70, 20),
        ("Order ID,Amount\nCn7xQ,40\nab12Z,60\nCN-7,15\n", 100, 15),
        ("Order ID,Type,Amount\n1,Sale,40\n1,Refund,15\n2,Sale,60\n,Payout,85\n", 100, 15),
    ],
)
def test_money_given_back_is_no_sale(folder, content, sales, refunds):
    folder.write("book.csv", content)

    assert figures(folder, "sales", "refunds", "net_sales") == [sales, refunds, sales - refunds]


@pytest.mark.parametrize(("refund", "goods"), [(17, 10), (6, 5), (0, 0)])
def test_a_refund_comes_off_sales_without_its_tax_and_shipping(folder, refund, goods):
    rows = f"1,10,2,5,17,{refund}\n2,50,10,5,65,0\n3,20,4,0,24,24\n"
    folder.write("book.csv", f"Order ID,Subtotal,Tax,Shipping,Total,Refunded Amount\n{rows}")

    assert figures(folder, "sales", "refunds", "net_sales") == pytest.approx([80, 24 + refund, 60 - goods])


def test_credit_notes_of_their_own_count_unless_void_or_for_a_void_invoice(folder):
    folder.write("invoices.csv", "Inv No,Net,Status\nA1,100,Paid\nA2,900,Void\nA3,50,Open\n")
    folder.write("credit notes.csv", "CN No,Inv No,Net,Status\nC1,A1,10,\nC2,A2,900,\nC3,A3,5,Void\n")

    assert figures(folder, "sales", "net_sales") == [150, 140]


def test_a_price_that_grows_with_quantity_is_the_line_s(folder):
    folder.write("orders.csv", "order_id,item,quantity,price\n1,Tea,1,2\n2,Tea,3,6\n3,Bun,2,6\n")

    assert figures(folder, "sales") == [14]


def test_a_price_that_could_be_either_is_asked_about_once(folder, shop, home):
    folder.write("orders.csv", "order_id,item,quantity,price\n1,Tea,2,4\n2,Bun,3,6\n")
    (doubt,) = shop.schema.catalogue.doubts
    assert doubt.question == "Is price in orders for one unit, or for the whole line?"
    assert shop.schema.catalogue.roles["sales"].about == "quantity times price"

    shop.settle(doubt.key, "For the whole line")

    for opened in (shop, Shop(folder.path, home / "cache")):
        assert opened.schema.catalogue.doubts == ()
        assert opened.schema.catalogue.roles["sales"].name == "price"
    assert [path.name for path in folder.path.iterdir()] == ["orders.csv"]


def test_a_quantity_that_cannot_be_read_leaves_no_sales_and_says_why(folder, shop):
    folder.write("orders.csv", "order_id,item,quantity,unit_price\n1,Tea,two,4\n2,Bun,a few,6\n")

    assert "quantity in orders.csv cannot be used" in shop.schema.catalogue.missing("sales")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bank.csv", "Date,Description,Amount\n2026-01-20,Rent,-900\n"),
        ("purchase_orders.csv", "Order No,Supplier,Item,Qty,Unit Price\n1,Acme,Mug,100,2\n"),
        ("customers.csv", "Customer ID,Name,Created,Total Spent\n1,Ann,2026-01-20,50\n"),
        ("stock.csv", "SKU,Item,Qty,Price,Value\nA,Mug,3,10,30\n"),
        ("expenses.csv", "Date,Category,Amount\n2026-01-20,Rent,900\n"),
    ],
)
def test_other_money_is_not_taken_for_sales(folder, shop, name, content):
    folder.write(name, content)

    assert "sales" not in shop.schema.catalogue.roles


def test_a_second_platform_s_orders_are_named_as_left_out(folder, shop):
    fill(folder, order_book.shopify(book(1)) | order_book.amazon(book(1)[:5]))

    assert shop.schema.catalogue.notes == ("Sales are those in orders_export.csv, without 5551234.txt.",)


def test_only_the_latest_count_of_stock_is_stock(folder):
    folder.write("stock.csv", "Count Date,SKU,On Hand\n2026-01-20,A,9\n2026-02-20,A,4\n2026-01-20,B,1\n")

    assert figures(folder, "stock") == [5]


@pytest.mark.parametrize(
    ("header", "row", "currency"),
    [
        ("Total,Currency", "5,gbp", "GBP"),
        ("Total", "€5", "EUR"),
        ("Total (CHF)", "5", "CHF"),
        ("Total", "5", None),
    ],
)
def test_the_currency_comes_from_the_data(folder, shop, header, row, currency):
    folder.write("orders.csv", f"Order ID,{header}\n1,{row}\n")

    assert shop.schema.currency == currency


ORDERS = "order_id,status,boxes,each,total\n1,paid,2,5,11\n2,cancelled,1,100,101\n3,refunded,1,7,8\n"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ('[roles]\nquantity = "orders.boxes"\nsales = "orders.each"', [12, 4]),
        ('[fields.Revenue]\nsql = "boxes * each"', [17, 9]),
        ('[fields.Takings]\nsql = "boxes * each"\nwhere = "status = \'paid\'"', [10, 10]),
        ('[fields.Paid]\nsql = "status <> \'refunded\'"\n[roles]\ncounts = "Paid"', [112, 112]),
    ],
)
def test_shop_toml_goes_before_what_is_inferred(folder, settings, expected):
    fill(folder, {"orders.csv": ORDERS, "shop.toml": settings})

    assert figures(folder, "sales", "net_sales") == expected


@pytest.mark.parametrize(
    ("role", "message"),
    [
        ('sale = "orders.total"', 'Did you mean "sales"?'),
        ('sales = "orders.totl"', 'Did you mean "total"?'),
        ('sales = "orders.status"', "status must hold numbers"),
        ('sales = "total"', 'write "table.column"'),
    ],
)
def test_a_mistaken_role_is_explained(folder, role, message):
    fill(folder, {"orders.csv": ORDERS, "shop.toml": f"[roles]\n{role}"})

    assert message in folder.refusal("SELECT 1")


def test_profiles_use_only_known_slots_and_roles_and_say_what_they_rest_on():
    slots = {
        "full_name",
        "parent_sku",
        *(slot for group in ("texts", "dates", "marks", "numbers") for slot in names()[group]),
    }
    roles = set(all_roles())
    for platform in platforms():
        assert platform["rests_on"]
        assert set(" ".join(platform["supplies"].values()).split()) <= roles
        assert {slot for export in platform["exports"] for slot in export["columns"]} <= slots


def test_check_opens_with_what_an_owner_can_hold_against_their_platform(folder):
    orders = uncancelled(book(6))
    fill(folder, order_book.shopify(book(6)))
    sales = sum(order.net for order in orders)

    opening = folder.run("check").stdout.split("\n\n")[0]
    report = folder.report()

    assert "Shopify exports: orders (orders_export.csv)." in opening
    assert f"{len(orders)} orders from 1 March 2026 to 9 April 2026." in opening
    assert f"Sales {sales:,.2f}" in opening
    assert "Left out: 6 orders (6 cancelled)." in opening
    assert report["sales"]["totals"][0]["sales"] == pytest.approx(sales)
    assert "refund rate" in report["can_ask"]
    remedies = {name: gap["remedy"] for gap in report["cannot_ask"] for name in gap["measures"]}
    assert remedies["stock"] == "Add Shopify's inventory export."
    assert report["warnings"] == []


def test_check_says_why_each_document_is_left_out(folder):
    fill(folder, order_book.abbreviated(book(6)))

    assert folder.report()["sales"]["left_out"] == [
        {"reason": "cancelled", "orders": 6},
        {"reason": "returns or credit notes", "orders": 5},
    ]


def test_check_warns_of_a_revenue_field_that_keeps_cancelled_orders(folder):
    settings = '[fields.Revenue]\nsql = "total"\nwhere = "status <> \'refunded\'"'
    fill(folder, {"orders.csv": ORDERS, "shop.toml": settings})

    assert "Cancelled orders count as sales" in folder.warnings()


def test_the_roles_that_init_writes_change_nothing_once_switched_on(folder, storedesk):
    fill(folder, order_book.flat_with_order_discounts(book(7)))
    before = figures(folder, "sales", "tax", "orders")
    storedesk("init", folder.path)
    start, roles, rest = re.split(r"(?s)(# \[roles\].*?\n\n)", (folder.path / "shop.toml").read_text())
    folder.write("shop.toml", start + re.sub(r"(?m)^# (?! )", "", roles) + rest)

    assert 'tax = "export.TAX"' in roles
    assert figures(folder, "sales", "tax", "orders") == before


def test_a_discount_that_cannot_be_read_is_named_beside_sales(folder, shop):
    rows = [[number, 2, 10, 1.5] for number in range(30)]
    folder.write("orders.csv", table("order_id,qty,unit_price,discount", [*rows, [30, 1, 10, "half off"]]))

    assert shop.schema.catalogue.notes == ("discount in orders.csv cannot be read, so was not taken off.",)


def test_a_cancelled_subscription_is_no_cancelled_order(folder):
    folder.write("orders.csv", "order_id,total,subscription\n1,10,cancelled\n2,5,active\n")

    assert figures(folder, "sales") == [15]


def test_fees_in_a_file_of_their_own_keep_their_dates_and_its_columns_reach_the_lines(folder):
    orders = uncancelled(book(8))
    fill(folder, order_book.square(book(8)))
    sold = [order for order in orders if order.day.month == 4 and order.fate == "sold"]

    assert folder.rows("SELECT measure.fees FROM shop WHERE by.date >= '2026-04-01'") == [[len(sold)]]
    assert folder.rows("SELECT measure.orders FROM shop WHERE transactions_2026.Fees < 0") == [[len(orders)]]


def test_bare_codes_join_their_lists_and_credited_goods_are_returns(folder):
    files = {
        "Invs.csv": "Inv No,Acct,Rep,Net\nI1,AN1,DM,10\nI2,AN1,SK,20\nI3,BE2,DM,40\n",
        "Custs.csv": "Acct,Cust Name\nAN1,Anchor\nBE2,Bell\n",
        "Reps.csv": "Rep,Name\nDM,Dave\nSK,Sue\n",
        "Cr Notes.csv": "CN No,Orig Inv,Qty,Net\nC1,I3,2,5\n",
    }
    fill(folder, files)

    assert dict(folder.rows("SELECT by.customer, measure.net_sales FROM shop")) == {"Anchor": 30, "Bell": 35}
    assert dict(folder.rows("SELECT Reps.Name, measure.sales FROM shop")) == {"Dave": 50, "Sue": 20}
    assert figures(folder, "returns") == [2]


def test_check_adds_up_orders_beside_refunds_that_name_none(folder):
    fill(folder, {"orders.csv": ORDERS, "refunds.csv": "Date,Amount\n2026-01-20,3\n"})

    assert folder.report()["sales"]["totals"] == [{"sales": 19, "refunds": 3, "currency": None}]


def test_an_order_s_own_sku_column_does_not_stand_in_for_its_lines(folder):
    folder.write("orders.csv", 'order_id,customer_name,sku\n1,Ann,A\n2,Bo,"A,B"\n3,Cy,B\n')
    folder.write("order_items.csv", "order_id,sku,quantity,unit_price\n1,A,1,5\n2,A,1,5\n2,B,2,7\n3,B,1,7\n")
    folder.write("products.csv", "sku,product_name,price\nA,Tea,5\nB,Bun,7\n")

    assert sorted(folder.rows("SELECT by.product, measure.orders FROM shop")) == [["Bun", 2], ["Tea", 2]]


def test_two_codes_for_the_same_product_are_one_join(folder):
    folder.write(
        "orders.csv", "order_id,sku,asin,quantity,unit_price\n1,A1,B01,1,5\n2,A2,B02,2,7\n3,A1,B01,1,5\n"
    )
    folder.write("inventory.csv", "sku,asin,product_name,stock\nA1,B01,Tea,4\nA2,B02,Bun,6\n")

    assert len(folder.report()["joins"]) == 1
    assert sorted(folder.rows("SELECT by.product, measure.sales FROM shop")) == [["Bun", 14], ["Tea", 10]]


def test_variations_belong_to_their_parent_whatever_a_returns_log_calls_them(folder):
    fill(
        folder,
        {
            "products.csv": "Type,SKU,Name,Regular price,Parent\nvariable,B,Boot,,\n"
            "variation,B8,Boot - 8,50,B\nvariation,B9,Wide boot,50,B\nsimple,R,Rope,80,\n",
            "orders.csv": "Order Number,Order Status,Order Date,Order Subtotal Amount,SKU,Item Name,Quantity,"
            "Item Cost\n1,Completed,2026-01-05,50,B8,Boot - 8,1,50\n"
            "2,Completed,2026-01-06,50,B9,Wide boot,1,50\n"
            "3,Completed,2026-01-07,80,R,Rope,1,80\n",
            "returns log.csv": "Date,Order #,Item,Qty,Reason\n2026-01-20,1,Boot - 8,1,Too small\n",
        },
    )
    sales = folder.rows("SELECT by.product, measure.sales, measure.returns FROM shop ORDER BY 1")
    assert [list(row) for row in sales] == [["Boot", 100, 1], ["Rope", 80, 0]]
    assert ["B8", 1] in map(list, folder.rows("SELECT by.sku, measure.returns FROM shop"))
