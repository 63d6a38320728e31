"""The receipts check, as far as code can take it: fills in references, and finds every other figure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from graph.previews import verdict_of, without_verdict
from graph.receipts.facts import Facts, mentions
from graph.receipts.figures import MARK, figures_in, marks_in
from graph.receipts.references import REFERENCE, BadReference, fill_reference, yes_or_no
from tools.evidence import Evidence

_MARKS, _STOP = rf"(?:\s*{MARK.pattern})+", r"(?:[.!?][*_)\"”]*(?=\s|\[|$)|[。！？])"
# A full stop alone may be a date's or an abbreviation's, so only one beside a mark ends a statement.
_STATEMENT = re.compile(rf".+?(?:{_STOP}{_MARKS}\.?|{_MARKS}{_STOP}|$)\s*", re.I)
_BULLET = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)])\s+(?=\S)")
_MARKUP = re.compile(r"!\[|\]\(|\]:|</?[A-Za-z][^>]*>|```|[{}]|^\s*\"\w+\":")
_DOUBLED_SIGN = re.compile(r"([$€£¥₩₹%])\1(?!\1)")  # the model's, and the one that code gives a cell
_NAME_WITH_NUMBER = re.compile(r"(?<![A-Za-z])[A-Z][a-zA-Z]* \d+(?![\d%]|[.,]\d)")  # such as "Model 3"


@dataclass(frozen=True)
class Checked:
    text: str
    stated: frozenset[str]  # the ids of the evidence whose facts the text gives
    replaced: int  # statements that failed


@dataclass
class Statement:
    """One or more sentences, up to their marks."""

    line: int
    is_listed: bool
    written: str
    text: str = ""  # with its references filled in
    fault: str = ""
    cites: list[str] = field(default_factory=list)
    states: frozenset[str] = frozenset()
    is_quoted: bool = False  # it is a piece of evidence, whole and with no word added


def quoted(item: Evidence) -> str:
    """The evidence in its own words, with its mark."""
    return f"{_inert(item.text.strip())} [{item.id}]"


def as_fact(item: Evidence) -> str:
    """The evidence with its mark and no opening yes or no, to stand among a model's words."""
    return f"{_inert(without_verdict(item))} [{item.id}]"


def _inert(text: str) -> str:
    """The text, changed so that no part of it can pose as a mark, a link or an image."""
    return MARK.sub(r"(\1)", text).replace("![", "! [").replace("](", "] (")


def statements_in(
    text: str, evidence: Sequence[Evidence], language: str, is_lenient: bool = True, question: str = ""
) -> list[Statement]:
    """The text's statements, each with any fault that code finds.

    The check is lenient when a model reads the statements next. It then also passes a figure that follows
    directly from the cells, or that is in evidence which the statement does not cite.
    """
    asked = Facts(Evidence(kind="passage", source="", text=question), language)
    facts = {item.id: Facts(item, language, is_lenient) for item in evidence}
    referred = {reference.strip() for reference in REFERENCE.findall(text)}
    denied = {
        item.id
        for item in evidence
        if verdict_of(item) and not referred & {item.id, f"{item.id}.verdict"}
        if re.match(rf"\W*{yes_or_no(verdict_of(item) != 'yes', language)}(?![a-z])", text)
    }
    statements = []
    for number, line in enumerate(text.strip().splitlines()):
        bullet = _BULLET.match(line)
        for match in _STATEMENT.finditer(line, bullet.end() if bullet else 0):
            statements.append(statement := Statement(number, bool(bullet), match[0]))
            statement.fault = _judge(statement, facts, asked, language, denied)
    return statements


def assemble_text(statements: Sequence[Statement], evidence: Sequence[Evidence]) -> Checked:
    """A failed statement gives way to the evidence that it cites or, with no mark, to all not stated."""
    items = {item.id: item for item in evidence}
    stated = {id_ for statement in statements if not statement.fault for id_ in statement.states}
    unstated, given = [id_ for id_ in items if id_ not in stated], set[str]()
    kept: list[str] = []
    above: list[str] = []  # evidence goes before a list, never between its items
    lines: dict[int, list[Statement]] = {}
    for statement in statements:
        lines.setdefault(statement.line, []).append(statement)
    for number, line in lines.items():
        kept += [""] * (number - 1 not in lines)
        failed = [statement for statement in line if statement.fault]
        # A bare "So it can." stands or falls with the statement beside it.
        if words := "".join(s.text for s in line if not s.fault and (s.states or not failed)).strip():
            kept.append(f"- {words}" if line[0].is_listed else words)
        for id_ in (id_ for statement in failed for id_ in statement.cites or unstated or items):
            if id_ not in given:
                given.add(id_)
                (above if line[0].is_listed else kept).append(as_fact(items[id_]))
    text = "\n".join([*above, "\n".join(kept).strip()]).strip()
    return Checked(text, frozenset(stated | given), sum(bool(statement.fault) for statement in statements))


def _judge(
    statement: Statement, facts: dict[str, Facts], asked: Facts, language: str, denied: set[str]
) -> str:
    """Completes the statement, and returns its fault. `denied` are verdicts that the reply reverses."""
    written, marks = statement.written, marks_in(statement.written)
    referred = re.findall(r"\be\d+", " ".join(REFERENCE.findall(written)))
    cites = statement.cites = [id_ for id_ in dict.fromkeys([*marks, *referred]) if id_ in facts]
    own = REFERENCE.sub(" ; ", written)  # what the model put in its own words
    if unknown := set(marks) - set(facts):
        return f"there is no evidence {min(unknown)}"
    if _MARKUP.search(own):
        return "it is not plain text"
    usable = facts | {"{question}": asked}  # under a name that no reference can hold
    try:
        text = REFERENCE.sub(lambda found: _inert(fill_reference(found[1], usable, language)), written)
        text = _DOUBLED_SIGN.sub(r"\1", text)
        sources = _sources(own, [facts[id_] for id_ in cites], list(facts.values()), asked, language)
    except BadReference as error:
        return str(error)
    statement.is_quoted = _letters(text) in {_letters(without_verdict(facts[id_].item)) for id_ in cites}
    if not statement.is_quoted:
        if decided := denied & set(cites or facts):
            return f"the opening is against {min(decided)}'s verdict: answer with no bare yes or no"
        if any(facts[id_].misplaces(text) for id_ in cites or facts):
            return "a figure stands beside the name of another row or column"
    told = (id_ for id_ in cites if id_ in referred or statement.is_quoted or _tells_of(text, facts[id_]))
    statement.states = frozenset([*sources, *told])
    words, unmarked = text.rstrip(), [id_ for id_ in facts if id_ in statement.states and id_ not in marks]
    added = " " + "".join(f"[{id_}]" for id_ in unmarked) if unmarked else ""
    statement.text = f"{words}{added}{text[len(words) :]}"
    return ""


def _letters(text: str) -> str:
    return " ".join(MARK.sub("", text).split()).strip(" .")


def _sources(
    text: str, cited: list[Facts], everything: list[Facts], asked: Facts, language: str
) -> list[str]:
    """The evidence behind each number and date.

    Numbers and dates must be in the evidence that the statement cites, while ids, links and names may be in
    any. A statement that cites nothing, such as a decline, may name the question's period.
    """

    def known(name: re.Match[str]) -> str:
        return " " if any(mentions(facts.words, name[0]) for facts in everything) else name[0]

    figures = figures_in(text, language, lambda rest: _NAME_WITH_NUMBER.sub(known, rest))
    pool = cited or everything
    pool = [*pool, *(facts for facts in everything if facts.is_lenient)]  # whose mark is then added
    for name in figures.names:
        if not any(facts.has_name(name) for facts in everything):
            raise BadReference(f"{name} is not in the evidence")
    if not cited:
        figures.dates = [day for day in figures.dates if not asked.has_date(day)]
        figures.numbers = [each for each in figures.numbers if not asked.has_year(each[0].value)]
    found = [("a date", [facts for facts in pool if facts.has_date(day)]) for day in figures.dates]
    for readings in figures.numbers:
        found.append((f"{readings[0].value:f}", [facts for facts in pool if facts.has_number(readings)]))
    for figure, holders in found:
        if not holders:
            raise BadReference(f"{figure} is not in the evidence that it cites: copy it, or use braces")
    return [holders[0].item.id for _, holders in found]


def _tells_of(text: str, facts: Facts) -> bool:
    """Whether a statement with no figure still gives a fact: "Done [e1]" does not."""
    if facts.item.kind == "rows":
        return any(mentions(text, label) for label in facts.labels)
    return len(MARK.sub("", text).strip().encode()) >= 20
