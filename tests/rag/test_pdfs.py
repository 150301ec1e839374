"""PDFs that are written here by hand, each with one trait of real ones."""

import subprocess
import sys
from io import BytesIO

import pytest

from aiservice.rag import Repository
from aiservice.testing import ScriptedModel
from tests.rag.helpers import SAVED, need_extra, need_writers, write

HELVETICA = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"


def pdf(content, font=HELVETICA, *more, page="", catalog=""):
    """One page. Its font is object 5, and `more` count from 6."""
    content = f"BT /F 12 Tf 14 TL 72 700 Td {content} ET"
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R/Resources<</Font<</F 5 0 R>>>>{page}>>",
        f"<</Length {len(content)}>>\nstream\n{content}\nendstream",
        font,
        *more,
    ]
    data, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(data):010} 00000 n \n"
        data += f"{number} 0 obj\n{each}\nendobj\n"
    size = len(objects) + 1
    return f"{data}xref\n0 {size}\n{table}trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{len(data)}\n%%EOF\n"


def by_numbers(numbers, ordering):
    """In a font that is not embedded, and whose letters are known only by their numbers in a collection."""
    font = "<</Type/Font/Subtype/Type0/BaseFont/Mincho/Encoding/Identity-H/DescendantFonts[6 0 R]>>"
    glyphs = (
        "<</Type/Font/Subtype/CIDFontType0/BaseFont/Mincho/FontDescriptor 7 0 R"
        f"/CIDSystemInfo<</Registry(Adobe)/Ordering({ordering})/Supplement 2>>>>"
    )
    descriptor = "<</Type/FontDescriptor/FontName/Mincho/Flags 6/FontBBox[0 0 1000 1000]>>"
    return pdf(" ".join(f"<{number:04x}> Tj" for number in numbers), font, glyphs, descriptor)


def scan():
    from PIL import Image

    Image.new("RGB", (9, 9)).save(file := BytesIO(), "PDF")
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("(Claim reim-) Tj (bursement.) '", "Claim reimbursement."),
        ("(A well-known, well-) Tj (known fact.) '", "A well-known, well-known fact."),
        ("(In Baden-) Tj (Baden.) '", "In Baden-Baden."),
        ("(It is 450) Tj /F 7 Tf 4 Ts (12) Tj", "It is 450^12"),
        ("0 1 -1 0 300 300 Tm (It is 450) Tj /F 7 Tf 4 Ts (2) Tj", "It is 450^2"),
        ("(It is 10) Tj /F 7 Tf 4 Ts (-3) Tj", "It is 10^-3"),
        ("(Room 4) Tj /F 7 Tf (2) '", "Room 4\n2"),
        ("(Bold) Tj 0.3 0 Td (Bold) Tj", "Bold"),
    ],
)
def test_hyphens_marks_and_doubled_letters_read_as_a_person_reads_them(load, content, text):
    assert load("a.pdf", pdf(content)) == [(text, {"page": 1})]


def test_japanese_is_read_without_its_font(load):
    hiragana = [ord(letter) - ord("ぁ") + 842 for letter in "ありがとう"]
    assert load("a.pdf", by_numbers(hiragana, "Japan1")) == [("ありがとう", {"page": 1})]


def test_letters_that_nothing_names_are_reported(load):
    load("a.pdf", by_numbers([20000, 20001], "Identity"))
    assert "its fonts do not name" in load.report.incomplete["a.pdf"]


def test_a_form_keeps_its_values_and_a_comment_is_reported(load):
    widget = "<</Type/Annot/Subtype/Widget/Rect[0 0 9 9]/P 3 0 R"
    annotations = [
        f"{widget}/FT/Tx/T(f1)/TU(Surname)/V(Lovelace)>>",
        f"{widget}/FT/Btn/T(Member)/V/Yes/AS/Yes/AP<</N<</Yes 4 0 R>>>>>>",
        f"{widget}/FT/Btn/T(Donor)/V/Off/AS/Off/AP<</N<</Yes 4 0 R>>>>>>",
        "<</Type/Annot/Subtype/FreeText/Rect[0 0 9 9]/Contents(Paid)>>",
        "<</Type/Annot/Subtype/Text/Rect[0 0 9 9]/Contents(Check this)>>",
    ]
    places = {"page": "/Annots[6 0 R 7 0 R 8 0 R 9 0 R 10 0 R]", "catalog": "/AcroForm<</Fields[6 0 R 7 0 R 8 0 R]>>"}
    [(text, _)] = load("a.pdf", pdf("(Form) Tj", HELVETICA, *annotations, **places))
    assert text == "Form\nSurname: Lovelace\nMember: ☒ Yes\nPaid"
    assert load.report.incomplete == {"a.pdf": "page 1 has comments, which are left out"}


async def read_later(image):
    return image.media_type


@pytest.mark.parametrize("ocr", [lambda image: image.media_type, read_later, "model"])
def test_only_the_scanned_page_goes_to_ocr(load, ocr):
    need_writers()
    from pypdf import PdfWriter

    writer = PdfWriter(clone_from=SAVED / "handbook.pdf")
    writer.append(BytesIO(scan()))
    writer.write(file := BytesIO())
    if ocr == "model":
        ocr = ScriptedModel(lambda request: request.messages[-1].media[0].media_type)
    assert load("a.pdf", file.getvalue(), ocr=ocr)[2:] == [("image/png", {"page": 3})]
    assert not load.report.incomplete


def test_a_file_whose_ocr_failed_is_tried_again_and_then_left_alone(tmp_path):
    need_extra()
    folder, repository = write(tmp_path, {"a.pdf": scan(), "b.png": b"\x89PNG"}), Repository(embeddings=None)
    assert "ocr=" in repository.ingest(folder).skipped["b.png"]
    assert repository.ingest(folder, ocr=lambda image: 1 / 0).failed["a.pdf"] == "ocr= failed (division by zero)"
    assert repository.ingest(folder, ocr=lambda image: "Read.").added == ["a.pdf", "b.png"]
    assert repository.ingest(folder, ocr=lambda image: 1 / 0).unchanged == ["a.pdf", "b.png"]


@pytest.mark.slow
def test_only_the_report_is_printed(tmp_path):
    need_extra()
    write(tmp_path, {"a.pdf": by_numbers([900, 901], "Japan1").replace("/FontBBox", "/Other")})
    program = "from aiservice.rag import Repository; print(Repository(embeddings=None).ingest('a.pdf').added)"
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("['a.pdf']\n", "")


def placed(rows, turn="1 0 0 1 0 0"):
    """Each row has its texts by their left edges."""
    cells = (f"1 0 0 1 {x} {400 - 16 * y} Tm ({text}) Tj" for y, row in enumerate(rows) for x, text in row.items())
    return pdf(f"ET {turn} cm BT /F 12 Tf " + " ".join(cells))


@pytest.mark.parametrize("turn", ["1 0 0 1 0 0", "0 1 -1 0 590 0"])
@pytest.mark.parametrize("debit, credit", [(200, 300), (250, 350)], ids=["under the name", "at the right"])
def test_a_value_after_an_empty_cell_stays_in_its_column(load, turn, debit, credit):
    header = {72: "Item", 200: "Debit", 300: "Credit", 400: "Balance"}
    rows = [header, {72: "Rent paid", debit: "400", 400: "600"}, {72: "Salary", credit: "2,500", 400: "3,100"}]
    [(text, _)] = load("a.pdf", placed(rows, turn))
    assert text == "Item | Debit | Credit | Balance\nRent paid | 400 |  | 600\nSalary |  | 2,500 | 3,100"
    assert not load.report.incomplete


def test_columns_are_not_joined_on_a_page_that_has_no_header(load):
    rows = [{72: "Rent", 200: "400", 400: "600"}, *[{72: "Salary", 300: "50", 400: "650"}] * 2]
    assert load("a.pdf", placed(rows))[0][0].startswith("Rent | 400 |  | 600\nSalary |  | 50 | 650")


def test_a_row_that_does_not_fit_its_table_is_reported(load):
    rows = [{72: "Item", 200: "Debit", 300: "Credit"}, {72: "Rent", 200: "4", 300: "5"}]
    load("a.pdf", placed([*rows, {72: "A name that runs on into the next column", 320: "7"}]))
    assert load.report.incomplete == {"a.pdf": "page 1 has a table whose values may be out of their columns"}


def test_a_list_with_hanging_lines_is_no_table(load):
    rows = [{72: "1.", 100: "First of"}, {100: "all"}, {100: "a.", 130: "Inner"}, {72: "2.", 100: "Second"}]
    assert load("a.pdf", placed(rows))[0][0] == "1. First of\nall\na. Inner\n2. Second"


def test_values_that_stand_under_no_name_are_reported(load):
    rows = [
        {72: "Item", 200: "Debit", 400: "Note"},
        {72: "Rent", 200: "4", 300: "5"},
        {72: "Pay", 300: "6", 400: "May"},
    ]
    load("a.pdf", placed(rows))
    assert "out of their columns" in load.report.incomplete["a.pdf"]
