"""Word, PowerPoint, OpenDocument and RTF.

anydoc reads them all into one model, which is written as HTML here. That model has no slides, raised digits or page
headers, and its charts lose points. So the XML of a file is first edited to say these things in plain text.
"""

import re
from collections.abc import Iterable, Iterator
from html import escape, unescape
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from aiservice.rag.formats.files import OpenFile, Section, UnreadableFile
from aiservice.rag.formats.tables import table_sections, under_merged_cell
from aiservice.rag.formats.text import parsed_xml
from aiservice.rag.formats.web import as_markdown, html_sections, list_label

_NEW_SLIDE = "\U0010fffd"
_LEFT_OUT = {
    rb"<(w:comment|p\d*:cm|comment|threadedComment|office(ooo)?:annotation)[ >]|\\annotation\b": "comments",
    rb"<(w:altChunk|o:OLEObject|p:oleObj|draw:object-ole)\b|\\objdata\b": "embedded files",
    rb"<(cx:chartSpace|office:chart)\b": "charts",
    rb"<xdr:txBody>.{0,2000}?<a:t>": "text boxes",
    rb"\{\\(header|footer)[lrf]?\b": "page headers and footers",
}
_WITHOUT_TEXT = "slideLayout|slideMaster|theme|customXml|docProps|settings|Configurations"
_PICTURE = re.compile(rb"<(\w+:blip|v:imagedata|draw:image)\b|\\pict\b")
_TICK_BOXES = {"F0FE": "☒", "F0FD": "☒", "F078": "☒", "F0A8": "☐", "F06F": "☐", "F0FC": "✓", "F0FB": "✗"}  # Wingdings.


def note_what_is_left_out(file: OpenFile, name: str, data: bytes) -> None:
    file.has_pictures |= bool(_PICTURE.search(data))
    for mark, what in _LEFT_OUT.items():
        if re.search(mark, data):
            file.note(f"{what} are left out")
    if name.startswith("xl/charts/"):
        file.note("charts are left out")


def read_document(file: OpenFile) -> Iterator[Section]:
    document, margins = _edited(file)
    yield from html_sections(file, _AsHtml(document).blocks(document.blocks))
    yield Section("\n".join(dict.fromkeys(margins)))


def read_rich_text(file: OpenFile) -> Iterator[Section]:
    note_what_is_left_out(file, "", file.data)
    data = re.sub(rb"(?<!\\)(\\super\b|\\up(?:[4-9]|[1-9]\d)\b) ?", rb"\1 ^", file.data)
    document = _parsed(re.sub(rb"(?<!\\)\\deleted\b", rb"\\strike", data))  # Or a tracked change would read as text.
    return html_sections(file, _AsHtml(document).blocks(document.blocks).replace("^ (", " ("))


def read_slides(file: OpenFile) -> Iterator[Section]:
    document, _ = _edited(file)
    html = _AsHtml(document).blocks(document.blocks)
    for number, slide in enumerate(re.split(rf"<(?:p|h2)>{_NEW_SLIDE}</(?:p|h2)>", html)[1:], 1):
        title = re.search(r"(?s)<h\d>(.*?)</h\d>", slide)
        heading = " ".join(as_markdown(file, title[1])[1].split()) if title else ""
        text = as_markdown(file, slide.replace(title[0], "", 1) if title else slide)[1]
        yield Section(text, {"page": number} | ({"heading": heading} if heading else {}), heading)


def read_open_sheets(file: OpenFile) -> Iterator[Section]:
    content = parsed_xml(file.unpacked().read("content.xml"))
    hidden = content.xpath("//*[*/@*[local-name() = 'display'] = 'false']/@*[local-name() = 'name']")
    styles = {_value(each, "name"): _value(each, "style-name") for each in content.find(".//{*}spreadsheet")}
    document, _ = _edited(file)
    name, writer = next(filter(None, styles), ""), _AsHtml(document)
    for block in document.blocks:
        if block.kind == "heading":  # A file of one sheet has none.
            name = block.content[0].text
        elif styles.get(name) in hidden:
            file.note(f"the hidden sheet {name} is left out")
        elif block.table:
            yield from table_sections(file, writer.grid(block.table), {"sheet": name})


def _parsed(data: bytes) -> Any:
    import anydoc

    try:
        return anydoc.to_document(data)
    except anydoc.EncryptedError:
        raise UnreadableFile("it is locked with a password. Save a copy without one") from None


def _edited(file: OpenFile) -> tuple[Any, list[str]]:
    """The document, and the texts of its page headers and footers."""
    from lxml.etree import tostring  # type: ignore[import-untyped]

    archive, margins = file.unpacked(), []
    if "content.xml" in archive.namelist() and b"<" not in archive.read("content.xml")[:8]:
        return _parsed(file.data), []  # It is locked, which anydoc will say.
    styles = [archive.read(name) for name in archive.namelist() if re.fullmatch(r"(word/)?styles\.xml", name)]
    raised = {name for data in styles if data for name in _raising_styles(parsed_xml(data))}
    with ZipFile(copy := BytesIO(), "w") as edited:
        for name in dict.fromkeys(archive.namelist()):
            data = archive.read(name)
            if data and name.endswith(".xml") and not re.search(_WITHOUT_TEXT, name):
                note_what_is_left_out(file, name, data)
                _spell_out(file, root := parsed_xml(data), raised)
                for margin in root.iter("{*}hdr", "{*}ftr", "{*}master-page"):
                    margins += [_words(each) for each in margin.iter("{*}p")]
                data = tostring(root, encoding="utf-8")
            edited.writestr(name, data)
    return _parsed(copy.getvalue()), [each for each in margins if re.search(r"[^\W\d]", each)]


def _words(paragraph: Any) -> str:
    if paragraph.find("{*}r") is None:  # OpenDocument's.
        return "".join(paragraph.itertext()).strip()
    return "".join(each.text or " " for each in paragraph.iter("{*}t", "{*}tab")).strip()


def _value(element: Any, name: str = "val") -> str:
    """Of an attribute in any namespace."""
    return next((value for key, value in element.items() if key.rpartition("}")[2] == name), "")


def _add(parent: Any, path: str, text: str, at: int = 0) -> Any:
    """Put a chain of new elements with a text in the last under `parent`. Returns the first."""
    from lxml.etree import Element

    for tag in path.split("/")[::-1]:
        prefix, _, name = tag.rpartition(":")
        element = Element(f"{{{parent.nsmap.get(prefix or parent.prefix)}}}{name}")
        if isinstance(text, str):
            element.text = text
        else:
            element.append(text)
        text = element
    parent.insert(at, element)
    return element


def _spell_out(file: OpenFile, root: Any, styles: set[str]) -> None:
    def is_on(switches: Iterable[Any]) -> bool:
        return [False, *(_value(each) not in ("0", "false", "off") for each in switches)][-1]

    raised = styles | _raising_styles(root)
    for comment in root.iter("{*}annotation") if root.tag.endswith("}document-content") else ():
        comment.clear(keep_tail=True)  # Or its author, its date and its text would stand within the sentence.
    for run in [*root.iter("{*}r")]:  # Word's and PowerPoint's.
        if is_on(run.findall("{*}rPr/{*}vanish")) and run.findtext("{*}t", "").strip():
            file.note("hidden text is left out")
            run.clear()
        elif (box := run.find("{*}fldChar/{*}ffData/{*}checkBox")) is not None:
            ticked = is_on(box.findall("{*}checked") or box.findall("{*}default"))
            _add(run.getparent(), "r/t", "☒" if ticked else "☐", run.getparent().index(run))
        elif (symbol := run.find("{*}sym")) is not None:
            if not (_value(symbol, "font") == "Wingdings" and (mark := _TICK_BOXES.get(_value(symbol, "char")))):
                file.note("signs from a symbol font are left out")
            else:
                _add(run, "t", mark, run.index(symbol))
        elif _is_raised(run, raised) and not _is_raised(run.getprevious(), raised):
            text = run.find("{*}t")
            text.text = f"^{text.text}" if text.text.strip() else text.text  # Or 10³ would be 103.
    for span in root.iter("{*}span"):  # OpenDocument's.
        if span.text and _value(span, "style-name") in raised:
            span.text = f"^{span.text}"
    for shapes in root.findall("{*}cSld/{*}spTree") if root.tag.endswith("}sld") else ():
        _add(shapes, "sp/txBody/a:p/a:r/a:t", _NEW_SLIDE)
    for page in root.findall(".//{*}presentation/{*}page"):
        _add(page, "frame/text-box/text:p", _NEW_SLIDE).set(f"{{{page.nsmap['presentation']}}}class", "title")
    if root.tag.endswith("chart}chartSpace"):
        text = " ".join(_chart(root))
        root[:] = []
        _add(root, "title/tx/rich/a:p/a:r/a:t", text)


def _raising_styles(root: Any) -> set[str]:
    return {
        _value(style, "styleId") or _value(style, "name")
        for style in root.iter("{*}style")
        if any(map(_raises, style.iterchildren("{*}rPr", "{*}text-properties")))
    }


def _is_raised(run: Any, styles: set[str]) -> bool:
    if run is None or not run.findtext("{*}t") or (own := run.find("{*}rPr")) is None:
        return False
    return _raises(own) or (
        own.find("{*}vertAlign") is None and any(_value(each) in styles for each in own.iter("{*}rStyle"))
    )


def _raises(properties: Any) -> bool:
    """Word's `position` is in half points, and a small one only evens out a line."""
    heights = [properties.get("baseline", ""), _value(properties, "text-position")]
    heights += map(_value, properties.iter("{*}vertAlign"))
    is_lifted = any(re.fullmatch(r"[4-9]|[1-9]\d", _value(each)) for each in properties.iter("{*}position"))
    return is_lifted or any(re.match("super|[1-9]", each) for each in heights)


def _chart(chart: Any) -> Iterator[str]:
    """Its titles, and each series as a sentence. A chart of any kind has them in the same places."""

    def points(series: Any, *places: str) -> dict[str, str]:
        found: dict[str, str] = {}
        for point in (each for place in places for each in series.iterfind(f"{{*}}{place}//{{*}}pt")):
            value = point.findtext("{*}v", "")
            value = f"{float(value):.15g}" if re.fullmatch(r"-?\d+\.\d{15,}(E-\d+)?", value) else value
            found[point.get("idx")] = f"{value} {found.get(point.get('idx'), '')}".strip()
        return found

    yield from (f"{text}." for title in chart.iter("{*}title") if (text := "".join(title.itertext("{*}t", "{*}v"))))
    for series in chart.iter("{*}ser"):
        names = points(series, "cat", "xVal")
        values = (f"{names.get(at, '')} = {each}".lstrip(" =") for at, each in points(series, "val", "yVal").items())
        yield f"{series.findtext('{*}tx//{*}v', '')}: {'; '.join(values)}.".lstrip(": ")


class _AsHtml:
    def __init__(self, document: Any) -> None:
        self._notes = {note.id: note.blocks for note in document.notes}

    def blocks(self, blocks: Iterable[Any]) -> str:
        return "".join(map(self._block, blocks))

    def _block(self, block: Any) -> str:
        match block.kind:
            case "heading" | "paragraph":
                tag = f"h{block.level}" if block.level else "p"
                return f"<{tag}>{self._inlines(block.content)}</{tag}>"
            case "list" if block.list.marker == "bullet":
                return f"<ul>{''.join(f'<li>{self.blocks(item.blocks)}</li>' for item in block.list.items)}</ul>"
            case "list":  # Not as <ol>, which would lose labels such as 4.2(a).
                return "".join(
                    re.sub("^(<[ph]\\d?>)?", rf"\g<0>{label} ", self.blocks(item.blocks))
                    for number, item in enumerate(block.list.items, block.list.start)
                    for label in [escape(item.marker_label or list_label(block.list.marker, number)).replace("\\", "")]
                )
            case "table" if block.table.kind == "layout":
                return "".join(self.blocks(slot.cell.blocks) for row in block.table.grid for slot in row if slot.cell)
            case "table":
                rows = ("".join(self._cell(slot.cell) for slot in row if slot.cell) for row in block.table.grid)
                return f"<table><tr>{'</tr><tr>'.join(rows)}</tr></table>"
            case "code_block":
                return f"<pre>{escape(block.text)}</pre>"
        return self.blocks(block.blocks or ()) + (f"<p>${escape(block.text)}$</p>" if block.text else "")

    def _cell(self, cell: Any) -> str:
        return f'<td colspan="{cell.col_span}" rowspan="{cell.row_span}">{self.blocks(cell.blocks)}</td>'

    def _inlines(self, inlines: Iterable[Any]) -> str:
        return "".join(map(self._inline, inlines))

    def _inline(self, inline: Any) -> str:
        match inline.kind:
            case "line_break":
                return "<br>"
            case "checkbox":
                return "☒ " if inline.checked else "☐ "
            case "note_ref":  # In its place, as a mark such as [1] would read as a citation.
                return f" ({_without_tags(self.blocks(self._notes.pop(inline.note_id, ())))})".removesuffix(" ()")
            case "math":
                return f"${escape(inline.text)}$"
        text = escape(inline.text or inline.alt or "") + self._inlines(inline.content or ())
        return f"<del>{text}</del>" if inline.style and inline.style.strike else text

    def grid(self, table: Any) -> list[list[str]]:
        rows: list[list[str]] = []
        for slots in table.grid:
            rows.append(row := [])
            for slot in slots:
                if slot.cell:
                    row.append(unescape(_without_tags(self.blocks(slot.cell.blocks))))
                else:
                    row.append(under_merged_cell(rows[slot.origin_row][slot.origin_col]))
        return rows


def _without_tags(html: str) -> str:
    return " ".join(re.sub("<[^>]*>", " ", html).split())
