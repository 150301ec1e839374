"""`mcp_server`: tools, service methods, agents and flows for an MCP host, over stdio or as an ASGI app."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

from mcp import stdio_server
from mcp.server import Server
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.context import ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Router
from starlette.types import Receive, Scope, Send

from aiservice.core.ceilings import ceilings
from aiservice.core.errors import DefinitionError
from aiservice.core.store import Store, store_key
from aiservice.serve.access import Binding
from aiservice.serve.callers import Authenticator, Caller, public_error
from aiservice.serve.mcp.offers import offer_prompts, offer_resources, offer_tools
from aiservice.tools.declare import Toolset

_CALLER = "aiservice.caller"
_LOCAL_ORIGINS = [f"http://{host}{port}" for host in ("localhost", "127.0.0.1", "[::1]") for port in ("", ":*")]


class McpServer:
    """Call `run()` for stdio. It is also an ASGI app, which answers at any path."""

    def __init__(
        self,
        *targets: object,
        name: str = "aiservice",
        instructions: str | None = None,
        resources: Mapping[str, object] | None = None,
        prompts: Sequence[Callable[..., object]] = (),
        auth: Callable[[Request], Any] | None = None,
        inject: Callable[[Any], Any] | None = None,
        approver: Callable[[Any], Any] | None = None,
        store: Store | str | None = None,
        origins: Sequence[str] = (),
        sessions: bool = True,
    ) -> None:
        """
        Args:
            targets: Services, their methods, agents, flows, workflows and tools.
            resources: By URI: text, bytes, data, media, a `Path`, or a function of the URI's `{variables}`.
            prompts: Functions that return text, media or messages.
            auth: Gives a request's caller, or None for a 401. Only stdio goes without.
            inject: Gives a request's trusted arguments. Over stdio there is no request, and it is given None.
            approver: Whether a request may answer approvals. By default, only the user of a host over stdio may.
            store: Where plain tools wait for approval.
            origins: Those of web pages that may call it, besides localhost.
            sessions: Whether hosts older than 2026-07-28 get a session, which lives in one process.
        """
        self._gate, self._has_auth = Authenticator(auth or (lambda _: "stdio"), inject, approver), auth is not None
        bind = partial(Binding, injects=inject is not None, store=store, for_model=True)
        listed = [each for item in targets for each in (item if isinstance(item, list | tuple) else [item])]
        if toolsets := [each for each in listed if isinstance(each, Toolset)]:
            raise DefinitionError(f"{toolsets[0]!r} picks its tools for each call. Serve a service that uses it.")
        tools = bind(listed)
        self._server: Server[Any] = Server(name, version=version("aiservice"), instructions=instructions)
        if not (tools.endpoints or resources or prompts):
            raise DefinitionError("mcp_server() has nothing to offer. Give it a service, a tool, resources or prompts.")
        # The SDK advertises a capability only if it has a handler.
        if tools.endpoints:
            offer_tools(self._server, self._caller, tools, with_waiting=approver is not None)
        if resources:
            offer_resources(self._server, self._caller, resources, bind)
        if prompts:
            offer_prompts(self._server, self._caller, prompts, bind)
        # Behind a proxy the Host can be anything. A page that rebinds DNS still has to send its Origin.
        security = TransportSecuritySettings(allowed_origins=[*_LOCAL_ORIGINS, *origins], validate_host=False)
        self._manager = partial(
            StreamableHTTPSessionManager,
            self._server,
            security_settings=security,
            max_request_body_size=ceilings.payload_bytes,
        )
        self._sessions, self._running = sessions, list[StreamableHTTPSessionManager]()

    def _caller(self, context: ServerRequestContext[Any, Any]) -> Caller:
        caller: Caller = self._local if context.request is None else context.request.scope[_CALLER]
        return caller

    def run(self) -> None:
        """Serve on standard input and output, until the host closes them."""
        asyncio.run(self.arun())

    async def arun(self) -> None:
        gate = replace(self._gate, auth=lambda _: "stdio", approver=self._gate.approver or (lambda _: True))
        try:
            self._local = replace(await gate.identify(None), name="")
        except AttributeError as error:
            raise DefinitionError("Over stdio there is no request: inject= and approver= are given None.") from error
        async with stdio_server() as (incoming, outgoing):
            await self._server.run(incoming, outgoing, self._server.create_initialization_options())

    @asynccontextmanager
    async def lifespan(self, app: object = None) -> AsyncIterator[None]:
        """Holds the sessions. An app that mounts this one passes it on: `FastAPI(lifespan=server.lifespan)`."""
        self._require_auth()
        manager = self._manager(stateless=not self._sessions)
        async with manager.run():
            self._running.append(manager)
            try:
                yield
            finally:
                self._running.remove(manager)

    def _require_auth(self) -> None:
        if not self._has_auth:
            raise DefinitionError(
                "Over HTTP, mcp_server() needs auth=: a function from a request to its caller's name."
            )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await Router(lifespan=self.lifespan)(scope, receive, send)
        self._require_auth()
        try:
            caller = await self._gate.identify(Request(scope))
        except Exception as error:
            refused = public_error(error)
            headers = {"www-authenticate": "Bearer"} if refused.status == 401 else None
            return await JSONResponse({"error": str(refused)}, refused.status, headers)(scope, receive, send)
        # The SDK serves a session only to the user who began it.
        user = AuthenticatedUser(AccessToken(token="", client_id=store_key(caller.name), scopes=[]))
        scope = {**scope, _CALLER: caller, "user": user}
        if self._running:
            return await self._running[-1].handle_request(scope, receive, send)
        manager = self._manager(stateless=True)
        async with manager.run():
            return await manager.handle_request(scope, receive, send)


mcp_server = McpServer
