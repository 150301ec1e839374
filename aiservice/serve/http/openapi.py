"""The OpenAPI document."""

from typing import Any, get_args

from pydantic import PydanticUserError, TypeAdapter

from aiservice.core.errors import DefinitionError
from aiservice.core.jsontext import JsonObject, decode, encode
from aiservice.core.pauses import PauseRequest
from aiservice.schema.shapes import object_type
from aiservice.serve.access import Binding
from aiservice.serve.endpoints import ServedCallable
from aiservice.serve.http import bodies
from aiservice.serve.http.bodies import AgUiBody, AnswersBody, CompletionsBody, RunBody, UiMessagesBody
from aiservice.serve.redaction import Read
from aiservice.service.remote import OwnedRun

READINGS = (*get_args(Read), "json")
RESULT_TYPE = "application/vnd.aiservice.result+json"
"""Of `?read=json`. With a type of its own, the document can say that plain JSON is always the bare value."""

_RESULT = {RESULT_TYPE: {"schema": {"type": "object", "required": ["usage"]}}}
_STREAM = {"text/event-stream": {"schema": {"type": "object", "properties": {"data": {"type": "string"}}}}}
_READ = {
    "name": "read",
    "in": "query",
    "description": "Stream all events, the answer's pieces or just the end. With json, send the result as one object.",
    "schema": {"enum": READINGS},
}
_CONVERSATIONS = {
    "list": ("A page of the caller's conversations, last written first.", bodies.Page),
    "read": ("A conversation with its turns.", bodies.ReadBody),
    "rename": ("Give a conversation a title.", bodies.RenameBody),
    "rewind": ("Take a turn and all later ones out.", bodies.RewindBody),
    "fork": ("Copy a conversation, or its start, to a new one.", bodies.ForkBody),
    "delete": ("Delete a conversation with its runs.", bodies.ConversationBody),
}
_ERROR = object_type({"type": str, "message": str, "status": int}, "ignore")
_PAUSED = object_type({"run_id": str, "requests": list[PauseRequest]}, "ignore")


def openapi(binding: Binding, injected: frozenset[str]) -> JsonObject:
    document, endpoints = _Document(), binding.endpoints.values()
    for each in endpoints:
        document.run(f"/{each.name}", each.description, each.schema_without(injected), _returns(each))
        document.add(
            f"/runs/start/{each.name}",
            "Start it in the background.",
            each.schema_without(injected),
            _schema(RunBody),
            status="202",
        )
        if each.is_chat:
            document.add(f"/ag-ui/{each.name}", "Talk to it in AG-UI.", _schema(AgUiBody))
            document.add(f"/ai-sdk/{each.name}", "Talk to it as the AI SDK's useChat does.", _schema(UiMessagesBody))
    document.run("/runs/resume", "Answer a run's requests, and go on with it.", _schema(AnswersBody), {})
    document.add("/runs/waiting", "The runs that wait for the caller.", None, _schema(list[OwnedRun]))
    document.add("/runs/forget", "Delete one of the caller's runs.", _schema(RunBody), {})
    document.add("/runs/list", "A page of the caller's runs, last written first.", _schema(bodies.RunsPage), {})
    follow = document.add("/runs/follow", "The events of a started or recorded run.", _schema(bodies.FollowBody))
    follow["responses"]["204"] = {"description": "The run has ended, and has no later event."}
    document.add("/runs/cancel", "Stop a started run.", _schema(RunBody), {})
    document.add("/runs/feedback", "Say how good a run was.", _schema(bodies.FeedbackBody), {})
    for name, (about, body) in (
        _CONVERSATIONS.items() if any(each.plan and each.plan.memory for each in endpoints) else ()
    ):
        document.add(f"/conversations/{name}", about, _schema(body), {})
    document.add("/v1/models", "The methods that are models to OpenAI's clients.", None, {})
    if models := [each.name for each in endpoints if each.is_chat]:
        completions = _schema(CompletionsBody)
        completions["properties"]["model"]["enum"] = models
        document.add("/v1/chat/completions", "Talk to one of them.", completions, {}, streams=True)
    document.add("/health", "Whether the app is up.", None, {})["security"] = []
    return {
        "openapi": "3.1.0",
        "info": {"title": title_of(binding), "version": "1"},
        "paths": document.paths,
        "components": {"schemas": document.schemas, "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
        "security": [{"key": []}],
    }


def title_of(binding: Binding) -> str:
    names = [each.runnable.storage.name.removeprefix("tool ") for each in binding.endpoints.values()]
    return ", ".join(dict.fromkeys(names))


class _Document:
    def __init__(self) -> None:
        self.paths: JsonObject = {}
        self.schemas: JsonObject = {}
        self._failure = {
            "description": "A failure.",
            "content": self._content(_schema(object_type({"error": _ERROR}, "ignore"))),
        }
        self._paused = {"description": "The run waits for answers.", "content": self._content(_schema(_PAUSED))}

    def add(
        self,
        path: str,
        about: str,
        body: JsonObject | None,
        answer: JsonObject | None = None,
        streams: bool = False,
        status: str = "200",
    ) -> JsonObject:
        content = _STREAM if answer is None else self._content(answer) | (_STREAM if streams else {})
        responses = {status: {"description": "The answer.", "content": content}, "default": self._failure}
        operation = {"operationId": path[1:].replace("/", "."), "description": about, "responses": responses}
        operation |= {"requestBody": {"required": True, "content": self._content(body)}} if body else {}
        self.paths.setdefault(path, {})["post" if body else "get"] = operation
        return operation

    def run(self, path: str, about: str, body: JsonObject, answer: JsonObject) -> None:
        operation = self.add(path, about, body, answer, streams=True)
        operation["parameters"], operation["responses"]["202"] = [_READ], self._paused
        operation["responses"]["200"]["content"] |= _RESULT

    def _content(self, schema: JsonObject) -> JsonObject:
        """Its definitions become the document's, under other names if those are taken by other types."""
        prefix = ""
        while True:
            moved = decode(encode(schema).replace(b'"#/$defs/', b'"#/components/schemas/' + prefix.encode()))
            own = {prefix + name: each for name, each in moved.pop("$defs", {}).items()}
            if all(self.schemas.get(name, each) == each for name, each in own.items()):
                self.schemas |= own
                return {"application/json": {"schema": moved}}
            prefix += "_"


def _schema(hint: Any) -> JsonObject:
    return TypeAdapter(hint).json_schema()


def _returns(endpoint: ServedCallable) -> JsonObject:
    try:
        return endpoint.adapters[0].json_schema(mode="serialization")
    except PydanticUserError:
        raise DefinitionError(
            f"{endpoint.runnable.where} returns what cannot be sent as JSON. Change its type, or leave it out."
        ) from None
