"""Plain text, Markdown, notebooks, JSON and XML."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any, Literal

from aiservice.rag.formats.files import OpenFile, Section

_LONG_TABLE = 1000


def read_text(file: OpenFile) -> list[Section]:
    return [Section(file.text())]


def read_markdown(file: OpenFile) -> Iterator[Section]:
    return markdown_sections(file.text())


def markdown_sections(text: str) -> Iterator[Section]:
    from markdown_it import MarkdownIt

    if front_matter := re.match(r"(?s)---[ \t]*\n(\w[\w-]*:.*?)\n---[ \t]*(\n|$)", text):
        yield Section(front_matter[1])
        text = text[front_matter.end() :]
    lines, done = text.split("\n"), 0
    trail: dict[str, str] = {}

    def section(end: int, *header: str) -> Section:
        heading = " > ".join(filter(None, trail.values()))
        place = {"heading": heading} if heading else {}
        return Section("\n".join(lines[done:end]), place, "\n".join(filter(None, [heading, *header])))

    for token, following in pairwise(MarkdownIt().enable("table").disable("inline").parse(text)):
        start, end = token.map or (0, 0)
        if token.type == "heading_open" and token.level == 0:
            # A heading with nothing under it is kept, unless it lives on in the trail of the next.
            if (before := section(start)).text.strip() or max(trail, default="") >= token.tag:
                yield before
            trail = {tag: title for tag, title in trail.items() if tag < token.tag} | {token.tag: following.content}
            done = end
        elif token.type == "table_open" and sum(map(len, lines[start:end])) > _LONG_TABLE:
            if (before := section(start)).text.strip():
                yield before
            # A name that stands over several columns has their own names under it.
            has_two_rows = any(left == right and left.strip() for left, right in pairwise(lines[start].split("|")))
            done = min(start + 2 + has_two_rows, end)
            yield section(end, lines[start], *lines[start + 2 : done])
            done = end
    yield section(len(lines))


def read_notebook(file: OpenFile) -> Iterator[Section]:
    paragraphs = []
    for cell in json.loads(file.text())["cells"]:
        texts = [cell["source"]]
        for output in cell.get("outputs", ()):
            forms = output.get("data", {})
            file.has_pictures |= any(kind.startswith("image/") for kind in forms)
            texts.append(output.get("text") or _shown(file, forms) or output.get("evalue", ""))
        text = "\n".join("".join(each).rstrip() for each in texts)
        paragraphs.append(text if cell["cell_type"] == "markdown" else f"````\n{text}\n````" if text else "")
    return markdown_sections("\n\n".join(paragraphs))


def _shown(file: OpenFile, forms: dict[str, Any]) -> str:
    """The plain form of a rich output may be only the name of its class."""
    plain = "".join(forms.get("text/markdown") or forms.get("text/latex") or forms.get("text/plain", ""))
    if "text/html" in forms and re.fullmatch(r"(<.*>)?", plain):
        from bs4 import BeautifulSoup

        return BeautifulSoup(f"<div>{''.join(forms['text/html'])}", "lxml").get_text(" ", strip=True)
    return plain


def read_json(file: OpenFile) -> list[Section]:
    """One value or several, as in JSON Lines. Numbers stay as they were written, and a repeated key keeps both."""
    text, position, paragraphs = file.text().strip(), 0, []
    decoder = json.JSONDecoder(object_pairs_hook=tuple, parse_float=str, parse_int=str, parse_constant=str)
    while position < len(text):
        value, end = decoder.raw_decode(text, position)
        paragraphs.append("".join(_flattened(value, "")))
        position = found.start() if (found := re.compile(r"\S").search(text, end)) else end
    return [Section("\n".join(paragraphs))]


def read_xml(file: OpenFile) -> list[Section]:
    def name(tag: str) -> str:
        return tag.rpartition("}")[2]

    def as_json(element: Any) -> tuple[tuple[str, object], ...]:
        attributes = [(name(key), value) for key, value in element.items()]
        if any(map(str.strip, element.xpath("text()"))):  # Prose, whose elements are only its styles.
            return (*attributes, ("", " ".join(" ".join(element.itertext()).split())))
        children = [(name(each.tag), as_json(each)) for each in element.iterchildren("{*}*")]
        return (*attributes, *((tag, [value] if len(value) > 2 else value) for tag, value in children))

    from lxml import etree  # type: ignore[import-untyped]

    root = parsed_xml(file.data)
    with suppress(etree.XMLSyntaxError):  # If it uses no entity but those whose text it has itself.
        root = parsed_xml(file.data, "internal") if any(True for _ in root.iter(etree.Entity)) else root
    if names := sorted({each.text for each in root.iter(etree.Entity)}):
        file.note(f"entities such as {names[0]} are not replaced by their text")
    for raised in root.iter("{*}sup"):
        raised.text = f"^{raised.text or ''}"
    return [Section("".join(_flattened(as_json(root), "")))]


def parsed_xml(data: bytes, entities: Literal["internal", False] = False) -> Any:
    from lxml import etree

    # An entity could otherwise name another file, and bring that into the repository.
    return etree.fromstring(data, etree.XMLParser(resolve_entities=entities, remove_comments=True))


def _flattened(value: object, path: str) -> Iterator[str]:
    if isinstance(value, tuple):
        for key, item in value:
            yield from _flattened(item, ".".join(filter(None, [path, key])))
    elif isinstance(value, list):
        for item in value:
            yield from _flattened(item, path)
            yield "\n" * isinstance(item, tuple | list)  # A record is a paragraph, so it is split last.
    else:
        yield f"{path}{': ' * bool(path)}{value if isinstance(value, str) else json.dumps(value)}\n"
