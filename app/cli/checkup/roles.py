"""The part of `askserve doctor` that checks a role against each database that it narrows."""

from collections.abc import AsyncIterator

from app.cli.checkup.databases import closed_tables, copies_excluded
from app.cli.checkup.findings import Finding, failed, ok, warning
from app.identity.keys import caller_of_key
from app.identity.roles import caller_of_role
from app.wiring import Services
from chains.caller import Caller, acting_as
from chains.database import Database, own_queries
from chains.database.access.row_filters.policy import FaultyRowFilterError
from chains.database.access.scope import UnmatchedHiddenColumnError
from chains.errors import AmbiguousFileError, ForbiddenError, QueryError, QueryTimeoutError
from chains.notices import Notice


async def check_role(services: Services, name: str) -> AsyncIterator[Finding]:
    settings, role = services.settings, caller_of_role(services.settings, name)
    keys = [
        caller_of_key(settings, key) for key, each in settings.keys.items() if each.role == name
    ]
    if not keys and not settings.roles[name].groups:
        yield warning(Notice("doctor.role_unused", "No key and no group has this role."))
    for database in services.databases:
        if role.may_use_database(database.name):
            async for finding in _check_scope(database, role, keys):
                yield finding._replace(
                    text=Notice(
                        "doctor.in_database",
                        "{database}: {finding}",
                        database=database.name,
                        finding=finding.text,
                    )
                )


async def _check_scope(
    database: Database, role: Caller, keys: list[Caller]
) -> AsyncIterator[Finding]:
    if (scope := role.scopes.get(database.name)) is None:
        yield ok(Notice("doctor.role_sees_all", "It sees all that the database shows."))
        return
    try:
        review = await database.review_role(scope)
    except FaultyRowFilterError as error:
        yield failed(
            Notice("doctor.role_broken", "No query of this role runs. {fault}", fault=error.fault)
        )
        return
    except UnmatchedHiddenColumnError as error:
        yield failed(
            Notice(
                "doctor.role_hidden_unmatched",
                "hidden_columns matches nothing with: {names}",
                names=", ".join(error.entries),
            )
        )
        return
    yield ok(Notice("doctor.visible", "Visible tables and views: {count:,}.", count=review.visible))
    if review.filtered:
        more = (
            Notice("doctor.more_tables", " and {count:,} more", count=len(review.filtered) - 20)
            if len(review.filtered) > 20
            else ""
        )
        by = (
            Notice(
                "doctor.by_attributes", ", by {attributes}", attributes=", ".join(review.attributes)
            )
            if review.attributes
            else ""
        )
        yield ok(
            Notice(
                "doctor.rows_limited",
                "Rows are limited in {tables}{more}{by}.",
                tables=", ".join(review.filtered[:20]),
                more=more,
                by=by,
            )
        )
    if review.heirs:
        heirs = [f"{name} ({', '.join(parents)})" for name, parents in review.heirs.items()]
        inherited = Notice(
            "doctor.heirs", "These take the filter of what they refer to: {tables}.", tables=heirs
        )
        yield ok(inherited)
    for text in review.warnings:
        yield warning(text)
    listed = {"allowed_views": scope.allowed_views, "open_tables": scope.open_tables}
    for finding in (
        *copies_excluded(review.copies),
        *closed_tables(review.closed, ["roles", role.role, "scope", database.name], listed),
    ):
        yield finding
    for key in keys:
        try:
            with acting_as(key):
                view = database.view()
            # A value that is none of an enum's fails only once it is in place.
            filtered = list(filter(view.is_filtered, (await view.catalog()).tables))
            for table in filtered[:20]:
                rows = own_queries.rows_of(own_queries.table(*table.key))
                await view.query(own_queries.write(rows.limit(0), view.dialect))
        except (AmbiguousFileError, ForbiddenError, QueryError, QueryTimeoutError) as error:
            yield failed(
                Notice(
                    "doctor.key_told",
                    "The key {key!r} is told: {problem}",
                    key=key.name,
                    problem=error,
                )
            )
