"""OpenAI's Responses API, with no state kept on the server."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from aiservice.core.errors import DefinitionError
from aiservice.core.events import Citation, Raw, ServerToolCall, ServerToolResult
from aiservice.core.jsontext import JsonObject, as_text
from aiservice.core.media import Media, generated
from aiservice.core.messages import Message, Opaque, Part, Text, Thinking, ToolCall
from aiservice.core.model import OutputMode, Request, Schema
from aiservice.core.reply import Reply

from ..billing import openai_details, usage_of
from ..caching import OPENAI_MARK, openai_caching
from ..dialect import Reported, alternatives_asked, is_forced, logprobs_in, renamed, server_tools
from ..endpoints import Endpoint, is_own_host
from ..framing import ServerSentEvents
from ..history import Abilities, system_text
from ..reasoning import EFFORTS, reasoning_in
from ..tool_schemas import openai_format, openai_tool

_RESULT_FIELDS = "output", "outputs", "results", "error"


class ResponsesDecoder:
    """Deltas are shown as they come. Each item's last form gives its echo, and whatever was not streamed."""

    def __init__(self, reply: Reply) -> None:
        self.finished = self.ended = False
        self._reply = reply
        self._streamed: set[object] = set()
        self._done: set[object] = set()
        self._reasonings: dict[object, JsonObject] = {}
        self._items_done = 0

    def whole(self, body: JsonObject) -> None:
        if body.get("error") or "output" not in body or body.get("status") == "failed":
            raise Reported(body)
        items = body["output"] or []
        for slot, item in enumerate(items if len(items) > self._items_done else ()):
            if not self._done & {slot, item.get("id")}:  # A stream does not always finish each item by itself.
                self._item(item, slot)
        for item in items:  # Some servers give the encrypted form only at the very end.
            if item.get("encrypted_content") and item.get("id") in self._reasonings:
                self._reasonings[item.get("id")].setdefault("encrypted_content", item["encrypted_content"])
        reason = (body.get("incomplete_details") or {}).get("reason")
        if reason == "content_filter":
            self._reply.filtered(reason)
        elif body.get("status") not in ("completed", None):
            self._reply.finish_reason = "length" if reason in ("max_output_tokens", "max_tokens") else "incomplete"
        if usage := body.get("usage"):
            prompt, output = usage.get("input_tokens_details") or {}, usage.get("output_tokens_details") or {}
            self._reply.usage = usage_of(
                usage.get("input_tokens"),
                usage.get("output_tokens"),
                prompt.get("cached_tokens") or prompt.get("cache_read_input_tokens"),
                prompt.get("cache_write_tokens") or prompt.get("cache_creation_input_tokens"),
                output.get("reasoning_tokens"),
                **openai_details(usage, prompt, output, body.get("service_tier")),
            )

    def chunk(self, chunk: JsonObject) -> None:
        reply, slot = self._reply, chunk.get("output_index", self._items_done)
        match chunk.get("type"):
            case "response.output_text.delta":
                self._streamed.add(("text", slot))
                reply.text(chunk["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" | "response.reasoning.delta":
                self._streamed.add(("thinking", slot))
                reply.thinking(chunk["delta"])
            case "response.function_call_arguments.delta" if chunk["delta"]:
                self._streamed.add(("arguments", slot))
                reply.tool_call(slot, arguments=chunk["delta"])
            case "response.output_item.added" if chunk["item"].get("type") == "function_call":
                reply.tool_call(slot, chunk["item"].get("call_id") or "", chunk["item"].get("name") or "")
            case "response.output_item.done":
                self._item(chunk["item"], slot)
            case "response.completed" | "response.incomplete" | "response.failed":
                self.finished = self.ended = True
                self.whole(
                    {"output": None, "status": chunk["type"].removeprefix("response.")} | (chunk.get("response") or {})
                )
            case "error":
                raise Reported(chunk)

    def close(self) -> None:
        pass

    def _item(self, item: JsonObject, slot: object) -> None:
        reply, kind = self._reply, item.get("type", "")
        self._items_done += 1
        self._done |= {slot, item.get("id") or slot}
        known_as = {key: item[key] for key in ("id", "phase", "thought_signature") if item.get(key)}
        if kind == "message":
            self._message(item, slot, known_as)
        elif kind == "reasoning":
            if not self._was_streamed("thinking", slot):
                summary, content = (_text_of(item.get(key)) for key in ("summary", "content"))
                reply.thinking(summary if summary == content else content + summary)
            reply.thinking("", echo := _present(item, without="status"))
            self._reasonings[item.get("id")] = echo
            reply.end()
        elif kind == "function_call":
            arguments = "" if self._was_streamed("arguments", slot) else as_text(item.get("arguments") or "")
            reply.tool_call(slot, item.get("call_id") or "", item.get("name") or "", arguments, known_as)
            reply.end(slot)
        elif kind.endswith("_call"):
            self._server_call(item, kind)
        elif kind == "search_results":  # Perplexity's.
            reply.report(ServerToolCall, "web_search", {"queries": item.get("queries")}, kind)
            reply.report(ServerToolResult, item["results"], kind)
            for found in item["results"]:
                reply.report(Citation, found.get("url"), found.get("title"), found.get("snippet"), found)
        else:
            reply.add(Opaque(_present(item)))
            reply.report(Raw, item)

    def _was_streamed(self, what: str, slot: object) -> bool:
        """Asked once for each item, because some servers give every item the same index."""
        was = (what, slot) in self._streamed
        self._streamed.discard((what, slot))
        return was

    def _message(self, item: JsonObject, slot: object, known_as: JsonObject) -> None:
        reply, contents = self._reply, item.get("content") or ()
        if not self._was_streamed("text", slot):
            reply.text(_text_of(contents))
        reply.text("", known_as)
        reply.end()
        for content in contents:
            reply.logprobs += logprobs_in(content.get("logprobs"))
            reply.refusal += content.get("refusal") or ""
            for note in content.get("annotations") or ():
                reply.report(Citation, note.get("url"), note.get("title") or note.get("filename"), None, note)

    def _server_call(self, item: JsonObject, kind: str) -> None:
        reply, id = self._reply, item.get("id", "")
        picture = item.get("result") if kind == "image_generation_call" else None
        arguments = {
            key: value for key, value in item.items() if key not in ("id", "type", "status", "result", *_RESULT_FIELDS)
        }
        reply.end()
        reply.report(ServerToolCall, item.get("name") or kind.removesuffix("_call"), arguments, id)
        reply.report(
            ServerToolResult, next((item[key] for key in _RESULT_FIELDS if item.get(key)), item.get("status")), id
        )
        reply.add(generated(picture, f"image/{item.get('output_format') or 'png'}") if picture else Opaque(item))


def _text_of(parts: Any) -> str:
    return "".join(part.get("text") or "" for part in parts or ())


def _present(item: JsonObject, without: str = "") -> JsonObject:
    return {key: value for key, value in item.items() if value is not None and key != without}


def _takes(media: Media) -> bool:
    known = media.kind != "audio" and not media.media_type.startswith(("text/", "video/"))
    return known and (media.url is None or media.url.startswith("http"))


class Responses:
    framer, decoder = ServerSentEvents, ResponsesDecoder
    headers: ClassVar[Mapping[str, str]] = {}
    server_tool_forms: ClassVar[Mapping[str, JsonObject]] = {
        "WebSearch": {"type": "web_search"},
        "CodeExecution": {"type": "code_interpreter", "container": {"type": "auto"}},
    }

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        # llama-server and Ollama call a reply completed even when the token limit ended it.
        is_openai = is_own_host(endpoint.vendor, endpoint.url)
        self.abilities = Abilities(
            _takes,
            media_in_results=True,
            takes_blank_text=True,
            reports_cut_off=is_openai,
        )

    def output_mode(self, schema: Schema, with_tools: bool) -> OutputMode:
        return "native"

    def path(self, stream: bool) -> str:
        return "/responses"

    def encode(self, request: Request) -> JsonObject:
        settings, model, traits = request.settings, self._endpoint.model, self._endpoint.traits
        if settings.get("stop"):
            raise DefinitionError(f"{self._endpoint.name}: the Responses API has no stop=. Use openai:{model} for it.")
        body: JsonObject = {"model": model, "store": False, "stream": request.stream}
        body |= renamed(settings, temperature="temperature", top_p="top_p", max_tokens="max_output_tokens")
        if traits.reasons:
            body["include"] = ["reasoning.encrypted_content"]
        if settings.get("logprobs"):
            body["include"] = [*body.get("include", ()), "message.output_text.logprobs"]
            body |= renamed({"top": alternatives_asked(settings)}, top="top_logprobs")
        if reasoning := reasoning_in(settings):
            effort = reasoning.among(traits.efforts or EFFORTS)
            body["reasoning"] = {"effort": effort, **({"summary": "auto"} if reasoning.on else {})}
        if request.output:
            body["text"] = {"format": {"type": "json_schema", **openai_format(request.output, traits)}}
        elif request.json_mode:
            body["text"] = {"format": {"type": "json_object"}}
        # Strict, which is the default here, would make every optional parameter required.
        tools = [{"type": "function", **openai_tool(tool, traits), "strict": False} for tool in request.tools]
        if tools := tools + server_tools(request, self.server_tool_forms, self._endpoint):
            body["tools"] = tools
            if choice := settings.get("tool_choice"):
                named = is_forced(choice) and choice != "required"
                body["tool_choice"] = {"type": "function", "name": choice} if named else choice
        fields, marked = openai_caching(request, self._endpoint)
        items = [
            item
            for position, message in enumerate(request.messages)
            if message.role != "system" or message is request.note
            for item in _items(message, position in marked)
        ]
        system = system_text([message for message in request.messages if message is not request.note])
        if system and traits.caches_instructions and 0 not in marked:
            body["instructions"] = system
        elif system:
            items[:0] = _items(Message.system(system), 0 in marked)
        return body | fields | {"input": items}


def _items(message: Message, is_marked: bool) -> Iterator[JsonObject]:
    if message.role == "assistant":
        yield from _reply_items(message)
        return
    content: Any = (
        [_content(part) for part in message.parts if isinstance(part, Text | Media)] if message.media else message.text
    )
    if is_marked:
        *first, last = content if message.media else [_content(Text(content))]
        content = [*first, last | OPENAI_MARK]
    if message.role == "tool":
        yield {"type": "function_call_output", "call_id": message.tool_call_id, "output": content}
    else:
        yield {"role": message.role, "content": content}


def _content(part: Text | Media) -> JsonObject:
    if isinstance(part, Text):
        return {"type": "input_text", "text": part.text}
    if part.kind == "image":
        return {"type": "input_image", "image_url": part.uri, "detail": "auto"}
    if part.url:
        return {"type": "input_file", "file_url": part.url}
    return {"type": "input_file", "filename": part.name or "document.pdf", "file_data": part.uri}


def _reply_items(message: Message) -> Iterator[JsonObject]:
    """Reasoning and the item after it are refused without each other, so both keep their ids or neither does."""
    parts = [part for part in message.parts if part.echo or not isinstance(part, Thinking)]
    while parts and isinstance(parts[-1], Thinking):
        parts.pop()
    whole = all(map(_can_be_replayed, parts))
    for part in parts:
        echo = {key: value for key, value in (part.echo or {}).items() if whole or key != "id"}
        if isinstance(part, ToolCall):
            yield {
                "type": "function_call",
                "call_id": part.id,
                "name": part.name,
                "arguments": as_text(part.arguments),
                **echo,
            }
        elif isinstance(part, Text) and "id" in echo:
            content = [{"type": "output_text", "text": part.text, "annotations": []}]
            yield {"type": "message", "role": "assistant", "status": "completed", "content": content, **echo}
        elif isinstance(part, Text):
            yield {"role": "assistant", "content": part.text, **echo}
        elif whole:
            yield {"summary": [], **echo} if isinstance(part, Thinking) else echo


def _can_be_replayed(part: Part) -> bool:
    """The server has stored nothing, so an id alone does not bring reasoning back."""
    echo = part.echo or {}
    return not isinstance(part, Thinking) or bool(echo.get("encrypted_content") or echo.get("content"))
