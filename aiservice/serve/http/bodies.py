"""What clients send: answers to a pause, and the requests of the three chat protocols."""

from collections.abc import Collection, Iterator
from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, StrictInt, StrictStr
from pydantic.alias_generators import to_camel

from aiservice.core.jsontext import JsonObject
from aiservice.core.messages import Message
from aiservice.core.store import LogPlace, place_of
from aiservice.runtime.runlog.listing import Status
from aiservice.serve.callers import Refused
from aiservice.serve.chats import attachment
from aiservice.stores.listing import LONGEST_PAGE

QUESTION_TOOL = "ask"
"""The AI SDK has no questions, but it has tools that the client runs."""


class RunBody(BaseModel, extra="forbid", defer_build=True):
    run_id: str


class AnswersBody(RunBody):
    answers: JsonObject = Field({}, description="By request id: true or false for an approval, or a question's value.")
    method: str = Field("", description="If given, the run must be a call of this.")
    go_on: bool = Field(True, description="False only stores the answers.", strict=True)


class _Camel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class _Link(_Camel):
    url: str


class _Source(_Camel):
    type: str
    value: str
    mime_type: str | None = None


class _Audio(BaseModel, defer_build=True):
    data: str
    format: Literal["wav", "mp3"]


class _File(BaseModel, defer_build=True):
    file_data: str


class _Known(_Camel):
    id: str


class _Approval(_Known):
    approved: bool | None = Field(None, strict=True)
    reason: str | None = None


class _Part(_Camel):
    type: str
    text: str = ""
    image_url: _Link | None = Field(None, alias="image_url")
    input_audio: _Audio | None = Field(None, alias="input_audio")
    file: _File | None = None
    source: _Source | None = None
    url: str | None = None
    media_type: str | None = None
    tool_call_id: str | None = None
    state: str | None = None
    approval: _Approval | None = None
    output: Any = None

    def from_user(self) -> Iterator[Any]:
        if self.type == "text":
            yield self.text
        elif self.image_url:
            yield attachment(self.image_url.url, kind="image")
        elif audio := self.input_audio:
            yield attachment(f"data:audio/{audio.format.replace('mp3', 'mpeg')};base64,{audio.data}", kind="audio")
        elif self.file:
            yield attachment(self.file.file_data)
        elif source := self.source:
            inline = f"data:{source.mime_type};base64," if source.type == "data" else ""
            yield attachment(inline + source.value, source.mime_type, self.type)
        elif self.url:
            yield attachment(self.url, self.media_type)
        elif not self.type.startswith("data-"):  # Those are for the page, not for the model.
            raise Refused(422, f"messages: a part of type {self.type[:40]!r} cannot be read. Send text or files.")


class _Message(_Camel):
    id: Any = None
    role: Literal["user", "assistant", "system", "developer", "tool", "function", "reasoning", "activity"]
    content: str | list[_Part] | JsonObject | None = None
    parts: list[_Part] = []
    tool_calls: list[_Known] | None = None

    def words(self) -> Message:
        parts = self.content if isinstance(self.content, list) else self.parts
        text = [self.content] if isinstance(self.content, str) else []
        if self.role == "user":
            return Message.user(*text, *(each for part in parts for each in part.from_user()))
        return Message.assistant("\n\n".join([*text, *(part.text for part in parts if part.type == "text")]))


class ChatBody(_Camel):
    messages: list[_Message]
    arguments: JsonObject = Field({}, description="The method's arguments other than the message.")

    def conversation(self) -> list[Message]:
        """Without any system message, tool call or tool result: those are not a client's to write."""
        return [each.words() for each in self.messages if each.role in ("user", "assistant")]

    def arguments_among(self, parameters: Collection[str]) -> JsonObject:
        return self.arguments

    def known_tools(self) -> list[str]:
        calls = [call.id for each in self.messages for call in each.tool_calls or ()]
        return calls + [part.tool_call_id for each in self.messages for part in each.parts if part.tool_call_id]

    def answers(self) -> JsonObject:
        return {}


class CompletionsBody(ChatBody):
    model: str
    stream: bool | None = False
    stream_options: JsonObject | None = Field(None, alias="stream_options")


class _Resume(_Camel):
    interrupt_id: str
    status: Literal["resolved", "cancelled"]
    payload: Any = None


class AgUiBody(ChatBody):
    thread_id: str
    run_id: str
    forwarded_props: Any = Field(None, description="It may hold the method's other arguments.")
    resume: list[_Resume] | None = None

    def arguments_among(self, parameters: Collection[str]) -> JsonObject:
        """The protocol allows any value there, and front ends put settings of their own in it."""
        props = self.forwarded_props if isinstance(self.forwarded_props, dict) else {}
        return {name: value for name, value in props.items() if name in parameters} | self.arguments

    def answers(self) -> JsonObject:
        return {each.interrupt_id: each.payload for each in self.resume or () if each.status == "resolved"}


class UiMessagesBody(ChatBody):
    id: Any = Field(None, description="The chat's id, under which the app may keep the conversation.")
    message_id: Any = Field(None, description="Of the message that is edited or regenerated.")
    trigger: Any = None

    def answers(self) -> JsonObject:
        found: JsonObject = {}
        for part in self.messages[-1].parts if self.messages and self.messages[-1].role == "assistant" else ():
            if part.approval and part.state == "approval-responded":
                found[part.approval.id] = {"approved": part.approval.approved, "reason": part.approval.reason}
            elif (
                part.type == f"tool-{QUESTION_TOOL}"
                and part.state == "output-available"
                and ":" in (part.tool_call_id or "")
            ):
                found[str(part.tool_call_id)] = part.output
        return found


AnyId: TypeAlias = StrictStr | StrictInt | list[StrictStr | StrictInt]


class Page(BaseModel, extra="forbid", defer_build=True):
    method: str = Field("", description="One of the served methods.")
    limit: int = Field(50, ge=1, le=LONGEST_PAGE)
    after: AnyId | None = Field(None, description="The id of the last item of the page before.")
    cursor: str | None = Field(
        None, pattern=r"^\d{1,12}(\.\d{1,20})?:[!-~]{1,1000}$", description="Or its `cursor`, which outlasts the item."
    )

    @property
    def before(self) -> LogPlace | None:
        return place_of(self.cursor) if self.cursor else None


class RunsPage(Page):
    status: Status | None = None


class FollowBody(RunBody):
    after: int = Field(0, ge=0, description="The number of the last event that was seen, or the header Last-Event-ID.")
    read: Literal["events", "output", "both"] = "events"


class FeedbackBody(RunBody):
    score: float | None = Field(None, allow_inf_nan=False)
    comment: str | None = None
    expected: Any = None


class ConversationBody(BaseModel, extra="forbid", defer_build=True):
    method: str = Field("", description="One of the service's methods, if several services are served.")
    id: AnyId | None = Field(None, description="The memory id, unless that is trusted or there is none.")


class ReadBody(ConversationBody):
    unfinished: bool = Field(False, description="Also the turns that are under way, wait, or ended without an answer.")


class RenameBody(ConversationBody):
    title: str


class RewindBody(ConversationBody):
    turn_id: str


class ForkBody(ConversationBody):
    to: AnyId
    before: str | None = None
