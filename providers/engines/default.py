"""aiohttp. It takes less CPU than httpx, whose pool also takes time quadratic in its connections."""

import asyncio
import os
import socket
import ssl
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache, partial
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass_environment  # type: ignore[attr-defined]

import aiohttp
from yarl import URL

from aiservice.core.errors import DefinitionError

from . import NetworkFailure
from .pools import PerLoop

_FAILURES = aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError
_PIECE = 64 * 1024
"""A body up to this size fits in the buffers of a socket and its transport."""
_GATHER_SECONDS, _GATHERED_BYTES = 0.015, 16 * 1024
"""A stream of small pieces that come over twice as often is read once in this time, about a screen's frame."""
_QUICK_PIECES, _GATHERINGS = 8, 20
"""That begins after so many such pieces. After so many gatherings, one piece shows whether they still come quickly."""
_SPARE_HANDLES = 128
_KEEP_ALIVE = {"TCP_KEEPIDLE": 60, "TCP_KEEPALIVE": 60, "TCP_KEEPINTVL": 60, "TCP_KEEPCNT": 5}
"""Up to five probes, a minute apart, after a minute of silence. TCP_KEEPALIVE is macOS's name for TCP_KEEPIDLE."""


class AiohttpEngine:
    """It reads the proxy and certificate variables as httpx does."""

    def __init__(self, url: str, timeout: float | None, use_proxy: bool) -> None:
        self._proxy = _proxy_for(url) if use_proxy else None
        secure = url.startswith("https") or self._proxy
        self._pools = _pools(
            _Trust(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")) if secure else None
        )
        self._timeout = aiohttp.ClientTimeout(sock_connect=timeout, sock_read=timeout)

    async def send(self, url: str, headers: Mapping[str, str], body: bytes | None) -> "_AiohttpResponse":
        session = (await self._pools.get()).session
        method = "GET" if body is None else "POST"
        post = partial(
            session.request, method, _parsed(url), allow_redirects=False, proxy=self._proxy, timeout=self._timeout
        )
        try:
            if not body or len(body) <= _PIECE or (seconds := self._timeout.sock_read) is None:
                response = await post(data=body, headers=headers)
            else:  # aiohttp's own timer starts only once the whole body has been taken.
                async with asyncio.timeout(seconds) as timer:
                    sized = {**headers, "content-length": str(len(body))}
                    response = await post(data=_pieces(body, timer, seconds), headers=sized)
        except _FAILURES as error:
            raise NetworkFailure(error, isinstance(error, TimeoutError)) from None
        return _AiohttpResponse(response)


async def _pieces(body: bytes, timer: asyncio.Timeout, seconds: float) -> AsyncIterator[bytes]:
    for start in range(0, len(body), _PIECE):
        yield body[start : start + _PIECE]
        with suppress(RuntimeError):  # The server has answered before it read all.
            timer.reschedule(asyncio.get_running_loop().time() + seconds)


class _AiohttpResponse:
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response, self.status = response, response.status
        self.headers: Mapping[str, str] = response.headers
        self.own_headers: Mapping[str, str] = {}
        self._quick_pieces = self._gatherings = 0

    async def read(self) -> bytes:
        """Waking for a piece costs more than all that is done with it, so those of a quick stream are gathered."""
        began = time.monotonic()
        if self._gatherings:
            await self._gather()
        try:
            data = await self._response.content.readany()
        except _FAILURES as error:
            raise NetworkFailure(error, isinstance(error, TimeoutError)) from None
        seconds, is_small = time.monotonic() - began, len(data) < _GATHERED_BYTES
        if self._gatherings:
            self._gatherings = self._gatherings - 1 if is_small and seconds < 2 * _GATHER_SECONDS else 0
        else:
            self._quick_pieces = self._quick_pieces + 1 if is_small and seconds < _GATHER_SECONDS / 2 else 0
            self._gatherings = _GATHERINGS if self._quick_pieces >= _QUICK_PIECES else 0
        return data

    async def _gather(self) -> None:
        """The connection is not released meanwhile, as it cannot read the body's end."""
        transport = self._response.connection and self._response.connection.transport
        if transport and not transport.is_closing() and transport.is_reading():
            transport.pause_reading()
            try:
                await asyncio.sleep(_GATHER_SECONDS)
            finally:
                if not transport.is_closing():
                    transport.resume_reading()

    async def close(self) -> None:
        self._response.release()  # It closes a connection whose body was not read to the end.


class _Trust(NamedTuple):
    file: str | None
    folder: str | None


class _Pool:
    def __init__(self, trust: _Trust | None) -> None:
        tls = _tls(trust) if trust else True
        connector = aiohttp.TCPConnector(limit=_most_connections(), ssl=tls, socket_factory=_socket)
        self.session = aiohttp.ClientSession(
            connector=connector, cookie_jar=aiohttp.DummyCookieJar(), headers={"Accept-Encoding": "identity"}
        )

    async def aclose(self) -> None:
        await self.session.close()


def _most_connections() -> int:
    """Further calls wait for one, where they would fail for want of a file handle. Windows has no such limit."""
    handles = max(os.sysconf("SC_OPEN_MAX"), 0) if hasattr(os, "sysconf") else 0
    return handles - min(handles // 4, _SPARE_HANDLES)


def _socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """A NAT or a load balancer may drop a connection that is silent for as long as a model thinks."""
    made = socket.socket(*address[:3])
    with suppress(OSError):  # Some sandboxes refuse these options, and a call works without them.
        made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _KEEP_ALIVE.items():
            if hasattr(socket, name):
                made.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return made


@cache
def _pools(trust: _Trust | None) -> PerLoop[_Pool]:
    """All models that trust the same authorities share their connections."""
    return PerLoop(lambda: _Pool(trust))


@cache
def _tls(trust: _Trust) -> ssl.SSLContext:
    import certifi

    if trust.folder and not trust.file:
        return ssl.create_default_context(capath=trust.folder)
    try:
        return ssl.create_default_context(cafile=trust.file or certifi.where())
    except OSError as error:
        raise DefinitionError(f"SSL_CERT_FILE names {trust.file}, which cannot be used: {error}") from None


@lru_cache(maxsize=256)
def _parsed(url: str) -> URL:
    return URL(url, encoded=url.isascii())


def _proxy_for(url: str) -> str | None:
    proxies, parts = getproxies(), urlsplit(url)
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass_environment(parts.netloc.rpartition("@")[2], proxies):
        return None
    if proxy.startswith("socks"):
        raise DefinitionError("The environment names a SOCKS proxy. For that, pass http_client=httpx.AsyncClient.")
    return proxy if "://" in proxy else f"http://{proxy}"
