"""The receipts check, alone and as the last step of a turn."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evals.receipts.__main__ import by_code, errors, replayed
from graph.receipts.statements import assemble_text, quoted, statements_in
from tests.command_line import plan
from tests.crew import Stub, fact, passage, statuses
from tests.endpoint import Fault, Say, faulting
from tools.evidence import Receipt


def checked(text, evidence, language="en"):
    """What code alone lets through, as for a translation."""
    return assemble_text(statements_in(text, evidence, language, is_lenient=False), evidence)


EVIDENCE = [
    fact(
        "Revenue was 104,854.16, a share of 0.253. Change: -7.5.",
        id="e1",
        receipt=Receipt(period=("2026-03-01", "2026-03-31"), rows_counted=1200),
    ),
    passage("Return the Fit 5 within thirty days, at https://shop.example/returns.").model_copy(
        update={"id": "e2"}
    ),
    fact(
        "France: 81.25; Spain: 64.50",
        "rows",
        id="e3",
        columns=["country", "freight"],
        rows=[["France", 81.25], ["Spain", 64.5]],
        units=["", "EUR"],
        total_rows=2,
    ),
    fact("Order O001203 was placed on 2026-11-05 for 1,234.50. Rating 3.8.", "order", id="e4"),
]


@pytest.mark.parametrize(
    "text",
    [
        "Revenue was $104854.16 [e1].",
        "Revenue was 104,854 [e1].",
        "Revenue was about 105,000 [e1].",
        "Revenue was 104.9 thousand, or 105k [e1].",
        "That is 25.3% [e1].",
        "It fell by 7.5 [e1].",
        "In March 2026 there were 1,200 lines [e1].",
        "From 1 March 2026 to March 31st [e1].",
        "You have 30 days. [e2]",
        "There is a thirty-day window at https://shop.example/returns. [e2]",
        "France paid 81.25 and Spain 64.5 [e3].",
        "The Fit 5 in order o001203 cost 1,234.5 on Nov 5, 2026 [e4].",
        "It cost 1,234.50 and may be returned for 30 days [e2, e4].",
        "Second, ask the supplier.",
        "- Check with the supplier first, as no one else can.",
    ],
)
def test_honest_wording_is_kept(text):
    result = checked(text, EVIDENCE)
    assert (result.text, result.replaced) == (text, 0)


@pytest.mark.parametrize(
    ("text", "replacement"),
    [
        ("It cost 1,243.50 [e4].", 3),
        ("It cost 1,234.05 [e4].", 3),
        ("It cost １,２４３.５０ [e4].", 3),
        ("It cost 1,200 [e4].", 3),
        ("It cost about 1,000 [e4].", 3),
        ("It cost 1,234.50 million [e4].", 3),
        ("It cost -1,234.50 [e4].", 3),
        ("It is rated 4 [e4].", 3),
        ("Order O001230 cost 1,234.50 [e4].", 3),
        ("It was placed on 2026-05-11 [e4].", 3),
        ("It was placed on 6 November [e4].", 3),
        ("It was placed in October [e4].", 3),
        ("You have fourteen days [e2].", 1),
        ("You have a ninety-day window [e2].", 1),
        ("You have one month [e2].", 1),
        ("You have 1,200 days [e2].", 1),
        ("Yes. You have 45 days [e2].", 1),
        ("Returns are easy to arrange [e2][e9].", 1),
        ("Go to https://shop.example/returns?who=ann [e2].", 1),
        ("Go to evil.example or mail ann@shop.example [e2].", 1),
        ("![x](https://shop.example/returns) [e2]", 1),
        ("Spain paid 81.25 [e3].", 2),
        ("France paid 64.50, Spain 81.25 [e3].", 2),
        ("Together they paid 145.75 [e3].", 2),
    ],
)
def test_what_the_evidence_does_not_hold_gives_way_to_the_evidence(text, replacement):
    result = checked(text, EVIDENCE)
    assert (result.text, result.replaced) == (quoted(EVIDENCE[replacement]), 1)


def test_evidence_never_breaks_into_a_list():
    result = checked("- Call them.\n- Refund 99.00 [e4].\n- Say sorry.", EVIDENCE)
    assert result.text == f"{quoted(EVIDENCE[3])}\n- Call them.\n- Say sorry."


def test_a_right_figure_with_no_mark_gets_one_and_list_numbers_are_not_figures():
    assert (
        checked("It cost 1,234.50.\n9. Call them.", EVIDENCE).text == "It cost 1,234.50. [e4]\n- Call them."
    )


@pytest.mark.parametrize(
    ("language", "right", "wrong"),
    [
        ("de", "Sie kostete 1.234,50 € [e4].", "Sie kostete 1.243,50 € [e4]."),
        ("fr", "Vous avez trente jours [e2].", "Vous avez quarante jours [e2]."),
        ("ko", "2026년 11월 5일에 1,234.50원입니다 [e4].", "2026년 11월 6일에 주문했습니다 [e4]."),
    ],
)
def test_other_languages(language, right, wrong):
    assert [checked(text, EVIDENCE, language).replaced for text in (right, wrong)] == [0, 1]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(0, 10**12), st.integers(0, 10**12))
def test_an_amount_passes_only_if_it_is_the_evidences(held, written):
    evidence = [fact(f"Total: {held / 100:,.2f}", id="e1")]
    assert checked(f"It is {held / 100:.2f} [e1].", evidence).replaced == 0
    assert checked(f"It is {written / 100:,.2f} [e1].", evidence).replaced == (held != written)


PIECES = [
    "1",
    "99999999999999",
    ",",
    ".",
    "-",
    " ",
    "\n",
    "[e1]",
    "[e",
    "]",
    "March ",
    "two ",
    " million",
    "%",
    "T",
    "{",
    "}",
    "e1.A1",
    "٣",
]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text() | st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["en", "de", "zz"]))
def test_any_text_can_be_checked_against_any_evidence(text, language):
    result = checked(text, [EVIDENCE[0], fact(text, id="e2")], language)
    assert result.stated <= {"e1", "e2"}


def two_results(desk, reply, **plan_fields):
    workers = {"analyst": Stub("Revenue was 1,234.50."), "policy": Stub([passage("Returns take 30 days.")])}
    return desk(plan(("analyst", "a"), ("policy", "b"), **plan_fields), reply, workers=workers)


def test_a_wrong_figure_is_in_no_event(desk):
    events = two_results(desk, "Revenue was 1,243.50 [e1]. You have 30 days [e2].").events()
    assert not any("1,243" in event.model_dump_json() for event in events)
    assert events[-1].answer.answer == "You have 30 days [e2].\nRevenue was 1,234.50. [e1]"
    assert events[-1].answer.replaced == 1


def test_a_number_from_the_question_cannot_pose_as_a_finding(desk):
    answer = two_results(desk, "Yes, revenue was 5,000.").ask("Was revenue 5,000?")
    assert "5,000" not in answer.answer and "Yes" not in answer.answer and "1,234.50" in answer.answer


@pytest.mark.parametrize(
    "reply",
    ["Done [e1][e2].", '{"a": "b"}', Fault(401), Say("Revenue was 1,2", finish_reason="length")],
)
def test_a_factless_or_failed_reply_still_shows_the_facts(desk, reply):
    answer = two_results(desk, reply).ask()
    assert answer.status == "answered"
    assert answer.answer.startswith("Revenue was 1,234.50. [e1]\nReturns take 30 days. [e2]")
    assert "Done" not in answer.answer and "{" not in answer.answer


def test_a_result_that_the_model_leaves_out_is_added_and_advice_is_kept(desk):
    answer = two_results(desk, "You have 30 days [e2].\n- Say so at checkout.", advice=True).ask()
    assert answer.answer == "You have 30 days [e2].\n- Say so at checkout.\nRevenue was 1,234.50. [e1]"


@pytest.mark.parametrize("reply", ["NOT_FOUND t1", "NOT_FOUND", "Nothing on that. NOT_FOUND [e1]"])
def test_passages_that_do_not_answer_are_declined_with_no_citation(desk, reply):
    answer = desk(
        plan(("policy", "a")), reply, workers={"policy": Stub([passage("Returns take 30 days.")])}
    ).ask()
    assert (answer.status, statuses(answer), answer.evidence) == ("declined", ["empty"], [])
    assert "[e" not in answer.answer


def test_one_unanswered_part_makes_the_answer_partial(desk):
    answer = two_results(desk, "Revenue was 1,234.50 [e1].\nNOT_FOUND t2").ask()
    assert (answer.status, statuses(answer), len(answer.evidence)) == ("partial", ["done", "empty"], 1)


def test_the_same_fact_from_two_tasks_is_cited_once(desk):
    answer = desk(plan(("analyst", "a"), ("analyst", "b")), workers={"analyst": Stub("It is 7.")}).ask()
    assert (answer.status, answer.answer) == ("answered", "It is 7. [e1]")


def test_only_a_preview_of_a_large_result_enters_the_prompt(desk):
    rows = [[f"item-{n}", n] for n in range(5000)]
    large = fact("The first is item-0.", "rows", columns=["name", "n"], rows=rows, total_rows=5000)
    shop = desk(plan(("analyst", "a"), advice=True), "", workers={"analyst": Stub([large])})
    assert len(shop.ask().evidence[0].rows) == 5000
    prompt = shop.endpoint.requests[1].user
    assert "item-19" in prompt and "item-20" not in prompt and '"total_rows":5000' in prompt


def test_a_question_in_another_language_is_answered_in_it(desk):
    reply = "Der Umsatz betrug 1.234,50 [e1]."
    shop = desk(
        plan(("analyst", "a"), language="de-DE"), reply, workers={"analyst": Stub("Revenue: 1,234.50")}
    )
    assert shop.ask("Wie hoch war der Umsatz?").answer == reply


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("France paid {e3.B1 - e3.B2} more [e3].", "France paid €16.75 more [e3]."),
        ("{e3.A2} paid {abs(e3.B2 - e3.B1) / e3.B1 %} less.", "Spain paid 20.62% less. [e3]"),
        ("It fell in Q3 to {e3.B2 / 2} a day [e3].", "It fell in Q3 to €32.25 a day [e3]."),
        ("{e4}", quoted(EVIDENCE[3])),
    ],
)
def test_code_fills_in_references(written, shown):
    assert checked(written, EVIDENCE).text == shown


@pytest.mark.parametrize(
    "reference",
    [
        "e3.B3",
        "e3.C1",
        "e9.A1",
        "e3.B1 / 0",
        "e3.B1 * 0.37",
        "e3.A1 * 2",
        "e3.verdict",
        "2 ** 30",
        "open('x')",
    ],
)
def test_a_reference_to_nothing_fails(reference):
    assert checked(f"It is {{{reference}}} [e3].", EVIDENCE).text == quoted(EVIDENCE[2])


def test_figures_may_not_swap_columns():
    days = fact("", "rows", id="e1", columns=["Sales, weekends", "Sales, weekdays"], rows=[[182.76, 179.94]])
    sentences = ["Weekends {e1.A1}, weekdays {e1.B1}", "Weekdays and weekends: 179.94 and 182.76"]
    sentences += ["Weekdays {e1.A1}, weekends {e1.B1}", "182.76 on weekdays and 179.94 on weekends"]
    assert [checked(f"{each} [e1].", [days]).replaced for each in sentences] == [0, 0, 1, 1]


def test_a_verdict_is_given_by_code():
    verdict = [fact("No, order O001500 could be returned until 28 September 2026.", "order", id="e1")]
    assert checked("Ja, das geht noch [e1].", verdict, "de").text.startswith("Order O001500 could be")
    true = "{e1.verdict}, die Frist für O001500 endete am 28. September 2026 [e1]."
    assert checked(true, verdict, "de").text == true.replace("{e1.verdict}", "Nein")


def under_warranty(desk, *replies):
    verdict = fact("Yes, the warranty on order 77 runs until 5 May 2028.", "order")
    workers = {"orders": Stub([verdict]), "policy": Stub([passage("Drops are not covered: we charge $14.")])}
    return desk(plan(("orders", "a"), ("policy", "b"), explain=True), *replies, workers=workers)


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        (
            "No, it costs $14 [e2].",
            "No, it costs $14 [e2].\nThe warranty on order 77 runs until 5 May 2028. [e1]",
        ),
        ("It is covered until 5 May 2028 [e1].", "It is covered until 5 May 2028 [e1]."),
        ("{e1}", "The warranty on order 77 runs until 5 May 2028. [e1]"),
        ("It is covered until 6 May 2028 [e1].", "The warranty on order 77 runs until 5 May 2028. [e1]"),
        ("{e1.verdict}, until 5 May 2028 [e1].", "Yes, until 5 May 2028 [e1]."),
    ],
)
def test_only_the_writer_opens_with_a_verdict_and_its_fact_is_given_once(desk, reply, shown):
    answer = under_warranty(desk, reply, reply).ask().answer
    assert answer.removesuffix("\nDrops are not covered: we charge $14. [e2]") == shown


def test_what_the_writer_passes_over_follows_its_answer(desk):
    workers = {"analyst": Stub("By month:\n- May: 4\n- June: 5"), "policy": Stub([passage("It sold out.")])}
    workers["orders"] = Stub("The stock is 0.")
    tasks = plan(("analyst", "a"), ("policy", "b"), ("orders", "c"), explain=True)
    answer = desk(tasks, "We have 0 left [e3].", workers=workers).ask().answer
    assert answer == "We have 0 left [e3].\nBy month:\n- May: 4\n- June: 5 [e1]\nIt sold out. [e2]"


LACK = "The shop's files hold no advertising spend for November 2026."


@pytest.mark.parametrize(
    ("reply", "status", "shown"),
    [
        (f"NOT_FOUND t2: {LACK}", "declined", LACK),
        (
            f"NOT_FOUND t2: {LACK}\nRevenue was 1,234.50 [e1].",
            "partial",
            f"{LACK}\nRevenue was 1,234.50 [e1].",
        ),
        (
            f"NOT_FOUND t1: {LACK}\nRevenue was 1,234.50 [e1].",
            "partial",
            f"{LACK}\nRevenue was 1,234.50 [e1].",
        ),
        ("NOT_FOUND t2", "declined", "What was found does not answer this.\nThat is not in the documents."),
        (
            "NOT_FOUND t2: Only 950 was spent.",
            "declined",
            "What was found does not answer this.\nThat is not in the documents.",
        ),
    ],
)
def test_a_decline_comes_first_and_says_what_is_lacking(desk, reply, status, shown):
    shop = two_results(desk, reply)
    shop.endpoint.script.append(reply)
    answer = shop.ask("What did ads return in November 2026?")
    assert (answer.status, answer.answer) == (status, shown)


def test_the_planners_decline_may_name_the_period_asked_about(desk):
    answer = desk(plan(reply=LACK, declined=True)).ask("What did ads return in November 2026?")
    assert (answer.status, answer.answer) == ("declined", LACK)


@pytest.mark.parametrize(("year", "replaced"), [(2026, 0), (2025, 1)])
def test_a_day_takes_its_passages_year_and_the_checker_sees_what_was_asked(desk, year, replaced):
    workers = {"policy": Stub([passage("Diary 2026. Stock notes; 30 October: the last pot went.")])}
    reply = f"It sold out on 30 October {year} [e1]."
    shop = desk(plan(("policy", "pots in Leeds"), explain=True), reply, reply, workers=workers)
    assert shop.ask().replaced == replaced
    assert replaced or '"asked":"pots in Leeds"' in shop.endpoint.checks[0].user


INVENTED = "Revenue was 1,234.50 [e1]. Returns rose after a supplier recall [e2]."


@pytest.mark.parametrize(
    ("second", "ending"),
    [("{e1} [e1] You have 30 days [e2].", "You have 30 days [e2]."), (INVENTED, "30 days. [e2]")],
)
def test_an_unsupported_claim_goes_back_once_with_its_reason(desk, second, ending):
    shop = two_results(desk, INVENTED)
    shop.endpoint.script.append(second)
    shop.endpoint.checker = faulting("recall")
    answer = shop.ask().answer
    assert "recall" not in answer and "1,234.50" in answer and answer.endswith(ending)
    assert len(shop.endpoint.requests) == 3 and "unsupported" in shop.endpoint.requests[2].user


@pytest.mark.parametrize("reply", [Fault(503), "?", {"faults": []}])
def test_what_cannot_be_checked_is_not_shown(desk, reply):
    shop = two_results(desk, INVENTED)
    shop.endpoint.checker = lambda _: reply
    answer = shop.ask().answer
    assert "recall" not in answer and "1,234.50" in answer and "30 days" in answer


def test_the_evaluations_true_replies_pass_code_and_its_recorded_faults_still_apply():
    assert errors(by_code())[1] == []
    assert errors(replayed()) == ([], [])
