"""A spreadsheet stores a merged cell's value once, but it holds for every row and column that the cell covers."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias
from xml.parsers.expat import ParserCreate

CellRange: TypeAlias = tuple[int, int, int, int]
"""The left column, the top row, the right column and the bottom row, from 1."""


def merged_ranges(sheet: Any) -> list[CellRange]:
    """Of a sheet of openpyxl's, which lists them only if it holds all cells in memory."""
    from openpyxl.utils import range_boundaries

    ranges: list[Any] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        if tag.endswith("mergeCell") and all(bounds := range_boundaries(attributes["ref"])):
            ranges.append(bounds)

    parser = ParserCreate()
    parser.StartElementHandler = start
    with sheet._get_source() as source:
        parser.ParseFile(source)
    return ranges


def with_merged_cells(
    rows: Iterable[list[str]], ranges: Iterable[CellRange], repeated: Callable[[str], str]
) -> Iterator[list[str]]:
    """The rows, with what `repeated` makes of a merged cell's value in the other places that it covers."""
    waiting = sorted(ranges, key=lambda each: -each[1])
    reaching: list[tuple[CellRange, str]] = []
    for number, row in enumerate(rows, 1):
        while waiting and waiting[-1][1] <= number:
            left = (cells := waiting.pop())[0]
            reaching += [(cells, repeated(value)) for value in row[left - 1 : left] if value]
        reaching = [(cells, value) for cells, value in reaching if cells[3] >= number]
        for (left, top, right, _), value in reaching:
            first = left if number == top else left - 1
            row += [""] * (right - len(row))
            row[first:right] = [value] * (right - first)
        yield row
