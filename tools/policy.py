"""The policy tool: the sentences of the shop's documents that answer a question, quoted."""

import re
from collections.abc import Sequence
from dataclasses import replace

from langchain_core.tools import BaseTool, StructuredTool

from data.shop import Shop
from index.library import Library
from index.passages import Hit, best_first
from index.quoting import Allowance, quote
from tools.evidence import Evidence

AS_THE_ANSWER = Allowance(threshold=-1.5, margin=2, sentences=3, passages=3, words=95, around=50)
# A large model judges the quotations itself, so it is given more of them.
FOR_A_READER = Allowance(threshold=-4, margin=5, sentences=20, passages=5, words=250, around=70)
SURE = -0.5  # four in five quotations that score just above this answer the question
UNSURE = "This is the closest that I found, and may not answer it. "
SUBJECT_WEIGHT, MOST_SUBJECT_PENALTY = 0.7, 4
_REFERS_BACK = re.compile(r"\b(it|its|this|that|these|those|them|their)\b", re.IGNORECASE)


def policy_tool(library: Library, shop: Shop | None = None, allowance: Allowance = AS_THE_ANSWER) -> BaseTool:
    def search_documents(question: str, about: str = "") -> list[Evidence]:
        """Quote what the shop's policies, manuals and guides say on a question.

        Args:
            question: What to find out.
            about: What is already known of the case, such as a product's name or a complaint.
        """
        hits = _with_opening(_hits(library, shop, question, about), question, library)
        quoted = quote(hits, allowance)
        unsure = bool(quoted) and hits[0].score < SURE
        return [
            Evidence(
                kind="passage",
                source=found.passage.source,
                text=UNSURE * (unsure and found is quoted[0]) + found.text,
                context=found.passage.text,
                unsure=unsure,
            )
            for found in quoted
        ]

    return StructuredTool.from_function(search_documents, parse_docstring=True)


def relevant_hits(library: Library, shop: Shop | None, question: str) -> Sequence[Hit]:
    from index.products import about_the_right_product  # loads BM25

    hits = library.hits(question)
    return about_the_right_product(hits, question, library, shop) if shop and hits else hits


def _with_opening(hits: Sequence[Hit], question: str, library: Library) -> Sequence[Hit]:
    """For a question that only names a heading, puts the first passage under that heading first."""
    from index.lexical import stems_in

    asked = set(stems_in(question)) - set(stems_in("whats policy"))
    for hit in hits[:3] if asked else ():
        best = hit.passage
        for depth, heading in enumerate(best.headings, 1):
            if asked <= set(stems_in(heading)):
                place = best.file, best.headings[:depth]
                first = next(p for p in library.passages() if (p.file, p.headings[:depth]) == place)
                opening = [Hit(first, n, max(hits[0].score, 0)) for n in range(len(first.sentences))]
                return [*opening, *(other for other in hits if other.passage != first)]
    return hits


def _hits(library: Library, shop: Shop | None, question: str, about: str) -> Sequence[Hit]:
    """The question alone decides whether anything answers. `about` then reorders the answers."""
    plain = relevant_hits(library, shop, question)
    sharpened = relevant_hits(library, shop, f"{question} {about}") if about else ()
    if not sharpened:
        return plain
    if not plain or plain[0].score < 0:
        return sharpened if _REFERS_BACK.search(question) else plain
    behind = {(hit.passage, hit.position): sharpened[0].score - hit.score for hit in sharpened}

    def penalty(hit: Hit) -> float:
        return min(
            SUBJECT_WEIGHT * behind.get((hit.passage, hit.position), float("inf")), MOST_SUBJECT_PENALTY
        )

    blended = best_first(replace(hit, score=hit.score - penalty(hit)) for hit in plain)
    lift = plain[0].score - blended[0].score
    return [replace(hit, score=hit.score + lift) for hit in blended]
