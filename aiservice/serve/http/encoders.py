"""A run as the response of a route of the user's own."""

from collections.abc import Collection
from typing import Any

from starlette.responses import Response

from aiservice.core.errors import DefinitionError
from aiservice.runtime.call import new_id
from aiservice.runtime.chunks import TextChunks
from aiservice.runtime.runlog.attached import AttachedRun
from aiservice.runtime.stream import Run
from aiservice.serve.callers import Caller
from aiservice.serve.endpoints import AnswerForm
from aiservice.serve.http.streaming import EventStream, Translation
from aiservice.serve.http.translations import AgUi, UiMessages
from aiservice.serve.redaction import Detail, RedactedRun, details
from aiservice.serve.replies import ChatReply


def ai_sdk_response(run: Run[Any], *, reveal: Collection[Detail] | str = (), message_id: str | None = None) -> Response:
    """What `stream` or `attach` gave, as the AI SDK's UI message stream. It shows what `asgi_app` would.

    A client that leaves cancels a streamed run, and only detaches from an attached one.
    """
    return _response(run, reveal, UiMessages(message_id))


def ag_ui_response(
    run: Run[Any], *, reveal: Collection[Detail] | str = (), thread_id: str = "", run_id: str = ""
) -> Response:
    """The same as AG-UI's events. Pass the `threadId` and the `runId` of the client's request."""
    return _response(run, reveal, AgUi(thread_id or new_id(), run_id or getattr(run, "run_id", "")))


def _response(run: Run[Any], reveal: Collection[Detail] | str, translation: Translation) -> Response:
    if isinstance(run, AttachedRun):
        form = AnswerForm(run.runnable.name, run.runnable, run.runnable.answers_in_text)
    elif isinstance(run, Run):
        call = run.call
        form = AnswerForm(
            call.name, call.runnable, call.runnable.answers_in_text if call.runnable else call.chunks is TextChunks
        )
    else:
        raise DefinitionError(
            f"A response is made of what stream() or attach() returned, not of a {type(run).__name__}."
        )
    reply = ChatReply(None, RedactedRun(form, run, Caller(""), details(reveal)), can_ask=False)
    return EventStream(reply.feed, reply.batches(), translation)
