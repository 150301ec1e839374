"""For pytest. A project asks for it with `pytest_plugins = ["aiservice.testing.plugin"]` in its top `conftest.py`."""

import os
import re
from collections.abc import Awaitable, Callable, Generator, Iterator
from copy import copy
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

import pytest

from aiservice.chat.providers import providers
from aiservice.core.errors import require_extra
from aiservice.testing.scripted import ScriptedModel

_KEPT_HEADERS = "content-type", "retry-after", "retry-after-ms"
_LOOPBACK = "127.0.0.1", "localhost", "::1"
_CACHE_HINT = rb',"prompt_cache_key":"\w+"|,"cache_control":\{[^{}]*\}|,\{"cachePoint":\{[^{}]*\}\}'


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--aiservice-record", action="store_true", help="record the tests' cassettes anew")
    parser.addoption("--aiservice-offline", action="store_true", help="fail a test that calls a real provider")
    parser.addini("aiservice_offline", "as --aiservice-offline", type="bool", default=False)


@pytest.fixture
def scripted_model() -> Iterator[Callable[..., ScriptedModel]]:
    """Makes scripted models, and fails the test if one of them has steps left."""
    made: list[ScriptedModel] = []

    def make(*steps: object) -> ScriptedModel:
        made.append(ScriptedModel(*steps))
        return made[-1]

    yield make
    for model in made:
        model.assert_finished()


@pytest.fixture
def cassette(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> Iterator[Any]:
    """Replays `cassettes/<module>/<test>.yaml` beside the test's file, which `--aiservice-record` makes."""
    require_extra("test", "Cassettes", "vcr")
    import vcr

    path = (
        request.path.parent
        / "cassettes"
        / request.path.stem
        / (re.sub(r"[^\w.-]+", "_", request.node.nodeid.partition("::")[2]) + ".yaml")
    )
    if recording := request.config.getoption("--aiservice-record"):
        path.unlink(missing_ok=True)
    elif not path.exists():
        pytest.fail(f"There is no cassette {path}. Record it with --aiservice-record.", pytrace=False)
    else:
        for vendor in _provider_module("vendors").VENDORS.values():  # Replaying needs no account.
            if vendor.key_variable and vendor.key_variable not in os.environ:
                monkeypatch.setenv(vendor.key_variable, "replayed")
        monkeypatch.setattr(_provider_module("credentials").KeyFunction, "ask", _replayed_key)
    scrubber = _Scrubber()
    recorder = vcr.VCR()
    recorder.register_matcher("body", _same_but_for_caching)
    with recorder.use_cassette(
        str(path),
        record_mode="all" if recording else "none",
        match_on=["method", "uri", "body"],
        decode_compressed_response=True,  # Or a key could hide in a body that nobody can read.
        before_record_request=scrubber.request,
        before_record_response=scrubber.response,
    ) as played:
        yield played


def _same_but_for_caching(sent: Any, recorded: Any) -> None:
    """What tells a vendor how to cache changes no answer, and the key among it differs with a test's memory ids."""
    from vcr import matchers

    sent, recorded = copy(sent), copy(recorded)
    for request in (sent, recorded):
        request.body = request.body and re.sub(_CACHE_HINT, b"", request.body)
    matchers.body(sent, recorded)


async def _replayed_key(_: object) -> str:
    return "replayed"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    try:
        return (yield)
    except Exception as error:
        if type(error).__name__ == "CannotOverwriteExistingCassetteException" and _has_cassette(item):
            error.add_note("The cassette does not have this request. Record it anew with --aiservice-record.")
        raise


class _Scrubber:
    """Keeps only the headers that are known to be harmless, and takes what the others held out of the bodies."""

    def __init__(self) -> None:
        self._secrets: set[bytes] = set()

    def request(self, request: Any) -> Any:
        secrets_in = _provider_module("credentials").secrets_in
        for name, value in request.headers.items():
            self._secrets.update(secret.encode() for secret in secrets_in(name, str(value)) if len(secret) >= 12)
        request.headers = {}
        request.uri = re.sub(
            r"//[^/@]*@|([?&](?!alt=|api-version=)[^=&]+=)[^&]*", lambda found: found[1] or "//", request.uri
        )
        return request

    def response(self, response: dict[str, Any]) -> dict[str, Any]:
        response["headers"] = {
            name: value for name, value in response["headers"].items() if name.lower() in _KEPT_HEADERS
        }
        if isinstance(body := response["body"].get("string"), bytes):
            for secret in self._secrets:
                body = body.replace(secret, b"***")
            response["body"]["string"] = body
        return response


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    """Not a fixture: those of a module or a session would be set up before it."""
    offline = item.config.getoption("--aiservice-offline") or item.config.getini("aiservice_offline")
    with pytest.MonkeyPatch.context() as patch:
        if offline and not _has_cassette(item):
            default, users = _provider_module("engines.default"), _provider_module("engines.users_client")
            for engine in default.AiohttpEngine, users.HttpxEngine:
                patch.setattr(engine, "send", _only_local(engine.send))
        return (yield)


def _has_cassette(item: pytest.Item) -> bool:
    return "cassette" in getattr(item, "fixturenames", ())


def _only_local(send: Callable[..., Awaitable[object]]) -> Callable[..., Awaitable[object]]:
    async def checked(engine: object, url: str, *rest: object) -> object:
        if (host := urlsplit(url).hostname) not in _LOOPBACK and not await _is_mocked(engine):
            pytest.fail(f"This test calls {host}, and real calls are forbidden. Use a cassette or a ScriptedModel.")
        return await send(engine, url, *rest)

    return checked


async def _is_mocked(engine: object) -> bool:
    import httpx

    client: Any = getattr(engine, "_client", None)
    if isinstance(client, _provider_module("engines.pools").PerLoop):
        client = await client.get()
    return isinstance(getattr(client, "_transport", None), httpx.MockTransport | httpx.ASGITransport)


def _provider_module(name: str) -> Any:
    return import_module(f"{providers.__name__}.{name}")
