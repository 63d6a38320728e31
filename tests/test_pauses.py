"""A decision reaches the very plan or call that was shown, once."""

import asyncio
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from playwright.sync_api import expect

from app.team import answer_of
from app.threads import MemoryThreads
from graph import execution
from graph.errors import RequestError, StalePauseError
from graph.events import Decision
from tests.browser import ask, press
from tests.command_line import plan
from tests.crew import Stub, a_call_that_writes, whole
from tests.served import Gate
from tests.waiting import wait_until
from workers.worker import Call

APPROVE = Decision(action="approve")
BOTH = ("mail", "a"), ("mail", "b")


def approving(pause):
    return Decision(action="approve", pause=pause.id)


def mailer(monkeypatch, first="a", **options):
    """A worker whose task `first` has reached its pause before the other goes on to its own, in every run."""
    choose, approved, arrived = execution._choose, execution.approved, {}

    def in_this_run():
        return arrived.setdefault(asyncio.get_running_loop(), asyncio.Event())

    async def held_back(worker, brief, *more):
        chosen = await choose(worker, brief, *more)
        if brief.task != first and first not in decided:
            await in_this_run().wait()
            await asyncio.sleep(0.05)  # for the other's interrupt to be on the stream
        return chosen

    def noted(task, calls):
        in_this_run().set()
        answer = approved(task, calls)
        decided.add(task.task)
        return answer

    async def send(worker, brief):
        return [Call(tool="send", arguments={"to": brief.task})]

    decided = set()
    monkeypatch.setattr(execution, "_choose", held_back)
    monkeypatch.setattr(execution, "approved", noted)
    return Stub(choose=send, **options)


def sent(mail):
    return [call.arguments["to"] for brief in mail.briefs for call in brief.calls]


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("first", ["a", "b"])
def test_the_call_that_was_shown_runs_whichever_arrived_first(desk, mode, monkeypatch, first, named):
    mail = mailer(monkeypatch, first)
    shop = desk(whole(mode, *BOTH), "", workers={"mail": mail})
    answer, shown = shop.ask(thread="t", mode=mode), []
    while pause := answer.pause:
        assert shop.resume("t").pause == pause  # a second person looks
        shown.append(pause.calls[0].arguments["to"])
        answer = shop.resume("t", approving(pause) if named else APPROVE)
        assert sent(mail) == shown
    assert shown == ["a", "b"]


@pytest.mark.parametrize("first", ["a", "b"])
def test_a_decide_function_answers_the_call_that_it_was_given(desk, mode, monkeypatch, first):
    async def only_b(pause):
        return Decision(action="approve" if pause.calls[0].arguments["to"] == "b" else "reject")

    mail = mailer(monkeypatch, first)
    desk(whole(mode, *BOTH), "", workers={"mail": mail}).ask(mode=mode, decide=only_b)
    assert sent(mail) == ["b"]


@pytest.mark.parametrize("store", [dict, lambda: {"threads": MemoryThreads()}], ids=["sqlite", "memory"])
def test_the_second_decision_on_one_pause_is_refused(desk, mode, monkeypatch, store):
    mail = mailer(monkeypatch)
    shop = desk(whole(mode, *BOTH), "", workers={"mail": mail}, **store())
    first = shop.ask(thread="t", mode=mode).pause
    second = shop.resume("t", approving(first)).pause
    for late in (
        approving(first),
        Decision(action="reject", pause=first.id),
        Decision(action="approve", pause=""),
    ):
        with pytest.raises(StalePauseError):
            shop.resume("t", late)
    assert sent(mail) == ["a"]
    assert shop.resume("t", approving(second)).status == "answered"
    with pytest.raises(StalePauseError):
        shop.resume("t", approving(second))
    assert sent(mail) == ["a", "b"]


def test_a_decision_on_a_dropped_plan_does_not_run_the_next(desk, mode):
    shop = desk(whole(mode, ("orders", "a")), whole(mode, ("orders", "b")))
    dropped = shop.ask("First?", "t", mode=mode, review_plan=True).pause
    shop.ask("Second?", "t", mode=mode, review_plan=True)
    with pytest.raises(StalePauseError):
        shop.resume("t", approving(dropped))
    assert not shop.workers["orders"].briefs


async def stopped_at(gate, events):
    turn, before = asyncio.create_task(answer_of(events)), gate.waiting
    while gate.waiting == before:
        await asyncio.sleep(0.01)
    await asyncio.sleep(0.2)  # for any other task to reach its pause
    turn.cancel()
    await asyncio.wait([turn])


def test_an_approval_is_spent_even_if_its_call_was_stopped(desk, mode):
    gate = Gate()
    mail = Stub(gate, choose=a_call_that_writes)
    shop = desk(whole(mode, ("mail", "a")), workers={"mail": mail})
    pause, spent = shop.ask(thread="t", mode=mode).pause, []
    for _ in range(2):
        spent.append(approving(pause))
        shop.run(lambda team: stopped_at(gate, team.resume("t", spent[-1])))
        with pytest.raises(RequestError, match="not waiting"):
            shop.resume("t", APPROVE)
        pause = shop.resume("t").pause
        for decision in spent:
            with pytest.raises(StalePauseError):
                shop.resume("t", decision)
    gate.opened = True
    assert shop.resume("t", approving(pause)).status == "answered"
    assert len(mail.briefs) == 3


def test_a_call_that_was_never_shown_cannot_be_approved(desk, mode):
    gate = Gate()
    workers = {"mail": Stub(choose=a_call_that_writes), "orders": Stub(gate)}
    shop = desk(whole(mode, ("mail", "a"), ("orders", "b")), workers=workers)
    shop.run(lambda team: stopped_at(gate, team.stream("Go", "t", mode)))
    with pytest.raises(RequestError, match="not waiting"):
        shop.resume("t", APPROVE)
    assert not workers["mail"].briefs


def test_the_command_that_a_pause_prints_works_once(shop, mode):
    shop.add_tool("def run(task):\n    open('sent', 'a').write(task)\n    return 'Sent'", read_only=False)
    shop.script(whole(mode, ("own", "a"), ("own", "b")))
    printed = shop.run("ask", "Go", "--thread", "t", "--mode", mode).stdout
    command = re.search("`storedesk (.*)`", printed)[1].split()
    assert '"a"' in printed and '"b"' in shop.run(*command, "--approve").stdout
    again = shop.run(*command, "--approve")
    assert again.code == 1 and "no longer waiting" in again.stderr
    assert "--pause goes with" in shop.run(*command).stderr
    assert Path("sent").read_text() == "a"


@pytest.mark.parametrize("named", [True, False])
def test_two_approvals_at_once_over_http_run_one_call(desk, serve, mode, monkeypatch, named):
    gate = Gate()
    mail = mailer(monkeypatch, result=gate)
    server = serve(desk(whole(mode, *BOTH), workers={"mail": mail}).team)
    pause = server.ask(thread="t", mode=mode).json()["pause"]

    def approve(**more):
        return server.http.post("/api/resume", json={"thread": "t", "decision": {"action": "approve"} | more})

    assert approve(pause_id=pause["id"]).status_code == 422
    name = {"pause": pause["id"]} if named else {}
    with ThreadPoolExecutor() as people:
        one = people.submit(approve, **name)
        wait_until(lambda: gate.waiting)
        other = people.submit(approve, **name)
        time.sleep(0.3)  # it arrives while the first call runs
        gate.opened = True
    assert (one.result().status_code, other.result().status_code, sent(mail)) == (200, 409, ["a"])


def test_two_people_on_the_page(desk, serve, visit, mode, monkeypatch):
    mail = mailer(monkeypatch, "b")
    server = serve(desk(whole(mode, *BOTH), "", workers={"mail": mail}).team)
    one = visit(server)
    one.get_by_label("Mode").select_option(mode)
    ask(one)
    expect(one.locator(".approval pre")).to_contain_text('"to": "a"')
    other = visit(server, "#" + one.url.partition("#")[2])
    press(other, "Continue")
    for to, done in (("a", ["a"]), ("b", ["a", "b"])):
        for page in (one, other):
            expect(page.locator(".approval pre")).to_contain_text(f'"to": "{to}"')
        press(one, "Allow")
        expect(one.locator(".approval, .card footer")).to_be_visible()
        press(other, "Allow")
        expect(other.get_by_text("your decision changed nothing").first).to_be_visible()
        assert sent(mail) == done
        press(other, "Show the latest")
    expect(other.locator(".card:has(footer) .prose")).to_contain_text("Found b.")


def test_a_double_click_allows_one_call(desk, serve, visit, monkeypatch):
    mail = mailer(monkeypatch)
    page = visit(serve(desk(plan(*BOTH), "", workers={"mail": mail}).team))
    ask(page)
    press(page, "Allow")
    expect(page.locator(".approval pre")).to_contain_text('"to": "b"')
    page.get_by_role("button", name="Allow").dispatch_event("click", {"detail": 2})
    press(page, "Reject")
    expect(page.locator(".card footer")).to_be_visible()
    assert sent(mail) == ["a"]
