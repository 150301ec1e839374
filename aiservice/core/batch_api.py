"""What a bulk job asks of a vendor's batch API, and how a provider hands its request to such a job."""

from collections.abc import Awaitable, Callable, Hashable, Mapping
from contextvars import ContextVar
from typing import NamedTuple, Protocol, TypeAlias


class BatchAnswer(NamedTuple):
    """What the request would have got over HTTP."""

    status: int
    body: bytes


EXPIRED = BatchAnswer(408, b'{"error": "Its batch ended before the request was answered."}')
CANCELLED = BatchAnswer(400, b'{"error": "Its batch was cancelled. Run the job again to ask anew."}')
OTHERS = ""
"""In place of an id: the answer to all the requests that have none."""

REFUSED = "batch_refused"
"""The `code` of an error which says that a whole batch has failed, and that none of it was billed."""


class BatchApi(Protocol):
    """That of one model, at one of its paths. A `RateLimitError` says that the vendor's queue is full."""

    name: str
    path: str
    account: Hashable
    """Requests may share a batch if this is equal."""
    most_requests: int
    most_bytes: int

    def line(self, id: str, body: bytes) -> bytes:
        """A request as a batch holds it."""

    def form_of(self, body: bytes) -> object:
        """All of a request but its texts. That tells a request which was mended from the one that was refused."""

    async def submit(self, label: str, lines: list[bytes]) -> str:
        """One attempt, which gives the vendor's id for the batch."""

    async def find(self, label: str, count: int, since: float) -> list[str]:
        """The ids of the batches that may be the one which was submitted so."""

    async def answers(self, id: str) -> Mapping[str, BatchAnswer] | None:
        """By the requests' ids, or None until the batch has ended. Some may be missing."""


SendInBatch: TypeAlias = Callable[[BatchApi, str, bytes], Awaitable[BatchAnswer]]
"""Is given the API, the request's `step` and its body."""

IN_BATCH: ContextVar[SendInBatch | None] = ContextVar("aiservice.in_batch", default=None)
"""Is set within an item of a job with `batch=True`."""
