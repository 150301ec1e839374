"""How a server is reached."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from aiservice.core.errors import DefinitionError
from aiservice.core.ids import Scope


class Credentials(NamedTuple):
    """Who is calling. Only equal ones share a connection, and with it whatever the server remembers."""

    variables: tuple[tuple[str, str], ...]
    """The caller's headers or, for a child process, its environment."""
    scope: Scope = ""


@dataclass(frozen=True)
class ServerSettings:
    where: str
    """How errors name the server. Its arguments and the rest of its URL may hold keys."""
    command: list[str] = field(repr=False)
    cwd: str | None
    url: str = field(repr=False)
    transport: str | None
    auth: Any = field(repr=False)
    timeout: float
    connect_timeout: float
    max_connections: int


def credentials_of(given: object, settings: ServerSettings) -> Credentials:
    keyword, legal = ("headers=", r"(?a)[\w.-]+\n[ -~]*") if settings.url else ("env=", r"[^\0=]+\n[^\0]*")
    if not isinstance(given, Mapping):
        raise DefinitionError(f"{settings.where}: {keyword} must give a dict, not a {type(given).__name__}.")
    pairs = []
    for name, value in given.items():
        value = value.get_secret_value() if hasattr(value, "get_secret_value") else value
        text = str(value).strip() if settings.url else str(value)  # A token read from a file ends in a newline.
        if not isinstance(value, str | int | os.PathLike) or not re.fullmatch(legal, f"{name}\n{text}"):
            raise DefinitionError(f"{settings.where}: {keyword} has no valid value for {name!r}. Give it plain text.")
        pairs.append((name, text))
    return Credentials(tuple(sorted(pairs)))
