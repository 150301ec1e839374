"""Approvals and questions, for their owners and for approvers."""

import pytest

from tests.serve.kit import eventually
from tests.serve.playground.kit import button, expect, field, link, run, say, see, send, tab_to
from tests.serve.playground.teashop import ORDER

pytestmark = pytest.mark.slow


def test_an_owner_who_has_reloaded_sees_what_came_of_the_arguments_that_an_approver_edited(visit, shop):
    approver, owner = visit("staff", "waiting"), visit("ada")
    approver.get_by_text("Nothing is waiting").wait_for()
    say(owner, "A refund, please.", "waiting for an approver")
    owner.reload()
    see(owner, "waiting for an approver")
    expect(owner.locator(".bubble")).to_have_text("A refund, please.")
    assert button(owner, "Approve").count() == 0

    card = approver.get_by_role("group", name="Approval of refund")
    expect(card).to_contain_text(f'"order": {ORDER},\n  "amount": 19.90')
    button(card, "Edit arguments").click()
    for edited, problem in ("{", "as a JSON object"), ('{"order": "none", "amount": 1}', "does not fit"):
        field(card, "Arguments").fill(edited)
        button(card, "Approve").click()
        expect(card).to_contain_text(problem)
    field(card, "Arguments").fill(f'{{"order": {ORDER}, "amount": 12345678901234567.80}}')
    button(card, "Approve").click()
    see(owner, "Outcome: Paid 12345678901234567.80 to ada")
    assert shop.paid == [("ada", ORDER, "12345678901234567.80")]
    assert "Paid" not in approver.content()


def test_each_of_two_approvals_is_sent_at_once_by_keyboard(visit, shop):
    page = visit("staff")
    say(page, "Pay both back.", "needs approval")
    first, second = page.get_by_role("group", name="Approval of refund").all()
    expect(first).to_be_focused()
    page.keyboard.press("Enter")
    tab_to(page, field(second, "Reason"))
    assert shop.paid == []
    tab_to(page, button(first, "Approve"), "Shift+Tab")
    page.keyboard.press("Enter")
    expect(button(page, "Approve")).to_have_count(1)
    eventually(lambda: shop.paid == [("staff", ORDER, "19.90")])
    tab_to(page, field(page, "Reason"), "Shift+Tab")
    page.keyboard.type("Once is enough\n")
    see(page, "did not run. Once is enough")
    expect(page.locator(".fold .status")).to_have_text(["done", "denied"])
    assert len(shop.paid) == 1


def test_approving_while_another_answer_streams_gives_both(visit, shop):
    page = visit("staff")
    say(page, "A refund, please.", "needs approval")
    send(page, "Say it slowly")
    see(page, "The first half")
    button(page, "Approve").click()
    expect(button(page, "Approve")).to_have_count(0)
    shop.gate.touch()
    see(page, "The first half and the second.")
    see(page, "Outcome: Paid 19.90 to staff")
    expect(page.get_by_role("article")).to_have_count(2)


def rows_of(page):
    return page.locator(".span").evaluate_all(
        "(rows) => rows.map((row) => [row.firstChild.firstChild.textContent, row.dataset.state])"
    )


def test_a_flow_that_has_asked_a_question_has_all_its_steps_in_sequence(visit, site, shop):
    page, shop.pace = visit("ada"), 0.1
    run(page, "settle", input="It is broken!")
    see(page, "How much should we offer?")
    expect(page.locator(".graph [data-state=waiting]")).to_have_text("offer")
    expect(page.locator(".graph [data-state=done]")).to_have_text("classify")
    field(page.get_by_role("group"), "Answer").fill("19.90")
    button(page, "Send answer").click()
    see(page, "Dear customer")
    assert "delivery offers 19.90" in shop.script.said()[-1][1]
    expect(page.locator(".span").first).to_have_attribute("data-state", "done")
    assert rows_of(page) == [
        *([name, "done"] for name in ("settle", "classify", "triage", "openai:scripted")),
        *([name, "paused"] for name in ("offer", "How much should we offer?")),
        *([name, "done"] for name in ("offer", "write", "letter", "openai:scripted")),
    ]
    [listed] = site.get("ada", "/runs/list?method=settle").json()
    whole, *rows = site.post("ada", "/playground/api/run", {"run_id": listed["run_id"]}).json()["timeline"]
    nodes = [(row["start"], row["start"] + row["seconds"]) for row in rows if row["kind"] == "node"]
    assert (times := [time for node in nodes for time in node]) == sorted(times)
    assert whole["seconds"] >= times[-1] >= 2 * shop.pace


def test_a_workflow_shows_its_steps_and_a_denial_is_no_failure(visit, site):
    page = visit("staff")
    run(page, "ship", parcel="Teapot")
    see(page, "Ship 6 g?")
    expect(page.locator(".span")).to_have_count(4)
    assert rows_of(page) == [["ship", "waiting"], ["weigh", "done"], ["confirm", "waiting"], ["Ship 6 g?", "waiting"]]
    button(page, "Cancel this run").click()
    see(page, "Stopped.")

    run(page, "publish", input="An invoice")
    button(page, "Deny").click()
    see(page, "A person denied a step")
    assert page.get_by_role("alert").count() == 0

    paused = site.post("staff", "/publish", {"input": "An invoice"}).json()
    answers = {paused["requests"][0]["id"]: False}
    denied = site.post("staff", "/runs/resume", {"run_id": paused["run_id"], "answers": answers})
    assert (denied.status_code, denied.json()["error"]["type"]) == (422, "FlowDenied")


def test_a_call_that_has_kept_no_events_is_answered_here_too(visit, host, shop):
    site = host(shop.support)
    site.post("staff", "/chat", {"topic": "t", "message": "A refund, please."})
    page = visit("staff", "chat/chat?id=t", site)
    link(page, "Waiting 1").wait_for()
    button(page, "Approve").click()
    see(page, "Outcome: Paid 19.90 to staff")


def test_ctrl_enter_on_approve_approves(visit):
    page = visit("staff")
    say(page, "A refund, please.", "needs approval")
    button(page, "Approve").press("Control+Enter")
    see(page, "Outcome: Paid 19.90 to staff")
