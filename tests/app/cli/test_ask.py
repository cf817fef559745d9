import csv
import io
import json

import pytest

from tests.support.scripted_model import run_sql
from tests.support.service import run_cli
from tests.support.waiting import free_port


def test_it_prints_the_answer_a_table_and_the_sql_as_plain_text(scripted):
    sql = "SELECT '[bold]北京' AS city, NULL AS note, char(27) || '[2J' AS code"
    scripted.say(run_sql(sql), "只有\x1b[2J北京。")
    output = run_cli("ask", "哪个城市？", model=scripted, COLUMNS=200).stdout
    assert output.splitlines()[0].endswith("北京。")
    assert output.index("[bold]北京") < output.index("1 row") < output.index("SELECT")
    assert "\x1b" not in output


@pytest.mark.slow
def test_json_is_the_whole_result_whatever_the_locale(scripted):
    scripted.say(run_sql("SELECT 1 AS one"), "一。")
    done = run_cli("ask", "One?", "--json", model=scripted, text=False, PYTHONIOENCODING="ascii")
    result = json.loads(done.stdout)
    assert (result["rows"], result["answer"]) == ([[1]], "一。")


def test_csv_opens_in_a_spreadsheet_with_no_formula_and_costs_one_call(scripted):
    cells = "'=1+1' AS \"@name\", ' +cmd', '-2+3', -5, -1.5, '北京,\"市\"', NULL"
    scripted.say(run_sql(f"SELECT {cells}"))
    output = run_cli("ask", "All?", "--csv", model=scripted, text=False).stdout
    assert output.startswith(b"\xef\xbb\xbf")
    header, row = csv.reader(io.StringIO(output.decode("utf-8-sig")))
    assert header[0] == "'@name"
    assert row == ["'=1+1", "' +cmd", "'-2+3", "-5", "-1.5", '北京,"市"', ""]
    assert len(scripted.requests) == 1


def test_an_unreachable_database_is_one_line(scripted):
    url = f"mysql://reader:database-secret@127.0.0.1:{free_port()}/shop"
    result = run_cli("ask", "How many?", "--database", url, model=scripted)
    [line] = result.stderr.splitlines()
    assert (result.returncode, "127.0.0.1" in line, "database-secret" in line) == (1, True, False)


def test_show_prompt_prints_what_would_be_sent_and_calls_no_model(scripted):
    question = "Who in London has 13812345678?"
    plain = run_cli("ask", question, "--show-prompt", model=scripted)
    as_json = json.loads(run_cli("ask", question, "--show-prompt", "--json", model=scripted).stdout)
    assert scripted.requests == []

    scripted.say("Pardon?")
    run_cli("ask", question, model=scripted)
    [request] = scripted.requests
    assert as_json == {"messages": request["messages"], "tools": request["tools"]}
    assert all(message["content"] in plain.stdout for message in request["messages"])
    assert "Question: Who in London has <PHONE_1>?" in plain.stdout
