"""All that a caller may know of one of their runs, and running it again."""

import time
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from typing import Any

from aiservice.core.errors import DefinitionError, ResumeError, StoreError
from aiservice.core.jsontext import JsonObject
from aiservice.core.messages import Message
from aiservice.memory.log import ConversationLog
from aiservice.memory.turns import StoredTurn, turn_of
from aiservice.memory.windows import Past, Turns
from aiservice.runtime.call import Call, Launch, new_id
from aiservice.runtime.context import this_run
from aiservice.runtime.journal.records import EVENTS, HEADING, EventsRecord
from aiservice.runtime.runlog.following import FoundRun
from aiservice.serve.access import RERUN_TAG
from aiservice.serve.callers import Caller, Refused
from aiservice.serve.endpoints import ServedCallable
from aiservice.serve.http.playground.timeline import timeline
from aiservice.service.turn import MemoryPlan, window_of


class CallersRun:
    def __init__(self, endpoint: ServedCallable, found: FoundRun, caller: Caller) -> None:
        self.endpoint, self._found, self._caller = endpoint, found, caller
        self.rerun_of = (found.call.get("tags") or {}).get(RERUN_TAG)
        """The id of the run that this one repeats."""
        self._memory = endpoint.plan.memory if endpoint.plan else None
        session = found.runnable.memory_id_in(found.call["arguments"]) or ""
        self._conversation = ConversationLog(found.storage, caller.scope, session)

    async def details(self, status: str, reveal: Collection[str]) -> JsonObject:
        call, records = self._found.call, await self._found.storage.store.read(self._found.key)
        logged = [EVENTS.decode(each) for each in records if HEADING.decode(each)["type"] == "events"]
        arguments = await self.arguments()
        details: JsonObject = {
            "arguments": arguments,
            "unstored": self._unstored(arguments),
            "log": call.get("log"),
            "keeps_steps": not call.get("is_buffered"),
            "rerun_of": self.rerun_of,
            "cause": _cause(logged) if "errors" in reveal else None,
        }
        if "trace" in reveal and logged:
            details["timeline"] = timeline(self.endpoint.name, logged, time.time() if status == "running" else None)
        return details

    async def arguments(self) -> JsonObject:
        """Those that the caller could send, as they would send them."""
        stored, codecs = {**self._found.call["arguments"]}, self._found.runnable.codecs
        for name in stored.keys() & codecs.keys():
            with suppress(StoreError):  # Its type has changed since, so it stays as it was stored.
                value, adapter = codecs[name].load(stored[name]), codecs[name].adapter
                stored[name] = adapter.dump_python(value, mode="json", by_alias=True, round_trip=True, warnings=False)
        message = self.endpoint.message_parameter or ""
        if message in self._found.runnable.guarded and (began := await self._turn()):
            turn = began[1]
            if said := turn.messages[0].text if turn.said is None else turn.said:  # As the guardrails have left it.
                stored[message] = said
        return self.endpoint.sent_among(stored, self._caller)

    def _unstored(self, arguments: JsonObject) -> list[str]:
        """The names of the caller's arguments that were secret, or went through a guardrail."""
        left_out = dict.fromkeys(self._found.call["digests"].keys() - self._found.call["arguments"].keys())
        return sorted(self.endpoint.sent_among(left_out, self._caller).keys() - arguments.keys())

    async def whole_arguments(self) -> JsonObject:
        if unstored := self._unstored(arguments := await self.arguments()):
            raise Refused(
                409,
                f"The run's {unstored[0]!r} was not stored, being secret or guarded. Send it in a new call.",
                ResumeError,
            )
        return arguments

    async def again(self, model: object, options: JsonObject) -> Call[Any]:
        """The same call, on the turns that this one saw. It is no turn of their conversation."""
        if model and (bound := self._found.runnable.bound) and bound.model:
            raise Refused(409, f"model: with_options() has fixed that of {self.endpoint.name}.", DefinitionError)
        arguments, run_id, history = await self.whole_arguments(), new_id(), None
        if self._memory:
            if (began := await self._turn()) is None:
                raise Refused(409, "The run is no turn of a stored conversation. Send its message again.", ResumeError)
            history = partial(_seen, self._memory, Past(self._conversation, began[0], None), began[1].messages[0])
        tags = {**(self._found.call.get("tags") or {}), RERUN_TAG: self._found.call["run_id"]}
        options = {**options, "model": model, "history": history, "tags": tags, "launch": Launch(is_followed=True)}
        call = self.endpoint.prepare(self._caller, arguments, run_id=run_id, **options)
        if self._memory:  # Its log holds those turns, so it has to go when they do.
            await self._conversation.note_unbegun(run_id, None)
        return call

    async def _turn(self) -> tuple[int, StoredTurn] | None:
        """The position at which its turn began, and that turn. Both are still there after a rewind."""
        records, run_id = await self._conversation.records() if self._memory else [], self._found.call["run_id"]
        for position, link in ((at, each) for at, each in enumerate(records) if each.get("run") == run_id):
            stored = [turn_of(each, position) for each in records[position:] if each.get("run_id") == run_id]
            for turn in stored or (await self._conversation.unfinished([link])).values():
                return position, turn
        return None


async def _seen(memory: MemoryPlan, past: Past, message: Message) -> Turns:
    return await (await window_of(memory, this_run())).view(past, [message])


def _cause(logged: list[EventsRecord]) -> str | None:
    """Why the run has failed, is trying again, or has taken an answer back."""
    for entry in (entry for record in reversed(logged) for entry in reversed(record["entries"])):
        match entry:
            case {"type": "error" | "retry", "error": {"message": str(cause)}} | {"misfit": str(cause)}:
                return cause
            case {"type": "response_start" | "response_end" | "paused" | "text_start" | "tool_start"}:
                break
    return None
