"""Files as people save them. Those in `saved/` were written by LibreOffice; see `save.sh` there."""

import zipfile
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.rag.helpers import SAVED, Trigrams, need_writers, saved


@pytest.mark.parametrize("name", ["handbook.docx", "handbook.odt"])
def test_word_keeps_headings_tables_notes_and_boxes_but_not_deleted_text(load, name):
    assert load(name) == [
        (
            "Handbook\nStaff get thirty days of leave. (Interns get half.)\n\nThe office café is efficient.\n\n"
            "员工每年有带薪年假。\n\nBadges must be worn.",
            {"heading": "Handbook"},
        ),
        ("Handbook > Pay\n| Grade | Salary |\n| --- | --- |\n| Senior | 5200 |", {"heading": "Handbook > Pay"}),
    ]


@pytest.mark.parametrize(
    ("name", "places"),
    [
        ("handbook.pdf", [{"page": 1}, {"page": 2}]),
        ("handbook.rtf", [{"heading": "Handbook"}, {"heading": "Handbook > Pay"}]),
        ("handbook.html", [{"heading": "Handbook"}, {"heading": "Handbook > Pay"}]),
    ],
)
def test_exports_keep_their_pages_or_headings(load, name, places):
    [(first, _), (second, _)] = pieces = load(name)
    assert [place for _, place in pieces] == places
    assert "café is efficient" in first and "员工每年有带薪年假" in first
    assert "Senior 5200" in second.replace(" |", "")


def test_cells_read_as_they_are_shown(load):
    table = "Item | Code | Tax | From | Price\nCafé, large | 00042 | 7% | 2024-03-01 | 3.3"
    assert load("prices.csv") == [("Spring list", {}), (table, {})]
    assert (
        load("prices.xlsx")
        == load("prices.xls")
        == load("prices.ods")
        == [
            ("Spring list", {"sheet": "Prices"}),
            (table, {"sheet": "Prices"}),
            ("Refills are free.", {"sheet": "Notes"}),
        ]
    )


def test_a_formula_without_a_value_is_shown_and_a_hidden_sheet_is_not(load):
    from openpyxl import Workbook

    book = Workbook()
    book.active.append(["Total", "=1+2"])
    book.active["XFD5"] = "far"
    book.create_sheet("Salaries").append(["secret"])
    book["Salaries"].sheet_state = "hidden"
    assert load("a.xlsx", saved(book)) == [("Total | =1+2\n|  | far", {"sheet": "Sheet"})]
    assert load.report.incomplete == {"a.xlsx": "the hidden sheet Salaries is left out"}


def test_slides_keep_groups_notes_tables_and_charts(load):
    need_writers()
    from pptx import Presentation
    from pptx.chart.data import CategoryChartData
    from pptx.enum.chart import XL_CHART_TYPE

    assert (
        load("roadmap.pptx")
        == load("roadmap.odp")
        == [
            ("Roadmap\nShip in May\nor June\n\nMention the budget.", {"page": 1, "heading": "Roadmap"}),
            ("| Owner | Sales |\n| --- | --- |", {"page": 2}),
        ]
    )
    deck, data = Presentation(), CategoryChartData()
    data.categories = ["May", "June"]
    data.add_series("Sold", [3, 4.5])
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9, 9, data)
    assert load("chart.pptx", saved(deck)) == [("Sold: May = 3; June = 4.5.", {"page": 1})]


def test_a_locked_or_scanned_pdf_is_named_with_its_cause(load):
    need_writers()
    from PIL import Image
    from pypdf import PdfWriter

    def pdf(*parts, password=None):
        writer = PdfWriter()
        for part in parts:
            writer.append(part)
        if password is not None:
            writer.encrypt(password, "owner", algorithm="AES-128")
        writer.write(file := BytesIO())
        return file.getvalue()

    Image.new("RGB", (9, 9)).save(scan := BytesIO(), "PDF")
    assert (load("a.pdf", pdf(scan)), "scanned" in load.report.failed["a.pdf"]) == ([], True)
    assert load("a.pdf", pdf(SAVED / "handbook.pdf", password="x")) == []
    assert "password" in load.report.failed["a.pdf"]
    assert len(load("a.pdf", pdf(SAVED / "handbook.pdf", scan, password=""))) == 2
    assert "incomplete: a.pdf: page 3 is a picture" in str(load.report)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b"fine\n" + bytes(range(128, 256)) + bytes(range(9)) * 9, "line 2 is not utf-8. Pass encoding="),
        ("a.json", '{"a": 1,}', "not a valid .json file (Expecting property name"),
        ("a.json", "[" * 100_000, "not a valid .json file"),
        ("a.docx", b"\xd0\xcf\x11\xe0\xa1\xb1", "locked with a password"),
        ("a.xlsx", b"", "not a valid .xlsx file"),
        ("a.pdf", (SAVED / "handbook.pdf").read_bytes()[:9000], "not a valid .pdf file"),
    ],
    ids=range(6),
)
def test_a_damaged_file_is_named_with_its_cause(load, name, content, cause):
    assert load(name, content) == []
    assert cause in load.report.failed[name]


def test_a_file_that_is_or_unpacks_too_large_is_refused(load, ceilings):
    with zipfile.ZipFile(file := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 100_000)
    ceilings.payload_bytes = 10_000
    for name, content in {"a.docx": file.getvalue(), "a.txt": "x" * 10_001}.items():
        assert (load(name, content), "ceilings.payload_bytes" in load.report.failed[name]) == ([], True)


@pytest.mark.parametrize(
    "content",
    [
        'Name,Price\n"Café, large","1,5"\nTea,2\n',
        "Name;Price\r\nCafé, large;1,5\r\n;\r\nTea;2".encode("utf-8-sig"),
        "Name\tPrice\rCafé, large\t1,5\rTea\t2\r".encode("utf-16"),
        "sep=;\n;Name;Price;\n\n;Cafe\u0301, large; 1,5;\n;Tea;2;\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(load, content):
    assert load("A.CSV", content) == [("Name | Price\nCafé, large | 1,5\nTea | 2", {})]


@pytest.mark.parametrize(
    ("name", "top", "row", "lead"),
    [
        ("a.csv", "Exported,today\nName,City,Age\n", "Ada{},Oslo,30\n", "Name | City | Age\nAda"),
        ("a.md", "# Staff\n\n| Name | Age |\n|---|---|\n", "| Ada{} | 30 |\n", "Staff\n| Name | Age |\n| Ada"),
    ],
)
def test_each_piece_of_a_long_table_has_its_header(load, name, top, row, lead):
    pieces = [text for text, _ in load(name, top + "".join(map(row.format, range(300)))) if "Ada" in text]
    assert len(pieces) > 3 and all(text.startswith(lead) for text in pieces)
    assert sum(text.count("Ada") for text in pieces) == 300


def test_the_cells_of_a_wide_table_are_named(load):
    content = ",".join(f"column {number}" for number in range(200)) + "\n" + ",".join(map(str, range(200)))
    assert "column 199: 199" in load("a.csv", content)[-1][0]


def test_markdown_is_split_at_its_headings_and_not_in_code(load):
    text = "---\ntitle: Rules\n---\nTop\n===\n## Leave\n```\n# code\n```\n## Empty\n# Next\nLast"
    assert load("a.md", text) == [
        ("title: Rules", {}),
        ("Top > Leave\n```\n# code\n```", {"heading": "Top > Leave"}),
        ("Top > Empty", {"heading": "Top > Empty"}),
        ("Next\nLast", {"heading": "Next"}),
    ]


def test_a_web_page_gives_what_a_reader_sees(load):
    page = (
        '<html><head><meta charset="iso-8859-1"><title>Rules</title><style>p {}</style></head><body><nav>Home</nav>'
        '<h1>Caf\xe9</h1><p>\x80 10<sup>3</sup> <a href="/x">in_all</a><script>x()</script><div>Next</div>'
        '<img src="data:image/png;base64,AAAA" alt="A map">'
    )
    assert load("a.html", page.encode("latin-1")) == [
        ("Café\n€ 10^3 in_all\n\nNext\n\nA map", {"title": "Rules", "heading": "Café"})
    ]


def test_a_long_list_keeps_its_numbers(load):
    assert load("a.html", "<ol>" + "<li>step" * 150)[-1][0].endswith("150. step")


def test_json_keeps_its_keys_and_its_numbers_as_written(load):
    expected = [("id: 12345678901234567890\nprice.net: 1.10\n\nid: 2\nok: null", {})]
    records = '{"id": 12345678901234567890, "price": {"net": 1.10}}', '{"id": 2, "ok": null}'
    assert load("a.json", f"[{','.join(records)}]") == load("a.jsonl", "\n\n".join(records)) == expected


stretches = st.tuples(st.text("ab1 .\n年é", min_size=1, max_size=12), st.sampled_from([1, 20, 900]))


@settings(max_examples=settings().max_examples // 3)
@given(st.lists(stretches, max_size=6), st.sampled_from([50, 300, 20_000]), st.sampled_from([32, 512, 8000]))
@pytest.mark.slow
def test_pieces_fit_and_lose_nothing(load, stretches, size, window):
    text, model = "".join(each * times for each, times in stretches), Trigrams(width=2, window=window).model
    pieces = [piece for piece, _ in load("a.txt", text, model, chunk_size=size)]
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(len(piece) <= size and model.share_of_window(piece) <= 1 for piece in pieces)


def test_a_row_with_a_note_beside_it_is_not_the_header(load):
    pieces = load("a.csv", "name,price,unit\ntea,1,kg\nrice,2,kg,ask first\n" + "salt,3,kg\n" * 200)
    assert len(pieces) > 1 and all(text.startswith("name | price | unit\n") for text, _ in pieces)


def test_a_stray_quotation_mark_does_not_swallow_rows(load):
    assert load("a.tsv", 'size\tcount\n"Big\t1\n"Small" one\t2') == [('size | count\n"Big | 1\n"Small" one | 2', {})]
    assert load("a.csv", 'size,count\n"Big, red" ,1\n5",2') == [('size | count\nBig, red | 1\n5" | 2', {})]
    assert load("b.csv", 'size,count\n"Big,1\n"Small",2\nTiny,3') == []
    assert "quotation mark in or before line 3 is not closed" in load.report.failed["b.csv"]


@pytest.mark.parametrize("text", ["# of staff: 12", "<script> is a tag", "<!-- opens a comment", "```", "~~~ Menu"])
def test_text_in_a_page_is_not_read_as_markdown(load, text):
    page = f"<h1>#1</h1><!-- # unseen --><p>\n {text.replace('<', '&lt;')}</p><h1>Next</h1><p>Last"
    assert load("a.html", page) == [(f"#1\n{text}", {"heading": "#1"}), ("Next\nLast", {"heading": "Next"})]
