"""The ways in: `map`, a dry run of it, and a single run on an engine."""

import heapq
import logging
import random
import sys
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, TypedDict, TypeVar, Unpack, overload

from aiservice.bulk.items import CONCURRENCY, Item, ItemRunner, Throttle, check_count
from aiservice.bulk.job_runner import JobRunner
from aiservice.bulk.progress import Progress, draw
from aiservice.bulk.run_ids import RunIds, run_prefix
from aiservice.bulk.target import Target
from aiservice.bulk.vendor_batches import IN_BATCHES_AT_ONCE, BatchRunner, BudgetThrottle
from aiservice.chat.config import Candidate
from aiservice.core.errors import DefinitionError, require_extra
from aiservice.core.limits import Limits
from aiservice.core.model import check_keywords
from aiservice.core.prices import BATCH
from aiservice.core.result import Result
from aiservice.core.store import Store
from aiservice.runtime.call import Call, new_id
from aiservice.runtime.stream import Run, Stream
from aiservice.runtime.sync.channel import run_sync
from aiservice.service.method import plan_behind
from aiservice.stores import InProcessStore

Input = TypeVar("Input")
T = TypeVar("T")
Inputs = Iterable[Input] | AsyncIterable[Input]

_OUT_ON_ENGINE = 1024

_log = logging.getLogger("aiservice")


class Keywords(TypedDict, total=False):
    concurrency: int | None
    """The most items at once: 16 by default. On an engine, for all its workers together: 1,024 by default."""
    ordered: bool
    """False gives the items as they finish."""
    job: str | None
    """With a name, each item's steps are stored, and running the job again skips what is done."""
    store: Store | str | None
    """Where, if not in the function's own. With this or an engine, the job is by default named after the function."""
    version: str | int | None
    """With another one, every item runs anew."""
    keep_results: bool
    """Go on with the stored results although the source of the job's functions has changed."""
    key: Callable[[Any], object] | None
    """Of an input: what else it is known by, besides its arguments."""
    arguments: Callable[[Any], Mapping[str, Any]] | None
    """Of an input: its arguments by name."""
    answers: Mapping[str, object] | None
    """For the items that have paused, by request id, as for `resume`, or functions that make them from the request."""
    limits: Limits | None
    """For the whole job."""
    progress: bool | Callable[[Progress], object] | None
    """Whether to draw a bar, which by default is done on a terminal; or a function to tell instead."""
    total: int | None
    """The number of inputs, if they have no `len`."""
    engine: object
    """The address of a Temporal server, or a client of one."""
    batch: bool
    """Send the model calls through their vendor's batch API, at half the price. Answers may then take a day."""


@overload
def map(
    function: Callable[..., Awaitable[Result[T]] | Result[T]], inputs: Inputs[Input], **keywords: Unpack[Keywords]
) -> Stream[Item[Input, T]]: ...
@overload
def map(
    function: Callable[..., Awaitable[T]], inputs: Inputs[Input], **keywords: Unpack[Keywords]
) -> Stream[Item[Input, T]]: ...
@overload
def map(function: Callable[..., T], inputs: Inputs[Input], **keywords: Unpack[Keywords]) -> Stream[Item[Input, T]]: ...
def map(function: Callable[..., Any], inputs: Inputs[Any], **keywords: Unpack[Keywords]) -> Stream[Item[Any, Any]]:
    """Call a service method, an agent, a flow or a function for each input. Read it with `for` or `async for`."""
    check_keywords(keywords, Keywords.__optional_keys__, "bulk.map")
    _check_inputs(inputs)
    target, engine, job = Target(function, keywords.get("store")), keywords.get("engine"), keywords.get("job")
    if not target.first:
        raise DefinitionError(f"bulk.map: {target.name} has no parameter for the input. Give it one.")
    if job is not None:
        _check_name("bulk.map: job", job)
    if (in_batches := keywords.get("batch", False)) and engine is not None:
        raise DefinitionError("bulk.map: batch=True leaves the work to the vendor, so it takes no engine=.")
    if job is None and ((keywords.get("store"), engine) != (None, None) or in_batches):
        job = target.name
    if job and keywords.get("store") is engine is None and isinstance(target.storage.store, InProcessStore):
        _log.warning('The job %r is kept only in this process. To outlast it, pass store="sqlite:///jobs.db".', job)
    if (concurrency := keywords.get("concurrency")) is None:
        concurrency = IN_BATCHES_AT_ONCE if in_batches else CONCURRENCY if engine is None else _OUT_ON_ENGINE
    check_count("concurrency", concurrency)
    limits = keywords.get("limits") or Limits()
    if not isinstance(limits, Limits):
        raise DefinitionError("bulk.map: limits= takes Limits(...) or None.")
    if plan := plan_behind(target.runnable):
        model = target.runnable.options.model or plan.model
        for provider, _ in (candidates := model.candidates if model else ()):
            limits.check_price(provider)
        if in_batches and candidates and not _has_batch_api(candidates):
            raise DefinitionError(
                f"bulk.map: {candidates[0][0].name} has no batch API here. "
                "Leave out batch=True, or use an openai:, anthropic: or gemini: model."
            )
    shown = keywords.get("progress")
    report = shown if callable(shown) else draw if shown or (shown is None and _is_terminal()) else None
    total = keywords.get("total", len(inputs) if isinstance(inputs, Sized) else None)
    # Looking prices up takes time, so it is done only for someone who asks.
    progress = Progress(total, cost=0.0 if report or limits.cost is not None else None)
    items = _runner(target, engine, concurrency, keywords.get("answers"))
    items.batches_key = key = _batches_key(target, job) if job else ""
    if in_batches:
        throttle = BudgetThrottle(concurrency, limits, progress)
        items = BatchRunner(target, items.options, throttle, items.answers, batches_key=key, progress=progress)
    runner = JobRunner(
        items,
        inputs,
        concurrency,
        ordered=keywords.get("ordered", True),
        run_ids=RunIds(job, target, target.runnable.options, keywords.get("key"), keywords.get("version"))
        if job
        else None,
        arguments=keywords.get("arguments") or target.arguments,
        limits=limits,
        progress=progress,
        report=report,
        keep_results=keywords.get("keep_results", False),
    )
    return Run(Call("map", runner.work, id=new_id())).output()


def _runner(target: Target, engine: object, concurrency: int, answers: Mapping[str, object] | None) -> ItemRunner:
    if engine is None:
        return ItemRunner(target, target.runnable.options, Throttle(concurrency), answers or {})
    require_extra("temporal", "engine=", "temporalio")
    from aiservice.bulk.temporal import Dispatcher

    return Dispatcher(target, target.runnable.options, concurrency, answers or {}, engine)


def _has_batch_api(candidates: Sequence[Candidate]) -> bool:
    return bool(candidates and getattr(candidates[0][0], "has_batch_api", False))


def _batches_key(target: Target, job: str) -> str:
    return target.storage.key("sent", target.runnable.options.scope, run_prefix(job))


def _check_inputs(inputs: object) -> None:
    # These can be iterated too, for their letters, keys or column names.
    is_misleading = isinstance(inputs, str | bytes | Mapping) or hasattr(type(inputs), "columns")
    if is_misleading or not isinstance(inputs, Iterable | AsyncIterable):
        raise DefinitionError(
            f"bulk.map takes a list or an iterator of inputs, not a {type(inputs).__name__}. Pass its rows or values."
        )


def _check_name(what: str, name: object) -> None:
    if not (name and isinstance(name, str)):
        raise DefinitionError(f"{what} is {name!r}. Pass a non-empty string.")


def _is_terminal() -> bool:
    return bool(sys.stderr) and sys.stderr.isatty()


@dataclass(frozen=True)
class Estimate:
    """For all the inputs, from the items of the sample."""

    items: int
    tokens: int
    cost: float | None
    """In US dollars, or None if a price is unknown."""
    sample: list[Item[Any, Any]]

    def __str__(self) -> str:
        cost = "an unknown cost" if self.cost is None else f"${self.cost:,.{2 if self.cost >= 1 else 4}f}"
        failed = sum(each.error is not None for each in self.sample)
        return (
            f"{self.items:,} items would take about {self.tokens:,} tokens, at {cost}. "
            f"That is from a sample of {len(self.sample):,}, of which {failed:,} failed or paused."
        )


def estimate(
    function: Callable[..., Any], inputs: Iterable[Any], *, sample: int = 20, **keywords: Unpack[Keywords]
) -> Estimate:
    """Really run a sample, drawn from all the inputs. With `job=`, the job will not run those again."""
    _check_inputs(inputs)
    check_count("sample", sample)
    lots, counter, used = random.Random(0), count(), Progress()
    drawn = heapq.nsmallest(sample, zip(inputs, counter, strict=False), key=lambda _: lots.random())
    # Nobody waits a day for a sample. Of a flow or a function, it is not known which calls could go in batches.
    plan = plan_behind(Target(function).runnable) if keywords.pop("batch", False) else None
    is_halved = plan and plan.model and _has_batch_api(plan.model.candidates)
    keywords["total"] = len(drawn)
    items = list(map(function, [input for input, _ in drawn], **keywords))
    for item in items:
        bills = tuple(bill.with_details(tier=BATCH) if is_halved else bill for bill in item.usage.bills)
        used.count(replace(item, usage=replace(item.usage, bills=bills)))
    total = next(counter)
    scale = total / max(1, len(items))
    return Estimate(total, round(used.tokens * scale), used.cost and used.cost * scale, items)


def forget(function: Callable[..., Any], job: str, *, store: Store | str | None = None) -> None:
    """Delete all that a job has stored in the current scope, under any plan."""
    target = Target(function, store)
    storage, scope = target.storage, target.runnable.options.scope

    async def delete(_: object) -> None:
        for digit in range(256):  # A part of the keys at a time, as all of them may not fit in memory.
            for key in await storage.store.keys(storage.key("run", scope, f"{run_prefix(job)}{digit:02x}")[:-1]):
                await storage.forget(scope, key.split("/")[-2])
        for key in [*await storage.store.keys(_batches_key(target, job)), storage.key("job", scope, run_prefix(job))]:
            await storage.put(key, None)

    run_sync(delete)


class RunKeywords(TypedDict, total=False):
    store: Store | str | None
    answers: Mapping[str, object] | None


def run(
    function: Callable[..., Any], input: Any, *, engine: object, run_id: str, **keywords: Unpack[RunKeywords]
) -> Any:
    """One durable call on a worker. Calling again with that id waits for it, goes on with it, or gives its value."""
    return run_sync(lambda _: arun(function, input, engine=engine, run_id=run_id, **keywords))


async def arun(
    function: Callable[..., Any], input: Any, *, engine: object, run_id: str, **keywords: Unpack[RunKeywords]
) -> Any:
    check_keywords(keywords, RunKeywords.__optional_keys__, "bulk.run")
    _check_name("bulk.run: run_id", run_id)
    target, item = Target(function, keywords.get("store")), Item[Any, Any](input, 0, run_id=run_id)
    runner = _runner(target, engine, 1, keywords.get("answers"))
    await runner.run(item, runner.prepare(item, target.arguments(input)))
    if item.error:
        raise item.error
    return item.value
