"""An output file, which appears whole or not at all."""

import csv
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from io import TextIOWrapper
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from aiservice.core.errors import DefinitionError, require_extra
from aiservice.runtime.call import new_id
from aiservice.tables.reading import Cells, Typed, json_of

_FORMULA = re.compile(r"(?![-+]?[\d.,]+(?:[eE][-+]?\d+)?\Z|-\Z)(?:[\t\r]|\s*[-+=@])")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_EXCEL_ROWS, _EXCEL_CHARACTERS = 1_048_576, 32_767
_USE_ANOTHER = "Run the command again with a .csv or .jsonl output and the same --job and --store."


def check_output(path: Path, rows: int) -> None:
    """Before anything is paid for."""
    if path.suffix.lower() not in _WRITERS or path.is_dir():
        raise DefinitionError(f"{path}: the output is a .csv, .tsv, .xlsx or .jsonl file. Name one of those.")
    if path.suffix.lower() == ".xlsx":
        require_extra("excel", "Writing an Excel file", "openpyxl")
        if rows >= _EXCEL_ROWS:
            raise DefinitionError(f"An Excel sheet holds {_EXCEL_ROWS:,} rows. Write to .csv or .jsonl.")


def write_table(path: Path, columns: Cells, rows: Iterable[Cells]) -> None:
    path = path.resolve() if path.suffix == path.resolve().suffix else path  # Through a link, not over it.
    path.parent.mkdir(parents=True, exist_ok=True)
    whole = path.with_name(f".{new_id()}.tmp")
    # It has no name while the job runs, so a job that is killed leaves nothing behind.
    with TemporaryFile(dir=path.parent) as draft:
        _WRITERS[path.suffix.lower()](draft, chain([columns], rows))
        draft.seek(0)
        try:
            with whole.open("xb") as file:
                if path.exists():
                    shutil.copymode(path, whole)
                shutil.copyfileobj(draft, file)
                file.flush()
                os.fsync(file.fileno())
            whole.replace(path)
        finally:
            whole.unlink(missing_ok=True)


def _as_text(file: IO[bytes]) -> TextIOWrapper:
    return TextIOWrapper(open(file.fileno(), "wb", closefd=False), "utf-8", "backslashreplace", newline="")


def _csv(file: IO[bytes], rows: Iterator[Cells], separator: str = ",") -> None:
    with _as_text(file) as text:
        safe = ([f"'{each}" if each and _FORMULA.match(each) else each for each in row] for row in rows)
        csv.writer(text, delimiter=separator).writerows(safe)


def _json_lines(file: IO[bytes], rows: Iterator[Cells]) -> None:
    names = unique(map(str, next(rows)))
    with _as_text(file) as text:
        for row in rows:
            print(json_of({name: each for name, each in zip(names, row, strict=True) if each is not None}), file=text)


def _excel(file: IO[bytes], rows: Iterator[Cells]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def cell_of(text: str | None) -> Any:
        value: Any = text.excel if isinstance(text, Typed) else text or None
        if isinstance(value, str):
            value = _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
            if len(value) > _EXCEL_CHARACTERS:
                raise DefinitionError(f"A value is longer than an Excel cell's {_EXCEL_CHARACTERS:,}. {_USE_ANOTHER}")
        cell = WriteOnlyCell(sheet, value)
        if isinstance(value, str):
            cell.data_type = "s"
        elif isinstance(text, Typed) and text.number_format != "General":
            cell.number_format = text.number_format
        return cell

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    try:
        for row in rows:
            sheet.append([cell_of(each) for each in row])
    finally:
        book.save(file)  # Also removes its own temporary file.


def unique(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    seen, found = {*taken}, []
    for name in names:
        found.append(next(each for each in chain([name], (f"{name}_{n}" for n in count(2))) if each not in seen))
        seen.add(found[-1])
    return found


_WRITERS: dict[str, Callable[[IO[bytes], Iterator[Cells]], None]] = {
    ".csv": _csv,
    ".tsv": partial(_csv, separator="\t"),
    ".jsonl": _json_lines,
    ".ndjson": _json_lines,
    ".xlsx": _excel,
}
