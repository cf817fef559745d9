"""An engine is one folder."""

import ast
import subprocess
import sys
from dataclasses import MISSING, fields
from pathlib import Path

import pytest

import chains
from chains.database.engines import ENGINES, dialect_named
from chains.database.engines.base import Connector
from chains.database.engines.dialect import Dialect

ROOT = Path(chains.__file__).parents[1]
NAMES = {*ENGINES, "mariadb", "postgres"}


def comparisons_with_an_engine(source):
    """Lines that compare with an engine's name, match it, or look something up by it."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Compare() | ast.MatchValue():
                parts = ast.walk(node)
            case ast.Dict():
                parts = node.keys
            case _:
                continue
        if any(isinstance(part, ast.Constant) and part.value in NAMES for part in parts):
            yield node.lineno


@pytest.mark.parametrize(
    "line", ["d.name == 'mysql'", "d.name in ('sqlite', 'x')", "{'postgresql': 1}[d.name]"]
)
def test_a_comparison_is_noticed(line):
    assert list(comparisons_with_an_engine(line)) == [1]


@pytest.mark.slow
def test_nothing_outside_an_engines_folder_asks_which_engine_it_is():
    found = [
        f"{file}:{line}"
        for package in ("app", "chains")
        for file in (ROOT / package).rglob("*.py")
        if file.parent.name not in ENGINES
        for line in comparisons_with_an_engine(file.read_text("utf-8"))
    ]
    assert found == []


@pytest.mark.parametrize("part", [Dialect, Connector])
def test_an_engine_must_answer_every_question(part):
    assert {(each.default, each.default_factory) for each in fields(part)} == {(MISSING,) * 2}


def test_each_folder_is_an_engine_of_its_name():
    assert [dialect_named(engine).name for engine in ENGINES] == ENGINES
    assert {"mysql", "postgresql", "sqlite"} <= set(ENGINES)


def test_a_dialect_needs_no_driver():
    program = (
        "import sys; from chains.database.engines import ENGINES, dialect_named\n"
        "[dialect_named(engine) for engine in ENGINES]\n"
        "print([name for name in ('pymysql', 'psycopg', 'duckdb') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
