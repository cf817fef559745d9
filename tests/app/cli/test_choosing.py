"""`--reading`, and a file's doubts in the terminal."""

import json
import os
import pty
import shlex
import subprocess
import tomllib

import pytest

from app.cli.choosing import as_flag, as_toml, with_flags
from chains.errors import InputError
from tests.support.scripted_model import run_sql
from tests.support.service import COMMAND, environment, run_cli

NAME = "it's $(x) 销售.csv"
SALES = "day,amount\n01/02/2026,10\n01/03/2026,25\n01/04/2026,7\n"
ASK = ("ask", "--csv", "--database", NAME, "February?")


@pytest.fixture
def folder(tmp_path, scripted):
    (tmp_path / NAME).write_text(SALES)
    sql = f'SELECT sum(amount) AS n FROM "{NAME.removesuffix(".csv")}" WHERE month(day) = 2'
    scripted.script = lambda body: run_sql(sql)
    return tmp_path


def test_flags_are_typed_as_keys_or_as_json_and_the_later_wins():
    flags = [
        "date_order=month_first",
        "date_order ＝ Day_First",
        "decimal_mark=,",
        "years_from=1930",
        'tables."a=b.csv".side_by_side=false',
        '{"encoding": null, "tables": {"a=b.csv": {"heading_row": 2}}}',
    ]
    assert with_flags({"encoding": "gbk"}, flags) == {
        "date_order": "day_first",
        "decimal_mark": ",",
        "years_from": 1930,
        "tables": {"a=b.csv": {"side_by_side": False, "heading_row": 2}},
    }


@pytest.mark.parametrize("flag", ["day_first", "{", "=1", "order=day_first", "date_order=", ""])
def test_a_bad_flag_is_refused(flag):
    with pytest.raises(InputError, match="reading"):
        with_flags({}, [flag])


def test_whatever_a_cell_holds_its_flag_and_its_lines_give_it_back():
    hostile = "'; rm x $(y) `z` \"\\ \n\x1b[2J\x9b\u202e’ 合计😀"
    reading = {"tables": {hostile: {"rows": {f"3:{hostile}": "keep"}, "heading_row": 2}}}
    flag, lines = as_flag(reading), list(as_toml(reading))
    assert flag.count("'") == 2 and all(map(str.isprintable, (flag, *lines)))
    assert with_flags({}, shlex.split(flag)[1:]) == reading
    assert tomllib.loads("\n".join(lines)) == with_flags({}, lines) == reading


@pytest.mark.slow
def test_without_a_terminal_it_fails_with_a_flag_for_each_choice(folder, scripted):
    done = run_cli(*ASK, model=scripted, cwd=folder, input="1\n", LANGUAGE="zh_CN")
    assert (done.returncode, done.stdout) == (1, "") and "重新运行" in done.stderr
    flags = [shlex.split(line) for line in done.stderr.splitlines() if "--reading" in line]
    (day_first,) = (each for each in flags if "day_first" in each[1])
    assert len(flags) == 2 and json.loads(day_first[1])["tables"].keys() == {NAME}
    assert run_cli(*ASK, *day_first, model=scripted, cwd=folder).stdout.split()[1:] == ["10"]


@pytest.mark.slow
def test_at_a_terminal_it_asks_answers_and_says_how_to_keep_the_choice(folder, scripted):
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen([*COMMAND, *ASK], env=environment(scripted), cwd=folder, **streams)
    os.close(theirs)

    def read_until(text):
        seen = b""
        while text not in seen:
            seen += os.read(ours, 1)
        return seen.decode()

    try:
        shown = read_until(b"(1/2) ")
        assert "01/02/2026" in shown
        os.write(ours, b"\n")
        read_until(b"(1/2) ")
        (line,) = (each for each in shown.splitlines() if "1 February" in each and ". " in each[:5])
        os.write(ours, f"{line.split()[0]}\n".encode())
        answer, kept = read_until(b'= "day_first"').split("To keep this")
        assert process.wait(60) == 0
    finally:
        process.kill()
        os.close(ours)
    assert answer.split()[-1] == "10"
    (folder / "askserve.toml").write_text(kept.partition("askserve.toml:")[2], "utf-8")
    assert run_cli(*ASK, model=scripted, cwd=folder).stdout.split()[1:] == ["10"]
