"""Chat Completions: the reply, in every vendor's form of it."""

from base64 import b64decode
from typing import Any

from aiservice.core.events import Citation, ServerToolCall, ServerToolResult
from aiservice.core.jsontext import JsonObject, with_digits
from aiservice.core.media import Audio, Image
from aiservice.core.messages import Opaque
from aiservice.core.reply import Reply

from ..billing import openai_details, usage_of
from ..dialect import Reported, logprobs_in
from ..framing import DONE

_CACHED_TOKENS = "prompt_cache_hit_tokens", "cached_tokens", "num_cached_tokens"
_FINISH_REASONS = {
    "length": "length",
    "model_length": "length",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "insufficient_system_resource": "incomplete",
    "network_error": "incomplete",
    "abort": "incomplete",
}


class ChatDecoder:
    def __init__(self, reply: Reply) -> None:
        self.finished = self.ended = False
        self._reply = reply
        self._shown = 0
        self._details: list[JsonObject] = []
        self._echo: JsonObject = {}
        self._audio: list[bytes] = []
        self._sources: list[Any] = []

    def whole(self, body: JsonObject) -> None:
        if not body.get("choices"):
            raise Reported(body)
        choice = body["choices"][0]
        if choice.get("finish_reason") == "error":  # First, so that nothing has been shown and it can be tried again.
            raise Reported(choice)
        self._content(choice["message"], whole=True)
        self._ending(choice)
        self._envelope(body)

    def chunk(self, chunk: JsonObject) -> None:
        for choice in chunk.get("choices") or ():
            if choice.get("index"):
                continue
            if delta := choice.get("delta"):
                self._content(delta, whole=False)
            # Perplexity sends the whole message so far, beside the delta or in its place.
            if (so_far := choice.get("message")) and len(text := so_far.get("content") or "") > self._shown:
                self._reply.text(text[self._shown :])
                self._shown = len(text)
            self._ending(choice)
        self._envelope(chunk)
        if chunk is DONE:
            self.finished = self.ended = True

    def close(self) -> None:
        reply = self._reply
        if self._audio:
            sound = b"".join(self._audio)
            reply.add(Audio(sound, None if sound.startswith((b"RIFF", b"ID3", b"OggS", b"fLaC")) else "audio/pcm"))
        for source in self._sources:
            self._cite({"url": source} if isinstance(source, str) else source)
        if self._details:
            self._echo["reasoning_details"] = [
                {key: "".join(value) if key in ("text", "summary") else value for key, value in detail.items()}
                for detail in self._details
            ]
        if self._echo:
            reply.add(Opaque(self._echo))

    def _think(self, text: str, field: str) -> None:
        if text:
            self._reply.thinking(text, {"field": field})

    def _content(self, delta: JsonObject, whole: bool) -> None:
        field = "reasoning_content" if delta.get("reasoning_content") else "reasoning"
        if thinking := delta.get(field):
            self._think(thinking, field)
        if details := delta.get("reasoning_details"):
            self._reasoning_details(details, already_shown=bool(thinking))
        if content := delta.get("content"):
            if isinstance(content, list):
                self._content_parts(content)
            else:
                self._shown += len(content)
                self._reply.text(content)
        if len(delta) > 1 or not content:
            self._rarer_content(delta, whole)

    def _content_parts(self, parts: list[JsonObject]) -> None:
        """Mistral's form."""
        for part in parts:
            if part.get("type") == "thinking":
                inner = part["thinking"]
                self._think(
                    inner if isinstance(inner, str) else "".join(each.get("text", "") for each in inner), "content"
                )
            else:
                self._reply.text(part.get("text") or "")

    def _reasoning_details(self, details: list[JsonObject], already_shown: bool) -> None:
        """OpenRouter's form. Fragments are merged, since a signature covers the whole text and comes last."""
        for detail in details:
            key = "summary" if "summary" in detail else "text"
            last = self._details[-1] if self._details else {}
            same = all(last.get(name) == detail.get(name) for name in ("type", "index"))
            if not same or "data" in detail or last.get("signature") or not last:
                self._details.append(last := {})
            last |= {name: value for name, value in detail.items() if value not in (None, "") and name != key}
            if key in detail:
                last.setdefault(key, []).append(text := detail[key] or "")
                if not already_shown:
                    self._reply.thinking(text)

    def _rarer_content(self, delta: JsonObject, whole: bool) -> None:
        reply = self._reply
        if refusal := delta.get("refusal"):
            reply.refusal += refusal
        for position, call in enumerate(delta.get("tool_calls") or ()):
            function, extra = call.get("function") or {}, call.get("extra_content")
            slot = position if whole else call.get("index", position)
            arguments = with_digits(function.get("arguments") or "")
            echo = {"extra_content": extra} if extra else None
            reply.tool_call(slot, call.get("id") or "", function.get("name") or "", arguments, echo)
        if extra := delta.get("extra_content"):  # Google's signature.
            self._echo["extra_content"] = extra
        for annotation in delta.get("annotations") or ():
            if cited := annotation.get("url_citation"):
                self._cite(cited)
            elif file := annotation.get("file"):
                reply.report(Citation, None, file.get("name"), None, file)
        for tool in delta.get("executed_tools") or ():  # Groq's. In a stream, each comes again with its output.
            id = str(tool.get("index"))
            if whole or tool.get("output") is None:
                reply.report(ServerToolCall, tool.get("name") or tool.get("type"), tool.get("arguments"), id)
            if tool.get("output") is not None:
                reply.report(ServerToolResult, tool["output"], id)
        for image in delta.get("images") or ():
            reply.add(Image(image["image_url"]["url"]))
        if audio := delta.get("audio"):
            reply.text(audio.get("transcript") or "")
            self._audio += filter(None, [b64decode(audio.get("data") or "")])

    def _cite(self, source: JsonObject) -> None:
        self._reply.server_calls = self._reply.server_calls or 1  # It has searched, for a fee.
        self._reply.report(
            Citation, source.get("url"), source.get("title"), source.get("content") or source.get("snippet"), source
        )

    def _ending(self, choice: JsonObject) -> None:
        if logprobs := choice.get("logprobs"):
            self._reply.logprobs += logprobs_in(logprobs.get("content"))
        if not (reason := choice.get("finish_reason")):
            return
        self.finished = True
        if reason == "error":
            raise Reported(choice)
        if reason in ("content_filter", "sensitive"):
            self._reply.filtered(reason)
        elif reason in _FINISH_REASONS:
            self._reply.finish_reason = _FINISH_REASONS[reason]

    def _envelope(self, body: JsonObject) -> None:
        if "citations" in body or "search_results" in body:  # Perplexity repeats them in every chunk.
            self._sources = body.get("search_results") or body.get("citations") or self._sources
        groq = body.get("x_groq") or {}
        if groq.get("error"):
            raise Reported(groq)
        if usage := body.get("usage") or groq.get("usage"):
            prompt, completion = usage.get("prompt_tokens_details") or {}, usage.get("completion_tokens_details") or {}
            read, written = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
            with_reasoning = written + (completion.get("reasoning_tokens") or 0)
            counts_it_apart = usage.get("total_tokens") == read + with_reasoning  # As xAI does.
            self._reply.usage = usage_of(
                read,
                with_reasoning if counts_it_apart else written,
                prompt.get("cached_tokens") or next(filter(None, map(usage.get, _CACHED_TOKENS)), 0),
                prompt.get("cache_write_tokens"),
                completion.get("reasoning_tokens"),
                **openai_details(usage, prompt, completion, body.get("service_tier")),
            )
