"""Bounds what callers hold at once, so that no one of them can take it all."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from chains.caller import current_caller
from chains.errors import OverloadedError


class Shares:
    def __init__(self, refusal: str, *, each: int, total: int, retry_after: float) -> None:
        self._refusal, self._retry_after = refusal, retry_after
        self._each, self._total = each, total
        self._held: Counter[str] = Counter()

    @contextmanager
    def holding(self, amount: int = 1) -> Iterator[None]:
        caller = current_caller().id
        if self._held[caller] + amount > self._each or self._held.total() + amount > self._total:
            raise OverloadedError(self._refusal, retry_after=self._retry_after)
        self._held[caller] += amount
        try:
            yield
        finally:
            self._held -= Counter({caller: amount})
