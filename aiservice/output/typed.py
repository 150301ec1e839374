"""A declared type: its schema, and the reading of replies."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from pydantic import ValidationError

from aiservice.core.decision import Decision
from aiservice.core.errors import DefinitionError, OutputError
from aiservice.core.events import Fix
from aiservice.core.jsontext import JsonObject, as_text, check_depth, decode_strictly, embedded_values, encode
from aiservice.core.model import Schema
from aiservice.core.model_json import read_json
from aiservice.output import prompts
from aiservice.output.finding import Found, fenced, json_in
from aiservice.schema.guide import CLASS, NAMES
from aiservice.schema.reader import Reader
from aiservice.schema.shapes import explain, legal_name, object_type
from aiservice.schema.signatures import without_marks

_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
_BARE_FORMATS = "date", "date-time", "time", "uuid"
_DATE_TIME_OR_UUID = re.compile(r"\w+[-:][\w:+. -]+")


class Output(Protocol):
    calls_users: bool
    """Whether `parse` runs users' code."""

    @property
    def schema(self) -> Schema | None: ...

    def parse(self, text: str, fixes: list[Fix] | None = None) -> Any:
        """Raises `OutputError` with lines that tell the model what to correct. It adds its repairs to `fixes`."""


class ParsedOutput:
    """The user's own `parser=`. The model is sent no schema."""

    schema, calls_users = None, True

    def __init__(self, parser: Callable[[str], Any]) -> None:
        self._parser = parser

    def parse(self, text: str, fixes: list[Fix] | None = None) -> Any:
        try:
            return self._parser(text)
        except ValueError as error:
            raise OutputError(explain(error) if isinstance(error, ValidationError) else f"- {error}") from error


class TypedOutput:
    def __init__(self, hint: Any, what: str) -> None:
        self._reader = reader = Reader(hint, what)
        classes = reader.guide.root, *reader.guide.root.get("$defs", {}).values()
        if any(node.get(CLASS) == ["Decision", id(Decision)] for node in classes):
            raise DefinitionError(
                f"{what} has a Decision where a model would make its confidence up. "
                "Make that the whole return type of a method, or use the label's own type."
            )
        self._place = reader.guide.place(reader.guide.root)
        self.wrapped = reader.schema.get("type") != "object"
        if self.wrapped:
            self._reader = Reader(object_type({"value": hint}, "ignore"), what)
        self._adapter, self.calls_users, schema = self._reader.adapter, self._reader.calls_users, self._reader.schema
        bare = without_marks(hint)
        name = bare.__name__ if isinstance(bare, type) and bare.__module__ != "builtins" else "answer"
        self.schema = Schema(legal_name(name), schema.get("description", ""), schema)

    @property
    def fields(self) -> dict[str, JsonObject]:
        """The nodes of its schema that are fields. Those of an inner class are named as `Address.city`."""
        root = self.schema.json
        classes = {"": {} if self.wrapped else root} | {
            f"{name}.": node for name, node in root.get("$defs", {}).items()
        }
        return {
            owner + name: field for owner, node in classes.items() for name, field in node.get("properties", {}).items()
        }

    def parse(self, text: str, fixes: list[Fix] | None = None) -> Any:
        check_depth(text)
        fixes = [] if fixes is None else fixes
        try:
            found = json_in(text)
        except ValueError as error:
            raise OutputError(prompts.NO_JSON) from error
        try:
            if not found:
                raise ValueError(prompts.NO_JSON)
            value = self._read(found[-1], fixes)
        except ValueError as error:
            if any(isinstance(data, dict | list) for _, data, _ in found) or (bare := self._bare(text.strip())) is None:
                raise OutputError(str(error)) from error.__cause__ or error
            fixes.append("bare_value")
            return self.parse(encode({"value": bare}).decode(), fixes)
        # What came before may be the schema or the input, but not an answer of its own.
        for earlier in found[:-1]:
            with suppress(ValueError):
                if self._read(earlier, []) != value:
                    raise OutputError(prompts.AMBIGUOUS)
        return value

    def _read(self, found: Found, fixes: list[Fix]) -> Any:
        text, data, is_strict = found
        fixes += () if is_strict else ["syntax"]
        if not self.wrapped:
            return self._reader.read(text, fixes)
        if isinstance(data, str) and data.lstrip().startswith("{") and not self._place.takes_any_text:
            with suppress(ValueError):
                text, data = read_json(data)
                fixes.append("json_in_a_string")
        if not isinstance(data, dict) or data.keys() != {"value"}:  # The model may have left the wrapper off.
            try:
                return self._reader.read(f'{{"value":{text}}}', fixes)["value"]
            except ValueError:
                if not isinstance(data, dict) or "value" not in data or self._has_field_called_value(data):
                    raise
        return self._reader.read(text, fixes)["value"]

    def _has_field_called_value(self, data: JsonObject) -> bool:
        """Whether the keys beside `value` may be part of the answer, which taking it for the wrapper would drop."""
        objects = self._place.of_type("object")
        return any("properties" not in node or node["properties"].keys() & data.keys() - {"value"} for node in objects)

    def _bare(self, text: str) -> str | bool | None:
        """What a reply without JSON says, if it is all a label, a boolean, a date, or the text of `Person | str`."""
        place = self._place
        labels = [label for label in place.labels if isinstance(label, str)]
        labels += [name for member in place.members for name, _ in member.get(NAMES, ())]
        for word in (text, text.removesuffix(".")) if self.wrapped and text else ():
            is_label = word.casefold() in map(str.casefold, labels)
            truth = _BOOLEANS.get(word.casefold()) if place.of_type("boolean") else None
            if is_label or truth is not None:
                return None if is_label and truth is not None else word if is_label else truth
        if place.takes_any_text:  # For `str | None`, a sentence that there is no such thing is not the value.
            return text if text and place.of_type("object") else None
        return text if place.has_format(*_BARE_FORMATS) and _DATE_TIME_OR_UUID.fullmatch(text) else None

    def parse_as_format_1(self, text: str) -> Any:
        """A stored reply that was accepted by Pydantic's own rules has the value that its run went on with."""
        spans = [text[start:end] for start, end in embedded_values(text)]
        sources = [text, *fenced(text)[::-1], *sorted(spans, key=lambda span: span[0] == "{")[::-1]]
        for source in sources:
            with suppress(ValueError):
                data = decode_strictly(source)
                is_wrapper = isinstance(data, dict) and data.keys() == {"value"}
                for whole in [f'{{"value":{source}}}'] * (self.wrapped and not is_wrapper) + [source]:
                    with suppress(ValidationError):
                        value = self._adapter.validate_json(whole)
                        return value["value"] if self.wrapped else value
                break
        return self.parse(text)

    def as_json(self, value: object) -> Any:
        data = self._adapter.dump_python({"value": value} if self.wrapped else value, mode="json", by_alias=True)
        return data["value"] if self.wrapped else data

    def as_reply(self, value: object) -> str:
        """As a model would have written it."""
        return as_text(self._reader.as_written({"value": value} if self.wrapped else value))

    def as_text(self, value: object) -> str:
        """As its reply, without the wrapper."""
        return as_text(self._reader.as_written({"value": value})["value"]) if self.wrapped else self.as_reply(value)

    def coerce(self, value: object) -> Any:
        """A tool's return value as the declared type."""
        try:
            if self.wrapped:
                return self._reader.validator.validate_python({"value": value})["value"]
            return self._reader.validator.validate_python(value)
        except ValidationError:
            return self.parse(as_text(value))
