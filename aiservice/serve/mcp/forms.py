"""A pause's request as a form for the host's user, and the filled form as its answer."""

from contextlib import suppress
from typing import Any, Literal, TypeAlias

from mcp import types

from aiservice.core.jsontext import JsonObject, as_text, decode
from aiservice.core.pauses import PauseRequest

FormReader: TypeAlias = Literal["approval", "fields", "value", "json"]
"""How a form holds the answer: as a box to tick, as all its fields, as its one value, or as JSON text."""

_LIMITS = "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"
_FIELD_KEYWORDS = {"type", "title", "description", "default", "enum", "enumNames", "oneOf", *_LIMITS}
_APPROVAL = {"type": "object", "properties": {"approve": {"type": "boolean"}}, "required": ["approve"]}


def form_of(request: PauseRequest, whose: str) -> tuple[FormReader, types.ElicitRequestFormParams]:
    """A form is flat, and its fields are text, numbers, booleans and choices."""
    message, schema = request.question, request.answer_schema or {}
    definitions = schema.get("$defs", {})
    fields = {name: _field(each, definitions) for name, each in schema.get("properties", {}).items()}
    form: JsonObject = {"type": "object", "required": ["value"]}
    reading: FormReader
    if message is None:
        arguments = request.written or as_text(request.arguments)
        reading, form, message = "approval", _APPROVAL, f"Run {request.tool}{whose} with {arguments}?"
    elif fields and all(fields.values()):
        reading, form = "fields", form | {"properties": fields, "required": schema.get("required", [])}
    elif value := _field(schema, definitions):
        reading, form["properties"] = "value", {"value": value}
    else:
        described = {"type": "string", "description": f"JSON that fits this schema: {as_text(schema)}"}
        reading, form["properties"] = "json", {"value": described}
    return reading, types.ElicitRequestFormParams(message=message, requested_schema=form)


def _field(schema: JsonObject, definitions: JsonObject) -> JsonObject | None:
    if len(choices := [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]) == 1:
        schema = choices[0] | schema
    schema = definitions.get(schema.get("$ref", "").rpartition("/")[2], {}) | schema
    field = {name: value for name, value in schema.items() if name in _FIELD_KEYWORDS and value is not None}
    if field.get("type") == "array":
        items = schema.get("items", {})
        if all("const" in each for each in items.get("anyOf", [{}])):  # Choices with titles.
            return field | {"items": items}
        names = (_field(items, definitions) or {}).get("enum")
        return field | {"items": {"type": "string", "enum": names}} if names else None
    is_plain = field.get("type") in ("number", "integer", "boolean") and "enum" not in field
    return field if is_plain or field.get("type") == "string" else None


def answer_of(reading: FormReader, response: types.ElicitResult) -> Any:
    content = response.content or {}
    if reading == "approval":
        return response.action == "accept" and content.get("approve") is True
    value = content if reading == "fields" else content.get("value")
    with suppress(ValueError):  # The run itself finds that it does not fit.
        return decode(value) if reading == "json" and isinstance(value, str) else value
    return value
