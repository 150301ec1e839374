import json
from decimal import Decimal
from typing import Protocol

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from aiservice import AiServices, Audio, DefinitionError, File, ToolError, ask, configure, serve, workflow
from tests.fakes import call
from tests.serve.kit import app_of, chat_requests, eventually, frames, hosted, identify, needs, text_in
from tests.serve.shop import Shop, routed

TRIAGE = {"email": "It is late.", "customer": {"name": "Ada"}, "tags": []}
JSON = {"authorization": "Bearer ada", "content-type": "application/json"}


def test_a_method_takes_its_arguments_and_gives_its_value_as_json(site):
    assert site.post("ada", "/chat", {"message": "Hi"}).json() == "You said Hi after 0."
    assert site.post("ada", "/words", {"message": "Hi"}).json() == "You said Hi after 0."
    assert site.post("ada", "/triage", TRIAGE).json() == {"title": "Late parcel", "due": "2027-03-01", "urgent": True}
    assert site.http.get("/health").json() == {"status": "ok"}


def test_a_long_number_reaches_a_decimal_whole_or_is_refused():
    @workflow
    def book(total: Decimal, parts: dict[str, list[Decimal]], rate: float, note: Decimal | str = "") -> str:
        return f"{total} {parts['tea'][0]} {rate}"

    body = '{"total": 12345678901234567.89, "parts": {"tea": [0.1000000000000000000001]}, "rate": 0.10000000000000001'
    with hosted(app_of(book)) as site:
        booked = site.http.post("/book", content=body + "}", headers=JSON)
        refused = site.http.post("/book", content=body + ', "note": 12345678901234567.89}', headers=JSON)
    assert booked.json() == "12345678901234567.89 0.1000000000000000000001 0.1"
    assert refused.status_code == 422
    assert "note: Write this number in quotes" in refused.text


def test_events_or_pieces_are_streamed_on_request(site):
    events = frames(site.post("ada", "/chat", {"message": "Hi"}, accept="text/event-stream"))
    assert [each["text"] for each in events if each["type"] == "text_delta"] == ["You said ", "Hi", " after 0."]
    assert (events[0]["type"], events[-1]["result"]["value"]) == ("response_start", "You said Hi after 0.")
    items = frames(site.post("ada", "/tickets?read=output", {"text": "Two"}))
    assert [each["value"]["title"] for each in items if each["type"] == "output"] == ["Late parcel"] * 2


@pytest.mark.parametrize(
    ("path", "body", "status", "named"),
    [
        ("/chat", {}, 422, "message"),
        ("/chat", {"message": 7}, 422, "message"),
        ("/chat", {"message": "Hi", "mesage": 1}, 422, "mesage"),
        ("/chat?read=all", {"message": "Hi"}, 422, "read"),
        ("/chat", [], 422, "object"),
        ("/chatt", {}, 404, "Did you mean 'chat'"),
        ("/triage", TRIAGE | {"customer": {"name": "Ada", "plan": "gold"}}, 422, "customer.plan"),
        ("/triage", TRIAGE | {"priority": 9}, 422, "priority"),
        ("/discuss", {"topic": "", "message": "Hi"}, 422, "topic"),
        ("/describe", {"question": "?", "photo": {"media_type": "image/png", "url": "file:///x.png"}}, 422, "photo"),
        ("/describe", {"question": "?", "photo": {"media_type": "image/png", "url": "s3://b/x.png"}}, 422, "photo"),
        ("/describe", {"question": "?", "photo": {"media_type": "image/png", "base64": "é"}}, 422, "photo"),
        ("/runs/resume", {"answers": {}}, 422, "run_id"),
        ("/runs/resume", {"run_id": "none"}, 404, "none"),
        ("/v1/chat/completions", {"model": "chat"}, 422, "messages"),
        ("/v1/chat/completions", {"model": "chat", "messages": []}, 422, "messages"),
        (*chat_requests("triage", "Hi")["ag-ui"], 422, "customer"),
        ("/ag-ui/chat", {"messages": []}, 422, "threadId"),
    ],
)
@pytest.mark.slow
def test_bad_input_gets_a_4xx_that_names_the_field(site, shop, path, body, status, named):
    response = site.post("ada", path, body)
    assert (response.status_code, shop.script.requests) == (status, [])
    assert named in response.json()["error"]["message"]


def test_a_body_that_is_no_json_or_past_a_limit_is_refused(site, ceilings):
    def status(content, **headers):
        return site.http.post("/chat", content=content, headers=JSON | headers).status_code

    assert status(b'\xef\xbb\xbf{"message":\r\n"Hi"}', **{"content-type": "Application/JSON; charset=utf-8"}) == 200
    assert [status(each) for each in (b"{", b'{"message": NaN}', b"\xff\xfe{\0", b"[" * 10**5)] == [400] * 4
    assert status(b'{"message": "Hi"}', **{"content-type": "text/plain"}) == 415
    ceilings.payload_bytes = 1000
    assert status(b" " * 1001) == status(iter([b" " * 600] * 2)) == 413


@pytest.mark.slow
def test_any_text_comes_back_whole_in_every_protocol():
    with hosted(app_of(Shop().support)) as site:

        @settings(max_examples=settings().max_examples // 3)
        @given(st.text(max_size=20).map("~{}~".format), st.sampled_from(["openai", "ag-ui", "ai-sdk"]))
        def check(text, protocol):
            assert text_in(site.post("ada", *chat_requests("chat", text)[protocol])) == f"You said {text} after 0."

        check()


def test_a_chat_passes_attachments_and_other_arguments(site, shop):
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgo="}}
    content = [{"type": "text", "text": "What is it?"}, picture]
    body = {"model": "describe", "messages": [{"role": "user", "content": content}]}
    assert site.post("ada", "/v1/chat/completions", body).status_code == 200
    assert shop.script.said()[-1] == ("user", content)
    assert "no attachments" in site.post("ada", "/v1/chat/completions", body | {"model": "chat"}).text

    path, body = chat_requests("triage", "It is late.")["ag-ui"]
    others = {"customer": {"name": "Ada"}, "tags": ["post"]}
    assert json.loads(text_in(site.post("ada", path, body | {"forwardedProps": others})))["title"] == "Late parcel"


def test_a_flow_streams_its_answer_to_a_chat(host, protocol):
    site = host(routed())
    response = site.post("ada", *chat_requests("route", "Hello")[protocol])
    assert text_in(response) == "Answered: Hello"
    assert "Answered: Hello" not in response.text
    assert site.post("ada", "/route", {"input": "Help!"}).json() == "Escalated: Help!"


def test_a_plain_tool_is_an_endpoint_that_keeps_its_approval(host, shop):
    def halve(number: int) -> int:
        if number % 2:
            raise ToolError("It is odd.")
        return number // 2

    site = host(halve, shop.refund)
    assert site.post("ada", "/halve", {"number": 8}).json() == 4
    assert site.post("ada", "/halve", {"number": 7}).json()["error"]["message"] == "It is odd."
    paused = site.post("ada", "/refund", {"order": 7, "user": "bob"}).json()
    [waiting] = site.get("staff", "/runs/waiting").json()
    assert (waiting["requests"][0]["arguments"], shop.paid) == ({"order": 7}, [])
    site.post("staff", "/runs/resume", {"run_id": paused["run_id"], "answers": {paused["requests"][0]["id"]: True}})
    assert site.post("ada", "/runs/resume", {"run_id": paused["run_id"]}).json() == "Paid to ada"
    assert shop.paid == [("ada", 7)]


class Public(BaseModel):
    name: str


class Private(Public):
    password: str


def test_the_document_leaves_out_what_is_injected(host, shop):
    paths = host(shop.office, inject=lambda request: {"topic": "all"}).get("ada", "/openapi.json").json()["paths"]
    assert list(paths["/discuss"]["post"]["requestBody"]["content"]["application/json"]["schema"]["properties"]) == [
        "message"
    ]


def test_a_value_is_sent_as_its_declared_type(host):
    @workflow
    def health() -> Public:
        return Private(name="Ada", password="hush")

    assert host(health).post("ada", "/health", {}).json() == {"name": "Ada"}


def test_further_keywords_outlast_a_pause(host):
    @workflow
    def total(first: int, /, **others: int) -> int:
        return first + sum(others.values()) + ask("And?", int)

    site = host(total)
    paused = site.post("ada", "/total", {"first": 1, "second": 2}).json()
    answers = {paused["requests"][0]["id"]: 4}
    assert site.post("ada", "/runs/resume", {"run_id": paused["run_id"], "answers": answers}).json() == 7


def test_it_can_be_mounted_in_fastapi(shop):
    needs("fastapi")
    from fastapi import FastAPI

    outer = FastAPI()
    outer.mount("/desk", app_of(shop.support))
    with hosted(outer) as site:
        assert site.post("ada", "/desk/chat", {"message": "Hi"}).json() == "You said Hi after 0."
        assert site.get("ada", "/desk/openapi.json").json()["servers"] == [{"url": "/desk"}]
        assert site.http.get("/desk/playground/playground.js").status_code == 200


class Odd(Protocol):
    @configure(parser=lambda text: object())
    def read(self, text: str) -> Shop: ...


def count_up():
    yield 1


def test_mistakes_are_found_before_any_request(shop):
    for targets, keywords, message in [
        ([shop.support], {}, "'user' is trusted.*inject="),
        ([shop.office], {"auth": None}, "auth= takes a function"),
        ([shop.office, shop.office.triage], {}, "both be served as 'triage'"),
        ([shop.office], {"reveal": ["tool"]}, "Did you mean 'tools'"),
        ([shop.office], {"origins": ["*"]}, "origins="),
        ([], {}, "nothing to serve"),
        ([Odd], {}, r"AiServices.create\(Odd\)"),
        ([count_up], {}, "Serve it as a flow"),
        ([AiServices.create(Odd, shop.script.model)], {}, "Odd.read returns what cannot be sent"),
    ]:
        with pytest.raises(DefinitionError, match=message):
            serve.asgi_app(*targets, **{"auth": identify} | keywords)


@pytest.mark.parametrize("way", ["events", "openai", "ag-ui", "ai-sdk"])
@pytest.mark.slow
def test_a_client_that_leaves_a_stream_stops_the_model(site, shop, way):
    ways = chat_requests("chat", "hang") | {"events": ("/chat?read=events", {"message": "hang"})}
    with site.stream("ada", *ways[way]) as response:
        lines = response.iter_lines()
        assert any("One moment" in line for line in lines)
        assert not shop.streams[0].closed
    eventually(lambda: shop.streams[0].closed)
    assert site.post("ada", "/chat", {"message": "Hi"}).json() == "You said Hi after 0."


def test_a_client_that_gives_up_on_a_plain_call_stops_the_model(site, shop):
    import httpx

    with pytest.raises(httpx.ReadTimeout):
        site.http.post("/chat", json={"message": "hang"}, headers=JSON, timeout=0.5)
    eventually(lambda: shop.streams and shop.streams[0].closed)


def test_a_silent_stream_is_kept_alive(site, monkeypatch):
    monkeypatch.setattr("aiservice.serve.http.streaming._PING_SECONDS", 0.01)
    with site.stream("ada", "/chat?read=result", {"message": "hang"}) as response:
        assert next(response.iter_lines()) == ": ping"


def test_an_app_in_place_of_its_service_is_named_as_the_mistake(shop):
    with pytest.raises(DefinitionError, match="Run it with uvicorn"):
        app_of(app_of(shop.support))


def test_a_result_as_one_object_has_sources_only_if_revealed_and_only_for_its_owner(host):
    shop = Shop(retriever=lambda query: ["One", "Two"])
    site, two = host(shop.support, reveal=["sources"]), {"title": "", "url": None, "text": "Two"}
    shop.script.forever = lambda request: call("refund", order=7) if len(request["messages"]) == 2 else "See [2]."
    paused = site.post("ada", "/chat?read=json", {"message": "Hi"}).json()
    run, approval = {"run_id": paused["run_id"]}, {"answers": {paused["requests"][0]["id"]: True}}
    assert site.post("staff", "/runs/resume?read=json", run | approval).json().keys() == {"usage"}
    result = site.post("ada", "/runs/resume?read=json", run).json()
    assert (result["value"], result["sources"][1:], result["citations"]) == ("See [2].", [two], [two])
    closed = host(shop.support).post("ada", "/chat?read=json", {"message": "Hi"})
    assert (closed.json()["value"], "Two" in closed.text) == ("See [2].", False)


@pytest.mark.parametrize("props", [None, "", {"config": {}, "toolChoice": "auto"}])
@pytest.mark.slow
def test_ag_ui_may_forward_anything(site, props):
    path, body = chat_requests("chat", "Hi")["ag-ui"]
    assert text_in(site.post("ada", path, body | {"forwardedProps": props})) == "You said Hi after 0."


@pytest.mark.slow
def test_only_a_method_of_text_is_a_model(site, shop):
    assert site.get("ada", "/v1/models/chat").json() in site.get("ada", "/v1/models").json()["data"]
    assert site.get("ada", "/v1/models/tickets").status_code == 404
    response = site.post("ada", *chat_requests("tickets", "Hi")["openai"])
    assert (response.status_code, "POST /tickets" in response.text, shop.script.requests) == (404, True, [])


def test_an_unknown_route_or_verb_is_an_error_like_any_other(site):
    assert site.get("ada", "/v1/embeddings").json()["error"]["status"] == 404
    wrong = site.get("ada", "/chat")
    assert (wrong.json()["error"]["status"], wrong.headers["allow"]) == (405, "POST")


def test_openais_audio_and_file_parts_are_attachments(host, shop):
    class Archivist(Protocol):
        def read(self, question: str, attached: list[Audio | File]) -> str: ...

    content = [
        {"type": "input_audio", "input_audio": {"data": "SUQzAw==", "format": "mp3"}},
        {"type": "file", "file": {"filename": "a.pdf", "file_data": "data:application/pdf;base64,JVBERi0="}},
    ]
    site = host(AiServices.create(Archivist, shop.script.model))
    assert text_in(site.post("ada", *chat_requests("read", ("user", content))["openai"]))
    audio, file = shop.script.said()[-1][1][-2:]
    assert (audio, file["file"]["file_data"]) == (content[0], content[1]["file"]["file_data"])


def test_a_run_id_of_another_call_is_named_as_the_cause(site):
    responses = [site.post("ada", "/chat", {"message": each}, **{"aiservice-run-id": "r"}) for each in ("A", "B")]
    assert (responses[1].status_code, "run id" in responses[1].text) == (409, True)
