"""`AiServices.connect`: an interface whose stubs are run by a server."""

import asyncio
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any
from urllib.parse import quote, urlsplit

from pydantic import TypeAdapter, ValidationError

from aiservice.chat.providers import providers
from aiservice.core.errors import DefinitionError, OutputError, Paused, ProviderError, ResumeError, error_from_json
from aiservice.core.events import Event, Origin
from aiservice.core.ids import Scope, Session
from aiservice.core.jsontext import JsonObject, as_text, decode, encode
from aiservice.core.messages import Message, Thinking, ToolCall
from aiservice.core.pauses import Approve, Deny, PausedRun, PauseRequest
from aiservice.core.result import Result, Span
from aiservice.core.store import store_key
from aiservice.core.usage import Usage
from aiservice.runtime.call import Call, Options
from aiservice.runtime.context import RunContext
from aiservice.runtime.frames import FRAME
from aiservice.runtime.journal.records import VALUE_STEP, ValueRecord
from aiservice.runtime.journal.steps import DurableStep
from aiservice.runtime.journal.storage import RunStorage
from aiservice.runtime.runlog.entries import EVENT_CLASSES, adapter, event_of
from aiservice.runtime.runnable import Runnable
from aiservice.runtime.sync.channel import run_sync
from aiservice.schema.shapes import explain, legal_name
from aiservice.service.interface import Interface, Stub
from aiservice.service.returns import read_returns
from aiservice.stores import open_store

SCOPE_HEADER, RUN_HEADER, CALL_HEADER = "aiservice-scope", "aiservice-run-id", "aiservice-call-id"
"""The first two are as `options()` has them. The last names a run that is stored only if it pauses."""

_EVENTS = EVENT_CLASSES.keys() - {"response_start"}


def adapters_for(runnable: Runnable) -> tuple[TypeAdapter[Any], TypeAdapter[Any]]:
    """For a run's value, and for each chunk of its output. Both ends of the wire go by these."""
    _, value, chunk = runnable.returns
    return TypeAdapter(value), TypeAdapter(value if chunk is None else chunk)


@dataclass(frozen=True)
class OwnedRun(PausedRun):
    """A waiting run as a server lists it, with the caller whose it is."""

    owner: Scope = ""


class RemoteServer:
    """What `asgi_app` serves, from the other end. No request is sent twice, as it may have run tools."""

    def __init__(self, url: str, headers: Mapping[str, str], http_client: object, timeout: float | None) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.username:
            raise DefinitionError("connect() takes the address of the app, such as https://example.com/support.")
        if not all(value.isascii() and value.isprintable() for value in headers.values()):
            raise DefinitionError("connect(): the key or a header has a line break or another stray character.")
        self._url, self._engine = url.rstrip("/"), providers.http_engine(url, http_client, timeout)
        self._headers = {"content-type": "application/json", "accept": "text/event-stream", **headers}
        self.storage = RunStorage(open_store(None), url)
        """Stays empty, unless a bulk job keeps its items in it. The server stores the runs."""

    async def post(
        self, path: str, body: object, scope: Scope, call: Call[Any] | None = None, is_stream: bool = True
    ) -> AsyncGenerator[list[Any], None]:
        """The events that it answers with, in batches, or its one JSON value."""
        headers = {SCOPE_HEADER: quote(scope) if isinstance(scope, str) else store_key(scope)}
        headers |= {RUN_HEADER if call.options.run_id else CALL_HEADER: quote(call.id)} if call else {}
        try:
            response = await self._engine.send(f"{self._url}/{path}", self._headers | headers, encode(body))
            try:
                if response.headers.get("content-type", "").startswith("text/event-stream"):
                    frames = providers.ServerSentEvents()
                    while data := await response.read():
                        yield list(frames.feed(data))
                else:
                    whole = await providers.read_bytes(response)
                    yield [self._whole(response.status, whole, is_stream)]
            finally:
                await response.close()
        except providers.NetworkFailure as error:
            raise ProviderError(f"The connection to {self._url} failed ({error}).") from None

    def _whole(self, status: int, body: bytes, is_stream: bool) -> Any:
        try:
            if status == 204:
                return None
            data = decode(body)
            if status < 300 and not is_stream:
                return data
            error = error_from_json(data["error"])
        except (ValueError, LookupError, TypeError):
            error = ProviderError(
                f"{self._url} answered {status}, and not as an aiservice app. Check it.", status=status
            )
        raise error

    async def ask(self, path: str, body: object, scope: Scope, call: Call[Any] | None = None) -> Any:
        [[value]] = [each async for each in self.post(path, body, scope, call, is_stream=False)]
        return value


class RemoteMethod(Runnable):
    """Passes for its stub, bound. Each call is a request."""

    server: RemoteServer
    is_answered_by_model = True

    def __init__(self, stub: Stub, server: RemoteServer) -> None:
        super().__init__(stub.bare, stub.signature)
        returns = read_returns(stub.signature, self.is_async, None)
        self.server, self.storage, self.memory_parameter = server, server.storage, stub.id_parameter
        self.form, self.answers_in_text = returns.form, returns.output is None
        self.trusted_names.update(filter(None, [stub.id_parameter]))

    async def waiting(self, scope: Scope) -> list[PausedRun]:
        runs = await self.server.ask("runs/waiting", {}, scope)
        found: list[PausedRun] = adapter(list[OwnedRun]).validate_json(encode(runs))
        return found

    async def forget(self, scope: Scope, run_id: str) -> None:
        await self.server.ask("runs/forget", {"run_id": run_id}, scope)

    @cached_property
    def _adapters(self) -> tuple[TypeAdapter[Any], TypeAdapter[Any]]:
        return adapters_for(self)

    def make_call(self, options: Options, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call[Any]:
        arguments = self.bind(args, kwargs).arguments
        if options.model or options.settings or (options.limits and not FRAME.get()):
            raise DefinitionError(
                f"{self.where} runs on its server's model, settings and limits. Call it without those options."
            )
        call = self.call_of(options, partial(self._work, legal_name(self.name), self.body_of(arguments)), arguments)
        call.storage = None
        return call

    def body_of(self, arguments: Mapping[str, Any]) -> JsonObject:
        body: JsonObject = {}
        for name, value in arguments.items():
            parameter = self.signature.parameters[name]
            if name not in self.signature.injected and value is not parameter.default:
                dumped = self.codecs[name].adapter.dump_python(
                    value, mode="json", by_alias=True, round_trip=True, warnings=False
                )
                body |= dumped if parameter.kind is parameter.VAR_KEYWORD else {name: dumped}
        return body

    def resume(
        self, options: Options, run_id: str, answers: Mapping[str, object], injected: Mapping[str, object]
    ) -> Any:
        if not isinstance(answers, Mapping):
            raise ResumeError("Answers are given by request id, as in {request.id: True}.")
        given = {id: _answer_json(each) for id, each in answers.items()}
        body = {"run_id": run_id, "answers": given, "method": legal_name(self.name)}
        call = Call(self.name, partial(self._work, "runs/resume", body), options=options, id=run_id)
        # A stream is lazy, and may never be read. A loop is not blocked for that: the client or server may be on it.
        if given and self.form in ("output", "events") and not asyncio._get_running_loop():
            run_sync(lambda _: self.server.ask("runs/resume", body | {"go_on": False}, call.options.scope))
        return self.start(call)

    async def _work(self, path: str, body: JsonObject, run: RunContext) -> Any:
        if (whole := DurableStep(run, VALUE_STEP, run.step)).record:  # Within a workflow that is resumed.
            run.events.emit_output([value := self.load(whole.record.get("value"))])
            return value
        if run.journal:
            await run.journal.admit(run.step)
        read = "output" if run.events.chunks else "events" if run.events.wants_deltas else "result"
        scope, outer = run.call.options.scope, run.path[:-1]
        async with aclosing(self.server.post(f"{path}?read={read}", body, scope, run.call)) as batches:
            async for batch in batches:
                end = batch.pop() if batch and batch[-1].get("type") in ("response_end", "paused", "error") else None
                run.events.emit_output(
                    [self.load(each["value"], is_chunk=True) for each in batch if each.get("type") == "output"]
                )
                if events := [event_from(each, outer, run.meta) for each in batch if each.get("type") in _EVENTS]:
                    run.events.emit(events)
                    run.events.origin = events[-1].origin if events[-1].path == run.path else run.origin
                await run.events.pace()
                if end:
                    return await self._end(run, whole, end)
        raise ProviderError(f"{self.where}: the server's answer broke off before its end.")

    async def _end(self, run: RunContext, whole: DurableStep[ValueRecord], end: JsonObject) -> Any:
        run.id = end["run_id"]  # Another, if the server's stub has a decorator.
        if used := end.get("error", end).get("usage"):
            run.count(adapter(Usage).validate_python(used))
        if end["type"] == "error":
            raise error_from_json(end["error"])
        if end["type"] == "paused":
            requests = adapter(list[PauseRequest]).validate_python(end["requests"])
            raise Paused(
                f"The run {run.id!r} waits for answers. Give them to resume().", run_id=run.id, requests=requests
            )
        result = end["result"]
        run.count(adapter(Usage).validate_python(result["usage"]))
        if "value" not in result:  # An approver is not shown how another's run ends.
            return None
        told = self.result_from(result, run.id)
        run.transcript.end_with(told)
        run.transcript.tool_calls, run.transcript.session = told.tool_calls, told.session
        run.span.children += told.trace.children
        await whole.finish({"value": result["value"]})
        return told.value

    def result_from(self, sent: JsonObject, run_id: str) -> Result[Any]:
        thinking = [Thinking(sent["thinking"])] if sent["thinking"] else []
        return Result(
            self.load(sent["value"]),
            Message.assistant(*thinking, as_text(sent["value"])),
            sent["finish_reason"],
            tool_calls=adapter(list[ToolCall]).validate_python(sent["tool_calls"]),
            usage=adapter(Usage).validate_python(sent["usage"]),
            trace=adapter(Span).validate_python(sent.get("trace", {"kind": "run", "name": self.name})),
            session=adapter(Session | None).validate_python(sent["session"]),
            run_id=run_id,
        )

    def load(self, data: Any, is_chunk: bool = False) -> Any:
        try:
            return self._adapters[is_chunk].validate_json(encode(data), by_name=True)
        except ValidationError as error:
            raise OutputError(
                f"{self.where}: the server's value does not fit the return type. Both ends need the same interface.\n"
                + explain(error),
                text=as_text(data),
            ) from None


def connected(interface: Any, server: RemoteServer) -> Any:
    """Reads the stubs and makes the proxy as `create()` does. All else is the server's to plan."""
    read = Interface(interface, "connect")
    return read.proxy({stub.name: RemoteMethod(stub, server) for stub in read.stubs})


def _answer_json(answer: object) -> object:
    return {"approved": isinstance(answer, Approve), **vars(answer)} if isinstance(answer, Approve | Deny) else answer


def event_from(data: JsonObject, outer: tuple[str, ...], meta: Mapping[str, Any]) -> Event:
    meta = {**meta, "narrates": True} if "narrates" in data else meta
    return event_of(data, Origin(data["run_id"], (*outer, *data["path"]), data["step"], meta, data.get("number", 0)))
