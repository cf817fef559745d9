"""`make run` installs the embedded engine only if it will run."""

import shutil
import subprocess
import sys

import pytest

from tests.support.service import ROOT, environment, run

ASK = ["-m", "app.cli.uses_embedded_model"]


@pytest.mark.parametrize(
    ("variables", "files", "arguments", "uses_engine"),
    [
        ({}, {}, "", True),
        ({}, {".env": "DASHSCOPE_API_KEY=\n"}, "--port 9", True),
        ({"DEEPSEEK_API_KEY": "sk-1"}, {}, "", False),
        ({}, {".env": "\ufeffDASHSCOPE_API_KEY=sk-1\r\n"}, "", False),
        ({}, {"own.toml": 'base_url = "http://h/v1"\nmodel = "m"'}, "--config own.toml", False),
        ({"OPENAI_API_KEY": "sk-1", "ASKSERVE_FALLBACK_MODEL": "local:"}, {}, "", True),
    ],
)
def test_the_settings_tell_whether_it_will_run(tmp_path, variables, files, arguments, uses_engine):
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8")
    command = [sys.executable, *ASK, *arguments.split()]
    done = run(command, cwd=tmp_path, env=environment(**variables))
    assert (done.returncode, "Traceback" in done.stderr) == (int(not uses_engine), False)


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
@pytest.mark.parametrize("uses_engine", [True, False])
def test_the_makefile_follows_that_answer(tmp_path, uses_engine):
    """Its programs only record their calls."""
    (tmp_path / ".venv/bin").mkdir(parents=True)
    for name, status in {"pip": 0, "askserve": 0, "python": int(not uses_engine)}.items():
        program = tmp_path / ".venv/bin" / name
        program.write_text(f'#!/bin/sh\necho "{name} $*" >> calls\nexit {status}\n')
        program.chmod(0o755)
    for name in ("pyproject.toml", "constraints.txt"):
        (tmp_path / name).touch()
    shutil.copy(ROOT / "Makefile", tmp_path)

    command = ["make", "run", "ARGS=--config own.toml"]
    subprocess.run(command, cwd=tmp_path, env=environment(MAKEFLAGS=""), check=True)
    calls = (tmp_path / "calls").read_text().splitlines()
    assert f"python {' '.join(ASK)} --config own.toml" in calls
    assert any("[local]" in call for call in calls) == uses_engine
    assert calls[-1] == "askserve serve --config own.toml"
