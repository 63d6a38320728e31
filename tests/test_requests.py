"""Requests are linked, computed and worded. Each is given as steps, so no model reads it."""

import os
import random
from datetime import date, timedelta

import pytest

from data.shop import Shop
from tests.command_line import model
from tools.analysis.builder import sql_of
from tools.analysis.period import Period
from workers.link.link import link
from workers.link.periods import Calendar
from workers.requests.request import written
from workers.requests.syntax import RequestSyntaxError, parse

ANSWERS = {
    "show sales during last month": "Sales in February 2026 were $200.00.",
    "show sales during feb vs previous": "$200.00, up $140.00 (233.3%) from $60.00 in January 2026",
    "show sales during this month vs previous": "1 to 9 March 2026 were $10.00, down $90.00 (90%)",
    'show sales where not "steel" during feb': "Spade and Steel Trowel in February 2026 were $40.00",
    'show sales where "California"': "Sales in California (CA) came to $70.00",
    'show units where "trowles"': "We have sold 3 units of Steel Trowel.",
    'show sales where "Tools category"': "Sales for Tools came to $190.00",
    'show sales where "Soil" vs "Tools"': "higher for Tools ($190.00) than for Soil ($80.00), a diff",
    'show sales where "spade" and "trowel"': "of Steel Spade and Steel Trowel came to $190.00",
    'show orders where "top soil" and "trowel"': "There is 1 order",
    "show orders where unfulfilled": "There are 2 unfulfilled orders.",
    "show sales where cancelled": "value of goods for cancelled orders is $500.00",
    "show days_to_ship": "The average time to ship is 2 days.",
    "show units by product top 1": "best-selling product is Top Soil 5 Litre, with 8 units sold.",
    "show sales by product top 1 skip 1": "the second highest sales is Steel Trowel: $90.00.",
    "show sales by category ends 1": "- Tools: $190.00\n- Gadgets: $0.00",
    'show sales by "product line" top 1': "line with the highest sales is Classic: $190.00.",
    "show sales by month": "- February 2026: $200.00\n- March 2026: $10.00",
    "show sales by month top 1 skip 2": "March 2026 is incomplete",
    "show change(sales) by month top 1": "biggest rise in sales was February 2026: $200.00, up $140",
    "show units by region, product top 1 each": "- California (CA), Steel Trowel: 2\n- New York (NY), Top",
    'share sales where "Tools" within "NY"': "81.25% of all sales in New York (NY): $130.00 of $160.00",
    "share count(customer) having orders > 1": "20% of all customers",
    "show sales per day during feb": "$7.14",
    "show max(sales)": "The highest sales per order is $100.00",
    "show orders where sales > 45": "There have been 3 orders",
    "show count(customer) having orders >= 2": "There is 1 customer with at least 2 orders.",
    'show avg("age"), max("age")': "average age is 40 and the highest age is 60",
    'show count(product) where "discontinued"': "There is 1 product marked discontinued.",
    "list product having units = 0": "Rain Gauge",
    "list product where stock <= 0": "Steel Trowel",
    'list customer where with("soil") and without("steel")': "- Bo Kim\n- Cy Roe",
    'list product where "cy@example.com"': "Cy Roe bought Top Soil 5 Litre (order",
    "list customer where without(order)": "Di Fox",
    'list customer where without("purchases")': "Di Fox",
    "show customers where without(orders > 0 during since mar) during jan": "2026 without orders since",
    "show customers where with(new during jan) during 2026": "in 2026 whose first order was in January 2026",
    "show sales where cohort during jan during 2026": "in 2026 from customers whose first order was in Jan",
    'show sales, units where product contains "Steel"': "For products whose name contains “Steel”, ",
    'list email of customer top 1 by "age"': "the highest age is di@example.com: 60.",
    "show sales by product top 1 ; show stock where that": "We have 3 units of Steel Spade in stock.",
}


@pytest.mark.parametrize(("steps", "words"), ANSWERS.items(), ids=ANSWERS)
def test_a_request_is_answered_in_plain_words(garden, steps, words):
    answer = garden(f"/{steps}")
    assert answer["status"] == "answered" and words in answer["answer"], answer["answer"]
    assert answer["usage"]["model_calls"] == 0


def test_the_query_of_an_answer_gives_its_rows_again(garden, storedesk):
    [evidence] = garden('/show sales, units by product where not "NY" during 2026 top 2')["evidence"]
    assert (
        storedesk("query", evidence["sql"], "--shop", garden.folder, "--json").json["rows"]
        == evidence["rows"]
    )
    assert evidence["rows"] == [["Steel Trowel", 60, 2], ["Top Soil 5 Litre", 50, 5]]


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ('show "conversion rate"', "nothing on “conversion rate”"),
        ("show profit", "cost"),
        ('show sales where "lawnmowers"', "nothing called “lawnmowers”"),
        ("show sales during 2019", "The data runs from 5 January 2026 to 9 March 2026"),
        ('show sales during "2/3/2026"', "Is 2/3/2026 3 February 2026 or 2 March 2026?"),
        ("show stock where that", "can't tell what “that” means"),
        ("show sales by", "not a request that I can run"),
        ('show sales where "x\'); DROP TABLE orders; --"', "nothing called"),
    ],
)
def test_what_cannot_be_linked_is_declined_with_its_cause(garden, steps, cause):
    answer = garden(f"/{steps}")
    assert (answer["status"], answer["evidence"]) == ("declined", []) and cause in answer["answer"]


def test_one_step_that_cannot_be_answered_is_named_beside_the_others(garden):
    answer = garden('/show orders ; show "page views"')
    assert (
        answer["status"] == "partial" and "6 orders" in answer["answer"] and "page views" in answer["answer"]
    )


@pytest.mark.parametrize("pick", ["2", "Cy Roe (roe@example.com)"])
def test_namesakes_are_asked_about_and_an_option_is_picked(garden, pick):
    asked = garden('/show sales where "cy roe"')
    labels = [option["label"] for option in asked["options"]]
    assert (asked["status"], labels) == ("declined", ["Cy Roe (cy@example.com)", "Cy Roe (roe@example.com)"])
    assert "Sales to Cy Roe came to $60.00" in garden(pick)["answer"]


def test_that_is_what_the_last_answer_named(garden):
    garden("/show sales by product top 3")
    assert "0 units of Steel Trowel in stock" in garden("/show stock where that 2")["answer"]
    garden('/order "5003"')
    assert "There have been 3 orders from Ann Lee" in garden("/show orders where that")["answer"]


def test_a_term_holds_in_later_threads_until_it_is_forgotten(garden, storedesk):
    garden('/define "regular" as list customer having orders >= 2')
    assert "$160.00" in garden('/show sales where "regulars"', "two")["answer"]
    assert "There is 1 customer" in garden('/show count("regulars")', "two")["answer"]
    assert "There is 1 customer" in garden('/show count(rows) where "regulars"', "two")["answer"]
    assert "regular" in storedesk("notes", "--shop", garden.folder).stdout
    assert garden('/forget "regular"')["answer"].startswith("Forgotten")
    assert garden('/show sales where "regulars"', "two")["status"] == "declined"


def test_a_term_that_the_shop_cannot_compute_is_not_kept(garden):
    assert garden('/define "vip" as list customer where "karma" > 3')["status"] == "declined"
    assert "nothing yet" in garden("/terms")["answer"]


def test_an_unclear_amount_is_asked_about_once(garden):
    for file in garden.folder.glob("*.csv"):
        file.unlink()
    (garden.folder / "orders.csv").write_text(
        "order_id,item,qty,price\n1,Hoe,2,30\n2,Rake,3,21\n3,Fork,1,8\n"
    )
    asked = garden("/show sales")
    assert asked["status"] == "declined" and len(asked["options"]) == 2
    chosen = garden("1")["answer"]
    assert ("$59.00" in chosen) != ("$131.00" in chosen) and garden("/show sales", "two")["answer"] == chosen


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("last week", "2 to 8 March 2026"),
        ("last 7 days", "4 to 10 March 2026"),
        ("nov", "November 2025"),
        ("nov to jan", "November 2025 to January 2026"),
        ("nov 2024 to feb", "November 2024 to February 2025"),
        ("q1 last year", "Q1 2025"),
        ('"2025-Q2"', "Q2 2025"),
        ('"25/12/2025"', "25 December 2025"),
        ("black_friday", "28 November 2025"),
        ("weekend of black_friday", "28 November to 1 December 2025"),
        ("weekend of cyber_monday 2024", "29 November to 2 December 2024"),
        ("christmas", "22 to 28 December 2025"),
        ("christmas to new_year", "25 December 2025 to 1 January 2026"),
        ("week of 2 feb", "2 to 8 February 2026"),
        ("last week of feb", "22 to 28 February 2026"),
        ("day 14", "14 February 2026"),
        ("day 31", "31 January 2026"),
        ("last 48 hours", "8 to 10 March 2026"),
        ("lately", "9 February to 10 March 2026"),
        ("dec and jan", "December 2025 to January 2026"),
        ("this month minus month", "February 2026"),
        ("before 2 weeks ago", "before 24 February 2026"),
        ("since 5 jan", "since 5 January 2026"),
    ],
)
def test_a_period_counts_from_the_shops_today(text, name):
    assert Calendar(date(2026, 3, 10), date(2026, 3, 10)).period(text).name == name


@pytest.mark.parametrize(
    ("text", "versus", "name"),
    [
        ("weekend of black_friday", "year before", "29 November to 2 December 2024"),
        ("weekend of black_friday", "previous", "21 to 24 November 2025"),
        ("easter 2025", "year before", "31 March 2024"),
        ("christmas", "year before", "23 to 29 December 2024"),
        ("last weekend", "previous", "28 February to 1 March 2026"),
        ("last 3 days", "previous", "5 to 7 March 2026"),
    ],
)
def test_a_holiday_or_a_weekend_is_compared_with_its_like(text, versus, name):
    assert Calendar(date(2026, 3, 10), date(2026, 3, 10)).pair(text, versus)[1].name == name


def test_a_range_of_days_may_end_after_the_data():
    calendar = Calendar(date(2027, 1, 4), date(2026, 12, 31))
    assert calendar.period("christmas to new_year").name == "25 December 2026 to 1 January 2027"
    assert calendar.period("nov to jan").name == "November 2025 to January 2026"


@pytest.mark.parametrize("versus", ["year before", "dec last year"])
def test_in_january_this_december_is_the_one_just_gone(versus):
    january = Calendar(date(2027, 1, 4), date(2027, 1, 3))
    assert [each.name for each in january.pair("dec this year", versus)] == ["December 2026", "December 2025"]
    assert Calendar(date(2027, 6, 4), date(2027, 6, 3)).period("dec this year").name == "December 2027"


def test_a_period_and_the_one_before_it_meet_with_no_gap():
    chance = random.Random(0)
    for _ in range(300):
        when = date(2024, 1, 1) + timedelta(chance.randrange(1500))
        period = Period.around(when, chance.choice(["day", "week", "month", "quarter", "year"]))
        assert period.start <= when <= period.end
        assert (
            period.previous().end + timedelta(1) == period.start and period.previous().months == period.months
        )


def test_shuffled_steps_are_parsed_as_they_print_or_refused():
    chance, parsed = random.Random(0), 0
    for _ in range(3000):
        first, second = (steps.split(" ") for steps in chance.sample(list(ANSWERS), 2))
        text = " ".join(first[: chance.randint(1, len(first))] + second[chance.randrange(len(second)) :])
        try:
            requests = parse(text)
        except RequestSyntaxError:
            continue
        parsed += 1
        assert parse(written(requests)) == requests
    assert parsed > 300


def test_a_sheet_of_months_with_no_year_takes_a_month(garden):
    for file in garden.folder.glob("*.csv"):
        file.unlink()
    (garden.folder / "sales.csv").write_text("branch,Apr,May,Jun\nNorth,1,20,3\nSouth,4,50,6\n")
    assert "70.00" in garden("/show sales during may")["answer"]


def test_the_name_of_the_goods_table_is_no_filter(garden):
    assert "Units per order are 2" in garden('/show units_per_order where "products"')["answer"]


@pytest.mark.parametrize(
    ("message", "steps", "words"),
    [
        ("sales in texas and for trowels", 'show sales where "texas"', "trowels"),
        ("sales for orders over 45 in feb", "show sales during feb", "45"),
        ("units sold in january", "show units", "january"),
        ("what has Bo Kim spent", "show sales", "Bo Kim"),
    ],
)
def test_a_reading_that_drops_part_of_the_message_is_asked_back(garden, message, steps, words):
    with model([steps]):
        os.environ["STOREDESK_GUIDED"] = "on"
        answer = garden(message)
    assert answer["status"] == "declined" and f"“{words}”" in answer["answer"] and answer["options"]


def read_as(garden, message, steps):
    with model([steps]):
        os.environ["STOREDESK_GUIDED"] = "on"
        return garden(message, message)


@pytest.mark.parametrize(
    ("message", "steps", "words"),
    [
        (
            "sales jan and feb",
            "show sales during jan and feb",
            "$60.00 in January, $200.00 in February and $260.00 in all",
        ),
        ("sales week of 3 feb", "show sales during week of 3 feb", "3 to 9 February 2026"),
        ("valentines wknd", "show orders during weekend of valentines", "14 to 15 February 2026"),
        ("feb on last year", "show sales during feb vs last year", "February 2025"),
        ("sales on the 21st", "show sales during day 21", "21 February 2026"),
        ("Q3. sales so far", "show sales", "$270.00"),
        ("P3", 'order "P3"', "stock is 3"),
        ("bo kim", 'list customer where "bo kim"', "5002"),
        ("trowels in feb", 'show "trowels" during feb', "2 units"),
        ("sales for the trowel", "show sales", "$90.00"),
        ("email for Bo Kim", "write", "bo@example.com"),
        ("jan and march sales", "show sales during jan and mar", "January 2026"),
        ("can he back out of 5007", 'order "5007" ask can_return', "cancel"),
    ],
)
def test_what_the_reader_cannot_know_is_settled_by_the_message_and_the_shop(garden, message, steps, words):
    assert words in read_as(garden, message, steps)["answer"]


def test_a_name_after_an_unknown_word_is_not_added_as_a_filter(garden):
    assert read_as(garden, "sales barring the trowel", "show sales")["status"] == "declined"


def test_a_month_with_no_data_yet_is_the_one_before_only_in_its_first_days(garden):
    (garden.folder / "shop.toml").write_text("today = 2026-04-03\n")
    assert "I went by March 2026" in garden("/show orders during this month")["answer"]
    (garden.folder / "shop.toml").write_text("today = 2026-04-25\n")
    assert garden("/show orders during this month")["status"] == "declined"


def test_a_week_that_is_cut_short_is_not_the_worst(garden):
    weeks = garden("/show sales by week bottom all")["answer"]
    assert "2 March" in weeks and "9 March" not in weeks


def only(garden, **files):
    for file in garden.folder.glob("*.csv"):
        file.unlink()
    for name, text in files.items():
        (garden.folder / f"{name}.csv").write_text(text)


def test_what_is_owed_goes_by_the_payment_status_and_the_due_date(garden):
    assert "which orders have been paid" in garden('/show "owed"')["answer"]
    only(
        garden,
        invoices="""invoice_no,invoice_date,due_date,customer,status,total
I1,2026-01-05,2026-02-04,Acme,Paid,100
I2,2026-01-09,2026-02-08,Acme,Unpaid,40
I3,2026-03-01,2026-03-31,Bolt,Unpaid,7
I4,2026-01-02,2026-02-01,Bolt,Void,900
""",
    )
    assert "$47.00" in garden('/show "owed"')["answer"]
    assert "$40.00" in garden('/show "overdue"')["answer"]
    debtors = garden('/list customer having "owes" > 10')["answer"]
    assert "Acme: $40.00" in debtors and "Bolt" not in debtors


def test_a_size_is_found_in_its_short_form_and_not_in_a_column_of_the_orders(garden):
    only(
        garden,
        products="""sku,product_name,variant,price,stock
T1,Tee,Black / M,10,4
T2,Tee,Black / L,10,9
T3,Tee,Red / M,10,1
""",
        orders="order_id,order_date,sku,quantity,unit_price,risk\n1,2026-02-01,T1,2,10,Low\n2,2026-02-02,T2,5,10,Medium\n",
    )
    assert "5 units of Tee in size M" in garden('/show stock where "tees" and "medium"')["answer"]
    assert "2 units" in garden('/show units where "medium"')["answer"]
    assert "9 units" in garden('/show stock where "blk tee lg"')["answer"]
    assert "- L: 5\n- M: 2" in garden('/show units by "size"')["answer"]
    assert "9 units" in read_as(garden, "any tees in large", 'show stock where "tees"')["answer"]
    declined = garden('/show stock where "low"')["answer"]
    assert "Ask for one of them" in declined and "link" not in declined


def test_a_model_that_was_not_trained_is_told_what_was_wrong_with_its_steps(garden):
    with model(["SELECT 1", "show orders during feb"]) as endpoint:
        os.environ["STOREDESK_GUIDED"] = "on"
        assert (
            "There were 3 orders in February 2026"
            in garden("hi, could you count feb orders please")["answer"]
        )
    assert "It was refused" in endpoint.requests[1].user


def test_a_yes_or_no_column_does_not_stand_in_for_the_stock(garden):
    (garden.folder / "products.csv").write_text(
        "product_id,product_name,In stock?,Stock\nP1,Hoe,1,40\nP2,Rake,1,2\n"
    )
    with model(["list product where stock < 5"]):
        os.environ["STOREDESK_GUIDED"] = "on"
        answer = garden("anything under 5 in stock?")["answer"]
    assert "Rake" in answer and "Hoe" not in answer


def test_that_after_a_count_is_what_was_counted(garden):
    garden("/show unfulfilled_orders during feb")
    listed = garden("/list order where that")["answer"]
    assert "5006" in listed and "5007" not in listed
    garden('/show count(customer) where "soil" having orders >= 2')
    listed = garden("/list customer where that")["answer"]
    assert "Ann Lee" in listed and "Bo Kim" not in listed


@pytest.mark.parametrize(
    ("steps", "said", "knows_shop", "total"),
    [
        ("show units", "units sold, to value them at unit cost", False, 7),
        ("show units", "best seller and its unit cost", False, 7),
        ("show sales", "what we took, and the sales tax", False, 72),
        ("show units", "units, beside the units damaged", False, 7),
        ("show units", "how many units damaged", False, 5),
        ("show units", "how many units damaged", True, 7),
    ],
)
def test_a_column_replaces_a_measure_only_where_the_reader_took_it_for_one(
    folder, home, steps, said, knows_shop, total
):
    folder.write("products.csv", "sku,name,unit_cost\nA1,Mug,4.50\nB2,Jug,9.00\n")
    rows = "1,2026-05-01,A1,3,12,3.60,2\n2,2026-05-02,B2,4,9,3.60,3\n3,2026-05-02,B2,0,9,0,0\n"
    folder.write("orders.csv", "order_id,date,sku,qty,price,sales_tax,units_damaged\n" + rows)
    request = parse(steps)[0].but(said=said, knows_shop=knows_shop)
    assert folder.rows(sql_of(link(request, Shop(folder.path, home)))) == [[total]]


def till(folder, heading, first, second):
    rows = f"1,2026-05-01,Ann Lee,Mug,1,10,{first}\n2,2026-05-02,Bo Kim,Jug,1,30,{second}\n"
    folder.write("orders.csv", f"order_id,date,customer,product,quantity,price,{heading}\n{rows}")
    return lambda steps: folder.run("ask", f"/{steps}", "--json").json


@pytest.mark.parametrize("heading", ["Cashier", "Served By", "team_member", "SalesRepName"])
def test_staff_are_found_in_a_column(folder, heading):
    ask = till(folder, heading, "Cy", "Di")
    assert ask("show sales by staff top 1")["evidence"][0]["rows"] == [["Di", 30]]
    assert ask('show sales where staff = "Ann Lee"')["status"] == "declined"


def test_staff_are_named_from_their_own_table(folder):
    folder.write("employees.csv", "employee_id,first_name,last_name\n7,Ann,Roe\n8,Di,Fox\n")
    ask = till(folder, "employee_id", 7, 8)
    assert ask("show sales by staff top 1")["evidence"][0]["rows"] == [["Di Fox", 30]]
    assert "for Di Fox" in ask("show sales by staff top 1 ; show units where that")["answer"]
    assert "for Ann Roe" in ask('show sales where staff = "ann"')["answer"]


@pytest.mark.parametrize("heading", ["User Agent", "Referred By", "Staff Note"])
def test_a_shop_with_no_staff_says_so(folder, heading):
    answer = till(folder, heading, "Cy", "Di")("show sales by staff top 1")
    assert answer["status"] == "declined" and "member of staff" in answer["answer"]


def test_ids_are_counted_and_never_added_up(folder):
    answer = till(folder, "basket_id", 101, 102)('show sum("basket id")')
    assert answer["evidence"][0]["rows"] == [[2]]


def test_a_column_of_years_stands_in_for_a_date(folder):
    answer = till(folder, "year_joined", 2012, 2019)('show sales where "joined" during before 2015')
    assert answer["evidence"][0]["rows"] == [[10]]


def test_a_value_in_place_of_a_group_picks_rows(folder):
    answer = till(folder, "channel", "phone", "web")('show sales by "phone"')
    assert answer["evidence"][0]["rows"] == [[10]]


@pytest.mark.parametrize("bought", ['"Blue Mug"', 'product contains "mug"', '"Blue Mug" or "Red Cup"'])
def test_a_cancelled_order_is_no_purchase_however_its_product_is_named(folder, bought):
    rows = ["1,Ann,Blue Mug,shipped", "2,Bo,Blue Mug,cancelled", "3,Bo,Jug,shipped", "4,Ann,Red Cup,shipped"]
    lines = "".join(f"{row},2026-05-01,1,10\n" for row in rows)
    folder.write("orders.csv", "order_id,customer,product,status,date,quantity,price\n" + lines)
    answer = folder.run("ask", f"/show customers where customer with({bought})", "--json").json
    assert answer["evidence"][0]["rows"] == [[1]]


def test_a_count_of_a_yes_or_no_column_is_of_what_it_marks(garden):
    only(garden, orders="order_id,date,total,is_trade_order\n1,2026-03-01,10,true\n2,2026-03-02,30,false\n")
    answer = read_as(garden, "how many trade orders", 'show count("trade orders")')
    assert answer["evidence"][0]["rows"] == [[1]]


def test_the_figure_of_a_ranking_is_not_given_twice(garden):
    steps = "show sales by product top 1 ; show sales where that"
    assert len(read_as(garden, "best product, and what did it take", steps)["evidence"]) == 1


def test_a_category_takes_in_those_below_it(garden):
    rows = "1,2026-03-01,Shaggy,Rugs > Wool,1,10\n2,2026-03-02,Flat Rug,Rugs > Jute,1,30\n"
    only(garden, orders=f"order_id,date,product,category,quantity,price\n{rows}3,2026-03-02,Jug,Pots,1,5\n")
    assert garden('/show sales where "rugs"')["evidence"][0]["rows"] == [[40]]


def test_categories_are_given_by_name_and_not_by_code(garden):
    products = "product_id,product_name,category_id\n1,Jug,1\n2,Mug,1\n3,Mat,2\n"
    only(garden, products=products, categories="category_id,category_name\n1,Pots\n2,Rugs\n")
    assert garden("/show count(product) by category")["evidence"][0]["rows"] == [["Pots", 2], ["Rugs", 1]]


def test_an_orders_state_is_no_region(garden):
    only(garden, orders="order_id,date,order_state,total\n1,2026-03-01,shipped,10\n2,2026-03-02,open,5\n")
    assert "has no regions" in garden("/show sales by region")["answer"]
