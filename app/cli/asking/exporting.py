"""`askserve ask --output`: the whole result of a question's query, in a file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from app.cli.common import note, printable, warn
from app.cli.translation.files import destination
from app.replies import assumed
from chains.errors import InputError, UnusableOutputError
from chains.notices import Notice
from chains.runtime.blocking import wait_for

if TYPE_CHECKING:
    from app.wiring import Services

# These are about the first rows, which the agent looked at, and not about the file.
_CUTS = ("database.more_rows", "database.result_too_large", "database.cells_cut")


def rows_for(services: "Services", question: str) -> Any:
    result = services.sql_agent.invoke({"question": question, "mode": "rows"})
    if not result["sql"]:
        raise UnusableOutputError.of(
            "terminal.no_query",
            "No query was run. The model said: {answer}",
            answer=printable(result["answer"]),
        )
    return result


def _not_of_cuts(warnings: list[str]) -> list[str]:
    return [each for each in warnings if getattr(each, "code", "") not in _CUTS]


def write_output(services: "Services", question: str, output: Path) -> None:
    from app.records.activity import Activity, route
    from app.settings.standard import reads_chinese
    from chains.export import FORMATS, export

    format = next((each for each in FORMATS if output.suffix.lower() == f".{each}"), None)
    if format is None:
        raise InputError.of("export.suffix", "--output takes a name that ends in .csv or .xlsx.")
    with destination(output) as write:
        result = rows_for(services, question)
        print(printable(result["sql"]), flush=True)
        view, language = services.databases.get().view(), "zh" if reads_chinese() else "en"
        route.set("ask --output")
        found = _not_of_cuts(result["queries"][-1]["warnings"])
        about: dict[str, Any] = {"question": question, "language": language, "findings": found}
        about["assumptions"] = result["assumptions"]
        with Activity(question).as_current():
            done = wait_for(export(view, result["sql"], format, **about))
        with done.file:
            while data := done.file.read(2**20):
                write(data)
    for assumption in result["assumptions"]:
        note(assumed(assumption))
    for warning in dict.fromkeys([*_not_of_cuts(result["warnings"]), *done.warnings]):
        warn(warning)
    note(Notice("export.written", "Wrote {name}. Rows: {rows:,}.", name=output, rows=done.rows))
