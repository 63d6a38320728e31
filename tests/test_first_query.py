"""A query answered straight from a large file gives what the full load gives, however dirty the file."""

import json
import random
import subprocess

import pytest

from data import preview
from data.reading import delimited
from data.shop import Shop
from tests.command_line import MAIN
from tests.waiting import wait_until
from tools.first_query import query_file
from tools.query import run_query

HEADER = "order_id,order_date,paid_at,status,country,currency,weight,quantity,total"
SQL = """SELECT country, sum(total), count(*), avg(quantity), max(paid_at), max(order_id)
FROM shop WHERE order_date >= '2026-03-01' AND country <> 'spain' GROUP BY 1"""
LATE_ROWS = {
    "nothing odd": "A9,2026-03-04,2026-03-04 10:00:00,shipped,France,EUR,1.250,2,10.50",
    "a new status and country": "A9,2026-03-04,2026-03-04 10:00:00,voided,Côte d'Ivoire,EUR,1.250,2,10.50",
    "a second currency": "A9,2026-03-04,2026-03-04 10:00:00,shipped,France,USD,1.250,2,10.50",
    "empty cells": "A9,,,,,EUR,,,n/a",
    "thousands": 'A9,2026-03-04,2026-03-04 10:00:00,shipped,France,EUR,1.250,2,"1,210.50"',
    "more decimals": "A9,2026-03-04,2026-03-04 10:00:00,shipped,France,EUR,1.250,2.5,10.505",
    "a word for a number": "A9,2026-03-04,2026-03-04 10:00:00,shipped,France,EUR,1.250,two,free",
    "another spelling": "A9,2026-03-04,2026-03-04 10:00:00,shipped,FRANCE,EUR,1.250,2,10.50",
    "padding": "A9,2026-03-04,2026-03-04 10:00:00,shipped, France ,EUR,1.250,2,10.50",
    "a null in words": "A9,2026-03-04,2026-03-04 10:00:00,shipped,NULL,EUR,1.250,2,10.50",
    "an id again": "A00007,2026-03-04,2026-03-04 10:00:00,shipped,France,EUR,1.250,2,10.50",
    "an id again, padded": "A00007 ,2026-03-04,2026-03-04 10:00:00,shipped,France,EUR,1.250,2,10.50",
    "no id": "n/a,2026-03-04,2026-03-04 10:00:00,shipped,France,EUR,1.250,2,10.50",
    "other dates": "A9,25/03/2026,2027-03-04 10:00:00+09:00,shipped,France,EUR,1.250,2,10.50",
    "an error": "A9,2026-03-04,2026-03-04 10:00:00,shipped,#REF!,EUR,1.250,2,#N/A",
    "a subtotal": "Subtotal,,,,,,,9000,99999.00",
    "a header again": HEADER,
    "a short row": "A9,2026-03-04",
}
ANSWERED_FROM_THE_FILE = list(LATE_ROWS)[:5]


@pytest.fixture(autouse=True)
def small_files_count_as_large(monkeypatch):
    monkeypatch.setattr(preview, "LARGE_BYTES", 0)
    monkeypatch.setattr(delimited, "DIRECT_BYTES", 0)


def orders(count, late=None):
    chance = random.Random(0)
    rows = [
        f"A{n:05},2026-0{1 + n % 5}-1{n % 9},2026-01-01 09:{n % 60:02}:00,"
        f"{chance.choice(['shipped', 'cancelled'])},{chance.choice(['France', 'Spain'])},EUR,"
        f"1.{n % 900 + 100},{1 + n % 9},{chance.randrange(100, 9999) / 100:.2f}"
        for n in range(count)
    ]
    if late:
        rows.insert(count - 200, late)
    return "\n".join([HEADER, *rows, ""])


@pytest.mark.parametrize("oddity", LATE_ROWS)
def test_the_answer_is_the_full_loads_or_none(oddity, folder, home):
    folder.write("orders.csv", orders(1400, LATE_ROWS[oddity]))
    shop = Shop(folder.path, home / "cache")
    direct = query_file(shop, SQL)
    assert direct or oddity not in ANSWERED_FROM_THE_FILE
    if direct:
        full = run_query(shop, SQL)
        assert (direct.columns, direct.rows, direct.receipt) == (full.columns, full.rows, full.receipt)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT sum(weight) FROM orders",  # 1.250 may turn out to be over a thousand
        "SELECT measure.sales FROM shop",
        "SELECT * FROM orders",
        "SELECT COLUMNS('.*') FROM orders",
        "SELECT orders FROM orders",
        "SELECT #1 FROM orders",
        "SELECT nothing FROM orders",
        "SELECT count(*) FROM read_csv('orders.csv')",
    ],
)
def test_other_queries_wait_for_the_full_load(sql, folder, home):
    folder.write("orders.csv", orders(1400))
    assert query_file(Shop(folder.path, home / "cache"), sql) is None


def test_the_cache_is_written_after_the_command_has_answered(folder, home, tmp_path_factory):
    padding = "x" * 1000
    rows = (f"A{n},{n % 7}.50,{padding}\n" for n in range(51_000))
    folder.write("orders.csv", "order_id,total,note\n" + "".join(rows))
    sql = "SELECT sum(total) FROM orders"
    working = tmp_path_factory.mktemp("passing")
    done = subprocess.run(
        [*MAIN, "query", sql, "--json", "--shop", folder.path], capture_output=True, cwd=working
    )
    working.rmdir()
    assert json.loads(done.stdout)["rows"] == [[sum(n % 7 + 0.5 for n in range(51_000))]]
    assert not list(home.rglob("*.duckdb"))
    wait_until(lambda: list(home.glob("shops/*/cache/tables/*/*.duckdb")))
