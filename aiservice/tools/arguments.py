"""A tool's parameters: the schema that the model sees, and the check of what it sends."""

import inspect
from collections.abc import Collection, Mapping
from functools import cached_property, partial
from typing import Annotated, Any, NotRequired

from pydantic import Field, ValidationError
from pydantic.fields import FieldInfo

from aiservice.core.errors import DefinitionError
from aiservice.core.events import Fix
from aiservice.core.jsontext import JsonObject, encode
from aiservice.schema.decimals import with_exact_decimals
from aiservice.schema.markers import P
from aiservice.schema.reader import Reader
from aiservice.schema.shapes import explain, has_validators, object_type, shape_of
from aiservice.schema.signatures import EMPTY, Signature, marks


class _ProgramReader:
    """For a caller that is no model: Pydantic's own schema and rules, and no repairs."""

    def __init__(self, hint: Any, what: str) -> None:
        self._adapter, self.schema = shape_of(hint, what)
        self.calls_users = has_validators(self._adapter)

    def read(self, text: str, fixes: list[Fix], data: Any) -> Any:
        try:
            return self._adapter.validate_json(with_exact_decimals(text, data, self._adapter))
        except ValidationError as error:
            raise ValueError(explain(error)) from None


class Arguments:
    """The parameters of a signature that a model, or else a remote caller, may set."""

    def __init__(
        self, signature: Signature, hidden: Collection[str], descriptions: Mapping[str, str], by_model: bool = True
    ) -> None:
        self._hidden, reader_of = hidden, Reader if by_model else _ProgramReader
        self._plain = partial(Arguments, signature, hidden, descriptions, by_model=False)
        self._python_names = signature.parameters.keys()
        self._rest: Reader | _ProgramReader | None = None
        fields: dict[str, Any] = {}
        for name, parameter in signature.parameters.items():
            if parameter.kind is parameter.VAR_POSITIONAL:
                raise DefinitionError(f"{signature.where}: a model cannot fill *{name}. Take a list instead.")
            if parameter.kind is parameter.VAR_KEYWORD:
                self._rest = reader_of(dict[str, _type_of(parameter)], f"{signature.where}: **{name}")  # type: ignore[misc]
            elif name not in hidden:
                fields[name] = _field(parameter, descriptions.get(name))
        try:
            self._reader = reader = reader_of(object_type(fields, "forbid"), f"{signature.where}: its parameters")
        except DefinitionError:
            for name, hint in fields.items():  # Find the one to name.
                shape_of(object_type({name: hint}, "forbid"), f"{signature.where}: the parameter {name!r}")
            raise
        self.schema, self.calls_users = reader.schema, reader.calls_users
        self._lone = _lone_class(reader) if isinstance(reader, Reader) and not self._rest else None
        if self._rest:
            self.schema["additionalProperties"] = self._rest.schema["additionalProperties"]
            if "$defs" in self._rest.schema:
                self.schema["$defs"] = self.schema.get("$defs", {}) | self._rest.schema["$defs"]

    @cached_property
    def plain(self) -> "Arguments":
        """As Pydantic alone describes and reads them, which is how a run of format 1 did."""
        return self._plain()

    def validate(self, sent: JsonObject, fixes: list[Fix] | None = None) -> dict[str, Any]:
        """Python values by parameter name. Raises `ValueError` with lines for the model."""
        advertised, fixes = self.schema["properties"], [] if fixes is None else fixes
        if self._lone and sent and self._lone[0] not in sent and sent.keys() <= self._lone[1]:
            sent = {self._lone[0]: sent}
            fixes.append("unnested_fields")
        sent = {name: value for name, value in sent.items() if name in advertised or name not in self._hidden}
        rest = {name: sent.pop(name) for name in list(sent) if name not in advertised} if self._rest else {}
        if name := min(rest.keys() & self._python_names, default=None):
            raise ValueError(f"- {name}: not an argument of this tool")
        values: dict[str, Any] = self._reader.read(encode(sent).decode(), fixes, sent)
        return values | self._rest.read(encode(rest).decode(), fixes, rest) if self._rest else values


def _lone_class(reader: Reader) -> tuple[str, set[str]] | None:
    """The name of the only parameter and those of its fields, if it is of one class."""
    match [*reader.guide.root["properties"].items()]:
        case [(name, node)] if len(classes := reader.guide.place(node).classes) == 1:
            return name, {*classes[0]["properties"]}
    return None


def _type_of(parameter: inspect.Parameter) -> Any:
    return Any if parameter.annotation is EMPTY else parameter.annotation


def _field(parameter: inspect.Parameter, documented: str | None) -> Any:
    hint, default = _type_of(parameter), parameter.default
    if isinstance(default, FieldInfo):
        hint, default = Annotated[hint, default], EMPTY
    described = [mark.description for mark in marks(hint) if isinstance(mark, P | FieldInfo) and mark.description]
    if description := described[-1] if described else documented:
        hint = Annotated[hint, Field(description=description)]
    if default is EMPTY:
        return hint
    # Python applies the default itself; Pydantic would copy it. It is only shown.
    if isinstance(default, str | int | float):
        hint = Annotated[hint, Field(json_schema_extra={"default": default})]
    return NotRequired[hint]
