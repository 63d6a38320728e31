"""What users stored at commit 8e2bc6f opens whole, and goes on.

fixtures/released holds a shop, the state that that commit wrote for it (each database as SQL), and in
shown.json what it printed of the threads. Never make them again with newer code.
"""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from app.settings import Settings
from app.team import Team
from tests.command_line import model
from tests.crew import whole
from tests.reports import change, roles, sections_of, statuses, text_of

RELEASED = Path(__file__).parent / "fixtures" / "released"
SHOWN = json.loads((RELEASED / "shown.json").read_text())
[REPORT] = RELEASED.glob("state/reports/*/files/report.md")


@pytest.fixture
def run(storedesk, tmp_path):
    shop = shutil.copytree(RELEASED / "shop", tmp_path / "shop")
    state = shutil.copytree(RELEASED / "state", Team(Settings.load(shop)).state, dirs_exist_ok=True)
    for dump in list(state.rglob("*.sql")):
        with closing(sqlite3.connect(dump.with_suffix(".sqlite"))) as database:
            database.executescript("PRAGMA synchronous = OFF;" + dump.read_text())
        dump.unlink()
    storedesk("trust", shop)
    return lambda *arguments: storedesk(*arguments, "--shop", shop, "--json")


def as_far_as(old, new):
    """`new` without the keys that have been added since."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_far_as(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new))
    return new


def test_threads_and_notes_are_listed(run):
    threads = run("threads").json["threads"]
    assert (len(threads), sum(thread["unfinished"] for thread in threads)) == (8, 6)
    assert run("notes").json["notes"] == ["we close on Mondays"]


def test_the_shops_own_field_and_joins_hold(run):
    assert run("query", "SELECT sum(Revenue) FROM shop").json["rows"] == [[180]]


def test_a_thread_opens_whole_and_takes_a_follow_up(run, mode):
    old = SHOWN[mode]
    with model([whole(mode, ("orders", "Order 4"))]) as endpoint:
        answer = run("ask", "And order 4?", "--thread", mode, "--mode", mode).json
    assert "refunded" in answer["answer"] and answer["turn"] == len(old["turns"]) + 1
    assert old["turns"][-1]["question"] in endpoint.requests[0].text
    *earlier, last = run("threads", "show", mode).json["turns"]
    assert as_far_as(old["turns"], earlier) == old["turns"] and last == answer


@pytest.mark.parametrize(("thread", "text"), [("plan", "Order 3"), ("call", "Sent")])
def test_a_paused_turn_takes_its_approval(run, mode, thread, text):
    with model():
        answer = run("threads", "resume", f"{mode}-{thread}", "--approve").json
    assert answer["status"] == "answered" and text in answer["answer"]


def test_of_two_waiting_calls_none_runs_unseen(run, mode):
    """That commit did not note which it had shown: "a" with the planner, and here "b" with the supervisor."""
    resume = ("threads", "resume", f"{mode}-calls")
    with model():
        assert "Resume it without one" in run(*resume, "--approve").stderr and not Path("sent").exists()
        assert run(*resume).json["pause"]["calls"][0]["arguments"] == {"task": "a"}
        assert run(*resume, "--approve").json["pause"]["calls"][0]["arguments"] == {"task": "b"}
    assert Path("sent").read_text() == "a"


def test_a_report_opens_whole_and_takes_a_change(run):
    job = run("jobs", "show", "review").json
    assert text_of(job) == REPORT.read_text() and set(statuses(job).values()) == {"completed"}
    stock = sections_of(job)["Stock"]
    with model(roles(Change=change("remove", 1))):
        changed = sections_of(run("report", "We can do without the takings", "--thread", "review").json)
    assert "Revenue" not in changed and changed["Stock"] == stock
    assert text_of(run("report", "/undo", "--thread", "review").json) == REPORT.read_text()
    with model(lambda request: "restock" if request.user.endswith("Stock") else "show sales"):
        os.environ["STOREDESK_GUIDED"] = "1"  # it reads the old report's headings as requests
        job = run("report", "/scope during nov 2026 ; add show orders", "--thread", "review").json
    rescoped = sections_of(job)
    assert "in November 2026 were 10.00" in rescoped["Revenue"] and "Orders" in rescoped
