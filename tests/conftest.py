import asyncio
import dataclasses
import importlib.util
import inspect
import os
import uuid

import pytest
from hypothesis import HealthCheck, settings

import aiservice
from tests.needs import need
from tests.servers import SERVERS, find_program

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), derandomize=False, max_examples=5000)
settings.load_profile("quick")

pytest.register_assert_rewrite("tests.fakes", "tests.rules", "tests.providers.wire")

ACCOUNTS = "AISERVICE_MODEL", "AWS_", "AZURE_", "GOOGLE_", "OLLAMA_"


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Runs async tests, and fails one that leaves a task behind."""
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None

    async def main():
        names = inspect.signature(pyfuncitem.obj).parameters
        await pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names})
        assert asyncio.all_tasks() == {asyncio.current_task()}

    asyncio.run(main())
    return True


@pytest.fixture(autouse=True)
def no_real_accounts(monkeypatch):
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL")) or name.startswith(ACCOUNTS):
            monkeypatch.delenv(name)
    # The clouds' libraries must not find the developer's own profile, or ask a metadata service.
    for name, value in {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true"}.items():
        monkeypatch.setenv(name, value)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "CLOUDSDK_CONFIG"):
        monkeypatch.setenv(name, os.devnull)


@pytest.fixture
def ceilings():
    before = dataclasses.asdict(aiservice.ceilings)
    yield aiservice.ceilings
    for name, value in before.items():
        setattr(aiservice.ceilings, name, value)


@pytest.fixture(scope="session")
def database_urls():
    """Gives a server's URL: the one in the environment, or that of a server started for these tests."""
    started = {}

    def url_of(kind):
        server = SERVERS[kind]
        need(importlib.util.find_spec(server.module), f"needs the `{kind}` extra")
        if url := os.environ.get(variable := f"AISERVICE_TEST_{kind.upper()}_URL"):
            return url
        need(
            find_program(server.program), f"set {variable}, or AISERVICE_TEST_SERVERS to the folder of {server.program}"
        )
        if kind not in started:
            started[kind] = server().start()
        return started[kind].url

    yield url_of
    for server in started.values():
        server.remove()


@pytest.fixture(params=["sqlite", "postgres", "redis"])
def database(request, tmp_path, database_urls):
    return f"sqlite:///{tmp_path}/store.db" if request.param == "sqlite" else database_urls(request.param)


@pytest.fixture(params=["in-process", "sqlite", "postgres", "redis"])
def home(request, tmp_path, database_urls):
    """Keywords for `create()` and `@workflow`: each kind of store, under a name that no other test has."""
    url = database_urls(request.param) if request.param in SERVERS else f"sqlite:///{tmp_path}/store.db"
    return {"store": aiservice.InProcessStore() if request.param == "in-process" else url, "name": uuid.uuid4().hex}


@pytest.fixture
def provider():
    from tests.background.provider import StandIn  # Only now, so that the asserts of its helpers are rewritten.

    with StandIn() as stand_in:
        yield stand_in
