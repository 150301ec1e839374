"""One request's run. Its progress goes to the host, and its pauses become forms for the host's user."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import TypeAdapter
from pydantic.alias_generators import to_snake

from aiservice.core.errors import Paused
from aiservice.core.events import Custom, Narration, ToolProgress
from aiservice.core.jsontext import JsonObject, as_text, mend_surrogates
from aiservice.core.pauses import PauseRequest
from aiservice.core.result import Result
from aiservice.runtime.call import Call
from aiservice.runtime.execute import execute
from aiservice.runtime.stream import Run
from aiservice.serve.access import Binding, approvals
from aiservice.serve.callers import Caller, Refused
from aiservice.serve.endpoints import ServedCallable
from aiservice.serve.mcp.content import text_result
from aiservice.serve.mcp.forms import FormReader, answer_of, form_of


class OpenForm(NamedTuple):
    id: str
    reading: FormReader


_NUDGE = 0.001  # A message alone must move the progress too, but not past what a tool will report next.
_STATE = TypeAdapter(tuple[str, dict[str, OpenForm]])
"""A run's id, and what each form asks. It needs no seal, as the binding checks every answer."""


@dataclass
class McpExchange:
    context: ServerRequestContext[Any, Any]
    params: Any
    binding: Binding
    caller: Caller
    present: Callable[[ServedCallable, Result[Any]], Any]

    async def start(self, endpoint: ServedCallable, arguments: JsonObject) -> Any:
        if self.params.request_state is not None:
            return await self._go_on()
        return await self._finish(endpoint, endpoint.prepare(self.caller, arguments), is_own=True)

    async def take_up(self, run_id: str) -> Any:
        """A run that was left waiting: the caller's own or, for an approver, anybody's."""
        if self.params.request_state is not None:
            return await self._go_on()
        for owner, run in await self.binding.waiting(self.caller):
            if run.run_id == run_id and owner != self.caller.scope:
                return await self._ask(run_id, run.requests, f" for {owner}")
        return await self._resume(run_id, {}, {})

    async def _go_on(self) -> Any:
        try:
            run_id, asked = _STATE.validate_json(self.params.request_state)
        except ValueError:
            raise Refused(404, "The requestState is not one of this server's.") from None
        return await self._resume(run_id, asked, self.params.input_responses or {})

    async def _resume(self, run_id: str, asked: dict[str, OpenForm], responses: dict[str, Any]) -> Any:
        answers = {}
        for key, (id, reading) in asked.items():
            if not isinstance(response := responses.get(key), types.ElicitResult):
                continue  # It is asked again.
            if response.action == "cancel":
                raise Refused(409, f"The user closed the form. The run {run_id!r} is still waiting.")
            if response.action == "decline" and reading != "approval":
                await self.binding.forget(self.caller, run_id)
                raise Refused(409, "The user declined to answer, so the call has ended unfinished.")
            answers[id] = answer_of(reading, response)
        resumed = await self.binding.resume(self.caller, run_id, answers)
        if resumed.call is None:
            return text_result("The answer is stored. The run goes on when its owner takes it up.")
        return await self._finish(resumed.endpoint, resumed.call, resumed.is_own)

    async def _finish(self, endpoint: ServedCallable, call: Call[Any], is_own: bool) -> Any:
        try:
            wants_progress = is_own and "progress_token" in (self.context.meta or {})
            result = await (self._reporting(endpoint, call) if wants_progress else execute(call))
        except Paused as paused:
            if is_own:
                return await self._ask(paused.run_id, paused.requests)
        except Refused:
            if is_own:
                raise
        else:
            if is_own:
                return self.present(endpoint, result)
        return text_result("The answer is stored, and the run has gone on. Its outcome is for its owner to see.")

    async def _reporting(self, endpoint: ServedCallable, call: Call[Any]) -> Result[Any]:
        last, total = float("-inf"), None
        async with Run(call) as run:
            async for event in run:
                match event:
                    case Narration(text) if endpoint.answers_in_text and event.path == endpoint.own_path(call):
                        last = max(last + _NUDGE, 0)
                        await self.context.session.report_progress(last, total, text)
                    case Custom("progress", data) | ToolProgress(_, data) if (done := _done(data)) > last:
                        last = done  # The protocol wants it to grow.
                        total = data["total"] if isinstance(data.get("total"), int | float) else None
                        message = mend_surrogates(as_text(data.get("message") or "")) or None
                        await self.context.session.report_progress(done, total, message)
            return await run

    async def _ask(self, run_id: str, requests: list[PauseRequest], whose: str = "") -> Any:
        session, is_modern = self.context.session, self.context.protocol_version in MODERN_PROTOCOL_VERSIONS
        able = session.client_capabilities and session.client_capabilities.elicitation
        can_show = able and (able.form is not None or able.url is None) and (is_modern or session.can_send_request)
        asked, forms = {}, {}
        for request in requests if can_show else ():
            if request.question is not None or self.caller.is_approver:
                key = to_snake(str((request.answer_schema or {}).get("title", request.id)))
                key = request.id if key in asked else key
                reading, forms[key] = form_of(request, whose)
                asked[key] = OpenForm(request.id, reading)
        if not asked:
            waits = [f"an approver to allow {each.tool}, which has not run" for each in approvals(requests)]
            waits += [f"an answer to {each.question!r}" for each in requests if each.question is not None]
            hint = "" if can_show else " This host shows no forms (elicitation)."
            raise Refused(409, f"The run {run_id!r} waits for {' and '.join(waits)}.{hint}")
        early, self.params.input_responses = self.params.input_responses or {}, None
        if self.params.request_state is None and asked.keys() <= early.keys():  # The host knew what would be asked.
            return await self._resume(run_id, asked, early)
        if is_modern:
            return types.InputRequiredResult(
                input_requests={key: types.ElicitRequest(params=form) for key, form in forms.items()},
                request_state=_STATE.dump_json((run_id, asked)).decode(),
            )
        responses = {
            key: await session.elicit_form(form.message, form.requested_schema, self.context.request_id)
            for key, form in forms.items()
        }
        return await self._resume(run_id, asked, responses)


def _done(data: object) -> float:
    """How far a tool says that it has come. All else that it reports stays here."""
    match data:
        case {"progress": int() | float() as done}:
            return done
    return float("-inf")
