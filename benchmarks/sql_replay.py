"""Checks `askserve eval` itself: a scripted model replays the known queries, then spoils half.

    python -m benchmarks.sql_replay SPIDER_FOLDER

SPIDER_FOLDER holds questions.jsonl and databases/. This says nothing of any model's accuracy.
"""

import argparse
import json
import sys
from pathlib import Path

from benchmarks.load_rig import forget_own_settings
from tests.support.scripted_model import ScriptedModel, run_sql
from tests.support.service import run_cli


def score(folder: Path, replies: dict[str, str]) -> float:
    def script(body: dict) -> object:
        return run_sql(replies[body["messages"][1]["content"].rpartition("Question: ")[2]])

    with ScriptedModel(script, record=False) as model:
        arguments = folder / "questions.jsonl", "--databases", folder / "databases", "--json"
        run = run_cli("eval", *arguments, model=model)
    if run.returncode:
        sys.exit(run.stderr)
    summary = json.loads(run.stdout)
    return summary["correct"] / summary["questions"]


def main() -> None:
    forget_own_settings()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spider", type=Path)
    folder = parser.parse_args().spider.resolve()
    with (folder / "questions.jsonl").open(encoding="utf-8") as lines:
        gold = {case["question"].strip(): case["sql"] for case in map(json.loads, lines)}
    less_one_row = {
        question: f"SELECT * FROM ({sql.rstrip('; ')}) LIMIT -1 OFFSET 1"
        for question, sql in list(gold.items())[1::2]
    }
    replayed, spoilt = score(folder, gold), score(folder, gold | less_one_row)
    print(f"Known queries replayed: {replayed:.1%}")
    print(f"Every second one made to drop its first row: {spoilt:.1%}")
    sys.exit(0 if spoilt < replayed == 1 else 1)


if __name__ == "__main__":
    main()
