"""The benchmarks take too long to run here. This holds that they load, and are named right."""

import re
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MANUAL = "\n".join(file.read_text("utf-8") for file in [*ROOT.glob("docs/*.md"), ROOT / "Makefile"])
COMMANDS = re.findall(r"benchmarks\.([a-z_]+)((?: [a-z_]+)*)", MANUAL)


def test_the_manual_names_each_script_and_no_other():
    assert {name for name, _ in COMMANDS} == {file.stem for file in ROOT.glob("benchmarks/*.py")}


@pytest.mark.parametrize("name", sorted({name for name, _ in COMMANDS}))
def test_a_script_has_the_parts_that_the_manual_names(name):
    if name == "embedded_model":
        pytest.importorskip("xllamacpp", reason="the `local` extra is not installed")
    script = import_module(f"benchmarks.{name}")
    parts = [part for each, words in COMMANDS if each == name for part in words.split()]
    assert [part for part in parts if not callable(getattr(script, part, None))] == []
