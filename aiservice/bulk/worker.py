"""A worker's side of Temporal."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from contextlib import AsyncExitStack
from datetime import timedelta
from typing import Any

from temporalio import activity, workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ApplicationError
from temporalio.worker import (
    CustomSlotSupplier,
    FixedSizeSlotSupplier,
    PollerBehaviorSimpleMaximum,
    SlotPermit,
    Worker,
    WorkerTuner,
)

from aiservice.bulk.batches import ORDER, OUTCOME, outcome_of
from aiservice.bulk.items import CONCURRENCY, Item, ItemRunner, Throttle, check_count, is_stores_fault
from aiservice.bulk.placing import RUN_WORKFLOW, work_on
from aiservice.bulk.target import Target
from aiservice.bulk.temporal import WORKFLOW, connect, queue_of, result_codec
from aiservice.chat.rates import WORKERS_STORE
from aiservice.core.errors import DefinitionError
from aiservice.core.store import Store
from aiservice.runtime.call import Options
from aiservice.runtime.journal.leases import holding
from aiservice.runtime.sync.threads import settle

_HEARTBEAT_SECONDS = 15
"""As long as a lease, before whose end no other worker could take the items over."""
_GRACE_SECONDS = 30
_ATTEMPTS = 10
_STORE_ATTEMPTS = 3


@workflow.defn(name=WORKFLOW, sandboxed=False)
class _BatchWorkflow:
    @workflow.run
    async def run(self, key: str, size: int, plan: str) -> None:
        await workflow.execute_activity(
            WORKFLOW,
            args=[key, size, plan],
            heartbeat_timeout=timedelta(seconds=_HEARTBEAT_SECONDS),
            start_to_close_timeout=timedelta(days=7),
            retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=30), maximum_attempts=_ATTEMPTS),
        )


@workflow.defn(name=RUN_WORKFLOW, sandboxed=False)
class _RunWorkflow:
    @workflow.run
    async def run(self, key: str) -> None:
        await workflow.execute_activity(
            RUN_WORKFLOW,
            key,
            heartbeat_timeout=timedelta(seconds=_HEARTBEAT_SECONDS),
            start_to_close_timeout=timedelta(days=7),
            retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=30)),  # Until a worker has code that fits.
        )


class _Intake(CustomSlotSupplier):
    """Takes a batch only when items are running short, which leaves the rest to workers that have room."""

    def __init__(self, concurrency: int) -> None:
        self.throttle = Throttle(concurrency)
        self._items, self._changed = 0, asyncio.Event()

    def add(self, items: int) -> None:
        self._items += items
        self._changed.set()

    async def reserve_slot(self, ctx: object) -> SlotPermit:
        while self._items >= 2 * self.throttle.limit:
            self._changed.clear()
            await self._changed.wait()
        return SlotPermit()

    def try_reserve_slot(self, ctx: object) -> None:
        return None

    def mark_slot_used(self, ctx: object) -> None:
        pass

    def release_slot(self, ctx: object) -> None:
        pass


class _Activity:
    def __init__(self, target: Target, intake: _Intake) -> None:
        self._target, self._intake = target, intake
        self._store, self._plan, self._result = target.storage.store, target.fingerprint, result_codec(target)

    @activity.defn(name=WORKFLOW)
    async def run(self, key: str, size: int, plan: str) -> None:
        name = self._target.name
        if plan != self._plan:
            raise ApplicationError(
                f"The worker {activity.client().identity} has another plan for {name} than the job. "
                "Give both the same code, model, settings and version of aiservice, and restart the "
                "worker. If they are two targets of one name, give one another name=.",
                non_retryable=True,
            )
        if not key.startswith(self._target.storage.key("batch", "")):
            raise ApplicationError(f"That is no batch of {name}.", non_retryable=True)
        WORKERS_STORE.set(self._store)
        await _with_heartbeats(self._work(key, size))

    @activity.defn(name=RUN_WORKFLOW)
    async def run_started(self, key: str) -> None:
        WORKERS_STORE.set(self._store)
        self._intake.add(2)  # Unlike an item it waits for no place, so it counts for one that waits as well.
        try:
            await _with_heartbeats(work_on(self._target, key))
        finally:
            self._intake.add(-2)

    async def _work(self, key: str, size: int) -> None:
        orders = await self._store.read(key)
        if len(orders) < size:
            raise ApplicationError(
                f"A worker of {self._target.name} cannot find its batch. Give the job and its workers one store.",
                non_retryable=True,
            )
        if len(orders) > size:  # An earlier attempt finished, but could not tell Temporal.
            return
        runner = ItemRunner(self._target, Options({}), self._intake.throttle, {})
        self._intake.add(size)
        await settle(tasks := [asyncio.create_task(self._outcome(runner, each)) for each in orders])
        outcomes = await asyncio.gather(*tasks)
        async with holding(self._store, key, "a batch") as lease:
            if lease.length == size:  # Neither withdrawn, nor finished by another attempt.
                await self._store.append(key, outcomes, lease)

    async def _outcome(self, runner: ItemRunner, record: bytes) -> bytes:
        item, codecs = Item[Any, Any](None, 0), self._target.runnable.codecs
        try:
            order: Any = ORDER.decode(record)
            item.run_id, tags = order["run_id"], order.get("tags", {})
            runner.options = Options(order["settings"], scope=order["scope"], tags=tags, limits=order.get("limits"))
            runner.options = runner.options._replace(is_scored=order.get("is_scored", False))
            arguments = {name: codecs[name].load(each) for name, each in order["arguments"].items()}
            if not await runner.run(item, runner.prepare(item, arguments)):
                return OUTCOME.encode({})
        except Exception as error:
            item.error = error
        finally:
            self._intake.add(-1)
        if is_stores_fault(item.error) and activity.info().attempt < _STORE_ATTEMPTS:
            raise ApplicationError("The store failed.")  # Not the error's own text, which Temporal would keep.
        return outcome_of(item, self._result)


async def _with_heartbeats(work: Coroutine[Any, Any, None]) -> None:
    working = asyncio.create_task(work)
    while not working.done():
        try:
            activity.heartbeat()
            await asyncio.wait([working], timeout=1)
        except asyncio.CancelledError:
            # Temporal may only have lost sight of this worker. A tool that was cut off could not run again.
            if activity.is_worker_shutdown():
                working.cancel()
                await settle([working])
                raise
    working.result()


async def work(
    functions: Iterable[Callable[..., Any]],
    engine: object,
    *,
    concurrency: int = CONCURRENCY,
    store: Store | str | None = None,
    ready: Callable[[], object] = lambda: None,
) -> None:
    """Run the items and started runs of just these functions. When it is cancelled, it first finishes what it holds."""
    check_count("concurrency", concurrency)
    targets = [Target(each, store) for each in functions]
    queues, intake, few = [*map(queue_of, targets)], _Intake(concurrency), FixedSizeSlotSupplier(4)
    if twice := next((each.name for each in targets if queues.count(queue_of(each)) > 1), None):
        raise DefinitionError(f"Two of the worker's targets are called {twice}. Give one another name=.")
    client = await connect(engine)
    tuner = WorkerTuner.create_composite(
        workflow_supplier=few, activity_supplier=intake, local_activity_supplier=few, nexus_supplier=few
    )
    workers = [
        Worker(
            client,
            task_queue=queue,
            workflows=[_BatchWorkflow, _RunWorkflow],
            activities=[activities.run, activities.run_started],
            tuner=tuner,
            activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
            max_cached_workflows=0,  # Then no workflow waits for the worker that had it, which may be dead.
            max_heartbeat_throttle_interval=timedelta(seconds=_HEARTBEAT_SECONDS / 3),
            graceful_shutdown_timeout=timedelta(seconds=_GRACE_SECONDS),
        )
        for queue, activities in zip(queues, [_Activity(target, intake) for target in targets], strict=True)
    ]
    async with AsyncExitStack() as stack:
        for each in workers:
            await stack.enter_async_context(each)
        ready()
        await asyncio.Event().wait()
