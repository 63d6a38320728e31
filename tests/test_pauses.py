"""A decision reaches the very plan or call that was shown, once."""

import asyncio
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from app.threads import MemoryThreads
from graph.errors import RequestError, StalePauseError
from graph.events import Decision, answer_of
from tests.crew import Stub, a_call_that_writes, whole
from tests.mail import BOTH, mailer, sent
from tests.served import Gate
from tests.waiting import wait_until

APPROVE = Decision(action="approve")


def approving(pause):
    return Decision(action="approve", pause=pause.id)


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
