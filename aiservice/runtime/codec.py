"""Arguments and results as JSON. They come back through their declared types; nothing is pickled.

A value that its declared type alone would bring back as another class is stored as a tree, whose nodes name their
classes. A name is only ever looked up among the usual containers, and the subclasses of what the type declares.
"""

import dataclasses
import inspect
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from typing import Any, Literal, get_args, get_origin, get_type_hints

from pydantic import BaseModel, PydanticUserError, TypeAdapter
from pydantic_core import to_jsonable_python
from typing_extensions import is_typeddict

from aiservice.core.errors import StoreError
from aiservice.core.jsontext import encode
from aiservice.runtime.values import ATOMS, MISSING

_TREE = "$tree"
_MAPPINGS: dict[str, Callable[..., Any]] = {kind.__name__: kind for kind in (dict, Counter, OrderedDict)}
_MAPPINGS |= {
    f"defaultdict of {kind.__name__}": partial(defaultdict, kind) for kind in (int, float, str, list, set, dict)
}
_SEQUENCES: dict[str, Callable[..., Any]] = {kind.__name__: kind for kind in (list, tuple, set, frozenset, deque)}
_MISFITS = ValueError, TypeError, LookupError, AttributeError, RecursionError, PydanticUserError, StoreError
_adapter: Callable[[Any], TypeAdapter[Any]] = lru_cache(256)(TypeAdapter)


class UnstorableError(StoreError):
    """One value cannot be stored. The store itself is sound."""


class Codec:
    def __init__(self, hint: Any, what: str) -> None:
        self._hint, self._what = Any if hint is inspect.Parameter.empty else hint, what

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self._hint)

    def dump(self, value: object) -> Any:
        """Raises `UnstorableError` unless the value would come back the same, which a masked secret never does."""
        cause = "it is not JSON, or not of that type"
        if not isinstance(value, Iterator | AsyncIterator):  # Dumping would use it up.
            for form in (self._as_declared, lambda value: {_TREE: _tree(value)}):
                with suppress(*_MISFITS):
                    back = Codec.load(self, data := form(value))
                    if back == value and _same_classes(back, value):
                        return data
                    cause = "it would come back as something else"
        raise UnstorableError(
            f"{self._what} cannot be stored as {getattr(self._hint, '__name__', self._hint)}: {cause}. "
            f"It is a {type(value).__name__}; declare its exact type, or use plain data without secrets."
        )

    def _as_declared(self, value: object, warnings: Literal["none", "error"] = "error") -> Any:
        return self.adapter.dump_python(value, mode="json", by_alias=True, round_trip=True, warnings=warnings)

    def as_json(self, value: object) -> Any:
        """What a remote caller gets, which may not come back the same. `MISSING` if it is not JSON."""
        if not isinstance(value, Iterator | AsyncIterator):
            with suppress(*_MISFITS):
                return self._as_declared(value, warnings="none")
        return MISSING

    def load(self, data: object) -> Any:
        try:
            if type(data) is dict and data.keys() == {_TREE}:
                built = _built(data[_TREE], _classes_in(self._hint))
                return _with_containers(built, self.adapter.validate_python(built))
            return self.adapter.validate_json(encode(data))
        except (ValueError, LookupError, TypeError) as error:
            raise StoreError(f"{self._what} was stored under another type than it has now: {error}") from None


def _fields(value: Any) -> dict[str, Any] | None:
    if isinstance(value, BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def _same_classes(back: Any, value: Any) -> bool:
    """For two values that are equal. A number or a text may be of another class, as 1 is for a float."""
    if type(value) in ATOMS or isinstance(value, str | int | float):
        return True
    if type(back) is not type(value):
        return not isinstance(value, dict | list | tuple | set)
    if isinstance(value, defaultdict) and back.default_factory is not value.default_factory:
        return False
    if (fields := _fields(value)) is not None:
        back, value = _fields(back), fields
    if isinstance(value, dict):
        return all(_same_classes(back[key], item) for key, item in value.items())
    return not isinstance(value, list | tuple) or all(map(_same_classes, back, value))


def _tree(value: Any) -> Any:
    """Every container becomes a pair: the name of its class, and what it holds."""
    name = type(value).__name__
    if (fields := _fields(value)) is not None:
        return [name, {field: _tree(item) for field, item in fields.items()}]
    if isinstance(value, dict):
        name += f" of {getattr(value.default_factory, '__name__', '')}" if isinstance(value, defaultdict) else ""
        return [name, [[_tree(key), _tree(item)] for key, item in value.items()]]
    return [name, [*map(_tree, value)]] if name in _SEQUENCES else to_jsonable_python(value)


def _built(tree: Any, classes: dict[str, set[type]]) -> Any:
    if not isinstance(tree, list):
        return tree
    name, held = tree
    if isinstance(held, dict):
        if len(classes.get(name, ())) != 1:
            raise ValueError(f"{'several' if name in classes else 'no'} imported subclasses are named {name}.")
        [cls], fields = classes[name], {field: _built(item, classes) for field, item in held.items()}
        made = _adapter(cls).validate_python(fields, by_name=True)
        for field in fields.keys() & getattr(made, "__dict__", {}).keys():
            vars(made)[field] = _with_containers(fields[field], vars(made)[field])
        return made
    if name in _SEQUENCES:
        return _SEQUENCES[name](_built(item, classes) for item in held)
    return _MAPPINGS[name]({_built(key, classes): _built(item, classes) for key, item in held})


def _with_containers(built: Any, valid: Any) -> Any:
    """Validation has read the leaves as their types, and has also made plain containers of the special ones."""
    if isinstance(built, dict) and isinstance(valid, dict):
        same = built.copy()
        same.clear()
        for (key, item), inner in zip(valid.items(), built.values(), strict=False):
            same[key] = _with_containers(inner, item)
        return same
    if type(built) in (list, tuple, deque) and type(valid) in (list, tuple, deque):
        return type(built)(map(_with_containers, built, valid))
    return valid


def _classes_in(hint: Any) -> dict[str, set[type]]:
    """The models and dataclasses that a type declares at any depth, with their subclasses, by bare name."""
    found: dict[str, set[type]] = {}
    for cls in filter(_has_fields, _declared_in(hint, set())):
        found.setdefault(cls.__name__, set()).add(cls)
    return found


def declares_secret(hint: Any) -> bool:
    return any(hasattr(cls, "get_secret_value") for cls in _declared_in(hint, set()))


def _has_fields(cls: Any) -> bool:
    return isinstance(cls, type) and (_is_model(cls) or is_typeddict(cls) or dataclasses.is_dataclass(cls))


def _is_model(cls: type) -> bool:
    return issubclass(cls, BaseModel) and cls is not BaseModel


def _declared_in(hint: Any, seen: set[object]) -> Iterator[Any]:
    """The type and all those within it, each without its arguments."""
    yield (cls := get_origin(hint) or hint)
    inner = [*get_args(hint)]
    if hasattr(hint, "__value__") and cls not in seen:  # An alias, which may name itself.
        seen.add(cls)
        inner.append(hint.__value__)
    if _has_fields(cls) and cls not in seen:
        seen.add(cls)
        with suppress(NameError):
            is_model = _is_model(cls)
            inner += (
                [each.annotation for each in cls.model_fields.values()] if is_model else get_type_hints(cls).values()
            )
        inner += cls.__subclasses__()
    for each in inner:
        yield from _declared_in(each, seen)
