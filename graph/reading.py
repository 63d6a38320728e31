"""From a message to requests that fit this shop, or to a question back."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field, replace

from data.errors import ShopError
from data.shop import one_version
from graph.plan import Option
from graph.state import Crew
from tools.analysis.builder import sql_of
from tools.analysis.replies import describe
from tools.evidence import Cell, Subject
from tools.formats import listed
from tools.orders.ids import matching_ids
from tools.sql.run import prepare, query_errors, run_query
from workers.link.coverage import Coverage, coverage_of, made_up
from workers.link.errors import Ambiguous, Unlinked
from workers.link.lexicon import lexicon_of
from workers.link.link import QUERIES, link
from workers.link.references import as_counted, refers_back, with_subjects
from workers.link.taught import expanded, meanings_in
from workers.link.words import stems
from workers.reader import AS_WRITTEN, candidates, in_parts
from workers.requests.grammar import EDIT, REPORT
from workers.requests.names import ANALYSES, EDITS
from workers.requests.request import Filter, Request, Term, written
from workers.requests.syntax import RequestSyntaxError, parse
from workers.titles import title_of

SURE = 0.7  # a first reading this likely, with no fault, is taken without looking for others
SURE_OF_STRANGE_WORDS = 0.9  # what it takes to pass over a word that the reader never met
ENOUGH = 0.6  # of the weight of all readings; with less, the user is asked
WEAK = 0.3  # with no reading above this, a message of several sentences is read one at a time
MOST_CANDIDATES, MOST_OPTIONS = 5, 3
# What a fault leaves of a reading's probability.
UNLINKED, PART_LEFT_OUT, STATUS_LEFT_OUT, MADE_UP, NO_PASSAGE = 0.2, 0.1, 0.3, 0.01, 0.25
UNSEEN = 0.1  # the same, for the readings that were never looked at
IN_THE_DOCUMENTS = 0.9  # the search's claim at which documents answer what the tables cannot

UNREAD = "I can't tell what you are asking. Try other words, or ask “what data do you have?”"
_LINKED = (*QUERIES, *ANALYSES)


@dataclass(frozen=True)
class Reading:
    requests: list[Request] = field(default_factory=list)
    problem: str = ""  # with no requests: why not, or the question back
    options: list[Option] = field(default_factory=list)
    weight: float = 1.0  # the reader's probability for these requests, less what their faults cost


@dataclass(frozen=True)
class _Candidate:
    requests: list[Request]
    weight: float
    meaning: str  # the same for readings that would give the same answer
    error: ShopError | None = None
    coverage: Coverage = field(default_factory=Coverage)
    probability: float = 1.0


async def read(message: str, previous: str, crew: Crew, subjects: Sequence[Subject] = ()) -> Reading:
    """`previous` is the last turn's steps, and `subjects` are the things that its answer named."""
    meanings = meanings_in(await asyncio.to_thread(crew.notes.texts))
    judge = _Judge(message, previous, crew, subjects, meanings)
    if confirmed := meanings.get(stems(message)):
        return _decided([await asyncio.to_thread(judge.weigh, confirmed, 1.0, True)], 0, crew)
    found: list[_Candidate] = []
    unseen, is_exact = 1.0, message.startswith(AS_WRITTEN)
    try:
        async with aclosing(candidates(message, previous, crew.planner)) as readings:
            async for requests, probability in readings:
                found.append(await asyncio.to_thread(judge.weigh, requests, probability, is_exact))
                unseen -= probability
                best = max(candidate.weight for candidate in found)
                if best >= SURE or best > 2 * unseen or len(found) == MOST_CANDIDATES:
                    break
        if max((candidate.weight for candidate in found), default=0) < WEAK and not is_exact:
            requests, probability = await in_parts(message, previous, crew.planner)
            found += [await asyncio.to_thread(judge.weigh, requests, probability, False)] if requests else []
    except RequestSyntaxError as error:
        return Reading(problem=f"That is not a request that I can run: {error}.")
    return (
        await asyncio.to_thread(_decided, found, max(unseen, 0), crew) if found else Reading(problem=UNREAD)
    )


@dataclass
class _Judge:
    message: str
    previous: str
    crew: Crew
    subjects: Sequence[Subject]
    meanings: dict[tuple[str, ...], list[Request]]

    @one_version()
    def weigh(self, read: list[Request], probability: float, is_exact: bool) -> _Candidate:
        requests: list[Request] = []
        meanings, errors = [], []
        for request in read:
            request = expanded(request.but(said=self.message), self.meanings)
            try:
                if refers_back(request) and not requests and self.previous not in ("", REPORT, EDIT):
                    request = as_counted(request, self._before())
                if refers_back(request) and not (requests and requests[-1].verb != "docs"):
                    request = with_subjects(request, self.subjects)
                meanings.append(self._meaning(request))
            except ShopError as error:
                meanings.append(str(request))
                errors.append(error)
            requests.append(request)
        weight = probability * UNLINKED ** sum(not isinstance(error, Ambiguous) for error in errors)
        coverage = Coverage()
        if not is_exact:
            if all(request.verb in _LINKED for request in read):
                coverage = coverage_of(self.message, read, " ".join(meanings), lexicon_of(self.crew.shop))
            weight *= PART_LEFT_OUT ** len(coverage.left_out) * STATUS_LEFT_OUT**coverage.names_a_status
            weight *= MADE_UP ** made_up(self.message, self.previous, read)
            if probability < SURE and written(read) == "docs":
                weight *= NO_PASSAGE + (1 - NO_PASSAGE) * _in_the_documents(self.message, self.crew)
        errors.sort(key=lambda error: not isinstance(error, Ambiguous))
        meaning = " ; ".join(each.partition("\n")[0] for each in meanings if each != "draft")
        return _Candidate(requests, weight, meaning, next(iter(errors), None), coverage, probability)

    def _before(self) -> list[Request]:
        with suppress(RequestSyntaxError):  # a name with a quotation mark in it
            return parse(self.previous)
        return []

    def _meaning(self, request: Request) -> str:
        """What it asks for, and on a second line any SQL. Raises what linking it would."""
        request, shop = request.step or request, self.crew.shop
        if request.verb == "order" and request.terms:
            own = self.crew.workers.get("orders")
            if own and not own.choose and not any(matching_ids(shop, term.words) for term in request.terms):
                raise Unlinked("There is no such order.")
        if request.verb in ("order", "docs") and not request.where:  # whichever aspect, it is that order
            return str(request.but(aspects=())) if request.verb == "order" else request.verb
        if refers_back(request) or (request.verb not in _LINKED and not request.where):
            return str(request)
        query = link(request, shop)
        if request.verb not in QUERIES:
            return f"{request.verb.replace('advise', 'overview')} {query.figures} {query.where}"
        with query_errors():
            prepare(shop.schema, sql := sql_of(query))
        return f"{describe(query)}\n{sql}"


def _decided(found: list[_Candidate], unseen: float, crew: Crew) -> Reading:
    best, *others = _merged(found)
    if best.requests[0].verb in EDITS and best.requests[0].terms:  # naming a section is the safer change
        others = [other for other in others if other.requests != [best.requests[0].but(terms=())]]
    if others and best.weight < ENOUGH and (rows := _rows_of(best, crew)):  # other words for the same answer
        alike = [other for other in others[:MOST_OPTIONS] if _rows_of(other, crew) == rows]
        best = replace(best, weight=best.weight + sum(other.weight for other in alike))
        others = [other for other in others if other not in alike]
    share = best.weight / (best.weight + sum(other.weight for other in others) + UNSEEN * unseen)
    likeliest = max(found, key=lambda each: each.probability)
    if share < ENOUGH and likeliest.error:  # no other reading is good enough to stand in for it
        best = likeliest
    if isinstance(best.error, Ambiguous):
        options = [Option(label=label, requests=steps) for label, steps in best.error.readings(best.requests)]
        return Reading(problem=best.error.question, options=options)
    first, left_out, strange = best.requests[0], best.coverage.left_out, best.coverage.strange
    is_unsure = share < ENOUGH or (strange and best.weight < SURE_OF_STRANGE_WORDS)
    is_lost = (
        best.error
        or left_out
        or first.verb == "other"
        or (is_unsure and any(o.meaning == "docs" for o in others))
    )
    if is_lost and _may_be_policy(best.requests) and _in_the_documents(first.said, crew) >= IN_THE_DOCUMENTS:
        return Reading([Request(verb="docs", said=first.said)])
    if best.error or first.verb in ("other", "write"):
        return Reading(best.requests)  # its worker says what is missing
    readings = [
        each.requests
        for each in (best, *others)
        if not each.error and len(each.coverage.left_out) <= len(left_out)
    ]
    if words := left_out or (strange if best.weight < SURE_OF_STRANGE_WORDS else ()):
        completed = _with_the_words(best.requests, words[0], crew)
        if completed and len(words) == 1 and re.search(r"\d{5}|[#@]", words[0]):  # an id has one meaning
            return Reading(completed[0])
        question = f"I'm not sure what to do with “{listed(words[:3])}”. Do you mean:"
        return _asked(question, [*completed, *readings], crew)
    if share >= ENOUGH:
        return Reading(best.requests, weight=best.weight)
    if requests := _with_every_aspect(readings):
        return Reading(requests)
    return _asked("I'm not sure that I understood. Do you mean:", readings, crew)


def _may_be_policy(requests: list[Request]) -> bool:
    """A fee or a time limit may stand in a document. A count of orders does not."""
    first = requests[0]
    is_a_tally = any(
        term.name in ("count", "orders", "reviews", "customers", "units") for term in first.terms
    )
    is_a_tally |= first.verb == "list" and first.terms[0].name in ("customer", "order")
    is_exact = first.said.startswith(AS_WRITTEN) or first.verb in ("order", *ANALYSES)
    return len(requests) == 1 and not (is_a_tally or is_exact)


def _rows_of(candidate: _Candidate, crew: Crew) -> list[list[Cell]]:
    """What a lone query gives, unless that is nothing: any two readings may agree on zero."""
    request, *more = candidate.requests
    if not (more or candidate.error) and request.verb in QUERIES:
        with suppress(ShopError):
            rows = run_query(crew.shop, sql_of(link(request, crew.shop))).rows
            return rows if any(map(any, rows)) else []
    return []


def _merged(found: list[_Candidate]) -> list[_Candidate]:
    """Heaviest first. Readings that mean the same add up."""
    merged: dict[str, _Candidate] = {}
    for candidate in sorted(found, key=lambda each: -each.weight):
        same = merged.get(candidate.meaning)
        merged[candidate.meaning] = (
            replace(same, weight=same.weight + candidate.weight) if same else candidate
        )
    return sorted(merged.values(), key=lambda each: -each.weight)


def _with_every_aspect(readings: list[list[Request]]) -> list[Request]:
    """Where the order is certain and only the aspect is not, it is quicker to give each than to ask."""
    first, *rest = readings[0]
    orders = [each for each, *_ in readings if each.verb == "order" and each.terms == first.terms]
    if first.verb != "order" or not first.terms or 2 * len(orders) < len(readings):
        return []
    aspects = dict.fromkeys(aspect for order in orders for aspect in order.aspects)
    return [first.but(aspects=tuple(aspects)[:MOST_OPTIONS]), *rest]


def _with_the_words(requests: list[Request], words: str, crew: Crew) -> list[list[Request]]:
    """The reading with the words that it left out, as one more filter or as its figure, if they link."""
    first, *rest = requests
    term = Term(words=words)
    for request in (first.but(where=(*first.where, Filter(op="is", term=term))), first.but(terms=(term,))):
        with suppress(ShopError):
            link(request, crew.shop)
            return [[request, *rest]] if request.verb in QUERIES or request.terms == first.terms else []
    return []


def _asked(question: str, readings: Sequence[list[Request]], crew: Crew) -> Reading:
    labelled = {
        "; and ".join(title_of(step, crew.shop) for step in steps): steps for steps in reversed(readings)
    }
    ordered = sorted(labelled.items(), key=lambda pair: readings.index(pair[1]))
    return Reading(problem=question, options=[Option(label=a, requests=b) for a, b in ordered[:MOST_OPTIONS]])


def _in_the_documents(message: str, crew: Crew) -> float:
    policy = crew.workers.get("policy")
    return policy.claim(message).strength if policy and policy.claim else 0.0
