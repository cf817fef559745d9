"""Decides whose work gets the next connection, and keeps some free for those who may come."""

from collections import Counter, deque
from collections.abc import Hashable
from typing import Generic, NamedTuple, TypeVar

from chains.caller import current_caller

T = TypeVar("T")
_BACKGROUND = object()


class Party(NamedTuple):
    name: Hashable
    request: Hashable

    @classmethod
    def current(cls, *, internal: bool = False) -> "Party":
        """All of the service's own sampling is one party, whoever caused it."""
        caller = current_caller()
        if internal:
            return cls(_BACKGROUND, (caller.id, caller.request_id))
        return cls(caller.id, caller.request_id or object())

    @property
    def is_background(self) -> bool:
        return self.name is _BACKGROUND


class Turns(Generic[T]):
    """The name that holds least goes first, and within it the request that holds least.

    The last quarter of the connections is for names that hold none, and the one before those for
    requests that hold none. Background work gets half at most. It is not thread-safe.
    """

    def __init__(self, size: int) -> None:
        self.free = size
        self.waiting = 0
        self._kept_from_a_name = max(1, size // 4)
        self._kept_from_a_request = self._kept_from_a_name + (size >= 4)
        self._most_for_background = max(1, size // 2)
        self._held: Counter[Hashable] = Counter()
        self._queues: dict[Hashable, dict[Party, deque[T]]] = {}

    def add(self, party: Party, work: T) -> None:
        self._queues.setdefault(party.name, {}).setdefault(party, deque()).append(work)
        self.waiting += 1

    def withdraw(self, party: Party, work: T) -> None:
        requests = self._queues[party.name]
        requests[party].remove(work)
        self.waiting -= 1
        if not requests[party]:
            del requests[party]
        if not requests:
            del self._queues[party.name]

    def start_next(self) -> T | None:
        """The work whose turn it is, which holds a connection until `finish`."""
        names = sorted(self._queues, key=self._held.__getitem__) if self.free else []
        for name in names:
            requests = self._queues[name]
            party = next((each for each in requests if not self._held[each]), None)
            party = party or min(requests, key=self._held.__getitem__)
            if self._may_start(party):
                # To the back of both lines, which settles ties in turn.
                self._queues[name] = self._queues.pop(name)
                queue = requests[party] = requests.pop(party)
                work = queue[0]
                self.withdraw(party, work)
                self._held.update((name, party))
                self.free -= 1
                return work
        return None

    def finish(self, party: Party) -> None:
        self._held -= Counter((party.name, party))
        self.free += 1

    def newest_of_greediest(self, newcomer: Party) -> T:
        """What to refuse when too much waits. On a tie the newcomer loses."""
        queues = self._queues
        name = max(queues, key=lambda n: (sum(map(len, queues[n].values())), n == newcomer.name))
        requests = queues[name]
        return requests[max(requests, key=lambda r: (len(requests[r]), r == newcomer))][-1]

    def _may_start(self, party: Party) -> bool:
        held = self._held[party.name]
        if party.is_background and held >= self._most_for_background:
            return False
        if self._held[party]:
            return self.free > self._kept_from_a_request
        return not held or self.free > self._kept_from_a_name
