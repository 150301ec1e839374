"""How users declare tools."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import WRAPPER_ASSIGNMENTS, cache
from types import FunctionType
from typing import Any, Protocol, TypedDict, TypeVar, Unpack, overload, runtime_checkable

from aiservice.core.errors import DefinitionError
from aiservice.core.jsontext import JsonObject
from aiservice.core.model import check_keywords
from aiservice.runtime.callables import layers, name_of
from aiservice.schema.signatures import without_partial
from aiservice.templates import Template

F = TypeVar("F", bound=Callable[..., Any])

TOOL_MARK = "__aiservice_tool__"
_CACHED = type(cache(id))


class ToolOptions(TypedDict, total=False):
    """The keywords of `@tool`."""

    name: str
    was: str | Sequence[str]
    """Its earlier name or names, by which waiting runs may have called it."""
    description: str
    """Replaces the docstring. It is a template over the call's arguments."""
    approval: bool | Callable[..., Any]
    """Whether the run pauses for a person first. A function is given the arguments that it names."""
    idempotent: bool
    """It may run again if a crash left its outcome unknown."""
    parallel: bool
    """Whether it may run alongside other calls. By default async tools do, and sync ones take turns."""
    timeout: float
    """Seconds, after which the model is told that it timed out."""
    always_visible: bool
    """The model is shown it beside the tool search, and need not find it first."""
    return_direct: bool
    """Its result is the answer, and the model is not asked again."""
    convert: Callable[[Any], object]
    """Turns its return value into what the model sees."""


@overload
def tool(function: F, /, **options: Unpack[ToolOptions]) -> F: ...
@overload
def tool(**options: Unpack[ToolOptions]) -> Callable[[F], F]: ...
def tool(function: Any = None, /, **options: Unpack[ToolOptions]) -> Any:
    """Mark a function or a method as a tool. It stays callable as it was.

    A `Message.tool("", *parts, is_error=...)` that a tool or its `convert` returns is sent as it is.

    If a model's choice would reach an `Injected` parameter at run time, as through a wrapper's `**kwargs`, that is a
    `DefinitionError`.
    """
    check_keywords(options, ToolOptions.__optional_keys__, "@tool")

    def mark(function: F) -> F:
        if not callable(function) and not isinstance(function, classmethod):
            raise DefinitionError(
                f"@tool takes a function, not {function!r}. Use @tool(description=...) or (name=...)."
            )
        if isinstance(function, FunctionType) and options:  # Others who use the function must not see these options.
            twin = _twin(function)
            setattr(twin, TOOL_MARK, options_of(function) | options)
            return twin  # type: ignore[return-value]
        if isinstance(function, staticmethod | classmethod):
            return type(function)(mark(function.__func__))
        if isinstance(function, FunctionType | _CACHED) and not options:
            setattr(function, TOOL_MARK, options_of(function))
            return function
        bare = function.__wrapped__ if isinstance(function, Marked) else function
        return Marked(bare, options_of(function) | options)  # type: ignore[return-value]

    return mark if function is None else mark(function)


def _twin(function: FunctionType) -> FunctionType:
    """A second function with the same code and variables. Unlike a wrapper, it can still be a stub or a generator."""
    twin = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, function.__closure__)
    for name in (*WRAPPER_ASSIGNMENTS, "__kwdefaults__"):
        setattr(twin, name, getattr(function, name))
    vars(twin).update(vars(function))
    return twin


class Marked:
    """Any other callable with tool options of its own. A decorator around it takes the mark along."""

    def __init__(self, function: Callable[..., Any], options: ToolOptions) -> None:
        self.__wrapped__, self.__name__, self.__doc__ = function, name_of(function), without_partial(function).__doc__
        setattr(self, TOOL_MARK, options)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> "Marked":
        bind = getattr(type(self.__wrapped__), "__get__", None)
        return Marked(bind(self.__wrapped__, instance, owner), options_of(self)) if bind else self

    def __getattr__(self, name: str) -> Any:
        if name in ("__wrapped__", "__signature__"):
            raise AttributeError(name)
        return getattr(self.__wrapped__, name)


def options_of(function: object) -> ToolOptions:
    """Those of the outermost `@tool`, so that no wrapper loses an approval."""
    return next((getattr(layer, TOOL_MARK) for layer in layers(function) if hasattr(layer, TOOL_MARK)), ToolOptions())


@dataclass(frozen=True)
class Tool:
    """A tool whose JSON Schema is written by hand.

    The handler gets the arguments as keywords or, if its only parameter is not one of the schema's, as a dict.

    The arguments are checked against the schema's `required` and the handler's annotations.
    """

    name: str
    description: str
    schema: JsonObject
    handler: Callable[..., Any]
    _: KW_ONLY
    options: ToolOptions = field(default_factory=ToolOptions)


@dataclass(frozen=True)
class Offer:
    """What a toolset adds to one call."""

    tools: Sequence[object] = ()
    instructions: str = ""
    """Are added to the system message."""
    note: str = ""
    """Instructions that the next turn may not have. They follow the history, which so stays in vendors' caches."""
    dynamic: bool = False
    """The toolset is asked again after the next round of tool calls, and its new offer takes this one's place."""


@runtime_checkable
class Toolset(Protocol):
    """Tools and instructions that are chosen anew for each call. Any object with `offer` is one."""

    async def offer(self, arguments: Mapping[str, Any]) -> Offer:
        """What a call gets. `arguments` are its own and the enclosing calls', without any that a model chose."""


class DeclaredToolset:
    """The base of the library's own toolsets, which tell `create()` what each call will have to give them."""

    trusted_names: Collection[str] = ()
    argument_templates: Sequence[tuple[str, Template]] = ()
    """Its templates over the call's arguments, each after the name of its owner."""
    reads_message = False

    def declaration(self) -> object:
        """What decides its tools and instructions. A bulk job is known by this."""
        return None
