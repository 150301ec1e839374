"""Ollama's own /api/chat."""

from collections.abc import Mapping
from typing import ClassVar

from aiservice.core.jsontext import JsonObject, with_digits
from aiservice.core.messages import Message, ToolCall
from aiservice.core.model import OutputMode, Request, Schema
from aiservice.core.reply import Reply

from ..billing import usage_of
from ..dialect import Reported, alternatives_asked, logprobs_in, renamed, server_tools
from ..endpoints import Endpoint
from ..framing import JsonLines
from ..history import Abilities, answered_calls
from ..reasoning import LEVELS, reasoning_in
from ..tool_schemas import openai_tool


class OllamaDecoder:
    def __init__(self, reply: Reply) -> None:
        self.finished = self.ended = False
        self._reply = reply

    def whole(self, body: JsonObject) -> None:
        if "message" not in body or body.get("done") is False:
            raise Reported(body)
        self.chunk(body | {"done": True})

    def chunk(self, chunk: JsonObject) -> None:
        reply, message = self._reply, chunk.get("message") or {}
        if thinking := message.get("thinking"):
            reply.thinking(thinking)
        reply.text(message.get("content") or "")
        reply.logprobs += logprobs_in(chunk.get("logprobs"))
        for call in message.get("tool_calls") or ():
            reply.tool_call(
                0, call.get("id") or "", call["function"]["name"], with_digits(call["function"].get("arguments") or "")
            )
            reply.end(0)
        if chunk.get("done"):
            self.finished = self.ended = True
            reply.finish_reason = "length" if chunk.get("done_reason") == "length" else ""
            reply.usage = usage_of(chunk.get("prompt_eval_count"), chunk.get("eval_count"))

    def close(self) -> None:
        pass


class Ollama:
    framer, decoder = JsonLines, OllamaDecoder
    headers: ClassVar[Mapping[str, str]] = {}
    abilities = Abilities(lambda media: media.kind == "image" and not media.url, takes_blank_text=True)

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint

    def output_mode(self, schema: Schema, with_tools: bool) -> OutputMode:
        return "tool" if with_tools else "native"  # The grammar would leave the model no way to call a tool.

    def path(self, stream: bool) -> str:
        return "/api/chat"

    def encode(self, request: Request) -> JsonObject:
        settings, model, traits = request.settings, self._endpoint.model, self._endpoint.traits
        options = renamed(
            settings, temperature="temperature", top_p="top_p", seed="seed", stop="stop", max_tokens="num_predict"
        )
        body: JsonObject = {"model": model, "stream": request.stream, "options": options}
        # Otherwise it drops the start of a prompt that is too long, or that a long reply pushes out, and says nothing.
        body |= {"truncate": False, "shift": False}
        if settings.get("logprobs"):
            body |= {"logprobs": True} | renamed({"top": alternatives_asked(settings)}, top="top_logprobs")
        if reasoning := reasoning_in(settings):
            body["think"] = reasoning.among(LEVELS) if traits.thinking_by == "effort" else reasoning.on
        if request.output or request.json_mode:
            body["format"] = request.output.json if request.output else "json"
        # It has no tool_choice; the nearest is to offer only what may be chosen.
        choice = settings.get("tool_choice") or "auto"
        tools = [
            {"type": "function", "function": openai_tool(each, traits)}
            for each in request.tools
            if choice in ("auto", "required", each.name)
        ]
        if tools := tools + server_tools(request, {}, self._endpoint):
            body["tools"] = tools
        calls = answered_calls(request.messages)
        body["messages"] = [_message(message, calls) for message in request.messages]
        return body


def _message(message: Message, calls: Mapping[str | None, ToolCall]) -> JsonObject:
    answered = calls.get(message.tool_call_id)
    extras = {
        "thinking": message.thinking,
        "images": [each.base64 for each in message.media],
        "tool_calls": [{"function": {"name": call.name, "arguments": call.arguments}} for call in message.tool_calls],
        "tool_name": answered.name if answered else None,
    }
    return {"role": message.role, "content": message.text, **{name: value for name, value in extras.items() if value}}
