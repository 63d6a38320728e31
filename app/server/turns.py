"""Runs a turn for a request: admits it, relays its events, and stops it when the client leaves."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, suppress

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


class Relay:
    """Passes events to the request. The turn has its own task, as a request's is cancelled repeatedly."""

    def __init__(self) -> None:
        self.admitted = asyncio.Event()
        self.items: asyncio.Queue[Event | Exception | None] = asyncio.Queue()  # None ends them

    async def events(self) -> AsyncIterator[Event]:
        while (item := await self.items.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item


class Turns:
    def __init__(self, limits: Limits) -> None:
        self._queue = Queue(limits.turns, limits)
        self._held: dict[str, asyncio.Event] = {}
        self._tasks: dict[asyncio.Task[None], str | None] = {}  # each turn's task, with its thread's name
        self.progress: dict[str, Progress] = {}

    async def start(
        self, request: Request, thread: str | None, events: Events, question: str = ""
    ) -> AsyncIterator[Event]:
        """Returns once the turn has a place, so that a refusal can still be the response's status."""
        relay = Relay()
        events = self._noted(thread, question, events) if thread else events
        turn = asyncio.create_task(self._run(thread, events, relay))
        watcher = asyncio.create_task(_stop_on_leaving(request, turn))
        self._tasks |= {turn: thread, watcher: None}
        for task in (turn, watcher):
            task.add_done_callback(self._tasks.pop)
        turn.add_done_callback(lambda _: watcher.cancel())
        admission = asyncio.create_task(relay.admitted.wait())
        await asyncio.wait([admission, turn], return_when=asyncio.FIRST_COMPLETED)
        admission.cancel()
        if not relay.admitted.is_set():
            refusal = None if relay.items.empty() else relay.items.get_nowait()
            raise refusal if isinstance(refusal, Exception) else RefusedError(503, STOPPED)
        return relay.events()

    def has(self, thread: str) -> bool:
        """Whether a turn runs on the thread, or is queued for it."""
        return any(name == thread and not task.done() for task, name in self._tasks.items())

    async def released(self, thread: str) -> None:
        """Gives a turn that is ending a moment to free its thread."""
        if ended := self._held.get(thread):
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), HANDOVER_SECONDS)

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _run(self, thread: str | None, events: Events, relay: Relay) -> None:
        try:
            async with self._queue.place(), self._holding(thread), aclosing(events):
                relay.admitted.set()
                async for event in events:
                    relay.items.put_nowait(event)
        except asyncio.CancelledError:
            relay.items.put_nowait(RefusedError(503, STOPPED))
            raise
        except Exception as error:
            relay.items.put_nowait(error)
        finally:
            relay.items.put_nowait(None)

    async def _noted(self, thread: str, question: str, events: Events) -> Events:
        """With no `question`, the turn is a resumed one."""
        before = self.progress.pop(thread, Progress())
        progress = before if question in ("", before.question) else Progress(question=question)
        self.progress = dict([*self.progress.items(), (thread, progress)][-KEPT_PROGRESS:])
        try:
            async with aclosing(events):
                async for event in events:
                    progress.events.append(event)
                    if isinstance(event, Finished) and not event.answer.pause:
                        self.progress.pop(thread, None)
                    yield event
        except RefusedError:  # it never started
            self.progress[thread] = before
            raise

    @asynccontextmanager
    async def _holding(self, thread: str | None) -> AsyncIterator[None]:
        if thread is None:
            yield
            return
        await self.released(thread)
        if thread in self._held:
            raise busy(thread)
        self._held[thread] = asyncio.Event()
        try:
            yield
        finally:
            self._held.pop(thread).set()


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
