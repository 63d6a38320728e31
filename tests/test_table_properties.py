"""Whatever is in a table or in shop.toml gives a result or a clear error."""

import csv
import io
import tempfile
from contextlib import contextmanager, suppress
from decimal import Decimal
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from data.errors import ShopError
from data.names import toml_string
from data.shop import Shop

quick = settings(max_examples=25, derandomize=True, deadline=None, database=None)
NAMES = ["order_id", "amount", "date", "status", "x", "", "rowid", 'a"b', "{cell}", "Total"]
ODD = [
    "",
    "1",
    "007",
    "1.0",
    "1,5",
    "1.234",
    "$5",
    "(2)",
    "5%",
    "1e99",
    "9" * 30,
    "1/2/24",
    "31/2/2024",
    "true",
    "Total",
]
cells = st.sampled_from(ODD) | st.text("0123456789.,-/: $e", max_size=12) | st.text(max_size=6)


@contextmanager
def shop_of(files):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "exports")
        folder.mkdir()
        for file, content in files.items():
            (folder / file).write_bytes(content if isinstance(content, bytes) else content.encode())
        yield Shop(folder, Path(name, "cache"))


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def column_of(content):
    with shop_of({"sales.csv": content}) as shop, shop.cursor() as cursor:
        return [row[1] for row in cursor.execute("FROM sales").fetchall()]


@quick
@given(
    st.lists(st.sampled_from(NAMES), min_size=2, max_size=2), st.lists(st.tuples(cells, cells), max_size=4)
)
def test_any_cells_load_or_are_explained(header, rows):
    with shop_of({"orders.csv": as_csv([header, *rows])}) as shop:
        assert len(shop.schema.tables) + len(shop.schema.unreadable) >= 1
        assert "Error" not in str(shop.schema.unreadable)


@quick
@given(st.sampled_from(["csv", "xlsx", "parquet", "jsonl"]), st.binary(max_size=60))
def test_any_bytes_load_or_are_explained(suffix, content):
    with shop_of({f"orders.{suffix}": content}) as shop:
        assert len(shop.schema.tables) + len(shop.schema.unreadable) == 1


@quick
@given(
    st.lists(st.decimals(Decimal(-(10**9)), Decimal(10**9), places=2), min_size=1, max_size=5),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "${}", "{} €", "EUR {}"]),
)
def test_money_reads_back_exactly(amounts, marks, form):
    written = [form.format(f"{amount:,.2f}".translate(str.maketrans(",.", marks))) for amount in amounts]
    assert column_of(as_csv([("id", "amount"), *enumerate(written)], ";")) == amounts


@quick
@given(
    st.lists(st.datetimes().filter(lambda t: t.year >= 1000), min_size=1, max_size=4),
    st.sampled_from(
        ["%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%Y-%m-%dT%H:%M:%S+09:00", "%b %d, %Y %H:%M:%S"]
    ),
)
def test_times_read_back(times, form):
    times = [time.replace(microsecond=0) for time in (*times, times[0].replace(month=1, day=31, hour=1))]
    assert column_of(as_csv([("id", "sold"), *enumerate(time.strftime(form) for time in times)])) == times


WORDS = [
    "orders",
    "total",
    "id",
    "A",
    ".",
    "=",
    "*",
    "(",
    ")",
    "'",
    '"',
    "1",
    "sum",
    ";",
    ",",
    "select",
    "-",
    "?",
]
expressions = st.lists(st.sampled_from(WORDS), max_size=5).map(" ".join) | st.text(max_size=8)
values = expressions.map(toml_string) | st.sampled_from(["1", "true", "[]", "{}", "[1]", "2024-01-01"])
KEYS = (
    "name today joins orders orders.table orders.id fields.A fields.A.sql fields.total.sql tables.orders.url "
    "tables.orders.encoding workers.x.tool workers.x.mcp workers.x.mcp.oops fields.A.oops"
)


@settings(quick, max_examples=quick.max_examples * 3)
@given(
    st.tuples(st.sampled_from(KEYS.split()), values).map(" = ".join)
    | expressions.map(lambda text: f"joins = [{toml_string(text)}]")
    | expressions.map(lambda text: f"fields.A.sql = {toml_string(text)}")
)
def test_any_shop_toml_loads_or_is_explained(toml):
    with shop_of({"orders.csv": "id,total\n1,2\n", "shop.toml": toml}) as shop, suppress(ShopError):
        assert [table.rows for table in shop.schema.tables.values()] == [1]
