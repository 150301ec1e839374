"""Merged cells, headers of two rows, and several tables on one sheet."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.rag.helpers import saved


def workbook(rows, *merged, bold=()):
    from openpyxl import Workbook
    from openpyxl.styles import Font

    book = Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    for cell in (cell for number in bold for cell in book.active[number]):
        cell.font = Font(bold=True)
    return saved(book)


def texts(pieces):
    return [text for text, _ in pieces]


@given(st.lists(st.tuples(st.integers(1, 3), st.integers(1, 3)), min_size=16, max_size=16))
def test_each_place_of_a_table_has_the_text_of_the_cell_that_covers_it(load, spans):
    grid, markup = {}, "<table><tr><th>a<th>b<th>c<th>d<th>e"
    for row in range(4):
        markup += f"<tr><td>r{row}"
        for column in (each for each in range(4) if (row, each) not in grid):
            across, down = spans[4 * row + column]
            across = next(n for n in range(1, 5) if n == across or column + n == 4 or (row, column + n) in grid)
            grid |= {(row + y, column + x): f"{row}{column}" for y in range(down) for x in range(across)}
            markup += f"<td colspan={across} rowspan={down}>{row}{column}"
    [(text, _)] = load("a.html", markup)
    assert text.split("\n")[2:] == [f"| r{y} | {' | '.join(grid[y, x] for x in range(4))} |" for y in range(4)]


def test_each_piece_of_a_long_table_in_a_page_has_both_rows_of_its_header(load):
    page = "<table><tr><th rowspan=2>Shop<th colspan=2>2031<tr><th>Sold<th>Back" + "<tr><td>Oslo<td>1<td>2" * 200
    pieces = texts(load("a.html", page))
    assert len(pieces) > 2 and all(each.startswith("| Shop | 2031 | 2031 |\n| Shop | Sold | Back |") for each in pieces)


def test_a_table_within_a_cell_stays_in_that_cell(load):
    inner = "<table><tr><td>a</td><td>b|c</td></tr><tr><td>d</td><td>e</td></tr></table>"
    assert texts(load("a.html", f"<table><tr><td>{inner}</td><td>f</td></tr></table>")) == [
        "| a, b\\|c; d, e | f |\n| --- | --- |"
    ]


def test_a_merged_title_is_written_once_and_a_merged_value_in_each_row(load):
    rows = [["Report"], ["Region", "Town", "Sold"], ["North", "Oslo", 1], [None, "Bergen", 2], ["South"]]
    assert texts(load("a.xlsx", workbook(rows, "A1:C1", "A3:A4", "C4:C5"))) == [
        "Report",
        "Region | Town | Sold\nNorth | Oslo | 1\nNorth | Bergen | 2\nSouth |  | 2",
    ]


@pytest.mark.parametrize(
    ("top", "merged", "header"),
    [
        ([[None, 2030, None, 2031], ["Shop", *"abab"]], ["B1:C1", "D1:E1"], "| 2030 | 2030 | 2031 | 2031\nShop"),
        (
            [["Shop", 2030, None, 2031], [None, *"abab"]],
            ["A1:A2", "B1:C1", "D1:E1"],
            "Shop | 2030 | 2030 | 2031 | 2031",
        ),
        ([[None, 2030, None, 2031], ["Shop", *"abab"]], [], "| 2030 |  | 2031\nShop"),
    ],
)
def test_each_piece_has_both_rows_of_a_header(load, top, merged, header):
    pieces = texts(load("a.xlsx", workbook([*top, *[["Oslo", 1, 2, 3, 4]] * 99], *merged)))
    assert len(pieces) > 1 and all(each.startswith(header) and "Shop | a | b | a | b\nOslo" in each for each in pieces)


@pytest.mark.parametrize(
    ("second", "bold"),
    [
        ([["Staff", "Age"], ["Ada", 36]], ()),
        ([["Town", 2031], ["Oslo", 36]], ()),
        ([["Staff", "Role", "Room"], ["Ada", "Lead", "East"]], ()),
        ([["Staff", "Role"], ["Ada", "Lead"]], (1, 5)),
    ],
)
def test_a_second_table_has_its_own_header(load, second, bold):
    rows = [["Town", "Land"], ["Oslo", "Norway"], ["Lund", "Sweden"], [], *second]
    expected = "\n".join(" | ".join(map(str, row)) for row in second)
    assert texts(load("a.xlsx", workbook(rows, bold=bold))) == ["Town | Land\nOslo | Norway\nLund | Sweden", expected]


def test_a_table_beside_another_has_its_own_header(load):
    rows = [["Town", "Sold"], ["Oslo", 1, None, "Staff", "Age"], ["Lund", 2, None, "Ada", 36]]
    assert texts(load("a.xlsx", workbook(rows))) == ["Town | Sold\nOslo | 1\nLund | 2", "Staff | Age\nAda | 36"]


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=2, max_size=8), st.sampled_from(["7", "seven"]))
def test_empty_rows_among_data_change_nothing(load, traits, value):
    rows = [f"item {number},{value},{'note' * has_note}\n" for number, (has_note, _) in enumerate(traits)]
    spaced = "".join("\n" * has_gap + row for row, (_, has_gap) in zip(rows, traits, strict=True))
    assert load("a.csv", "name,count,note\n" + spaced) == load("a.csv", "name,count,note\n" + "".join(rows))


STAFF = [["Name", "Role", "Room"], ["Ada", "Lead", "East"], ["Bob", "Clerk", "West"], []]


@pytest.mark.parametrize(("more", "tables"), [([], 2), (["Since"], 1)])
def test_a_second_table_of_only_text_is_reported_and_a_narrower_one_is_parted(load, more, tables):
    pieces = texts(load("a.xlsx", workbook([*STAFF, ["Key", "Holder", *more], ["Safe", "Cy"], ["Door", "Di"]])))
    assert len(pieces) == tables and pieces[-1].startswith("Key | Holder" if tables == 2 else "Name | Role")
    assert load.report.incomplete == {"a.xlsx": 'it is unclear whether a new table begins at "Key" of the sheet Sheet'}


def test_a_row_that_repeats_a_value_of_its_column_is_no_header(load):
    assert len(load("a.csv", "Id,Room\n1,East\n2,West\n\nnone,East\n4,North\n")) == 1
    assert not load.report.incomplete


def test_a_bar_in_a_cell_is_no_border(load):
    assert texts(load("a.csv", "Key,Use\na|b,c\n")) == ["Key | Use\na\\|b | c"]


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (1234.5, '"$"#,##0.00', "$1234.5"),
        (5, "#,##0.00\\ [$€-407];[Red]-#,##0.00", "5 €"),
        (5, '_("£"* #,##0_);_("£"* \\(#,##0\\)', "£5"),
        (12, '0" kg"', "12 kg"),
        (1500000, '#,##0,"k"', "1500000"),
        (5551234, '000"-"0000', "5551234"),
        (1500, "0.00E+00", "1500"),
        (1.25, "[h]:mm", "30:00:00"),
    ],
)
def test_a_number_keeps_its_currency_or_unit(load, value, number_format, shown):
    from openpyxl import Workbook

    (book := Workbook()).active.cell(1, 1, value).number_format = number_format
    assert texts(load("a.xlsx", saved(book))) == [shown]
