"""Traits of Word and PowerPoint files, the further formats, encodings, and users' own loaders and splitters."""

import json
import zipfile
from email.message import EmailMessage
from io import BytesIO

import pytest

from aiservice import DefinitionError, rag
from aiservice.rag import Document, Repository
from tests.rag.helpers import SAVED, need_extra, need_writers, saved, write

OOXML = "http://schemas.openxmlformats.org"
WORD = f'xmlns:w="{OOXML}/wordprocessingml/2006/main"'


def word(body, **parts):
    def links(*pairs):
        kinds = f"{OOXML}/officeDocument/2006/relationships"
        inner = "".join(f'<Relationship Id="{kind}" Type="{kinds}/{kind}" Target="{to}"/>' for kind, to in pairs)
        return f'<Relationships xmlns="{OOXML}/package/2006/relationships">{inner}</Relationships>'

    with zipfile.ZipFile(file := BytesIO(), "w") as archive:
        archive.writestr("_rels/.rels", links(("officeDocument", "word/document.xml")))
        archive.writestr("word/_rels/document.xml.rels", links(*((kind, f"{kind}.xml") for kind in parts)))
        for kind, inner in (parts | {"document": f"<w:body>{body}</w:body>"}).items():
            archive.writestr(f"word/{kind}.xml", f"<w:{kind} {WORD}>{inner}</w:{kind}>")
    return file.getvalue()


def run(text, style=""):
    return f"<w:r><w:rPr>{style}</w:rPr><w:t>{text}</w:t></w:r>"


def test_clauses_keep_their_numbers(load):
    levels = "".join(
        f'<w:lvl w:ilvl="{level}"><w:start w:val="4"/><w:numFmt w:val="{kind}"/><w:lvlText w:val="{label}"/></w:lvl>'
        for level, (kind, label) in enumerate([("decimal", "%1."), ("lowerLetter", "%1(%2)"), ("upperRoman", "%3.")])
    )
    numbering = f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
    numbering += '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    clause = '<w:p><w:pPr><w:numPr><w:ilvl w:val="{}"/><w:numId w:val="1"/></w:numPr></w:pPr>{}</w:p>'.format
    body = clause(0, run("Rent")) + clause(1, run("Due")) + clause(2, run("Late")) + f"<w:p>{run('So.')}</w:p>"
    [(text, _)] = load("a.docx", word(body + clause(0, run("Notice")), numbering=numbering))
    assert text.split("\n\n") == ["4. Rent", "4(d) Due", "IV. Late", "So.", "5. Notice"]


@pytest.mark.parametrize(
    ("runs", "text", "gap"),
    [
        (run(10) + 2 * run(1, '<w:vertAlign w:val="superscript"/>'), "10^11", None),
        (run(10, "<w:strike/>") + run(20), "~~10~~20", None),
        ('<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>' + run("Nuts"), "☒Nuts", None),
        ('<w:r><w:sym w:font="Symbol" w:char="F0B3"/></w:r>' + run(5), "5", "signs from a symbol font are left out"),
        (run("Seen") + run("Unseen", "<w:vanish/>"), "Seen", "hidden text is left out"),
        (
            '<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox><w:default w:val="1"/><w:checked w:val="0"/>'
            f'</w:checkBox></w:ffData></w:fldChar></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>{run("Nuts")}',
            "☐Nuts",
            None,
        ),
    ],
    ids=range(6),
)
def test_what_word_shows_by_its_styles_is_said_in_text_or_reported(load, runs, text, gap):
    assert load("a.docx", word(f"<w:p>{runs}</w:p>")) == [(text, {})]
    assert load.report.incomplete.get("a.docx") == gap


def test_word_keeps_merged_cells_and_page_headers_and_reports_comments(load):
    def row(*cells):
        inner = "".join(f"<w:tc><w:tcPr>{how}</w:tcPr><w:p>{run(text)}</w:p></w:tc>" for text, how in cells)
        return f"<w:tr>{inner}</w:tr>"

    table = row(("Fee", ""), ("Plan", "")) + row((20, '<w:vMerge w:val="restart"/>'), ("Basic", ""))
    table += row(("", "<w:vMerge/>"), ("Family", ""))
    parts = {"hdr": f"<w:p>{run('Draft')}</w:p>", "comments": f'<w:comment w:id="0"><w:p>{run("No")}</w:p></w:comment>'}
    [(text, _), (header, _)] = load("a.docx", word(f"<w:tbl>{table}</w:tbl>", **parts))
    assert (text.split("\n")[-1], header) == ("| 20 | Family |", "Draft")
    assert load.report.incomplete == {"a.docx": "comments are left out"}


def test_slides_keep_their_numbers_and_charts_of_any_kind_their_points(load):
    need_writers()
    from pptx import Presentation
    from pptx.chart.data import CategoryChartData, XyChartData
    from pptx.enum.chart import XL_CHART_TYPE

    deck, bars, dots = Presentation(), CategoryChartData(), XyChartData()
    bars.categories = ["May", "June"]
    bars.add_series("Sold", [None, 4])
    dots.add_series("Load").add_data_point(1.5, 7)
    _, second, third = (deck.slides.add_slide(deck.slide_layouts[6]).shapes for _ in range(3))
    plot = second.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, 0, 0, 9, 9, bars).chart.plots[0]._element
    plot.tag = plot.tag.replace("barChart", "bar3DChart")
    third.add_chart(XL_CHART_TYPE.XY_SCATTER, 0, 0, 9, 9, dots)
    assert load("a.pptx", saved(deck)) == [("Sold: June = 4.", {"page": 2}), ("Load: 1.5 = 7.", {"page": 3})]


def test_a_book_and_rich_text_are_read(load):
    assert "| Senior | 5200 |" in load("handbook.epub")[-1][0]
    assert "Staff get ~~twenty~~thirty days of leave. (Interns get half.)" in load("handbook.rtf")[0][0]
    assert load("a.rtf", r"{\rtf1 10{\super 3} m}") == [("10^3 m", {})]


def test_a_mail_is_read_once_and_its_attachments_are_reported(load):
    mail = EmailMessage()
    mail["Subject"], mail["From"] = "Grüße", "a@example.com"
    mail.set_content("Open this in a browser.")
    mail.add_alternative("<p>Käse <b>costs</b> 4", "html", charset="iso-8859-15")
    mail.add_attachment(b"%PDF", "application", "pdf", filename="bill.pdf")
    assert load("a.eml", bytes(mail)) == [("Grüße\nFrom: a@example.com\n\nKäse costs 4", {"title": "Grüße"})]
    assert load.report.incomplete == {"a.eml": "the attachment bill.pdf is left out"}


def test_xml_keeps_its_names_and_reads_no_other_file(load, tmp_path):
    write(tmp_path, {"other.txt": "private"})
    declared = f'<!DOCTYPE a [<!ENTITY other SYSTEM "{(tmp_path / "other.txt").as_uri()}">]>'
    [(text, _)] = load("a.xml", f'{declared}<a xmlns="urn:a"><b id="7"><c>One <i>two</i> &other;</c></b></a>')
    assert text == "b.id: 7\nb.c: One two &other;"


def test_a_notebook_keeps_its_code_and_outputs(load):
    outputs = [{"text": ["3\n"]}, {"data": {"image/png": "AAAA"}}]
    cells = [{"cell_type": "markdown", "source": "# Sums"}, {"cell_type": "code", "source": ["# add\n", "1 + 2"]}]
    cells[1]["outputs"] = outputs
    assert load("a.ipynb", json.dumps({"cells": cells})) == [
        ("Sums\n````\n# add\n1 + 2\n3\n\n````", {"heading": "Sums"})
    ]
    assert "pictures are left out of: a.ipynb" in str(load.report)
    assert load("a.py", "def f():\n    # why\n    pass\n") == [("def f():\n    # why\n    pass", {})]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Ware;Preis\nKäse;4,50 €", "cp1252"), ("Имя;Город\n" + "Иван;Москва", "cp1251"), ("a;b\nSüd;1", "utf-16")],
)
def test_an_encoding_is_found_and_reported(load, text, encoding):
    assert load("a.csv", text.encode(encoding)) == [(text.replace(";", " | "), {})]
    assert f"read as {encoding}: a.csv" in str(load.report)


def test_a_named_encoding_mends_a_wrong_guess_and_leaves_utf_8_alone(tmp_path):
    need_extra()
    folder = write(tmp_path, {"a.txt": "½ café".encode("cp850"), "b.txt": "½ café"})
    (repository := Repository(embeddings=None)).ingest(folder)
    assert repository.ingest(folder, encoding="IBM850").encodings == {"a.txt": "cp850"}
    assert [each.text for each in repository.documents()] == ["½ café"] * 2
    with pytest.raises(DefinitionError, match="no encoding 'ansi-1'"):
        repository.ingest(folder, encoding="ansi-1")


def test_ingest_takes_ones_own_loader_and_splitter(load):
    def pages(path):
        for number, text in enumerate(path.read_text().split("\f"), 1):
            yield Document(text, metadata={"page": number})

    pieces = load("a.PRN", "a;b\fc", loaders={"prn": pages}, splitter=lambda text: text.split(";"))
    assert pieces == [("a", {"page": 1}), ("b", {"page": 1}), ("c", {"page": 2})]
    assert load("a.md", "# Top\na b", splitter=str.split)[1] == ("Top\nb", {"heading": "Top"})
    assert load("a.txt", "a", loaders={".txt": lambda path: 7}) == []
    assert "must return texts or documents, not 7" in load.report.failed["a.txt"]
    with pytest.raises(DefinitionError, match="splitter= must return a list of texts"):
        load("a.txt", "a", splitter=str.upper)


@pytest.mark.parametrize("name", ["handbook.docx", "handbook.pdf", "prices.xlsx"])
def test_load_and_split_give_the_pieces_that_ingest_stores(load, name):
    pieces = rag.split(rag.load(SAVED / name), chunk_size=60)
    assert [(each.text, each.metadata) for each in pieces] == [
        (text, {"source": name} | place) for text, place in load(name, chunk_size=60)
    ]
    assert len({each.id for each in pieces}) == len(pieces) > 2


def test_load_logs_what_it_leaves_out_and_raises_what_it_cannot_read(tmp_path, caplog):
    need_extra()
    write(tmp_path, {"a.docx": word(f"<w:p>{run('a')}{run('b', '<w:vanish/>')}</w:p>"), "b.docx": "text"})
    assert [each.text for each in rag.load(tmp_path / "a.docx")] == ["a"]
    assert "hidden text is left out" in caplog.text
    with pytest.raises(DefinitionError, match="b.docx cannot be read: it is not a valid .docx file"):
        rag.load(tmp_path / "b.docx")


@pytest.mark.parametrize(
    ("declared", "real", "text"),
    [
        ("shift_jis", "cp932", "①こんにちは"),
        ("x-sjis", "cp932", "こんにちは"),
        ("gb2312", "gbk", "朱镕基"),
        ("ks_c_5601-1987", "cp949", "안녕 똠"),
        ("unknown-8bit", "ascii", "Plain words"),
        ("utf-16", "ascii", "Plain words!"),
        ("utf-8", "cp1252", "Café crème, très bon à la française"),
    ],
)
def test_a_declared_encoding_is_read_as_browsers_read_it(load, declared, real, text):
    assert load("a.html", f'<meta charset="{declared}"><p>{text}'.encode(real))[0][0] == text
    assert load("a.eml", f"Content-Type: text/plain; charset={declared}\n\n{text}".encode(real))[0][0] == text


def test_the_encoding_for_a_folder_does_not_replace_one_that_a_mail_declares(load):
    mail = "Content-Type: text/plain; charset=koi8-r\n\nПривет".encode("koi8-r")  # noqa: RUF001
    assert load("a.eml", mail, encoding="cp1252")[0][0] == "Привет"


def test_an_entity_has_its_text_or_is_reported(load):
    assert load("a.xml", '<!DOCTYPE a [<!ENTITY co "Acme">]><a><b>&co;</b></a>')[0][0] == "b: Acme"
    load("a.xml", '<!DOCTYPE a SYSTEM "a.dtd"><a><b>&co;</b><c>1</c></a>')
    assert load.report.incomplete == {"a.xml": "entities such as &co; are not replaced by their text"}


@pytest.mark.parametrize("form", [{"text/html": ["<b>Total</b> 42"]}, {"text/markdown": ["Total 42"]}])
def test_a_notebooks_rich_output_is_read_in_place_of_the_name_of_its_class(load, form):
    outputs = [{"data": {"text/plain": ["<IPython.core.display.HTML object>"], **form}}]
    [(text, _)] = load(
        "a.ipynb", json.dumps({"cells": [{"cell_type": "code", "source": "show()", "outputs": outputs}]})
    )
    assert text == "````\nshow()\nTotal 42\n````"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<ol type=a start=2><li>x<li>y</ol>", "* b. x * c. y"),
        ("<ol reversed><li>x<li>y</ol>", "* 2. x * 1. y"),
        ("<ol type=I><li value=4>x<li>y</ol>", "* IV. x * V. y"),
        ("<select><option>10<option selected>20</select>", "10 ☒ 20"),
        ("<math><mfrac><mn>1</mn><msup><mn>10</mn><mn>3</mn></msup></mfrac></math>", "1/10^3"),
        ("<ruby>漢<rt>かん</rt></ruby>", "漢(かん)"),
    ],
)
def test_a_page_keeps_its_numbering_and_keeps_its_numbers_apart(load, markup, text):
    assert load("a.html", markup)[0][0].split() == text.split()


def test_a_digit_that_is_raised_by_a_style_or_by_its_position_is_marked(load):
    ways = '<w:rStyle w:val="Up"/>', '<w:position w:val="8"/>', '<w:position w:val="1"/>'
    style = '<w:style w:type="character" w:styleId="Up"><w:rPr><w:vertAlign w:val="superscript"/></w:rPr></w:style>'
    [(text, _)] = load("a.docx", word("".join(f"<w:p>{run(10)}{run(3, way)}</w:p>" for way in ways), styles=style))
    assert text.split() == ["10^3", "10^3", "103"]
    assert load("a.rtf", r"{\rtf1\ansi 10{\up8 3}\par}")[0][0] == "10^3"


def test_an_open_documents_comment_does_not_stand_within_its_sentence(load):
    comment = "<office:annotation><dc:date>2031-01-01</dc:date><text:p>Really?</text:p></office:annotation>"
    end = f"<text:p>It is {comment}final.</text:p></office:text>"
    with zipfile.ZipFile(SAVED / "handbook.odt") as old, zipfile.ZipFile(file := BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</office:text>", end.encode()))
    pieces = load("a.odt", file.getvalue())
    assert any(text.endswith("It is final.") for text, _ in pieces) and "comments" in load.report.incomplete["a.odt"]
