"""The batches that a job has sent to its vendors, from their submission to the last use of their answers.

These hold for every job with `batch=True`:

- A request's id is made of its item and its step, so it is the same in every run of the job.
- A batch's ids are stored before it is sent. One that may have been sent is looked for before it is sent again.
- Answers stay with the vendor. Each item stores its own as a step, and a batch is forgotten when its items have ended.
- Only an item that has failed is asked for anew, in the next run.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from aiservice.core.batch_api import REFUSED, BatchAnswer, BatchApi
from aiservice.core.errors import ProviderError, RateLimitError, ResumeError
from aiservice.core.records import Record, RecordFormat
from aiservice.core.store import key_part, store_key
from aiservice.runtime.call import new_id
from aiservice.runtime.journal.storage import RunStorage

T = TypeVar("T")

_log = logging.getLogger("aiservice")

_FIRST_POLL, _LONGEST_POLL = 0.1, 60
_OVERLOADED_PAUSES: tuple[int, ...] = (1,)
_LATE_PAUSES = 1, 2, 4, 8, 15, 30
"""After a timeout or a gateway's error, the vendor may still be taking the batch in."""
KEPT_SECONDS = 28 * 86_400
"""Each vendor keeps a batch's answers for longer."""
_MOST_FAILURES = 20
"""Of one question to the vendor in a row, which takes about a quarter of an hour."""


class _Sent(Record, total=False):
    requests: list[str]
    vendor_id: str
    spent: list[str]
    """The requests whose answers an item has failed on."""


_SENT = RecordFormat(_Sent, "a job's batch", 2)


@dataclass(eq=False)
class Submission:
    label: str
    requests: set[str]
    at: float = field(default_factory=time.time)
    count: int = 0
    vendor_id: str = ""
    items: set[str] = field(default_factory=set)
    """Those that have yet to end."""
    outcome: "asyncio.Task[dict[str, BatchAnswer] | None] | None" = None
    """None as its result says that the vendor has no such batch."""


def item_of(request_id: str) -> str:
    return request_id.partition("-")[0]


class Submissions:
    def __init__(self, storage: RunStorage, key: str) -> None:
        self._storage, self._key = storage, key
        self.by_request: dict[str, Submission] = {}
        self._by_item = defaultdict[str, list[Submission]](list)

    async def load(self) -> None:
        for key in await self._storage.store.keys(self._key):
            first, *later = map(_SENT.decode, await self._storage.store.read(key))
            sent = Submission(str(key_part(key, 4)), {*first["requests"]}, first["at"], len(first["requests"]))
            for record in later:
                sent.vendor_id = record.get("vendor_id", sent.vendor_id)
                sent.requests.difference_update(record.get("spent", ()))
            self._index(sent)

    async def add(self, requests: list[str]) -> Submission:
        sent = Submission(new_id(), {*requests}, count=len(requests))
        await self._put(sent, {"requests": requests})
        self._index(sent)
        return sent

    def _index(self, sent: Submission) -> None:
        self.by_request |= dict.fromkeys(sent.requests, sent)
        sent.items = {*map(item_of, sent.requests)}
        for item in sent.items:
            self._by_item[item].append(sent)

    async def _put(self, sent: Submission, record: _Sent | None) -> None:
        await self._storage.put(self._key + store_key(sent.label), _SENT.encode(record) if record else None)

    async def forget(self, sent: Submission) -> None:
        sent.items.clear()
        await self._put(sent, None)
        for id in sent.requests:
            if self.by_request.get(id) is sent:
                del self.by_request[id]

    async def item_ended(self, item: str, failed_on: Iterable[str] | None, is_open: bool) -> None:
        """`is_open` says that it has stopped for another cause than its answers, and may yet need them."""
        for sent in self._by_item.pop(item, ()):
            if item in sent.items and (spent := sorted(sent.requests.intersection(failed_on or ()))):
                await self._put(sent, {"spent": spent})
            if item in sent.items and not is_open:
                sent.items.remove(item)
                if not sent.items:
                    await self.forget(sent)

    async def follow(self, sent: Submission, api: BatchApi, lines: list[bytes]) -> dict[str, BatchAnswer] | None:
        """Submit the lines, if there are any, and wait for the batch's answers."""
        pauses, may_have_arrived = _OVERLOADED_PAUSES, True
        if lines:
            try:
                sent.vendor_id = await api.submit(sent.label, lines)
            except ProviderError as error:
                if isinstance(error, RateLimitError) or not error.retryable:
                    await self.forget(sent)
                    raise
                _log.warning("A batch for %s may not have arrived (%s).", api.name, error.status or "no status")
                pauses = _OVERLOADED_PAUSES if error.status in (503, 529) else _LATE_PAUSES
                may_have_arrived = error.status != 529  # Anthropic's, for a request that it has not taken.
            else:
                _log.info("The batch %s has %d requests for %s.", sent.vendor_id, sent.count, api.name)
                await self._put(sent, {"vendor_id": sent.vendor_id})
            lines.clear()
        if sent.vendor_id:
            return await self._answers(sent, api, sent.vendor_id)
        seen = set[str]()
        for seconds in pauses:
            await asyncio.sleep(seconds)
            found = await _patiently(lambda: api.find(sent.label, sent.count, sent.at)) if may_have_arrived else ()
            for id in [id for id in found if id not in seen]:
                seen.add(id)
                if not sent.requests.isdisjoint(answers := await self._answers(sent, api, id)):
                    return answers
        await self.forget(sent)
        return None

    async def _answers(self, sent: Submission, api: BatchApi, id: str) -> dict[str, BatchAnswer]:
        seconds = _FIRST_POLL
        try:
            while (answers := await _patiently(lambda: api.answers(id))) is None:
                await asyncio.sleep(seconds := min(1.3 * seconds, _LONGEST_POLL))
        except ProviderError as error:
            if error.status == 404 and time.time() > sent.at + KEPT_SECONDS:
                return {}
            if error.code == REFUSED:
                await self.forget(sent)
            raise
        return {**answers}


async def _patiently(ask: Callable[[], Awaitable[T]]) -> T:
    """An outage while we wait for hours must not fail the items."""
    failures = 0
    while True:
        try:
            return await ask()
        except ProviderError as error:
            most = _MOST_FAILURES if error.retryable else 3 if error.status == 404 else 1
            if error.code == REFUSED or (failures := failures + 1) >= most:
                raise
            await asyncio.sleep(min(error.retry_after or 2**failures / 4, _LONGEST_POLL))


async def refuse_if_batches_are_out(storage: RunStorage, key: str) -> None:
    """For a run of the job without `batch=True`, which would pay for their requests again."""
    for each in await storage.store.keys(key):
        if any(
            _SENT.decode(first)["at"] > time.time() - KEPT_SECONDS for first in await storage.store.read(each, 0, 1)
        ):
            raise ResumeError(
                "This job has batches at a vendor, which are paid for. Go on with it with batch=True (--batch), "
                "or give this run another job name."
            )
