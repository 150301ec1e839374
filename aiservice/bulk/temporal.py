"""A job's side of Temporal. Each batch is one short workflow, so no history grows with the job."""

import asyncio
import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowFailureError
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.envconfig import ClientConfig
from temporalio.exceptions import ApplicationError
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode

from aiservice.bulk.batches import ORDER, Order, fill
from aiservice.bulk.items import Item, ItemRunner, Throttle
from aiservice.bulk.target import Target
from aiservice.core.errors import AiServiceError, DefinitionError, StoreError
from aiservice.core.threads import shielded
from aiservice.runtime.call import Options, new_id
from aiservice.runtime.codec import Codec
from aiservice.runtime.journal.leases import holding
from aiservice.runtime.sync.threads import settle
from aiservice.stores import InProcessStore

WORKFLOW = "aiservice.batch"
_LARGEST_BATCH = 16
_GATHERING_SECONDS = 0.02
_ORPHAN_SECONDS = 30 * 24 * 3600
"""After this long, a batch that a killed job left behind is deleted."""
_PASSING = {
    RPCStatusCode[name] for name in ("UNAVAILABLE", "UNKNOWN", "CANCELLED", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED")
}

_log = logging.getLogger("aiservice")


def queue_of(target: Target) -> str:
    if isinstance(target.storage.store, InProcessStore):
        raise DefinitionError(
            f"{target.name} keeps its runs in this process, where no other can read them. "
            "Give the job and its workers one store, such as postgresql://host/database."
        )
    return f"aiservice/{target.name}"


def result_codec(target: Target) -> Codec:
    return Codec(target.returns, f"The result of {target.name}")


@cache
def _runtime() -> Runtime:
    """The default one prints a warning to standard output for each try of each request in an outage."""
    forwarding = LogForwardingConfig(logging.getLogger("temporalio"))
    return Runtime(telemetry=TelemetryConfig(logging=LoggingConfig("ERROR", forwarding=forwarding)))


async def connect(engine: object) -> Client:
    """The namespace, TLS and API key of an address come from Temporal's own variables and configuration file."""
    if isinstance(engine, Client):
        return engine
    if not (engine and isinstance(engine, str)):
        raise DefinitionError(f'engine= takes an address, such as "localhost:7233", or a Temporal client: {engine!r}.')
    settings = ClientConfig.load_client_connect_config()
    settings["target_host"] = engine.removeprefix("temporal://")
    try:
        return await Client.connect(**settings, runtime=_runtime())
    except (RuntimeError, ValueError) as error:
        raise AiServiceError(f"No Temporal server answers at {engine}. Check that it runs there. ({error})") from None


@dataclass
class _Batch:
    orders: list[bytes] = field(default_factory=list)
    outcomes: list[bytes] = field(default_factory=list)
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Dispatcher(ItemRunner):
    def __init__(
        self, target: Target, options: Options, concurrency: int, answers: Mapping[str, object], engine: object
    ) -> None:
        super().__init__(target, options, Throttle(concurrency), answers)
        if options.model or options.settings.get("extra_body"):
            raise DefinitionError("options(model=, extra_body=) cannot reach a worker. Give those to create().")
        self._engine, self._queue, self._result = engine, queue_of(target), result_codec(target)
        # Small enough that a low concurrency is still spread over several workers.
        self._size = max(1, min(_LARGEST_BATCH, concurrency // 8))
        self._gathering: _Batch | None = None
        self._waits: set[asyncio.Task[None]] = set()
        self._client: Client | None = None
        self._quiet_until = 0.0
        self._connecting = asyncio.Lock()

    def prepare(self, item: Item[Any, Any], arguments: Mapping[str, Any]) -> bytes:
        codecs, stored = self.target.runnable.codecs, {}
        self.target.runnable.bind((), {**self.target.fixed, **arguments})
        for name, value in self.target.fixed.items():
            with suppress(StoreError):  # A secret or a live object, which the workers' own partial supplies.
                stored[name] = codecs[name].dump(value)
        stored |= {name: codecs[name].dump(value) for name, value in arguments.items()}
        options = self.options
        order = Order(run_id=item.run_id, scope=options.scope, settings={**options.settings}, arguments=stored)
        order["is_scored"] = options.is_scored
        return ORDER.encode({**order, "tags": options.tags or None, "limits": options.limits})

    def stop(self) -> None:
        """Batches that no worker has taken are withdrawn. The others finish there, and are in the journal."""
        super().stop()
        while self._waits:
            self._waits.pop().cancel()

    def _can_repeat(self, item: Item[Any, Any], call: Any) -> bool:
        return False  # Its worker has.

    async def _attempt(self, item: Item[Any, Any], call: Any) -> bool:
        cuts = await self.throttle.enter()
        try:
            batch = self._gathering = self._gathering or _Batch()
            place = len(batch.orders)
            batch.orders.append(call)
            if place + 1 == self._size:
                self._gathering = None
            await (batch.ended.wait() if place else self._lead(batch))
            return bool(batch.outcomes) and fill(item, batch.outcomes[place], self._result)
        finally:
            self.throttle.leave(cuts, refused=False)

    async def _lead(self, batch: _Batch) -> None:
        """The first item of a batch sends it."""
        storage = self.target.storage
        key = storage.key("batch", "", new_id())
        try:
            await asyncio.sleep(_GATHERING_SECONDS)
            if self._gathering is batch:
                self._gathering = None
            if not self.stopped:
                client = await self._connected()
                async with holding(storage.store, key, "a batch") as lease:
                    await storage.store.append(key, batch.orders, lease)
                self._waits.add(wait := asyncio.create_task(self._dispatch(client, key, len(batch.orders))))
                try:
                    await settle([wait])
                    if not wait.cancelled():
                        wait.result()
                        batch.outcomes = await storage.store.read(key, len(batch.orders))
                finally:
                    self._waits.discard(wait)
                    with shielded(), suppress(StoreError):  # A worker that comes to it later finds nothing to do.
                        await storage.put(key, None)
        finally:
            batch.ended.set()

    async def _connected(self) -> Client:
        async with self._connecting:
            if self._client is None:
                client, storage = await connect(self._engine), self.target.storage
                asked = DescribeTaskQueueRequest(
                    namespace=client.namespace,
                    task_queue=TaskQueue(name=self._queue),
                    task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
                )
                with suppress(RPCError):
                    if not (await client.workflow_service.describe_task_queue(asked)).pollers:
                        _log.warning("Waiting for a worker of %s. Start one with `aiservice worker`.", self.target.name)
                await replace(storage, retain=_ORPHAN_SECONDS).sweep({"batch": storage.store.delete})
                self._client = client
        return self._client

    async def _dispatch(self, client: Client, key: str, size: int) -> None:
        id = f"aiservice-{key.split('/')[-2]}"
        while True:
            try:
                return await client.execute_workflow(  # type: ignore[no-any-return]
                    WORKFLOW,
                    args=[key, size, self.target.fingerprint],
                    id=id,
                    task_queue=self._queue,
                    id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                )
            except RPCError as error:
                if error.status not in _PASSING:
                    raise AiServiceError(f"Temporal refused a batch: {error}") from error
                if time.monotonic() > self._quiet_until:
                    self._quiet_until = time.monotonic() + 60
                    _log.warning("Waiting for Temporal, which does not answer: %s", error)
                await asyncio.sleep(1)
            except WorkflowFailureError as error:
                cause = error.cause.__cause__ or error.cause
                if isinstance(cause, ApplicationError) and cause.non_retryable:
                    raise DefinitionError(cause.message) from None
                raise AiServiceError(f"Temporal gave up on a batch: {cause}. Run the job again to go on.") from error
            except asyncio.CancelledError:
                with shielded(), suppress(RPCError, TimeoutError):
                    async with asyncio.timeout(2):
                        await client.get_workflow_handle(id).terminate(reason="Its job has stopped.")
                raise
