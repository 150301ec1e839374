import asyncio
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Annotated, Protocol

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr

from aiservice import (
    AiServices,
    Cancelled,
    DefinitionError,
    Injected,
    InProcessStore,
    LimitError,
    MemoryId,
    Message,
    MessageWindow,
    ProviderError,
    Result,
    StoreError,
    ToolCall,
    memory_id,
    options,
    stream,
    system_message,
)
from tests.fakes import Say, Script, call, echo, roles_and_texts


@system_message("Be brief.")
class Chat(Protocol):
    @memory_id("user")
    def say(self, user: object, text: str) -> str: ...

    async def later(self, user: Annotated[str, MemoryId], text: str) -> str: ...

    @memory_id("user")
    def deltas(self, user: str, text: str) -> Iterator[str]: ...

    @memory_id("user")
    def number(self, user: str, text: str) -> Result[int]: ...

    def stateless(self, text: str) -> str: ...


def chat_with(*replies, **keywords):
    script = Script(*replies, forever=echo)
    return script, AiServices.create(Chat, script.model, **keywords)


def stored(chat, user="ada"):
    return roles_and_texts(AiServices.memory(chat, user).messages())


def test_each_id_has_its_own_conversation_which_all_methods_share():
    script, chat = chat_with()
    chat.say("ada", "one")
    chat.say("bob", "two")
    chat.stateless("three")
    list(chat.deltas("ada", "four"))
    assert script.said() == [("system", "Be brief."), ("user", "one"), ("assistant", "re: one"), ("user", "four")]
    assert [len(request["messages"]) for request in script.requests[:3]] == [2, 2, 2]


@pytest.mark.parametrize("user", [None, "", object(), SecretStr("ada"), ("ada", None)])
def test_an_id_that_could_merge_users_is_an_error(user):
    with pytest.raises(DefinitionError, match=r"Chat\.say: the memory id is"):
        chat_with()[1].say(user, "hi")


NAMES = st.text("a/%*_\0\ud800", min_size=1, max_size=3)


@given(st.lists(st.tuples(NAMES, NAMES), min_size=2, max_size=2, unique=True))
@pytest.mark.slow
def test_no_scope_and_id_share_a_conversation_with_another(pairs):
    script, chat = chat_with()
    for scope, user in pairs:
        with options(scope=scope):
            chat.say(user, "hi")
    assert len(script.said()) == 2


def test_a_scope_passes_down_to_the_calls_of_tools():
    _, inner = chat_with()
    _, outer = chat_with(call("lambda"), tools=[lambda: inner.say("ada", "hi")])
    with options(scope="acme"):
        outer.stateless("?")
        assert len(stored(inner)) == 2
    assert stored(inner) == []


def test_a_service_with_memory_and_no_id_has_one_conversation_in_each_scope():
    class Solo(Protocol):
        def say(self, text: str) -> str: ...

    script = Script(forever=echo)
    solo = AiServices.create(Solo, script.model, memory=MessageWindow(10))
    solo.say("a")
    solo.say("b")
    with options(scope="other"):
        solo.say("c")
    assert [len(request["messages"]) for request in script.requests] == [1, 3, 1]
    assert len(AiServices.memory(solo).messages()) == 4


def test_a_method_without_an_id_stays_stateless_beside_ones_that_have_one():
    script, chat = chat_with(memory=MessageWindow(10))
    chat.stateless("a")
    chat.stateless("b")
    assert len(script.said()) == 2


def test_services_share_conversations_only_through_a_store_and_a_name():
    store = InProcessStore()
    chat_with(store=store)[1].say("ada", "hi")
    assert [len(stored(chat_with(**given)[1])) for given in ({"store": store}, {"store": store, "name": "B"}, {})] == [
        2,
        0,
        0,
    ]

    class Rival(Chat, Protocol): ...

    with pytest.raises(DefinitionError, match="both keep conversations as 'Chat'.*name="):
        AiServices.create(Rival, Script().model, store=store, name="Chat")


def test_a_function_picks_the_window_for_each_call():
    def window(user: Injected[str]):
        return MessageWindow(3 if user == "ada" else 100)

    for picker in (window, lambda id: window(id)):
        script, chat = chat_with(memory=picker)
        for user in ["ada", "bob"] * 3:
            chat.say(user, "hi")
        assert [len(request["messages"]) for request in script.requests[-2:]] == [4, 6]


def test_rejected_attempts_are_not_stored():
    _, chat = chat_with("many", '{"value": 3}')
    assert chat.number("ada", "How many?").session == "ada"
    assert stored(chat) == [("user", "How many?"), ("assistant", '{"value": 3}')]


def test_a_turn_that_fails_before_any_tool_ran_leaves_memory_unchanged():
    _, chat = chat_with(call("nothing"), httpx.Response(400))
    with pytest.raises(ProviderError):
        chat.say("ada", "hi")
    assert stored(chat) == []


@pytest.mark.parametrize("how", ["close", "drop"])
def test_an_abandoned_stream_leaves_memory_unchanged_and_frees_the_conversation(how):
    _, chat = chat_with(["a", "b"])
    deltas = chat.deltas("ada", "hi")
    assert next(deltas) == "a"
    if how == "close":
        deltas.close()
    del deltas
    chat.say("ada", "again")
    assert stored(chat) == [("user", "again"), ("assistant", "re: again")]


def test_after_a_tool_ran_a_failed_turn_keeps_what_finished_and_marks_the_rest():
    def pay():
        return "paid"

    def mail():
        raise OSError("secret detail")

    script, chat = chat_with(Say(calls=[("pay", {}), ("mail", {}), ("pay", "{broken")]), tools=[pay, mail])
    with pytest.raises(OSError, match="secret"):
        chat.say("ada", "go")
    chat.say("ada", "and?")
    assert script.results() == [
        "paid",
        "The tool was interrupted. Whether it had any effect is unknown.",
        "The turn was interrupted before this tool ran.",
    ]


async def test_a_cancellation_waits_for_a_sync_tool_and_keeps_its_result():
    started, release = threading.Event(), threading.Event()

    def pay():
        started.set()
        release.wait(10)
        return "paid"

    _, chat = chat_with(Say(calls=[("pay", {})] * 2), tools=[pay])
    turn = asyncio.create_task(chat.later("ada", "go"))
    await asyncio.to_thread(started.wait)
    turn.cancel()
    await asyncio.sleep(0.02)
    assert not turn.done()
    release.set()
    with pytest.raises(asyncio.CancelledError):
        await turn
    assert stored(chat)[2:] == [("tool", "paid"), ("tool", "The turn was interrupted before this tool ran.")]


async def test_a_tool_that_outlasts_the_wait_is_marked_as_interrupted(ceilings):
    ceilings.cancelled_tool_seconds = 0.01
    started, release = threading.Event(), threading.Event()
    _, chat = chat_with(call("lambda"), tools=[lambda: (started.set(), release.wait(10))])
    turn = asyncio.create_task(chat.later("ada", "go"))
    await asyncio.to_thread(started.wait)
    turn.cancel()
    await asyncio.wait([turn])
    release.set()
    assert "was interrupted" in stored(chat)[-1][1]


def test_turns_on_one_id_queue_up_across_threads_and_loops():
    async def slow(request):
        await asyncio.sleep(0.001)
        return str(len(request["messages"]))

    chat = AiServices.create(Chat, Script(forever=slow).model, memory=MessageWindow(1000))
    with ThreadPoolExecutor(8) as pool:
        turns = [
            pool.submit(lambda n=n: chat.say("ada", "x") if n % 2 else asyncio.run(chat.later("ada", "x")))
            for n in range(40)
        ]
        assert sorted(int(turn.result()) for turn in turns) == list(range(2, 82, 2))


async def test_other_ids_never_wait_and_a_waiter_can_give_up(ceilings):
    release = asyncio.Event()

    async def held(request):
        await release.wait()
        return "late"

    _, chat = chat_with(held)
    first = asyncio.create_task(chat.later("ada", "first"))
    await asyncio.sleep(0.01)
    assert await chat.later("bob", "hi") == "re: hi"
    ceilings.turn_wait_seconds = 0.01
    with pytest.raises(LimitError, match="turn_wait_seconds"):
        await chat.later("ada", "second")
    release.set()
    assert (await first, await chat.later("ada", "third")) == ("late", "re: third")


@pytest.mark.parametrize(
    "action", [lambda chat: chat.say("ada", "x"), lambda chat: AiServices.memory(chat, "ada").clear()]
)
def test_a_tool_that_calls_its_own_conversation_gets_an_error(action):
    _, chat = chat_with(call("lambda"), tools=[lambda: action(chat)])
    with pytest.raises(DefinitionError, match="would wait for itself"):
        chat.say("ada", "hi")


def test_an_unread_stream_is_cancelled_only_once_another_turn_has_waited(ceilings):
    ceilings.unread_stream_seconds = 0.04
    _, chat = chat_with(["a", "b"], ["c", "d"])
    patient = chat.deltas("ada", "one")
    next(patient)
    threading.Event().wait(0.1)
    assert list(patient) == ["b"]
    forgotten = chat.deltas("ada", "two")
    next(forgotten)
    chat.say("ada", "three")
    with pytest.raises(Cancelled):
        list(forgotten)
    assert [text for role, text in stored(chat) if role == "user"] == ["one", "three"]


async def test_a_conversation_can_be_read_extended_and_cleared():
    script, chat = chat_with()
    memory = AiServices.memory(chat, "ada")
    memory.add(Message.assistant("Welcome."), Message.user("I am Ada."))
    await memory.aadd(Message.assistant("Hello."))
    chat.say("ada", "Who?")
    assert script.said()[1:] == [("user", "I am Ada."), ("assistant", "Hello."), ("user", "Who?")]
    assert len(await memory.amessages()) == 5
    await memory.aclear()
    assert memory.messages() == []


@pytest.mark.parametrize(
    "message", [Message.system("x"), Message.tool("1", "x"), Message.assistant(ToolCall("1", "pay")), "text"]
)
def test_what_would_break_later_requests_cannot_be_added(message):
    memory = AiServices.memory(chat_with()[1], "ada")
    with pytest.raises(DefinitionError):
        memory.add(Message.user("hi"), message)
    assert memory.messages() == []


@pytest.mark.parametrize(("record", "cause"), [(b'{"version": 3}', "newer aiservice"), (b"{", "corrupt")])
async def test_a_record_that_cannot_be_read_is_a_store_error(record, cause):
    store = InProcessStore()
    _, chat = chat_with(store=store)
    await chat.later("ada", "hi")
    [key] = await store.keys("")
    lease = await store.lease(key)
    await store.append(key, [record], lease)
    await lease.release()
    with pytest.raises(StoreError, match=cause):
        await chat.later("ada", "hi")
    with pytest.raises(StoreError, match="no longer held"):
        await store.delete(key, lease)


@st.composite
def histories(draw):
    """Batches for `add`: any order of user messages, answers and tool rounds."""
    batches = []
    for batch in draw(st.lists(st.lists(st.integers(-2, 3), max_size=5), max_size=8)):
        messages = []
        for kind in batch:
            label = f"{len(batches)}.{len(messages)}"
            calls = [ToolCall(f"{label}.{number}", "pay") for number in range(kind)]
            messages.append(Message.user(label) if kind < 0 else Message.assistant(label, *calls))
            messages += [Message.tool(each.id, each.id) for each in calls]
        batches.append(messages)
    return batches


@given(histories(), st.integers(1, 30))
@pytest.mark.slow
def test_any_window_of_any_history_is_a_valid_request_with_the_most_whole_turns_that_fit(batches, size):
    script, chat = chat_with(call("lambda"), tools=[lambda: "ran"], memory=MessageWindow(size))
    for batch in batches:
        AiServices.memory(chat, "ada").add(*batch)
    chat.say("ada", "now")  # The script checks that each request is valid.
    history = [*roles_and_texts(message for batch in batches for message in batch), ("user", "now")]
    start = min(i for i, (role, _) in enumerate(history) if role == "user" and len(history) - i <= size)
    starts, shown = [i for i, (role, _) in enumerate(history) if role == "user"], script.said(0)[1:]
    if all(later - start < size for start, later in pairwise(starts)):
        assert shown == history[start:]
    else:  # A turn that is larger than the window is there as its question and its answer.
        assert len(shown) <= size and shown[start - len(history) :] == history[start:]
    assert script.said(1)[1:] == [*shown, ("assistant", None), ("tool", "ran")]


def test_a_turn_reads_only_what_its_window_needs():
    class Counting(InProcessStore):
        records = 0

        async def read(self, *arguments):
            records = await super().read(*arguments)
            self.records += len(records)
            return records

    store = Counting()
    _, chat = chat_with(store=store, memory=MessageWindow(10))
    AiServices.memory(chat, "ada").add(*[Message.user("a"), Message.assistant("b")] * 1000)
    chat.say("ada", "hi")
    assert store.records <= 10


def test_a_tuple_is_another_id_than_any_text():
    script, chat = chat_with()
    for user in (("acme", "bob"), "acme/bob/", "acme,bob,", ("acme,bob",), ("acme",), "acme"):
        chat.say(user, "hi")
        assert len(script.said()) == 2


def test_a_scope_holds_through_all_of_a_streamed_generator():
    _, chat = chat_with()

    def twice():
        with options(scope="acme"):
            yield chat.say("ada", "one")
            yield chat.say("ada", "two")

    assert (list(stream(twice).output()), stored(chat)) == (["re: one", "re: two"], [])


async def test_a_sync_call_that_would_block_the_turn_ahead_of_it_is_an_error():
    _, chat = chat_with(["a", "b"])
    async with chat.deltas("ada", "hi") as deltas:
        await anext(deltas)
        with pytest.raises(DefinitionError, match="Await the async form"):
            AiServices.memory(chat, "ada").clear()
        assert chat.say("bob", "hi") == "re: hi"


async def test_a_call_can_be_made_while_cleaning_up_after_a_cancellation():
    _, chat = chat_with(call("lambda"), "bye", memory=lambda: MessageWindow(), tools=[lambda: 1])
    asyncio.current_task().cancel()
    try:
        await asyncio.sleep(1)
    except asyncio.CancelledError:
        assert await chat.later("ada", "hi") == "bye"
