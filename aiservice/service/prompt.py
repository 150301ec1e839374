"""How a method's arguments become its system and user messages."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, get_args

from aiservice.core.errors import DefinitionError, did_you_mean
from aiservice.core.media import Audio, File, Image, Media, media_in, media_within
from aiservice.core.messages import Message
from aiservice.core.model import Schema
from aiservice.runtime.context import RunContext
from aiservice.runtime.values import Withheld
from aiservice.schema.markers import UserMessage
from aiservice.schema.signatures import Signature, read_signature, without_marks
from aiservice.service.decorators import SystemMessage
from aiservice.service.files import read_text
from aiservice.templates import SHOWN_MEDIA, Template, parts_of
from aiservice.tools.callback import call_back


class Prompt:
    """A method's templates, checked against its parameters. `used_elsewhere` are those that need not be sent."""

    def __init__(
        self,
        signature: Signature,
        marks: Mapping[str, Any],
        fallback_system: SystemMessage | Path | None,
        docstring: str | None,
        used_elsewhere: Collection[str],
    ) -> None:
        where, parameters = signature.where, signature.parameters
        self._where = where
        system = marks.get("system_message", fallback_system)
        self._system = None if callable(system) else _template(system, where)
        self.system_function = SystemFunction(system, signature) if callable(system) else None
        self._user = _template(marks.get("user_message"), where)
        decorated = marks.keys() & {"system_message", "user_message"}
        self.instruction = "" if decorated else inspect.cleandoc(docstring or "")
        self.texts: list[object] = [system if callable(system) else self._system, self._user, self.instruction]

        templates = [each for each in (self._system, self._user) if each]
        for template in templates:
            template.check([*parameters, "tools"], where)
        read = {name for template in templates for name in template.names}
        self.in_system = frozenset((self.system_function or self._system or Template("", where)).names)
        self.shows_tools = "tools" in read and "tools" not in parameters

        annotated = signature.marked(UserMessage)
        if len(annotated) > 1 or (annotated and self._user and annotated[0] not in read):
            raise DefinitionError(
                f"{where} has two user messages. Keep one @user_message or one UserMessage parameter."
            )
        media = [name for name, each in parameters.items() if _is_media(each.annotation)]
        unused = [
            name for name in parameters if name not in {*read, *self.in_system, *used_elsewhere, *annotated, *media}
        ]
        if unused and (self._user or annotated):
            raise DefinitionError(
                f"{where}: nothing uses the parameter {unused[0]!r}. "
                f"Put {{{{ {unused[0]} }}}} in a template, mark it Injected[...], or remove it."
            )
        self._sent = annotated or unused
        self.in_user = {*self._sent, *(self._user.names if self._user else ())} & parameters.keys()
        # Whatever shows an argument to the model attaches the media that it holds.
        self._attached = [
            name
            for name in parameters
            if name in read or name in self._sent or (name in media and name not in signature.injected)
        ]
        before_text = [*parameters][: [*parameters].index(self._sent[0])] if self._sent and not self._user else []
        self._leading = {*before_text}
        if not (self._user or self._sent):
            if not (self.instruction or media):
                raise DefinitionError(
                    f"{where} has nothing to send as the user message. "
                    "Add @user_message(...), a docstring, or a parameter for it: Annotated[str, UserMessage]."
                )
            self.instruction, self._request = "", self.instruction

    def render(self, arguments: Mapping[str, Any], tools: Sequence[Schema] = ()) -> tuple[list[Message], Message]:
        """The system message, if there is one, and the user message."""
        if self.shows_tools:
            shown = [{"name": each.name, "description": each.description, "parameters": each.json} for each in tools]
            arguments = {**arguments, "tools": shown}
        shown_media: list[Image | Audio | File] = []
        token = SHOWN_MEDIA.set(shown_media)
        try:
            system = self._system.render(arguments) if self._system else ""
            if self.instruction:
                system = f"{system}\n\n{self.instruction}" if system else self.instruction
            if any(isinstance(arguments[name], Withheld) for name in self.in_user):  # The journal has the message.
                return [Message.system(system)] if system else [], Message.user()
            text = self._user_text(arguments, shown_media)
        finally:
            SHOWN_MEDIA.reset(token)
        leading: list[Image | Audio | File] = []
        rest: list[Image | Audio | File] = []
        for name in self._attached:
            media = media_in(arguments[name])
            if shown_media:  # Of those that lie deeper, only the ones that the text refers to.
                held = {*map(id, media_within(arguments[name]))} - {*map(id, media)}
                media += {id(each): each for each in shown_media if id(each) in held}.values()
            (leading if name in self._leading else rest).extend(media)
        user = Message.user(*leading, *([text] if text or not (leading or rest) else []), *rest)
        return [Message.system(system)] if system else [], user

    def _user_text(self, arguments: Mapping[str, Any], shown: list[Image | Audio | File]) -> str:
        if self._user:
            return self._user.render(arguments)
        if len(self._sent) == 1:
            return self._text_of(self._sent[0], arguments, shown)
        return "\n".join(f"{name}: {self._text_of(name, arguments, shown)}" for name in self._sent) or self._request

    def _text_of(self, name: str, arguments: Mapping[str, Any], shown: list[Image | Audio | File]) -> str:
        try:
            text, media = parts_of(arguments[name])
        except ValueError as error:
            raise DefinitionError(
                f"{self._where}: the argument {name!r} cannot be sent as text or JSON ({error}). "
                "Pass plain data, or mark the parameter Injected[...] if it is not for the model."
            ) from None
        shown += media
        return text


class SystemFunction:
    """A system message that users' code writes from the arguments that it names. Its text is no template."""

    def __init__(self, function: Callable[..., Any], method: Signature) -> None:
        self._function, self._where = function, f"{method.where}: its system message's function"
        self._signature, self.names = read_signature(function, self._where), list[str]()
        for name, parameter in self._signature.parameters.items():
            if name in method.parameters:
                self.names.append(name)
            elif parameter.default is parameter.empty:
                raise DefinitionError(
                    f"{self._where} takes {name!r}, which is not a parameter. {did_you_mean(name, method.parameters)}"
                )

    async def before(self, system: list[Message], run: RunContext) -> list[Message]:
        """Its text, and after that what the system message already has."""
        args, kwargs = self._signature.arrange({name: run.call.arguments[name] for name in self.names})
        text = await call_back(run, partial(self._function, *args, **kwargs))
        if not isinstance(text, str):
            raise DefinitionError(f'{self._where} returned {type(text).__name__}. Return text, or "" for none.')
        return [Message.system("\n\n".join([text, *(each.text for each in system)]))] if text else system


def _is_media(hint: Any) -> bool:
    """Whether it admits nothing but media, as `Image | None` and `list[File]` do."""
    if isinstance(hint := without_marks(hint), type) and not get_args(hint):
        return issubclass(hint, Media)
    members = [each for each in get_args(hint) if each not in (type(None), ...)]
    return bool(members) and all(map(_is_media, members))


def _template(source: str | Path | None, where: str) -> Template | None:
    if isinstance(source, Path):
        path, source = source, read_text(source, where, f"the template {source}")
        if not source.strip():
            raise DefinitionError(f"{where}: the template {path} is blank. Write the prompt in it, or name another.")
    return None if source is None else Template(source, where)
