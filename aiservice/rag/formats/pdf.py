"""PDF, and pictures of pages."""

import ctypes
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cached_property
from io import BytesIO
from threading import RLock
from typing import Any

import pypdfium2 as pdfium  # type: ignore[import-untyped]
from pypdfium2 import raw

from aiservice.core.forking import in_forked_child
from aiservice.rag.formats.columns import Word, with_columns
from aiservice.rag.formats.files import OpenFile, Section, UnreadableFile

_HYPHEN = "\x02"
"""What PDFium writes for a hyphen at a line's end and the line break after it."""
_CJK = re.compile("[\u3000-\u30ff\u3400-\u9fff\uac00-\ud7a3]")
_RIGHT_TO_LEFT = re.compile("[\u05d0-\u05ea\u0620-\u064a\ufb50-\ufdff\ufe70-\ufefc]")
_WORD, _SIGNS = re.compile(r"[^ \t]+"), "-+\u2212\u2013"
_FEW_LETTERS, _SCAN_PIXELS = 100, 2000
_COMMENTS = {raw.FPDF_ANNOT_TEXT, raw.FPDF_ANNOT_HIGHLIGHT, raw.FPDF_ANNOT_UNDERLINE, raw.FPDF_ANNOT_STRIKEOUT}

_one_at_a_time = RLock()
"""PDFium may not be called from two threads at once, even for two files."""
in_forked_child(_one_at_a_time._at_fork_reinit)  # type: ignore[attr-defined]


def read_pdf(file: OpenFile) -> list[Section]:
    with _one_at_a_time:
        document = _opened(file)
    try:
        second = _SecondReader(file.data)
        texts = [_page_text(file, document, number, second) for number in range(1, document.page_count + 1)]
    finally:
        with _one_at_a_time:
            document.close()
    if not any(map(str.strip, texts)) and not file.ocr:
        raise UnreadableFile("it has no text, so it is probably scanned. Pass ocr=")
    words = set(re.findall(f"[\\w{_HYPHEN}-]+", " ".join(texts).lower()))

    def joined(word: re.Match[str]) -> str:
        """The hyphen stays if the rest of the file spells the word with one, or has only its halves."""
        whole, left, right = (word[1] + word[2]).lower(), word[1].lower(), word[2].lower()
        has_halves = f"{left}-{right}" in words or (min(len(left), len(right)) > 3 and {left, right} <= words)
        is_compound = has_halves or not (word[2][0].islower() or word[0].isupper())
        return word[1] + "-" * (is_compound and whole not in words) + word[2]

    texts = [re.sub(rf"\b(\w+){_HYPHEN}(\w+)", joined, text).replace(_HYPHEN, "-") for text in texts]
    return [Section(re.sub("[\0-\b\v-\x1f]", "", text), {"page": number}) for number, text in enumerate(texts, 1)]


def _opened(file: OpenFile) -> Any:
    try:
        document = pdfium.PdfDocument(file.data)
    except pdfium.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise UnreadableFile("it is locked with a password. Save a copy without one") from None
        raise
    if (kind := document.get_formtype()) == raw.FORMTYPE_XFA_FULL:
        file.note("its XFA form is left out")
    elif kind != raw.FORMTYPE_NONE:
        document.get_formtype = lambda: raw.FORMTYPE_ACRO_FORM  # Or it logs that it cannot draw a form's XFA twin.
        document.init_forms()
    if document.count_attachments():
        file.note("attachments are left out")
    document.page_count = len(document)
    return document


def _page_text(file: OpenFile, document: Any, number: int, second_reader: "_SecondReader") -> str:
    with _one_at_a_time, closing(document[number - 1]) as page:
        text, unknown, has_misfit = _text(page)
        objects = [
            (each, each.get_bounds()) for each in page.get_objects([raw.FPDF_PAGEOBJ_TEXT, raw.FPDF_PAGEOBJ_IMAGE])
        ]
        # PDFium drops letters for which this machine has no font, and misreads some Chinese and Japanese fonts.
        if unknown or any(each.type == raw.FPDF_PAGEOBJ_TEXT and box[2] - box[0] < 0.01 for each, box in objects):
            second, is_guess = second_reader.read(number)
            if len({*_CJK.findall(second)}) > len({*_CJK.findall(text)}):
                text, unknown, has_misfit = second, unknown or len(second) * is_guess, False
        areas = [(r - x) * (t - y) for each, (x, y, r, t) in objects if each.type == raw.FPDF_PAGEOBJ_IMAGE]
        width, height = page.get_size()
        letters = len("".join(text.split()))
        is_scan = (
            sum(areas) > width * height / 2 and letters < _FEW_LETTERS if letters else raw.FPDFPage_CountObjects(page)
        )
        picture = BytesIO()
        if file.ocr and (is_scan or unknown > letters / 2):
            with closing(page.render(_SCAN_PIXELS / max(width, height))) as bitmap:
                bitmap.to_pil().save(picture, "PNG")
        annotations = [*_annotations(file, page, number)]
    if file.ocr and picture.tell():
        return file.ocr(picture.getvalue())
    file.has_pictures |= bool(areas)
    if is_scan:
        file.note("is a picture", number)
    if unknown:
        file.note("has signs that its fonts do not name, which may be wrong or missing", number)
    if has_misfit:
        file.note("has a table whose values may be out of their columns", number)
    if _RIGHT_TO_LEFT.search(text):
        file.note("has right-to-left text, which may be out of order", number)
    return "\n".join([text, *annotations])


def _text(page: Any) -> tuple[str, int, bool]:
    """With the number of its letters that their font does not name, and whether a table's columns are in doubt."""
    with closing(page.get_textpage()) as text:
        letters, unknown = _letters(text.raw, text.count_chars())
        lines, has_misfit = with_columns(_lines(text.raw, letters))
    return "\n".join(lines).encode("utf-16", "surrogatepass").decode("utf-16", "replace"), unknown, has_misfit


def _letters(text: Any, count: int) -> tuple[list[str], int]:
    letters: list[str] = []
    unknown, last = 0, None
    for at in range(count):
        letter = chr(raw.FPDFText_GetUnicode(text, at))
        if raw.FPDFText_HasUnicodeMapError(text, at):
            unknown += 1
            letter = letter if " " <= letter <= "~" else " "  # Old fonts often keep ASCII's numbers.
        is_sign = letter in _SIGNS and chr(raw.FPDFText_GetUnicode(text, at + 1)).isdigit()
        if (letter.isdigit() or is_sign) and last is not None and _is_raised(text, at, last):
            letters[last + 1 :] = [""] * (at - last - 1)
            letter = f"^{letter}"  # Or a footnote's mark would be one more digit.
        letters.append(letter)
        last = last if letter in "\r\n" else None if letter.isspace() else at
    return letters, unknown


def _lines(text: Any, letters: list[str]) -> list[list[Word]]:
    """Each word has its place as seen along its own line, so a page that is turned reads like any other."""
    box, matrix = raw.FS_RECTF(), raw.FS_MATRIX()

    def corners(at: int) -> tuple[complex, complex]:
        raw.FPDFText_GetLooseCharBox(text, at, box)
        return complex(box.left, box.bottom) * turn, complex(box.right, box.top) * turn

    lines: list[list[Word]] = []
    for line in re.finditer("[^\r\n]+", "".join(letter[-1:] or "^" for letter in letters)):
        words = []
        raw.FPDFText_GetMatrix(text, line.end() - 1, matrix)
        turn = max((1, 1j, -1, -1j), key=lambda each: (complex(matrix.a, matrix.b) * each).real)
        for word in _WORD.finditer(line.string, *line.span()):
            (low, high), end = corners(word.start()), corners(word.end() - 1)
            place = min(low.real, high.real), max(each.real for each in end), min(low.imag, high.imag)
            words.append(Word("".join(letters[word.start() : word.end()]), *place, abs((high - low).imag)))
        if words and lines and _goes_on(lines[-1][-1], words[0]):
            lines[-1] += words
        elif words:
            lines.append(words)
    return lines


def _goes_on(last: Word, word: Word) -> bool:
    """On a page with few words, PDFium may take each cell of a row for a line."""
    return word.left > last.right and abs(word.bottom - last.bottom) < last.height / 10


def _is_raised(text: Any, at: int, before: int) -> bool:
    def place(index: int) -> tuple[complex, complex]:
        """Where a letter stands, and its height as an arrow that points up."""
        x, y, matrix = ctypes.c_double(), ctypes.c_double(), raw.FS_MATRIX()
        raw.FPDFText_GetCharOrigin(text, index, x, y)
        raw.FPDFText_GetMatrix(text, index, matrix)
        return complex(x.value, y.value), complex(matrix.c, matrix.d) * raw.FPDFText_GetFontSize(text, index)

    (here, small), (there, up) = place(at), place(before)
    return abs(small) < 0.9 * abs(up) and 0.1 < ((here - there) / up).real < 0.8 and abs(here - there) < 2 * abs(up)


class _SecondReader:
    def __init__(self, data: bytes) -> None:
        self._data = data

    @cached_property
    def _document(self) -> Any:
        import playa

        with suppress(Exception):
            return playa.parse(self._data)

    def read(self, number: int) -> tuple[str, bool]:
        """A page's text, and whether one of its fonts names none of its letters."""
        try:
            page = self._document.pages[number - 1]
            text, fonts = page.extract_text_untagged(), [vars(each.gstate.font) for each in page.texts]
        except Exception:  # It is stricter than PDFium, whose reading then stands.
            return "", False
        is_guess = any(not (font.get("unicode_map", True) or font["tounicode"]) for font in fonts)
        return re.sub(f"(?m)(?<=^{_CJK.pattern})\n", "", text), is_guess  # Text that runs down has a line a letter.


def _annotations(file: OpenFile, page: Any, number: int) -> Iterator[str]:
    """What was typed onto the page, and the filled fields of a form."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        kind = raw.FPDFAnnot_GetSubtype(note := raw.FPDFPage_GetAnnot(page, index))
        if kind == raw.FPDF_ANNOT_WIDGET and page.formenv:
            yield from _field(page.formenv, note)
        elif kind == raw.FPDF_ANNOT_FREETEXT:
            yield _string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
        elif kind in _COMMENTS and _string(raw.FPDFAnnot_GetStringValue, note, b"Contents"):
            file.note("has comments, which are left out", number)
        raw.FPDFPage_CloseAnnot(note)


def _field(form: Any, field: Any) -> Iterator[str]:
    name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, field)
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, field)
    match raw.FPDFAnnot_GetFormFieldType(form, field):
        case raw.FPDF_FORMFIELD_CHECKBOX | raw.FPDF_FORMFIELD_RADIOBUTTON:
            value = f"☒ {value}" if raw.FPDFAnnot_IsChecked(form, field) else ""
        case raw.FPDF_FORMFIELD_LISTBOX | raw.FPDF_FORMFIELD_COMBOBOX:
            options = range(raw.FPDFAnnot_GetOptionCount(form, field))
            chosen = [each for each in options if raw.FPDFAnnot_IsOptionSelected(form, field, each)]
            value = ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, field, each) for each in chosen) or value
    if value.strip():
        yield f"{name or _string(raw.FPDFAnnot_GetFormFieldName, form, field)}: {value}"


def _string(getter: Any, *arguments: object) -> str:
    buffer = (ctypes.c_ushort * (getter(*arguments, None, 0) // 2 + 1))()
    getter(*arguments, buffer, ctypes.sizeof(buffer))
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0").replace("\r", "\n")
