"""A model's JSON, walked beside its type: refusing what Pydantic would misread, and mending what has one reading."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import Any, TypeAlias

from aiservice.core.ceilings import ceilings
from aiservice.core.events import Fix
from aiservice.core.jsontext import JsonObject, Number, as_text
from aiservice.core.model_json import decode_exactly, read_json
from aiservice.schema import prompts
from aiservice.schema.by_name import Tags, tags_of
from aiservice.schema.guide import DECIMAL, NAMES, Guide, Place, labels_of

Path: TypeAlias = tuple[str | int, ...]

_TYPES: dict[type, tuple[str, ...]] = {
    bool: ("boolean",),
    int: ("integer", "number"),
    float: ("number",),
    Number: ("number",),
    str: ("string",),
    list: ("array",),
    dict: ("object",),
    type(None): ("null",),
}
SCHEMA_KEYS = {"type", "title", "description", "required"}
_SHORT_NUMBER = re.compile(r"-?\d{1,8}")
_EXACT_DIGITS = 15
_LEAST_TIMESTAMP = 10**8
"""Pydantic takes any number for seconds since 1970. A smaller one is a year, or a date without its dashes."""


class Misfit(ValueError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"- {'.'.join(map(str, path)) or 'the value'}: {cause}")


class _Inexact(Misfit):
    """The value is of this member, but cannot be read exactly."""


class Mender:
    """One walk. Without a list of `fixes` to add to, it only spells a valid value as the validator needs it."""

    def __init__(
        self, guide: Guide, known_tags: dict[int, Tags | None], fixes: list[Fix] | None, is_trial: bool = False
    ) -> None:
        """A trial finds out whether a value is of one member of a union, so it leaves nothing to the validator."""
        self._guide, self._tags, self._fixes, self._is_trial = guide, known_tags, fixes, is_trial

    def fitted(self, value: Any, node: JsonObject, path: Path = ()) -> Any:
        """Raises `Misfit`. What it cannot judge, it leaves to the validator."""
        place = self._guide.place(node)
        if len(path) > ceilings.json_depth:
            raise ceilings.passed("json_depth", "The nesting of the model's JSON")
        if isinstance(value, dict):
            return self._object(value, place, path)
        if not isinstance(value, list):
            return self._scalar(value, node, place, path)
        if len(arrays := place.of_type("array")) != 1:
            return self._one_of(value, arrays, path)
        first, rest = arrays[0].get("prefixItems", ()), arrays[0].get("items")
        return [
            self._within(item, first[at] if at < len(first) else rest, (*path, at)) for at, item in enumerate(value)
        ]

    def _one_of(self, value: Any, members: list[JsonObject], path: Path) -> Any:
        """As the only one of those members that it fits. Between several, the validator chooses."""
        if self._is_trial or not members:
            return value
        fits, misfit = [], None
        for member in members:
            trial = Mender(self._guide, self._tags, None if self._fixes is None else [], is_trial=True)
            try:
                fits.append((trial.fitted(value, member, path), trial._fixes or []))
            except _Inexact:
                raise
            except Misfit as error:
                misfit = misfit or error
        if misfit and not fits:
            raise misfit
        if len(fits) > 1:
            return value
        if self._fixes is not None:
            self._fixes += fits[0][1]
        return fits[0][0]

    def _within(self, value: Any, node: object, path: Path) -> Any:
        return self.fitted(value, node, path) if node and isinstance(node, dict) else value

    def _object(self, value: JsonObject, place: Place, path: Path) -> Any:
        if id(place) not in self._tags:
            self._tags[id(place)] = tags_of(place.classes, self._guide)
        objects, tag = place.of_type("object"), {}
        if tags := self._tags[id(place)]:
            if (chosen := self._member(value, tags, place, path)) is None:
                return value
            objects = [tags.classes[chosen]]
            if not place.has_discriminator or tags.key in value:
                tag = {tags.key: chosen}
        if len(objects) != 1:
            possible = [node for node in objects if value.keys() >= {*node.get("required", ())}]
            return self._one_of(value, possible, path)
        [node] = objects
        fields, required = node.get("properties", {}), node.get("required", ())
        rest = next(iter(node.get("patternProperties", {}).values()), node.get("additionalProperties"))
        if "properties" in node and rest is None and value:
            is_schema = isinstance(value.get("properties"), dict) and "properties" not in fields
            shared = value.keys() & fields.keys() - (SCHEMA_KEYS if is_schema else set())
            if not (shared or tag) and (is_schema or not required):
                raise Misfit(path, prompts.OTHER_KEYS.format(keys=", ".join(fields) or "none"))
        fitted = {}
        for key, item in (value | tag).items():
            is_unset = item is None and key in fields and key not in required
            if self._fixes is not None and is_unset and not _admits(self._guide.place(fields[key]), None):
                self._fixes.append("null_for_default")
            else:
                fitted[key] = self._within(item, fields.get(key, rest), (*path, key))
        if self._fixes is not None and rest is False:  # Elsewhere, the value may be there under a misspelt key.
            for key in required:
                if key not in value and key in fields and self._guide.place(fields[key]).of_type("null"):
                    fitted[key] = None
                    self._fixes.append("missing_optional")
        return fitted

    def _member(self, value: JsonObject, tags: Tags, place: Place, path: Path) -> Any:
        """The tag of the class that it is, or None to leave that to the validator."""
        is_open = place.has_discriminator or place.is_converted
        is_open |= len(place.of_type("object")) > len(place.classes) or _admits(place, value, ())
        if tags.key in value:
            given, names = value[tags.key], {tag: tag for tag in tags.classes}
            found = [tag for tag in tags.classes if tag == given and type(tag) is type(given)]
            if not tags.is_added:  # The field may be an enum that is shown by its names.
                names |= _names(*(self._guide.place(node["properties"][tags.key]) for node in tags.classes.values()))
            found = found or [tag for name, tag in names.items() if name == given and isinstance(name, str)]
            if not found and self._fixes is not None and len(found := _alike(given, names)) == 1:
                self._fixes.append("letter_case")
        elif is_open and not place.has_discriminator:
            return None
        else:
            found = self._fitting(value, tags, takes_more=False) or self._fitting(value, tags, takes_more=True)
        if len(found) == 1 or is_open:
            return found[0] if len(found) == 1 else None
        raise Misfit(path, prompts.WHICH_CLASS.format(key=tags.key, names=", ".join(map(as_text, tags.classes))))

    def _fitting(self, value: JsonObject, tags: Tags, takes_more: bool) -> list[Any]:
        """The tags of the classes that fit its keys. With `takes_more`, keys that no class has are passed over."""
        known = {key for node in tags.classes.values() for key in node["properties"]}
        keys = value.keys() & known if takes_more else value.keys()
        found = [
            tag
            for tag, node in tags.classes.items()
            if {*node.get("required", ())} - {tags.key} <= keys <= node["properties"].keys() and (keys or not value)
        ]

        def has_its_constants(tag: Any) -> bool:
            fields = tags.classes[tag]["properties"]
            return all(fields[key].get("const", value[key]) == value[key] for key in keys)

        return found if len(found) < 2 else [*filter(has_its_constants, found)]

    def _scalar(self, value: Any, node: JsonObject, place: Place, path: Path) -> Any:
        if isinstance(value, str) and value in (names := _names(place)):
            # Users' validators expect the number. In a union, that might be taken for another member.
            is_alone = len(place.members) - len(place.of_type("null")) == 1 and not self._is_trial
            return names[value] if is_alone else value
        if (
            isinstance(value, str)
            and _SHORT_NUMBER.fullmatch(value)
            and not (place.is_converted or place.takes_any_text)
        ):
            _check_date(float(value), place, path)
        if type(value) is int and sum(value in labels_of(member) for member in place.members if NAMES in member) > 1:
            raise Misfit(path, prompts.BY_NAME)
        if isinstance(value, float) and (exact := exact_number(value, place, path, self._is_trial)) is not value:
            return exact
        if place.is_converted or _admits(place, value):
            return value
        if self._fixes is not None and len(readings := _readings(value, place)) == 1:
            [(fix, reading)] = readings
            self._fixes.append(fix)
            return self.fitted(reading, node, path)
        if isinstance(value, bool):
            if place.of_type("integer", "number") or value in place.labels:
                raise Misfit(path, prompts.NOT_A_NUMBER)
        elif isinstance(value, int | float):
            _check_date(value, place, path)
        if self._is_trial:
            raise Misfit(path, prompts.OTHER_TYPE)
        return value


def _check_date(number: float, place: Place, path: Path) -> None:
    if (
        abs(number) < _LEAST_TIMESTAMP
        and place.has_format("date", "date-time", "time")
        and not place.of_type("integer", "number")
    ):
        raise Misfit(path, prompts.NOT_A_DATE)


def _names(*places: Place) -> dict[str, int]:
    return {name: number for place in places for member in place.members for name, number in member.get(NAMES, ())}


def _admits(place: Place, value: object, types: tuple[str, ...] | None = None) -> bool:
    """Whether a member is of one of those JSON types, by default the value's, or says nothing of its type."""
    for member in place.members:
        if labels := labels_of(member):
            if any(label == value and isinstance(label, bool) == isinstance(value, bool) for label in labels):
                return True
        elif "type" not in member or member["type"] in (_TYPES.get(type(value), ()) if types is None else types):
            return True
    return False


def exact_number(value: float, place: Place, path: Path, has_rivals: bool) -> Any:
    """A float in a form that keeps its digits, where its type does."""
    numbers, digits = place.of_type("number"), value.digits if isinstance(value, Number) else repr(value)
    if numbers and all(DECIMAL in member for member in numbers):
        is_rounded = not isinstance(value, Number) and len(Decimal(digits).as_tuple().digits) > _EXACT_DIGITS
        could_be_text = has_rivals or place.takes_any_text  # In quotes, it would be taken for that member.
        if is_rounded or (could_be_text and Decimal(digits) != Decimal(repr(value))):
            raise _Inexact(path, prompts.TOO_MANY_DIGITS)
        return value if could_be_text else digits
    if not numbers and place.of_type("integer") and value.is_integer():
        if (exact := Decimal(digits)) != exact.to_integral_value():
            raise Misfit(path, prompts.NOT_WHOLE)
        return int(exact) if value else 0
    return value


def _alike(value: object, names: dict[Any, Any]) -> list[Any]:
    """The values of the names that are the same as it but for their letter case."""
    text = (value.digits if isinstance(value, Number) else as_text(value)).casefold()
    return [*{label: None for name, label in names.items() if isinstance(name, str) and name.casefold() == text}]


def _readings(value: Any, place: Place) -> list[tuple[Fix, Any]]:
    """What a value that the type does not take may stand for."""
    labels = {label: label for label in [*place.labels, *_names(place)] if isinstance(label, str)}
    fix: Fix = "letter_case" if isinstance(value, str) else "number_for_text"
    readings: list[tuple[Fix, Any]] = [] if value is None else [(fix, label) for label in _alike(value, labels)]
    if isinstance(value, str):
        with suppress(ValueError):
            inner = decode_exactly(read_json(value)[0])
            readings += [("json_in_a_string", inner)] if _admits(place, inner) else []
    elif type(value) in (int, float, Number) and place.takes_any_text and not readings:
        readings.append(("number_for_text", value.digits if isinstance(value, Number) else repr(value)))
    return readings
