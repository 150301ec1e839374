"""The `httpx.AsyncClient` that a user has passed."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import anyio
import httpx

from aiservice.core.errors import DefinitionError
from aiservice.core.threads import shielded

from . import NetworkFailure
from .pools import PerLoop

T = TypeVar("T")

_TURNS_TO_CLOSE = 8
_JUST_CONNECTED = "connect_tcp.complete", "connect_unix_socket.complete", "start_tls.complete"


class HttpxEngine:
    def __init__(self, client: httpx.AsyncClient | Callable[[], httpx.AsyncClient], timeout: float | None) -> None:
        if not (callable(client) or isinstance(client, httpx.AsyncClient)):
            raise DefinitionError(
                "http_client= takes an httpx.AsyncClient, also for sync calls, or a function for one."
            )
        self._client, self._timeout = PerLoop(client) if callable(client) else client, timeout

    async def send(self, url: str, headers: Mapping[str, str], body: bytes | None) -> "_HttpxResponse":
        client = await self._client.get() if isinstance(self._client, PerLoop) else self._client
        request = client.build_request(
            "GET" if body is None else "POST", url, headers=headers, content=body, timeout=self._timeout
        )
        guard, responses = anyio.CancelScope(), list[_HttpxResponse]()

        async def trace(event: str, _: object) -> None:
            # A connection that is cancelled before its first request stays in httpx's pool, unusable, for ever.
            guard.shield = event.endswith(_JUST_CONNECTED)

        async def send() -> None:
            with guard:
                responses.append(_HttpxResponse(await client.send(request, stream=True, follow_redirects=False)))

        request.extensions["trace"] = trace
        try:
            await _cancelled_gently(send)
            return responses[0]
        except asyncio.CancelledError:
            for response in responses:
                await response.close()
            raise
        except (httpx.RequestError, OSError) as error:
            raise NetworkFailure(error, isinstance(error, httpx.TimeoutException)) from None
        except RuntimeError as error:
            if "event loop" not in str(error).lower():
                raise
            raise DefinitionError(
                "The http_client belongs to another event loop. Pass a function that makes one for each: "
                "http_client=lambda: httpx.AsyncClient(...)."
            ) from error


class _HttpxResponse:
    def __init__(self, response: httpx.Response) -> None:
        self._response, self.status = response, response.status_code
        self.headers: Mapping[str, str] = response.headers
        self.own_headers: Mapping[str, str] = response.request.headers
        self._pieces: Any = response.aiter_bytes()

    async def read(self) -> bytes:
        try:
            return await _cancelled_gently(lambda: anext(self._pieces, b""))
        except (httpx.RequestError, OSError) as error:
            raise NetworkFailure(error, isinstance(error, httpx.TimeoutException)) from None

    async def close(self) -> None:
        if self._pieces.ag_frame is not None or not self._response.is_closed:
            await _cancelled_gently(self._close)

    async def _close(self) -> None:
        with shielded():
            await self._response.aclose()
            await self._pieces.aclose()
            # httpx leaves its inner generators to asyncio, which closes each in a task. None may outlive the run.
            for _ in range(_TURNS_TO_CLOSE):
                await asyncio.sleep(0)


async def _cancelled_gently(work: Callable[[], Awaitable[T]]) -> T:
    """httpx shields its clean-up only from anyio's cancellations. One of asyncio's loses a place in its pool."""
    scope = anyio.CancelScope()

    async def in_scope() -> Any:
        with scope:
            return await work()

    task: asyncio.Task[T] = asyncio.create_task(in_scope())
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        scope.cancel()
        with shielded():
            while not task.done():
                with suppress(asyncio.CancelledError):
                    await asyncio.wait([task])
        if not task.cancelled():
            task.exception()  # Or asyncio would log it.
        raise
    return task.result()
