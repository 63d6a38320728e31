"""Asks the questions through the product, whose endpoint is the mailbox, and scores the answers."""

import asyncio
import json
import tempfile
import time
from pathlib import Path

from app.errors import explain
from app.evaluation.questions import Question, read_questions
from app.evaluation.run import Record
from app.evaluation.scoring import score
from app.evaluation.summary import summarize
from app.settings import Settings
from app.team import Team
from app.threads import MemoryThreads
from evals.relay.mailbox import Mailbox
from evals.score import VERDICTS, answers, copy_of_shop
from graph.events import Answer
from tests.endpoint import Endpoint

REPLY_SECONDS = 7200


async def score_all(mailbox: Mailbox, out: Path, folders: list[Path], at_once: int) -> None:
    mailbox.open()
    threads = asyncio.Semaphore(at_once)
    with Endpoint(lambda request: mailbox.ask(request.body)) as endpoint:
        endpoint.checker = None  # the replier does that too
        rows = await asyncio.gather(*(_score(f, out / f.name, endpoint.url, threads) for f in folders))
    mailbox.close()
    print("| Shop | Questions | Right | Declined | Wrong | Mean rounds |\n|---|---|---|---|---|---|")
    print("\n".join(rows))


async def _score(folder: Path, out: Path, url: str, threads: asyncio.Semaphore) -> str:
    out.mkdir(parents=True, exist_ok=True)
    questions, log = read_questions(folder / "questions.jsonl"), out / "records.jsonl"
    lines = log.read_bytes().splitlines() if log.exists() else []
    records = {record.id: record for record in map(Record.model_validate_json, lines)}

    def save() -> list[Record]:
        done = [records[question.id] for question in questions if question.id in records]
        result = {"questions": [record.model_dump(mode="json") for record in done]}
        (out / "answers.md").write_text(answers(result), encoding="utf-8")
        return done

    async def ask(team: Team, question: Question) -> None:
        async with threads:
            records[question.id] = record = await _record(team, question)
        with log.open("a", encoding="utf-8") as file:
            file.write(record.model_dump_json() + "\n")
        print(f"{folder.name} {len(save())}/{len(questions)} {question.id}: {record.verdict}", flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(
            shop=copy_of_shop(folder, Path(scratch)),
            home=Path(scratch) / "home",
            model="openai:relay",
            openai_base_url=url,
            timeout=REPLY_SECONDS,
        )
        async with Team(settings, MemoryThreads()) as team:
            await asyncio.gather(*(ask(team, each) for each in questions if each.id not in records))
    summary = summarize(save())
    (out / "scores.json").write_text(json.dumps(summary, indent=1))
    total = summary["total"]
    cells = [folder.name, total["questions"], *(total[name] for name in VERDICTS), total["rounds"]["mean"]]
    return f"| {' | '.join(map(str, cells))} |"


async def _record(team: Team, question: Question) -> Record:
    """As `storedesk eval` has it: the last turn is scored, and one that fails is declined."""
    for turn in question.turns:
        started, error = time.perf_counter(), None
        try:
            answer = await team.ask(turn, question.id)
        except Exception as failure:
            error = explain(failure)
            answer = Answer(status="declined", answer=error, question=turn)
    verdict, reason = score(question, answer.status, answer.answer, [task.status for task in answer.tasks])
    seconds = round(time.perf_counter() - started, 3)
    return Record(
        **dict(question), verdict=verdict, reason=reason, answer=answer, seconds=seconds, error=error
    )
