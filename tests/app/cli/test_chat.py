import os
import pty
import signal
import subprocess

import pytest

from tests.support.notices import notice
from tests.support.scripted_model import Fail, Say, run_sql
from tests.support.service import COMMAND, environment, run_cli


def test_a_conversation(scripted):
    calls = [("calculator", {"expression": "6*7"}), ("calculator", {"expression": "1/0"})]
    scripted.say(Say("Wait.", calls=calls), "It is 42.\x1b[2J", Fail(400), "Still 42.", "What?")
    typed = ["\ufeff六乘七？", "", "fail", "Again?", "／ＣＬＥＡＲ", "And now?", " 退出 ", "Unread"]
    done = run_cli("chat", model=scripted, input="\r\n".join(typed))
    assert done.returncode == 0, done.stderr
    lines = done.stdout.splitlines()
    assert lines[:2] == ["Wait.", '  calculator {"expression": "6*7"} -> 42']
    assert notice("tools.cannot_calculate").search(lines[2].partition("error: ")[2])
    assert lines[3:] == ["It is 42.\ufffd[2J", "Still 42.", "What?"]
    assert "askserve: " in done.stderr
    asked = [[m["content"] for m in body["messages"][1:]] for body in scripted.requests[-2:]]
    assert asked == [["六乘七？", "Wait.\n\nIt is 42.\x1b[2J", "Again?"], ["And now?"]]


@pytest.mark.parametrize("word", ["Quit", "exit"])
def test_rows_are_shown_and_a_word_leaves(scripted, word):
    ask = Say(calls=[("ask_database", {"question": "How much?", "mode": "rows"})])
    scripted.say(ask, run_sql("SELECT 4000 + 711 AS total"), "See above.")
    done = run_cli("chat", model=scripted, input=f"How much?\n{word}\nNever read\n")
    assert (done.returncode, len(scripted.requests)) == (0, 3)
    assert "4711 │" in done.stdout


@pytest.mark.slow
def test_on_a_terminal_it_streams_survives_ctrl_c_and_leaves_on_ctrl_d(scripted, tmp_path):
    scripted.say(Say("Half an", fault="stall"))
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(
        [*COMMAND, "chat"], env=environment(scripted), cwd=tmp_path, **streams
    )
    os.close(theirs)

    def read_until(text):
        seen = b""
        while text not in seen:
            seen += os.read(ours, 1)

    try:
        read_until(b"> ")
        os.write(ours, b"Hello\n")
        read_until(b"Half an")
        process.send_signal(signal.SIGINT)
        read_until(b"Stopped.")
        read_until(b"> ")
        os.write(ours, b"\x04")
        assert process.wait(60) == 0
    finally:
        process.kill()
        os.close(ours)
