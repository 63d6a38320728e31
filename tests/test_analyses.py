"""Why, themes, together, restock, findings and describe, on small shops with known stories."""

import csv
import random
from collections import Counter
from datetime import date, timedelta
from itertools import combinations

import pytest

from data.shop import Shop
from models.embeddings import load_embeddings
from tools.analysis.figures import NoData, answer_query
from tools.analysis.findings import findings
from tools.analysis.topics import Text, themes_in
from tools.sql.run import run_query
from workers.analyses import analyse
from workers.link.coverage import coverage_of
from workers.link.errors import Ambiguous
from workers.link.lexicon import lexicon_of
from workers.link.link import link
from workers.link.rereading import rereadings
from workers.requests.syntax import parse

EMBEDDER = load_embeddings()
LINE = "order_id,order_date,customer_name,country,status,product_name,quantity,unit_price"


def shop_of(folder, **tables):
    (folder / "shop").mkdir()
    (folder / "shop" / "shop.toml").write_text('today = 2026-07-02\ncurrency = "USD"\n')
    for name, (header, rows) in tables.items():
        with (folder / "shop" / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header.split(","), *rows])
    return Shop(folder / "shop", folder / "cache")


def days(first, last):
    start = date.fromisoformat(first)
    return [start + timedelta(n) for n in range((date.fromisoformat(last) - start).days + 1)]


def ask(shop, steps):
    return analyse(shop, EMBEDDER, parse(steps)[0])


def answer(shop, steps):
    return "\n".join(evidence.text for evidence in ask(shop, steps))


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A kettle and a mug sell daily. The kettle runs out on 10 June, as the mug goes up by $1."""
    lines = []
    for n, day in enumerate(days("2026-01-01", "2026-06-30")):
        status = "processing" if str(day) == "2026-06-05" else "delivered"
        order = [f"A{n}", day, f"Buyer {n}", "France", status]
        lines.append([*order, "Mug", 2, 11 if day.month == 6 else 10])
        lines += [[*order, "Kettle", 1, 40]] * (str(day) < "2026-06-11")
        lines += [[*order, "Baker's Tray", 1, 20]] * (day.day <= 5)
    lines += [[f"B{n}", f"2026-01-0{n}", "Ines Roca", "Spain", "delivered", "Mug", 50, 10] for n in (1, 2, 3)]
    lines.append(["C1", "2026-06-20", "Buyer 1", "France", "cancelled", "Kettle", 100, 40])
    products = [
        ["Kettle", 40, 20, 0, 10, 4.9],
        ["Mug", 11, 4, 20, 50, 4.9],
        ["Baker's Tray", 20, 25, 60, 5, 4.0],
        ["Vase", 30, 12, 100, 5, 4.0],
    ]
    reviews = [
        *[["Kettle", 1, "I love the colour, but the lid leaks all over the counter."]] * 4,
        *[["Kettle", 2, "Water drips out of the seal whenever I pour. Would not recommend."]] * 3,
        *[["Kettle", 2, "It took three weeks to get here."]] * 2,
        *[["Mug", 5, "It does not leak at all. Love it."]] * 3,
        *[["Mug", 5, "Superb value for the money, and I would order another."]] * 12,
    ]
    returns = [
        [f"A{n}", "Baker's Tray", f"2026-01-1{n}", 1, "ARRIVED_BENT", "One corner was bent"] for n in range(5)
    ]
    returns += [
        ["A9", "Mug", "2026-01-20", 1, "UNWANTED", ""],
        ["A10", "Mug", "2026-01-21", 1, "UNWANTED", ""],
    ]
    return shop_of(
        tmp_path_factory.mktemp("kitchen"),
        orders=(LINE, lines),
        products=("product_name,price,cost,stock,reorder_level,listed_rating", products),
        reviews=("product_name,rating,review_text,review_date", [[*row, "2026-05-01"] for row in reviews]),
        returns=("order_id,product_name,return_date,quantity,return_reason,comment", returns),
    )


def steady(folder, last, first="2026-01-01"):
    lines = [
        [f"A{n}", day, f"Buyer {n}", "France", "delivered", "Mug", 1, 10]
        for n, day in enumerate(days(first, last))
    ]
    return shop_of(folder, orders=(LINE, lines))


def test_why_opens_with_what_happened_and_names_the_stock_out(shop):
    first, *rest = ask(shop, "why sales")
    assert first.text.startswith("Sales in June 2026 were $1,160.00, down $800.00 (40.8%) from $1,960.00")
    text = " ".join(evidence.text for evidence in rest)
    assert "Kettle (down $840.00)" in text
    assert "Kettle had no orders from 11 to 30 June 2026 and is out of stock now." in text
    assert [(s.field, s.value) for s in rest[0].subjects] == [("product", "Kettle")]


def test_volume_price_and_mix_add_up_to_the_change(shop):
    [[units, before, volume, price, mix]] = next(e for e in ask(shop, "why sales") if "Mix" in e.columns).rows
    assert (units, before, price) == (75, 98, 60)
    assert volume + price + mix == pytest.approx(1160 - 1960)


def test_why_names_a_lost_customer_and_keeps_the_name_private(shop):
    lost = next(e for e in ask(shop, "why sales during feb 2026") if "bought nothing" in e.text)
    assert lost.text == "Ines Roca ($1,500.00 before) bought nothing in February 2026."
    assert "Ines Roca" in lost.personal


def test_a_quiet_country_is_no_stock_out(shop):
    assert "stock" not in answer(shop, 'why sales where "Spain" during feb 2026')


def test_an_incomplete_month_meets_the_same_days(tmp_path):
    shop = steady(tmp_path, "2026-06-06")
    text = answer(shop, "why sales during jun 2026")
    assert "were $60.00, the same as from 1 to 6 May 2026. June 2026 is incomplete" in text
    assert answer(shop, "why sales").startswith("Sales in May 2026")


def test_a_month_that_the_data_starts_in_meets_the_same_days(tmp_path):
    text = answer(steady(tmp_path, "2026-06-30", "2026-03-11"), "why sales during apr 2026")
    assert text.startswith("Sales from 11 to 30 April 2026 were $200.00")
    assert "March 2026 is incomplete" in text


def test_currencies_are_never_added(tmp_path):
    lines = [
        [f"{code}{n}", day, f"Buyer {n}", "France", "delivered", "Mug", 1, price, code]
        for n, day in enumerate(days("2026-05-01", "2026-06-30"))
        for code, price in [("EUR", 10), *[("JPY", 1500)] * (day.day == 1)]
    ]
    shop = shop_of(tmp_path, orders=(f"{LINE},currency", lines))
    for steps in ("why sales", "overview"):
        assert "€300.00, down €10.00 (3.2%) from €310.00 in May 2026. Only orders in EUR" in answer(
            shop, steps
        )


def test_complaints_leave_out_praise_and_what_is_denied(shop):
    [bad] = ask(shop, "themes bad")
    assert [row[::2] for row in bad.rows] == [["Leaks", 7], ["Delivery", 2]]
    assert "love" not in bad.text.lower()
    [good] = ask(shop, 'themes good where "mug"')
    assert [row[::2] for row in good.rows] == [["Price and value", 12], ["Leaks", 3]]


def test_return_reasons_are_counted_with_a_note(shop):
    assert answer(shop, "themes returns") == (
        "The most common reason is “arrived bent”, in 5 of the 7 returns (71.4%). "
        "Those are all for Baker's Tray. "
        "For example: “One corner was bent”. Others:\n- Unwanted (2)"
    )


def test_reasons_that_differ_in_plural_or_word_order_are_one(tmp_path):
    typed = ["Missing pieces"] * 2 + ["Piece missing", "missing piece"] + ["Changed mind"] * 3
    rows = [[n, "2026-05-02", reason] for n, reason in enumerate(typed)]
    shop = shop_of(tmp_path, returns=("return_id,return_date,return_reason", rows))
    assert "“missing pieces”, in 4 of the 7" in answer(shop, "themes returns")


def test_a_table_of_tickets_is_read_by_period(tmp_path):
    said = ["My parcel is two weeks late and still has not come.", "You charged my card twice for one order."]
    rows = [[n, f"2026-0{5 + n // 6}-02", f"{said[n >= 6 or n == 0]} Please help {n}."] for n in range(9)]
    shop = shop_of(tmp_path, tickets=("ticket_id,opened,message", rows))
    assert "about delivery, in about 5 of the 9 tickets" in answer(shop, "themes bad")
    assert "about refunds and billing, in about 3 of the 3 tickets in June 2026" in answer(
        shop, 'themes bad where "tickets" during jun 2026'
    )


def reviewed(folder, first_month):
    """Two lamps are praised all year. The shade of one frays, in reviews from `first_month` on."""
    said = [
        "The shade started fraying within days.",
        "Nice light but the shade has frayed already.",
        "Loose threads all round the shade. The fraying gets worse every week.",
    ]
    rows = [
        [product, 5, "It looks beautiful." if n else "Great value for money.", f"2025-{month:02}-1{n}"]
        for month in range(1, 13)
        for product, n in (("Arc Lamp", 0), ("Desk Lamp", 1), ("Desk Lamp", 2))
    ]
    rows += [["Arc Lamp", 5, "Quick delivery.", f"2025-{month:02}-20"] for month in range(1, 13)]
    rows += [["Arc Lamp", 2, said[n % 3], f"2025-{max(12 - n % 12, first_month):02}-05"] for n in range(15)]
    lines = [
        ["A1", "2025-06-01", "Ann", "France", "delivered", name, 1, 5] for name in ("Arc Lamp", "Desk Lamp")
    ]
    return shop_of(
        folder, orders=(LINE, lines), reviews=("product_name,rating,review_text,review_date", rows)
    )


def test_one_complaint_in_many_words_is_one_theme_with_its_product_and_start(tmp_path):
    shop = reviewed(tmp_path, first_month=9)
    [bad] = ask(shop, "themes bad")
    assert [row[2] for row in bad.rows] == [15]
    assert "shade" in bad.rows[0][0] and "fray" in bad.rows[0][0]
    assert (
        "in about 15 of the 63 reviews. Those are all for Arc Lamp and all since September 2025." in bad.text
    )
    lines = answer(shop, 'themes where "Arc Lamp"').splitlines()
    assert lines[1].startswith("- Complaints") and "(about 15, all since September 2025)" in lines[1]
    assert lines[2].startswith("- Praise")


def test_a_complaint_that_was_always_there_is_given_no_start(tmp_path):
    assert "since" not in answer(reviewed(tmp_path, first_month=1), "themes bad")


def test_a_sample_stands_for_too_many_texts():
    texts = [Text(f"Parcel {n} took weeks to arrive.", 1, -1) for n in range(300)]
    texts += [Text(f"Mug {n} is great value for the money.", 2, 1) for n in range(900)]
    themes, sampled = themes_in(texts, EMBEDDER, most=60)
    assert 50 <= sampled <= 60
    assert [theme.count for theme in themes[:2]] == pytest.approx([1800, 300], rel=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_the_commonest_pairs_are_those_that_counting_finds(tmp_path, seed):
    chance = random.Random(seed)
    baskets = [
        chance.choices([f"Item {n:02}" for n in range(60)], k=chance.randint(1, 6)) for _ in range(300)
    ]
    lines = [
        [f"A{n}", "2026-06-01", "Ann", "France", "delivered", item, 1, 5]
        for n, b in enumerate(baskets)
        for item in b
    ]
    pairs = Counter(pair for basket in baskets for pair in combinations(sorted(set(basket)), 2))
    [found] = ask(shop_of(tmp_path, orders=(LINE, lines)), "together")
    assert found.rows == sorted(([*pair, n] for pair, n in pairs.items()), key=lambda row: (-row[2], row))[:5]


def test_what_goes_with_a_product_leaves_out_cancelled_orders(shop):
    text = answer(shop, 'together where "kettle"')
    assert text.startswith("Mug is bought most often with Kettle: in 161 of 161 orders (100%).")
    assert answer(shop, 'together where "kettle" and "tray"').endswith("are bought together in 30 orders.")


def test_restock_says_what_is_out_when_the_rest_runs_out_and_what_to_order(shop):
    assert answer(shop, "restock").splitlines()[1:3] == [
        "- Kettle: out of stock; order 40",
        "- Mug: 20 left, about 10 days' supply; order 90",
    ]
    assert answer(shop, 'restock where "vase"').startswith("Vase does not need restocking: 100 left.")


def test_findings_are_ranked_by_the_money_at_stake(shop):
    found = findings(shop, embedder=EMBEDDER)
    assert {finding.kind: finding.evidence.subjects[0].value for finding in found} == {
        "out_of_stock": "Kettle",
        "falling_sales": "Kettle",
        "poor_rating": "Kettle",
        "listed_rating": "Kettle",
        "low_stock": "Mug",
        "dead_stock": "Vase",
        "returns": "Baker's Tray",
        "thin_margin": "Baker's Tray",
        "overdue_orders": "A155",
        "lapsed_customers": "Ines Roca",
    }
    assert [f.stake for f in found] == sorted((f.stake for f in found), reverse=True)
    assert "about 7 mention leaks" in next(f.text for f in found if f.kind == "poor_rating")


def test_advice_keeps_to_what_was_asked_about(shop):
    text = answer(shop, 'advise where "tray"')
    assert "- Review the price and discounts: it lost $150.00 on sales of $600.00." in text
    assert "Kettle" not in text
    assert "has not ordered since 3 January 2026" in answer(shop, 'overview where "Ines Roca"')


def test_a_steady_shop_has_no_findings_and_is_told_what_went_unchecked(tmp_path):
    text = answer(steady(tmp_path, "2026-06-30"), "overview")
    assert (
        "stands out as a problem. The files have no stock levels, costs, refunds or reviews to check." in text
    )


def test_describe_gives_the_span_and_three_questions(shop):
    text = answer(shop, "describe")
    assert text.startswith("The data holds 184 orders, 4 products")
    assert "from 1 January 2026 to 30 June 2026" in text
    assert text.count("?") == 3


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("restock", "no stock levels. Add"),
        ("themes bad", "no written reviews. Add"),
        ("themes returns", "no reasons for returns. Add"),
        ("why sales during 2024", "runs from 1 January 2026 to 30 June 2026"),
    ],
)
def test_what_the_shop_lacks_is_named(tmp_path, steps, message):
    with pytest.raises(NoData, match=message):
        ask(steady(tmp_path, "2026-06-30"), steps)


@pytest.mark.parametrize(
    "steps", ["why sales", "why margin", "themes", "together", "restock", "advise", "describe"]
)
def test_answers_are_short_and_their_queries_rerun(shop, steps):
    parts = ask(shop, steps)
    assert sum(len(part.text.split()) for part in parts) <= 135
    for part in parts:
        assert part.rows and part.receipt.computed and "_" not in part.text
        assert run_query(shop, part.sql).rows[:200] == part.rows or steps == "themes"


def test_the_command_answers_with_its_sources(shop, storedesk):
    told = storedesk("ask", "/why sales", "--shop", shop.folder, "--json").json
    assert told["answer"].startswith("Sales in June 2026 were $1,160.00")
    assert "[e2]" in told["answer"]


@pytest.fixture(scope="module")
def flooded(tmp_path_factory):
    """Six products sell daily, but for twelve days of June."""
    lines = [
        [f"A{day}{n}", day, f"Buyer {day}{n}", "France", "delivered", name, 1, 10 + n]
        for day in days("2025-05-01", "2026-07-01")
        for n, name in enumerate(["Ring", "Earrings", "Bangle", "Brooch", "Locket", "Anklet"])
        if not "2026-06-09" <= str(day) <= "2026-06-20"
    ]
    stock = [["Ring", 6], ["Bangle", 500], ["Tiara", 4]]
    shop = shop_of(
        tmp_path_factory.mktemp("jewels"), orders=(LINE, lines), products=("product_name,stock", stock)
    )
    (shop.folder / "diary.txt").write_text(
        "Stocktake is in June.\n\nDiary 2025\n\n3 June: new shelves.\n\nDiary 2026\n\n"
        "May 2: more boxes are due in June.\n9-20 June: flooded, site shut.\n1 July: painted the door.\n"
    )
    return shop


def test_why_puts_that_months_note_first_and_then_the_lull(flooded, storedesk):
    told = storedesk("ask", "/why sales during jun 2026", "--shop", flooded.folder, "--json").json
    assert told["answer"].splitlines()[1:] == [
        "A note in diary.txt may bear on it: “9-20 June: flooded, site shut.” [e2]",
        "There were no orders in the 12 days from 9 to 20 June 2026. "
        "At the pace of May 2026, that is about $900.00 missed: about 90% of the fall. [e3]",
        "The fall was across the board: all 6 products went down, led by Anklet (down $195.00). [e4]",
        "Mainly, we sold fewer items (108 against 186). [e5]",
    ]


def test_a_slow_month_is_no_lull(tmp_path):
    lines = [
        [f"A{day}{n}", day, "Ann", "France", "delivered", "Mug", 1, 10]
        for day in days("2026-05-01", "2026-06-30")
        for n in range(10 if day.month == 5 else 1)
    ]
    assert "missed" not in answer(shop_of(tmp_path, orders=(LINE, lines)), "why sales")


def test_restock_covers_a_month_and_mentions_what_is_nearly_gone(flooded):
    text = answer(flooded, "restock")
    assert "6 left, about 10 days' supply (to 12 July); order 12 to cover 30 days." in text
    assert "Also nearly gone, but selling slowly: Tiara (4 left)." in text


@pytest.mark.parametrize(("period", "length"), [("now", 31), ("this year", 2)])
def test_an_open_comparison_waits_for_more_than_a_few_days(tmp_path, period, length):
    lines = [
        [f"A{day}", day, "Ann", "France", "sent", "Mug", 1, 9] for day in days("2024-12-01", "2026-01-02")
    ]
    shop = shop_of(tmp_path, orders=(LINE, lines))
    (shop.folder / "shop.toml").write_text("today = 2026-01-02\n")
    shop = Shop(shop.folder, tmp_path / "cache")
    assert link(parse(f"show sales during {period} vs year before")[0], shop).period.days == length


@pytest.mark.parametrize(("part", "found"), [("ring", "Ring"), ("ngle", "Bangle")])
def test_contains_prefers_the_start_of_a_word(flooded, part, found):
    query = link(parse(f'show sales where product contains "{part}"')[0], flooded)
    assert run_query(flooded, f"SELECT DISTINCT by.product FROM shop WHERE {query.where}").rows == [[found]]


@pytest.mark.parametrize(("said", "left_out"), [("daves sales", ["dave"]), ("dave wants sales", [])])
def test_a_reps_name_counts_where_the_sales_are_his(tmp_path, said, left_out):
    lines = [[f"A{n}", "2026-06-01", "Ann", "France", "sent", "Mug", 1, 5, "Dave Marsh"] for n in range(9)]
    lines += [[f"B{n}", "2026-06-01", "Ann", "France", "sent", "Mug", 1, 5, "Tom Oakes"] for n in range(9)]
    lexicon = lexicon_of(shop_of(tmp_path, orders=(f"{LINE},rep", lines)))
    assert coverage_of(said, parse("show sales"), "", lexicon).left_out == left_out


def test_restock_goes_by_the_notes_where_the_tables_are_silent(tmp_path, storedesk):
    shop = shop_of(tmp_path, products=("product_name,stock", [["Tiara", 8], ["Opal Ring", 0], ["Pin", 50]]))
    (shop.folder / "notes.txt").write_text(
        "Reorder anything that drops below 10 units.\n\n3 June: opal rings sold out, more due in August.\n"
    )
    text = storedesk("ask", "/restock", "--shop", shop.folder, "--json").json["answer"]
    assert "- Tiara: 8 left; order 2" in text and "Pin" not in text
    assert "The reorder level is from notes.txt" in text and "more due in August" in text


def test_what_sold_out_goes_by_its_last_pace_and_the_notes_that_name_it(tmp_path, storedesk):
    lines = [
        [f"A{day}{name}", day, "Ann", "France", "delivered", name, 1, 10]
        for name, last in (("Oak Cheese Board", "2026-04-20"), ("Oak Spoon", "2026-06-30"))
        for day in days("2026-03-01", last)
    ]
    stock = [["Oak Cheese Board", 0], ["Oak Spoon", 90], ["Ladle", 5], ["Whisk", 6]]
    shop = shop_of(tmp_path, orders=(LINE, lines), products=("product_name,stock", stock))
    (shop.folder / "notes.txt").write_text(
        "Restock once it gets down to 5.\n\nReorder whisks at 20.\n\nCheese boards are due back in autumn."
        "\n\nMay 2026: new batch of oak spoons, from another mill.\n"
    )

    def told(steps):
        return storedesk("ask", steps, "--shop", shop.folder, "--json").json["answer"]

    text = told("/restock")
    assert "Oak Cheese Board: out of stock; order 36" in text and "Ladle: 5 left; order 1" in text
    assert "due back in autumn" in text and "another mill" not in text and "Whisk" not in text
    assert "another mill" in told('/advise where "Oak Spoon"')
    assert "another mill" not in told('/advise where "Oak Cheese Board"')


@pytest.mark.parametrize("steps", ["/show lapsed_customers", "/list customer where lapsed"])
def test_lapsed_customers_come_with_the_biggest(shop, storedesk, steps):
    text = storedesk("ask", steps, "--shop", shop.folder, "--json").json["answer"]
    assert "The biggest are:\n- Ines Roca: spent $1,500.00, last ordered on 3 January 2026" in text


@pytest.mark.parametrize(("months", "is_lost"), [((2, 3, 4, 5), True), ((1, 3, 5), False)])
def test_only_a_customer_who_ordered_steadily_is_lost(tmp_path, months, is_lost):
    lines = [
        [f"A{day}", day, "Ann", "France", "sent", "Mug", 1, 10] for day in days("2026-01-01", "2026-06-30")
    ]
    lines += [[f"B{n}", f"2026-0{n}-10", "Ines Roca", "Spain", "sent", "Mug", 50, 10] for n in months]
    assert ("Ines Roca" in answer(shop_of(tmp_path, orders=(LINE, lines)), "why sales")) == is_lost


def test_a_falling_rating_gives_its_window_and_no_date_of_change(tmp_path):
    reviews = [["Mug", stars, "", day] for stars, day in [(5, "2026-01-10"), (2, "2026-06-25")] * 9]
    shop = shop_of(tmp_path, reviews=("product_name,rating,review_text,review_date", reviews))
    [text] = [finding.text for finding in findings(shop) if finding.kind == "falling_rating"]
    assert text == "Mug averaged 2.0 stars in the last 90 days, down from 5.0 before."


def test_advice_follows_the_customers_reason_and_leaves_out_steady_sales(shop):
    text = answer(shop, 'advise where "tray"')
    assert "- Improve the packing: it had" in text
    assert "Sales of" not in text


def test_a_comparison_of_a_few_days_says_so(flooded, storedesk):
    steps = "/show sales during 1 jun to 3 jun vs year before"
    assert "only 3 days" in storedesk("ask", steps, "--shop", flooded.folder, "--json").json["answer"]


def test_a_ranking_says_what_has_no_category(tmp_path, storedesk):
    sold = [("Mug", 10, "Cups"), ("Plate", 5, "Dishes"), ("Vase", 90, "")]
    lines = [
        [f"A{n}", "2026-06-01", "Ann", "France", "sent", name, 1, *rest]
        for n, (name, *rest) in enumerate(sold)
    ]
    shop = shop_of(tmp_path, orders=(f"{LINE},category", lines))
    told = storedesk("ask", "/show sales by category top 1", "--shop", shop.folder, "--json").json
    assert "That leaves out sales of $90.00 with no category." in told["answer"]


def in_words(shop, steps, message=""):
    request = parse(steps)[0].but(said=message)
    if request.verb == "why":
        return "\n".join(part.text for part in analyse(shop, EMBEDDER, request))
    return "\n".join(part.text for part in answer_query(shop, link(request, shop)))


@pytest.fixture(scope="module")
def seasonal(tmp_path_factory):
    """June 2026 is above its May, and below June 2025."""
    units = {(2025, 6): 5, (2026, 6): 2}
    lines = [
        [f"A{day}", day, f"Buyer {day}", "France", "sent", "Mug", units.get((day.year, day.month), 1), 10]
        for day in days("2025-05-01", "2026-07-01")
    ]
    return shop_of(tmp_path_factory.mktemp("seasonal"), orders=(LINE, lines))


@pytest.mark.parametrize(
    ("versus", "month", "year"),
    [("earlier", True, True), ("previous", True, False), ("year before", False, True), ("may", True, False)],
)
def test_the_one_before_is_both_unless_the_message_settles_it(seasonal, versus, month, year):
    text = in_words(seasonal, f"show sales during jun vs {versus}")
    assert ("$310.00 in May 2026" in text, "$1,500.00 in June 2025" in text) == (month, year)


@pytest.mark.parametrize(
    ("steps", "message", "opening", "cause"),
    [
        ("jun vs earlier", "why was june weaker than the last one", "The fall is against a year", "fewer"),
        ("jun", "why was june so slow", "The fall is against a year", "fewer"),
        ("jun vs previous", "why was june worse than the month before", "There was no fall", "more"),
        ("jun", "why was june better", "Sales in June 2026", "more"),
    ],
)
def test_why_explains_the_comparison_that_fits_the_question(seasonal, steps, message, opening, cause):
    text = in_words(seasonal, f"why sales during {steps}", message)
    assert text.startswith(opening) and f"we sold {cause} items" in text and "May 2026" in text


@pytest.mark.parametrize(
    ("note", "is_quoted"),
    [
        ("The shop was closed June 9 to 20 for repairs.", True),
        ("A pipe burst and we shut on the 9th of June.", True),
        ("We paused the ads in early June.", True),
        ("# 2026\n\n- Away 9-20 Jun", True),
        ("We were closed June 9, 2025.", False),
        ("Orders placed after June 9 ship later.", False),
        ("Gifts can be returned until June 30.", False),
        ("We ordered boxes, which are due June 12.", False),
    ],
)
def test_a_note_may_have_its_date_anywhere(tmp_path, storedesk, note, is_quoted):
    lines = [
        [f"A{day}", day, "Ann", "France", "sent", "Mug", 1, 9] for day in days("2026-05-01", "2026-06-30")
    ]
    shop = shop_of(tmp_path, orders=(LINE, lines))
    (shop.folder / "notes.md").write_text(note)
    told = storedesk("ask", "/why sales during jun 2026", "--shop", shop.folder, "--json").json
    assert ("A note in notes.md" in told["answer"]) == is_quoted


def test_long_titles_are_cut_where_they_stay_apart(tmp_path):
    titles = ["Oak Tray, Rustic Serving Board, Gift", "Tea Cup, Blue Glaze, Gift Idea", "Tea Cup, Red Glaze"]
    lines = [
        [f"A{n}", "2026-06-01", "Ann", "France", "sent", title, 1, 5, "Color:Sand,Size:12"]
        for n, title in enumerate(titles)
    ]
    shop = shop_of(tmp_path, orders=(f"{LINE},variant", lines))
    text = in_words(shop, "show sales by product", "")
    assert "- Oak Tray: $5.00" in text and titles[1] in text
    assert "- Sand, size 12: $15.00" in in_words(shop, "show sales by variant", "")


@pytest.mark.parametrize(("stock", "said"), [([["Jug", 0]], "is sold out"), ([], "may be sold out")])
def test_a_product_that_stopped_selling_is_said_to_be_sold_out(tmp_path, stock, said):
    lines = [
        [f"A{day}{name}", day, "Ann", "France", "sent", name, 1, 10]
        for day in days("2026-05-01", "2026-06-30")
        for name in ["Mug", "Jug"][: 7 - day.month]
    ]
    shop = shop_of(tmp_path, orders=(LINE, lines), products=("product_name,stock", [["Mug", 90], *stock]))
    [text] = [finding.text for finding in findings(shop) if finding.kind == "falling_sales"]
    assert text.startswith("Jug had no sales in June 2026") and said in text


def test_reviews_of_no_known_product_are_not_called_fine(tmp_path):
    lines = [
        [f"A{day}", day, "Ann", "France", "sent", "Mug", 1, 9] for day in days("2026-05-01", "2026-06-30")
    ]
    reviews = ("product_name,rating,review_text", [["Mug", 5, "Lovely."], ["the blue one", 1, "It cracked."]])
    text = answer(shop_of(tmp_path, orders=(LINE, lines), reviews=reviews), 'advise where "mug"')
    assert "Nothing in the sales calls for action. I could not tie all the reviews to products" in text


def test_a_customers_only_product_comes_with_its_orders(shop):
    text = in_words(shop, 'list product where "Ines Roca"', "")
    assert text.startswith("Ines Roca bought Mug (order B1, 1 January 2026; order B2,")
    assert in_words(shop, 'list product where "Buyer 40"', "").startswith("Buyer 40 bought 2 products")


def test_a_word_for_the_goods_in_place_of_a_group_is_offered_as_products(shop):
    [request] = parse('show margin by "tray" bottom 1')
    with pytest.raises(Ambiguous) as doubt:
        list(rereadings(request, lexicon_of(shop)))
    assert [str(steps[0]) for _, steps in doubt.value.readings([request])] == [
        "show margin by product bottom 1",
        'show margin by product where "tray" bottom 1',
    ]
    assert not list(rereadings(parse('show margin by "courier" bottom 1')[0], lexicon_of(shop)))


def test_a_cancelled_order_is_no_purchase(shop):
    assert "Kettle" not in in_words(shop, 'list product where "Buyer 1" during jun 2026', "")
