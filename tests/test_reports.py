"""`storedesk report` with a large model, which plans the todos and writes the prose."""

import json
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from graph.report.schedule import MAX_FAN_OUT
from graph.report.writing import MAX_ROUNDS
from tests.command_line import model
from tests.endpoint import Say, faulting
from tests.reports import (
    REVENUE,
    STOCK,
    asked,
    change,
    faithful,
    roles,
    sections_of,
    small_shop,
    statuses,
    text_of,
    todo,
)

TWO = todo("t1", "Sales", REVENUE), todo("t2", "Stock", STOCK)
MANY = "product_id,product_name,stock,reorder_level\n" + "".join(
    f"P{n},Item {n}x,{n},5\n" for n in range(1, 61)
)


@pytest.fixture
def report(storedesk, tmp_path):
    def run(request="Sales and stock", **files):
        shop = tmp_path / "shop" if (tmp_path / "shop").exists() else small_shop(tmp_path, **files)
        return storedesk("report", request, "--shop", shop, "--thread", "t", "--json").json

    return run


def test_a_report_has_prose_tables_charts_and_queries_that_rerun(report, storedesk, tmp_path):
    with model(roles(*TWO)):
        job = report()
    sections = sections_of(job)
    assert list(sections) == ["Sales", "Stock", "Recommendations", "Sources"]
    assert "180.00" in sections["Sales"] and "| Linen Apron | 1 |" in sections["Stock"]
    assert statuses(job) == {"t1": "completed", "t2": "completed"}
    page = BeautifulSoup(Path(job["html"]).read_text(), "html.parser")
    assert page.img["src"].startswith("data:image/svg+xml;base64,")
    assert all(page.find(id=link["href"][1:]) for link in page.select("a[href]"))
    assert storedesk("query", page.pre.text, "--shop", tmp_path / "shop", "--json").json["rows"] == [[180.0]]


def test_only_evidence_completes_a_todo_and_the_list_is_revised(report):
    nothing = todo("t1", "Sales", "SELECT product_name FROM products WHERE stock > 999")
    waiting = todo("t2", "Sales", STOCK, needs=["t1"])
    with model(roles(nothing, waiting, revise={"todos": [todo("t3", "Sales", REVENUE)]})) as endpoint:
        job = report()
    assert statuses(job) == {"t1": "failed", "t2": "failed", "t3": "completed"}
    assert "No rows match" in text_of(job) and "No rows match" in asked(endpoint, "revise")[0].user


def test_a_reviser_that_always_wants_more_is_stopped(report):
    def more(request):
        n = request.user.count('"status"') + 1
        return {"todos": [todo(f"t{n}", "Sales", f"SELECT {n} + sum(stock) FROM products")]}

    with model(roles(TWO[0], revise=more)):
        assert len(report()["todos"]) == 3


def test_a_bad_plan_gets_one_repair_and_then_a_decline(report):
    with model(roles(todo("t1", "Sales", "x", worker="oracle"))) as endpoint:
        job = report()
    assert job["status"] == "declined" and "oracle" in job["message"] and not job["markdown"]
    assert len(endpoint.requests) == 2


def test_fan_out_is_parallel_and_capped_and_a_large_result_stays_out_of_prompts(report):
    def query(request):
        name = request.user.rpartition("Stock of ")[2].splitlines()[0]
        return Say(
            json.dumps({"sql": f"SELECT stock FROM products WHERE product_name = '{name}'"}), delay=0.3
        )

    each = todo("t2", "Each", "Stock of {row}", for_each="t1")
    with model(roles(todo("t1", "Stock", STOCK), each, Query=query)) as endpoint:
        job = report(products_csv=MANY)
    assert [t["row"] for t in job["todos"][2:]] == [f"Item {n}x" for n in range(1, MAX_FAN_OUT + 1)]
    assert set(statuses(job).values()) == {"completed"} and endpoint.most_at_once > 1
    assert f"first {MAX_FAN_OUT} of 60 rows were looked into" in sections_of(job)["Each"]
    assert "Item 60x" in (Path(job["markdown"]).parent / "results/t1.jsonl").read_text()
    for request in asked(endpoint, "write") + asked(endpoint, "review") + asked(endpoint, "revise"):
        assert "Item 60x" not in request.text
    assert "results/t1.jsonl" in asked(endpoint, "review")[0].user


def test_an_invented_figure_never_reaches_the_file(report):
    with model(roles(TWO[0], write="Revenue was 9,999.00 [e1].")) as endpoint:
        text = text_of(report())
    assert "9,999" not in text and "180.00" in text
    assert len(asked(endpoint, "review")) == MAX_ROUNDS


def test_a_cause_that_the_checker_faults_never_reaches_the_file(report):
    with model(roles(TWO[0], write="Revenue was 180.00 after a recall [e1].")) as endpoint:
        endpoint.checker = faulting("recall")
        text = text_of(report())
    assert "recall" not in text and "180.00" in text


def test_the_reviewers_problem_goes_back_to_the_writer_of_that_section_alone(report):
    reviews = iter([[{"section": 1, "problem": "Name the measure."}], []])

    def write(request):
        return "Takings were 180.00 [e1]." if "Name the measure" in request.user else faithful(request)

    with model(roles(*TWO, write=write, review=lambda _: {"problems": next(reviews)})) as endpoint:
        assert "Takings were 180.00" in text_of(report())
    assert len(asked(endpoint, "write")) == 3 + 1


def test_length_is_counted_and_kept_by_code(report):
    with model(roles(TWO[0], write="Revenue came to 180.00 [e1]. " * 30)) as endpoint:
        job = report("Sales, in at most 40 words")
    assert "It has 120 words, and the limit is 20" in asked(endpoint, "write")[-1].user
    assert text_of(job).count("Revenue came to") * 4 == 40


def test_shortening_edits_one_section_and_keeps_edits_made_by_hand(report):
    long = "Linen Apron has 1 in stock [e2]. Oak Stool has 2 in stock [e2]. Tin Mug has 50 in stock [e2]."

    def write(request):
        if "Section: Stock" not in request.user:
            return faithful(request)
        return "Linen Apron has 1 [e2]." if "Shorten" in request.user else long

    with model(roles(*TWO, write=write, Change=change("shorten", 2))) as endpoint:
        file = Path(report()["markdown"])
        before = file.read_text().replace("## Sales\n", "## Sales\n\nA  *note* by hand.\n")
        file.write_text(before)
        job = report("Shorten the second section")
    assert long in before and text_of(job) == before.replace(long, "Linen Apron has 1 [e2].")
    assert len(asked(endpoint, "plan")) == 1
    assert "by hand" in Path(job["html"]).read_text()
    assert (file.parent / "version-1-report.md").read_text() == before


def test_the_model_reads_a_change(report):
    with model(roles(*TWO, Change=change("remove", 1))):
        report()
        assert list(sections_of(report("We can do without the takings"))) == [
            "Stock",
            "Recommendations",
            "Sources",
        ]


def test_a_model_adds_a_section_knowing_the_report_and_rewrites_another(report):
    plans = iter([[TWO[0]], [todo("t1", "Stock", "/restock")]])
    edits = {"edits": [{"action": "add", "text": "stock"}, {"action": "rewrite", "sections": [1]}]}

    def write(request):
        return "We took 180.00 [e1]." if "Its text now" in request.user else faithful(request)

    with model(roles(plan=lambda _: {"todos": next(plans)}, write=write, Change=edits)) as endpoint:
        report("Sales of furniture")
        sections = sections_of(report("Add stock, and reword the sales"))
    assert list(sections) == ["Sales", "Stock", "Recommendations", "Sources"]
    assert "We took 180.00" in sections["Sales"] and "Oak Stool" in sections["Stock"]
    assert "Sales of furniture" in asked(endpoint, "plan")[1].user


def test_a_section_that_is_not_there_changes_nothing(report):
    with model(roles(*TWO, Change=change("shorten", 9))):
        before = text_of(report())
        job = report("Shorten the ninth section")
    assert job["status"] == "declined" and "2. Stock" in job["message"]
    assert Path(job["markdown"]).read_text() == before


def test_the_shops_text_stays_text(report):
    names = ["<b>Bold</b> & co", "![x](pic.png) | [y](page.html)", "## *Head* `code`"]
    rows = "".join(f"P{n},{name},{n},5\n" for n, name in enumerate(names, 1))
    with model(roles(todo("t1", "<i>Stock</i>", STOCK))):
        job = report("<u>Stock</u>", products_csv=f"product_id,product_name,stock,reorder_level\n{rows}")
    page = BeautifulSoup(Path(job["html"]).read_text(), "html.parser")
    assert [row.td.text for row in page.select("tbody tr")] == names
    assert not page.select("b, i, u, em, code, script") and len(page.select("img")) == 1
    assert all(link["href"].startswith("#") for link in page.select("a[href]"))


WORKER = """
[workers.clerk]
description = "Keeps notes."
tool = "clerk.py:stamp"
read = ["results/**"]
write = ["notes/**"]
"""
CLERK = 'def stamp() -> str:\n    """Stamp the ledger."""\n    return "Stamped."\n'


def test_a_users_worker_has_file_tools_within_its_paths(report, storedesk, tmp_path):
    shop = small_shop(tmp_path, clerk_py=CLERK)
    (shop / "shop.toml").write_text((shop / "shop.toml").read_text() + WORKER)
    assert storedesk("trust", shop).code == 0
    tasks = ["notes/a.md first", "notes/a.md second", "report.md third", "stamp it"]

    def choose(request):
        return {"tools": ["stamp" if "Task: stamp" in request.user else "write_file"]}

    def fill(request):
        path, text = request.user.rpartition("Task: ")[2].split()
        return {"calls": [{"path": path, "text": text}]}

    todos = [todo(f"t{n}", "Notes", task, "clerk") for n, task in enumerate(tasks, 1)]
    with model(roles(*todos, ToolChoice=choose, ToolCalls=fill)):
        job = report()
    assert list(statuses(job).values()) == ["completed", "completed", "failed", "failed"]
    assert "not allowed" in job["todos"][2]["note"] and "approval" in job["todos"][3]["note"]
    assert {file.read_text() for file in Path(job["markdown"]).parent.glob("notes/*")} == {"first", "second"}
