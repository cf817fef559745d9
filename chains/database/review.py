"""What `askserve doctor` reports of a database."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace

from chains.caller import RoleScope
from chains.database.access.row_filters.policy import FaultyRowFilterError, RowPolicy
from chains.database.access.scope import Closure, Scope
from chains.database.engines.base import Account, Session
from chains.database.engines.dialect import Dialect
from chains.notices import Notice

_MOST_TRIALS = 30


@dataclass(frozen=True)
class Review:
    """`closed` has the views that are refused, and `copies` the tables excluded with others."""

    account: Account
    warnings: list[str]
    closed: dict[str, Closure]
    copies: list[str]


@dataclass(frozen=True)
class RoleReview:
    """`attributes` are those that each member needs. `heirs` has the tables that each follows."""

    visible: int
    filtered: list[str]
    attributes: list[str]
    warnings: list[str]
    closed: dict[str, Closure]
    copies: list[str]
    heirs: dict[str, list[str]]


def review_role(
    session: Session,
    dialect: Dialect,
    scope: Scope,
    whole: Scope,
    role: RoleScope,
    attributes: Iterable[str],
) -> RoleReview:
    """What the database's own scope, `whole`, leaves out is no matter of the role's."""
    policy = scope.policy
    filtered = [each.table for each in scope.visible if scope.is_filtered(each)]
    heirs = {
        scope.short_name(table): list(dict.fromkeys(scope.short_name(k.parent) for k in links))
        for table in filtered
        if policy and (links := policy.heirs.get(table.key))
    }
    unmatched = _unmatched(scope, policy.unmatched_open_tables if policy else [])
    closed, closed_for_all = _with_sound_filters(session, dialect, scope, role), _closed(whole)
    return RoleReview(
        len(scope.visible),
        list(map(scope.short_name, filtered)),
        list(attributes),
        unmatched,
        {name: each for name, each in closed.items() if name not in closed_for_all},
        [scope.short_name(table) for table in scope.excluded_copies if whole.find(table.key)],
        heirs,
    )


def review(
    session: Session, dialect: Dialect, scope: Scope, schemas: Sequence[str], functions: Set[str]
) -> Review:
    narrowed = scope.limits_tables or any(scope.hidden_columns.values())
    granted = [each.table for each in scope.visible]
    warnings = _unmatched(scope, [])
    warnings += [
        Notice(
            "database.function_shadowed",
            "{name}() is refused, because the database defines a function of that name. If it is "
            "harmless, add it to `functions`.",
            name=name,
        )
        for name in sorted((scope.schema.routines & dialect.functions) - set(functions))
    ]
    account = session.account(granted if narrowed else None, schemas)
    copies = list(map(scope.short_name, scope.excluded_copies))
    return Review(account, warnings, _closed(scope), copies)


def _unmatched(scope: Scope, open_tables: list[str]) -> list[str]:
    entries = {
        "tables": scope.unmatched_tables,
        "exclude_tables": scope.unmatched_exclusions,
        "open_tables": open_tables,
    }
    return [
        Notice(
            "database.table_unmatched",
            "`{setting}` lists {name!r}, which matches no table.",
            setting=setting,
            name=name,
        )
        for setting, names in entries.items()
        for name in names
    ]


def _closed(scope: Scope) -> dict[str, Closure]:
    tables = scope.schema.tables
    return {scope.short_name(t): closure for t in tables if (closure := scope.why_closed(t.key))}


def _with_sound_filters(
    session: Session, dialect: Dialect, scope: Scope, role: RoleScope
) -> dict[str, Closure]:
    """A filter that is suggested has been tried, since a faulty one would stop the whole role."""

    def fit(filters: Mapping[str, str]) -> bool:
        trial = replace(role, row_filters=(*role.row_filters, *filters.items()))
        try:
            RowPolicy(session, dialect, scope.schema, trial)
        except FaultyRowFilterError:
            return False
        return True

    closed = _closed(scope)
    suggested = {name: each.condition for name, each in closed.items() if each.condition}
    if not suggested or fit(suggested):
        return closed
    sound: dict[str, str] = {}
    for name, condition in list(suggested.items())[:_MOST_TRIALS]:
        sound |= {name: condition} if fit(sound | {name: condition}) else {}
    return {name: each._replace(condition=sound.get(name, "")) for name, each in closed.items()}
