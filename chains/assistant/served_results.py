"""Results for /tools and MCP. They go to the caller's model, so `share_values` holds there too."""

from typing import Any

from chains.notices import Notice
from chains.sql.tools import ROWS_WITHHELD

# These were written by a model that saw no cell, or were shown to it. A new field stays back.
_FIELDS_WITHOUT_CELLS = (
    *("answer", "assumptions", "options", "sql", "columns"),
    *("truncated", "steps", "usage", "verified", "private", "turn"),
)
_RUN_FIELDS_WITHOUT_CELLS = (
    *_FIELDS_WITHOUT_CELLS,
    "name",
    "database",
    "engine",
    "question",
    "step",
)
# Any other warning, such as one on how a file was read, may quote a cell.
_WARNINGS_WITHOUT_CELLS = ("sql.", "database.", "model.", "assistant.", "store.")


def without_rows(result: dict[str, Any]) -> dict[str, Any]:
    """Of the SQL agent. The count stays, or no rows would read as nothing found."""
    served = _without_cells(result)
    served["rows"] = []
    if result["columns"]:
        served["row_count"] = len(result["rows"])
        served["warnings"].append(ROWS_WITHHELD)
    return served


def steps_without_rows(result: dict[str, Any], tool_names: set[str]) -> dict[str, Any]:
    """Of the assistant, whose steps with those tools hold the SQL agent's results."""

    def served(step: dict[str, Any]) -> dict[str, Any]:
        if step["tool"] in tool_names and "result" in step:
            return {**step, "result": without_rows(step["result"])}
        return step

    kept = _without_cells(result)
    for key in result.keys() & {"steps", "progress"}:
        kept[key] = list(map(served, result[key]))
    return kept


def _without_cells(result: dict[str, Any]) -> dict[str, Any]:
    def kept(whole: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
        doubts = {name: harmless(whole[name]) for name in ("findings", "warnings") if name in whole}
        return {name: whole[name] for name in names if name in whole} | doubts

    runs = [kept(run, _RUN_FIELDS_WITHOUT_CELLS) for run in result.get("queries", ())]
    return kept(result, _FIELDS_WITHOUT_CELLS) | {"claims": [], "queries": runs}


def harmless(warnings: list[str]) -> list[str]:
    notices = (each for each in warnings if isinstance(each, Notice))
    return [each for each in notices if each.code.startswith(_WARNINGS_WITHOUT_CELLS)]
