"""Table answers can be passed on as they are, and claim no more than the files show."""

import pytest

ORDERS = """\
Order ID,Order Date,Status,Customer,Ship State,Ship Country,Payment Method,Product,Quantity,Unit Price
1,2025-07-01,partially_refunded,Ann Lee,CA,US,bacs,Mug,1,10
2,2025-12-30,completed,Bo Kim,WA,US,PayPal,Mug,2,10
3,2026-02-01,completed,Cy Roe,WA,AU,PayPal,Drop Lamp,1,50
4,2026-08-01,completed,Ann Lee,CA,US,PayPal,Mug,4,10
5,2026-11-10,completed,Di Fox,ON,CA,PayPal,Drop Lamp,1,50
6,2026-12-30,completed,Di Fox,ON,CA,PayPal,Drop Lamp,2,50
"""


@pytest.fixture
def files(tmp_path):
    folder = tmp_path / "shop"
    folder.mkdir()

    def write(name, text):
        (folder / name).write_text(text, encoding="utf-8")

    write.folder = folder
    write("shop.toml", "today = 2027-01-04\n")
    return write


@pytest.fixture
def ask(storedesk, files):
    return lambda steps: storedesk("ask", f"/{steps}", "--shop", files.folder, "--json").json["answer"]


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ("show sales by country", "- Canada (CA): 150.00\n- United States (US): 70.00"),
        ("show sales by region", "- Ontario (ON): 150.00\n- WA: 70.00\n- California (CA): 50.00"),
        ("show orders by status", "- Partially refunded: 1"),
        ("show orders by payment_method", "- Bank transfer: 1"),
        ('show orders where "PayPal" during 2026', "There were 4 orders via PayPal in 2026."),
        ("show sales during jan 2027 vs jan 2026", "so it has nothing "),
        ("show sales during jul 2025 vs year before", "were 10.00. The data has nothing in July 2024"),
        ("show sales during 2026 vs 2025", "were 240.00, against 30.00 in 2025, a difference of 210.00."),
        ("show sales during 2026 vs 2025", "Like for like, sales from July to December 2026 were 190.00"),
        ("show units during last week", "The period is incomplete: the data ends on 30 December 2026."),
        ("show sales by product during dec vs nov top 1", "biggest rise in sales in December 2026 against"),
    ],
)
def test_codes_are_spelled_out_and_missing_days_are_told(files, ask, steps, words):
    files("orders.csv", ORDERS)
    assert words in ask(steps)


def test_only_a_first_and_a_last_name_are_run_together(files, ask):
    people = "1,Ann,Lee,Bo Kim\n2,Cy,Roe,Di Fox\n"
    files("staff.csv", f"staff_id,First Name,Last Name,Manager Name\n{people}")
    assert "Ann Lee, Bo Kim" in ask('list "first name", "last name", "manager name"')


def test_reviews_that_say_the_same_are_each_counted(files, ask):
    files("reviews.csv", "Product,Rating,Review Text\n" + "Mug,1,It broke in the first week.\n" * 3)
    assert ask("list review where rating <= 2").startswith("There are 3 reviews")


def test_the_name_of_a_product_is_no_premise(files, ask):
    files("orders.csv", ORDERS)
    assert ask('why sales where "Drop Lamp" during dec').startswith("Sales of Drop Lamp in December 2026")


@pytest.mark.parametrize(
    ("terms", "amount"),
    [("Post is £3.95, or free over £60.", "£270.00"), ("Post is £3.95, or €9 to Ireland.", "270.00")],
)
def test_the_documents_give_the_currency_only_if_they_agree(files, ask, terms, amount):
    files("orders.csv", ORDERS)
    files("delivery.md", f"# Delivery\n\n{terms}\n")
    assert ask("show sales").startswith(f"Sales came to {amount}.")


def test_who_bought_a_product_is_not_who_was_credited_for_it(files, ask):
    files("products.csv", "SKU,Product Name,Price\nM1,Mug,10\nP1,Pot,20\n")
    files("invoices.csv", "Inv No,Date\n" + "".join(f"A{n},2026-05-0{n}\n" for n in (1, 2, 3)))
    lines = "".join(f"A{n},M1,1,10\nA{n},P1,1,20\n" for n in (1, 2, 3))
    files("invoice lines.csv", f"Inv No,SKU,Qty,Unit Price\n{lines}")
    files("credit notes.csv", "CN No,Inv No,SKU,Qty,Net\nC1,A2,M1,1,10\nC2,A3,M1,1,10\n")
    assert "There have been 3 orders for Mug." in ask('show orders where "Mug"')


def test_a_doubtful_link_between_files_is_told_without_sql(files, ask):
    files("depots.csv", "depot_id,depot_name\nD1,Leeds\nD2,York\n")
    files("moves.csv", "move_id,from_depot,to_depot,weight\nM1,D1,D2,5\nM2,D2,D1,7\n")
    joins = [f"moves.{end}_depot = depots.depot_id" for end in ("from", "to")]
    files("shop.toml", f"joins = {joins}\n")
    answer = ask('show sum("weight") by "depot name"')
    assert "more than one way" in answer and "JOIN" not in answer and "depot_id" not in answer
