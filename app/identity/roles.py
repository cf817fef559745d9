"""From a role's settings, or a person as a provider or a proxy describes them, to a caller."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace

from app.chain_options import choose_databases
from app.registry import granted_by
from app.settings import Settings
from app.settings.roles import RoleSettings, ScopeSettings
from app.settings.values import A_DATABASE, A_ROLE, names_nothing
from chains.caller import NOBODY, Attribute, Caller, RoleScope
from chains.errors import ConfigurationError

MAX_NAME_CHARACTERS = 200


def caller_id(kind: str, *names: str) -> str:
    """Short and in lower case, so that no column's length or collation makes two into one."""
    return f"{kind}:{hashlib.sha256(json.dumps(names).encode()).hexdigest()[:32]}"


def kind_of(id: str) -> str:
    return id.partition(":")[0]


def caller_of_role(
    settings: Settings, role_name: str, attributes: Mapping[str, Attribute] | None = None
) -> Caller:
    """A member of the role. Raises if the role does not fit the databases that are served."""
    if (role := settings.roles.get(role_name)) is None:
        raise ConfigurationError(names_nothing("role", role_name, A_ROLE, settings.roles))
    _check_databases(settings, role_name, role)
    return Caller(
        name=role_name,
        id=caller_id("role", role_name),
        role=role_name,
        databases=None if role.databases is None else frozenset(role.databases),
        routes=None if role.routes is None else granted_by(role.routes),
        scopes={name: _as_scope(scope) for name, scope in role.scope.items()},
        attributes=dict(attributes or {}),
        curator=role.curator,
        uploads=role.uploads,
        rate_limit=role.rate_limit or settings.rate_limit,
        token_budget=role.token_budget,
    )


def _as_scope(scope: ScopeSettings) -> RoleScope:
    return RoleScope(
        tables=None if scope.tables is None else tuple(scope.tables),
        exclude_tables=tuple(scope.exclude_tables),
        hidden_columns=tuple(scope.hidden_columns),
        row_filters=tuple(scope.row_filters.items()),
        allowed_views=tuple(scope.allowed_views),
        open_tables=tuple(scope.open_tables),
    )


def _check_databases(settings: Settings, role_name: str, role: RoleSettings) -> None:
    """A scope goes by a database's name, so the same data under another name would escape it."""
    if not (role.scope or role.databases):
        return
    served = choose_databases(settings)
    if unknown := set(role.databases or ()) - served.keys() - settings.databases.keys():
        setting = f"roles.{role_name}.databases"
        raise ConfigurationError(names_nothing(setting, min(unknown), A_DATABASE, served))
    for name in role.scope:
        setting = f"roles.{role_name}.scope.{name}"
        if name in settings.databases and name not in served:
            raise ConfigurationError.of(
                "settings.scope_replaced",
                "{setting} would not apply: --database, ASKSERVE_DATABASE_URL or MYSQL_* "
                "replaces [databases.{name}]. Unset that, or name the database: --database "
                "{name}",
                setting=setting,
                name=name,
            )
        if name not in served:
            section = f"roles.{role_name}.scope"
            raise ConfigurationError(names_nothing(section, name, A_DATABASE, served))
        for other, entry in served.items():
            is_granted = role.databases is None or other in role.databases
            if is_granted and other not in role.scope and entry.url == served[name].url:
                raise ConfigurationError.of(
                    "settings.scope_bypassed",
                    "{setting} would not apply to {other!r}, which has the same URL. Give it "
                    "a scope too, or leave it out of roles.{role}.databases.",
                    setting=setting,
                    other=other,
                    role=role_name,
                )


@dataclass(frozen=True, kw_only=True)
class Person:
    id: str
    name: str
    groups: tuple[str, ...]
    attributes: Mapping[str, Attribute]
    # Empty if they have none. None if the source may just have left it out.
    email: str | None = ""


@dataclass(frozen=True, kw_only=True)
class Confirmation:
    """In how many seconds a session is next confirmed, and whether its browser must do that."""

    due_in: float
    by_redirect: bool


class Roles:
    """Every role is checked here, so a wrong one stops start-up."""

    def __init__(self, settings: Settings) -> None:
        self._in_order = [
            (frozenset(role.groups), caller_of_role(settings, name))
            for name, role in settings.roles.items()
        ]
        self._defaults = {
            way: caller_of_role(settings, section.default_role)
            for way, section in (("oidc", settings.oidc), ("proxy", settings.proxy))
            if section and section.default_role
        }

    def caller_of(self, person: Person) -> Caller:
        """The first role that matches, never a union: two roles' filters have no safe sum."""
        matching = (role for groups, role in self._in_order if not groups.isdisjoint(person.groups))
        return replace(
            next(matching, self._defaults.get(kind_of(person.id), NOBODY)),
            id=person.id,
            name=person.name[:MAX_NAME_CHARACTERS],
            attributes=person.attributes,
        )
