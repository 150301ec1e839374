"""Answering a request that was made before from a store."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256
from typing import Any, NotRequired

from aiservice.core.errors import OutputError, StoreError
from aiservice.core.events import Citation
from aiservice.core.jsontext import encode
from aiservice.core.logprobs import TokenLogprob
from aiservice.core.messages import Message
from aiservice.core.model import DRY_RUN, ModelReply, Request
from aiservice.core.records import Record, RecordFormat, is_expired
from aiservice.core.store import Store
from aiservice.runtime.context import this_run
from aiservice.runtime.interceptors import Proceed
from aiservice.runtime.journal.storage import RunStorage, seconds_to_retain
from aiservice.stores import open_store

_log = logging.getLogger("aiservice")


class _Cached(Record):
    message: Message
    finish_reason: str
    logprobs: NotRequired[Sequence[TokenLogprob] | None]
    citations: NotRequired[list[tuple[str | None, str | None, str | None, Any]]]
    """The `url`, `title`, `text` and `raw` of each."""


_CACHED = RecordFormat(_Cached, "the response cache")


class ResponseCache:
    """Keyed by the whole request and the scope. Tools still run; only model calls are spared."""

    def __init__(self, store: Store | str | None = None, *, retain: timedelta | float | None = None) -> None:
        self._storage = RunStorage(open_store(store), "replies", seconds_to_retain(retain, "ResponseCache"))

    def around(self, guards: list[object]) -> list[object]:
        """As interceptors: what is read passes the output guardrails, and only what they have passed is written."""
        return [_CacheWriter(self._storage), *guards, _CacheReader(self._storage)]


@dataclass(frozen=True)
class _CacheReader:
    storage: RunStorage

    async def around_model(self, request: Request, proceed: Proceed) -> ModelReply:
        storage, run = self.storage, this_run()
        key = storage.key("cache", run.call.options.scope, _fingerprint(request))
        run.notes.pop(ResponseCache, None)
        try:
            for cached in map(_CACHED.decode, () if DRY_RUN.get() else await storage.store.read(key, -1)):
                if not (storage.has_expired(cached) or is_expired({"at": cached["at"]}, storage.retain)):
                    citations = [Citation(*fields, origin=run.origin) for fields in cached.get("citations", ())]
                    return ModelReply(
                        cached["message"], cached["finish_reason"], events=citations, logprobs=cached.get("logprobs")
                    )
        except StoreError as error:
            _log.warning("The response cache could not be read: %s", error)
        earlier = len(run.events.log)
        reply: ModelReply = await proceed(request)
        # Citations are in the log if readers were shown the reply as it came, and in the reply if it was held back.
        citations = [event for event in (*run.events.log[earlier:], *reply.events) if isinstance(event, Citation)]
        run.notes[ResponseCache] = key, reply, citations  # For the writer, outside the guardrails.
        return reply


@dataclass(frozen=True)
class _CacheWriter:
    storage: RunStorage

    async def around_model(self, request: Request, proceed: Proceed) -> ModelReply:
        reply: ModelReply = await proceed(request)
        key, sent, citations = this_run().notes.pop(ResponseCache, (None, None, ()))
        if key and _is_reusable(request, sent, reply):
            record = _Cached(message=reply.message, finish_reason=reply.finish_reason, logprobs=reply.logprobs)
            if citations:
                record["citations"] = [(cited.url, cited.title, cited.text, cited.raw) for cited in citations]
            try:
                await self.storage.put(key, _CACHED.encode(record))
                await self.storage.sweep({"cache": self.storage.store.delete})
            except StoreError as error:
                _log.warning("The response cache could not be written: %s", error)
        return reply


def _is_reusable(request: Request, sent: ModelReply, passed: ModelReply) -> bool:
    """Not a reply that the caller will refuse, nor one that guardrails rewrote and would rewrite a second time."""
    if sent.finish_reason not in ("stop", "tool_calls"):
        return False
    if (answer := request.answer_in(sent.message)) is None:
        return True
    if not answer.strip():
        return False
    try:
        value = request.parse(answer)
    except OutputError:
        return False
    return passed is sent or bool(value == (passed.parsed[0] if passed.parsed else passed.message.text))


def _fingerprint(request: Request) -> str:
    schemas = [(each.name, each.description, each.json) if each else None for each in (request.output, *request.tools)]
    server_tools = [(type(each).__name__, each.options) for each in request.server_tools]
    settings = sorted((name, value) for name, value in request.settings.items() if value is not None)
    switches = request.json_mode, request.held_back
    whole = request.provider.address, request.messages, schemas, server_tools, settings, switches
    return sha256(encode(whole)).hexdigest()
