"""Text from a database or a model stays text."""

from playwright.sync_api import expect

from tests.support.browser import ask, button, editor
from tests.support.scripted_model import Say, run_sql

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
FOREIGN_ELEMENTS = "main :is(img, b, script, iframe, style, input[name], video, object)"


def test_cells_names_sql_and_errors(page, visitor, scripted):
    visitor.expect_console_error("status of 422")
    sql = f"SELECT '{MARKUP}' AS \"{MARKUP}\", 1 AS n UNION ALL SELECT '&amp;', 2"
    scripted.say(run_sql(f'SELECT * FROM "{MARKUP}"'), run_sql(sql), MARKUP)
    turn = ask(page, MARKUP)
    turn.locator(".step summary").click()
    for part in (".question", ".step-body", ".sql pre", ".result th", ".result td"):
        expect(turn.locator(part).first).to_contain_text(MARKUP)
    expect(turn.locator(".answer")).to_have_text("< img src=x onerror=alert(1)>< b>bold</b>")
    expect(turn.locator("td").nth(2)).to_have_text("&amp;")
    expect(turn.locator("canvas")).to_be_visible()
    expect(page.locator(FOREIGN_ELEMENTS)).to_have_count(0)
    editor(turn).fill(f'SELECT * FROM "{MARKUP}"')
    button(turn, "Run").click()
    expect(turn.get_by_role("alert")).to_contain_text(MARKUP)
    expect(page.locator(FOREIGN_ELEMENTS)).to_have_count(0)


def test_an_answer_loads_no_image_and_links_to_no_script(visitor, service, scripted):
    page = visitor.open(f"{service.url}/playground#assistant")
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    image, tags = f"{service.url}/leak.png", f"<script>alert(1)</script>\n\n{MARKUP}"
    text = f"![chart]({image}) ![ref][r] [run](javascript:alert(1))\n\n[r]: {image}\n\n{tags}"
    scripted.say(Say(calls=[("count_text", {"text": MARKUP})]), text)
    turn = ask(page)
    turn.locator(".step summary").click()
    expect(turn.locator(".step-body")).to_contain_text(MARKUP)
    expect(turn.locator(".answer")).to_contain_text(tags, use_inner_text=True)
    expect(turn.locator(".answer a[href]")).to_have_text(["chart", "ref"])
    expect(page.locator(FOREIGN_ELEMENTS)).to_have_count(0)
    assert image not in requested


def test_a_translation(visitor, service, scripted):
    page = visitor.open(f"{service.url}/playground#translate")
    scripted.say("你好")
    page.get_by_label("Format", exact=True).select_option("html")
    page.get_by_label("Source text").fill("<img src=x><p>Hello</p>")
    button(page, "Translate").click()
    expect(page.locator(".output")).to_have_text("<img src=x><p>你好</p>")
    expect(page.locator(FOREIGN_ELEMENTS)).to_have_count(0)


def test_the_policy_is_a_second_defence(page, visitor):
    visitor.expect_console_error("Trusted")
    visitor.expect_console_error("Content Security Policy")
    refused = page.evaluate(
        """() => {
          try { document.body.innerHTML = "<b>"; } catch (error) { return error.name; }
        }"""
    )
    assert refused == "TypeError"
    directive = page.evaluate(
        """new Promise((resolve) => {
          addEventListener("securitypolicyviolation", ({ blockedURI, effectiveDirective }) => {
            if (blockedURI === "data") resolve(effectiveDirective);
          });
          Object.assign(new Image(), { onerror: () => setTimeout(resolve, 5000), src: "data:," });
        })"""
    )
    assert directive == "img-src"
