"""Runs Python in Monty: an interpreter in its own process that can reach nothing outside."""

import ast
import re
import textwrap

from pydantic import Field

from chains.assistant.tools.common import cut
from chains.errors import ToolError
from chains.notices import Notice
from chains.runtime.fair_queue import FairQueue
from chains.runtime.schemas import Request

SECONDS = 5
MAX_MEMORY = 128 << 20
MAX_OUTPUT = 100_000

_FENCED = re.compile(r"\s*```\w*[ \t]*\n(.*)```\s*", re.DOTALL)
_processes = FairQueue(4)


class Arguments(Request):
    """Run a short Python program and get what it prints. It has basic standard modules such as
    math, json, re and datetime, but no packages, files or network."""

    code: str = Field(min_length=1, max_length=100_000)


async def run_python(code: str) -> str:
    """What the program printed, then the value of its last expression, as a prompt shows it."""
    from pydantic_monty import (
        AsyncMonty,
        CollectString,
        MontyError,
        MontyRuntimeError,
        MontySyntaxError,
        ResourceLimits,
    )

    limits = ResourceLimits(
        max_feed_duration_secs=SECONDS, max_total_sleep_secs=SECONDS, max_memory=MAX_MEMORY
    )
    printed = CollectString(max_bytes=MAX_OUTPUT * 10)
    try:
        async with (
            _processes.slot(),
            AsyncMonty(max_processes=1) as pool,
            pool.checkout(limits=limits) as session,
        ):
            await session.feed_run(_unwrap(code), print_callback=printed)
    except MontyError as error:
        fault: str = Notice("tools.program_stopped", "The program was stopped at its limits.")
        if isinstance(error, MontyRuntimeError | MontySyntaxError):
            fault = error.display()[-2000:]
        before = (
            Notice(
                "tools.printed_before",
                "\nPrinted before that:\n{output}",
                output=cut(printed.output, 2000),
            )
            if printed.output
            else ""
        )
        raise ToolError.of(
            "tools.program_failed", "{fault}{printed}", fault=fault, printed=before
        ) from None
    return cut(printed.output.rstrip("\n"), MAX_OUTPUT)


def _unwrap(code: str) -> str:
    code = code.removeprefix("\ufeff").replace("\r\n", "\n")
    fenced = _FENCED.fullmatch(code)
    return _show_last_value(textwrap.dedent(fenced[1] if fenced else code))


def _show_last_value(code: str) -> str:
    """Print it inside the sandbox: turning a huge value into text here would stall the server."""
    try:
        last = ast.parse(code).body[-1]
    except (SyntaxError, ValueError, IndexError, RecursionError, MemoryError):
        return code
    if not isinstance(last, ast.Expr):
        return code
    lines = code.encode().splitlines(keepends=True)
    start = sum(map(len, lines[: last.lineno - 1])) + last.col_offset
    head, tail = code.encode()[:start].decode(), code.encode()[start:].decode()
    return f"{head}_ = {tail}\nif _ is not None: print(_)"
