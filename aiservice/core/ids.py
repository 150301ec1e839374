"""Memory ids and scopes: the values that may name a conversation or a tenant, and their text."""

import re
from enum import Enum
from typing import TypeAlias
from uuid import UUID

from aiservice.core.errors import DefinitionError

Session: TypeAlias = str | tuple[str, ...]
"""A memory id."""

Scope: TypeAlias = str | tuple[str, ...]
"""Whose a call is. An empty text stands for the calls that name no scope."""

WITHIN = re.compile(r"#[0-9a-f]{32}$")
"""How a scope ends that a served caller has opened within their own."""


def session_name(memory_id: object, where: str, what: str = "the memory id") -> Session:
    if isinstance(memory_id, tuple) and memory_id:
        return tuple([_as_text(part, where, what) for part in memory_id])
    return _as_text(memory_id, where, what)


def scope_name(scope: object, where: str) -> Scope:
    """Passing over a tenant that is missing would put its conversations with everyone else's."""
    return session_name(scope, where, "scope")


def outer_scope(scope: Scope) -> Scope:
    """That of the served caller who has opened this one or, if none has, the scope itself."""
    return WITHIN.sub("", scope) if isinstance(scope, str) else (*scope[:-1], WITHIN.sub("", scope[-1]))


def _as_text(id: object, where: str, what: str) -> str:
    """Only types whose text is their identity are taken, or two users could share one."""
    if isinstance(id, Enum):
        return _as_text(id.value, where, what)
    if isinstance(id, str | int | UUID) and id != "" and not (what == "scope" and isinstance(id, bool)):
        return str(id)
    found = repr(id) if id is None or id == "" else f"a {type(id).__name__}"
    raise DefinitionError(f"{where}: {what} is {found}. Pass a non-empty str, an int, a UUID or a tuple of those.")
