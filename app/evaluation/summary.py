"""The scores by kind, and what went wrong with each miss."""

from collections.abc import Sequence
from statistics import mean, median
from textwrap import indent, shorten
from typing import Any, get_args

from app.evaluation.questions import Kind
from app.evaluation.run import Record
from app.evaluation.scoring import Verdict
from app.terminal.tables import aligned

VERDICTS = get_args(Verdict)
SHOWN_COSTS = ("seconds", "rounds", "tokens")


def summarize(records: Sequence[Record]) -> dict[str, Any]:
    by_kind = {kind: [record for record in records if record.kind == kind] for kind in get_args(Kind)}
    return {
        "total": _figures(records),
        "kinds": {kind: _figures(group) for kind, group in by_kind.items() if group},
        "errors": sum(record.error is not None for record in records),
        "cached_calls": sum(record.answer.usage.cached_calls for record in records),
    }


def as_text(records: Sequence[Record]) -> str:
    summary = summarize(records)
    groups = summary["kinds"] | {"all": summary["total"]}
    columns = ["kind", "questions", *VERDICTS, *SHOWN_COSTS]
    notes = ["Seconds, rounds and tokens are for the scored turn: median (mean)."]
    if summary["cached_calls"]:
        notes.append(
            f"{summary['cached_calls']} model replies came from the cache, so the times are too low. "
            "Use --no-cache to measure time."
        )
    if summary["errors"]:
        notes.append(f"{summary['errors']} questions ended in an error, and count as declined.")
    misses = [_miss(record) for record in records if record.verdict != "right"]
    table = aligned(columns, [_row(name, figures) for name, figures in groups.items()])
    return "\n\n".join([*misses, table, "\n".join(notes)])


def _figures(records: Sequence[Record]) -> dict[str, Any]:
    usages = [record.answer.usage for record in records]
    costs: dict[str, list[float]] = {
        "seconds": [record.seconds for record in records],
        "rounds": [usage.rounds for usage in usages],
        "model_calls": [usage.model_calls for usage in usages],
        "tokens": [usage.prompt_tokens + usage.completion_tokens for usage in usages],
        "prompt_tokens": [usage.prompt_tokens for usage in usages],
        "completion_tokens": [usage.completion_tokens for usage in usages],
    }
    return {
        "questions": len(records),
        **{verdict: sum(record.verdict == verdict for record in records) for verdict in VERDICTS},
        **{name: {"median": round(median(v), 2), "mean": round(mean(v), 2)} for name, v in costs.items()},
    }


def _row(name: str, figures: dict[str, Any]) -> list[object]:
    count = figures["questions"]
    shares = [f"{figures[verdict]} ({figures[verdict] / count:.0%})" for verdict in VERDICTS]
    costs = ["{median:g} ({mean:g})".format(**figures[cost]) for cost in SHOWN_COSTS]
    return [name, count, *shares, *costs]


def _miss(record: Record) -> str:
    lines = [f"asked: {turn}" for turn in record.turns]
    for task in record.answer.tasks:
        lines.append(f"plan: {task.id} {task.worker} ({task.status}): {task.task} {task.note}".rstrip())
    for evidence in record.answer.evidence:
        if query := evidence.sql or evidence.code:
            lines.append(f"query: {query}")
        lines.append(f"evidence: {evidence.id} ({evidence.source}) {shorten(evidence.text, 300)}")
    lines.append(f"answer ({record.answer.status}): {record.answer.answer}")
    if record.gold:
        lines.append(f"gold: {record.gold}")
    heading = f"{record.verdict.upper()} {record.id} ({record.kind}): {record.reason}"
    return heading + "\n" + indent("\n".join(lines), "  ")
