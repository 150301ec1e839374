"""`aiservice.toml` as a registry."""

import os
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from graphlib import CycleError, TopologicalSorter
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple, get_type_hints

from pydantic import TypeAdapter, ValidationError

from aiservice.chat.interceptors.cache import ResponseCache
from aiservice.chat.model import chat_model
from aiservice.chat.providers import providers
from aiservice.core.errors import DefinitionError, did_you_mean
from aiservice.core.limits import Limits
from aiservice.core.model import OutputMode, Settings
from aiservice.core.prices import Price
from aiservice.memory.summary import Summary
from aiservice.memory.windows import MessageWindow, TokenWindow
from aiservice.registry import Registry
from aiservice.service.files import read_text
from aiservice.service.wiring import is_address
from aiservice.stores import open_store

_WINDOWS: dict[str, Callable[[int], object]] = {"messages": MessageWindow, "tokens": TokenWindow, "summary": Summary}
_IMPORTED = (
    "tools",
    "input_guardrails",
    "output_guardrails",
    "moderation",
    "interceptors",
    "listeners",
    "retriever",
    "components",
)


class _Section(NamedTuple):
    kind: str
    fields: dict[str, Any]
    one_of: tuple[str, ...]
    """The keys of which exactly one is needed."""
    make: Callable[[dict[str, Any], Registry], object]


def load_registry(path: str | PathLike[str] = "aiservice.toml") -> Registry:
    """The `Registry` that a TOML file describes.

    Keys, types and references are checked now. Each component is made when a service first takes it.
    """
    try:
        sections = tomllib.loads(read_text(Path(path), path))
    except tomllib.TOMLDecodeError as error:
        raise DefinitionError(f"{path}: it is not valid TOML: {error}.") from None
    with _located(f"{path}"):
        _check(sections, dict.fromkeys([*_SECTIONS, *_IMPORTED], Any))
    registry = Registry()
    for title, entries in sections.items():
        if not isinstance(entries, dict):
            raise DefinitionError(f"{path}: {title} is a section, with entries by name. Write [{title}].")
        for name, entry in entries.items():
            with _located(where := f"{path}, [{title}.{name}]" if title in _SECTIONS else f"{path}, [{title}] {name}"):
                kind, make = _maker(title, entry, sections, registry)
            registry.add_lazily(kind, name, _located(where)(make))
    try:
        TopologicalSorter({name: _fallbacks(entry) for name, entry in sections.get("models", {}).items()}).prepare()
    except CycleError as error:
        raise DefinitionError(f"{path}: the fallbacks of {' and '.join(error.args[1][1:])} form a circle.") from None
    return registry


@contextmanager
def _located(where: str) -> Iterator[None]:
    try:
        yield
    except DefinitionError as error:
        raise DefinitionError(f"{where}: {error}") from error.__cause__


def _maker(title: str, entry: Any, sections: dict[str, Any], registry: Registry) -> tuple[str, Callable[[], object]]:
    """An entry's kind, and what makes its component."""
    if title in _IMPORTED:
        if not isinstance(entry, str):
            raise DefinitionError('an entry here says what to import. Write name = "module:name".')
        is_hosted = title == "moderation" and entry.startswith("openai:")
        return title.replace("components", "component"), partial(str if is_hosted else _imported, entry)
    kind, fields, one_of, make = _SECTIONS[title]
    if not isinstance(entry, dict):
        raise DefinitionError(f"each entry of [{title}] is a table. Put its keys under a name, as in [{title}.main].")
    _check(entry, fields)
    _check(entry.get("price", {}), get_type_hints(Price))
    for name in entry.get("headers", ()):
        if providers.SECRET_NAME.search(name):
            raise DefinitionError(f'the header {name} may be secret. Name its variable: headers_env.{name} = "...".')
    if one_of and len(entry.keys() & one_of) != 1:
        raise DefinitionError(f"it needs {'exactly one of ' if len(one_of) > 1 else ''}{', '.join(one_of)}.")
    named = [("stores", entry["store"])] if "store" in entry else []
    for other, name in [*named, *(("models", each) for each in _fallbacks(entry))]:
        if not is_address(name) and name not in (known := sections.get(other, ())):
            raise DefinitionError(f"there is no [{other}.{name}]. {did_you_mean(name, known)}")
    return kind, partial(make, entry, registry)


def _check(table: Mapping[str, Any], fields: Mapping[str, Any]) -> None:
    for key, value in table.items():
        if key == "api_key":
            raise DefinitionError('a key does not belong in a file. Name its variable: api_key_env = "...".')
        if key not in fields:
            raise DefinitionError(f"{key!r} is not known. {did_you_mean(key.lower(), fields)}")
        try:
            TypeAdapter(fields[key]).validate_python(value, strict=True)
        except ValidationError as error:
            raise DefinitionError(f"{key}: {error.errors()[0]['msg']}.") from None


def _variable(name: str) -> str:
    if not (value := os.environ.get(name)):
        shown = name if name.isidentifier() and name.isupper() else "that it names"  # It may be the secret itself.
        raise DefinitionError(f"the environment variable {shown} is not set.")
    return value


def _fallbacks(entry: dict[str, Any]) -> list[str]:
    return [names] if isinstance(names := entry.get("fallback", []), str) else names


def _named(kind: str, name: str | None, registry: Registry) -> Any:
    return registry.get(kind, name) if name in registry.names(kind) else name


def _model(entry: dict[str, Any], registry: Registry) -> object:
    keywords: dict[str, Any] = entry | {
        "store": _named("store", entry.get("store"), registry),
        "fallback": [_named("model", each, registry) for each in _fallbacks(entry)],
    }
    if "api_key_env" in keywords:
        keywords["api_key"] = _variable(keywords.pop("api_key_env"))
    if variables := keywords.pop("headers_env", {}):
        keywords["headers"] = entry.get("headers", {}) | {name: _variable(each) for name, each in variables.items()}
    return chat_model(**keywords)


def _store(entry: dict[str, Any], _: Registry) -> object:
    return open_store(entry["url"] if "url" in entry else _variable(entry["url_env"]))


def _window(entry: dict[str, Any], _: Registry) -> object:
    [(kind, size)] = entry.items()
    return _WINDOWS[kind](size)


def _cache(entry: dict[str, Any], registry: Registry) -> object:
    return ResponseCache(_named("store", entry.get("store"), registry), retain=entry.get("retain"))


def _imported(reference: str) -> object:
    try:
        return resolve_name(reference)
    except (ImportError, AttributeError, ValueError) as error:
        raise DefinitionError(f'cannot import {reference!r} ({error}). Write "module:name".') from error


_MODEL_FIELDS = {
    **get_type_hints(Settings),
    **dict.fromkeys(["model", "base_url", "api_key_env", "store"], str),
    **dict.fromkeys(["timeout", "rpm", "tpm"], float),
    **dict.fromkeys(["headers", "headers_env"], dict[str, str]),
    "max_retries": int,
    "price": dict,
    "fallback": list[str] | str,
    "output_mode": OutputMode,
    "native_tools": bool,
    "like": str,
    "thinks_first": bool,
    "cumulative_streams": bool,
}
_SECTIONS = {
    "models": _Section("model", _MODEL_FIELDS, ("model",), _model),
    "stores": _Section("store", {"url": str, "url_env": str}, ("url", "url_env"), _store),
    "memory": _Section("memory", dict.fromkeys(_WINDOWS, int), tuple(_WINDOWS), _window),
    "limits": _Section("limits", get_type_hints(Limits), (), lambda entry, _: Limits(**entry)),
    "caches": _Section("cache", {"store": str, "retain": float}, (), _cache),
}
