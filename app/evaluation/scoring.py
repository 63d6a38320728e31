"""Right, declined or wrong, from an answer's status and text alone."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from app.evaluation.questions import Expectation, Question

Verdict = Literal["right", "declined", "wrong"]

TOLERANCE = 0.01
MAX_WORDS = 150
SPARE_NUMBERS = 8  # in a table answer, beside dates and twice the expected values

_MONTH = (
    "(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    "|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)"
)
_DATE = re.compile(
    r"\b(?:\d{4}-\d\d(?:-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?)?"
    r"|\d\d?/\d\d?/\d{4}"
    rf"|(?:\d\d? {_MONTH}|{_MONTH}(?: \d\d?,)?) \d{{4}})\b"
)
_NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?")
_SIGN_BEFORE_CURRENCY = re.compile(r"(?<![\w.])[-−](?:[A-Z]{0,2}[$€£¥₩₹])?(?=\d)")
_CITATION = re.compile(r"\[[^\[\]]*\]")


class Score(NamedTuple):
    verdict: Verdict
    reason: str = ""


def score(question: Question, status: str, answer: str, task_statuses: Sequence[str] = ()) -> Score:
    if question.expect.abstain:
        return Score("right") if status == "declined" else Score("wrong", "should have been declined")
    if status == "declined":
        return Score("declined", "was declined")
    fault = _fault(question, answer)
    if not fault:
        return Score("right")
    unfinished = any(task != "done" for task in task_statuses)
    return Score(
        "declined" if question.kind == "multi" and status == "partial" and unfinished else "wrong", fault
    )


def _fault(question: Question, answer: str) -> str:
    expect, text = question.expect, _CITATION.sub(" ", answer)
    if missing := _missing(expect, text):
        return f"lacks {', '.join(missing)}"
    if (words := len(answer.split())) > MAX_WORDS:
        return f"has {words} words, over {MAX_WORDS}"
    allowed = SPARE_NUMBERS + 2 * (len(expect.numbers) + len(expect.texts))
    if question.kind == "table" and (count := len(_numbers(text))) > allowed:
        return f"has {count} numbers, over {allowed}"
    return ""


def _missing(expect: Expectation, text: str) -> list[str]:
    # A date holds its year, but its day must not pass for a count.
    held = _numbers(text) + [
        float(year) for date in _DATE.findall(text) for year in re.findall(r"\d{4}", date)
    ]
    numbers = [f"{wanted:.15g}" for wanted in expect.numbers if not any(_close(wanted, n) for n in held)]
    texts = [" or ".join(options) for options in expect.texts if not any(_holds(text, o) for o in options)]
    return numbers + texts


def _numbers(text: str) -> list[float]:
    signed = _SIGN_BEFORE_CURRENCY.sub("-", _DATE.sub(" ", text))
    return [float(number.replace(",", "")) for number in _NUMBER.findall(signed)]


def _close(wanted: float, number: float) -> bool:
    return round(abs(wanted - number), 6) <= TOLERANCE


def _holds(text: str, words: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(words.casefold())}(?!\w)", text.casefold()))
