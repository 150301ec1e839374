"""Anthropic's Messages API."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from aiservice.core.events import Citation, Raw, ServerToolCall, ServerToolResult
from aiservice.core.jsontext import JsonObject, decode, with_digits
from aiservice.core.media import Media
from aiservice.core.messages import Message, Opaque, Part, Text, Thinking, ToolCall
from aiservice.core.model import OutputMode, Request, Schema
from aiservice.core.reply import Reply

from ..billing import tier_named, usage_of
from ..caching import CLAUDE_MARK, cache_marks
from ..claude import LONGEST_UNSTREAMED, Claude
from ..dialect import Reported, Unreadable, renamed, server_tools
from ..endpoints import Endpoint
from ..framing import ServerSentEvents
from ..history import Abilities, system_text
from ..schemas import ANTHROPIC, rewritten
from ..tool_schemas import tool_schema

_SERVER_TOOLS: dict[str, JsonObject] = {
    "WebSearch": {"type": "web_search_20250305", "name": "web_search"},
    "CodeExecution": {"type": "code_execution_20250825", "name": "code_execution"},
}
_MEDIA_TYPES = "image/jpeg", "image/png", "image/gif", "image/webp", "application/pdf"
_FINISH_REASONS = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
    "schema_enforcement_failed": "incomplete",
    "pause_turn": "continue",
}


class MessagesDecoder:
    def __init__(self, reply: Reply) -> None:
        self.finished = self.ended = False
        self._reply = reply
        self._open: dict[int, tuple[JsonObject, list[str]]] = {}
        """Each block as it began, and the pieces of its signature, input or content."""
        self._usage: JsonObject = {}
        self._container = ""

    def whole(self, body: JsonObject) -> None:
        if "content" not in body:
            raise Reported(body)
        self._message(body)
        self._ending(body)

    def chunk(self, chunk: JsonObject) -> None:
        match chunk.get("type"):
            case "content_block_delta":
                self._delta(chunk["index"], chunk["delta"])
            case "content_block_start":
                self._start(chunk["index"], chunk["content_block"])
            case "content_block_stop":
                self._stop(chunk["index"])
            case "message_start":
                self._message(chunk["message"])
            case "message_delta":
                self._ending(chunk["delta"])
                self._count(chunk.get("usage"))
            case "message_stop":
                self.finished = self.ended = True

    def close(self) -> None:
        for index in list(self._open):
            self._stop(index)
        if self._container:
            self._reply.add(Opaque({"type": "container", "id": self._container}))

    def _message(self, message: JsonObject) -> None:
        for index, block in enumerate(message.get("content") or ()):
            self._start(index, block)
            self._stop(index)
        self._count(message.get("usage"))

    def _start(self, index: int, block: JsonObject) -> None:
        self._open[index] = dict(block), []
        match block.get("type"):
            case "text":
                self._reply.text(block.get("text") or "")
            case "thinking":
                self._reply.thinking(block.get("thinking") or "")
            case "tool_use":
                self._reply.tool_call(index, block.get("id") or "", block["name"])

    def _delta(self, index: int, delta: JsonObject) -> None:
        kind = delta.get("type")
        if kind == "text_delta":
            self._reply.text(delta["text"])
        elif kind == "thinking_delta":
            self._reply.thinking(delta["thinking"])
        elif kind == "citations_delta":
            block = self._open[index][0]
            block["citations"] = [*(block.get("citations") or ()), delta["citation"]]
        elif isinstance(piece := delta.get("partial_json") or delta.get("signature") or delta.get("content"), str):
            block, pieces = self._open[index]
            pieces.append(piece)
            if block.get("type") == "tool_use":
                self._reply.tool_call(index, arguments=piece)

    def _stop(self, index: int) -> None:
        if index not in self._open:
            return
        reply, (block, pieces) = self._reply, self._open.pop(index)
        streamed = "".join(pieces)
        match block.get("type"):
            case "text":
                self._cite(block.get("citations") or [])
            case "thinking":
                reply.thinking("", {"signature": streamed or block.get("signature") or ""})
            case "redacted_thinking":
                reply.thinking("", {"data": block["data"]})
            case "tool_use":
                caller = block.get("caller")
                echo = {"caller": caller} if caller and caller.get("type") != "direct" else None
                reply.tool_call(index, arguments="" if streamed else with_digits(block.get("input") or ""), echo=echo)
                reply.end(index)
            case _:
                self._server_block(block, streamed)
        reply.end()

    def _cite(self, citations: list[JsonObject]) -> None:
        # Those of a search go back, for the model to cite again. Those of a document name a position that may move.
        searched = [each for each in citations if "encrypted_index" in each]
        self._reply.text("", {"citations": searched} if searched else None)
        for each in citations:
            title = each.get("title") or each.get("document_title")
            self._reply.report(Citation, each.get("url") or each.get("source"), title, each.get("cited_text"), each)

    def _server_block(self, block: JsonObject, streamed: str) -> None:
        if streamed and "input" not in block:
            block["content"] = streamed
        elif streamed:
            block["input"] = _object_or_text(streamed)
        if isinstance(block.get("input"), str):  # Cut off by the token limit, so it never ran.
            return
        self._reply.add(Opaque(block))
        if "input" in block:
            self._reply.report(ServerToolCall, block.get("name"), block["input"], block.get("id"))
        elif "tool_use_id" in block:
            self._reply.report(ServerToolResult, block.get("content"), block["tool_use_id"])
        else:
            self._reply.report(Raw, block)

    def _ending(self, message: JsonObject) -> None:
        self._container = (message.get("container") or {}).get("id") or self._container
        if reason := message.get("stop_reason"):
            self.finished, self._reply.finish_reason = True, _FINISH_REASONS.get(reason, "")
            if reason == "refusal":
                self._reply.refusal = (message.get("stop_details") or {}).get("explanation") or ""

    def _count(self, usage: JsonObject | None) -> None:
        """Later counts replace earlier ones."""
        if not usage:
            return
        self._usage |= {name: count for name, count in usage.items() if count is not None}
        steps = self._usage.get("iterations") or [self._usage]  # The totals leave out compaction and advisors.
        fresh, output, read, written = (
            sum(step.get(f"{name}_tokens") or 0 for step in steps)
            for name in ("input", "output", "cache_read_input", "cache_creation_input")
        )
        thinking = (self._usage.get("output_tokens_details") or {}).get("thinking_tokens")
        tools = self._usage.get("server_tool_use") or {}
        self._reply.counted_server_calls = sum(tools.get(f"web_{kind}_requests") or 0 for kind in ("search", "fetch"))
        self._reply.usage = usage_of(
            *(fresh + read + written, output, read, written, thinking),
            tier=tier_named(self._usage.get("speed")) or tier_named(self._usage.get("service_tier")),
            web_searches=tools.get("web_search_requests"),
            cache_write_1h_tokens=(self._usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens"),
            # An advisor is another model, and a region has a surcharge.
            unpriced=int(
                self._usage.get("inference_geo") == "us" or any("advisor" in str(step.get("type")) for step in steps)
            ),
        )


def _assemble(chunks: list[JsonObject]) -> JsonObject:
    """The message that an unstreamed request would have got."""
    message: JsonObject = {}
    blocks: dict[int, JsonObject] = {}
    pieces: defaultdict[tuple[int, str], list[Any]] = defaultdict(list)
    for chunk in chunks:
        if started := chunk.get("message"):
            message |= started
        elif block := chunk.get("content_block"):
            blocks[chunk["index"]] = block
        elif chunk.get("type") == "content_block_delta":
            for field, piece in chunk["delta"].items():
                if field != "type" and piece:
                    pieces[chunk["index"], field].append(piece)
        elif chunk.get("type") == "message_delta":
            counts = {name: count for name, count in (chunk.get("usage") or {}).items() if count is not None}
            message |= chunk["delta"] | {"usage": (message.get("usage") or {}) | counts}
    for (index, field), parts in pieces.items():
        if field == "citation":
            blocks[index]["citations"] = parts
        elif field == "partial_json":
            blocks[index]["input"] = _object_or_text("".join(parts))
        else:
            blocks[index][field] = (blocks[index].get(field) or "") + "".join(parts)
    if not message.get("stop_reason"):
        raise Unreadable("ended its stream before the reply was finished.")
    return message | {"content": [*(message.get("content") or ()), *blocks.values()]}


def _object_or_text(text: str) -> Any:
    try:
        return decode(text)
    except ValueError:  # Cut off by the token limit.
        return text


def _takes(media: Media) -> bool:
    if media.url:
        return media.url.startswith("http") and media.kind != "audio" and media.media_type in (*_MEDIA_TYPES, "")
    return media.media_type in _MEDIA_TYPES


class Messages:
    framer, decoder = ServerSentEvents, MessagesDecoder
    headers: ClassVar[Mapping[str, str]] = {"anthropic-version": "2023-06-01"}
    abilities = Abilities(_takes, media_in_results=True, must_stream=lambda body: body["stream"], assemble=_assemble)

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._claude = endpoint, Claude(endpoint.traits)

    def output_mode(self, schema: Schema, with_tools: bool) -> OutputMode:
        return self._claude.output_mode(schema)

    def path(self, stream: bool) -> str:
        return "/messages" if self._endpoint.url.rstrip("/").endswith("/v1") else "/v1/messages"

    def encode(self, request: Request) -> JsonObject:
        settings, terms = request.settings, self._claude.terms(request)
        stream = request.stream or terms.max_tokens > LONGEST_UNSTREAMED
        body: JsonObject = {"model": self._endpoint.model, "max_tokens": terms.max_tokens, "stream": stream}
        body |= terms.fields | renamed(settings, stop="stop_sequences")
        if terms.takes_sampling:  # Recent models take only one of the two.
            body |= renamed(settings, temperature="temperature") or renamed(settings, top_p="top_p")
        if request.output:
            schema = rewritten(request.output, ANTHROPIC) or request.output.json
            body["output_config"] = body.get("output_config", {}) | {
                "format": {"type": "json_schema", "schema": schema}
            }
        tools = [
            {
                "name": tool.name,
                "description": tool.description,
                "input_schema": tool_schema(tool, self._endpoint.traits),
            }
            for tool in request.tools
        ]
        if all_tools := [*tools, *server_tools(request, _SERVER_TOOLS, self._endpoint)]:
            body["tools"] = all_tools
            if choice := terms.tool_choice:
                kind = {"auto": "auto", "none": "none", "required": "any"}.get(choice)
                body["tool_choice"] = {"type": kind} if kind else {"type": "tool", "name": choice}
            # A container is refused in a request that cannot run code.
            runs_code = any(tool.get("type", "").startswith("code_execution") for tool in all_tools)
            if runs_code and (container := _last_container(request.messages)):
                body["container"] = container
        marks = cache_marks(request, by_default=self._endpoint.traits.is_claude)
        if system := system_text(request.messages):
            body["system"] = [{"type": "text", "text": system, **CLAUDE_MARK}] if marks.system else system
        body["messages"] = _messages(self._claude.replayable(request.messages), marks.history)
        return body | CLAUDE_MARK if marks.end else body


def _last_container(messages: Sequence[Message]) -> str | None:
    """Where the conversation's code has run, and its files are."""
    echoes = (part.echo for message in reversed(messages) for part in message.parts if isinstance(part, Opaque))
    return next((echo["id"] for echo in echoes if echo.get("type") == "container"), None)


def _messages(messages: Sequence[Message], marked: Sequence[int]) -> list[JsonObject]:
    encoded: list[JsonObject] = []
    for position, message in enumerate(messages):
        if message.role == "system":
            continue
        blocks: list[Any] = [block for part in message.parts if (block := _block(part))]
        if message.role == "tool":
            content = blocks if message.media else message.text
            blocks = [
                {
                    "type": "tool_result",
                    "tool_use_id": message.tool_call_id,
                    "content": content,
                    "is_error": message.is_error,
                }
            ]
        if position in marked and blocks and blocks[-1].get("type") in ("text", "tool_result"):
            blocks[-1] = blocks[-1] | CLAUDE_MARK
        role = "assistant" if message.role == "assistant" else "user"
        if encoded and encoded[-1]["role"] == role:  # All results of a round must be in one message.
            encoded[-1]["content"] += blocks
        else:
            encoded.append({"role": role, "content": blocks})
    return encoded


def _block(part: Part) -> JsonObject | None:
    match part:
        case Text(text):
            return {"type": "text", "text": text, **(part.echo or {})} if text.strip() else None
        case ToolCall(id, name, arguments):
            return {"type": "tool_use", "id": id, "name": name, "input": arguments, **(part.echo or {})}
        case Thinking(echo={"data": data}):
            return {"type": "redacted_thinking", "data": data}
        case Thinking(text, echo={"signature": signature}) if signature:
            return {"type": "thinking", "thinking": text, "signature": signature}
        case Opaque(echo) if echo.get("type") != "container":
            return echo
        case Media():
            inline = {"type": "base64", "media_type": part.media_type, "data": part.base64}
            source = {"type": "url", "url": part.url} if part.url else inline
            return {"type": "image" if part.kind == "image" else "document", "source": source}
    return None
