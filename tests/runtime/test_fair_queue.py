"""No caller can keep the others from a slot."""

import random
from collections import Counter

import pytest

from chains.caller import Caller, acting_as
from chains.runtime.fair_queue import FairQueue, Party, Ticket


class Watched(FairQueue):
    def __init__(self, slots, **options):
        super().__init__(slots, **{"keeps_room": True} | options)
        self.started = []

    def add(self, party, count):
        """How many of them start at once."""
        before = len(self.started)
        for _ in range(count):
            self.join(Ticket(party, self.started.append))
        return len(self.started) - before


@pytest.mark.parametrize(("size", "shares"), [(1, [1, 0, 0]), (2, [1, 0, 1]), (8, [5, 1, 1])])
def test_a_batch_leaves_room_for_its_callers_next_request_and_for_others(size, shares):
    queue = Watched(size)
    parties = Party("a", 1), Party("a", 2), Party("b", 1)
    assert [queue.add(party, 16) for party in parties] == shares


def test_waiting_callers_take_turns_however_much_each_has_sent():
    queue, order = Watched(1), ""
    for name, count in ("a", 5), ("b", 2), ("c", 2):
        queue.add(Party(name, 1), count)
    while queue.started:
        order += (ticket := queue.started.pop()).party.caller
        queue.finish(ticket)
    assert order == "abcabcaaa"


def test_a_freed_slot_goes_to_the_caller_who_holds_fewest():
    queue = Watched(4, keeps_room=False)
    assert (queue.add(Party("a", 1), 9), queue.add(Party("b", 1), 9)) == (4, 0)
    for _ in range(4):
        queue.finish(queue.started.pop(0))
    assert Counter(ticket.party.caller for ticket in queue.started) == {"a": 2, "b": 2}


def test_background_work_is_one_party_with_half_at_most():
    queue = Watched(8)
    for name in "abcdefgh":
        with acting_as(Caller(name=name)):
            queue.add(Party.current(internal=True), 3)
    assert queue.running == 4


def test_in_any_order_of_events_all_work_is_done_and_no_caller_holds_everything():
    chance = random.Random(5)
    for size in range(2, 12):
        queue, done = Watched(size), 0
        running = queue.started
        for step in range(1200):
            if step < 300:
                queue.add(Party(chance.choice("aaab"), chance.randrange(9)), 1)
            assert len(running) <= size
            assert size not in Counter(ticket.party.caller for ticket in running).values()
            if running and chance.random() < 0.6:
                queue.finish(running.pop(chance.randrange(len(running))))
                done += 1
        assert (done, queue.running, queue.waiting) == (300, 0, 0)
