"""Where the tables in a grid of cells are, and which rows are their headers."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, pairwise, zip_longest
from typing import Any, TypeAlias

from aiservice.rag.formats.files import OpenFile, Section

_LONG_HEADER, _SAMPLE = 200, 50
_NUMBER = re.compile(r"[-+(]?[$€£¥]? ?-?\d[\d.,' /:-]*[%)$€£¥]?")

Rows: TypeAlias = list[list[str]]


class Covered(str):
    """The text of a merged cell, in another of the places that it covers."""


class Bold(str):
    """The text of a cell in bold type."""


class Quantity(str):
    """The text of a number, with its unit."""


def under_merged_cell(text: str) -> Covered:
    """A long text is not repeated: it is prose, and could be multiplied without bound."""
    return Covered(text if len(text) <= _LONG_HEADER else "")


def table_sections(file: OpenFile, cells: Iterable[Iterable[str]], place: dict[str, Any]) -> Iterator[Section]:
    def doubt(row: list[str]) -> None:
        if not doubted:
            doubted.append(where := f" of the sheet {place['sheet']}" if place else "")
            file.note(f'it is unclear whether a new table begins at "{row[_own(row)[0]][:40]}"{where}')

    doubted: list[str] = []
    rows = [[type(cell)(" ".join(cell.split()).replace("|", r"\|")) for cell in row] for row in cells]
    for band in _above_each_other(rows, doubt):
        for table in _beside_each_other(band):
            for part in _above_each_other(table, doubt):
                yield from _table(part, place)


def _own(row: list[str]) -> list[int]:
    """The columns in which it has a value of its own."""
    return [column for column, cell in enumerate(row) if cell and type(cell) is not Covered]


def _numbers(row: list[str]) -> set[int]:
    return {column for column in _own(row) if type(row[column]) is Quantity or _NUMBER.fullmatch(row[column])}


def _above_each_other(rows: Rows, doubt: Callable[[list[str]], None]) -> Iterator[Rows]:
    """An empty row ends a table only if a header follows, as people also leave one between rows of data."""
    table: Rows = []
    titles: Rows = []
    full: Rows = []
    for block in ([*group] for is_filled, group in groupby(rows, any) if is_filled):
        if not (wide := [row for row in block if len(_own(row)) > 1]):
            titles += [[], *block]
            continue
        if len(full) > 1 and len(wide) > 1 and _begins_table(wide, full, doubt):
            yield table
            table, full = [], []
        table += [*titles, [], *block]
        titles = []
        full += wide
    yield table + titles


def _begins_table(rows: Rows, above: Rows, doubt: Callable[[list[str]], None]) -> bool:
    def is_bold(row: list[str]) -> bool:
        return all(type(row[column]) is Bold for column in _own(row))

    (first, second, *_), columns = rows, _own(rows[0])
    if is_bold(first) and is_bold(above[0]) and not is_bold(second) and len(_numbers(first)) != len(columns) - 1:
        return True
    if first[: columns[0] + 1] == above[0][: columns[0] + 1] != above[1][: columns[0] + 1]:
        return True  # It has the first name of the header above.
    data = above[max(1, len(above) - _SAMPLE) :]
    if _numbers(first) or any(row[at : at + 1] == [first[at]] for row in data for at in columns):
        return False  # A name of a column is not also one of its values.
    is_wider = columns[-1] > max(_own(row)[-1] for row in (*above[:3], above[-1])) and _own(second)[-1] == columns[-1]
    if is_wider or {*columns} & (_numbers(second) | _numbers(above[-1])):
        return True
    doubt(first)
    return len(data) > 1 and max(_own(row)[-1] for row in rows) < min(_own(row)[-1] for row in data)


def _beside_each_other(rows: Rows) -> Iterator[Rows]:
    """An empty column parts two tables if one begins lower than the other, with its header beside the other's data."""
    used = sorted({column for row in rows for column, cell in enumerate(row) if cell})
    start = 0
    for edge in (right for left, right in pairwise(used) if right > left + 1):
        sides = slice(start, edge), slice(edge, None)
        tops = [next((row for row in rows if len(_own(row[side])) > 1), None) for side in sides]
        if tops[0] and tops[1] and tops[0] is not tops[1]:
            above = next(top for row in rows for top in tops if row is top)
            lower, beside = (1, 0) if above is tops[0] else (0, 1)
            if (row := tops[lower]) and not _numbers(row[sides[lower]]) and _numbers(row[sides[beside]]):
                yield [row[start:edge] for row in rows]
                start = edge
    yield [row[start:] for row in rows] if start else rows


def _table(rows: Rows, place: dict[str, Any]) -> Iterator[Section]:
    used = sorted({column for row in rows for column, cell in enumerate(row) if cell})
    rows = [[row[column] for column in used[: bisect_left(used, len(row))]] for row in rows if any(row)]
    if not rows:
        return
    start, end = _header(rows)
    # A title that is merged across the table is written once.
    lines = [" | ".join(row[:1] if _own(row) == [0] and {*row} <= {row[0], ""} else row).rstrip("| ") for row in rows]
    yield Section("\n".join(lines[:start]), place)
    if len(header := "\n".join(lines[start:end])) <= _LONG_HEADER or end == len(rows):
        yield Section("\n".join(lines[end:]), place, header)
    else:  # A row will be split, and its cells could not be counted off against the header.
        # One name above the others, such as a period, is that of the whole table.
        lead = lines[start] if end > start + 1 and sum(map(bool, rows[start][1:])) == 1 else ""
        names = [" ".join(dict.fromkeys(filter(None, each))) for each in zip_longest(*rows[start + bool(lead) : end])]
        named = (zip_longest(names, row, fillvalue="") for row in rows[end:])
        records = ("\n".join(f"{name}: {cell}".removeprefix(": ") for name, cell in row if cell) for row in named)
        yield Section("\n\n".join(records), place, re.sub(r"( ?\| ?)+", " ", lead))


def _header(rows: Rows) -> tuple[int, int]:
    """Around the first row that is nearly as full as is usual, but for its corner. Above the header is a title."""
    filled = [len(_own(row[1:])) for row in rows[:_SAMPLE]]
    counts = sorted(filter(None, filled)) or [0]
    usual = counts[len(counts) * 3 // 4]  # Not the fullest, which may have a note beside it.
    start = first = next(number for number, count in enumerate(filled) if count >= 0.75 * usual)
    while start and first - start < 3 and _names_columns(rows[start - 1]):
        start -= 1
    if start < first and len(_numbers(rows[first])) > usual / 2 and not _numbers(rows[first - 1]):
        return start, first  # The names have gaps, so the first full row is already data.
    spans = Covered in map(type, rows[first]) and rows[first + 1 :] and not _numbers(rows[first + 1])
    return start, first + 1 + bool(spans)


def _names_columns(row: list[str]) -> bool:
    """A title stands at the left, perhaps with a date beside it."""
    columns = _own(row)
    return bool(columns) and (columns[-1] > 1 or (columns[-1] == 1 and Covered in map(type, row)))
