"""What the terminal and /v1 add to an answer, for a reader who gets a reply as one text."""

from collections.abc import Iterable, Mapping
from typing import Any

from chains.notices import Notice, in_chinese


def assumed(assumption: str) -> str:
    return Notice("terminal.assumption", "Assumption: {assumption}", assumption=assumption)


def unsaid(texts: Iterable[str], answer: str) -> list[str]:
    """Those that the answer does not hold, in either language. It opens with the findings."""
    said = _bare(answer)
    return [
        text for text in texts if not any(_bare(each) in said for each in (text, in_chinese(text)))
    ]


def _bare(text: str) -> str:
    """Markdown adds marks of its own."""
    return "".join(filter(str.isalnum, text))


def database_results(output: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The SQL agent's replies: the output itself, or those among the assistant's steps."""
    if "sql" in output:
        return [output]
    asked = (step for step in output.get("steps", ()) if step["tool"] == "ask_database")
    return [step["result"] for step in asked if "result" in step]


def options_of(output: Mapping[str, Any]) -> list[str]:
    """The choices of a question that the SQL agent asked back, if that was its last word."""
    return next((each.get("options", []) for each in reversed(database_results(output))), [])
