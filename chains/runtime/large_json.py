"""Handles a large JSON value a slice at a time, so that the event loop serves others between."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Any

# A slice of this many values takes a few milliseconds, even in pure Python.
SLICE = 10_000
_CHARACTERS_OF_A_VALUE = 50
_CHARACTERS_AT_ONCE = 1 << 20
_ITEMS_COUNTED = 16
_LEVELS_COUNTED = 12


class Sealed:
    """Is written as its value, but hides it from code that would copy or compare every cell."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __deepcopy__(self, _: object) -> "Sealed":
        return self


def weight(value: Any, levels: int = _LEVELS_COUNTED) -> int:
    """About how many values it holds. A long list is judged by a sample."""
    if isinstance(value, str):
        return 1 + len(value) // _CHARACTERS_OF_A_VALUE
    if isinstance(value, Sealed):
        return weight(value.value, levels)
    items = list(value.values()) if isinstance(value, dict) else value
    if not (isinstance(items, list) and items and levels):
        return 1
    sample = items[:: 1 + len(items) // _ITEMS_COUNTED]
    return sum(weight(item, levels - 1) for item in sample) * len(items) // len(sample)


def is_large(value: Any) -> bool:
    return weight(value) > SLICE


async def slices(items: list[Any]) -> AsyncIterator[list[Any]]:
    step = max(1, len(items) * SLICE // weight(items))
    for start in range(0, len(items), step):
        await asyncio.sleep(0)
        yield items[start : start + step]


async def encode(value: Any, dumps: Callable[[Any], bytes]) -> bytes:
    """The same as `dumps(value)`, which must write compact JSON."""
    if not is_large(value):
        return dumps(value)
    return b"".join([piece async for piece in pieces_of(value, dumps)])


async def pieces_of(value: Any, dumps: Callable[[Any], bytes]) -> AsyncIterator[bytes]:
    value = value.value if isinstance(value, Sealed) else value
    if isinstance(value, str) and len(value) > _CHARACTERS_AT_ONCE:
        yield b'"'
        for start in range(0, len(value), _CHARACTERS_AT_ONCE):
            await asyncio.sleep(0)
            yield dumps(value[start : start + _CHARACTERS_AT_ONCE])[1:-1]
        yield b'"'
    elif not (isinstance(value, dict | list) and is_large(value)):
        yield dumps(value)
    elif isinstance(value, dict):
        for number, (key, item) in enumerate(list(value.items())):
            if number % 1000 == 0:
                await asyncio.sleep(0)
            yield (b"," if number else b"{") + dumps({key: 0})[1:-2]
            async for piece in pieces_of(item, dumps):
                yield piece
        yield b"}"
    else:
        before = b"["
        async for part in slices(value):
            yield before
            before = b","
            if len(part) > 1:
                yield dumps(part)[1:-1]
            else:
                async for piece in pieces_of(part[0], dumps):
                    yield piece
        yield b"]"
