"""Sheets that are not one tidy table, and cells that hold no value."""

import pytest
import xlsxwriter

ORDERS = "order_id,order_date,product,total,note\n" + "".join(
    f"{n},2024-01-0{n},Cup,{n}0.00,\n" for n in range(1, 6)
)


def shown(folder, sql):
    return folder.run("query", sql).stdout


@pytest.mark.parametrize(
    ("below", "table", "column"),
    [
        (
            "\nRefunds\norder_id,order_date,product,total,note\n9,2024-01-09,Cup,7,\n",
            "orders_Refunds",
            "total",
        ),
        ("Total,,,150.00,\n\nCosts\nsupplier,amount\nAcme,3\nBolt,4\n", "orders_Costs", "amount"),
        ("\nsupplier,paid_on,a,b,c,amount\nAcme,2024-01-09,x,y,z,7\n", "orders_2", "amount"),
    ],
)
def test_a_table_below_another_is_its_own(folder, below, table, column):
    folder.write("orders.csv", ORDERS + below)
    assert folder.rows("SELECT count(*), sum(total) FROM orders") == [[5, 150]]
    assert folder.rows(f"SELECT sum({column}) FROM {table}") == [[7]]


def test_a_block_for_each_month_is_one_table(folder):
    folder.write(
        "orders.csv", f"January\n{ORDERS}\nFebruary 2024\n{ORDERS.splitlines()[0]}\n9,2024-02-09,Cup,7,\n"
    )
    assert folder.rows("SELECT count(*), sum(total) FROM orders") == [[6, 157]]


def test_tables_side_by_side_are_parted_but_a_spacer_parts_nothing(folder):
    folder.write("sales.csv", "item,amount,,supplier,cost\nCup,4,,Acme,1\nPot,5,,,\nJug,6,,,\n")
    folder.write("stock.csv", "item,shelf,,count,weight\nCup,A,,4,1\nPot,B,,5,2\n")
    assert {t["name"]: t["rows"] for t in folder.report()["tables"]} == {"sales": 3, "sales_2": 1, "stock": 2}


@pytest.mark.parametrize(
    ("name", "months", "february", "column"),
    [
        ("sales", "Jan,Feb,Mar", "Feb", "sales"),
        ("plan", "Jan-24,Feb-24,Mar-24", "2024-02-01", "value"),
        ("plan", "Units 2024-01,Units 2024-02,Units 2024-03", "2024-02-01", "Units"),
        ("sales_2024", "January,February,March", "2024-02-01", "sales"),
    ],
)
def test_months_as_columns_become_rows(folder, name, months, february, column):
    folder.write(
        f"{name}.csv", f"name,budget,{months},Total\nOak,9,1,2,3,6\nElm,5,20,30,,50\nTotal,14,21,32,3,56\n"
    )
    assert folder.rows(f"SELECT sum({column}) FROM {name} WHERE month = '{february}'") == [[32]]
    assert folder.rows(f"SELECT sum({column}), sum(budget) FROM {name}") == [[56, 14]]


@pytest.mark.parametrize("rows", [0, 80_000], ids=["short", "long"])
def test_error_cells_are_named_where_they_are_read(folder, rows):
    folder.write("log.csv", "n,total\n1,#REF!\n2,#N/A\n3,5\n" + "4,0.0000000000\n" * rows)
    assert folder.rows("SELECT sum(total) FROM log") == [[5]]
    assert "2 cell(s) of total hold errors" in shown(folder, "SELECT sum(total) FROM log")
    assert "errors" not in shown(folder, "SELECT max(n) FROM log")


def test_a_workbooks_error_reaches_a_field_over_it(folder):
    with xlsxwriter.Workbook(folder.path / "orders.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["order_id", 1, 2])
        sheet.write_column("B1", ["total", 5])
        sheet.write_formula("B3", "=1/0", None, "#DIV/0!")
    folder.write("shop.toml", '[fields.Revenue]\nsql = "total * 2"')
    assert "#DIV/0! in row 3" in shown(folder, "SELECT sum(Revenue) FROM orders")


@pytest.mark.parametrize(
    "row",
    [
        "6,2024-01-06,Cup,60.00,,extra",
        "6,2024-01-06,Cup, large,60.00,",
        "6,2024-01-06,60.00,",
        "6,,2024-01-06,Cup,60.00",
        "6,2024-01-06,Cup,1,060.00,",
    ],
)
def test_a_shifted_row_is_left_out_and_named(folder, row):
    folder.write("orders.csv", f"{ORDERS}{row}\n7,2024-01-07,Cup,70.00,\n")
    assert folder.rows("SELECT sum(total) FROM orders") == [[220]]
    assert "orders.csv, row 7" in shown(folder, "SELECT count(*) FROM orders")


def test_words_beyond_the_last_column_cost_no_row(folder):
    folder.write(
        "orders.csv", ORDERS.replace(",note", "").replace(",\n", "\n") + "6,2024-01-06,Cup,60.00,ask Bo\n"
    )
    assert folder.rows("SELECT sum(total) FROM orders") == [[210]]
    assert "orders.csv, row 7" in shown(folder, "SELECT count(*) FROM orders")


def test_stock_at_one_location_is_not_copied_to_the_others(folder):
    rows = "cup,Shop,4\ncup,Depot,not stocked\npot,Shop,3\npot,Depot,3\n"
    folder.write("inventory.csv", "Handle,Location,Available\n" + rows)
    assert folder.rows("SELECT sum(Available) FROM inventory") == [[10]]


def test_placeholders_are_empty(folder):
    folder.write(
        "log.csv", "order_number,country_code,available\nA-1,NA,not stocked\n--,US,4\nN/A,US,Not tracked\n"
    )
    assert folder.rows("SELECT count(order_number), count(country_code), sum(available) FROM log") == [
        [1, 3, 4]
    ]


@pytest.mark.parametrize("slip", ["31.00", ""])
def test_one_inconsistent_order_leaves_the_others_counted_once(folder, slip):
    lines = [f"{n},{item},{n}0.00" for n in range(1, 7) for item in ("Cup", "Pot")]
    lines[5] = f"3,Pot,{slip}"
    folder.write("orders.csv", "\n".join(["order_id,product,order_total", *lines]))
    assert folder.rows("SELECT sum(order_total) FROM orders") == [[210]]
    assert ("order_id 3 disagree" in shown(folder, "SELECT sum(order_total) FROM orders")) == bool(slip)


def test_a_wide_file_of_order_lines(folder):
    header = "order_id,total," + ",".join(f"m{n}x" for n in range(300))
    folder.write(
        "orders.csv", "\n".join([header, *(f"{n // 2},{n // 2}" + f",{n}" * 300 for n in range(10))])
    )
    assert folder.rows("SELECT sum(total), sum(m299x) FROM orders") == [[10, 45]]


def test_a_late_decimal_in_a_wide_file(folder):
    header = ",".join(f"m{n}x" for n in range(150))
    folder.write("log.csv", "\n".join([header, *["1" + ",2" * 149] * 1000, "0.5" + ",2" * 149]))
    assert folder.rows("SELECT sum(m0x), sum(m149x) FROM log") == [[1000.5, 2002]]


def test_a_folder_with_no_tables_has_an_empty_schema(folder):
    folder.write("package.json", '{"name": "theme", "files": ["a"]}')
    assert folder.report()["tables"] == []
    assert "did not load" not in folder.warnings()


def test_an_error_reaches_the_measures_that_are_worked_out_from_it(folder):
    folder.write(
        "orders.csv",
        "order_id,order_date,sku,quantity,unit_price\n1,2024-01-05,A1,2,5\n2,2024-01-06,B1,1,#N/A\n",
    )
    folder.write("products.csv", "sku,name,cost\nA1,Cup,2\nB1,Pot,#REF!\n")
    sales = shown(folder, "SELECT sales FROM shop")
    assert "#N/A in row 3" in sales
    assert "#REF!" not in sales
    assert "#REF! in row 3" in shown(folder, "SELECT profit FROM shop")
