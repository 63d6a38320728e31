"""The default set-up, on the real embedded model. The first run downloads it."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.embedded

QUESTIONS = Path(__file__).parents[1] / "data" / "sample_questions.jsonl"


def test_the_demo_finds_the_story_and_follows_it_up(storedesk):
    run = storedesk("demo")
    assert run.code == 0, run.stderr
    advice, follow_up = " ".join(run.stdout.split()).split("What is the status of order O001203", 1)
    for fact in ("4.8", "3.8", "GPS", "order 28 to reach its reorder level of 40", "Web search is off"):
        assert fact in advice
    assert re.search(r"(?i)fit-5-smartwatch\.md > (\w+ )?battery", advice)
    assert 2 <= len(re.findall(r"^- ", run.stdout.split("I recommend:")[1].split("\n\n")[0], re.M)) <= 5
    assert "delivered" in follow_up and re.search(r"Fit 5 Smartwatch.{0,100} order 28\b", follow_up)


@pytest.mark.parametrize("mode", ["planner", "supervisor"])
def test_the_sample_questions_are_answered(storedesk, mode):
    scores = storedesk("eval", QUESTIONS, "--mode", mode, "--no-cache", "--json").json["total"]
    assert scores["right"] >= 0.85 * scores["questions"] and scores["wrong"] <= 0.1 * scores["questions"]
