"""A large model's plan in steps, through the command line and the real workers."""

import json
import os
import re
from pathlib import Path

import pytest

from tests.command_line import plan
from tests.endpoint import faulting
from tests.tea_shop import sql, statuses

DECEMBER = "show sales during last month"
PROMPTS = Path(__file__).parent / "fixtures" / "prompts"


def steps(*lines, mode="planner", **more):
    if mode == "planner":
        return {"tasks": [{"steps": line} for line in lines]} | more
    calls = [{"name": "transfer_to_analyst", "steps": line} for line in lines]
    return {"calls": [*calls, {"name": "finish"}]} | more


def test_figures_and_an_order_take_one_round(shop, mode):
    shop.script(steps(DECEMBER, 'order "1002" ask status', mode=mode))
    answer = shop.ask("Last month's takings, and 1002?", "--mode", mode)
    assert (answer["status"], answer["usage"]["model_calls"]) == ("answered", 1)
    assert "320.25" in answer["answer"] and "pending" in answer["answer"]
    assert [request["verb"] for request in answer["requests"]] == ["show", "order"]


def test_a_follow_up_is_shown_the_last_steps_and_that_means_the_last_answer(shop):
    shop.script(steps("show sales by region top 1"), steps("show orders where that"))
    shop.ask("Best region?", "--thread", "t")
    assert "North" in shop.ask("How many orders there?", "--thread", "t")["answer"]
    assert "Steps: show sales by region top 1" in shop.requests[1].text


def test_a_task_in_words_gets_the_result_of_steps(shop):
    tasks = [
        {"worker": "analyst", "task": "Its median", "needs": ["t2"]},
        {"steps": f"{DECEMBER} ; show orders"},
    ]
    answer = shop.script({"tasks": tasks}, sql("SELECT median(total) FROM orders"), "").ask()
    assert [(task["id"], task["needs"]) for task in answer["tasks"]] == [
        ("t1", ["t2", "t3"]),
        ("t2", []),
        ("t3", []),
    ]
    assert "320.25" in shop.requests[1].user and "measure.sales" in shop.requests[1].system


@pytest.mark.parametrize(
    ("bad", "reason"), [("show sales in dec", "expected"), ('show sales where "Mars"', "Mars")]
)
def test_steps_that_cannot_run_go_back_with_the_reason(shop, mode, bad, reason):
    shop.script(steps(bad, mode=mode), steps(DECEMBER, mode=mode))
    assert "320.25" in shop.ask("Sales?", "--mode", mode)["answer"]
    assert reason in shop.requests[1].user.partition("refused")[2]


def test_steps_that_never_parse_fall_to_sql_and_what_the_shop_lacks_is_named(shop):
    shop.script(
        *[steps("tot up sales")] * 2, sql("SELECT sum(total) FROM orders"), *[steps("show margin")] * 2
    )
    assert "1,561.75" in shop.ask()["answer"]
    lacking = shop.ask()
    assert lacking["status"] == "declined" and "margin" in lacking["answer"]


def test_a_value_of_two_columns_is_asked_back_and_a_number_picks(shop, mode):
    shop.write(
        "orders.csv", "order_id,total,origin,target\n1,10.00,Lyon,Oslo\n2,25.00,Oslo,Lyon\n3,1.00,Oslo,Rome\n"
    )
    shop.script(steps('show sales where "Lyon"', mode=mode))
    asked = shop.ask("Lyon?", "--thread", "t", "--mode", mode)
    assert (asked["status"], len(asked["options"])) == ("declined", 2)
    number = 1 + ("target" in asked["options"][1]["label"].lower())
    assert "25.00" in shop.ask(str(number), "--thread", "t", "--mode", mode)["answer"]
    assert len(shop.requests) == 1


def test_a_word_is_taught_used_and_forgotten(shop):
    taught = steps('define "takings up north" as show sales where "North"')
    shop.script(taught, steps('show "takings up north"'), steps('forget "takings up north"'))
    assert "From now on" in shop.ask()["answer"]
    assert "1,534.75" in shop.ask()["answer"]
    assert shop.ask()["answer"].startswith("Forgotten")


def test_a_standing_note_filters_later_steps(shop):
    note = "leave out South"
    shop.script({"remember": note}, steps(DECEMBER), 'remember where not "South"')
    shop.ask(f"From now on {note}")
    assert "300.25" in shop.ask("Last month?")["answer"]


def test_a_draft_follows_its_facts(shop):
    assert (
        "1002" in shop.script(steps('order "1002" ask status', "draft")).ask("Where is 1002? Reply")["draft"]
    )


def test_the_planner_is_told_of_the_shop_and_of_no_customer(shop):
    shop.script(steps("chat")).ask()
    account = shop.requests[0].system.partition("The shop:")[2]
    assert all(text in account for text in ("2026-11-30", "sales", "North|South", "returns | shipping"))
    assert "example.com" not in account and "margin" not in account


@pytest.mark.parametrize("reply", ["Yes, students get a discount.", "Deleted!"])
def test_a_reply_with_no_task_states_no_fact(shop, mode, reply):
    shop.endpoint.checker = faulting(reply)
    answer = shop.script(steps(mode=mode, reply=reply)).ask("Well?", "--mode", mode)
    assert answer["status"] == "declined" and answer["answer"].startswith("I can't tell")
    assert "Evidence:\nnone" in shop.endpoint.checks[0].user


def test_results_to_compare_and_nested_queries_are_worded_by_the_model(shop):
    shop.script(steps("show sales by region", explain=True), "North leads by {e1.B1 - e1.B2} [e1].")
    assert shop.ask()["answer"] == "North leads by 1,514.75 [e1]."
    query = (
        "SELECT count(*) FROM (SELECT region FROM orders EXCEPT SELECT region FROM orders WHERE total > 100)"
    )
    shop.script(plan(("analyst", "a")), sql(query), "Regions with no large order: {e1.A1} [e1].")
    assert shop.ask()["answer"] == "Regions with no large order: 1 [e1]."


def test_a_share_and_a_change_are_filled_in_with_their_units(shop):
    shop.script(steps("share sales by region top 1", explain=True), "North has {e1.D1}% [e1].")
    assert shop.ask()["answer"] == "North has 98.71% [e1]."


@pytest.mark.parametrize(
    ("formula", "shown"),
    [
        ("2026-12-10 + 30", "9 January 2027"),
        ("2027-01-02 - 2026-12-10", "23"),
        ("80 * 0.85", "68"),
        ("80 * 15%", "12"),
        ("80 - 15% * 80", "68"),
        ("30 / 80 * 100%", "37.5%"),
        ("ceil(80 / 30)", "3"),
        ("81 * 2", None),
        ("2026-12-11 + 30", None),
    ],
)
def test_the_writer_works_with_the_questions_own_numbers_and_dates(shop, formula, shown):
    shop.script(
        steps('docs "return window"', explain=True), *[f"By the 30 days, it is {{{formula}}} [e1]."] * 2
    )
    answer = shop.ask("It came on 10 December and cost $80, less 15%. What now?")
    assert f"it is {shown} [e1]" in answer["answer"] if shown else answer["replaced"] == 1


def test_a_year_in_a_cell_takes_no_comma(shop):
    query = "SELECT year(order_date) AS year, sum(total) FROM orders GROUP BY 1 ORDER BY 1 LIMIT 1"
    shop.script(plan(("analyst", "a"), explain=True), sql(query), "{e1.A1} had {e1.B1} [e1].")
    assert shop.ask()["answer"] == "2026 had 1,554.75 [e1]."


def test_short_documents_are_read_whole_where_the_search_finds_nothing(shop):
    def model(request):
        if request.schema_name == "Plan":
            return steps('docs "zebra migration"')
        [mark] = re.findall(r'"mark":"(e\d+)".*\$5', request.user)
        return f"Each parcel costs $5 [{mark}]."

    answer = shop.script(model).ask()
    assert (answer["status"], [e["source"] for e in answer["evidence"]]) == (
        "answered",
        ["shipping.md > Shipping"],
    )
    assert shop.script(steps('docs "zebra migration"'), "NOT_FOUND t1").ask()["status"] == "declined"


@pytest.mark.parametrize("reply", ["{sentence} [{mark}]", "{sentence} It is free on Sundays [{mark}]."])
def test_a_doubtful_search_takes_two_rounds_and_shows_only_the_documents_words(shop, reply):
    def model(request):
        if request.schema_name == "Plan":
            return steps('docs "zebra migration"')
        [(mark, sentence)] = re.findall(r'"mark":"(e\d+)".*?([A-Z][^".:]*\$5[^".]*\.)', request.user)
        return reply.format(sentence=sentence, mark=mark)

    answer = shop.script(model).ask()
    assert (answer["status"], answer["usage"]["rounds"]) == ("answered", 2)
    assert "$5" in answer["answer"] and "Sundays" not in answer["answer"]


def test_two_verdicts_on_one_order_need_no_writer(shop):
    answer = shop.script(steps('order "1001" ask can_return, can_cancel')).ask()
    assert answer["usage"]["rounds"] == 1
    assert "return" in answer["answer"] and "cancel" in answer["answer"]


def test_the_writer_may_ask_once_more(shop):
    first, second = steps("show sales by region top 1", explain=True), steps('show orders where "North"')
    shop.script(first, "ASK: How many orders has North?", second, "North leads, with {e2.A1} orders [e2].")
    answer = shop.ask()
    assert (answer["status"], answer["answer"]) == ("answered", "North leads, with 2 orders [e2].")
    assert (answer["usage"]["model_calls"], answer["usage"]["rounds"]) == (5, 5)
    assert "cannot ASK" in shop.requests[3].user


def test_what_the_writer_asks_never_reaches_the_web(shop, web):
    shop.script(steps(DECEMBER, explain=True), "ASK: Search", plan(("web", "tea")), "It was {e1.A1} [e1].")
    assert shop.ask()["answer"] == "It was 320.25 [e1]." and not web.searches


def test_steps_and_a_search_that_need_no_explaining_take_one_round(shop, web):
    answer = shop.script({"tasks": [{"steps": DECEMBER}, {"worker": "web", "task": "tea prices"}]}).ask()
    assert (answer["usage"]["model_calls"], statuses(answer)) == (1, ["done", "done"])
    assert {item["kind"] for item in answer["evidence"]} == {"rows", "web"}


def test_an_order_that_code_adds_to_a_documents_step_loses_no_task(shop):
    answer = shop.script(steps('docs "return window"'), "").ask("I want to return order 1001.")
    assert [task["worker"] for task in answer["tasks"]] == ["orders", "policy"]


def test_the_analyst_looks_at_a_result_without_personal_values_and_asks_again(shop):
    look = {"sql": "SELECT status, email FROM orders", "look": True}
    answer = shop.script(look, sql("SELECT sum(total) FROM orders")).ask("Total?", "--worker", "analyst")
    assert "1,561.75" in answer["answer"] and len(answer["evidence"]) == 1
    seen = shop.requests[1].user
    assert "pending" in seen and "example.com" not in seen
    shop.script(lambda _: look).ask("Total?", "--worker", "analyst")
    assert len(shop.requests) == 2 + 4


@pytest.mark.parametrize(("task", "is_hinted"), [("Mugs or pots?", False), ("Sales in OR?", True)])
def test_a_word_is_not_taken_for_a_two_letter_code(shop, task, is_hinted):
    shop.write(
        "stores.csv", "store_id,state\n" + "".join(f"{n},{'OR' if n % 2 else 'CA'}\n" for n in range(20))
    )
    shop.script(sql("SELECT count(stores.*) FROM shop")).ask(task, "--worker", "analyst")
    assert ("the value 'OR'" in shop.requests[0].user) == is_hinted


def test_hundreds_of_texts_are_read_in_batches_and_counted_by_code(shop):
    texts = [f"The {'lid leaks' if n % 3 else 'tea is stale'} in tin {n}" for n in range(240)]
    shop.write("reviews.csv", "review_id,text\n" + "".join(f"{n},{text}\n" for n, text in enumerate(texts)))

    def model(request):
        if request.schema_name == "Query":
            return {"sql": "SELECT text FROM reviews", "read": True}
        batch = [json.loads(line) for line in request.user.splitlines()[1:]]
        found = {word: [each["n"] for each in batch if word in each["text"]] for word in ("leaks", "stale")}
        return {"points": [{"point": word, "texts": [*numbers, 9999]} for word, numbers in found.items()]}

    answer = shop.script(model).ask("What goes wrong?", "--worker", "analyst")
    assert [row[:2] for row in answer["evidence"][0]["rows"]] == [["leaks", 160], ["stale", 80]]
    assert (answer["usage"]["model_calls"], answer["usage"]["rounds"]) == (6, 3)


@pytest.mark.parametrize(
    ("language", "table", "line", "reply"),
    [
        (
            "ko",
            "주문번호,상품명,금액\n1,유자차,12000\n2,보리차,3500\n3,유자차,24000\n",
            'show sum("금액") where "유자차"',
            "유자차 매출은 {e1.A1}입니다 [e1].",
        ),
        (
            "zh",
            "订单号,商品,金额\n1,龙井茶,12000\n2,普洱茶,3500\n3,龙井茶,24000\n",
            'show sum("金额") where "龙井"',
            "龙井茶的销售额为{e1.A1}。[e1]",
        ),
    ],
)
def test_korean_and_chinese_data_is_answered_in_the_language(shop, language, table, line, reply):
    shop.write("shop.toml", "")
    shop.write("orders.csv", table)
    answer = shop.script(steps(line, language=language), reply).ask(reply[:3])
    assert answer["answer"] == reply.replace("{e1.A1}", "36,000")


@pytest.mark.parametrize(
    ("reply", "is_shown"), [("주문 4040을 찾을 수 없습니다.", True), ("주문 4041은 없습니다.", False)]
)
def test_a_decline_is_translated_unless_a_figure_changes(shop, reply, is_shown):
    answer = shop.script(steps('order "4040"', language="ko"), reply).ask("4040 주문 어디 있어요?")
    assert (statuses(answer), answer["answer"] == reply, "4040" in answer["answer"]) == (
        ["empty"],
        is_shown,
        True,
    )


def test_the_prompts_are_as_recorded(shop):
    """After changing one on purpose, run this with RECORD_PROMPTS=1 and read the difference."""
    worded = plan(("analyst", "Median total"), explain=True)
    shop.script(worded, sql("SELECT median(total) FROM orders"), "Half are under {e1.A1} [e1].").ask(
        "Median?"
    )
    shop.script(steps(DECEMBER, mode="supervisor")).ask("Last month?", "--mode", "supervisor")
    names = "planner", "analyst", "writer", "supervisor", "checker"
    for name, request in zip(names, shop.requests + shop.endpoint.checks, strict=True):
        text = re.sub(r"\nOnly for what SQL cannot say.*", "", request.text) + "\n"  # not on every platform
        if os.environ.get("RECORD_PROMPTS"):
            (PROMPTS / f"{name}.txt").write_text(text, encoding="utf-8")
        assert text == (PROMPTS / f"{name}.txt").read_text(encoding="utf-8")
