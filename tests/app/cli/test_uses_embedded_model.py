"""`make run`, by the real Makefile, with a pip and an askserve that only record their calls."""

import shutil
import subprocess
import sys

import pytest

from tests.support.service import ROOT, environment

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")


@pytest.mark.parametrize(
    ("variables", "files", "arguments", "installs_engine"),
    [
        ({}, {}, "", True),
        ({}, {".env": "DASHSCOPE_API_KEY=\n"}, "--port 9", True),
        ({"DEEPSEEK_API_KEY": "sk-1"}, {}, "", False),
        ({}, {".env": "\ufeffDASHSCOPE_API_KEY=sk-1\r\n"}, "", False),
        ({}, {"own.toml": 'base_url = "http://h/v1"\nmodel = "m"'}, "--config own.toml", False),
        ({"OPENAI_API_KEY": "sk-1", "ASKSERVE_FALLBACK_MODEL": "local:"}, {}, "", True),
    ],
)
def test_the_engine_is_installed_only_if_it_will_run(
    tmp_path, variables, files, arguments, installs_engine
):
    recorder = '#!/bin/sh\necho "$(basename "$0") $*" >> calls\n'
    programs = {"pip": recorder, "askserve": recorder}
    programs["python"] = f'#!/bin/sh\nexec "{sys.executable}" "$@"\n'
    (tmp_path / ".venv/bin").mkdir(parents=True)
    for name, text in programs.items():
        (tmp_path / ".venv/bin" / name).write_text(text)
        (tmp_path / ".venv/bin" / name).chmod(0o755)
    for name, text in (files | {"pyproject.toml": "", "constraints.txt": ""}).items():
        (tmp_path / name).write_text(text, "utf-8")
    shutil.copy(ROOT / "Makefile", tmp_path)

    command = ["make", "run", f"ARGS={arguments}"]
    subprocess.run(command, cwd=tmp_path, env=environment(MAKEFLAGS="", **variables), check=True)
    calls = (tmp_path / "calls").read_text().splitlines()
    assert any("[local]" in call for call in calls) == installs_engine
    assert calls[-1].strip() == f"askserve serve {arguments}".strip()
