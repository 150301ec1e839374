"""A tool that is ready to be offered and called."""

import inspect
from collections.abc import Callable, Collection, Mapping
from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from pydantic_core import PydanticSerializationError

from aiservice.core.ceilings import ceilings
from aiservice.core.errors import DefinitionError, ToolError
from aiservice.core.events import Fix
from aiservice.core.jsontext import JsonObject
from aiservice.core.messages import Message, ToolCall, exact_arguments
from aiservice.core.model import Schema
from aiservice.core.threads import within
from aiservice.runtime.call import OPTIONS
from aiservice.runtime.callables import describe, fixed_keywords, is_async, is_generator, layers, name_of
from aiservice.runtime.context import RunContext
from aiservice.runtime.execute import execute
from aiservice.runtime.runnable import former_names
from aiservice.runtime.values import MISSING
from aiservice.schema.docstrings import read_docstring
from aiservice.schema.shapes import legal_name
from aiservice.schema.signatures import without_partial
from aiservice.templates import Template, parts_of
from aiservice.tools import prompts
from aiservice.tools.approval import Approval
from aiservice.tools.arguments import Arguments
from aiservice.tools.callback import inject, takes_call
from aiservice.tools.declare import Tool, ToolOptions
from aiservice.tools.generators import GeneratorCall
from aiservice.tools.sharing import live_objects


class Returned(NamedTuple):
    value: Any
    message: Message


class BoundTool:
    """A function with its schema, its approval rule and the sources of its arguments."""

    ends_turn = False
    """With `return_direct`: the turn ends after it with no answer at all, as at a hand-off."""
    _unseen: Mapping[str, Any] = {}

    def __init__(self, function: Callable[..., Any], options: ToolOptions, written: Tool | None = None) -> None:
        name = legal_name(written.name if written else options.get("name") or name_of(function))
        self.function, self.options = function, options
        self.spec = spec = describe(function, f"Tool {name}")
        self.signature = signature = spec.signature
        _check_options(options, signature.where)
        self.was = [*map(legal_name, former_names(options.get("was", ()), signature.where))]
        self.was += spec.runnable.was if spec.runnable else []
        self.parallel = options.get("parallel", spec.is_async or is_async(inspect.unwrap(function)))
        callables: list[Any] = [*layers(function), type(function).__call__]
        self.yields = spec.is_wrapped and any(map(is_generator, callables))

        fixed = [*fixed_keywords(function), *(spec.runnable.kept_from_tools if spec.runnable else ())]
        self.needs = spec.trusted.difference(fixed)
        hidden = [each for each in signature.parameters if each in self.needs]
        self._takes_call = [each for each in hidden if takes_call(signature, each)]
        self._injected = [each for each in hidden if each not in self._takes_call]
        self.needs -= {*self._takes_call}

        description, documented = read_docstring(without_partial(function).__doc__)
        hidden += fixed  # What the user has fixed is not the model's to change.
        self.hidden = frozenset(hidden)
        self._written = written
        self._takes_dict = _dict_parameter(written, signature.parameters, hidden) if written else None
        self._arguments = None if self._takes_dict else Arguments(signature, hidden, documented)
        self.calls_users = self._arguments is not None and self._arguments.calls_users
        self.template = Template(options["description"], signature.where) if "description" in options else None
        if spec.is_described_by_template and not (self.template or written):
            self.template = Template(description, signature.where)
        if written:
            self.schema = Schema(name, written.description, {"type": "object", **written.schema})
        elif self._arguments:
            self.schema = Schema(name, options.get("description", description), self._arguments.schema)
        rule = options.get("approval")
        self.approval: Approval | None = None
        if rule:  # How a model is shown the types may change between releases, and an approval has to outlast that.
            described = self._arguments.plain.schema if self._arguments and not written else self.schema.json
            self.approval = Approval(rule, signature, described, self._takes_dict)
        self.needs |= {*(self.approval.needs if self.approval else ())}
        # A nested run keeps its own steps, so entering it again repeats none of them.
        self.repeatable = options.get("idempotent", spec.starts_runs)

    def with_approval(self, rule: bool | Callable[..., Any]) -> "BoundTool":
        """For a toolset's rule, which a tool's own overrides."""
        if not rule or "approval" in self.options:
            return self
        return BoundTool(self.function, self.options | {"approval": rule}, self._written)

    def with_unseen(self, arguments: Mapping[str, Any]) -> "BoundTool":
        """For a call that has masks in place of these, as it is logged and stored."""
        other = copy(self)
        other._unseen = arguments
        return other

    def offered(self, run: RunContext) -> Schema:
        """What the model is shown in this run. Raises if an injected value has no trusted source."""
        if self._injected:
            inject(self.signature, self._injected, run)
        if self.template is None or self.template.is_plain:
            return self.schema
        return replace(self.schema, description=self.template.render(run.call.arguments))

    def models_choice(self, call: ToolCall) -> Collection[str]:
        """The arguments that the runs which this call starts must not trust.

        A plain function answers for the parameters that it declares, but not for what it takes as `**kwargs`.
        """
        declared = self.signature.parameters.keys()
        undeclared: set[str] = call.arguments.keys() - declared - self.schema.json.get("properties", {}).keys()
        return undeclared | (declared - self.hidden) if self.spec.starts_runs else undeclared

    def _validate(self, call: ToolCall, fixes: list[Fix], is_format_1: bool) -> dict[str, Any]:
        if call.malformed is not None:
            raise ToolError(prompts.MALFORMED_ARGUMENTS.format(name=call.name, text=call.malformed[:500]))
        sent, is_strict = exact_arguments(call)
        fixes += () if is_strict else ["syntax"]
        try:
            if self._written:
                _check_required(call.arguments, self.schema.json)
            if self._arguments:
                return (self._arguments.plain if is_format_1 else self._arguments).validate(
                    {**sent, **self._unseen}, fixes
                )
            return {str(self._takes_dict): deepcopy(call.arguments)}  # The original is part of the history.
        except ValueError as error:
            raise ToolError(prompts.INVALID_ARGUMENTS.format(name=call.name, errors=error)) from None

    def values(self, run: RunContext, call: ToolCall, fixes: list[Fix], is_format_1: bool) -> dict[str, Any]:
        """All that the function is called with. Raises `ToolError` for the model's mistakes."""
        values = self._validate(call, fixes, is_format_1)
        return values | inject(self.signature, self._injected, run) | dict.fromkeys(self._takes_call, call)

    def live_objects(self, run: RunContext) -> set[int]:
        """The ids of the sessions, connections and the like that it is given, unless it says if it runs in parallel."""
        if "parallel" in self.options or not self._injected:
            return set()
        return live_objects(inject(self.signature, self._injected, run).values())

    async def run(self, run: RunContext, call: ToolCall, values: dict[str, Any], is_quiet: bool) -> Returned:
        """With `is_quiet`, what a generator yields is not reported."""
        args, kwargs = self.signature.arrange(values)
        timeout = self.options.get("timeout")
        if not self.spec.is_wrapped:
            value = self._run_nested(run, args, kwargs)
        elif self.yields:
            progress, start = GeneratorCall(run, call, is_quiet), partial(self.function, *args, **kwargs)
            value = await progress.outcome(
                start, partial(self._returned, call), self.spec.is_async, self.parallel, timeout
            )
        elif self.spec.is_async:
            value = self.function(*args, **kwargs)
        else:
            value = await run.in_thread(
                partial(self._call_sync, call, args, kwargs),
                worker=self.parallel,
                timeout=timeout,
                outlasts_cancel=True,
            )
        if inspect.isawaitable(value):
            pending, value = value, MISSING
            async with within(timeout):
                value = await pending
        if value is MISSING:
            raise ToolError(prompts.TIMED_OUT.format(seconds=timeout))
        return value if isinstance(value, Returned) else self._returned(call, value)

    def _call_sync(self, call: ToolCall, args: list[Any], kwargs: dict[str, Any]) -> Any:
        value = self.function(*args, **kwargs)
        # Converted here, because the value may be bound to this thread, as a cursor or a lazy query is.
        return value if inspect.isawaitable(value) else self._returned(call, value)

    async def _run_nested(self, run: RunContext, args: list[Any], kwargs: dict[str, Any]) -> Any:
        nested = self.spec.prepare(OPTIONS.get(), args, kwargs)
        own_thread = self.parallel or "timeout" in self.options
        return (await execute(nested, caller=None if own_thread else run.caller)).value

    def _returned(self, call: ToolCall, value: Any) -> Returned:
        shown = self.options["convert"](value) if "convert" in self.options else value
        if isinstance(shown, Message) and shown.role == "tool":
            return self._within_limit(value, replace(shown, tool_call_id=call.id), shown.text)
        try:
            text, media = parts_of(shown)
        except PydanticSerializationError as error:
            raise DefinitionError(
                f"{self.signature.where} returned a value that is not JSON ({error}). "
                "Return plain data, or give @tool a convert= function."
            ) from error
        return self._within_limit(value, Message.tool(call.id, *([text] if text or not media else []), *media), text)

    def _within_limit(self, value: Any, message: Message, text: str) -> Returned:
        limit = ceilings.tool_result_bytes
        if len(text) * 4 > limit and (size := len(text.encode(errors="replace"))) > limit:
            told = prompts.TOO_LARGE.format(size=size, limit=limit)
            message = Message.tool(message.tool_call_id or "", told, is_error=True)
        return Returned(value, message)


def _check_options(options: ToolOptions, where: str) -> None:
    if (timeout := options.get("timeout")) is not None and not (isinstance(timeout, int | float) and timeout > 0):
        raise DefinitionError(f"{where}: timeout= takes a positive number of seconds, not {timeout!r}.")
    if not callable(options.get("convert", str)):
        raise DefinitionError(f"{where}: convert= takes a function of the tool's return value.")


def _dict_parameter(written: Tool, parameters: Mapping[str, inspect.Parameter], hidden: list[str]) -> str | None:
    """The parameter of a handler that takes all the arguments as one dict."""
    match [parameter for name, parameter in parameters.items() if name not in hidden]:
        case [only] if only.kind < only.VAR_POSITIONAL and only.name not in written.schema.get("properties", ()):
            return only.name
    return None


def _check_required(arguments: JsonObject, schema: JsonObject) -> None:
    if missing := [name for name in schema.get("required", ()) if name not in arguments]:
        raise ValueError("\n".join(f"- {name}: Field required" for name in missing))
