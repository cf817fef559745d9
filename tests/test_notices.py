"""Every notice in the source has a Chinese text, and keeps its code on the way to a reader."""

import ast
import copy
import json
import pickle
import re
from pathlib import Path
from string import Formatter

import pytest

from chains.errors import InputError
from chains.notices import Notice, chinese_texts, in_chinese, notices_in, with_restored
from tests.support.notices import makes_a_notice

ROOT = Path(__file__).parents[1]


def fields_of(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name is not None}


@pytest.fixture(scope="module")
def written():
    """Each `Notice(...)` and `SomeError.of(...)`, as its place, code, template and keywords."""
    found = []
    for file in (*ROOT.glob("app/**/*.py"), *ROOT.glob("chains/**/*.py")):
        source = file.read_text("utf-8")
        for call in ast.walk(ast.parse(source)) if file != ROOT / "chains/errors.py" else ():
            if isinstance(call, ast.Call) and makes_a_notice(call):
                place = f"{file.relative_to(ROOT)}:{call.lineno}"
                assert all(isinstance(each, ast.Constant) for each in call.args), place
                code, template = (each.value for each in call.args)
                found.append((place, code, template, {each.arg for each in call.keywords}))
    return found


def test_every_notice_has_a_chinese_text_with_the_same_parameters(written):
    texts = chinese_texts()
    assert [f"{place} {code}" for place, code, *_ in written if code not in texts] == []
    for place, code, template, given in written:
        assert fields_of(template) == given == fields_of(texts[code]), place


def test_a_code_has_one_english_text_and_every_chinese_text_is_used(written):
    english = {}
    for place, code, template, _ in written:
        assert english.setdefault(code, template) == template, place
    assert chinese_texts().keys() - english.keys() == set()


def test_chinese_texts_use_only_formats_that_the_page_knows():
    for code, text in chinese_texts().items():
        for _, _, spec, conversion in Formatter().parse(text):
            assert not conversion and not re.search(r"[\w%]", spec or ""), code


def test_a_notice_is_the_text_that_an_f_string_gives():
    template = "{n:,} of {name!r} in {seconds:g} s: {{{names}}} {faults:; }"
    notice = Notice("a.b", template, n=1200, name="{x}", seconds=2.0, names=("a", 1), faults=[1, 2])
    assert notice == "1,200 of '{x}' in 2 s: {a, 1} 1; 2"
    assert notice.params == {
        "n": 1200,
        "name": "'{x}'",
        "seconds": "2",
        "names": ["a", 1],
        "faults": [1, 2],
    }


def test_a_notice_outlives_errors_copies_and_json():
    inner = InputError(Notice("http.server_failed", "Failed: {request}", request="r1"))
    notice = Notice("terminal.warning", "Warning: {warning}", warning=inner)
    output = {"steps": [{"error": notice}], "rows": [[notice[:]]]}
    text, notices = json.dumps(output), json.dumps(notices_in(output))
    restored = with_restored(json.loads(text), json.loads(notices))
    copies = copy.deepcopy(notice), pickle.loads(pickle.dumps(notice)), str(InputError(notice))
    for each in (*copies, restored["steps"][0]["error"]):
        assert each == "Warning: Failed: r1"
        assert in_chinese(each) == "警告：服务出错。原因见服务日志，请求编号为 r1。"
    assert in_chinese(restored["rows"][0][0]) == "Warning: Failed: r1"
