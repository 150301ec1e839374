"""Saves every view of the playground, light and dark, at a desktop's width and a phone's.

python -m tests.serve.playground.screenshots FOLDER [RUNS]
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from aiservice import feedback, with_options
from aiservice.evals import Case, evaluate
from tests.serve.kit import app_of, hosted
from tests.serve.playground.kit import EVERYTHING, button, field, launch, link, run, say, see, send, watched
from tests.serve.playground.teashop import TeaShop

EMAILS = (
    "Where is my parcel {}?",
    "Invoice {} was charged twice!",
    "The tea of order {} has no taste.",
    "Order {} is late!",
)


class Camera:
    def __init__(self, folder):
        self._folder, self._count = folder, 0

    def __call__(self, page, name):
        self._count += 1
        page.locator(".late, .toasts p").last.wait_for(state="detached")
        page.wait_for_timeout(300)
        for device, width, height in (("phone", 390, 800), ("desktop", 1360, 800)):
            page.set_viewport_size({"width": width, "height": height})
            for scheme in ("dark", "light"):
                page.emulate_media(color_scheme=scheme)
                page.screenshot(path=self._folder / f"{self._count:02}-{name}-{device}-{scheme}.png")
            assert page.evaluate("document.documentElement.scrollWidth") == width, name


def empty_views(page, look):
    look(page, "chat-empty")
    for view in ("Runs", "Waiting", "Evals", "triage"):
        link(page, view).click()
        look(page, f"{view.lower()}-empty")


def chats(page, look, shop):
    link(page, "chat").click()
    say(page, "What does shipping cost?", "islands")
    button(page, "Source 2: Shipping rates").click()
    look(page, "chat-sources")
    link(page, "Details").click()
    page.get_by_text("Request 1 to").click()
    look(page, "run-request")
    button(page, "Run again").click()
    field(page, "Model").select_option("openai:scripted-mini")
    look(page, "run-again")
    button(page, "Run").click()
    page.get_by_text("It costs €3.90").wait_for()
    look(page, "runs-side-by-side")
    link(page, "chat").click()
    shop.has_key = False
    say(page, "Do you sell gift cards?", "Incorrect API key")
    shop.has_key = True
    look(page, "chat-failed")
    link(page, "chat").click()
    send(page, "Ask the carrier about my parcel.")
    see(page, "2 s")
    look(page, "chat-running")
    page.keyboard.press("Escape")
    see(page, "Stopped.")
    look(page, "chat-stopped")
    link(page, "chat").click()
    say(page, "Where is order 1042?", "send it again")
    say(page, "Please refund order 1042.", "needs approval")
    page.get_by_role("heading", level=1).click()
    look(page, "chat-approval")
    button(page, "Edit arguments").click()
    look(page, "chat-approval-edited")


def forms(page, look):
    run(page, "settle", input="My teapot arrived broken!")
    see(page, "How much should we offer?")
    look(page, "flow-waiting")
    link(page, "Waiting 2").click()
    look(page, "waiting")
    page.go_back()
    field(page, "Answer").last.fill("19.90")
    button(page, "Send answer").click()
    see(page, "Dear customer")
    link(page, "Details").click()
    look(page, "run-flow")
    link(page, "letter").click()
    button(page, "Add to points").click()
    run(page, "letter", subject="A late parcel", paragraphs="two")
    look(page, "form-wrong")
    run(page, "triage", email="I was charged twice!")
    see(page, "billing")
    look(page, "form")
    button(page, "Save as case").click()
    look(page, "save-case")
    page.keyboard.press("Escape")
    link(page, "inspect").click()
    look(page, "chat-with-arguments")


def record(shop, number):
    tags, run_id = {"plan": "pro" if number % 3 else "free"}, f"run-{number}"
    triage = with_options(shop.office, scope="staff", tags=tags, run_id=run_id).triage
    triage(EMAILS[number % 4].format(1000 + number))
    if number % 7 == 0:
        feedback(triage, run_id, number % 2)


def lists(page, look):
    link(page, "Runs").click()
    page.get_by_role("table").wait_for()
    look(page, "runs")
    field(page, "Status").select_option("cancelled")
    link(page, "Ask the carrier about my parcel.").wait_for(timeout=120_000)
    look(page, "runs-filtered")
    page.set_viewport_size({"width": 390, "height": 800})
    button(page, "Menu").click()
    look(page, "menu")


def evals(page, look, shop, folder):
    teams = "delivery", "billing", "product", "delivery"
    cases = [
        Case(EMAILS[n % 4].format(n), {"team": teams[n % 4], "urgent": n % 2 == 1 or n % 10 == 0}) for n in range(60)
    ]
    evaluate(shop.office.triage, cases).save(folder / "triage-large.json")
    evaluate(with_options(shop.office, model=shop.other.model).triage, cases).save(folder / "triage-mini.json")
    link(page, "Evals").click()
    for name in ("large", "mini"):
        field(page, f"Compare triage-{name}.json").check()
    look(page, "evals")
    button(page, "Compare two").click()
    page.get_by_text("Cases that flipped").wait_for()
    look(page, "comparison")
    link(page, "triage-mini.json").click()
    page.get_by_text("the worst first").wait_for()
    look(page, "report")


def main(folder, count=10_000):
    (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch, launch() as browser, ThreadPoolExecutor(16) as pool:
        store, look = f"sqlite:///{scratch}/shop.db", Camera(folder)
        shop = TeaShop(store, Path(scratch) / "gate", pace=0.6)
        app = app_of(*shop.targets[:3], reveal=EVERYTHING, record=True, models=[shop.other.model], evals=scratch)
        with hosted(app) as site:
            with watched(browser, site.url, None) as page:
                look(page, "sign-in")
            with watched(browser, site.url, "staff") as page:
                empty_views(page, look)
                chats(page, look, shop)
                forms(page, look)
                shop.pace = 0
                list(pool.map(partial(record, shop), range(int(count))))
                lists(page, look)
                evals(page, look, shop, Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
