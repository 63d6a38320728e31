"""One export in several files."""

import os
import random

import pytest
import xlsxwriter

HEADER = "order_id,order_date,total,note\n"
JANUARY = HEADER + "1,2024-01-05,10,\n2,2024-01-06,20,\n"
FEBRUARY = HEADER + "3,2024-02-05 10:30,0.50,gift\n"
LINES = "order_id,order_date,status,product,quantity,unit_price\n"


def write_oldest_last(folder, files):
    """File times that mislead, as a copied folder's do."""
    for age, (name, content) in enumerate(files.items()):
        folder.write(name, content)
        os.utime(folder.path / name, (1_790_000_000 - age * 100,) * 2)


def tables(folder):
    return [table["name"] for table in folder.report()["tables"]]


@pytest.mark.parametrize(
    ("first", "second", "table"),
    [
        ("orders_export_1.csv", "orders_export_2.csv", "orders_export"),
        ("Orders (January).csv", "Orders (Feb).csv", "Orders"),
        ("2024-01 orders.csv", "2024-02 orders.csv", "orders"),
        ("orders.csv", "orders2.csv", "orders"),
        ("2023/orders.csv", "2024/orders.csv", "orders"),
    ],
)
def test_parts_are_one_table_and_the_receipt_names_each(folder, first, second, table):
    folder.write(first, JANUARY)
    folder.write(second, FEBRUARY)
    result = folder.run("query", f"SELECT count(*), sum(total), max(note) FROM {table}", "--json").json
    assert result["rows"] == [[3, 30.5, "gift"]]
    assert set(result["receipt"]["files"]) == {first, second}
    assert folder.run("order", "3", "--json").json["found"]
    assert "2 files have the same columns and no order_id in common" in folder.run("check").stdout
    assert not folder.warnings()


def test_a_part_that_is_added_or_removed_is_seen(folder):
    folder.write("orders_1.csv", JANUARY)
    folder.write("orders_2.csv", FEBRUARY)
    assert folder.rows("SELECT count(*) FROM shop") == [[3]]
    folder.write("orders_3.csv", "note,total,order_date,order_id\n,7,2024-03-01,4\n")
    folder.write("orders_4.csv", HEADER)
    assert folder.rows("SELECT count(*), sum(total) FROM shop") == [[4, 37.5]]
    (folder.path / "orders_1.csv").unlink()
    assert folder.rows("SELECT count(*) FROM shop") == [[2]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("orders_2.csv", JANUARY.replace("2024", "2025")),
        ("orders_wholesale.csv", FEBRUARY),
    ],
    ids=["numbers that start again", "another name"],
)
def test_doubtful_parts_stay_apart_and_a_result_says_so(folder, name, content):
    folder.write("orders_1.csv", JANUARY)
    folder.write(name, content)
    assert folder.rows("SELECT sum(total) FROM orders_1") == [[30]]
    assert f"This leaves out {name}" in folder.run("query", "SELECT sum(total) FROM orders_1").stdout
    assert "are separate tables" in folder.warnings()


def test_settings_for_the_whole_reach_each_part(folder):
    folder.write("orders_1.csv", HEADER + "1,01/02/2024,10,\n")
    folder.write("orders_2.csv", HEADER + "2,01/03/2024,10,\n")
    folder.write("shop.toml", '[tables.orders]\ndate_order = "day-first"')
    assert folder.rows("SELECT order_date FROM orders") == [["2024-02-01"], ["2024-03-01"]]


@pytest.mark.parametrize("seed", range(4))
def test_any_downloads_give_each_orders_newest_lines(folder, seed):
    chance, truth, files = random.Random(seed), {}, {}
    names = chance.sample(["orders.csv", "orders (1).csv", "orders copy.csv", "archive/orders_9.csv"], 4)
    for name, last_day in zip(names, (10, 15, 20, 25), strict=True):
        days = range(chance.randint(1, last_day - 8), last_day)
        for day in days:
            if day not in truth or chance.random() < 0.3:
                truth[day] = [
                    (item, chance.randint(1, 5)) for item in chance.sample("ABCD", chance.randint(1, 3))
                ]
        rows = (f"{day},2024-01-{day:02},paid,{item},{n},2.50\n" for day in days for item, n in truth[day])
        files[name] = LINES + "".join(rows)
    write_oldest_last(folder, files)
    rows = folder.rows("SELECT order_id, product, quantity FROM orders ORDER BY 1, 2")
    assert rows == sorted([day, *line] for day, lines in truth.items() for line in lines)


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("orders_export.csv", "orders_export (1).csv"),
        ("orders (9).csv", "orders (10).csv"),
        ("orders_28-12-2024.csv", "orders_03-01-2025.csv"),
        ("orders Dec 2024.csv", "orders Jan 2025.csv"),
        ("orders_old.csv", "orders.csv"),
        ("orders.csv", "orders_final.csv"),
    ],
)
def test_the_name_shows_the_newer_where_the_data_cannot(folder, older, newer):
    write_oldest_last(folder, {older: JANUARY, newer: JANUARY.replace(",20,", ",25,")})
    run = folder.run("query", "SELECT count(*), sum(total) FROM shop", "--json").json
    assert run["rows"] == [[2, 35]]
    assert "disagree" not in str(run)


def test_a_refund_is_newer_than_the_sale_in_a_file_of_later_orders(folder):
    folder.write("orders_1.csv", LINES + "1,2024-01-05,refunded,Cup,1,5\n2,2024-01-06,paid,Cup,1,5\n")
    folder.write("orders_2.csv", LINES + "1,2024-01-05,paid,Cup,1,5\n3,2024-02-06,paid,Cup,1,5\n")
    assert folder.rows("SELECT status FROM orders ORDER BY order_id") == [["refunded"], ["paid"], ["paid"]]


def test_a_choice_by_file_time_alone_is_named(folder):
    write_oldest_last(
        folder, {"orders.csv": JANUARY, "orders.tsv": JANUARY.replace("20,", "25,").replace(",", "\t")}
    )
    shown = folder.run("query", "SELECT sum(total) FROM orders").stdout
    assert "30" in shown
    assert "orders.csv counts, as the last saved" in shown


def test_the_same_export_as_csv_and_as_a_workbook(folder):
    folder.write("orders.csv", HEADER + "007,2024-01-05,10.50,\n008,2024-01-06,20,\n")
    with xlsxwriter.Workbook(folder.path / "orders.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate(
            [["Order ID", "Order Date", "Total", "Note"], [7, "2024-01-05", 10.5], [8, "2024-01-06", 20]]
        ):
            sheet.write_row(row, 0, cells)
    assert tables(folder) == ["orders"]
    assert folder.rows("SELECT count(*), sum(total) FROM orders") == [[2, 30.5]]


def test_a_renamed_download_joins_by_the_orders_that_it_shares(folder):
    folder.write("orders.csv", JANUARY)
    folder.write("for Bo.csv", JANUARY + "3,2024-02-05,5,\n")
    folder.write("refunds.csv", HEADER + "1,2024-01-05,10,\n")
    assert folder.rows("SELECT count(*), sum(total) FROM orders") == [[3, 35]]
    assert sorted(tables(folder)) == ["orders", "refunds"]


def test_a_column_that_one_part_lacks_is_named_where_it_is_read(folder):
    folder.write("orders_1.csv", JANUARY)
    folder.write("orders_2.csv", "order_id,order_date,total,note,tax\n3,2024-02-05,5,,1\n")
    assert "no column tax in orders_1.csv" in folder.run("query", "SELECT sum(tax) FROM orders").stdout
    assert folder.run("query", "SELECT sum(total) FROM orders").stdout.split()[-1] == "35"


def test_a_word_in_one_parts_amounts_is_refused_with_its_file(folder):
    folder.write("orders_1.csv", JANUARY)
    folder.write("orders_2.csv", HEADER + "3,2024-02-05,ask Bo,\n")
    assert "orders_2.csv" in folder.refusal("SELECT max(total) FROM orders")


@pytest.mark.parametrize("between", [LINES, ""], ids=["with its header", "without"])
def test_an_export_pasted_below_another(folder, between):
    first = "1,2024-01-05,paid,Cup,1,5\n" * 2 + "2,2024-01-06,paid,Pot,1,7\n3,2024-01-07,paid,Pot,1,7\n"
    second = first.replace("07,paid", "07,refunded") + "4,2024-01-08,paid,Cup,1,5\n"
    folder.write("orders.csv", LINES + first + between + second)
    query = "SELECT status, sum(unit_price) FROM orders GROUP BY 1 ORDER BY 1"
    assert folder.rows(query) == [["paid", 22], ["refunded", 7]]


@pytest.mark.parametrize("in_files", [True, False])
def test_an_order_cut_by_a_split_or_a_page_keeps_its_lines(folder, in_files):
    first = LINES + "1,2024-01-05,paid,Cup,1,5\n2,2024-01-06,paid,Pot,1,7\n"
    second = LINES + "2,2024-01-06,paid,Cup,1,5\n3,2024-01-07,paid,Pot,1,7\n"
    for name, content in (
        {"orders_1.csv": first, "orders_2.csv": second}.items()
        if in_files
        else [("orders.csv", first + second)]
    ):
        folder.write(name, content)
    assert folder.rows("SELECT sum(unit_price) FROM orders") == [[24]]


def test_orders_appended_again_keep_their_later_status(folder):
    rows = ["1,paid,4", "2,paid,5", "3,paid,6", "2,refunded,5", "3,paid,6", "4,paid,1"]
    folder.write("orders.csv", "\n".join(["order_id,status,total", *rows]))
    assert folder.rows("SELECT sum(total) FROM orders GROUP BY status ORDER BY 1") == [[5], [11]]


def test_lines_in_any_order_are_all_kept(folder):
    rows = [f"{n},2024-01-05,paid,{item},1,5\n" for item in ("Cup", "Pot", "Jug") for n in range(1, 9)]
    folder.write("orders.csv", LINES + "".join([*rows, rows[0], rows[1]]))
    assert folder.rows("SELECT count(*) FROM orders") == [[26]]


def test_parts_with_no_rows(folder):
    folder.write("orders_1.csv", HEADER)
    folder.write("orders_2.csv", HEADER)
    assert folder.rows("SELECT count(*) FROM shop") == [[0]]


def test_a_repeated_order_counts_once_and_a_repeated_line_is_named(folder):
    folder.write("orders.csv", JANUARY + "2,2024-01-06,20,\n")
    folder.write("order_items.csv", "order_id,product,quantity\n1,Cup,1\n1,Cup,1\n2,Pot,1\n")
    assert folder.rows("SELECT sum(total) FROM orders") == [[30]]
    assert "1 repeated row" in folder.run("query", "SELECT sum(quantity) FROM order_items").stdout


GROWING = {
    "products": ("sku,name,price\n", "A1,Cup,4\nB1,Pot,9\n", "B1,Pot,10\nC1,Jug,6\n", "price", [3, 20]),
    "customers": ("email,name,spent\n", "a@x.io,Al,4\nb@x.io,Bo,9\n", "b@x.io,Bo,10\n", "spent", [2, 14]),
    "stock": ("product,shelf,stock\n", "Cup,A,4\nPot,B,2\nJug,C,9\n", "Cup,B,3\nPot,B,1\n", "stock", [2, 4]),
    "inventory": ("sku,location,available\n", "A1,North,4\n", "A1,South,3\n", "available", [2, 7]),
    "reviews": (
        "product_id,review_date,rating,reply\n",
        "1,2024-01-05 10:00,4,\n2,2024-01-06 11:00,2,\n",
        "2,2024-01-06 11:00,2,Sorry\n1,2024-01-09 09:00,5,\n",
        "rating",
        [3, 11],
    ),
    "returns": (
        "order_id,return_date,sku,quantity\n",
        "1,2024-01-05,A1,1\n2,2024-01-06,A1,1\n",
        "2,2024-01-06,A1,1\n1,2024-02-09,B1,2\n",
        "quantity",
        [3, 4],
    ),
    "sales": (
        "date,product,amount\n",
        "2024-01-05,Cup,4\n2024-01-06,Cup,4\n2024-01-06,Cup,4\n",
        "2024-01-06,Cup,4\n2024-01-06,Cup,4\n2024-01-06,Pot,9\n",
        "amount",
        [4, 21],
    ),
}


@pytest.mark.parametrize("name", GROWING)
def test_other_exports_count_each_record_once(folder, name):
    header, older, newer, column, expected = GROWING[name]
    write_oldest_last(folder, {f"{name}_2024-01.csv": header + older, f"{name}_2024-02.csv": header + newer})
    assert folder.rows(f"SELECT count(*), sum({name}.{column}) FROM {name}") == [expected]


@pytest.mark.parametrize(
    ("names", "header"),
    [
        (("product_sales_jan", "product_sales_feb"), "sku,name,units"),
        (("stock_store_1", "stock_store_2"), "sku,name,stock"),
    ],
)
def test_totals_for_other_months_or_stores_replace_nothing(folder, names, header):
    for name, count in zip(names, (4, 7), strict=True):
        folder.write(f"{name}.csv", f"{header}\nA1,Cup,{count}\nB1,Pot,{count}\n")
    assert set(tables(folder)) == set(names)


@pytest.mark.parametrize(
    ("column", "dollars", "yen"), [("total", "$100.00", "¥15000"), ("total ({})", "100", "15000")]
)
def test_files_in_different_currencies_are_summed_apart(folder, column, dollars, yen):
    folder.write("orders_1.csv", f"order_id,{column.format('USD')}\n1,{dollars}\n2,{dollars}\n")
    folder.write("orders_2.csv", f"order_id,{column.format('JPY')}\n3,{yen}\n")
    assert sorted(total for _, total in folder.rows("SELECT sum(total) FROM orders")) == [200, 15000]


def test_a_sign_fills_the_currency_column_of_another_part(folder):
    folder.write("orders_1.csv", "order_id,total,currency\n1,5,USD\n")
    folder.write("orders_2.csv", "order_id,total\n2,€7\n")
    assert folder.rows("SELECT sum(total) FROM orders") == [["USD", 5], ["€", 7]]


def test_files_with_different_offsets_share_a_clock(folder):
    folder.write("orders_1.csv", HEADER + "1,2024-01-31 23:30:00 -0500,10,\n")
    folder.write("orders_2.csv", HEADER + "1,2024-02-01T04:30:00Z,10,\n2,2024-02-01T04:45:00Z,5,\n")
    assert folder.rows("SELECT month(order_date), sum(total) FROM orders GROUP BY 1") == [[1, 15]]


def test_a_months_first_days_take_their_order_from_the_other_parts(folder):
    folder.write("orders_1.csv", HEADER + "1,31/12/2024,10,\n")
    folder.write("orders_2.csv", HEADER + "2,02/01/2025,10,\n")
    assert folder.rows("SELECT max(order_date) FROM orders") == [["2025-01-02"]]


def test_a_part_that_shop_toml_names_keeps_its_name(folder):
    folder.write("orders_1.csv", JANUARY)
    folder.write("orders_2.csv", JANUARY + "3,2024-02-05,5,\n")
    folder.write("shop.toml", '[fields.Revenue]\nsql = "orders_1.total"')
    assert folder.rows("SELECT sum(Revenue) FROM orders_1") == [[35]]


def test_a_broken_part_is_named_wherever_it_could_matter(folder):
    folder.write("orders_1.csv", JANUARY)
    folder.write("orders_2.csv", HEADER + '3,2024-02-05,5,"cut off')
    folder.write("products.csv", "sku,price\nA1,4\n")
    assert "orders_2.csv" in folder.run("query", "SELECT sum(total) FROM orders_1").stdout
    assert "orders_2.csv" in folder.run("order", "3").stdout
    assert "orders_2.csv" in folder.run("order", "3", "--json").json["notes"][0]
    assert "orders_2.csv" not in folder.run("query", "SELECT max(price) FROM products").stdout
