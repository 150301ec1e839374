"""Reading an interface's stubs, and making the object in which other methods stand in for them."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from types import new_class
from typing import Any, get_origin

from aiservice.core.errors import DefinitionError, did_you_mean
from aiservice.runtime.callables import BOUND, wrapping
from aiservice.runtime.runnable import Runnable
from aiservice.schema.markers import MemoryId
from aiservice.schema.signatures import Signature, read_signature, type_arguments
from aiservice.service.decorators import marks_of
from aiservice.service.stubs import hides_stub, is_stub, rewrap

_METHODS = "__aiservice_methods__"


@dataclass(frozen=True)
class Stub:
    """A method that is left to a model, or to a server."""

    name: str
    function: Callable[..., Any]
    """As the class holds it, inside its decorators."""
    signature: Signature
    marks: dict[str, Any]
    id_parameter: str | None

    @property
    def bare(self) -> Callable[..., Any]:
        return inspect.unwrap(self.function)  # type: ignore[no-any-return]

    @property
    def configured(self) -> dict[str, Any]:
        """The keywords of its `@configure`."""
        return self.marks.get("configure", {})  # type: ignore[no-any-return]


class Interface:
    """A class, perhaps subscripted, whose stubs have been found and checked. `asker` is who was given it."""

    def __init__(self, interface: Any, asker: str) -> None:
        cls = get_origin(interface) or interface
        if not isinstance(cls, type):
            raise DefinitionError(f"{asker}() takes the interface's class, not {interface!r}.")
        if cls is interface and getattr(cls, "__parameters__", None):
            raise DefinitionError(f"{cls.__name__} is generic. Give its types, as in {asker}({cls.__name__}[Person]).")
        self.cls, self._types = cls, type_arguments(interface)
        self.stubs = list(self._read_stubs())
        if not self.stubs:
            raise DefinitionError(f"{cls.__name__} has no method for a model. Declare one whose body is `...`.")

    def _read_stubs(self) -> Iterator[Stub]:
        members = {name: (owner, each) for owner in reversed(self.cls.__mro__) for name, each in vars(owner).items()}
        for name, (owner, member) in members.items():
            where = f"{self.cls.__name__}.{name}"
            if name.startswith("__") and name != "__call__":
                continue
            inner = member.fget if isinstance(member, property) else getattr(member, "__func__", None)
            if inner and is_stub(inner):
                raise DefinitionError(f"{where}: a stub must be an ordinary method. Drop @{type(member).__name__}.")
            if callable(member) and is_stub(member):
                yield self._read_stub(name, member, owner, where)
            elif hides_stub(member, name):
                raise DefinitionError(f"{where}: a decorator hides this stub. Give its wrapper @functools.wraps.")
            elif marks := not isinstance(member, type) and marks_of(member):
                raise DefinitionError(
                    f"{where} has a body, which runs as written, so @{next(iter(marks))} would do nothing. "
                    "Make the body `...`, or drop the decorator."
                )

    def _read_stub(self, name: str, function: Callable[..., Any], owner: type, where: str) -> Stub:
        if not inspect.unwrap(function).__code__.co_argcount:
            raise DefinitionError(f"{where} has no `self`. Add it as the first parameter.")
        signature = read_signature(function, where, owner=owner, types=self._types.get(owner), with_return=True)
        marks = marks_of(function)
        return Stub(name, function, signature, marks, _id_parameter(signature, marks))

    def proxy(self, methods: Mapping[str, Runnable]) -> Any:
        """An object of a subclass that has these methods in place of the stubs of their names."""
        proxy_class = new_class(self.cls.__name__, (self.cls,))
        proxy_class.__module__, proxy_class.__doc__ = self.cls.__module__, self.cls.__doc__
        for stub in self.stubs:
            setattr(proxy_class, stub.name, _installed(stub, methods[stub.name]))
        setattr(proxy_class, _METHODS, methods)
        proxy_class.__abstractmethods__ = frozenset()  # type: ignore[attr-defined]
        try:
            inspect.signature(proxy_class.__init__).bind(None)  # type: ignore[misc]
        except TypeError:
            raise DefinitionError(
                f"{self.cls.__name__}: its __init__ takes arguments. Pass those as Injected[...]."
            ) from None
        return proxy_class()


def is_service(target: object) -> bool:
    return hasattr(type(target), _METHODS)


def methods_of(service: object) -> Mapping[str, Runnable]:
    """What stands in for each stub of a service, by name. Any other object has none."""
    methods: Mapping[str, Runnable] = getattr(type(service), _METHODS, {})
    if methods and (bound := getattr(service, BOUND, None)):
        return {name: method.with_options(bound) for name, method in methods.items()}
    return methods


def _id_parameter(signature: Signature, marks: dict[str, Any]) -> str | None:
    names = {*signature.marked(MemoryId), *filter(None, [marks.get("memory_id")])}
    if len(names) > 1:
        raise DefinitionError(f"{signature.where} has two memory ids, {sorted(names)}. Keep one; a tuple can be an id.")
    name = next(iter(names), None)
    if name and name not in signature.parameters:
        raise DefinitionError(
            f"{signature.where}: @memory_id names {name!r}, which is not a parameter. "
            + did_you_mean(name, signature.parameters)
        )
    return name


def _installed(stub: Stub, method: Runnable) -> object:
    """What the proxy's class holds in place of a stub."""
    if not hasattr(stub.function, "__wrapped__"):
        return method

    def call(_: object, /, *args: Any, **kwargs: Any) -> Any:
        return method(*args, **kwargs)

    async def acall(_: object, /, *args: Any, **kwargs: Any) -> Any:
        return await method(*args, **kwargs)

    return wrapping(rewrap(stub.function, acall if method.is_async else call, method.where), runnable=method)
