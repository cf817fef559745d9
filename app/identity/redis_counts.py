"""The counts of rates and budgets in Redis: a hash for each account, as in `app.store.counts`."""

import logging
from collections import Counter
from collections.abc import Sequence

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from app.store.counts import Charge, Held
from app.store.tables import now
from chains.errors import ConfigurationError, UnavailableError

SECONDS = 2
# A key outlasts its counts by a minute, since the clocks of replicas differ.
_POST = """
local now, amount, ends, ceiling = tonumber(ARGV[1]), ARGV[2], ARGV[3], tonumber(ARGV[4])
local fields, held, total = redis.call('HGETALL', KEYS[1]), {}, 0
for i = 1, #fields, 2 do
  if tonumber(fields[i]) > now then
    held[#held + 1] = {fields[i], fields[i + 1]}
    total = total + fields[i + 1]
  else
    redis.call('HDEL', KEYS[1], fields[i])
  end
end
if amount ~= '0' and tonumber(ends) > now and (not ceiling or total <= ceiling) then
  redis.call('HINCRBY', KEYS[1], ends, amount)
  redis.call('PEXPIRE', KEYS[1], math.max(redis.call('PTTL', KEYS[1]), ends - now + 60000))
end
return held
"""
logger = logging.getLogger("askserve")


class RedisCounts:
    def __init__(self, url: str) -> None:
        try:
            self._redis = Redis.from_url(
                url,
                socket_timeout=SECONDS,
                socket_connect_timeout=SECONDS,
                retry=Retry(NoBackoff(), 0),
            )
        except ValueError:
            raise ConfigurationError.of(
                "settings.redis_url", "ASKSERVE_REDIS_URL must look like redis://HOST:6379/0"
            ) from None

    def post(self, charges: Sequence[Charge]) -> list[Held]:
        pipeline = self._redis.pipeline(transaction=False)
        for each in charges:
            terms = now(), each.amount, each.ends, "" if each.ceiling is None else each.ceiling
            pipeline.eval(_POST, 1, f"askserve:counts:{each.account}", *terms)
        try:
            replies = pipeline.execute()
        except RedisError as error:
            logger.warning("Redis did not count: %s", type(error).__name__)
            raise UnavailableError(type(error).__name__) from None
        return [Counter({int(ends): int(amount) for ends, amount in held}) for held in replies]
