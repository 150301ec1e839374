"""The rows of a CSV, Excel or JSON Lines file, or the files of a folder, with each value's text as it was."""

import csv
import json
import logging
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import date, datetime, time
from functools import partial
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias

from aiservice.core.ceilings import ceilings
from aiservice.core.encodings import checked_encoding, encoding_of
from aiservice.core.errors import DefinitionError, require_extra
from aiservice.core.merged_cells import CellRange, merged_ranges, with_merged_cells

_TITLE_ROWS = 50
_SEPARATORS = "\x1f,;\t|"  # With the first, which no text holds, a file of one column may have commas in its values.
_EXCEL_DIGITS = 15
_BYTES_FOR_ENCODING = 2**23

_log = logging.getLogger("aiservice")

Cells: TypeAlias = Sequence[str | None]
"""None where a JSON object lacks the key."""
TableLines: TypeAlias = Iterator[tuple[int, list[str]]]


class Typed(str):
    """The text of a value that is no text, with its forms in JSON and in Excel."""

    json: str
    excel: object
    number_format = "General"

    @classmethod
    def of_json(cls, text: str) -> Self:
        typed = cls("" if text == "null" else text)
        typed.json, typed.excel = text, {"null": None, "true": True, "false": False}.get(text, text)
        if re.fullmatch(r"-?[\d.]+", text) and len(re.sub(r"\D", "", text).lstrip("0")) <= _EXCEL_DIGITS:
            typed.excel = json.loads(text)
        return typed


def json_of(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json_of(name)}: {json_of(each)}" for name, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(json_of, value))}]"
    return value.json if isinstance(value, Typed) else json.dumps(value, ensure_ascii=False)


def cell_of(value: object) -> str:
    """Of JSON data."""
    return value if isinstance(value, str) else Typed.of_json(json_of(value))


def plain(name: str) -> str:
    """`Customer ID` and `customer_id` name one column."""
    return re.sub(r"[\W_]+", "", name).casefold()


class Table(NamedTuple):
    columns: list[str]
    rows: Callable[[], Iterator[Cells]]
    separator: str = ""
    placed_rows: Callable[[], Iterator[tuple[str, Cells]]] = lambda: iter(())
    """A file's rows, each with its place as an editor or a spreadsheet numbers it, such as `line 3`."""


def read_table(path: Path, wanted: Collection[str], encoding: str | None, sheet: str | None) -> Table:
    """The header is the row that names the `wanted` columns."""
    if path.is_dir():
        files = sorted(each.relative_to(path) for each in path.rglob("*") if each.is_file())
        names = [each.as_posix() for each in files if not any(part[0] in ".~" for part in each.parts)]
        return Table(["file"], lambda: ([name] for name in names))
    match path.suffix.lower():
        case ".jsonl" | ".ndjson":
            objects = partial(_objects, path, encoding_of_file(path, encoding))
            columns = [*dict.fromkeys(name for _, each in objects() for name in each)]
            return _table(columns, lambda: ((f"line {at}", [*map(each.get, columns)]) for at, each in objects()), "")
        case ".csv" | ".tsv" | ".txt":
            encoding = encoding_of_file(path, encoding)
            readings = {each: partial(_csv_lines, path, encoding, each) for each in _SEPARATORS}
            return _widest(path, "line", readings, wanted)
        case ".xlsx" | ".xlsm":
            return _sheet(path, wanted, sheet)
    raise DefinitionError(f"{path} is not a .csv, .tsv, .xlsx or .jsonl file, or a folder. Save it as one of those.")


def _table(columns: list[str], placed: Callable[[], Iterator[tuple[str, Cells]]], separator: str) -> Table:
    return Table(columns, lambda: (cells for _, cells in placed()), separator, placed)


def _header(lines: Callable[..., TableLines], wanted: Collection[str]) -> tuple[bool, int, int, list[str]]:
    """Whether one was found, its number of names, its line, and its cells. Failing that, the likeliest row."""
    rows, above = [], 0
    for number, cells in islice(lines(strict=False), _TITLE_ROWS):
        names = [plain(each) for each in cells if each.strip()]
        # Right under a row that is as full, it is data that happens to hold the words.
        rows.append(({*map(plain, wanted)} <= {*names} and not above >= len(names) > 1, len(names), -number, cells))
        above = len(names)
    found, width, number, cells = max(rows, default=(False, 0, 0, []))
    return found, width, -number, cells


def _widest(path: Path, unit: str, readings: Mapping[str, Callable[..., TableLines]], wanted: Collection[str]) -> Table:
    """Of the ways to read the file, by separator or by sheet, the one that gives the best header."""
    headers = {way: _header(each, wanted) for way, each in readings.items()}
    way = max(headers, key=lambda each: headers[each][:2])
    (_, _, line, header), lines = headers[way], readings[way]
    if len(header) > 1 and all(each.startswith(" ") for each in header[1:]) and unit == "line":
        lines = partial(lines, skipinitialspace=True)
    columns = [each.strip() for each in header]
    while columns and not columns[-1]:
        columns.pop()
    margin = 0
    if columns and not columns[0]:  # A table that begins further right, or a first column without a name.
        filled = (at for number, cells in lines() if number >= line for at, each in enumerate(cells) if each.strip())
        margin = min(filled)

    def rows() -> Iterator[tuple[str, Cells]]:
        for number, cells in lines():
            is_header_again = cells == header and len(columns) - margin > 1  # One word alone may as well be a value.
            if number > line and any(map(str.strip, cells)) and not is_header_again:
                if any(map(str.strip, cells[len(columns) :])):
                    raise DefinitionError(
                        f"{path}, {unit} {number}: it has more values than the header ({unit} {line}) has columns. "
                        "Give every column a name, and put a value that holds the separator in double quotes."
                    )
                yield f"{unit} {number}", [*cells, *[""] * len(columns)][margin : len(columns)]

    return _table(columns[margin:], rows, way)


def encoding_of_file(path: Path, named: str | None) -> str:
    """A guess is told before anything is paid for."""
    if not find_spec("chardet"):  # A service's file of examples needs no extra.
        return checked_encoding(named or "utf-8")
    with path.open("rb") as file:
        encoding = encoding_of(file.read(_BYTES_FOR_ENCODING), named)
    if not named and encoding != "utf-8":
        _log.warning("%s is read as %s. If that is wrong, name its encoding with --encoding.", path, encoding)
    return encoding


@contextmanager
def _text(path: Path, encoding: str) -> Iterator[Iterable[str]]:
    try:
        with path.open(encoding=encoding, newline="") as file:
            yield chain([file.readline().lstrip("\ufeff")], file)
    except UnicodeError as error:
        raise DefinitionError(
            f"{path} cannot be read as {encoding} ({error}). Save it as UTF-8, or name its encoding, "
            "as in --encoding cp1252 or --encoding utf-16."
        ) from None


def _csv_lines(path: Path, encoding: str, separator: str, strict: bool = True, **dialect: Any) -> TableLines:
    csv.field_size_limit(ceilings.payload_bytes)
    with _text(path, encoding) as file:
        reader, start = csv.reader(file, delimiter=separator, strict=strict, **dialect), 1
        try:
            for cells in reader:
                yield start, cells
                start = reader.line_num + 1
        except csv.Error as error:
            raise DefinitionError(
                f'{path}, line {start}: its quotes do not pair up ({error}). In a quoted value, write " as "".'
            ) from None


def _objects(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, str]]]:
    exact = json.JSONDecoder(parse_int=Typed.of_json, parse_float=Typed.of_json)
    with _text(path, encoding) as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                try:
                    if not isinstance(value := exact.decode(line), dict):
                        raise ValueError("it is another kind of value")
                    row = {name: cell_of(each) for name, each in value.items()}
                except (ValueError, RecursionError) as error:
                    cause = getattr(error, "msg", error)
                    raise DefinitionError(
                        f"{path}, line {number} is not a JSON object: {cause}. JSON Lines has one on each line."
                    ) from None
                yield number, row


@contextmanager
def _workbook(path: Path, values: bool = True) -> Iterator[Any]:
    require_extra("excel", "Reading an Excel file", "openpyxl")
    from openpyxl import load_workbook

    warnings.filterwarnings("ignore", module="openpyxl")  # Of styles and extensions, which are not read.
    try:
        with closing(load_workbook(path, read_only=True, data_only=values)) as book:
            yield book
    except DefinitionError:
        raise
    except Exception as error:  # Whatever zipfile or the XML parser makes of a file that is something else.
        raise DefinitionError(f"{path} is no Excel workbook, or has a password ({error}). Save it as .xlsx.") from None


def _sheet(path: Path, wanted: Collection[str], name: str | None) -> Table:
    with _workbook(path) as book:
        names = [each.title for each in book.worksheets if each.sheet_state == "visible" or each.title == name]
        merged = {each: merged_ranges(book[each]) for each in names if name in (None, each)}
    if name is not None and name not in names:
        raise DefinitionError(f"{path} has no sheet {name!r}. Its sheets are: {', '.join(names)}.")
    sheets = {each: partial(_sheet_lines, path, each, ranges) for each, ranges in merged.items()}
    if len(sheets) > 1 and len(fitting := [each for each in sheets if _header(sheets[each], wanted)[0]]) > 1:
        raise DefinitionError(f"{path}: the sheets {' and '.join(fitting)} all fit. Choose one with --sheet.")
    return _widest(path, "row", sheets, wanted)


def _sheet_lines(path: Path, name: str, merged: list[CellRange], strict: bool = True) -> TableLines:
    # A merged cell's value holds for each of its rows. Across, it would make a title look like a header.
    downwards = [(left, top, left, bottom) for left, top, _, bottom in merged]
    for number, row in enumerate(with_merged_cells(_sheet_rows(path, name, strict), downwards, _Repeated), 1):
        has_its_own = any(cell and type(cell) is not _Repeated for cell in row)
        yield number, [cell.value if type(cell) is _Repeated else cell for cell in row if has_its_own]


class _Repeated(str):
    """A row that has only these is the lower part of the row above."""

    def __init__(self, value: str) -> None:
        self.value = value


def _sheet_rows(path: Path, name: str, strict: bool) -> Iterator[list[str]]:
    with _workbook(path) as book, _workbook(path, values=False) as formulas:
        for each in (book, formulas):
            each[name].reset_dimensions()  # Some programs state a wrong size.
        for row, written in zip(book[name].rows, formulas[name].rows, strict=True):
            for cell, source in zip(row, written, strict=True) if strict else ():
                if source.data_type == "f" and cell.value is None and cell.data_type == "n":
                    raise DefinitionError(
                        f"{path}: the formula in {source.coordinate} has never been worked out. "
                        "Open the file in Excel or LibreOffice, and save it."
                    )
            yield [_excel_text(cell.value, cell.number_format) for cell in row]


def _excel_text(value: Any, number_format: str) -> str:
    from openpyxl.utils.escape import unescape

    if value is None or isinstance(value, str):
        return unescape(value or "")
    if isinstance(value, int | float) and not (type(value) is int and re.fullmatch("00+", number_format)):
        typed = Typed.of_json(json.dumps(value))
        typed.excel = value if isinstance(value, float) else typed.excel
    else:
        shown = value.date() if isinstance(value, datetime) and value.time() == time() else value
        text = shown.isoformat() if isinstance(shown, date | time) else str(shown)
        typed = Typed(text.zfill(len(number_format)) if isinstance(value, int) else text)
        typed.json, typed.excel = json.dumps(typed), value
    typed.number_format = number_format
    return typed
