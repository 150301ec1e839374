"""The forms that are made from a method's types."""

import json
from decimal import Decimal
from typing import Any

import pytest
from pydantic import BaseModel

from tests.serve.kit import app_of, hosted
from tests.serve.playground.kit import button, expect, field, link, run, see, watched
from tests.serve.playground.teashop import ORDER

pytestmark = pytest.mark.slow


def test_numbers_keep_their_digits_on_the_way_there_and_back(visit, shop):
    page = visit("ada", "call/book")
    button(page, "Add to parts").click()
    page.keyboard.type("tea")
    field(page, "parts 1: value").fill("0.1000000000000000000010")
    run(page, "book", order=str(ORDER), total="19.90")
    see(page, f'"order": {ORDER},\n  "total": "19.90"')
    assert repr(shop.booked) == repr([(ORDER, Decimal("19.90"), {"tea": Decimal("0.1000000000000000000010")})])
    (other := page.context.new_page()).goto(page.url)
    expect(field(other, "order")).to_have_value(str(ORDER))
    expect(field(other, "total")).to_have_value("19.90")

    field(page, "total").fill("much")
    button(page, "Run").click()
    expect(field(page, "total")).to_have_accessible_description("Input should be a valid decimal")


def test_a_wrong_field_is_marked_and_all_input_is_kept(visit, shop):
    page = visit("ada", "call/letter")
    for point in ("Gone", "Short", "Far too long " * 9):
        button(page, "Add to points").click()
        page.keyboard.type(point)
    button(page, "Remove points 1").click()
    run(page, "letter", subject="A late parcel", paragraphs="two")
    expect(page.locator("[aria-invalid]")).to_have_count(2)
    expect(field(page, "name")).to_be_focused()
    expect(field(page, "paragraphs")).to_have_accessible_description("Enter a whole number.")

    run(page, "letter", name="Ada", paragraphs="3")
    expect(field(page, "points 2")).to_have_accessible_description("String should have at most 40 characters")
    expect(field(page, "points 2")).to_be_focused()
    expect(page.locator("[aria-invalid]")).to_have_count(1)
    page.reload()
    field(page, "points 2").fill("Brief")
    field(page, "plan").select_option("pro")
    page.keyboard.press("Control+Enter")
    see(page, "Dear customer")
    sent = 'subject: A late parcel\ncustomer: {"name":"Ada","plan":"pro"}\npoints: ["Short","Brief"]\nparagraphs: 3'
    assert shop.script.said()[-1] == ("user", sent)
    answer = page.get_by_role("log")
    assert answer.evaluate("(area) => area.clientHeight >= Math.max(200, area.scrollHeight)")
    expect(answer).to_be_in_viewport()


def test_a_draft_outlasts_a_change_of_its_methods_types(browser):
    def before(name: str, tags: str) -> str:
        return tags

    def after(name: str, tags: list[str]) -> str:
        return f"{name} has {len(tags)} tags"

    before.__name__ = after.__name__ = "label"
    apps = [app_of(before)]

    async def newest(scope, receive, send):
        await apps[-1](scope, receive, send)

    with hosted(newest) as site, watched(browser, site.url, "ada") as page:
        field(page, "name").fill("Ada")
        field(page, "tags").fill("tea")
        apps.append(app_of(after))
        page.reload()
        button(page, "Run").click()
        see(page, "Ada has 0 tags")


def test_a_union_is_chosen_and_a_password_is_not_kept(visit):
    page = visit("ada", "call/pay")
    field(page, "Type of by").select_option("Transfer")
    field(page, "iban").fill("DE02")
    field(page, "pin").fill("4711")
    page.reload()
    expect(field(page, "iban")).to_have_value("DE02")
    expect(field(page, "pin")).to_have_value("")
    button(page, "Run").click()
    see(page, "Paid by Transfer(iban='DE02')")
    link(page, "New call").click()
    expect(field(page, "number")).to_have_value("")


def test_a_value_that_the_log_cannot_give_back_is_shown_as_a_caller_would_get_it(visit, host, store):
    def total(item: str) -> dict[str, Any] | None:
        return {"total": Decimal("1.10")} if item == "tea" else None

    page = visit("ada", site=host(total, store=store))
    run(page, "total", item="tea")
    expect(page.locator(".value")).to_contain_text('"total": "1.10"')
    link(page, "New call").click()
    run(page, "total", item="air")
    expect(page.locator(".value")).to_have_text("null")


def test_an_empty_value_is_not_taken_for_the_default_in_a_form_or_a_case(visit, host, store, tmp_path):
    class Found(BaseModel):
        tags: list[str] = ["tea"]
        note: str = "None yet"
        limit: int | None = 10

    def find(tags: list[str] = ["tea"], note: str | int = "None yet", limit: int | None = 10) -> Found:  # noqa: B006
        return Found(tags=tags, note=note, limit=limit)

    page = visit("ada", site=host(find, store=store, evals=tmp_path))
    button(page, "Add to tags").click()
    button(page, "Remove tags 1").click()
    for name in ("note", "limit"):
        page.get_by_label(f"Leave {name} empty").check()
    button(page, "Run").click()
    see(page, empty := '"tags": [],\n  "note": "",\n  "limit": null')

    (other := page.context.new_page()).goto(page.url)
    expect(other.get_by_role("checkbox", checked=True)).to_have_count(3)
    button(other, "Run").click()
    other.wait_for_url(lambda url: url != page.url)
    see(other, empty)
    button(other, "Save as case").click()
    button(other, "Save case").click()
    other.get_by_text("The case is saved").wait_for()
    values = {"tags": [], "note": "", "limit": None}
    assert json.loads((tmp_path / "find.cases.jsonl").read_text()) == {**values, "expected": values}


def test_a_wrong_key_of_a_map_is_marked_and_not_its_value(visit, host):
    def stock(shelves: dict[int, str]) -> str:
        return "Stocked"

    page = visit("ada", site=host(stock))
    button(page, "Add to shelves").click()
    page.keyboard.type("top")
    field(page, "shelves 1: value").fill("Tea")
    button(page, "Run").click()
    expect(page.locator("[aria-invalid]")).to_have_value("top")
