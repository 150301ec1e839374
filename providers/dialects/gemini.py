"""Gemini's generateContent, on the Gemini API and on Vertex AI."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from aiservice.core.events import Citation, Raw, ServerToolCall, ServerToolResult
from aiservice.core.jsontext import JsonObject, with_digits
from aiservice.core.logprobs import TokenLogprob
from aiservice.core.media import Media, generated
from aiservice.core.messages import Message, Opaque, Part, Text, Thinking, ToolCall
from aiservice.core.model import OutputMode, Request, Schema
from aiservice.core.reply import Reply

from ..billing import by_modality, tier_named, usage_of
from ..dialect import Reported, alternatives_asked, renamed, server_tools
from ..endpoints import Endpoint, google_path
from ..framing import ServerSentEvents
from ..history import Abilities, answered_calls, system_text
from ..reasoning import LEVELS, Reasoning, reasoning_in
from ..schemas import GEMINI, is_recursive, rewritten
from ..tool_schemas import tool_schema

_SERVER_TOOLS: dict[str, JsonObject] = {"WebSearch": {"googleSearch": {}}, "CodeExecution": {"codeExecution": {}}}
_FILTERED = r"SAFETY|RECITATION|BLOCKLIST|PROHIBITED|SPII|ARMOR|ESCALATION|LANGUAGE"
_UNSIGNED = "skip_thought_signature_validator"  # Google's own stand-in, for a call that another model made.


class GeminiDecoder:
    def __init__(self, reply: Reply) -> None:
        self.finished = self.ended = False
        self._reply = reply
        self._calls = 0
        self._grounding: JsonObject = {}
        self._usage: JsonObject = {}

    def whole(self, body: JsonObject) -> None:
        if not body.keys() & {"candidates", "promptFeedback", "usageMetadata"}:
            raise Reported(body)
        self.chunk(body)

    def chunk(self, chunk: JsonObject) -> None:
        if blocked := (chunk.get("promptFeedback") or {}).get("blockReason"):
            self.finished = True
            self._reply.filtered(blocked)
        for candidate in (chunk.get("candidates") or ())[:1]:
            for part in (candidate.get("content") or {}).get("parts") or ():
                self._part(part)
            self._about(candidate)
        if usage := chunk.get("usageMetadata"):
            self._usage = usage

    def close(self) -> None:
        reply = self._reply
        if self._usage:
            prompt, tools, answer, thoughts, cached = (
                self._usage.get(f"{name}TokenCount") or 0
                for name in ("prompt", "toolUsePrompt", "candidates", "thoughts", "cachedContent")
            )
            reply.usage = usage_of(
                *(prompt + tools, answer + thoughts, cached, 0, thoughts),
                tier=tier_named(self._usage.get("serviceTier") or self._usage.get("trafficType")),
                **by_modality("input_{}_tokens", self._usage.get("promptTokensDetails")),
                **by_modality("cache_{}_read_tokens", self._usage.get("cacheTokensDetails")),
                **by_modality("output_{}_tokens", self._usage.get("candidatesTokensDetails")),
            )
        if queries := self._grounding.get("webSearchQueries"):
            reply.end()
            reply.report(ServerToolCall, "web_search", {"queries": queries}, "web_search")
            reply.report(ServerToolResult, self._grounding, "web_search")
        for found in self._grounding.get("groundingChunks") or ():
            for source in found.values():
                reply.report(Citation, source.get("uri"), source.get("title"), source.get("text"), found)

    def _part(self, part: JsonObject) -> None:
        reply = self._reply
        echo: JsonObject = {"thoughtSignature": signature} if (signature := part.get("thoughtSignature")) else {}
        if call := part.get("functionCall"):
            self._calls += 1
            echo |= {"id": call["id"]} if call.get("id") else {}
            reply.tool_call(0, call.get("id") or "", call["name"], with_digits(call.get("args") or ""), echo)
            reply.end(0)
        elif inline := part.get("inlineData"):
            reply.add(generated(inline["data"], inline["mimeType"], echo or None))
        elif "text" in part or part.keys() <= {"thought", "thoughtSignature"}:
            (reply.thinking if part.get("thought") else reply.text)(part.get("text") or "", echo)
            if echo:  # A signed part may not be merged with what follows it.
                reply.end()
        else:
            reply.add(Opaque(part))
            if call := part.get("executableCode") or part.get("toolCall"):
                reply.report(ServerToolCall, call.get("toolType", "code_execution").lower(), call, call.get("id", ""))
            elif result := part.get("codeExecutionResult") or part.get("toolResponse"):
                reply.report(ServerToolResult, result, result.get("id", ""))
            else:
                reply.report(Raw, part)

    def _about(self, candidate: JsonObject) -> None:
        self._grounding |= candidate.get("groundingMetadata") or {}
        if scored := candidate.get("logprobsResult"):
            self._reply.logprobs += _logprobs(scored)
        recited = candidate.get("citationMetadata") or {}
        for source in recited.get("citationSources") or recited.get("citations") or ():
            self._reply.report(Citation, source.get("uri"), source.get("title"), None, source)
        if (reason := candidate.get("finishReason")) in (None, "", "FINISH_REASON_UNSPECIFIED"):
            return
        self.finished = True
        if reason == "CONTINUATION" and (token := candidate.get("continuationToken")):
            self._reply.continuation = {"continuationToken": token}
        elif reason in ("MAX_TOKENS", "CONTINUATION"):
            self._reply.finish_reason = "length"
        elif re.search(_FILTERED, reason):
            self._reply.filtered(reason)
        elif reason != "STOP" and not self._calls:
            self._reply.finish_reason = "incomplete"


def _logprobs(scored: JsonObject) -> Iterator[TokenLogprob]:
    """Google leaves out a field that is zero or empty."""
    tops = iter(scored.get("topCandidates") or ())
    for chosen in scored.get("chosenCandidates") or ():
        top: JsonObject = next(tops, {})
        others = {other.get("token", ""): other.get("logProbability", 0.0) for other in top.get("candidates") or ()}
        yield TokenLogprob(chosen.get("token", ""), chosen.get("logProbability", 0.0), others)


def _takes(media: Media) -> bool:
    known = not media.media_type or re.match(r"(image|audio|video)/|application/pdf", media.media_type)
    return bool(known or (media.url and media.media_type.startswith("text/"))) and not media.uri.startswith("s3:")


class Gemini:
    framer, decoder = ServerSentEvents, GeminiDecoder
    headers: ClassVar[Mapping[str, str]] = {}
    abilities = Abilities(_takes, media_in_replies=True)

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._traits = endpoint, endpoint.traits

    def output_mode(self, schema: Schema, with_tools: bool) -> OutputMode:
        if with_tools and not self._traits.combines_tools:
            return "tool"
        if is_recursive(schema.json):  # Its schema mode unrolls only some cycles, and only so far.
            return "prompt" if with_tools else "json_mode"
        return "native"

    def path(self, stream: bool) -> str:
        return google_path(self._endpoint, "streamGenerateContent?alt=sse" if stream else "generateContent")

    def encode(self, request: Request) -> JsonObject:
        settings = request.settings
        config = renamed(
            settings,
            temperature="temperature",
            top_p="topP",
            seed="seed",
            stop="stopSequences",
            max_tokens="maxOutputTokens",
        )
        if reasoning := reasoning_in(settings):
            config["thinkingConfig"] = self._thinking(reasoning)
        if settings.get("logprobs"):
            config |= {"responseLogprobs": True} | renamed({"top": alternatives_asked(settings)}, top="logprobs")
        if request.output or request.json_mode:
            config["responseMimeType"] = "application/json"
        if request.output:
            config["responseJsonSchema"] = rewritten(request.output, GEMINI)
        body: JsonObject = {"generationConfig": config, **self._tools(request)}
        if system := system_text(request.messages):
            body["systemInstruction"] = {"parts": [{"text": system}]}
        body["contents"] = self._contents(request.messages)
        return body

    def _thinking(self, reasoning: Reasoning) -> JsonObject:
        traits, config = self._traits, {"includeThoughts": reasoning.on}
        by = traits.thinking_by or "either"
        if reasoning.is_plain_yes and by == "budget":
            return config | {"thinkingBudget": -1}
        if reasoning.is_plain_yes and (not traits.efforts or "medium" in traits.efforts):
            return config
        if by == "budget" or (by == "either" and reasoning.on and reasoning.given is int):
            return config | {"thinkingBudget": max(reasoning.budget, traits.least_budget)}
        return config | {"thinkingLevel": reasoning.among(traits.efforts or LEVELS).upper()}

    def _tools(self, request: Request) -> JsonObject:
        tools = server_tools(request, _SERVER_TOOLS, self._endpoint)
        config: JsonObject = {}
        if request.tools:
            if tools and self._traits.combines_tools and self._endpoint.prefix != "vertex":
                config["includeServerSideToolInvocations"] = True
            declarations = [
                {
                    "name": tool.name,
                    "description": tool.description,
                    "parametersJsonSchema": rewritten(tool, GEMINI, tool_schema(tool, self._traits)),
                }
                for tool in request.tools
            ]
            tools.insert(0, {"functionDeclarations": declarations})
            if choice := request.settings.get("tool_choice"):
                mode = {"auto": "AUTO", "none": "NONE", "required": "ANY"}.get(choice)
                config["functionCallingConfig"] = (
                    {"mode": mode} if mode else {"mode": "ANY", "allowedFunctionNames": [choice]}
                )
        return {name: value for name, value in (("tools", tools), ("toolConfig", config)) if value}

    def _contents(self, messages: Sequence[Message]) -> list[JsonObject]:
        contents: list[JsonObject] = []
        calls, last_role = answered_calls(messages), ""
        for message in messages:
            if message.role == "system":
                continue
            if message.role == "tool":
                parts = [_response(message, calls.get(message.tool_call_id) or ToolCall("", "unknown"))]
            else:
                parts = [encoded for part in message.parts if (encoded := _part(part))]
                first_call = next((part for part in parts if "functionCall" in part), None)
                if first_call and self._traits.combines_tools:
                    first_call.setdefault("thoughtSignature", _UNSIGNED)
            if message.role == last_role:  # All results of a round must be in one content.
                contents[-1]["parts"] += parts
            else:
                contents.append({"role": "model" if message.role == "assistant" else "user", "parts": parts})
            last_role = message.role
        return contents


def _own_id(call: ToolCall) -> JsonObject:
    """Only an id that Gemini gave goes back to it."""
    return {"id": call.echo["id"]} if call.echo and "id" in call.echo else {}


def _response(message: Message, call: ToolCall) -> JsonObject:
    response = {"error" if message.is_error else "output": message.text}
    return {"functionResponse": {"name": call.name, "response": response, **_own_id(call)}}


def _part(part: Part) -> JsonObject | None:
    signed: dict[str, Any] = {key: value for key, value in (part.echo or {}).items() if key != "id"}
    match part:
        case Text(text) if text or signed:
            return {"text": text, **signed}
        case Thinking(text) if signed:
            return {"text": text, "thought": True, **signed}
        case ToolCall(_, name, arguments):
            return {"functionCall": {"name": name, "args": arguments, **_own_id(part)}, **signed}
        case Opaque(echo):
            return dict(echo)
        case Media(url=None):
            return {"inlineData": {"mimeType": part.media_type, "data": part.base64}, **signed}
        case Media():
            return {"fileData": {"fileUri": part.url, **({"mimeType": part.media_type} if part.media_type else {})}}
    return None
