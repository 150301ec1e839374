"""A model behind HTTP: sends a request, mends one that is refused, and reads the reply."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Iterable
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from aiservice.core.batch_api import SendInBatch
from aiservice.core.errors import DefinitionError, ProviderError, RefusalError
from aiservice.core.events import Retry
from aiservice.core.jsontext import JsonObject, decode, encode
from aiservice.core.media import Media
from aiservice.core.model import Gate, OutputMode, Publish, Request, Schema
from aiservice.core.prices import BATCH, Tariff
from aiservice.core.reply import Reply
from aiservice.core.stop_sequences import StopSequences
from aiservice.core.think_tags import Opening

from .cumulative import Deltas
from .dialect import Framer, Reported, Unreadable
from .engines import NetworkFailure, Response
from .failed_tool_calls import write_failed_call
from .failures import FAILED_GENERATION
from .framing import DONE
from .history import stand_in, with_parts
from .reasoning import reasoning_in
from .retries import with_retries
from .routes import Encoded, Routes
from .traits import Traits
from .transport import Transport, read_bytes, read_json, read_piece

_log = logging.getLogger("aiservice")

_OPEN = nullcontext()
_LINGER_SECONDS = 0.5
"""After a stream's last event, how long we wait for its response to end, so that the connection can be used again."""


class RemoteModel:
    def __init__(
        self,
        transport: Transport,
        output_mode: OutputMode | None,
        gate: Gate | None = None,
        traits: Traits | None = None,
    ) -> None:
        endpoint = transport.endpoint
        if endpoint.vendor.dialect is None:
            raise DefinitionError(
                f"{endpoint.prefix} serves only embeddings here. Use embedding_model({endpoint.name!r})."
            )
        self.name, self.address, self._gate = endpoint.name, endpoint.address, gate
        self.tariff: Tariff = endpoint.name
        self._transport, self._output_mode = transport, output_mode
        self._routes = Routes(transport, traits or Traits())
        self._refused_media: deque[int] = deque(maxlen=4096)

    def output_mode(self, schema: Schema, with_tools: bool) -> OutputMode:
        return self._output_mode or self._routes.usual.dialect.output_mode(schema, with_tools)

    @property
    def has_batch_api(self) -> bool:
        from .batch_apis import has_batch_api

        return has_batch_api(self._transport.endpoint.prefix)

    def body_of(self, request: Request) -> bytes:
        return self._encode(self._routes, request).body

    async def complete(self, request: Request, reply: Reply, publish: Publish) -> None:
        routes = self._routes
        if request.stream and request.in_batch and self.has_batch_api:
            request = replace(request, stream=False)
        encoded = self._encode(routes, request)
        try:
            await self._send(encoded, request, reply, publish)
            return
        except ProviderError as error:
            refusal = error
        await self._send_mended(refusal, routes, encoded, request, reply, publish)

    def _encode(self, routes: Routes, request: Request, media: Collection[int] = ()) -> Encoded:
        if media or self._refused_media:
            request = _with_stand_ins(request, {*media, *self._refused_media})
        return routes.route_for(request).encode(request)

    async def _send_mended(
        self, error: ProviderError, routes: Routes, refused: Encoded, request: Request, reply: Reply, publish: Publish
    ) -> None:
        """Try the remedies for a refusal, and remember those with which the request was accepted."""
        from .refusals import remedies

        sent, tried = {(refused.path, refused.body)}, set()
        notes: dict[str, str] = {}
        learned: dict[str, Any] = {}
        media: Collection[int] = ()
        while not reply.begun:
            can_switch = routes.can_switch and not refused.route.to_responses
            for remedy in remedies(error, request, routes.traits, can_switch):
                if remedy.kind in tried:
                    continue
                tried.add(remedy.kind)
                mended = routes.with_traits(routes.traits.changed(remedy.traits))
                encoded = self._encode(mended, remedy.request or request, remedy.media or media)
                if (encoded.path, encoded.body) not in sent:
                    break
            else:
                break
            routes, refused, request, media = mended, encoded, remedy.request or request, remedy.media or media
            sent.add((encoded.path, encoded.body))
            notes["media" if remedy.media else remedy.kind] = remedy.note
            learned |= remedy.traits
            reply.forget()
            try:
                await self._send(encoded, request, reply, publish)
            except ProviderError as again:
                error = again
                continue
            # On top of what other calls have learned meanwhile.
            self._routes = self._routes.with_traits(self._routes.traits.changed(learned))
            self._refused_media += media
            _log.warning("%s %s.", self.name, "; and ".join(notes.values()))
            return
        raise _explained(error, refused)

    async def _send(self, encoded: Encoded, request: Request, reply: Reply, publish: Publish) -> None:
        route, limit = encoded.route, request.settings.get("max_tokens")
        reply.vendor = route.reader.identity
        await self._post(encoded, request, reply, publish)
        while more := reply.continuation:
            before, reply.usage, reply.continuation = reply.usage, None, None
            try:
                await self._post(encoded._replace(body=encode(decode(encoded.body) | more)), request, reply, publish)
            finally:
                reply.usage = before + reply.usage if before and reply.usage else before or reply.usage
            if reply.continuation == more:
                reply.finish_reason, reply.continuation = "incomplete", None
        if not route.reader.abilities.reports_cut_off and reply.usage and reply.usage.output_tokens == limit:
            reply.finish_reason = reply.finish_reason or "length"

    async def _post(self, encoded: Encoded, request: Request, reply: Reply, publish: Publish) -> None:
        read = partial(self._read, encoded, request, reply, publish)

        async def announce(error: ProviderError, attempt: int, delay: float) -> None:
            reply.forget()
            reply.events.append(Retry(error, attempt, delay, origin=reply.origin))
            await publish()

        async def attempt() -> None:
            if (send := request.in_batch) and self.has_batch_api:
                await self._in_batch(send, encoded, request, reply, read)
                return
            async with self._gate(request, reply) if self._gate else _OPEN:
                reply.is_sent = True
                await self._transport.send(encoded.path, encoded.route.headers, encoded.body, read)

        try:
            await with_retries(self.name, attempt, self._transport.max_retries, lambda: not reply.begun, announce)
        except ProviderError as error:
            generation = vars(error).pop(FAILED_GENERATION, None)
            if generation is None or not request.tools or request.settings.get("tool_choice") == "none":
                raise
            write_failed_call(generation, request, reply)

    async def _in_batch(
        self,
        send: SendInBatch,
        encoded: Encoded,
        request: Request,
        reply: Reply,
        read: Callable[[Response], Awaitable[None]],
    ) -> None:
        from .batch_apis import AnswerAsResponse, batch_api

        async def response() -> Response:
            return AnswerAsResponse(await send(batch_api(self._transport, encoded), request.step, encoded.body))

        await self._transport.receive(response(), encoded.route.headers, read)
        reply.is_sent, reply.usage = True, reply.usage and reply.usage.priced(None, tier=BATCH)

    async def _read(
        self, encoded: Encoded, request: Request, reply: Reply, publish: Publish, response: Response
    ) -> None:
        dialect, traits = encoded.route.dialect, encoded.route.traits
        decoder, make_framer = type(dialect).decoder(reply), type(dialect).framer
        # Some servers and gateways answer in one form whatever was asked for.
        content_type = response.headers.get("content-type", "")
        framed = any(form in content_type for form in ("event-stream", "eventstream", "ndjson"))
        is_json = not framed and (not request.stream or "json" in content_type or "html" in content_type)
        assemble = None if is_json or request.stream else dialect.abilities.assemble
        if not reply.begun:
            stops = [encoded.stop] if isinstance(encoded.stop, str) else encoded.stop
            reply.expect(_opening(request, traits, is_json), StopSequences(stops) if stops else None)
        if is_json or assemble:
            reply.raw = await (_assembled(response, make_framer(), assemble) if assemble else read_json(response))
            _decode([reply.raw], decoder.whole, decoder.close)
            return
        framer, received, take = make_framer(), bytearray(), decoder.chunk
        if traits.cumulative_streams or self._transport.endpoint.vendor.cumulative_streams:
            take = Deltas(decoder.chunk).chunk
        reply.raw = partial(_parsed_again, make_framer, received)
        while not decoder.ended and (data := await read_piece(response, received)):
            _decode(framer.feed(data), take)
            await publish()
        if decoder.ended:
            with suppress(TimeoutError, NetworkFailure):
                async with asyncio.timeout(_LINGER_SECONDS):
                    await read_bytes(response)
        _decode(() if decoder.ended else framer.feed(b""), take, decoder.close)
        if not decoder.finished:
            if received and not reply.raw():
                raise Unreadable.body(bytes(received))
            raise Unreadable("ended its stream before the reply was finished.")


def _opening(request: Request, traits: Traits, is_whole: bool) -> Opening:
    if is_whole:
        return "possible"
    reasoning = reasoning_in(request.settings)
    # A grammar holds from the first token, so it leaves no room for thinking.
    may_think = (reasoning is None or reasoning.on) and not (request.output or request.json_mode)
    return "implied" if traits.thinks_first and may_think else "written"


def _with_stand_ins(request: Request, refused: Collection[int]) -> Request:
    from .refusals import media_key, optional_media

    replaced = {id(medium) for medium in optional_media(request) if media_key(medium) in refused}
    messages = with_parts(
        request.messages, lambda part: stand_in(part) if isinstance(part, Media) and id(part) in replaced else part
    )
    return replace(request, messages=messages)


def _explained(error: ProviderError, refused: Encoded) -> Exception:
    if error.code == "content_filter":  # Azure's, for a prompt.
        return RefusalError(str(error))
    if refused.route.to_responses and error.status in (404, 405, 501):
        error.args = (f"{error}\nThis request went to the Responses API. For a server without it, use openai-chat:.",)
    return error


async def _assembled(response: Response, framer: Framer, assemble: Callable[[list[JsonObject]], JsonObject]) -> Any:
    """Nothing is shown until the stream has ended, so that a failure in it can be tried again."""
    chunks: list[JsonObject] = []
    whole: list[JsonObject] = []
    received = bytearray()
    while data := await read_piece(response, received):
        _decode(framer.feed(data), chunks.append)
    _decode(framer.feed(b""), chunks.append, lambda: whole.append(assemble(chunks)))
    return whole[0]


def _parsed_again(make_framer: Callable[[], Framer], received: bytearray) -> list[Any]:
    """Few callers want a stream's chunks, and as bytes they take a tenth of the memory."""
    framer = make_framer()
    chunks: list[Any] = []
    with suppress(Exception):  # A stream's fault was reported as it was read, without the keys that it may repeat.
        chunks.extend(value for data in (bytes(received), b"") for value in framer.feed(data) if value is not DONE)
    return chunks


def _decode(
    values: Iterable[Any], decode: Callable[[JsonObject], None], then: Callable[[], None] | None = None
) -> None:
    try:
        for value in values:
            if value.get("error"):
                raise Reported(value)
            decode(value)
        if then:
            then()
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, DefinitionError) as error:
        raise Unreadable(f"sent a reply that is cut off or not in its dialect ({error!r}).") from None
