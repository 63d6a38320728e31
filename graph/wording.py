"""Puts evidence into words: by code where that is enough, else by the model, under the receipts check."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from graph.events import TaskResult
from graph.plan import Plan
from graph.previews import DATA_RULE, as_data, verdict_of, with_cells
from graph.receipts.claims import check_statements
from graph.receipts.figures import marks_in
from graph.receipts.statements import Statement, as_fact, assemble_text, quoted, statements_in
from models.chat import Chat
from models.errors import ModelError
from models.prompt import Prompt
from tools.evidence import Evidence

WRITER = f"""\
Answer a shop team's question from the evidence alone: in plain text, in the question's language, in under \
100 words, with only the figures that answer it. The first sentence answers the question as put.
- End each sentence that states a fact with its evidence's mark, like [e1]. Say in a few words what a \
figure measures, and keep any remark on what it leaves out. Give no cause or rule that the evidence does \
not give. If the question assumes what the evidence contradicts, say so first.
- Code fills in braces. {{e1.B2}} is the cell in column B, row 2 of e1, with its column's unit, which sums \
keep; add any other unit yourself. Never calculate: write {{e1.B2 - e1.B1}}, \
{{(e1.B2 - e1.B1) / e1.B1 %}} (a fraction, shown as a percentage), abs(), ceil(), floor(), \
{{2026-03-05 + 30}} (a date) or {{2026-04-04 - 2026-03-05}} (days). Braces may use the numbers and dates of \
the evidence and of the question. {{e1}} is the whole of e1's text: use it for a long list. If you see fewer \
rows than total_rows, say so.
- {{e1.verdict}} becomes e1's yes or no in your language. Open with it only if that very thing is asked. \
Otherwise give its fact in words, with no bare yes or no.
- Copy other numbers, in digits, and ids and names from the evidence. Give a name as it is spelled there, \
even beside its translation. A number or date that only the question has goes in braces too, like {{80}}.
- If asked for advice, follow the facts with two or three recommendations, as "- " lines.
- If the results show that one more look at the shop's orders, tables or documents is needed, reply with \
only a line like: ASK: a self-contained question, with exact names and dates
- If what a task was for cannot be known, do not answer something else. Write a line like: NOT_FOUND t1: a \
sentence that names the data that is lacking. One closely related fact may follow on the next line.
- {DATA_RULE}"""
TRANSLATOR = f"""\
Translate the text into the language of the question, and reply with nothing else. Add and drop nothing. \
Keep its lines, and copy its numbers, names and commands. {DATA_RULE}"""
ONLY_QUOTE = (
    "Only quote: copy the whole sentences of the evidence that answer, with every condition, each followed "
    "by its mark, and add no word. For a task that no sentence answers, write only NOT_FOUND and its id."
)
BRIEF_WORDS = 150

_NOT_FOUND = re.compile(r"^.*?NOT_FOUND(.*?)(?:: (.{8,}))?$\n?", re.MULTILINE)
_ASK = re.compile(r"^\W*ASK:(.*)\n?", re.MULTILINE)
_COMPLEX_SQL = re.compile(r"(?is)\bselect\b.*(\b(select|join|over|case)\b|\|\||/|[\d)] ?\*)")
_JSON = re.compile(r'^[^\n]*\{\s*".*\}[^\n]*$|^\s*[][]\s*$', re.MULTILINE | re.DOTALL)  # such as a tool call


@dataclass(frozen=True)
class Wording:
    text: str = ""
    evidence: list[Evidence] = field(default_factory=list)  # what the text rests on
    unanswered: frozenset[str] = frozenset()  # the tasks whose evidence turned out not to help
    replaced: int = 0
    trouble: str = ""  # why the model's words are missing
    wanted: str = ""  # in place of an answer: the question for a second look
    lack: str = ""  # the part of the text that says what the data lacks


@dataclass(frozen=True)
class Material:
    """What an answer is written from."""

    question: str
    plan: Plan
    tasks: Sequence[TaskResult]
    evidence: list[Evidence]
    spare: list[Evidence]  # what no task found, which is shown only where the model cites it
    may_ask: bool
    only_quote: bool  # the model picks the sentences that answer, and none of its own words are shown


async def write_answer(material: Material, chat: Chat) -> Wording:
    prompt, evidence = _prompt(material, chat.context_tokens), material.evidence
    try:
        first, statements = await _attempt(prompt, material, chat)
    except ModelError as error:
        trouble = f"{'The facts are shown as they were found. ' * bool(evidence)}{error}"
        return Wording("\n".join(map(as_fact, evidence)), evidence, trouble=trouble)
    if faults := [{"wrote": each.written.strip(), "fault": each.fault} for each in statements if each.fault]:
        wrote = as_data([{"your answer": "\n".join(each.written for each in statements)}, *faults])
        again = f"{prompt.user}\n\n{wrote}\nWrite the whole answer again. Mend or leave out what has a fault."
        with suppress(ModelError):
            second, _ = await _attempt(replace(prompt, user=again), material, chat)
            return second if second.replaced <= first.replaced and (second.evidence or second.lack) else first
    return first


async def _attempt(prompt: Prompt, material: Material, chat: Chat) -> tuple[Wording, list[Statement]]:
    reply, plan = _JSON.sub("", await chat.reply(prompt)), material.plan
    if material.may_ask and (asked := _ASK.search(reply)) and asked[1].strip():
        return Wording(wanted=asked[1].strip()), []
    reply = _ASK.sub("", reply)
    named = set(re.findall(r"\be\d+", reply))
    evidence = material.evidence + [item for item in material.spare if item.id in named]
    unanswered = _unanswered(reply, [*material.evidence, *material.spare])
    lacks = " ".join(lack for _, lack in _NOT_FOUND.findall(reply)).strip()
    words = _NOT_FOUND.sub(lambda line: f"{line[2]}\n" if line[2] else "", reply)
    found = [item for item in evidence if item.task not in unanswered]
    if material.only_quote and (named or unanswered):
        return _picked_quotations(reply, found, named, unanswered), []
    if not (found or lacks):
        return Wording(unanswered=unanswered), []
    question, tasks = material.question, _asked(material)
    statements = await check_statements(words, question, evidence, plan.language, chat, tasks)
    reasons = [each for each in statements if lacks and each.written.strip() in lacks]
    lack = "".join(each.text for each in reasons if not each.fault).strip()
    # A failed sentence on what the data lacks is dropped: no evidence could replace it.
    written = assemble_text([each for each in statements if not (each.fault and each in reasons)], found)
    if written.stated:
        left_out = _left_out(found, written.stated, material.tasks) if "NOT_FOUND" not in reply else []
        text = "\n".join([written.text, *map(as_fact, left_out)])
    else:
        advice = [line for line in written.text.splitlines() if plan.advice and line.startswith("- ")]
        shown = [item for item in found if not (lack and item.unsure)]
        text = "\n\n".join(filter(None, [lack, "\n".join(map(as_fact, shown)), "\n".join(advice)]))
    cited = [item for item in evidence if item.id in marks_in(text)]
    return Wording(text, cited, unanswered, written.replaced, lack=lack), statements


def _picked_quotations(
    reply: str, found: list[Evidence], named: set[str], unanswered: frozenset[str]
) -> Wording:
    """Every word is the evidence's own, so no further call has to check it."""
    copied, lines, shown = " ".join(reply.split()), [], []
    covered = {item.task for item in found if item.id in named}
    for item in found:
        if item.id in named or item.kind != "passage" or not (item.unsure or item.task in covered):
            sentences = re.split(r"(?<=[.!?])\s+|\n", item.context or item.text) * (item.kind == "passage")
            picked = [each for each in sentences if each.count(" ") > 1 and " ".join(each.split()) in copied]
            lines.append(quoted(item.model_copy(update={"text": " ".join(picked) or item.text})))
            shown.append(item)
    passed_over = {item.task for item in found} - {item.task for item in shown}
    return Wording("\n".join(lines), shown, unanswered | passed_over)


async def translated(text: str, question: str, language: str, chat: Chat) -> str:
    """What code says beside the facts, in the user's language. It stays English if a figure changes."""
    if not text or language == "en":
        return text
    source = [Evidence(id="e1", kind="passage", source="", text=text)]
    with suppress(ModelError):
        user = as_data([{"question": question}, {"text": text}])
        reply = (await chat.reply(Prompt("translation", TRANSLATOR, user, max_tokens=900))).strip()
        if reply and not any(each.fault for each in statements_in(reply, source, language, is_lenient=False)):
            return reply
    return text


def facts_of(evidence: Sequence[Evidence]) -> str:
    return "\n".join(map(quoted, evidence))


def quote_evidence(evidence: list[Evidence], words: int = BRIEF_WORDS) -> Wording:
    """Beside other results, a search keeps its runner-up quotations only while the answer stays short."""
    kept = list(evidence)
    for item in reversed(evidence):
        best = next(other for other in evidence if other.task == item.task)
        if not _is_result(best) and item is not best and len(facts_of(kept).split()) > words:
            kept.remove(item)
    return Wording(facts_of(kept), kept)


def needs_a_writer(plan: Plan, tasks: Sequence[TaskResult], evidence: Sequence[Evidence]) -> bool:
    """Code words orders, and one task's result together with any clause that it cites."""
    by_request = {task.id for task in tasks if task.request}
    if plan.explain or plan.language != "en":
        return True
    is_broken_off = any(
        task.request and task.needs and task.status == "empty" and not task.optional for task in tasks
    )
    if is_broken_off or any(map(_is_complex_query, evidence)):
        return True
    if {item.task for item in evidence} <= by_request & {item.task for item in evidence if _is_result(item)}:
        return False
    if plan.advice:
        return True
    one_result = len({item.task for item in evidence}) == 1 and any(map(_is_result, evidence))
    return not (one_result or all(item.kind == "order" for item in evidence))


def _is_complex_query(item: Evidence) -> bool:
    """Code can say what a plain query computed, but not what a model's joins and sums were for."""
    return item.kind == "rows" and bool(item.code or (item.is_written and _COMPLEX_SQL.search(item.sql)))


def _is_result(item: Evidence) -> bool:
    """Whether it was looked up or computed for this question, unlike the passages of a search."""
    return item.kind not in ("passage", "web")


def _prompt(material: Material, room: int) -> Prompt:
    """`room` is the context's size in tokens. That many characters of evidence always fit."""
    found = [with_cells(item, room // len(material.evidence)) for item in material.evidence]
    found += [with_cells(item) for item in material.spare]
    notes = "\nAdvice is asked for." * material.plan.advice + "\nYou cannot ASK now." * (not material.may_ask)
    notes += f"\n{ONLY_QUOTE}" * material.only_quote
    user = f"Evidence:\n{as_data([*_asked(material), *found])}\n\nQuestion: {material.question}{notes}"
    return Prompt("synthesis", WRITER, user, max_tokens=900)


def _asked(material: Material) -> list[dict[str, str]]:
    return [
        {"task": task.id, "asked": task.task}
        | ({} if task.status == "done" else {"found nothing": task.note})
        for task in material.tasks
    ]


def _unanswered(reply: str, evidence: Sequence[Evidence]) -> frozenset[str]:
    """The uncited tasks that NOT_FOUND names. All uncited ones, if it names none or nothing is cited."""
    lines, tasks = [ids for ids, _ in _NOT_FOUND.findall(reply)], {item.task for item in evidence}
    named = tasks & set(re.findall(r"[\w-]+", " ".join(lines)))
    marks = re.findall(r"\be\d+", _NOT_FOUND.sub(r"\2 ", reply).lower())
    used = {item.task for item in evidence if item.id in marks}
    return frozenset((named if named and used else tasks) - used if lines else ())


def _left_out(
    evidence: Sequence[Evidence], stated: frozenset[str], tasks: Sequence[TaskResult]
) -> list[Evidence]:
    """Each verdict that the text does not give, and the first sure find of each task that it passes over.

    A task that another built on, or that a second look went beyond, was only a step on the way.
    """
    covered = {item.task for item in evidence if item.id in stated}
    covered |= {need for task in tasks if task.id in covered for need in task.needs}
    covered |= {task.id for task in tasks if task.optional}
    missing = []
    for item in evidence:
        if item.id not in stated and (verdict_of(item) or not (item.unsure or item.task in covered)):
            covered.add(item.task)
            missing.append(item)
    return missing
