"""From a person, as a provider or a proxy describes them, to a caller."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from app.identity.roles import caller_of_role
from app.settings import Settings
from chains.caller import NOBODY, Attribute, Caller

MAX_NAME_CHARACTERS = 200


@dataclass(frozen=True, kw_only=True)
class Person:
    id: str
    name: str
    groups: tuple[str, ...]
    attributes: Mapping[str, Attribute]


class Roles:
    """Every role is checked here, so a wrong one stops start-up."""

    def __init__(self, settings: Settings) -> None:
        self._in_order = [
            (frozenset(role.groups), caller_of_role(settings, name))
            for name, role in settings.roles.items()
        ]

    def caller_of(self, person: Person) -> Caller:
        """The first role that matches, never a union: two roles' filters have no safe sum."""
        matching = (role for groups, role in self._in_order if not groups.isdisjoint(person.groups))
        return replace(
            next(matching, NOBODY),
            id=person.id,
            name=person.name[:MAX_NAME_CHARACTERS],
            attributes=person.attributes,
        )
