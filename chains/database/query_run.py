"""A query with all that is known of it. Turns, links, exports and tools carry it whole."""

from collections.abc import Mapping
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from chains.database.results import ResultColumn

FactName = Literal[
    "row_count",
    "count",
    "total",
    "average",
    "median",
    "largest",
    "smallest",
    "first",
    "last",
    "rank",
    "share",
    "change",
    "percent_change",
    "ratio",
]


class Fact(TypedDict):
    """Of the whole result, even if its `rows` were cut. A share is in per cent."""

    name: FactName
    value: Any
    column: NotRequired[int]
    # The cells of the one row that it is about, and how many rows have the same value.
    row: NotRequired[list[Any]]
    tied: NotRequired[int]
    # A column and a label, for a fact of the rows that have that label.
    group: NotRequired[list[Any]]


class QueryRun(TypedDict):
    """`question` is empty for typed SQL."""

    name: str
    database: str
    # Whose SQL it is, as in a database's URL. A turn saved at revision 0004 has none.
    engine: NotRequired[str]
    question: str
    sql: str
    columns: list[ResultColumn]
    # Left out only by `without_repeated_rows`.
    rows: NotRequired[list[list[Any]]]
    truncated: bool
    warnings: list[str]
    # Those of `warnings` that put the result in doubt. Like the next, it is left out if empty.
    findings: NotRequired[list[str]]
    assumptions: NotRequired[list[str]]
    # What its answer was written from, besides the rows. `notes` give units and meanings.
    facts: NotRequired[list[Fact]]
    notes: NotRequired[list[str]]
    verified: NotRequired[bool]
    # In the assistant's output: the place in `steps` of the call that ran it.
    step: NotRequired[int]


def reply_fields(runs: list[QueryRun]) -> dict[str, Any]:
    """What a reply of the SQL agent has of its last run, as keys of its own."""
    last: Mapping[str, Any] = runs[-1] if runs else {}
    nothing = {"sql": "", "columns": [], "rows": [], "truncated": False, "assumptions": []}
    return nothing | {key: last[key] for key in (*nothing, "findings", "verified") if key in last}


def reply_with(run: QueryRun, output: Mapping[str, Any]) -> Mapping[str, Any]:
    """The SQL agent's reply that ran it: the output itself, or a step of the assistant's."""
    return output["steps"][run["step"]]["result"] if "step" in run else output


def answer_first(output: Mapping[str, Any]) -> dict[str, Any]:
    """For JSON that is read from the top, and may be cut. An answer opens with any doubt."""
    leading = (key for key in ("answer", "assumptions", "options") if key in output)
    return {**dict.fromkeys(leading), **output}


def without_repeated_rows(output: Mapping[str, Any]) -> dict[str, Any]:
    """A reply has its last run's rows as its own. The store and a model need them only once."""

    def shortened(run: QueryRun) -> Mapping[str, Any]:
        is_repeat = run.get("rows") == reply_with(run, output)["rows"]
        return {key: value for key, value in run.items() if key != "rows" or not is_repeat}

    return {**output, "queries": list(map(shortened, output.get("queries", ())))}


def with_repeated_rows(output: Mapping[str, Any]) -> dict[str, Any]:
    runs = [{"rows": reply_with(run, output)["rows"], **run} for run in output["queries"]]
    return {**output, "queries": runs}
