"""CSV and Excel."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, time, timedelta
from functools import lru_cache, partial
from io import BytesIO, StringIO
from itertools import islice
from typing import Any

from aiservice.core.merged_cells import merged_ranges, with_merged_cells
from aiservice.rag.formats.files import OpenFile, Section, UnreadableFile
from aiservice.rag.formats.office import note_what_is_left_out
from aiservice.rag.formats.tables import Bold, Quantity, table_sections, under_merged_cell


def read_separated(file: OpenFile) -> Iterator[Section]:
    text = re.sub(r'(?i)^"?sep=."?\n', "", file.text())
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))

    def regularity(delimiter: str) -> tuple[int, int]:
        widths = Counter(map(len, islice(csv.reader(StringIO(text), delimiter=delimiter), 200)))
        return max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 0))

    delimiter = max("\t;,|", key=regularity)
    read = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = list(reader := read(StringIO(text), strict=True))
    except csv.Error:  # Tab-separated files often do not quote, so that a quotation mark is only text.
        rows = list(read(StringIO(text), quoting=csv.QUOTE_NONE if delimiter == "\t" else csv.QUOTE_MINIMAL))
        if any("\n" in cell for row in rows for cell in row):
            raise UnreadableFile(
                f"a quotation mark in or before line {reader.line_num} is not closed. Mend it"
            ) from None
    return table_sections(file, rows, {})


def read_workbook(file: OpenFile) -> list[Section]:
    from openpyxl import load_workbook

    archive = file.unpacked()
    for name in archive.namelist():
        if re.match(r"xl/(comments|drawings|threadedComments|charts)", name):
            note_what_is_left_out(file, name, archive.read(name))
    sections: list[Section] = []
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of what it could not write back.
        values, formulas = (load_workbook(BytesIO(file.data), read_only=True, data_only=each) for each in (True, False))
        for sheet, twin in zip(values.worksheets, formulas.worksheets, strict=True):
            for each in (sheet, twin):
                each.reset_dimensions()  # Some programs state too small a size.
            rows = ([*map(_cell, *row)] for row in zip(sheet, twin, strict=True))
            sections += _sheet(file, sheet.title, sheet.sheet_state == "visible", rows, merged_ranges(sheet))
    return sections


def read_old_workbook(file: OpenFile) -> Iterator[Section]:
    import xlrd
    from openpyxl.styles.numbers import is_timedelta_format

    book: Any = xlrd.open_workbook(file_contents=file.data, formatting_info=True, logfile=StringIO())

    def text(cell: Any) -> str:
        style, value = book.xf_list[cell.xf_index], cell.value
        number_format = book.format_map[style.format_key].format_str
        if cell.ctype == xlrd.XL_CELL_DATE:
            moment = xlrd.xldate.xldate_as_datetime(value, book.datemode)
            is_duration = is_timedelta_format(number_format)
            value = timedelta(days=value) if is_duration else moment.time() if value < 1 else moment
        elif cell.ctype in (xlrd.XL_CELL_BOOLEAN, xlrd.XL_CELL_ERROR):
            value = bool(value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else xlrd.error_text_from_code[value]
        return _shown(value, number_format, book.font_list[style.font_index].bold)

    for sheet in book.sheets():
        if sheet.cell_note_map:
            file.note("comments are left out")
        merged = [(left + 1, top + 1, right, bottom) for top, bottom, left, right in sheet.merged_cells]
        yield from _sheet(file, sheet.name, not sheet.visibility, ([*map(text, row)] for row in sheet), merged)


def _sheet(file: OpenFile, name: str, is_visible: bool, rows: Iterable[list[str]], merged: Any) -> Iterable[Section]:
    if is_visible:
        return table_sections(file, with_merged_cells(rows, merged, under_merged_cell), {"sheet": name})
    file.note(f"the hidden sheet {name} is left out")
    return ()


def _cell(cell: Any, as_written: Any) -> str:
    if cell.value is None:  # A formula has no value until a spreadsheet program has saved the file.
        return as_written.value if cell.data_type == "n" and isinstance(as_written.value, str) else ""
    return _shown(cell.value, cell.number_format, cell.font.b)


def _shown(value: Any, number_format: str, is_bold: bool) -> str:
    value = value.date() if isinstance(value, datetime) and value.time() == time() else value
    text = f"{value:.15g}" if isinstance(value, float) else str(value)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        text = f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    elif type(value) in (int, float):
        if re.search(r"[0#] ?%", number_format):
            text = f"{value * 100:.12g}%"
        elif re.fullmatch("00+", number_format):
            text = text.zfill(len(number_format))
        else:
            before, after = _units(number_format)
            text = Quantity(before + text + after)
    return Bold(text) if is_bold else text


@lru_cache
def _units(number_format: str) -> tuple[str, str]:
    """The currency or the unit that it shows before and after a number. Not if it also scales or breaks up that."""
    sides, is_after = ["", ""], False
    for token in re.findall(r'"[^"]*"|\[[^]]*]|[\\_*].|[0#?][0#?.,]*|General|.', number_format):
        if token == ";":
            break
        if token[0] in "0#?G":
            if is_after or token.endswith(","):
                return "", ""
            is_after = True
        elif token[0] in '"\\ $€£¥' or token.startswith("[$"):
            sides[is_after] += token[2:-1].partition("-")[0] if token[0] == "[" else token.strip('"\\')
    return (sides[0].lstrip(), sides[1].rstrip()) if is_after else ("", "")
