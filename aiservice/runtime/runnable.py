"""What service methods, workflows, flows and agents share: they pass for a function, run as a `Call`, and resume."""

import inspect
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Collection, Coroutine, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from aiservice.core.errors import DefinitionError, StoreError
from aiservice.core.ids import Scope, Session, session_name
from aiservice.core.pauses import PausedRun
from aiservice.core.result import Result
from aiservice.runtime.call import NO_OPTIONS, OPTIONS, Call, Listener, Options
from aiservice.runtime.chunks import OutputChunks, OwnChunks
from aiservice.runtime.codec import Codec
from aiservice.runtime.context import RunContext
from aiservice.runtime.execute import execute, execute_sync
from aiservice.runtime.journal.branches import refuse_lost_scope, was_started_in_eval
from aiservice.runtime.journal.identity import Identity, Leaves, id_hash
from aiservice.runtime.journal.records import CallRecord
from aiservice.runtime.journal.storage import RunStorage
from aiservice.runtime.journal.stored_run import StoredRun
from aiservice.runtime.returns import Form, ReturnType, return_type
from aiservice.runtime.stream import Run
from aiservice.runtime.sync.channel import run_sync
from aiservice.runtime.values import Withheld
from aiservice.schema.signatures import Signature

T = TypeVar("T")


class _Unset:
    """The default of an injected value, which then comes from a call further out or is left out."""

    def __repr__(self) -> str:
        return "..."


_UNSET = _Unset()


def injected_parameter(name: str, hint: Any = Any, is_required: bool = False) -> inspect.Parameter:
    default = inspect.Parameter.empty if is_required else _UNSET
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=hint)


class Runnable:
    """`inspect` sees the name, docstring, signature and kind of the function that it passes for."""

    form: Form = "value"
    storage: RunStorage
    bound: Options | None = None
    """What `with_options` has fixed for its calls."""
    server: Any = None
    """The `RemoteServer` that runs and stores its calls, if this process does not."""
    memory_parameter: str | None = None
    stores_its_value = False
    """Whether the last step of its journal is the run itself."""
    is_answered_by_model = False
    answers_in_text = False
    """Whether its own text events are its answer."""
    narrates = False
    """Some of those events turn out to be narration, so only its value is known to be the answer."""
    describes_by_template = False
    """Its docstring is a template over the arguments of the call that offers it to a model."""
    guarded: Collection[str] = ()
    """The arguments that are stored only as input guardrails leave them, in the message that they make."""
    was: Sequence[str] = ()
    """The names that it had before."""
    fixed: Collection[str] = ()
    """The keywords that the `partial` behind it has set."""
    implied: Mapping[str, object] = {}
    """What comes with the callable and tells its runs from others', as a bound method's `self` does."""
    kept_from_tools: Collection[str] = ()
    """The parameters that are left at their defaults when it is a tool."""
    # How it fits into a flow, beyond what its signature says.
    takes_anything = takes_stream = ends_in_generator = False
    chunk_type: Any = None
    borrows_state: bool | None = None
    """Whether a flow's nodes take the state of the flow around it. None for what is no flow."""

    def __init__(self, function: Callable[..., Any], signature: Signature) -> None:
        for name in ("name", "qualname", "module", "doc", "code", "defaults", "kwdefaults"):
            setattr(self, f"__{name}__", getattr(function, f"__{name}__"))
        self.__dict__ |= function.__dict__
        self.__dict__.pop("__wrapped__", None)
        self.signature, self.__signature__, self.where = signature, signature.python, signature.where
        parameters = signature.parameters
        self.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
        self.__annotations__["return"] = signature.python.return_annotation
        self.name, self.is_async = function.__name__, inspect.iscoroutinefunction(function)
        self.codecs = {name: Codec(_hint(each), f"{self.where}: {name!r}") for name, each in parameters.items()}
        self._is_positional = all(each.kind < each.VAR_POSITIONAL for each in parameters.values())
        self.trusted_names = set(signature.injected)
        """What `CallableSpec.trusted` has of it. Planning adds the memory id and the needs of its tools."""

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        return self  # Makes it a routine to `inspect`, or FastAPI would judge it by `__call__` and never await it.

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.where}>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        # Not `async def`: the options that count are those around the call, wherever it is awaited.
        return self.start(self.prepare_call(OPTIONS.get(), args, kwargs))

    def prepare_call(self, options: Options, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call[Any]:
        return self.make_call(self._with_bound(options), args, kwargs)

    def _with_bound(self, options: Options) -> Options:
        if not (options := options.under(self.bound)).scope:
            refuse_lost_scope(self.where)
        return options._replace(is_scored=True) if was_started_in_eval() else options

    def make_call(self, options: Options, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call[Any]:
        raise NotImplementedError

    def with_options(self, given: Options) -> Self:
        other = object.__new__(type(self))
        other.__dict__ = {name: value for name, value in vars(self).items() if name not in ("call", "acall", "stream")}
        other.bound = (self.bound or NO_OPTIONS).under(given)
        return other

    @property
    def options(self) -> Options:
        """Those that a call of it would have here."""
        return self._with_bound(OPTIONS.get())

    def start(self, call: Call[Any]) -> Any:
        """Run the call, and return what the function's caller gets."""
        if self.form in ("events", "output"):
            return Run(call) if self.form == "events" else Run(call).output()
        if self.is_async:
            return self._await(call)
        result = execute_sync(call)
        return result if self.form == "result" else result.value

    async def _await(self, call: Call[Any]) -> Any:
        result = await execute(call)
        return result if self.form == "result" else result.value

    @property
    def guards_its_message(self) -> bool:
        """Whether another process can go on with a run only once the input guardrails have judged its message."""
        return self.is_answered_by_model and bool(self.guarded)

    @property
    def returns(self) -> ReturnType:
        return return_type(self.signature.python.return_annotation, by_model=self.is_answered_by_model)

    def declaration(self) -> object:
        """What decides its answers, besides its name and signature. A bulk job is known by this."""
        return None

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> inspect.BoundArguments:
        if self._is_positional and not kwargs and len(args) == len(self.codecs):  # Most calls, and `bind` is slow.
            return inspect.BoundArguments(self.__signature__, OrderedDict(zip(self.codecs, args, strict=True)))
        try:
            bound = self.__signature__.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{self.where}(): {error}") from None
        bound.apply_defaults()
        return bound

    def call_of(
        self,
        options: Options,
        work: Callable[[RunContext], Awaitable[Any]],
        arguments: Mapping[str, Any],
        chunks: Callable[[], OutputChunks] = OwnChunks,
        listeners: Sequence[Listener] = (),
    ) -> Call[Any]:
        record = partial(self.call_record, arguments, options)
        return Call(self.name, work, arguments, chunks, listeners, options, self.storage, record, self)

    # Its stored runs.

    def call_record(self, arguments: Mapping[str, Any], options: Options) -> CallRecord:
        kept = {name: value for name, value in options.settings.items() if name != "extra_body"}  # It may hold secrets.
        record = CallRecord(type="call", name=self.name, arguments={}, digests={}, settings=kept, classes={})
        record["scope"], record["tags"], record["limits"] = options.scope or None, options.tags or None, options.limits
        record["model"] = options.model and getattr(options.model, "name", "a model= function")
        record["turn_id"], record["is_new_turn"] = options.turn_id, options.is_new_turn or None
        record["is_scored"] = options.is_scored or None
        identity = Identity(record["classes"])
        for name, value in {**self.implied, **arguments}.items():
            if name in arguments and not self._withholds(name, value):
                with suppress(StoreError):  # A secret or a live object. `resume` is given it again.
                    record["arguments"][name] = self.codecs[name].dump(value)
                if name not in record["arguments"] and value is self.signature.parameters[name].default:
                    continue
            leaves = Leaves()
            record["digests"][name] = value.digest if isinstance(value, Withheld) else identity.digest(value, leaves)
            if (name in self.trusted_names or name in self.implied) and (id := id_hash(value)):
                record.setdefault("ids", {})[name] = id
            elif name in self.trusted_names and leaves.secrets:
                record.setdefault("secrets", {})[name] = leaves.salted()
        return record

    def memory_id_in(self, arguments: Mapping[str, Any]) -> Session | None:
        """The conversation of a call with these arguments, which may be as they are stored."""
        id = arguments.get(self.memory_parameter or "")
        with suppress(DefinitionError):
            return session_name(tuple(id) if isinstance(id, list) else id, self.where)
        return None

    def step_names(self, storage: RunStorage | None) -> list[str]:
        """What a call of it is known by within another run, now and before."""
        owners = [storage.name, *(former.name for former in storage.former)] if storage else [""]
        return [f"{owner}.{name}" for owner in owners for name in (self.name, *self.was)]

    def _withholds(self, name: str, value: object) -> bool:
        return name in self.guarded

    def resume(
        self, options: Options, run_id: str, answers: Mapping[str, object], injected: Mapping[str, object]
    ) -> Any:
        async def answer(_: object = None) -> tuple[Options, inspect.BoundArguments]:
            stored = await StoredRun.find(self.storage, options.scope, run_id)
            bound, resumed = stored.arguments(self, injected), stored.options(options)
            await stored.answer(answers)
            return resumed._replace(resumes=stored.new_answers), bound

        def call_again(options: Options, bound: inspect.BoundArguments) -> Any:
            return self.start(self.prepare_call(options, bound.args, bound.kwargs))

        async def later() -> Any:
            return await call_again(*await answer())

        return later() if self.is_async else call_again(*run_sync(answer))

    async def waiting(self, scope: Scope) -> list[PausedRun]:
        storages = self.storage, *self.storage.former
        return [run for storage in storages for run in await storage.waiting(storage.key("waiting", scope))]

    async def forget(self, scope: Scope, run_id: str) -> None:
        await self.storage.forget(scope, run_id)


class RunnableObject(Runnable, Generic[T]):
    """A flow, an agent or a team. Each of its four ways to be called is a runnable of its own."""

    def __init__(self, name: str, description: str, signature: Signature) -> None:
        def function() -> None: ...

        function.__name__ = function.__qualname__ = name
        function.__doc__ = description
        super().__init__(function, signature)

    if TYPE_CHECKING:

        def __call__(self, /, *args: Any, **kwargs: Any) -> T: ...

    def given(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        return {name: each for name, each in self.bind(args, kwargs).arguments.items() if each is not _UNSET}

    @cached_property
    def call(self) -> Callable[..., Result[T]]:
        return self._as("result")

    @cached_property
    def acall(self) -> Callable[..., Coroutine[Any, Any, Result[T]]]:
        return self._as("result", is_async=True)

    @cached_property
    def stream(self) -> Callable[..., Run[T]]:
        return self._as("events")

    def _as(self, form: Form, is_async: bool = False) -> Callable[..., Any]:
        other = copy(self)
        other.form, other.is_async = form, is_async
        vars(other)["__code__"] = (self._await if is_async else self.bind).__code__
        return other


def _hint(parameter: inspect.Parameter) -> Any:
    hint: Any = Any if parameter.annotation is parameter.empty else parameter.annotation
    rest: dict[object, Any] = {parameter.VAR_POSITIONAL: tuple[hint, ...], parameter.VAR_KEYWORD: dict[str, hint]}
    return rest.get(parameter.kind, hint)


def former_names(was: str | Sequence[str], where: str) -> list[str]:
    names = [was] if isinstance(was, str) or not isinstance(was, Sequence) else list(was)
    if not all(isinstance(name, str) and name for name in names):
        raise DefinitionError(f"{where}: was= takes the name that it had before, or a list of them, not {was!r}.")
    return names
