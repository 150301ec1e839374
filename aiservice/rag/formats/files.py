"""What a reader is given, and what it gives."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any, NamedTuple
from zipfile import ZipFile

from aiservice.core.ceilings import ceilings
from aiservice.core.encodings import encoding_of, fitting_encoding
from aiservice.core.jsontext import mend_surrogates


class Section(NamedTuple):
    text: str
    place: dict[str, Any] = {}  # noqa: RUF012
    lead: str = ""
    """What each piece of it begins with, so that it is clear alone: its headings, or a table's header."""

    def tidy(self) -> "Section":
        """The same whichever program saved it."""
        return Section(_tidy(self.text), self.place, _tidy(self.lead))


def _tidy(text: str) -> str:
    lines = unicodedata.normalize("NFC", mend_surrogates(text)).replace("\xa0", " ").replace("\ufeff", "").split("\n")
    return re.sub(r"\n{3,}", "\n\n", "\n".join(map(str.rstrip, lines))).strip()


class UnreadableFile(Exception):
    """Its message is the cause, and the mend."""


@dataclass
class OpenFile:
    data: bytes
    encoding: str | None = None
    """The one that the user named."""
    ocr: Callable[[bytes], str] | None = None
    read_as: str = "utf-8"
    has_pictures: bool = False
    _gaps: dict[str, list[int]] = field(default_factory=dict)

    def text(self, declared: str | None = None, data: bytes | None = None) -> str:
        """Of the file, or of `data`, a part of it. `declared` is the encoding that it says it has."""
        data = self.data if data is None else data
        declared = fitting_encoding(data, declared)
        # Programs write Latin-1 where they do not know better.
        encoding = encoding_of(data, self.encoding or declared if declared in (None, "cp1252") else declared)
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise UnreadableFile(f"line {line} is not {encoding}. Pass encoding=, or save the file as UTF-8") from None
        if encoding != "utf-8" and (data is self.data or not declared) and text.encode(errors="replace") != data:
            self.read_as = encoding
        return re.sub(r"\r+\n|\r", "\n", text.removeprefix("\ufeff"))

    def unpacked(self) -> ZipFile:
        if self.data.startswith(b"\xd0\xcf\x11\xe0"):
            raise UnreadableFile(
                "it is locked with a password, or in an old Office format. Save a copy that is neither"
            )
        archive = ZipFile(BytesIO(self.data))
        if sum(each.file_size for each in archive.infolist()) > 4 * ceilings.payload_bytes:
            raise ceilings.passed("payload_bytes", "A quarter of its unpacked size")
        return archive

    def note(self, gap: str, page: int | None = None) -> None:
        """Tell the user of something that is left out, or that may be misread."""
        self._gaps.setdefault(gap, []).extend([page] if page else [])

    def gaps(self) -> str:
        def said(gap: str, pages: list[int]) -> str:
            first, *more = [*dict.fromkeys(map(str, pages))] or [""]
            rest = ", ".join(more[:9]) + (f" and {len(more) - 9} more" if more[9:] else "")
            return (f"page {first} {gap}" if first else gap) + (f" (also {rest})" if more else "")

        return "; ".join(said(*each) for each in self._gaps.items())
