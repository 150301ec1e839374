"""`aiservice serve`, `mcp` and `acp`."""

import logging
import os
import secrets
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from typing import Any, get_args
from urllib.parse import urlsplit

import click

from aiservice import serve
from aiservice.cli.arguments import inject_option, injected, model_option, own_conversations
from aiservice.cli.targets import load_target
from aiservice.core.errors import require_extra
from aiservice.core.ids import Scope
from aiservice.serve.access import Binding
from aiservice.serve.callers import Authenticator
from aiservice.serve.redaction import Detail

_USER = "local"


def _trusted(targets: list[Any], texts: dict[str, str]) -> Callable[[Scope], dict[str, Any]]:
    """From a caller's name to their trusted arguments."""
    endpoints = Binding(targets, injects=True).endpoints.values()
    values = injected(endpoints, texts)
    for each in endpoints:
        each.check_given(own_conversations(endpoints, _USER) | values)
    return lambda name: own_conversations(endpoints, name) | values


@click.command("serve")
@click.argument("names", metavar="TARGET...", nargs=-1, required=True)
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 for any free one.")
@click.option("--auth", metavar="MODULE:NAME", help="A function from the request to the caller's name, or None.")
@click.option("--approver", metavar="MODULE:NAME", help="With --auth: a function that accepts an approver's request.")
@click.option("--origin", "origins", multiple=True, metavar="URL", help="Another site that may call it, or its proxy.")
@click.option(
    "--reveal",
    multiple=True,
    type=click.Choice([*get_args(Detail), "all"]),
    help="What callers see beside answers.  [default: all, requests and errors; with --auth, nothing]",
)
@click.option(
    "--evals",
    type=click.Path(file_okay=False),
    help="The playground's folder of eval reports and cases.  [default: this one; with --auth, none]",
)
@inject_option
@model_option
def serve_command(
    names: tuple[str, ...],
    host: str,
    port: int,
    auth: str | None,
    approver: str | None,
    origins: tuple[str, ...],
    reveal: tuple[Any, ...],
    evals: str | None,
    inject: dict[str, str],
) -> None:
    """Serve over HTTP, with a playground.

    Without --auth it has one user, who is also the approver. Their token is AISERVICE_TOKEN, or a new one.
    """
    require_extra("serve", "aiservice serve", "starlette", "uvicorn")
    if approver and not auth:
        raise click.UsageError("--approver needs --auth. Without that, the one user is the approver.")
    targets = [load_target(each) for each in names]
    trusted, token = _trusted(targets, inject), os.environ.get("AISERVICE_TOKEN") or secrets.token_urlsafe(24)

    async def has_token(request: Any) -> str | None:
        given = request.headers.get("authorization", "").encode()
        return _USER if secrets.compare_digest(given, f"Bearer {token}".encode()) else None

    gate = Authenticator(load_target(auth) if auth else has_token)

    async def name_of(request: Any) -> Scope:
        request.state.name = name = (await gate.identify(request)).name
        return name

    async def inject_for(request: Any) -> dict[str, Any]:
        return trusted(request.state.name)

    app = serve.asgi_app(
        *targets,
        auth=name_of,
        inject=inject_for,
        approver=load_target(approver) if approver else None if auth else has_token,
        reveal=reveal or (() if auth else get_args(Detail)),
        origins=origins,
        record=not auth,
        models=() if auth else "any",
        evals=evals or (None if auth else "."),
    )
    _listen(app, host, port, origins, "" if auth else token)


def _listen(app: Any, host: str, port: int, origins: tuple[str, ...], token: str) -> None:
    import uvicorn
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise click.ClickException(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    shown, (address, port, *_) = f"[{host}]" if ":" in host else host, listener.getsockname()
    if ip_address(address).is_loopback:  # Or a site could have its own name resolve to this machine.
        names = [shown, "localhost", "127.0.0.1", *(urlsplit(each).hostname or "" for each in origins)]
        app = TrustedHostMiddleware(app, names, www_redirect=False)
    with suppress(ImportError, ValueError):  # A stream takes two sockets, and a process often starts with 1,024.
        import resource

        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    url, is_new = f"http://{shown}:{port}", token != os.environ.get("AISERVICE_TOKEN", "") and token
    click.echo(f"Serving on {url}\nPlayground: {url}/{f'#token={token}' if is_new else ''}", err=True)
    if token:
        click.echo(f"Token: {token if is_new else 'that of AISERVICE_TOKEN'}", err=True)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    sys.stdout = sys.stderr
    with suppress(KeyboardInterrupt):
        uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False)).run([listener])


@click.command("mcp")
@click.argument("names", metavar="TARGET...", nargs=-1, required=True)
@inject_option
@model_option
def mcp_command(names: tuple[str, ...], inject: dict[str, str]) -> None:
    """Offer services, agents, flows and tools to an MCP host, over standard input and output."""
    targets = [load_target(each) for each in names]
    if len(targets) == 1 and isinstance(targets[0], serve.mcp_server):
        if inject:
            raise click.UsageError(f"{names[0]} is a whole server. Give its mcp_server() an inject= instead.")
        targets[0].run()
        return
    trusted = _trusted(targets, inject)
    serve.mcp_server(*targets, inject=lambda _: trusted(_USER)).run()


@click.command("acp")
@click.argument("name", metavar="TARGET")
@inject_option
@model_option
def acp_command(name: str, inject: dict[str, str]) -> None:
    """Offer a service, an agent or a flow to an editor, in the Agent Client Protocol over standard input and output."""
    target = load_target(name)
    serve.acp_server(target, inject=_trusted([target], inject)(_USER)).run()
