"""One model call, between its `step_start` and `step_end`."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from aiservice.core.batch_api import IN_BATCH, SendInBatch
from aiservice.core.ceilings import ceilings
from aiservice.core.errors import DefinitionError, GuardrailError, ProviderError
from aiservice.core.events import Event, Origin, Retry, StepEnd, StepStart, UsageEvent
from aiservice.core.jsontext import as_text
from aiservice.core.messages import Message, written_arguments
from aiservice.core.model import DRY_RUN, ModelReply, Request
from aiservice.core.reply import Reply
from aiservice.core.result import Span
from aiservice.core.threads import within
from aiservice.core.tokens import estimate_tokens, tokens_in
from aiservice.core.usage import NO_USAGE, UNKNOWN_USAGE, Usage
from aiservice.runtime.context import RunContext
from aiservice.runtime.interceptors import chained
from aiservice.runtime.values import digest


class AskAgain(GuardrailError):
    """An interceptor has kept the reply to itself, and wants another step."""

    def __init__(self, message: str, attempt: int = 1) -> None:
        super().__init__(message)
        self.attempt = attempt


async def take_step(run: RunContext, request: Request, recover: Callable[[ProviderError], bool]) -> ModelReply | None:
    """None if the step is to be taken again, because `recover` or an interceptor says so."""
    name = request.provider.name
    origin = run.events.origin = Origin(run.id, run.path, run.origin.step + 1, {**run.meta, "model": name})
    exchange = _ProviderCall(run, run.span.begin("model", name))
    run.events.emit([StepStart(origin=origin)])
    finish_reason = "error"
    try:
        reply = await chained(run.interceptors, "around_model", exchange.send)(request)
        if isinstance(reply, str):
            reply = ModelReply(Message.assistant(reply))
        if not isinstance(reply, ModelReply):
            raise DefinitionError(
                f"around_model returned a {type(reply).__name__}. Return what proceed() gave, or text."
            )
        if not exchange.shown:
            reply = show(run, reply, "whole")
        finish_reason = reply.finish_reason
        return reply
    except (ProviderError, AskAgain) as error:
        if isinstance(error, ProviderError) and (exchange.shown or not recover(error)):
            raise
        run.events.emit([Retry(error, error.attempt if isinstance(error, AskAgain) else 1, origin=origin)])
        return None
    finally:
        exchange.span.end(failed=finish_reason == "error")
        run.events.emit([StepEnd(finish_reason, origin=origin)])


def show(run: RunContext, whole: ModelReply, label: str) -> ModelReply:
    """Give readers a reply that was not streamed to them as it came."""
    reply = Reply(run.origin, label, splits_thinking=False)
    reply.text(whole.message.text)
    for number, call in enumerate(whole.message.tool_calls):
        reply.tool_call(number, call.id, call.name, written_arguments(call))
    reply.close()
    run.events.emit([*reply.events, *whole.events])
    calls_tools = whole.finish_reason == "stop" and whole.message.tool_calls
    return replace(whole, finish_reason="tool_calls") if calls_tools else whole


class _ProviderCall:
    """The provider's side of a step. An interceptor may use it several times, or never."""

    def __init__(self, run: RunContext, span: Span) -> None:
        self._run, self.span = run, span
        self.shown = False
        self._sent = 0

    async def send(self, request: Request) -> ModelReply:
        run, provider = self._run, request.provider
        reply = Reply(run.origin, f"{self._sent}." if self._sent else "")
        held: list[Event] = []
        self._sent += 1
        if look := DRY_RUN.get():
            look(request)
        if send := IN_BATCH.get():
            request = _in_batch(run, request, send)

        def pass_on() -> None:
            batch, reply.events = reply.events, []
            if request.held_back:
                held.extend(
                    event for event in batch if event.group in ("action", "content") and event.type != "refusal"
                )
                batch = [event for event in batch if isinstance(event, Retry | UsageEvent)]
            else:
                self.shown = self.shown or reply.begun
            if batch:
                run.events.emit(batch)

        async def publish() -> None:
            pass_on()
            await run.events.pace()

        answered = was_cut_off = False
        too_long = partial(ceilings.passed, "model_call_seconds", f"The time of a call to {provider.name}")
        try:
            async with within(None if request.in_batch else ceilings.model_call_seconds, too_long):
                await provider.complete(request, reply, publish)
            answered = True
        except BaseException as error:
            was_cut_off = reply.begun or (reply.is_sent and not isinstance(error, ProviderError))
            raise
        finally:
            has_counts = reply.usage is not None and not (was_cut_off and not reply.finish_reason)
            message = reply.close()
            told = reply.usage if has_counts or not (answered or was_cut_off) else _estimated(request, reply, message)
            usage = told.priced(provider.tariff, **_fees(reply)) if told else NO_USAGE
            if told:
                reply.events.append(UsageEvent(usage, origin=reply.origin))
            if answered and not has_counts:  # Such a provider's calls cannot be held to a limit.
                usage = UNKNOWN_USAGE
            run.count(usage)
            request.spent.append(usage)
            request.received.append(reply.raw)
            self.span.usage += usage
            pass_on()
            if run.journal and run.journal.log and (answered or reply.is_sent):
                run.journal.log.put_request(run, request)
        return ModelReply(message, reply.finish_reason, usage, reply.raw, held, logprobs=reply.logprobs or None)


def _in_batch(run: RunContext, request: Request, send: SendInBatch) -> Request:
    if any(step.is_unrepeatable for step in run.step.lineage()):  # A stop during the wait would fail its item.
        return request
    if not getattr(request.provider, "has_batch_api", False):
        _warn_of_full_price(request.provider.name)
        return request
    # A judge's call has no stored step. It is known by its arguments, as its prompt may have the time in it.
    is_first = run.call.runnable and not any(message.role == "assistant" for message in request.messages)
    step = request.step or (digest([run.path, run.call.arguments]) if is_first else "")
    return replace(request, in_batch=send, step=step)


@cache
def _warn_of_full_price(model: str) -> None:
    logging.getLogger("aiservice").warning(
        "%s has no batch API here, so it is called at once, at its full price.", model
    )


def _fees(reply: Reply) -> dict[str, int]:
    """What the vendor's own tools cost is known only for the calls that it has counted."""
    return {"unpriced": 1} if reply.server_calls > reply.counted_server_calls else {}


def _estimated(request: Request, reply: Reply, said: Message) -> Usage:
    """Some providers count the prompt as they begin, and the reply only at its end."""
    schemas = [*request.tools, *filter(None, [request.output])]
    asked = tokens_in(request.messages) + sum(
        estimate_tokens(each.name + each.description + as_text(each.json)) for each in schemas
    )
    known = reply.usage or NO_USAGE
    written = max(known.output_tokens, tokens_in([said]) if said.parts else 0)
    return replace(known, input_tokens=known.input_tokens or asked, output_tokens=written, bills=(), is_estimated=True)
