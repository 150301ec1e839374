"""Images, audio and files as parts of a message."""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, is_dataclass
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Literal
from urllib.parse import urlsplit

from pydantic import BaseModel

from aiservice.core.ceilings import ceilings
from aiservice.core.errors import DefinitionError
from aiservice.core.jsontext import JsonObject, as_text

_SIGNATURES = {
    rb"\x89PNG": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8[79]a": "image/gif",
    rb"RIFF....WEBP": "image/webp",
    rb"RIFF....WAVE": "audio/wav",
    rb"ID3[\x02-\x04]|\xff[\xf2\xf3\xfa\xfb]": "audio/mpeg",
    rb"OggS": "audio/ogg",
    rb"fLaC": "audio/flac",
    rb"%PDF-": "application/pdf",
}
# Where Python's own table is silent on some systems, or disagrees with the providers.
_BY_SUFFIX = {
    ".csv": "text/csv",
    ".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    ".m4a": "audio/mp4",
    ".md": "text/markdown",
    ".wav": "audio/wav",
    ".webp": "image/webp",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


@dataclass(frozen=True, init=False)
class Media:
    media_type: str
    """Empty for a URL whose name does not tell."""
    base64: str | None = field(default=None, repr=False)
    url: str | None = None
    name: str | None = None
    echo: JsonObject | None = field(default=None, repr=False)

    def __init__(
        self,
        source: PathLike[str] | bytes | str,
        media_type: str | None = None,
        *,
        name: str | None = None,
        echo: JsonObject | None = None,
    ) -> None:
        """From a `Path`, bytes or a URL. A string is never taken for a path, so users' text cannot name your files."""
        kind, data, url = type(self).__name__, None, None
        if isinstance(source, PathLike):
            data, name = _read(Path(source), kind), name or Path(source).name
        elif not isinstance(source, str):
            data = bytes(memoryview(source))
        elif inline := re.match(r"data:([^;,]*)[^,]*;base64,", source):
            try:
                data, media_type = b64decode(source[inline.end() :]), media_type or inline[1]
            except ValueError:
                raise DefinitionError(f"{kind}: the data URL is cut off, or is not base64.") from None
        elif urlsplit(source).scheme in ("http", "https", "gs", "s3"):
            url, name = source, name or PurePosixPath(urlsplit(source).path).name
        else:
            raise DefinitionError(f"{kind}() takes a string only as a URL. For a file, pass {kind}(Path(...)).")
        media_type = media_type or media_type_of(data or b"", name or "")
        if data is not None and not (data and media_type):
            cause = "is of no known type. Pass media_type=, such as 'text/plain'" if data else "is empty"
            raise DefinitionError(f"{kind}: {name or 'the content'} {cause}.")
        encoded = None if data is None else b64encode(data).decode()
        vars(self).update(media_type=media_type, base64=encoded, url=url, name=name or None, echo=echo)

    @property
    def data(self) -> bytes | None:
        """None for a URL: the provider fetches that, never aiservice."""
        return None if self.base64 is None else b64decode(self.base64)

    @property
    def kind(self) -> str:
        """`image`, `audio` or `file`, by what it holds."""
        major = self.media_type.partition("/")[0] or type(self).__name__.lower()
        return major if major in ("image", "audio") else "file"

    @property
    def uri(self) -> str:
        return self.url or f"data:{self.media_type};base64,{self.base64}"


@dataclass(frozen=True, init=False)
class Image(Media):
    """A picture, from a `Path`, bytes or a URL."""

    type: Literal["image"] = field(default="image", repr=False)


@dataclass(frozen=True, init=False)
class Audio(Media):
    """A recording, from a `Path`, bytes or a URL."""

    type: Literal["audio"] = field(default="audio", repr=False)


@dataclass(frozen=True, init=False)
class File(Media):
    """A document, or a video."""

    type: Literal["file"] = field(default="file", repr=False)


def generated(base64: str, media_type: str, echo: JsonObject | None = None) -> Image | Audio | File:
    """What a model made."""
    cls: type[Image | Audio | File] = {"image": Image, "audio": Audio}.get(media_type.partition("/")[0], File)  # type: ignore[assignment]
    return cls(b64decode(base64, b"-_"), media_type, echo=echo)


def media_in(value: object) -> list[Image | Audio | File]:
    """The media that an argument or a tool's result is, or lists."""
    items = value if isinstance(value, (list, tuple)) else [value]
    return [item for item in items if isinstance(item, (Image, Audio, File))]


def text_and_media(value: object) -> tuple[str, list[Image | Audio | File]]:
    """A value as text or JSON in which a mark stands for each medium, and those media.

    They are found in its JSON, so a field that the value's class leaves out of that is left out here too.
    """
    text = as_text(value)
    found: list[Image | Audio | File] = []
    if isinstance(value, str) or '"media_type":' not in text:
        return text, found
    held = {(media.base64, media.url): media for media in media_within(value)}

    def marked(node: JsonObject) -> object:
        key = node.get("base64"), node.get("url")
        if "media_type" not in node or not all(isinstance(part, str | None) for part in key) or key not in held:
            return node
        found.append(held[key])
        return f"[{held[key].kind} {len(found)}]"

    return as_text(json.loads(text, object_hook=marked)) if held else text, found


def media_within(value: object) -> Iterator[Image | Audio | File]:
    """At any depth of its containers, models and dataclasses."""
    left, seen = [value], set[int]()
    while left:
        if isinstance(item := left.pop(), Image | Audio | File):
            yield item
        elif not isinstance(item, str | int | float | None) and id(item) not in seen:
            seen.add(id(item))
            if isinstance(item, dict | list | tuple | set | frozenset):
                left += item.values() if isinstance(item, dict) else item
            elif isinstance(item, BaseModel):
                left += [each for _, each in item]
            elif is_dataclass(item):
                left += [getattr(item, each.name, None) for each in fields(item)]


def _read(path: Path, kind: str) -> bytes:
    try:
        if path.stat().st_size > ceilings.payload_bytes:
            raise ceilings.passed("payload_bytes", f"The size of {path}")
        return path.read_bytes()
    except OSError as error:
        raise DefinitionError(f"{kind}: cannot read {path}: {error.strerror}.") from error


def media_type_of(data: bytes, name: str) -> str:
    from mimetypes import guess_type

    # The content first: photos are often saved under the wrong suffix, and providers check.
    by_content = next((found for start, found in _SIGNATURES.items() if re.match(start, data, re.DOTALL)), None)
    return by_content or _BY_SUFFIX.get(Path(name).suffix.lower()) or guess_type(name)[0] or ""
