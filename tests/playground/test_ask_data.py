import csv
import io
import re

from playwright.sync_api import expect

from tests.support.browser import ask, button, copy, download, editor, send
from tests.support.scripted_model import Say, run_sql
from tests.support.service import run_cli
from tests.support.waiting import wait_until

STOCK = "SELECT product_name, stock FROM products ORDER BY stock DESC LIMIT 3"


def column(turn, number):
    return turn.locator(f"tbody td:nth-child({number})")


def drawn(turn):
    """The kind, labels and series that the chart library holds."""
    return turn.locator("canvas").evaluate(
        """(canvas) => {
          const { config, data } = Chart.getChart(canvas);
          return [config.type, data.labels, data.datasets.map((each) => each.data)];
        }"""
    )


def test_the_rows_come_before_the_answer_and_a_follow_up_knows_them(page, scripted):
    scripted.say(Say(delay=600))
    turn = send(page, "Most stock?")
    expect(turn.locator(".progress")).to_contain_text("Writing the query")
    wait_until(lambda: scripted.open_calls)
    button(page, "Stop").click()
    wait_until(lambda: scripted.open_calls == 0)
    button(page, "New conversation").click()

    scripted.say(run_sql(STOCK), Say("So far", fault="stall"))
    turn = send(page, "Most stock?")
    expect(column(turn, 1)).to_have_text(["中性笔", "USB-C Cable", "Notebook"])
    expect(turn.locator(".progress")).to_contain_text("Writing the answer")
    expect(editor(turn)).to_have_value(STOCK)
    expect(turn.locator(".sql .hljs-keyword").first).to_have_text("SELECT")
    assert copy(page, turn.locator(".sql")) == STOCK
    button(page, "Stop").click()
    expect(turn.locator(".facts")).to_contain_text("Stopped")

    scripted.reset()
    scripted.say(run_sql("SELECT 1 AS n"), "Just **one**.")
    turn = ask(page, "And the first?")
    expect(turn.locator(".answer strong")).to_have_text("one")
    expect(turn.locator(".facts")).to_have_text(
        re.compile(r"^scripted[\d.]+ s[\d,]+ tokens2 model calls$")
    )
    prompt = str(scripted.requests[0]["messages"])
    assert "Most stock?" in prompt and STOCK in prompt


def test_starters_and_the_list_of_tables(page, scripted):
    names = page.locator(".tables summary")
    expect(names).to_have_count(4)
    for words, found in [
        ("ＣＩＴＹ", "customers"),
        ("库存", "products"),
        ("total amount", "orders"),
    ]:
        page.get_by_role("searchbox").fill(words)
        expect(names).to_have_text([re.compile(f"^{found}")])
    names.click()
    expect(page.locator(".tables li.match .name")).to_have_text(["total_amount"])
    button(page, "Preview rows").click()
    expect(page.locator(".result .bar")).to_contain_text("100 rows")
    assert scripted.requests == []

    button(page, "New conversation").click()
    scripted.say(run_sql("SELECT COUNT(*) FROM orders"), "Many.")
    question = page.locator(".starter").first.inner_text()
    page.locator(".starter").first.click()
    expect(page.locator(".answer")).to_have_text("Many.")
    assert question in scripted.requests[0]["messages"][-1]["content"]


def test_numbers_are_exact_and_sort_as_numbers_with_null_last(page, scripted):
    big = ["9007199254740993", "9007199254740992"]
    rows = f"({big[0]}, 'NULL'), (NULL, NULL), (10, ''), ({big[1]}, 'b'), (9, 'a')"
    scripted.say(run_sql(f"WITH t(n, word) AS (VALUES {rows}) SELECT * FROM t"), "Done.")
    turn = ask(page)
    expect(column(turn, 1).first).to_have_css("text-align", "right")
    expect(column(turn, 2).locator(".null")).to_have_count(1)
    for order in (["9", "10", *big[::-1], "NULL"], [*big, "10", "9", "NULL"]):
        button(turn, "n").click()
        expect(column(turn, 1)).to_have_text(order)


def test_a_cut_result_says_so_and_every_row_can_be_reached(page, scripted):
    scripted.say(run_sql("SELECT id FROM orders ORDER BY id"), "Many.")
    turn = ask(page)
    expect(turn.locator(".result .bar")).to_contain_text("1,000 rowsCut at the service's limit")
    expect(turn.get_by_role("note")).to_contain_text("1,000")

    def scrolled_to_the_last():
        turn.locator(".table").evaluate("(table) => table.scrollTo(0, table.scrollHeight)")
        return column(turn, 1).last.inner_text() == "1000"

    wait_until(scrolled_to_the_last)


def test_the_chart_can_be_switched_without_the_model(page, scripted):
    scripted.say(run_sql(STOCK), "Pens.")
    turn = ask(page, "Most stock?")
    labels, values = ["中性笔", "USB-C Cable", "Notebook"], [[5600, 4200, 3000]]
    assert drawn(turn) == ["bar", labels, values]
    button(turn, "Pie").click()
    expect(turn.get_by_role("img", name="Pie chart of stock by product_name")).to_be_visible()
    assert drawn(turn) == ["doughnut", labels, values]
    editor(turn).fill(STOCK.replace("3", "2"))
    button(turn, "Run").click()
    expect(column(turn, 1)).to_have_count(2)
    assert drawn(turn)[0] == "doughnut"
    button(turn, "Chart").click()
    expect(turn.locator("canvas")).to_be_hidden()
    assert len(scripted.requests) == 2


def test_the_chart_fits_the_columns(page, scripted):
    month = "strftime('%Y-%m', ordered_at) AS month"
    for sql, kind, series in [
        # SQLite's sums are integers in some rows and floats in others.
        (f"SELECT {month}, status, SUM(total_amount) AS sum FROM orders GROUP BY 1, 2", "line", 4),
        ("SELECT status, COUNT(*) AS n FROM orders GROUP BY 1", "bar", 1),
        ("SELECT price, stock FROM products", "scatter", 1),
    ]:
        scripted.say(run_sql(sql), "Done.")
        found, _, datasets = drawn(ask(page))
        assert (found, len(datasets)) == (kind, series), sql
    scripted.say(run_sql("SELECT * FROM orders LIMIT 20"), "Done.")
    expect(button(ask(page), "Chart")).to_have_attribute("aria-pressed", "false")
    for sql in ["SELECT COUNT(*) FROM orders", "SELECT id, customer_name FROM customers LIMIT 5"]:
        scripted.say(run_sql(sql), "Done.")
        turn = ask(page)
        expect(turn.locator("table")).to_be_visible()
        expect(turn.locator(".chart")).to_have_count(0)


def test_edited_sql_runs_without_the_model_and_a_refusal_keeps_the_edit(page, visitor, scripted):
    visitor.expect_console_error("status of 422")
    scripted.say(run_sql("SELECT nothing FROM products"), run_sql(STOCK), "Pens.")
    turn = ask(page, "Most stock?")
    expect(turn.locator(".step.failed")).to_contain_text("SELECT nothing")
    editor(turn).fill("DELETE FROM products")
    button(turn, "Run").click()
    expect(turn.get_by_role("alert")).to_contain_text("The query was refused")
    expect(editor(turn)).to_have_value("DELETE FROM products")
    expect(turn.locator("table")).to_be_hidden()

    editor(turn).fill("SELECT COUNT(*) AS n FROM products")
    editor(turn).press("Control+Enter")
    expect(column(turn, 1)).to_have_text(["42"])
    expect(turn.get_by_role("note")).to_contain_text("before your edit")
    assert len(scripted.requests) == 3


def test_sql_only_fetches_nothing_until_it_is_run(page, scripted):
    scripted.say(run_sql(STOCK))
    page.get_by_label("What to return").select_option("sql")
    turn = ask(page)
    expect(turn.get_by_role("textbox", name="SQL")).to_have_value(STOCK)
    expect(turn.locator("table")).to_have_count(0)
    button(turn, "Run").click()
    expect(column(turn, 2)).to_have_text(["5600", "4200", "3000"])


def test_csv_runs_no_formula_and_is_what_the_command_writes(page, scripted):
    cells = {
        "'=1+1' AS \"@name\"": "'=1+1",
        "' +cmd'": "' +cmd",
        "'-2+3'": "'-2+3",
        "'＝1'": "'＝1",
        "char(9) || 'x'": "'\tx",
        "char(10) || '=1'": "'\n=1",
        "'-7'": "-7",
        "-5": "-5",
        "-1.5": "-1.5",
        "-9007199254740993": "-9007199254740993",
        "'北京,\"市\"'": '北京,"市"',
        "NULL": "",
    }
    sql = f"SELECT {', '.join(cells)}"
    scripted.say(run_sql(sql), "Done.")
    ask(page)
    name, saved = download(page, "Download CSV")
    assert name == "result.csv" and saved.startswith(b"\xef\xbb\xbf")

    def read(content):
        return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))

    header, row = read(saved)
    assert (header[0], row) == ("'@name", list(cells.values()))
    scripted.say(run_sql(sql))
    assert read(run_cli("ask", "?", "--csv", model=scripted, text=False).stdout) == [header, row]
