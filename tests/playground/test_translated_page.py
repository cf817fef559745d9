"""A translated web page, opened in the place of its original."""

from tests.support.formats import translated

PAGE = """<!doctype html><html lang="en"><head><meta charset="iso-8859-1"><title>Café</title>
<meta name="description" content="Order"></head><body><form>
<select name="size" aria-label="Size"><option>Small<option selected>Très  large</select>
<input name="note" placeholder="Note" title="Help"><img alt="Cup">
<input type="submit" value="Send"></form></body></html>"""
CHINESE = {
    "Café": "咖啡馆",
    "Order": "点单",
    "Size": "杯型",
    "Small": "小杯",
    "Très  large": "超大杯",
    "Note": "备注",
    "Help": "帮助",
    "Cup": "杯子",
    "Send": "提交",
}


def test_it_reads_in_the_new_language_and_submits_what_the_original_did(visitor, tmp_path):
    (file := tmp_path / "a.html").write_bytes(
        translated("a.html", PAGE.encode("iso-8859-1"), "zh", CHINESE.get).encode()
    )
    page = visitor.open(file.as_uri())
    assert (page.title(), page.locator("html").get_attribute("lang")) == ("咖啡馆", "zh-CN")
    assert page.locator("meta[name=description]").get_attribute("content") == "点单"
    assert page.get_by_placeholder("备注").get_attribute("title") == "帮助"
    assert page.get_by_alt_text("杯子").count() == 1
    assert page.evaluate("new FormData(document.forms[0]).get('size')") == "Très large"
    page.get_by_label("杯型").select_option(label="小杯")
    page.get_by_role("button", name="提交").click()
    page.wait_for_url("**/a.html?size=Small&note=")
