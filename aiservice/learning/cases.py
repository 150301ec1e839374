"""Labelled cases, from a list or a file, checked against the types of what they are for."""

import dataclasses
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, get_origin, get_type_hints

from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError
from typing_extensions import is_typeddict

from aiservice.core.decision import Decision
from aiservice.core.errors import DefinitionError, did_you_mean
from aiservice.output.decision import labels_in, without_decision
from aiservice.runtime.inputs import InputParameters
from aiservice.runtime.runnable import Runnable
from aiservice.schema.shapes import explain
from aiservice.schema.signatures import members
from aiservice.tables.cells import value_of
from aiservice.tables.reading import Cells, Table, Typed, json_of, plain, read_table


@dataclass(frozen=True)
class Case:
    """One labelled example. Its input is as an input of `bulk.map`."""

    input: Any
    expected: Any = ...
    """It may be left out where only scorers judge the answer."""


@dataclass(frozen=True)
class CaseFile:
    """A file of cases that needs more than its path to be read."""

    path: str | PathLike[str]
    sheet: str | None = None
    encoding: str | None = None


Cases: TypeAlias = Iterable[Case] | CaseFile | str | PathLike[str]


class CheckedCase(NamedTuple):
    input: Any
    arguments: dict[str, Any]
    expected: Any


def shown_name(runnable: Runnable) -> str:
    """A plain function runs as a workflow, but its user never made one."""
    return runnable.where.removeprefix("The workflow ")


def bare(value: Any) -> Any:
    """A decision is right or wrong by its label alone."""
    return value.value if isinstance(value, Decision) else value


def field_types(hint: Any) -> dict[str, Any]:
    """The fields of a model, a dataclass or a TypedDict, which may be optional. Any other type has none."""
    kinds = [each for each in members(hint) if each is not type(None)]
    kind = kinds[0] if len(kinds) == 1 else None
    if isinstance(kind, type) and issubclass(kind, BaseModel) and not kind.__pydantic_root_model__:
        return {name: each.annotation for name, each in kind.model_fields.items()}
    if dataclasses.is_dataclass(kind := get_origin(kind) or kind):
        return {each.name: get_type_hints(kind)[each.name] for each in dataclasses.fields(kind)}
    return get_type_hints(kind) if is_typeddict(kind) else {}


def read_cases(cases: Cases, parameters: InputParameters, needs_expected: bool = True) -> list[CheckedCase]:
    """Raises `DefinitionError`, with the row, for the first case that does not fit."""
    reader, checked = _CaseReader(parameters, needs_expected), []
    cases = CaseFile(cases) if isinstance(cases, str | PathLike) else cases
    if not isinstance(cases, Iterable | CaseFile):
        raise DefinitionError(f"{reader.where} takes a list of Case(input, expected) or a file, not {cases!r:.60}.")
    rows: Iterable[tuple[str, Any]]
    if isinstance(cases, CaseFile):
        rows, read = reader.rows(cases), reader.of_row
    else:
        rows, read = ((f"case {number}", case) for number, case in enumerate(cases, 1)), reader.of_case
    for place, row in rows:
        try:
            checked.append(read(row))
        except (ValueError, TypeError) as error:
            cause = str(error).rstrip(".")
            raise DefinitionError(f"{reader.where}: {place}: {cause}. Correct that case, or remove it.") from None
    if not checked:
        raise DefinitionError(f"{reader.where} was given no cases. Add some to the list, or under the file's header.")
    return checked


class _Slot:
    """A parameter, the expected value or one of its fields: what reads and checks it."""

    def __init__(self, name: str, hint: Any) -> None:
        self.name, self._hint, self.fields = name, hint, field_types(hint)

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        with suppress(PydanticUserError):  # Nothing is known of a live object's class.
            return TypeAdapter(self._hint)
        return TypeAdapter(Any)

    @cached_property
    def takes_none(self) -> bool:
        with suppress(ValidationError):
            self._adapter.validate_python(None)
            return True
        return False

    def of_value(self, value: Any) -> Any:
        self._check_keys(value)
        try:
            return self._adapter.validate_python(value, strict=False, by_name=True)
        except ValidationError as error:
            cause = explain(error).replace("- the value: ", "").replace("\n- ", "; ").removeprefix("- ")
            raise ValueError(f"{self.name} cannot be {value!r:.100}: {cause:.300}") from None

    def of_cell(self, cell: str | None, separator: str) -> Any:
        if cell is None or _is_blank(cell, separator):
            if self.takes_none:
                return self.of_value(None)
            raise ValueError(f"{self.name} is empty")
        try:
            value = value_of(cell, self._adapter, separator)
        except ValueError as error:
            if isinstance(cell, Typed) and cell.startswith(("{", "[")):
                with suppress(ValueError):  # Its fields may be called by their names, and not by their aliases.
                    return self.of_value(json.loads(cell))
            labels = labels_in(self._hint)
            named = [each for each in labels if cell.strip().casefold() in _spellings(each)]
            if len(named) == 1:
                return named[0]
            raise ValueError(f"{self.name} cannot be {cell[:100]!r}: {error!s:.300}") from None
        self._check_keys(json.loads(cell) if self.fields and cell.lstrip().startswith("{") else None)
        return value

    def _check_keys(self, value: object) -> None:
        """Pydantic would drop a misspelt key, and the case would then expect that field's default."""
        if self.fields and isinstance(value, Mapping):
            for key in value.keys() - self.fields.keys() - self._aliases:
                raise ValueError(f"{self.name} has no field {key!r}. {did_you_mean(key, self.fields)}".rstrip(". "))

    @cached_property
    def required(self) -> list[str]:
        """Its fields that have no default."""
        kind = next(each for each in members(self._hint) if each is not type(None))
        return list(TypeAdapter(kind).json_schema(by_alias=False).get("required", ()))

    @cached_property
    def _aliases(self) -> set[str]:
        fields = (each for kind in members(self._hint) for each in getattr(kind, "__pydantic_fields__", {}).values())
        return {each.validation_alias for each in fields if isinstance(each.validation_alias, str)}


def _spellings(label: Any) -> set[str]:
    return {str(getattr(label, part, label)).casefold() for part in ("name", "value")}


def _is_blank(cell: str | None, separator: str) -> bool:
    """Only JSON Lines, which has no separator, can tell an empty text from none."""
    return cell is None or (not cell.strip() and bool(separator or isinstance(cell, Typed)))


def _trimmed(cell: str | None, separator: str) -> str | None:
    """Nobody sees a space around a table's cell, and no answer would equal a value that had one."""
    return cell.strip() if separator and type(cell) is str else cell


class _CaseReader:
    def __init__(self, parameters: InputParameters, needs_expected: bool) -> None:
        self._parameters, self._needs_expected, runnable = parameters, needs_expected, parameters.runnable
        self.where = shown_name(runnable)
        self._expected = _Slot("expected", without_decision(runnable.returns.value))
        self._fields = {name: _Slot(name, hint) for name, hint in self._expected.fields.items()}
        self._slots = {name: _Slot(name, runnable.__annotations__[name]) for name in parameters.parameters}
        if not parameters.first:
            raise DefinitionError(f"{self.where} has no parameter for a case's input. Give it one.")

    def of_case(self, case: Any, /) -> CheckedCase:
        if isinstance(case, Mapping):
            if "input" not in case or case.keys() - {"input", "expected"}:
                raise TypeError(f"it has the keys {', '.join(map(str, case)):.100}, and not input and expected")
            case = Case(**case)
        if not isinstance(case, Case):
            raise TypeError(f"it is a {type(case).__name__}, and no Case(input, expected)")
        given = self._parameters.arguments(case.input)
        expected = bare(case.expected)
        arguments = {name: self._slots[name].of_value(value) for name, value in given.items()}
        return self._complete(case.input, arguments, ... if expected is ... else self._expected.of_value(expected))

    def _complete(self, input: Any, arguments: dict[str, Any], expected: Any) -> CheckedCase:
        if lacking := [name for name in self._parameters.required if name not in arguments]:
            raise ValueError(f"it has no {' or '.join(lacking)}")
        if expected is ... and self._needs_expected:
            raise ValueError("it has no expected value")
        return CheckedCase(input, arguments, expected)

    # Files.

    def rows(self, file: CaseFile) -> Iterator[tuple[str, Cells]]:
        self._path = path = Path(file.path)
        if not path.is_file():
            raise DefinitionError(f"{self.where}: there is no file {path} with cases. Correct the path.")
        needed = self._parameters.required or [self._parameters.first]
        self._table = table = read_table(path, needed, file.encoding, file.sheet)
        if not table.columns:
            raise DefinitionError(f"{path} is empty. Give it a header and some cases.")
        self._inputs = self._columns(table, self._slots)
        if lacking := [name for name in needed if name not in self._inputs]:
            self._table = read_table(path, ["input"], file.encoding, file.sheet)
            self._inputs = self._columns(self._table, ["input"])
            if not self._inputs:
                raise self._lacks(table, f"{lacking[0]!r}")
        self._outputs = self._columns(self._table, ["expected"])
        self._is_whole = bool(self._outputs)
        if not self._is_whole:
            # As `aiservice map` names a result whose name an input has.
            names = {f"result_{name}" if name in self._inputs else name: name for name in self._fields}
            self._outputs = {names[name]: at for name, at in self._columns(self._table, names).items()}
            lacking = [name for name in names if names[name] not in self._outputs]
            if (lacking and self._outputs) or (self._needs_expected and not self._outputs):
                raise self._lacks(self._table, " or ".join(map(repr, ["expected", *lacking[:1]])))
        return ((f"{path}, {place}", cells) for place, cells in self._table.placed_rows())

    def _columns(self, table: Table, names: Iterable[str]) -> dict[str, int]:
        found = {name: [at for at, each in enumerate(table.columns) if plain(each) == plain(name)] for name in names}
        for name in (name for name, places in found.items() if len(places) > 1):
            raise DefinitionError(f"{self._path} has several columns called {name!r}. Rename all but one.")
        return {name: places[0] for name, places in found.items() if places}

    def _lacks(self, table: Table, column: str) -> DefinitionError:
        return DefinitionError(
            f"{self._path} has no column {column} for {self.where}. "
            f"Its header seems to be: {', '.join(table.columns)[:300]}. Name a column so."
        )

    def of_row(self, row: Any, /) -> CheckedCase:
        arguments = self._arguments({name: row[at] for name, at in self._inputs.items()})
        separator = self._table.separator
        cells = {name: _trimmed(row[at], separator) for name, at in self._outputs.items()}
        expected: Any = ...
        if self._is_whole:
            cell = cells["expected"]
            is_left_out = cell is None or (
                _is_blank(cell, separator) and not (self._needs_expected or self._expected.takes_none)
            )
            expected = ... if is_left_out else self._expected.of_cell(cell, separator)
        elif cells:
            expected = self._expected.of_value(self._values(cells, self._fields, self._expected.required))
        is_one = len(self._inputs) == 1 and [*arguments] == [self._parameters.first]
        input = arguments[self._parameters.first] if is_one else arguments
        return self._complete(input, arguments, expected)

    def _arguments(self, cells: dict[str, str | None]) -> dict[str, Any]:
        parameters = self._parameters
        if all(_is_blank(cell, self._table.separator) for cell in cells.values()):
            raise ValueError(f"it has no {' or '.join(cells)}")
        cell = cells.get("input") or ""
        is_object = isinstance(cell, Typed) and cell.startswith("{")
        if [*cells] == ["input"] and ("input" not in self._slots or (is_object and len(self._slots) > 1)):
            cells = {parameters.first: cell}
            if cell.lstrip().startswith("{") and (isinstance(cell, Typed) or len(parameters.required) > 1):
                given = parameters.arguments(json.loads(cell, parse_float=Typed.of_json))
                cells = {name: Typed.of_json(json_of(value)) for name, value in given.items()}
        return self._values(cells, self._slots, parameters.required)

    def _values(self, cells: dict[str, str | None], slots: dict[str, _Slot], required: list[str]) -> dict[str, Any]:
        """An empty cell leaves a default as it is. JSON's null does not."""
        separator = self._table.separator
        return {
            name: slots[name].of_cell(cell, separator)
            for name, cell in cells.items()
            if name in required or not _is_blank(cell, separator) or isinstance(cell, Typed)
        }
