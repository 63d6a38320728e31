"""The one object behind every way in.

Each part is imported and built on first use, so that `order` and `query` wait for no graph and no model.
"""

from __future__ import annotations

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from datetime import UTC, datetime
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, Self

from app.limits import MAX_QUESTION, MAX_THREAD_NAME, checked_text
from app.settings import Settings
from app.store.folders import private_folder, state_folder
from app.trust import Trust, shop_permissions
from data.config import ShopConfig, load_config
from graph.errors import RequestError

if TYPE_CHECKING:
    from langgraph.graph.state import CompiledStateGraph

    from app.store.notes import Notes
    from app.threads import Threads
    from app.turn import Decide
    from data.shop import Shop
    from graph.conversation import Turn
    from graph.events import Answer, Decision, Event, Mode
    from graph.state import Budget, Crew, Question
    from index.clauses import Clauses
    from index.library import Library
    from models.chat import Chat
    from models.embeddings import Embedder
    from workers.worker import Worker

MODES = ("planner", "supervisor")


class Team:
    """Named threads are saved in SQLite, unless `threads` is another store, such as `MemoryThreads()`."""

    def __init__(
        self, settings: Settings, threads: Threads | None = None, budget: Budget | None = None
    ) -> None:
        self.settings, self._budget = settings, budget
        self.state = state_folder(settings)
        self._trust = Trust(settings.home)
        self._chats: dict[str | None, Chat] = {}
        self._compiling = Lock()
        if threads:
            self.threads = threads

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def ask(self, question: str, thread: str | None = None, *args: Any, **options: Any) -> Answer:
        """Takes the arguments of `stream`."""
        from graph.events import answer_of

        return await answer_of(self.stream(question, thread, *args, **options))

    async def stream(
        self,
        question: str,
        thread: str | None = None,
        mode: Mode = "planner",
        worker: str | None = None,
        review_plan: bool = False,
        decide: Decide | None = None,
        history: Sequence[Turn] = (),
    ) -> AsyncGenerator[Event, None]:
        """One turn. Close the stream (`contextlib.aclosing`) to stop it early and free its thread.

        `decide` answers each pause. Without it, a named thread stays paused until `resume`, and a
        one-off turn refuses. `history` is for a one-off turn whose caller keeps the conversation.
        """
        from app.turn import refuse
        from graph.conversation import KEPT_TURNS

        if review_plan and thread is None and decide is None:
            raise RequestError("A plan can only wait for review on a named thread. Add --thread NAME.")
        asked: Question = {
            "question": checked_text(question, "question", MAX_QUESTION),
            "mode": "planner" if worker else _known(mode),
            "worker": worker,
            "review": review_plan,
            "asked_at": datetime.now(UTC).isoformat(timespec="milliseconds"),
        }
        await self.prepare(worker)
        if thread is None:
            asked["history"], decide = [turn.model_dump() for turn in history[-KEPT_TURNS:]], decide or refuse
        else:
            thread = checked_text(thread, "thread's name", MAX_THREAD_NAME)
        async with aclosing(self._turn(thread, asked, None, decide)) as events:
            async for event in events:
                yield event

    async def resume(
        self, thread: str, decision: Decision | None = None, decide: Decide | None = None
    ) -> AsyncGenerator[Event, None]:
        """Go on with a turn that was cut short or, given a `decision`, one that is paused."""
        await self.prepare()
        await self.threads.answers(thread, last=0)  # refuses an unknown name, which opening would create
        async with aclosing(self._turn(thread, None, decision, decide)) as events:
            async for event in events:
                yield event

    async def prepare(self, worker: str | None = None) -> None:
        """Builds the graphs off the event loop, where a server has other requests, and checks `worker`."""
        import asyncio

        def compile_once() -> object:
            with self._compiling:
                return self.graphs

        if "graphs" not in vars(self):
            await asyncio.to_thread(compile_once)
        if worker and worker not in self.workers:
            raise RequestError(f"There is no worker {worker!r}. Choose one of: {', '.join(self.workers)}.")

    def _turn(
        self, thread: str | None, asked: Question | None, decision: Decision | None, decide: Decide | None
    ) -> AsyncGenerator[Event, None]:
        """Runs the turn in this process. A cluster's team sends it to a worker instead."""
        from app.threads import MemoryThreads
        from app.turn import run_turn

        holding = self.threads.open(thread) if thread else MemoryThreads().open("once")
        return run_turn(self.graphs, self.crew, holding, asked, decision, decide)

    def mermaid(self, mode: Mode = "planner") -> str:
        return self.graphs[_known(mode)].get_graph().draw_mermaid()

    @cached_property
    def graphs(self) -> dict[str, CompiledStateGraph]:
        """Compiled without a checkpointer: each turn brings its thread's."""
        from graph.planner import planner_graph
        from graph.supervisor import supervisor_graph

        graphs = zip(MODES, (planner_graph, supervisor_graph), strict=True)
        return {mode: build(self.crew).compile(name=mode) for mode, build in graphs}

    @cached_property
    def crew(self) -> Crew:
        """What the graph's nodes need. Only a large model may word answers: a small one can mislead."""
        from graph.state import Budget, Crew

        planner, writer = self.chat("planner"), self.chat("synthesis")
        return Crew(
            shop=self.shop,
            workers=self.workers,
            notes=self.notes,
            planner=planner,
            writes_plans=planner.is_large,
            writer=writer if writer.is_large else None,
            budget=self._budget or Budget.for_calls_of(self.settings.timeout),
            passages=lambda: self.library.passages(),
        )

    @cached_property
    def threads(self) -> Threads:
        from app.store.saved_threads import SavedThreads

        return SavedThreads(self.state / "threads")

    @cached_property
    def notes(self) -> Notes:
        from app.store.notes import Notes

        return Notes(self.state / "notes.json")

    @cached_property
    def cache(self) -> Path:
        """What can be deleted and is then rebuilt."""
        return private_folder(self.state / "cache")

    @cached_property
    def shop(self) -> Shop:
        from data.shop import Shop

        return Shop(
            self.settings.shop,
            self.cache,
            self._is_trusted,
            self._team_state(),
            lambda source, text: self._clauses.still_says(source, text),
            lambda: self._clauses.currency(),
        )

    def _team_state(self) -> Path:
        """Where pins and corrections are kept. Machines that share a folder know a shop by its name."""
        if not (self.settings.shared and (name := load_config(self.settings.shop).name)):
            return self.state
        return private_folder(self.settings.shared / f"shop-{sha256(name.encode()).hexdigest()[:16]}")

    @cached_property
    def _clauses(self) -> Clauses:
        from index.clauses import Clauses
        from index.store import Store

        return Clauses(Store(self.settings.shop, self.cache / "index"))

    @cached_property
    def embedder(self) -> Embedder:
        from models.embeddings import load_embeddings

        return load_embeddings(self.settings.embeddings, self.settings.openai_base_url, self._api_key)

    @cached_property
    def library(self) -> Library:
        from index.library import Library

        return Library(self.settings.shop, self.cache / "index", self.embedder)

    @cached_property
    def workers(self) -> dict[str, Worker]:
        from workers.roster import hire

        config = self.shop.config
        self._trust.require(shop_permissions(self.settings.shop, config))
        return hire(self.shop, self.library, self.embedder, self.settings.search, config.workers, self.chat)

    def chat(self, role: str, own: str | None = None) -> Chat:
        """The model of "planner", "synthesis" or a worker. Roles with the same model share it."""
        from models.chat import open_chat

        spec = self.settings.model_for(role, own)
        if spec not in self._chats:
            self._chats[spec] = open_chat(
                spec,
                base_url=self.settings.openai_base_url,
                api_key=self._api_key,
                cache=self.cache,
                guided=self.settings.guided,
                context_tokens=self.settings.context,
                timeout=self.settings.timeout,
                replies=self.cache / "replies" if self.settings.cache_replies else None,
            )
        return self._chats[spec]

    async def aclose(self) -> None:
        """Lets go of the loaded tables, index and models. They are built again if needed."""
        self._chats.clear()
        for part in ("workers", "library", "embedder", "shop"):
            vars(self).pop(part, None)

    @property
    def _api_key(self) -> str | None:
        key = self.settings.openai_api_key
        return key.get_secret_value() if key else None

    def _is_trusted(self, config: ShopConfig) -> bool:
        return not self._trust.pending(shop_permissions(self.settings.shop, config))


def _known(mode: Mode) -> Mode:
    if mode not in MODES:
        raise RequestError(f"There is no mode {mode!r}. Choose one of: {', '.join(MODES)}.")
    return mode
