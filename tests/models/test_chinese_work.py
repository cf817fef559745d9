"""The warning that a model is weak in Chinese is on Chinese work, and on no other."""

from dataclasses import replace

import pytest

from chains.assistant import create_assistant
from chains.models import ModelOptions, create_model
from chains.sql import create_sql_agent
from chains.translation import create_file_translator
from tests.support.agents import kept_profiles, make_database, shop  # noqa: F401
from tests.support.scripted_model import run_sql


@pytest.fixture
def weak(scripted):
    model = create_model(ModelOptions(provider="compatible", model="weak", base_url=scripted.url))
    return model.model_copy(update={"traits": replace(model.traits, chinese_warnings=("Weak.",))})


@pytest.mark.parametrize(
    ("question", "sql", "is_chinese"),
    [
        ("What is sold?", "SELECT product_name FROM products", False),
        ("何が売られていますか", "SELECT price FROM products", False),
        ("卖什么？", "SELECT price FROM products", True),
        (
            "What is a cup?",
            "SELECT price FROM products WHERE product_name = '茶杯'",
            True,
        ),
        ("Who placed the last order?", "SELECT name, city FROM customers WHERE id = 49", False),
    ],
)
async def test_a_question_about_data(weak, scripted, shop, question, sql, is_chinese):  # noqa: F811
    scripted.say(run_sql(sql), "There.")
    result = await create_sql_agent(weak, shop).ainvoke({"question": question})
    assert ("Weak." in result["warnings"]) == is_chinese


@pytest.mark.parametrize(("question", "warnings"), [("Hello", []), ("你好", ["Weak."])])
async def test_the_assistant(weak, scripted, question, warnings):
    scripted.say("Hello.")
    result = await create_assistant(weak, []).ainvoke({"question": question})
    assert result["warnings"] == warnings


@pytest.mark.parametrize(
    ("text", "language", "warnings"),
    [
        ("It is cold.", "fr", []),
        ("It is cold.", "ja", []),
        ("It is cold.", "繁体中文", ["Weak."]),
        ("今天真冷。", "en", ["Weak."]),
    ],
)
async def test_a_translation(weak, scripted, text, language, warnings):
    scripted.say("Il fait froid.")
    result = await create_file_translator(weak).ainvoke({"text": text, "language": language})
    assert result["warnings"] == warnings
