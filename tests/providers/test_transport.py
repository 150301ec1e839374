import asyncio
import email.utils
import gc
import logging
import shutil
import socket
import ssl
import subprocess
import sys
import time
import traceback
from itertools import islice

import httpx
import pytest

from aiservice import (
    AuthError,
    ContextLengthError,
    DefinitionError,
    LimitError,
    ProviderError,
    RateLimitError,
    chat_model,
)
from tests.background.provider import StandIn, words
from tests.fakes import DONE, KEY, Script, delta, event_stream, sse
from tests.loopback import Loopback, chunked, completion, http
from tests.needs import need
from tests.rules import assert_event_rules, read_all


def failure(status, message="no", headers=None, **fields):
    return httpx.Response(
        status, json={"error": {"message": message, **fields}}, headers={"retry-after": "0"} | (headers or {})
    )


def first_delay(response):
    with Script(response).model.stream("?") as run:
        return next(event.delay for event in run if event.type == "retry")


@pytest.mark.parametrize("status", [408, 409, 429, 500, 529])
def test_a_passing_failure_is_tried_again_within_one_step(status):
    events, error = read_all(Script(failure(status), failure(status), "ok").model.stream("?"))
    assert_event_rules(events, error)
    assert [(event.attempt, event.error.status, event.step) for event in events if event.type == "retry"] == [
        (1, status, 1),
        (2, status, 1),
    ]


def test_after_max_retries_the_last_error_is_raised():
    script = Script(failure(500), failure(429, "slow down", {"x-request-id": "req_7"}), max_retries=1)
    with pytest.raises(RateLimitError, match=r"openai:test answered 429: slow down.*req_7") as raised:
        script.model.call("?")
    assert (raised.value.status, raised.value.request_id) == (429, "req_7")


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        (failure(400), ProviderError),
        (failure(401), AuthError),
        (failure(400, "Incorrect API key provided."), AuthError),
        (failure(429, code="insufficient_quota"), RateLimitError),
        (failure(402), RateLimitError),
        (failure(400, code="context_length_exceeded"), ContextLengthError),
        (failure(429, "Request too large for gpt-4o on tokens per min"), ContextLengthError),
        (failure(429, headers={"retry-after": "600"}), RateLimitError),
        (failure(500, headers={"x-should-retry": "false"}), ProviderError),
    ],
)
def test_what_no_wait_will_cure_is_not_tried_again(response, kind):
    with pytest.raises(ProviderError) as raised:
        Script(response).model.call("?")
    assert type(raised.value) is kind


def test_the_wait_is_what_the_provider_says_or_a_backoff_with_jitter():
    in_a_minute = email.utils.formatdate(time.time() + 60, usegmt=True)
    assert 7 <= first_delay(failure(429, headers={"retry-after": "7"})) <= 9
    assert 30 <= first_delay(failure(429, headers={"retry-after": in_a_minute})) <= 75
    assert first_delay(failure(429, headers={"retry-after": "7", "retry-after-ms": "0"})) == 0
    backoffs = {first_delay(failure(500, headers={"retry-after": "soon"})) for _ in range(3)}
    assert len(backoffs) == 3
    assert all(0.4 <= delay <= 0.5 for delay in backoffs)


def test_a_retry_never_repeats_what_a_reader_has_seen():
    dropped = httpx.ReadError("dropped")
    script = Script(
        event_stream([sse(delta(role="assistant")), dropped]), event_stream([sse(delta(content="a")), dropped])
    )
    seen = []
    with pytest.raises(ProviderError, match="broke before the reply was complete"):
        seen.extend(script.model.stream("?").output())
    assert (seen, len(script.requests)) == (["a"], 2)


def test_a_server_that_ignores_the_stream_flag_is_understood():
    whole = httpx.Response(200, json={"choices": [{"message": {"content": "a"}}]})
    script = Script(whole, event_stream([sse(delta(content="b")), DONE]))
    assert (list(script.model.stream("?").output()), script.model.call("?").text) == (["a"], "b")


def test_settings_and_extra_body_reach_the_request():
    script = Script(forever="ok", temperature=1, max_tokens=9, stop=["."])
    list(script.model.stream("?", temperature=None, top_p=0.5, extra_body={"stream_options": {"x": 1}, "user": "u"}))
    assert script.requests[0] | {"messages": []} == {
        "model": "test",
        "messages": [],
        "top_p": 0.5,
        "stop": ["."],
        "max_completion_tokens": 9,
        "stream": True,
        "stream_options": {"include_usage": True, "x": 1},
        "user": "u",
    }


def test_a_missing_key_names_its_variable():
    with pytest.raises(DefinitionError, match="needs a key. Set OPENAI_API_KEY"):
        chat_model("openai:gpt-5")


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("gpt-5", {}, 'Write "vendor:name"'),
        ("opnai:gpt-5", {}, "not a known vendor. Did you mean 'openai'.*base_url"),
        ("openai:m", {"base_url": "localhost:8080"}, "must be a URL"),
        ("openai:m", {"api_key": "sk-\nx"}, "line break"),
        ("openai:m", {"api_key": "k", "http_client": object()}, "AsyncClient"),
        ("openai:m", {"api_key": "k", "temprature": 0}, "Did you mean 'temperature'"),
    ],
)
def test_a_wrong_model_is_explained(name, keywords, message):
    with pytest.raises(DefinitionError, match=message):
        chat_model(name, **keywords)


def test_a_refused_connection_is_one_clear_error():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(ProviderError, match=rf"{url} \(connection refused\). Check that it is running") as raised:
            chat_model("openai:m", base_url=url, max_retries=0).call("?")
    assert (raised.value.status, raised.value.__context__) == (None, None)


def test_silence_is_a_timeout_and_the_whole_call_has_a_ceiling(ceilings):
    with Loopback(b"") as server:
        with pytest.raises(ProviderError, match=r"silent for 0\.05 seconds.*timeout="):
            chat_model("openai:m", base_url=server.url, timeout=0.05, max_retries=0).call("?")
        ceilings.model_call_seconds = 0.05
        with pytest.raises(LimitError, match="model_call_seconds"):
            chat_model("openai:m", base_url=server.url).call("?")


def test_a_request_or_a_reply_past_the_ceiling_is_refused(ceilings):
    ceilings.payload_bytes = 1000
    with pytest.raises(LimitError, match="size of the request"):
        Script().model.call("x" * 1000)
    with pytest.raises(LimitError, match="size of the reply"):
        Script("x" * 1000).model.call("?")


def test_cancellation_reaches_the_socket():
    with Loopback(chunked(sse(delta(content="a")), end=False)) as server:
        with chat_model("openai:m", base_url=server.url).stream("?") as run:
            assert next(run.output()) == "a"
        assert server.hung_up.wait(10)


@pytest.mark.parametrize("answer", [http({"error": f"Incorrect API key provided: {KEY}"}, 401), b"not http\r\n\r\n"])
def test_the_key_appears_in_no_error_repr_event_or_log(answer, caplog):
    caplog.set_level(logging.DEBUG)
    with Loopback(answer, drop=True) as server:
        model = chat_model("openai:m", base_url=f"{server.url}/v1?code=hush", api_key=KEY, max_retries=0)
        events, error = read_all(model.stream("?"))
        assert server.heads[0]["authorization"] == f"Bearer {KEY}"
        assert server.heads[0]["line"] == "POST /v1/chat/completions?code=hush HTTP/1.1"
    shown = repr([model, vars(model), events, vars(error), traceback.format_exception(error), caplog.text])
    assert isinstance(error, ProviderError)
    assert KEY not in shown
    assert "hush" not in shown


def test_a_key_from_the_environment_goes_only_where_the_environment_says(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with Loopback(completion("ok")) as server:
        chat_model("openai:m", base_url=server.url).call("?")
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        chat_model("openai:m").call("?")
        assert [head.get("authorization") for head in server.heads] == [None, f"Bearer {KEY}"]


@pytest.mark.parametrize("http_client", [None, lambda: httpx.AsyncClient(follow_redirects=True)])
def test_a_redirect_is_not_followed(http_client):
    with Loopback(completion("ok")) as elsewhere, Loopback(http(b"", 307, location=elsewhere.url)) as server:
        with pytest.raises(ProviderError, match="Redirects are not followed"):
            asyncio.run(chat_model("openai:m", base_url=server.url, api_key=KEY, http_client=http_client).acall("?"))
        assert not elsewhere.heads


def test_a_client_function_is_called_once_for_each_loop_and_closed_with_it():
    clients = []

    def make():
        clients.append(httpx.AsyncClient())
        return clients[-1]

    async def twice():
        await model.acall("a")
        await model.acall("b")

    with Loopback(completion("ok")) as server:
        model = chat_model("openai:m", base_url=server.url, http_client=make)
        asyncio.run(twice())
        asyncio.run(twice())
    assert [client.is_closed for client in clients] == [True, True]


def test_proxy_variables_are_honoured(monkeypatch):
    with Loopback(completion("direct")) as server, Loopback(completion("proxied")) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.replace("//", "//user:word@"))
        monkeypatch.setenv("no_proxy", "")
        assert chat_model("openai:m", base_url=server.url).call("?").text == "proxied"
        assert proxy.heads[0]["proxy-authorization"] == "Basic dXNlcjp3b3Jk"
        monkeypatch.setenv("no_proxy", "localhost, 127.0.0.1")
        assert chat_model("openai:m", base_url=server.url).call("?").text == "direct"


def test_certificates_are_checked_against_ssl_cert_file(monkeypatch, tmp_path):
    need(shutil.which("openssl"), "needs the openssl command")
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Loopback(completion("ok"), tls=tls) as server:
        with pytest.raises(ProviderError, match="untrusted certificate. Set SSL_CERT_FILE"):
            asyncio.run(chat_model("openai:m", base_url=server.url).acall("?"))
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert chat_model("openai:m", base_url=server.url).call("?").text == "ok"


@pytest.mark.parametrize("drop", [False, True])
def test_a_finished_answer_does_not_depend_on_how_its_connection_ends(drop):
    with Loopback(chunked(sse(delta(content="a")), DONE, end=False), drop=drop) as server:
        assert list(chat_model("openai:m", base_url=server.url).stream("?").output()) == ["a"]


def test_no_part_of_a_key_survives_the_shortening_of_a_message():
    with pytest.raises(ProviderError) as raised:
        Script(failure(400, f"{'x ' * 990}{KEY} and more")).model.call("?")
    assert KEY[:10] not in str(raised.value)


@pytest.mark.slow
async def test_a_client_is_closed_when_its_model_is_dropped():
    client = Script("ok").client
    await chat_model("openai:m", api_key=KEY, http_client=lambda: client).acall("?")
    gc.collect()
    await asyncio.sleep(0.01)
    assert client.is_closed


async def test_a_cancellation_at_any_moment_gives_a_users_client_its_connection_back():
    def answer(request):
        return chunked(sse(delta(content="Hi")), end=False) if request.get("stream") else completion("Done.")

    async def read():
        async for _ in model.stream("?"):
            pass

    with Loopback(answer) as server:
        async with httpx.AsyncClient(limits=httpx.Limits(max_connections=1), trust_env=False) as client:
            model = chat_model("openai:any", base_url=server.url, http_client=client, timeout=10, max_retries=0)
            for turns in range(60):
                task = asyncio.create_task(read())
                for _ in range(turns):
                    await asyncio.sleep(0)
                while task.cancel() or len(asyncio.all_tasks()) > 1:
                    await asyncio.sleep(0)
            async with model.stream("?").output() as pieces:
                assert await anext(pieces) == "Hi"
            assert (await model.acall("?")).text == "Done."


@pytest.mark.skipif(not hasattr(socket, "TCP_KEEPIDLE"), reason="The system has another name for it.")
def test_a_silent_connection_is_probed_after_a_minute():
    with Loopback(completion("ok")) as server:
        chat_model("openai:m", base_url=server.url).call("?")
        ours = server.connections[0].getpeername()
        sockets = [each for each in gc.get_objects() if type(each) is socket.socket and each.fileno() >= 0]
        [used] = [each for each in sockets if each.getsockname() == ours]
        assert used.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        assert used.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) == 60


def test_a_quick_stream_comes_whole_and_can_be_left_at_any_point():
    with StandIn(pace=0.001) as provider:
        model = provider.model()
        for count in (20, 40):
            with model.stream("slow 200").output() as deltas:
                assert "".join(islice(deltas, count)) == words(count)
        assert ["".join(model.stream("slow 200").output()) for _ in range(2)] == [words(200)] * 2


@pytest.mark.slow
def test_more_calls_at_once_than_the_process_may_open_files_wait_for_a_connection():
    pytest.importorskip("resource")
    program = """
import asyncio, resource, sys
from aiservice import chat_model
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
model = chat_model("openai:m", base_url=sys.argv[1])
async def main():
    print(sum(each.text == "ok" for each in await asyncio.gather(*(model.acall("?") for _ in range(200)))))
asyncio.run(main())
"""
    with Loopback(completion("ok")) as server:
        ran = subprocess.run([sys.executable, "-c", program, server.url], capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("200\n", "")
