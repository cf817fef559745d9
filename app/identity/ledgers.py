"""Where spent tokens are counted: in this process, or in Redis for every replica."""

import logging
import threading
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

from chains.errors import ConfigurationError, UnavailableError
from chains.notices import Notice

REDIS_TIMEOUT = 2
REDIS_THREADS = 8
# Outlasts the period by a little, since the clocks of replicas differ.
_GRACE_SECONDS = 60
_ADD = """
redis.call('INCRBY', KEYS[1], ARGV[1])
local before = tonumber(redis.call('GET', KEYS[1]))
if ARGV[3] == '' or before < tonumber(ARGV[3]) then redis.call('INCRBY', KEYS[1], ARGV[2]) end
redis.call('EXPIRE', KEYS[1], ARGV[4])
return before
"""
logger = logging.getLogger("askserve")


@dataclass(frozen=True)
class Account:
    """One caller in one period."""

    owner: str
    ends_at: int


class Ledger(Protocol):
    def add(self, account: Account, tokens: int, below: int | None = None) -> Future[int]:
        """Gives the count before. With `below`, adds only if that count is below it.

        It may be called on any thread or loop, and is done even if nobody waits for it.
        """


class MemoryLedger:
    def __init__(self) -> None:
        self._spent: Counter[Account] = Counter()
        self._lock = threading.Lock()

    def add(self, account: Account, tokens: int, below: int | None = None) -> Future[int]:
        with self._lock:
            if account not in self._spent:
                self._spent = _unexpired(self._spent)
            before = self._spent[account]
            self._spent[account] += tokens if below is None or before < below else 0
        done: Future[int] = Future()
        done.set_result(before)
        return done


class RedisLedger:
    """On threads, because a synchronous tool calls the model from another event loop."""

    def __init__(self, url: str) -> None:
        from redis import Redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        try:
            redis = Redis.from_url(
                url,
                socket_timeout=REDIS_TIMEOUT,
                socket_connect_timeout=REDIS_TIMEOUT,
                retry=Retry(NoBackoff(), 0),
            )
        except ValueError:
            raise ConfigurationError(
                Notice(
                    "settings.redis_url", "ASKSERVE_REDIS_URL must look like redis://HOST:6379/0"
                )
            ) from None
        self._script = redis.register_script(_ADD)
        self._threads = ThreadPoolExecutor(REDIS_THREADS, "askserve-budgets")
        self._owed: Counter[Account] = Counter()
        self._lock = threading.Lock()

    def add(self, account: Account, tokens: int, below: int | None = None) -> Future[int]:
        if below is None:
            # Already spent, so it stays owed until Redis has taken it.
            self._owe(account, tokens)
            tokens = 0
        give_up_at = time.monotonic() + REDIS_TIMEOUT
        return self._threads.submit(self._send, account, tokens, below, give_up_at)

    def _owe(self, account: Account, tokens: int) -> None:
        with self._lock:
            self._owed = _unexpired(self._owed)
            self._owed[account] += tokens

    def _send(self, account: Account, tokens: int, below: int | None, give_up_at: float) -> int:
        from redis import RedisError

        if time.monotonic() < give_up_at:
            with self._lock:
                owed = self._owed.pop(account, 0)
            key = f"askserve:tokens:{account.owner}:{account.ends_at}"
            seconds = max(int(account.ends_at - time.time()), 0) + _GRACE_SECONDS
            try:
                return int(self._script([key], [owed, tokens, below or "", seconds]))
            except RedisError as error:
                logger.warning("Redis did not count tokens: %s", type(error).__name__)
                self._owe(account, owed)
        raise UnavailableError(
            Notice(
                "access.budget_unchecked",
                "The token budget cannot be checked because Redis does not answer.",
            ),
            code="budget_unavailable",
            retry_after=1,
        )


def _unexpired(counts: Counter[Account]) -> Counter[Account]:
    now = time.time()
    return Counter({account: n for account, n in counts.items() if account.ends_at > now})
