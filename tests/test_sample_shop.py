"""The sample shop is what its generator makes, tells its stories, and agrees with its own documents."""

import json
import re
import tomllib
from collections import Counter
from datetime import date
from pathlib import Path

import duckdb
import pytest

from data.generate.__main__ import SAMPLE, main

QUESTIONS = [
    json.loads(line)
    for line in (Path(__file__).parents[1] / "data" / "sample_questions.jsonl")
    .read_text("utf-8")
    .splitlines()
]
FIELDS = tomllib.loads((SAMPLE / "shop.toml").read_text("utf-8"))["fields"]
SOLD = "order_items JOIN orders USING (order_id) WHERE status NOT IN ('cancelled', 'refunded')"


def tables_in(folder):
    """Plain DuckDB over the files, with nothing of Storedesk in between."""
    database = duckdb.connect()
    for path in folder.glob("*.csv"):
        database.read_csv(str(path)).to_table(path.stem)
    return lambda sql: database.sql(sql).fetchall()


@pytest.fixture(scope="module")
def rows():
    return tables_in(SAMPLE)


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def section(source):
    file, heading = source.split(" > ")
    return (SAMPLE / file).read_text("utf-8").split(f"## {heading}\n")[1].split("\n## ")[0]


def test_the_generator_reproduces_the_shop_byte_for_byte(tmp_path):
    main([str(tmp_path)])
    assert files_in(tmp_path) == files_in(SAMPLE)


def test_a_larger_shop_keeps_the_story(tmp_path):
    main([str(tmp_path / "large"), "--scale", "3"])
    rows = tables_in(tmp_path / "large")
    assert rows("SELECT count(DISTINCT order_id) FROM orders") == [(9000,)]
    assert rows("SELECT round(avg(rating), 2) FROM reviews WHERE product_id = 'P0003'") == [(3.8,)]
    assert rows("SELECT product_id FROM order_items WHERE order_id = 'O001203'") == [("P0003",)]


def test_the_generator_never_overwrites_another_shop(tmp_path, capsys):
    (tmp_path / "orders.csv").write_text("real orders")
    with pytest.raises(SystemExit):
        main([str(tmp_path)])
    assert "already holds files" in capsys.readouterr().err
    assert files_in(tmp_path) == {Path("orders.csv"): b"real orders"}


@pytest.mark.parametrize("arguments", [["new", "--scale", "0"], ["--scale", "2"]])
def test_a_scale_that_cannot_be_made_is_refused(arguments):
    with pytest.raises(SystemExit) as stopped:
        main(arguments)
    assert stopped.value.code == 2
    assert not Path("new").exists()


def test_the_fit_5_story(rows):
    watch = "product_id = 'P0003'"
    assert rows(
        f"SELECT catalogue_rating, stock < reorder_level FROM products NATURAL JOIN inventory WHERE {watch}"
    ) == [(4.8, True)]
    assert rows(f"SELECT round(avg(rating), 6) FROM reviews WHERE {watch}") == [(3.8,)]
    complaints = rows(f"SELECT review_text FROM reviews WHERE {watch} AND rating <= 3")
    assert complaints and all("battery" in text and "GPS" in text for (text,) in complaints)
    assert "14 hours with GPS on" in section("docs/manuals/fit-5-smartwatch.md > Battery life")
    _, spring, summer, autumn = rows(
        f"SELECT sum(quantity) FROM {SOLD} AND {watch} GROUP BY quarter(order_date) ORDER BY min(order_date)"
    )
    assert spring > summer > autumn
    assert rows("SELECT product_id, quantity FROM order_items WHERE order_id = 'O001203'") == [("P0003", 1)]


def test_the_other_stories(rows):
    december = rows(f"SELECT product_id, sum(quantity) FROM {SOLD} AND month(order_date) = 12 GROUP BY 1")
    weeks_of_stock = {
        product: 4 * stock / dict(december)[product]
        for product, stock in rows("SELECT product_id, stock FROM inventory")
    }
    assert weeks_of_stock["P0007"] < 1
    assert weeks_of_stock["P0016"] > 100
    by_refunds = "GROUP BY 1 ORDER BY avg((status = 'refunded')::INT) DESC"
    assert rows(f"SELECT product_id FROM order_items NATURAL JOIN orders {by_refunds}")[0] == ("P0012",)


def test_dates_and_statuses_agree(rows):
    assert rows("SELECT order_id FROM orders ORDER BY order_date, order_id") == rows(
        "SELECT order_id FROM orders"
    )
    assert rows("FROM orders WHERE shipped_date < order_date OR delivered_date <= shipped_date") == []
    assert set(rows("SELECT status, shipped_date IS NOT NULL, delivered_date IS NOT NULL FROM orders")) == {
        ("cancelled", False, False),
        ("processing", False, False),
        ("shipped", True, False),
        ("delivered", True, True),
        ("refunded", True, True),
    }


@pytest.mark.parametrize("name", ["ReturnDeadline", "StillReturnable", "ShippedLate"])
def test_a_policy_field_quotes_its_clause_and_uses_its_numbers(name):
    field = FIELDS[name]
    assert field["clause_text"] in section(field["clause"])
    assert sorted(re.findall(r"\d+", field["sql"])) == sorted(re.findall(r"\d+", field["clause_text"]))


def test_policy_fields_give_what_the_clauses_say_for_every_order(storedesk, rows):
    today = date(2027, 1, 2)
    expected = Counter()
    columns = "status, shipping_method, membership_tier, order_date, shipped_date, delivered_date"
    for status, method, tier, placed, shipped, delivered in rows(
        f"SELECT {columns} FROM orders NATURAL JOIN customers"
    ):
        returnable = status == "delivered" and (today - delivered).days <= (180 if tier == "Gold" else 30)
        late = ((shipped or today) - placed).days > (1 if method == "express" else 3)
        expected[returnable, None if status == "cancelled" else late] += 1
    found = storedesk(
        "query", "SELECT StillReturnable, ShippedLate, count(*) FROM shop GROUP BY 1, 2", "--json"
    )
    assert {(returnable, late): count for returnable, late, count in found.json["rows"]} == expected


def test_the_demo_order_can_still_be_returned(storedesk):
    sql = "SELECT ReturnDeadline, StillReturnable FROM shop WHERE orders.order_id = 'O001203'"
    assert storedesk("query", sql, "--json").json["rows"] == [["2027-01-24", True]]


def test_sales_leave_out_cancelled_and_refunded_orders(storedesk, rows):
    [found] = storedesk("query", "SELECT sum(Revenue), sum(UnitsSold) FROM shop", "--json").json["rows"]
    assert found == pytest.approx(rows(f"SELECT sum(quantity * unit_price), sum(quantity) FROM {SOLD}")[0])


@pytest.mark.parametrize("question", QUESTIONS, ids=lambda question: question["id"])
def test_expected_answers_follow_from_gold(question, rows):
    """Gold is a query, a section of a document, or both with ` -- ` between them."""
    expect = question["expect"]
    if question["kind"] == "unanswerable":
        assert expect == {"abstain": True}
        return
    cells = []
    for part in question["gold"].split(" -- "):
        if part.startswith("SELECT"):
            cells += [cell for row in rows(part) for cell in row]
        else:
            quoted = expect["numbers"][-1]
            assert str(quoted) in re.findall(r"\d+(?:\.\d+)?", section(part))
            cells.append(quoted)
    numbers = [cell for cell in cells if isinstance(cell, int | float)]
    assert numbers == pytest.approx(expect.get("numbers", []), abs=0.005)
    as_stored = [spellings[0] for spellings in expect.get("texts", [])]
    assert sorted(str(cell) for cell in cells if cell not in numbers) == sorted(as_stored)
