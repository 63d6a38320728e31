"""The planner graph: plans, the order in which tasks run, failures, and budgets."""

import asyncio
import re
import time

import pytest

from app.terminal.trace import tracing
from data.errors import ShopError
from graph.errors import RequestError
from graph.state import Budget
from models.errors import UnusableModelError
from models.prompt import Prompt
from tests.command_line import plan
from tests.crew import Stub, a_call_that_writes, fact, passage, statuses
from tests.endpoint import Fault
from workers.worker import Report

EMPTY = Report(status="empty", note="Not there.")


def test_one_plain_result_is_worded_by_code_in_one_round(desk):
    events = desk(plan(("orders", "order 1001"))).events()
    answer = events[-1].answer
    assert [e.type for e in events] == ["planned", "task_started", "task_finished", "answer_text", "finished"]
    assert (answer.status, answer.answer) == ("answered", "Found order 1001. [e1]")
    assert (answer.usage.model_calls, answer.usage.rounds) == (1, 1)
    assert (answer.evidence[0].id, answer.evidence[0].task) == ("e1", "t1")


def test_results_keep_plan_order_and_a_task_waits_only_for_its_own_inputs(desk):
    third_ran = asyncio.Event()

    async def look(brief):
        if brief.task == "slow":
            await third_ran.wait()
        if brief.task == "third":
            third_ran.set()
        return [fact(brief.task, "order")]

    shop = desk(
        plan(("orders", "slow"), ("orders", "quick"), ("orders", "third", "t2")),
        workers={"orders": Stub(look)},
    )
    assert shop.ask().answer == "slow [e1]\nquick [e2]\nthird [e3]"


def test_done_without_evidence_is_empty_and_declined(desk):
    answer = desk(plan(("orders", "a")), workers={"orders": Stub([])}).ask()
    assert (answer.status, statuses(answer), answer.evidence) == ("declined", ["empty"], [])


def test_a_plan_needs_no_ids_and_no_keys_that_say_nothing(desk):
    tasks = [{"worker": "orders", "task": "a"}, {"worker": "orders", "task": "b", "needs": ["t1"]}]
    shop = desk({"tasks": tasks}, "Found a [e1]. Found b [e2].")
    assert [(task.id, task.needs) for task in shop.ask().tasks] == [("t1", []), ("t2", ["t1"])]
    asked = shop.endpoint.requests[0].body["response_format"]["json_schema"]
    assert (asked["strict"], asked["schema"]["required"]) == (
        False,
        ["tasks", "advice", "explain", "language"],
    )


def test_an_empty_lone_task_is_the_question_but_only_in_a_first_turn(desk):
    shop = desk(plan(("orders", "")), plan(("orders", "")), plan(("orders", "Who placed 1001?")))
    shop.ask("Where is 1001?", "thread")
    shop.ask("Who placed it?", "thread")
    assert [brief.task for brief in shop.workers["orders"].briefs] == ["Where is 1001?", "Who placed 1001?"]


def test_a_reply_that_is_no_plan_is_declined_and_not_shown(desk):
    answer = desk("gibberish", "gibberish").ask()
    assert answer.status == "declined" and "gibberish" not in answer.answer


def test_small_talk_calls_no_worker(desk):
    answer = desk({"reply": "Hello! Which one can I help with?"}).ask("Hi")
    assert (answer.status, answer.answer, answer.tasks) == (
        "answered",
        "Hello! Which one can I help with?",
        [],
    )


@pytest.mark.parametrize(
    "reply", ["Sales were 1,200.", "We sold twelve.", "See evil.example/x", "Yes [e1].", ""]
)
def test_a_planners_reply_may_carry_no_figure(desk, reply):
    answer = desk({"reply": reply}).ask()
    assert answer.status == "declined" and answer.answer.startswith("I can't tell")


def test_a_worker_that_crashes_fails_its_own_task_alone(desk):
    workers = {"orders": Stub(), "analyst": Stub(KeyError("depot"))}
    answer = desk(plan(("orders", "a"), ("analyst", "b")), workers=workers).ask()
    assert statuses(answer) == ["done", "failed"] and "KeyError: 'depot'" in answer.answer


def test_a_named_worker_runs_with_no_planner_and_no_handover(desk):
    shop = desk(workers={"analyst": Stub(EMPTY), "policy": Stub(claim=1)})
    assert shop.ask("x", worker="policy").answer == "Found x. [e1]"
    assert shop.ask("x", worker="analyst").answer == "Not there."
    assert not shop.endpoint.requests


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"question": " "}, "empty"),
        ({"question": "x" * 4001}, "limit is 4,000"),
        ({"worker": "sales"}, "orders, analyst"),
        ({"mode": "swarm"}, "planner, supervisor"),
        ({"thread": ""}, "empty"),
        ({"review_plan": True}, "--thread"),
    ],
)
def test_a_bad_request_names_its_fault(desk, arguments, message):
    with pytest.raises(RequestError, match=message):
        desk().ask(**arguments)


def test_an_empty_task_goes_once_to_another_worker_that_claims_it(desk):
    workers = {"analyst": Stub(EMPTY), "policy": Stub("Within a month.", claim=0.6), "web": Stub(claim=1)}
    answer = desk(plan(("analyst", "a")), workers=workers).ask()
    assert (answer.status, answer.answer) == ("answered", "Within a month. [e1]")
    assert (answer.tasks[0].worker, answer.tasks[0].handed_from) == ("policy", "analyst")
    assert not workers["web"].briefs


@pytest.mark.parametrize(
    ("first", "other"),
    [
        ("orders", {"claim": 1}),
        ("analyst", {"claim": 0.59}),
        ("analyst", {"claim": 1, "choose": a_call_that_writes}),
    ],
)
def test_no_handover_after_a_missing_order_on_a_weak_claim_or_to_a_worker_that_writes(desk, first, other):
    workers = {first: Stub(EMPTY), "other": Stub(**other)}
    assert desk(plan((first, "a")), workers=workers).ask().answer == "Not there."
    assert not workers["other"].briefs


def test_a_workers_reason_outlasts_a_handover_that_does_not_help(desk):
    workers = {"analyst": Stub(EMPTY), "policy": Stub([passage("Returns are free.")], claim=1)}
    assert desk(plan(("analyst", "a")), "NOT_FOUND t1", workers=workers).ask().answer == "Not there."


def test_a_failed_handover_keeps_the_first_report(desk):
    workers = {"analyst": Stub(EMPTY), "policy": Stub(ShopError("Broken."), claim=1), "faq": Stub(claim=0.7)}
    answer = desk(plan(("analyst", "a")), workers=workers).ask()
    assert (answer.answer, answer.tasks[0].worker, workers["faq"].briefs) == ("Not there.", "analyst", [])


def test_an_unusable_model_is_an_error_unless_evidence_is_in_hand(desk):
    workers = {"orders": Stub(), "analyst": Stub(UnusableModelError("Set the key."))}
    shop = desk(Fault(401), plan(("analyst", "a")), plan(("analyst", "a"), ("orders", "b")), workers=workers)
    with pytest.raises(UnusableModelError, match="OPENAI_API_KEY"):
        shop.ask(thread="t")
    with pytest.raises(UnusableModelError, match="Set the key"):
        shop.ask(thread="t")
    answer = shop.ask(thread="t")
    assert (answer.status, answer.turn) == ("partial", 1) and "Set the key." in answer.answer


def test_a_task_that_hangs_is_stopped_but_first_use_is_not_timed(desk):
    workers = {"analyst": Stub(lambda _: asyncio.sleep(600)), "policy": Stub(prepare=lambda: time.sleep(1.2))}
    answer = desk(
        plan(("analyst", "a"), ("policy", "b")), workers=workers, budget=Budget(task_seconds=1)
    ).ask()
    assert statuses(answer) == ["failed", "done"] and "within 1 seconds" in answer.answer


def test_no_task_starts_once_the_turn_is_out_of_time(desk):
    workers = {"analyst": Stub(lambda _: asyncio.sleep(0.3, "Slow."))}
    shop = desk(
        plan(("analyst", "a"), ("analyst", "b", "t1")), workers=workers, budget=Budget(turn_seconds=0.2)
    )
    answer = shop.ask()
    assert statuses(answer)[1] == "skipped" and "out of time" in answer.answer


def test_rounds_follow_the_longest_chain_of_model_calls(desk):
    async def think(brief):
        await chat.reply(Prompt("analyst", "Think.", brief.task))
        return brief.task

    plans = [plan(("analyst", "a")), plan(("policy", "a")), plan(*[("analyst", x) for x in "abc"])]
    plans.append(plan(("analyst", "a"), ("analyst", "b", "t1"), ("analyst", "c")))
    workers = {"analyst": Stub(think), "policy": Stub([passage("Returns are free.")])}
    shop = desk(lambda request: plans.pop(0) if request.schema_name else "", workers=workers)
    counts = []
    for _ in range(4):
        chat = shop.endpoint.chat()
        usage = shop.ask().usage
        counts.append((usage.model_calls, usage.rounds))
    assert counts == [(2, 2), (2, 2), (5, 3), (5, 4)]


def test_the_planners_instructions_are_the_same_on_every_turn(desk):
    shop = desk(plan(("orders", "a")), plan(("orders", "b")))
    shop.ask("First?", "t")
    shop.ask("Second?", "t")
    first, second = shop.endpoint.requests
    assert first.system == second.system and "policy: Knows about policy." in first.system
    assert "Today is" in second.user and "Today" not in second.system


def test_tool_calls_can_be_traced(desk, capsys):
    with tracing():
        workers = {"orders": Stub(), "analyst": Stub(ShopError("Broken."))}
        desk(plan(("orders", "a"), ("analyst", "b", "t1")), workers=workers).ask()
    assert re.findall(r"tool call: (\w+).*\n.input.*\n(.*)", capsys.readouterr().err) == [
        ("orders_tool", "[output] Found a."),
        ("analyst_tool", "[error] Broken."),
    ]


def test_the_clock_stops_while_an_embedded_model_loads(desk, monkeypatch):
    monkeypatch.setattr("models.chat.Chat.embedded", True)
    monkeypatch.setattr("models.chat.Chat.loading", True)
    workers = {"analyst": Stub(lambda _: asyncio.sleep(2, "Loaded."))}
    shop = desk(workers=workers, budget=Budget(task_seconds=1.5, embedded_factor=1))
    assert shop.ask(worker="analyst").status == "answered"


@pytest.mark.parametrize(
    ("claim", "more", "rounds"),
    [
        (0.99, {}, 1),
        (0.8, {}, 2),
        (0.99, {"explain": True}, 3),
        (0.99, {"advice": True}, 3),
        (0.99, {"language": "de"}, 3),
    ],
)
def test_a_passage_that_needs_no_explaining_is_quoted(desk, claim, more, rounds):
    workers = {"policy": Stub([passage("Returns are free.")], claim=claim)}
    shop = desk(
        {"tasks": [{"steps": 'docs "a"'}]} | more, "Sending it back costs nothing [e1].", workers=workers
    )
    answer = shop.ask("x")
    assert answer.usage.rounds == rounds
    assert answer.answer == (
        "Returns are free. [e1]" if rounds < 3 else "Sending it back costs nothing [e1]."
    )
