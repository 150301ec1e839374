"""What `tune` found for a method, and the TOML file that keeps it."""

import json
import re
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
    nearest: Annotated[int, Field(ge=0, strict=True)] | None = None
    examples: list[dict[str, Any]] | str | None = None
    """Each with its `input` and `expected`, or the path of a file of them."""
    notes: list[str] = field(default_factory=list)
    """What was tried, and why it was kept or not."""

    def __repr__(self) -> str:
        return "\n".join(self.notes) or f"Tuning({self.method!r})"

    def save(self, path: str | PathLike[str]) -> None:
        """The file keeps what it has for other methods. More than 16 examples go in a JSON Lines file beside it."""
        require_extra("evals", "Saving a tuned file", "tomli_w")
        (path := Path(path)).parent.mkdir(parents=True, exist_ok=True)
        try:
            tables = tomllib.loads(old := read_text(path, path) if path.exists() else "")
        except (DefinitionError, tomllib.TOMLDecodeError) as error:
            self.save(spare := path.with_suffix(f".new{path.suffix}"))  # It has been paid for.
            raise DefinitionError(
                f"{path} cannot be read, so it is left as it is, and the tuning is saved as {spare}. "
                f"Correct the first, and copy the second into it.\n{error}"
            ) from None
        entry = {name: value for name, value in vars(self).items() if value not in (None, {}) and name != "method"}
        if isinstance(self.model, ChatModel):
            entry["needs_model"] = entry.pop("model").name
        if isinstance(self.examples, str):
            entry["examples"] = Path(relpath(self.examples, path.parent)).as_posix()
        elif self.examples:
            entry["examples"] = rows = to_jsonable_python(self.examples, by_alias=False, round_trip=True)
            if len(rows) > _MOST_INLINE or not _fits_toml(rows):
                entry["examples"] = f"{path.stem}.{self.method}.jsonl"
                lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
                path.with_name(entry["examples"]).write_bytes("".join(lines).encode())
        path.write_bytes(_with_table(old, tables, self.method, entry).encode())


Tuned: TypeAlias = Tuning | str | PathLike[str] | Iterable[Tuning | str | PathLike[str]]


def _fits_toml(data: object) -> bool:
    """TOML has no null, and its texts of several lines lose their carriage returns."""
    inner = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    return data is not None and not (isinstance(data, str) and "\r" in data) and all(map(_fits_toml, inner))


def _with_table(old: str, tables: dict[str, Any], method: str, entry: dict[str, Any]) -> str:
    """The rest of the text stays as it is, with its comments, unless it is laid out so that this fails."""
    import tomli_w

    table, header = tomli_w.dumps({method: entry}, multiline_strings=True), rf"\[\[?{re.escape(method)}[\].]"
    found = re.search(rf"(?ms)^{header}.*?(?=^(?:#[^\n]*\n|\n)*(?!{header})\[|\Z)", old)
    text = old[: found.start()] + table + old[found.end() :] if found else f"{old.rstrip()}\n\n{table}".lstrip()
    tables = tables | tomllib.loads(table)
    with suppress(tomllib.TOMLDecodeError):
        if tomllib.loads(text) == tables:
            return text
    return tomli_w.dumps(tables, multiline_strings=True)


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
