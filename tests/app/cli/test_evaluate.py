import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.notices import notice
from tests.support.scripted_model import Fail, run_sql
from tests.support.service import run_cli

GOLD = {
    "all numbers": "SELECT n FROM numbers",
    "numbers in order": "SELECT n FROM numbers WHERE n < 5 ORDER BY n",
    "odd ones": 'SELECT COUNT(*) FROM numbers WHERE kind = "odd"',
    "the largest": "SELECT MAX(n) FROM numbers",
    "the smallest": "SELECT MIN(n) FROM numbers",
}


@pytest.fixture
def evaluate(tmp_path, scripted):
    (tmp_path / "dbs" / "maths").mkdir(parents=True)
    with closing(sqlite3.connect(tmp_path / "dbs" / "maths" / "maths.sqlite")) as connection:
        connection.executescript(
            """CREATE TABLE numbers AS
            WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 1500)
            SELECT n, IIF(n % 2, 'odd', 'even') AS kind FROM t"""
        )
    cases = [
        {"question": q, "sql": sql, "db": "maths", "evidence": "n≥1"} for q, sql in GOLD.items()
    ]
    cases.append({"question": "broken", "sql": "SELECT nothing_at_all", "db": "maths"})
    (tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, cases)))

    def run(replies, *arguments):
        def script(body):
            asked = body["messages"][1]["content"].rpartition("Question: ")[2]
            reply = replies[asked.removesuffix("\nHint: n≥1")]
            return run_sql(reply, delay=0.2) if isinstance(reply, str) else reply

        scripted.reset()
        scripted.script = script
        command = "eval", "q.jsonl", "--databases", "dbs", *arguments
        return run_cli(*command, model=scripted, cwd=tmp_path)

    return run


def test_replayed_gold_scores_in_full_even_across_an_outage(evaluate, scripted, tmp_path):
    stopped = evaluate(GOLD | {"odd ones": Fail(401)})
    assert stopped.returncode == 1
    assert notice("terminal.unfinished", count=1).search(stopped.stderr)
    with (tmp_path / "q.results.jsonl").open("a") as results:
        results.write('{"question": "half a li')

    resumed = evaluate(GOLD, "--resume")
    assert resumed.returncode == 0, resumed.stderr
    assert "100.0% (5 of 5)" in resumed.stdout
    assert "Skipped             1" in resumed.stdout
    assert len(scripted.requests) == 1


def test_perturbed_gold_scores_less_and_the_failures_say_why(evaluate, tmp_path):
    perturbed = GOLD | {
        "all numbers": "SELECT n FROM numbers ORDER BY n DESC",
        "numbers in order": "SELECT n FROM numbers WHERE n < 5 ORDER BY n DESC",
        "the largest": "SELECT MAX(n) - 1 FROM numbers",
        "the smallest": "SELECT MIN(m) FROM numbers",
    }
    summary = json.loads(evaluate(perturbed, "--json").stdout)
    assert (summary["accuracy"], summary["wrong"], summary["failed"]) == (0.4, 2, 1)
    assert summary["model_calls"] == 4 + 3
    assert min(summary["input_tokens"], summary["output_tokens"], summary["median_seconds"]) > 0
    failures = map(json.loads, (tmp_path / "q.failures.jsonl").read_text("utf-8").splitlines())
    reasons = {failure["question"]: failure["reason"] for failure in failures}
    assert reasons.pop("numbers in order") == "The rows are in another order."
    assert reasons.pop("the largest") == "The values differ."
    assert "no such column: m" in reasons.pop("the smallest")
    assert list(reasons) == ["broken"]
