"""The files that docs/tools.md shows, saved and served together as a reader would."""

import re
import sys

import pytest

from tests.support.scripted_model import Say
from tests.support.service import ROOT, Service, run_cli

PAGE = (ROOT / "docs/tools.md").read_text("utf-8")
FILES = dict(re.findall(r"(?s)```python\n# (\w+\.py)\n(.*?)```", PAGE))
TOML = "\n".join(re.findall(r"(?s)```toml\n(.*?)```", PAGE))
CALLS = [
    ("add_vat", {"price": 100}, 113),
    ("shout", {"tool_input": "tea"}, "TEA"),
    ("boxes", {"items": 25, "per_box": 12}, 3),
    ("initials", {"full_name": "Green Tea"}, "GT"),
    ("label", {"number": 7}, "ORD-000007"),
    ("office_calculator", {"expression": "6*7"}, 42),
]


@pytest.fixture(scope="module")
def shop(scripted_server, shared_service):
    with Service(
        scripted_server,
        toml=TOML.replace("http://127.0.0.1:9000", shared_service.url),
        files=FILES,
        command=[sys.executable, "-m", "uvicorn", "server:app"],
        OFFICE_KEY="office-key",
    ) as service:
        yield service


@pytest.mark.parametrize(("name", "arguments", "result"), CALLS)
def test_each_tool_is_listed_and_has_a_route(shop, name, arguments, result):
    listed = {tool["name"]: tool["schema"] for tool in shop.http.get("/tools").json()}
    assert set(listed[name]["required"]) == set(arguments)
    assert shop.invoke(f"/tools/{name}", arguments) == result


def test_the_assistant_calls_them(shop, scripted):
    scripted.say(Say(calls=[call[:2] for call in CALLS]), "Done.")
    steps = shop.invoke("/assistant", {"question": "Well?"})["steps"]
    assert [(step["tool"], step["arguments"], step.get("result")) for step in steps] == CALLS


def test_the_mounted_runnable_answers(shop, scripted):
    scripted.say("Short.")
    assert shop.invoke("/summarize", {"text": "Long."}) == "Short."
    assert scripted.requests[0]["messages"][-1]["content"] == "Long."


def test_a_name_taken_by_a_built_in_tool_stops_start_up(scripted, tmp_path):
    (tmp_path / "shop.py").write_text(FILES["shop.py"].replace('"shout"', '"calculator"'))
    done = run_cli("chat", model=scripted, cwd=tmp_path, ASKSERVE_TOOLS="shop:TOOLS")
    assert done.returncode != 0
    assert "2 tools are named 'calculator'" in done.stderr
