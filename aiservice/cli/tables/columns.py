"""From a row to a call's arguments, and from its item back to a row."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from hashlib import file_digest
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from pydantic import PydanticUserError
from pydantic_core import to_jsonable_python

from aiservice.bulk.items import Item
from aiservice.bulk.target import Target
from aiservice.cli.tables.writing import unique
from aiservice.core.errors import DefinitionError, Paused, did_you_mean
from aiservice.core.jsontext import as_text
from aiservice.core.media import Media
from aiservice.core.pauses import PauseRequest
from aiservice.runtime.codec import Codec
from aiservice.schema.signatures import without_marks
from aiservice.tables.cells import value_of
from aiservice.tables.reading import Cells, cell_of, encoding_of_file, plain, read_table


class Columns:
    def __init__(
        self,
        target: Target,
        path: Path,
        renamed: Mapping[str, str],
        constants: Mapping[str, str],
        encoding: str | None,
        sheet: str | None,
    ) -> None:
        self._target, self._path, self._encoding = target, path, encoding
        if name := min({*renamed, *constants} - target.parameters.keys(), default=None):
            raise DefinitionError(
                f"{target.runnable.name} has no parameter {name!r}. {did_you_mean(name, target.parameters)}"
            )
        sources = {name: renamed.get(name, name) for name in target.parameters if name not in constants}
        needed = [name for name in sources if name in target.required or name in renamed] or [*sources][:1]
        self._content = next((name for name in needed if sources[name] != "file"), "") if path.is_dir() else ""
        """The parameter that gets what a folder's file holds."""
        self.table = read_table(path, [sources[name] for name in needed], encoding, sheet)
        if not self.table.columns:
            raise DefinitionError(f"{path} is empty.")
        self._constants = {name: self._value(name, text) for name, text in constants.items()}
        self._places = {
            name: place
            for name, column in sources.items()
            if name != self._content and (place := self._place(name, column, name in needed)) is not None
        }
        self._path_places = [place for name, place in self._places.items() if self._kind(name, Path)]
        self._gives_only_name = path.is_dir() and (not self._content or self._kind(self._content, Path))
        self._fields = _fields(target.returns)
        own = self.table.columns
        results = [f"result_{each}" if plain(each) in map(plain, own) else each for each in self._fields or ["result"]]
        self.output = [*own, *unique([*results, "error"], own)]

    def _place(self, name: str, column: str, is_needed: bool) -> int | None:
        columns = self.table.columns
        places = [at for at, each in enumerate(columns) if plain(each) == plain(column)]
        if len(places) > 1 and len(exact := [at for at in places if columns[at] == column]) == 1:
            # In JSON Lines, two spellings of a key may each be on some of the lines.
            places = exact if all(row[exact[0]] is not None for row in self.table.rows()) else places
        if len(places) > 1:
            raise DefinitionError(f"{self._path} has {len(places)} columns called {column!r}. Rename all but one.")
        if is_needed and not places:
            raise DefinitionError(
                f"{self._path} has no column {column!r} for {self._target.runnable.name}. "
                f"Its header seems to be: {', '.join(columns)[:300]}. "
                f"Name a column so, or pass --column {name}=COLUMN or --set {name}=VALUE."
            )
        return places[0] if places else None

    def arguments(self, row: Cells) -> dict[str, Any]:
        """An empty cell leaves a parameter its default."""
        texts = {name: row[place] or "" for name, place in self._places.items()}
        blank = [name for name, text in texts.items() if not text.strip()]
        # Asked about nothing, a model makes an answer up.
        lacking = [name for name in blank if name in self._target.required and not self._kind(name, NoneType)]
        if lacking or (blank and len(blank) == len(texts)):
            raise ValueError(f"The row has no {' or '.join(lacking or blank)}.")
        given = {name: self._value(name, text) for name, text in texts.items() if text or name in self._target.required}
        if self._content:
            given[self._content] = self._read(self._path / str(row[0]))
        return self._constants | given

    def _value(self, name: str, text: str) -> Any:
        try:
            return value_of(text, self._target.runnable.codecs[name].adapter, self.table.separator)
        except ValueError as error:
            # A cell of someone else's file must not pick which of ours is sent.
            as_file = "a cell cannot stand for a file. Give the folder of those files as the input"
            cause = as_file if self._kind(name, Media) else error
            raise DefinitionError(f"{name} cannot be {text[:100]!r}: {cause}.") from None

    def _read(self, file: Path) -> Any:
        if kind := self._kind(self._content, Media | Path):
            return kind(file)
        is_binary = self._kind(self._content, bytes) and not self._kind(self._content, str)
        return file.read_bytes() if is_binary else self._value(self._content, self._text_of(file))

    def _kind(self, name: str, wanted: Any) -> Any:
        """The class among those that the parameter takes, if it takes one."""
        hint = self._target.hint(name)
        kinds = map(without_marks, get_args(hint)) if get_origin(hint) in (Union, UnionType) else [hint]
        return next((each for each in kinds if inspect.isclass(each) and issubclass(each, wanted)), None)

    def _text_of(self, file: Path) -> str:
        try:
            return file.read_text(encoding := encoding_of_file(file, self._encoding)).lstrip("\ufeff")
        except UnicodeError:
            raise ValueError(f"It is not {encoding} text. Pass --encoding, or take a File or an Image.") from None

    def key(self, row: Cells) -> object:
        """A function that is given only a file's path must not answer for what the file used to hold."""
        files = [Path(row[place] or "") for place in self._path_places]
        if self._gives_only_name:
            files.append(self._path / str(row[0]))
        return [_hash_of(each) for each in files if each.is_file()] or None

    def row(self, item: Item[Cells, Any]) -> Cells:
        value = to_jsonable_python(item.value, by_alias=True, bytes_mode="base64", inf_nan_mode="strings", fallback=str)
        results = [(value or {}).get(each) for each in self._fields] if self._fields else [value]
        return [*item.input, *map(cell_of, [*results, _told(item.error)])]


def _hash_of(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _fields(hint: Any) -> list[str]:
    """Those of a record, each of which gets a column."""
    with suppress(PydanticUserError):
        schema = Codec(hint, "").adapter.json_schema(mode="serialization")
        records = [each for each in schema.get("anyOf", [schema]) if each != {"type": "null"}]
        if len(records) == 1:
            record = schema.get("$defs", {}).get(records[0].get("$ref", "").rpartition("/")[2], records[0])
            return [] if record.get("additionalProperties") else [*record.get("properties", ())]
    return []


def _asked(request: PauseRequest) -> str:
    return request.question or f"May {request.tool} run with {request.written or as_text(request.arguments)}?"


def _told(error: Exception | None) -> str | None:
    if isinstance(error, Paused):
        asked = [f"{_asked(each)} (--answer {each.id}=...)" for each in error.requests]
        return f"Paused: {' '.join(asked)}"
    return None if error is None else f"{type(error).__name__}: {error}"
