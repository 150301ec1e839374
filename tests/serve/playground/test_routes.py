"""What the page's own routes give and refuse, whatever the page does."""

import json
import time
from collections.abc import Iterator
from decimal import Decimal
from functools import partial, wraps
from importlib.resources import files
from typing import Any, Literal, Protocol

import pytest
from pydantic import BaseModel, Field, SecretStr

from aiservice import AiServices, Decision, DefinitionError, GuardrailError, Partial, memory_id, tool, with_options
from aiservice.evals import cases_from_feedback, evaluate
from aiservice.flow import chain
from tests.fakes import Script
from tests.serve.kit import app_of, eventually
from tests.serve.playground.kit import EVERYTHING
from tests.serve.playground.teashop import BAD_KEY, ORDER, PROMPT, TeaShop, Ticket


@pytest.fixture
def shop(tmp_path):
    return TeaShop(gate=tmp_path / "gate")


def ask(site, route, caller="ada", **body):
    return site.post(caller, f"/playground/api/{route}", body)


def followed(site, run_id):
    lines = site.post("ada", "/runs/follow", {"run_id": run_id, "read": "both"}).text.splitlines()
    return [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: ")]


def sent(site, method, run_id="r1", **arguments):
    assert ask(site, "send", method=method, arguments=arguments, run_id=run_id).status_code == 202
    return followed(site, run_id)


def test_system_messages_and_causes_are_revealed_only_by_name(host, shop):
    shop.has_key = False
    for run_id, reveal, is_told in ("r1", "all", False), ("r2", EVERYTHING, True):
        site = host(shop.support, reveal=reveal, record=True)
        assert BAD_KEY not in json.dumps(sent(site, "chat", run_id, topic="t", message="Hi"))
        run, requests = (ask(site, route, run_id=run_id) for route in ("run", "requests"))
        assert (BAD_KEY in run.text, PROMPT in requests.text) == (is_told, is_told)
        assert run.json()["arguments"] == {"topic": "t", "message": "Hi"}


def test_anothers_run_looks_like_no_run_even_to_an_approver(host, shop):
    site = host(shop.support, reveal=EVERYTHING, record=True)
    sent(site, "chat", topic="t", message="A refund, please.")
    for route, more in ("run", {}), ("requests", {}), ("again", {}), ("case", {"expected": "x"}):
        assert ask(site, route, "staff", run_id="r1", **more).status_code == 404
        assert site.http.post(f"/playground/api/{route}", json={"run_id": "r1", **more}).status_code == 401
    assert ask(site, "runs", "staff").json() == {"runs": [], "cursor": None}


def test_tags_cannot_be_guessed_through_a_filter_and_no_playground_has_no_routes(host, shop):
    assert ask(host(shop.support), "runs", tag="plan=pro").status_code == 403
    assert ask(host(shop.support, playground=False), "about").status_code == 404


def test_an_approver_is_sent_the_digits_that_the_model_wrote_and_nobody_else_is(host, shop):
    site = host(shop.support)
    paused = site.post("ada", "/chat", {"topic": "t", "message": "A refund, please."})
    assert "19.9" not in paused.text + site.get("ada", "/runs/waiting").text
    assert f'"arguments":{{"order":{ORDER},"amount":19.90}}' in site.get("staff", "/runs/waiting").text


def test_a_rerun_takes_only_a_listed_model_and_goes_on_with_it_after_a_pause(host, shop):
    site = host(shop.support, models=[shop.other.model])
    sent(site, "chat", topic="t", message="Hello")
    sent(site, "chat", "r2", topic="t", message="A refund, please.")
    refused = ask(site, "again", run_id="r2", model="openai:scripted-max")
    assert (refused.status_code, "Did you mean 'openai:scripted-mini'?" in refused.text) == (422, True)

    again = ask(site, "again", run_id="r2").json()["run_id"]
    followed(site, again)
    again = ask(site, "again", run_id=again, model="openai:scripted-mini").json()["run_id"]
    [request] = followed(site, again)[-1]["requests"]
    assert ask(site, "answer", "staff", run_id=again, answers={request["id"]: True}).status_code == 202
    assert followed(site, again)[-1]["result"]["value"] == "Outcome: Paid 19.90 to ada"
    assert [role for role, _ in shop.other.said()] == ["system", "user", "assistant", "user", "assistant", "tool"]
    with pytest.raises(DefinitionError, match="takes a list of models"):
        app_of(shop.support, models="openai:scripted")


def test_a_guarded_message_is_run_again_as_the_guardrails_left_it_or_not_at_all(host):
    class Desk(Protocol):
        @memory_id("id")
        def chat(self, id: str, message: str) -> str: ...

        def once(self, message: str) -> str: ...

    def mask(text: str) -> str:
        if "bad" in text:
            raise GuardrailError("No.")
        return text.replace("4242", "****")

    script = Script(forever="Fine")
    site = host(AiServices.create(Desk, script.model, input_guardrails=[mask]), reveal=EVERYTHING, record=True)
    sent(site, "chat", id="c", message="Card 4242")
    followed(site, ask(site, "again", run_id="r1").json()["run_id"])
    assert script.said(0) == script.said(1) == [("user", "Card ****")]
    sent(site, "once", "r2", message="Card 4242")
    assert ask(site, "run", run_id="r2").json()["unstored"] == ["message"]
    assert ask(site, "again", run_id="r2").status_code == 409
    assert "4242" not in ask(site, "runs").text + ask(site, "run", run_id="r1").text


def test_a_decorated_method_a_stream_of_partials_and_a_denied_tool_end_as_they_should(host, shop):
    def decorated(function):
        return wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))

    class Desk(Protocol):
        @decorated
        def chat(self, message: str) -> str: ...

        def draft(self, text: str) -> Iterator[Partial[Ticket]]: ...

    site = host(AiServices.create(Desk, shop.script.model), shop.refund)
    assert sent(site, "chat", message="Hi")[-1]["result"]["value"] == "You said Hi after 0."
    assert sent(site, "draft", "r2", text="Late!")[-1]["result"]["value"] == {"team": "delivery", "urgent": True}
    [request] = sent(site, "refund", "r3", order=1, amount=2)[-1]["requests"]
    ask(site, "answer", "staff", run_id="r3", answers={request["id"]: False})
    assert followed(site, "r3")[-1]["error"]["message"].startswith("A person denied this call")


def test_a_flow_whose_values_cannot_be_stored_runs_without_keeping_its_steps(host):
    def connect(text: str) -> object:
        return object()

    def speak(connection: object) -> Iterator[str]:
        yield from ("One", "Two")

    site = host(chain(connect, speak, name="live"))
    assert sent(site, "live", input="Hi")[-1]["error"]["type"] == "StoreError"
    ask(site, "send", method="live", arguments={"input": "Hi"}, run_id="r2", keeps_steps=False)
    assert [event["value"] for event in followed(site, "r2") if event["type"] == "output"] == ["One", "Two"]


def test_the_timeline_leaves_out_the_time_that_a_run_waited(host, shop, monkeypatch):
    site = host(shop.support, reveal="trace")
    [request] = sent(site, "chat", topic="t", message="A refund, please.")[-1]["requests"]
    now = time.time
    monkeypatch.setattr("time.time", lambda: now() + 86_400)
    ask(site, "answer", "staff", run_id="r1", answers={request["id"]: True})
    eventually(lambda: ask(site, "run", run_id="r1").json()["status"] == "done")
    whole, *rows = ask(site, "run", run_id="r1").json()["timeline"]
    assert [row["kind"] for row in rows] == ["step", "model", "approval", "tool", "model"]
    assert whole["seconds"] < 86_400 <= rows[2]["waited"]


def test_each_caller_has_their_own_folder_and_only_its_reports_are_read(host, tmp_path):
    class Router(Protocol):
        def intent(self, text: str) -> Decision[Literal["buy", "sell"]]: ...

    router = AiServices.create(Router, Script(forever='{"value": "buy"}').model)
    site = host(router, evals=lambda request: request.headers["authorization"].endswith("ada") and tmp_path / "ada")
    sent(site, "intent", text="Away with it")
    assert ask(site, "case", run_id="r1", expected="keep").status_code == 422
    assert ask(site, "case", run_id="r1", expected="sell").json() == {"file": "intent.cases.jsonl"}
    [case] = cases_from_feedback(with_options(router, scope="ada").intent)
    assert (case.input, case.expected) == ("Away with it", "sell")

    report = evaluate(router.intent, tmp_path / "ada/intent.cases.jsonl")
    for path in (tmp_path / "ada/own.json", tmp_path / "outside.json"):
        report.save(path)
    (tmp_path / "ada/settings.json").write_text('{"key": "secret"}')
    (tmp_path / "ada/cut.json").write_text((tmp_path / "outside.json").read_text()[:-20])
    listed = {each["file"]: each for each in ask(site, "reports").json()["reports"]}
    assert listed.keys() == {"own.json", "cut.json"}
    assert listed["cut.json"]["error"].startswith("cut.json is no report")
    assert ask(site, "report", file="own.json").json()["confusion"] == {"value": [["sell", "buy", 1]]}
    for file in ("../outside.json", str(tmp_path / "outside.json"), "settings.json"):
        assert ask(site, "report", file=file).status_code == 404
    assert ask(site, "reports", "bob").status_code == 404


def test_every_file_of_the_page_is_served_without_credentials(host, shop):
    site, folder = host(shop.support), files("aiservice.serve.http.playground") / "page"
    names = [path.relative_to(folder).as_posix() for path in folder.rglob("*.*") if path.suffix != ".html"]
    assert "vendor/LICENSES.txt" in names
    assert {site.http.get(f"/playground/{name}").status_code for name in names} == {200}


def test_a_field_that_its_type_keeps_from_callers_is_not_in_the_form_for_a_case(host):
    class Quote(BaseModel):
        price: int
        margin: str = Field("Forty percent", exclude=True)

    def quote(item: str) -> Quote:
        return Quote(price=1)

    [method] = ask(host(quote), "about").json()["methods"]
    assert [*method["expected"]["properties"]] == ["price"]


class Login(BaseModel):
    user: str
    password: SecretStr


@pytest.mark.parametrize(
    "secret",
    [{"login": {"user": "u", "password": "hunter2"}}, {"login": {"password": "hunter2"}}, {"password": "hunter2"}],
)
def test_a_plain_functions_secret_reaches_it_and_not_the_store(host, tmp_path, secret):
    got = []

    def sign_in(place: str, login: Login) -> str:
        got.append(login.password.get_secret_value())
        return "in"

    site = host(sign_in, store=f"sqlite:///{tmp_path}/store.db", reveal=EVERYTHING, record=True)
    events, run = sent(site, "sign_in", place="shop", **secret), ask(site, "run", run_id="r1")
    assert got == (["hunter2"] if "user" in secret.get("login", {}) else [])
    assert (run.json()["arguments"], run.json()["unstored"]) == ({"place": "shop"}, ["login"])
    assert ask(site, "again", run_id="r1").status_code == 409
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("store.db*"))
    assert b"shop" in stored
    assert "hunter2" not in f"{stored}{events}{run.text}{ask(site, 'runs').text}"


def test_a_function_that_needs_approval_takes_no_secret_from_its_caller():
    def pay(pin: SecretStr, amount: int) -> str: ...

    with pytest.raises(DefinitionError, match=r"'pin' holds a secret. Declare that as Injected"):
        app_of(tool(pay, approval=True))
    app_of(tool(partial(pay, pin=SecretStr("1234")), approval=True))


def test_a_followed_run_ends_with_the_value_that_a_call_gives(host):
    def total() -> dict[str, Any]:
        return {"sum": Decimal("1.10")}

    site = host(total)
    assert sent(site, "total")[-1]["result"]["value"] == site.post("ada", "/total", {}).json() == {"sum": "1.10"}


def test_a_followed_run_whose_type_has_changed_ends_with_an_error(host, tmp_path):
    def served(returns):
        class Desk(Protocol):
            def ask(self, question: str) -> returns: ...

        return host(AiServices.create(Desk, model=Script('{"value": 7}').model, store=f"sqlite:///{tmp_path}/store.db"))

    assert sent(served(int), "ask", question="?")[-1]["result"]["value"] == 7
    assert "not JSON of the type that is now declared" in str(followed(served(Login), "r1")[-1])
