"""Outside a stored conversation, a follow-up question carries the earlier turns."""

import re
from typing import Any

from langchain_core.messages import BaseMessage

from askserve_client._shapes import AssistantOutput, SqlAgentOutput, Turn


def turns(question: str, result: SqlAgentOutput | AssistantOutput) -> list[Turn]:
    """The two turns to add to `history`. The assumptions and the SQL go with the answer."""
    assumptions = (" ".join(each.split()) for each in result.get("assumptions", ()))
    parts = [result["answer"], "\n".join(f"Assumption: {each}" for each in assumptions)]
    if sql := str(result.get("sql", "")):
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", sql))])
        parts.append(f"{fence}sql\n{sql}\n{fence}")
    reply: Turn = {"role": "assistant", "content": "\n\n".join(filter(None, parts))}
    if result.get("private") is False:
        reply["private"] = False
    return [{"role": "user", "content": question}, reply]


def write_question(input: Any) -> Any:
    """Accept a bare question, and LangChain messages in the history."""
    match input:
        case str():
            return {"question": input}
        case {"history": [*history]}:
            return {**input, "history": [_write_turn(turn) for turn in history]}
    return input


def _write_turn(turn: Any) -> Any:
    if not isinstance(turn, BaseMessage):
        return turn
    role = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant"}.get(turn.type)
    return {"role": role or getattr(turn, "role", turn.type), "content": str(turn.text)}
