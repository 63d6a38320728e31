"""`ask`, `batch`, `chat`, the tools' commands, threads and notes, as users run them."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
from python_calamine import CalamineWorkbook

from tests.command_line import MAIN, ROOT, by_schema, make_shop, model, plan, remembering, to_orders
from tests.endpoint import KEY, Fault
from tools.query import pandas_available

BY_COUNTRY = "SELECT country, sum(total) AS sales FROM orders GROUP BY country ORDER BY sales DESC"


@pytest.fixture
def shop(tmp_path):
    return make_shop(tmp_path / "shop")


@pytest.fixture
def endpoint():
    with model(by_schema(Plan=to_orders, Query={"sql": BY_COUNTRY})) as endpoint:
        yield endpoint


def test_ask_gives_the_answer_as_json_and_progress_apart(storedesk, shop, endpoint):
    run = storedesk("ask", "Status of 1002?", "--shop", shop, "--json")

    assert run.json["status"] == "answered"
    assert "processing" in run.json["answer"]
    assert [(task["worker"], task["status"]) for task in run.json["tasks"]] == [("orders", "done")]
    assert run.json["evidence"][0]["task"] == "t1"
    assert run.json["usage"]["model_calls"] == len(endpoint.requests) == 1
    assert "✓ orders: Status of 1002?" in run.stderr


def test_ask_shows_sources_and_cost_and_takes_unquoted_words(storedesk, shop, endpoint):
    shown = storedesk("ask", "Status", "of", "1002?", "--shop", shop).stdout

    assert "[e1] orders.csv" in shown
    assert "1 model call" in shown


def test_a_receipt_holds_a_query_that_reruns(storedesk, shop, endpoint):
    shown = storedesk("ask", "Sales by country", "--worker", "analyst", "--receipts", "--shop", shop).stdout

    assert "Rows counted: 3" in shown
    assert "Files: orders.csv" in shown
    sql = shown.partition("Query: ")[2].partition("\n\n")[0]
    assert storedesk("query", sql, "--shop", shop, "--json").json["rows"] == [
        ["France", 139.75],
        ["Spain", 80.25],
    ]


def test_a_decline_is_a_result(storedesk, shop, endpoint):
    assert storedesk("ask", "Status of order 9999?", "--shop", shop, "--json").json["status"] == "declined"


def test_trace_shows_prompts_replies_and_tool_calls(storedesk, shop, endpoint):
    run = storedesk("ask", "Status of 1002?", "--shop", shop, "--json", "--trace")

    assert run.json["status"] == "answered"
    for expected in ("model call: plan", "[system] Plan", '[reply] {"tasks"', "tool call:", "tokens in"):
        assert expected in run.stderr
    assert KEY not in run.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ask", " "], "empty"),
        (["ask", "why " * 2000], "limit is 4,000"),
        (["ask", "Hi", "--worker", "cook"], "orders, analyst"),
        (["ask", "Hi", "--review-plan"], "--thread"),
        (["ask", "Hi", "--export", "table.pdf"], ".csv or .xlsx"),
        (["ask", "Hi", "--chart", "nowhere/chart.png"], "folder that exists"),
        (["query", "DROP TABLE orders"], "SELECT"),
        (["search", " "], "words"),
        (["threads", "show", "unknown"], "no thread"),
        (["threads", "resume", "a", "--approve", "--reject"], "only one"),
        (["notes", "forget"], "--all"),
        (["eval", "missing.jsonl"], "missing.jsonl: No such file"),
    ],
)
def test_bad_input_gets_one_message_and_calls_no_model(storedesk, shop, endpoint, arguments, message):
    run = storedesk(*arguments, "--shop", shop)

    assert (run.code, run.stdout) == (1, "")
    assert message in run.stderr
    assert "Traceback" not in run.stderr and "Unexpected" not in run.stderr
    assert not endpoint.requests


def test_a_missing_shop_is_named(storedesk):
    run = storedesk("order", "1", "--shop", "nowhere")

    assert run.code == 1
    assert "nowhere is not a folder" in run.stderr


def test_a_refused_key_is_an_error_with_a_traceback_only_on_request(storedesk, shop):
    with model(lambda _: Fault(401, f"bad key {KEY}")):
        plain = storedesk("ask", "Hi", "--shop", shop)
        asked_for = storedesk("ask", "Hi", "--shop", shop, env={"STOREDESK_TRACEBACK": "1"})

    assert (plain.code, plain.stdout) == (1, "")
    assert "OPENAI_API_KEY" in plain.stderr
    assert "Traceback" not in plain.stderr and "Traceback" in asked_for.stderr
    assert KEY not in plain.stderr + asked_for.stderr


def test_batch_answers_every_line_in_order_whatever_it_holds(storedesk, shop, endpoint):
    lines = [
        b'\xef\xbb\xbf{"question": "Status of 1001?", "thread": 7}\r',
        b"not json",
        b"",
        b'{"thread": "a"}',
        b"[" * 5000,
        b'{"question": "\xff"}',
        b'{"question": "' + b"x" * 2_500_000 + b'"}',
        b'{"question": "And 1002?", "thread": "7"}',
        b'{"question": "And 1003?"}',
    ]
    first, *bad, followup, alone = storedesk("batch", "--shop", shop, input=b"\n".join(lines)).lines

    assert "shipped" in first["answer"] and "error" not in first
    assert [(answer["status"], bool(answer["error"])) for answer in bad] == [("declined", True)] * 5
    assert (followup["turn"], alone["turn"]) == (2, 1)
    assert storedesk("threads", "--shop", shop, "--json").json == {"threads": []}


def test_batch_answers_a_line_before_the_next_is_written(shop, endpoint):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*MAIN, "batch", "--shop", shop], **pipes) as process:
        for order, status in (("1001", "shipped"), ("1002", "processing")):
            print(json.dumps({"question": f"Status of {order}?"}), file=process.stdin, flush=True)
            assert status in json.loads(process.stdout.readline())["answer"]
    assert process.returncode == 0


def test_chat_remembers_and_goes_on_after_an_error(storedesk, shop, endpoint):
    typed = "/receipt\nStatus of 1001?\n/receipt e9\n/receipt e1\n/help\nAnd 1002?\n/quit\nAnd 1003?\n"
    run = storedesk("chat", "--shop", shop, input=typed)

    assert run.code == 0
    assert (
        "Ask a question first" in run.stderr and "Its sources: e1" in run.stderr and "/export" in run.stderr
    )
    assert "Found:" in run.stdout and "processing" in run.stdout
    assert len(endpoint.requests) == 2
    assert "Status of 1001?" in endpoint.requests[1].text


def test_a_thread_is_listed_shown_exported_and_deleted(storedesk, shop, endpoint):
    for question in ("Status of 1001?", "And 1002?"):
        storedesk("ask", question, "--thread", "monday", "--shop", shop)

    [summary] = storedesk("threads", "list", "--shop", shop, "--json").json["threads"]
    assert (summary["name"], summary["turns"]) == ("monday", 2)
    assert "monday" in storedesk("threads", "--shop", shop).stdout
    assert "monday" not in storedesk("threads").stdout
    assert "> And 1002?" in storedesk("threads", "show", "monday", "--shop", shop).stdout
    assert "## And 1002?" in storedesk("threads", "export", "monday", "--shop", shop).stdout
    assert (
        len(storedesk("threads", "export", "monday", "--format", "json", "--shop", shop).json["turns"]) == 2
    )
    assert storedesk("threads", "--shop", shop, "delete", "monday").code == 0
    assert storedesk("threads", "--shop", shop, "--json").json == {"threads": []}


def test_a_plan_waits_on_its_thread_and_can_be_edited(storedesk, shop, endpoint, tmp_path):
    paused = storedesk("ask", "Status of 1001?", "--review-plan", "--thread", "a b", "--shop", shop)
    assert "t1 orders: Status of 1001?" in paused.stdout and "threads resume 'a b'" in paused.stdout

    edited = tmp_path / "plan.json"
    edited.write_text(json.dumps(plan(("orders", "Status of 1002?"))["tasks"]))
    answer = storedesk("threads", "resume", "a b", "--edit", edited, "--shop", shop, "--json").json
    assert "processing" in answer["answer"]


@pytest.mark.parametrize(
    ("steps", "words", "shown"),
    [
        ('/order "1001" ask status', "Status of 1002?", "processing"),
        ("/show orders", '/show orders where "Spain"', "Spain"),
        ('/order latest where "Spain" ask status', None, "processing"),
    ],
)
def test_an_edited_task_runs_its_new_words_and_an_unedited_one_its_request(
    storedesk, shop, endpoint, steps, words, shown
):
    paused = storedesk("ask", steps, "--review-plan", "--thread", "a", "--shop", shop, "--json").json
    [task] = paused["pause"]["tasks"]
    edited = task | {"task": words} if words else {key: task[key] for key in ("id", "worker", "task")}
    Path("plan.json").write_text(json.dumps([edited]))

    answer = storedesk("threads", "resume", "a", "--edit", "plan.json", "--shop", shop, "--json").json
    assert answer["status"] == "answered" and shown in answer["answer"]


def test_chat_runs_steps_as_they_are_written(storedesk, shop, endpoint):
    assert "220.00" in storedesk("chat", "--shop", shop, input="/show sales\n").stdout
    assert not endpoint.requests


def test_notes_are_listed_and_forgotten(storedesk, shop, endpoint):
    endpoint.script = remembering
    for note in ("weeks start on Sunday", "Spain is a test market"):
        storedesk("ask", f"Remember that {note}", "--shop", shop)

    assert "2. Spain is a test market" in storedesk("notes", "--shop", shop).stdout
    assert "Sunday" in storedesk("notes", "forget", "1", "--shop", shop).stdout
    assert storedesk("notes", "list", "--shop", shop, "--json").json == {"notes": ["Spain is a test market"]}
    storedesk("notes", "forget", "--all", "--shop", shop)
    assert storedesk("notes", "--shop", shop, "--json").json == {"notes": []}


def test_order_query_search_and_graph_need_no_chat_model(storedesk, shop):
    (shop / "returns.md").write_text("# Returns\n\n## Window\n\nGoods can be returned within 14 days.\n")
    with model() as endpoint:
        assert storedesk("order", "#1001", "--shop", shop, "--json").json["found"] is True
        assert storedesk("order", "9999", "--shop", shop, "--json").json["found"] is False
        assert "120.50" in storedesk("order", "order", "no.", "1001", "--shop", shop).stdout
        result = storedesk("query", f"-- by country\n{BY_COUNTRY}", "--shop", shop, "--json").json
        assert (result["columns"], result["total_rows"]) == (["country", "sales"], 2)
        [passage] = storedesk("search", "returned", "goods", "--shop", shop, "--json").json["passages"]
        assert passage["source"].startswith("returns.md") and "14 days" in passage["text"]
        assert "plan --> execute" in storedesk("graph").stdout.replace("-.->", "-->")
        assert "supervisor" in storedesk("graph", "--mode", "supervisor").stdout
    assert not endpoint.requests


def test_pandas_code_runs_from_the_command_line(storedesk, shop):
    if not pandas_available():
        pytest.skip("this system cannot confine code")
    run = storedesk("query", "--pandas", "result = orders.total.max()", "--shop", shop, "--json")
    assert run.json["rows"] == [[120.5]]


def test_an_answer_is_exported_whole_and_drawn(storedesk, tmp_path):
    rows = "".join(f"{n},=1+{n},{n}.50\n" for n in range(1, 301))
    shop = make_shop(tmp_path / "shop", {"parts.csv": f"part_id,name,price\n{rows}"})
    with model(by_schema(Query={"sql": "SELECT name, price FROM parts ORDER BY price DESC"})):
        options = ["--worker", "analyst", "--shop", shop, "--export", "all.csv", "--chart", "top.svg"]
        run = storedesk("ask", "List parts by price", *options)

    assert run.code == 0, run.stderr
    with Path("all.csv").open(encoding="utf-8-sig", newline="") as file:
        _, *saved = csv.reader(file)
    assert len(saved) == 300
    assert not any(name.startswith("=") for name, _ in saved)
    assert "<svg" in Path("top.svg").read_text()


def test_a_query_is_exported_but_never_into_the_shop(storedesk, shop):
    before = (shop / "orders.csv").read_text()

    assert storedesk("query", BY_COUNTRY, "--shop", shop, "--export", "sales.xlsx").code == 0
    sheet = CalamineWorkbook.from_path("sales.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    assert sheet.to_python()[1] == ["France", 139.75]
    assert storedesk("query", BY_COUNTRY, "--shop", shop, "--export", shop / "orders.csv").code == 1
    assert (shop / "orders.csv").read_text() == before
    assert "No chart" in storedesk("query", "SELECT 'a'", "--shop", shop, "--chart", "one.png").stderr


def test_data_never_acts_on_the_terminal(storedesk, tmp_path):
    name = "[bold]Lamp[/] \x1b]0;owned\x07\x1b[2J\x9b31m\u202e"
    shop = make_shop(tmp_path / "shop", {"parts.csv": f"part_id,name\n1,{name}\n2,Desk\n"})
    sql = "SELECT name FROM parts WHERE part_id = 1"
    with model(by_schema(Plan=plan(("analyst", f"Name of part 1 {name}")), Query={"sql": sql})):
        runs = [
            storedesk("query", sql, "--shop", shop),
            storedesk("query", sql, "--shop", shop, "--json"),
            storedesk("ask", "Name of part 1?", "--shop", shop, "--receipts", "--trace"),
        ]

    for run in runs:
        assert "[bold]Lamp[/]" in run.stdout
        assert not set("\x1b\x07\x9b\u202e") & set(run.stdout + run.stderr)
    assert runs[1].json["rows"] == [[name]]


def test_the_demo_shows_the_team_and_asks_two_questions_on_one_thread(storedesk, home):
    plans = iter([plan(("web", "Fit 5 smartwatch reviews")), plan(("orders", "Status of order O001203"))])
    with model(by_schema(Plan=lambda _: next(plans))) as endpoint:
        run = storedesk("demo")

    assert run.code == 0, run.stderr
    assert all(f"  {worker} " in run.stdout for worker in ("orders", "analyst", "policy", "web"))
    assert "STOREDESK_SEARCH" in run.stdout.partition("\n> ")[2] and "delivered" in run.stdout
    assert "What should we do about the Fit 5" in endpoint.requests[-1].text
    assert not list(home.rglob("*.sqlite*"))


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"pydantic", "rich", "duckdb", "pandas", "langchain_core", "langgraph"}),
        (["order", "O001203"], {"langchain_core", "langgraph", "onnxruntime"}),
        (["query", "SELECT count(*) FROM orders"], {"langchain_core", "langgraph", "onnxruntime"}),
    ],
)
def test_quick_commands_import_only_what_they_need(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", ROOT / "main.py", *arguments]
    run = subprocess.run(command, capture_output=True, text=True, check=True)

    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & unwanted


def test_version(storedesk):
    assert storedesk("--version").stdout.startswith("storedesk 0.")
