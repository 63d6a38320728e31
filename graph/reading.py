"""From a message to requests that fit this shop, or to a question back."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field, replace

from data.errors import ShopError
from graph.plan import Option
from graph.state import Crew
from graph.weighing import RIVAL, SURE, Candidate, Judge, in_the_documents, with_dropped_names_penalised
from tools.analysis.builder import sql_of
from tools.evidence import Cell, Subject
from tools.formats import listed
from tools.sql.run import run_query
from workers.link.errors import Ambiguous
from workers.link.lexicon import lexicon_of
from workers.link.link import QUERIES, link
from workers.link.rereading import name_and_column
from workers.link.taught import meanings_in
from workers.link.words import OPTIONAL, stems
from workers.reader import AS_WRITTEN, candidates, in_parts, without_numbering
from workers.requests.grammar import REPORT
from workers.requests.names import ANALYSES, EDITS, MEASURES
from workers.requests.request import Filter, Request, Term, written
from workers.requests.syntax import RequestSyntaxError
from workers.titles import title_of

SURE_OF_STRANGE_WORDS = 0.9  # below this weight, the answer names unknown words that were passed over
ENOUGH = 0.6  # of the weight of all readings; with less, the user is asked
WEAK = 0.3  # with no reading above this, a message of several sentences is read one at a time
HOPELESS = 0.005  # readings this unlikely are nonsense, and are not offered
FAINT = 0.08  # a reading under this is only ever offered
MOST_CANDIDATES, MOST_OPTIONS = 5, 3
UNSEEN = 0.1  # readings that were never generated count for this much of their probability
# How sure the document search must be, from 0 to 1:
IN_THE_DOCUMENTS = 0.8  # to answer what the tables cannot
MAYBE_IN_THE_DOCUMENTS = 0.3  # to answer where the tables do not know the words at all
NEAR_THE_DOCUMENTS = 0.1  # to be offered as an option

UNREAD = "I can't tell what you are asking. Try other words, or ask “what data do you have?”"
_SET_BY_POLICY = ("shipping", "days_to_deliver")  # the shop states these, as well as recording them
UNSURE = "I'm not sure that I understood."


@dataclass(frozen=True)
class Reading:
    requests: list[Request] = field(default_factory=list)
    problem: str = ""  # with no requests: why not, or the question back
    options: list[Option] = field(default_factory=list)
    weight: float = 1.0  # the reader's probability for these requests, less what their faults cost
    remark: str = ""  # to go with the answer


async def read(message: str, previous: str, crew: Crew, subjects: Sequence[Subject] = ()) -> Reading:
    """`previous` is the last turn's requests as text, REPORT or EDIT. `subjects` are what it named."""
    taught = meanings_in(await asyncio.to_thread(crew.notes.texts))
    message = without_numbering(message)
    judge = Judge(message, previous, crew, subjects, taught)
    if confirmed := taught.get(stems(message)):
        return _decided([await asyncio.to_thread(judge.weigh, confirmed, 1.0, True)], 0, crew, False)
    found: list[Candidate] = []
    unseen, is_written = 1.0, message.startswith(AS_WRITTEN)
    try:
        async with aclosing(candidates(message, previous, crew.planner)) as readings:
            async for requests, probability in readings:
                found.append(await asyncio.to_thread(judge.weigh, requests, probability, is_written))
                unseen -= probability
                best = max(candidate.weight for candidate in found)
                if best >= SURE or best > 2 * unseen or len(found) == MOST_CANDIDATES:
                    break
        if max((candidate.weight for candidate in found), default=0) < WEAK and not is_written:
            requests, probability = await in_parts(message, previous, crew.planner)
            found += [await asyncio.to_thread(judge.weigh, requests, probability, False)] if requests else []
    except RequestSyntaxError as error:
        return Reading(problem=f"That is not a request that I can run: {error}.")
    if not found:
        return Reading(problem=UNREAD)
    return await asyncio.to_thread(_decided, found, max(unseen, 0), crew, previous == REPORT)


def _decided(found: list[Candidate], unseen: float, crew: Crew, is_a_report: bool) -> Reading:
    best, others, is_sure = _ranked(found, unseen, crew)
    if isinstance(best.error, Ambiguous):
        options = [Option(label=label, requests=steps) for label, steps in best.error.readings(best.requests)]
        return Reading(problem=best.error.question, options=options)
    if best.requests[0].verb == "define" and not is_sure:  # a doubtful meaning is kept as it was said
        for other in others:
            if written(other.requests) == "remember":
                return Reading(other.requests)
    if cell := _as_lookup(best, crew):
        return Reading([cell])
    if _is_for_the_documents(best, others, is_sure, crew):
        return Reading([Request(verb="docs", said=best.requests[0].said)])
    if best.error or best.requests[0].verb in ("other", "write"):
        return Reading(best.requests)  # its worker says what is missing
    others = [o for o in others if not o.error and len(o.coverage.left_out) <= len(best.coverage.left_out)]
    strange = best.coverage.strange if best.weight < SURE_OF_STRANGE_WORDS else ()
    may_matter = strange and (is_a_report or _with_the_words(best.requests, strange[0], crew))
    if best.coverage.left_out or may_matter:
        return _about_unused_words(best, others, crew)
    # A report is a draft that can be changed, so its likeliest sections will do.
    requests = best.requests if is_sure or is_a_report else _for_all_rivals(best, others, crew)
    if not requests:
        return _asked(UNSURE, [], [best, *others], crew)
    remark = f"I did not take “{listed(strange[:3])}” into account." if strange else ""
    return Reading(requests, weight=best.weight, remark=remark)


def _ranked(found: list[Candidate], unseen: float, crew: Crew) -> tuple[Candidate, list[Candidate], bool]:
    """The best reading, the others, and whether it has enough of the weight."""
    best, *others = _merged(with_dropped_names_penalised(found))
    if best.requests[0].verb in EDITS and best.requests[0].terms:  # naming a section is the safer change
        others = [other for other in others if other.requests != [best.requests[0].but(terms=())]]
    if others and best.weight < ENOUGH and (rows := _rows_of(best, crew)):  # other words for the same answer
        alike = [other for other in others[:MOST_OPTIONS] if _rows_of(other, crew) == rows]
        best = replace(best, weight=best.weight + sum(other.weight for other in alike))
        others = [other for other in others if other not in alike]
    is_sure = best.weight >= ENOUGH * (best.weight + sum(other.weight for other in others) + UNSEEN * unseen)
    if not is_sure and any(other.meaning == "docs" for other in others):
        is_near = in_the_documents(best.requests[0].said, crew) >= NEAR_THE_DOCUMENTS
        others = [other for other in others if is_near or other.meaning != "docs"]
    likeliest = max(found, key=lambda each: each.probability)
    # If the likeliest reading does not link and no other is sure, its error is the answer.
    return likeliest if likeliest.error and not is_sure else best, others, is_sure


def _as_lookup(best: Candidate, crew: Crew) -> Request | None:
    """A lookup such as "Acme credit limit", which the reader took for an errand or a policy question."""
    first, *more = best.requests
    if more or first.verb not in ("write", "other", "docs") or first.said.startswith(AS_WRITTEN):
        return None
    cell = name_and_column(first, lexicon_of(crew.shop))
    return cell if cell and in_the_documents(first.said, crew) < IN_THE_DOCUMENTS else None


def _is_for_the_documents(best: Candidate, others: list[Candidate], is_sure: bool, crew: Crew) -> bool:
    """Whether to search the documents instead. They may hold a fee or a limit, but never a count."""
    first, *more = best.requests
    asked = {term.name for term in first.terms}
    is_a_tally = asked & {"count", "orders", "reviews", "customers", "units", "customer", "order", "staff"}
    is_of_a_customer = any(test.term == Term(name="customer") for test in first.where)
    is_settled = first.said.startswith(AS_WRITTEN) or first.verb in ("order", *ANALYSES)
    if more or is_a_tally or is_of_a_customer or is_settled or first.period:
        return False
    is_unsure = not is_sure or (best.coverage.strange and best.weight < SURE_OF_STRANGE_WORDS)
    is_lost = best.error or best.coverage.left_out or first.verb == "other"
    is_a_rate = asked and asked <= set(_SET_BY_POLICY) and first.where and not first.by
    if is_a_rate:
        return bool(best.error) or in_the_documents(first.said, crew) >= NEAR_THE_DOCUMENTS
    may_be = is_lost or (is_unsure and any(each.meaning == "docs" for each in (best, *others)))
    # Where a measure is missing, to say which export has it helps more than a doubtful quotation.
    is_unknown = first.verb in ("other", "docs") or (best.error and asked.isdisjoint(MEASURES))
    needed = MAYBE_IN_THE_DOCUMENTS if is_unknown else IN_THE_DOCUMENTS
    return bool(may_be) and in_the_documents(first.said, crew) >= needed


def _about_unused_words(best: Candidate, others: list[Candidate], crew: Crew) -> Reading:
    """Adds a left-out id or name as a filter. Asks back if the word before it could mean "except"."""
    words, first = best.coverage.left_out or best.coverage.strange, best.requests[0]
    completed = _with_the_words(best.requests, words[0], crew)
    before = [w for w in stems(first.said.lower().partition(words[0].lower())[0]) if w not in OPTIONAL]
    is_named = completed and completed[0][0].where != first.where and best.coverage.left_out
    is_kept = is_named and set(before[-1:]) <= set(stems(f"{first} {title_of(first, crew.shop)}"))
    if completed and len(words) == 1 and (is_kept or re.search(r"\d{5}|[#@]", words[0])):
        return Reading(completed[0])
    return _asked(f"I'm not sure what to do with “{listed(words[:3])}”.", completed, [best, *others], crew)


def _rows_of(candidate: Candidate, crew: Crew) -> list[list[Cell]]:
    """The rows of a one-step reading. All zeros count as no rows, since any two readings agree on those."""
    request, *more = candidate.requests
    if not (more or candidate.error) and request.verb in QUERIES:
        with suppress(ShopError):
            rows = run_query(crew.shop, sql_of(link(request, crew.shop))).rows
            return rows if any(map(any, rows)) else []
    return []


def _merged(found: list[Candidate]) -> list[Candidate]:
    """Heaviest first. Readings that mean the same add up."""
    merged: dict[str, Candidate] = {}
    for candidate in sorted(found, key=lambda each: -each.weight):
        same = merged.get(candidate.meaning)
        merged[candidate.meaning] = (
            replace(same, weight=same.weight + candidate.weight) if same else candidate
        )
    return sorted(merged.values(), key=lambda each: -each.weight)


def _for_all_rivals(best: Candidate, others: list[Candidate], crew: Crew) -> list[Request]:
    """One request that answers every likely reading, if they are about the same things. Otherwise none."""
    first, *rest = best.requests
    orders = [r for r, *_ in (o.requests for o in others) if r.verb == "order" and r.terms == first.terms]
    if first.verb == "order" and first.terms and 2 * len(orders) + 1 >= len(others):
        aspects = dict.fromkeys(aspect for order in (first, *orders) for aspect in order.aspects)
        return [first.but(aspects=tuple(aspects)[:MOST_OPTIONS]), *rest]
    rivals = [other.requests for other in others if other.weight >= RIVAL * best.weight]
    only_tells = first.verb in (*QUERIES, *ANALYSES, "order", "docs")  # a doubtful change is asked about
    if not only_tells or best.weight < FAINT or any(len(steps[1:]) > len(rest) for steps in rivals):
        return []
    each = [first, *(steps[0] for steps in rivals)]
    if first.verb == "show" and all(request.but(terms=first.terms) == first for request in each):
        terms = dict.fromkeys(t for r in each for t in r.terms if r is first or str(t) != "count(rows)")
        return [*each[:2], *rest] if first.rank else [first.but(terms=tuple(terms)), *rest]
    if first.verb in (*ANALYSES, "list") and all(
        request.but(period=first.period) == first for request in each
    ):
        return next(
            ([request, *rest] for request in each if not request.period), [] if rivals else best.requests
        )
    if not all(_are_alike(first, request, crew) for request in each[1:]):
        return []
    # A list also gives its count, so it answers both.
    return [next((request for request in each if request.verb == "list"), first), *rest]


def _are_alike(one: Request, other: Request, crew: Crew) -> bool:
    """Whether two readings are about the same rows and things, and not from opposite ends."""
    if one.rank and other.rank and one.rank.end != other.rank.end:
        return False
    if {one.verb, other.verb} == {"list", "order"} and one.aspects + other.aspects in (
        one.terms,
        other.terms,
    ):
        return True  # an order's email, or its customer's
    with suppress(ShopError):
        if {one.verb, other.verb} <= {*QUERIES, "order"}:
            first, second = link(one, crew.shop), link(other, crew.shop)
            groups = {query.fields[0].identity for query in (first, second) if query.fields}
            return (first.where, first.versus) == (second.where, second.versus) and len(groups) <= 1
    return False


def _with_the_words(requests: list[Request], words: str, crew: Crew) -> list[list[Request]]:
    """The reading with the words that it left out, as one more filter or as its figure, if they link."""
    first, *rest = requests
    term = Term(words=words)
    for request in (first.but(where=(*first.where, Filter(op="is", term=term))), first.but(terms=(term,))):
        with suppress(ShopError):
            link(request, crew.shop)
            return [[request, *rest]] if request.verb in QUERIES or request.terms == first.terms else []
    return []


def _asked(doubt: str, mended: list[list[Request]], found: list[Candidate], crew: Crew) -> Reading:
    if max(each.probability for each in found) < HOPELESS:
        return Reading(problem=UNREAD)
    readings = [*mended, *(each.requests for each in found)]
    options: dict[str, Option] = {}
    for steps in [steps for steps in readings if _has_data(steps[0], crew)] or readings[:1]:
        label = "; and ".join(title_of(step, crew.shop) for step in steps)
        options.setdefault(label, Option(label=label, requests=steps))
    question = "Do you mean:" if len(options) > 1 else f"Say yes for “{label}”, or ask in other words."
    return Reading(problem=f"{doubt} {question}", options=list(options.values())[:MOST_OPTIONS])


def _has_data(request: Request, crew: Crew) -> bool:
    with suppress(ShopError):
        query = link(request, crew.shop) if request.period else None
        return not (query and query.period and query.span) or bool(query.period.within(query.span))
    return True
