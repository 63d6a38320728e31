"""Weighs one reading of a message: its probability, less what its faults against this shop cost."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from data.errors import ShopError
from data.names import stem
from data.shop import one_version
from graph.state import Crew
from tools.analysis.builder import sql_of
from tools.analysis.replies import describe
from tools.evidence import Subject
from tools.orders.ids import matching_ids
from tools.sql.run import prepare, query_errors
from workers.link.completion import completed
from workers.link.coverage import Coverage, coverage_of, is_plain, made_up
from workers.link.errors import Ambiguous, Unlinked
from workers.link.lexicon import lexicon_of
from workers.link.link import QUERIES, link
from workers.link.references import as_counted, refers_back, with_subjects
from workers.link.rereading import rereadings
from workers.link.taught import expanded
from workers.link.words import stems
from workers.requests.grammar import EDIT, REPORT
from workers.requests.names import ANALYSES
from workers.requests.request import Request, written
from workers.requests.syntax import RequestSyntaxError, parse

SURE = 0.7  # a first reading this likely, with no fault, is taken without looking for others
# Each fault multiplies a reading's probability by its factor. docs/how-it-works.md describes them.
STATUS_LEFT_OUT = 0.3
NO_PASSAGE = 0.25
UNLINKED = 0.2
PART_LEFT_OUT = 0.1
MISQUOTED = 0.1
MADE_UP = 0.01
RIVAL = 1 / 3  # of the best reading; a lighter one is not worth a question

_LINKED = (*QUERIES, *ANALYSES)


@dataclass(frozen=True)
class Candidate:
    requests: list[Request]
    weight: float
    meaning: str  # the same for readings that would give the same answer
    error: ShopError | None = None
    coverage: Coverage = field(default_factory=Coverage)
    probability: float = 1.0


@dataclass
class Judge:
    message: str
    previous: str
    crew: Crew
    subjects: Sequence[Subject]
    taught: dict[tuple[str, ...], list[Request]]  # the phrases that the team has defined

    @one_version()
    def weigh(self, read: list[Request], probability: float, is_written: bool) -> Candidate:
        requests: list[Request] = []
        meanings, errors = [], []
        is_a_question = not is_written and self.previous not in (REPORT, EDIT)
        read = list(dict.fromkeys(read)) if is_a_question else read  # the reader may repeat a step
        said = [expanded(request.but(said=self.message), self.taught) for request in read]
        for request in completed(said, lexicon_of(self.crew.shop)) if is_a_question else said:
            try:
                if refers_back(request) and not requests and self.previous not in ("", REPORT, EDIT):
                    request = as_counted(request, self._before())
                if refers_back(request) and not (requests and requests[-1].verb != "docs"):
                    request = with_subjects(request, self.subjects)
                request, meaning = (request, self._meaning(request)) if is_written else self._reread(request)
                meanings.append(meaning)
            except ShopError as error:
                meanings.append(str(request))
                errors.append(error)
            requests.append(request)
        if any(isinstance(error, Unlinked) and is_plain(error.words) for error in errors):
            probability *= MISQUOTED  # the shop lacks nothing: the reader took a plain word for a name
        weight = probability * UNLINKED ** sum(not isinstance(error, Ambiguous) for error in errors)
        coverage = Coverage()
        if not is_written:
            if all(request.verb in _LINKED for request in read):
                coverage = coverage_of(self.message, read, " ".join(meanings), lexicon_of(self.crew.shop))
            weight *= PART_LEFT_OUT ** len(coverage.left_out) * STATUS_LEFT_OUT**coverage.names_a_status
            weight *= MADE_UP ** made_up(self.message, self.previous, read)
            if probability < SURE and written(read) == "docs":
                weight *= NO_PASSAGE + (1 - NO_PASSAGE) * in_the_documents(self.message, self.crew)
        errors.sort(key=lambda error: not isinstance(error, Ambiguous))
        meaning = " ; ".join(each.partition("\n")[0] for each in meanings if each != "draft")
        return Candidate(requests, weight, meaning, next(iter(errors), None), coverage, probability)

    def _before(self) -> list[Request]:
        with suppress(RequestSyntaxError):  # a name with a quotation mark in it
            return parse(self.previous)
        return []

    def _reread(self, request: Request) -> tuple[Request, str]:
        """The request and its meaning, or failing that, what else its words are in this shop."""
        try:
            return request, self._meaning(request)
        except ShopError:
            for other in rereadings(request, lexicon_of(self.crew.shop)):
                with suppress(ShopError):
                    return other, self._meaning(other)
            raise

    def _meaning(self, request: Request) -> str:
        """Links and compiles the request. The first line is equal for equal readings; the second is SQL."""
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


def with_dropped_names_penalised(found: list[Candidate]) -> list[Candidate]:
    """Lowers the weight of readings that drop a name which another likely reading found in the shop."""
    least = RIVAL * max(each.probability for each in found)
    requests = [each.requests[0] for each in found if not each.error and each.probability >= least]
    quoted = (test.term.words for r in requests for test in r.where if test.op == "is" and test.term)
    named = {word for words in quoted if not is_plain(words) for word in stems(words)}
    counted = (term.of[0].name for r in requests for term in r.terms if term.name == "count")
    named |= {
        stem(name) for name in counted if name and re.search(rf"(?i)\b{name}s\b", found[0].requests[0].said)
    }

    def weight(each: Candidate) -> float:
        is_short = each.requests[0].verb in _LINKED and not named <= set(stems(written(each.requests)))
        return each.weight * STATUS_LEFT_OUT ** (is_short and not each.coverage.left_out)

    return [replace(each, weight=weight(each)) for each in found]


def in_the_documents(message: str, crew: Crew) -> float:
    policy = crew.workers.get("policy")
    return policy.claim(message).strength if policy and policy.claim else 0.0
