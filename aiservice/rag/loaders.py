"""Which reader a file is given to, and `load`."""

import logging
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, TypedDict, Unpack

from aiservice.chat.model import ChatModel, resolve_model
from aiservice.core.ceilings import ceilings
from aiservice.core.documents import Document
from aiservice.core.encodings import checked_encoding
from aiservice.core.errors import DefinitionError, LimitError, require_extra
from aiservice.core.media import Image
from aiservice.core.messages import Message
from aiservice.core.model import check_keywords
from aiservice.rag import prompts
from aiservice.rag.filters import as_json
from aiservice.rag.formats import office, sheets, text, web
from aiservice.rag.formats.files import OpenFile, Section, UnreadableFile
from aiservice.runtime.callables import is_async, name_of
from aiservice.runtime.sync.channel import run_sync

Loader: TypeAlias = Callable[[Path], str | Document | Iterable[str | Document]]
_Reader: TypeAlias = Callable[[OpenFile], Iterable[Section]]

_log = logging.getLogger("aiservice")
logging.getLogger("playa").addHandler(logging.NullHandler())  # Or its remarks on fonts would bury the report.


def _read_pdf(file: OpenFile) -> list[Section]:
    from aiservice.rag.formats.pdf import read_pdf

    return read_pdf(file)


_CODE = "c cc cpp cs css dart go h hpp java js jsx kt lua php pl ps1 py r rb rs scala sh sql swift tex ts tsx vue"
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_FIRST_READERS: dict[str, _Reader] = {
    f"txt text rst log adoc org {_CODE}": text.read_text,
    "md markdown mdx": text.read_markdown,
    "json jsonl ndjson": text.read_json,
    "csv tsv": sheets.read_separated,
    "xml": text.read_xml,
    "ipynb": text.read_notebook,
    "eml": web.read_mail,
    "epub": web.read_book,
    "xls": sheets.read_old_workbook,
    "ods": office.read_open_sheets,
    "rtf": office.read_rich_text,
}
_SECOND_READERS: dict[str, _Reader] = {
    "html htm xhtml": web.read_page,
    "xlsx xlsm": sheets.read_workbook,
    "docx odt": office.read_document,
    "pptx odp": office.read_slides,
    "pdf": _read_pdf,
}
"""These replaced readers that misread files, so what those stored is read again."""
_READERS = {
    f".{suffix}": read for suffixes, read in (_FIRST_READERS | _SECOND_READERS).items() for suffix in suffixes.split()
}


class LoadKeywords(TypedDict, total=False):
    encoding: str | None
    """That of the text files which are not UTF-8. By default it is guessed."""
    ocr: Callable[[Image], Any] | ChatModel | str | None
    """What reads scanned pages and pictures: a function from an `Image` to its text, or a model."""
    loaders: Mapping[str, Loader]
    """Your own, by suffix. Each takes a path, and returns texts or documents."""


class Loading:
    def __init__(self, keywords: LoadKeywords, where: str) -> None:
        require_extra("rag", where, "markdownify", "lxml", "pypdfium2", "playa", "anydoc", "openpyxl", "chardet")
        self._encoding = checked_encoding(named) if (named := keywords.get("encoding")) else None
        self._own = {f".{suffix.lower().lstrip('.')}": each for suffix, each in keywords.get("loaders", {}).items()}
        ocr = keywords.get("ocr")
        self._ocr = ocr if ocr is None or callable(ocr) else resolve_model(ocr, f"{where}: ocr=")

    def why_not(self, path: Path) -> str | None:
        if (suffix := path.suffix.lower()) in self._own or suffix in _READERS or (suffix in _PICTURES and self._ocr):
            return None
        return "it is a picture, and no ocr= was given" if suffix in _PICTURES else "no loader reads this kind of file"

    def settings(self, path: Path) -> list[object]:
        """What decides how the file is read, beside its bytes."""
        if own := self._own.get(suffix := path.suffix.lower()):
            return [name_of(own)]
        settings = {
            self._encoding: suffix not in (".pdf", *_PICTURES),
            "ocr": self._ocr and suffix in (".pdf", *_PICTURES),
            "second reader": _READERS.get(suffix) in _SECOND_READERS.values(),
        }
        return [setting for setting, applies in settings.items() if setting and applies]

    def open(self, path: Path) -> OpenFile:
        if not path.is_file():
            raise UnreadableFile("it is a broken link, or not a plain file")
        if path.stat().st_size > ceilings.payload_bytes:
            raise ceilings.passed("payload_bytes", "Its size")
        return OpenFile(path.read_bytes(), self._encoding, self._text_in_picture if self._ocr else None)

    def sections(self, path: Path, file: OpenFile) -> list[Section]:
        if own := self._own.get(suffix := path.suffix.lower()):
            loaded = _called(own, path, "its loader")
            listed = [loaded] if isinstance(loaded, str | Document) else loaded
            if not (isinstance(listed, list) and all(isinstance(each, str | Document) for each in listed)):
                raise UnreadableFile(f"its loader must return texts or documents, not {loaded!r:.60}")
            return [section_of(each) for each in listed]
        if suffix in _PICTURES:
            return [Section(self._text_in_picture(file.data))]
        try:
            return list(_READERS[suffix](file))
        except (UnreadableFile, LimitError):
            raise
        except Exception as error:  # Parsers raise every kind on a damaged file.
            raise UnreadableFile(f"it is not a valid {path.suffix} file ({_cause(error)})") from error

    def _text_in_picture(self, data: bytes) -> str:
        def ask(image: Image) -> str:
            assert isinstance(self._ocr, ChatModel)
            result = self._ocr.call(Message.user(prompts.READ_PICTURE, image))
            if result.finish_reason != "stop":
                raise UnreadableFile(f"the model's reply ended with {result.finish_reason!r}")
            return result.text

        if not isinstance(found := _called(self._ocr if callable(self._ocr) else ask, Image(data), "ocr="), str):
            raise UnreadableFile(f"ocr= must return a text, not {found!r:.60}")
        return found


def _called(function: Callable[[Any], Any], argument: object, what: str) -> Any:
    try:
        value = run_sync(lambda _: function(argument)) if is_async(function) else function(argument)
        return list(value) if isinstance(value, Iterable) and not isinstance(value, str | dict) else value
    except Exception as error:
        raise UnreadableFile(f"{what} failed ({_cause(error)})") from error


def _cause(error: Exception) -> str:
    return " ".join(str(error).split())[:300] or type(error).__name__


def section_of(loaded: Document | str) -> Section:
    if isinstance(loaded, str):
        return Section(loaded)
    place = as_json(loaded.metadata, "A document's metadata")
    lead = place.pop("lead", "") if loaded.text.startswith(str(place.get("lead", ""))) else ""
    return Section(loaded.text.removeprefix(lead), place, lead)


def load(path: str | PathLike[str], **keywords: Unpack[LoadKeywords]) -> list[Document]:
    """A document for each page, sheet or heading of a file. What is left out of it is logged as a warning.

    A file that cannot be read is a `DefinitionError`. The metadata `lead` has the headings or the table's header that
    the text begins with, which `split` repeats in each piece. `ingest` reads files by the same rules:

    - A web page's scripts, navigation and hidden elements, a slide's footer and Word's deleted text do not count as
      text.
    - A raised digit is written `10^3`, a footnote stands in brackets where its mark was, and a tick box is `☒` or `☐`.
      A PDF form's values follow its page's text, each after its field's name.
    - A merged cell's text is repeated in each place that it covers, unless it is longer than 200 characters. A number
      keeps all its digits, and the currency or unit that its format shows.
    - On a sheet, a header may have several rows. After an empty row, a new table begins if its header shows by bold
      type, by words above numbers, by more columns, or by the same first name as the header above. Rows of only words
      have no such sign, so the file is reported as incomplete.
    - A PDF's table is read as lines of text. If it has an empty cell and at least three columns, its lines have a bar
      between columns, as in `Salary | | 2,500`.
    - A CSV file's separator is found from its rows, and the file fails if an unclosed quotation mark would join rows.
    - These are reported as incomplete: comments, attachments, embedded files, hidden sheets, Word's hidden text, the
      charts of workbooks (other than XLS) and of OpenDocument, RTF's page headers and XML's external entities. In a
      PDF, so are scanned pages, signs that a font does not name, right-to-left text, doubtful columns and XFA forms.
    """
    check_keywords(keywords, LoadKeywords.__optional_keys__, "load()")
    loading, path = Loading(keywords, "load()"), Path(path).expanduser()
    try:
        file = loading.open(path)
        if cause := loading.why_not(path):
            raise UnreadableFile(cause)
        sections = [each.tidy() for each in loading.sections(path, file)]
    except UnreadableFile as error:
        raise DefinitionError(f"load(): {path} cannot be read: {error}.") from error.__cause__
    for remark in filter(None, [file.gaps(), file.read_as != "utf-8" and f"it was read as {file.read_as}"]):
        _log.warning("%s: %s", path, remark)
    return [
        Document(f"{lead}\n{text}".strip(), "", {"source": path.name} | place | ({"lead": lead} if lead else {}))
        for text, place, lead in sections
        if text or lead
    ]
