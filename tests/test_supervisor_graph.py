"""The supervisor graph: transfers, reports, loops and budgets."""

import asyncio

import pytest

from graph.plan import Plan
from graph.state import Budget
from tests.command_line import plan
from tests.crew import Stub, fact, statuses, step
from tests.endpoint import Fault
from workers.worker import Report

FINISH = step(finish=True)


def test_the_next_step_follows_from_the_last_report(desk):
    workers = {"analyst": Stub("The best seller is Chai."), "policy": Stub("Chai keeps for a year.")}
    shop = desk(step(("analyst", "Best?")), step(("policy", "Chai?", "t1")), FINISH, "", workers=workers)
    answer = shop.ask("How long does our best seller keep?", mode="supervisor")
    assert answer.answer == "The best seller is Chai. [e1]\nChai keeps for a year. [e2]"
    assert "The best seller is Chai." in shop.endpoint.requests[1].user
    [brief] = workers["policy"].briefs
    assert (brief.task, brief.inputs[0].text) == ("Chai?", "The best seller is Chai.")
    assert (answer.usage.model_calls, answer.usage.rounds) == (4, 4)


def test_transfers_made_together_run_at_once(desk):
    both = asyncio.Barrier(2)

    async def look(brief):
        await both.wait()
        return [fact(f"Order {brief.task} shipped.", "order")]

    shop = desk(step(("orders", "1001"), ("orders", "1002")), FINISH, workers={"orders": Stub(look)})
    assert shop.ask(mode="supervisor").answer == "Order 1001 shipped. [e1]\nOrder 1002 shipped. [e2]"


def test_finish_beside_a_transfer_saves_a_round(desk):
    assert desk(step(("orders", "a"), finish=True)).ask(mode="supervisor").usage.rounds == 1


def test_a_supervisor_that_never_finishes_runs_out_of_steps(desk):
    shop = desk(*[step(("orders", x)) for x in "abc"], "", budget=Budget(steps=3))
    answer = shop.ask(mode="supervisor")
    assert (answer.status, len(answer.evidence)) == ("partial", 3) and "used up its steps" in answer.answer


def test_an_unknown_transfer_gets_one_repair(desk):
    shop = desk(
        step(("sales", "a")), step(("sales", "a")), step(("sales", "a")), step(("orders", "a")), FINISH
    )
    assert "no worker 'sales'" in shop.ask(mode="supervisor").answer
    assert shop.ask(mode="supervisor").status == "answered"


@pytest.mark.parametrize("replies", [[Fault(401)], ["?", "?"], [step(("sales", "a"))] * 2])
def test_a_failed_later_step_still_shows_the_facts(desk, replies):
    answer = desk(step(("orders", "a")), *replies).ask(mode="supervisor")
    assert answer.status == "partial" and answer.answer.startswith("Found a. [e1]")


def test_small_talk_calls_no_worker(desk):
    answer = desk(step(finish=True, reply="Hello!")).ask("Hi", mode="supervisor")
    assert (answer.status, answer.answer, answer.tasks) == ("answered", "Hello!", [])


def test_a_thread_switches_modes(desk):
    shop = desk(plan(("orders", "a")), step(("orders", "b"), finish=True), plan(("orders", "c")))
    answers = [shop.ask(thread="t", mode=mode) for mode in ("planner", "supervisor", "planner")]
    assert [answer.answer for answer in answers] == [f"Found {x}. [e1]" for x in "abc"]
    assert "Found a." in shop.endpoint.requests[2].text and "Found b." in shop.endpoint.requests[2].text


def test_a_guided_model_transfers_what_the_reports_make_ready(desk, monkeypatch):
    async def read(*_):
        made = Plan(**plan(("orders", "a"), ("analyst", "b"), ("policy", "c", "t1"), ("web", "d", "t2")))
        return {"plan": made.model_dump(), "usage": {}}

    monkeypatch.setattr("graph.supervisor.plan", read)
    workers = {"orders": Stub(), "analyst": Stub(Report(status="empty")), "policy": Stub(), "web": Stub()}
    events = desk(workers=workers, guided=True).events(mode="supervisor")
    assert [[task.id for task in e.tasks] for e in events if e.type == "planned"] == [
        ["t1", "t2"],
        ["t3", "t4"],
    ]
    assert statuses(events[-1].answer) == ["done", "empty", "done", "skipped"]


def test_mermaid_shows_every_route(desk):
    async def drawings(team):
        return team.mermaid("planner"), team.mermaid("supervisor")

    shop = desk()
    planner, supervisor = shop.run(drawings)
    assert "plan -.-> execute" in planner and "execute --> synthesize" in planner
    for name in shop.workers:
        assert f"transfer_to_{name}" in supervisor and f"{name}_worker --> supervisor" in supervisor
    assert "finish" in supervisor
