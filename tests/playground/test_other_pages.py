"""LangServe's own pages, and the API reference."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import button, send
from tests.support.scripted_model import Fail


def test_langserves_page_translates(visitor, service, scripted):
    scripted.say("It is really cold today.")
    page = visitor.open(f"{service.url}/translate/playground/")
    page.get_by_role("textbox", name="Text*").fill("今天天气真冷")
    page.get_by_role("textbox", name="Language*").fill("英语")
    button(page, "Start").click()
    expect(page.get_by_text("It is really cold today.").first).to_be_visible()
    assert scripted.requests[0]["messages"][-1]["content"] == "今天天气真冷"


def test_langserves_page_draws_the_form_of_a_metric(visitor, service):
    """It goes blank on a schema that it cannot draw."""
    page = visitor.open(f"{service.url}/measure/playground/")
    expect(page.get_by_text("Grain").first).to_be_visible()


@pytest.mark.parametrize(
    ("path", "view"),
    [
        ("sql-agent/playground/", "data"),
        ("sql-agent/playground", "data"),
        ("sql-agent/c/N4XyA/playground/index.html", "data"),
        ("assistant/playground/", "assistant"),
    ],
)
def test_langserves_pages_for_the_agents_lead_to_ours(visitor, service, scripted, path, view):
    page = visitor.open(f"{service.url}/{path}")
    expect(page).to_have_url(f"{service.url}/playground#{view}")
    expect(page.locator(".starter").first).to_be_visible()
    scripted.say(Fail(400))
    expect(send(page, "Which?").get_by_role("alert")).to_contain_text("The model failed")
    # A program that fetches the address gets what it always got.
    assert "<html" in service.http.get(path, follow_redirects=True).text


def test_the_reference_is_drawn_from_local_files(page):
    with page.expect_popup() as opened:
        page.get_by_role("link", name="API").click()
    reference = opened.value
    reference.locator(".opblock-tag[data-tag=status]").click()
    expect(reference.get_by_text("/healthz")).to_be_visible()


def test_a_request_to_another_host_would_be_noticed(visitor, service):
    # A bare image names no icon, so Chromium asks for /favicon.ico.
    visitor.expect_console_error("status of 404")
    page = visitor.open(f"{service.url}/docs/assets/favicon.png")
    with page.expect_console_message(lambda message: "ERR_NAME_NOT_RESOLVED" in message.text):
        page.evaluate("(url) => { new Image().src = url; }", f"http://localhost:{service.port}/")
    assert any("localhost" in fault for fault in visitor.faults)
    visitor.faults.clear()
