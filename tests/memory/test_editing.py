import threading
import time
from typing import Protocol

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aiservice import (
    AiServices,
    DefinitionError,
    Document,
    InProcessStore,
    Message,
    Paused,
    ResumeError,
    Summary,
    forget,
    memory_id,
    options,
    resume,
    stream,
    tool,
    with_options,
)
from aiservice.agents import Agent, Team
from tests.fakes import Script, call, echo


class Chat(Protocol):
    @memory_id("id")
    def chat(self, id: str | tuple[str, int], message: str) -> str: ...


class FiveMethods:
    """A store of a user's own, with nothing for listing."""

    def __init__(self):
        inner = InProcessStore()
        for name in ("lease", "append", "read", "delete", "keys"):
            setattr(self, name, getattr(inner, name))


def service(reply=echo, **keywords):
    script = Script(forever=reply, price=(1, 1))
    return script, AiServices.create(Chat, script.model, **keywords)


def asked(conversation):
    return [turn.messages[0].text for turn in conversation.turns()]


def check_listing(**home):
    _, support = service(**home)
    acme, ids = with_options(support, scope="acme"), ["a", "a/b", ("a", "7"), "é" * 300, "e"]
    for id in [*ids, "a/b"]:
        acme.chat(id, f"  About\n{id!s:.20}  " + "x" * 100)
    with_options(support, scope="acme2").chat("other", "Not ours.")
    AiServices.memory(acme, "e").rename("Renamed")
    first = AiServices.conversations(acme, limit=2)
    assert [(each.id, each.title) for each in first] == [("a/b", "About a/b " + "x" * 70), ("e", "Renamed")]
    assert first[0].updated >= first[1].updated
    assert [each.id for each in AiServices.conversations(acme, after="e")] == [*ids[3:1:-1], "a"]
    first[1].clear()
    assert [each.id for each in AiServices.conversations(acme, 2, first[1])] == ids[3:1:-1]
    with pytest.raises(ResumeError, match="no conversation 'e'"):
        AiServices.conversations(acme, after="e")
    assert AiServices.conversations(support) == []


def test_conversations_are_listed_last_written_first(home):
    check_listing(**home)


def test_a_store_with_five_methods_lists_them_too():
    check_listing(store=FiveMethods())


def test_an_expired_conversation_is_not_listed_and_leaves_no_gap():
    store = InProcessStore()
    lasting, brief = service(store=store)[1], service(store=store, retain=0.05)[1]
    for number in range(6):
        (brief if number > 1 else lasting).chat(str(number), "hi")
    time.sleep(0.06)
    assert [each.id for each in AiServices.conversations(lasting, limit=2)] == ["1", "0"]


def test_a_turn_says_how_it_came_about(home):
    source = Document("Returns take 30 days.", "rules", {"page": 3, "live": object()})
    _, support = service(retriever=lambda query: [source], **home)
    run_id = stream(support.chat, "c1", "hi").result().run_id
    [turn] = AiServices.memory(support, "c1").turns()
    assert (turn.model, turn.run_id, turn.usage.cost, len(turn.messages)) == ("openai:test", run_id, 15e-6, 2)
    assert [(hit.text, hit.document.metadata) for hit in turn.sources] == [(source.text, {"page": 3, "live": None})]
    assert abs(turn.at.timestamp() - time.time()) < 60


def test_agents_and_teams_have_conversations_too():
    model = Script(forever=echo).model
    for target in (Agent("one", model), Team("team", [Agent("two", model)], "sequential")):
        acme = with_options(target, scope="acme")
        acme("hi", session="s1")
        [listed] = AiServices.conversations(acme)
        assert (listed.id, listed.title, listed.turns()[0].model) == ("s1", "hi", "openai:test")


def test_a_rewind_and_a_fork_are_what_the_model_sees(home):
    script, support = service(**home)
    for text in ("one", "two", "three"):
        support.chat("c1", text)
    conversation = AiServices.memory(support, "c1")
    one, two, three = conversation.turns()
    copy = conversation.fork("c2", before=three.id)
    conversation.rewind(two.id)
    support.chat("c1", "other")
    assert [text for _, text in script.said()] == ["one", "re: one", "other"]
    assert (copy.turns(), copy.title) == ([one, two], "one")
    conversation.rewind(one.id)
    support.chat("c1", "anew")
    assert (conversation.title, asked(conversation), asked(copy)) == ("anew", ["anew"], ["one", "two"])


ACTIONS = st.lists(st.tuples(st.sampled_from(["say", "durable", "add", "rewind", "fork"]), st.integers(0, 9)))


@given(ACTIONS)
def test_any_edits_leave_what_a_list_would_have(actions):
    (script, support), id, expected = service(), "c", []
    for number, (action, pick) in enumerate(actions):
        conversation = AiServices.memory(support, id)
        if action == "add":
            conversation.add(Message.user(f"m{number}"), Message.assistant("Noted."))
        elif action in ("say", "durable"):
            with options(run_id=f"r{number}" if action == "durable" else None):
                support.chat(id, f"m{number}")
            assert [text for role, text in script.said() if role == "user"] == [*expected, f"m{number}"]
        elif expected and action == "rewind":
            conversation.rewind(conversation.turns()[pick % len(expected)].id)
            del expected[pick % len(expected) :]
        elif expected:
            id = conversation.fork(f"c{number}").id
        expected += [f"m{number}"] * (action not in ("rewind", "fork"))
        assert asked(AiServices.memory(support, id)) == expected
        assert AiServices.memory(support, id).title == "".join(expected[:1])


def test_a_summary_keeps_nothing_of_what_was_rewound():
    script, support = service(memory=Summary(6, keep=2))
    for number in range(9):
        support.chat("c1", f"m{number}")
    conversation = AiServices.memory(support, "c1")
    conversation.rewind(conversation.turns()[3].id)
    script.requests.clear()
    for _ in range(6):
        support.chat("c1", "later")
    assert [number for number in range(9) if f"m{number}" in str(script.requests)] == [0, 1, 2]


@pytest.mark.parametrize("order", [1, -1])
def test_an_interrupted_turn_goes_whole_before_or_after_its_resume(order):
    replies = iter([call("fails"), "Done."])

    def fails() -> str:
        raise ValueError

    _, support = service(lambda _: next(replies), tools=[fails])
    with pytest.raises(ValueError), options(run_id="r1"):
        support.chat("c1", "hi")
    conversation = AiServices.memory(support, "c1")
    steps = [lambda: resume(support.chat, "r1"), lambda: conversation.rewind(conversation.turns()[0].id)]
    for step in steps[::order]:
        step()
    assert conversation.messages() == []


def test_a_failed_run_that_was_rewound_past_stays_out_of_memory():
    script, support = service()
    support.chat("c1", "one")
    script.replies = [lambda _: 1 / 0]
    with pytest.raises(ZeroDivisionError), options(run_id="r1"):
        support.chat("c1", "two")
    conversation = AiServices.memory(support, "c1")
    conversation.rewind(conversation.turns()[0].id)
    assert (resume(support.chat, "r1"), conversation.messages()) == ("re: two", [])


def test_a_rewind_under_a_turn_or_an_approval_is_refused_and_loses_nothing(home):
    running, go_on = threading.Event(), threading.Event()

    @tool(approval=True)
    def pay() -> str:
        return "paid"

    def slow() -> str:
        running.set()
        return str(go_on.wait(30))

    script, support = service(tools=[pay, slow], **home)
    support.chat("c1", "one")
    conversation = AiServices.memory(support, "c1")
    [first], script.replies = conversation.turns(), [call("slow"), "Done.", call("pay")]
    turn = threading.Thread(target=support.chat, args=("c1", "two"))
    turn.start()
    running.wait(30)
    with pytest.raises(ResumeError, match="during a turn"):
        conversation.rewind(first.id)
    conversation.rename("A title needs no turn")
    go_on.set()
    turn.join()
    with pytest.raises(Paused) as paused:
        support.chat("c1", "three")
    with pytest.raises(ResumeError, match=paused.value.run_id):
        conversation.rewind(first.id)
    assert asked(conversation) == ["one", "two"]
    forget(support.chat, paused.value.run_id)
    conversation.rewind(first.id)


def test_what_is_unknown_or_taken_is_refused():
    _, support = service()
    support.chat("c1", "one"), support.chat("c2", "two")
    one, none = AiServices.memory(support, "c1"), AiServices.memory(support, "none")
    for change in (
        lambda: one.rewind("x"),
        lambda: one.fork("c3", "x"),
        lambda: one.fork("c2"),
        lambda: none.fork("c4"),
    ):
        with pytest.raises(ResumeError):
            change()
    with pytest.raises(ResumeError, match="no conversation"):
        none.rename("Title")
    for change in (lambda: one.rename(" "), lambda: one.fork(None), lambda: AiServices.conversations(support, 0)):
        with pytest.raises(DefinitionError):
            change()
    assert [asked(each) for each in AiServices.conversations(support)] == [["two"], ["one"]]
