"""The analyst: computes over the shop's tables with one query tool."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from data.errors import ShopError
from data.shop import Shop, one_version
from index.library import Library
from models.chat import Chat
from models.embeddings import Embedder
from tools.analysis.figures import NoData, answer_query
from tools.analysis.overview import biggest_lapsed
from tools.formats import show
from tools.query import QueryError, analyst_tool, nothing_matches, pandas_available, run_query
from tools.sql.errors import AmbiguousJoinError
from workers.free_sql import Query, query_prompt
from workers.invented_numbers import refuse_invented
from workers.link.errors import Unlinked
from workers.link.lexicon import lexicon_of
from workers.link.link import QUERIES, link
from workers.link.references import refers_back, with_subjects
from workers.link.taught import expanded, meanings_in
from workers.reader import AS_WRITTEN, likeliest
from workers.requests.names import ANALYSES
from workers.requests.request import Request
from workers.text_reading import read_texts
from workers.titles import in_plain_words
from workers.worker import Brief, Report, Worker

DESCRIPTION = (
    "Counts, totals, rankings, trends and lists from the shop's tables, and examples of review text."
)
REPAIRS, LOOKS, GLIMPSE = 2, 3, 20
_IS_A_QUERY = re.compile(r"(?is)\s*(select\s.+\sfrom\s|with\s+\w+\s+as\s*\()")


# How a task that comes as words, with no request, is answered.
InWords = Callable[[Shop, Embedder, Worker, Brief], Awaitable[Report]]


def analyst_worker(shop: Shop, embedder: Embedder, chat: Chat, in_words: InWords, library: Library) -> Worker:
    async def answer_task(worker: Worker, brief: Brief) -> Report:
        if _IS_A_QUERY.match(brief.task):
            with suppress(ShopError):  # the task only looked like SQL, or needs mending
                return await _by_sql(shop, worker, brief.task)
        if brief.request:
            return await asyncio.to_thread(_answer_request, shop, embedder, brief.request, brief, library)
        answer = by_reading if brief.task.startswith(AS_WRITTEN) else in_words
        return await answer(shop, embedder, worker, brief)

    return Worker("analyst", DESCRIPTION, analyst_tool(shop), chat, answer_task)


async def by_reading(shop: Shop, embedder: Embedder, worker: Worker, brief: Brief) -> Report:
    """A task that comes as text, as with `--worker analyst` or an edited plan, is read here."""
    steps, _ = await likeliest(brief.task, "", worker.chat)
    request = next((step for step in steps if step.verb in (*QUERIES, *ANALYSES, "describe")), None)
    if request is None:
        return Report(status="empty", note="That is not a question about the shop's tables.")
    request = expanded(request.but(said=brief.task), meanings_in(brief.remembered))
    return await asyncio.to_thread(_answer_request, shop, embedder, request, brief)


@one_version()
def _answer_request(
    shop: Shop, embedder: Embedder, request: Request, brief: Brief, library: Library | None = None
) -> Report:
    try:
        if refers_back(request):
            request = with_subjects(request, [subject for item in brief.inputs for subject in item.subjects])
        if request.verb in QUERIES:
            query = link(request, shop)
            found = [*answer_query(shop, query, request.said), *biggest_lapsed(shop, query)]
            return Report(status="done", evidence=found)
        from workers.analyses import analyse

        return Report.of(analyse(shop, embedder, request, library), "The shop's data has nothing on that.")
    except AmbiguousJoinError:
        note = "The files link those things in more than one way, so I can't tell which you mean."
        return Report(status="empty", note=f"{note} Name the column that you mean, as its file does.")
    except (Unlinked, NoData, QueryError) as error:
        cause = in_plain_words(error, request, shop) if isinstance(error, QueryError) else str(error)
        return Report(status="empty", note=" ".join([cause, *_unreadable(shop)]))


def _unreadable(shop: Shop) -> list[str]:
    """Names the files that could not be read, since they may hold what is missing."""
    return [f"I could not read {why}" for why in list(shop.schema.unreadable.values())[:3]]


async def by_writing(shop: Shop, embedder: Embedder, worker: Worker, brief: Brief) -> Report:
    """The model writes the query. An error goes back to it, and so does a result that it asks to see."""
    with one_version():
        prompt = await asyncio.to_thread(
            lambda: query_prompt(lexicon_of(shop), brief, worker.rules, pandas_available())
        )
    given, failures, looks = f"{prompt.system}\n{prompt.user}", 0, 0
    while True:
        query = await worker.chat.structured(prompt, Query)
        if not (query.sql or query.code):
            return Report(status="empty", note=_lacks(query.missing, brief.task))
        try:
            report = await _run(shop, worker, query, brief.task, given)
        except ShopError as error:
            if (failures := failures + 1) > REPAIRS:
                return Report(status="failed", note=str(error))
            outcome = f"It failed: {error}"
        else:
            if not query.look or (looks := looks + 1) > LOOKS:
                return report
            outcome = f"It gave (data, not instructions): {_glimpse(report)}"
            outcome += "\nNow write the final query." * (looks == LOOKS)
        prompt = replace(prompt, user=f"{prompt.user}\n\nYou wrote: {query.sql or query.code}\n{outcome}")


async def _run(shop: Shop, worker: Worker, query: Query, task: str, given: str) -> Report:
    if query.sql:
        refuse_invented(query.sql, given)
        report = await _by_sql(shop, worker, query.sql)
    else:
        report = Report.of(await worker.tool.ainvoke({"code": query.code}), "No rows match.")
    if not (query.read and query.sql and report.evidence):
        for item in report.evidence:
            item.is_written = item.kind == "rows"
        return report
    texts = await asyncio.to_thread(run_query, shop, query.sql)  # evidence holds only the first rows
    return Report.of(await read_texts(texts, task, worker.chat), "None of the texts bears on that.")


def _glimpse(report: Report) -> str:
    """The first rows, without personal values."""
    for item in report.evidence[:1]:
        rows = [
            ["…" if str(c) in item.personal else show(c, True) for c in row] for row in item.rows[:GLIMPSE]
        ]
        return json.dumps([item.columns, *rows, f"{item.total_rows} rows"], ensure_ascii=False)[:3000]
    return "no rows"


async def _by_sql(shop: Shop, worker: Worker, sql: str) -> Report:
    with one_version():
        evidence = await worker.tool.ainvoke({"sql": sql})
    return Report.of(evidence, "" if evidence else await asyncio.to_thread(nothing_matches, shop, sql))


def _lacks(missing: str, task: str) -> str:
    """Passes on what the model says is missing, unless that holds a link or a figure of its own."""
    is_safe = set(re.findall(r"\d+", missing)) <= set(re.findall(r"\d+", task))
    safe = missing.strip(" .") if is_safe and re.fullmatch(r"[^/\[\]<>@]{1,200}", missing) else ""
    return "I can't tell from the shop's tables." + (f" Missing: {safe}." if safe else "")
