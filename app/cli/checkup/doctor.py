"""`askserve doctor`: check the model, each database and its knowledge file."""

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

import typer

from app.cli.checkup.findings import Finding, failed, ok
from app.cli.common import (
    ConfigOption,
    DatabaseOption,
    ReadingOption,
    localised,
    open_services,
    printable,
)
from chains.errors import AskServeError
from chains.notices import Notice
from chains.runtime.blocking import wait_for

if TYPE_CHECKING:
    from app.wiring import Services


def doctor(
    database: DatabaseOption = None, reading: ReadingOption = None, config: ConfigOption = None
) -> None:
    """Check the model, databases, roles and store. The exit status is 1 if a check fails."""
    from app.cli.checkup.databases import check_database
    from app.cli.checkup.models import check_models
    from app.cli.checkup.roles import check_role

    with open_services(config, database, reading) as services:
        sections = [("Model", check_models(services))]
        for each in services.databases:
            findings = check_database(each, services.knowledge.get(each.name), services.settings)
            sections.append((f"Database {each.name}: {each.safe_url}", findings))
        sections += (
            (f"Role {name}", check_role(services, name)) for name in services.settings.roles
        )
        sections.append((f"Store: {services.store.safe_url}", _check_store(services)))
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
        _print(failed(str(error)))
        return False
    return passed


def _print(finding: Finding) -> None:
    text = printable(localised(finding.text)).replace("\n", "\n" + " " * 11)
    print(f"  {finding.verdict:<9}{text}", flush=True)


async def _check_store(services: "Services") -> AsyncIterator[Finding]:
    from app.store.probing import probe

    try:
        await probe(services.store)
    except AskServeError as error:
        yield failed("\n".join(getattr(error, "__notes__", [str(error)])))
    else:
        yield ok(Notice("doctor.store_ok", "It is up to date, and can be written."))
