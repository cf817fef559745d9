"""A user's module, with a tool made in each way."""

import asyncio
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated

from langchain_core.runnables import RunnableLambda
from langchain_core.tools import (
    BaseTool,
    InjectedToolArg,
    StructuredTool,
    Tool,
    ToolException,
    tool,
)
from pydantic import BaseModel
from typing_extensions import TypedDict


class Address(BaseModel):
    city: str
    floor: int | None = None


@tool
def ship(
    to: Address, note: str | None = None, user: Annotated[str, InjectedToolArg] = "me"
) -> dict:
    """Ship a parcel."""
    if to.city == "Atlantis":
        raise ToolException("We do not ship there.")
    return {"city": to.city, "by": user, "on": date(2026, 1, 2), "fee": Decimal("1.10")}


@tool
async def crash(text: str) -> str:
    """Fail with a private message."""
    raise RuntimeError(text[::-1])


@tool
async def wait(marker: str) -> None:
    """Write to a file when the wait starts and stops."""
    await asyncio.to_thread(Path(marker).write_text, "started")
    try:
        await asyncio.sleep(600)
    finally:
        Path(marker).write_text("stopped")  # noqa: ASYNC240


async def _add(a: int, b: int = 1) -> int:
    return a + b


class Repeat(BaseTool):
    name: str = "repeat"
    description: str = "Repeat a word."

    def _run(self, word: str, times: int = 2) -> str:
        return word * times


class Person(TypedDict):
    name: str


def _greet(person: Person) -> str:
    return f"Hello, {person['name']}"


shout = Tool(name="shout", func=lambda text: text.upper(), description="Upper-case a text.")
add = StructuredTool.from_function(coroutine=_add, name="add", description="Add two numbers.")
greet = RunnableLambda(_greet).as_tool(name="greet", description="Greet a person.")
ALL = [ship, crash, wait, shout, add, Repeat, greet]
