"""Whether two arguments are the same, though their classes may have changed between two attempts at a run."""

import dataclasses
import inspect
import os
from collections.abc import Collection, Iterator, Mapping
from hashlib import pbkdf2_hmac, sha256
from itertools import chain, combinations, islice
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, to_jsonable_python

from aiservice.core.ids import Scope
from aiservice.core.jsontext import encode
from aiservice.runtime.values import digest, id_of

_ROUNDS = 2000
_MOST_GUESSES = 500


class Identity:
    """Hashes values. It notes the fields that each class had when it first met it, and passes over later defaults.

    A class is known by its bare name. Secrets count for nothing, and a live object only for its `pk` or `id`.
    """

    def __init__(self, classes: dict[str, list[str]] | None, callers: Collection[object] = ()) -> None:
        """Without classes it hashes as format 1 did. Callers count only for their id, as `resume` takes fresh ones."""
        self.classes = classes
        self.new_classes: dict[str, list[str]] = {}
        self._callers = {id(caller): caller for caller in callers}

    def digest(self, value: object, walk: "Leaves | None" = None) -> str:
        if self.classes is None and walk is None:
            return digest(value)
        return sha256(encode(self._plain(value, walk or Leaves()))).hexdigest()[:32]

    def _plain(self, value: Any, leaves: "Leaves") -> object:
        if value is None:
            return None
        if type(value) is str or type(value) is int:
            leaves.values += 1
            return value
        if isinstance(value, (str, int, float)):  # 100 given for a float comes back from the store as 100.0.
            leaves.values += 1
            is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**63
            return int(value) if is_whole else to_jsonable_python(value)
        if type(value) is list or type(value) is tuple:
            return [self._plain(item, leaves) for item in value]
        name = value.__class__.__name__
        if id(value) in self._callers:
            return {"class": name, "id": id_of(value)}
        if type(value) is not dict and (
            isinstance(value, BaseModel) or (dataclasses.is_dataclass(value) and not isinstance(value, type))
        ):
            return {"class": name, "fields": self._plain(self._fields(name, value), leaves)}
        if isinstance(value, (dict, Mapping)):
            pairs = [
                [key if type(key) is str else self._plain(key, Leaves()), self._plain(item, leaves)]
                for key, item in value.items()
            ]
            return {"pairs": sorted(pairs, key=lambda pair: encode(pair[0]))}
        if isinstance(value, set | frozenset | list | tuple):
            items = [self._plain(item, leaves) for item in value]
            return items if isinstance(value, list | tuple) else {"set": sorted(items, key=encode)}
        if hasattr(type(value), "get_secret_value"):
            leaves.secrets.append(repr(value.get_secret_value()))
            return {"secret": True}
        try:
            data = id_of(value) if isinstance(value, Iterator) else to_jsonable_python(value, bytes_mode="hex")
        except PydanticSerializationError:
            data = id_of(value)
        leaves.values, leaves.live = leaves.values + (data is not None), leaves.live + (data is None)
        return {"live": True} if data is None else {"class": name, "value": data}

    def _fields(self, name: str, value: Any) -> dict[str, object]:
        fields, declared = _fields_of(value)
        if self.classes is not None and name not in self.classes:
            self.new_classes[name] = self.classes.setdefault(name, [*declared])
        for added in declared.keys() - (self.classes or {}).get(name, declared):
            if _has_default(fields.get(added), declared[added]):
                fields.pop(added, None)
        return {field: item for field, item in fields.items() if item is not None}


class CallArguments(NamedTuple):
    """Those of a step, or with a scope those of a nested call."""

    values: Mapping[str, object]
    signature: inspect.Signature | None
    scope: Scope | None = None

    def defaulted(self) -> list[str]:
        parameters = self.signature.parameters if self.signature else {}
        return [
            name
            for name, value in self.values.items()
            if name in parameters and is_default(value, parameters[name].default)
        ]

    def without(self, names: Collection[object]) -> object:
        values = {name: value for name, value in self.values.items() if name not in names}
        return values if self.scope is None else [self.scope, values]

    def earlier_digests(self) -> Iterator[str]:
        """What format 1 may have hashed them to, before one or two of their defaults, or all, were added."""
        found: set[object] = {*self.defaulted()}
        _without_fields(self.without(()), (), found)
        for added in islice(chain([found], combinations(found, 1), combinations(found, 2)), _MOST_GUESSES):
            yield digest(_without_fields(self.without(added), added, set()))


def _without_fields(value: Any, left_out: Collection[object], defaulted: set[object]) -> object:
    """The value as format 1 saw it. Each class and field that has its default is added to `defaulted`."""
    if isinstance(value, BaseModel) or (dataclasses.is_dataclass(value) and not isinstance(value, type)):
        cls, (fields, declared) = type(value), _fields_of(value)
        defaulted.update((cls, name) for name in declared if _has_default(fields.get(name), declared[name]))
        value = {name: item for name, item in fields.items() if item is not None and (cls, name) not in left_out}
    if isinstance(value, dict):
        return {key: _without_fields(item, left_out, defaulted) for key, item in value.items()}
    return [_without_fields(item, left_out, defaulted) for item in value] if type(value) in (list, tuple) else value


def _fields_of(value: Any) -> tuple[dict[str, object], Mapping[str, Any]]:
    """A model's or a dataclass's values, and their declarations."""
    if isinstance(value, BaseModel):
        return dict(value), type(value).model_fields
    declared = {field.name: field for field in dataclasses.fields(value)}
    return {name: getattr(value, name) for name in declared}, declared


def _has_default(value: object, declared: Any) -> bool:
    # A factory may give another value each time, so it cannot be asked what the default is.
    return declared.default_factory not in (None, dataclasses.MISSING) or is_default(value, declared.default)


def is_default(value: object, default: object) -> bool:
    return value is default or (type(value) is type(default) and (value == default) is True)


@dataclasses.dataclass(slots=True)
class Leaves:
    """What a value is made of."""

    values: int = 0
    live: int = 0
    secrets: list[str] = dataclasses.field(default_factory=list)

    @classmethod
    def of(cls, value: object) -> "Leaves":
        Identity({}).digest(value, leaves := cls())
        return leaves

    def salted(self, like: str = "") -> str:
        """A salt and the hash of the secrets. `like` is an earlier result, whose salt is used again."""
        salt = like.partition(":")[0] or os.urandom(12).hex()
        return f"{salt}:{pbkdf2_hmac('sha256', encode(self.secrets), salt.encode(), _ROUNDS).hex()}"


def id_hash(value: object) -> str | None:
    return None if (id := id_of(value)) is None else digest([value.__class__.__name__, id])
