"""Long numbers from a program or a file. Pydantic reads a bare JSON number through a float, even for a `Decimal`."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import lru_cache
from typing import Any

from pydantic import PydanticUserError, TypeAdapter

from aiservice.core.jsontext import JsonObject, Number, encode, has_lost_digits
from aiservice.schema.guide import DECIMAL, Guide, GuideGenerator, Place
from aiservice.schema.mending import Path, exact_number


def with_exact_decimals(text: str, data: Any, adapter: TypeAdapter[Any]) -> str:
    """The JSON text of `data`, with quotes around each `Decimal` that a float would round.

    Raises `ValueError` where quotes would make it another member of a union.
    """
    if not has_lost_digits(data):
        return text
    guide = _guide_of(adapter)

    def quoted(value: Any, nodes: Iterable[object], path: Path) -> Any:
        members = [member for node in nodes if isinstance(node, dict) for member in guide.place(node).members]
        if isinstance(value, dict):
            return {key: quoted(item, _fields(members, key), (*path, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [quoted(item, _items(members, at), (*path, at)) for at, item in enumerate(value)]
        if _is_rounded(value) and any(DECIMAL in member for member in members):
            return exact_number(value, Place(members), path, has_rivals=False)
        return value

    return encode(quoted(data, [guide.root], ())).decode()


def _is_rounded(value: object) -> bool:
    return isinstance(value, Number) and Decimal(value.digits) != Decimal(repr(value))


def _fields(members: list[JsonObject], key: str) -> Iterator[object]:
    for member in members:
        yield member.get("properties", {}).get(key, member.get("additionalProperties"))
        yield from member.get("patternProperties", {}).values()


def _items(members: list[JsonObject], at: int) -> Iterator[object]:
    for member in members:
        first = member.get("prefixItems", ())
        yield first[at] if at < len(first) else member.get("items")


@lru_cache(256)
def _guide_of(adapter: TypeAdapter[Any]) -> Guide:
    try:
        return Guide(adapter.json_schema(schema_generator=GuideGenerator))
    except PydanticUserError:  # A bulk job may take a type that has no schema.
        return Guide({})
