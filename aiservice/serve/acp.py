"""`acp_server`: the Agent Client Protocol, by which editors talk to an agent that they have started."""

import asyncio
import os
from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any
from uuid import uuid4

import acp
from acp import schema

from aiservice.core import events as e
from aiservice.core.ceilings import ceilings
from aiservice.core.errors import RefusalError, ResumeError, TruncatedError
from aiservice.core.jsontext import JsonObject, as_text
from aiservice.core.messages import Message
from aiservice.memory.conversation import StoredConversations
from aiservice.runtime.call import Call
from aiservice.runtime.values import plain_data
from aiservice.serve.access import Binding
from aiservice.serve.callers import Caller, public_error
from aiservice.serve.chats import arguments_for, attachment, chat_call, typed_answer
from aiservice.serve.redaction import EVERYTHING, RedactedRun
from aiservice.serve.replies import Asked, Asking, ChatReply, answers_of, is_narration, run_of

_STOP_REASONS: dict[type, Any] = {RefusalError: "refusal", TruncatedError: "max_tokens"}
_CHOICES = [
    schema.PermissionOption(option_id="allow", name="Allow", kind="allow_once"),
    schema.PermissionOption(option_id="reject", name="Reject", kind="reject_once"),
]


@dataclass
class _Session:
    id: str
    messages: list[Message] = field(default_factory=list)
    """For a method whose memory a session cannot pick."""
    tools: set[str] = field(default_factory=set)
    said: list[str] = field(default_factory=list)
    question: Asked | None = None
    """What the next prompt answers."""
    turn: asyncio.Task[Any] | None = None


def acp_server(target: object, *, inject: Mapping[str, Any] | None = None) -> "AcpServer":
    """Offer a method, an agent or a flow to an editor, whose user is its caller and its approver."""
    return AcpServer(Binding(target, injects=True), Caller("", True, inject or {}))


class AcpServer:
    _editor: acp.Client

    def __init__(self, binding: Binding, caller: Caller) -> None:
        self._binding, self._caller, self._endpoint = binding, caller, binding.for_chat()
        self._endpoint.check_given(caller.trusted)
        name = self._endpoint.memory_id
        self._memory_id = name if name not in (*self._endpoint.trusted, *caller.trusted) else None
        self._sessions: dict[str, _Session] = {}

    def run(self) -> None:
        """Serve on standard input and output, until the editor closes them."""
        asyncio.run(self._run())

    async def _run(self) -> None:
        reader, writer = await acp.stdio_streams(ceilings.payload_bytes)
        os.dup2(2, 1)  # What a tool or its child prints would break the protocol.
        await acp.run_agent(self, writer, reader)  # type: ignore[arg-type]

    # The protocol's methods.

    def on_connect(self, conn: acp.Client) -> None:
        self._editor = conn

    async def initialize(self, protocol_version: int, **_: Any) -> schema.InitializeResponse:
        takes = schema.PromptCapabilities(image=bool(self._endpoint.media_parameter), embedded_context=True)
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_capabilities=schema.AgentCapabilities(load_session=bool(self._memory_id), prompt_capabilities=takes),
            agent_info=schema.Implementation(name=self._endpoint.name, version=version("aiservice")),
        )

    async def new_session(self, cwd: str, **_: Any) -> schema.NewSessionResponse:
        id = str(uuid4())
        self._sessions[id] = _Session(id)
        return schema.NewSessionResponse(session_id=id)

    async def load_session(self, cwd: str, session_id: str, **_: Any) -> schema.LoadSessionResponse:
        session = self._sessions.setdefault(session_id, _Session(session_id))
        for message in await StoredConversations(self._endpoint.runnable.storage, "").get(session_id).amessages():
            if message.text and message.role != "tool":
                chunk: Any = schema.UserMessageChunk if message.role == "user" else schema.AgentMessageChunk
                chunk = schema.AgentThoughtChunk if is_narration(message, self._endpoint.narrates) else chunk
                await self._editor.session_update(session.id, chunk(content=_text(message.text)))
        return schema.LoadSessionResponse()

    async def cancel(self, session_id: str, **_: Any) -> None:
        if (session := self._sessions.get(session_id)) and session.turn:
            session.turn.cancel()

    async def prompt(self, session_id: str, prompt: list[Any], **_: Any) -> schema.PromptResponse:
        if (session := self._sessions.get(session_id)) is None or session.turn:
            raise acp.RequestError.invalid_params({"sessionId": "It is unknown, or has a prompt that is running."})
        turn = session.turn = asyncio.create_task(self._turn(session, prompt))
        try:
            await asyncio.wait([turn])
            return schema.PromptResponse(stop_reason="cancelled" if turn.cancelled() else turn.result())
        except Exception as error:
            told = public_error(error)
            if told.kind in _STOP_REASONS:
                return schema.PromptResponse(stop_reason=_STOP_REASONS[told.kind])
            raise acp.RequestError(-32602 if told.status < 500 else -32603, str(told)) from None
        finally:
            turn.cancel()
            session.turn = None

    # A turn.

    async def _turn(self, session: _Session, prompt: list[Any]) -> Any:
        message, question = _message(prompt), session.question
        if question:
            feed = await self._resumed({question.id: typed_answer(message.text, question.request)})
        else:
            feed = RedactedRun(self._endpoint, self._call(session, message), self._caller, EVERYTHING)
        session.question, session.said = None, []
        try:
            while (asked := await self._show(session, feed)) and (answers := await self._permit(session, asked)):
                feed = await self._resumed(answers)
        except Exception as error:
            session.question = question if getattr(error, "kind", None) is ResumeError else None  # It did not fit.
            raise
        if asked:  # Every editor has a prompt to answer in; few have forms.
            session.question = asked[0]
            await self._update(session, e.TextDelta(asked[0].request.question or "", ""))
        session.messages += [message, Message.assistant("".join(session.said))]
        return "end_turn"

    def _call(self, session: _Session, message: Message) -> Call[Any]:
        if self._memory_id is None:
            return chat_call(self._endpoint, self._caller, [*session.messages, message], {})
        return self._endpoint.prepare(
            self._caller, {self._memory_id: session.id, **arguments_for(self._endpoint, message)}
        )

    async def _resumed(self, answers: JsonObject) -> RedactedRun:
        return RedactedRun.resuming(
            await self._binding.resume(self._caller, *answers_of(answers)), self._caller, EVERYTHING
        )

    async def _show(self, session: _Session, feed: RedactedRun) -> list[Asked]:
        reply = ChatReply(self._binding, feed, session.tools)
        asked: list[Asked] = []
        async with aclosing(reply.batches()) as batches:
            async for batch in batches:
                for event in batch:
                    if isinstance(event, e.ErrorEvent):
                        raise event.error
                    asked = event.asked if isinstance(event, Asking) else asked
                    await self._update(session, event)
        return asked

    async def _permit(self, session: _Session, asked: list[Asked]) -> JsonObject:
        answers: JsonObject = {}
        try:
            for id, request, tool in (each for each in asked if each.request.question is None):
                call = schema.ToolCallUpdate(tool_call_id=tool, title=request.tool, raw_input=request.arguments)
                outcome = (await self._editor.request_permission(session.id, call, _CHOICES)).outcome
                if not isinstance(outcome, schema.AllowedOutcome):
                    raise asyncio.CancelledError
                answers[id] = outcome.option_id == "allow"
        except asyncio.CancelledError:  # Nobody will answer it now, and later turns would be told that it waits.
            await self._binding.forget(self._caller, run_of(asked[0].id))
            raise
        return answers

    async def _update(self, session: _Session, event: e.Event) -> None:
        update: Any
        match event:
            case e.TextDelta(text):
                session.said.append(text)
                update = schema.AgentMessageChunk(content=_text(text))
            case e.ThinkingDelta(text):
                update = schema.AgentThoughtChunk(content=_text(text))
            case e.ToolStart(call):
                session.tools.add(call.id)
                update = schema.ToolCallStart(tool_call_id=call.id, title=call.name, raw_input=call.arguments)
            case e.ToolProgress(call, data):
                content: Any = [schema.ContentToolCallContent(content=_text(as_text(plain_data(data))))]
                update = schema.ToolCallProgress(tool_call_id=call.id, status="in_progress", content=content)
            case e.ToolResult(call):
                content = [schema.ContentToolCallContent(content=_text(event.text))]
                status: Any = "failed" if event.is_error else "completed"
                update = schema.ToolCallProgress(tool_call_id=call.id, status=status, content=content)
            case e.PlanEvent(items):
                steps: list[tuple[str, Any]] = [(text, status.replace("done", "completed")) for text, status in items]
                entries = [schema.PlanEntry(content=text, priority="medium", status=status) for text, status in steps]
                update = schema.AgentPlanUpdate(entries=entries)
            case _:
                return
        await self._editor.session_update(session.id, update)


def _text(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=text)


def _message(prompt: list[Any]) -> Message:
    texts, media = [], []
    for block in prompt:
        match block:
            case schema.TextContentBlock(text=text):
                texts.append(text)
            case schema.ResourceContentBlock(uri=uri):
                texts.append(uri)
            case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents(uri=uri, text=text)):
                texts.append(f"{uri}:\n{text}")
            case schema.EmbeddedResourceContentBlock(resource=schema.BlobResourceContents() as blob):
                media.append(attachment(f"data:;base64,{blob.blob}", blob.mime_type))
            case _:
                media.append(attachment(f"data:;base64,{block.data}", block.mime_type, block.type))
    return Message.user("\n\n".join(texts), *media)
