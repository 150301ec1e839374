"""JSON as models write it. Only other spellings are read: nothing is ever completed, dropped or guessed."""

import json
import re
from typing import Any

from pydantic_core import to_json

from aiservice.core.jsontext import FRACTION, JsonObject, Number, decode_strictly

# No well-kept parser takes this mix: the JSON5 ones refuse `None`, and the repairing ones close what was cut off.
_TOKEN = re.compile(
    r"""
    (?P<string>"(?:[^"\\]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+')
    |(?P<comment>//[^\n]*+|\#[ ][^\n]*+|/\*.*?\*/)
    |(?P<word>[\w.+-]++)
    |(?P<mark>[\[\]{}(),:])
    |(?P<other>\S)
    """,
    re.DOTALL | re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)", re.DOTALL)
_ESCAPED = {"\\": "\\", "'": "'", '"': '"', "/": "/", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
_OMISSION = re.compile(r"\.\.\.|…|\b(?:etc|and so on|omitted|truncated|more items|rest of)\b", re.IGNORECASE)
_WORDS = {"True": "true", "False": "false", "None": "null"}
_CLOSERS = {"[": "]", "{": "}", "(": ")"}


def read_json(text: str) -> tuple[str, Any]:
    """Strict JSON text and its value. The text is the one given if that was strict. Raises `ValueError`."""
    try:
        value = decode_strictly(text)
    except ValueError:
        value = decode_strictly(text := _respelled(text))
    if (colons := text.count(":")) > 1 and colons != to_json(value).count(b":"):  # A key may be there twice.
        decode_exactly(text)
    return text, value


def decode_exactly(text: str) -> Any:
    """Of strict JSON, with each float a `Number`. Raises `ValueError` if a key has two values."""
    return json.loads(text, parse_float=Number, object_pairs_hook=_object)


def read_arguments(text: str) -> tuple[JsonObject, bool]:
    """A tool call's arguments, and whether the text was plain JSON for them. Raises `ValueError`."""
    strict, value = read_json(text)
    if isinstance(value, str):
        strict, value = read_json(value)
    if value is not None and not isinstance(value, dict):
        raise ValueError("The arguments are not an object.")
    return decode_exactly(strict) if value and FRACTION.search(strict) else value or {}, strict is text


def _object(pairs: list[tuple[str, Any]]) -> JsonObject:
    found = dict(pairs)
    if len(found) < len(pairs) and any(to_json(found[key]) != to_json(value) for key, value in pairs):
        raise ValueError("A key has two values.")
    return found


def _respelled(text: str) -> str:
    """Without comments and trailing commas, and with Python's literals as JSON's."""
    tokens: list[str] = []
    unclosed: list[tuple[str, bool]] = []  # Each bracket's closer, and whether a comma has come since.
    for match in _TOKEN.finditer(text):
        kind, token = match.lastgroup, match[0]
        if kind == "comment" and unclosed and not _OMISSION.search(token):
            continue
        if kind in ("comment", "other") or (tokens and not unclosed):
            raise ValueError("It is not JSON.")
        if kind == "string":
            token = json.dumps(_ESCAPE.sub(_unescaped, token[1:-1]))
        elif token in _CLOSERS:
            unclosed.append((_CLOSERS[token], False))
            token = token.replace("(", "[")
        elif token in _CLOSERS.values():
            closer, has_comma = unclosed.pop() if unclosed else ("", False)
            if token != closer or (token == ")" and not has_comma and tokens[-1] != "["):
                raise ValueError("Its brackets do not match.")
            if tokens[-1] == "," and tokens[-2] not in ("[", "{", ","):
                tokens.pop()
            token = token.replace(")", "]")
        elif token == "," and unclosed:
            unclosed[-1] = unclosed[-1][0], True
        elif token == ":" and tokens and tokens[-1].removeprefix("-").isdigit():
            tokens[-1] = f'"{tokens[-1]}"'
        tokens.append(_WORDS.get(token, token))
    return " ".join(tokens)


def _unescaped(escape: re.Match[str]) -> str:
    if len(code := escape[1]) > 1 and int(code[1:], 16) <= 0x10FFFF:
        return chr(int(code[1:], 16))
    if code not in _ESCAPED:  # As in `C:\new\dir`, where the other backslashes may be meant as they stand too.
        raise ValueError("It has an unknown escape.")
    return _ESCAPED[code]
