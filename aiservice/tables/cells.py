"""A cell's text as a typed value."""

import json
import re
from contextlib import suppress
from datetime import date
from numbers import Number
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from aiservice.core.jsontext import INEXACT, decode_with_digits
from aiservice.schema.decimals import with_exact_decimals
from aiservice.tables.reading import Typed, json_of

_AS_DATE = "Write it as 2024-01-31"


def value_of(text: str, adapter: TypeAdapter[Any], separator: str) -> Any:
    """Raises `ValueError` with the cause if the text is not of that type, or has two readings."""
    readings = [text.json, json_of(str(text))] if isinstance(text, Typed) else [json_of(text), text or "null"]
    causes = []
    for reading in readings:  # The second is a number as text or, from a CSV file, a list, a record or nothing.
        try:
            value = adapter.validate_json(_exactly(reading, adapter))
        except ValidationError as error:
            causes.append(_cause(error.errors()[0]))
            continue
        may_be_thousands = type(value) is int or (separator == ";" and isinstance(value, Number))
        if may_be_thousands and type(text) is str and re.fullmatch(r"\s*-?[1-9]\d{0,2}\.\d{3}\s*", text):
            causes.insert(0, "its point may mark thousands. Write it without, or with another number of decimals")
        elif isinstance(value, date) and re.fullmatch(r"[\s\d.]+", text):
            causes.insert(0, f"a bare number is no date. {_AS_DATE}")
        else:
            return value
    raise ValueError(causes[0])


def _exactly(reading: str, adapter: TypeAdapter[Any]) -> str:
    if INEXACT.search(reading):
        with suppress(json.JSONDecodeError):  # The adapter says why.
            return with_exact_decimals(reading, decode_with_digits(reading), adapter)
    return reading


def _cause(error: ErrorDetails) -> str:
    is_unread_date = error["type"].startswith("date") and error["type"].endswith(("parsing", "inexact"))
    return f"it is no ISO date. {_AS_DATE}" if is_unread_date else error["msg"]
