"""A number in an answer leads to its cell."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import button

SHOW = """async ([chunks, result]) => {
  const { Reply } = await import("./playground/js/ui/reply.js");
  const { resultView } = await import("./playground/js/results/view.js");
  let table;
  const view = result ? resultView(result, { onTable: (shown) => (table = shown) }) : "";
  window.reply = new Reply(() => ({ table }));
  document.querySelector("main").replaceChildren(document.createElement("div"));
  document.querySelector("main > div").append(reply.element, view);
  for (const chunk of chunks) reply.add(chunk);
  reply.finish();
}"""
DAYS = {
    "columns": [{"name": "shop", "type": "text"}, {"name": "revenue", "type": "decimal"}],
    "rows": [[f"<b>{number}", f"{number}.50"] for number in range(365)],
    "truncated": False,
}


def claimed(marked, *places):
    """An answer whose claims are written between ‹ and ›."""
    claims, answer = [], ""
    for number, part in enumerate(re.split("[‹›]", marked)):
        if number % 2:
            place = places[number // 2] if places else {"source": "question", "value": part}
            span = {"text": part, "start": len(answer), "end": len(answer + part)}
            claims.append(span | place)
        answer += part
    return {"answer": answer, "claims": claims}


def cell(row):
    return {"source": "cell", "row": row, "column": 1, "value": f"{row}.50"}


def fact(name, value, **place):
    return {"source": "fact", "fact": name, "value": value, "column": 1, **place}


@pytest.mark.parametrize(
    ("marked", "shown"),
    [
        ("🎉𠮷野家 5 of ‹5›, 👩‍👩‍👧 ‹五›家, ‹２›, ‹𝟝›", None),
        ("共**‹3›**件，**价格：**‹¥1,200.50›，**‹8.4**%›", ["3", "¥1,200.50", "8.4"]),
        ("1. West ‹1›\n2. East ‹2›\n\n> - ‹-8.4%›\n\n# ‹2026-03-01›", None),
        ("|‹2025›|b|\n|-|-|\n|‹7›|`‹7›`|\n\n```sql\nLIMIT ‹10›\n```", None),
        ("‹2026›.", None),
        ("‹3›**‹2›, ‹138›****‹5678›, ‹5›~‹8›℃, ‹$5› or ‹$6›", None),
        ("$\\frac{‹1›}{‹3›}$ [top ‹5›](https://a.test/‹5›) ‹5›", ["", "", "", "5"]),
        ("‹1›. West\n‹2›. East ‹9›", ["9"]),
        ("\ufdd1\ue000⟦0⟧ <span class=claim>1</span> &#49; 000000 ‹1›", None),
    ],
)
def test_claims_find_their_place_and_change_nothing_else(kept_page, marked, shown):
    page, reply = kept_page, claimed(marked)
    shape = """(answer) => {
      const copy = answer.cloneNode(true);
      for (const each of copy.querySelectorAll(".claim")) each.replaceWith(each.textContent);
      for (const each of copy.querySelectorAll("pre, .maths")) each.textContent += "";
      return copy.innerHTML;
    }"""
    shapes = []
    for chunk in ({"answer": reply["answer"]}, reply):
        page.evaluate(SHOW, [[chunk], None])
        expect(page.locator(".maths:not(:has(.katex))")).to_have_count(0)
        shapes.append(page.locator(".answer").evaluate(shape))
    assert shapes[0] == shapes[1]
    texts = [claim["text"] for claim in reply["claims"]]
    assert page.locator(".claim").all_text_contents() == (shown or texts)


def test_a_total_does_not_count_the_row_that_holds_it(kept_page):
    rows = [["A", "1"], ["B", "2"], ["C", "6"], ["Total", "9"]]
    kept_page.evaluate(SHOW, [[claimed("‹3›", fact("average", "3"))], DAYS | {"rows": rows}])
    kept_page.locator(".claim").click()
    expect(kept_page.locator(".source")).to_have_text("Average of revenue over 3 rows: 3")
    expect(kept_page.locator("td.marked")).to_have_text(["1", "2", "6"])


def test_a_cell_is_found_far_down_and_after_sorting(kept_page):
    page = kept_page
    page.evaluate(SHOW, [[claimed("It was 7, then ‹300.5›, then ‹7›.", cell(300), cell(7))], DAYS])
    marked, far = page.locator("td.marked"), button(page, "300.5, show its source")
    far.click()
    expect(marked).to_have_text(["300.50"])
    expect(marked).to_be_in_viewport(ratio=0.9)
    expect(page.locator(".source")).to_have_text("revenue for <b>300: 300.50")
    for _ in ("ascending", "descending"):
        button(page, "revenue").click()
    expect(marked).to_have_text(["300.50"])
    far.press("Tab")
    page.keyboard.press("Space")
    expect(marked).to_have_text(["7.50"])
    expect(marked).to_be_in_viewport(ratio=0.9)

    # The next sentence takes neither the focus nor the mark.
    page.evaluate("reply.add({ answer: ' More.' }).finish()")
    expect(page.get_by_role("button", name="7, show", pressed=True)).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator(".marked, .source")).to_have_count(0)
    page.locator(".answer").select_text()
    page.keyboard.press("Control+C")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.strip() == "It was 7, then 300.5, then 7. More."


@pytest.mark.parametrize(
    ("place", "is_cut", "words", "cells"),
    [
        (fact("total", "1234567.80"), False, "Total of revenue over 365 rows: 1,234,567.80", 100),
        (fact("last", "9"), True, "Last revenue over all rows, also those not shown: 9", 0),
        (
            fact("total", 9, rows=[]),
            True,
            "Total of revenue, from rows that are not all shown: 9",
            0,
        ),
        (fact("largest", "9", rows=[]), True, "revenue, from rows that are not all shown: 9", 0),
        ({"source": "fact", "fact": "rank", "value": 9}, False, "Rank: 9", 0),
        (fact("change", "2", rows=[1, 3]), False, "Difference in revenue for <b>1 and <b>3: 2", 2),
        (fact("share", "33." + "3" * 20, row=2), False, "Share of revenue for <b>2: 33.3333%", 1),
        ({"source": "sql", "value": 9}, False, "From the query's SQL, not from its rows.", 0),
    ],
)
def test_a_number_says_what_it_is(kept_page, place, is_cut, words, cells):
    kept_page.evaluate(SHOW, [[claimed("‹9›", place)], DAYS | {"truncated": is_cut}])
    kept_page.locator(".claim").click()
    expect(kept_page.get_by_role("status").filter(has_text=words)).to_have_text(words)
    expect(kept_page.locator("td.marked")).to_have_count(cells)
