"""Files as people really save them give the clean file's result, or a message that names the cause."""

import datetime
import json

import duckdb
import pytest
import xlsxwriter

from data.reading import delimited, readers
from tests.folders import SHARED, Folder, needs_shared

CLEAN = """order_id,city,order_date,total
1001,Köln Süd,2024-01-15,1234.50
1002,Genève,2024-02-03,-19.99
1003,São Paulo,2024-12-31,0.10
"""
ROWS = [
    [1001, "Köln Süd", "2024-01-15", 1234.5],
    [1002, "Genève", "2024-02-03", -19.99],
    [1003, "São Paulo", "2024-12-31", 0.1],
]
EVERYTHING = "SELECT order_id, city, order_date, total FROM orders ORDER BY 1"


def written_with(*replacements):
    text = CLEAN
    for old, new in zip(replacements[::2], replacements[1::2], strict=True):
        text = text.replace(old, new)
    return text


def dated(*dates):
    return written_with("2024-01-15", dates[0], "2024-02-03", dates[1], "2024-12-31", dates[2])


SAVED = {
    "bom and crlf": written_with("\n", "\r\n").encode("utf-8-sig"),
    "windows": CLEAN.encode("cp1252"),
    "pounds on windows": written_with("1234.50", "£1234.50").encode("cp1252"),
    "utf-16 tabs": written_with(",", "\t").encode("utf-16"),
    "german": written_with(",", ";", ".", ",", "1234", "1.234"),
    "declared separator": "sep=|\n" + written_with(",", "|"),
    "currency": written_with("1234.50", '"$1,234.50"', "-19.99", "-$19.99", "0.10", "$.10"),
    "accounting": written_with("1234.50", "1 234.50 €", "-19.99", "(19.99)"),
    "titles and totals": "Sales report\nPrinted,2025-01-01\n\n" + CLEAN + "\nTotal,,,1214.61\n",
    "unlabelled total": CLEAN + ",,,1214.61\n",
    "empty rows": written_with("\n1002", "\n\n,,,\n1002"),
    "padding": written_with(",", " , "),
    "trailing separator": written_with("\n", ",\n"),
    "repeated header": written_with("\n1003", "\norder_id,city,order_date,total\n1003"),
    "ids from a spreadsheet": written_with("1001", "1001.0", "1002", "1002.0"),
    "day first": dated("15/01/2024", "03/02/2024", "31/12/2024"),
    "month first": dated("1/15/24", "2/3/24", "12/31/24"),
    "month names": dated('"January 15, 2024"', "3-Feb-24", "31 Dec 2024"),
    "korean dates": dated("2024년 1월 15일", "2024. 2. 3.", "2024.12.31"),
    "day numbers": dated("45306", "45325", "45657"),
}


@pytest.mark.parametrize("way", SAVED)
def test_gives_the_clean_files_result(folder, way):
    folder.write("orders.csv", SAVED[way])
    assert folder.rows(EVERYTHING) == ROWS


def test_reports_the_rows_that_it_leaves_out(folder):
    folder.write("orders.csv", SAVED["titles and totals"])
    remarks = " ".join(folder.report()["tables"][0]["remarks"])
    assert "2 title row(s)" in remarks
    assert "1 totals row(s), the first at row 9" in remarks


def test_a_product_called_total_is_kept(folder):
    folder.write("products.csv", "name,price\nSoap,2.00\nFloss,3.00\nTotal,4.50\n")
    assert folder.rows("SELECT count(*), sum(price) FROM products") == [[3, 9.5]]


def test_korean_export(folder):
    folder.write(
        "주문 내역.csv",
        "주문번호,주문일,상품명,결제 금액\n"
        '007,2024-01-15,무선 이어폰,"12,000원"\n008,2024-01-16,휴대용 충전기,"3,500원"\n',
        "cp949",
    )
    assert folder.rows('SELECT min(주문번호), sum("결제 금액") FROM 주문_내역') == [["007", 15500]]
    assert folder.report()["orders"] == {"table": "주문_내역", "id": "주문번호", "date": "주문일"}


def test_every_sheet_of_a_workbook(folder):
    with xlsxwriter.Workbook(folder.path / "orders.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("Notes").write_column(0, 0, ["Read me", "Exported by hand"])
        book.add_worksheet("Blank")
        sheet = book.add_worksheet("Data")
        sheet.write("B1", "Sales report")
        sheet.write_row("B3", ["order_id", "city", "order_date", "total"])
        for number, (order, city, day, total) in enumerate(ROWS, 3):
            sheet.write_row(number, 1, [order, city, datetime.date.fromisoformat(day), total])
    assert folder.rows(EVERYTHING) == ROWS
    assert [table["name"] for table in folder.report()["tables"]] == ["orders_Notes", "orders"]


def test_an_order_in_merged_cells_counts_once(folder):
    with xlsxwriter.Workbook(folder.path / "orders.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Order ID", "Item", "Order Total"])
        sheet.merge_range("A2:A3", 1)
        sheet.merge_range("C2:C3", 30)
        sheet.write_column("B2", ["Cup", "Pot"])
        sheet.write_row("A4", [2, "Cup", 5])
    assert folder.rows('SELECT count("Item"), sum("Order Total") FROM orders') == [[3, 35]]


def test_parquet(folder, tmp_path):
    (tmp_path / "orders.csv").write_text(CLEAN, "utf-8")
    duckdb.connect().execute(f"COPY (FROM '{tmp_path}/orders.csv') TO '{folder.path}/kept [1].parquet'")
    assert folder.rows(EVERYTHING.replace("orders", "kept_1")) == ROWS


def test_json_lines(folder):
    records = [{"order_id": o, "city": c, "order": {"date": d}, "total": t} for o, c, d, t in ROWS]
    folder.write("orders.jsonl", "\n".join(map(json.dumps, records)))
    assert folder.rows(EVERYTHING) == ROWS


def test_codes_keep_their_zeros(folder):
    folder.write("places.csv", 'zip\n01234\n\'00501\n="00601"\n90210.0\n')
    assert folder.rows("SELECT zip FROM places") == [["01234"], ["00501"], ["00601"], ["90210"]]


def test_one_column_of_decimal_commas(folder):
    folder.write("prices.csv", "price\n1,5\n2,25\n")
    assert folder.rows("SELECT sum(price) FROM prices") == [[3.75]]


def test_money_is_exact(folder):
    folder.write("sales.csv", "amount\n" + "0.10\n" * 3000)
    assert folder.rows("SELECT sum(amount) = 300 FROM sales") == [[True]]


def test_times_are_on_the_clock_of_the_usual_offset(folder):
    times = ["2024-12-31 23:30:00 -0800", "2024-07-31 23:30:00 -0700", "2024-10-31 23:30:00 -0700"]
    times += ["2024-08-01T06:30:00Z", "Aug 1 2024 12:00 +05:30", "12/31/2024 11:30 PM"]
    folder.write("visits.csv", "seen\n" + "\n".join(times))
    assert folder.rows("SELECT DISTINCT strftime(seen, '%d %H:%M') FROM visits") == [["31 23:30"]]


def test_a_category_has_one_spelling(folder):
    folder.write("orders.csv", "id,status\n1,cancelled\n2,CANCELLED\n3,cancelled\n4,paid\n")
    assert folder.rows("SELECT status, count(*) FROM orders GROUP BY 1 ORDER BY 1") == [
        ["cancelled", 3],
        ["paid", 1],
    ]


@pytest.mark.parametrize(
    ("content", "column", "setting", "expected"),
    [
        ("id,sold\n1,01/02/2024\n", "sold", 'date_order = "day-first"', "2024-02-01"),
        ("id,sold\n1,01/02/2024\n", "sold", 'date_order = "month-first"', "2024-01-02"),
        ("id;amount\n1;1.234\n", "amount", 'decimal = ","', 1234),
        ("id;amount\n1;1.234\n", "amount", 'decimal = "."', 1.234),
    ],
)
def test_an_ambiguous_column_names_the_key_that_settles_it(folder, content, column, setting, expected):
    folder.write("sales.csv", content)
    message = folder.refusal(f"SELECT max({column}) FROM sales")
    assert setting.split()[0] in message
    assert "[tables.sales]" in message
    folder.write("shop.toml", f"[tables.sales]\n{setting}")
    assert folder.rows(f"SELECT max({column}) FROM sales") == [[expected]]


@pytest.mark.parametrize(
    ("usual", "late", "first", "last"),
    [
        ("5", "5.255", 5, 5.255),
        ("5.25", "0.0001", 5.25, 0.0001),
        ("5", "007", "5", "007"),
        ("5", '"$1,200.50"', 5, 1200.5),
        ("01/02/2024", "01/13/2024", "2024-01-02", "2024-01-13"),
        ("01/01/2024", "13/02/2024", "2024-01-01", "2024-02-13"),
        ("", "2024-03-01", None, "2024-03-01"),
        ("north", "Zürich Höngg", "north", "Zürich Höngg"),
    ],
)
def test_a_late_cell_changes_the_reading_of_a_long_file(folder, monkeypatch, usual, late, first, last):
    monkeypatch.setattr(delimited, "DIRECT_BYTES", 5000)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2000)
    folder.write(
        "log.csv", "id,x\n" + "".join(f"{n},{usual}\n" for n in range(3000)) + f"3000,{late}\n", "cp1252"
    )
    assert folder.rows("SELECT x FROM log WHERE id IN (0, 3000) ORDER BY id") == [[first], [last]]


@pytest.mark.parametrize("oddity", ["Total,,3000\n", "\n,,\n", "id,city,amount\n", "9,Oslo\n"])
def test_an_odd_row_deep_in_a_long_file(folder, monkeypatch, oddity):
    monkeypatch.setattr(delimited, "DIRECT_BYTES", 5000)
    rows = "1,Oslo,1\n" * 3000
    folder.write("log.csv", f"id,city,amount\n{rows}{oddity}{rows}")
    assert folder.rows("SELECT sum(amount), count(amount) FROM log") == [[6000, 6000]]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [("5\n6\nask", '"ask"'), ("$5\n€6", "mixes $ and €"), ("2024-01-01\n2024-02-30", '"2024-02-30"')],
)
def test_a_spoiled_column_is_refused_with_the_cell(folder, cells, cause):
    folder.write("sales.csv", f"amount\n{cells}\n")
    assert cause in folder.refusal("SELECT max(amount) FROM sales")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("stock.csv", "", "empty"),
        ("stock.csv", 'a,b\n1,"open\n2,x\n', "never closed"),
        ("stock.csv", "a,b\n1,2\n3,4,5\n", "row 3 has more cells"),
        ("stock.csv", "Cup,2.50\nPot,4.00\n", "column names"),
        ("stock.xlsx", "not a workbook", "damaged"),
        ("stock.parquet", "not parquet", "Export it again"),
        ("stock.jsonl", '{"a": 1}\n{"a": ', "line 2"),
    ],
)
def test_an_unreadable_file_spares_the_others(folder, name, content, cause):
    folder.write("orders.csv", CLEAN)
    folder.write(name, content)
    folder.write("shop.toml", 'joins = ["orders.city = stock.a"]\n[fields.Left]\nsql = "stock.a"')
    assert folder.rows(EVERYTHING) == ROWS
    assert cause in folder.refusal("SELECT * FROM stock")


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_FILE_BYTES"])
def test_limits(folder, monkeypatch, limit):
    monkeypatch.setattr(readers, limit, 0)
    folder.write("orders.csv", CLEAN)
    assert "limit" in folder.refusal(EVERYTHING)


@needs_shared
def test_platform_exports_keep_every_row(storedesk):
    tables = Folder(SHARED / "exports", storedesk).report()["tables"]
    assert [table["rows"] for table in tables] == [29, 3, 4, 7, 88]
