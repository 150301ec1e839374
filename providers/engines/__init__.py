"""What moves the bytes: aiohttp by default, or the user's httpx client."""

from collections.abc import Mapping
from typing import Protocol


class Response(Protocol):
    status: int
    headers: Mapping[str, str]
    """By lower-case name."""
    own_headers: Mapping[str, str]
    """Those that the user's client sent with the request."""

    async def read(self) -> bytes:
        """The next piece of the body, or nothing at its end. Raises `NetworkFailure`."""

    async def close(self) -> None: ...


class Engine(Protocol):
    async def send(self, url: str, headers: Mapping[str, str], body: bytes | None) -> Response:
        """A POST or, without a body, a GET. Follows no redirect. Raises `NetworkFailure`."""


class NetworkFailure(Exception):
    def __init__(self, error: BaseException, timed_out: bool) -> None:
        cause = error.__cause__ or error
        if isinstance(getattr(error, "os_error", cause), ConnectionRefusedError):
            text = "connection refused"
        else:  # aiohttp's own text for a broken response includes the URL, whose query may be secret.
            text = str(getattr(error, "message", None) or error) or type(error).__name__
        super().__init__(text)
        self.timed_out = timed_out
