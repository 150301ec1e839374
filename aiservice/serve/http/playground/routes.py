"""The routes under `/playground/api`. They change with the page, and are no part of the OpenAPI document."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any, TypeAlias

from pydantic import BaseModel, Field, PydanticUserError, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from starlette.requests import Request
from starlette.responses import Response

from aiservice.core.errors import AuthError
from aiservice.core.jsontext import JsonObject
from aiservice.core.store import cursor_of
from aiservice.output.decision import is_decision, without_decision
from aiservice.runtime.call import Launch
from aiservice.runtime.runlog.launching import launch
from aiservice.runtime.runlog.listing import ListedRun, StoredRuns
from aiservice.serve.access import Binding
from aiservice.serve.callers import Caller, Refused, public_error
from aiservice.serve.conversations import CallersConversations
from aiservice.serve.endpoints import ServedCallable
from aiservice.serve.http.bodies import AnswersBody, RunBody
from aiservice.serve.http.openapi import title_of
from aiservice.serve.http.playground.evals import EvalFolder, EvalFolders, folder_for
from aiservice.serve.http.playground.runs import CallersRun
from aiservice.serve.http.playground.search import RunFilter, search, start_of_input
from aiservice.serve.http.requests import body_of
from aiservice.serve.http.stored import RunRoutes, go_on, send_off, telling_why
from aiservice.serve.http.wire import json_response
from aiservice.stores import InProcessStore

Handler: TypeAlias = Callable[[Request, Caller], Awaitable[Response]]


class _SendBody(BaseModel, extra="forbid", defer_build=True):
    method: str
    arguments: JsonObject
    run_id: str = Field(min_length=1, max_length=200)
    turn_id: str | None = Field(None, min_length=1, max_length=200)
    """If the conversation has this turn, the call takes its place, and all later ones go."""
    keeps_steps: bool = True
    """Without them no other process can take it over, but its steps may give values that cannot be stored."""


class _AgainBody(RunBody):
    model: str = ""


class _CaseBody(RunBody):
    expected: Any


class _ReportBody(BaseModel, extra="forbid", defer_build=True):
    file: str


class _ComparisonBody(BaseModel, extra="forbid", defer_build=True):
    old: str
    new: str


class PlaygroundRoutes:
    def __init__(
        self, binding: Binding, runs: RunRoutes, reveal: Collection[str], options: JsonObject, evals: EvalFolders
    ) -> None:
        self._binding, self._runs, self._reveal, self._options, self._evals = binding, runs, reveal, options, evals

    def handlers(self) -> dict[str, Handler]:
        reading = self.about, self.runs, self.run, self.requests, self.reports, self.report, self.comparison
        writing = self.send, self.answer, self.again, self.case
        return {f"/playground/api/{handler.__name__}": handler for handler in (*reading, *writing)}

    async def about(self, request: Request, caller: Caller) -> Response:
        return json_response(
            {
                "title": title_of(self._binding),
                "caller": caller.name,
                "scope": caller.scope,
                "is_approver": caller.is_approver,
                "reveal": sorted(self._reveal),
                "models": self._binding.models.names,
                "takes_any_model": self._binding.models.takes_any,
                "has_evals": await folder_for(self._evals, request) is not None,
                "methods": [self._method(each, caller) for each in self._binding.endpoints.values()],
            }
        )

    def _method(self, endpoint: ServedCallable, caller: Caller) -> JsonObject:
        flow, runnable = getattr(endpoint.runnable, "flow", endpoint.runnable), endpoint.runnable
        message = endpoint.message_parameter
        return {
            "name": endpoint.name,
            "description": endpoint.description,
            "schema": (schema := endpoint.schema_without(frozenset(caller.trusted))),
            "expected": _expected_schema(endpoint),
            "is_decision": is_decision(endpoint.returns),
            "answers_in_text": endpoint.answers_in_text,
            "narrates": endpoint.narrates,
            "message": message if message in schema.get("properties", ()) else None,
            "has_memory": bool(endpoint.plan and endpoint.plan.memory),
            "memory_id": endpoint.memory_id if endpoint.memory_id in schema.get("properties", ()) else None,
            "edges": getattr(flow, "edges", None) if "trace" in self._reveal else None,
            "outlasts_restart": not isinstance(runnable.storage.store, InProcessStore),
        }

    async def send(self, request: Request, caller: Caller) -> Response:
        body = await body_of(request, _SendBody)
        endpoint, options = self._binding.endpoint(body.method), {**self._options, "launch": Launch(is_followed=True)}
        run_id = body.run_id if body.keeps_steps else None
        call = endpoint.prepare(caller, body.arguments, run_id=run_id, turn_id=body.turn_id, **options)
        if body.turn_id and endpoint.plan and endpoint.plan.memory:
            conversations = CallersConversations(self._binding, endpoint.name, caller, self._reveal)
            log = conversations.get(endpoint.runnable.memory_id_in(call.arguments)).log
            if (position := await log.position_of(body.turn_id)) is not None:
                with telling_why():
                    await log.refuse_if_waiting(position)
        if body.keeps_steps:
            await send_off(endpoint, call, caller, is_new=False)
        else:
            call.id = body.run_id
            await launch(call, caller.resources.pop_all())
        return json_response({}, 202)

    async def answer(self, request: Request, caller: Caller) -> Response:
        """As `/runs/resume`, but any run goes on in the background, so that no reload cancels it."""
        body = await body_of(request, AnswersBody)
        resumed = await self._binding.resume(caller, body.run_id, body.answers, in_background=True)
        if (call := resumed.call) and call.options.launch:
            await go_on(resumed.endpoint, call, caller if resumed.is_own else None)
        elif call:
            call.options = call.options._replace(launch=Launch(is_followed=True))
            try:
                await launch(call, caller.resources.pop_all() if resumed.is_own else None)
            except Exception as error:
                raise error if resumed.is_own else public_error(error) from None  # Its cause is its owner's.
        return json_response({}, 202)

    async def runs(self, request: Request, caller: Caller) -> Response:
        wanted = await body_of(request, RunFilter)
        if wanted.tag and "trace" not in self._reveal:
            raise Refused(403, 'tag: tags are shown only with "trace" in reveal=.', AuthError)
        only = self._binding.endpoint(wanted.method).runnable if wanted.method else None
        # With its siblings, whose runs lie among its own, so that they count towards the stretch.
        runnables = [each.runnable for each in self._binding.endpoints.values()]
        among = [each for each in runnables if only is None or each.storage.name == only.storage.name]

        def keeps(run: ListedRun) -> bool:
            return (only is None or run.method == only.name) and self._runs.is_theirs(caller, run.method, run.memory_id)

        runs, place = await search(StoredRuns(among, caller.scope), wanted, keeps)
        return json_response({"runs": [self._heading(run, caller) for run in runs], "cursor": cursor_of(place)})

    def _heading(self, run: ListedRun, caller: Caller) -> JsonObject:
        endpoint = self._runs.endpoint(run.method)
        return self._runs.run_json(run) | {"method": endpoint.name, "input": start_of_input(endpoint, run, caller)}

    async def run(self, request: Request, caller: Caller) -> Response:
        body = await body_of(request, RunBody)
        run = await self._run(caller, body.run_id)
        with telling_why():
            listed = await self._runs.stored(caller).get(body.run_id)
        shown = self._heading(listed, caller)
        return json_response(shown | await run.details(listed.status, self._reveal))

    async def requests(self, request: Request, caller: Caller) -> Response:
        if "requests" not in self._reveal:
            raise Refused(403, 'Requests are shown only with "requests" in reveal=.', AuthError)
        with telling_why():
            found = await self._runs.find(caller, (await body_of(request, RunBody)).run_id)
        return json_response(await found.requests())

    async def again(self, request: Request, caller: Caller) -> Response:
        body = await body_of(request, _AgainBody)
        run = await self._run(caller, body.run_id)
        run = await self._run(caller, str(run.rerun_of)) if run.rerun_of else run
        with telling_why():
            model = self._binding.models.named(body.model) if body.model else None
        return json_response(
            {"run_id": await send_off(run.endpoint, await run.again(model, self._options), caller)}, 202
        )

    async def case(self, request: Request, caller: Caller) -> Response:
        """The expected value joins the run's feedback and, if the caller has a folder, the method's file of cases."""
        body = await body_of(request, _CaseBody)
        run, stored = await self._run(caller, body.run_id), self._runs.stored(caller)
        arguments, folder = await run.whole_arguments(), await folder_for(self._evals, request)
        if body.expected is None:
            raise Refused(422, "expected: give the value that the run should have given.")
        with telling_why():
            said = (await stored.get(body.run_id)).feedback
            expected = {"value": body.expected} if is_decision(run.endpoint.returns) else body.expected
            await stored.rate(body.run_id, said and said.score, said and said.comment, expected)
        arguments.pop(run.endpoint.memory_id or "", None)  # Or each eval would go on with that conversation.
        file = await folder.save_case(run.endpoint.name, arguments, body.expected) if folder else None
        return json_response({"file": file})

    async def reports(self, request: Request, caller: Caller) -> Response:
        return json_response(await (await self._folder(request)).reports())

    async def report(self, request: Request, caller: Caller) -> Response:
        body = await body_of(request, _ReportBody)
        with telling_why():
            return json_response(await (await self._folder(request)).report(body.file))

    async def comparison(self, request: Request, caller: Caller) -> Response:
        body = await body_of(request, _ComparisonBody)
        with telling_why():
            return json_response(await (await self._folder(request)).comparison(body.old, body.new))

    async def _folder(self, request: Request) -> EvalFolder:
        if (folder := await folder_for(self._evals, request)) is None:
            raise Refused(404, "You have no folder of evals here. That takes evals=.")
        return folder

    async def _run(self, caller: Caller, run_id: str) -> CallersRun:
        with telling_why():
            found = await self._runs.find(caller, run_id)
        return CallersRun(self._runs.endpoint(found.runnable.name), found, caller)


class _WithoutExcluded(GenerateJsonSchema):
    """A field that its type keeps from callers is left out with its default, unless no value is valid without it."""

    def field_is_present(self, field: Mapping[str, Any]) -> bool:
        return not (field.get("serialization_exclude") and field["schema"]["type"] == "default")


def _expected_schema(endpoint: ServedCallable) -> JsonObject:
    """That of a case's expected value. Of a decision, that is just the label."""
    try:
        return TypeAdapter(without_decision(endpoint.returns)).json_schema(schema_generator=_WithoutExcluded)
    except PydanticUserError:  # It can be written, but not read.
        return {}
