"""The response that sends a feed, for as long as its client stays."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import ClassVar

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from aiservice.core import events as e
from aiservice.core.errors import AiServiceError
from aiservice.core.events import Event
from aiservice.core.jsontext import JsonObject
from aiservice.serve.http.wire import as_bytes, event_json
from aiservice.serve.redaction import RedactedRun

_PING_SECONDS = 15  # Proxies close a connection that is silent for a minute, as it is while a slow tool runs.


@asynccontextmanager
async def while_connected(
    feed: RedactedRun, receive: Receive, ping: Callable[[], Awaitable[None]] | None = None
) -> AsyncIterator[None]:
    """The run is cancelled when its client leaves, even while it has nothing to send."""

    async def watch() -> None:
        with suppress(OSError):
            while True:
                try:
                    async with asyncio.timeout(_PING_SECONDS if ping else None):
                        if (await receive())["type"] == "http.disconnect":
                            break
                except TimeoutError:
                    if ping:
                        await ping()
        feed.cancel()

    watcher = asyncio.create_task(watch())
    try:
        yield
    finally:
        watcher.cancel()
        await asyncio.wait([watcher])


class Translation:
    """From events to the `data` of server-sent events."""

    headers: ClassVar[dict[str, str]] = {}
    ending: ClassVar[bytes] = b""

    def opening(self) -> Iterable[JsonObject]:
        return ()

    def frames(self, event: Event) -> Iterable[JsonObject]:
        raise NotImplementedError


@dataclass
class OwnEvents(Translation):
    feed: RedactedRun

    def frames(self, event: Event) -> Iterable[JsonObject]:
        return (event_json(self.feed, event),)


class EventStream(Response):
    def __init__(self, feed: RedactedRun, batches: AsyncGenerator[list[Event], None], translation: Translation) -> None:
        self.status_code, self.media_type = 200, "text/event-stream"
        self.init_headers({"cache-control": "no-store", "x-accel-buffering": "no", **translation.headers})
        self._feed, self._batches, self._translation = feed, batches, translation
        self.background = None
        # A run in the background has taken what it needs, and its reader needs nothing.
        self._resources = AsyncExitStack() if feed.is_attached else feed.caller.resources.pop_all()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            async with self._resources:
                await self._send(receive, send)
                if self._feed.failure:
                    raise self._feed.failure
        except Exception as error:
            if error is not self._feed.failure:
                raise
        if self.background:
            await self.background()

    async def _send(self, receive: Receive, send: Send) -> None:
        async def write(body: bytes, more: bool = True) -> None:
            await send({"type": "http.response.body", "body": body, "more_body": more})

        translation, frames, rest = self._translation, self._translation.frames, b""
        with suppress(OSError):  # How some servers say that the client has left.
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            await write(_framed(translation.opening()))
            async with while_connected(self._feed, receive, lambda: write(b": ping\n\n")), aclosing(self._batches):
                try:
                    async for batch in self._batches:
                        if body := _framed([frame for event in batch for frame in frames(event)]):
                            await write(body)
                except (ValueError, AiServiceError) as error:  # A value that is not JSON, or a store that has failed.
                    rest = _framed(frames(e.ErrorEvent(error)))
            await write(rest + translation.ending, more=False)


def _framed(frames: Iterable[JsonObject]) -> bytes:
    """An `EventSource` that connects again sends the last id that it was given as `Last-Event-ID`."""
    return b"".join(
        [
            b"%bdata: %b\n\n" % (b"id: %d\n" % each["number"] if "number" in each else b"", as_bytes(each))
            for each in frames
        ]
    )
