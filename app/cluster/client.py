"""A team whose turns run on workers. To its caller it is the same as one that runs them itself."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from time import monotonic
from typing import Self
from uuid import uuid4

from temporalio.client import WorkflowFailureError, WorkflowHandle
from temporalio.exceptions import CancelledError, TerminatedError, WorkflowAlreadyStartedError

from app.cluster.runs import Failed, RunRequest, Runs
from app.cluster.team import SharedTeam
from app.cluster.temporal import Temporal
from app.cluster.workflow import HEARTBEAT_TIMEOUT
from app.settings import Settings
from app.threads import busy
from app.turn import Decide
from graph.errors import ClusterError
from graph.events import AnswerText, Decision, Event, Finished
from graph.state import Question

LOOK_SECONDS = 3  # how long a quiet stream waits before it checks on its worker
PATIENCE_SECONDS = 60  # how long a turn may be without a worker


class RemoteTeam(SharedTeam):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.temporal = Temporal(settings, self.shop_name)
        self._runs = Runs(self.database)

    async def __aenter__(self) -> Self:
        await self.temporal.connect()
        await super().__aenter__()
        self._listening = asyncio.create_task(self._runs.listen())
        return self

    async def __aexit__(self, *error: object) -> None:
        self._listening.cancel()
        await asyncio.wait([self._listening])
        await super().__aexit__(*error)

    async def _turn(
        self, thread: str | None, asked: Question | None, decision: Decision | None, decide: Decide | None
    ) -> AsyncGenerator[Event, None]:
        """No worker waits for a person: a pause ends one run, and the decision starts the next."""
        key, question = self.threads.key(thread), dict(asked) if asked else None
        try:
            while True:
                request = RunRequest(key=key, thread=thread, asked=question, decision=decision)
                async with aclosing(self._run(request)) as events:
                    async for event in events:
                        if isinstance(event, Finished):
                            answer = event.answer
                        else:
                            yield event
                if not (answer.pause and decide):
                    break
                question, decision = None, await decide(answer.pause)
                if decision.pause is None:  # the thread was free meanwhile, and may have moved on
                    decision = decision.model_copy(update={"pause": answer.pause.id})
        finally:
            if not thread:
                await self.database.despite_cancellation(self._forget(key))
        yield AnswerText(text=answer.answer)
        yield Finished(answer=answer)

    async def _run(self, request: RunRequest) -> AsyncGenerator[Event, None]:
        run, unfinished = uuid4().hex, None
        try:
            await self._runs.add(run, request)
            # With the thread's key as the workflow's id, Temporal refuses a second turn on it.
            unfinished = await self.temporal.start("turn", run, workflow_id=request.key)
            async with aclosing(self._follow(run, unfinished)) as messages:
                async for message in messages:
                    if isinstance(message, Finished | Failed):
                        unfinished = None
                    if isinstance(message, Failed):
                        raise message.error()
                    yield message
        except WorkflowAlreadyStartedError:
            raise busy(request.thread or request.key) from None
        finally:
            await self.database.despite_cancellation(self._withdraw(run, unfinished))

    async def _follow(self, run: str, handle: WorkflowHandle) -> AsyncGenerator[Event | Failed, None]:
        """The ending is held back until the workflow has closed, so that the next turn can follow at once."""
        closing = asyncio.create_task(self._closed(handle))
        try:
            with self._runs.watching(run) as news:
                closing.add_done_callback(lambda _: news.set())
                after, ending, closed, attended = 0, None, False, monotonic()
                while not closed:
                    if not await _raised(news):
                        attended = await self._attended(handle, attended)
                    closed = closing.done()
                    for number, message in (await self._runs.published(run, after)).items():
                        after, attended = number, monotonic()
                        if isinstance(message, Finished | Failed):
                            ending = message
                        else:
                            yield message
            if not ending:
                raise closing.result()
            yield ending
        finally:
            closing.cancel()

    async def _attended(self, handle: WorkflowHandle, last: float) -> float:
        """The time at which a worker last had the turn. Raises ClusterError if that is too long ago."""
        if await self.temporal.has_worker(handle):
            return monotonic()
        if monotonic() - last > PATIENCE_SECONDS:
            raise ClusterError(
                f"No worker was free for this question within {PATIENCE_SECONDS} seconds. "
                "Start one with `storedesk worker`, on this shop and with the same settings."
            )
        return last

    async def _closed(self, handle: WorkflowHandle) -> Exception:
        """Waits for the workflow's end, and gives the error to raise if the run has no ending of its own."""
        try:
            with self.temporal.errors():
                await handle.result()
        except ClusterError as error:
            return error
        except WorkflowFailureError as error:
            if isinstance(error.cause, CancelledError | TerminatedError):
                return ClusterError("This turn was stopped in Temporal. Ask again to go on with it.")
            return ClusterError("The workers could not finish this turn. Their logs say why.")
        return ClusterError("The worker did not find this turn. Give it the same STOREDESK_DATABASE.")

    async def _withdraw(self, run: str, unfinished: WorkflowHandle | None) -> None:
        with suppress(ClusterError, TimeoutError):
            if unfinished and await self.temporal.stop(unfinished):
                await asyncio.wait_for(self._closed(unfinished), HEARTBEAT_TIMEOUT.total_seconds() + 2)
        with suppress(ClusterError):  # a worker's sweep removes it later
            await self._runs.remove(run)

    async def _forget(self, key: str) -> None:
        with suppress(ClusterError):  # a worker's sweep erases it later
            await self.threads.erase(key)


async def _raised(flag: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(LOOK_SECONDS):
            await flag.wait()
    was_raised = flag.is_set()
    flag.clear()
    return was_raised
