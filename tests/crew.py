"""A Team on a scripted endpoint, with workers whose behaviour a test chooses."""

import asyncio
import inspect
from contextlib import asynccontextmanager

import pytest
from langchain_core.tools import StructuredTool

from app.settings import Settings
from app.team import Team
from tests.command_line import plan
from tests.endpoint import KEY, Endpoint
from tools.evidence import Evidence
from workers.worker import Call, Claim, Report, Worker


def fact(text, kind="value", **more):
    return Evidence(**{"kind": kind, "source": "orders.csv", "text": text} | more)


def passage(text):
    return fact(text, "passage", source="returns.md > Returns")


def step(*transfers, finish=False, **more):
    calls = [{"name": f"transfer_to_{w}", "task": t, "needs": needs} for w, t, *needs in transfers]
    return {"calls": calls + [{"name": "finish"}] * finish} | more


@pytest.fixture(params=["planner", "supervisor"])
def mode(request):
    return request.param


def whole(mode, *tasks):
    """The reply with which either graph gives out these tasks and no more."""
    return plan(*tasks) if mode == "planner" else step(*tasks, finish=True)


async def a_call_that_writes(worker, brief):
    """As a Stub's `choose`, it makes each task wait for approval."""
    return [Call(tool="change", arguments={})]


class Stub:
    """A worker that gives `result`: text, evidence, a report, an error, or a function of the brief."""

    def __init__(self, result=lambda brief: f"Found {brief.task}.", claim=None, **options):
        self.result, self.briefs = result, []
        self.options = options | ({"claim": lambda _: Claim(claim)} if claim else {})

    def hired(self, name, chat):
        async def look(number: int):
            """Look something up."""
            result = self.result(self.briefs[number]) if callable(self.result) else self.result
            result = await result if inspect.isawaitable(result) else result
            if isinstance(result, Exception):
                raise result
            return [fact(result)] if isinstance(result, str) else result

        async def work(worker, brief):
            self.briefs.append(brief)
            found = await worker.tool.ainvoke({"number": len(self.briefs) - 1})
            return found if isinstance(found, Report) else Report(status="done", evidence=found)

        tool = StructuredTool.from_function(coroutine=look, name=f"{name}_tool")
        return Worker(name, f"Knows about {name}.", tool, chat, work, **self.options)


class Desk:
    """Each call opens a new Team on the same home, as a new process would."""

    def __init__(self, folder, script=(), workers=None, guided=False, **options):
        self.endpoint = Endpoint(script)
        self.workers = workers or {name: Stub() for name in ("orders", "analyst", "policy", "web")}
        self.home, self.shop, self.guided, self.options = folder / "home", folder / "shop", guided, options
        if not self.shop.exists():
            self.shop.mkdir()
            (self.shop / "orders.csv").write_text("order_id,total\n1001,10.50\n1002,20.00\n")

    @asynccontextmanager
    async def team(self):
        endpoint = {"model": "openai:scripted", "openai_base_url": self.endpoint.url, "openai_api_key": KEY}
        settings = Settings(shop=self.shop, home=self.home, guided=self.guided, **endpoint)
        async with Team(settings, **self.options) as team:
            chat = team.chat("planner")
            team.workers = {name: stub.hired(name, chat) for name, stub in self.workers.items()}
            yield team

    def run(self, use):
        async def main():
            async with asyncio.timeout(120), self.team() as team:
                return await use(team)

        return asyncio.run(main())

    def ask(self, question="What happened?", thread=None, **options):
        return self.run(lambda team: team.ask(question, thread, **options))

    def events(self, question="What happened?", **options):
        async def collect(team):
            return [event async for event in team.stream(question, **options)]

        return self.run(collect)

    def resume(self, thread, decision=None):
        async def last(team):
            return [event async for event in team.resume(thread, decision)][-1].answer

        return self.run(last)


@pytest.fixture
def desk(tmp_path):
    """`desk(reply, ...)` or `desk(function)`."""
    opened = []

    def open_desk(*replies, **options):
        script = replies[0] if replies and callable(replies[0]) else replies
        opened.append(Desk(tmp_path, script, **options))
        return opened[-1]

    yield open_desk
    for each in opened:
        each.endpoint.close()


def statuses(answer):
    return [task.status for task in answer.tasks]
