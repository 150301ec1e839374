"""Where in its file each row of a table is, as an editor or a spreadsheet numbers it."""

from collections.abc import Iterator
from pathlib import Path

from aiservice.tables.reading import Cells, Table, _csv_lines, _sheet_lines, _text


def placed_rows(path: Path, table: Table, encoding: str) -> Iterator[tuple[str, Cells]]:
    if not table.separator:
        with _text(path, encoding) as file:
            places = (f"{path}, line {number}" for number, line in enumerate(file, 1) if line.strip())
            yield from zip(places, table.rows(), strict=False)
        return
    is_sheet = path.suffix.lower().startswith(".xls")
    lines = _sheet_lines(path, table.separator) if is_sheet else _csv_lines(path, encoding, table.separator, False)
    number = 0
    for row in table.rows():
        number = next((at for at, cells in lines if _letters(cells) == _letters(row)), number + 1)
        yield f"{path}, {'row' if is_sheet else 'line'} {number}", row


def _letters(cells: Cells) -> str:
    return "".join(filter(str.isalnum, "".join(filter(None, cells))))
