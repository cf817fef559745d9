"""`askserve doctor`: check the model, each database and its knowledge file."""

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Literal, NamedTuple

import typer

from app.cli.common import ConfigOption, DatabaseOption, open_services, printable
from chains.errors import AskServeError

if TYPE_CHECKING:
    from app.wiring import Services
    from chains.database import Database
    from chains.sql import Knowledge

_PROBE_TOOL = {
    "name": "report_ready",
    "description": "Reports that you are ready.",
    "parameters": {"type": "object", "properties": {"ready": {"type": "boolean"}}},
}
_PROBE_TOKENS = 64


class Finding(NamedTuple):
    verdict: Literal["ok", "warning", "FAILED"]
    text: str


def doctor(database: DatabaseOption = None, config: ConfigOption = None) -> None:
    """Check the model, each database and its examples. The exit status is 1 if a check fails."""
    from chains.blocking import wait_for

    with open_services(config, database) as services:
        sections = [("Model", _check_model(services))]
        for each in services.databases:
            findings = _check_database(each, services.knowledge.get(each.name))
            sections.append((f"Database {each.name}: {each.safe_url}", findings))
        passed = [wait_for(_print_section(*section)) for section in sections]
    if not all(passed):
        raise typer.Exit(1)


async def _print_section(title: str, findings: AsyncIterator[Finding]) -> bool:
    print(printable(title), flush=True)
    passed = True
    try:
        async for finding in findings:
            _print(finding)
            passed &= finding.verdict != "FAILED"
    except AskServeError as error:
        _print(Finding("FAILED", str(error)))
        return False
    return passed


def _print(finding: Finding) -> None:
    text = printable(finding.text).replace("\n", "\n" + " " * 11)
    print(f"  {finding.verdict:<9}{text}", flush=True)


async def _check_model(services: "Services") -> AsyncIterator[Finding]:
    from langchain_core.messages import HumanMessage

    from chains.models import Reply, traits_of

    # Without its fallback, which would answer for a model that is broken.
    first = services.model.model_copy(update={"fallback": None})
    for model in filter(None, (first, getattr(services.model, "fallback", None))):
        traits = traits_of(model)
        asked = model.bind_tools([_PROBE_TOOL]) if traits.tool_calling else model
        prompt = [HumanMessage("Report that you are ready.")]
        try:
            reply = await Reply(asked.bind(max_tokens=_PROBE_TOKENS), prompt).read()
        except AskServeError as error:
            yield Finding("FAILED", f"{traits.name}: {error}")
            continue
        yield Finding("ok", f"{traits.name} answers{' and calls tools' * bool(reply.tool_calls)}.")
        for warning in traits.warnings:
            yield Finding("warning", warning)


async def _check_database(
    database: "Database", knowledge: "Knowledge | None"
) -> AsyncIterator[Finding]:
    from chains.database.scope import UnmatchedHiddenColumnError

    try:
        catalog = await database.catalog()
    except UnmatchedHiddenColumnError as error:
        names = ", ".join(error.entries)
        yield Finding("FAILED", f"No query runs while hidden_columns matches nothing with: {names}")
        return
    count = len(catalog.tables)
    yield Finding("ok" if count else "warning", f"Visible tables and views: {count:,}.")

    review = await database.review()
    for warning in review.warnings:
        yield Finding("warning", warning)
    if review.account.excess:
        advice = (
            f"The account can do more than read: {', '.join(review.account.excess)}.\n"
            "AskServe will not write, but give it a read-only account as well:"
        )
        yield Finding("warning", "\n".join([advice, *review.account.grant]))
    else:
        yield Finding("ok", "It is opened with no right to write.")

    if knowledge:
        for name in knowledge.unknown_names(catalog):
            yield Finding("warning", f"The knowledge file describes {name}, which is not visible.")
        async for finding in _check_examples(database, knowledge):
            yield finding


async def _check_examples(database: "Database", knowledge: "Knowledge") -> AsyncIterator[Finding]:
    from chains.errors import QueryError, QueryTimeoutError

    ran = 0
    for example in knowledge.examples:
        try:
            await database.query(example.sql, max_rows=1, strict_quotes=True)
            ran += 1
        except (QueryError, QueryTimeoutError) as error:
            yield Finding("FAILED", f"The example {example.question!r} does not run: {error}")
    if ran:
        yield Finding("ok", f"Examples that run: {ran} of {len(knowledge.examples)}.")
