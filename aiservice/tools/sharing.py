"""The objects that two tools must not use at once, and those that only one thread may use."""

import asyncio
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from datetime import date, time, timedelta
from enum import Enum
from numbers import Number
from pathlib import PurePath
from typing import Any
from uuid import UUID

from pydantic import BaseModel, SecretBytes, SecretStr

from aiservice.core.errors import AiServiceError, DefinitionError
from aiservice.runtime.sync.bridge import is_bridge

_WRONG_THREAD = "SQLite objects created in a thread can only be used in that same thread"
_DATA = str | bytes | Number | Enum | UUID | date | time | timedelta | PurePath | SecretStr | SecretBytes | None


def live_objects(values: Iterable[object]) -> set[int]:
    """The ids of all in them that is not plain data, such as a database session in a dataclass of dependencies."""
    left: list[Any] = list(values)
    seen, live = set[int](), set[int]()
    while left:
        if isinstance(value := left.pop(), _DATA) or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, BaseModel) and not hasattr(value, "_sa_instance_state"):  # SQLModel's rows load lazily.
            left += [*vars(value).values(), *(value.__pydantic_private__ or {}).values()]
        elif is_dataclass(value) and not hasattr(value, "_sa_instance_state"):
            left += [getattr(value, each.name, None) for each in fields(value)]
        elif isinstance(value, dict | list | tuple | set | frozenset):
            left += value.values() if isinstance(value, dict) else value
        else:
            live.add(id(value))
    return live


def is_wrong_thread(error: Exception) -> bool:
    """Whether SQLite has refused a thread. Its text is looked for, as ORMs wrap its error."""
    return not isinstance(error, AiServiceError) and _WRONG_THREAD in str(error)


def explain_wrong_thread(error: Exception, tool: str, is_async: bool) -> None:
    """Say what to do if SQLite has refused the tool's thread."""
    if not is_wrong_thread(error):
        return
    mend = "open the connection in the tool, or open it with check_same_thread=False."
    if is_async and is_bridge(asyncio.get_running_loop()):
        raise DefinitionError(
            f"The async tool {tool} used an SQLite connection of another thread: a sync call runs async tools on a "
            "background thread. Make the tool a plain `def`, which runs on the caller's thread. Or await the call, "
            f"{mend}"
        ) from error
    error.add_note(
        f"The tool {tool} ran on another thread than the one that opened the connection. A sync tool has the caller's "
        f"thread only in a sync call, without timeout= or parallel=True. Otherwise, {mend}"
    )
