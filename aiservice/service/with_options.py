"""`with_options`: a service or a callable whose calls have fixed options, wherever they are made."""

import inspect
from types import MethodType, new_class
from typing import Any, TypeVar, Unpack

from aiservice.chat.options import OptionKeywords, options_from
from aiservice.core.errors import DefinitionError
from aiservice.runtime.call import NO_OPTIONS, Options
from aiservice.runtime.callables import BOUND
from aiservice.runtime.fixed_options import callable_under
from aiservice.runtime.runnable import Runnable
from aiservice.service.interface import is_service

T = TypeVar("T")

_SUBCLASS = "__aiservice_with_options__"


def with_options(target: T, /, **keywords: Unpack[OptionKeywords]) -> T:
    """The service, method, agent, flow, workflow or function, with what `options` takes fixed for all its calls.

    It depends on no context variable, and is cheap enough to call for each request.
    """
    given = options_from(keywords, "with_options()")
    if is_service(target):
        return _service_under(target, given)
    if isinstance(target, type) or not callable(target):
        raise DefinitionError(f"with_options() takes what create() returned, or something to call, not {target!r}.")
    bound: T = callable_under(target, given)
    return bound


def _service_under(service: T, given: Options) -> T:
    cls = type(service)
    if not hasattr(cls, _SUBCLASS):
        members = {"__slots__": (BOUND,), "__getattribute__": _attribute, "__module__": cls.__module__}
        if callable(service):  # Python looks for this one on the class.
            members["__call__"] = lambda self, /, *args, **kwargs: _attribute_call(self, cls)(*args, **kwargs)
        setattr(cls, _SUBCLASS, new_class(cls.__name__, (cls,), exec_body=lambda body: body.update(members)))
    other: T = object.__new__(getattr(cls, _SUBCLASS))
    object.__setattr__(other, "__dict__", vars(service))  # One state, for the methods that have a body.
    object.__setattr__(other, BOUND, getattr(service, BOUND, NO_OPTIONS).under(given))
    return other


def _attribute(service: object, name: str) -> Any:
    value = object.__getattribute__(service, name)
    if isinstance(value, Runnable | MethodType) and not name.startswith("__"):
        return callable_under(value, object.__getattribute__(service, BOUND))
    return value


def _attribute_call(service: Any, cls: type) -> Any:
    return callable_under(inspect.getattr_static(cls, "__call__").__get__(service), getattr(service, BOUND))
