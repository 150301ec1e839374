import asyncio
import json
import re
from importlib.util import find_spec
from types import SimpleNamespace

import httpx
import pytest

from aiservice import LimitError, Limits, OpenTelemetry, ProviderError, stream, with_options, workflow
from tests.chat.helpers import SECRET, approved, chat_of, judge_of, look, no_secrets, pay, redact
from tests.fakes import KEY, Say, Script, call, delta, echo, event_stream, sse
from tests.needs import need


class Telemetry:
    def __init__(self):
        from opentelemetry.sdk.metrics import MeterProvider
        from opentelemetry.sdk.metrics.export import InMemoryMetricReader
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import SimpleSpanProcessor
        from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

        exporter, tracers = InMemorySpanExporter(), TracerProvider()
        tracers.add_span_processor(SimpleSpanProcessor(exporter))
        self.reader, self.spans = InMemoryMetricReader(), exporter.get_finished_spans
        self.span = tracers.get_tracer("test").start_as_current_span
        self._providers = {"tracer_provider": tracers, "meter_provider": MeterProvider([self.reader])}

    def tracer(self, **keywords):
        return OpenTelemetry(**self._providers, **keywords)

    def paths(self):
        """Each span that has ended, as the names from its root down."""
        by_id = {span.context.span_id: span for span in self.spans()}

        def path(span):
            return f"{path(by_id[span.parent.span_id])} > {span.name}" if span.parent else span.name

        return sorted(map(path, by_id.values()))

    def named(self, name):
        return next(span for span in self.spans() if span.name == name)

    def dump(self):
        return "".join(span.to_json() for span in self.spans())


@pytest.fixture
def otel(caplog):
    need(find_spec("opentelemetry") and find_spec("opentelemetry.sdk"), "needs opentelemetry-sdk")
    yield Telemetry()
    # That is how the SDK tells of a bad attribute, or of a context that was left in the wrong task.
    assert [each.message for each in caplog.get_records("call") if each.name.startswith("opentelemetry")] == []


async def test_parallel_tools_are_siblings_and_hold_their_own_spans(otel):
    both = asyncio.Barrier(2)

    async def fetch(name: str) -> None:
        with otel.span(name):
            await both.wait()

    script = Script(Say(calls=[("fetch", {"name": "a"}), ("fetch", {"name": "b"})]), "Done.")
    await script.model.acall("Go.", tools=[fetch], interceptors=[otel.tracer()])
    below = ["chat test"] * 2 + ["execute_tool fetch"] * 2 + ["execute_tool fetch > a", "execute_tool fetch > b"]
    assert otel.paths() == ["invoke_agent test", *(f"invoke_agent test > {each}" for each in below)]
    assert otel.named("a").parent != otel.named("b").parent


@pytest.mark.parametrize("streamed", [False, True])
def test_a_sync_call_and_the_service_in_its_tool_nest_under_the_callers_span(otel, streamed):
    script, tracer = Script(call("consult"), "Inner.", "Outer."), otel.tracer()

    def consult() -> str:
        with otel.span("own"):
            return judge_of(script, interceptors=[tracer])("x")

    chat = chat_of(script, tools=[consult], interceptors=[tracer]).chat
    with otel.span("request"):
        list(stream(chat, "ada", "Go.")) if streamed else chat("ada", "Go.")
    path = ["request", "invoke_agent chat", "execute_tool consult", "own", "invoke_agent judge", "chat test"]
    chats = ["request > invoke_agent chat > chat test"] * 2
    assert otel.paths() == sorted([*chats, *(" > ".join(path[:end]) for end in range(1, 7))])


def endless(otel):
    return Script(event_stream([sse(delta(content="A")), ...])).model.stream("Go.", interceptors=[otel.tracer()])


def assert_ended_as_cancelled(otel):
    assert otel.paths() == ["invoke_agent test", "invoke_agent test > chat test", "reader"]
    for name in ("invoke_agent test", "chat test"):
        assert otel.named(name).attributes["aiservice.outcome"] == "cancelled"
        assert otel.named(name).status.is_ok


def test_a_dropped_stream_ends_its_spans_and_lends_the_reader_none(otel):
    for _ in endless(otel).output():
        with otel.span("reader"):
            break
    assert_ended_as_cancelled(otel)


async def test_so_does_a_closed_async_stream(otel):
    async with endless(otel).output() as pieces:
        await anext(pieces)
        with otel.span("reader"):
            pass
    assert_ended_as_cancelled(otel)


def test_names_and_values_follow_the_genai_conventions(otel):
    from opentelemetry.semconv._incubating.attributes import gen_ai_attributes
    from opentelemetry.semconv._incubating.metrics import gen_ai_metrics

    details = {"prompt_tokens_details": {"cached_tokens": 4}, "completion_tokens_details": {"reasoning_tokens": 2}}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, **details}
    last = httpx.Response(200, json={"choices": [{"message": {"content": "Done."}}], "usage": usage})
    settings = {"temperature": 0.5, "top_p": 0.9, "max_tokens": 9, "seed": 1, "stop": "."}
    tracer = otel.tracer(content=True)
    chat_of(Script(call("look"), last), tools=[look], interceptors=[tracer], **settings).chat("ada", "Go.")

    used = {name for span in otel.spans() for name in span.attributes}
    assert used - {each for each in vars(gen_ai_attributes).values() if isinstance(each, str)} == {"aiservice.run_id"}
    assert otel.named("invoke_agent chat").attributes["gen_ai.provider.name"] == "openai"
    chat = otel.spans()[-2]
    assert (chat.kind.name, chat.attributes["gen_ai.usage.cache_read.input_tokens"]) == ("CLIENT", 4)
    assert json.loads(chat.attributes["gen_ai.output.messages"]) == [
        {"role": "assistant", "parts": [{"type": "text", "content": "Done."}], "finish_reason": "stop"}
    ]
    metrics = otel.reader.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics
    points = {each.name: each.data.data_points for each in metrics}
    tokens = points[gen_ai_metrics.GEN_AI_CLIENT_TOKEN_USAGE]
    assert {each.attributes["gen_ai.token.type"]: each.sum for each in tokens} == {"input": 20, "output": 10}
    assert [each.count for each in points[gen_ai_metrics.GEN_AI_CLIENT_OPERATION_DURATION]] == [2]


@pytest.mark.parametrize("content", [False, True])
def test_content_is_recorded_only_on_request(otel, content):
    def repeat(text: str) -> str:
        return text

    script = Script(call("repeat", text=SECRET), SECRET)
    chat_of(script, tools=[repeat], interceptors=[otel.tracer(content=content)]).chat("c1", SECRET)
    assert [SECRET in span.to_json() for span in otel.spans()] == [content] * 3 + [False]


def test_an_error_is_recorded_by_its_type_alone(otel):
    def broken() -> str:
        raise KeyError(SECRET)

    with pytest.raises(KeyError):
        Script(call("broken")).model.call("Go.", tools=[broken], interceptors=[otel.tracer()])
    failed = {span.name: span.attributes["error.type"] for span in otel.spans() if not span.status.is_ok}
    assert failed == {"execute_tool broken": "KeyError", "invoke_agent test": "KeyError"}
    assert SECRET not in otel.dump()


def test_guarded_text_is_in_no_span_even_with_content_and_a_judge(otel):
    judge = judge_of(Script(forever=echo))
    keywords = {
        "input_guardrails": [lambda text: redact(judge(text))],
        "output_guardrails": [lambda text: no_secrets(judge(text))],
    }
    chat_of(Script(SECRET, "Fine."), interceptors=[otel.tracer(content=True)], **keywords).chat("ada", SECRET)
    assert "invoke_agent chat > invoke_agent judge > chat test" in otel.paths()
    assert "Fine." in otel.dump()
    assert SECRET not in otel.dump()


async def test_a_limit_is_the_runs_error(otel):
    model = Script(lambda _: asyncio.Event().wait()).model
    with pytest.raises(LimitError):
        await model.acall("Go.", limits=Limits(seconds=0.01), interceptors=[otel.tracer()])
    assert otel.named("invoke_agent test").attributes["error.type"] == "LimitError"


def test_a_pause_is_no_error_and_replayed_steps_have_no_spans(otel):
    approved(chat_of(Script(call("pay"), "Paid."), tools=[pay], interceptors=[otel.tracer()]).chat, "ada", "Go.")
    assert [(span.name.split()[0], span.attributes.get("aiservice.outcome")) for span in otel.spans()] == [
        ("chat", None),
        ("invoke_agent", "paused"),
        ("execute_tool", None),
        ("chat", None),
        ("invoke_agent", None),
    ]


def test_instrument_traces_every_call_once_until_it_is_undone(otel):
    model, tracer = Script(forever="Hi.").model, otel.tracer()
    otel.tracer().instrument()
    tracer.instrument()
    try:
        model.call("Hi.")
    finally:
        tracer.uninstrument()
    model.call("Hi.")
    assert otel.paths() == ["invoke_agent test", "invoke_agent test > chat test"]


def test_a_trace_prints_as_a_tree():
    script = Script(Say(calls=[("judge", {"text": "x"}), ("<b>", {})]), "Inner.", "Outer.")
    trace = chat_of(script, tools=[judge_of(script)]).chat("ada", "Go.").trace
    assert re.sub(r"  [\d,]+ ms", "", str(trace)).splitlines() == [
        "run chat  30 in, 15 out",
        "├─ model openai:test  10 in, 5 out",
        "├─ tool judge",
        "│  └─ run judge  10 in, 5 out",
        "│     └─ model openai:test  10 in, 5 out",
        "├─ tool <b>  failed",
        "└─ model openai:test  10 in, 5 out",
    ]
    assert "├─ tool &lt;b&gt;" in trace._repr_html_()


def test_spans_say_whose_a_call_is_what_it_cost_and_which_response_it_was(otel, provider):
    tracer, limits = otel.tracer(), Limits(tokens=99)
    support = chat_of(SimpleNamespace(model=provider.model()))

    @workflow
    def work():
        return support.chat("c1", "hi"), stream(support.chat, "c1", "again").result().value

    tracer.instrument()
    try:
        with_options(work, scope="acme", tags={"plan": "pro"}, limits=limits)()
    finally:
        tracer.uninstrument()
    *inner, outermost = (dict(span.attributes) for span in otel.spans())
    for each in (*inner, outermost):
        assert [each[f"aiservice.{name}"] for name in ("scope", "tags.plan", "limits.tokens")] == ["acme", "pro", 99]
    assert {each["gen_ai.conversation.id"] for each in inner} == {"c1"}
    assert [(each["gen_ai.response.id"], each["gen_ai.response.model"]) for each in inner[::2]] == [
        ("reply-1", "test-2027")
    ] * 2
    assert (outermost["gen_ai.operation.name"], outermost["gen_ai.workflow.name"]) == ("invoke_workflow", "work")
    assert outermost["aiservice.cost"] == pytest.approx(sum(each["aiservice.cost"] for each in inner[::2]))


@pytest.mark.parametrize("junk", [b'data: {"id": "cut', b"data: <p>" + KEY.encode() + b" \xff\n\n"])
def test_a_broken_stream_is_a_provider_error_without_the_key_when_it_is_traced(otel, junk):
    script = Script(event_stream([sse(delta(content="a") | {"id": "reply-1"}), junk]), max_retries=0)
    with pytest.raises(ProviderError) as raised:
        stream(chat_of(script, interceptors=[otel.tracer()]).chat, "c1", "hi").result()
    assert KEY not in repr(raised.value) + otel.dump()
    assert otel.spans()[0].attributes["gen_ai.response.id"] == "reply-1"
