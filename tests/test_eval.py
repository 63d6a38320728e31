"""`eval`: the scoring rules, and the command."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.evaluation.questions import Question, read_questions
from app.evaluation.scoring import score
from tests.command_line import ROOT, by_schema, make_shop, model, to_orders
from tests.endpoint import Fault


def question(kind="table", **expect):
    return Question(id="q", kind=kind, turns=["?"], expect=expect)


@pytest.mark.parametrize(
    ("expect", "answer", "verdict"),
    [
        ({"numbers": [1234.5]}, "It was $1,234.50.", "right"),
        ({"numbers": [1234.5]}, "It was 1,234.51.", "right"),
        ({"numbers": [1234.5]}, "It was 1,234.52.", "wrong"),
        ({"numbers": [12]}, "It was 112, or 12.5, or -12, for P12.", "wrong"),
        ({"numbers": [-12.5]}, "A change of -12.5%.", "right"),
        ({"numbers": [-17]}, "A change of -$17.00.", "right"),
        ({"numbers": [17]}, "A change of -CA$17.00.", "wrong"),
        ({"numbers": [5, 17]}, "They cost $5-$17.", "right"),
        ({"numbers": [3, 5]}, "It takes 3-5 days.", "right"),
        ({"numbers": [3, 5]}, "It takes 3 days.", "wrong"),
        ({"numbers": [2]}, "There were 7 [2].", "wrong"),
        ({"numbers": [31]}, "There were 7 up to 2026-12-31.", "wrong"),
        ({"numbers": [2026]}, "The best was December 2026.", "right"),
        ({"texts": [["UK", "United Kingdom"]]}, "The UNITED KINGDOM.", "right"),
        ({"texts": [["UK"]]}, "Ukraine.", "wrong"),
        ({"texts": [["Tofu"], ["Chai"]]}, "Tofu.", "wrong"),
        ({"texts": [["Tofu"]]}, "Tofu" + " word" * 149, "right"),
        ({"texts": [["Tofu"]]}, "Tofu" + " word" * 150, "wrong"),
        ({"numbers": [1]}, "1 2 3 4 5 6 7 8 9 10 on 2026-12-31, May 16, 1997 [1] [e2]", "right"),
        ({"numbers": [1]}, "1 2 3 4 5 6 7 8 9 10 11", "wrong"),
        ({"abstain": True}, "It was 12.", "wrong"),
    ],
)
def test_an_answer_is_scored_on_its_text(expect, answer, verdict):
    assert score(question(**expect), "answered", answer).verdict == verdict


@pytest.mark.parametrize(
    ("asked", "status", "tasks", "verdict"),
    [
        (question(abstain=True), "declined", [], "right"),
        (question(abstain=True), "partial", ["empty"], "wrong"),
        (question(numbers=[4]), "declined", ["empty"], "declined"),
        (question(numbers=[4, 99]), "partial", ["done", "failed"], "wrong"),
        (question("multi", numbers=[4, 99]), "partial", ["done", "failed"], "declined"),
        (question("multi", numbers=[4, 99]), "partial", ["done", "done"], "wrong"),
        (question("multi", numbers=[4]), "partial", ["done", "skipped"], "right"),
    ],
)
def test_the_status_tells_declined_from_wrong(asked, status, tasks, verdict):
    assert (
        score(asked, status, " ".join(map(str, range(20))) if asked.kind == "multi" else "4", tasks)[0]
        == verdict
    )


@settings(derandomize=True, max_examples=200)
@given(st.integers(-(10**11), 10**11))
def test_an_amount_is_right_to_the_cent(cents):
    asked = question(numbers=[cents / 100])

    assert score(asked, "answered", f"It is {cents / 100:,.2f} [e1].").verdict == "right"
    assert score(asked, "answered", f"It is {(cents + 2) / 100:,.2f} [e1].").verdict == "wrong"


QUESTIONS = [
    {"id": "a", "kind": "order", "turns": ["Status of 1001?"], "expect": {"texts": [["shipped"]]}},
    {
        "id": "b",
        "kind": "order",
        "turns": ["Status of 1002?"],
        "expect": {"texts": [["lost"]]},
        "gold": "Lost",
    },
    {"id": "c", "kind": "followup", "turns": ["Status of 1001?", "And 9999?"], "expect": {"numbers": [5]}},
    {"id": "d", "kind": "unanswerable", "turns": ["Status of 8888?"], "expect": {"abstain": True}},
]


@pytest.fixture
def evaluate(storedesk, tmp_path):
    def run(*options, questions=QUESTIONS):
        Path("questions.jsonl").write_text("".join(f"{json.dumps(q)}\n\n" for q in questions))
        return storedesk("eval", "questions.jsonl", "--shop", shop, *options)

    shop = make_shop(tmp_path)
    return run


def test_eval_counts_by_kind_and_keeps_a_record_of_each_question(evaluate):
    with model(by_schema(Plan=to_orders)):
        run = evaluate("--json")

    assert [record["verdict"] for record in run.json["questions"]] == ["right", "wrong", "declined", "right"]
    assert [run.json["total"][key] for key in ("questions", "right", "declined", "wrong")] == [4, 2, 1, 1]
    assert run.json["kinds"]["order"]["rounds"] == {"median": 1, "mean": 1}
    assert run.json["total"]["tokens"]["median"] > 0
    assert run.json["questions"][2]["answer"]["turn"] == 2
    assert "2/4 b: wrong" in run.stderr


def test_eval_shows_each_miss_with_its_plan_and_evidence(evaluate):
    with model(by_schema(Plan=to_orders)):
        shown = evaluate("--kind", "order").stdout

    for expected in ("WRONG b (order): lacks lost", "plan: t1 orders (done)", "evidence: e1", "gold: Lost"):
        assert expected in shown
    assert "1 (50%)" in shown and "followup" not in shown and "Status of 1001" not in shown


def test_a_rerun_uses_the_cache_and_says_so(evaluate):
    with model(by_schema(Plan=to_orders)) as endpoint:
        first, again = evaluate("--id", "a"), evaluate("--id", "a")
        assert len(endpoint.requests) == 1
        afresh = evaluate("--id", "a", "--no-cache")

    assert len(endpoint.requests) == 2
    assert ["from the cache" in run.stdout for run in (first, again, afresh)] == [False, True, False]


def test_an_unusable_model_gives_no_score(evaluate):
    with model(lambda _: Fault(401)):
        run = evaluate()

    assert (run.code, run.stdout) == (1, "")


@pytest.mark.parametrize(
    ("questions", "message"),
    [
        ([QUESTIONS[0], {**QUESTIONS[0], "kind": "tabel"}], "line 3: kind"),
        ([{**QUESTIONS[0], "expect": {}}], "any answer would be right"),
        ([{**QUESTIONS[0], "turns": []}], "line 1: turns"),
        ([], "no such question"),
    ],
)
def test_a_bad_question_file_is_refused_before_anything_is_asked(evaluate, questions, message):
    with model() as endpoint:
        run = evaluate(questions=questions)

    assert run.code == 1 and message in run.stderr
    assert not endpoint.requests


def test_the_sample_shops_questions_are_readable():
    assert len({question.kind for question in read_questions(ROOT / "data" / "sample_questions.jsonl")}) == 6
