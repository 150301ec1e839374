"""Reading and writing JSON text."""

import json
import re
from collections.abc import Iterator
from typing import Any, Self, TypeAlias

from pydantic_core import PydanticSerializationError, from_json, to_json, to_jsonable_python

from aiservice.core.ceilings import ceilings

JsonObject: TypeAlias = dict[str, Any]

_STRING_OR_BRACKET = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[\[\]{}]', re.DOTALL)
_VALUE_START = re.compile(
    r"""\{\s*+(?:["'}]|//|/\*|\# |-?\w++\s*+:)|\[\s*+(?:["'{\[\](\d-]|//|/\*|\# |[tT]rue|[fF]alse|null|None)"""
)
_ARGUMENTS = re.compile(rb'"(?:input|args|arguments)"\s*:\s*\{')
FRACTION = re.compile(r"[:\[,]\s*+-?\d++[.eE]")
"""Finds every number that is not a whole one, and some text that looks like one."""
INEXACT = re.compile(r"\.(?:\d*0|\d{8,}+)(?![\d\"])|\d{8}\.|\d[eE][+-]?\d")
"""Finds every number whose digits a float may not keep."""
_FRACTION_BYTES = re.compile(FRACTION.pattern.encode())
_HUGE_EXPONENT = re.compile(r"[eE]\+?\d{3}")
_NESTING = {"{": 1, "[": 1, "}": -1, "]": -1}


class Number(float):
    """A float that still has the digits with which it was written."""

    digits: str

    def __new__(cls, digits: str) -> Self:
        number = super().__new__(cls, digits)
        number.digits = digits
        return number


def with_digits(value: object) -> str:
    """As `as_text`, but each `Number` in it has its own digits."""
    return _with_digits(value) if has_lost_digits(value) else as_text(value)


def lost_digits(value: object) -> str | None:
    """Its JSON with each `Number`'s own digits, or None if plain JSON has those too."""
    return _with_digits(value) if has_lost_digits(value) else None


def has_lost_digits(value: object) -> bool:
    """Whether writing it as JSON would change the digits of a `Number` in it."""
    if isinstance(value, (dict, list)):
        return any(map(has_lost_digits, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Number) and value.digits != repr(value)


def _with_digits(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_with_digits(key)}:{_with_digits(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_with_digits, value)) + "]"
    return value.digits if isinstance(value, Number) else encode(value).decode()


def mend_surrogates(text: str) -> str:
    """Join the halves of UTF-16 pairs and replace the lone ones, which UTF-8 cannot carry."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def encode(value: object) -> bytes:
    try:
        return to_json(value)
    except PydanticSerializationError:
        # pydantic refuses lone surrogates. Any other cause is raised again by the next line.
        return mend_surrogates(json.dumps(to_jsonable_python(value), ensure_ascii=False)).encode()


def mended(value: Any) -> Any:
    """A provider's JSON, without lone surrogates."""
    try:
        to_json(value)
    except ValueError:
        return from_json(mend_surrogates(json.dumps(value, ensure_ascii=False)))
    return value


def decode(text: str | bytes) -> Any:
    """Parse a provider's JSON, in which a string may end in half an emoji. Raises `ValueError`.

    Where it has a tool call's arguments as an object, its floats are `Number`s.
    """
    try:
        value = from_json(text)
        if isinstance(text, bytes) and (b'"arg' in text or b'"input"' in text):
            start = _ARGUMENTS.search(text)
            return decode_with_digits(text) if start and _FRACTION_BYTES.search(text, start.end()) else value
        return value
    except ValueError:
        check_depth(text if isinstance(text, str) else text.decode(errors="replace"))
        try:
            return json.loads(text)
        except RecursionError:
            raise ceilings.passed("json_depth", "The nesting of the provider's JSON") from None


def decode_with_digits(text: str | bytes) -> Any:
    """With each float a `Number`."""
    return json.loads(text, parse_float=Number)


def decode_strictly(text: str) -> Any:
    """Parse what a model wrote. Raises `ValueError`, also for numbers that JSON cannot carry back."""
    value = from_json(text, allow_inf_nan=False)
    if _HUGE_EXPONENT.search(text):
        json.dumps(value, allow_nan=False)
    return value


def as_text(value: object) -> str:
    """What a model is shown of a value: text as it is, all else as JSON."""
    if type(value) is str:
        return value
    data = encode(value)
    return from_json(data) if data.startswith(b'"') else data.decode()


def check_depth(text: str) -> None:
    if text.count("{") + text.count("[") > ceilings.json_depth:
        for _ in embedded_values(text):
            pass


def embedded_values(text: str) -> Iterator[tuple[int, int]]:
    """The starts and ends of the outermost bracketed spans that look like JSON. The last may be unclosed."""
    position = 0
    while start := _VALUE_START.search(text, position):
        depth = 0
        for token in _STRING_OR_BRACKET.finditer(text, start.start()):
            depth += _NESTING.get(text[token.start()], 0)
            if depth > ceilings.json_depth:
                raise ceilings.passed("json_depth", "The nesting of the model's JSON")
            if depth == 0:
                position = token.end()
                yield start.start(), position
                break
        else:
            yield start.start(), len(text)
            return
