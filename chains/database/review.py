"""What `askserve doctor` reports of a database."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from chains.database.definitions import exposing_views
from chains.database.dialects.base import Account, Dialect, Session
from chains.database.rights import FilteredScope
from chains.database.scope import Scope
from chains.notices import Notice


@dataclass(frozen=True)
class Review:
    account: Account
    warnings: list[str]


@dataclass(frozen=True)
class RoleReview:
    """`attributes` are those that each member needs."""

    visible: int
    filtered: list[str]
    attributes: list[str]
    warnings: list[str]


def review_role(
    session: Session, dialect: Dialect, scope: Scope, attributes: list[str]
) -> RoleReview:
    filtered = [
        scope.short_name(each.table)
        for each in scope.visible
        if isinstance(scope, FilteredScope) and scope.policy.filters(each)
    ]
    warnings: list[str] = [
        Notice(
            "database.role_table_unmatched",
            "`tables` lists {name!r}, which matches no table.",
            name=name,
        )
        for name in scope.unmatched_tables
    ]
    warnings += (
        Notice(
            "database.role_table_closed",
            "{table} {reason}, so it is refused.",
            table=key[1],
            reason=reason,
        )
        for key in scope.closed
        if (reason := scope.why_closed(*key))
    )
    warnings += (
        Notice(
            "database.role_view_exposes",
            "The view {view} {reason}, and the role can query it.",
            view=scope.short_name(view),
            reason=reason,
        )
        for view, reason in exposing_views(session, dialect, scope).items()
    )
    warnings += (
        Notice(
            "database.role_child_unfiltered",
            "{table} refers to {target}, whose rows are limited, and has no filter of its own.",
            table=table.qualified_name,
            target=key.target_table,
        )
        for table in scope.catalog.tables
        if table.qualified_name not in filtered
        for key in table.foreign_keys
        if key.target_table in filtered
    )
    return RoleReview(len(scope.visible), filtered, attributes, warnings)


def review(
    session: Session, dialect: Dialect, scope: Scope, schemas: Sequence[str], functions: Set[str]
) -> Review:
    exposing = exposing_views(session, dialect, scope)
    narrowed = scope.limits_tables or any(scope.hidden_columns.values())
    granted = [each.table for each in scope.visible if each.table not in exposing]
    unmatched = {"tables": scope.unmatched_tables, "exclude_tables": scope.unmatched_exclusions}
    warnings: list[str] = [
        Notice(
            "database.table_unmatched",
            "`{setting}` lists {name!r}, which matches no table.",
            setting=setting,
            name=name,
        )
        for setting, names in unmatched.items()
        for name in names
    ]
    warnings += [
        Notice(
            "database.view_exposes",
            "The view {view} {reason}, and callers can query it. Add it to `exclude_tables`. No "
            "GRANT is suggested for it.",
            view=scope.short_name(view),
            reason=reason,
        )
        for view, reason in exposing.items()
    ]
    warnings += [
        Notice(
            "database.function_shadowed",
            "{name}() is refused, because the database defines a function of that name. If it is "
            "harmless, add it to `functions`.",
            name=name,
        )
        for name in sorted((scope.schema.routines & dialect.functions) - set(functions))
    ]
    return Review(session.account(granted if narrowed else None, schemas, dialect.quote), warnings)
