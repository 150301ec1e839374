"""The page in Chromium, on SQLite and on PostgreSQL."""

import shutil
import uuid
from contextlib import ExitStack

import pytest

from tests.needs import need
from tests.serve.kit import needs
from tests.serve.playground.kit import EVERYTHING, launch, watched
from tests.serve.playground.teashop import TeaShop


@pytest.fixture(scope="module")
def browser():
    """For a module at a time: while Playwright runs, its event loop keeps `asyncio.run` from working."""
    needs("playwright")
    need(shutil.which("chromium") or shutil.which("chromium-browser"), "needs chromium on the PATH")
    with launch() as browser:
        yield browser


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path, database_urls):
    """An empty one, because an approver sees the runs of every caller."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/store.db"
    url, schema = database_urls("postgres"), f"test_{uuid.uuid4().hex}"
    import psycopg

    with psycopg.connect(url) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
    return f"{url}{'&' if '?' in url else '?'}options=-csearch_path%3D{schema}"


@pytest.fixture
def shop(store, tmp_path):
    return TeaShop(store, tmp_path / "gate")


@pytest.fixture
def site(host, shop, store, tmp_path):
    yield host(*shop.targets, store=store, reveal=EVERYTHING, record=True, models=[shop.other.model], evals=tmp_path)
    shop.gate.touch()  # Or the app would wait for its runs as it ends.


@pytest.fixture
def visit(browser, site):
    """Opens an address as a caller. The test fails if a page throws, or loads anything from another host."""
    with ExitStack() as stack:
        yield lambda caller, address="", site=site: stack.enter_context(watched(browser, site.url, caller, address))
