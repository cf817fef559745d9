"""Steps in the page's Translate view."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import button


@pytest.fixture
def page(visitor, service, scripted):
    """Into French, with an empty memory and a model that replies in capitals."""
    service.http.delete("/translation-memory")
    scripted.script = shout
    page = visitor.open(f"{service.url}/playground#translate")
    page.get_by_label("Target language").select_option("fr")
    return page


def shout(body):
    return body["messages"][-1]["content"].upper()


def asked(scripted):
    """The passages that the model has been given."""
    texts = [request["messages"][-1]["content"] for request in scripted.requests]
    return [passage for text in texts for passage in text.split("\n\n")]


def source(page):
    return page.get_by_label("Source text")


def output(page):
    return page.get_by_role("region", name="Translation")


def open_file(page, name, content, by="Open file"):
    with page.expect_file_chooser() as chooser:
        button(page, by).click()
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": content})


def translate(page, text=None, by="Translate"):
    """And wait for the end."""
    if text is not None:
        source(page).fill(text)
    button(page, by).click()
    expect(page.locator(".outcome .summary")).to_be_visible()


def reload(page):
    """Once the browser has written what the page keeps, which a person's hand leaves time for."""
    for _ in "ab":
        page.evaluate(
            """async () => {
              const { Kept } = await import("./playground/js/core/kept.js");
              await new Kept("translation").load();
            }"""
        )
    page.reload()
