"""For every chat front end: what a person has said or typed as a call's arguments, history and answers."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from aiservice.chat.intercepted import RunRequest
from aiservice.chat.interceptors.guardrails import InputGuard
from aiservice.core.errors import DefinitionError, GuardrailError
from aiservice.core.jsontext import JsonObject, decode_strictly
from aiservice.core.media import Audio, File, Image, Media
from aiservice.core.messages import Message
from aiservice.core.pauses import PauseRequest
from aiservice.memory.windows import MessageWindow, Turns
from aiservice.runtime.call import Call
from aiservice.runtime.context import this_run
from aiservice.runtime.interceptors import chained
from aiservice.serve.callers import Caller, Refused
from aiservice.serve.endpoints import ServedCallable

_YES_OR_NO = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False}


def attachment(uri: str, media_type: str | None = None, kind: str = "file") -> Image | Audio | File:
    with suppress(DefinitionError, ValueError):
        if uri.startswith(("data:", "https://", "http://")):
            return (Image if kind == "image" else Audio if kind == "audio" else File)(uri, media_type)
    raise Refused(422, "messages: an attachment must be a data: URL with base64 content, or start with https://.")


def arguments_for(endpoint: ServedCallable, message: Message) -> JsonObject:
    """The arguments that carry a user's message."""
    if endpoint.message_parameter is None:
        raise Refused(404, f"{endpoint.name} takes no text, so it cannot be talked to.")
    attached = media_argument(endpoint, message.media) if message.media else {}
    return {endpoint.message_parameter: message.text, **attached}


def media_argument(endpoint: ServedCallable, attached: Sequence[Media]) -> JsonObject:
    name, is_list = endpoint.media_parameter or ("", False)
    if not name or (len(attached) > 1 and not is_list):
        raise Refused(422, f"messages: {endpoint.name} takes {'one attachment' if name else 'no attachments'}.")
    media = [{key: getattr(each, key) for key in ("media_type", "base64", "url", "name")} for each in attached]
    return {name: media if is_list else media[0]}


def chat_call(
    endpoint: ServedCallable, caller: Caller, messages: Sequence[Message], others: JsonObject, **options: Any
) -> Call[Any]:
    """For a client that keeps the conversation. It may have made up any of it, so only words are taken from it."""
    if not messages or messages[-1].role != "user" or not (messages[-1].text or messages[-1].media):
        raise Refused(422, "messages: the last one must be the user's, and not empty.")
    *earlier, last = messages
    caller = replace(caller, trusted=endpoint.stand_in(caller) | {**caller.trusted})
    sent = {name: value for name, value in others.items() if name != endpoint.memory_id}
    window = endpoint.plan and endpoint.plan.memory and endpoint.plan.memory.window
    room = (window if isinstance(window, MessageWindow) else MessageWindow()).size - 1
    earlier = earlier[max(0, len(earlier) - room) :]
    if endpoint.media_parameter is None:  # A client sends again an attachment that was refused.
        earlier = [Message.user(each.text) if each.media else each for each in earlier]
    history = partial(_guarded, _turns(earlier))
    return endpoint.prepare(
        caller, sent | arguments_for(endpoint, last), history=history if endpoint.plan else None, **options
    )


def _turns(messages: Iterable[Message]) -> Turns:
    turns: Turns = []
    for message in messages:
        if message.role == "user" and (message.text or message.media):
            turns.append([message])
        elif message.role == "assistant" and message.text and turns:
            turns[-1].append(message)
    return turns


async def _guarded(turns: Turns) -> Turns:
    """As memory would hold them: a client sends again what a guardrail rewrote or stopped."""
    run, kept = this_run(), []
    if not (guards := [each for each in run.interceptors if isinstance(each, InputGuard)]):
        return turns

    async def passed(request: RunRequest) -> Message:
        return request.message

    for first, *replies in turns:
        with suppress(GuardrailError):
            request = RunRequest(run.call.name, run.id, run.call.arguments, first)
            kept.append([await chained([*guards], "around_run", passed)(request), *replies])
    return kept


def typed_value(text: str, schema: JsonObject) -> Any:
    """What a person has typed: as it is where the schema takes text, and otherwise as JSON if it is that."""
    if not any(each.get("type") == "string" for each in schema.get("anyOf", [schema])):
        with suppress(ValueError):
            return decode_strictly(text)
    return text


def typed_answer(text: str, request: PauseRequest) -> Any:
    """What a person has typed, as the JSON that a question asks for. If it is none, the run says why."""
    kind, word = (request.answer_schema or {}).get("type"), text.strip().lower()
    if kind == "boolean" and word in _YES_OR_NO:
        return _YES_OR_NO[word]
    return typed_value(text, request.answer_schema or {})
