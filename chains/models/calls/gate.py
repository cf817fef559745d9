"""A cap on concurrent model calls, with a bounded queue that is fair to each caller."""

from chains.errors import ConfigurationError, OverloadedError
from chains.notices import Notice
from chains.runtime.fair_queue import FairQueue


class CallGate(FairQueue):
    def __init__(self, max_calls: int, max_waiting: int, *, max_wait: float = 120.0) -> None:
        if max_calls < 1 or max_waiting < 0:
            raise ConfigurationError.of(
                "model.bad_gate", "Allow at least 1 model call at a time, and 0 or more waiting."
            )
        super().__init__(max_calls, max_waiting=max_waiting, max_wait=max_wait)

    def refusal(self) -> OverloadedError:
        busy = Notice(
            "model.overloaded", "Too many requests are waiting for the model. Try again shortly."
        )
        return OverloadedError(busy, retry_after=2.0)
