"""Fields by their path, such as `order.id`: read from values and chunks, and put together as a flow's output."""

from collections.abc import Iterable, Mapping
from typing import Any

from typing_extensions import TypedDict

from aiservice.core.errors import DefinitionError
from aiservice.runtime.values import MISSING


def check_path(path: object, where: str) -> None:
    if not (isinstance(path, str) and path):
        raise DefinitionError(f"{where} takes a field's name, or a path such as 'order.id', not {path!r}.")


def field_in(value: Any, path: str) -> Any:
    """The attribute or key at that path, or `MISSING`. A key that has a dot in it is found too."""
    if isinstance(value, Mapping) and path in value:
        return value[path]
    for name in path.split("."):
        try:
            value = value[name] if isinstance(value, Mapping) else getattr(value, name)
        except (KeyError, AttributeError):
            return MISSING
    return value


def fields_in(chunks: Iterable[Any], path: str) -> list[Any]:
    """A chunk that lacks the field is passed over, as it may carry only other fields."""
    return [found for chunk in chunks if (found := field_in(chunk, path)) is not MISSING]


def nested(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Values by their paths, as dicts within a dict."""
    whole: dict[str, Any] = {}
    for path, value in fields.items():
        *outer, last = path.split(".")
        inner = whole
        for name in outer:
            inner = inner.setdefault(name, {})
        inner[last] = value
    return whole


def output_type(fields: Mapping[str, Any], name: str = "Output") -> Any:
    """The type of a dict whose fields have these types. Each is optional, as its edge may not be followed."""
    inner = {
        key: output_type(hint, key.title()) if type(hint) is dict else hint for key, hint in nested(fields).items()
    }
    return TypedDict(name, inner, total=False)  # type: ignore[operator]
