"""Spans and metrics under OpenTelemetry's GenAI conventions."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from aiservice.chat.intercepted import RunRequest
from aiservice.core.errors import Cancelled, DefinitionError, Paused, require_extra
from aiservice.core.jsontext import as_text
from aiservice.core.messages import Message, Text, Thinking, ToolCall
from aiservice.core.model import ModelReply, Request
from aiservice.core.usage import NO_USAGE, Usage
from aiservice.runtime.context import this_run
from aiservice.runtime.current import current_run
from aiservice.runtime.interceptors import EVERYWHERE, Proceed

_PROVIDERS = {
    "openai-responses": "openai",
    "gemini": "gcp.gemini",
    "vertex": "gcp.vertex_ai",
    "bedrock": "aws.bedrock",
    "azure": "azure.ai.openai",
    "xai": "x_ai",
    "mistral": "mistral_ai",
}
_RESPONSE_FIELDS = {"id": "id", "responseId": "id", "model": "model", "modelVersion": "model"}
_SECONDS = [0.01 * 2**power for power in range(14)]
_TOKENS = [4**power for power in range(14)]


class OpenTelemetry:
    """An interceptor that makes spans and metrics of runs, model calls and tool calls, nested ones included.

    It records no text unless `content` is true. The providers are by default OpenTelemetry's global ones.
    """

    reaches_nested_runs = True
    outermost = True
    """So that a run's span holds its guardrails, and ends with the error of its limits."""

    def __init__(self, *, tracer_provider: Any = None, meter_provider: Any = None, content: bool = False) -> None:
        require_extra("otel", "Tracing", "opentelemetry.trace")
        from opentelemetry import metrics, trace

        self._trace, self._content = trace, content
        self._tracer = trace.get_tracer("aiservice", tracer_provider=tracer_provider)
        histogram = metrics.get_meter("aiservice", meter_provider=meter_provider).create_histogram
        self._seconds = histogram("gen_ai.client.operation.duration", "s", explicit_bucket_boundaries_advisory=_SECONDS)
        self._tokens = histogram("gen_ai.client.token.usage", "{token}", explicit_bucket_boundaries_advisory=_TOKENS)

    def instrument(self) -> None:
        """Trace every call in this process, in place of any tracer that did."""
        EVERYWHERE[:] = [*(each for each in EVERYWHERE if not isinstance(each, OpenTelemetry)), self]

    def uninstrument(self) -> None:
        """Undo `instrument`."""
        EVERYWHERE[:] = [each for each in EVERYWHERE if each is not self]

    def _shows_content(self) -> bool:
        """Never in a run whose events are kept from those around it, such as that of a guardrail's judge."""
        return self._content and not current_run().is_hidden

    async def around_run(self, request: RunRequest, proceed: Proceed) -> Any:
        """An `invoke_agent` span or, for a workflow, an `invoke_workflow` span."""
        run, runnable = current_run(), this_run().call.runnable
        kind = "workflow" if runnable and runnable.stores_its_value else "agent"
        about = {f"gen_ai.{kind}.name": request.name, "aiservice.run_id": request.run_id}
        with self._span(f"invoke_{kind}", request.name, about) as span:
            run.notes[self] = span
            try:
                return await proceed(request)
            finally:
                _set_cost(span, run.usage)

    async def around_model(self, request: Request, proceed: Proceed) -> Any:
        """A `chat` span, and the metrics of time and tokens."""
        vendor, _, model = request.provider.name.partition(":")
        labels = {"gen_ai.provider.name": _PROVIDERS.get(vendor, vendor), "gen_ai.request.model": model or vendor}
        settings: dict[str, Any] = {
            f"gen_ai.request.{name}": request.settings.get(name)
            for name in ("temperature", "top_p", "max_tokens", "seed")
        }
        if stop := request.settings.get("stop"):
            settings["gen_ai.request.stop_sequences"] = [stop] if isinstance(stop, str) else list(stop)
        if request.output or request.json_mode:
            settings["gen_ai.output.type"] = "json"
        current_run().notes[self].set_attributes(labels)
        content, began = self._shows_content(), time.perf_counter()
        with self._span("chat", model or vendor, labels | settings) as span:
            labels["gen_ai.operation.name"] = "chat"
            if content:
                span.set_attribute("gen_ai.input.messages", as_text([_message(each) for each in request.messages]))
            try:
                reply = await proceed(request)
            except BaseException as error:
                labels["error.type"] = type(error).__name__
                raise
            finally:
                self._seconds.record(time.perf_counter() - began, labels)
                self._count(span, request, labels)
                span.set_attributes(_named_in(request.received[-1]) if request.received else {})
            if isinstance(reply, ModelReply):
                span.set_attribute("gen_ai.response.finish_reasons", [reply.finish_reason])
                if content:
                    span.set_attribute(
                        "gen_ai.output.messages",
                        as_text([_message(reply.message) | {"finish_reason": reply.finish_reason}]),
                    )
            return reply

    def _count(self, span: Any, request: Request, labels: dict[str, str]) -> None:
        usage = sum(request.spent, NO_USAGE)
        if not usage.total_tokens:
            return
        _set_cost(span, usage)
        counts = {
            "input": usage.input_tokens,
            "output": usage.output_tokens,
            "cache_read.input": usage.cached_tokens,
            "cache_creation.input": usage.cache_write_tokens,
            "reasoning.output": usage.reasoning_tokens,
        }
        span.set_attributes({f"gen_ai.usage.{name}_tokens": count for name, count in counts.items() if count})
        for kind in ("input", "output"):
            self._tokens.record(counts[kind], labels | {"gen_ai.token.type": kind})

    async def around_tool(self, call: ToolCall, proceed: Proceed) -> Any:
        """An `execute_tool` span."""
        about = {"gen_ai.tool.name": call.name, "gen_ai.tool.call.id": call.id, "gen_ai.tool.type": "function"}
        with self._span("execute_tool", call.name, about) as span:
            result = await proceed(call)
            if self._shows_content():
                told = result.text if isinstance(result, Message) else as_text(result)
                span.set_attributes(
                    {"gen_ai.tool.call.arguments": as_text(call.arguments), "gen_ai.tool.call.result": told}
                )
            return result

    @contextmanager
    def _span(self, operation: str, name: str, attributes: dict[str, Any]) -> Iterator[Any]:
        trace = self._trace
        with self._tracer.start_as_current_span(
            f"{operation} {name}",
            kind=trace.SpanKind.CLIENT if operation == "chat" else trace.SpanKind.INTERNAL,
            attributes={
                "gen_ai.operation.name": operation,
                **_of_the_call(),
                **{key: value for key, value in attributes.items() if value is not None},
            },
            record_exception=False,  # Its message may quote the prompt or the reply.
            set_status_on_exception=False,
        ) as span:
            try:
                yield span
            except (Paused, Cancelled, asyncio.CancelledError) as ending:
                span.set_attribute("aiservice.outcome", "paused" if isinstance(ending, Paused) else "cancelled")
                raise
            except BaseException as error:
                span.set_attribute("error.type", type(error).__name__)
                span.set_status(trace.StatusCode.ERROR)
                raise


def _of_the_call() -> dict[str, Any]:
    """Whose it is. Every span of a run has these."""
    runs, options = this_run().lineage(), this_run().call.options
    sessions = (run.call.runnable.memory_id_in(run.call.arguments) for run in runs if run.call.runnable)
    named = {"aiservice.scope": options.scope, "gen_ai.conversation.id": next(filter(None, sessions), "")}
    limits = vars(options.limits) if options.limits else {}
    return (
        {name: as_text(value) for name, value in named.items() if value}
        | {f"aiservice.tags.{name}": value for name, value in options.tags.items()}
        | {f"aiservice.limits.{name}": value for name, value in limits.items() if value is not None}
    )


def _set_cost(span: Any, usage: Usage) -> None:
    with suppress(DefinitionError):  # The `prices` extra is not installed.
        if span.is_recording() and usage.total_tokens and (cost := usage.cost) is not None:
            span.set_attribute("aiservice.cost", cost)


def _named_in(raw: Any) -> dict[str, str]:
    """The id and the model that a provider gave its response, in its body or in the first chunk that has them."""
    raw, found = raw() if callable(raw) else raw, {}
    for chunk in reversed(raw[:3] if isinstance(raw, list) else [raw]):
        for body in [chunk, chunk.get("message"), chunk.get("response")] if isinstance(chunk, dict) else ():
            for name, attribute in _RESPONSE_FIELDS.items():
                if isinstance(body, dict) and (value := body.get(name)) and isinstance(value, str):
                    found[f"gen_ai.response.{attribute}"] = value
    return found


def _message(message: Message) -> dict[str, Any]:
    if message.role == "tool":
        return {
            "role": "tool",
            "parts": [{"type": "tool_call_response", "id": message.tool_call_id, "response": message.text}],
        }
    parts: list[dict[str, Any]] = []
    for part in message.parts:
        if isinstance(part, Text | Thinking):
            parts.append({"type": "text" if isinstance(part, Text) else "reasoning", "content": part.text})
        elif isinstance(part, ToolCall):
            parts.append({"type": "tool_call", "id": part.id, "name": part.name, "arguments": part.arguments})
        else:
            parts.append({"type": part.type})
    return {"role": message.role, "parts": parts}
