import pytest
from playwright.sync_api import expect

from tests.support.browser import ask, button, copy
from tests.support.scripted_model import Say


@pytest.fixture
def page(visitor, service):
    return visitor.open(f"{service.url}/playground#assistant")


def test_each_tool_call_is_a_step_that_opens(page, scripted):
    calls = [
        ("calculator", {"expression": "(25 + 18) / 2"}),
        ("calculator", {"expression": "1 / 0"}),
    ]
    scripted.say(Say(calls=calls), "It is **21.5**.")
    turn = ask(page, "Work it out")
    good, bad = (turn.locator(".step", has_text=each["expression"]) for _, each in calls)
    expect(good).not_to_contain_text("21.5")
    good.locator("summary").press("Enter")
    expect(good).to_contain_text("21.5")
    expect(bad.locator("summary")).to_contain_text("Failed")
    bad.locator("summary").click()
    expect(bad).to_contain_text("zero")
    assert copy(page, turn) == "It is **21.5**."

    ask(page, "And doubled?")
    said = [message["content"] for message in scripted.requests[-1]["messages"][1:]]
    assert said == ["Work it out", "It is **21.5**.", "And doubled?"]
    button(page, "New conversation").click()
    ask(page, "Hello")
    assert len(scripted.requests[-1]["messages"]) == 2


def test_markdown_is_drawn_and_bends_no_number(page, scripted):
    plain = "2*3 + 4*5, from 5~8℃ to 10~12℃, a < b && c"
    scripted.say(f"**价格：**100\n\n- {plain}\n\n|a|\n|-|\n|7|\n\n```python\nif a < b: pass\n```")
    answer = ask(page).locator(".answer")
    expect(answer.locator("strong")).to_have_text("价格：")
    expect(answer.locator("li")).to_have_text(plain)
    expect(answer.locator("td")).to_have_text("7")
    expect(answer.locator("pre")).to_have_text("if a < b: pass")
    expect(answer.locator(".hljs-keyword")).to_have_text(["if", "pass"])


def test_the_tools_are_listed(page, service):
    names = [tool["name"] for tool in service.http.get("/tools").json()]
    button(page, f"{len(names)} tools").click()
    expect(page.get_by_role("dialog").locator("dt")).to_have_text(names)
