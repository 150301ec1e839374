"""A run as the store has it. This one class loads it, answers it and rebuilds its call."""

import inspect
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from hmac import compare_digest
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

from pydantic_core import to_jsonable_python

from aiservice.core.errors import ResumeError, StoreError, UnknownId, did_you_mean
from aiservice.core.ids import Scope
from aiservice.core.jsontext import lost_digits
from aiservice.core.pauses import Approve, Deny, PauseRequest
from aiservice.runtime.call import NO_OPTIONS, Options
from aiservice.runtime.journal.identity import Identity, Leaves, id_hash
from aiservice.runtime.journal.leases import holding
from aiservice.runtime.journal.records import (
    ANSWERS,
    BEGUN,
    CALL,
    CLASSES,
    HEADING,
    PAUSE,
    BegunRecord,
    CallRecord,
    Ending,
    S,
    StepFormat,
)
from aiservice.runtime.journal.storage import RunStorage
from aiservice.runtime.values import Withheld, digest, holds_secret

if TYPE_CHECKING:
    from aiservice.runtime.runnable import Runnable

_NONE: Any = MappingProxyType({})
_NO_KEYS: Any = frozenset()
_NO_ITEMS: Any = ()
_CORRUPT = "A record of a run is corrupt. Restore the store from a backup, or forget() the run."
NO_SECRETS = "answers are stored, so they cannot hold a secret. Make it an argument, and give that to resume()."


class Unchecked(ResumeError):
    """A check cannot tell whether the run would go on, as when it needs an argument that is never stored."""


class StoredRun:
    """It is empty until `load` has found records. Most runs never are loaded, so the class holds its empty values."""

    records: Sequence[bytes] = ()
    call: CallRecord | None = None
    finished: dict[str, int] = _NONE
    """The position of each finished step's record, by the step's key."""
    failed: dict[str, int] = _NONE
    begun: dict[str, BegunRecord] = _NONE
    outlasted: dict[str, list[str]] = _NONE
    retried: set[str] = _NO_KEYS
    """The tries of nodes, and the questions, that a replay passes over."""
    outcome_unknown: set[str] = _NO_KEYS
    """The tool calls that started, and neither ended nor paused."""
    unknown_tools: list[str] = _NO_ITEMS
    nodes: list[tuple[str, str]] = _NO_ITEMS
    """The base key of each finished node's flow, and the node's own key."""
    classes: dict[str, list[str]] = _NONE
    asked: dict[str, PauseRequest] = _NONE
    last_asked: Sequence[PauseRequest] = ()
    approvals: dict[str, str] = _NONE
    """The id of each tool call's last request, by the call's key."""
    notices: set[str] = _NO_KEYS
    is_waiting = False
    """Nothing has been done since it paused."""
    has_steps = is_queued = False
    events: list[int] = _NO_ITEMS
    """The positions of the records of its events."""
    status: Ending | None = None
    """How its last attempt ended, if it did."""
    new_answers: frozenset[str] = frozenset()
    visited = 0
    """The furthest position that a replay has come to."""

    def __init__(self, storage: RunStorage, scope: Scope, run_id: str) -> None:
        self.storage, self.scope, self.run_id = storage, scope, run_id
        self.key = storage.key("run", scope, run_id)
        self._decoded: dict[str, Any] = {}

    @classmethod
    async def find(cls, storage: RunStorage, scope: Scope, run_id: str) -> Self:
        """Under the storage's name or, if it is not there, under one that the workflow had before."""
        stored = await cls(storage, scope, run_id).load()
        for former in () if stored.records else storage.former:
            if (found := await cls(former, scope, run_id).load()).records:
                return found
        return stored

    async def load(self) -> Self:
        self.records = await self.storage.store.read(self.key)
        self.finished, self.failed, self.begun, self.outlasted, self.asked, self.approvals = {}, {}, {}, {}, {}, {}
        self.retried, self.outcome_unknown, self.notices, self.nodes, self.unknown_tools = set(), set(), set(), [], []
        self.events = []
        for position, record in enumerate(self.records):
            heading = HEADING.decode(record)
            self.is_queued = heading.get("is_queued", False)
            self.status = self.status if self.is_queued else heading.get("status")
            if heading["type"] in ("events", "end"):
                self.events += [position] * (heading["type"] == "events")
                continue
            self.is_waiting, self.has_steps = heading["type"] == "pause", heading["type"] != "call"
            match heading:
                case {"type": "step", "key": key}:
                    self.finished[key] = position
                    self.nodes += [(heading["flow"], key)] if "flow" in heading else []
                    self.unknown_tools += [heading["unknown"]] if "unknown" in heading else []
                case {"type": "begun", "key": key} if (begun := BEGUN.decode(record))["within"]:
                    self.begun[key] = begun
                case {"type": "failed", "key": key}:
                    self.failed[key] = position
                case {"type": "outlasted", "key": key, "other": other}:
                    self.outlasted.setdefault(key, []).append(other)
                case {"type": "classes"}:
                    self.classes = {**CLASSES.decode(record)["classes"], **self.classes}
                case {"type": "start", "key": key}:
                    self.outcome_unknown.add(key)
                case {"type": "halt", "key": key}:
                    self.outcome_unknown.discard(key)
                case {"type": "retried", "key": key}:
                    self.retried.add(key)
                case {"type": "call"}:
                    self.call = CALL.decode(record)
                case _:
                    pause = PAUSE.decode(record)
                    self.last_asked = pause["requests"]
                    self.asked |= {request.id: request for request in pause["requests"]}
                    self.approvals |= pause.get("approvals", {})
                    self.notices.update(pause["notices"])
        return self

    def step(self, format: StepFormat[S], key: str) -> S | None:
        if key not in self._decoded and key in self.finished:
            self._decoded[key] = format.decode(self.records[self.finished[key]])
        return self._decoded.get(key)

    @property
    def left_out(self) -> set[str]:
        """The arguments that the call had and that were not stored."""
        return self.call["digests"].keys() - self.call["arguments"].keys() if self.call else set()

    @property
    def is_format_1(self) -> bool:
        return self.call is not None and "classes" not in self.call

    def was_waiting_in(self, key: str, answers: Mapping[str, Mapping[str, Any]]) -> bool:
        """Whether that tool call has asked for an approval that was not denied, or has stored anything within it."""
        if key in self.approvals:
            return answers.get(self.approvals[key], {}).get("approved") is not False
        return any(key in begun["within"] for begun in self.begun.values())

    def has_expired(self) -> bool:
        return self.call is not None and self.storage.has_expired(HEADING.decode(self.records[-1]), self.call["name"])

    async def answers(self) -> dict[str, dict[str, Any]]:
        """By request id. They have a log of their own, so that giving one need not wait for a running resume."""
        records = await self.storage.store.read(self.storage.key("answers", self.scope, self.run_id))
        merged = {id: answer for record in records for id, answer in ANSWERS.decode(record)["answers"].items()}
        answers = {id: answer for id, answer in merged.items() if answer is not None}
        if not all(_is_whole(answer, self.asked.get(id)) for id, answer in answers.items()):
            raise StoreError(_CORRUPT)
        return answers

    async def answer(self, answers: Mapping[str, object]) -> None:
        """Store all of these answers or none. A request's first answer is final."""
        if not isinstance(answers, Mapping):
            raise ResumeError("Answers are given by request id, as in {request.id: True}.")
        given = {id: _as_record(id, answer, self.asked) for id, answer in answers.items()}
        if not given:
            return
        store, key = self.storage.store, self.storage.key("answers", self.scope, self.run_id)
        async with holding(store, key, f"the answers to a run of {self.storage.name}") as lease:
            stored = await self.answers()
            for id in given.keys() & stored.keys():
                if _meaning(stored[id]) != _meaning(given.pop(id)):
                    raise ResumeError(f"The request {id!r} has already been given another answer.")
            if given:
                await store.append(key, [ANSWERS.encode({"answers": {**given}})], lease)
                self.new_answers = frozenset(given)

    def options(self, given: Options) -> Options:
        """The options to resume it under: those that it began with, and any that are given now."""
        self.check_options(given)
        began = options_in(self.call) if self.call else NO_OPTIONS
        return began.changed_by(given)._replace(run_id=self.run_id, scope=self.scope, resumes=self.new_answers)

    def check_options(self, given: Options) -> None:
        if self.call and self.call.get("is_buffered") and not self.has_steps:
            raise ResumeError(
                f"The run {self.run_id!r} was only recorded, and going on with it would repeat what it did. "
                "Read it with attach(), or make a new call under another id."
            )
        if self.call and (model := self.call.get("model")) and given.model is None:
            raise Unchecked(
                f"The run {self.run_id!r} began on {model}, which an option gave it, and would go on with another. "
                "Resume it with model= in with_options() or options()."
            )

    def arguments(self, runnable: "Runnable", injected: Mapping[str, object]) -> inspect.BoundArguments:
        """The arguments to resume it with. `injected` has those that were not stored."""
        call, parameters = self._call_of(runnable), runnable.signature.parameters
        if unknown := sorted((injected.keys() | call["digests"].keys()) - parameters.keys() - runnable.implied.keys()):
            advice = did_you_mean(unknown[0], parameters)
            raise ResumeError(f"{runnable.where} has no parameter {unknown[0]!r}. {advice}")
        for name, value in {**runnable.implied, **injected}.items():
            if not (self._has_same(name, value) or self.is_same_caller(runnable, name, value)):
                raise ResumeError(f"The run began with another {name!r}, which cannot be swapped. Leave it out.")
        values: dict[str, Any] = {}
        for name, parameter in parameters.items():
            was = call["digests"].get(name)
            if name in injected:
                values[name] = injected[name]
            elif name in call["arguments"]:
                values[name] = self._argument(runnable, name)
            elif was and name in runnable.guarded:
                values[name] = Withheld(was)
            elif was or parameter.default is parameter.empty:
                cause = "was not stored, being secret or not JSON" if was else "is new, and has no default"
                kind = Unchecked if was else ResumeError
                raise kind(f"{name!r} {cause}. Pass it again: resume(..., {name}=...).")
            else:
                values[name] = parameter.default
        return inspect.BoundArguments(runnable.__signature__, OrderedDict(values))

    def _argument(self, runnable: "Runnable", name: str) -> Any:
        assert self.call is not None
        try:
            return runnable.codecs[name].load(self.call["arguments"][name])
        except StoreError as error:
            raise ResumeError(f"{error} Resume the run with the code that began it.") from None

    def _has_same(self, name: str, value: object) -> bool:
        assert self.call is not None
        was = self.call["digests"].get(name)
        return was is None or was == Identity(None if self.is_format_1 else {**self.call["classes"]}).digest(value)

    def is_same_caller(self, runnable: "Runnable", name: str, value: object) -> bool:
        """Whether it is a trusted argument with the `pk` or `id` that the run began with."""
        if self.call is None or (id := id_hash(value)) is None:
            return False
        if self.is_format_1 and name in runnable.trusted_names and name in self.call["arguments"]:
            return id == id_hash(self._argument(runnable, name))
        return id == self.call.get("ids", {}).get(name)

    def check_repeated(self, runnable: "Runnable", arguments: Mapping[str, Any]) -> None:
        """Raise unless a new call with this run's id is the same call, and can be shown to be the same caller's."""
        assert self.call is not None
        about, given = f"The run {self.run_id!r} is a call of {self.call['name']}", {**runnable.implied, **arguments}
        if self.call["name"] not in (runnable.name, *runnable.was):
            raise ResumeError(f"{about}. Use another run_id, or forget() it.")
        is_shown, doubtful = False, ""
        for name in self.call["digests"]:
            if name in given and self.is_same_caller(runnable, name, given[name]):
                is_shown = True
                continue
            if name not in given or not self._has_same(name, given[name]):
                raise ResumeError(f"{about} with another {name!r}. Use another run_id, or forget() it.")
            if name in runnable.trusted_names:
                leaves, secret = Leaves.of(given[name]), self.call.get("secrets", {}).get(name)
                if secret and not compare_digest(secret, leaves.salted(secret)):
                    raise ResumeError(f"{about} with another {name!r}. If the secret was renewed, use resume().")
                is_default = given[name] is runnable.signature.parameters[name].default
                is_shown = is_shown or bool(secret or (leaves.values and not is_default))
                doubtful = doubtful or (name if leaves.live or leaves.secrets else "")
        if doubtful and not is_shown:
            raise ResumeError(
                f"{about}, and nothing shows that this {doubtful!r} is the one that it began with. "
                f"If it is, use resume(..., {doubtful}=...). To repeat the call, give that object a `pk` or an `id`."
            )

    def _call_of(self, runnable: "Runnable") -> CallRecord:
        if self.call is None:
            raise UnknownId(
                f"{self.storage.name} has no run {self.run_id!r}. Check the id, the scope, and that store= is the same."
            )
        if self.has_expired():
            raise ResumeError(
                f"The run {self.run_id!r} has expired: it was left for longer than retain=. Start it again."
            )
        if self.call["name"] not in (runnable.name, *runnable.was):
            raise ResumeError(
                f"The run {self.run_id!r} is a call of {self.call['name']}, not of {runnable.name}. "
                f"If that is its new name, say so with was=."
            )
        return self.call


def options_in(call: CallRecord) -> Options:
    settings: Any = call.get("settings", {})
    scope, tags = call.get("scope") or "", call.get("tags") or {}
    options = Options(
        settings, scope=scope, tags=tags, limits=call.get("limits"), is_scored=bool(call.get("is_scored"))
    )
    return options._replace(turn_id=call.get("turn_id"), is_new_turn=bool(call.get("is_new_turn")))


def _is_whole(answer: dict[str, Any], request: PauseRequest | None) -> bool:
    if request is None or request.question is not None:
        return request is None or "value" in answer
    return answer.get("approved") is False or ("approved" in answer and isinstance(answer.get("arguments"), dict))


def _meaning(answer: dict[str, Any]) -> str:
    """Two denials agree, whatever their reasons."""
    return digest({name: value for name, value in answer.items() if name != "reason"})


def _as_record(id: str, answer: object, asked: Mapping[str, PauseRequest]) -> dict[str, Any]:
    if id not in asked:
        raise ResumeError(f"The run has no request {id!r}. Its requests are in Paused.requests and AiServices.paused.")
    if holds_secret(answer):
        raise ResumeError(f"The answer to {id!r}: {NO_SECRETS}")
    is_question = asked[id].question is not None
    try:
        if is_question and not isinstance(answer, Approve | Deny):
            return {"value": to_jsonable_python(answer, by_alias=True)}
        if not is_question and (answer is False or isinstance(answer, Deny)):
            return {"approved": False, "reason": str(getattr(answer, "reason", ""))}
        if not is_question and (answer is True or isinstance(answer, Approve)):
            edited = getattr(answer, "arguments", None)
            arguments = asked[id].arguments if edited is None else to_jsonable_python(dict(edited))
            written = lost_digits(edited)
            return {"approved": True, "arguments": arguments} | ({"written": written} if written else {})
    except (TypeError, ValueError) as error:
        raise ResumeError(f"The answer to {id!r} is not JSON: {error}") from None
    wanted = "the value that it asks for" if is_question else "True, False, Approve(...) or Deny(...)"
    raise ResumeError(f"The answer to {id!r} must be {wanted}, not a {type(answer).__name__}.")
