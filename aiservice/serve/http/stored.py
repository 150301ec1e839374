"""The routes for a caller's conversations and runs."""

from collections.abc import AsyncGenerator, Collection, Iterator
from contextlib import aclosing, contextmanager
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from starlette.requests import Request
from starlette.responses import Response

from aiservice.background import begin
from aiservice.core.errors import DefinitionError, ResumeError, UnknownId
from aiservice.core.events import Event
from aiservice.core.jsontext import JsonObject, decode
from aiservice.core.store import cursor_of
from aiservice.memory.conversation import Conversation
from aiservice.memory.turns import StoredTurn, turns_in
from aiservice.runtime.call import Call, Launch, new_id
from aiservice.runtime.runlog.following import FoundRun
from aiservice.runtime.runlog.listing import ListedRun, StoredRuns
from aiservice.schema.shapes import legal_name
from aiservice.serve.access import Binding
from aiservice.serve.callers import Caller, Refused
from aiservice.serve.conversations import CallersConversations, as_memory_id
from aiservice.serve.endpoints import ServedCallable
from aiservice.serve.http import bodies
from aiservice.serve.http.requests import body_of, json_of
from aiservice.serve.http.streaming import EventStream, OwnEvents
from aiservice.serve.http.wire import json_response, source_json, usage_json
from aiservice.serve.redaction import RedactedRun
from aiservice.service.remote import RUN_HEADER


@contextmanager
def telling_why() -> Iterator[None]:
    """Around our own checks of ids and states. Their errors quote only what the caller has sent or owns."""
    try:
        yield
    except ResumeError as error:
        raise Refused(404 if isinstance(error, UnknownId) else 409, str(error), ResumeError) from None
    except DefinitionError as error:
        raise Refused(422, str(error), DefinitionError) from None


async def send_off(endpoint: ServedCallable, call: Call[Any], caller: Caller | None, is_new: bool = True) -> str:
    """Start the call. What `inject` has opened for its caller stays open until the run has ended."""
    resources, engine = caller.resources.pop_all() if caller else None, endpoint.runnable.options.engine
    return await begin(endpoint.runnable, call, engine, is_new, resources)


async def go_on(endpoint: ServedCallable, call: Call[Any], caller: Caller | None) -> None:
    """Send off the call that resumes a started run, unless it has nothing to add to one that works or is done."""
    runs = StoredRuns([endpoint.runnable], call.options.scope)
    if call.options.resumes or (await runs.get(call.id)).status not in ("running", "done"):
        await send_off(endpoint, call, caller)


class ConversationRoutes:
    def __init__(self, binding: Binding, reveal: Collection[str]) -> None:
        self._binding, self._reveal = binding, reveal

    async def page(self, request: Request, caller: Caller) -> Response:
        body = await body_of(request, bodies.Page)
        own = CallersConversations(self._binding, body.method, caller, self._reveal)
        with telling_why():
            return json_response(
                [await _heading(own, each) for each in await own.page(body.limit, body.after, body.before)]
            )

    async def read(self, request: Request, caller: Caller) -> Response:
        """One that was never written to has no turns, and no `updated`."""
        own, conversation = self._named(body := await body_of(request, bodies.ReadBody), caller)
        records = await conversation.log.records()
        turns = turns_in(records) | (await conversation.log.unfinished(records) if body.unfinished else {})
        shown = own.shown([turns[position] for position in sorted(turns)])
        return json_response({**await _heading(own, conversation), "turns": [*map(_turn_json, shown)]})

    async def rename(self, request: Request, caller: Caller) -> Response:
        body = await body_of(request, bodies.RenameBody)
        with telling_why():
            await self._named(body, caller)[1].arename(body.title)
        return json_response({})

    async def rewind(self, request: Request, caller: Caller) -> Response:
        body = await body_of(request, bodies.RewindBody)
        with telling_why():
            await self._named(body, caller)[1].arewind(body.turn_id)
        return json_response({})

    async def fork(self, request: Request, caller: Caller) -> Response:
        own, conversation = self._named(body := await body_of(request, bodies.ForkBody), caller)
        if own.only is not None:
            raise Refused(422, "to: callers cannot pick this service's memory id, so each has one conversation.")
        with telling_why():
            return json_response(
                await _heading(own, await conversation.afork(as_memory_id(body.to, "to"), body.before))
            )

    async def delete(self, request: Request, caller: Caller) -> Response:
        await self._named(await body_of(request, bodies.ConversationBody), caller)[1].aclear()
        return json_response({})

    def _named(self, body: bodies.ConversationBody, caller: Caller) -> tuple[CallersConversations, Conversation]:
        own = CallersConversations(self._binding, body.method, caller, self._reveal)
        return own, own.get(body.id)


async def _heading(own: CallersConversations, conversation: Conversation) -> JsonObject:
    heading = conversation.listed or await conversation.aheading()
    return {
        "id": conversation.id,
        "title": own.title(heading),
        "updated": heading.updated,
        "cursor": cursor_of(conversation.place),
    }


def _turn_json(turn: StoredTurn) -> JsonObject:
    messages = [decode(message.to_json()) for message in turn.messages]
    return {name: each for name, each in vars(turn).items() if name != "said"} | {
        "messages": messages,
        "usage": usage_json(turn.usage),
        "sources": [*map(source_json, turn.sources)],
    }


class RunRoutes:
    def __init__(self, binding: Binding, reveal: Collection[str], options: JsonObject) -> None:
        self._binding, self._reveal, self._options = binding, reveal, options

    async def start(self, request: Request, caller: Caller) -> Response:
        endpoint, given = (
            self._binding.endpoint(request.path_params["method"]),
            unquote(request.headers.get(RUN_HEADER, "")),
        )
        call = endpoint.prepare(
            caller, await json_of(request), run_id=given or new_id(), launch=Launch(), **self._options
        )
        return json_response({"run_id": await send_off(endpoint, call, caller, is_new=not given)}, 202)

    async def page(self, request: Request, caller: Caller) -> Response:
        body = await body_of(request, bodies.RunsPage)
        with telling_why():
            runs = await self.stored(caller, body.method).page(
                body.status,
                body.limit,
                body.after,
                body.before,
                lambda run: self.is_theirs(caller, run.method, run.memory_id),
            )
        return json_response([*map(self.run_json, runs)])

    async def cancel(self, request: Request, caller: Caller) -> Response:
        body = await body_of(request, bodies.RunBody)
        with telling_why():
            await (await self.find(caller, body.run_id)).cancel()
        return json_response({})

    async def feedback(self, request: Request, caller: Caller) -> Response:
        body = await body_of(request, bodies.FeedbackBody)
        with telling_why():
            await self.find(caller, body.run_id)
            await self.stored(caller).rate(body.run_id, body.score, body.comment, body.expected)
        return json_response({})

    async def follow(self, request: Request, caller: Caller) -> Response:
        body, last = await body_of(request, bodies.FollowBody), request.headers.get("last-event-id")
        if last is not None and not (last.isascii() and last.isdigit() and len(last) < 19):
            raise Refused(422, "Last-Event-ID: it is the number of the last event that was seen.")
        with telling_why():
            (found := await self.find(caller, body.run_id)).need_log()
        endpoint, after = self.endpoint(found.runnable.name), body.after if last is None else int(last)
        feed = RedactedRun(endpoint, self.stored(caller).attach(body.run_id, 0, found.runnable), caller, self._reveal)
        if body.read == "output":
            return EventStream(feed, feed.batches("output"), OwnEvents(feed))
        if body.read == "both":
            feed.with_chunks()
        has_ended = (await self.stored(caller).get(body.run_id)).status not in ("running", "abandoned")
        first = await anext(batches := _numbered(feed, found))
        if after > len(first) or (has_ended and after == len(first)):
            await batches.aclose()
            if after > len(first):
                raise Refused(
                    409, f"after={after} is past the run's last event, which is number {len(first)}.", ResumeError
                )
            return Response(status_code=204)  # This tells an `EventSource` not to connect again.
        return EventStream(feed, _after(first[after:], batches), OwnEvents(feed))

    def stored(self, caller: Caller, method: str = "") -> StoredRuns:
        endpoints = [self._binding.endpoint(method)] if method else self._binding.endpoints.values()
        return StoredRuns([each.runnable for each in endpoints], caller.scope)

    async def find(self, caller: Caller, run_id: str) -> FoundRun:
        found = await self.stored(caller).find(run_id)
        if not self.is_theirs(caller, found.runnable.name, found.runnable.memory_id_in(found.call["arguments"])):
            raise UnknownId(f"You have no run {run_id[:100]!r}.")
        return found

    def endpoint(self, method: str) -> ServedCallable:
        return self._binding.endpoint(legal_name(method))

    def is_theirs(self, caller: Caller, method: str, memory_id: object) -> bool:
        """Callers of one name, who differ in a trusted memory id, do not see each other's."""
        runnable = self.endpoint(method).runnable
        return runnable.memory_id_in(caller.trusted) in (None, memory_id)

    def run_json(self, run: ListedRun) -> JsonObject:
        is_traced, endpoint = "trace" in self._reveal, self.endpoint(run.method)
        shown: JsonObject = {
            name: getattr(run, name) for name in ("run_id", "method", "created", "status", "memory_id")
        }
        shown["usage"] = usage_json(run.usage if is_traced else replace(run.usage, bills=()))
        shown["feedback"] = run.feedback and vars(run.feedback) | {"expected": endpoint.as_json(run.feedback.expected)}
        return shown | {"tags": run.tags if is_traced else {}, "cursor": cursor_of(run.place)}


async def _numbered(feed: RedactedRun, run: FoundRun) -> AsyncGenerator[list[Event], None]:
    """A caller's numbers count what that caller is shown, so they have no gaps either."""
    number, earlier = 0, list[Event]()
    async with aclosing(run.batches(feed.left)) as batches:
        async for batch in batches:
            shown = enumerate(feed.logged(batch, earlier), number + 1)
            numbered = [replace(event, origin=event.origin._replace(number=own)) for own, event in shown]
            number += len(numbered)
            yield numbered


async def _after(first: list[Event], rest: AsyncGenerator[list[Event], None]) -> AsyncGenerator[list[Event], None]:
    async with aclosing(rest):
        yield first
        async for batch in rest:
            yield batch
