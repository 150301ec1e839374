"""Small forms of the scenarios, and the example product, on workers in processes of their own."""

import asyncio
import signal
from pathlib import Path

import pytest

from aiservice import open_store
from tests.background import scenarios
from tests.background.provider import words
from tests.background.scenarios import ROOT, Cluster
from tests.needs import need
from tests.serve.kit import needs, node
from tests.servers import find_program

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def extras():
    needs("starlette", "uvicorn")


def test_no_event_is_lost_or_doubled_over_disconnects(database):
    seen = scenarios.disconnects(database, 60)
    assert seen["requests"] == seen["runs"]


def test_a_killed_workers_runs_are_finished_by_another(database):
    assert scenarios.killed(database, 6)["effects"] == 6


def test_a_killed_workers_runs_are_finished_on_temporal(tmp_path):
    needs("temporalio", "click")
    need(find_program("temporal"), "set AISERVICE_TEST_SERVERS to the folder of temporal")
    assert scenarios.killed_on_temporal(f"sqlite:///{tmp_path}/runs.db", 3)["effects"] == 3


def test_sigterm_lets_a_started_run_end(tmp_path):
    with Cluster(f"sqlite:///{tmp_path}/runs.db") as cluster:
        worker = cluster.worker()
        run_id = cluster.start(worker, "c1", "slow 100")
        worker.send_signal(signal.SIGTERM)
        worker.wait()
        events = cluster.follow(cluster.worker(), run_id, 0)
        assert (events[-1]["result"]["value"], len(cluster.provider.requests)) == (words(100), 1)


def test_the_chat_product_with_the_ai_sdks_client_on_two_workers(database_urls, tmp_path):
    needs("fastapi")
    assert len(Path(ROOT, "examples/chat_product.py").read_text().splitlines()) < 100
    with Cluster(url := database_urls("postgres"), ACME_KEY="acme-key", BOLT_KEY="bolt-key") as cluster:
        cluster.variables["OPENAI_BASE_URL"] = cluster.provider.url
        workers = [cluster.worker(("--app-dir", "examples", "chat_product:app")) for _ in range(2)]
        seen = node("product.mjs", tmp_path, *(each.url for each in workers))

        def ask(token, verb, path):
            return cluster.http.request(verb, workers[0].url + path, headers={"authorization": f"Bearer {token}"})

        assert seen["edited"] == seen["regenerated"] == ["one", "re: one", "other", "re: other"]
        assert (len(seen["left"][1]) < len(words(80)), seen["reloaded"]) == (True, ["slow 80", words(80)])
        assert ("waiting for the approval of refund" in seen["waiting"][1], seen["othersWaiting"]) == (True, [])
        assert seen["approved"][1:] == ["output-availablere: = Order 7 is paid back."]
        assert seen["sidebars"] == [['call refund {"order": 7}', "slow 80", "one"], ["of bolt"]]
        assert [key for key, _ in cluster.provider.requests] == ["acme-key"] * 8 + ["bolt-key"]
        assert ask("t4", "GET", "/bill").json() == pytest.approx((20 * 2 + 2 * 8) / 1e6)
        bill, exported = ask("t2", "GET", "/bill").json(), ask("t2", "GET", "/export").text
        assert (bill > 0, "Order 7" in exported, "of bolt" in exported) == (True, True, False)
        assert [ask(token, "POST", "/erase").status_code for token in ("t1", "t2")] == [403, 200]
        assert (ask("t2", "GET", "/export").json(), ask("t2", "GET", "/bill").json()) == ([], bill)
        assert [key for key in asyncio.run(open_store(url).keys("")) if "acme,member" in key] == []
        assert len(ask("t3", "GET", "/ai/conversations/list").json()) == 1
