import json
import sys
from typing import Annotated

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import InjectedToolArg, Tool, tool

from app.settings import load_settings
from chains.assistant import check_tools, create_tool_runner, create_tools, load_tools
from chains.errors import AskServeError, ConfigurationError, InputError, ToolError

MODULE = "tests.assistant.own_tools"
pytestmark = pytest.mark.filterwarnings("ignore:.*beta")


def runner(attribute):
    [loaded] = load_tools([f" {MODULE}:{attribute} ", ""])
    return create_tool_runner(loaded)


@pytest.mark.parametrize(
    ("attribute", "arguments", "expected"),
    [
        (
            "ship",
            {"to": {"city": "Oslo"}},
            {"city": "Oslo", "by": "me", "on": "2026-01-02", "fee": "1.10"},
        ),
        ("shout", {"tool_input": "a"}, "A"),
        ("shout", "a", "A"),
        ("add", {"a": 2}, 3),
        ("add", {"a": 2**53}, str(2**53 + 1)),
        ("Repeat", {"word": "ab"}, "abab"),
        ("greet", {"name": "Li"}, "Hello, Li"),
    ],
)
async def test_each_kind_of_tool_runs(attribute, arguments, expected):
    assert await runner(attribute).ainvoke(arguments) == expected
    assert runner(attribute).invoke(arguments) == expected


@pytest.mark.parametrize(
    ("attribute", "arguments", "error", "cause"),
    [
        ("ship", {"to": {}}, InputError, "to.city: Field required"),
        ("ship", {"to": {"city": "a"}, "user": "boss"}, InputError, "user: unknown field"),
        ("ship", {"to": {"city": "Atlantis"}}, ToolError, "We do not ship there"),
        ("add", [1, 2], InputError, r"give an object with the arguments \(a, b\)"),
        ("shout", {}, InputError, "tool_input"),
        ("Repeat", {"word": "a", "times": "x"}, InputError, "times"),
        ("crash", {"text": "abc"}, AskServeError, "^The tool 'crash' failed with RuntimeError"),
    ],
)
async def test_failures_are_our_errors(attribute, arguments, error, cause):
    with pytest.raises(error, match=cause):
        await runner(attribute).ainvoke(arguments)


@pytest.mark.parametrize(
    ("value", "expected"),
    [(AIMessage("Hi"), "Hi"), ([float("nan"), b"ab", {1}], ["NaN", "YWI=", [1]]), (None, None)],
)
async def test_results_are_json(value, expected):
    assert await create_tool_runner(Tool("t", lambda _: value, "")).ainvoke("") == expected


def test_a_schema_is_whole_and_has_nothing_that_blanks_a_form():
    schema = runner("ship").get_input_jsonschema()
    assert list(schema["properties"]) == ["to", "note"]
    assert schema["properties"]["to"]["properties"]["floor"] == {"type": "integer"}
    assert "null" not in json.dumps(schema)


@pytest.mark.parametrize(
    ("references", "cause"),
    [
        ([MODULE], "module:attribute"),
        (["no_such_module:a"], "No module named 'no_such_module'"),
        (["no/such.py:a"], "there is no file .*such.py"),
        ([f"{MODULE}:missing"], "no attribute 'missing'"),
        ([f"{MODULE}:_add"], "Put @tool"),
        ([f"{MODULE}:ALL", f"{MODULE}:add"], "2 tools are named 'add'"),
    ],
)
def test_what_cannot_be_loaded(references, cause):
    with pytest.raises(ConfigurationError, match=cause):
        load_tools(references)


def test_a_file_is_named_by_its_path_from_the_settings_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "my tools").mkdir()
    (tmp_path / "my tools/beside_app.py").write_text("WORD = 'mine'")
    (tmp_path / "my tools/app.py").write_text(
        "from langchain_core.tools import Tool\n"
        "from beside_app import WORD\n"
        "one, two = (Tool(name, lambda _: WORD, '') for name in ('one', 'two'))"
    )
    (tmp_path / "askserve.toml").write_text(
        f'tools = "my tools/app.py:one, {MODULE}:add, my tools/app.py:two"'
    )
    one, add, two = load_tools(load_settings(tmp_path / "askserve.toml").tools)
    assert (one.invoke(""), add.name, two.name) == ("mine", "add", "two")
    assert one.func.__globals__ is two.func.__globals__


def test_what_cannot_be_served():
    @tool
    def needy(user: Annotated[str, InjectedToolArg]) -> str:
        """Needs what nobody gives."""
        return user

    for own, cause in [
        (Tool("calculator", str, ""), "2 tools are named 'calculator'"),
        (Tool("Web Search", str, ""), "Rename the tool 'Web Search'"),
        (needy, "injected argument 'user'"),
    ]:
        with pytest.raises(ConfigurationError, match=cause):
            check_tools([*create_tools(), own])
