"""Whole turns through the command line: bad plans, failing workers, and processes that are stopped."""

import json
import signal
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest

from tests.command_line import plan
from tests.crew import step, whole
from tests.endpoint import HANG, Say
from tests.tea_shop import FILES, sql, statuses

SUPERVISED = ("--mode", "supervisor")
TOTAL = sql("SELECT sum(total) FROM orders")


def test_two_orders_take_one_round_and_keep_plan_order(shop, mode):
    shop.script(whole(mode, ("orders", "Order 1002"), ("orders", "Order 1001")))
    answer = shop.ask("Status of 1002 and 1001", "--mode", mode)
    assert answer["answer"].index("1002") < answer["answer"].index("1001")
    assert (answer["status"], answer["usage"]["rounds"]) == ("answered", 1)


def test_a_missing_order_is_declined(shop):
    answer = shop.script(plan(("orders", "Order 4040"))).ask()
    assert (answer["status"], answer["evidence"]) == ("declined", []) and "4040" in answer["answer"]


def test_a_failure_leaves_the_other_facts_and_skips_what_needed_it(shop):
    shop.add_tool("def run():\n    raise OSError('the depot is offline')")
    answer = shop.script(plan(("orders", "Order 1002"), ("own", "Stock"), ("policy", "Returns", "t2"))).ask()
    assert (answer["status"], statuses(answer)) == ("partial", ["done", "failed", "skipped"])
    assert all(
        text in answer["answer"] for text in ("pending", "depot is offline", "policy task was skipped")
    )


def test_a_task_gets_the_results_that_it_needs_and_its_text_intact(shop):
    task = "Both totals, less $15 and $1"
    shop.script(plan(("analyst", task, "t2", "t3"), ("orders", "1001"), ("orders", "1002")), TOTAL, "").ask()
    asked = shop.requests[1].user
    assert "1,234.50" in asked and "20.00" in asked and asked.endswith(f"Task: {task}")


BAD_PLANS = {
    "no worker 'sales'": plan(("sales", "a")),
    "not in the plan": plan(("own", "a", "t9")),
    "cycle": plan(("own", "a", "t2"), ("own", "b", "t1")),
    "500 tasks": plan(*[("own", "a")] * 500),
    "same id": {"tasks": plan(("own", "a"))["tasks"] * 2},
    "no text": plan(("own", " ")),
}


@pytest.mark.parametrize("problem", BAD_PLANS)
def test_a_bad_plan_gets_one_repair_and_then_a_decline(shop, problem):
    shop.add_tool("def run():\n    open('ran', 'w').close()\n    return 'Ran'")
    answer = shop.script(*[BAD_PLANS[problem]] * 3, plan(("own", "a"))).ask()
    assert answer["status"] == "declined" and problem in answer["answer"]
    assert problem in shop.requests[1].user and not Path("ran").exists()
    repaired = shop.ask()
    assert (repaired["status"], repaired["usage"]["rounds"]) == ("answered", 2)


def test_the_same_transfer_for_ever_is_one_lookup(shop):
    answer = shop.script(lambda _: step(("orders", "Order 1002"))).ask("1002?", *SUPERVISED)
    assert (answer["status"], statuses(answer), len(shop.requests)) == ("answered", ["done"], 2)


TRANSFERS = [("transfer_to_orders", {"task": f"Order {n}"}) for n in (1001, 1002)]
AS_TEXT = "\n".join(f"<tool_call>{json.dumps({'name': n, 'arguments': a})}</tool_call>" for n, a in TRANSFERS)


@pytest.mark.parametrize(
    "transfers",
    [
        step(("orders", "Order 1001"), ("orders", "Order 1002")),
        Say(None, tool_calls=TRANSFERS),
        Say("I will look both up.", tool_calls=TRANSFERS),
        AS_TEXT,
    ],
    ids=["json", "native", "native with words", "as text"],
)
def test_two_transfers_in_one_message_both_run_and_report(shop, transfers):
    answer = shop.script(transfers, Say(None, tool_calls=[("finish", {})])).ask("Both?", *SUPERVISED)
    assert (answer["status"], statuses(answer)) == ("answered", ["done", "done"])
    assert answer["answer"].index("shipped") < answer["answer"].index("pending")
    [_, second] = shop.requests
    assert "shipped" in second.user and "pending" in second.user
    assert not any("tool_calls" in message for message in second.messages)  # so none can lack its reply


def test_a_new_question_after_ctrl_c_gets_a_normal_answer(shop):
    shop.script(plan(("analyst", "Total")), HANG, plan(("orders", "Order 1002")))
    with shop.process("ask", "Total?", "--thread", "t", until=lambda: shop.requests[1:], then=signal.SIGINT):
        pass
    answer = shop.ask("1002?", "--thread", "t")
    assert (answer["status"], answer["turn"], len(answer["tasks"])) == ("answered", 1, 1)


def saved(home, *texts):
    """Whether these are among the results that a running turn has saved."""
    with suppress(ValueError, sqlite3.Error):
        [path] = home.rglob("*.sqlite")
        with closing(sqlite3.connect(path)) as thread:
            results = b"".join(value or b"" for (value,) in thread.execute("SELECT value FROM writes"))
        return all(text.encode() in results for text in texts)
    return False


def with_two_of_three_done(shop, home, mode):
    shop.script(whole(mode, ("orders", "Order 1002"), ("analyst", "Total"), ("orders", "Order 1004")), HANG)
    command = "ask", "All three?", "--thread", "t", "--mode", mode
    return shop.process(*command, until=lambda: shop.requests[1:] and saved(home, "pending", "cancelled"))


@pytest.mark.parametrize(
    ("mode", "command"),
    [
        ("planner", ["threads", "resume", "t"]),
        ("planner", ["ask", "All three?", "--thread", "t"]),
        ("supervisor", ["threads", "resume", "t"]),
    ],
)
def test_a_killed_turn_holds_its_thread_until_it_dies_and_then_runs_only_what_is_left(
    shop, home, mode, command
):
    with with_two_of_three_done(shop, home, mode):
        meanwhile = shop.run("ask", "Meanwhile?", "--thread", "t")
    assert meanwhile.code == 1 and "answering another question" in meanwhile.stderr
    assert shop.run("threads", "--json").json["threads"][0]["unfinished"]
    run = shop.script(TOTAL, "").run(*command, "--json", "--trace")
    assert run.stderr.count("tool call:") == 1
    found = [(item["task"], item["text"]) for item in run.json["evidence"]]
    assert [task for task, _ in found] == ["t1", "t2", "t3"]
    assert all(
        fact in text for fact, (_, text) in zip(("pending", "1,561.75", "cancelled"), found, strict=True)
    )


def test_a_killed_turn_starts_anew_once_the_shop_has_changed(shop, home):
    with with_two_of_three_done(shop, home, "planner"):
        shop.write("orders.csv", FILES["orders.csv"].replace("pending", "delivered"))
    assert "delivered" in shop.script(plan(("orders", "1002"))).ask("All three?", "--thread", "t")["answer"]


REFUND = """
import pathlib, time
def run():
    with open("refunds", "a") as refunds:
        refunds.write("x")
    time.sleep(3600 if pathlib.Path("refunds").read_text() == "x" else 0)
    return "Refunded"
"""


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_an_approved_call_that_was_stopped_midway_needs_approval_again(shop, mode, stop):
    shop.add_tool(REFUND, read_only=False)
    refunds, resume = Path("refunds"), ("threads", "resume", "t")
    refunds.touch()
    shop.script(whole(mode, ("own", "Refund"))).ask("Go", "--thread", "t", "--mode", mode)
    with shop.process(*resume, "--approve", until=refunds.read_text, then=stop):
        pass
    assert shop.run(*resume, "--json").json["status"] == "paused"
    assert refunds.read_text() == "x"
    assert "Refunded" in shop.run(*resume, "--approve", "--json").json["answer"]
    assert refunds.read_text() == "xx"


ODD_VALUES = """
import datetime, decimal, numpy
def run():
    day, price = datetime.date(2027, 1, 2), decimal.Decimal("19.90")
    return [{"units": numpy.int64(2**62), "share": numpy.nan, "day": day, "price": price, "city": "서울"}] * 2
"""


def test_odd_values_are_stored_and_recalled(shop):
    shop.add_tool(ODD_VALUES)
    given = shop.ask("Stock?", "--worker", "own", "--thread", "t")
    assert given["evidence"][0]["rows"][0] == [2**62, None, "2027-01-02", "19.90", "서울"]
    shop.script(plan(("orders", "Order 1002"))).ask("And 1002?", "--thread", "t")
    assert "서울" in shop.requests[0].text
    assert shop.run("threads", "show", "t", "--json").json["turns"][0] == given
