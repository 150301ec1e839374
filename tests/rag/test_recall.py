"""What a model can recall, and what it no longer can."""

import time
from types import SimpleNamespace
from typing import Protocol

import pytest

from aiservice import (
    AiServices,
    DefinitionError,
    Injected,
    Message,
    Paused,
    Result,
    attach,
    erase_scope,
    export_scope,
    memory_id,
    resume,
    start,
    step,
    tool,
    user_message,
    with_options,
    workflow,
)
from aiservice.rag import Document, Recall, Repository
from aiservice.testing import ScriptedModel, call
from tests.rag.helpers import need_extra


class Friend(Protocol):
    @memory_id("id")
    @user_message("Be kind to this: {{ message }}")
    def chat(self, id: str, message: str, user: Injected[object]) -> Result[str]: ...


def reply(request):
    """It searches for what follows a question mark."""
    last = request.messages[-1]
    return call("recall", query=last.text.partition("?")[2]) if last.role == "user" and "?" in last.text else "Noted."


def friend_of(repository, across=None, **keywords):
    return AiServices.create(
        Friend, ScriptedModel(*[reply] * 40), tools=[Recall(repository, across=across)], **keywords
    )


def recalled(friend, id="c1", user="ada"):
    return sorted(hit.text for hit in friend.chat(id, "?cat", user).sources if "cat " in hit.text)


@pytest.fixture
def turns():
    need_extra()
    return Repository(embeddings=None)


def test_a_turn_is_indexed_as_it_was_said_with_its_date_and_no_model_call(repository):
    model = ScriptedModel("What is it called?", "A fine name.", call("recall", query="my cat"), "Miso [1].")
    friend = AiServices.create(Friend, model, tools=[Recall(repository)])
    friend.chat("c1", "I have a cat.", "ada")
    friend.chat("c1", "Miso.", "ada")
    first, *others = friend.chat("c1", "And its name", "ada").sources
    at = AiServices.memory(friend, "c1").turns()[0].at
    assert (first.text, first.title) == ("I have a cat.", f"user, {at.day} {at:%B %Y}")
    assert "Miso." in [hit.text for hit in others] and first.title in model.requests[-1].messages[-1].text
    model.assert_finished()


def test_the_reply_to_a_message_is_found_by_that_messages_words(turns):
    memory = AiServices.memory(friend := friend_of(turns), "c1")
    for message in (Message.user("Hello."), Message.assistant("What is your cat called"), Message.user("Miso.")):
        memory.add(message)
    memory.add(*[Message.user("Filler."), Message.assistant("Filler.")] * 2, Message.user("Far away."))
    found = [hit.text for hit in friend.chat("c1", "?cat", "ada").sources]
    assert "Miso." in found and "Far away." not in found


@pytest.mark.parametrize(("across", "seen"), [(None, ["cat one"]), ("user", ["cat one", "cat two"])])
def test_it_sees_no_other_user_or_scope(repository, across, seen):
    friend = friend_of(repository, across)
    acme = with_options(friend, scope="acme")
    acme.chat("c1", "cat one", "ada")
    acme.chat("c2", "cat two", SimpleNamespace(pk="ada"))
    acme.chat("c3", "cat of another user", "bob")
    for other in (friend, with_options(friend, scope="other")):
        other.chat("c1", "cat of another scope", "ada")
    assert recalled(acme) == seen
    assert recalled(friend) == ["cat of another scope"]


def test_a_call_whose_user_is_in_doubt_is_refused_before_the_model_is_asked(turns):
    with pytest.raises(DefinitionError, match="the argument 'user' is None"):
        AiServices.create(Friend, ScriptedModel(), tools=[Recall(turns, across="user")]).chat("c1", "Hi", None)
    with pytest.raises(DefinitionError, match="person"):
        friend_of(turns, "person").chat("c1", "Hi", "ada")
    with pytest.raises(DefinitionError, match="stores no turns"):
        ScriptedModel().call("Hi", tools=[Recall(turns)])


def test_rewinding_and_clearing_reach_the_index(repository):
    friend = friend_of(repository, "user")
    memory = AiServices.memory(friend, "c1")
    for text in ("cat one", "cat two"):
        friend.chat("c1", text, "ada")
    memory.add(Message.assistant("cat three"))
    memory.fork("c2")
    memory.rewind(memory.turns()[1].id)
    assert recalled(friend) == ["cat one"]
    memory.clear()
    assert recalled(friend, "c2") == ["cat one", "cat three", "cat two"]
    AiServices.memory(friend, "c2").clear()
    assert repository.documents() == []


def test_erasing_a_scope_reaches_the_index(tmp_path):
    need_extra()
    with Repository(f"sqlite:///{tmp_path}/turns.db", None) as turns:
        friend = friend_of(turns, store=(store := f"sqlite:///{tmp_path}/a.db"))
        for scope, text in (("acme", "zebrafish"), ("other", "cat")):
            with_options(friend, scope=scope).chat("c1", text, "ada")
        erase_scope(store, "acme")
        assert sorted(each.text for each in turns.documents()) == ["Noted.", "cat"]
        assert not any(b"zebrafish" in each.read_bytes() for each in tmp_path.iterdir())


def test_an_expired_conversation_is_not_recalled_even_before_it_is_swept(turns, monkeypatch):
    friend, now = friend_of(turns, "user", retain=3600), time.time
    friend.chat("c1", "cat one", "ada")
    assert recalled(friend, "c2") == ["cat one"]
    monkeypatch.setattr(time, "time", lambda: now() + 7200)
    assert recalled(friend, "c3") == []
    friend.chat("c1", "Hello", "ada")
    assert "cat one" not in [each.text for each in turns.documents()]


def test_turns_and_documents_do_not_share_a_repository(turns):
    friend_of(turns).chat("c1", "cat one", "ada")
    for use in (lambda: turns.save([Document("a")]), lambda: ScriptedModel().call("cat", retriever=turns)):
        with pytest.raises(DefinitionError, match="holds turns"):
            use()
    (documents := Repository(embeddings=None)).save([Document("a")])
    with pytest.raises(DefinitionError, match="Recall needs a repository of its own"):
        Recall(documents)


def test_an_id_that_is_used_again_shows_nothing_of_its_earlier_conversation(turns, tmp_path):
    friend_of(turns).chat("c1", "cat of ada", "ada")
    (restarted := friend_of(turns)).chat("c1", "Hello", "bob")
    assert "cat of ada" not in [each.text for each in turns.documents()]
    assert recalled(restarted, user="bob") == []


def test_a_conversation_that_a_service_without_recall_has_replaced_is_not_recalled(turns, tmp_path):
    friend = friend_of(turns, "user", store=(store := f"sqlite:///{tmp_path}/a.db"))
    plain = AiServices.create(Friend, ScriptedModel("Noted."), store=store)
    friend.chat("c1", "cat of ada", "ada")
    AiServices.memory(plain, "c1").clear()
    plain.chat("c1", "Hello", "bob")
    assert recalled(friend, "c1", "bob") == recalled(friend, "c2", "ada") == []


def test_a_turn_that_a_service_without_recall_has_rewound_is_not_recalled(turns, tmp_path):
    store = f"sqlite:///{tmp_path}/chats.db"
    friend = friend_of(turns, store=store)
    for text in ("My cat is Tom.", "My cat is ill."):
        friend.chat("c1", text, "ada")
    conversation = AiServices.memory(AiServices.create(Friend, ScriptedModel(), store=store), "c1")
    conversation.rewind(conversation.turns()[-1].id)
    friend.chat("c1", "My cat is well.", "ada")
    assert recalled(friend) == ["My cat is Tom.", "My cat is well."]


def test_a_message_and_its_copy_in_a_fork_are_recalled_once(turns):
    (friend := friend_of(turns, "user")).chat("c1", "cat one", "ada")
    AiServices.memory(friend, "c1").fork("c2")
    assert recalled(friend, "c2") == ["cat one"]


@pytest.mark.parametrize("way", ["plain", "stored", "started", "nested"])
def test_no_copy_of_a_recalled_message_outlives_its_conversation(turns, tmp_path, way):
    friend = friend_of(turns, "user", store=(store := f"sqlite:///{tmp_path}/a.db"))
    acme = with_options(friend, scope="acme")

    @step
    def ask() -> str:
        return acme.chat("c2", "?cat", "ada").value

    @workflow(store=store)
    def outer() -> str:
        return ask()

    acme.chat("c1", "cat zebrafish", "ada")
    if way == "started":
        attach(acme.chat, start(acme.chat, "c2", "?cat", "ada")).result()
    elif way == "nested":
        with_options(outer, scope="acme", run_id="r1")()
    else:
        assert recalled(with_options(acme, run_id="r1") if way == "stored" else acme, "c2") == ["cat zebrafish"]
    AiServices.memory(acme, "c1").clear()
    assert AiServices.memory(acme, "c2").turns()[0].sources[0].title.startswith("user, ")
    assert "zebrafish" not in str([*export_scope(store, "acme")])


@pytest.mark.parametrize("is_cleared", [False, True])
def test_a_resumed_run_sees_what_it_recalled_unless_that_was_cleared(turns, is_cleared):
    @tool(approval=True)
    def feed() -> str:
        return "Fed."

    model = ScriptedModel("Noted.", call("recall", query="cat"), call("feed"), "Done [1].")
    friend = AiServices.create(Friend, model, tools=[Recall(turns, across="user"), feed])
    friend.chat("c1", "cat zebrafish", "ada")
    with pytest.raises(Paused) as paused:
        friend.chat("c2", "Feed it", "ada")
    if is_cleared:
        AiServices.memory(friend, "c1").clear()
    result = resume(friend.chat, paused.value.run_id, {paused.value.requests[0].id: True}, user="ada")
    assert [hit.text for hit in result.citations] == ["" if is_cleared else "cat zebrafish"]
    assert ("zebrafish" in str(model.requests[-1].messages)) != is_cleared


def test_a_scope_is_erased_from_the_index_without_its_service(open_repository):
    friend = friend_of(repository := open_repository(None))
    for scope in ("acme", "other"):
        with_options(friend, scope=scope).chat("c1", f"cat of {scope}", "ada")
    erase_scope(repository, "acme")
    assert sorted(each.text for each in repository.documents()) == ["Noted.", "cat of other"]
