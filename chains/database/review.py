"""What `askserve doctor` reports of a database."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from chains.database.definitions import exposing_views
from chains.database.dialects.base import Account, Dialect, Session
from chains.database.scope import Scope


@dataclass(frozen=True)
class Review:
    account: Account
    warnings: list[str]


def review(
    session: Session, dialect: Dialect, scope: Scope, schemas: Sequence[str], functions: Set[str]
) -> Review:
    exposing = exposing_views(session, dialect, scope)
    narrowed = scope.limits_tables or any(scope.hidden_columns.values())
    granted = [each.table for each in scope.visible if each.table not in exposing]
    unmatched = {"tables": scope.unmatched_tables, "exclude_tables": scope.unmatched_exclusions}
    warnings = [
        f"`{setting}` lists {name!r}, which matches no table."
        for setting, names in unmatched.items()
        for name in names
    ]
    warnings += [
        f"The view {scope.short_name(view)} {reason}, and callers can query it. "
        "Add it to `exclude_tables`. No GRANT is suggested for it."
        for view, reason in exposing.items()
    ]
    warnings += [
        f"{name}() is refused, because the database defines a function of that name. "
        "If it is harmless, add it to `functions`."
        for name in sorted((scope.schema.routines & dialect.functions) - set(functions))
    ]
    return Review(session.account(granted if narrowed else None, schemas, dialect.quote), warnings)
