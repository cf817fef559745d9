"""Errors and warnings at a Chinese terminal."""

import re

import pytest

from tests.support.scripted_model import Fail, Say, run_sql
from tests.support.service import run_cli


@pytest.mark.parametrize(
    ("arguments", "script", "words"),
    [
        (["ask", "?"], [run_sql("SELECT id FROM orders"), "好。"], "警告："),
        (["eval", "absent.jsonl"], [], "absent.jsonl：文件或文件夹不存在。"),
        (["chat"], [Say(calls=[("calculator", {"expression": "1/0"})]), "不行。"], " 出错："),
        (["doctor"], [Fail(401, "")], "请检查 "),
    ],
)
def test_a_command_says_it_in_chinese(scripted, arguments, script, words):
    scripted.say(*script)
    done = run_cli(*arguments, model=scripted, input="算一下\n", LANGUAGE="zh_CN")
    said = done.stdout + done.stderr
    assert words in said
    assert not re.search(r"\b[a-z]+ [a-z]+ [a-z]+\b", said), said


def test_the_locale_is_enough():
    done = run_cli("serve", ASKSERVE_PROT=1, LANGUAGE="", LC_ALL="zh_CN.UTF-8")
    assert re.search("[一-鿿]", done.stderr), done.stderr
