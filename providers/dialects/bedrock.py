"""Amazon Bedrock's Converse."""

from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, ClassVar
from urllib.parse import quote

from aiservice.core.events import Citation, Raw, ServerToolCall, ServerToolResult
from aiservice.core.jsontext import JsonObject, as_text, decode, with_digits
from aiservice.core.media import Media, generated
from aiservice.core.messages import Message, Opaque, Part, Text, Thinking, ToolCall
from aiservice.core.model import OutputMode, Request, Schema
from aiservice.core.reply import Reply

from .. import prompts
from ..billing import tier_named, usage_of
from ..caching import cache_marks
from ..claude import BINDING_BETA, LONGEST_UNSTREAMED, Claude, ClaudeSettings
from ..dialect import Reported, is_forced, renamed, server_tools
from ..endpoints import Endpoint
from ..event_frames import EventFrames
from ..history import Abilities, in_prose, system_text
from ..reasoning import LEVELS, efforts_outside_responses, reasoning_in
from ..schemas import ANTHROPIC, rewritten
from ..tool_schemas import tool_schema
from ..traits import Traits

_SERVER_TOOLS: dict[str, JsonObject] = {
    "WebSearch": {"systemTool": {"name": "nova_grounding"}},
    "CodeExecution": {"systemTool": {"name": "nova_code_interpreter"}},
}
_OFFICE = "application/vnd.openxmlformats-officedocument"
_BLOCKS = {
    **{f"image/{name}": ("image", name) for name in ("png", "jpeg", "gif", "webp")},
    **{f"audio/{name}": ("audio", name) for name in ("wav", "mpeg", "mp4", "ogg", "flac", "aac", "opus", "webm")},
    **{f"video/{name}": ("video", name) for name in ("mp4", "webm", "mpeg")},
    "video/quicktime": ("video", "mov"),
    "application/pdf": ("document", "pdf"),
    "application/msword": ("document", "doc"),
    "application/vnd.ms-excel": ("document", "xls"),
    f"{_OFFICE}.wordprocessingml.document": ("document", "docx"),
    f"{_OFFICE}.spreadsheetml.sheet": ("document", "xlsx"),
}
_FINISH_REASONS = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "malformed_model_output": "incomplete",
    "malformed_tool_use": "incomplete",
}
_CACHE_POINT = {"cachePoint": {"type": "default"}}


class ConverseDecoder:
    def __init__(self, reply: Reply) -> None:
        self.finished = self.ended = False
        self._reply, self._signature = reply, ""
        self._open: dict[int, tuple[JsonObject, list[Any]]] = {}
        """Blocks that are only of use whole, each with its deltas."""

    def whole(self, body: JsonObject) -> None:
        if "output" not in body:
            raise Reported(body)
        for block in body["output"]["message"].get("content") or ():
            self._block(block)
        self._ending(body)
        self._count(body)

    def chunk(self, chunk: JsonObject) -> None:
        if event := chunk.get("contentBlockDelta"):
            self._delta(event["contentBlockIndex"], event["delta"])
        elif event := chunk.get("contentBlockStart"):
            use = event["start"].get("toolUse")
            if use and use.get("type") != "server_tool_use":
                self._reply.tool_call(event["contentBlockIndex"], use["toolUseId"], use["name"])
            elif event["start"]:
                self._open[event["contentBlockIndex"]] = event["start"], []
        elif event := chunk.get("contentBlockStop"):
            self._stop(event["contentBlockIndex"])
        elif "messageStop" in chunk:
            self.finished = True
            self._ending(chunk["messageStop"])
        elif event := chunk.get("metadata"):
            self.ended = self.finished
            self._count(event)

    def close(self) -> None:
        for index in list(self._open):
            self._stop(index)

    def _delta(self, index: int, delta: JsonObject) -> None:
        if "text" in delta:
            self._reply.text(delta["text"])
        elif index in self._open:
            self._open[index][1].extend(delta.values())
        elif use := delta.get("toolUse"):
            self._reply.tool_call(index, arguments=use.get("input") or "")
        elif reasoning := delta.get("reasoningContent"):
            self._reason(reasoning)
        elif citation := delta.get("citation"):
            self._cite(citation)

    def _stop(self, index: int) -> None:
        if index in self._open:
            block, deltas = self._open.pop(index)
            if use := block.get("toolUse"):
                use["input"] = decode("".join(each["input"] for each in deltas) or "{}")
            elif result := block.get("toolResult"):
                result["content"] = [content for each in deltas for content in each]
            elif image := block.get("image"):
                image["source"] = {
                    "bytes": b64encode(b"".join(b64decode(each["source"]["bytes"]) for each in deltas)).decode()
                }
            self._block(block)
        self._signature = ""
        self._reply.end(index)
        self._reply.end()

    def _block(self, block: JsonObject) -> None:
        reply = self._reply
        match block:
            case {"text": text}:
                reply.text(text)
            case {"toolUse": use} if use.get("type") != "server_tool_use":
                reply.tool_call(None, use["toolUseId"], use["name"], with_digits(use.get("input") or ""))
                reply.end(None)
            case {"reasoningContent": reasoning}:
                self._signature = ""
                self._reason(reasoning.get("reasoningText") or reasoning)
                reply.end()
            case {"citationsContent": cited}:
                reply.text("".join(each.get("text", "") for each in cited.get("content") or ()))
                for citation in cited.get("citations") or ():
                    self._cite(citation)
            case {"image": {"format": kind, "source": {"bytes": data}}}:
                reply.add(generated(data, f"image/{kind}"))
            case {"toolUse": use}:
                reply.add(Opaque(block))
                reply.report(ServerToolCall, use["name"], use.get("input"), use["toolUseId"])
            case {"toolResult": result}:
                reply.add(Opaque(block))
                reply.report(ServerToolResult, result.get("content"), result["toolUseId"])
            case _:
                reply.report(Raw, block)

    def _reason(self, reasoning: JsonObject) -> None:
        echo = {key: reasoning[key] for key in ("signature", "redactedContent") if reasoning.get(key)}
        if "signature" in echo:  # It may come in pieces.
            echo["signature"] = self._signature = self._signature + echo["signature"]
        self._reply.thinking(reasoning.get("text") or "", echo)
        if "redactedContent" in echo:
            self._reply.end()

    def _cite(self, citation: JsonObject) -> None:
        web = (citation.get("location") or {}).get("web") or {}
        passage = "".join(each.get("text", "") for each in citation.get("sourceContent") or ())
        self._reply.report(
            Citation, web.get("url") or citation.get("source"), citation.get("title"), passage or None, citation
        )

    def _ending(self, ending: JsonObject) -> None:
        if (reason := ending.get("stopReason", "")) in ("guardrail_intervened", "content_filtered"):
            self._reply.filtered(reason)
        else:
            self._reply.finish_reason = _FINISH_REASONS.get(reason, "")

    def _count(self, about: JsonObject) -> None:
        if usage := about.get("usage"):
            fresh, read, written = (
                usage.get(f"{name}Tokens") or 0 for name in ("input", "cacheReadInput", "cacheWriteInput")
            )
            tier = (about.get("serviceTier") or {}).get("type") or (about.get("performanceConfig") or {}).get("latency")
            counts = fresh + read + written, usage.get("outputTokens"), read, written
            self._reply.usage = usage_of(*counts, tier=tier_named(tier))


def _takes(media: Media) -> bool:
    return media.media_type in _BLOCKS and media.uri.startswith(("data:", "s3:"))


class Converse:
    framer, decoder = EventFrames, ConverseDecoder
    headers: ClassVar[Mapping[str, str]] = {}

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._traits = endpoint, endpoint.traits
        self._claude, self._is_nova = Claude(endpoint.traits, reserves_output=True), endpoint.traits.is_nova
        self.abilities = Abilities(_takes, media_in_results=endpoint.traits.media_in_results, must_stream=self._is_long)

    def _is_long(self, body: JsonObject) -> bool:
        return self._traits.is_claude and body["inferenceConfig"]["maxTokens"] > LONGEST_UNSTREAMED

    def output_mode(self, schema: Schema, with_tools: bool) -> OutputMode:
        if self._traits.is_claude:
            return self._claude.output_mode(schema)
        return "tool" if self._is_nova or with_tools else "prompt"

    def path(self, stream: bool) -> str:
        return f"/model/{quote(self._endpoint.model, safe='')}/converse{'-stream' if stream else ''}"

    def encode(self, request: Request) -> JsonObject:
        settings, messages = request.settings, self._claude.replayable(request.messages)
        offered = [] if settings.get("tool_choice") == "none" else request.tools  # Converse has no such choice.
        terms = self._claude.terms(request) if self._traits.is_claude else self._terms(request)
        config = renamed(
            {**settings, "max_tokens": terms.max_tokens or None}, max_tokens="maxTokens", stop="stopSequences"
        )
        sampling = renamed(settings, temperature="temperature", top_p="topP") if terms.takes_sampling else {}
        if self._traits.is_claude and "temperature" in sampling:  # Recent models take only one of the two.
            sampling.pop("topP", None)
        config |= sampling
        body: JsonObject = {"inferenceConfig": config}
        if terms.fields:
            beta = {"anthropic_beta": [BINDING_BETA]} if self._traits.drops_stale_thinking else {}
            body["additionalModelRequestFields"] = terms.fields | beta
        if request.output:
            schema = {
                "name": request.output.name,
                "schema": as_text(rewritten(request.output, ANTHROPIC) or request.output.json),
            }
            body["outputConfig"] = {"textFormat": {"type": "json_schema", "structure": {"jsonSchema": schema}}}
        if tools := [
            *(_tool(tool, self._traits) for tool in offered),
            *server_tools(request, _SERVER_TOOLS if self._is_nova else {}, self._endpoint),
        ]:
            body["toolConfig"] = {"tools": tools}
            if offered and is_forced(choice := terms.tool_choice):
                body["toolConfig"]["toolChoice"] = {"any": {}} if choice == "required" else {"tool": {"name": choice}}
        else:  # It refuses calls in the history of a request that has no tools.
            messages = in_prose(messages)
        marks = cache_marks(replace(request, messages=messages), by_default=self._traits.caches_system)
        if system := system_text(messages):
            body["system"] = [{"text": system}, *[_CACHE_POINT] * marks.system]
        body["messages"] = self._messages(messages, bool(tools), marks.history)
        # Only Claude takes a cache point right after a tool's result, and no model after a document.
        ending = body["messages"][-1]["content"] if marks.end else [{}]
        if (
            settings.get("prompt_cache")
            or "text" in ending[-1]
            or ("toolResult" in ending[-1] and self._traits.is_claude)
        ):
            ending.append(_CACHE_POINT)
        return body

    def _terms(self, request: Request) -> ClaudeSettings:
        """For the models other than Claude."""
        fields: JsonObject = {}
        traits, reasoning = self._traits, reasoning_in(request.settings)
        if reasoning and (reasoning.on or traits.efforts):  # A model of unknown efforts thinks only when it is asked.
            field, _, inner = traits.reasoning_field.partition(".")
            effort = reasoning.among(efforts_outside_responses(traits) or LEVELS)
            fields[field] = {**({"type": "enabled"} if self._is_nova else {}), inner: effort} if inner else effort
        choice = None if request.choice_is_ours and not self._is_nova else request.settings.get("tool_choice")
        return ClaudeSettings(fields, request.settings.get("max_tokens") or 0, choice, takes_sampling=True)

    def _messages(self, messages: Sequence[Message], with_tools: bool, marked: Sequence[int]) -> list[JsonObject]:
        encoded: list[JsonObject] = []
        documents = count(1)
        for position, message in enumerate(messages):
            if message.role == "system":
                continue
            # Unsigned reasoning is wanted back beside a tool call by the models that take it at all.
            unsigned = bool(message.tool_calls) and self._traits.takes_unsigned_thinking
            parts = [part for part in message.parts if with_tools or not isinstance(part, Opaque)]
            blocks = [block for part in parts if (block := _block(part, unsigned, documents))]
            if any("document" in block for block in blocks) and not any("text" in block for block in blocks):
                blocks.insert(0, {"text": prompts.SEE_ATTACHED})  # A document is refused without text beside it.
            if message.role == "tool":
                blocks = self._result(message, blocks)
            if position in marked and blocks and "text" in blocks[-1]:
                blocks.append(_CACHE_POINT)
            role = "assistant" if message.role == "assistant" else "user"
            after_result = encoded and "toolResult" in encoded[-1]["content"][0]
            if message.role == "user" and after_result and not (self._traits.is_claude or self._is_nova):
                encoded.append({"role": "assistant", "content": [{"text": prompts.AFTER_TOOL}]})  # They take no mix.
            if encoded and encoded[-1]["role"] == role:
                encoded[-1]["content"] += blocks
                encoded[-1]["content"].sort(key=lambda block: role == "user" and "toolResult" not in block)
            else:
                encoded.append({"role": role, "content": blocks})
        return encoded

    def _result(self, message: Message, blocks: list[JsonObject]) -> list[JsonObject]:
        beside = [block for block in blocks if block.keys() & {"audio", "video"}]
        inside = [block for block in blocks if block not in beside] or [{"text": prompts.SEE_ATTACHED}]
        status = {"status": "error"} if message.is_error and (self._traits.is_claude or self._is_nova) else {}
        result = {"toolResult": {"toolUseId": message.tool_call_id, "content": inside, **status}}
        return [result, *beside]


def _tool(tool: Schema, traits: Traits) -> JsonObject:
    return {
        "toolSpec": {
            "name": tool.name,
            "description": tool.description or tool.name,
            "inputSchema": {"json": tool_schema(tool, traits)},
        }
    }


def _block(part: Part, unsigned: bool, documents: "count[int]") -> JsonObject | None:
    match part:
        case Text(text) if text.strip():
            return {"text": text}
        case ToolCall(id, name, arguments):
            return {"toolUse": {"toolUseId": id, "name": name, "input": arguments}}
        case Thinking(echo={"redactedContent": data}):
            return {"reasoningContent": {"redactedContent": data}}
        case Thinking(text, echo=echo) if echo or unsigned:
            return {"reasoningContent": {"reasoningText": {"text": text, **(echo or {})}}}
        case Opaque(echo):
            return echo
        case Media():
            kind, form = _BLOCKS[part.media_type]
            source = {"s3Location": {"uri": part.url}} if part.url else {"bytes": part.base64}
            # Names must differ and may hold few characters, and AWS advises neutral ones.
            label = {"name": f"Document {next(documents)}"} if kind == "document" else {}
            return {kind: {"format": form, "source": source, **label}}
    return None
