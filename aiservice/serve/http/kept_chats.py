"""Chats whose conversation the server keeps, under the client's chat id. Each answer is a started run.

A turn has the id of its user's message. So a message whose id the conversation has is an edit or a regeneration.
"""

import time
from collections.abc import Collection
from contextlib import suppress

from aiservice.core.errors import ResumeError, UnknownId
from aiservice.core.jsontext import JsonObject
from aiservice.memory.turns import StoredTurn, turns_in, unfinished_in
from aiservice.runtime.call import Launch, new_id
from aiservice.runtime.journal.records import OPEN
from aiservice.runtime.journal.storage import sibling_key
from aiservice.runtime.runlog.listing import StoredRuns
from aiservice.serve.access import Binding
from aiservice.serve.callers import Caller, Refused
from aiservice.serve.chats import arguments_for
from aiservice.serve.conversations import CallersConversations
from aiservice.serve.endpoints import ServedCallable
from aiservice.serve.http.bodies import ChatBody
from aiservice.serve.http.stored import send_off, telling_why
from aiservice.serve.redaction import RedactedRun

_JUST_ENDED_SECONDS = 10
"""A page reads the messages and then asks for the stream. An answer that ends in between must still reach it."""
_LONGEST_ID = 200


def can_be_kept(endpoint: ServedCallable) -> bool:
    return endpoint.runnable.memory_parameter is not None


class KeptChat:
    def __init__(
        self, binding: Binding, endpoint: ServedCallable, id: object, caller: Caller, reveal: Collection[str]
    ) -> None:
        self._endpoint, self._caller, self._reveal = endpoint, caller, reveal
        self._own = CallersConversations(binding, endpoint.name, caller, reveal)
        self._id, self._runs = _checked(id, "The chat"), StoredRuns([endpoint.runnable], caller.scope)
        self._log = self._own.get(self._id).log

    async def send(self, body: ChatBody, may_replace: bool, options: JsonObject) -> tuple[RedactedRun, str]:
        """Start the answer to the last message, and return it with the turn's id. The earlier messages are not read."""
        endpoint, last = self._endpoint, body.messages[-1] if body.messages else None
        if last is None or last.role != "user" or not ((message := last.words()).text or message.media):
            raise Refused(422, "messages: the last one must be the user's, and not empty.")
        turn_id, others = _checked(last.id, "The last message"), body.arguments_among(endpoint.signature.parameters)
        sent = others | arguments_for(endpoint, message) | {endpoint.memory_id or "": self._id}
        options = {"turn_id": turn_id, "is_new_turn": not may_replace, **options}
        call = endpoint.prepare(self._caller, sent, run_id=new_id(), launch=Launch(is_followed=True), **options)
        position = await self._log.position_of(turn_id)
        if not may_replace and (position is not None or turn_id in (await self._under_way()).values()):
            # As when a proxy sends a request twice. If both come at once, the later turn refuses itself.
            raise Refused(
                409, "messages: the last one has been sent before. Resume its stream, or regenerate.", ResumeError
            )
        if position is not None:
            with telling_why():
                await self._log.refuse_if_waiting(position)
        return self._feed(await send_off(endpoint, call, self._caller)), turn_id

    async def turns(self) -> list[StoredTurn]:
        """With the user's message of each turn that is under way or waits, and of one that has failed last."""
        records = await self._log.records()
        turns, waiting = turns_in(records), await self._log.storage.waiting(sibling_key(self._log.key, "notice"))
        last, ids = max(turns, default=-1), {run.run_id for run in waiting}
        unfinished = await self._log.unfinished(records)
        turns |= {at: turn for at, turn in unfinished.items() if at > last or turn.run_id in ids}
        return self._own.shown([turns[at] for at in sorted(turns)])

    async def latest(self) -> tuple[RedactedRun, str] | None:
        """The answer that a page which has just loaded the turns may lack, with its turn's id."""
        under_way, records = await self._under_way(), await self._log.records()
        turns = turns_in(records) | unfinished_in(records)
        for run_id in [*under_way][:1] or [turns[at].run_id or "" for at in sorted(turns)[-1:]]:
            with suppress(UnknownId):  # It is a call of another method, or has been deleted.
                found, run = await self._runs.find(run_id), await self._runs.get(run_id)
                has_just_ended = run.place is not None and run.place[0] > time.time() - _JUST_ENDED_SECONDS
                is_open = run.status in ("running", "abandoned", "waiting")
                if (turn_id := found.call.get("turn_id")) and (is_open or has_just_ended):
                    return self._feed(run_id), turn_id
        return None

    async def stop(self) -> None:
        """Cancel the answers that are under way, and those that wait."""
        waiting = await self._log.storage.waiting(sibling_key(self._log.key, "notice"))
        for run_id in [*await self._under_way(), *(run.run_id for run in waiting)]:
            with suppress(ResumeError):
                await (await self._runs.find(run_id)).cancel()

    async def _under_way(self) -> dict[str, str | None]:
        """The chat's started runs, oldest first, with their turns' ids. One that is in line is in no log yet."""
        storage = self._log.storage
        keys = await storage.store.keys(storage.key("open", self._caller.scope))
        runs = [OPEN.decode(first) for key in keys for first in await storage.store.read(key, 0, 1)]
        own = [run for run in sorted(runs, key=lambda run: run["at"]) if run.get("memory_id") == self._log.session]
        return {run["run_id"]: run.get("turn_id") for run in own}

    def _feed(self, run_id: str) -> RedactedRun:
        run = self._runs.attach(run_id, 0, self._endpoint.runnable)
        return RedactedRun(self._endpoint, run, self._caller, self._reveal)


def _checked(id: object, what: str) -> str:
    if not (isinstance(id, str) and 0 < len(id) <= _LONGEST_ID and id.isprintable()):
        raise Refused(422, f"{what} needs an id: a text of up to {_LONGEST_ID} characters.")
    return id
