"""An exception as a record, so that a replay takes the same `except` branch. Nothing is imported to make it again."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic import ValidationError
from pydantic_core import PydanticCustomError

from aiservice.core.errors import AiServiceError
from aiservice.core.jsontext import mend_surrogates
from aiservice.runtime.codec import Codec, UnstorableError
from aiservice.runtime.journal.records import Failure
from aiservice.runtime.values import digest

_PLAIN = Codec(object, "A failure")
_DEEPEST = 4


def failure_of(error: BaseException, depth: int = 0) -> Failure:
    args = error.args
    if isinstance(error, ValidationError):
        args = error.title, *({key: _plain_or_none(part) for key, part in line.items()} for line in error.errors())
    fields = {name: _stored(value, depth) for name, value in vars(error).items()}
    if isinstance(error, AiServiceError):  # The steps that it failed in have their own usage.
        fields.pop("usage", None)
    if error.__cause__ or isinstance(error, OSError):
        hidden = {name: getattr(error, name, None) for name in ("__cause__", "filename")}
        fields |= {name: _stored(value, depth) for name, value in hidden.items() if value is not None}
    stored = [_stored(value, depth) for value in args]
    return {"classes": _names(type(error)), "home": _home(type(error)), "args": stored, "fields": fields}


def _plain_or_none(value: object) -> object:
    try:
        _PLAIN.dump(value)
    except UnstorableError:
        return None
    return value


def _stored(value: Any, depth: int) -> Any:
    """Of a live object, such as a response, only the numbers are kept. Its texts may be credentials."""
    if isinstance(value, Exception) and depth < _DEEPEST:
        return {"error": failure_of(value, depth + 1)}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    with suppress(UnstorableError):
        return {"plain": _PLAIN.dump(mend_surrogates(value) if type(value) is str else value)}
    if isinstance(value, list | tuple) and depth < _DEEPEST:
        return {"items": [_stored(item, depth + 1) for item in value]}
    numbers = {name: item for name, item in getattr(value, "__dict__", {}).items() if type(item) in (int, bool)}
    return {"numbers": numbers}


class _Remains:
    """What is left of a live object that an exception held."""

    def __init__(self, numbers: dict[str, int], refuse: Callable[[str], Exception]) -> None:
        vars(self).update(numbers, _refuse=refuse)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise vars(self)["_refuse"](f"It reads {name!r} of a live object in a stored failure, which was not kept.")


def error_of(failure: Failure, refuse: Callable[[str], Exception]) -> Exception:
    def made(stored: Any) -> Any:
        match stored:
            case {"error": inner}:
                return error_of(inner, refuse)
            case {"bytes": text}:
                return bytes.fromhex(text)
            case {"items": items}:
                return [*map(made, items)]
            case {"numbers": numbers}:
                return _Remains(numbers, refuse)
        return _PLAIN.load(stored["plain"])

    try:
        kind, args = _class_of(failure), [*map(made, failure["args"])]
        if kind is ValidationError:
            return _validation_error(*args)
        error = kind.__new__(kind, *args)  # Not `__init__`, which may take other arguments than `args`.
        error.args = tuple(args)
        for name, stored in failure["fields"].items():
            object.__setattr__(error, name, made(stored))
    except (TypeError, ValueError, LookupError, AttributeError):
        return refuse(f"A step had raised {''.join(failure['classes'][:1])}, which cannot be made again here.")
    return error


def _validation_error(title: str, *lines: Any) -> ValidationError:
    with suppress(TypeError, KeyError):
        return ValidationError.from_exception_data(title, list(lines))
    custom: Any = [
        {"type": PydanticCustomError(line["type"], line["msg"]), "loc": line["loc"], "input": line["input"]}
        for line in lines
    ]
    return ValidationError.from_exception_data(title, custom)


def _class_of(failure: Failure) -> type[Exception]:
    """Raises `ValueError` if this process has no such class, or cannot tell which it was."""
    kinds: list[type[Exception]] = [Exception]
    for name in reversed(failure["classes"][:-1]):
        kinds += [sub for kind in dict.fromkeys(kinds) for sub in kind.__subclasses__() if sub.__name__ == name]
    kinds = [kind for kind in kinds if _names(kind) == failure["classes"]]
    kinds = [kind for kind in kinds if _home(kind) == failure["home"]] or kinds
    if len({*map(_home, kinds)}) != 1:
        raise ValueError
    return kinds[-1]  # The newest, if a module was reloaded.


def _names(kind: type) -> list[str]:
    return [base.__name__ for base in kind.__mro__ if issubclass(base, Exception)]


def _home(kind: type) -> str:
    return digest([kind.__module__, kind.__qualname__])[:8]
