"""One run of a team. It stands where a single agent has its tool loop, and is what protocols' nodes work with."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

from aiservice.agents import prompts
from aiservice.agents.teams.members import Member, Roster
from aiservice.agents.teams.teamwork import Teamwork, recorded
from aiservice.chat.intercepted import intercepted
from aiservice.chat.interceptors.guardrails import InputGuard, OutputGuard
from aiservice.chat.loop import Loop
from aiservice.chat.model import ChatModel, resolve_model
from aiservice.chat.step import show
from aiservice.core.errors import GuardrailError, LimitError, OutputError, Reprompt
from aiservice.core.jsontext import as_text
from aiservice.core.media import Audio, File, Image
from aiservice.core.messages import Message
from aiservice.core.model import ModelReply
from aiservice.core.result import Result, Span
from aiservice.flow import Flow
from aiservice.memory.prompts import STEPS_LEFT_OUT, UNFINISHED
from aiservice.memory.windows import Turns
from aiservice.output.typed import Output, TypedOutput
from aiservice.runtime.call import Call
from aiservice.runtime.chunks import OutputChunks
from aiservice.runtime.context import RunContext
from aiservice.runtime.current import current_run
from aiservice.runtime.execute import execute
from aiservice.runtime.frames import Visibility
from aiservice.runtime.journal.records import VALUE_STEP
from aiservice.runtime.journal.steps import DurableStep
from aiservice.service.turn import MethodPlan
from aiservice.tools.toolbox import RunTools

SUPERVISOR = "supervisor"


class TeamConfig(NamedTuple):
    """What is the same for each run of a team."""

    roster: Roster
    max_turns: int
    window: int | None
    streams: bool


class TeamRun:
    """One call of a team. A protocol's nodes find it with `TeamRun.current()`, and use its `turn` and `consult`."""

    tools_ran = False

    def __init__(self, flow: Flow, team: TeamConfig, plan: MethodPlan, run: RunContext, run_tools: RunTools) -> None:
        self.roster, self.max_turns, self._team = team.roster, team.max_turns, team
        self._flow, self._plan, self._run, self._run_tools = flow, plan, run, run_tools
        self._guard = next((each for each in run.interceptors if isinstance(each, OutputGuard)), None)
        self._media: Sequence[Image | Audio | File] = ()
        self._streamed: str | None = None
        """The last text that its reader has been given as it was written."""
        run.notes[TeamRun] = self

    @staticmethod
    def current() -> "TeamRun":
        """The run of the team whose node is calling."""
        team_run: TeamRun = current_run().notes[TeamRun]
        return team_run

    async def answer(self, system: list[Message], history: Turns, running: Sequence[Message]) -> Any:
        """Run the protocol's flow, and make its end the team's answer. The team calls this, and no protocol does."""
        run, config, sent = self._run, self._plan.config, list(running)
        run.pass_options_on()
        if config.retrieval:
            await config.retrieval.add_to(sent, run, history, self._model)
        self._media = sent[-1].media
        request = await self._request(system, history, sent[-1].text)
        try:
            value, text = await self._guarded_answer(request)
        except BaseException:
            if tools := dict.fromkeys(_tools_in(run.span)):  # Later turns must know, or they would run them again.
                self.tools_ran = True
                run.transcript.messages.append(
                    Message.assistant(STEPS_LEFT_OUT.format(tools=", ".join(tools)) + UNFINISHED)
                )
            raise
        own = list(run.transcript.messages)
        run.adopt_nested_results()
        if self._streamed == text:
            run.events.chunks = None
        run.transcript.message, run.transcript.finish_reason = (
            show(run, ModelReply(Message.assistant(text)), "answer").message,
            "stop",
        )
        run.transcript.messages[:] = [*own, run.transcript.message]
        return value

    async def _guarded_answer(self, request: str) -> tuple[Any, str]:
        attempts = self._plan.config.output_retries + 1
        for _ in range(attempts):
            value, text = await self._attempt(request)
            try:
                return await self._guard.passed(self._run, text) if self._guard else (value, text)
            except Reprompt as objection:
                request = prompts.FIX.format(task=request, attempt=text, feedback=objection)
        raise GuardrailError(f"{self._run.call.name}: no answer passed in {attempts} attempts. Raise output_retries.")

    async def _attempt(self, request: str) -> tuple[Any, str]:
        try:
            return await self._typed(await self._work(request))
        except OutputError as error:
            if not (self._guard and (error.text or error.__cause__)):
                raise
            kind = type(error)
        raise kind(  # Out here, with no link to the error that quotes the reply.
            f"{self._run.call.name}: a reply within the team ended in {kind.__name__}. Its words are held back, as no "
            "output guardrail has passed them. To see them, give that member a listener."
        )

    async def _request(self, system: list[Message], history: Turns, text: str) -> str:
        """A step, as the date or the conversation may have changed by the time of a resume."""
        if (step := DurableStep(self._run, VALUE_STEP, "request")).record:
            return str(step.record.get("value"))
        turns = ["".join(f"{each.role}: {each.text}\n" for each in turn if each.text) for turn in history]
        self._run.quoted_turns, said = [*filter(None, turns)], "".join(turns).removesuffix("\n")
        instructions = "\n\n".join([*(each.text for each in system), *self._run_tools.instructions])
        notes = "\n\n".join(self._run_tools.notes)
        if instructions or said or notes:
            titles = prompts.INSTRUCTIONS, prompts.CONVERSATION, prompts.INSTRUCTIONS, prompts.REQUEST
            parts = zip(titles, (instructions, said, notes, text), strict=True)
            text = "\n\n".join(title + each for title, each in parts if each)
        await step.finish({"value": text})
        return text

    async def _work(self, request: str) -> Any:
        turns, run, members = count(1), self._run, [each.function for each in self.roster.values()]
        counted = {
            *self.roster,
            *(name for name, node in self._flow.graph.nodes.items() if node.function.function in members),
        }

        def watch(node: str) -> None:
            if node in counted and next(turns) > self.max_turns:
                raise LimitError(
                    f"{run.call.name} has no answer after max_turns={self.max_turns} turns of its members. "
                    "Raise max_turns, or see in this error's `.result` where they went in circles."
                )

        if self._guard:  # Any member's words may be the answer, which has yet to pass.
            run.events.nested = Visibility.HIDDEN
        given: object = request
        if self._flow.graph.input is Teamwork:
            given = Teamwork(await recorded(run, request), room=self._team.window and self._team.window // 2)
        work = await self._flow.run_within(run, given, None, watch)
        if not isinstance(work, Teamwork):
            return work
        self._note(work)
        return work.reports[-1].text if work.answer is None and work.reports else work.answer or ""

    def _note(self, work: Teamwork) -> None:
        if self._guard:  # It has seen none of these words.
            work = Teamwork("", tuple(replace(each, text="") for each in work.reports))
        self._run.transcript.state = work

    async def _typed(self, answer: Any) -> tuple[Any, str]:
        """The value and its text. A model's JSON is read as it wrote it, so that validators apply once."""
        output = self._plan.config.output
        if output is None:
            return (text := as_text(answer)), text
        try:
            if isinstance(answer, str) or not isinstance(output, TypedOutput):
                try:
                    return output.parse(text := as_text(answer)), text
                except OutputError:
                    if not isinstance(output, TypedOutput):
                        raise
            return (value := output.coerce(answer)), output.as_reply(value)
        except OutputError:  # It came from a member that could not be asked for the type.
            if self._plan.model is None:
                raise
        result = await self._ask(f"{as_text(answer)}\n\n{prompts.CONVERT}", output, "", tools=False, may_answer=False)
        return result.value, result.text

    def _model(self) -> ChatModel:
        return resolve_model(self._run.notes[ChatModel], self._run.call.name)

    # For protocols.

    async def turn(
        self, member: Member, work: Teamwork, may_answer: bool = False, is_priced: bool = False
    ) -> tuple[Teamwork, Result[Any]]:
        """Have the member do what is next. With `may_answer`, its text is streamed as the team's."""
        self._note(work)
        task = work.next.text if work.next else ""
        shown = work.shown(task and prompts.TASK + task)
        if member.arguments:
            asked = f"{shown}\n\n{prompts.FILL.format(member=member.name)}"
            call = member.call_with((await self._ask(asked, member.arguments, "", tools=False, may_answer=False)).value)
        else:
            call = member.call_of(shown, self._media)
        streams = member.agent is not None and member.agent.output is str and not member.agent.narrates
        result = await self._execute(call, may_answer and streams)
        report = member.report_of(result, is_priced)
        if (text := await recorded(self._run, report.text)) is not report.text:
            report = replace(report, text=text)
        self._note(work := replace(work, reports=(*work.reports, report), next=None))
        return work, result

    async def consult(
        self, text: str, output: Any = str, system: str = "", tools: bool = True, may_answer: bool = False
    ) -> Result[Any]:
        """Ask the team's own model for a value of the type `output`. With `may_answer`, its text is the team's."""
        return await self._ask(text, None if output is str else _typed(output), system, tools, may_answer)

    async def _ask(self, text: str, output: Output | None, system: str, tools: bool, may_answer: bool) -> Result[Any]:
        outer, plan, user = self._run, self._plan, Message.user(text, *self._media)
        told = [Message.system(system or prompts.SUPERVISE.format(roster=self.roster))]
        own = [each for each in plan.config.interceptors if not isinstance(each, InputGuard | OutputGuard)]
        run_tools = await self._own_tools() if tools else RunTools({}, [], [], [])

        config = replace(plan.config, output=output, retrieval=None)
        settings = plan.settings | outer.call.options.settings
        settings = settings if tools else settings | {"tool_choice": None}

        async def answer(run: RunContext) -> Any:
            async def ask(_: Message) -> Any:
                run.transcript.messages = [user]
                # Only now, as the team's run has been through their `around_run`.
                run.interceptors += [each for each in own if each not in run.interceptors]
                return await Loop(run, self._model(), settings, config, run_tools).answer(told, [], [user])

            return await intercepted(run, [], user, ask)

        return await self._execute(
            Call(SUPERVISOR, answer, {"(text)": text}, OutputChunks), may_answer and output is None
        )

    async def _own_tools(self) -> RunTools:
        """A copy for one call of the supervisor. The instructions that the team began with are in its request."""
        has, added = await self._run_tools.renewed() if self._run_tools.ask_again else (self._run_tools, [])
        return replace(has, tools={**has.tools}, schemas=has.schemas[:], instructions=added, notes=[])

    async def _execute(self, call: Call[Any], is_answer: bool) -> Result[Any]:
        run = self._run
        is_final = is_answer and self._team.streams and not self._guard and self._plan.config.output is None
        if is_final and (chunks := run.events.chunks):
            call.chunks, call.on_chunks = lambda: chunks, lambda _, more: run.events.emit_output(more)
        result = await execute(call, None, run.caller, in_line=True)
        if call.on_chunks:
            self._streamed = result.value
        return result


@lru_cache(maxsize=256)
def _typed(hint: Any) -> TypedOutput:
    return TypedOutput(hint, "A team's output")


def _tools_in(span: Span) -> list[str]:
    return [span.name] * (span.kind == "tool") + [name for each in span.children for name in _tools_in(each)]


def member_node(member: Member, may_answer: bool = False, is_priced: bool = False) -> Callable[..., Any]:
    """The node in which the member takes a turn."""

    async def turn(work: Teamwork) -> Teamwork:
        return (await TeamRun.current().turn(member, work, may_answer, is_priced))[0]

    return turn
