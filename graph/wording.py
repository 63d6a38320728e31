"""Puts evidence into words: by code where that is enough, else by the model, under the receipts check."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from graph.events import TaskResult
from graph.figures import marks_in
from graph.plan import Plan
from graph.previews import DATA_RULE, as_data, preview
from graph.receipts import checked, quoted
from models.chat import Chat
from models.errors import ModelError
from models.prompt import Prompt
from tools.evidence import Evidence

WRITER = f"""\
Answer a shop team's question from the evidence alone: briefly, in plain text, in the question's language.
- End each fact with its evidence's mark, like [e1]. Say in a few words what a figure measures.
- Copy numbers, ISO dates and ids from the evidence. Never calculate.
- Do not repeat a number that only the question has.
- If asked for advice, follow the facts with two or three recommendations, as "- " lines.
- For each task whose evidence does not help, write only a line like: NOT_FOUND t1
- {DATA_RULE}"""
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
    try:
        if chat.guided:  # a small model's paraphrase can be wrong with every figure right
            return in_its_own_words(evidence)
        if not _needs_a_writer(plan, evidence):
            return Draft(facts, evidence)
        reply = await chat.reply(_prompt(question, plan, tasks, evidence, chat.context_tokens))
    except ModelError as error:
        return Draft(facts, evidence, trouble=f"The facts are shown as they were found. {error}")
    return _from_reply(_JSON.sub("", reply.text), plan, evidence)


def _facts(evidence: Sequence[Evidence]) -> str:
    return "\n".join(map(quoted, evidence))


def in_its_own_words(evidence: list[Evidence]) -> Draft:
    """Beside other results, a search keeps its runner-up quotations only while the answer stays short."""
    kept = list(evidence)
    for item in reversed(evidence):
        best = next(other for other in evidence if other.task == item.task)
        if not _is_result(best) and item is not best and len(_facts(kept).split()) > BRIEF_WORDS:
            kept.remove(item)
    return Draft(_facts(kept), kept)


def _needs_a_writer(plan: Plan, evidence: Sequence[Evidence]) -> bool:
    """Code words orders, and one task's result together with any clause that it cites."""
    if plan.requests and plan.language == "en" and all(map(_is_result, evidence)):
        return False
    if plan.advice or plan.language != "en":
        return True
    one_result = len({item.task for item in evidence}) == 1 and any(map(_is_result, evidence))
    return not (one_result or all(item.kind == "order" for item in evidence))


def _is_result(item: Evidence) -> bool:
    """Looked up or computed for this question, where a search only offers what may be relevant."""
    return item.kind not in ("passage", "web")


def _prompt(
    question: str, plan: Plan, tasks: Sequence[TaskResult], evidence: list[Evidence], room: int
) -> Prompt:
    """`room` is the context's size in tokens, taken as characters: a third of it, or all at the worst."""
    asked = [{"task": task.id, "asked": task.task} for task in tasks if task.status == "done"]
    found = [{"mark": item.id, "task": item.task} | preview(item, room // len(evidence)) for item in evidence]
    asks_advice = "\nAdvice is asked for." if plan.advice else ""
    return Prompt(
        "synthesis",
        WRITER,
        f"Evidence:\n{as_data(asked + found)}\n\nQuestion: {question}{asks_advice}",
        max_tokens=900,
    )


def _from_reply(reply: str, plan: Plan, evidence: list[Evidence]) -> Draft:
    unanswered = _unanswered(reply, evidence)
    evidence = [item for item in evidence if item.task not in unanswered]
    if not evidence:
        return Draft(unanswered=unanswered)
    written = checked(_NOT_FOUND.sub("", reply), evidence, plan.language)
    if not written.stated:
        advice = [line for line in written.text.splitlines() if plan.advice and line.startswith("- ")]
        text = "\n\n".join(filter(None, [_facts(evidence), "\n".join(advice)]))
    else:
        text = "\n".join(filter(None, [_facts(_left_out(evidence, written.stated)), written.text]))
    cited = marks_in(text)
    return Draft(text, [item for item in evidence if item.id in cited], unanswered, written.replaced)


def _unanswered(reply: str, evidence: Sequence[Evidence]) -> frozenset[str]:
    """The tasks that NOT_FOUND lines name or, if they name none, those that the reply does not cite."""
    lines = _NOT_FOUND.findall(reply)
    named = {item.task for item in evidence} & set(re.findall(r"[\w-]+", " ".join(lines)))
    marks = marks_in(_NOT_FOUND.sub("", reply))
    used = {item.task for item in evidence if item.id in marks}
    return frozenset((named or {item.task for item in evidence}) - used if lines else ())


def _left_out(evidence: Sequence[Evidence], stated: frozenset[str]) -> list[Evidence]:
    """Each result that the text does not give, and the best find of each search that it passes over."""
    covered = {item.task for item in evidence if item.id in stated}
    missing = []
    for item in evidence:
        if item.id not in stated and (_is_result(item) or item.task not in covered):
            covered.add(item.task)
            missing.append(item)
    return missing
