"""Currencies, percentages, cancelled orders and amounts for a whole order."""

import pytest

from data.shop import Shop
from tools.query import evidence_of, pandas_available, run_query

MIXED = (
    "order_id,country,currency,total,discount\n1,UK,GBP,100.00,10%\n2,Japan,JPY,15000,0%\n3,UK,GBP,50.00,0%\n"
)
FLAT = (
    "Name,Financial Status,Total,Billing Name,Email,Lineitem quantity,Lineitem name,Lineitem price\n"
    "#1,paid,25.00,Ann Lee,a@x.org,1,Cup,5.00\n#1,,,,,1,Pot,20.00\n"
    "#2,voided,15.00,Bo Kim,b@x.org,3,Cup,5.00\n"
)
needs_pandas = pytest.mark.skipif(not pandas_available(), reason="pandas code cannot be confined here")


@pytest.fixture
def said(folder, home):
    def say(sql):
        shop = Shop(folder.path, home)
        return evidence_of(shop, run_query(shop, sql))[0].text

    return say


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT sum(total) FROM shop", [["GBP", 150], ["JPY", 15000]]),
        ("SELECT avg(total) FROM (SELECT * FROM orders)", [["GBP", 75], ["JPY", 15000]]),
        (
            "SELECT country, sum(total) FROM shop GROUP BY 1 ORDER BY 2",
            [["UK", "GBP", 150], ["Japan", "JPY", 15000]],
        ),
        ("SELECT currency, sum(total) FROM shop", [["GBP", 150], ["JPY", 15000]]),
        ("SELECT sum(total) FROM shop WHERE currency = 'GBP'", [[150]]),
        ("SELECT sum(total * if(currency = 'JPY', 0.005, 1)) FROM shop", [[225]]),
        ("SELECT sum(Pounds) FROM shop", [[225]]),
        ("SELECT count(total) FROM shop", [[3]]),
    ],
)
def test_currencies_are_not_added_up(folder, sql, rows):
    folder.write("orders.csv", MIXED)
    converted = "total * if(currency = 'JPY', 0.005, 1)"
    folder.write("shop.toml", f'[fields.Pounds]\nsql = "{converted}"\nsynonyms = ["revenue"]')
    assert folder.rows(sql) == rows


def test_lines_take_their_orders_currency(folder):
    folder.write("orders.csv", "order_id,currency\n1,GBP\n2,JPY\n")
    folder.write("order_items.csv", "order_id,quantity,price\n1,2,5\n1,1,1\n2,1,900\n")
    assert folder.rows("SELECT sum(quantity * price) FROM shop") == [["GBP", 11], ["JPY", 900]]
    assert folder.rows("SELECT sum(quantity) FROM shop") == [[4]]
    assert folder.run("order", "1", "--json").json["total"] == 11


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT order_id FROM orders WHERE total > (SELECT avg(total) FROM orders)",
        "SELECT sum(total) OVER (ORDER BY order_id) FROM orders",
    ],
)
def test_a_sum_that_cannot_be_split_is_refused(folder, sql):
    folder.write("orders.csv", MIXED)
    assert "Keep to one currency" in folder.refusal(sql)


def test_percentages_and_single_amounts_have_their_unit(folder, said):
    folder.write("orders.csv", MIXED.replace("JPY", "GBP"))
    folder.write("shop.toml", 'currency = "GBP"')
    assert said("SELECT avg(discount) FROM shop").endswith(" is 3.33%.")
    assert said("SELECT max(discount) FROM shop").endswith(" is 10%.")
    assert said("SELECT sum(total) FROM shop").endswith(" is £15,150.00.")
    assert "GBP" not in said("SELECT count(total) FROM shop") + said(
        "SELECT sum(total) / max(total) FROM shop"
    )
    folder.write("orders.csv", MIXED)
    assert "GBP" not in said("SELECT sum(total) FROM shop WHERE currency = 'JPY'")


def test_a_sum_says_that_it_counts_voided_orders_until_something_reads_their_status(folder, said):
    folder.write("orders.csv", FLAT)
    for amount in ("Total", '"Lineitem quantity"'):
        warning = said(f"SELECT sum({amount}) FROM shop").splitlines()[-1]
        assert "Financial Status is voided" in warning
    assert "voided" not in said("SELECT sum(Total) FROM shop WHERE \"Financial Status\" = 'paid'")
    assert said("SELECT count(DISTINCT Name) FROM shop") == "The number of orders is 2."


def test_an_orders_total_by_a_line_column_is_explained(folder, said):
    folder.write("orders.csv", FLAT)
    warning = "Total is for a whole order, not for one Lineitem name"
    assert warning in said('SELECT "Lineitem name", sum(Total) FROM shop')
    assert warning in said("SELECT sum(Total) FROM shop WHERE \"Lineitem name\" = 'Cup'")
    assert "whole order" not in said('SELECT "Billing Name", sum(Total) FROM shop')


@needs_pandas
def test_pandas_sees_an_orders_total_once(folder):
    folder.write("orders.csv", FLAT)
    code = "result = orders[['Financial Status', 'Total', 'Lineitem name']]"
    rows = folder.run("query", "--pandas", code, "--json").json["rows"]
    assert rows == [["paid", 25, "Cup"], ["paid", None, "Pot"], ["voided", 15, "Cup"]]


@needs_pandas
def test_pandas_code_that_ignores_the_currency_is_warned_of(folder):
    folder.write("orders.csv", MIXED)
    assert "different currencies" in folder.run("query", "--pandas", "result = orders.total.sum()").stdout


def test_a_flat_exports_order_names_its_buyer_but_no_contact_details(folder):
    folder.write("orders.csv", FLAT)
    card = folder.run("order", "#1").stdout
    assert "Ann Lee" in card and "a@x.org" not in card


def test_a_german_order_has_its_article_total_and_customer(folder):
    folder.write("Bestellungen.csv", "Bestellnr;Kunde;Artikel;Menge;Betrag\n105;Ott AG;Stuhl;3;1.049,70\n")
    card = folder.run("order", "105").stdout
    assert "3 x Stuhl" in card and "came to 1,049.70" in card and "Ott AG" in card
