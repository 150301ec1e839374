"""A started run on Temporal. It is in the store, and Temporal is given only its key."""

import asyncio
from contextlib import suppress
from hashlib import sha256
from typing import Any
from weakref import WeakKeyDictionary

from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError

from aiservice.bulk.target import Target
from aiservice.bulk.temporal import connect, queue_of
from aiservice.core.errors import AiServiceError, DefinitionError
from aiservice.core.records import with_terms
from aiservice.runtime.call import NO_OPTIONS, Call, Launch
from aiservice.runtime.execute import execute
from aiservice.runtime.journal.leases import holding
from aiservice.runtime.journal.records import CALL, EVENTS, OPEN, CallRecord
from aiservice.runtime.journal.storage import sibling_key
from aiservice.runtime.journal.stored_run import StoredRun, options_in
from aiservice.runtime.runlog.cancelling import end_idle_run, end_if_cancelled, is_cancelled
from aiservice.runtime.runlog.earlier import EarlierAttempts
from aiservice.runtime.runlog.launching import call_again, give_up_if_deadly
from aiservice.runtime.runnable import Runnable
from aiservice.runtime.values import Withheld

RUN_WORKFLOW = "aiservice.run"

_clients: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[str, Client]] = WeakKeyDictionary()


async def place(runnable: Runnable, call: Call[Any], engine: object) -> None:
    """Store the call, unless it is stored, and have a worker go on with it."""
    options, storage, queue = call.options, runnable.storage, queue_of(Target(runnable))
    if options.model or options.settings.get("extra_body"):
        raise DefinitionError("options(model=, extra_body=) cannot reach a worker. Give those to create().")
    if call.runnable is None:
        raise DefinitionError(
            f"{runnable.where} has a decorator, which a worker would pass over. Call it in a @workflow."
        )
    assert call.record and options.launch
    record: CallRecord = {**call.record(), "run_id": call.id, "log": "started", "is_placed": True}
    record["is_recorded"], record["untrusted"] = (
        (options.record if storage.record is None else storage.record) or None,
        sorted(call.untrusted) or None,
    )
    # What input guardrails have yet to pass stays beside the run, and only until it ends or pauses.
    guarded = {name: call.arguments[name] for name in runnable.guarded if name in call.arguments}
    arguments = {
        name: runnable.codecs[name].dump(each) for name, each in guarded.items() if not isinstance(each, Withheld)
    }
    if missing := sorted(
        record["digests"].keys() - record["arguments"].keys() - guarded.keys() - runnable.implied.keys()
    ):
        raise DefinitionError(
            f"{runnable.where}: {missing[0]!r} is a secret or a live object, which cannot reach a worker. "
            "Pass its id, and have the tool look it up."
        )
    client, key = await _client(engine), storage.key("run", options.scope, call.id)
    async with holding(storage.store, key, f"a run of {storage.name}") as lease:
        stored = await StoredRun(storage, options.scope, call.id).load()
        options.launch.count = EarlierAttempts(stored).count
        if stored.status == "done":
            return
        await storage.put(sibling_key(key, "open"), None)
        order = {"run_id": call.id, "memory_id": runnable.memory_id_in(call.arguments), "arguments": arguments}
        await storage.put(sibling_key(key, "open"), OPEN.encode(order))  # type: ignore[arg-type]
        # For a run that goes on, a record without a status tells its readers that there is more to come.
        first = (
            EVENTS.encode({"type": "events", "entries": [], "is_queued": True}) if stored.call else CALL.encode(record)
        )
        await storage.store.append(key, [with_terms(first, storage.retain)], lease)
    id = f"aiservice-run-{sha256(key.encode()).hexdigest()[:32]}-{len(stored.records)}"
    try:
        policy = WorkflowIDConflictPolicy.USE_EXISTING
        await client.start_workflow(RUN_WORKFLOW, key, id=id, task_queue=queue, id_conflict_policy=policy)
    except RPCError as error:
        failure = AiServiceError(f"Temporal did not take the run {call.id!r}: {error}")
        async with holding(storage.store, key, f"a run of {storage.name}") as lease:
            if lease.length == len(stored.records) + 1:
                await end_idle_run(storage, key, lease, "failed", failure)
                raise failure from error


async def _client(engine: object) -> Client:
    if not isinstance(engine, str):
        return await connect(engine)
    known = _clients.setdefault(asyncio.get_running_loop(), {})
    return known.get(engine) or known.setdefault(engine, await connect(engine))


async def work_on(target: Target, key: str) -> None:
    """A worker's attempt at a placed run. It raises only where another attempt may do better."""
    storage = target.storage
    if not key.startswith("run/") or key.split("/")[2] != storage.key("run", "").split("/")[2]:
        raise ApplicationError(f"That is no run of {target.name}.", non_retryable=True)
    async with holding(storage.store, key, f"a run of {storage.name}") as lease:
        orders = await storage.store.read(sibling_key(key, "open"), 0, 1)
        if not (lease.length and orders):  # It has ended, or was deleted.
            return
        first = CALL.decode((await storage.store.read(key, 0, 1))[0])
        stored = await StoredRun(storage, options_in(first).scope, first["run_id"]).load()
        if await is_cancelled(storage, key):
            await end_if_cancelled(storage, key, lease)
            return
        if stored.status and not stored.is_queued:
            await storage.put(sibling_key(key, "open"), None)
            return
        if await give_up_if_deadly(stored, lease):
            return
        codecs, launch = target.runnable.codecs, Launch(lease=lease)
        given = {
            name: codecs[name].load(each) for name, each in (OPEN.decode(orders[0]).get("arguments") or {}).items()
        }
        call = call_again(target.runnable, stored, NO_OPTIONS._replace(launch=launch), given)
        call.storage = storage
        with suppress(Exception):  # How it has ended is in its log, if it has.
            await execute(call)
    if await storage.store.read(sibling_key(key, "open"), 0, 1) and not await _has_ended(stored):
        raise ApplicationError("The run was left unfinished.")  # Not an error's own text, which Temporal would keep.


async def _has_ended(stored: StoredRun) -> bool:
    again = await StoredRun(stored.storage, stored.scope, stored.run_id).load()
    return not again.records or bool(again.status and not again.is_queued)
