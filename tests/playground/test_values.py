"""Numbers are shown and sorted as what they are, in a table and in an answer."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import ask, button
from tests.support.results import show
from tests.support.scripted_model import run_sql

RENDER = """async (source) => {
  const { renderMarkdown } = await import("./playground/js/ui/markdown.js");
  const answer = Object.assign(document.createElement("div"), { className: "answer" });
  answer.append(renderMarkdown(source));
  document.querySelector("main").replaceChildren(answer);
}"""


def rendered(page, source):
    page.evaluate(RENDER, source)
    return page.locator(".answer")


def test_a_float_is_short_and_its_exact_value_is_at_hand(page, scripted):
    shown = {
        "60770.700000000026": "60770.7",
        "0.30000000000000004": "0.3",
        "-0.3333333333333333": "-0.333333",
        "123456789012.34003": "123456789012.34",
        "116.39712345": "116.39712345",
        "1.5e-9": "1.5e-9",
    }
    scripted.say(run_sql(" UNION ALL ".join(f"SELECT {each} AS x" for each in shown)), "Done.")
    turn = ask(page)
    cells = turn.locator("td")
    expect(cells).to_have_text(list(shown.values()))
    expect(cells.first.locator(".rounded")).to_have_attribute("title", "60770.700000000026")
    expect(turn.locator(".rounded")).to_have_count(4)
    button(turn, "Exact values").click()
    expect(cells).to_have_text(list(shown))


@pytest.mark.parametrize(
    "ascending",
    [
        ["-2,000.00", "-15.50", "999.00", "691,894.00", "1,376,983.80"],
        ["-3%", "9%", "12.25%", "12.5%"],
        ["(1,200.00)", "-$5.00", "$0.75", "$1,000.00"],
        ["￥９.５", "¥10.25", "¥1,000"],
        ["9500元", "1.25万元", "1.5万元", "2亿元"],
        ["999,50", "691.894,00", "1.376.983,80"],
        ["-10", "-9", ".5", "1e3", "9007199254740992", "9007199254740993"],
        ["1.2.9", "1.2.10", "1.10.0"],
        ["Item 2", "Item 10"],
        ["February", "April", "December"],
        ["Nov 2025", "Jan 2026", "Feb 2026"],
        ["周一", "周二", "周三", "周日"],
    ],
)
def test_text_sorts_as_what_it_says(kept_page, ascending):
    page = show(kept_page, "x", [[each] for each in ascending[1:] + ascending[:1]])
    for order in (ascending, ascending[::-1]):
        button(page, "x").click()
        expect(page.locator("td")).to_have_text(order)


def test_what_is_no_number_sorts_last_and_amounts_are_aligned(kept_page):
    page = show(kept_page, "x", [[None], ["n/a"], ["12.5%"], ["12.25%"]])
    for order in (["12.25%", "12.5%"], ["12.5%", "12.25%"]):
        button(page, "x").click()
        expect(page.locator("td")).to_have_text([*order, "n/a", "NULL"])
    expect(page.locator("td").first).to_have_css("text-align", "right")


@pytest.mark.parametrize(
    "text",
    [
        "3**2 + 4**2 = 25",
        "x**2 + y**2, (a+b)**2 and 2**(n-1) * 2**-1",
        "2*3 + 4*5 and 单价*数量 + 运费*折扣",
        "COUNT(*) is not COUNT(*), nor o.*, c.*",
        "138****5678、139****1234、张*三、李*四",
        "2026.",
        "42.",
        "2026. That was the year.",
        ">100 orders",
        "-",
        "[注]: 含税",
        "__init__ and order_id or user_id",
        "5~8℃ to 10~12℃",
        "It costs $5, or $6 with tax; $5-$10; US$5 and HK$ 6; 5$，10$",
        "$HOME/$USER, '$.a' and '$.b'",
        "$\\nosuchcommand{1}$",
    ],
)
def test_no_character_of_a_value_is_taken_for_markdown(kept_page, text):
    answer = rendered(kept_page, text)
    expect(answer).to_have_text(text)
    expect(answer.locator("em, strong, li, blockquote, .katex")).to_have_count(0)


def test_markdown_still_works_around_values(kept_page):
    source = "**3**2 = 9**, *so* 共**3**件，**价格：**100 **5**kg `3**2 $x$`\n\n> Said\n\n- a\n- b"
    answer = rendered(kept_page, source)
    expect(answer.locator("strong")).to_have_text(["3**2 = 9", "3", "价格：", "5"])
    expect(answer.locator("em, code, blockquote, li")).to_have_text(
        ["so", "3**2 $x$", "Said", "a", "b"]
    )
    items = rendered(kept_page, "1. A\n1. B\n3. C").locator("li")
    assert items.evaluate_all("(items) => items.map((item) => item.value)") == [1, 1, 3]


@pytest.mark.parametrize(
    ("source", "formulas"),
    [
        ("So $x_1 * y_1 * z$ and \\(\\frac{a}{b}\\), for $5.", ["x_1 * y_1 * z", "\\frac{a}{b}"]),
        ("面积是$\\pi r^2$，即 $3*4=12$ 或 $n$", ["\\pi r^2", "3*4=12", "n"]),
        ("Sum:\n$$\na\n+ b\n=\nc\n$$\nDone", ["a + b = c"]),
        ("1. Rate:\n   \\[\n   \\text{增长} = 12% + 1\n   \\]", ["\\text{增长} = 12\\% + 1"]),
        ("| a |\n| - |\n| $2^{10}$ |", ["2^{10}"]),
        ("See \\[1\\] and\n```\n$x^2$\n```", []),
    ],
)
def test_latex_is_drawn(kept_page, source, formulas):
    expect(rendered(kept_page, source).locator(".katex annotation")).to_have_text(formulas)


def test_a_formula_in_a_streamed_answer_has_its_fonts_and_no_link(page, scripted):
    untrusted = "$\\href{/x}{y}$ $\\includegraphics{/x.png}$ $\\def\\a{\\a\\a}\\a$"
    page.get_by_role("link", name="Assistant").click()
    expect(page.get_by_role("heading", name="How can I help?")).to_be_visible()
    scripted.say(f"$$\\sqrt{{3^2 + 4^2}} = 5$$\n\n{untrusted}")
    answer = ask(page).locator(".answer")
    expect(answer.locator(".katex-display math msqrt")).to_have_count(1)
    expect(answer).to_contain_text("$\\def\\a{\\a\\a}\\a$")
    expect(answer.locator("a, img, [href]")).to_have_count(0)
    loaded = "document.fonts.load('1em KaTeX_Main').then((fonts) => fonts.length > 0)"
    expect(answer.locator(".katex").first).to_have_css("font-family", re.compile("KaTeX_Main"))
    assert page.evaluate(loaded)


def test_a_duration_is_shown_as_a_database_writes_it_and_sorted_by_its_length(kept_page):
    page = show(kept_page, "took:duration", [["P5DT4H"], ["P1M2D"], ["PT9H30M"], ["-PT1.5S"]])
    button(page, "took").click()
    expect(page.locator("td")).to_have_text(
        ["-00:00:01.5", "09:30:00", "124:00:00", "1 month 2 days"]
    )
