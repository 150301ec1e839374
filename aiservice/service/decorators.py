"""The decorators of an interface. They only leave marks, which `create()` reads."""

import sys
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from datetime import timedelta
from inspect import ismethod
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar, Unpack

from aiservice.chat.keywords import LoopKeywords
from aiservice.chat.model_choice import GivenModel
from aiservice.core.errors import DefinitionError
from aiservice.core.model import check_keywords
from aiservice.core.store import Store
from aiservice.memory.windows import Window

if TYPE_CHECKING:
    from aiservice.learning.cases import Cases
    from aiservice.learning.pool import Examples
    from aiservice.service.tuned import Tuned

D = TypeVar("D")

SystemMessage: TypeAlias = str | Callable[..., str | Awaitable[str]]
"""A template, or a function of the arguments that it names."""

_MARKS = "__aiservice_marks__"


class ServiceKeywords(LoopKeywords, total=False):
    memory: Window | Callable[..., Any] | None
    """A window, or a function (of the memory id, and `Injected` values) that picks one for each call."""
    store: Store | str | None
    retain: timedelta | float | None
    """How long a conversation or a run is kept after it was last written to. By default, for ever."""
    record: bool
    """Keep each call's events and requests in the store, as a started run's are kept."""
    parser: Callable[[str], object] | None
    """Makes the return value from the reply's text. If it raises `ValueError`, the model is asked again."""


class AgentBackend(Protocol):
    """An agent or a team, as an interface sees it."""

    name: str
    narrates: bool

    @property
    def answerer(self) -> Any: ...

    def behind(self, keywords: "MethodKeywords") -> "MethodKeywords":
        """Its own keywords, with these added."""


class FrontKeywords(ServiceKeywords, total=False):
    agent: AgentBackend | None
    """An agent or a team that implements the stubs. Each one's return type becomes its output."""
    system: SystemMessage | None
    """The system message of the methods that have none of their own. It replaces the class's."""
    examples: "Cases | Examples | None"
    """Labelled cases to show the model: a list, or a file."""
    answer_locally: float | None
    """The examples alone answer where at least this share of such answers is shown to be right."""
    tuned: "Tuned | None"
    """A file that `tune` saved, or a list of them."""


class MethodKeywords(FrontKeywords, total=False):
    model: GivenModel | None
    was: str | Sequence[str]
    """The method's earlier name or names, under which runs may be waiting."""


def system_message(
    template: SystemMessage | None = None, /, *, file: str | PathLike[str] | None = None
) -> Callable[[D], D]:
    """The system message of a method, or of a class's methods that have none. A function may write it for each call."""
    if callable(template):
        # Without its brackets, the decorator is given the class or the method that it stands on.
        is_target = isinstance(template, type) or (
            getattr(getattr(template, "__code__", None), "co_varnames", ())[:1] == ("self",) and not ismethod(template)
        )
        if not is_target and file is None:
            return lambda target: mark(target, "system_message", template)
    return _template_mark("system_message", template, file)


def user_message(template: str | None = None, /, *, file: str | PathLike[str] | None = None) -> Callable[[D], D]:
    """The user message of a method."""
    return _template_mark("user_message", template, file)


def memory_id(parameter: str, /) -> Callable[[D], D]:
    """The argument of this name picks the conversation."""
    if not isinstance(parameter, str):
        raise DefinitionError('@memory_id takes the name of a parameter, as in @memory_id("user").')
    return lambda target: mark(target, "memory_id", parameter)


def configure(**keywords: Unpack[MethodKeywords]) -> Callable[[D], D]:
    """Keywords of `create()` for one method. Each replaces the service's."""

    def apply(target: D) -> D:
        check_keywords(keywords, MethodKeywords.__optional_keys__, getattr(target, "__qualname__", "@configure"))
        return mark(target, "configure", marks_of(target).get("configure", {}) | rereadable(keywords))

    return apply


def rereadable(keywords: Mapping[str, Any]) -> Any:
    """Each method reads them, and a generator of guardrails would be empty for all but the first."""
    return {name: list(value) if isinstance(value, Iterator) else value for name, value in keywords.items()}


def marks_of(target: object) -> dict[str, Any]:
    """A function's marks, or a class's own without its bases'."""
    marks: dict[str, Any] = getattr(getattr(target, "__func__", target), "__dict__", {}).get(_MARKS, {})
    return marks


def mark(target: D, name: str, value: object) -> D:
    if isinstance(target, type) and name not in ("system_message", "ai_service"):
        raise DefinitionError(f"{target.__name__}: @{name} goes on a method, not on the class.")
    setattr(getattr(target, "__func__", target), _MARKS, marks_of(target) | {name: value})
    return target


def _template_mark(name: str, template: object, file: str | PathLike[str] | None) -> Callable[[D], D]:
    source = template if file is None else Path(file)
    if not isinstance(source, str | Path) or (template is not None and file is not None):
        raise DefinitionError(f'@{name} takes a template or a file: @{name}("...") or @{name}(file="prompt.txt").')
    return lambda target: mark(target, name, located(source, target))


def located(source: str | Path, target: object) -> str | Path:
    """A relative path is looked for beside the module that declares it, then in the working directory."""
    module_file = getattr(sys.modules.get(getattr(target, "__module__", "")), "__file__", None)
    if isinstance(source, Path) and module_file and (beside := Path(module_file).parent / source).exists():
        return beside
    return source
