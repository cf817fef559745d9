"""`askserve measure`: defined metrics, with no model."""

import json
import re
from typing import Annotated

import typer

from app.cli.common import (
    ConfigOption,
    DatabaseOption,
    ReadingOption,
    allow_only_one,
    note,
    open_services,
    warn,
)
from app.cli.tables import show_query, write_csv
from app.replies import assumed
from chains.errors import InputError
from chains.notices import Notice

_CONDITION = re.compile(r"(.+?)\s*([!<>]?[=＝]|[<>])\s*(.*)", re.DOTALL)


def measure(
    metrics: Annotated[list[str], typer.Argument(help="Metrics of the knowledge file.")],
    by: Annotated[
        list[str] | None, typer.Option(help="A dimension, or table.column. Repeatable.")
    ] = None,
    grain: Annotated[str, typer.Option(help="day, week, month, quarter, year and so on.")] = "",
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Or != < <= > >=. Give a name twice for a list."),
    ] = None,
    period: Annotated[str, typer.Option(help='Such as 2026-03 or "last month".')] = "",
    compare: Annotated[str, typer.Option(help="previous, year, or a period.")] = "",
    order: Annotated[
        list[str] | None, typer.Option(help='A column, or "COLUMN desc". Repeatable.')
    ] = None,
    limit: Annotated[int, typer.Option(min=0, help="The most rows; 0 for all.")] = 0,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the whole result as JSON.")
    ] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print only the rows, as CSV.")] = False,
    database: DatabaseOption = None,
    reading: ReadingOption = None,
    config: ConfigOption = None,
) -> None:
    """Compute defined metrics, by dimensions and over time. No model is used."""
    from app import registry

    allow_only_one({"--json": as_json, "--csv": as_csv})
    request = {"metrics": metrics, "by": by, "grain": grain, "where": _conditions(where or [])}
    with open_services(config, database, reading) as services:
        result = services.chain(registry.MEASURE).invoke(
            {**request, "period": period, "compare": compare, "order": order, "limit": limit}
        )
    if as_json:
        print(json.dumps(result, ensure_ascii=False, indent=2))
        return
    for warning in result["warnings"]:
        warn(warning)
    if days := result.get("period"):
        note(
            Notice(
                "metrics.shown_period",
                "Period: {first} to {last}",
                first=days["from"],
                last=days["to"],
            )
        )
    if days := result.get("compared"):
        note(
            Notice(
                "metrics.shown_compared",
                "Compared with: {first} to {last}",
                first=days["from"],
                last=days["to"],
            )
        )
    for assumption in result["assumptions"]:
        note(assumed(assumption))
    (write_csv if as_csv else show_query)(result)


def _conditions(typed: list[str]) -> list[dict[str, object]]:
    values: dict[tuple[str, str], list[str]] = {}
    for each in typed:
        if not (found := _CONDITION.fullmatch(each)):
            raise InputError.of(
                "metrics.bad_where", "Write --where as NAME=VALUE, or with !=, <, <=, > or >=."
            )
        values.setdefault((found[1], found[2].replace("＝", "=")), []).append(found[3])
    return [{"dimension": name, "op": op, "value": each} for (name, op), each in values.items()]
