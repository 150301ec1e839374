"""`McpTools`: a server as a toolset. The SDK is imported only when one is made."""

import asyncio
import os
import weakref
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, ParamSpec, Self, TypeAlias, TypeVar
from urllib.parse import urlsplit

from aiservice.core.errors import DefinitionError, require_extra
from aiservice.core.jsontext import as_text, mend_surrogates
from aiservice.core.media import Audio, File, Image
from aiservice.core.messages import Message
from aiservice.core.threads import shielded
from aiservice.mcp.config import read_servers
from aiservice.mcp.settings import Credentials, ServerSettings, credentials_of
from aiservice.runtime.call import Call
from aiservice.runtime.context import RunContext, this_run
from aiservice.runtime.execute import execute
from aiservice.runtime.sync.channel import run_sync
from aiservice.schema.signatures import read_signature
from aiservice.tools.callback import NotInjectable, call_back, inject, takes_call
from aiservice.tools.declare import DeclaredToolset, Offer

if TYPE_CHECKING:
    from mcp import types

    from aiservice.mcp.connection import McpConnection

T = TypeVar("T")
P = ParamSpec("P")
Variables: TypeAlias = Mapping[str, Any] | Callable[..., Mapping[str, Any] | Awaitable[Mapping[str, Any]]]


def _sync(method: Callable[P, Awaitable[T]]) -> Callable[P, T]:
    return lambda *args, **kwargs: run_sync(lambda _: method(*args, **kwargs))


class McpTools(DeclaredToolset):
    """A Model Context Protocol server: its tools for `tools=[...]`, and its resources and prompts."""

    def __init__(
        self,
        *,
        command: Sequence[str | os.PathLike[str]] | None = None,
        url: str | None = None,
        env: Variables | None = None,
        cwd: str | os.PathLike[str] | None = None,
        headers: Variables | None = None,
        auth: Any = None,
        transport: Literal["http", "sse"] | None = None,
        name: str | None = None,
        prefix: str = "",
        allow: Collection[str] | None = None,
        deny: Collection[str] = (),
        approval: bool | Collection[str] | Callable[..., Any] = False,
        instructions: bool = False,
        timeout: float = 120,
        connect_timeout: float = 30,
        max_connections: int = 100,
        shared: bool = False,
    ) -> None:
        """It connects on first use, and again after it was closed.

        Args:
            command: A program and its arguments, to be run with `env` in `cwd`.
            url: Streamable HTTP or, if the server refuses that and `transport` does not say, SSE.
            headers: Like `env`, a dict or a function whose parameters are all injected.
            auth: An `httpx2.Auth`, such as those of `mcp.client.oauth`.
            name: What errors call the server. By default that is its program or host, never its arguments or path.
            prefix: Is put before each tool's name. Characters that providers refuse in a name become `_`, and names
                that then collide get a suffix.
            allow: Like `deny` and a list for `approval`: names of tools, in which `*` matches anything. A name that
                matches nothing is logged.
            instructions: Whether the server's own are added to the system message.
            shared: Whether all scopes use one connection. That is for a server which remembers nothing between calls.
        """
        require_extra("mcp", "McpTools", "mcp", "mcp_types")
        from aiservice.mcp.calls import Catalogue
        from aiservice.mcp.pool import Pool

        where = _label(command, url, name)
        foreign = {"env": env, "cwd": cwd} if url else {"headers": headers, "auth": auth, "transport": transport}
        if misplaced := [keyword for keyword, value in foreign.items() if value]:
            raise DefinitionError(f"{where}: {misplaced[0]}= goes with {'command' if url else 'url'}=. Leave it out.")
        if transport not in (None, "http", "sse"):
            raise DefinitionError(f'{where}: transport= is "http" or "sse", not {transport!r}.')
        if not all(isinstance(each, int | float) and each > 0 for each in (timeout, connect_timeout, max_connections)):
            raise DefinitionError(f"{where}: timeout=, connect_timeout= and max_connections= take positive numbers.")
        program, folder = [str(each) for each in command or ()], str(cwd) if cwd else None
        settings = ServerSettings(
            where, program, folder, url or "", transport, auth, timeout, connect_timeout, max_connections
        )
        self._pool = Pool(settings)
        self._catalogue = Catalogue(
            self._pool,
            f"{prefix}_" if prefix and prefix[-1] not in "_-" else prefix,
            None if allow is None else _names(allow, f"{where}: allow="),
            _names(deny, f"{where}: deny="),
            approval if isinstance(approval, bool) or callable(approval) else _names(approval, f"{where}: approval="),
            instructions,
        )
        self._given = (headers if url else env) or {}
        self._source = read_signature(self._given, where) if callable(self._given) else None
        self._fixed = credentials_of({} if self._source else self._given, settings)
        self._is_shared = shared
        parameters = self._source.parameters.values() if self._source else ()
        self._needs = [each.name for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        self.trusted_names = self._needs[:]
        if callable(approval):
            rule = read_signature(approval, f"{where}: approval=")
            self.trusted_names += [each for each in rule.injected if not takes_call(rule, each)]
        weakref.finalize(self, self._pool.close).atexit = False

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], **keywords: Any) -> list[Self]:
        """The servers of a JSON file, each with its name as its prefix. The file may have comments and last commas.

        `keywords` hold for all servers and replace what the file says. But `deny` adds to it, and `allow` is an error
        if a server has its own list. The servers are under `mcpServers` or `servers`, and have these keys:

        - `command`, `args`, `env`, `cwd`, `url`, `headers` and `"type": "sse"` say how to reach the server.
          `serverUrl` and `httpUrl` stand for `url`.
        - `tools` and `includeTools` stand for `allow`. `disabledTools` and `excludeTools` stand for `deny`.
        - `"disabled": true` or `"enabled": false` leaves the server out.
        - `envFile` is an error, so use `env`. Other keys, such as `timeout` and `autoApprove`, are ignored.

        In a value, `${NAME}`, `${env:NAME}` and `${NAME:-default}` are environment variables, and `${userHome}` is your
        home. `${workspaceFolder}` is the file's folder, or the one that holds its `.vscode` or `.cursor`.
        `${input:id}` is an error.
        """
        deny, toolsets = _names(keywords.pop("deny", ()), "from_file: deny="), []
        for each in read_servers(Path(path)):
            if "allow" in keywords and each.get("allow") not in (None, ["*"]):
                raise DefinitionError(f"{path}: allow= would replace the tools that {each['name']} lists. Use deny=.")
            toolsets.append(cls(deny=deny + _names(each.pop("deny", ()), f"{path}: disabledTools"), **each | keywords))
        return toolsets

    def __repr__(self) -> str:
        return f"<{self._pool.settings.where}>"

    def declaration(self) -> object:
        """The server's name. A bulk job is known by this, and not by what the server offers."""
        return self._pool.settings.where

    async def offer(self, arguments: Mapping[str, Any]) -> Offer:
        return await self._catalogue.offer(await self._credentials(this_run()))

    async def _credentials(self, run: RunContext) -> Credentials:
        credentials = self._fixed
        if self._source and callable(self._given):
            args, kwargs = self._source.arrange(inject(self._source, self._needs, run))
            given = await call_back(run, partial(self._given, *args, **kwargs))
            credentials = credentials_of(given, self._pool.settings)
        return credentials if self._is_shared else Credentials(credentials.variables, run.call.options.scope)

    async def _read(self, request: Callable[["McpConnection"], Awaitable[T]], injected: Mapping[str, Any]) -> T:
        async def work(run: RunContext) -> T:
            try:
                credentials = await self._credentials(run)
            except NotInjectable:
                wanted = ", ".join(f"{each}=" for each in self._needs)
                raise DefinitionError(f"{self._pool.settings.where} needs to know its caller. Pass {wanted}.") from None
            return await self._pool.send(credentials, request, repeatable=True)

        return (await execute(Call("mcp", work, injected))).value

    async def _list(self, what: str, injected: Mapping[str, Any]) -> list[Any]:
        pages = await self._read(lambda connection: connection.pages(what), injected)
        return [each for page in pages for each in getattr(page, what)]

    async def alist_resources(self, **injected: Any) -> "list[types.Resource]":
        return await self._list("resources", injected)

    async def alist_resource_templates(self, **injected: Any) -> "list[types.ResourceTemplate]":
        return await self._list("resource_templates", injected)

    async def alist_prompts(self, **injected: Any) -> "list[types.Prompt]":
        return await self._list("prompts", injected)

    async def aread_resource(self, uri: str, /, **injected: Any) -> list[str | Image | Audio | File]:
        from aiservice.mcp.content import part_of

        result = await self._read(lambda connection: connection.client.read_resource(mend_surrogates(uri)), injected)
        return [part_of(each) for each in result.contents]

    async def aget_prompt(
        self, name: str, /, arguments: Mapping[str, object] | None = None, **injected: Any
    ) -> list[Message]:
        from aiservice.mcp.content import part_of

        texts = {key: mend_surrogates(as_text(value)) for key, value in (arguments or {}).items()}
        result = await self._read(lambda connection: connection.client.get_prompt(name, texts), injected)
        return [getattr(Message, each.role)(part_of(each.content)) for each in result.messages]

    list_resources, list_resource_templates = _sync(alist_resources), _sync(alist_resource_templates)
    list_prompts, read_resource, get_prompt = _sync(alist_prompts), _sync(aread_resource), _sync(aget_prompt)

    def close(self) -> None:
        """End its connections, and wait for its processes to end."""
        run_sync(lambda _: self.aclose())

    async def aclose(self) -> None:
        with shielded():
            await asyncio.gather(*map(asyncio.wrap_future, self._pool.close()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()


def _label(command: Sequence[str | os.PathLike[str]] | None, url: str | None, name: str | None) -> str:
    where = f"The MCP server {name}" if name else "McpTools"
    if bool(command) == bool(url):
        raise DefinitionError(f"{where} takes either command=[...] or url=. Give one of them.")
    if command and (isinstance(command, str) or not isinstance(command, Sequence)):
        raise DefinitionError(f'{where}: command= is a list, as no shell reads it. Write ["program", "argument"].')
    address = urlsplit(str(url))
    if url and not (address.scheme in ("http", "https") and address.hostname):
        raise DefinitionError(f"{where}: url= must start with https:// or http://.")
    return f"The MCP server {name or (Path(command[0]).name if command else address.netloc.rpartition('@')[2])}"


def _names(names: Iterable[str], where: str) -> list[str]:
    listed = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    if not all(isinstance(each, str) for each in listed):
        raise DefinitionError(f"{where} takes a list of tools' names, not {names!r}.")
    return listed
