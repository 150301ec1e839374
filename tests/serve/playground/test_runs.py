"""Finding a run, seeing why it went as it did, and making a test of it."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from aiservice import AiServices, feedback, with_options
from aiservice.evals import evaluate
from tests.serve.playground.kit import button, expect, field, link, run, say, see, tab_to
from tests.serve.playground.teashop import BAD_KEY, PROMPT, TeaShop

pytestmark = pytest.mark.slow


def test_a_run_shows_what_was_sent_and_is_done_again_on_another_model_with_the_same_turns(visit, shop):
    page = visit("ada")
    say(page, "Hello", "after 0")
    say(page, "Where is order 1042?", "teapot")
    say(page, "Thanks", "after 2")
    link(page, "Details").nth(1).click()
    page.get_by_text("Request 2 to").click()
    sent = page.locator(".fold[open] pre")
    expect(sent).to_contain_text(PROMPT)
    assert json.loads(sent.text_content()) == shop.script.requests[2]
    page.get_by_text("Tool find_order").click()
    expect(page.locator(".reply .fold[open]")).to_contain_text('"status": "lost in transit"')
    tokens = [len(json.dumps(request)) // 4 for request in shop.script.requests[1:3]]
    expect(page.locator(".figures")).to_contain_text(f"Tokens in{sum(tokens)}50% cached")
    expect(page.locator(".figures")).to_contain_text("Cost$0.00")

    button(page, "Run again").click()
    field(page, "Model").select_option("openai:scripted-mini")
    button(page, "Run").click()
    page.get_by_role("heading", name="Again: openai:scripted-mini").wait_for()
    expect(page.get_by_text("I am sorry")).to_have_count(2)
    assert shop.other.said(0) == shop.script.said(1)
    [conversation] = AiServices.conversations(ada := with_options(shop.support, scope="ada"))
    assert len(conversation.turns()) == 3
    conversation.clear()
    assert AiServices.runs(ada) == []


def test_runs_are_filtered_and_paged_and_each_filter_is_in_the_address(visit, site, shop, monkeypatch):
    monkeypatch.setattr("aiservice.serve.http.playground.search._STRETCH", 2)
    site.post("ada", "/chat", {"topic": "t", "message": "A refund, please."})
    site.post("bob", "/triage", {"email": "Not hers"})
    for number in range(53):
        tags = {"plan": "pro" if number < 2 else "free"}
        with_options(shop.office, scope="ada", tags=tags, run_id=f"r{number}").triage(f"Mail {number}")
    for number, score in (1, 0), (52, 1):
        feedback(with_options(shop.office, scope="ada").triage, f"r{number}", score)
    page = visit("ada", "runs")
    inputs = page.locator("tbody .input > :first-child")
    expect(inputs).to_have_count(50)
    link(page, "Older").click()
    expect(inputs).to_have_text(["Mail 2", "Mail 1", "Mail 0", "A refund, please."])
    for name, value in ("Method", "chat"), ("Status", "waiting"):
        field(page, name).select_option(value)
        expect(inputs).to_have_text(["A refund, please."])
        page.go_back()
    field(page, "Tag").fill("plan=pro")
    page.keyboard.press("Enter")
    expect(inputs).to_have_text(["Mail 1", "Mail 0"])
    field(page, "Feedback").select_option("bad")
    page.reload()
    expect(inputs).to_have_text(["Mail 1"])
    expect(field(page, "Tag")).to_have_value("plan=pro")
    field(page, "Feedback").select_option("good")
    page.get_by_text("No run matches").wait_for()


def test_a_run_with_feedback_becomes_a_case_whose_reports_are_compared(visit, shop, tmp_path):
    page = visit("ada")
    for email, team in ("My invoice", "billing"), ("No taste", "delivery"), ("No taste", "product"):
        run(page, "triage", email=email)
        see(page, "urgent")
        link(page, "Details").click()
        tab_to(page, button(page, "Bad answer"))
        page.keyboard.press("Enter")
        expect(button(page, "Bad answer")).to_have_attribute("aria-pressed", "true")
        page.keyboard.press("Tab")
        page.keyboard.type("Wrong team\n")
        tab_to(page, button(page, "Save as case"), "Shift+Tab")
        page.keyboard.press("Enter")
        field(page, "team").select_option(team)
        button(page, "Save case").click()
        expect(page.locator("main")).to_contain_text(f'Expected{{\n  "team": "{team}"')
    said = AiServices.runs(with_options(shop.office, scope="ada"))[0].feedback
    assert (said.score, said.comment, said.expected.team) == (0, "Wrong team", "product")

    with ThreadPoolExecutor() as pool:  # This thread has Playwright's loop.
        for name, model in ("old", shop.script.model), ("new", shop.other.model):
            triage = with_options(shop.office, model=model).triage
            pool.submit(evaluate, triage, tmp_path / "triage.cases.jsonl").result().save(tmp_path / f"{name}.json")
    link(page, "Evals").click()
    for name in ("old", "new"):
        field(page, f"Compare {name}.json").check()
    button(page, "Compare two").click()
    expect(page.locator(".notice")).to_contain_text("could be chance-100.0 points")
    flipped = page.get_by_role("table", name="Flipped cases").locator("tbody tr")
    expect(flipped).to_have_count(2)
    expect(flipped.filter(has_text="My invoice").locator(".wrong")).to_have_text("team delivery")
    link(page, "old.json").click()
    expect(page.locator(".figures")).to_contain_text("Score100.0%")


def test_a_caller_is_shown_only_what_is_theirs_and_revealed(visit, host, store, tmp_path):
    shop = TeaShop(store, tmp_path / "gate")
    site, received = host(shop.support, record=True), []
    page = visit("ada", site=site)
    page.on("requestfinished", received.append)
    say(page, "Where is order 1042?", "teapot")
    say(page, "What does shipping cost?", "[2]")
    shop.has_key = False
    say(page, "A draft of mine", "The model's provider failed.")
    link(page, "Details").first.click()
    page.get_by_text('only with "requests" in reveal=').wait_for()
    told = "".join(request.response().text() for request in received if request.response().status != 204)
    assert "teapot" in told
    for secret in (PROMPT, BAD_KEY, "lost in transit", "handbook.pdf", "scripted"):
        assert secret not in told

    page.goto(f"{site.url}/#token=bob")
    expect(page.get_by_role("alert")).to_contain_text("There is no run")
    link(page, "Runs").click()
    page.get_by_text("No runs yet").wait_for()
    assert link(page, "Evals").count() == 0


def test_no_view_is_wider_than_a_phone(visit):
    page = visit("staff")
    page.set_viewport_size({"width": 360, "height": 740})
    say(page, "What does shipping cost? " + "x" * 200, "islands")
    say(page, "A refund, please.", "needs approval")
    for name, shown in (
        ("Runs", "waiting"),
        ("Waiting 1", "needs approval"),
        ("letter", "paragraphs"),
        ("chat", "Start a"),
    ):
        assert page.evaluate(
            "[...document.querySelectorAll('html, .scroller, .pinned')].every((each) => each.scrollWidth <= 360)"
        )
        button(page, "Menu").click()
        link(page, name).click()
        expect(page.locator("main")).to_contain_text(shown)


def test_a_mistyped_cursor_is_refused_in_words(visit):
    page = visit("ada", "runs?cursor=none")
    expect(page.get_by_role("alert")).to_contain_text("cursor")
