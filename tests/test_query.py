"""What a query means, what it may not do, and how its result is worded."""

# ruff: noqa: E501  (a query reads best on one line)

import asyncio
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.query_shop import FILES, make_shop
from tools.query import QueryError, analyst_tool, evidence_of, run_query


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return make_shop(tmp_path_factory.mktemp("query"))


def worded(shop, sql):
    return evidence_of(shop, run_query(shop, sql))


MEANINGS = {
    "SELECT sum(freight), sum(Revenue), sum(amount) FROM shop": [[1025.5, 1340, 1360]],
    "select SUM(revenue) from ORDER_LINES": [[1340]],
    "SELECT sum(Revenue) FROM orders WHERE status = 'open'": [[1100]],
    "SELECT sum(Revenue), sum(quantity) FROM shop WHERE status = 'cancelled'": [[None, 3]],
    "SELECT sum(Revenue) FROM (SELECT * FROM order_lines)": [[1340]],
    "WITH orders AS (SELECT 1) SELECT sum(Revenue) FROM shop": [[1340]],
    "SELECT sum(o.freight), count(*) FROM orders o JOIN order_lines USING (order_id)": [[25.5, 5]],
    "SELECT sum(amount), sum(quantity) FROM payments p, order_lines l WHERE p.order_id = l.order_id": [[1360, 14]],
    "SELECT sum(CASE WHEN quantity < 3 THEN freight ELSE 0 END) FROM shop": [[10]],
    "SELECT sum(freight) FILTER (WHERE product_name = 'Mug') FROM shop": [[15.5]],
    "SELECT quantile_cont(freight, 0.5), string_agg(country, '') LIKE '%Spain%', sum(quantity) FROM shop": [[10, True, 17]],
    "SELECT count(orders.order_id) FROM shop WHERE product_name = 'Mug'": [[2]],
    "SELECT count(*) FROM shop WHERE status = 'shipped' AND quantity > 0": [[3]],
    "SELECT count(order_lines.*) FROM shop": [[5]],
    "SELECT count(order_id) FROM shop": [[4]],
    "SELECT customer_name, count(orders.order_id) FROM shop GROUP BY ALL": [["Ada Lane", 2], ["Bo Reed", 1], ["Cy Moss", 0], [None, 1]],
    "SELECT customer_name, count_if(shipped_date IS NULL) FROM shop WHERE country = 'France' ORDER BY 2 DESC LIMIT 1": [["Ada Lane", 1]],
    "SELECT sum(CASE WHEN shipped_date IS NULL THEN 1 ELSE 0 END), count(email) FROM shop": [[2, 3]],
    "SELECT customer_name FROM shop WHERE shipped_date IS NULL": [["Ada Lane"], ["Bo Reed"]],
    "SELECT customer_name FROM shop WHERE orders.order_id IS NULL": [["Cy Moss"]],
    "SELECT customer_name FROM shop WHERE quantity > 0": [["Ada Lane"], ["Bo Reed"]],
    "SELECT customer_name FROM customers WHERE customer_id NOT IN (SELECT customer_id FROM orders)": [["Cy Moss"]],
    "SELECT product_name, sum(Revenue) AS Revenue FROM shop ORDER BY Revenue": [["Mug", 40], ["Kettle", 1300], ["Teapot", None]],
    "SELECT product_name, sum(Revenue) AS r FROM shop GROUP BY 1 HAVING r > 100": [["Kettle", 1300]],
    "SELECT status, sum(freight), sum(quantity) FROM shop WHERE country = 'France' GROUP BY ROLLUP (status)": [["open", 10, 10], ["shipped", 10, 4], [None, 20, 14]],
    "SELECT count(*) FROM orders WHERE placed_at <= '2026-12-31'": [[3]],
    "SELECT count(*) FROM orders WHERE placed_at BETWEEN '2026-12-01' AND '2026-12-31'": [[2]],
    "SELECT count(*) FROM orders WHERE placed_at BETWEEN '2026-12-01 10:00' AND DATE '2026-12-31'": [[1]],
    "SELECT count(*) FROM orders WHERE placed_at = current_date - 1": [[1]],
    "SELECT current_date, now()::DATE, today()": [["2027-01-02"] * 3],
    "SELECT amount FROM payments WHERE payment_id = '3' OR payment_id = 'none' OR order_id = 7": [[1110]],
    "SELECT year(placed_at), month(placed_at), count(*) FROM orders": [[2026, 11, 1], [2026, 12, 2], [2027, 1, 1]],
    "SELECT product_name FROM shop GROUP BY ALL HAVING sum(freight) > 16": [["Kettle"], [None]],
    "SELECT a / b FROM (SELECT (SELECT count(*) FROM orders WHERE Late) AS a, (SELECT count(*) FROM orders) AS b)": [[0.25]],
    "SELECT year(placed_at) AS y, count(*) AS n, n - lag(n) OVER w FROM orders WINDOW w AS (ORDER BY y)": [[2026, 3, None], [2027, 1, -2]],
    "SELECT avg(Late) FROM shop": [[0.5]],
    "SELECT order_id, rank() OVER (ORDER BY sum(Revenue) DESC) AS r FROM shop QUALIFY r = 1": [["O001002", 1]],
    "SELECT product_name FROM products p WHERE price > (SELECT avg(order_lines.price) FROM shop s WHERE s.product_id = p.product_id)": [["Kettle"]],
    "SELECT product_name FROM products EXCEPT SELECT product_name FROM shop WHERE quantity > 0": [["Teapot"]],
    "(SELECT country FROM customers) UNION (SELECT 'Peru') ORDER BY country DESC LIMIT 2": [["Spain"], ["Peru"]],
    "WITH t(id) AS (VALUES ('P0001')) SELECT sum(Revenue) FROM shop JOIN t ON product_id = t.id": [[1300]],
    "WITH RECURSIVE n AS (SELECT 1 AS i UNION ALL SELECT i + 1 FROM n WHERE i < 4) SELECT sum(i) FROM n": [[10]],
    "SELECT n FROM unnest([1, 2]) AS t(n)": [[1], [2]],
    "SELECT extract(year FROM placed_at) AS y, count(*) FROM orders GROUP BY y;": [[2026, 3], [2027, 1]],
    "SELECT date_trunc('year', placed_at), max(date_diff('day', required_date, shipped_date)) FROM shop": [["2026-01-01", 3], ["2027-01-01", -8]],
    "SELECT CASE WHEN freight > 9 THEN 'high' ELSE 'low' END, count(*) FROM orders": [["high", 3], ["low", 1]],
    "SELECT product_name, products.price * sum(quantity) FROM shop ORDER BY 2 DESC LIMIT 1": [["Kettle", 1440]],
}  # fmt: skip


@pytest.mark.parametrize("sql", MEANINGS)
def test_meaning(shop, sql):
    assert run_query(shop, sql).rows == MEANINGS[sql]


REFUSALS = {
    "SELECT price FROM shop": "order_lines.price, products.price",
    "SELECT count(*) FROM shop": "count(orders.*)",
    "SELECT sum(revenu) FROM shop": "order_lines.Revenue",
    "SELECT * FROM ordrs": "Choose from: orders",
    "SELECT count(*) FROM shop WHERE amount > 0 AND quantity > 0": "count(payments.*)",
    "SELECT count(*) FROM orders JOIN payments USING (order_id) JOIN order_lines USING (order_id)": "pairs",
    "SELECT sum(freight) FROM (SELECT freight, quantity FROM shop)": "repeat freight",
    "SELECT sum(freight) FROM (SELECT freight, product_name, sum(quantity) FROM shop)": "repeat freight",
    "SELECT quantity, sum(freight) OVER () FROM shop": "repeat freight",
    "SELECT sum(Revenue + freight) FROM shop": "Sum each part",
    "DELETE FROM orders": "only reads",
    "SELECT 1; DROP TABLE orders": "only reads",
    "SELECT * INTO copied FROM orders": "only reads",
    "COPY orders TO 'copied.csv'": "only reads",
    "SET threads = 1": "only reads",
    "SELECT * FROM 'shop.toml'": "no table",
    "SELECT * FROM read_text('shop.toml')": "not allowed",
    "SELECT * FROM duckdb_settings()": "not allowed",
    "SELECT * FROM information_schema.tables": "no table",
    "SELECT current_setting('threads')": "not allowed",
    "SELECT getenv('STOREDESK_HOME')": "not allowed",
    "SELECT " + "(" * 3000 + "1" + ")" * 3000: "nested",
    "SELECT '" + "x" * 20_000 + "'": "longer than",
    "SELECT 'open": "quote",
    "  ": "empty",
}


@pytest.mark.parametrize("sql", REFUSALS, ids=lambda sql: sql[:60])
def test_refusal_names_the_cause(shop, sql):
    with pytest.raises(QueryError, match=re.escape(REFUSALS[sql])):
        run_query(shop, sql)


def test_a_long_query_is_interrupted_and_the_shop_still_works(shop):
    with pytest.raises(QueryError, match="seconds"):
        run_query(shop, "SELECT sum(range % 7) FROM range(1000000000000)", seconds=0.1)
    assert run_query(shop, "SELECT count(*) FROM orders").rows == [[4]]


def test_a_capped_result_states_its_true_length(shop):
    result = run_query(shop, "SELECT range AS number FROM range(25000)")
    (evidence,) = evidence_of(shop, result)
    assert (len(result.rows), result.total_rows, len(evidence.rows)) == (10_000, 25_000, 200)
    assert evidence.text.startswith("Number (25,000): 0; 1;") and evidence.text.endswith(" more.")


def test_two_ways_to_join_are_offered_as_choices(tmp_path):
    files = {
        "places.csv": "place_id,town\n1,Oslo\n2,Rome\n",
        "trips.csv": "start_id,end_id,fare\n1,2,5\n1,1,7\n",
        "shop.toml": 'joins = ["trips.start_id = places.place_id", "trips.end_id = places.place_id"]',
    }
    with pytest.raises(QueryError, match=r"trips\.end_id = places\.place_id; or trips\.start_id"):
        run_query(make_shop(tmp_path, files), "SELECT town, sum(fare) FROM shop")


def test_an_order_over_several_rows_counts_once(tmp_path):
    text = "Order ID,Item,Quantity,Order Total\n1,Mug,1,30.00\n1,Pot,2,30.00\n2,Mug,4,30.00\n3,Pot,1,9.00\n"
    shop = make_shop(tmp_path, {"orders.csv": text})
    sql = 'SELECT sum("Order Total"), avg("Order Total"), count("Order ID"), sum(Quantity) FROM shop'
    assert run_query(shop, sql).rows == [[69, 23, 3, 8]]


def test_a_duplicated_parent_does_not_multiply_its_children(tmp_path):
    shop = make_shop(tmp_path, FILES | {"products.csv": FILES["products.csv"] + "P0002,Mug,20.00\n"})
    sql = "SELECT product_name, sum(quantity) FROM order_lines JOIN products USING (product_id)"
    assert run_query(shop, sql).rows[1] == ["Mug", 5]


def test_unusable_columns_and_tables_say_why(tmp_path):
    shop = make_shop(
        tmp_path, {"visits.csv": "date,n\n01/02/2026,5\n03/04/2026,6\n", "stock.xlsx": "no sheet"}
    )
    assert run_query(shop, "SELECT sum(n) FROM visits").rows == [[11]]
    with pytest.raises(QueryError, match=r"visits\.date"):
        run_query(shop, "SELECT max(date) FROM visits")
    with pytest.raises(QueryError, match=r"stock\.xlsx"):
        run_query(shop, "SELECT * FROM stock")


def test_a_figure_comes_with_its_receipt(shop, storedesk):
    sql = "SELECT sum(Revenue) FROM shop WHERE date_trunc('month', placed_at) = date_trunc('month', current_date - INTERVAL 1 MONTH)"
    (evidence,) = asyncio.run(analyst_tool(shop).ainvoke({"sql": sql}))
    figure = evidence.text.splitlines()[0]
    assert figure == "The total Revenue where placed_at is from 2026-12-01 to 2026-12-31 is 1,100.00."
    receipt = evidence.receipt
    assert (receipt.period, receipt.rows_counted) == (("2026-12-01", "2026-12-31"), 1)
    assert "cancelled" in receipt.definitions["Revenue"]
    assert set(receipt.files) == {"orders.csv", "order_lines.csv"}
    assert storedesk("query", evidence.sql, "--shop", shop.folder, "--json").json["rows"] == evidence.rows


@pytest.mark.parametrize(
    ("sql", "opening"),
    [
        ("SELECT country, sum(freight) FROM shop ORDER BY 2 LIMIT 2", "Bottom 2 countries by total freight:"),
        ("SELECT product_name FROM products ORDER BY price DESC LIMIT 1", "The product_name for the highest"),
        ("SELECT order_id, freight FROM orders LIMIT 2", "Freight by order_id limited to 2:\n- O001001: 10"),
        ("SELECT sum(freight), status FROM orders", "Total freight by status:\n- cancelled: 5.50"),
        (
            "SELECT count(*) FROM orders WHERE status NOT IN ('open', 'lost') AND shipped_date IS NOT NULL",
            "The number of orders where status is not open or lost and shipped_date is not empty is 2.",
        ),
        (
            "SELECT count(*) FROM customers WHERE customer_id NOT IN (SELECT customer_id FROM orders)",
            "The number of customers as computed by the receipt's query is 1.",
        ),
    ],
)
def test_free_sql_says_which_rows_it_kept(shop, sql, opening):
    assert worded(shop, sql)[0].text.startswith(opening)


def test_days_with_gaps_are_not_called_a_period(shop):
    assert run_query(shop, "SELECT count(*) FROM orders WHERE month(placed_at) = 12").receipt.period is None


def test_years_are_not_formatted_as_amounts(shop):
    (evidence,) = worded(shop, "SELECT year(placed_at), sum(freight) FROM shop")
    assert evidence.text.splitlines()[1:3] == ["- 2026: 25.50", "- 2027: 1,000.00"]


@pytest.mark.parametrize("item", ["order_id", "sum(freight)"])
def test_nothing_found_is_no_evidence(shop, item):
    assert worded(shop, f"SELECT {item} FROM shop WHERE status = 'lost'") == []


def test_rows_left_out_by_a_written_join_are_announced(shop):
    (evidence,) = worded(shop, "SELECT sum(freight) FROM orders JOIN customers USING (customer_id)")
    assert "leaves out 1 of the rows of orders" in evidence.text


def test_a_tie_at_the_limit_is_announced(shop):
    ranking = "SELECT order_id FROM orders ORDER BY freight LIMIT "
    assert "ties" in worded(shop, ranking + "2")[0].text
    assert "ties" not in worded(shop, ranking + "3")[0].text


def test_a_field_cites_its_clause(shop):
    rows, clause = worded(shop, "SELECT order_id FROM shop WHERE Late")
    assert rows.rows == [["O001001"]]
    assert (clause.kind, clause.source) == ("passage", "shipping.md > Promise")


def test_subjects_and_personal_data(shop):
    sql = "SELECT customers.customer_id, customer_name, upper(email) FROM shop WHERE product_name = 'Kettle'"
    (evidence,) = worded(shop, sql)
    assert {("C01", "Ada Lane"), ("Kettle", "")} <= {(s.value, s.label) for s in evidence.subjects}
    assert evidence.personal == ["Ada Lane", "ADA@EXAMPLE.COM"]


def test_personal_data_is_found_on_either_side_of_a_union(shop):
    (evidence,) = worded(shop, "SELECT status FROM orders UNION SELECT email FROM customers")
    assert "bo@example.com" in evidence.personal


WORDS = sorted(
    {word for sql in MEANINGS for word in re.findall(r"'[^']*'|\w+|\S", sql)} | {"\0", "한", "?", "\ud800"}
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    sql=st.sampled_from([s for s in MEANINGS if "RECURSIVE" not in s]),
    place=st.integers(0, 40),
    cut=st.integers(0, 2),
    word=st.sampled_from(["", *WORDS]),
)
def test_a_garbled_query_gives_a_result_or_a_query_error(shop, sql, place, cut, word):
    parts = re.findall(r"'[^']*'|\w+|[<>]=|::|\S", sql)
    place %= len(parts)
    parts[place : place + cut] = [word]
    try:
        result = run_query(shop, " ".join(parts))
    except QueryError as error:
        assert str(error)
    else:
        assert all(item.text and item.model_dump_json() for item in evidence_of(shop, result))
