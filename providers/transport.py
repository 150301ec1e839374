"""The one transport: sends a request, hands over the answer, and turns each failure into one of our errors."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any, TypeVar
from urllib.parse import unquote

from aiservice.core.ceilings import ceilings
from aiservice.core.errors import AuthError, DefinitionError, ProviderError
from aiservice.core.jsontext import decode, encode

from .credentials import Headers, key_header, secrets_in
from .dialect import Reported, Unreadable
from .endpoints import Endpoint, Signer, origin
from .engines import Engine, NetworkFailure, Response
from .failures import classify, request_id_of, shorten
from .retries import with_retries

T = TypeVar("T")

_SHORTEST_SECRET = 8  # A shorter key is a placeholder, and replacing it would garble the message.


def http_engine(url: str, http_client: Any, timeout: float | None, use_proxy: bool = True) -> Engine:
    """Only the library that is used is imported."""
    if http_client is None:
        from .engines.default import AiohttpEngine

        return AiohttpEngine(url, timeout, use_proxy)
    from .engines.users_client import HttpxEngine

    return HttpxEngine(http_client, timeout)


class Transport:
    def __init__(
        self,
        endpoint: Endpoint,
        http_client: object = None,
        timeout: float | None = 600,
        max_retries: int = 2,
        use_proxy: bool = True,
    ) -> None:
        if not isinstance(timeout, int | float | None) or not isinstance(max_retries, int):
            raise DefinitionError(f"{endpoint.name}: timeout= takes seconds or None, and max_retries= a whole number.")
        self.endpoint, self.max_retries, self._timeout = endpoint, max_retries, timeout
        self._engine = http_engine(endpoint.url, http_client, timeout, use_proxy)
        base, _, self._query = endpoint.url.partition("?")
        self._base = base.rstrip("/")

    def headers(self, dialects: Mapping[str, str]) -> Mapping[str, str]:
        endpoint = self.endpoint
        key = key_header(endpoint.vendor.key_header, endpoint.key) if endpoint.key else Headers()
        return Headers({"content-type": "application/json", "user-agent": "aiservice"}, dialects, key, endpoint.headers)

    async def _signature(self, signer: Signer, path: str, body: bytes) -> Mapping[str, str]:
        try:
            async with asyncio.timeout(self._timeout):
                return await signer.sign(self._url(path), body)
        except TimeoutError:
            raise AuthError(
                f"{self.endpoint.name} got no credentials in {self._timeout} seconds. {self.endpoint.key_advice}"
            ) from None

    def _url(self, path: str) -> str:
        return self._base + path + (f"{'&' if '?' in path else '?'}{self._query}" if self._query else "")

    async def send(
        self, path: str, headers: Mapping[str, str], body: bytes | None, read: Callable[[Response], Awaitable[T]]
    ) -> T:
        """One attempt at a POST or, without a body, a GET. `read` is given a successful response."""
        if body and len(body) > ceilings.payload_bytes:
            raise ceilings.passed("payload_bytes", "The size of the request")
        if signer := self.endpoint.signer:
            headers = Headers(headers, await self._signature(signer, path, body or b""), self.endpoint.headers)
        return await self.receive(self._engine.send(self._url(path), headers, body), headers, read)

    async def receive(
        self, pending: Awaitable[Response], headers: Mapping[str, str], read: Callable[[Response], Awaitable[T]]
    ) -> T:
        response = None
        try:
            response = await pending
            if response.status >= 300:
                raise Reported(await read_bytes(response))
            return await read(response)
        except (Reported, Unreadable, NetworkFailure) as error:
            failure = self._without_secrets(self._failure(error, response), headers, response)
        finally:
            if response is not None:
                await response.close()
        raise failure  # Out here, so that it has no link to the original, which may hold the request's headers.

    async def ask(
        self,
        path: str,
        body: object,
        read: Callable[[Response], Awaitable[T]],
        gate: Callable[[], AbstractAsyncContextManager[None]] = nullcontext,
    ) -> T:
        """With retries, for an answer that nobody sees until it is whole."""
        headers, data = self.headers({}), encode(body)

        async def attempt() -> T:
            async with gate():
                return await self.send(path, headers, data, read)

        return await with_retries(self.endpoint.name, attempt, self.max_retries)

    def _without_secrets(
        self, failure: ProviderError, headers: Mapping[str, str], response: Response | None
    ) -> ProviderError:
        """A server may repeat any of them: ours, or a gateway's in the address or in the user's client."""
        query = re.findall(r"[?&]([^=&]+)=([^&]*)", self.endpoint.url)
        named = [
            ("key", self.endpoint.key),
            *query,
            *headers.items(),
            *(response.own_headers if response else {}).items(),
        ]
        message = str(failure)
        for secret in (secret for name, value in named for secret in secrets_in(name, value)):
            if len(secret) >= _SHORTEST_SECRET:
                for form in (secret, unquote(secret)):
                    message, failure.said = message.replace(form, "***"), failure.said.replace(form, "***")
        failure.args = (f"{message} (request id {failure.request_id})" if failure.request_id else message,)
        return failure

    def _failure(self, error: Exception, response: Response | None) -> ProviderError:
        name, host = self.endpoint.name, origin(self.endpoint.url)
        if isinstance(error, Reported) and response is not None:
            return classify(name, response.status, response.headers, error.body, self.endpoint.key_advice)
        retryable, cause = True, shorten(str(error), 200)
        if not isinstance(error, NetworkFailure):
            message = f"{name} {error}"
        elif error.timed_out:
            message = f"{name}: {host} was silent for {self._timeout} seconds. For a slow model, raise timeout=."
        elif response is not None:
            message = f"{name}: the connection to {host} broke before the reply was complete ({cause})."
        elif retryable := "CERTIFICATE_VERIFY_FAILED" not in str(error):
            message = f"{name}: no answer from {host} ({cause}). Check that it is running, and base_url."
        else:
            message = f"{name}: {host} has an untrusted certificate. Set SSL_CERT_FILE to your authority's bundle."
        if response is None:
            return ProviderError(message, retryable=retryable)
        return ProviderError(
            message, status=response.status, request_id=request_id_of(response.headers), retryable=retryable
        )


async def read_piece(response: Response, received: bytearray) -> bytes:
    """The next piece of the body, which is also added to `received`."""
    received += (data := await response.read())
    if len(received) > ceilings.payload_bytes:
        raise ceilings.passed("payload_bytes", "The size of the reply")
    return data


async def read_bytes(response: Response) -> bytes:
    received = bytearray()
    while await read_piece(response, received):
        pass
    return bytes(received)


async def read_json(response: Response) -> Any:
    body = await read_bytes(response)
    try:
        return decode(body)
    except ValueError:
        raise Unreadable.body(body) from None
