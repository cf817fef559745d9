"""Keeps loaded libraries from the garbage collector, whose full passes hold the event loop."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_modules_spared = 0


@contextmanager
def freezing_what_loads() -> Iterator[None]:
    """What loads here lives as long as the process, and so does what loads on first use later."""
    gc.disable()
    try:
        yield
    finally:
        _spare()
        gc.enable()
        if _after_a_pass not in gc.callbacks:
            gc.callbacks.append(_after_a_pass)


def _after_a_pass(phase: str, details: dict[str, int]) -> None:
    """Just then there is no garbage to keep by mistake, and libraries load only so often."""
    if phase == "stop" and details["generation"] == 2 and len(sys.modules) > _modules_spared:
        _spare()


def _spare() -> None:
    global _modules_spared
    _modules_spared = len(sys.modules)
    gc.freeze()
