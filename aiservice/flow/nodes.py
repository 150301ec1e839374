"""The parts of a graph: callables as a flow sees them, nodes and edges."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal, Self, get_origin

from aiservice.core.errors import (
    AiServiceError,
    DefinitionError,
    LimitError,
    OutputError,
    ProviderError,
    ToolError,
    did_you_mean,
)
from aiservice.flow.fields import field_in, fields_in, nested
from aiservice.flow.typecheck import field_of, list_of
from aiservice.runtime.call import OPTIONS, Call
from aiservice.runtime.callables import describe, name_of
from aiservice.runtime.chunks import Partial, joined
from aiservice.runtime.codec import Codec
from aiservice.runtime.runnable import injected_parameter
from aiservice.runtime.values import MISSING, digest, snapshot
from aiservice.schema.signatures import EMPTY, Signature, plain, read_signature

START, END = "__start__", "__end__"

LISTS = list, tuple, range, set, frozenset
_ONE_VALUE = inspect.Signature([inspect.Parameter("value", inspect.Parameter.POSITIONAL_ONLY)])


class Choice(str):
    """A name that a branch returns, with a reason for the `route` event."""

    reason: str

    def __new__(cls, name: str, reason: str = "") -> Self:
        choice = super().__new__(cls, name)
        choice.reason = reason
        return choice


class NodeTimeout(LimitError, TimeoutError):
    """A node took longer than its `timeout=`."""


def is_final(error: Exception) -> bool:
    """Whether it is one of our errors that no retry can mend and no fallback may hide, such as a guardrail's."""
    return isinstance(error, AiServiceError) and not isinstance(
        error, ProviderError | OutputError | ToolError | NodeTimeout
    )


@dataclass(frozen=True)
class RetryPolicy:
    """When and how often a node that fails is tried again."""

    times: int = 2
    """How often a node is tried again."""
    delay: float = 0.5
    """Seconds before the first retry. Each later one waits `backoff` times as long, up to a minute."""
    backoff: float = 2
    on: type[Exception] | tuple[type[Exception], ...] = Exception

    def allows(self, error: Exception, retries: int) -> bool:
        """Whether to try again after so many retries. Not after one of our errors that a new try cannot mend."""
        return retries < self.times and isinstance(error, self.on) and not is_final(error)

    def wait(self, retries: int) -> float:
        """The seconds before the next try, after so many retries."""
        return min(self.delay * self.backoff ** min(retries, 64), max(self.delay, 60))


class NodeFunction:
    """A node's or a condition's callable: what it takes from edges, from the state and from the caller."""

    def __init__(self, function: Callable[..., Any], where: str, state_type: type | None = None) -> None:
        if not callable(function):
            raise DefinitionError(f"{where} takes a function, not {function!r}.")
        self.spec = spec = describe(function, where, signature=_signature_of(function, where))
        self.function, self.where, self.signature = function, where, spec.signature
        self.runnable = None if spec.is_wrapped else spec.runnable
        self.returns_value = self.runnable is not None and self.runnable.form in ("value", "result")
        self.is_sync = not (self.runnable or spec.is_async)
        parameters, needs = self.signature.parameters, spec.trusted
        injected = [name for name in parameters if name in needs]
        # Any dict could be meant as something else, so a state that is one is found only by its name.
        by_type = [
            name for name in injected if plain(parameters[name].annotation) is state_type and state_type is not dict
        ]
        self.state = "state" if "state" in injected else next(iter(by_type), None)
        self.needs = needs - {self.state}
        self.injected = [name for name in parameters if name in self.needs]
        own = [each for name, each in parameters.items() if name not in self.needs and name != self.state]
        self.takes = {each.name: each for each in own if each.kind is not each.VAR_KEYWORD}
        """The parameters that edges fill."""
        self.from_input: dict[str, tuple[str, inspect.Parameter]] = {}
        """The parameters that the flow's input fills, each with the path of its field."""
        self.rest = next((each for each in own if each.kind is each.VAR_KEYWORD), None)
        self.required = [name for name, each in self.takes.items() if each.default is EMPTY]
        self.borrows_state = bool(spec.runnable and spec.runnable.borrows_state)
        if spec.runnable and spec.runnable.borrows_state is False:  # A flow with a state of its own.
            self.state = None
        self._is_simple = len(parameters) == 1 and all(each.kind < each.VAR_POSITIONAL for each in parameters.values())

        self.gives, self.chunk = plain(spec.returns.value), spec.returns.chunk
        """The type of its value, and that of its chunks if it can be read as a stream."""
        self.is_generator = self.chunk is not None
        if self.runnable and not self.is_generator:
            is_text = self.gives is str and self.runnable.borrows_state is None
            self.chunk, self.is_generator = (
                str if is_text else self.runnable.chunk_type,
                self.runnable.ends_in_generator,
            )

    def take_from_input(self, paths: Mapping[str, str]) -> None:
        """Edges then fill only its other parameters."""
        for name, path in paths.items():
            if name not in self.takes:
                cause = "which is trusted" if name in self.needs else "which is no parameter"
                raise DefinitionError(
                    f"{self.where}: from_input= names {name!r}, {cause}. {did_you_mean(str(name), self.takes)}"
                )
            self.from_input[name] = path, self.takes.pop(name)
        self.required = [name for name in self.required if name in self.takes]

    def values_in(self, input: Any) -> dict[str, Any]:
        """What it takes from the flow's input. A parameter with a default may go without."""
        values = {}
        for name, (path, parameter) in self.from_input.items():
            if (value := field_in(input, path)) is not MISSING:
                values[name] = snapshot(value)
            elif parameter.default is EMPTY:
                raise DefinitionError(
                    f"{self.where} takes the field {path!r} of the flow's input, which this {type(input).__name__} "
                    "lacks. Pass an input that has it, or give the parameter a default."
                )
        return values

    def wants(self, parameter: str | None) -> Any:
        declared, runnable = self.takes.get(parameter or "", self.rest), self.spec.runnable
        if parameter in self.from_input:
            _, declared = self.from_input[parameter]
        return plain(declared.annotation) if declared and not (runnable and runnable.takes_anything) else Any

    def as_injected(self, name: str) -> inspect.Parameter:
        """One of the function's needs, as a parameter of something that calls it."""
        own = self.signature.parameters.get(name)
        return injected_parameter(name, plain(own.annotation) if own else Any, bool(own and own.default is EMPTY))

    def arranged(self, values: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        return ([*values.values()], {}) if self._is_simple else self.signature.arrange(values)

    def bound(self, values: dict[str, Any]) -> Callable[[], Any]:
        args, kwargs = self.arranged(values)
        return partial(self.function, *args, **kwargs)

    def prepare(self, values: dict[str, Any]) -> Call[Any]:
        return self.spec.prepare(OPTIONS.get(), *self.arranged(values))


def _signature_of(function: Callable[..., Any], where: str) -> Signature:
    try:
        kinds = [each.kind for each in inspect.signature(function).parameters.values()]
    except ValueError:  # Built-ins such as `str` have none.
        return Signature(_ONE_VALUE, where)
    if kinds[:1] == [inspect.Parameter.VAR_POSITIONAL]:
        return Signature(_ONE_VALUE, where)
    signature = read_signature(function, where, with_return=True)
    kept = [each for each in signature.parameters.values() if each.kind is not each.VAR_POSITIONAL]
    return Signature(signature.python.replace(parameters=kept), where)


@dataclass(eq=False, repr=False)
class Node:
    name: str
    function: NodeFunction
    each: int = 0
    """How many items of a list run at once, if it maps over one."""
    retry: RetryPolicy | None = None
    timeout: float | None = None
    fallback: NodeFunction | None = None
    """Given the error of its last try, makes the value in place of its own."""
    merge: Callable[[Any, Any, Any], Any] | None = None
    """Given the state, the state that it saw and its value, changes the first and returns the node's value."""
    runs_apart: bool = False
    """It only reads the state, so it need not wait for its turn until it comes to `merge`."""
    sets_only_keys: bool = False
    """The state is a dict, and it changes none of the values in that, which therefore need no copy."""
    # Filled in by compiling.
    pauses_before: bool = False
    pauses_after: bool = False
    is_join: bool = False
    inputs: list["Edge"] = field(default_factory=list)
    outputs: list["Edge"] = field(default_factory=list)
    conditions: dict[NodeFunction, list["Edge"]] = field(default_factory=dict)
    """Each `when` with its edge, and each branch's `choose` with its edges."""
    feeds: list["Node"] = field(default_factory=list)
    """The joins that wait for it."""
    forks: list["Node"] = field(default_factory=list)
    """The joins whose predecessors all come from it. Each run of it is a new round for them."""

    @cached_property
    def gives(self) -> Any:
        return list_of(self.function.gives) if self.each else self.function.gives

    @cached_property
    def is_sync(self) -> bool:
        """Whether all of its run is on one thread."""
        return self.function.is_sync and not self.each and self.timeout is None

    @cached_property
    def shape(self) -> str:
        """What must stay the same for its finished runs to be replayed."""
        edges = {
            (each.target.name, each.output_field or each.parameter, each.field, bool(each.condition))
            for each in self.declared_outputs
        }
        fields = sorted((name, path) for name, (path, _) in self.function.from_input.items())
        return digest([name_of(self.function.function), bool(self.each), edges, *fields])[:12]

    @property
    def declared_outputs(self) -> list["Edge"]:
        return [each for each in self.outputs if not each.is_guessed]

    @cached_property
    def codecs(self) -> Mapping[str, Codec]:
        where, function = f"The result of the node {self.name}", self.function
        chunks: Any = list_of(function.chunk or Any)
        gives = function.gives
        if gives is Any and not self.each:  # What the next node takes is the best that is known.
            edges = [each for each in self.outputs if not each.only_orders]
            next_take = [each for each in edges if not (each.field or each.condition or each.target.each)]
            hints = [each.target.function.wants(each.parameter) for each in next_take if each.form == "value"]
            gives = next((each for each in hints if isinstance(each, type) and each not in (Any, object, float)), Any)
        return {"value": Codec(gives, where), "chunks": Codec(chunks, where)}


@dataclass(eq=False, repr=False)
class Edge:
    source: Node
    target: Node
    condition: NodeFunction | None = None
    is_branch: bool = False
    """Its condition names targets, and does not say yes or no."""
    field: str | None = None
    parameter: str | None = None
    label: str = ""
    is_exclusive: bool = False
    """It is followed only if no conditional edge before it is."""
    is_guessed: bool = False
    """Its branch declares no targets, and this is one that would fit."""
    form: Literal["value", "stream", "list"] = "value"
    """How its target wants a stream's chunks."""
    is_feedback: bool = False
    """Into a join, from a node that the join itself leads to."""
    only_orders: bool = False
    """Its target waits for its source, and is given nothing."""
    output_field: str | None = None
    """Into END: the path of the field that it fills in the flow's output."""

    @cached_property
    def maps_chunks(self) -> bool:
        """Whether its field is one of each chunk of a stream. Text and snapshots have fields only as a whole."""
        function = self.source.function
        is_list = function.is_generator and (get_origin(function.chunk) or function.chunk) not in (str, bytes, Partial)
        return bool(self.field) and is_list and not self.source.each

    @cached_property
    def chunk(self) -> Any:
        """The type of the chunks that cross it, or None if they are no stream."""
        if self.field and self.maps_chunks:
            return field_of(self.source.function.chunk, self.field)
        return None if self.field or self.source.each else self.source.function.chunk

    def carried(self, value: Any, chunks: list[Any] | None) -> tuple[Any, list[Any] | None]:
        """The field of its source's value, with the chunks that this is joined from if it is a stream's."""
        assert self.field
        if isinstance(value, list) and (self.maps_chunks or chunks is not None):
            if (parts := fields_in(value, self.field)) or not value:
                return joined(parts, self.chunk), parts
            raise self.lacking("each chunk")
        if (found := field_in(value, self.field)) is MISSING:
            raise self.lacking(f"this {type(value).__name__}")
        return found, None

    def lacking(self, what: str) -> DefinitionError:
        return DefinitionError(f"The edge {self} passes the field {self.field!r}, which {what} lacks.")

    def as_output(self, chunks: list[Any]) -> list[Any]:
        """What a reader of the flow's output is given for chunks that have crossed it."""
        return [nested({self.output_field: chunk}) for chunk in chunks] if self.output_field else chunks[:]

    @property
    def is_live(self) -> bool:
        """Whether chunks can cross it while they are being made."""
        # A reader that held the state would keep all others from it while it waits, perhaps its own source.
        holds_state = self.target.function.state and not self.target.function.borrows_state
        needs_whole = self.condition or (self.field and not self.maps_chunks)
        return not (needs_whole or self.source.pauses_after or self.target.pauses_before or holds_state)

    def __str__(self) -> str:
        return f"{title(self.source.name)} -> {title(self.target.name)}"


def title(name: str) -> str:
    return {START: "START", END: "END"}.get(name, name)
