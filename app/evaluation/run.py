"""Asks each question on a thread of its own and scores the last answer."""

import time
from collections.abc import Sequence

from app.errors import explain
from app.evaluation.questions import Question
from app.evaluation.scoring import Verdict, score
from app.terminal.console import tell
from app.terminal.runner import Terminal
from graph.events import Answer, Mode
from models.errors import UnusableModelError


class Record(Question):
    verdict: Verdict
    reason: str
    answer: Answer  # to the last turn
    seconds: float  # of the last turn
    error: str | None = None


def run_questions(terminal: Terminal, questions: Sequence[Question], mode: Mode) -> list[Record]:
    records = []
    for number, question in enumerate(questions, start=1):
        record = _run(terminal, question, f"question-{number}", mode)
        tell(f"{number}/{len(questions)} {question.id}: {record.verdict} ({record.seconds:.1f} s)")
        records.append(record)
    return records


def _run(terminal: Terminal, question: Question, thread: str, mode: Mode) -> Record:
    for turn in question.turns:
        started = time.perf_counter()
        answer, error = _try(terminal, turn, thread, mode)
    seconds = round(time.perf_counter() - started, 3)
    verdict, reason = score(question, answer.status, answer.answer, [task.status for task in answer.tasks])
    return Record(
        **dict(question), verdict=verdict, reason=reason, answer=answer, seconds=seconds, error=error
    )


def _try(terminal: Terminal, turn: str, thread: str, mode: Mode) -> tuple[Answer, str | None]:
    """A turn that fails is declined, as in `batch`. With no usable model, a score would mean nothing."""
    try:
        return terminal.run(terminal.team.ask(turn, thread, mode, decide=terminal.decide)), None
    except UnusableModelError:
        raise
    except Exception as error:
        return Answer(status="declined", answer=explain(error), question=turn), explain(error)
