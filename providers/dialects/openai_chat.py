"""OpenAI's Chat Completions, which most vendors and local servers speak: the request."""

from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar

from aiservice.core.jsontext import JsonObject, as_text
from aiservice.core.media import Media
from aiservice.core.messages import Message, Opaque, Text, Thinking
from aiservice.core.model import OutputMode, Request, Schema

from .. import prompts
from ..caching import CLAUDE_MARK, OPENAI_MARK, cache_marks, openai_caching
from ..dialect import alternatives_asked, is_forced, renamed, server_tools
from ..endpoints import Endpoint
from ..framing import ServerSentEvents
from ..history import Abilities
from ..reasoning import OFF, Reasoning, can_stop, reasoning_in, will_think
from ..tool_schemas import openai_format, openai_tool
from .openai_chat_replies import ChatDecoder

_AUDIO_FORMATS = {"audio/wav": "wav", "audio/x-wav": "wav", "audio/mpeg": "mp3", "audio/mp3": "mp3"}


class ChatCompletions:
    framer, decoder = ServerSentEvents, ChatDecoder
    headers: ClassVar[Mapping[str, str]] = {}

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._vendor, self._traits = endpoint, endpoint.vendor, endpoint.traits
        self._renames = dict(endpoint.vendor.renames)
        if field := endpoint.traits.token_limit_field:
            self._renames["max_tokens"] = field
        self.abilities = Abilities(
            self._takes,
            takes_blank_text=True,
            call_id=endpoint.vendor.call_id,
        )

    def _takes(self, media: Media) -> bool:
        forms = self._vendor.media
        if media.url and not media.url.startswith("http"):
            return False
        if media.kind == "image":
            return "image" in forms or self._traits.takes_images
        if media.kind == "audio":
            return "audio" in forms and not media.url and media.media_type in _AUDIO_FORMATS
        wanted = {"document_url", "file_url" if media.url else "file"}
        return bool(forms & wanted) and media.media_type in ("application/pdf", "")

    def output_mode(self, schema: Schema, with_tools: bool) -> OutputMode:
        return self._vendor.output_with_tools if with_tools else self._vendor.output

    def path(self, stream: bool) -> str:
        return "/chat/completions"

    def encode(self, request: Request) -> JsonObject:
        settings, model = request.settings, self._endpoint.model
        body: JsonObject = {"model": model}
        body |= renamed(
            settings, temperature="temperature", top_p="top_p", stop="stop", seed="seed", max_tokens="max_tokens"
        )
        if settings.get("logprobs"):
            body |= {"logprobs": True} | renamed({"top": alternatives_asked(settings)}, top="top_logprobs")
        if request.stream:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        if request.output:
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": openai_format(request.output, self._traits),
            }
        elif request.json_mode and not request.server_tools:  # JSON mode is refused beside any tool.
            body["response_format"] = {"type": "json_object"}
        reasoning, choice = self._reasoning_and_choice(request)
        if reasoning:
            body |= self._vendor.reasoning(reasoning, self._traits)
        if request.tools or request.server_tools:
            body |= self._tools(request, choice)
        if self._renames:
            body = {theirs: value for ours, value in body.items() if (theirs := self._renames.get(ours, ours))}
        if self._vendor.gateway and model.startswith("anthropic/"):
            marks = cache_marks(request, by_default="cache_control" not in self._traits.refuses)
            system = [0] * (marks.system and request.messages[0].role == "system")
            body["messages"] = self._messages(request.messages, [*system, *marks.history], CLAUDE_MARK)
            return body | CLAUDE_MARK if marks.end else body
        fields, marked = openai_caching(request, self._endpoint)
        return body | fields | {"messages": self._messages(request.messages, marked, OPENAI_MARK)}

    def _reasoning_and_choice(self, request: Request) -> tuple[Reasoning | None, str | None]:
        """Where a model cannot both think and be forced, our choice gives way, and the caller's stops the thinking."""
        reasoning, choice = reasoning_in(request.settings), request.settings.get("tool_choice")
        claude_thinks = self._traits.is_claude and will_think(reasoning, self._traits)
        if not (request.tools and is_forced(choice)) or (self._vendor.forces_tools and not claude_thinks):
            return reasoning, choice
        if request.choice_is_ours:
            return reasoning, None
        return OFF if can_stop(self._traits) else reasoning, choice

    def _tools(self, request: Request, choice: str | None) -> JsonObject:
        fields: JsonObject = {}
        tools = [{"type": "function", "function": openai_tool(tool, self._traits)} for tool in request.tools]
        for form in server_tools(request, self._vendor.server_tools, self._endpoint):
            if "type" in form:
                tools.append(form)
            else:
                fields |= form
        if tools:
            fields["tools"] = tools
        if not request.tools or not choice:
            return fields
        named = is_forced(choice) and choice != "required"
        return fields | {"tool_choice": {"type": "function", "function": {"name": choice}} if named else choice}

    def _messages(self, messages: Sequence[Message], marked: Collection[int], mark: JsonObject) -> list[JsonObject]:
        encoded: list[JsonObject] = []
        for position, message in enumerate(messages):
            role, parts = message.role, message.parts
            if role == "user" and self._vendor.reply_after_tool and encoded and encoded[-1]["role"] == "tool":
                encoded.append({"role": "assistant", "content": prompts.AFTER_TOOL})
            if role == "tool":
                encoded.append({"role": role, "content": message.text, "tool_call_id": message.tool_call_id})
            elif len(parts) == 1 and type(parts[0]) is Text:
                encoded.append({"role": role, "content": parts[0].text})
            elif role == "assistant":
                encoded.append(self._reply(message))
            elif message.media:
                content = [self._content(part) for part in parts if isinstance(part, Text | Media)]
                encoded.append({"role": role, "content": content})
            else:
                encoded.append({"role": role, "content": message.text})
            if position in marked and (said := encoded[-1]["content"]):
                *first, last = [{"type": "text", "text": said}] if isinstance(said, str) else said
                encoded[-1]["content"] = [*first, last | mark]
        return encoded

    def _content(self, part: Text | Media) -> JsonObject:
        if isinstance(part, Text):
            return {"type": "text", "text": part.text}
        if part.kind == "image":
            return {"type": "image_url", "image_url": {"url": part.uri}}
        if part.kind == "audio":
            return {
                "type": "input_audio",
                "input_audio": {"data": part.base64, "format": _AUDIO_FORMATS[part.media_type]},
            }
        if "document_url" in self._vendor.media:
            return {"type": "document_url", "document_url": part.uri}
        return {"type": "file", "file": {"filename": part.name or "document.pdf", "file_data": part.uri}}

    def _reply(self, message: Message) -> JsonObject:
        encoded: JsonObject = {"role": "assistant", "content": message.text or None}
        if calls := message.tool_calls:
            encoded["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": as_text(call.arguments)},
                }
                | (call.echo or {})
                for call in calls
            ]
            if self._vendor.echoes_reasoning:
                encoded["reasoning_content"] = ""
        for part in message.parts:
            if isinstance(part, Opaque):
                encoded |= part.echo
        # Thinking goes back in the field that it came in, where a tool result is to be read in the light of it.
        field = next((part.echo["field"] for part in message.parts if isinstance(part, Thinking) and part.echo), None)
        if field == "content":
            thinking = {"type": "thinking", "thinking": [{"type": "text", "text": message.thinking}]}
            encoded["content"] = [thinking, *([{"type": "text", "text": message.text}] if message.text else [])]
        elif field and (calls or self._vendor.echoes_reasoning):
            encoded[field] = message.thinking
        return encoded
