"""Keeps what was last confirmed of each person, and knows whom the operator has signed out."""

from collections import OrderedDict
from functools import partial

from app.identity.roles import MAX_NAME_CHARACTERS, Person, Roles
from app.identity.store_buffers import BatchedLookup, Write, WriteBehind
from app.store import people
from app.store.connection import Store
from app.store.tables import now
from chains.errors import UnauthenticatedError

# A proxy confirms a person with every request. While nothing changes, one write in this is enough.
_MS_BETWEEN_NOTES = 60_000
_MOST_REMEMBERED = 10_000
# Of a token that does not say when it was issued.
_ASSUMED_AGE = 86_400_000


class PeopleDirectory:
    def __init__(self, store: Store, roles: Roles) -> None:
        self._roles = roles
        self._signed_out = BatchedLookup(store, people.signed_out)
        self._unwritten = WriteBehind(store.write)
        self._noted: OrderedDict[str, tuple[int, int]] = OrderedDict()

    def entry(self, person: Person, confirmed: int) -> Write:
        record = {
            "id": person.id,
            "name": person.name[:MAX_NAME_CHARACTERS],
            "role": self._roles.caller_of(person).role,
            "groups": person.groups,
            "attributes": person.attributes,
            "confirmed": confirmed,
            **({} if person.email is None else {"email": person.email}),
        }
        return partial(people.confirm, record=record)

    def note(self, person: Person, confirmed: int | None = None) -> None:
        """In the background, so that no request waits for it or fails with it."""
        confirmed = min(confirmed or now(), now())
        facts = hash((person.name, person.email, person.groups, *person.attributes.items()))
        noted_at, noted = self._noted.get(person.id, (0, None))
        is_news = confirmed >= noted_at + (_MS_BETWEEN_NOTES if facts == noted else 0)
        if is_news and self._unwritten.has_room:
            self._unwritten.add(person.id, self.entry(person, confirmed))
            self._noted[person.id] = confirmed, facts
            self._noted.move_to_end(person.id)
            if len(self._noted) > _MOST_REMEMBERED:
                self._noted.popitem(last=False)

    async def admit_token(self, person: Person, issued: int | None) -> None:
        signed_out = await self._signed_out.get(person.id)
        if signed_out and (issued or now() - _ASSUMED_AGE) <= signed_out:
            raise UnauthenticatedError.of(
                "access.token_signed_out",
                "The operator has signed you out. Get a new token from the provider.",
            )
        self.note(person, issued)

    async def close(self) -> None:
        await self._unwritten.flush()
