"""Copies and hashes of users' values."""

import dataclasses
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import copy
from hashlib import sha256
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from aiservice.core.jsontext import encode

T = TypeVar("T")

MISSING: Any = object()
ATOMS = frozenset([str, int, float, bool, bytes, type(None)])
_OPAQUE = "\0not JSON"


class Withheld(NamedTuple):
    """Stands for a guarded argument in a run that is resumed."""

    digest: str


def snapshot(value: T) -> T:
    """A copy that later changes do not reach. Unlike `deepcopy` it is quick, and leaves live objects as they are."""
    try:
        copied: T = _copied(value)
    except RecursionError:  # It contains itself, so it could not be stored either.
        return value
    return copied


def _copied(value: Any) -> Any:
    if (kind := type(value)) in ATOMS or getattr(kind, "never_changes", False) is True:
        return value
    if kind is list or kind is tuple:
        return kind(value if ATOMS.issuperset(map(type, value)) else map(_copied, value))
    if isinstance(value, dict):
        return _with_copied_values(value.copy())
    if isinstance(value, BaseModel) or (dataclasses.is_dataclass(kind) and hasattr(value, "__dict__")):
        _with_copied_values(vars(other := copy(value)))
        _with_copied_values(getattr(other, "__pydantic_extra__", None) or {})
        return other
    if dataclasses.is_dataclass(kind):
        other = copy(value)
        for each in dataclasses.fields(kind):
            object.__setattr__(other, each.name, _copied(getattr(value, each.name)))
        return other
    return copy(value) if isinstance(value, list | set | deque | bytearray) else value


def _with_copied_values(mapping: dict[Any, Any]) -> dict[Any, Any]:
    if not ATOMS.issuperset(map(type, mapping.values())):
        for key, item in mapping.items():
            mapping[key] = _copied(item)
    return mapping


def digest(value: object) -> str:
    """Equal in every process for equal values. Secrets count for nothing, and other objects only for their id."""
    return sha256(encode(_canonical(value, []))).hexdigest()[:32]


def holds_secret(value: object) -> bool:
    secrets: list[object] = []
    _canonical(value, secrets)
    return bool(secrets)


def _canonical(value: object, secrets: list[object]) -> object:
    if value is None or type(value) in (str, int, bool):
        return value
    if type(value) is float:  # 100 given for a float comes back from the store as 100.0.
        return int(value) if value.is_integer() and abs(value) < 2**63 else value
    if type(value) not in (dict, list, tuple):  # Most are, and these two tests are slow.
        if isinstance(value, BaseModel):
            value = _fields(dict(value))
        elif dataclasses.is_dataclass(value) and not isinstance(value, type):
            value = _fields({each.name: getattr(value, each.name) for each in dataclasses.fields(value)})
    if isinstance(value, dict | Mapping):
        pairs = [[_canonical(key, secrets), _canonical(item, secrets)] for key, item in value.items()]
        return sorted(pairs, key=lambda pair: encode(pair[0]))
    if isinstance(value, set | frozenset | list | tuple):
        items = [_canonical(item, secrets) for item in value]
        return items if isinstance(value, list | tuple) else sorted(items, key=encode)
    if isinstance(value, Iterator):
        return _OPAQUE
    if hasattr(type(value), "get_secret_value"):
        secrets.append(value)
    return to_jsonable_python(value, bytes_mode="hex", fallback=_identity)


def _fields(fields: dict[str, object]) -> dict[str, object]:
    """Without those that are None, so that a class can gain an optional field while runs are waiting."""
    return {name: value for name, value in fields.items() if value is not None}


def _identity(value: object) -> str:
    return _OPAQUE if (id := id_of(value)) is None else f"{_OPAQUE} {id}"


def id_of(value: object) -> str | None:
    """A database's row is known by its id. The rest of a live object's state differs from process to process."""
    id = getattr(value, "pk", None) or getattr(value, "id", None)
    return str(id) if isinstance(id, str | int | UUID) else None


def plain_data(value: object) -> Any:
    """As much of a value as JSON can hold, for a record that people read. Secrets are masked, and live objects null."""
    if not isinstance(value, Iterator):  # Dumping would use it up.
        with suppress(ValueError, RecursionError):
            return to_jsonable_python(value, fallback=lambda _: None, bytes_mode="base64", inf_nan_mode="null")
    return None
