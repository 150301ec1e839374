"""Which encoding a user's text file was saved in."""

from codecs import lookup
from contextlib import suppress

from aiservice.core.errors import DefinitionError

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
# What Windows and the web save in. Among all that chardet knows, a short text often fits a long dead one best.
_IN_USE = (
    *(*_UNICODE, "ascii", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"),
    *("cp874", "cp932", "cp949", "gb18030", "big5", "euc-jp", *(f"cp{number}" for number in range(1250, 1258))),
)
# Browsers and mail programs read these as the larger ones, so files that declare them have the others' letters too.
_LARGER = {
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "tis-620": "cp874",
    "shift_jis": "cp932",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
    "big5": "cp950",
}


def encoding_of(data: bytes, named: str | None = None) -> str:
    """Python's name for it. `named` replaces a guess, but not what is plainly Unicode, as a folder may have both."""
    from chardet import detect

    found = checked_encoding(detect(data, max_bytes=len(data) or 1, include_encodings=_IN_USE)["encoding"] or "utf-8")
    if named and (found not in _UNICODE or data.isascii()):
        found = checked_encoding(named)
    return "utf-8" if found in ("ascii", "utf-8-sig") else found


def fitting_encoding(data: bytes, declared: str | None) -> str | None:
    """The one that a page or a mail declares, unless that is unknown or is plainly not the one that it has."""
    with suppress(LookupError, ValueError):
        name = lookup((declared or "").removeprefix("x-")).name
        data.decode(name := _LARGER.get(name, name))
        return None if name == "ascii" or (name.startswith(("utf-16", "utf-32")) and data.isascii()) else name
    return None


def checked_encoding(name: str) -> str:
    try:
        return lookup(name).name
    except LookupError:
        raise DefinitionError(f"There is no encoding {name!r}. Name one such as cp1252 or shift_jis.") from None
