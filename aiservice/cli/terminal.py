"""A run as a terminal shows it. Only results go to standard output."""

import re
import sys
from contextlib import ExitStack, redirect_stdout
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from aiservice.core import events as e
from aiservice.core.errors import Paused, ResumeError
from aiservice.core.jsontext import JsonObject, as_text
from aiservice.core.pauses import Deny, PauseRequest
from aiservice.core.result import Result
from aiservice.runtime.call import Call
from aiservice.runtime.chunks import ChunkEvent
from aiservice.runtime.stream import Run
from aiservice.runtime.sync.channel import run_sync
from aiservice.serve.access import Binding
from aiservice.serve.callers import Caller
from aiservice.serve.chats import typed_answer
from aiservice.serve.endpoints import ServedCallable
from aiservice.serve.redaction import emit_chunks
from aiservice.stores import InProcessStore

if TYPE_CHECKING:
    from rich.console import Console

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LONGEST_NOTE = 200
_WAITING = 3


def harmless(text: str) -> str:
    """A model's text must not move the cursor, or it could paint over what a person is asked to approve."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def shown_request(request: PauseRequest) -> str:
    return harmless(request.question or f"Approve {request.tool}({request.written or as_text(request.arguments)})?")


class Terminal(ExitStack):
    """Within it, what the user's code prints goes to standard error."""

    def __init__(self, binding: Binding, caller: Caller) -> None:
        super().__init__()
        self._binding, self._caller, self._out = binding, caller, sys.stdout
        self._open_line = False

    @cached_property
    def _notes(self) -> "Console":
        from rich.console import Console  # Slow to import, and a plain answer needs none.

        return Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def __enter__(self) -> Self:
        self.enter_context(redirect_stdout(sys.stderr))
        return self

    def write(self, text: str) -> None:
        self._out.write(harmless(text) if self._out.isatty() else text)
        self._out.flush()
        self._open_line = not text.endswith("\n") if text else self._open_line

    def end_line(self) -> None:
        self.write("\n" if self._open_line else "")

    def note(self, text: str, style: str = "dim", end: str = "\n") -> None:
        self.end_line()
        self._notes.print(harmless(text), style=style, end=end)

    def ask(self, prompt: str) -> str:
        """Raises `EOFError` at the end of the input."""
        self.note(prompt, "bold cyan", end=" ")
        return input()

    def finish(self, endpoint: ServedCallable, call: Call[Any], streams: bool, asks: bool) -> None:
        """Run it to its end. Raises `Paused` if it waits, and nobody is there to ask."""
        run_id = None
        while True:
            try:
                return self._show(endpoint, call, streams)
            except ResumeError as misfit:
                if run_id is None:
                    raise
                self.note(str(misfit), "red")
                call, run_id = self.resumed(run_id, {}), None  # It asks again.
            except Paused as paused:
                if not asks:
                    raise
                try:
                    call = self.resumed(
                        run_id := paused.run_id, {each.id: self._answer(each) for each in paused.requests}
                    )
                except EOFError:
                    raise paused from None

    def leave_waiting(self, endpoint: ServedCallable, target: str, paused: Paused) -> int:
        """Returns the exit status."""
        for request in paused.requests:
            self.note(f"{request.id}  {shown_request(request)}", "yellow")
        if isinstance(endpoint.runnable.storage.store, InProcessStore):
            self.note("The run ends here, unanswered. To answer one later, give the target a store=.", "yellow")
        else:
            self.note(f"The run {paused.run_id} waits. Answer it with: aiservice runs {target}", "yellow")
        return _WAITING

    def resumed(self, run_id: str, answers: JsonObject) -> Call[Any]:
        call = run_sync(lambda _: self._binding.resume(self._caller, run_id, answers)).call
        assert call is not None
        return call

    def _answer(self, request: PauseRequest) -> Any:
        if request.question is not None:
            return typed_answer(self.ask(shown_request(request)), request)
        said = self.ask(f"{shown_request(request)} [y, or why not]").strip()
        return said.lower() in ("y", "yes") or Deny("" if said.lower() in ("n", "no") else said)

    def _show(self, endpoint: ServedCallable, call: Call[Any], streams: bool) -> None:
        is_live = streams and endpoint.answers_in_text and not endpoint.narrates
        said, path = False, endpoint.own_path(call) if is_live else None
        call.on_chunks = emit_chunks if streams and endpoint.plan is None else None
        with Run(call) as run:
            for event in run:
                match event:
                    case e.TextDelta(text) | ChunkEvent(str(text)) if event.path == path or type(event) is ChunkEvent:
                        self.write(text)
                        said = True
                    case e.ThinkingEnd(text) | e.Narration(text):
                        self.note(text.strip(), "dim italic")
                    case e.ToolStart(tool):
                        self.note(f"-> {tool.name}({as_text(tool.arguments)})"[:_LONGEST_NOTE])
                    case e.ToolResult():
                        self.note(f"<- {event.text}"[:_LONGEST_NOTE], "red" if event.is_error else "dim")
                    case e.NodeStart(node):
                        self.note(f"-> {node}")
            result: Result[Any] = run.result()
        self.write("" if said else as_text(endpoint.as_json(result.value)) or "\n")
        self.end_line()
        for hit in result.citations:
            self.note(f"Source: {hit.title or hit.url}")
