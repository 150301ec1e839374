"""Tool calls for a model that was not trained on them: it picks one through an output schema, and reads prose."""

from collections.abc import Sequence
from dataclasses import replace

from aiservice.core.jsontext import JsonObject, as_text, embedded_values, with_digits
from aiservice.core.messages import Message
from aiservice.core.model import OutputMode, Provider, Publish, Request, Schema
from aiservice.core.model_json import decode_exactly, read_json
from aiservice.core.reply import Reply
from aiservice.core.schemas import rewrite_schema

from . import prompts
from .history import in_prose, with_closing
from .tool_schemas import tool_schema
from .traits import Traits

_NONE = "(none)"  # Not a legal name, so no tool has it.


class SchemaTools:
    """A step is up to two requests: the choice, then the answer if no tool was chosen. So answers still stream."""

    def __init__(self, inner: Provider) -> None:
        self.name, self._inner = inner.name, inner
        self.address, self.tariff = f"{inner.address} with tools through a schema", inner.tariff
        self.has_batch_api = getattr(inner, "has_batch_api", False)

    def output_mode(self, schema: Schema, with_tools: bool) -> OutputMode:
        return self._inner.output_mode(schema, False)

    async def complete(self, request: Request, reply: Reply, publish: Publish) -> None:
        messages = in_prose(request.messages)
        spent = None
        if request.tools and request.settings.get("tool_choice") != "none":
            if await self._choose(request, messages, reply):
                return
            spent = reply.usage
            reply.forget()
        if request.messages[-1].role == "tool":
            messages = with_closing(messages, prompts.ANSWER)
        try:
            await self._inner.complete(replace(request, messages=messages, tools=()), reply, publish)
        finally:
            reply.usage = spent + reply.usage if spent and reply.usage else reply.usage or spent

    async def _choose(self, request: Request, messages: list[Message], reply: Reply) -> bool:
        """Whether the choice is the step's whole reply."""
        choice = request.settings.get("tool_choice") or "auto"
        tools = [tool for tool in request.tools if choice in ("auto", "required", tool.name)]
        listed = [
            prompts.TOOL.format(name=each.name, description=each.description, schema=as_text(each.json))
            for each in tools
        ]
        instruction = prompts.CHOOSE.format(tools="\n".join(listed))
        if choice == "auto":
            instruction += prompts.OR_NONE.format(none=_NONE)
        asking = Request(self._inner, with_closing(messages, instruction), request.settings | {"stop": None})
        asking.given_media, asking.step, asking.in_batch = request.given_media, request.step, request.in_batch
        schema = _choice_schema(tools, optional=choice == "auto")
        if self.output_mode(schema, False) == "native":
            asking.output = schema
        private = Reply(reply.origin)
        await self._inner.complete(asking, private, _publish_nothing)
        text = private.close().text
        reply.usage, reply.raw = private.usage, private.raw
        if private.finish_reason != "stop":
            reply.finish_reason, reply.refusal = private.finish_reason, private.refusal
            return True
        call = _chosen(text)
        # Small models ask again for the result that they were just given.
        if call is None or (choice == "auto" and call in _last_calls(request.messages)):
            return False
        reply.tool_call(0, name=call[0], arguments=with_digits(call[1]))
        return True


async def _publish_nothing() -> None:
    pass


def _choice_schema(tools: Sequence[Schema], optional: bool) -> Schema:
    definitions: JsonObject = {}
    choices = [_object(tool={"const": tool.name}, arguments=_hoisted(tool, definitions)) for tool in tools]
    if optional:
        choices.append(_object(tool={"const": _NONE}))
    root = choices[0] if len(choices) == 1 else {"anyOf": choices}
    return Schema("choice", "", root | {"$defs": definitions} if definitions else root)


def _object(**properties: JsonObject) -> JsonObject:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _hoisted(tool: Schema, definitions: JsonObject) -> JsonObject:
    """A tool's schema, with its definitions moved to the shared root under names of their own."""

    def rename(node: JsonObject) -> JsonObject:
        if "$ref" in node:
            node["$ref"] = node["$ref"].replace("#/$defs/", f"#/$defs/{tool.name}-")
        return node

    schema = rewrite_schema(tool_schema(tool, Traits()), rename)
    definitions |= {f"{tool.name}-{name}": each for name, each in schema.pop("$defs", {}).items()}
    return schema


def _chosen(text: str) -> tuple[str, object] | None:
    try:
        chosen = decode_exactly(read_json(text[slice(*next(embedded_values(text), (0, 0)))])[0])
    except ValueError:
        return None
    if not isinstance(chosen, dict) or chosen.get("tool") in (None, "none", _NONE):
        return None
    return str(chosen["tool"]), chosen.get("arguments", {})


def _last_calls(messages: Sequence[Message]) -> list[tuple[str, object]]:
    """The calls of the round that has just ended."""
    last = next((message for message in reversed(messages) if message.role != "tool"), None)
    return [(call.name, call.arguments) for call in last.tool_calls] if last else []
