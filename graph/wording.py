"""Puts evidence into words: by code where that is enough, else by the model, under the receipts check."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from graph.claims import examined
from graph.events import TaskResult
from graph.figures import marks_in
from graph.plan import Plan
from graph.previews import DATA_RULE, as_data, verdict_of, with_cells
from graph.receipts import Statement, assembled, checked, quoted
from models.chat import Chat
from models.errors import ModelError
from models.prompt import Prompt
from tools.evidence import Evidence

WRITER = f"""\
Answer a shop team's question from the evidence alone: briefly, in plain text, in the question's language.
- End each sentence that states a fact with its evidence's mark, like [e1]. Say in a few words what a \
figure measures. Give no cause or rule that the evidence does not give.
- Code fills in braces, with units and formatting. {{e1.B2}} is the cell in column B, row 2 of e1. Never \
calculate: write {{e1.B2 - e1.B1}}, {{(e1.B2 - e1.B1) / e1.B1 %}} or {{abs(e1.C1)}}, which may also \
use numbers in the evidence's text. {{e1}} is the whole of e1's text.
- Where evidence has a verdict, open your answer with {{e1.verdict}}, which becomes yes or no in your \
language.
- Copy other numbers, in digits, and ids and names from the evidence. Do not repeat a number that only the \
question has.
- If asked for advice, follow the facts with two or three recommendations, as "- " lines.
- For each task whose evidence does not help, write only a line like: NOT_FOUND t1
- {DATA_RULE}"""
TRANSLATOR = f"""\
Translate the text into the language of the question, and reply with nothing else. Add and drop nothing. \
Keep its lines, and copy its numbers, names and commands. {DATA_RULE}"""
BRIEF_WORDS = 150

_NOT_FOUND = re.compile(r"^.*?NOT_FOUND(.*)\n?", re.MULTILINE)
_JSON = re.compile(r'^[^\n]*\{\s*".*\}[^\n]*$|^\s*[][]\s*$', re.MULTILINE | re.DOTALL)  # such as a tool call


@dataclass(frozen=True)
class Draft:
    text: str = ""
    evidence: list[Evidence] = field(default_factory=list)  # what the text rests on
    unanswered: frozenset[str] = frozenset()  # the tasks whose evidence turned out not to help
    replaced: int = 0
    trouble: str = ""  # why the model's words are missing


async def word(
    question: str, plan: Plan, tasks: Sequence[TaskResult], evidence: list[Evidence], chat: Chat
) -> Draft:
    facts = _facts(evidence)
    if not _needs_a_writer(plan, tasks, evidence):
        return Draft(facts, evidence)
    prompt = _prompt(question, plan, tasks, evidence, chat.context_tokens)
    try:
        first = await _attempt(prompt, question, plan, evidence, chat)
    except ModelError as error:
        return Draft(facts, evidence, trouble=f"The facts are shown as they were found. {error}")
    draft, statements = first
    if faults := [{"wrote": each.written.strip(), "fault": each.fault} for each in statements if each.fault]:
        wrote = as_data([{"your answer": "\n".join(each.written for each in statements)}, *faults])
        again = f"{prompt.user}\n\n{wrote}\nWrite the whole answer again. Mend or leave out what has a fault."
        with suppress(ModelError):
            second, _ = await _attempt(replace(prompt, user=again), question, plan, evidence, chat)
            return second if second.replaced <= draft.replaced and second.evidence else draft
    return draft


async def _attempt(
    prompt: Prompt, question: str, plan: Plan, evidence: list[Evidence], chat: Chat
) -> tuple[Draft, list[Statement]]:
    reply = _JSON.sub("", await chat.reply(prompt))
    unanswered = _unanswered(reply, evidence)
    evidence = [item for item in evidence if item.task not in unanswered]
    if not evidence:
        return Draft(unanswered=unanswered), []
    statements = await examined(_NOT_FOUND.sub("", reply), question, evidence, plan.language, chat)
    written = assembled(statements, evidence)
    if not written.stated:
        advice = [line for line in written.text.splitlines() if plan.advice and line.startswith("- ")]
        text = "\n\n".join(filter(None, [_facts(evidence), "\n".join(advice)]))
    else:
        text = "\n".join(filter(None, [_facts(_left_out(evidence, written.stated)), written.text]))
    cited = marks_in(text)
    return Draft(text, [e for e in evidence if e.id in cited], unanswered, written.replaced), statements


async def translated(text: str, question: str, language: str, chat: Chat) -> str:
    """What code says beside the facts, in the user's language. It stays English if a figure changes."""
    if not text or language == "en":
        return text
    source = [Evidence(id="e1", kind="passage", source="", text=text)]
    with suppress(ModelError):
        user = as_data([{"question": question}, {"text": text}])
        reply = (await chat.reply(Prompt("translation", TRANSLATOR, user, max_tokens=900))).strip()
        if reply and not checked(reply, source, language).replaced:
            return reply
    return text


def _facts(evidence: Sequence[Evidence]) -> str:
    return "\n".join(map(quoted, evidence))


def in_its_own_words(evidence: list[Evidence], words: int = BRIEF_WORDS) -> Draft:
    """Beside other results, a search keeps its runner-up quotations only while the answer stays short."""
    kept = list(evidence)
    for item in reversed(evidence):
        best = next(other for other in evidence if other.task == item.task)
        if not _is_result(best) and item is not best and len(_facts(kept).split()) > words:
            kept.remove(item)
    return Draft(_facts(kept), kept)


def _needs_a_writer(plan: Plan, tasks: Sequence[TaskResult], evidence: Sequence[Evidence]) -> bool:
    """Code words orders, and one task's result together with any clause that it cites."""
    by_request = {task.id for task in tasks if task.request}
    if plan.explain or plan.language != "en":
        return True
    if any(_is_intricate(item) for item in evidence if item.task not in by_request):
        return True
    if {item.task for item in evidence} <= by_request & {item.task for item in evidence if _is_result(item)}:
        return False
    if plan.advice:
        return True
    one_result = len({item.task for item in evidence}) == 1 and any(map(_is_result, evidence))
    return not (one_result or all(item.kind == "order" for item in evidence))


def _is_intricate(item: Evidence) -> bool:
    """Code can say what a plain query computed, but not what a nest of them, or a program, was for."""
    return item.kind == "rows" and (bool(item.code) or len(re.findall(r"(?i)\bselect\b", item.sql)) > 1)


def _is_result(item: Evidence) -> bool:
    """Looked up or computed for this question, where a search only offers what may be relevant."""
    return item.kind not in ("passage", "web")


def _prompt(
    question: str, plan: Plan, tasks: Sequence[TaskResult], evidence: list[Evidence], room: int
) -> Prompt:
    """`room` is the context's size in tokens, taken as characters: a third of it, or all at the worst."""
    asked = [{"task": task.id, "asked": task.task} for task in tasks if task.status == "done"]
    found = [with_cells(item, room // len(evidence)) for item in evidence]
    asks_advice = "\nAdvice is asked for." if plan.advice else ""
    return Prompt(
        "synthesis",
        WRITER,
        f"Evidence:\n{as_data(asked + found)}\n\nQuestion: {question}{asks_advice}",
        max_tokens=900,
    )


def _unanswered(reply: str, evidence: Sequence[Evidence]) -> frozenset[str]:
    """The tasks that NOT_FOUND lines name or, if they name none, those that the reply does not cite."""
    lines = _NOT_FOUND.findall(reply)
    named = {item.task for item in evidence} & set(re.findall(r"[\w-]+", " ".join(lines)))
    marks = marks_in(_NOT_FOUND.sub("", reply))
    used = {item.task for item in evidence if item.id in marks}
    return frozenset((named or {item.task for item in evidence}) - used if lines else ())


def _left_out(evidence: Sequence[Evidence], stated: frozenset[str]) -> list[Evidence]:
    """Each verdict that the text does not give, and the first find of each task that it passes over."""
    covered = {item.task for item in evidence if item.id in stated}
    missing = []
    for item in evidence:
        if item.id not in stated and (verdict_of(item) or item.task not in covered):
            covered.add(item.task)
            missing.append(item)
    return missing
