"""Scores the receipts check on replies.jsonl: `python -m evals.receipts [--live]`.

Without `--live`, the checking model's part is replayed from faults.jsonl. With it, STOREDESK_MODEL does it.
"""

import asyncio
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from app.settings import Settings
from app.team import Team
from graph.receipts.claims import check_statements
from graph.receipts.statements import Statement, statements_in
from tools.evidence import Evidence

HERE = Path(__file__).parent
Reply = dict[str, Any]


def lines_of(name: str) -> list[Reply]:
    return [json.loads(line) for line in (HERE / name).read_text(encoding="utf-8").splitlines()]


def replies() -> Iterator[tuple[Reply, str, list[Evidence]]]:
    cases = json.loads((HERE / "cases.json").read_text(encoding="utf-8"))
    for reply in lines_of("replies.jsonl"):
        text = "\n".join(line for line in reply["reply"].splitlines() if "NOT_FOUND" not in line)
        yield reply, text, [Evidence(**item) for item in cases[reply["case"]]["evidence"]]


def by_code() -> list[tuple[Reply, list[Statement]]]:
    return [(reply, statements_in(text, evidence, reply["language"])) for reply, text, evidence in replies()]


def replayed() -> list[tuple[Reply, list[Statement]]]:
    """A statement that the recording lacks counts against the check: kept if false, and lost if true."""
    faults = {(line["case"], line["statement"]): line["fault"] for line in lines_of("faults.jsonl")}
    judged = by_code()
    for reply, statements in judged:
        for each in statements:
            if not each.fault and not each.is_quoted:
                each.fault = faults.get((reply["case"], each.text.strip()), "not recorded" * reply["true"])
    return judged


async def live() -> list[tuple[Reply, list[Statement]]]:
    chat = Team(Settings()).chat("synthesis")
    return [
        (reply, await check_statements(text, reply["question"], evidence, reply["language"], chat))
        for reply, text, evidence in replies()
    ]


def errors(judged: list[tuple[Reply, list[Statement]]]) -> tuple[list[Reply], list[Reply]]:
    """The false replies of which anything is shown, and the true ones of which anything is lost."""
    shown = [reply for reply, parts in judged if not reply["true"] and not all(p.fault for p in parts)]
    return shown, [reply for reply, parts in judged if reply["true"] and any(p.fault for p in parts)]


if __name__ == "__main__":
    whole = asyncio.run(live()) if "--live" in sys.argv else replayed()
    true = sum(reply["true"] for reply, _ in whole)
    for name, judged in (("Code alone", by_code()), ("Code and the checking model", whole)):
        shown, lost = errors(judged)
        print(f"{name}: {len(shown)} of {len(whole) - true} false shown, {len(lost)} of {true} true lost")
    for reply in [*shown, *lost]:
        print("lost:" if reply["true"] else "shown:", reply["reply"])
