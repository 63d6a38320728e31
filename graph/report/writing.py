"""A large model drafts each section's prose, then reviews it against the request and the evidence."""

import re
from collections.abc import Sequence

from pydantic import BaseModel

from graph.previews import DATA_RULE, as_data
from graph.receipts.claims import check_statements
from graph.receipts.figures import MARK
from graph.receipts.statements import assemble_text
from graph.report.markdown import ADVICE
from graph.report.results import previews
from models.chat import Chat
from models.errors import ModelError, UnusableModelError
from models.prompt import Prompt
from tools.evidence import Evidence

MAX_ROUNDS = 3  # drafts of one section

WRITER = f"""\
Write one section of a report to a shop's owner, from the evidence alone, in the request's language.
- Plain text: a short paragraph or "- " lines, what matters most first. Code adds the heading and tables.
- End each fact with its evidence's mark, like [e1]. Copy numbers, ISO dates and ids. Never calculate.
- A section called {ADVICE} is two to four "- " lines, each an action and its reason.
- {DATA_RULE}"""
REVIEWER = f"""\
Review the sections of a report against the request and the evidence. Code has checked figures and length.
List only real problems: a claim that the evidence does not bear out, a part of the request that the \
evidence answers and the text omits, an instruction not followed. Say how to mend each. {DATA_RULE}"""


class Draft(BaseModel):
    title: str
    marks: list[str] = []  # the evidence that it may use
    facts: str = ""  # code's own wording, which stands unless a model writes better
    text: str = ""
    blocks: str = ""  # remarks, charts and tables: the Markdown that follows the text
    max_words: int | None = None
    problems: list[str] = []
    doubts: str = ""  # the problems that the reviewing model found, which code cannot mend
    due: bool = True  # to be written, or written again


class Problem(BaseModel):
    section: int
    problem: str


class Review(BaseModel):
    problems: list[Problem] = []


def words_in(text: str) -> int:
    return sum(any(map(str.isalnum, word)) for word in MARK.sub("", text).split())


def word_limit(request: str, sections: int) -> int | None:
    """Each section's share of "at most 200 words"."""
    found = re.search(r"(?i)\b(\d{1,5}) words\b", request)
    return max(1, int(found[1]) // max(sections, 1)) if found else None


def cut_to(text: str, limit: int | None) -> str:
    """Whole statements from the start, each with its marks, and always one."""
    ends = [found.end() for found in MARK.finditer(text) if not MARK.match(text[found.end() :].lstrip())]
    ends = [end + (text[end : end + 1] == ".") for end in ends if text[end : end + 1] != ","]
    ends = sorted({*ends, *(at for at, c in enumerate(text) if c == "\n"), len(text)})
    fitting = [end for end in ends if limit is None or words_in(text[:end]) <= limit]
    return text[: max(fitting, default=ends[0])].strip()


async def write(draft: Draft, request: str, evidence: Sequence[Evidence], chat: Chat) -> Draft:
    own = [item for item in evidence if item.id in draft.marks]
    text, problems = draft.facts, []
    try:
        if own:
            reply = await chat.reply(_prompt(draft, request, own, chat))
            statements = await check_statements(reply.replace("**", ""), request, own, "en", chat)
            written = assemble_text(statements, own)
            text = written.text if written.stated or draft.title == ADVICE else text
            problems = [
                f"“{each.written.strip()}” was taken out: {each.fault}." for each in statements if each.fault
            ]
            problems += ["It gave no fact with its mark."] * (not written.stated)
    except UnusableModelError:
        raise
    except ModelError:
        text = draft.text or text  # the facts are still worth sending
    return draft.model_copy(update={"text": text, "problems": problems, "due": False})


def _prompt(draft: Draft, request: str, evidence: Sequence[Evidence], chat: Chat) -> Prompt:
    lines = [f"Evidence:\n{as_data(previews(evidence, chat.context_tokens))}", f"Request: {request}"]
    lines.append(
        f"Section: {draft.title}" + (f" (at most {draft.max_words} words)" if draft.max_words else "")
    )
    if draft.text:
        lines += [f"Its text now:\n{draft.text}", " ".join(["Write it again.", *draft.problems])]
    return Prompt("report_writer", WRITER, "\n\n".join(lines), max_tokens=900)


async def review(
    drafts: Sequence[Draft], request: str, evidence: Sequence[Evidence], chat: Chat
) -> list[Draft]:
    found = await _model_review(drafts, request, evidence, chat)
    reviewed = []
    for number, draft in enumerate(drafts, 1):
        doubts = " ".join(item.problem for item in found if item.section == number)
        problems = [*draft.problems, *filter(None, [doubts])]
        if draft.max_words and (count := words_in(draft.text)) > draft.max_words:
            problems.append(f"It has {count} words, and the limit is {draft.max_words}.")
        due = bool(problems and draft.marks)
        reviewed.append(draft.model_copy(update={"problems": problems, "doubts": doubts, "due": due}))
    return reviewed


async def _model_review(
    drafts: Sequence[Draft], request: str, evidence: Sequence[Evidence], chat: Chat
) -> list[Problem]:
    used = [item for item in evidence if any(item.id in draft.marks for draft in drafts)]
    sections = [{"section": n, "title": draft.title, "text": draft.text} for n, draft in enumerate(drafts, 1)]
    user = f"Evidence:\n{as_data(previews(used, chat.context_tokens))}\n\nDraft:\n{as_data(sections)}"
    try:
        prompt = Prompt("report_reviewer", REVIEWER, f"{user}\n\nRequest: {request}")
        return (await chat.structured(prompt, Review)).problems if used else []
    except UnusableModelError:
        raise
    except ModelError:
        return []
