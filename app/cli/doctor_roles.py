"""The part of `askserve doctor` that checks a role against each database that it narrows."""

from collections.abc import AsyncIterator

from app.cli.findings import Finding
from app.identity import caller_of_key, caller_of_role
from app.wiring import Services
from chains.caller import Caller, acting_as
from chains.database import Database
from chains.database.row_filters.policy import FaultyRowFilterError
from chains.database.scope import UnmatchedHiddenColumnError
from chains.errors import ForbiddenError, QueryError, QueryTimeoutError


async def check_role(services: Services, name: str) -> AsyncIterator[Finding]:
    settings, role = services.settings, caller_of_role(services.settings, name)
    keys = [
        caller_of_key(settings, key) for key, each in settings.keys.items() if each.role == name
    ]
    if not keys and not settings.roles[name].groups:
        yield Finding("warning", "No key and no group has this role.")
    for database in services.databases:
        if role.may_use_database(database.name):
            async for finding in _check_scope(database, role, keys):
                yield finding._replace(text=f"{database.name}: {finding.text}")


async def _check_scope(
    database: Database, role: Caller, keys: list[Caller]
) -> AsyncIterator[Finding]:
    if (scope := role.scopes.get(database.name)) is None:
        yield Finding("ok", "It sees all that the database shows.")
        return
    try:
        review = await database.review_role(scope)
    except FaultyRowFilterError as error:
        yield Finding("FAILED", f"No query of this role runs. {error.fault}")
        return
    except UnmatchedHiddenColumnError as error:
        yield Finding("FAILED", f"hidden_columns matches nothing with: {', '.join(error.entries)}")
        return
    yield Finding("ok", f"Visible tables and views: {review.visible:,}.")
    if review.filtered:
        more = f" and {len(review.filtered) - 20:,} more" if len(review.filtered) > 20 else ""
        by = f", by {', '.join(review.attributes)}" if review.attributes else ""
        yield Finding("ok", f"Rows are limited in {', '.join(review.filtered[:20])}{more}{by}.")
    for warning in review.warnings:
        yield Finding("warning", warning)
    for key in keys:
        try:
            with acting_as(key):
                view = database.view()
            # An attribute of the wrong type fails only once it is in place.
            for table in [each for each in (await view.catalog()).tables if view.is_filtered(each)][
                :20
            ]:
                await view.query(f"SELECT 1 FROM {database.quote_table(table)} LIMIT 0")
        except (ForbiddenError, QueryError, QueryTimeoutError) as error:
            yield Finding("FAILED", f"The key {key.name!r} is told: {error}")
