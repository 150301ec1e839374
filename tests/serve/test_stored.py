"""The routes for conversations and runs, through `connect` and by hand."""

import json
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import pytest
from pydantic import BaseModel, Field

from aiservice import (
    AiServices,
    Cancelled,
    DefinitionError,
    GuardrailError,
    Injected,
    LimitError,
    Paused,
    ResumeError,
    attach,
    feedback,
    memory_id,
    resume,
    serve,
    start,
    stream,
    tool,
    user_message,
    with_options,
)
from tests.background.provider import words
from tests.fakes import Script
from tests.serve.kit import eventually, frames, hosted, needs, text_in


class Verdict(BaseModel):
    shown: str
    internal: str = Field(exclude=True)


class Desk(Protocol):
    @memory_id("id")
    def chat(self, id: str, message: str) -> str: ...

    @memory_id("id")
    @user_message("The SECRET rules.\n{{ message }}")
    def ruled(self, id: str, message: str) -> Verdict: ...

    @memory_id("id")
    def _assess(self, id: str, message: str) -> str: ...


@tool(approval=True)
def pay() -> str:
    return "paid"


def look(what: str) -> str:
    return "hidden"


def fails() -> str:
    raise LimitError("SECRET")


@pytest.fixture
def desk(provider, tmp_path):
    return AiServices.create(Desk, provider.model(), tools=[pay, look, fails], store=f"sqlite:///{tmp_path}/desk.db")


@pytest.fixture
def site(host, desk):
    return host(desk, inject=None, keep_chats=True)


def client(site, caller="ada"):
    return AiServices.connect(Desk, site.url, api_key=caller)


def test_a_client_lists_edits_and_deletes_just_its_own_conversations(site):
    ada, bob = client(site), client(site, "bob")
    for id, message in [("a/1", "one"), ("a/1", "two"), ("c2", "three")]:
        ada.chat(id, message)
    first, second = AiServices.conversations(ada)
    assert [(each.id, each.title) for each in (first, second)] == [("c2", "three"), ("a/1", "one")]
    for after in (first, "c2"):
        assert [each.id for each in AiServices.conversations(ada, after=after)] == ["a/1"]
    one, two = second.turns()
    assert (AiServices.conversations(bob), AiServices.memory(bob, "a/1").turns()) == ([], [])
    with pytest.raises(ResumeError, match="no turn"):
        AiServices.memory(bob, "a/1").rewind(one.id)
    copy = second.fork("c3", before=two.id)
    second.rewind(one.id), copy.rename("Copy"), first.clear()
    assert [(each.title, len(each.messages())) for each in AiServices.conversations(ada)] == [("", 0), ("Copy", 2)]
    with pytest.raises(ResumeError, match="already"):
        copy.fork("a/1")
    with pytest.raises(DefinitionError):
        copy.rename("")


def test_a_conversation_shows_no_more_than_its_calls_did(host):
    script = Script(json.dumps({"shown": "Fine.", "internal": "SECRET"}), "SECRET", "Hello.")
    desk = AiServices.create(Desk, script.model)
    site, ada = host(desk, inject=None), with_options(desk, scope="ada")
    ada.ruled("c1", "mine"), ada._assess("c1", "SECRET"), ada.chat("c1", "hi")
    sent = site.get("ada", "/conversations/read?id=c1").text + site.get("ada", "/conversations/list").text
    conversation = AiServices.memory(client(site), "c1")
    assert [each.text for each in conversation.messages()] == ["mine", '{"shown":"Fine."}', "hi", "Hello."]
    assert ("SECRET" in sent, "openai" in sent, conversation.title) == (False, False, "mine")


def test_a_trusted_memory_id_keeps_callers_of_one_name_apart(host, desk):
    site = host(desk, inject=lambda request: {"id": request.headers["user"]})
    ada, bob = (AiServices.connect(Desk, site.url, api_key="acme", headers={"user": name}) for name in ("ada", "bob"))
    attach(ada.chat, run_id := start(ada.chat, "", "private")).result()
    assert ([each.id for each in AiServices.conversations(ada)], len(AiServices.runs(ada))) == (["ada"], 1)
    assert (AiServices.conversations(bob), AiServices.memory(bob, "ada").turns(), AiServices.runs(bob)) == ([], [], [])
    with pytest.raises(ResumeError):
        attach(bob.chat, run_id).result()


def test_a_client_starts_follows_and_rates_a_run(site):
    ada = client(site)
    run_id = start(ada.chat, "c1", 'call look {"what": "hidden"}')
    events = list(attach(ada.chat, run_id))
    assert [each.number for each in events] == [*range(1, len(events) + 1)]
    assert [each.call.arguments for each in events if each.type == "tool_start"] == [{}]
    assert [each.number for each in attach(ada.chat, run_id, 5)] == [each.number for each in events[5:]]
    assert attach(ada.chat, run_id, len(events)).result().value == "".join(attach(ada.chat, run_id).output())
    feedback(ada.chat, run_id, score=0, expected="Better.")
    [listed] = AiServices.runs(ada, "done")
    assert (listed.run_id, listed.feedback.expected, listed.usage) == (run_id, "Better.", events[-1].result.usage)
    assert AiServices.runs(ada, after=listed) == AiServices.runs(client(site, "bob")) == []
    for wrong in (
        attach(client(site, "bob").chat, run_id),
        *(attach(ada.chat, run_id, len(events) + n) for n in (1, 9)),
    ):
        with pytest.raises(ResumeError):
            list(wrong)
    with pytest.raises(ResumeError):
        attach(client(site, "bob").chat, run_id).cancel()


def test_an_event_source_goes_on_from_its_last_id_across_a_pause(site):
    def follow(last):
        headers = {"authorization": "Bearer ada", "last-event-id": str(last)}
        return site.http.get("/runs/follow", params={"run_id": run_id}, headers=headers)

    run_id = site.post("ada", "/runs/start/chat", {"id": "c1", "message": "call pay {}"}).json()["run_id"]
    *_, paused = frames_with_ids(follow(0))
    assert (paused["type"], follow(paused["number"]).status_code, follow(99).status_code) == ("paused", 204, 409)
    answers = {"run_id": run_id, "answers": {paused["requests"][0]["id"]: True}}
    assert site.post("staff", "/runs/resume", answers).json() is None
    rest = frames_with_ids(follow(paused["number"]))
    assert (rest[0]["type"], rest[0]["number"]) == ("response_start", paused["number"] + 1)
    assert rest[-1]["result"]["value"] == resume(client(site).chat, run_id) == "re: = paid"
    assert follow("x").status_code == 422


def frames_with_ids(response):
    blocks = [block.split("\n") for block in response.text.strip().split("\n\n")]
    events = [json.loads(data.removeprefix("data: ")) for _, data in blocks]
    assert [id for id, _ in blocks] == [f"id: {each['number']}" for each in events]
    return events


def test_a_started_run_outlasts_its_reader_until_it_is_cancelled(site):
    ada = client(site)
    run_id = start(ada.chat, "c1", "slow 5000")
    with attach(ada.chat, run_id) as run:
        next(event for event in run if event.type == "text_delta")
    assert [each.status for each in AiServices.runs(ada)] == ["running"]
    attach(ada.chat, run_id).cancel()
    with pytest.raises(Cancelled) as cancelled:
        attach(ada.chat, run_id).result()
    assert cancelled.value.usage.is_estimated


def test_errors_and_pauses_bring_their_usage_and_no_exception_text(site):
    ada = client(site)
    for message, kind in [("call pay {}", Paused), ("call fails {}", LimitError)]:
        for ask in (ada.chat, lambda *sent: attach(ada.chat, start(ada.chat, *sent)).result()):
            with pytest.raises(kind) as raised:
                ask(str(id(ask)), message)
            assert (raised.value.usage.total_tokens > 0, "SECRET" in str(raised.value)) == (True, False)


def test_an_approver_answers_only_for_the_owners_that_the_rule_allows(desk):
    def identify(request):
        return tuple(request.headers["authorization"].removeprefix("Bearer ").split("."))

    def may_approve(request, owner):
        return identify(request) == (owner[0], "admin") != owner

    with hosted(serve.asgi_app(desk, auth=identify, approver=may_approve)) as site:
        answers = {}
        for name, caller in {
            "member": client(site, "acme.member"),
            "own": client(site, "acme.admin"),
            "own within": with_options(client(site, "acme.admin"), scope="other"),
            "bolt": client(site, "bolt.member"),
        }.items():
            with pytest.raises(Paused) as paused:
                caller.chat("c1", "call pay {}")
            answers[name] = {"run_id": paused.value.run_id, "answers": {paused.value.requests[0].id: True}}
        waiting = AiServices.paused(client(site, "acme.admin"))
        assert [(run.owner, run.requests[0].arguments) for run in waiting] == [
            (("acme", "member"), {}),
            (("acme", "admin"), None),
        ]
        assert [site.post("acme.admin", "/runs/resume", each).status_code for each in answers.values()] == [
            *(200, 403, 404, 404)
        ]


class WithSession(Protocol):
    def ask(self, message: str, db: Injected[object]) -> str: ...


@pytest.mark.parametrize("is_async", [False, True])
def test_an_injected_session_lasts_as_long_as_its_call(host, provider, is_async):
    log = []

    def inject(request):
        try:
            yield {"db": object()}
        except Exception:
            log.append("rolled back")
        else:
            log.append("committed")

    async def async_inject(request):
        steps = inject(request)
        try:
            yield next(steps)
        except Exception as error:
            log.append("rolled back")
            raise error
        next(steps, None)

    def query(db: Injected[object]) -> str:
        log.append("used")
        return "rows"

    service = AiServices.create(WithSession, provider.model(), tools=[query, fails, pay])
    site = host(service, inject=async_inject if is_async else inject)
    for path in ("/ask", "/ask?read=events", "/runs/start/ask"):
        for called, ending in {"query": ["used", "committed"], "pay": ["committed"], "fails": ["rolled back"]}.items():
            log.clear()
            status = site.post("ada", path, {"message": f"call {called} {{}}"}).status_code
            eventually(lambda: len(log) == len(ending))  # noqa: B023
            assert (log, status == 422) == (ending, (path, called) == ("/ask", "fails"))


def test_a_scope_that_all_callers_would_share_is_refused(desk):
    with pytest.raises(DefinitionError, match="all callers would share"):
        serve.asgi_app(with_options(desk, scope="acme"), auth=lambda request: "ada")


# Chats that the server keeps.


def say(site, protocol, id, text, **more):
    if protocol == "ag-ui":
        body = {"threadId": "c1", "runId": "r", "messages": [{"id": id, "role": "user", "content": text}]}
    else:
        body = {"id": "c1", "messages": [{"id": id, "role": "user", "parts": [{"type": "text", "text": text}]}]}
    return f"/{protocol}/chat", body | more


@pytest.mark.parametrize("protocol", ["ag-ui", "ai-sdk"])
def test_a_kept_chat_is_edited_and_reloaded(site, provider, protocol):
    for id, text in [("m1", "one"), ("m2", "two"), ("m3", "three")]:
        assert text_in(site.post("ada", *say(site, protocol, id, text))) == f"re: {text}"
    with site.stream("ada", *say(site, protocol, "m2", "slow 60", messageId="m2")) as response:
        next(line for line in response.iter_lines() if "w1 " in line)
    messages = site.get("ada", f"/{protocol}/chat/c1/messages").json()
    assert [each["id"] for each in messages if each["role"] == "user"] == ["m1", "m2"]
    assert "slow 60" in json.dumps(messages)
    assert text_in(site.get("ada", f"/{protocol}/chat/c1/stream")) == words(60)
    assert [each["content"] for each in provider.requests[-1][1]["messages"]] == ["one", "re: one", "slow 60"]
    assert site.get("bob", f"/{protocol}/chat/c1/stream").status_code == 204
    assert site.get("bob", f"/{protocol}/chat/c1/messages").json() == []


def test_a_kept_chat_refuses_what_would_repeat_or_lose_something(site, desk):
    assert site.post("ada", *say(site, "ai-sdk", "m1", "one")).status_code == 200
    assert site.post("ada", *say(site, "ai-sdk", "m1", "one")).status_code == 409
    assert site.post("ada", *say(site, "ai-sdk", None, "one")).status_code == 422
    assert "waiting for the approval" in text_in(site.post("ada", *say(site, "ai-sdk", "m2", "call pay {}")))
    edit = say(site, "ai-sdk", "m1", "other", messageId="m1")
    assert site.post("ada", *edit).status_code == 409
    assert site.post("ada", "/ai-sdk/chat/c1/stop", {}).status_code == 200
    assert text_in(site.post("ada", *edit)) == "re: other"
    assert [each.status for each in AiServices.runs(with_options(desk, scope="ada"))] == ["done", "cancelled", "done"]


def test_a_message_that_is_sent_twice_at_once_is_answered_once(site, provider):
    with ThreadPoolExecutor() as pool:
        replies = pool.map(lambda _: site.post("ada", *say(site, "ai-sdk", "m1", "slow 20")), range(4))
        assert sum("w19" in each.text for each in replies) == len(provider.requests) == 1


def test_a_reload_gets_the_answer_under_way_and_not_the_one_in_line(site):
    with (
        site.stream("ada", *say(site, "ai-sdk", "m1", "slow 100")),
        site.stream("ada", *say(site, "ai-sdk", "m2", "b")),
    ):
        assert text_in(site.get("ada", "/ai-sdk/chat/c1/stream")) == words(100)


def test_a_turn_after_one_that_waits_can_be_regenerated(site):
    site.post("ada", *say(site, "ai-sdk", "m1", "call pay {}"))
    site.post("ada", *say(site, "ai-sdk", "m2", "two"))
    assert text_in(site.post("ada", *say(site, "ai-sdk", "m2", "other", messageId="m2"))) == "re: other"


def test_editing_a_rejected_message_takes_out_the_later_turns(host, provider):
    def polite(text: str) -> None:
        if text == "rude":
            raise GuardrailError("No.")

    desk = AiServices.create(Desk, provider.model(), input_guardrails=[polite])
    site = host(desk, keep_chats=True)
    for id, text, more in [
        ("m1", "one", {}),
        ("m2", "rude", {}),
        ("m3", "three", {}),
        ("m2", "kind", {"messageId": "m2"}),
    ]:
        site.post("ada", *say(site, "ai-sdk", id, text, **more))
    assert [each["content"] for each in provider.requests[-1][1]["messages"]] == ["one", "re: one", "kind"]


def test_a_route_of_ones_own_has_the_same_redaction(desk):
    needs("fastapi")
    from fastapi import FastAPI

    app, message = FastAPI(), 'call look {"what": "a SECRET"}'
    app.get("/ui")(lambda: serve.ai_sdk_response(stream(desk.chat, "c1", message)))
    app.get("/ag")(lambda: serve.ag_ui_response(attach(desk.chat, start(desk.chat, "c2", message))))
    app.get("/all")(lambda: serve.ai_sdk_response(stream(desk.chat, "c3", message), reveal="tools"))
    app.get("/model")(lambda: serve.ai_sdk_response(Script(["One ", "two."]).model.stream("hi")))
    app.get("/fails")(lambda: serve.ai_sdk_response(stream(desk.chat, "c4", "call fails {}")))
    with hosted(app) as site:
        ui, ag, everything, model, failed = (
            site.get("ada", path) for path in ("/ui", "/ag", "/all", "/model", "/fails")
        )
    assert [text_in(each) for each in (ui, ag, everything, model)] == ["re: = hidden"] * 3 + ["One two."]
    assert ["SECRET" in each.text for each in (ui, ag, everything, failed)] == [False, False, True, False]
    assert frames(failed)[-1]["type"] == "error"
