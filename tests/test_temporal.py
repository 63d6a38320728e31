"""Servers in front, workers behind, and real PostgreSQL and Temporal between them."""

import asyncio
import json
import os
import signal
import sqlite3
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count
from pathlib import Path

import httpx2
import pytest

from app.cluster import team_for
from app.settings import Settings
from graph.errors import ClusterError, StalePauseError
from graph.events import Decision
from tests.cluster import address_of, storedesk_process
from tests.command_line import ROOT, make_shop, plan
from tests.crew import step
from tests.endpoint import Endpoint, Fault
from tests.waiting import wait_until

pytestmark = pytest.mark.cluster

SHOP = {"shop.toml": 'name = "On workers"'}
MAIL = {
    "shop.toml": SHOP["shop.toml"] + '\n[workers.mail]\ndescription = "Sends mail."\ntool = "mail.py:send"',
    "mail.py": "def send(text: str, copies: int):\n    return open('../sent', 'a').write(text + ';')",
}
TOTALS = {"France": "139.75", "Spain": "80.25"}


class Model:
    """A question lists its tasks, as in "France first, Spain first". Each is a call that can be held."""

    def __init__(self):
        self.calls = Counter()
        self.held, self._gates = {}, {}  # by task: the worker whose call waits, and what lets it go

    @contextmanager
    def holding(self, task):
        """Only the task's first call waits."""
        gate = self._gates[task] = threading.Event()
        try:
            yield gate
        finally:
            gate.set()

    def __call__(self, request):
        if request.schema_name in ("Query", "ToolCalls"):
            return self._work(request.user.rpartition("Task: ")[2], request)
        if request.schema_name in (None, "Review"):
            return "{}" if request.schema_name else "Here they are."
        question = request.user.rpartition("Question: ")[2].splitlines()[0]
        if request.schema_name == "Outline" and "todos have run" in request.system:
            return {"todos": []}
        self.calls[f"plan {question}"] += 1
        if question == "refused":
            return Fault(401)
        tasks = [("mail" if task.startswith("Mail") else "analyst", task) for task in question.split(", ")]
        if request.schema_name == "Outline":
            return {"todos": [todo | {"section": "Sales"} for todo in plan(*tasks)["tasks"]]}
        return plan(*tasks) if request.schema_name == "Plan" else step(*tasks, finish=True)

    def _work(self, task, request):
        self.calls[task] += 1
        if gate := self._gates.pop(task, None):
            self.held[task] = request.headers["authorization"].removeprefix("Bearer ")
            gate.wait(120)
        if request.schema_name == "ToolCalls":
            return {"calls": [{"text": task, "copies": 1}]}
        return {"sql": f"SELECT sum(total) FROM orders WHERE country = '{task.split()[0]}'"}


class Cluster:
    """Each process has its own home and its own copy of the shop. A worker's model key is its name."""

    def __init__(self, folder, settings, model, stack):
        self.settings, self.model, self.workers = settings, model, {}
        self._folder, self._stack, self._numbers = folder, stack, count()
        servers = [self._start(f"server{n}", "serve", "--port", 0) for n in (1, 2)]
        self.staff()
        self.front, self.other = (
            stack.enter_context(httpx2.Client(base_url=address_of(server), timeout=120, trust_env=False))
            for server in servers
        )

    def staff(self):
        """Bring the workers back up to two."""
        self.workers = {name: worker for name, worker in self.workers.items() if worker.child.poll() is None}
        while len(self.workers) < 2:
            name = f"worker{next(self._numbers)}"
            self.workers[name] = self._start(name, "worker")
        for worker in self.workers.values():
            worker.said("Working for")

    def worker_on(self, task):
        return self.workers[wait_until(lambda: self.model.held.get(task))]

    def sent(self, word):
        log = self._folder / "sent"
        return [text for text in log.read_text().split(";") if word in text] if log.exists() else []

    def _start(self, name, *command):
        shop = make_shop(self._folder / f"{name}-shop", MAIL)
        with storedesk_process(self._folder / name, {}, "trust", shop) as trusting:
            assert trusting.child.wait(120) == 0
        settings = self.settings | {"OPENAI_API_KEY": name}
        return self._stack.enter_context(
            storedesk_process(self._folder / name, settings, *command, "--shop", shop)
        )


@pytest.fixture(scope="module")
def running(database, temporal, tmp_path_factory):
    model = Model()
    with Endpoint(model) as endpoint, ExitStack() as stack:
        shared = {"STOREDESK_DATABASE": database, "STOREDESK_TEMPORAL": temporal}
        shared["STOREDESK_SHARED"] = str(tmp_path_factory.mktemp("shared"))
        settings = endpoint.env | shared | {"STOREDESK_EMBEDDINGS": "openai:words"}
        yield Cluster(tmp_path_factory.mktemp("cluster"), settings, model, stack)


@pytest.fixture
def cluster(running):
    running.staff()
    return running


@contextmanager
def streamed(client, route="ask", **body):
    with client.stream("POST", f"/api/{route}", json=body | {"stream": True}) as response:
        assert response.status_code == 200
        yield (json.loads(line[5:]) for line in response.iter_lines() if line.startswith("data:"))


def until(events, kind):
    seen = []
    while not seen or seen[-1]["type"] != kind:
        seen.append(next(events))
    return seen


def ask(client, question, thread=None, **more):
    return client.post("/api/ask", json={"question": question, "thread": thread, **more})


def turns_of(client, thread):
    return client.get(f"/api/threads/{thread}").json()["turns"]


def saved_tasks(postgres, text):
    written = "SELECT 1 FROM storedesk.checkpoint_writes WHERE encode(blob, 'escape') LIKE"
    return postgres.execute(f"""{written} '%"task":"{text}"%"status":"done"%'""")


def saved_todos(shared, text):
    def saved(path):
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(path)) as checkpoints:
            query = "SELECT 1 FROM writes WHERE channel = 'outcomes' AND instr(CAST(value AS TEXT), ?)"
            return checkpoints.execute(query, [text]).fetchall()

    return any(map(saved, Path(shared).rglob("*.sqlite")))


def assert_has_both_totals(answer):
    assert answer["status"] == "answered"
    assert all(total in answer["answer"] for total in TOTALS.values())


@pytest.mark.parametrize("mode", ["planner", "supervisor"])
def test_when_a_worker_is_killed_the_other_finishes_its_turn(cluster, postgres, mode):
    quick, slow = f"France {mode}", f"Spain {mode}"
    question = f"{quick}, {slow}"
    with (
        cluster.model.holding(slow),
        streamed(cluster.front, question=question, thread=mode, mode=mode) as events,
    ):
        seen = until(events, "task_finished")
        wait_until(lambda: saved_tasks(postgres, quick))
        cluster.worker_on(slow).kill()
        seen += events
    assert_has_both_totals(seen[-1]["answer"])
    assert [cluster.model.calls[call] for call in (f"plan {question}", quick, slow)] == [1, 1, 2]
    kinds = Counter(event["type"] for event in seen)
    assert kinds == {"planned": 1, "task_started": 2, "task_finished": 2, "answer_text": 1, "finished": 1}
    assert turns_of(cluster.other, mode) == [seen[-1]["answer"]]


def job_when(client, job, reached):
    return wait_until(lambda: reached(found := client.get(f"/api/jobs/{job}").json()) and found)


def has_ended(job):
    return job["status"] not in ("queued", "running")


def test_when_a_worker_is_killed_the_other_finishes_its_job(cluster):
    request = "France job, Spain job"
    with cluster.model.holding("Spain job"):
        job = cluster.front.post("/api/jobs", json={"request": request}).json()["id"]
        wait_until(lambda: saved_todos(cluster.settings["STOREDESK_SHARED"], "France job"))
        cluster.worker_on("Spain job").kill()
        assert job_when(cluster.other, job, has_ended)["status"] == "done"
    report = cluster.other.get(f"/api/jobs/{job}/files/report.md").text
    assert all(total in report for total in TOTALS.values())
    assert [cluster.model.calls[call] for call in (f"plan {request}", "France job", "Spain job")] == [1, 1, 2]


def test_a_job_is_cancelled_and_resumed_through_any_server(cluster):
    with cluster.model.holding("Spain cancelled"):
        job = cluster.front.post("/api/jobs", json={"request": "Spain cancelled"}).json()["id"]
        cluster.worker_on("Spain cancelled")
        cluster.other.post(f"/api/jobs/{job}/cancel")
        assert job_when(cluster.front, job, has_ended)["status"] == "cancelled"
        cluster.other.post(f"/api/jobs/{job}/resume")
        assert job_when(cluster.front, job, has_ended)["status"] == "done"


def test_a_frozen_worker_is_replaced_and_changes_nothing_when_it_wakes(cluster):
    paused = ask(cluster.front, "France frozen, Spain frozen", "frozen", review_plan=True).json()
    assert paused["status"] == "paused"
    approval = {"thread": "frozen", "decision": {"action": "approve"}}
    with cluster.model.holding("Spain frozen"), streamed(cluster.other, "resume", **approval) as events:
        frozen = cluster.worker_on("Spain frozen").child
        frozen.send_signal(signal.SIGSTOP)
        try:
            first = list(events)[-1]["answer"]
            second = ask(cluster.front, "Spain later", "frozen").json()
        finally:
            frozen.send_signal(signal.SIGCONT)
    assert_has_both_totals(first)
    frozen.terminate()  # it ends once it has dealt with the turn that it still thinks it has
    assert frozen.wait(120) == 0
    third = ask(cluster.front, "France later", "frozen").json()
    assert turns_of(cluster.other, "frozen") == [first, second, third]
    assert third["turn"] == 3


def test_a_busy_thread_is_refused_by_every_server_and_leaving_stops_the_turn(cluster, postgres):
    with cluster.model.holding("Spain left"):
        with streamed(cluster.front, question="France left, Spain left", thread="left") as events:
            until(events, "task_finished")
            wait_until(lambda: saved_tasks(postgres, "France left"))
            cluster.worker_on("Spain left")
            assert ask(cluster.other, "France meanwhile", "left").status_code == 409
            assert cluster.other.delete("/api/threads/left").status_code == 409
        wait_until(lambda: not postgres.execute("SELECT 1 FROM storedesk.runs"))
        assert turns_of(cluster.other, "left") == []
        assert_has_both_totals(cluster.other.post("/api/resume", json={"thread": "left"}).json())
    assert (cluster.model.calls["France left"], cluster.model.calls["France meanwhile"]) == (1, 0)


def test_a_plan_shown_by_one_server_is_edited_through_another(cluster):
    pause = ask(cluster.front, "France shown", "review", review_plan=True).json()["pause"]

    def edit(**change):
        decision = {"action": "edit", "tasks": [pause["tasks"][0] | change]}
        return cluster.other.post("/api/resume", json={"thread": "review", "decision": decision})

    refusal = edit(worker="nobody")
    assert refusal.status_code == 422
    assert "there is no worker 'nobody'" in refusal.json()["error"]["message"]
    assert TOTALS["Spain"] in edit(task="Spain edited").json()["answer"]
    assert cluster.model.calls["France shown"] == 0


@pytest.mark.parametrize("late", ["a", "b"])
@pytest.mark.parametrize("mode", ["planner", "supervisor"])
def test_a_decision_through_any_server_runs_the_call_that_was_shown_once(cluster, mode, late):
    thread = f"{mode}-{late}"
    a, b = (f"Mail {thread} {to}" for to in "ab")
    held, early = (a, b) if late == "a" else (b, a)
    with (
        cluster.model.holding(held) as gate,
        streamed(cluster.front, question=f"{a}, {b}", thread=thread, mode=mode) as events,
    ):
        wait_until(lambda: cluster.model.calls[early])
        time.sleep(0.5)  # for it to reach its pause
        gate.set()
        pause = list(events)[-1]["answer"]["pause"]

    def approve(server, **named):
        return server.post("/api/resume", json={"thread": thread, "decision": {"action": "approve"} | named})

    assert pause["calls"][0]["arguments"]["text"] == a
    assert cluster.other.post("/api/resume", json={"thread": thread}).json()["pause"] == pause
    assert approve(cluster.other, pause=pause["id"]).json()["pause"]["calls"][0]["arguments"]["text"] == b
    assert approve(cluster.front, pause=pause["id"]).status_code == 409
    assert cluster.sent(thread) == [a]
    assert approve(cluster.front).json()["status"] == "answered"
    assert cluster.sent(thread) == [a, b]


def test_a_slow_decide_function_does_not_answer_the_next_pause(cluster, tmp_path):
    async def overtaken(pause):
        cluster.other.post("/api/resume", json={"thread": "slow", "decision": {"action": "reject"}})
        return Decision(action="approve")

    async def main():
        async with remote_team(cluster.settings, make_shop(tmp_path, SHOP)) as team:
            await team.ask("Mail slow a, Mail slow b", "slow", decide=overtaken)

    with pytest.raises(StalePauseError):
        asyncio.run(main())
    assert not cluster.sent("slow")


def test_a_models_error_keeps_its_kind_and_is_not_tried_again(cluster):
    refusal = ask(cluster.front, "refused")
    assert refusal.status_code == 502
    assert "OPENAI_API_KEY" in refusal.json()["error"]["message"]
    assert cluster.model.calls["plan refused"] == 1


def remote_team(settings, shop):
    os.environ.update(settings)
    return team_for(Settings.load(shop))


def test_a_one_off_turn_takes_its_callers_decision_and_leaves_nothing(cluster, postgres, tmp_path):
    async def approve(pause):
        return Decision(action="approve")

    async def main():
        async with remote_team(cluster.settings, make_shop(tmp_path, SHOP)) as team:
            events = [event async for event in team.stream("Spain once", review_plan=True, decide=approve)]
            started = [w async for w in team.temporal.client.list_workflows()]
            handles = [team.temporal.client.get_workflow_handle(w.id, run_id=w.run_id) for w in started]
            histories = [await handle.fetch_history() for handle in handles]
            return events, b"".join(event.SerializeToString() for h in histories for event in h.events)

    events, told_to_temporal = asyncio.run(main())
    assert [event.type for event in events][-3:] == ["task_finished", "answer_text", "finished"]
    assert TOTALS["Spain"] in events[-2].text
    assert told_to_temporal and b"Spain" not in told_to_temporal
    assert not postgres.execute("SELECT 1 FROM storedesk.threads WHERE name IS NULL")
    assert not postgres.execute(
        "SELECT 1 FROM storedesk.checkpoints WHERE checkpoint::text LIKE '%Spain once%'"
    )


def test_with_no_worker_for_the_shop_a_question_fails_and_frees_its_thread(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("app.cluster.client.PATIENCE_SECONDS", 0)
    monkeypatch.setattr("app.cluster.client.LOOK_SECONDS", 0.2)
    shop = make_shop(tmp_path, {"shop.toml": 'name = "Unstaffed"'})

    async def main():
        async with remote_team(cluster.settings, shop) as team:
            for _ in range(2):
                with pytest.raises(ClusterError, match="storedesk worker"):
                    await team.ask("France unheard", "t")

    asyncio.run(main())
    assert cluster.model.calls["plan France unheard"] == 0


def test_an_unknown_namespace_is_named(cluster, tmp_path):
    settings = cluster.settings | {"STOREDESK_TEMPORAL_NAMESPACE": "nowhere"}
    shop = make_shop(tmp_path / "shop", SHOP)
    with storedesk_process(tmp_path / "home", settings, "worker", "--shop", shop) as worker:
        assert worker.child.wait(120) == 1
    assert "Can't use Temporal" in worker.output and "nowhere" in worker.output


# As on Windows: no loop takes signal handlers, and the default loop is one that PostgreSQL's driver refuses.
LIKE_WINDOWS = """
import asyncio

def unsupported(*_):
    raise NotImplementedError

asyncio.SelectorEventLoop.add_signal_handler = asyncio.events.new_event_loop = unsupported
from app.cli import main
main()
"""


def test_a_worker_starts_and_stops_with_what_windows_has(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("tests.cluster.MAIN", [sys.executable, "-c", LIKE_WINDOWS])
    settings = cluster.settings | {"PYTHONPATH": str(ROOT)}
    shop = make_shop(tmp_path / "shop", {"shop.toml": 'name = "On Windows"'})
    with storedesk_process(tmp_path / "home", settings, "worker", "--shop", shop) as worker:
        worker.said("Working for")
        worker.child.send_signal(signal.SIGINT)
        assert worker.child.wait(60) == 0, worker.output
