"""`python -m evals.score [NAME ...]` scores the shops in evals/shops, and writes each one's answers.md."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SHOPS = Path(__file__).parent / "shops"
ASKED_ON = "2027-01-04"  # "last month" counts from this day
VERDICTS = ("right", "declined", "wrong")


def copy_of_shop(folder: Path, scratch: Path) -> Path:
    shop = Path(shutil.copytree(folder / "shop", scratch / folder.name))
    if not (shop / "shop.toml").exists():
        (shop / "shop.toml").write_text(f"today = {ASKED_ON}\n")
    return shop


def scored(folder: Path) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        shop = copy_of_shop(folder, Path(scratch))
        command = [sys.executable, str(SHOPS.parents[1] / "main.py"), "eval", str(folder / "questions.jsonl")]
        command += ["--shop", str(shop), "--no-cache", "--json"]
        home = {"STOREDESK_HOME": str(Path(scratch) / "home")}
        run = subprocess.run(command, env=os.environ | home, capture_output=True, text=True)
    if run.returncode:
        sys.exit(run.stderr)
    return json.loads(run.stdout)


def answers(result: dict[str, Any]) -> str:
    """For reading: the rule only matches values, so an answer that it passes can still mislead."""
    return "\n".join(
        f"## {each['id']}: {each['verdict']}\n\n> {' / '.join(each['turns'])}\n\n{each['answer']['answer']}\n"
        for each in result["questions"]
    )


def main(names: list[str]) -> None:
    print("| Shop | Questions | Right | Declined | Wrong | Median seconds |\n|---|---|---|---|---|---|")
    for folder in [SHOPS / name for name in names] or sorted(SHOPS.iterdir()):
        result = scored(folder)
        (folder / "answers.md").write_text(answers(result), encoding="utf-8")
        total = result["total"]
        cells = [
            folder.name,
            total["questions"],
            *(total[name] for name in VERDICTS),
            total["seconds"]["median"],
        ]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
