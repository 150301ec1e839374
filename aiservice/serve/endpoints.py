"""A service method, an agent, a flow or a tool as something that a remote caller can run."""

import inspect
import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import cache, cached_property, partial
from typing import Any

from pydantic import Secret, TypeAdapter

from aiservice.core.errors import DefinitionError, ToolError
from aiservice.core.ids import session_name
from aiservice.core.jsontext import JsonObject, encode
from aiservice.core.media import Media, media_within
from aiservice.core.messages import ToolCall
from aiservice.core.store import Store
from aiservice.runtime.call import Call, Options
from aiservice.runtime.callables import describe, is_generator, layers, runnable_of
from aiservice.runtime.codec import declares_secret
from aiservice.runtime.context import RunContext
from aiservice.runtime.journal.storage import RunStorage
from aiservice.runtime.runnable import Runnable, injected_parameter
from aiservice.schema.docstrings import read_docstring
from aiservice.schema.markers import UserMessage
from aiservice.schema.shapes import legal_name
from aiservice.schema.signatures import EMPTY, Signature, read_signature
from aiservice.serve.callers import Caller, Refused
from aiservice.service.interface import methods_of
from aiservice.service.method import plan_behind
from aiservice.service.remote import adapters_for
from aiservice.service.turn import MethodPlan
from aiservice.tools.arguments import Arguments
from aiservice.tools.bound import BoundTool
from aiservice.tools.declare import Marked, options_of
from aiservice.tools.round import ToolRunner
from aiservice.tools.toolbox import Binder

_SENT, _SECRET = "tool_arguments", "tool_secrets"
_MASK = "**********"


class AnswerForm:
    """How a front end tells a run's answer from the rest, and writes it."""

    def __init__(self, name: str, runnable: Runnable | None, answers_in_text: bool) -> None:
        self.name, self._runnable, self.plan = name, runnable, plan_behind(runnable)
        self.answers_in_text = answers_in_text
        """Whether its own text events are its answer."""
        self.narrates = bool(runnable and runnable.narrates)
        """Some of those turn out to be narration."""

    @cached_property
    def adapters(self) -> tuple[TypeAdapter[Any], TypeAdapter[Any]]:
        return adapters_for(self._runnable) if self._runnable else (TypeAdapter(Any),) * 2

    def as_json(self, value: Any, is_chunk: bool = False) -> Any:
        """By its declared type, so that the further fields of a subclass stay here."""
        if type(value) is str:
            return value
        return self.adapters[is_chunk].dump_python(value, mode="json", by_alias=True, round_trip=True, warnings=False)

    def own_path(self, call: Call[Any]) -> tuple[str, ...]:
        """That of its own events. Behind a decorator, it runs within a run of the decorator."""
        return (call.name,) if call.runnable or not self._runnable else (call.name, self._runnable.name)


class ServedCallable(AnswerForm):
    def __init__(self, function: Callable[..., Any], runnable: Runnable, for_model: bool) -> None:
        """The function is the runnable or a decorator around it. A model never picks a memory id."""
        self.spec = describe(function, runnable.where, signature=runnable.signature)
        self.runnable, self.signature = runnable, runnable.signature
        super().__init__(legal_name(runnable.name), runnable, runnable.answers_in_text)
        self.description, documented = read_docstring(runnable.__doc__)
        self.returns = runnable.returns.value
        """The type of a run's value."""
        parameters = self.signature.parameters
        self.memory_id = _memory_id(runnable, self.plan)
        self.trusted = {name for name in self.spec.trusted if name in parameters and name != self.memory_id}
        self.trusted |= _needed(self.signature, self.plan) & parameters.keys()
        self._required = sorted(name for name in self.trusted if _is_required(runnable, name))
        self._hidden = frozenset([*self.trusted, *runnable.fixed, *filter(None, [for_model and self.memory_id])])
        self._arguments = cache(partial(Arguments, self.signature, descriptions=documented, by_model=False))
        self.schema = self._arguments(self._hidden).schema
        """The JSON Schema of the arguments that a caller may set."""

    def schema_without(self, injected: frozenset[str]) -> JsonObject:
        return self._arguments(self._hidden | injected.intersection(self.signature.parameters)).schema

    def check_given(self, injected: Collection[str]) -> None:
        for name in self._required:
            if name not in injected:
                raise DefinitionError(
                    f"{self.runnable.where}: {name!r} is trusted, so no caller may set it, and it has no default. "
                    f"Give it with inject= or, on the command line, --inject {name}=..."
                )

    @cached_property
    def message_parameter(self) -> str | None:
        """The one that takes what a user says in a chat."""
        fields, required = self.schema.get("properties", {}), self.schema.get("required", ())
        texts = [name for name, each in fields.items() if name != self.memory_id and _takes_text(each)]
        sent = self.plan.prompt.in_user if self.plan else ()
        marked = self.signature.marked(UserMessage)
        return min(texts, key=lambda name: (name not in marked, name not in sent, name not in required), default=None)

    @property
    def is_chat(self) -> bool:
        return self.returns is str and self.message_parameter is not None

    @cached_property
    def media_parameter(self) -> tuple[str, bool] | None:
        """The one that takes a chat's attachments, and whether it takes a list."""
        fields = {name: encode(each) for name, each in self.schema.get("properties", {}).items()}
        media = [name for name, each in fields.items() if re.search(rb'/\$defs/(Image|Audio|File)"', each)]
        return (media[0], b'"array"' in fields[media[0]]) if media else None

    def prepare(self, caller: Caller, sent: JsonObject, **options: Any) -> Call[Any]:
        """A call in the caller's scope. Raises `Refused` for arguments that do not fit."""
        args, kwargs = self.signature.arrange(self._values(caller, sent))
        bound = self.runnable.bind(args, kwargs)
        call = self.spec.prepare(Options({}, scope=caller.scope, **options), bound.args, bound.kwargs)
        return self.distrusting(call, caller)

    def distrusting(self, call: Call[Any], caller: Caller) -> Call[Any]:
        """Keep the arguments that the caller could set from ever filling an `Injected`."""
        call.untrusted = self.signature.parameters.keys() - self._hidden.union(caller.trusted)
        return call

    def _values(self, caller: Caller, sent: JsonObject) -> dict[str, Any]:
        """All the arguments. What was sent for one that is trusted or injected is passed over."""
        given = self.given(caller)
        values = self._validate(sent, given)
        if self.memory_id in values and (values[self.memory_id] is not None or self.needs_memory_id):
            try:
                session_name(values[self.memory_id], self.memory_id)
            except DefinitionError as error:
                raise Refused(422, str(error)) from None
        for name, value in values.items():
            if not all(map(_is_sound, media_within(value))):
                raise Refused(422, f"{name}: give `base64`, or a `url` that starts with https://.")
        self.check_given(caller.trusted)
        return self.stand_in(caller) | values | given

    def given(self, caller: Caller) -> dict[str, Any]:
        return {name: value for name, value in caller.trusted.items() if name in self.signature.parameters}

    def sent_among(self, arguments: Mapping[str, Any], caller: Caller) -> JsonObject:
        """Of a stored call's arguments, those that the caller could have sent. The trusted ones are not theirs."""
        own: JsonObject = {}
        for name, parameter in self.signature.parameters.items():
            if name in arguments and name not in self._hidden and name not in caller.trusted:
                own |= (arguments[name] or {}) if parameter.kind is parameter.VAR_KEYWORD else {name: arguments[name]}
        return own

    def stand_in(self, caller: Caller) -> dict[str, Any]:
        """Where nobody picks a conversation, each caller has one."""
        return {self.memory_id: caller.name or "default"} if self.memory_id and self.needs_memory_id else {}

    @property
    def needs_memory_id(self) -> bool:
        return self.memory_id is not None and self.signature.parameters[self.memory_id].default is EMPTY

    def _validate(self, sent: JsonObject, given: Mapping[str, Any]) -> dict[str, Any]:
        try:
            return self._arguments(self._hidden.union(given)).validate(sent)
        except ValueError as error:
            raise Refused(422, f"The arguments of {self.name} are invalid:\n{error}") from None


class ServedTool(ServedCallable):
    """It goes through a round of tools, as if a model had called it, so that approval and timeouts hold."""

    def __init__(self, tool: BoundTool, store: Store) -> None:
        own = {name: each for name, each in tool.signature.parameters.items() if name not in tool.hidden}
        self._secret = [name for name, each in own.items() if declares_secret(each.annotation)]
        self._open = own.keys() - self._secret
        if self._secret and tool.approval:
            raise DefinitionError(
                f"{tool.schema.name} needs approval, so its arguments would be stored, and {self._secret[0]!r} holds a "
                "secret. Declare that as Injected[...], and give it with inject=."
            )
        runnable = _ToolRun(tool, store, takes_secrets=bool(self._secret))
        super().__init__(runnable, runnable, for_model=True)
        self.description, self.schema, self._tool = tool.schema.description, tool.schema.json, tool

    def schema_without(self, injected: frozenset[str]) -> JsonObject:
        return self.schema

    def sent_among(self, arguments: Mapping[str, Any], caller: Caller) -> JsonObject:
        if _SECRET in arguments and _SENT not in arguments:  # These are the arguments that were not stored.
            return dict.fromkeys(self._secret)
        return {name: value for name, value in (arguments.get(_SENT) or {}).items() if not self._is_secret(name)}

    def _is_secret(self, name: str) -> bool:
        """Any other name may be a field of the parameter that holds the secret, or go to its `**kwargs`."""
        return bool(self._secret) and name not in self._open

    def _validate(self, sent: JsonObject, given: Mapping[str, Any]) -> dict[str, Any]:
        # An approver must not be shown a value that the tool will not get.
        sent = {name: value for name, value in sent.items() if name not in self._tool.needs}
        secret = {name: value for name, value in sent.items() if self._is_secret(name)}
        return {_SENT: sent | dict.fromkeys(secret, _MASK), _SECRET: Secret(secret)} if secret else {_SENT: sent}


class _ToolRun(Runnable):
    def __init__(self, tool: BoundTool, store: Store, takes_secrets: bool) -> None:
        name, own = tool.schema.name, tool.signature.parameters
        if is_generator(tool.function):
            raise DefinitionError(
                f"{name} is a generator, whose items should stream. Serve it as a flow: chain({name})."
            )
        keyword = partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
        # What only a nested call or an approval rule needs is passed if there is one, and is an error there if not.
        needs = [own[each].replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in sorted(tool.needs & own.keys())]
        needs += [keyword(each) for each in sorted(tool.needs - own.keys())]
        returns = EMPTY if "convert" in tool.options else _returns(tool)
        needs += [keyword(_SECRET, default=None)] if takes_secrets else []
        signature = inspect.Signature([keyword(_SENT, annotation=JsonObject), *needs], return_annotation=returns)
        super().__init__(_ToolRun._work, Signature(signature, f"The tool {name}"))
        self.name, self.storage, self.trusted_names = name, RunStorage(store, f"tool {name}"), set(tool.needs)
        self._tool = copy(tool)
        self._tool.options = tool.options | {"return_direct": True}  # So that the journal keeps its value.

    def make_call(self, options: Options, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call[Any]:
        return self.call_of(options, self._work, self.bind(args, kwargs).arguments)

    async def _work(self, run: RunContext) -> Any:
        tool, secret = self._tool, run.call.arguments.get(_SECRET)
        runner = ToolRunner(run, {self.name: tool.with_unseen(secret.get_secret_value()) if secret else tool}, None)
        await runner.run(outcomes := runner.plan([ToolCall(run.id, self.name, run.call.arguments[_SENT])]))
        run.transcript.message = outcomes[0].told()
        if run.transcript.message.is_error:  # Written for whoever called the tool.
            raise Refused(422, run.transcript.message.text, ToolError)
        value = run.transcript.message.text if "convert" in self._tool.options else outcomes[0].value
        run.events.emit_output([value])
        return value


def endpoints_of(target: Any, store: Store, for_model: bool) -> Iterator[ServedCallable]:
    if isinstance(target, type):
        raise DefinitionError(f"{target.__name__} is a class. Serve what AiServices.create({target.__name__}) returns.")
    starlette = sys.modules.get("starlette.applications")  # The command works without Starlette.
    if starlette and isinstance(target, starlette.Starlette):
        raise DefinitionError("That is a whole web app. Run it with uvicorn, or name the service that it serves.")
    runnable = runnable_of(target)
    is_fixed = any(isinstance(layer, partial | Marked) for layer in layers(target))  # These are served as tools.
    if methods := methods_of(target):
        # Only stubs: a method with a body could hand what a caller sent to a stub's trusted parameter.
        for name in methods:
            if name == "__call__" or not name.startswith("_"):
                yield from endpoints_of(getattr(target, name), store, for_model)
    elif runnable and not (options_of(target).get("approval") or is_fixed):
        yield ServedCallable(target, runnable, for_model)
    else:
        for tool in Binder().bind(target, "What is served"):
            yield ServedTool(tool, runnable.storage.store if runnable else store)


def _memory_id(runnable: Runnable, plan: MethodPlan | None) -> str | None:
    if plan and plan.memory and plan.memory.parameter:
        return plan.memory.parameter
    parameters = runnable.__signature__.parameters
    is_session = (
        "session" in runnable.trusted_names and "session" in parameters and parameters["session"].default is None
    )
    return "session" if is_session else None


def _needed(signature: Signature, plan: MethodPlan | None) -> set[str]:
    """The names that are or fill an `Injected`. Any that this misses is refused when it comes to filling it."""
    if plan is None:
        return set(signature.injected)
    checks = [check for each in plan.config.interceptors for check in getattr(each, "checks", ())]
    config, window = plan.config, plan.memory and plan.memory.window
    takers = (
        plan.model,
        plan.toolbox,
        config.on_tool_error,
        config.retrieval and config.retrieval.search,
        window,
        *checks,
    )
    return {*signature.injected, *(name for each in takers for name in getattr(each, "needs", ()))}


def _is_required(function: Any, name: str) -> bool:
    """An agent or a team leaves what its tools and members need to a call further out, and here there is none."""
    if (parameter := inspect.signature(function).parameters.get(name)) is None:
        return False
    if parameter.default is not injected_parameter(name).default or not (plan := plan_behind(function)):
        return parameter.default is EMPTY
    takers = *plan.toolbox.tools.values(), *getattr(function, "roster", {}).values()
    return any(name in each.needs and _is_required(each.function, name) for each in takers)


def _is_sound(media: Media) -> bool:
    """A provider would read any other address, such as a bucket's, with the service's own rights."""
    if media.url:
        return media.url.startswith(("https://", "http://"))
    return bool(
        media.media_type and re.fullmatch(r"[A-Za-z0-9+/]+=?=?", text := media.base64 or "") and not len(text) % 4
    )


def _takes_text(schema: JsonObject) -> bool:
    if "anyOf" in schema:
        return any(map(_takes_text, schema["anyOf"]))
    return schema.get("type", "string") == "string" and not schema.keys() & {"$ref", "enum", "const", "format", "oneOf"}


def _returns(tool: BoundTool) -> Any:
    try:
        return read_signature(tool.function, tool.signature.where, with_return=True).python.return_annotation
    except DefinitionError:  # A tool's return type need not be resolvable.
        return EMPTY
