"""The relay's three commands, with replies typed from what it prints."""

import json
import re
import subprocess
import sys

from tests.command_line import ROOT, make_shop

RELAY = [sys.executable, "-m", "evals.relay"]


def relay(*arguments, typed=None):
    return subprocess.run([*RELAY, *arguments], input=typed, capture_output=True, text=True, cwd=ROOT)


def test_replies_to_the_printed_requests_are_scored_and_a_second_run_asks_nothing(tmp_path):
    folder, queue, out = tmp_path / "tiny", tmp_path / "queue", tmp_path / "out"
    make_shop(folder / "shop")
    question = {"id": "q", "kind": "table", "turns": ["Sum?"], "expect": {"numbers": [220]}, "gold": "secret"}
    (folder / "questions.jsonl").write_text(json.dumps(question))
    with subprocess.Popen([*RELAY, "run", queue, out, folder], cwd=ROOT) as run:
        try:
            [number] = re.findall(r"=== REQUEST (\d+)", relay("next", queue).stdout)
            assert relay("reply", queue, typed='{"99": "x"}').returncode
            relay("reply", queue, typed=json.dumps({number: {"tasks": [{"steps": 'show sum("total")'}]}}))
            assert relay("next", queue).stdout.strip() == "FINISHED"
            run.wait(60)
        finally:
            run.kill()
    assert not any("secret" in path.read_text() for path in queue.iterdir())
    assert "## q: right" in (out / "tiny" / "answers.md").read_text()
    assert "| tiny | 1 | 1 | 0 | 0 |" in relay("run", queue, out, folder).stdout
