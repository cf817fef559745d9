"""The SQL agent as a tool, and what the assistant's model may see of its result."""

from functools import partial
from typing import Any, Literal

from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from pydantic import Field

from chains.assistant.reach import keeps_values
from chains.assistant.served_results import harmless
from chains.assistant.tools.common import chain_as_tool
from chains.database.engines import dialect_named
from chains.database.query_run import QueryRun
from chains.errors import AskServeError
from chains.runtime.schemas import Question, Request
from chains.sql.answering.fact_lines import Mask, fact_lines
from chains.sql.answering.facts.summary import with_facts
from chains.sql.answering.masked_rows import masked_rows
from chains.text.personal_data import Masker, map_texts


class Arguments(Request):
    question: Question = Field(description="One question that makes sense by itself")
    database: str = Field(default="", description="Empty for the default database")
    mode: Literal["answer", "rows", "sql"] = Field(
        default="answer", description="rows skips the written answer; sql only writes the query"
    )


def ask_database_tool(sql_agent: Runnable[Any, Any]) -> BaseTool:
    description = (
        "Answer a question in plain language from the user's own database, with one read-only "
        "query. Call it again for each further query."
    )
    options = getattr(sql_agent, "options", None)
    return chain_as_tool(
        sql_agent,
        "ask_database",
        description,
        Arguments,
        outside=False,
        private=True,
        # An agent that does not say is taken to keep its values to itself.
        shares_values=getattr(options, "share_values", False),
        masks_personal_data=getattr(options, "mask_personal_data", True),
    )


def result_for_model(tool: BaseTool, result: dict[str, Any], masker: Masker) -> dict[str, Any]:
    """The rows come last, so that a result which is cut loses only rows."""
    sql, names = result["sql"], [column["name"] for column in result["columns"]]
    runs = result.get("queries", ())
    grammar = dialect_named(runs[-1]["engine"]).sqlglot if runs else None
    mask = partial(masked_rows, sql, names, dialect=grammar, masker=masker)
    # The rows first: only then does the masker know a value of no known shape in the prose.
    known: dict[str, Any] = {} if keeps_values(tool) else {"rows": mask(result["rows"])}
    if runs and known:
        known = _facts_and_notes(runs[-1], mask, masker) | known
    answer = masker.mask(result["answer"])
    shape = {
        "sql": masker.mask(sql),
        "columns": names,
        "row_count": len(result["rows"]),
        "truncated": result["truncated"],
    }
    warnings = [each for run in runs for each in run["warnings"]]
    if warnings := harmless(warnings) if keeps_values(tool) else warnings:
        shape["warnings"] = list(map(masker.mask, warnings))
    if not keeps_values(tool):
        return {"answer": answer, **shape, **known}
    if not result["sql"]:
        # No query ran, so this is a question back from a model that saw no values either.
        return {"answer": answer}
    return {**shape, "note": "The user is shown the rows. You may not see them: do not guess."}


def _facts_and_notes(run: QueryRun, mask: Mask, masker: Masker) -> dict[str, Any]:
    """Of a result that is in no doubt."""
    table = with_facts(run)
    known = {
        "row_count": table.row_count,
        "notes": [*run.get("assumptions", ()), *run.get("notes", ())],
        "facts": [] if "findings" in run else fact_lines(table, mask),
    }
    return {key: map_texts(value, masker.mask) for key, value in known.items() if value}


def error_for_model(tool: BaseTool, error: AskServeError) -> str:
    if not keeps_values(tool):
        return str(error)
    # A database's message may quote the value that it stumbled on, and other errors may quote that.
    return f"The question could not be answered ({error.code})."
