"""Two calls that need approval at once, in an order of arrival that a test chooses."""

import asyncio

from graph import execution
from tests.crew import Stub
from workers.worker import Call

BOTH = ("mail", "a"), ("mail", "b")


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
