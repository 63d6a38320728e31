"""Tables in text files, archives and other formats."""

import gzip
import io
import json
import zipfile

import pytest
import xlsxwriter

from index.documents import find_files

REPORT = (
    "amazon-order-id\tpurchase-date\tsku\titem-price\n111-1\t2024-01-05\tA\t10.50\n111-2\t2024-01-06\tB\t4\n"
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_tabbed_text_is_a_table_and_prose_a_document(folder, tmp_path, encoding):
    folder.write("report.txt", REPORT, encoding)
    prose = {
        "indented.txt": "\tReturns are free.\n\tRefunds take a week.\n\tAsk us.\n",
        "list.txt": "1.\tSend the item back within thirty days.\n2.\tWe refund you.\n3.\tThat is all.\n",
        "rates.txt": "Shipping\n\nWe ship daily.\nRates follow.\nZone\tDays\tPrice\nEU\t3\t5\n",
    }
    for name, text in prose.items():
        folder.write(name, text, encoding)
    assert folder.rows('SELECT sum("item-price") FROM shop') == [[14.5]]
    assert [file.name for file in find_files(folder.path, tmp_path / "cache")] == list(prose)


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, inner in files.items():
            archive.writestr(name, inner)
    return content.getvalue()


def workbook(rows):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return content.getvalue()


def open_document(rows):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    body = "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in rows)
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<table:table table:name="Sheet1">{body}</table:table>',
        }
    )


ROWS = [["order_id", "total"], [3, 5], [4, 2]]
CSV = b"order_id,total\n3,5\n4,2\n"
RECORDS = [{"order_id": 3, "total": 5}, {"order_id": 4, "total": 2}]
SAVED = {
    "orders_2.zip": zipped({"../orders_2.csv": CSV, "__MACOSX/._orders.csv": "x", "readme.txt": "Hello"}),
    "download.zip": zipped({"orders.xlsx": workbook(ROWS)}),
    "orders_2.csv.gz": gzip.compress(CSV),
    "orders_3.gz": gzip.compress(b"order_id,total\n3,5\n4,2\n".replace(b",", b"\t")),
    "orders_4.gz": gzip.compress(CSV),
    "orders_2.ods": open_document(ROWS),
    "orders_2.json": json.dumps(RECORDS, indent=2),
    "orders_3.json": json.dumps({"count": 2, "orders": RECORDS}),
    "orders_4.json": "\n".join(map(json.dumps, RECORDS)),
    "orders_5.json": json.dumps({str(record["order_id"]): record for record in RECORDS}),
}


@pytest.mark.parametrize("name", SAVED)
def test_each_format_joins_the_export(folder, name):
    folder.write("orders_1.csv", "order_id,total\n1,10\n2,20\n")
    folder.write(name, SAVED[name])
    result = folder.run("query", "SELECT sum(total) FROM orders", "--json").json
    assert result["rows"] == [[37]]
    assert any(file.startswith(name) for file in result["receipt"]["files"])


BROKEN = {
    "orders_2.zip": (lambda: SAVED["orders_2.zip"][:40], "damaged"),
    "orders_2.csv.gz": (lambda: gzip.compress(CSV)[:-9], "damaged"),
    "orders_3.zip": (lambda: zipped({"orders.csv": b"0" * 21_000_000}), "limit"),
    "orders_3.csv.gz": (lambda: gzip.compress(b"0" * 21_000_000), "limit"),
    "orders_3.xlsx": (lambda: zipped({"xl/sheet.xml": b"0" * 21_000_000}), "limit"),
    "orders_4.zip": (lambda: zipped({"inner.zip": SAVED["orders_2.zip"]}), "inside an archive"),
    "orders_2.json": (lambda: '[{"order_id": 3', "not valid JSON"),
    "orders_2.xls": (lambda: "<html>", "damaged"),
    "orders_4.xlsx": (lambda: workbook([*ROWS, *[[]] * 9000, [None] * 300 + ["x"]]), "stray cell"),
    "12345.7z": (lambda: "7z", "format is not read"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_file_that_is_not_read_is_named_in_the_answer(folder, name):
    content, cause = BROKEN[name]
    folder.write("orders_1.csv", "order_id,total\n1,10\n2,20\n")
    folder.write(name, content())
    shown = folder.run("query", "SELECT sum(total) FROM orders_1").stdout
    assert f"This leaves out {name}" in shown
    assert cause in shown


def test_lines_inside_json_orders_are_a_table(folder):
    line = {"id": 9, "title": "Cup", "quantity": 2, "unit_price": 4}
    orders = [{"id": n, "status": "paid", "line_items": [line] * n} for n in (1, 2)]
    folder.write("orders.json", json.dumps({"orders": orders}))
    assert folder.rows("SELECT orders.id, sum(quantity) FROM shop GROUP BY 1 ORDER BY 1") == [[1, 2], [2, 4]]
