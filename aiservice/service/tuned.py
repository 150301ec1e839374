"""What `tune` found for a method, and the TOML file that keeps it."""

import json
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from os import PathLike
from os.path import relpath
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from pydantic_core import to_jsonable_python

from aiservice.chat.model import ChatModel
from aiservice.core.errors import DefinitionError, require_extra
from aiservice.schema.shapes import explain
from aiservice.service.files import read_text

_MOST_INLINE = 16


@with_config(ConfigDict(extra="forbid", arbitrary_types_allowed=True))
@dataclass(frozen=True)
class Tuning:
    """The changes to one method. What is None stays as the code has it."""

    method: str
    fits: str
    """A hash of the method's parameters and return type."""
    model: ChatModel | str | None = None
    needs_model: str | None = None
    """The name of a model that was an object, whose address and key a file cannot hold. `create()` must be given it."""
    instructions: str | None = None
    replaces: str | None = None
    """The docstring that the instructions stand in for."""
    descriptions: dict[str, str] = field(default_factory=dict)
    nearest: Annotated[int, Field(ge=0)] | None = None
    examples: list[dict[str, Any]] | str | None = None
    """Each with its `input` and `expected`, or the path of a file of them."""
    notes: list[str] = field(default_factory=list)
    """What was tried, and why it was kept or not."""

    def __repr__(self) -> str:
        return "\n".join(self.notes) or f"Tuning({self.method!r})"

    def save(self, path: str | PathLike[str]) -> None:
        """The file keeps what it has for other methods. More than 16 examples go in a JSON Lines file beside it."""
        require_extra("evals", "Saving a tuned file", "tomli_w")
        import tomli_w

        path, entry = Path(path), {name: value for name, value in vars(self).items() if value not in (None, {})}
        if isinstance(self.model, ChatModel):
            entry["needs_model"] = entry.pop("model").name
        if isinstance(self.examples, str):
            entry["examples"] = Path(relpath(self.examples, path.parent)).as_posix()
        elif self.examples:
            entry["examples"] = rows = to_jsonable_python(self.examples, by_alias=True)
            if len(rows) > _MOST_INLINE or _has_null(rows):  # TOML has no null.
                entry["examples"] = f"{path.stem}.{self.method}.jsonl"
                lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
                path.with_name(entry["examples"]).write_text("".join(lines), "utf-8")
        tables = {}
        with suppress(DefinitionError, tomllib.TOMLDecodeError):
            tables = tomllib.loads(read_text(path, path))
        tables[entry.pop("method")] = entry
        path.write_text(tomli_w.dumps(tables, multiline_strings=True), "utf-8")


Tuned: TypeAlias = Tuning | str | PathLike[str] | Iterable[Tuning | str | PathLike[str]]


def _has_null(data: object) -> bool:
    inner = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    return data is None or any(map(_has_null, inner))


def tunings_in(tuned: Tuned | None, where: str) -> dict[str, Tuning]:
    """By method. Of two for one method, the later counts."""
    if isinstance(tuned, Tuning):
        return {tuned.method: tuned}
    if isinstance(tuned, str | PathLike):
        return _load(Path(tuned), where)
    if not isinstance(tuned, Iterable | None):
        raise DefinitionError(f"{where}: tuned= takes the path of a file that tune() saved, not {tuned!r:.60}.")
    return {method: tuning for each in tuned or () for method, tuning in tunings_in(each, where).items()}


def _load(path: Path, where: str) -> dict[str, Tuning]:
    found: dict[str, Tuning] = {}
    try:
        for method, entry in tomllib.loads(read_text(path, where, f"the tuned file {path}")).items():
            fields = {**entry, "method": method} if isinstance(entry, Mapping) else entry
            found[method] = tuning = TypeAdapter(Tuning).validate_python(fields)
            if isinstance(tuning.examples, str):
                found[method] = replace(tuning, examples=str(path.parent / tuning.examples))
    except (tomllib.TOMLDecodeError, ValidationError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise DefinitionError(f"{where}: {path} is no tuned file. Correct it, or run tune() again.\n{cause}") from None
    if not found:
        raise DefinitionError(f"{where}: {path} names no method. Run tune() again, or leave tuned= out.")
    return found
