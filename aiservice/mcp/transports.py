"""The SDK's transports, and what they keep to themselves: an HTTP status, a connection's end, a server's children."""

import asyncio
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from typing import Any, Self

import anyio
import httpx2
from mcp import StdioServerParameters, stdio_client, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.os.posix.utilities import terminate_posix_process_tree

from aiservice.core.ceilings import ceilings
from aiservice.mcp.settings import Credentials, ServerSettings

STATUS: ContextVar[list[int]] = ContextVar("aiservice.mcp.status")
"""Holds that of the last POST. The SDK sends each request in the context of the task that made it."""


@asynccontextmanager
async def open_transport(
    settings: ServerSettings, credentials: Credentials, older: bool, ended: Callable[[], object]
) -> AsyncIterator[Any]:
    def http(*_: object, **__: object) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers=dict(credentials.variables),
            auth=settings.auth,
            timeout=httpx2.Timeout(None, connect=settings.connect_timeout),
            # Under the 5 s after which uvicorn and Node hang up, which would leave a call's outcome unknown.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=4),
            event_hooks={"response": [_note_status]},
        )

    most = ceilings.payload_bytes
    async with AsyncExitStack() as stack:
        if not settings.url:
            transport: Any = _child(settings, credentials)
        elif older:
            transport = sse_client(settings.url, httpx_client_factory=http, max_sse_event_size=most)
        else:
            client = await stack.enter_async_context(http())
            transport = streamable_http_client(
                settings.url, http_client=client, max_sse_event_size=most, keep_open_on_network_error=True
            )
        incoming, outgoing = await stack.enter_async_context(transport)
        yield incoming, _Outgoing(outgoing, ended)


async def _note_status(response: httpx2.Response) -> None:
    if response.request.method == "POST":
        STATUS.get([0])[0] = response.status_code


@asynccontextmanager
async def _child(settings: ServerSettings, credentials: Credentials) -> AsyncIterator[Any]:
    """The SDK kills a server's process group only if the server itself outstays its welcome."""
    command, *args = settings.command
    parameters = StdioServerParameters(command=command, args=args, env=dict(credentials.variables), cwd=settings.cwd)
    # Not `sys.stderr`, which in a notebook is no file.
    transport: Any = stdio_client(parameters, errlog=sys.__stderr__)  # type: ignore[arg-type]
    async with AsyncExitStack() as afterwards, transport as streams:
        # The SDK hands its process to nobody. On Windows its job object ends the children.
        if sys.platform != "win32" and (process := transport.gen.ag_frame.f_locals.get("process")):
            afterwards.push_async_callback(_end_group, process)
            afterwards.callback(asyncio.create_task(_outlive(process)).cancel)
        yield streams


async def _outlive(process: Any) -> None:
    """A child that has inherited a server's pipes hides its death, also from `process.wait()`."""
    while process.returncode is None:
        await asyncio.sleep(0.5)
    await _end_group(process)


async def _end_group(process: Any) -> None:
    with anyio.CancelScope(shield=True):
        await terminate_posix_process_tree(process, timeout_seconds=1)


class _Outgoing:
    """A transport's stream to the server. The SDK leaves it when the server has gone, and tells nobody else."""

    def __init__(self, stream: Any, ended: Callable[[], object]) -> None:
        self._stream, self._ended = stream, ended

    async def send(self, item: Any) -> None:
        if isinstance(item.message, types.JSONRPCRequest) and item.message.method == "initialize":
            # Such a server would wait for its answer in the middle of a call, which cannot become a pause.
            del (item.message.params or {})["capabilities"]["elicitation"]
        try:
            self._stream.send_nowait(item)  # Saves a turn of the loop, which is a tenth of a call on stdio.
        except (anyio.WouldBlock, AttributeError):
            await self._stream.send(item)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._ended()
        await self._stream.aclose()
