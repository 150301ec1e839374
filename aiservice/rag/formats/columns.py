"""The columns of a table on a page, which has only words at places.

Words that stand close are one cell, and cells that stand above each other are one column. A table whose rows are full
reads rightly as lines of text. One with an empty cell is written with bars, or the later values would move left.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, TypeAlias

_FEWEST_COLUMNS, _MOST_COLUMNS = 3, 60
_LIST_MARK = re.compile(r"[^\w#%$€£¥№-]|\(?\w{1,2}[.)]")


class Word(NamedTuple):
    """Or several, as one cell."""

    text: str
    left: float
    right: float
    bottom: float
    height: float


class _Column(NamedTuple):
    left: float
    right: float
    rows: int
    """A bit for each line that has a cell in it."""


_Row: TypeAlias = list[Word]
_Table: TypeAlias = dict[int, dict[int, Word]]
"""Its cells, by the number of their line and then by their column."""


def with_columns(lines: list[list[Word]]) -> tuple[list[str], bool]:
    """The text of each line, and whether a table has a row that does not fit or a column without a name."""
    texts = [" ".join(word.text for word in line) for line in lines]
    rows = [*_rows(lines)]
    start, has_misfit = 0, False
    while start < len(rows):
        table = _table_at(rows, start)
        if not _is_table(table):
            start += 1 if len(table) < 10 else len(table)  # A title may be to blame, but not of a long list.
            continue
        if _has_number(rows[start]):  # Its header may be the line before it, which did not fit.
            lacks_names = start > 0 and len(rows[start - 1]) > 1
        else:
            lacks_names = any(at and at not in table[start] for cells in table.values() for at in cells)
        start = max(table) + 1
        has_misfit |= start < len(rows) and len(rows[start]) > 1 and _has_number(rows[start])
        if any(max(cells) >= len(cells) for cells in table.values()):
            has_misfit |= lacks_names
            for number, cells in table.items():
                texts[number] = " | ".join(cells[at].text if at in cells else "" for at in range(max(cells) + 1))
    return texts, has_misfit


def _rows(lines: list[list[Word]]) -> Iterator[_Row]:
    above: _Row = []
    for words in lines:
        cuts = {at for at, pair in enumerate(pairwise(words), 1) if _are_apart(*pair)}
        cuts -= {1} if _LIST_MARK.fullmatch(words[0].text) else set()
        if cuts and len(above) >= _FEWEST_COLUMNS:  # A number at the right of its cell nearly touches the next text.
            edges = {round(cell.left * 4) for cell in above[1:]}
            cuts |= {at for at, word in enumerate(words) if at and round(word.left * 4) in edges}
        cells = (words[first:end] for first, end in pairwise([0, *sorted(cuts), len(words)]))
        row = [cell[0]._replace(text=" ".join(word.text for word in cell), right=cell[-1].right) for cell in cells]
        above = row if cuts else above
        yield row


def _are_apart(one: Word, other: Word) -> bool:
    """By more than a space, which in a typewriter's font is as wide as a letter."""
    letter = min((each.right - each.left) / len(each.text) for each in (one, other))
    return other.left - one.right > max(0.45 * one.height, 1.15 * letter)


def _has_number(row: _Row) -> bool:
    return any(re.fullmatch(r"\W*\d[\d\W]*", cell.text) for cell in row)


def _table_at(rows: list[_Row], start: int) -> _Table:
    """The rows that fit each other from there on. One line of prose may stand between two of them."""
    columns: list[_Column] = []
    last = start
    for number in range(start, len(rows) if len(rows[start]) > 1 else start):
        row, before = rows[number], rows[last]
        is_far = len(row) == 1 and before[0].bottom - row[0].bottom > 3 * row[0].height
        wider = None if is_far else _with_row(columns, row, number)
        if number > last + 2 or (len(row) > 1 and not wider):
            break
        if wider:
            is_under_title = number > start + 2 and len(rows[number - 1]) == 1
            if is_under_title and len(wider) > len(columns) and not _has_number(row):
                break
            columns, last = wider, number
    table: _Table = {}
    for place, column in enumerate(columns if _has_number(rows[start]) else _under_their_names(columns, 1 << start)):
        for number in (number for number in range(start, last + 1) if column.rows >> number & 1):
            cells = table.setdefault(number, {})
            cells[place] = rows[number][len(cells)]
    return table


def _with_row(columns: list[_Column], cells: _Row, number: int) -> list[_Column] | None:
    """None if a cell would join two columns, or share one with another cell."""
    if any(one.right > other.left for one, other in pairwise(cells)):
        return None
    wider: list[_Column] = []
    for column in sorted([*columns, *(_Column(cell.left, cell.right, 1 << number) for cell in cells)]):
        if wider and column.left < wider[-1].right:
            last = wider.pop()
            if 1 << number not in (last.rows, column.rows) or last.rows & column.rows:
                return None
            column = _Column(last.left, max(last.right, column.right), last.rows | column.rows)
        wider.append(column)
    return wider if len(wider) <= _MOST_COLUMNS else None


def _under_their_names(columns: list[_Column], header: int) -> list[_Column]:
    """A name at the left of a wide column and the numbers at its right do not stand above each other."""
    for is_first_pass in (True, False):  # First for the names that have nothing under them.
        joined: list[_Column] = []
        for column in columns:
            before = joined[-1].rows if joined else column.rows
            if not before & column.rows and (header in (before, column.rows) if is_first_pass else header & before):
                column = _Column(joined.pop().left, column.right, before | column.rows)
            joined.append(column)
        columns = joined
    return columns


def _is_table(table: _Table) -> bool:
    """Justified prose, lists and formulas have gaps too, but those are narrow and do not line up."""
    rows = [cells for cells in table.values() if len(cells) > 1]
    fullest = [*max(rows, key=len, default={}).values()]
    if len(rows) < 2 or len(fullest) < max(_FEWEST_COLUMNS, 0.6 * len({at for cells in rows for at in cells})):
        return False
    edges = [
        (at, side, round(edge))
        for cells in rows
        for at, cell in cells.items()
        for side, edge in enumerate((cell.left, cell.right, (cell.left + cell.right) / 2))
    ]
    lined_up = {at for (at, _, _), count in Counter(edges).items() if count > 1}
    is_spread = all(other.left - one.right > one.height for one, other in pairwise(fullest))
    return is_spread or len(lined_up) >= _FEWEST_COLUMNS
