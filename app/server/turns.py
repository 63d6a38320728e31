"""Runs a turn for a request: admits it, relays its events, and stops it when the client leaves."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from weakref import WeakValueDictionary

from fastapi import Request
from fastapi.responses import StreamingResponse
from fastapi.sse import KEEPALIVE_COMMENT
from pydantic import BaseModel

from app.server.limits import Limits, Queue
from app.server.problems import Failed, RefusedError, failure_of
from app.threads import busy
from graph.events import Event, Finished

PING_SECONDS = 15  # proxies close a stream that stays silent
HANDOVER_SECONDS = 2  # a question may arrive just before the thread's stopped turn has let go
KEPT_PROGRESS = 200  # unfinished turns
STOPPED = "The server stopped before the turn had an answer. Ask again when it is back."

Events = AsyncGenerator[Event, None]


class Progress(BaseModel):
    """A thread's unfinished turn as this process saw it, for whoever opens the thread."""

    question: str = ""
    events: list[Event] = []


class Turns:
    """Each turn has its own task: a request's is cancelled repeatedly, which would cut clean-up short."""

    def __init__(self, limits: Limits) -> None:
        self._queue = Queue(limits.turns, limits)
        self._tasks: dict[asyncio.Task[None], str | None] = {}  # each turn's task, with its thread's name
        self._holders: WeakValueDictionary[str, asyncio.Task[None]] = WeakValueDictionary()  # by thread
        self.progress: dict[str, Progress] = {}

    async def start(
        self,
        request: Request,
        thread: str | None,
        events: Events,
        question: str = "",
        check: Callable[[], Awaitable[None]] | None = None,
    ) -> AsyncIterator[Event]:
        """Returns once the turn has its thread and passes `check`, so that a refusal can be the status."""
        relay: asyncio.Queue[Event | BaseException | None] = asyncio.Queue()

        async def run() -> None:
            async with self._queue.place(), aclosing(events):
                if thread:
                    await self._hold(thread, turn)
                if check:
                    await check()
                progress = self._progress_of(thread, question) if thread else Progress()
                relay.put_nowait(None)  # the first None marks the start, and the second the end
                async for event in events:
                    progress.events.append(event)
                    if thread and isinstance(event, Finished) and not event.answer.pause:
                        self.progress.pop(thread, None)
                    relay.put_nowait(event)

        def ended(_: object) -> None:
            watcher.cancel()
            relay.put_nowait(RefusedError(503, STOPPED) if turn.cancelled() else turn.exception())

        async def relayed() -> AsyncIterator[Event]:
            while (item := await relay.get()) is not None:
                if isinstance(item, BaseException):
                    raise item
                yield item

        turn = asyncio.create_task(run())
        watcher = asyncio.create_task(_stop_on_leaving(request, turn))
        self._tasks |= {turn: thread, watcher: None}
        for task in (turn, watcher):
            task.add_done_callback(self._tasks.pop)
        turn.add_done_callback(ended)
        await anext(relayed(), None)
        return relayed()

    def has(self, thread: str) -> bool:
        """Whether a turn runs on the thread, or is queued for it."""
        return any(name == thread and not task.done() for task, name in self._tasks.items())

    async def released(self, thread: str) -> None:
        """Gives a turn that is ending a moment to free its thread."""
        if holder := self._holders.get(thread):
            await asyncio.wait([holder], timeout=HANDOVER_SECONDS)

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _hold(self, thread: str, turn: asyncio.Task[None]) -> None:
        await self.released(thread)
        if (holder := self._holders.get(thread)) and not holder.done():
            raise busy(thread)
        self._holders[thread] = turn

    def _progress_of(self, thread: str, question: str) -> Progress:
        """With no `question`, the turn is a resumed one."""
        before = self.progress.pop(thread, Progress())
        progress = before if question in ("", before.question) else Progress(question=question)
        self.progress = dict([*self.progress.items(), (thread, progress)][-KEPT_PROGRESS:])
        return progress


async def _stop_on_leaving(request: Request, turn: asyncio.Task[None]) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    turn.cancel()


def event_stream(
    frames: AsyncIterator[bytes], frame_of_failure: Callable[[Failed], bytes]
) -> StreamingResponse:
    """Server-sent events. Once the status is sent, a failure can only be the last of them."""

    async def body() -> AsyncIterator[bytes]:
        coming = asyncio.ensure_future(anext(frames, None))
        try:
            while True:
                if not (await asyncio.wait([coming], timeout=PING_SECONDS))[0]:
                    yield KEEPALIVE_COMMENT
                elif (frame := coming.result()) is None:
                    return
                else:
                    yield frame
                    coming = asyncio.ensure_future(anext(frames, None))
        except Exception as error:
            yield frame_of_failure(failure_of(error))
        finally:
            if not coming.cancel():
                coming.exception()  # else asyncio logs the failure of a turn whose client has left

    return StreamingResponse(body(), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})
