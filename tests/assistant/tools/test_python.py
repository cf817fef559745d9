import asyncio

import pytest

from chains.assistant.tools import python
from chains.errors import ToolError

SUM = "import math\nprint(f'{sum(math.sqrt(i) for i in range(1, 11)):.2f}')"


@pytest.mark.parametrize(
    ("code", "output"),
    [
        (SUM, "22.47"),
        (f"```python\r\n{SUM}\r\n```", "22.47"),
        ("  名 = '你好'\n  print(名); 名 * 2  # twice", "你好\n你好你好"),
        ("(1 +\n 2)", "3"),
        ("1 + 2;", "3"),
        ("x = 1", ""),
    ],
)
async def test_output_and_last_value(use, code, output):
    assert await use("python", {"code": code}) == output


async def test_there_are_no_files_environment_or_network(use, tmp_path, monkeypatch):
    monkeypatch.setenv("TEST_VALUE", "private")
    (tmp_path / "note").write_text("private")
    for code in (
        f"open({str(tmp_path / 'note')!r}).read()",
        f"from pathlib import Path\nPath({str(tmp_path / 'new')!r}).write_text('x')",
        "import os\nos.getenv('TEST_VALUE')",
        "import socket",
        "import subprocess",
    ):
        with pytest.raises(ToolError, match=r"Permission|not supported|No module"):
            await use("python", {"code": code})
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("while True: pass", "time limit|its limits"),
        ("'a' * 10**9", "memory limit"),
        ("import time\ntime.sleep(60)", "sleep limit"),
        ("print('so far')\n1/0", "(?s)line 2.*ZeroDivisionError.*so far"),
        ("x =", "SyntaxError"),
    ],
)
async def test_faults_and_limits(use, monkeypatch, code, cause):
    monkeypatch.setattr(python, "SECONDS", 0.3 if "True" in code else 5)
    with pytest.raises(ToolError, match=cause):
        await use("python", {"code": code})


async def test_output_is_capped(use):
    output = await use("python", {"code": "print('a' * 300_000)"})
    assert output.startswith("a" * python.MAX_OUTPUT + "\n[Cut")


async def test_runs_share_nothing_and_queue_past_the_process_cap(use):
    outputs = await asyncio.gather(*(use("python", f"x = {n}\nx") for n in range(10)))
    assert outputs == [str(n) for n in range(10)]
    with pytest.raises(ToolError, match="NameError"):
        await use("python", "x")
