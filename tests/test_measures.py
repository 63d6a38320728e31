"""Measures by name in the `shop` dialect, on a shop whose every figure can be checked by eye."""

# ruff: noqa: E501  (a query reads best on one line)

import subprocess
import sys

import pytest

from data.catalogue.measures import groups, measures
from tests.query_shop import make_shop
from tools.query import QueryError, evidence_of, run_query

FILES = {
    "customers.csv": """customer_id,customer_name,email
C01,Ada Lane,ada@example.com
C02,Ada Lane,other@example.com
C03,Cy Moss,cy@example.com
""",
    "orders.csv": """order_id,customer_id,order_date,status,country,shipping_fee,refund_amount,weight
O1001,C01,2026-09-30 09:00:00,shipped,Japan,10.00,0,2
O1002,C01,2026-11-30 23:30:00,processing,France,10.00,30.00,4
O1003,C02,2026-11-01 00:00:00,cancelled,Japan,5.50,0,9
O1004,C02,2026-12-01 08:00:00,shipped,Japan,0,0,6
""",
    "order_lines.csv": """order_id,product_id,quantity,unit_price
O1001,P001,2,100.00
O1001,P002,1,20.00
O1002,P001,1,110.00
O1003,P002,3,20.00
O1004,P002,2,20.00
""",
    "products.csv": """product_id,product_name,price,unit_cost
P001,Kettle,120.00,60.00
P002,Mug,20.00,
P003,Teapot,40.00,10.00
""",
    "inventory.csv": "product_id,stock\nP001,8\nP003,5\n",
    "reviews.csv": "product_id,rating,review_date\nP001,5,2026-10-05\nP001,2,2026-11-05\nP002,4,2026-11-06\n",
    "returns.csv": """order_id,product_id,quantity,return_date,reason
O1001,P001,1,2026-10-09,Leaks
O1004,P002,2,2026-12-09,Chipped
""",
    "shop.toml": """currency = "USD"
[measures.weight_per_order]
sql = "sum(orders.weight) FILTER (WHERE by.counts) / orders"
about = "Kilograms in an order."
synonyms = ["parcel weight"]
[measures.kept]
sql = "net_sales / sales"
unit = "%"
[measures.loop]
sql = "loop + 1"
[measures.loose]
sql = "orders.weight * 2"
[measures.fee_share]
sql = "fees / sales"
""",
}
NOVEMBER = "date >= '2026-11-01' AND date < '2026-12-01'"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return make_shop(tmp_path_factory.mktemp("measures"), FILES)


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT sales, orders, units FROM shop", [[370, 3, 6]]),
        ("SELECT SALES / Customers FROM shop", [[185]]),
        ("SELECT sum(sales) FROM shop", [[370]]),
        ("SELECT sales FROM shop WHERE date <= '2026-11-30'", [[330]]),
        ("SELECT sales, orders, average_order_value FROM shop WHERE date > '2030-01-01'", [[0, 0, None]]),
        ("SELECT sales FILTER (WHERE country = 'Japan') / sales FROM shop", [[pytest.approx(260 / 370)]]),
        ("SELECT product, sales FROM shop HAVING sales > 50 ORDER BY sales LIMIT 1", [["Mug", 60]]),
        ("SELECT product, round(sales / 100) AS sales FROM shop HAVING sales > 2", [["Kettle", 3]]),
        (f"SELECT product, units FROM shop WHERE {NOVEMBER} HAVING units = 0", [["Mug", 0], ["Teapot", 0]]),
        (f"SELECT product, units FROM shop WHERE {NOVEMBER} AND product = 'Mug'", [["Mug", 0]]),
        ("SELECT product, units FROM shop WHERE country = 'France'", [["Kettle", 1]]),
        ("SELECT product FROM shop WHERE country = 'France' HAVING units = 0", [["Mug"], ["Teapot"]]),
        (
            "SELECT product, sales / units FROM shop ORDER BY 2 DESC LIMIT 1",
            [["Kettle", pytest.approx(310 / 3)]],
        ),
        ("SELECT product, stock FROM shop", [["Kettle", 8], ["Mug", None], ["Teapot", 5]]),
        ("SELECT product, margin FROM shop WHERE product <> 'Kettle'", [["Mug", None], ["Teapot", 0.75]]),
        ("SELECT margin FROM shop WHERE date > '2030-01-01'", [[None]]),
        ("SELECT customer, sales FROM shop", [["Ada Lane", 40], ["Ada Lane", 330]]),
        (f"SELECT customer FROM shop WHERE {NOVEMBER} HAVING orders = 0", [["Ada Lane"], ["Cy Moss"]]),
        ("SELECT order FROM shop HAVING refunds = 0", [["O1001"], ["O1004"]]),
        ("SELECT date, sales FROM shop ORDER BY sales DESC LIMIT 1", [["2026-09-30", 220]]),
        (
            "SELECT date_trunc('month', date) AS month, sales, returns, rating FROM shop ORDER BY month",
            [
                ["2026-09-01", 220, 0, None],
                ["2026-10-01", 0, 1, 5],
                ["2026-11-01", 110, 0, 3],
                ["2026-12-01", 40, 2, None],
            ],
        ),
        ("SELECT cohort, customers FROM shop WHERE cohort < '2026-12-01'", [["2026-09-01", 1]]),
        ("SELECT status, orders FROM shop", [["cancelled", 1], ["processing", 1], ["shipped", 2]]),
        ("SELECT orders FROM shop WHERE status = 'cancelled'", [[1]]),
        ("SELECT orders FROM shop WHERE status <> 'shipped'", [[1]]),
        ("SELECT orders FROM shop WHERE status NOT IN ('shipped')", [[1]]),
        ("SELECT orders FROM shop WHERE orders.status IN ('cancelled', 'shipped')", [[3]]),
        ("SELECT orders FROM shop WHERE NOT by.is_cancelled", [[3]]),
        ("SELECT orders FROM shop WHERE NOT by.is_unfulfilled", [[2]]),
        ("SELECT DISTINCT by.customer FROM shop WHERE by.product = 'Mug'", [["Ada Lane"], ["Ada Lane"]]),
        ("SELECT returns FILTER (date < '2026-12-01') FROM shop", [[1]]),
        (
            "SELECT return_reason, return_rate FROM shop",
            [["Chipped", pytest.approx(2 / 6)], ["Leaks", pytest.approx(1 / 6)]],
        ),
        (
            "SELECT country, sales, avg(orders.weight) FROM shop",
            [["France", 110, 4], ["Japan", 260, pytest.approx(17 / 3)]],
        ),
        (f"SELECT units, count(reviews.*) FROM shop WHERE {NOVEMBER}", [[1, 2]]),
        ("SELECT orders.weight > 3 AS heavy, sales FROM shop", [[False, 220], [True, 150]]),
        ("SELECT product, sales / sum(sales) OVER () FROM shop WHERE product = 'Mug'", [["Mug", 1]]),
        (
            "SELECT country, product FROM shop QUALIFY rank() OVER (PARTITION BY country ORDER BY units DESC) = 1",
            [["France", "Kettle"], ["Japan", "Mug"]],
        ),
        ("WITH each AS (SELECT order, sales FROM shop) SELECT max(sales), count(*) FROM each", [[220, 3]]),
        ("SELECT product FROM shop HAVING sales > (SELECT sales / 2 FROM shop)", [["Kettle"]]),
        ("SELECT sales FROM shop WHERE product IN (SELECT product FROM shop HAVING rating < 4)", [[310]]),
        (
            "SELECT sales FROM shop WHERE customer IN (SELECT customer FROM shop WHERE product = 'Kettle')",
            [[330]],
        ),
        ("SELECT count(DISTINCT by.customer) FROM shop", [[3]]),
        (
            "SELECT by.order, by.date FROM shop WHERE by.country = 'France'",
            [["O1002", "2026-11-30 23:30:00"]],
        ),
        ("SELECT by.rating FROM shop WHERE by.date < '2026-11-01'", [[5]]),
        ("SELECT orders FROM shop WHERE by.is_returned", [[2]]),
        ("SELECT orders FROM shop WHERE NOT by.is_refunded", [[2]]),
        ("SELECT orders FROM shop WHERE by.is_cancelled", [[1]]),
        ("SELECT sales FILTER (WHERE by.is_new), sales FILTER (WHERE by.is_repeat) FROM shop", [[260, 110]]),
        ("SELECT country, weight_per_order FROM shop", [["France", 4], ["Japan", 4]]),
        ("SELECT weight_per_order FILTER (WHERE date < '2026-10-01') FROM shop", [[2]]),
        # The shop's own columns and the query's own names come first.
        ("SELECT price FROM shop", [[120], [20], [40]]),
        ("SELECT product_name, price FROM shop WHERE stock > 6", [["Kettle", 120]]),
        ("SELECT reviews, measure.rating FROM shop WHERE rating < 5", [[2, 3]]),
        ("SELECT sum(quantity) AS units FROM order_lines ORDER BY units", [[9]]),
        ("SELECT status, sum(weight) AS sales FROM shop ORDER BY sales DESC LIMIT 1", [["cancelled", 9]]),
    ],
)
def test_a_query_gives(shop, sql, rows):
    assert run_query(shop, sql).rows == rows


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT customer, stock FROM shop", "do not link stock to customer"),
        (
            "SELECT sales, days_of_stock FROM shop WHERE country = 'Japan'",
            "link days of stock to country",
        ),
        ("SELECT sales FROM shop WHERE rating < 3", "do not link sales to rating"),
        ("SELECT year(date), stock FROM shop", "no history of stock"),
        ("SELECT fees FROM shop", "cannot give fees. Add "),
        ("SELECT fee_share FROM shop", "cannot give fee share. Add "),
        ("SELECT channel, sales FROM shop", "no channel in this shop"),
        ("SELECT by.prodcut FROM shop", "nearest are: product"),
        ("SELECT measure.sale FROM shop", "nearest are: sales"),
        ("SELECT product FROM shop WHERE sales > 100", "Test it in HAVING"),
        ("SELECT avg(sales) FROM shop", "already a total"),
        ("SELECT measure.sales FROM orders", "FROM shop"),
        ("SELECT product, sales FROM shop ORDER BY country", "country is not one of the query's groups"),
        ("SELECT product, sales FROM shop GROUP BY ROLLUP (product)", "ROLLUP"),
        ("SELECT loop FROM shop", "measures.loop: it is defined by itself"),
        ("SELECT loose FROM shop", "measures.loose: a measure is made of"),
    ],
)
def test_a_query_is_refused(shop, sql, message):
    with pytest.raises(QueryError, match=message):
        run_query(shop, sql)


def test_a_result_says_what_its_measures_are_and_leave_out(shop):
    result = run_query(shop, f"SELECT product, units, sales, kept, days_of_stock FROM shop WHERE {NOVEMBER}")
    assert result.columns == ["product", "units", "sales", "kept", "days_of_stock"]
    assert [(heading.title, heading.unit) for heading in result.headings] == [
        ("product", ""),
        ("units sold", ""),
        ("sales", "USD"),
        ("kept", "%"),
        ("days of stock", "days"),
    ]
    receipt = result.receipt
    assert receipt.period == ("2026-11-01", "2026-11-30")
    assert receipt.rows_counted == 1
    assert receipt.definitions["sales"].startswith("Goods after discounts")
    assert "Orders left out as cancelled, or otherwise not sales: 1." in receipt.notes
    assert set(receipt.files) == {"orders.csv", "order_lines.csv", "products.csv", "inventory.csv"}
    assert "products.csv" in run_query(shop, "SELECT profit FROM shop").receipt.files


@pytest.mark.parametrize(
    ("sql", "warning"),
    [
        ("SELECT sales FROM shop", ""),
        ("SELECT country, shipping FROM shop", ""),
        ("SELECT profit FROM shop WHERE product = 'Kettle'", ""),
        ("SELECT margin FROM shop", "This leaves out sales of $60.00 that have no cost."),
        ("WITH m AS (SELECT profit FROM shop WHERE date >= '2026-12-01') FROM m", "sales of $40.00"),
        ("SELECT sales FROM shop WHERE status = 'cancelled'", "left out as cancelled"),
        ("SELECT sales FROM shop WHERE order = 'O1003'", "left out as cancelled"),
        (f"SELECT measure.stock FROM shop WHERE {NOVEMBER}", "as of the export"),
        (f"SELECT refunds FROM shop WHERE {NOVEMBER}", "Refunds are dated by their order"),
        ("SELECT return_reason, sales FROM shop", "counts in full"),
        ("SELECT sum(order_lines.quantity) FROM shop", "cancelled"),
        ("SELECT sum(order_lines.quantity) FILTER (WHERE by.counts) FROM shop", ""),
    ],
)
def test_a_result_warns(shop, sql, warning):
    warnings = run_query(shop, sql).warnings
    assert [warning in text for text in warnings] == [True] * bool(warning)


def test_a_measure_is_worded_by_its_label(shop):
    result = run_query(shop, "SELECT cancel_rate FROM shop WHERE NOT by.is_refunded AND country = 'Japan'")
    assert evidence_of(shop, result)[0].text == (
        "The cancellation rate where it is not so that the order has a refund and country is Japan is 33.33%."
    )


def test_currencies_stay_apart(tmp_path):
    header, *rows = FILES["orders.csv"].splitlines()
    orders = [f"{header},currency", *(f"{row},{'EUR' if 'France' in row else 'JPY'}" for row in rows)]
    shop = make_shop(tmp_path, FILES | {"orders.csv": "\n".join(orders), "shop.toml": ""})
    assert run_query(shop, "SELECT sales FROM shop").rows == [["EUR", 110], ["JPY", 260]]
    assert run_query(shop, "SELECT orders FROM shop").rows == [[3]]
    assert run_query(shop, "SELECT sales FROM shop WHERE currency = 'EUR'").rows == [[110]]
    assert run_query(shop, "SELECT product, sales, stock FROM shop").rows == [
        ["Kettle", "EUR", 110, 8],
        ["Kettle", "JPY", 200, 8],
        ["Mug", "JPY", 60, None],
        ["Teapot", None, 0, 5],
    ]
    assert "sales of ¥60" in " ".join(run_query(shop, "SELECT margin FROM shop").warnings)
    assert run_query(shop, "SELECT sum(sales) FROM (SELECT currency, sales FROM shop)").total_rows == 2
    with pytest.raises(QueryError, match="different currencies"):
        run_query(shop, "SELECT sum(sales) FROM (SELECT product, sales FROM shop)")


def test_a_sheet_keeps_its_own_names(tmp_path):
    sheet = "Date,Region,Product,Sales\n2026-01-05,East,Mug,10.50\n2026-02-05,East,Cup,4.50\n2026-02-06,West,Mug,3.00\n"
    shop = make_shop(tmp_path, {"sales.csv": sheet})
    assert run_query(shop, "SELECT Region, Sales FROM shop").total_rows == 3
    assert run_query(shop, "SELECT Region, sum(Sales) FROM shop").rows == [["East", 15], ["West", 3]]
    assert run_query(shop, "SELECT region, sales, orders FROM shop").rows == [["East", 15, 2], ["West", 3, 1]]
    assert run_query(shop, "SELECT measure.sales FROM shop WHERE date >= '2026-02-01'").rows == [[7.5]]


def test_the_shops_own_status_columns_can_ask_for_cancelled_orders(tmp_path):
    orders = """Name,Financial Status,Fulfillment Status,Created at,Cancelled at,Subtotal,Shipping,Total,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku
#1001,paid,unfulfilled,2026-01-05 10:00:00,,30.00,5.00,35.00,1,Mug,10.00,M1
#1001,,,2026-01-05 10:00:00,,,,,1,Pot,20.00,P1
#1002,voided,unfulfilled,2026-01-06 10:00:00,2026-01-07 10:00:00,10.00,5.00,15.00,1,Mug,10.00,M1
#1003,paid,fulfilled,2026-01-08 10:00:00,,20.00,5.00,25.00,2,Mug,10.00,M1
"""
    shop = make_shop(tmp_path, {"orders_export.csv": orders})
    for test, count in {
        "\"Financial Status\" = 'voided'": 1,
        "\"Financial Status\" <> 'voided'": 2,
        '"Cancelled at" IS NOT NULL': 1,
        '"Cancelled at" IS NULL': 2,
        "\"Fulfillment Status\" = 'unfulfilled'": 1,
    }.items():
        assert run_query(shop, f"SELECT orders FROM shop WHERE {test}").rows == [[count]], test
    assert run_query(shop, "SELECT product, measure.price FROM shop").rows == [["Mug", 10], ["Pot", 20]]


def test_a_shop_can_replace_a_measure_and_those_made_from_it(tmp_path, storedesk):
    settings = '[measures.Sales]\nsql = "gross_sales + shipping"\nabout = "Goods and shipping."\n'
    shop = make_shop(tmp_path, FILES | {"shop.toml": settings})
    found = storedesk(
        "query", "SELECT sales, average_order_value FROM shop", "--shop", shop.folder, "--json"
    ).json
    assert found["rows"] == [[390, 130]]
    assert found["receipt"]["definitions"]["sales"] == "Goods and shipping."


def test_programs_can_look_measures_up(shop):
    known = measures(shop.schema)
    sales, stock = known["sales"], known["stock"]
    assert (sales.unit, sales.additive, sales.dated, sales.table) == ("currency", True, True, "order_lines")
    assert (stock.dated, known["customers"].additive, known["margin"].additive) == (False, False, False)
    assert known["net_sales"].additive
    assert not known["fees"].available and known["fees"].missing.startswith("Add ")
    assert known["weight_per_order"].synonyms == ("parcel weight",)
    assert all(measure.about for measure in known.values())
    assert {"product", "customer", "cohort", "date"} <= set(groups(shop.schema))
    code = (
        "import sys, data.catalogue.measures; sys.exit('sqlglot' in sys.modules or 'pandas' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
