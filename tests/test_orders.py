"""Finding an order however its id is typed, and what is said about it."""

import asyncio
import shutil

import pytest

from data.shop import Shop
from tests.query_shop import FILES, SHARED, make_shop, needs_shared
from tools.orders.answers import whole_card
from tools.orders.columns import as_json
from tools.orders.ids import order_ids_in
from tools.orders.record import look_up_order
from tools.query import evidence_of, run_query
from workers.orders import orders_worker
from workers.requests.syntax import parse
from workers.worker import Brief


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return make_shop(tmp_path_factory.mktemp("orders"))


@pytest.fixture(scope="module")
def one_file(tmp_path_factory):
    lines = [f"2001,14646,Blue glass bead size {n},2,1.50" for n in range(60)] + ["2500,2600,Mug,1,4.00"]
    text = "\n".join(["InvoiceNo,CustomerID,Description,Quantity,UnitPrice", *lines, "2600,14646,Pot,1,9.00"])
    return make_shop(tmp_path_factory.mktemp("one_file"), {"sales.csv": text})


def found(shop, text):
    return [mention.id or f"no {mention.typed}" for mention in order_ids_in(shop, text)]


def work(shop, task, inputs=()):
    return asyncio.run(orders_worker(shop, None, None).run(Brief(task, inputs)))


@pytest.mark.parametrize(
    "text",
    [
        "O001002",
        "where is o001002?",
        "#1002",
        "order no. 1002.",
        "status of 1002",
        "(O-1002)",
        "order1002",
        "주문 1002의 상태",
    ],
)
def test_an_id_is_found_however_it_is_typed(shop, text):
    assert found(shop, text) == ["O001002"]


def test_ids_keep_their_order_and_missing_ones_are_told_apart(shop):
    assert found(shop, "O001003, O009999 and o001001 or order 77") == [
        "O001003",
        "no O009999",
        "O001001",
        "no 77",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "orders in 2001",
        "orders over 2500",
        "a refund of $2500 or 2500.00 or 2,500",
        "should we order 2500 units",
        "what did customer 2600 buy",
        "orders 2026-12-01 to 2026-12-31",
        "the top 5 orders of Q3",
    ],
)
def test_other_numbers_are_not_orders(one_file, text):
    assert found(one_file, text) == []


def test_an_invoice_is_not_an_order_where_the_shop_has_both(tmp_path):
    shop = make_shop(tmp_path, {"orders.csv": "order_id\n10\n11\n", "invoices.csv": "invoice_number\n10\n"})
    assert found(shop, "the order with invoice number 10, and order 11") == ["11"]


def test_a_product_is_not_an_order(shop):
    assert found(shop, "should we order P0003?") == []


def test_a_number_that_is_also_a_year_needs_a_word_before_it(one_file):
    assert found(one_file, "invoices 2500 and 2001, and 2999") == ["2500", "2001", "no 2999"]


def test_the_order_command(shop, storedesk):
    order = storedesk("order", "#1001", "--shop", shop.folder, "--json").json
    assert (order["found"], order["total"], order["line_count"], order["total_units"]) == (True, 240, 3, 4)
    assert order["names"] == {"customer": "Ada Lane"}
    assert [line["product_name"] for line in order["lines"]] == ["Kettle", "Mug", "Mug"]
    assert [payment["amount"] for payment in order["related"]["payments"]] == [125, 125]
    assert "shipped_date is 3 days after required_date" in order["day_gaps"]
    assert storedesk("order", "O'1", "--shop", shop.folder, "--json").json["found"] is False


def ask(shop, steps, said="", inputs=()):
    request = parse(steps)[0].but(said=said)
    return asyncio.run(orders_worker(shop, None, None).run(Brief(said, inputs, request=request)))


@pytest.mark.parametrize(
    ("steps", "said", "opening"),
    [
        (
            'order "1001" ask status',
            "",
            "Order O001001 was placed on 30 November 2026 and shipped on 8 December 2026.",
        ),
        (
            'order "1002" ask shipped',
            "",
            "Order O001002 was placed on 31 December 2026 and has not shipped",
        ),
        (
            'order "1001" ask shipped',
            "",
            "Order O001001 was shipped on 8 December 2026, 8 days after it was placed and 3 days after its",
        ),
        (
            'order "1003" ask total',
            "",
            "Order O001003 came to 65.50, including 60.00 for the goods and 5.50 shipping. It was cancelled.",
        ),
        (
            'order "1001" ask customer, email',
            "",
            "Order O001001 was placed by Ada Lane (customer C01). The email address for the order is ada@",
        ),
        ('order "1002" ask items', "", "Order O001002 is for 10 x Kettle at 110.00 each."),
        ('order "1001" ask "freight"', "", "The freight for order O001001 is 10.00."),
        ('order "1001" ask total', "what was the freight", "The freight for order O001001 is 10.00."),
        (
            'order "1001" ask date',
            "when was it due",
            "The required date for order O001001 is 5 December 2026.",
        ),
        ('order "1001" ask "late"', "", "Yes, order O001001 was late."),
        ('order "1002"', "", "Order O001002, for Ada Lane (customer C01), was placed on"),
        (
            'order latest where "Ada Lane" ask date',
            "",
            "The latest order for Ada Lane (O001002) was placed on 31 Dec",
        ),
        (
            'order first where "ada lane" ask date',
            "",
            "The first order for Ada Lane (O001001) was placed on 30 Nov",
        ),
    ],
)
def test_the_first_sentence_answers_what_was_asked(shop, steps, said, opening):
    assert ask(shop, steps, said).evidence[0].text.startswith(opening)


@pytest.mark.parametrize(
    ("steps", "note"),
    [
        ('order "1001" ask tracking', "The data has no tracking number for order O001001."),
        ('order "1004" ask customer', "The data does not say who placed order O001004."),
        ('order "1001" ask "gift note"', "The data on order O001001 has nothing called “gift note”."),
        ('order latest where "Cy Moss"', "There is no order for Cy Moss."),
    ],
)
def test_what_the_data_lacks_is_said(shop, steps, note):
    report = ask(shop, steps)
    assert report.status == "empty" and report.note.startswith(note)


def test_a_field_brings_its_clause_and_the_order_can_be_followed(shop):
    card, clause = ask(shop, 'order "O001001" ask "late"').evidence
    assert clause.text == "Orders ship by their required date."
    assert [(s.field, s.value, s.label) for s in card.subjects] == [
        ("order", "O001001", ""),
        ("customer", "C01", "Ada Lane"),
        ("product", "Kettle", ""),
        ("product", "Mug", ""),
    ]
    assert sorted(run_query(shop, card.sql).rows) == sorted(card.rows)
    assert ask(shop, "order that ask date", inputs=[card]).evidence[0].text.startswith("Order O001001")


def test_returns_are_found_where_no_join_reaches_the_order(tmp_path):
    files = {
        "orders.csv": "order id,date,product,quantity,price\nA-1,2026-03-01,Mug,2,4\nA-1,2026-03-01,Pot,1,9\n"
        "A-2,2026-03-02,Mug,1,4\n",
        "returns.csv": "order id,return date,product,qty,reason\nA-1,2026-03-09,Mug,1,NOT_AS_DESCRIBED\n",
    }
    shop = make_shop(tmp_path, files)
    assert (
        "1 x Mug on 9 March 2026 (not as described)" in ask(shop, 'order "A-1" ask status').evidence[0].text
    )
    assert ask(shop, 'order "A-2" ask refund').evidence[0].text.startswith("No return is recorded")


def test_a_refund_booked_as_negative_lines_is_not_among_the_items(tmp_path):
    rows = (
        "Date,Item,Qty,Gross Sales,Net Sales,Transaction ID,Event Type\n2026-03-01,Bun,2,8,8,T1001,Payment\n"
        "2026-03-01,Tea,1,3,3,T1001,Payment\n2026-03-01,Tea,-1,-3,-3,T1001,Refund\n"
        "2026-03-02,Tea,1,3,3,T1002,Payment\n"
    )
    text = (
        ask(make_shop(tmp_path, {"items.csv": rows}), 'order "T1001" ask items, total, refund')
        .evidence[0]
        .text
    )
    assert "is for 2 x Bun at 4.00 each and 1 x Tea at 3.00." in text
    assert "came to 11.00" in text and "3.00 of 11.00" in text


def test_an_order_that_only_another_file_lists_is_not_said_to_be_missing(tmp_path):
    files = {
        "orders.csv": "order id,date,product,quantity,price\nA-1,2026-03-01,Mug,2,4\nA-1,2026-03-01,P,1,9\n",
        "payments.csv": "order id,date,amount,status\nA-1,2026-03-01,17,Paid\nA-2,2026-03-02,0,Voided\n",
    }
    note = ask(make_shop(tmp_path, files), 'order "A-2" ask status').note
    assert note.startswith("Order A-2 is listed only in payments.csv, where it is marked as voided.")


def test_abbreviated_columns_and_values_are_found_by_the_words_said(tmp_path):
    rows = "Inv No,Inv Dt,Pd Dt,Finish,Total\nI-1,2026-03-01,2026-03-20,Gold,5\nI-2,2026-03-02,,Silver,6\n"
    shop = make_shop(tmp_path, {"invoices.csv": rows})
    paid = ask(shop, 'order "I-1" ask date', "when was I-1 paid").evidence[0].text
    assert paid.startswith("The paid date for order I-1 is 20 March 2026.")
    assert ask(shop, 'order "I-2" ask "gold or silver"').evidence[0].text.endswith("is Silver.")


def test_namesakes_are_asked_about(tmp_path):
    customers = FILES["customers.csv"].replace("Bo Reed", "Ada Lane")
    report = ask(make_shop(tmp_path, FILES | {"customers.csv": customers}), 'order latest where "Ada Lane"')
    assert report.status == "empty" and "Which do you mean" in report.note


def test_contact_details_appear_only_when_asked_for(shop):
    (card,) = work(shop, "who is the customer of O001001?").evidence
    assert "ada@example.com" not in card.text + card.context
    assert {"ada@example.com", "Ada Lane"} <= set(card.personal)
    assert "ada@example.com" in work(shop, "email for O001001").evidence[0].text


def test_a_long_order_is_shortened_and_says_so(one_file):
    (card,) = work(one_file, "invoice 2001").evidence
    assert len(card.text.split()) <= 120
    assert "is for 120 items:" in card.text and "more. It came to 180.00." in card.text
    assert len(card.rows) == card.context.count("- 2 x Blue") == 60


def test_a_missing_order_is_said_to_be_missing(shop):
    missing, mixed = work(shop, "order 4242"), work(shop, "O001002, O004242 and O001001")
    assert (missing.status, missing.note) == ("empty", "There is no order 4242.")
    *cards, absent = mixed.evidence
    assert [card.subjects[0].value for card in cards] == ["O001002", "O001001"]
    assert absent.text == "There is no order O004242."


def test_ids_can_come_from_an_earlier_task(shop):
    largest = evidence_of(shop, run_query(shop, "SELECT order_id FROM orders ORDER BY freight DESC LIMIT 1"))
    assert work(shop, "look up that order", largest).evidence[0].text.startswith("Order O001004")


def test_claims(shop):
    claim = orders_worker(shop, None, None).claim
    assert [claim(text).strength for text in ("o001001?", "O007777?", "revenue in 2026?")] == [1.0, 0.9, 0]


@needs_shared
@pytest.mark.parametrize(
    ("folder", "typed", "total"),
    [("northwind", "10250", 1552.6), ("chinook", "208", 15.86), ("tau-retail", "w2611340", 536.65)],
)
def test_public_shops(tmp_path, folder, typed, total):
    assert as_json(look_up_order(Shop(SHARED / "shops" / folder, tmp_path), typed))["total"] == total


@needs_shared
def test_a_shopify_export(tmp_path):
    shop = make_shop(tmp_path, {})
    shutil.copy(SHARED / "exports" / "shopify_orders.csv", shop.folder)
    card = whole_card(look_up_order(shop, "ma-1097"))
    assert "Garden Trowel" in card
    assert " x " not in card  # a shifted row makes the quantities unusable
    assert "555" not in card
