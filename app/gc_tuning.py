"""Keeps loaded libraries from the garbage collector, whose full passes hold the event loop."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_modules_frozen = 0


@contextmanager
def freezing_what_loads() -> Iterator[None]:
    """What loads here lives as long as the process, and so does what loads on first use later."""
    gc.disable()
    try:
        yield
    finally:
        _freeze()
        gc.enable()
        if _after_a_pass not in gc.callbacks:
            gc.callbacks.append(_after_a_pass)


def _after_a_pass(phase: str, details: dict[str, int]) -> None:
    """After a full pass no garbage can be frozen by mistake. Freeze only if more has loaded."""
    if phase == "stop" and details["generation"] == 2 and len(sys.modules) > _modules_frozen:
        _freeze()


def _freeze() -> None:
    global _modules_frozen
    _modules_frozen = len(sys.modules)
    gc.freeze()
