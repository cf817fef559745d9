"""Every Python and curl example in the manual runs, against the sample and the scripted model."""

import re
import shutil
import sys
import tomllib

import pytest
from markdown_it import MarkdownIt

from tests.support.scripted_model import run_sql
from tests.support.service import ROOT, environment, run

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("client/*.md")])
TRANSLATIONS = {
    "今天天气真冷": "It is really cold today.",
    "Several products match.": "有几种产品符合条件。",
}


def blocks(*languages):
    return [
        pytest.param(token.info, token.content, id=f"{page.relative_to(ROOT)}:{token.map[0] + 1}")
        for page in PAGES
        for token in MarkdownIt().parse(page.read_text("utf-8"))
        if token.type == "fence"
        and token.info in languages
        and (token.info != "sh" or token.content.startswith("curl"))
    ]


def script(body):
    if any(tool["function"]["name"] == "sql_execute" for tool in body.get("tools", ())):
        return run_sql("SELECT product_name, price, stock FROM products WHERE stock > 1000")
    text = body["messages"][-1]["content"]
    if "translat" in body["messages"][0]["content"].lower() and not body.get("tools"):
        return TRANSLATIONS.get(
            text, text.replace("Hello", "Bonjour").replace("see the", "lisez le")
        )
    return "Several products match."


@pytest.mark.slow
@pytest.mark.parametrize(("language", "code"), blocks("python", "sh"))
def test_the_example_runs(service, scripted, tmp_path, language, code):
    if language == "sh" and not shutil.which("curl"):
        pytest.skip("curl is not installed")
    # Only an address that is written out can be turned to this test's own service.
    assert not re.search(r"AskServe\((?!\"http)", code)
    scripted.script = script
    path = tmp_path / "example"
    path.write_text(re.sub(r"http://(127\.0\.0\.1|localhost):8000", service.url, code), "utf-8")
    command = [sys.executable, path] if language == "python" else ["sh", "-e", path]
    result = run(command, cwd=tmp_path, env=environment(scripted))
    assert result.returncode == 0, result.stdout + result.stderr
    assert "event: error" not in result.stdout


@pytest.mark.parametrize(("language", "code"), blocks("toml"))
def test_the_file_is_read(tmp_path, monkeypatch, language, code):
    from app.settings import Settings, load_settings
    from chains.sql import Knowledge, load_knowledge

    for name in re.findall(r"\$\{(\w+)\}", code):
        monkeypatch.setenv(name, name.lower())
    monkeypatch.delenv("ASKSERVE_STORE_URL")
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "example.toml"
    path.write_text(code, "utf-8")
    if tomllib.loads(code).keys() <= Settings.model_fields.keys():
        assert load_settings(path).model_fields_set == tomllib.loads(code).keys()
    else:
        assert load_knowledge(path) != Knowledge()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings_that_exist(page):
    parsed = MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))
    inline = [child for token in parsed for child in token.children or ()]
    for link in filter(
        None, (token.attrs.get("href") or token.attrs.get("src") for token in inline)
    ):
        if not link.startswith("http"):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists(), link
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
                slugs = [
                    re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
                ]
                assert anchor in slugs, link
