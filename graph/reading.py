"""From a message to requests that fit this shop, or to a question back."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace

from data.errors import ShopError
from data.shop import one_version
from graph.plan import Option
from graph.state import Crew
from tools.analysis.builder import sql_of
from tools.evidence import Subject
from tools.formats import listed
from tools.sql.run import prepare, query_errors
from workers.link.coverage import left_out, made_up
from workers.link.errors import Ambiguous
from workers.link.lexicon import lexicon_of
from workers.link.link import QUERIES, link
from workers.link.references import refers_back, with_subjects
from workers.link.taught import expanded, meanings_in
from workers.link.words import stems
from workers.reader import AS_WRITTEN, candidates
from workers.requests.names import ANALYSES
from workers.requests.request import Filter, Request, Term, rewritten, written
from workers.requests.syntax import RequestSyntaxError
from workers.titles import title_of

SURE = 0.7  # a first reading this likely, with no fault, is taken without looking for others
ENOUGH = 0.5  # of the weight of all readings; with less, the user is asked
MOST_CANDIDATES, MOST_OPTIONS = 5, 3
# What a fault leaves of a reading's probability.
UNLINKED, PART_LEFT_OUT, MADE_UP, NO_PASSAGE = 0.2, 0.1, 0.01, 0.25
UNSEEN = 0.1  # the same, for the readings that were never looked at
IN_THE_DOCUMENTS = 0.9  # the search's claim at which documents answer what the tables cannot

UNREAD = "I can't tell what you are asking. Try other words, or ask “what data do you have?”"
_LINKED = (*QUERIES, *ANALYSES)


@dataclass(frozen=True)
class Reading:
    requests: list[Request] = field(default_factory=list)
    problem: str = ""  # with no requests: why not, or the question back
    options: list[Option] = field(default_factory=list)


@dataclass(frozen=True)
class _Candidate:
    requests: list[Request]
    weight: float
    meaning: str  # the same for readings that would give the same answer
    error: ShopError | None = None
    unused: Sequence[str] = ()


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
        requests, meanings, errors = [], [], []
        for request in read:
            request = expanded(request.but(said=self.message), self.meanings)
            try:
                if refers_back(request) and not (requests and requests[-1].verb != "docs"):
                    request = with_subjects(request, self.subjects)
                meanings.append(self._meaning(request))
            except ShopError as error:
                meanings.append(str(request))
                errors.append(error)
            requests.append(request)
        weight = probability * UNLINKED ** sum(not isinstance(error, Ambiguous) for error in errors)
        unused: list[str] = []
        if not is_exact:
            if all(request.verb in _LINKED for request in read):
                unused = left_out(self.message, read, lexicon_of(self.crew.shop))
            weight *= PART_LEFT_OUT ** len(unused) * MADE_UP ** made_up(self.message, self.previous, read)
            if probability < SURE and written(read) == "docs":
                weight *= NO_PASSAGE + (1 - NO_PASSAGE) * _in_the_documents(self.message, self.crew)
        error = next((each for each in errors if isinstance(each, Ambiguous)), errors[0] if errors else None)
        return _Candidate(requests, weight, " ; ".join(meanings), error, unused)

    def _meaning(self, request: Request) -> str:
        request = request.step or request
        if refers_back(request) or (request.verb not in _LINKED and not request.where):
            # Whichever aspect of an order is asked for, the answer is about that order.
            return str(
                request.but(aspects=())
                if request.verb == "order"
                else request.verb
                if request.verb == "docs"
                else request
            )
        query = link(request, self.crew.shop)
        if request.verb not in QUERIES:
            return f"{request.verb.replace('advise', 'overview')} {query.figures} {query.where}"
        with query_errors():
            prepare(self.crew.shop.schema, sql := sql_of(query))
        return sql


def _decided(found: list[_Candidate], unseen: float, crew: Crew) -> Reading:
    merged: dict[str, _Candidate] = {}
    for candidate in sorted(found, key=lambda each: -each.weight):
        same = merged.get(candidate.meaning)
        merged[candidate.meaning] = (
            replace(same, weight=same.weight + candidate.weight) if same else candidate
        )
    best, *others = sorted(merged.values(), key=lambda each: -each.weight)
    if isinstance(best.error, Ambiguous):
        error = best.error
        swapped = (
            (label, [rewritten(r, error.part, part) for r in best.requests]) for label, part in error.choices
        )
        return Reading(
            problem=error.question, options=[Option(label=label, requests=steps) for label, steps in swapped]
        )
    said = best.requests[0].said
    if best.error or best.requests[0].verb in ("other", "write"):
        is_alone = len(best.requests) == 1 and not said.startswith(AS_WRITTEN)
        if is_alone and best.error and _in_the_documents(said, crew) >= IN_THE_DOCUMENTS:
            return Reading([Request(verb="docs", said=said)])
        return Reading(best.requests)  # its worker says what is missing
    rivals = [other for other in others if not other.error and len(other.unused) <= len(best.unused)]
    if best.unused:
        options = [*_with_the_value(best, crew), best.requests, *(rival.requests for rival in rivals)]
        return _asked(
            f"I'm not sure what to do with “{listed(best.unused[:3])}”. Do you mean:", options, crew
        )
    if best.weight >= ENOUGH * (best.weight + sum(other.weight for other in others) + UNSEEN * unseen):
        return Reading(best.requests)
    return _asked(
        "I'm not sure that I understood. Do you mean:", [each.requests for each in (best, *rivals)], crew
    )


def _with_the_value(candidate: _Candidate, crew: Crew) -> list[list[Request]]:
    """The reading with the words that it left out as one more filter, if they link."""
    first, *rest = candidate.requests
    request = first.but(where=(*first.where, Filter(op="is", term=Term(words=candidate.unused[0]))))
    try:
        link(request, crew.shop)
    except ShopError:
        return []
    return [[request, *rest]]


def _asked(question: str, readings: Sequence[list[Request]], crew: Crew) -> Reading:
    labelled = {
        "; and ".join(title_of(step, crew.shop) for step in steps): steps for steps in reversed(readings)
    }
    ordered = sorted(labelled.items(), key=lambda pair: readings.index(pair[1]))
    return Reading(problem=question, options=[Option(label=a, requests=b) for a, b in ordered[:MOST_OPTIONS]])


def _in_the_documents(message: str, crew: Crew) -> float:
    policy = crew.workers.get("policy")
    return policy.claim(message).strength if policy and policy.claim else 0.0
