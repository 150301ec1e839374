"""Prompt templates: Jinja in a sandbox, loaded only for a text that uses its syntax."""

import re
from collections.abc import Callable, Collection, Mapping
from contextvars import ContextVar
from datetime import date, datetime
from enum import Enum
from functools import cache
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, to_json

from aiservice.core.errors import DefinitionError, did_you_mean
from aiservice.core.media import Audio, File, Image, media_in, media_within, text_and_media

if TYPE_CHECKING:
    import jinja2

BUILT_IN: dict[str, Callable[[], object]] = {
    "current_date": date.today,
    "current_time": lambda: datetime.now().time().replace(microsecond=0),
    "range": lambda: range,
}
SHOWN_MEDIA: ContextVar[list[Image | Audio | File] | None] = ContextVar("aiservice.shown_media", default=None)
"""Takes the media that a template shows, for the message that they are attached to."""


class Template:
    """A text with variables. `where` is how its errors name it."""

    def __init__(self, source: str, where: str, environment: "jinja2.Environment | None" = None) -> None:
        self.source, self._where = source, where
        self._compiled: jinja2.Template | None = None
        self.names: frozenset[str] = frozenset()
        """The variables that it reads."""
        if any(mark in source for mark in ("{{", "{%", "{#")):
            self._compile(environment or _environment())

    @property
    def is_plain(self) -> bool:
        return self._compiled is None

    def _compile(self, environment: "jinja2.Environment") -> None:
        from jinja2 import TemplateSyntaxError, meta

        try:
            tree = environment.parse(self.source)
            self.names = frozenset(meta.find_undeclared_variables(tree))
            self._compiled = environment.from_string(tree)
        except TemplateSyntaxError as error:
            raise DefinitionError(
                f"{self._where}: line {error.lineno} of the template is not valid Jinja: {error.message} "
                "Put literal braces inside {% raw %}...{% endraw %}."
            ) from None

    def check(self, known: Collection[str], where: str) -> None:
        if name := min(self.names - {*known, *BUILT_IN}, default=None):
            advice = did_you_mean(name, [*known, *BUILT_IN])
            raise DefinitionError(f"{where}: the template uses {name!r}, which is not a parameter. {advice}")

    def render(self, values: Mapping[str, Any]) -> str:
        if self._compiled is None:
            return self.source
        from jinja2 import TemplateError

        built_in = {name: read() for name, read in BUILT_IN.items() if name in self.names}
        try:
            return self._compiled.render({**built_in, **values})
        except (TemplateError, PydanticSerializationError) as error:
            raise DefinitionError(f"{self._where}: the template cannot be filled: {error}") from None


def literal(text: str) -> str:
    """The source of a template that gives just this text."""
    return re.sub(r"\{(?=[{%#])", "{{ '{' }}", text)


@cache
def _environment() -> "jinja2.Environment":
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    return sandbox(ImmutableSandboxedEnvironment)


def sandbox(kind: "type[jinja2.Environment]") -> "jinja2.Environment":
    from jinja2 import StrictUndefined

    environment = kind(undefined=StrictUndefined, keep_trailing_newline=True, finalize=_show)
    # Jinja's own filter escapes for HTML, which only garbles a prompt.
    environment.filters["tojson"] = _to_json
    # Jinja hides its globals from the list of a template's names, where a parameter `namespace` must show.
    environment.globals.clear()
    return environment


def _to_json(value: object, indent: int | None = None) -> str:
    if any(media_within(value)):
        return str(_show(value))
    return to_json(value, indent=indent).decode()


def parts_of(value: object) -> tuple[str, list[Image | Audio | File]]:
    """What a model is shown of an argument or a tool's result: its text or JSON, and the media beside that."""
    if not media_in(value):
        return text_and_media(value)
    items = value if isinstance(value, list | tuple) else [value]
    parts = [(None, [item]) if isinstance(item, Image | Audio | File) else text_and_media(item) for item in items]
    return "\n".join(text for text, _ in parts if text is not None), [each for _, media in parts for each in media]


def _show(value: object) -> object:
    """Structured values appear as JSON, not as Python's repr."""
    if not (isinstance(value, dict | list | tuple | set | BaseModel | Enum) or hasattr(value, "__dataclass_fields__")):
        return value
    text, media = parts_of(value)
    if (shown := SHOWN_MEDIA.get()) is not None:
        shown += media
    if listed := media_in(value):  # These are attached to the message; the text only refers to them.
        return f"{text}\n" * bool(text) + ", ".join(f"[{each.name or each.kind}]" for each in listed)
    return text
