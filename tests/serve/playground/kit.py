"""What the playground's tests and its screenshots share."""

import shutil
from contextlib import contextmanager

EVERYTHING = ["all", "requests", "errors"]
PATIENCE = 20_000
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def launch():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@contextmanager
def watched(browser, url, token, address=""):
    context, errors, loaded = browser.new_context(viewport={"width": 1360, "height": 800}), [], []
    context.set_default_timeout(PATIENCE)
    context.on("weberror", lambda error: errors.append(error.error.stack))
    context.on("request", lambda request: loaded.append(request.url))
    page = context.new_page()
    try:
        page.goto(f"{url}/#token={token}" if token else url)
        page.locator("main h1").wait_for()
        if address:
            page.goto(f"{url}/#/{address}")
        yield page
    finally:
        context.close()
        assert (errors, [each for each in loaded if not each.startswith((url, "data:"))]) == ([], [])


def expect(what):
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE)
    return expect(what)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def link(within, name):
    return within.get_by_role("link", name=name, exact=True)


def field(within, name):
    return within.get_by_label(name, exact=True)


def see(page, text):
    """Wait until the conversation or the answer has that text."""
    expect(page.get_by_role("log")).to_contain_text(text)


def send(page, text):
    field(page, "Message").fill(text)
    field(page, "Message").press("Enter")


def say(page, text, reply):
    send(page, text)
    see(page, reply)
    button(page, "Send").wait_for()


def run(page, method, **typed):
    link(page.get_by_role("navigation", name="Playground"), method).click()
    page.get_by_role("heading", name=method, exact=True).wait_for()
    for name, text in typed.items():
        field(page, name).fill(text)
    button(page, "Run").click()


def tab_to(page, target, key="Tab"):
    for _ in range(80):
        if target.evaluate("(element) => element === document.activeElement"):
            return
        page.keyboard.press(key)
    raise AssertionError(f"The keyboard does not reach {target}.")
