"""A server's conversations and runs, from the other end."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import Any

from aiservice.core import events as e
from aiservice.core.errors import AiServiceError, DefinitionError, ProviderError
from aiservice.core.events import Event
from aiservice.core.ids import Scope, Session, session_name
from aiservice.core.jsontext import JsonObject, encode
from aiservice.core.messages import Message
from aiservice.core.store import cursor_of, place_of
from aiservice.core.usage import Usage
from aiservice.memory.conversation import Conversation, ConversationHeading
from aiservice.memory.turns import StoredTurn
from aiservice.runtime.call import Call
from aiservice.runtime.runlog.attached import AttachedRun
from aiservice.runtime.runlog.entries import SentRequest, adapter
from aiservice.runtime.runlog.listing import ListedRun
from aiservice.runtime.runnable import Runnable
from aiservice.runtime.values import plain_data
from aiservice.schema.shapes import legal_name
from aiservice.service.remote import RemoteMethod, event_from
from aiservice.stores.listing import check_limit

_RECONNECTIONS = 6
"""How often in a row a run is asked for again, without a new event. The waits add up to about six seconds."""


class RemoteConversation(Conversation):
    def __init__(self, id: Session, method: RemoteMethod, scope: Scope) -> None:
        self.id, self._method, self._scope = id, method, scope

    async def _ask(self, route: str, **fields: object) -> Any:
        body = {"method": legal_name(self._method.name), "id": self.id or None, **fields}
        self.listed = self.listed if route == "read" else None
        return await self._method.server.ask(f"conversations/{route}", body, self._scope)

    async def aturns(self) -> list[StoredTurn]:
        turns: list[StoredTurn] = adapter(list[StoredTurn]).validate_json(encode((await self._ask("read"))["turns"]))
        return turns

    async def aheading(self) -> ConversationHeading:
        return _heading(await self._ask("read"))

    async def aadd(self, *messages: Message) -> None:
        raise DefinitionError("Only the server adds to its conversations. Call one of its methods.")

    async def arewind(self, turn_id: str) -> None:
        await self._ask("rewind", turn_id=turn_id)

    async def afork(self, id: object, before: str | None = None) -> Conversation:
        await self._ask("fork", to=(session := session_name(id, "fork()")), before=before)
        return RemoteConversation(session, self._method, self._scope)

    async def arename(self, title: str) -> None:
        await self._ask("rename", title=title)

    async def aclear(self) -> None:
        await self._ask("delete")


def _heading(sent: JsonObject) -> ConversationHeading:
    heading: ConversationHeading = adapter(ConversationHeading).validate_python([sent["title"], sent["updated"]])
    return heading


@dataclass(frozen=True)
class RemoteConversations:
    method: RemoteMethod
    scope: Scope

    def get(self, id: Session) -> Conversation:
        return RemoteConversation(id, self.method, self.scope)

    async def page(self, limit: int, after: object) -> list[Conversation]:
        check_limit(limit)
        body: JsonObject = {"method": legal_name(self.method.name), "limit": limit}
        if isinstance(after, Conversation):
            body |= {"after": after.id or "-", "cursor": cursor_of(after.place)}
        elif after is not None:
            body["after"] = session_name(after, "after=")
        found = []
        for sent in await self.method.server.ask("conversations/list", body, self.scope):
            found.append(each := self.get(tuple(sent["id"]) if isinstance(sent["id"], list) else sent["id"]))
            each.listed, each.place = _heading(sent), place_of(sent["cursor"]) if sent["cursor"] else None
        return found


class RemoteRuns:
    def __init__(self, methods: list[RemoteMethod], scope: Scope) -> None:
        self._methods, self._server, self._scope = {each.name: each for each in methods}, methods[0].server, scope

    async def start(self, call: Call[Any], engine: object) -> str:
        if engine or not isinstance(method := call.runnable, RemoteMethod):
            raise DefinitionError(f"{call.name} is started by its server. It takes no engine=, and no decorator here.")
        started = await self._server.ask(
            f"runs/start/{legal_name(call.name)}", method.body_of(call.arguments), self._scope, call
        )
        return str(started["run_id"])

    async def page(self, status: str | None, limit: int, after: object) -> list[ListedRun]:
        check_limit(limit)
        body: JsonObject = {"status": status, "limit": limit}
        body |= {"cursor": cursor_of(after.place)} if isinstance(after, ListedRun) else {"after": after}
        body |= {"method": legal_name(next(iter(self._methods)))} if len(self._methods) == 1 else {}
        return [*map(self._listed, await self._server.ask("runs/list", body, self._scope))]

    def _listed(self, sent: JsonObject) -> ListedRun:
        run: ListedRun = adapter(ListedRun).validate_python(
            {**sent, "scope": self._scope, "place": place_of(sent["cursor"])}
        )
        if run.feedback and run.feedback.expected is not None and (method := self._methods.get(run.method)):
            return replace(run, feedback=replace(run.feedback, expected=method.load(run.feedback.expected)))
        return run

    async def rate(self, run_id: str, score: object, comment: object, expected: object) -> None:
        body = {"run_id": run_id, "score": score, "comment": comment, "expected": plain_data(expected)}
        await self._server.ask("runs/feedback", body, self._scope)

    def attach(self, run_id: str, after: int, runnable: Runnable) -> AttachedRun[Any]:
        source = _RemoteRun(self._methods[runnable.name], self._scope, run_id, after)

        async def find() -> _RemoteRun:
            return source

        return AttachedRun(run_id, after, find, runnable)


@dataclass(frozen=True)
class _RemoteRun:
    runnable: RemoteMethod
    scope: Scope
    run_id: str
    after: int

    async def cancel(self) -> None:
        await self.runnable.server.ask("runs/cancel", {"run_id": self.run_id}, self.scope)

    async def requests(self) -> list[SentRequest]:
        raise DefinitionError("A server never sends its requests, which hold its system messages. Read them there.")

    async def batches(self) -> AsyncGenerator[list[Event], None]:
        """Reading has no effects, so a connection that breaks is made again, and goes on from the last event."""
        # From the last one that was seen, which may be the end that says how the run went.
        seen, failures, has_ended = max(0, self.after - 1), 0, False
        while not has_ended:
            try:
                body = {"run_id": self.run_id, "after": seen}
                async with aclosing(self.runnable.server.post("runs/follow", body, self.scope)) as batches:
                    async for batch in batches:
                        if batch == [None]:  # The run has ended, and has no later event.
                            return
                        if events := [*map(self._event, batch)]:
                            seen, failures = events[-1].number, 0
                            has_ended = isinstance(events[-1], e.ResponseEnd | e.PausedEvent | e.ErrorEvent)
                            yield events
                if not has_ended:
                    raise ProviderError(f"{self.runnable.where}: the server's answer broke off before its end.")
            except ProviderError as error:
                has_ended, failures = False, failures + 1
                if failures > _RECONNECTIONS or (error.status or 500) < 500:
                    raise
                await asyncio.sleep(0.05 * 2**failures)

    def _event(self, sent: JsonObject) -> Event:
        if "number" not in sent:  # It is the server's own failure, and none of the run's.
            raise ProviderError(f"{self.runnable.where}: {sent['error']['message']}", status=sent["error"]["status"])
        if sent["type"] == "response_end":
            origin = e.Origin(sent["run_id"], tuple(sent["path"]), sent["step"], {}, sent["number"])
            return e.ResponseEnd(self.runnable.result_from(sent["result"], sent["run_id"]), origin=origin)
        event = event_from(sent, (), {})
        if isinstance(event, e.ErrorEvent) and isinstance(event.error, AiServiceError) and "usage" in sent["error"]:
            event.error.usage = adapter(Usage).validate_python(sent["error"]["usage"])
        return event
