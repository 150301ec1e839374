"""The one reader of what a model writes for a type, be that an answer or a tool's arguments.

A valid value is read by Pydantic alone. Only one that it refuses, or might misread, is walked in Python. Nothing is
mended in a value that fits as it is.
"""

import re
from functools import cached_property
from itertools import combinations
from typing import Any

from pydantic import ValidationError
from pydantic_core import SchemaSerializer

from aiservice.core.errors import DefinitionError
from aiservice.core.events import Fix
from aiservice.core.jsontext import FRACTION, INEXACT, JsonObject, encode
from aiservice.core.model_json import decode_exactly
from aiservice.core.schemas import rewrite_schema
from aiservice.schema.by_name import ByName, Tags, tags_of
from aiservice.schema.guide import CLASS, DECIMAL, NAMES, Guide, Place, labels_of
from aiservice.schema.mending import SCHEMA_KEYS, Mender
from aiservice.schema.shapes import explain, guide_of, has_validators, without_private_marks

_QUOTED_NUMBER = re.compile(r'"-?\d{1,8}"')


class Reader:
    def __init__(self, hint: Any, what: str) -> None:
        self._what = what
        self.adapter, root = guide_of(hint, what)
        self.guide, self.calls_users = Guide(root), has_validators(self.adapter)
        self._has_decimals = self._has_names = self._has_unions = self._takes_any_keys = False
        self._has_dates = self._has_number_labels = self._has_rivals = self._keeps_extra = False
        self._tagged: dict[str, tuple[str, str, str]] = {}
        """The definitions that are shown with a tag: the original's name, and the tag's key and value."""
        self.schema = without_private_marks(self._with_tagged(rewrite_schema(root, self._shown)))
        is_by_name = self._has_unions or self._has_names
        self._by_name = ByName(self.adapter.core_schema, self.guide, what, self._takes_any_keys) if is_by_name else None
        self.validator: Any = self._by_name.validator() if self._by_name else self.adapter.validator
        self._tags: dict[int, Tags | None] = {}

    def read(self, text: str, fixes: list[Fix], data: Any = None) -> Any:
        """The value of strict JSON, whose `data` may be at hand. Raises `ValueError` with lines for the model."""
        failure: ValueError | None = None
        if not self._may_be_misread(text, is_decoded=data is not None):
            try:
                if self.calls_users:  # They may be slow or have effects, so they get no trial run in strict mode.
                    return self.validator.validate_json(text)
                return self.validator.validate_json(text, strict=True, extra="forbid" if self._takes_any_keys else None)
            except ValidationError as error:
                failure = error if self.calls_users else None
        data = decode_exactly(text) if data is None else data
        refused = encode(data) if failure else None
        for made in (None, list[Fix]()):
            try:
                if (fitted := encode(Mender(self.guide, self._tags, made).fitted(data, self.guide.root))) != refused:
                    refused = fitted
                    # Between rivals, Pydantic would fall back on a class that passes over all of the keys.
                    extra = "forbid" if self._has_rivals and self._takes_any_keys and not self._keeps_extra else None
                    value = self.validator.validate_json(fitted, extra=extra)
                    fixes += made or ()
                    return value
            except ValueError as error:
                failure = error
        if isinstance(failure, ValidationError):
            raise ValueError(explain(failure)) from failure
        raise ValueError(str(failure))

    def _may_be_misread(self, text: str, is_decoded: bool) -> bool:
        if self._has_rivals or (self._has_dates and _QUOTED_NUMBER.search(text)):
            return True
        if self._has_decimals and (FRACTION if is_decoded else INEXACT).search(text):
            return True
        if self.calls_users and (self._takes_any_keys or self._has_names):
            return True
        # Strict mode refuses `true` for a number, but not for the label 1.
        booleans = text.count("true") + text.count("false") if self.calls_users or self._has_number_labels else 0
        return booleans > 0 and booleans > len(self._boolean_fields.findall(text))

    @cached_property
    def _boolean_fields(self) -> re.Pattern[str]:
        """Finds `true` and `false` after the keys that take them wherever they occur."""
        takes: dict[str, bool] = {}
        maps: list[JsonObject] = []

        def note(node: JsonObject) -> JsonObject:
            maps.extend([node] if node.get("type") == "object" and "properties" not in node else [])
            for key, field in node.get("properties", {}).items():
                takes[key] = takes.get(key, True) and bool(self.guide.place(field).of_type("boolean"))
            return node

        rewrite_schema(self.guide.root, note)
        keys = "|".join(re.escape(key) for key in takes if takes[key] and not maps) or "(?!)"
        return re.compile(f'"(?:{keys})": ?(?:true|false)')

    def as_written(self, value: object) -> Any:
        """The JSON that reads back as the value."""
        return self._serializer.to_python(value, mode="json", by_alias=True)

    @cached_property
    def _serializer(self) -> SchemaSerializer:
        return self._by_name.serializer() if self._by_name else self.adapter.serializer

    def _shown(self, node: JsonObject) -> JsonObject:
        """A node as the model sees it."""
        self._has_decimals |= DECIMAL in node
        self._has_dates |= node.get("format") in ("date", "date-time")
        self._has_number_labels |= any(type(label) is int for label in labels_of(node))
        self._keeps_extra |= CLASS in node and bool(node.get("additionalProperties"))
        if "anyOf" in node:
            place = self.guide.place(node)
            self._refuse_twins(place)
            self._has_rivals |= place.has_rivals or sum(NAMES in member for member in place.members) > 1
        if CLASS in node and "additionalProperties" not in node:
            self._takes_any_keys |= SCHEMA_KEYS.issuperset(node.get("required", ()))
        if NAMES in node:
            self._has_names = True
            node |= {"type": "string", "enum": [name for name, _ in node[NAMES]]}
        if type(node.get("default")) is int:
            named = [pair for member in self.guide.place(node).members for pair in member.get(NAMES, ())]
            node["default"] = next((name for name, number in named if number == node["default"]), node["default"])
        if "anyOf" in node and not place.has_discriminator:
            tags = tags_of(place.classes, self.guide)
            self._has_unions |= tags is not None
            if tags and tags.is_added:
                node = {**node, "anyOf": [self._with_tag(member, tags) for member in node["anyOf"]]}
        return node

    def _refuse_twins(self, place: Place) -> None:
        """`list[Accept] | list[Reject]` has nowhere to put a tag."""
        lists = [self.guide.place(node["items"]).classes for node in place.of_type("array") if "items" in node]
        for one, other in combinations([classes[0] for classes in lists if len(classes) == 1], 2):
            if one is not other and one["properties"] == other["properties"]:
                raise DefinitionError(
                    f"{self._what}: a list of {one[CLASS][0]} cannot be told from a list of {other[CLASS][0]}, as they "
                    f"have the same fields. Write list[{one[CLASS][0]} | {other[CLASS][0]}]."
                )

    def _with_tag(self, member: JsonObject, tags: Tags) -> JsonObject:
        place = self.guide.place(member)
        if len(place.members) != 1 or not place.classes:
            return member
        [tag] = tags.of(place.classes[0])
        name = next((name for name, node in self.guide.root["$defs"].items() if node is place.classes[0]), None)
        if name is None:
            return member
        self._tagged[tagged := f"{name}_{tags.key}"] = name, tags.key, tag
        return {**member, "$ref": f"#/$defs/{tagged}"}

    def _with_tagged(self, schema: JsonObject) -> JsonObject:
        """A class has its tag only within a union, so it may need a definition for each."""
        definitions = schema.get("$defs", {})
        for tagged, (name, key, tag) in self._tagged.items():
            node = definitions[name]
            properties = {key: {"const": tag, "type": "string"}, **node["properties"]}
            definitions[tagged] = {**node, "properties": properties, "required": [key, *node.get("required", ())]}
        text = encode(schema) if self._tagged else b""
        for name, _, _ in self._tagged.values():
            if encode(f"#/$defs/{name}") not in text:
                definitions.pop(name, None)
        return schema
