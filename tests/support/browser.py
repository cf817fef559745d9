"""Real Chromium. A test fails on any console error, and on any request to another host."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import program

# Deadlines only keep a failure from hanging; they are long enough for a loaded machine.
PATIENCE_MS = 90_000
ARGUMENTS = [
    # A request to any other host then fails, which Chromium logs as a console error.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-gpu",
    # A page lives for seconds, so neither a network process nor optimised scripts pay off.
    "--enable-features=NetworkServiceInProcess2",
    "--js-flags=--no-opt --no-maglev --single-threaded-gc",
]
# A query that runs until it is stopped.
ENDLESS = (
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 999) "
    "SELECT SUM(a.i + b.i + c.i + d.i) AS endless FROM n a, n b, n c, n d"
)


class Visitor:
    """Opens pages, each in a fresh profile, and notes what should never happen in them."""

    def __init__(self, browser):
        self._browser = browser
        self._contexts = []
        self._expected = []
        self.faults = []

    def open(self, url, cookies=(), **options):
        defaults = {"locale": "en-US", "viewport": {"width": 1280, "height": 800}}
        # A turning spinner would keep a core busy with drawing.
        context = self._browser.new_context(reduced_motion="reduce", **defaults | options)
        self._contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        context.on("weberror", lambda event: self.faults.append(f"uncaught: {event.error}"))
        context.on("console", self._read_console)
        context.add_cookies(list(cookies))
        page = context.new_page()
        page.goto(url)
        return page

    def expect_console_error(self, text):
        """Chromium itself logs each failed request, such as one with "status of 401"."""
        self._expected.append(text)

    def close(self):
        for context in self._contexts:
            context.close()

    def _read_console(self, message):
        if message.type == "error" and not any(text in message.text for text in self._expected):
            self.faults.append(f"console: {message.text} ({message.location['url']})")


# Playwright's sync API holds the thread's event loop, so it must end before async tests run.
@pytest.fixture(scope="module")
def chromium():
    # The headless shell opens a page in half the time, since it builds no window around it.
    found = filter(None, map(shutil.which, ("chromium-headless-shell", "chromium-browser")))
    path = next(found, None) or program("chromium", "chromium-headless-shell")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=ARGUMENTS)
        yield browser
        browser.close()


@pytest.fixture
def visitor(chromium):
    visitor = Visitor(chromium)
    yield visitor
    visitor.close()
    assert visitor.faults == [], visitor.faults


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def dialog(page):
    return page.get_by_role("dialog")


def editor(within):
    """The SQL's field, which is unfolded if need be."""
    expect(within.locator(".sql:visible").first).to_be_visible()
    if (folded := within.get_by_role("button", name="SQL", exact=True, expanded=False)).count():
        folded.click()
    return within.get_by_role("textbox", name="SQL", exact=True)


def open_as(visitor, service, key, address="", **options):
    """The playground, signed in with a key. `address` is a fragment, or a whole address."""
    signed = service.http.post("/sign-in", headers={"Authorization": f"Bearer {key}"})
    service.http.cookies.clear()
    cookies = [{"name": n, "value": v, "url": service.url} for n, v in signed.cookies.items()]
    fragment = "".join(address.partition("#")[1:])
    page = visitor.open(f"{service.url}/playground{fragment}", cookies, **options)
    expect(button(page, key)).to_be_visible()
    return page


def send(page, question):
    """Type a question into the visible conversation, and return its turn."""
    expect(page.locator(".composer:visible")).to_be_visible()
    turns = page.locator(".turn:visible")
    turn = turns.nth(turns.count())
    page.locator(".composer textarea:visible").fill(question)
    page.keyboard.press("Enter")
    return turn


def ask(page, question="Which?"):
    """As `send`, and wait for the end of the reply."""
    turn = send(page, question)
    expect(turn.locator(".summary")).to_be_visible()
    return turn


def download(page, name):
    """Press a button, and return the name and bytes of the file that it saves."""
    with page.expect_download() as saved:
        button(page, name).click()
    return saved.value.suggested_filename, saved.value.path().read_bytes()


def copy(page, within):
    button(within, "Copy").click()
    expect(button(within, "Copied")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")
