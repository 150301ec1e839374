import asyncio
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from aiservice import (
    AiServices,
    AuthError,
    DefinitionError,
    InProcessStore,
    LimitError,
    Limits,
    ProviderError,
    ResumeError,
    bulk,
    ceilings,
    export_scope,
    with_options,
)
from aiservice.testing import ScriptedModel
from tests.bulk.batch_scenario import Doubler, doubler, numbers, requests_for
from tests.bulk.batch_vendor import MODELS, BatchVendor, model_at
from tests.providers.wire import CHECKS, mismatch
from tests.serve.kit import needs

each_vendor = pytest.mark.parametrize("vendor", MODELS)


@pytest.fixture
def stand_in():
    with BatchVendor() as vendor:
        yield vendor


def run(ask, count, **keywords):
    return [item.error or item.value.double for item in bulk.map(ask, numbers(count), batch=True, **keywords)]


def doubles(count):
    return [2 * number for number in range(count)]


def failing(number, *fates):
    left = [*fates]
    return lambda body: left.pop(0) if left and f'Number {number}"' in json.dumps(body) else "succeeded"


@each_vendor
def test_tool_rounds_and_invalid_answers_each_take_one_more_batch(stand_in, vendor):
    store = InProcessStore()
    ask = with_options(doubler(stand_in.url, vendor, store=store), scope="acme")
    assert run(ask, 31) == doubles(31)
    assert [len(batch.requests) for batch in stand_in.batches.values()] == [31, 15, 3]
    assert run(ask, 31) == doubles(31) and stand_in.billed.total() == requests_for(31)
    assert {log["kind"] for log in export_scope(store, "acme")} == {"job", "run"}


@pytest.mark.slow
@each_vendor
def test_what_is_sent_fits_the_sdks_types_and_the_sdks_read_the_stand_in(stand_in, vendor):
    needs("openai"), needs("anthropic")
    stand_in.fate = failing(1, "invalid")
    run(doubler(stand_in.url, vendor), 6)
    for batch in stand_in.batches.values():
        for body in batch.requests.values():
            for check in CHECKS[MODELS[vendor][0].partition(":")[0]]:
                check(body | {"stream": False} if vendor == "anthropic" else body)
    batch = stand_in.batches["batch_0"]
    if vendor == "anthropic":
        from anthropic import Anthropic
        from anthropic.types.messages.batch_create_params import BatchCreateParams

        assert mismatch(batch.order, BatchCreateParams) is None
        with Anthropic(base_url=stand_in.url, api_key="key", _strict_response_validation=True) as client:
            assert len([*client.messages.batches.list()]) == len(stand_in.batches)
            kinds = Counter(each.result.type for each in client.messages.batches.results(batch.id))
        assert kinds == {"succeeded": 5, "errored": 1}
    elif vendor == "gemini":
        from google.genai import Client

        with Client(api_key="key", http_options={"base_url": stand_in.url, "api_version": "v1beta"}) as client:
            rows = client.batches.get(name=f"batches/{batch.id}").dest.inlined_responses
            assert [bool(row.error) for row in rows] == [False, True, False, False, False, False]
            asked = {"contents": [{"parts": [{"text": "Number 1"}], "role": "user"}], "metadata": {"key": "a"}}
            client.batches.create(model="gemini-3-flash-preview", src=[asked], config={"display_name": "theirs"})
        assert [*stand_in.batches.values()][-1].path == batch.path
    else:
        from openai import OpenAI
        from openai.types.batch_create_params import BatchCreateParams

        assert mismatch(batch.order, BatchCreateParams) is None
        with OpenAI(base_url=f"{stand_in.url}/v1", api_key="key", _strict_response_validation=True) as client:
            assert [each.status for each in client.batches.list()] == ["completed"] * len(stand_in.batches)


@each_vendor
def test_it_costs_half(stand_in, vendor):
    needs("genai_prices")
    [item] = bulk.map(doubler(stand_in.url, vendor), ["Number 1"], batch=True)
    [bill] = item.usage.bills
    assert item.usage.cost == pytest.approx(type(item.usage)(1000, 100).priced(bill.tariff).cost / 2)
    own = AiServices.create(Doubler, model_at(stand_in.url, vendor, price=(2, 10))).ask
    assert next(iter(bulk.map(own, ["Number 1"], batch=True))).usage.cost == pytest.approx(0.0015)


@each_vendor
def test_only_what_expired_or_failed_in_passing_is_sent_again(stand_in, vendor):
    stand_in.fate = failing(1, "expired", "overloaded")
    assert run(doubler(stand_in.url, vendor), 3) == doubles(3)
    assert {*stand_in.billed.values()} == {1}


@each_vendor
def test_a_refused_request_fails_its_item_and_is_asked_anew_in_the_next_run(stand_in, vendor):
    stand_in.fate, ask = failing(1, "invalid"), doubler(stand_in.url, vendor)
    first, error, third = run(ask, 3)
    assert (first, third, type(error), error.status) == (0, 4, ProviderError, 400) and "It is invalid" in str(error)
    assert run(ask, 3) == doubles(3)


@each_vendor
def test_a_batch_whose_receipt_was_lost_is_found_and_not_sent_again(stand_in, vendor):
    run(doubler(stand_in.url, vendor), 3, job="another of the same size")
    stand_in.billed.clear()
    statuses = [503]
    stand_in.on_submit = lambda: statuses and statuses.pop()
    assert run(doubler(stand_in.url, vendor), 3) == doubles(3)
    assert {*stand_in.billed.values()} == {1}


@pytest.mark.parametrize("status", [401, 404, 503])
def test_a_job_that_cannot_ask_for_its_answers_keeps_its_batches(stand_in, status):
    statuses, ask = [status], doubler(stand_in.url, "openai")
    stand_in.on_question = lambda: statuses and statuses.pop()
    if status == 401:
        with pytest.raises(AuthError):
            run(ask, 3)
    assert run(ask, 3) == doubles(3) and {*stand_in.billed.values()} == {1}


@pytest.mark.parametrize("vendor", ["openai", "gemini"])
def test_batches_shrink_to_what_the_vendors_queue_takes(stand_in, vendor):
    stand_in.queue_size = 6
    assert run(doubler(stand_in.url, vendor), 12) == doubles(12)
    assert {*stand_in.billed.values()} == {1}


def test_no_batch_is_larger_than_a_request_may_be(stand_in, monkeypatch):
    monkeypatch.setattr(ceilings, "payload_bytes", 6000)
    ask = doubler(stand_in.url, "anthropic")
    assert run(ask, 20) == doubles(20) and len(stand_in.batches) > 3
    [item] = bulk.map(ask, ["Number 1" + " " * 4900], batch=True)
    assert "in a batch" in str(item.error)


def test_a_limit_holds_though_batches_are_large(stand_in):
    with pytest.raises(LimitError):
        run(doubler(stand_in.url, "openai"), 2000, limits=Limits(tokens=500_000))
    assert 500_000 < stand_in.billed.total() * 1100 < 600_000


async def test_a_job_that_is_stopped_finds_its_batches_again(stand_in):
    stand_in.seconds, ask = 1000, doubler(stand_in.url, "anthropic")

    def wrapped(text: str) -> int:
        return ask(text).double

    async def read():
        return [item.value async for item in bulk.map(wrapped, numbers(3), batch=True, store=store)]

    store = InProcessStore()
    reading = asyncio.create_task(read())
    while not stand_in.batches:
        await asyncio.sleep(0.01)
    reading.cancel()
    await asyncio.wait([reading])
    stand_in.seconds = 0
    with pytest.raises(ResumeError, match="batch=True"):
        await anext(bulk.map(wrapped, numbers(3), store=store))
    assert await read() == doubles(3) and {*stand_in.billed.values()} == {1}


@each_vendor
def test_a_request_that_was_cancelled_is_not_sent_again(stand_in, vendor):
    stand_in.fate = lambda body: "canceled"
    assert [type(each) for each in run(doubler(stand_in.url, vendor), 2)] == [ProviderError] * 2
    assert len(stand_in.batches) == 1


def test_batches_are_whole_again_once_others_have_left_room_in_the_queue(stand_in):
    stand_in.queue_size = 0
    stand_in.on_submit = lambda: setattr(stand_in, "queue_size", 100 * (len(stand_in.batches) >= 4))
    assert run(doubler(stand_in.url, "openai"), 8) == doubles(8)
    assert [len(batch.requests) for batch in stand_in.batches.values()][:5] == [8, 4, 2, 1, 8]


async def test_a_mended_request_is_found_again_whether_or_not_its_refusal_is_replayed(stand_in):
    def ask():
        return AiServices.create(Doubler, model_at(stand_in.url, "openai", temperature=0.5), store=store).ask

    async def read(ask, texts):
        return [item.value.double async for item in bulk.map(ask, texts, batch=True)]

    store, stand_in.complaint = InProcessStore(), "Unsupported parameter: temperature"
    stand_in.fate = lambda body: "invalid" if "temperature" in body else "succeeded"
    stand_in.on_submit = lambda: setattr(stand_in, "seconds", 1000 * (len(stand_in.batches) > 1))
    reading = asyncio.create_task(read(ask(), ["Number 1"]))
    while len(stand_in.batches) < 2:
        await asyncio.sleep(0.01)
    reading.cancel()
    await asyncio.wait([reading])
    stand_in.seconds, stand_in.on_submit = 0, lambda: None
    await read(taught := ask(), ["Number 2"])
    assert await read(taught, ["Number 1"]) == [2] and {*stand_in.billed.values()} == {1}


def test_sync_code_that_waits_for_a_batch_leaves_its_thread_to_others(stand_in, monkeypatch):
    monkeypatch.setattr(ceilings, "tool_threads", 3)
    ask = doubler(stand_in.url, "openai")
    items = bulk.map(lambda text: ask(text).double, [f"Number {15 * at + 1}" for at in range(10)], batch=True)
    assert [item.value for item in items] == [30 * at + 2 for at in range(10)] and len(stand_in.batches) == 1


def test_a_model_without_a_batch_api_and_an_engine_are_refused(stand_in):
    with pytest.raises(DefinitionError, match="has no batch API"):
        bulk.map(AiServices.create(Doubler, ScriptedModel()).ask, ["a"], batch=True)
    with pytest.raises(DefinitionError, match="no engine="):
        bulk.map(doubler(stand_in.url, "openai"), ["a"], batch=True, engine="localhost:1")


@pytest.mark.slow
def test_the_command(stand_in, tmp_path):
    (tmp_path / "app.py").write_text(
        f"from tests.bulk.batch_scenario import *\nask = doubler({stand_in.url!r}, 'gemini')"
    )
    (tmp_path / "in.csv").write_text("text\nNumber 3\nNumber 4\n")
    command = f"-m aiservice.cli map {tmp_path}/app.py:ask {tmp_path}/in.csv -o {tmp_path}/out.csv --batch".split()
    subprocess.run([sys.executable, *command], check=True, cwd=Path(__file__).parents[2])
    assert (tmp_path / "out.csv").read_text().split() == ["text,double,error", "Number", "3,6,", "Number", "4,8,"]
    assert len(stand_in.batches) == 2


@pytest.mark.slow
def test_a_job_that_is_killed_submits_each_request_once():
    command = sys.executable, "-m", "tests.bulk.batch_scenario", "anthropic", "200", "3"
    seen = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]).stdout)
    assert (seen["kills"], seen["requests"]) == (3, requests_for(200))
