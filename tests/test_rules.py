"""Rules read from policies, the verdicts on orders, corrections, and the replies drafted from them."""

import asyncio
import random
from datetime import date, timedelta

import pytest

from graph.reply_draft import draft, for_a_letter
from index.library import Library
from index.passages import Hit
from models.embeddings import load_embeddings
from tests.policies import POLICIES
from tests.query_shop import make_shop
from tools.evidence import Evidence
from tools.rules.ages import by_its_age
from tools.rules.book import correct, rules_of
from tools.rules.rule import Length
from workers.orders import orders_worker
from workers.requests.syntax import parse
from workers.worker import Brief

POLICY = """# Returns
Items can be returned within 30 days of delivery, or within 90 days for Gold members.
Orders placed between 1 November and 24 December can be returned until 31 January.
Earrings are final sale. We deduct $5 from your refund for the return label.
Opened items carry a 10% restocking fee.
# Warranty
Lamps have a 2-year warranty from delivery. Everything else has 6 months.
# Cancelling
An order can be cancelled until it ships.
"""
FILES = {
    "customers.csv": "customer_id,name,email,tier\nC1,Ada Lane,ada@example.com,Gold\n"
    "C2,Bo Reed,bo@example.com,Basic\n",
    "products.csv": "product_id,product_name,price\nP1,Desk Lamp,40\nP2,Gold Earrings,25\nP3,Stone Mug,10\n",
    "orders.csv": """order_id,customer_id,order_date,status,shipped_date,delivered_date,risk note
A101,C1,2026-10-08,delivered,2026-10-09,2026-10-12,watch this one
A102,C2,2026-10-08,delivered,2026-10-09,2026-10-12,
A103,C2,2026-11-02,delivered,2026-11-03,2026-11-05,
A104,C2,2027-01-01,pending,,,
A105,C2,2026-12-27,delivered,2026-12-28,2026-12-30,
A106,C2,2026-12-27,cancelled,,,
A107,C2,2026-03-01,delivered,2026-03-02,2026-03-04,
A108,C2,2026-06-01,shipped,2026-06-02,,
""",
    "order_lines.csv": "order_id,product_id,quantity,unit_price\n"
    + "".join(f"A10{n},P1,1,40\n" for n in range(1, 9))
    + "A105,P2,1,25\nA107,P3,2,10\n",
    "shop.toml": 'name = "Lumen"\ncurrency = "USD"\ntoday = 2027-01-02\n',
    "policy.md": POLICY,
}


class Desk:
    def __init__(self, root, files=FILES):
        self.shop = make_shop(root, files)
        self.library = Library(self.shop.folder, root / "index", load_embeddings())

    def evidence(self, order, aspects, said="", task="t1"):
        request = parse(f'order "{order}" ask {aspects}')[0].but(said=said)
        report = asyncio.run(orders_worker(self.shop, None, self.library).run(Brief(said, request=request)))
        return [item.model_copy(update={"task": task}) for item in report.evidence]

    def text(self, *asked):
        return self.evidence(*asked)[0].text

    def write(self, text):
        (self.shop.folder / "policy.md").write_text(text, encoding="utf-8")


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    return Desk(tmp_path_factory.mktemp("rules"))


@pytest.fixture(scope="module")
def rewritten(tmp_path_factory):
    return Desk(tmp_path_factory.mktemp("rewritten"))


@pytest.mark.parametrize(("text", "expected"), POLICIES, ids=range(len(POLICIES)))
def test_rules_are_read_however_they_are_worded(rewritten, text, expected):
    rewritten.write(text)
    found = [rule for rule in rules_of(rewritten.shop, rewritten.library) if "quoted" not in str(rule)]
    assert set(map(str, found)) == set(expected)


@pytest.mark.parametrize(
    ("order", "aspect", "opening"),
    [
        ("A101", "can_return", "Yes, order A101 can be returned until 10 January 2027: it was delivered on"),
        ("A102", "can_return", "No, the last day to return order A102 was 11 November 2026"),
        ("A103", "can_return", "Yes, order A103 can be returned until 31 January 2027"),
        ("A104", "can_return", "Yes, order A104 can be cancelled: it has not shipped"),
        ("A105", "can_return", "Only in part. The Desk Lamp in order A105 can be returned until 29 January"),
        ("A106", "can_return", "No, order A106 was cancelled."),
        ("A108", "can_return", "It depends. No delivery is recorded for order A108"),
        ("A104", "can_cancel", "Yes, order A104 can be cancelled"),
        ("A108", "can_cancel", "No, order A108 cannot be cancelled: it was shipped on 2 June 2026."),
        ("A102", "warranty", "Yes, the warranty on order A102 runs until 12 October 2028"),
        ("A107", "warranty", "Only in part. The warranty on the Desk Lamp in order A107 runs until 4 March"),
        ("A103", "refund_due", "The refund on order A103 is $35.00 for a change of mind: $40.00 for the"),
        ("A105", "refund_due", "The refund on the Desk Lamp in order A105 is $35.00"),
        ("A104", "refund_due", "The refund on order A104 is $40.00 if it is cancelled."),
        ("A102", "refund_due", "No refund is due. The last day to return"),
    ],
)
def test_verdicts(desk, order, aspect, opening):
    assert desk.text(order, aspect).startswith(opening)


def test_a_verdict_gives_its_reason_and_its_clause(desk):
    card, clause, *_ = desk.evidence("A101", "can_return")
    assert card.text.endswith("Ada Lane is a Gold member, who has 90 days.")
    assert (clause.source, clause.text) == ("policy.md > Returns", POLICY.splitlines()[1])
    assert "For opened items, the restocking fee of $4.00 also comes off." in desk.text("A103", "refund_due")


def test_the_verdict_is_on_the_item_that_was_named(desk):
    assert desk.text("A105", "can_return", "can the earrings go back").startswith("No, the Gold Earrings")


@pytest.mark.parametrize(
    ("order", "exception", "opening"),
    [
        ("A105", "Sale items cannot be returned.", "Probably. "),
        ("A105", "Electronics can be returned within 2 days.", "Probably. "),
        ("A102", "Club members have 120 days to return an item.", "Probably not. "),
        ("A103", "We extend our return window over Christmas.", "Probably not. "),
        # Not read as rules at all.
        ("A105", "Anything with a plug is yours for keeps.", "Probably. "),
        ("A105", "With lamps we are rather stricter.", "Probably. "),
        ("A105", "Big-ticket buys: think 48 hours, tops.", "Probably. "),
        ("A102", "Our regulars needn't hurry: 120 days is fine by us.", "Probably not. "),
        ("A105", "We don't take electricals back, opened or not.", "Probably. "),
        ("A105", "Mugs are excluded, as are lamps.", "It depends. "),
        ("A102", "Newlyweds may swap things at any time.", "Probably not. "),
    ],
)
def test_an_exception_that_the_data_cannot_settle_is_quoted(rewritten, order, exception, opening):
    rewritten.write(f"# Returns\nItems can be returned within 30 days of delivery. {exception}")
    card, *clauses = rewritten.evidence(order, "can_return")
    assert card.text.startswith(opening) and exception in [clause.text for clause in clauses]


@pytest.mark.parametrize(
    "sentence",
    [
        "Refunds take up to 10 days to reach your card.",
        "If tracking has not moved for 10 days, we refund you.",
        "Refunds go back the way they came within five working days.",
        "We do not exchange items directly.",
        "This does not affect your statutory rights.",
        "Mugs are another matter.",
        "We hold collections for a fortnight.",
        "Address changes must reach us within two hours of checkout.",
        "If a piece is missing, tell us within 90 days and we will send a new one.",
        "Faulty goods are never refused.",
    ],
)
def test_a_sentence_that_does_not_bear_on_the_order_leaves_the_verdict_flat(rewritten, sentence):
    rewritten.write(f"# Returns\nItems can be returned within 30 days of delivery. {sentence}")
    assert rewritten.text("A105", "can_return").startswith("Yes, ")


@pytest.mark.parametrize(
    ("clause", "opening"),
    [
        ("Orders can be cancelled within 2 hours.", "No, "),
        (
            "Orders can be cancelled within 2 hours, after which half the price is forfeited.",
            "Probably not. ",
        ),
    ],
)
def test_a_late_cancellation_is_refused_flatly_only_where_the_clause_ends_there(rewritten, clause, opening):
    rewritten.write(clause)
    assert rewritten.text("A104", "can_cancel").startswith(opening)


def test_an_unread_amount_keeps_a_refund_from_being_stated_as_sure(rewritten):
    rewritten.write(
        "# Returns\nItems can be returned within 30 days of delivery. We hang on to 12% for our trouble."
    )
    card, *clauses = rewritten.evidence("A105", "refund_due")
    assert "would be $65.00" in card.text and any("12%" in clause.text for clause in clauses)


def test_a_missing_delivery_date_gives_no_exact_day(tmp_path):
    orders = "order_id,order_date,status,total\nB1,2026-12-20,shipped,5\nB2,2026-10-25,shipped,5\n"
    orders += "B3,2026-05-01,shipped,5\n"
    policy = "Return anything within 30 days of delivery."
    desk = Desk(tmp_path, {"orders.csv": orders, "shop.toml": FILES["shop.toml"], "returns.md": policy})
    assert "until 19 January 2027 or later" in desk.text("B1", "can_return")
    late = desk.text("B2", "can_return")
    assert late.startswith("Probably not.") and "delivered on or after 3 December 2026" in late
    assert desk.text("B3", "can_return").startswith("No, ")


def test_a_correction_lasts_only_as_long_as_its_clause(tmp_path):
    desk = Desk(tmp_path)
    usual = rules_of(desk.shop, desk.library)[0]
    correct(desk.shop, desk.library, usual.id, length="100 days")
    assert "until 20 January 2027" in desk.text("A102", "can_return")
    desk.write(POLICY.replace("30 days", "45 days"))
    card, clause, *_ = desk.evidence("A102", "can_return")
    assert "was 26 November 2026" in card.text and "45 days" in clause.text


def test_rules_are_listed_and_switched_off_from_the_command_line(tmp_path, storedesk):
    here = "--shop", make_shop(tmp_path, FILES).folder
    first = storedesk("rules", *here, "--json").json["rules"][0]
    assert (first["rule"], first["source"]) == ("Returns: 30 days from delivery", "policy.md > Returns")
    assert "(switched off)" in storedesk("rules", first["id"], "--off", *here).stdout
    assert "45 days" in storedesk("rules", first["id"], "--length", "soon", *here).stderr
    assert "no rule 123" in storedesk("rules", "123", "--off", *here).stderr


def test_a_field_whose_clause_has_gone_is_not_applied(tmp_path, storedesk):
    fields = """[fields.Deadline]
sql = "orders.delivered_date + 30"
clause = "policy.md > Returns"
clause_text = "within 30 days of delivery"
[fields.Open]
sql = "Deadline >= current_date"
"""
    folder = make_shop(tmp_path, FILES | {"shop.toml": FILES["shop.toml"] + fields}).folder
    query = "query", "SELECT count(*) FROM orders WHERE Open", "--shop", folder, "--json"
    assert storedesk(*query).json["rows"] == [[1]]
    (folder / "policy.md").write_text(POLICY.replace("30 days", "45 days"))
    refused = storedesk(*query)
    assert refused.code == 1 and "rule has changed in policy.md" in refused.stderr + refused.stdout
    assert "Deadline" not in storedesk("order", "A101", "--shop", folder, "--json").json["order"]


def test_a_window_never_closes_earlier_for_a_later_start():
    rng = random.Random(3)
    for _ in range(300):
        length = Length(rng.randint(1, 40), rng.choice(["day", "business day", "week", "month", "year"]))
        start = date(2024, 1, 1) + timedelta(rng.randint(0, 800))
        assert start < length.after(start) <= length.after(start + timedelta(1))


def test_a_draft_has_the_verdict_and_nothing_internal(desk):
    reply = draft("Can I send it back?", desk.evidence("A101", 'can_return, "risk note", email'), desk.shop)
    assert reply.startswith("Hi Ada,") and reply.endswith("Kind regards,\nLumen")
    assert "Good news: your order A101 can be returned until 10 January 2027." in reply
    assert not any(text in reply for text in ("watch this", "@", "[e", ".md", "data"))


SERVICE = f"""{POLICY}# Damage
If something arrives damaged, send a photo within 7 days of delivery and we will replace it.
# Delivery
Orders ship within 2 working days. We treat a parcel as lost after 15 days.
Refunds reach your card within 5 working days.
"""


@pytest.mark.parametrize(
    ("order", "aspect", "message", "has", "never"),
    [
        ("A104", "status", "My order still hasn't come. Bo", ["Hi Bo,", "sorry", "ship within 2"], "lost"),
        ("A108", "status", "Where is my parcel?", ["shipped on 2 June", "lost after 15"], "ship within"),
        ("A105", "can_return", "My lamp arrived broken", ["in good time", "we will replace it"], "$5"),
        ("A102", "can_return", "My lamp has stopped working", ["until 12 October 2028", "photo"], "last day"),
        ("A107", "can_return", "My mug has cracked", ["photo"], "replace"),
        ("A105", "items", "You sent me the wrong item", ["Desk Lamp", "photo of what arrived"], "replace"),
        ("A104", "can_cancel", "Please cancel my order", ["I will cancel it"], "sorry"),
        (
            "A104",
            "address",
            "Can I change my delivery address?",
            ["not shipped yet", "whether"],
            "have changed",
        ),
        ("A108", "status", "Can I change my delivery address?", ["already left"], "whether"),
        (
            "A103",
            "refund",
            "I sent it back a week ago. Where is my refund?",
            ["within 5 working"],
            "was refunded",
        ),
        ("A103", "can_return", "Can I return it if it is damaged?", ["Good news", "deduct $5"], "so sorry"),
    ],
)
def test_a_draft_answers_what_the_customer_wrote_about(rewritten, order, aspect, message, has, never):
    rewritten.write(SERVICE)
    reply = draft(message, rewritten.evidence(order, aspect, message), rewritten.shop)
    assert all(text in reply for text in has) and never not in reply, reply


@pytest.mark.parametrize(
    ("message", "told"),
    [
        ("I bought a lamp 7 months ago and it has died", "still within our warranty (2 years from delivery)"),
        ("I bought a lamp 3 years ago and it has died", "past our warranty"),
        ("I bought it 7 months ago and it has died", ""),  # a lamp is covered, and a mug is not
        ("I got it 10 days ago, can I return it?", "still within our return window"),
        ("I got my earrings 10 days ago, can I return them?", ""),
        ("I got it 7 weeks ago, can I return it?", ""),  # a Gold member could
    ],
)
def test_an_age_is_ruled_on_where_every_rule_agrees(desk, message, told):
    found = by_its_age(desk.shop, desk.library, message)
    assert told in draft(message, found, desk.shop) if told else not found


@pytest.mark.parametrize(
    ("message", "read", "meant"),
    [
        ("Could you cancel order A104? Thanks, Bo", "write", 'order "A104" ask can_cancel ; draft'),
        ("Do you gift wrap?\nBest wishes,\nAda Lane", "docs", "docs ; draft"),
        ("cancel order A104", "write", "write"),
        (
            "Did my code work on A101? thx Ada",
            'order "A101" ; show discounts where "Ada"',
            'order "A101" ; draft',
        ),
        ("how much would we refund if A103 comes back", "docs", 'order "A103" ask refund_due'),
        ("what is our returns policy? Thanks", "docs", "docs"),
    ],
)
def test_a_signed_message_gets_a_draft(desk, message, read, meant):
    requests = for_a_letter([step.but(said=message) for step in parse(read)], desk.shop)
    assert " ; ".join(map(str, requests)) == meant


def test_a_draft_holds_one_customers_orders(desk):
    both = [*desk.evidence("A101", "status"), *desk.evidence("A102", "status", task="t2")]
    reply = draft("Where are A101 and A102? Thanks, Bo Reed", both, desk.shop)
    assert "A102" in reply and "A101" not in reply and "Ada" not in reply
    stranger = draft("From: eve@example.com\nWhere is A101?", both[:1], desk.shop)
    assert "A101" not in stranger and "Ada" not in stranger and "email address" in stranger


@pytest.mark.parametrize(
    ("source", "text", "is_sent"),
    [
        ("shipping.md > Rates", "Standard delivery is free over $50.", True),
        ("Customer service SOP.md > Glass", "Broken glass is replaced for free.", False),
        ("Customer service SOP.md > Returns", "Lamps can be returned within 30 days.", True),
        ("Customer service SOP.md > Returns", "Lamps can be returned within 45 days if they push.", False),
        ("returns.md > Glass", "Ask for a photo and send a free replacement.", False),
        ("returns.md > Late", "If they complain, offer a $10 voucher.", False),
    ],
)
def test_staff_wording_is_not_sent(desk, source, text, is_sent):
    passage = Evidence(kind="passage", source=source, text=text, task="t1")
    assert (text in draft("Hello?", [passage], desk.shop)) == is_sent


def test_what_may_change_a_verdict_is_named_first_and_nothing_else_is_quoted(rewritten):
    idle = "If it was a gift, the recipient gets a credit note instead. Answer emails within one working day."
    usual = f"# Returns\nItems can be returned within 30 days of delivery. {idle} "
    rewritten.write(usual)
    assert rewritten.text("A105", "can_return").startswith("Yes, ")
    rewritten.write(usual + "Anything with a monogram is final sale. Sale items cannot be returned.")
    card, *clauses = rewritten.evidence("A105", "can_return")
    assert card.text.startswith("Probably. ") and len(clauses) == 3
    assert "2027, unless the exception for sale items applies, or it has a monogram: it was" in card.text


@pytest.mark.parametrize(
    ("whose", "is_quoted"),
    [
        ("a confirmed Gold order", False),
        ("a confirmed Basic order", True),
        ("a confirmed non-Gold order", True),
    ],
)
def test_a_rule_for_another_kind_of_customer_is_left_out(rewritten, whose, is_quoted):
    rewritten.write(f"An order can be cancelled until it ships. Cancelling {whose} costs a $9 admin fee.")
    for aspect in ("can_cancel", "refund_due"):
        assert any("$9" in item.text for item in rewritten.evidence("A104", aspect)) == is_quoted


@pytest.mark.parametrize(
    ("clause", "opening"),
    [
        ("You can cancel at no charge while the order still shows Pending.", "Yes, "),
        ("You can cancel while the order status is “New” or “Pending”.", "Yes, "),
        ("Orders can be cancelled while they are pending, and cannot be cancelled once shipped.", "Yes, "),
        ("You can cancel before dispatch even if it is pending.", "Yes, "),
        ("You can cancel until the order is marked Pending.", "No, "),
        ("You can cancel while the order still shows Processing.", "It depends. "),
        ("You can cancel while the order status is Processing.", "It depends. "),
        ("You can cancel while it still shows Pending, unless we have started printing.", "It depends. "),
    ],
)
def test_a_clause_that_names_the_orders_status_applies_by_it(rewritten, clause, opening):
    rewritten.write(clause)
    assert rewritten.text("A104", "can_cancel").startswith(opening)


@pytest.mark.parametrize(
    ("message", "opening", "has", "never"),
    [
        ("My lamp is flickering", "Yes, ", "It covers flicker, which is what you describe.", "Shades"),
        ("My lamp has died", "Probably. ", "It covers flicker and rust, so I will need to check", "Shades"),
        ("My lamp's shade is torn", "Probably. ", "Shades torn by pets are not covered.", "Good news"),
    ],
)
def test_a_draft_says_whether_the_warranty_names_the_fault(rewritten, message, opening, has, never):
    rewritten.write(
        "# Warranty\nLamps are guaranteed for 2 years against flicker and rust. "
        "Shades torn by pets are not covered."
    )
    evidence = rewritten.evidence("A102", "warranty", message)
    reply = draft(message, evidence, rewritten.shop)
    assert evidence[0].text.startswith(opening) and has in reply and never not in reply, reply


def test_a_refusal_hears_the_reason_and_offers_what_is_left(desk):
    message = "My lamp is too big, and still boxed. Can I send it back?"
    reply = draft(message, desk.evidence("A102", "can_return", message), desk.shop)
    assert "understand that the size is not right, and that it has not been used" in reply
    assert "Should a fault appear, the warranty still runs until 12 October 2028." in reply


@pytest.mark.parametrize(
    ("order", "aspects", "message", "parts"),
    [
        ("A102", "can_return, warranty", "the lamp died", ["was 11 November 2026", "until 12 October 2028"]),
        ("A103", "warranty, can_return", "the lamp died", ["until 31 January", "until 5 November 2028"]),
        ("A103", "can_return, refund_due", "the lamp died", ["until 5 November 2028", "$40.00"]),
        (
            "A104",
            "can_cancel, refund_due",
            "please cancel, my last one broke",
            ["can be cancelled", "$40.00"],
        ),
    ],
)
def test_every_ruling_that_is_asked_for_is_given(desk, order, aspects, message, parts):
    text = desk.text(order, aspects, message)
    assert all(part in text for part in parts), text


def test_a_status_says_whether_an_invoice_was_paid(tmp_path):
    orders = "order_id,order_date,status,total\nB1,2026-12-20,O/S,5\nB2,2026-10-25,Pd,5\n"
    desk = Desk(tmp_path, {"orders.csv": orders})
    assert desk.text("B1", "payment") == "Order B1 is still to be paid: it is marked as o/s."
    assert desk.text("B2", "payment") == "Order B2 is marked as pd."


@pytest.mark.parametrize(
    ("clause", "reason"),
    [
        ("Lamps are guaranteed for 2 years from the order date.", "."),
        (
            "Lamps carry a two-year guarantee against loose wiring and manufacturing faults, from purchase.",
            ", and the warranty for lamps is 2 years from the order date.",
        ),
        (
            "All warranty periods run from the order date. Lamps are covered for 2 years.",
            ", and the warranty for lamps is 2 years from the order date.",
        ),
    ],
)
def test_a_window_is_restated_only_where_its_clause_does_not_spell_it_out(rewritten, clause, reason):
    rewritten.write(f"# Warranty\n{clause}")
    assert rewritten.text("A102", "warranty").endswith(
        f"8 October 2028: it was placed on 8 October 2026{reason}"
    )


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    orders = """order_id,order_date,status,shipped_date,delivered_date,discount_code,notes
B1,2026-12-27,delivered,2026-12-28,2026-12-30,,
B2,2026-12-27,delivered,2026-12-28,2026-12-30,WINTER40,
B3,2026-12-27,delivered,2026-12-28,2026-12-30,HELLO10,pick up in person
B4,2026-12-27,delivered,2026-12-28,2026-12-30,,
B5,2026-12-27,delivered,2026-12-28,2026-12-30,,to be personalised with her name
B6,2026-12-27,delivered,2026-12-28,2026-12-30,,
B7,2026-08-01,delivered,2026-08-02,2026-08-04,,
"""
    lines = """order_id,product_name,quantity,unit_price,variations
B1,Oak Tray,1,40,"Size:L,Personalization:JO"
B2,Oak Tray,1,40,Size:L
B3,Oak Tray,1,40,"Size:L,Personalization:Not requested"
B4,Oak Tray,1,40,Engraving:JO
B5,Oak Tray,1,40,Size:S
B6,Personalised Bowl,1,40,Size:S
B7,Oak Tray,1,40,Size:S
"""
    files = {"orders.csv": orders, "order_lines.csv": lines, "shop.toml": FILES["shop.toml"]}
    return Desk(tmp_path_factory.mktemp("marked"), files)


USUAL = "# Fernlea Trays & Bowls: help\nYou have 30 days from delivery to send a bowl back. "


@pytest.mark.parametrize(
    ("exclusion", "answers"),
    [
        (
            "Personalised items cannot be returned unless the error was ours.",
            {"B1": "No,", "B2": "Yes,", "B3": "Yes,", "B4": "Probably.", "B5": "No,"},
        ),
        ("Anything bought with the code WINTER40 is final sale.", {"B1": "Yes,", "B2": "No,", "B3": "Yes,"}),
        ("Bowls bought with the code WINTER40 are final sale.", {"B2": "Yes,"}),
        (
            "\n## What we never take back\n- Bowls. I can't tell if one has been used.",
            {"B2": "Yes,", "B6": "No,"},
        ),
        ("Items that have been oiled cannot be returned.", {"B2": "Yes,"}),
        ("Items that have been cut to size cannot be returned.", {"B2": "Probably."}),
    ],
)
def test_an_exclusion_goes_by_what_the_orders_rows_record(marked, exclusion, answers):
    marked.write(USUAL + exclusion)
    assert {order: marked.text(order, "can_return").split()[0] for order in answers} == answers


def test_a_condition_qualifies_a_yes_and_the_deciding_clause_leads_at_most_three(marked):
    more = " Items must be unused. Buyers pay return postage. We deduct $2 from your refund."
    marked.write(USUAL + "Trays that have been oiled cannot be returned." + more)
    card, *clauses = marked.evidence("B2", "can_return")
    assert card.text.startswith(
        "Yes, order B2 can be returned until 29 January 2027, unless it has been oiled:"
    )
    assert len(clauses) == 3 and "30 days" in clauses[0].text and "Fernlea" not in card.text


@pytest.mark.parametrize(
    ("length", "last_day"),
    [
        ("half a year", "12 April 2027"),
        ("a year and a half", "12 April 2028"),
        ("2.5 years", "12 April 2029"),
        ("one hundred and twenty days", "9 February 2027"),
    ],
)
def test_halves_and_hundreds_are_counted(rewritten, length, last_day):
    rewritten.write(f"Items can be returned within {length} of delivery.")
    assert rewritten.text("A102", "can_return").startswith(
        f"Yes, order A102 can be returned until {last_day}"
    )


@pytest.mark.parametrize(
    ("order", "aspect", "policy"),
    [
        ("A102", "can_return", "We used to offer 90 days for returns."),
        ("A105", "can_return", "There is no 30-day return period."),
        ("A105", "can_return", "Items can be returned within 30 days of delivery at our discretion."),
        ("A105", "can_return", "Return items within 30 days of delivery, only if you chose Returns Cover."),
        ("A102", "warranty", "A 3-year warranty can be bought for $9."),
        ("A102", "warranty", "Products are guaranteed for up to 5 years, depending on the model."),
        ("A102", "warranty", "The warranty is 12 months from the date of manufacture."),
        ("A104", "can_cancel", "Orders can't be cancelled, even before they ship."),
        ("A104", "can_cancel", "You can cancel before dispatch, but only if you paid by card."),
        ("A104", "can_cancel", "Orders will be cancelled if not paid within 3 days."),
    ],
)
def test_a_window_that_is_not_plainly_granted_gives_no_flat_yes(rewritten, order, aspect, policy):
    rewritten.write(policy)
    assert not rewritten.text(order, aspect).startswith("Yes")


@pytest.mark.parametrize(
    "proviso", ["provided they are unused", "as long as you have the receipt", "even if opened"]
)
def test_a_proviso_that_the_customer_can_check_leaves_a_yes_flat(rewritten, proviso):
    rewritten.write(f"Items can be returned within 30 days of delivery, {proviso}.")
    assert rewritten.text("A105", "can_return").startswith("Yes")


@pytest.mark.parametrize(("cutoff", "opening"), [("7", "Yes"), ("8", "Yes"), ("9", "No")])
def test_a_rule_for_orders_before_or_after_a_day_goes_by_the_order_date(rewritten, cutoff, opening):
    rewritten.write(
        f"Lamps bought before {cutoff} October 2026 have a 1-month warranty. "
        f"Lamps bought on or after {cutoff} October 2026 have a 2-year warranty."
    )
    assert rewritten.text("A102", "warranty").startswith(f"{opening}, ")


@pytest.mark.parametrize(
    "fee",
    [
        "We deduct $3 per item from your refund.",
        "A restocking fee of 15% (minimum $10) applies.",
        "We deduct a $5 fee from refunds, waived for Gold members.",
        "We deduct a $5 fee from your refund. Gold members don't pay this fee.",
    ],
)
def test_a_fee_that_varies_keeps_a_refund_from_being_stated_as_sure(rewritten, fee):
    rewritten.write(f"# Returns\nItems can be returned within 90 days of delivery. {fee}")
    card, *clauses = rewritten.evidence("A101", "refund_due")
    assert " would be $" in card.text and any(fee.endswith(clause.text) for clause in clauses)


def test_goods_that_a_window_excepts_do_not_keep_it_from_the_rest(rewritten):
    rewritten.write("You can return anything within 30 days of delivery apart from earrings.")
    assert rewritten.text("A105", "can_return").startswith("Only in part. The Desk Lamp in order A105 can be")


def test_a_diary_holds_no_rules(rewritten):
    rewritten.write("# Diary 2026\nMarch: a courier returned 40 parcels within 3 days of delivery.")
    assert rules_of(rewritten.shop, rewritten.library) == []


def test_a_search_with_no_subject_is_left_to_the_verdict(desk):
    def kept(subject):
        steps = parse(f'order "A101" ask can_return ; docs "{subject}"')
        return len(for_a_letter([step.but(said="can A101 go back") for step in steps], desk.shop))

    assert (kept("how long do they have"), kept("gift wrap")) == (1, 2)


@pytest.mark.parametrize(
    ("news", "is_a_fault"),
    [
        ("the handle has worked itself loose", True),
        ("the varnish is bubbling and lifting", True),
        ("it rocks and will not sit flat", True),
        ("it is too wide for my shelf, can I return it", False),
        ("my husband does not like it, can I return it", False),
    ],
)
def test_a_fault_is_told_from_a_change_of_mind_by_its_meaning(marked, news, is_a_fault):
    cover = "Trays are guaranteed for a year from delivery. We repair or replace a faulty tray."
    marked.write(f"{USUAL}We deduct $2 from your refund.\n## Guarantee\n{cover}")
    message = f"Hello, I bought a tray in the summer and {news}. Thanks, Jo"
    reply = draft(message, marked.evidence("B7", "can_return", message), marked.shop)
    assert ("repair or replace" in reply, "last day" in reply) == (is_a_fault, not is_a_fault), reply


def test_a_draft_does_not_refuse_what_may_be_a_claim_under_warranty(marked):
    marked.write(USUAL + "\n## Guarantee\nJoints are guaranteed for a year.")
    message = "Hello, I bought a tray in the summer. Is there anything you can do?"
    reply = draft(message, marked.evidence("B7", "can_return", message), marked.shop)
    assert "warranty may cover it" in reply and "last day" not in reply, reply


def test_a_section_says_once_from_which_day_its_windows_run(marked):
    marked.write(
        "# Guarantee\nBowls have a 2 year guarantee from delivery. Trays are guaranteed for 3 months."
    )
    assert "ended on 4 November 2026: it was delivered" in marked.text("B7", "warranty")


@pytest.mark.parametrize(
    "sentence", ["We hold parcels for 2 days, then the sale is final.", "We hold returns to a 2 day limit."]
)
def test_a_limit_that_may_be_on_returns_is_not_taken_for_another_matter(rewritten, sentence):
    rewritten.write(f"# Returns\nItems can be returned within 30 days of delivery. {sentence}")
    assert not rewritten.text("A105", "can_return").startswith("Yes, ")


@pytest.mark.parametrize(
    ("title", "opening"), [("Ash Stone: returns", "Probably"), ("Returns", "I found no")]
)
def test_a_window_for_the_shops_trade_is_applied_or_at_least_quoted_first(rewritten, title, opening):
    window = "Unused stone may be returned within 90 days of delivery."
    rewritten.write(f"# {title}\nWe do not deliver overseas. {window} Boxes are £8. Sale items are final.")
    card, *clauses = rewritten.evidence("A103", "can_return")
    assert card.text.startswith(opening)
    assert [clause.text for clause in clauses] == [window, "Sale items are final."]


def test_a_refund_already_made_gets_no_verdict(tmp_path):
    orders = "order_id,order_date,status,total,refund_amount\nA101,2026-12-27,delivered,40,15\n"
    desk = Desk(tmp_path, {"orders.csv": orders, "shop.toml": FILES["shop.toml"], "policy.md": POLICY})
    (card,) = desk.evidence("A101", "refund_due", "why was A101 refunded and how much")
    assert "$15" in card.text and "can be returned" not in card.text
    assert desk.evidence("A101", "refund_due", "A101 was partly refunded, how much more is due")[1:]


@pytest.mark.parametrize(("order", "is_in_time"), [("A103", True), ("A107", False)])
def test_a_remedy_that_the_search_is_sure_of_leads(rewritten, monkeypatch, order, is_in_time):
    remedy = "If a piece is missing, tell us within 90 days and we will send a new set."
    rewritten.write(f"# Returns\nItems can be returned within 80 days of delivery. {remedy}")
    monkeypatch.setattr(rewritten.library, "hits", lambda _: [Hit(rewritten.library.passages()[0], 1, 2.0)])
    message = "Hello, there is a piece missing from my order. Can you post it?"
    card, clause = evidence = rewritten.evidence(order, "can_return", message)
    assert card.text.startswith("The policy has a remedy") and clause.text == remedy
    assert (remedy in draft(message, evidence, rewritten.shop)) == is_in_time
