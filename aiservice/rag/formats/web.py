"""HTML, and what is made of it: EPUB and e-mail."""

import posixpath
import re
from collections.abc import Iterator
from email import message_from_bytes, policy
from typing import Any
from urllib.parse import unquote

from aiservice.core.encodings import encoding_of
from aiservice.rag.formats.files import OpenFile, Section, UnreadableFile
from aiservice.rag.formats.tables import under_merged_cell
from aiservice.rag.formats.text import markdown_sections, parsed_xml

_MARKERS = {"a": "lower alpha", "A": "upper alpha", "i": "lower roman", "I": "upper roman"}


def read_page(file: OpenFile, data: bytes | None = None) -> Iterator[Section]:
    from bs4.dammit import EncodingDetector

    declared = EncodingDetector.find_declared_encoding(data or file.data, is_html=True)
    return html_sections(file, file.text(declared, data))


def html_sections(file: OpenFile, markup: str) -> Iterator[Section]:
    title, markdown = as_markdown(file, markup)
    for section in markdown_sections(markdown):
        yield section._replace(place={"title": title} | section.place) if title else section


def as_markdown(file: OpenFile, markup: str) -> tuple[str, str]:
    """A page's title and its text."""
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    class Converter(MarkdownConverter):
        def escape(self, text: str, parent_tags: Any) -> str:
            """An invisible mark, which splitting takes out, keeps "# of staff" from being read as Markdown."""
            if "_inline" in parent_tags:
                return text.replace("|", r"\|") if {"td", "th"} & parent_tags else text
            return re.sub(r"^\s*(?=#|<|```|~~~)", "\\g<0>\ufeff", text)

    page = BeautifulSoup(f"<div>{markup}", "lxml")  # With a tag first, it takes no text for a URL or for XML.
    title = " ".join(page.title.text.split()) if page.title else ""
    file.has_pictures |= bool(page.img)
    _keep_the_text(page)
    for table in page.find_all("table")[::-1]:
        _unmerge(page, table)
        if table.find_parent(["td", "th"]):  # Its bars would read as those of the table around it.
            for part in [table, *table.find_all(["tr", "td", "th"])]:
                if part is not table and part.find_previous_sibling(["tr", "td", "th", "span"]):
                    part.insert(0, "; " if part.name == "tr" else ", ")
                part.name = "span"
    plain: Any = {"strip": ["a", "b", "strong", "i", "em"], "wrap": True, "wrap_width": None}
    return title, Converter(heading_style="atx", table_infer_header=True, **plain).convert_soup(page)


def _keep_the_text(page: Any) -> None:
    for unseen in page.select("title, script, style, template, nav, [hidden]"):
        unseen.extract()
    for image in page.find_all("img"):
        image.replace_with(str(image.get("alt") or ""))
    for field in page.find_all("input"):
        if (kind := field.get("type", "text").lower()) in ("checkbox", "radio"):
            field.replace_with("☒ " if field.has_attr("checked") else "☐ ")
        elif kind not in ("hidden", "password"):
            field.replace_with(f" {field.get('value', '')} ")
    for raised in page.find_all("sup"):
        raised.insert_before("^")  # Or 10³ would be 103.
    for power in page.select("msup > :nth-child(2)"):
        power.insert(0, "^")
    for lower in page.select("mfrac > :nth-child(2)"):
        lower.insert(0, "/")
    for apart in page.find_all(["button", "option", "select", "textarea", "summary"]):
        apart.insert(0, " ☒ " if apart.has_attr("selected") else " ")
        apart.append(" ")
    for reading in page.find_all("rt"):
        if not reading.find_previous_sibling("rp"):
            reading.string = f"({reading.text})"
    for steps in page.find_all("ol"):
        _number(steps)


def _number(steps: Any) -> None:
    """The converter knows only 1, 2, 3, and counts anew for each item."""

    def given(element: Any, name: str, default: int) -> int:
        return int(found[0]) if (found := re.match(r"-?\d{1,4}", element.get(name, ""))) else default

    items, step = steps.find_all("li", recursive=False), -1 if steps.has_attr("reversed") else 1
    marker = _MARKERS.get(steps.get("type"), "")
    if marker or step < 0 or len(items) > 100 or any(item.has_attr("value") for item in items):
        steps.name, number = "ul", given(steps, "start", 1 if step > 0 else len(items)) - step
        for item in items:
            number = given(item, "value", number + step)
            item.insert(0, f"{list_label(marker, number)} ")


def list_label(marker: str, number: int) -> str:
    label = str(number)
    if marker.endswith("alpha") and number > 0:
        label = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif marker.endswith("roman") and 0 < number < 100:
        tens, ones = ",x,xx,xxx,xl,l,lx,lxx,lxxx,xc".split(","), ",i,ii,iii,iv,v,vi,vii,viii,ix".split(",")  # noqa: SIM905
        label = tens[number // 10] + ones[number % 10]
    return f"{label.upper() if marker.startswith('upper') else label}."


def _unmerge(page: Any, table: Any) -> None:
    """Give each place that a merged cell covers a cell of its own, so that the others stay in their columns."""
    parents = [table, *table.find_all(["thead", "tbody", "tfoot"], recursive=False)]
    groups = [[row.find_all(["td", "th"], recursive=False) for row in each("tr", recursive=False)] for each in parents]
    widest = max([50, *(len(cells) for rows in groups for cells in rows)])  # Pages write 1000 for "all the rest".

    def span(cell: Any, name: str, most: int) -> int:
        digits = re.match(r"\s*(\d{1,9})", cell.attrs.pop(name, ""))
        return min(int(digits[1]) or (most if name == "rowspan" else 1), most) if digits else 1

    def filler(text: str) -> Any:
        return page.new_tag("td", string=text)

    for parent, rows in zip(parents, groups, strict=True):
        covered: list[dict[int, str]] = [{} for _ in rows]
        for number, (row, cells) in enumerate(zip(parent("tr", recursive=False), rows, strict=True)):
            column, here = 0, covered[number]
            for cell in cells:
                while column in here:
                    cell.insert_before(filler(here[column]))
                    column += 1
                across, down = span(cell, "colspan", widest), span(cell, "rowspan", len(rows) - number)
                text = under_merged_cell(cell.get_text(" ", strip=True)) if across * down > 1 else ""
                for below in covered[number : number + down]:
                    below |= dict.fromkeys(range(column, column + across), text if len(cells) > 1 or down > 1 else "")
                column += 1
            row.extend([filler(here.get(each, "")) for each in range(column, max(here, default=-1) + 1)])


def read_book(file: OpenFile) -> Iterator[Section]:
    archive = file.unpacked()
    path = parsed_xml(archive.read("META-INF/container.xml")).find(".//{*}rootfile").get("full-path")
    book = parsed_xml(archive.read(path))
    places = {each.get("id"): unquote(each.get("href")) for each in book.iter("{*}item")}
    for chapter in book.iter("{*}itemref"):
        name = posixpath.normpath(posixpath.join(posixpath.dirname(path), places[chapter.get("idref")]))
        if b"<" not in (data := archive.read(name))[:8]:
            raise UnreadableFile(f"its chapter {name} is locked against copying, or is no HTML")
        # To an HTML parser, <title/> or <script/> would hold the rest of the chapter.
        yield from read_page(file, re.sub(rb"<(title|script|style)\b[^<>]*/>", b"", data))


def read_mail(file: OpenFile) -> Iterator[Section]:
    is_wide = encoding_of(file.data).startswith(("utf-16", "utf-32"))
    data = file.text().encode() if is_wide else file.data.removeprefix(b"\xef\xbb\xbf")
    message = message_from_bytes(data, policy=policy.default)
    subject = " ".join(str(message["subject"] or "").split())
    yield Section("\n\n".join(_mail_texts(file, message)), {"title": subject} if subject else {}, subject)


def _mail_texts(file: OpenFile, part: Any) -> Iterator[str]:
    names, kind = ("From", "To", "Cc", "Date"), part.get_content_type()
    yield "\n".join(f"{name}: {part[name]}" for name in names if part[name])
    if kind == "multipart/alternative":
        yield from _mail_texts(file, part.get_body(("related", "html", "plain")) or part.get_payload(0))
    elif part.is_multipart():
        for inner in part.get_payload():
            yield str(inner["subject"] or "")
            yield from _mail_texts(file, inner)
    elif kind in ("text/plain", "text/html") and not part.is_attachment():
        text = file.text(part.get_content_charset(), part.get_payload(decode=True))
        yield as_markdown(file, text)[1] if kind == "text/html" else text
    elif kind.startswith("image/") and not part.is_attachment():
        file.has_pictures = True
    else:
        file.note(f"the attachment {part.get_filename() or kind} is left out")
