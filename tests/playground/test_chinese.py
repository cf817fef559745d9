"""The service's errors and warnings in the Chinese page."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import ask, button, editor, send
from tests.support.scripted_model import Fail, Say, run_sql

ENGLISH = re.compile(r"\b[a-z]+ [a-z]+ [a-z]+\b")


@pytest.fixture
def page(visitor, service):
    page = visitor.open(service.url, locale="zh-CN")
    page.locator(".starter").first.wait_for()
    return page


def expect_chinese(texts, count):
    expect(texts).to_have_text([re.compile("[一-鿿]{2}")] * count)
    expect(texts.filter(has_text=ENGLISH)).to_have_count(0)


def test_warnings_and_failed_steps_are_chinese_also_when_saved_and_follow_the_page(page, scripted):
    scripted.say(run_sql("DELETE FROM orders"), run_sql("SELECT id FROM orders"), "共 98765 个。")
    turn = ask(page, "哪些订单？")
    for _ in ("as it came", "as it was saved"):
        turn.locator(".step.failed summary").click()
        texts = turn.locator(".notice.warning:visible p, .step-body p.detail")
        expect_chinese(texts, 3)
        page.reload()
    expect_chinese(turn.locator(".notice.warning:visible p"), 2)
    button(page, "English").click()
    expect(turn.locator(".notice.warning:visible p").filter(has_text=ENGLISH)).to_have_count(2)


def test_errors_before_and_within_a_stream(page, visitor, scripted):
    visitor.expect_console_error("status of 422")
    scripted.say(run_sql("SELECT 1"), "一。")
    turn = ask(page, "几个？")
    editor(turn).fill("DROP TABLE orders")
    button(turn, "运行").click()
    expect_chinese(turn.locator("[role=alert] .detail"), 1)
    scripted.say(Fail(401, ""))
    expect_chinese(send(page, "再问").locator("[role=alert] .detail"), 1)
    expect_chinese(send(page, "长" * 20_001).locator("[role=alert] .detail"), 1)


def test_a_tools_error(page, scripted):
    page.get_by_role("link", name="助手").click()
    scripted.say(Say(calls=[("calculator", {"expression": "1/0"})]), "不能除以零。")
    turn = ask(page, "算一下")
    turn.locator(".step summary").click()
    expect_chinese(turn.locator(".step .detail"), 1)


def test_a_translation_that_fails(page, scripted):
    page.get_by_role("link", name="翻译").click()
    scripted.say(Fail(401, ""))
    page.get_by_label("原文").fill("Hello there.")
    button(page, "翻译").click()
    expect_chinese(page.locator("[role=alert]:visible .detail"), 1)
