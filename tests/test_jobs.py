"""Jobs in processes of their own: started, watched, instructed, cancelled, killed and resumed."""

import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from app.settings import Settings
from app.store.jobs import Jobs
from tests.command_line import MAIN, model
from tests.endpoint import HANG, Fault
from tests.reports import REVENUE, asked, change, roles, sections_of, small_shop, statuses, text_of, todo
from tests.waiting import wait_until

SQL = {
    "Apples": REVENUE,
    "Berries": "SELECT sum(stock) FROM products",
    "Cherries": "SELECT count(*) FROM orders",
}
TODOS = [todo(f"t{n}", name, name) for n, name in enumerate(SQL, 1)]
HALF_DONE = {"t1": "completed", "t2": "in_progress", "t3": "completed"}


class Analyst:
    """Gives `trouble` for the second task, until that is taken away."""

    def __init__(self, trouble):
        self.trouble, self.tasks = trouble, []

    def __call__(self, request):
        [name] = [name for name in SQL if name in request.user]
        self.tasks.append(name)
        return self.trouble if self.trouble and name == "Berries" else {"sql": SQL[name]}


@pytest.fixture
def shop(tmp_path):
    return small_shop(tmp_path)


@pytest.fixture
def jobs(storedesk, shop):
    return lambda *arguments: storedesk("jobs", *arguments, "--shop", shop, "--json")


def test_a_killed_job_resumes_without_redoing_finished_tasks(jobs, shop, home):
    analyst = Analyst(HANG)

    def saved_results():
        [file] = home.glob("shops/*/reports/*/graph/*.sqlite")
        with closing(sqlite3.connect(file)) as saved:
            return saved.execute(
                "SELECT count(*) FROM writes WHERE channel = 'outcomes' AND length(value) > 9"
            ).fetchone()[0]

    with model(roles(*TODOS, Query=analyst)) as endpoint:
        process = subprocess.Popen([*MAIN, "report", "Fruit", "--shop", shop, "--thread", "j"])
        try:
            wait_until(lambda: len(analyst.tasks) == 3 and saved_results() == 2)
            assert statuses(jobs("show", "j").json) == HALF_DONE
        finally:
            process.kill()
            process.wait()
        assert jobs("show", "j").json["status"] == "interrupted"
        analyst.trouble = None
        sections = sections_of(jobs("resume", "j").json)
    assert sorted(analyst.tasks) == ["Apples", "Berries", "Berries", "Cherries"]
    assert len(asked(endpoint, "plan")) == 1
    assert "180.00" in sections["Apples"] and " 53" in sections["Berries"] and " 6" in sections["Cherries"]


def test_a_background_job_is_listed_instructed_cancelled_and_resumed(storedesk, jobs, shop):
    analyst = Analyst(HANG)
    with model(roles(*TODOS, Query=analyst, Change=change("remove", 1))):
        id_ = storedesk("report", "Fruit", "--shop", shop, "--background").stdout.strip()
        try:
            wait_until(lambda: statuses(jobs("show", id_).json) == HALF_DONE)
            assert [(job["id"], job["status"]) for job in jobs().json["jobs"]] == [(id_, "running")]
            assert "▸ Berries" in storedesk("jobs", "show", id_, "--shop", shop).stdout
            assert "is running" in jobs("delete", id_).stderr and "is running" in jobs("resume", id_).stderr
            waiting = jobs("instruct", id_, "Remove the first section").json["waiting"]
            assert waiting == ["Fruit", "Remove the first section"]
        finally:
            assert jobs("cancel", id_).json["status"] == "cancelled"
        analyst.trouble = None
        jobs("resume", id_, "--background")
        wait_until(lambda: jobs("show", id_).json["status"] not in ("queued", "running"))
    assert list(sections_of(jobs("show", id_).json))[:2] == ["Berries", "Cherries"]
    assert analyst.tasks.count("Apples") == 1


@pytest.mark.parametrize("next_step", [("instruct", "j", '/rename "Kept"'), ("discard", "j")])
def test_a_cancelled_change_never_runs(storedesk, jobs, shop, next_step):
    storedesk("report", "/show sales by product ; restock", "--shop", shop, "--thread", "j")
    Jobs(Settings.load(shop)).submit('/remove "stock"', "j")
    assert jobs("cancel", "j").json["status"] == "cancelled"
    jobs(*next_step)
    wait_until(lambda: jobs("show", "j").json["status"] not in ("queued", "running"))
    job = jobs("show", "j").json
    assert "Stock" in sections_of(job) and not job["waiting"]
    assert (job["title"] == "Kept") == (next_step[0] == "instruct")


def test_a_refused_key_fails_the_job_until_it_is_mended(storedesk, jobs, shop):
    analyst = Analyst(Fault(401, delay=1))
    with model(roles(*TODOS, Query=analyst)):
        run = storedesk("report", "Fruit", "--shop", shop, "--thread", "j")
        assert run.code == 1 and "jobs resume j" in run.stderr and "Traceback" not in run.stderr
        assert jobs("show", "j").json["status"] == "failed"
        analyst.trouble = None
        assert " 53" in text_of(jobs("resume", "j").json)


def test_a_finished_job_is_private_versioned_and_can_be_deleted(storedesk, jobs, shop):
    with model(roles(todo("t1", "Sales", REVENUE))):
        run = storedesk("report", "Sales", "--shop", shop, "--thread", "../j")
    assert "180.00" in run.stdout and "✓ analyst" in run.stderr
    folder = Path(jobs("show", "../j").json["markdown"]).parent.parent
    assert not any(path.stat().st_mode & 0o077 for path in folder.rglob("*"))
    assert "nothing to cancel" in jobs("cancel", "../j").stderr

    record = json.loads((folder / "job.json").read_text())
    (folder / "job.json").write_text(json.dumps(record | {"format": record["format"] + 1}))
    assert "newer Storedesk" in jobs("show", "../j").stderr
    assert jobs("delete", "../j").code == 0 and not folder.exists()


def test_bad_input_gets_one_message(storedesk, jobs, shop):
    assert "no job 'nope'" in jobs("show", "nope").stderr
    assert "is empty" in storedesk("report", " ", "--shop", shop).stderr
    assert "limit is 4,000" in storedesk("report", "x" * 4001, "--shop", shop).stderr
    assert jobs().json == {"jobs": []}
