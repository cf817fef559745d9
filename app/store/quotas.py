"""How much one owner may store. Each kind of record has a share of its own."""

import math
from collections.abc import Iterable
from typing import Any, Literal

import sqlalchemy as sa
from pydantic_core import to_json

from app.store import tables
from chains.errors import QuotaError
from chains.notices import Notice

Kind = Literal["turns", "share", "pin", "feedback", "verified", "memory", "glossaries"]


class _Share:
    """A row counts as its `weight` and `overhead`, so small rows are bounded in number too."""

    def __init__(
        self, what: str, divisor: int, overhead: int, weight: sa.Column[int], *owned: Any
    ) -> None:
        self.what, self.divisor, self.overhead = what, divisor, overhead
        # Summed from an index each time, as a running total could drift from the rows.
        self.usage = sa.select(sa.func.count(), sa.func.sum(weight)).where(*owned)


_OWNER: Any = sa.bindparam("owner")
_turns, _links, _feedback = tables.turns.c, tables.links.c, tables.feedback.c
_verified, _memory, _terms = tables.verified.c, tables.memory.c, tables.glossaries.c
_SHARES: dict[Kind, _Share] = {
    "turns": _Share(
        Notice("store.your_turns", "conversations"), 1, 8192, _turns.size, _turns.owner == _OWNER
    ),
    "share": _Share(
        Notice("store.your_links", "shared links"),
        *(16, 4096, _links.weight, _links.owner == _OWNER, _links.kind == "share"),
    ),
    "pin": _Share(
        Notice("store.your_pins", "pins"),
        *(16, 4096, _links.weight, _links.owner == _OWNER, _links.kind == "pin"),
    ),
    "feedback": _Share(
        Notice("store.your_feedback", "conversations with feedback"),
        *(16, 1024, _feedback.weight, _feedback.owner == _OWNER),
    ),
    "verified": _Share(
        Notice("store.your_verified", "verified queries"),
        *(8, 1024, _verified.weight, _verified.curator_id == _OWNER),
    ),
    "memory": _Share(
        Notice("store.your_memory", "remembered translations"),
        *(4, 1024, _memory.weight, _memory.owner == _OWNER),
    ),
    "glossaries": _Share(
        Notice("store.your_glossaries", "glossaries"),
        *(8, 1024, _terms.weight, _terms.owner == _OWNER),
    ),
}


def weight_of(document: Any) -> int:
    """Its bytes as JSON, before compression."""
    try:
        return len(to_json(document, bytes_mode="base64", inf_nan_mode="strings", fallback=str))
    except ValueError:
        # Half a surrogate pair, which a column of text replaces.
        return len(ascii(document))


def admit(
    connection: sa.Connection,
    kind: Kind,
    owner: str,
    weights: Iterable[int],
    replaced: Iterable[int] = (),
) -> None:
    """Before rows of these weights are stored. A change that adds nothing is always admitted."""
    share = _SHARES[kind]
    added, freed = (sum(each + share.overhead for each in some) for some in (weights, replaced))
    quota = connection.get_execution_options().get("quota_bytes")
    if not quota or added <= freed:
        return
    count, weight = connection.execute(share.usage, {"owner": owner}).one()
    if count * share.overhead + int(weight or 0) + added - freed > quota // share.divisor:
        raise QuotaError.of(
            "store.over_quota",
            "Your {what} would take more than your quota of {megabytes:,} MB. Delete some, "
            "or ask the operator to raise ASKSERVE_QUOTA_BYTES.",
            what=share.what,
            megabytes=math.ceil(quota / share.divisor / 2**20),
        )
