"""Targets as endpoints, and who may run, list and answer what. Every protocol is built on this."""

from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import unquote

from aiservice.core.errors import AuthError, Cancelled, DefinitionError, Paused, ResumeError, did_you_mean
from aiservice.core.ids import Scope
from aiservice.core.model import DRY_RUN
from aiservice.core.pauses import Approve, Deny, PausedRun, PauseRequest
from aiservice.core.store import Store, key_part, store_key
from aiservice.runtime.call import NO_OPTIONS, Call, Launch, Options
from aiservice.runtime.execute import execute
from aiservice.runtime.journal.storage import RunStorage
from aiservice.runtime.journal.stored_run import StoredRun
from aiservice.serve.callers import Caller, Refused
from aiservice.serve.endpoints import ServedCallable, endpoints_of
from aiservice.serve.models import OtherModels
from aiservice.stores import open_store

RERUN_TAG = "rerun_of"
"""A run that repeats another has that one's id as this tag."""


class Resumed(NamedTuple):
    endpoint: ServedCallable
    call: Call[Any] | None
    """None if the answers are stored, but only the owner has a secret that the run needs."""
    is_own: bool
    """If not, nothing of the run is the caller's to see but its approvals."""
    gates: Mapping[str, bool] = {}
    """The verdicts just given on what is no tool call, such as a flow's node."""


class Binding:
    def __init__(
        self,
        targets: object,
        *,
        injects: bool | Collection[str],
        store: Store | str | None = None,
        for_model: bool = False,
        models: OtherModels | None = None,
    ) -> None:
        """
        Args:
            targets: A service, a method, an agent, a flow, a workflow or a tool, or a list of them.
            injects: Whether there is a source of trusted arguments or, if they are known, their names.
            store: Where plain tools wait for approval. All else has a store of its own.
            for_model: A model writes the arguments, so they hold no memory id.
        """
        self.endpoints: dict[str, ServedCallable] = {}
        self.models = models or OtherModels()
        opened = open_store(store)
        for target in targets if isinstance(targets, list | tuple) else [targets]:
            for each in endpoints_of(target, opened, for_model):
                if (first := self.endpoints.setdefault(each.name, each)) is not each:
                    raise DefinitionError(
                        f"{first.runnable.where} and {each.runnable.where} would both be served as {each.name!r}. "
                        "Rename one, or serve them apart."
                    )
                if each.runnable.bound and (each.runnable.bound.scope or each.runnable.bound.run_id):
                    raise DefinitionError(
                        f"{each.runnable.where} has a scope or a run id from with_options(), which all callers would "
                        "share. Serve it without those: each caller is a scope."
                    )
                if injects is not True:
                    each.check_given(injects or ())
        if not (self.endpoints or for_model):  # An MCP server may have only resources.
            raise DefinitionError("There is nothing to serve. Give a service, an agent, a flow or a tool.")
        storages = [
            storage
            for each in self.endpoints.values()
            for storage in (each.runnable.storage, *each.runnable.storage.former)
        ]
        self._storages: list[RunStorage] = list({(id(each.store), each.name): each for each in storages}.values())

    def endpoint(self, name: str) -> ServedCallable:
        if name not in self.endpoints:
            raise Refused(404, f"Nothing is served as {name[:100]!r}. {did_you_mean(name[:100], self.endpoints)}")
        return self.endpoints[name]

    def for_chat(self) -> ServedCallable:
        """For a front end that talks to just one."""
        able = [each for each in self.endpoints.values() if each.message_parameter]
        for found in (able, [each for each in able if each.is_chat], [each for each in able if each.name == "chat"]):
            if len(found) == 1:
                return found[0]
        names = ", ".join(each.name for each in able)
        raise DefinitionError(f"Name one method of these: {names}." if able else "No method takes text to talk with.")

    async def owners(self) -> set[Scope]:
        """The scopes in which runs wait."""
        return {scope for storage in self._storages for scope in await _owners(storage)}

    async def waiting(self, caller: Caller) -> list[tuple[Scope, PausedRun]]:
        """With their owners: the caller's runs and, for an approver, just the approvals of all others."""
        found = []
        for storage in self._storages:
            others = await _approved_by(caller, storage)
            for scope in (caller.scope, *others):
                for run in await storage.waiting(storage.key("waiting", scope)):
                    answered = await StoredRun(storage, scope, run.run_id).answers()
                    run = replace(run, requests=[each for each in run.requests if each.id not in answered])
                    if scope != caller.scope:
                        run = replace(run, requests=approvals(run.requests), memory_id=None)
                    if (endpoint := self._endpoint_of(storage, run.method)) and (run.requests or scope == caller.scope):
                        found.append((scope, replace(run, method=endpoint.runnable.name)))
        return sorted(found, key=lambda each: each[1].created)

    async def resume(
        self, caller: Caller, run_id: str, answers: Mapping[str, Any], method: str = "", in_background: bool = False
    ) -> Resumed:
        """Store the answers. An approval's may also be JSON: `{"approved": ..., "reason" or "arguments": ...}`.

        With `in_background`, the call of a run that was started has a `Launch`.
        """
        endpoint, stored = await self._find(caller, run_id, answers)
        if method and method != endpoint.name:
            raise Refused(409, f"method: the run is a call of {endpoint.name}, not of {method[:100]}.", ResumeError)
        is_own, checked = stored.scope == caller.scope, {}
        for id, answer in answers.items():
            if (request := stored.asked.get(id)) is None or (request.question is not None and not is_own):
                raise Refused(422, f"answers: the run has no request {id[:100]!r} for you.", ResumeError)
            if request.question is None and is_own and not caller.is_approver:
                raise Refused(403, f"Only an approver may answer the approval of {request.tool}.", AuthError)
            checked[id] = _verdict(answer) if request.question is None else answer
        if not (is_own or checked):
            raise Refused(422, "answers: give one for an approval. Only its owner can go on with a run.", ResumeError)
        try:
            await stored.answer(checked)
        except ResumeError as error:
            raise Refused(409, f"answers: {error}", ResumeError) from None
        # An approver's own secrets and rights must never stand in for the owner's.
        given = endpoint.stand_in(caller) | endpoint.given(caller) if is_own else {}
        try:
            fresh = {name for name, value in given.items() if stored.is_same_caller(endpoint.runnable, name, value)}
            bound = stored.arguments(
                endpoint.runnable, {name: given[name] for name in given.keys() & stored.left_out | fresh}
            )
            options = stored.options(self._options_for(stored).under(endpoint.runnable.bound))
        except ResumeError as error:
            if is_own:
                raise Refused(409, str(error), ResumeError) from None
            return Resumed(endpoint, None, is_own)
        is_started = in_background and stored.call is not None and stored.call.get("log") == "started"
        call = endpoint.runnable.prepare_call(
            options._replace(launch=Launch(is_followed=True)) if is_started else options, bound.args, bound.kwargs
        )
        gates = {id for id in checked if stored.asked[id].question is None} - {*stored.approvals.values()}
        verdicts = {id: checked[id] is True or isinstance(checked[id], Approve) for id in gates}
        return Resumed(endpoint, endpoint.distrusting(call, caller), is_own, verdicts)

    def _options_for(self, stored: StoredRun) -> Options:
        """A rerun goes on with the model that its caller chose, as long as they may choose that."""
        if stored.call and RERUN_TAG in (stored.call.get("tags") or {}) and (name := stored.call.get("model")):
            with suppress(DefinitionError):
                return NO_OPTIONS._replace(model=self.models.named(name))
        return NO_OPTIONS

    async def check(self, trusted: Mapping[str, Any]) -> AsyncIterator[tuple[Scope, PausedRun, Exception | None]]:
        """Replay each waiting run of every owner as far as its first new work. Nothing is run or written."""
        for storage in self._storages:
            for scope in sorted(await _owners(storage), key=str):
                for run in await storage.waiting(storage.key("waiting", scope)):
                    try:
                        await self._replay(await StoredRun(storage, scope, run.run_id).load(), run.method, trusted)
                    except Exception as error:
                        yield scope, run, None if isinstance(error, Paused | Cancelled) else error
                    else:
                        yield scope, run, None

    async def other_names(self) -> list[str]:
        """Under which runs wait in the same stores. One may be what a target was called before."""
        keys = [key for storage in self._storages for key in await storage.store.keys(store_key("waiting"))]
        return sorted({unquote(key.split("/")[2]) for key in keys} - {storage.name for storage in self._storages})

    async def _replay(self, stored: StoredRun, method: str, trusted: Mapping[str, Any]) -> None:
        def stop(request: object) -> None:
            raise Cancelled

        if (endpoint := self._endpoint_of(stored.storage, method)) is None:
            raise ResumeError(f"There is no {method} now. If it was renamed, say so with was=.")
        bound = stored.arguments(endpoint.runnable, {name: trusted[name] for name in stored.left_out & trusted.keys()})
        options = stored.options(NO_OPTIONS.under(endpoint.runnable.bound))._replace(is_check=True)
        token = DRY_RUN.set(stop)  # For the model calls that no journal sees, such as a guardrail's.
        try:
            await execute(endpoint.runnable.prepare_call(options, bound.args, bound.kwargs))
        finally:
            DRY_RUN.reset(token)

    async def tool_keys(self, caller: Caller, run_id: str, asked: Collection[str]) -> dict[str, str]:
        """By the id of each approval that a run has asked for, the key of its tool call."""
        _, stored = await self._find(caller, run_id, asked)
        return {id: key for key, id in stored.approvals.items()}

    async def forget(self, caller: Caller, run_id: str) -> None:
        _, stored = await self._find(replace(caller, is_approver=False, rule=None), run_id)
        await stored.storage.forget(stored.scope, run_id)

    async def _find(self, caller: Caller, run_id: str, asked: Collection[str] = ()) -> tuple[ServedCallable, StoredRun]:
        """Another's run looks like no run, except to an approver while it waits.

        Callers may give their runs one id, so the run that has `asked` those requests comes first.
        """
        found = [run for storage in self._storages if (run := await self._load(storage, caller.scope, run_id))]
        if not any(stored.asked.keys() >= {*asked} for _, stored in found):
            for storage in self._storages:
                for owner in await _approved_by(caller, storage, run_id):
                    found += filter(None, [await self._load(storage, owner, run_id)])
        if not found:
            raise Refused(404, f"You have no run {run_id[:100]!r}.", ResumeError)
        return next((run for run in found if run[1].asked.keys() >= {*asked}), found[0])

    async def _load(self, storage: RunStorage, scope: Scope, run_id: str) -> tuple[ServedCallable, StoredRun] | None:
        stored = await StoredRun(storage, scope, run_id).load()
        endpoint = self._endpoint_of(storage, stored.call["name"]) if stored.call else None
        return (endpoint, stored) if endpoint and not stored.has_expired() else None

    def _endpoint_of(self, storage: RunStorage, name: str) -> ServedCallable | None:
        for each in self.endpoints.values():
            own = each.runnable.storage
            is_its = own.store is storage.store and storage.name in (own.name, *(former.name for former in own.former))
            if is_its and name in (each.runnable.name, *each.runnable.was):
                return each
        return None


def approvals(requests: list[PauseRequest]) -> list[PauseRequest]:
    return [each for each in requests if each.question is None]


async def _owners(storage: RunStorage, *run_id: str) -> set[Scope]:
    """The scopes in which its runs, or one of them, wait."""
    keys, ending = await storage.store.keys(store_key("waiting")), store_key(storage.name, *run_id)
    return {key_part(key, 1) for key in keys if key.split("/", 2)[2].startswith(ending)}


async def _approved_by(caller: Caller, storage: RunStorage, *run_id: str) -> list[Scope]:
    """Those of the other scopes whose approvals the caller may answer."""
    others = await _owners(storage, *run_id) - {caller.scope} if caller.is_approver or caller.rule else ()
    return [scope for scope in sorted(others, key=str) if await caller.approves(scope)]


def _verdict(answer: Any) -> Any:
    match answer:
        case {"approved": True} if isinstance(answer.get("arguments"), dict | None):
            return Approve(answer.get("arguments"))
        case {"approved": False}:
            return Deny(str(answer.get("reason") or ""))
    return answer
