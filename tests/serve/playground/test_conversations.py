"""Talking to a service, and finding everything as it was left."""

import re
import socket
from typing import Protocol

import pytest

from aiservice import AiServices, Injected, memory_id, with_options
from aiservice.agents import Agent, ReActAgent
from aiservice.rag import SearchTool
from tests.fakes import Say, Script, call
from tests.serve.kit import eventually, served_by_command
from tests.serve.playground.kit import button, expect, field, link, say, see, send, tab_to, watched
from tests.serve.playground.teashop import BAD_KEY, HTML

pytestmark = pytest.mark.slow

PHOTO = {"name": "box.png", "mimeType": "image/png", "buffer": b"\x89PNG"}


def remembered(service, caller="ada"):
    conversations = AiServices.conversations(with_options(service, scope=caller))
    return {each.title: [message.text for message in each.messages()] for each in conversations}


def test_a_conversation_is_reopened_renamed_edited_regenerated_and_deleted_by_keyboard(visit, shop):
    page = visit("ada")

    def press(target, key="Tab"):
        tab_to(page, target, key)
        page.keyboard.press("Enter")

    for text, reply in ("One", "One after 0"), ("Two", "Two after 1"):
        page.keyboard.type(f"{text}\n")
        see(page, reply)
        button(page, "Send").wait_for()
    press(button(page, "New conversation"), "Shift+Tab")
    page.keyboard.type("Other\n")
    see(page, "Other after 0")
    press(page.get_by_role("list", name="Conversations").get_by_role("link", name="One"), "Shift+Tab")
    see(page, "Two after 1")
    press(button(page, "Rename"), "Shift+Tab")
    page.keyboard.press("Control+a")
    page.keyboard.type("Counting\n")
    page.get_by_role("heading", name="Counting").wait_for()

    asked = len(shop.script.requests)
    press(button(page, "Regenerate").last)
    eventually(lambda: page.title() and len(shop.script.requests) > asked)
    see(page, "Two after 1")
    press(button(page, "Edit").first, "Shift+Tab")
    see(page, "The 1 turn after this one will go")
    page.keyboard.press("Control+a")
    page.keyboard.type("Three\n")
    see(page, "Three after 0")
    button(page, "Send").wait_for()
    expect(page.get_by_role("article")).to_have_count(1)
    assert remembered(shop.support)["Counting"] == ["Three", "You said Three after 0."]

    press(button(page, "Delete"), "Shift+Tab")
    press(button(page.get_by_role("dialog"), "Delete"))
    page.get_by_text("Start a conversation").wait_for()
    assert [*remembered(shop.support)] == ["Other"]


def test_a_reload_or_back_in_mid_answer_loses_neither_the_answer_nor_a_draft(visit, shop):
    page = visit("ada")
    send(page, "Say it slowly")
    see(page, "The first half")
    field(page, "Message").fill("A draft")
    page.reload()
    see(page, "The first half")
    link(page, "Runs").click()
    expect(page.get_by_role("table")).to_contain_text("running")
    page.go_back()
    see(page, "The first half")
    shop.gate.touch()
    expect(page.locator(".prose")).to_have_text("The first half and the second.")
    expect(field(page, "Message")).to_have_value("A draft")
    assert len(shop.script.requests) == 1
    (other := page.context.new_page()).goto(page.url)
    see(other, "The first half and the second.")


def test_the_link_of_a_restarted_server_signs_the_open_tab_in_and_its_answer_goes_on(browser, store, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        arguments = (
            "--port",
            str(free.getsockname()[1]),
            "--inject",
            "user=ada",
            "tests.serve.playground.teashop:support",
        )
    variables = {"TEASHOP_STORE": store, "TEASHOP_GATE": str(tmp_path / "gate")}
    with served_by_command(*arguments, **variables) as first, watched(browser, first.url, first.token) as page:
        send(page, "Say it slowly")
        see(page, "The first half")
        field(page, "Message").fill("A draft")
        first.process.kill()
        page.get_by_text("The server cannot be reached").wait_for()
        (tmp_path / "gate").touch()
        with served_by_command(*arguments, **variables) as second:
            page.get_by_text("It may have been restarted").wait_for()
            page.goto(f"{second.url}/#token={second.token}")
            expect(page.locator(".prose")).to_have_text("The first half and the second.")
            expect(field(page, "Message")).to_have_value("A draft")
            assert second.token not in page.url
            link(page, "Details").click()
            page.get_by_text("Taken over after its process ended").wait_for()
            page.get_by_text("Request 1 to").wait_for()


def test_escape_stops_a_model_or_a_tool_wherever_the_focus_is(visit, site):
    page = visit("ada")
    field(page, "Message").fill("Hang")
    button(page, "Send").click()
    page.keyboard.press("Escape")
    see(page, "Stopped.")
    send(page, "Ask the carrier")
    see(page, "Running call_carrier")
    page.get_by_role("heading", level=1).click()
    page.keyboard.press("Escape")
    expect(page.locator(".fold .status")).to_have_text("stopped")
    expect(page.locator(".span.tool")).to_have_attribute("data-state", "stopped")
    assert [run["status"] for run in site.get("ada", "/runs/list").json()] == ["cancelled"] * 2


def test_a_hanging_model_is_seen_to_be_waited_for_and_a_failure_has_its_cause_and_a_retry(visit, shop):
    page = visit("ada")
    shop.has_key = False
    say(page, "Hang on", BAD_KEY)
    page.reload()
    see(page, BAD_KEY)
    shop.has_key = True
    button(page, "Retry").click()
    see(page, "Waiting for the answer")
    shop.gate.touch()
    see(page, "You said Hang on after 0.")
    expect(page.get_by_role("article")).to_have_count(1)

    page.context.set_offline(True)
    send(page, "Are you there?")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(field(page, "Message")).to_have_value("Are you there?")


def test_a_new_conversation_has_no_old_history_answer_or_photo(visit, shop):
    page = visit("ada", "chat/inspect")
    field(page, "photo").set_input_files(PHOTO)
    button(page, "Remove box.png").wait_for()
    say(page, "What is this?", "a photo after 0")
    first = page.url
    send(page, "Hang")
    see(page, "Waiting for the answer")
    button(page, "New conversation").click()
    say(page, "Afresh", "Afresh after 0")
    assert shop.script.said()[1:] == [("user", "Afresh")]
    assert re.search(r"id=\d+$", first) and page.url != first
    shop.gate.touch()
    eventually(lambda: len(remembered(shop.office)["What is this?"]) == 4)
    expect(page.get_by_role("article")).to_have_count(1)
    page.goto(first)
    see(page, "You said Hang after 1.")
    expect(page.get_by_role("log").get_by_role("img")).to_have_count(1)


def test_markdown_is_rendered_a_citation_opens_its_source_and_html_stays_text(visit):
    page = visit("ada")
    say(page, "What does shipping cost?", "islands")
    say(page, f"html {HTML} [x](javascript:alert(1)) ![x](https://other.example/a.png)", "onerror")
    page.get_by_text("Tool find_order").click()
    see(page, '"item"')
    assert page.get_by_role("log").text_content().count("<b id=injected>") == 3
    say(page, "[x](javascript:alert(1)) ![y](https://other.example/a.png) `[1]` [9]", "`[1]`")
    for _ in ("from its events", "from the store"):
        log = page.get_by_role("log")
        expect(log.get_by_role("row")).to_have_count(3)
        expect(log.get_by_role("listitem")).to_have_count(2)
        expect(link(log, "the carrier's map")).to_have_attribute("href", "https://carrier.example/map")
        button(log, "Source 2: Shipping rates").click()
        expect(log.locator(".source[open]")).to_contain_text("Shipping rateshandbook.pdf, page 3 Parcels reach")
        expect(log.locator(".source summary").first).to_have_text("1Orders over €40 ship free of charge.")
        assert page.locator("img, #injected, [href^=javascript]").count() == 0
        page.reload()


def test_a_caller_with_just_one_conversation_signs_in_begins_anew_and_signs_out(visit, host, shop, store):
    class Desk(Protocol):
        @memory_id("user")
        def chat(self, user: Injected[str], message: str) -> str: ...

    page = visit(None, site=host(AiServices.create(Desk, shop.script.model, store=store)))
    page.keyboard.type("ada\n")
    say(page, "One", "One after 0")
    button(page, "New conversation").click()
    button(page.get_by_role("dialog"), "Delete").click()
    page.get_by_text("Start a conversation").wait_for()
    say(page, "Two", "Two after 0")
    field(page, "Message").fill("Ada's draft")
    button(page, "Sign out").click()
    page.keyboard.type("bob\n")
    page.get_by_text("Start a conversation").wait_for()
    expect(field(page, "Message")).to_have_value("")


def test_the_sources_of_a_second_search_have_the_numbers_that_the_model_saw(browser, host):
    script = Script(call("search", query="tea"), call("search", query="cups"), "See [2].")
    clerk = Agent("clerk", script.model, tools=[SearchTool(lambda query: [f"On {query}"])])
    with watched(browser, host(clerk, reveal="sources").url, "ada") as page:
        send(page, "Hi")
        button(page, "Source 2: On cups").wait_for()


def test_regenerating_takes_out_no_turn_that_only_another_tab_has_shown(visit, shop):
    page = visit("ada")
    say(page, "One", "One after 0")
    (other := page.context.new_page()).goto(page.url)
    see(other, "One after 0")
    say(page, "Two", "Two after 1")
    button(other, "Regenerate").click()
    other.get_by_text("has gone on elsewhere").wait_for()
    see(other, "Two after 1")
    assert len(remembered(shop.support)["One"]) == 4

    say(page, "Three", "Three after 2")
    other.evaluate("dispatchEvent(new Event('focus'))")
    see(other, "Three after 2")


def test_hidden_tabs_leave_the_browsers_connections_free_and_catch_up_when_shown(visit, shop):
    def hide(tab, is_hidden=True):
        tab.evaluate("(value) => Object.defineProperty(document, 'hidden', {value, configurable: true})", is_hidden)
        tab.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    page = visit("ada")
    for _ in range(6):
        (tab := page.context.new_page()).goto(page.url)
        send(tab, "Say it slowly")
        see(tab, "The first half")
        hide(tab)
    say(page, "One", "One after 0")
    shop.gate.touch()
    hide(tab, False)
    expect(tab.locator(".prose")).to_have_text("The first half and the second.")


def test_narration_is_set_apart_from_the_answer_and_a_tools_progress_shows(visit, host, shop, store):
    def count():
        yield {"progress": 1, "total": 2, "message": "may_" * 40}
        eventually(shop.gate.exists)
        return "Two."

    script = Script(Say("I need a count.", [("count", {})]), "There are two.")
    page = visit("ada", site=host(ReActAgent("thinker", script.model, tools=[count], store=store), reveal="tools"))
    send(page, "How many?")
    see(page, "Running count: 1 of 2, may_")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.locator(".pinned").evaluate("(area) => area.scrollWidth <= area.clientWidth")
    shop.gate.touch()
    for _ in ("from its events", "from the store"):
        expect(page.locator(".narration")).to_have_text("I need a count.")
        expect(page.locator(".reply > .prose")).to_have_text("There are two.")
        page.reload()
