"""What the built-in tools share."""

import inspect
import re
import warnings
from collections.abc import Callable
from typing import Annotated, Any

from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool, StructuredTool
from pydantic import StringConstraints

from chains.runtime.base import Chain
from chains.runtime.blocking import wait_for
from chains.runtime.lanes import compute
from chains.runtime.schemas import Request
from chains.text.characters import HAN, HANGUL, KANA

# A chain has deadlines of its own for each model call and query.
CHAIN_TIMEOUT = 600.0

Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]

_LANGUAGE_OF_SCRIPT = {
    KANA: "ja",
    HANGUL: "ko",
    HAN: "zh",
    "ґєії": "uk",
    "\u0400-\u04ff": "ru",
    "پچژگکی": "fa",
    "\u0600-\u06ff": "ar",
    "\u05d0-\u05ea": "he",
    "\u0391-\u03ce": "el",
    "\u0900-\u097f": "hi",
    "\u0e00-\u0e7f": "th",
}


def language_of(text: str) -> str:
    """The language that the script suggests. Latin letters are taken for English."""
    for script, language in _LANGUAGE_OF_SCRIPT.items():
        if re.search(f"[{script}]{{{2 if language == 'el' else 1}}}", text):
            return language
    return "en"


def make_tool(
    name: str,
    arguments: type[Request],
    function: Callable[..., Any],
    *,
    outside: bool,
    private: bool = False,
    waits: bool = False,
) -> BaseTool:
    """A tool that works sync and async. The docstring of `arguments` is what a model reads.

    `outside` and `private` are those of `chains.assistant.reach`.
    `waits` marks a synchronous function that blocks, as on a disk, rather than computes.
    """
    is_async = inspect.iscoroutinefunction(function)

    def run(*text: str, **values: Any) -> Any:
        # LangChain hands a bare string on as it is, without the other arguments' defaults.
        values |= zip(arguments.model_fields, text, strict=False)
        return function(**dict(arguments(**values)))

    async def run_async(*text: str, **values: Any) -> Any:
        if is_async:
            return await run(*text, **values)
        size = sum(len(each) for each in (*text, *values.values()) if isinstance(each, str))
        return await compute(lambda: run(*text, **values), characters=size)

    return StructuredTool(
        name=name,
        description=" ".join((arguments.__doc__ or "").split()),
        args_schema=arguments,
        func=(lambda *text, **values: wait_for(run(*text, **values))) if is_async else run,
        coroutine=None if waits else run_async,
        metadata={
            "outside": outside,
            "private": private,
            "read_only": True,
            "returns": inspect.signature(function).return_annotation,
        },
    )


def chain_as_tool(
    chain: Runnable[Any, Any],
    name: str,
    description: str,
    arguments: type[Request] | None = None,
    **metadata: Any,
) -> BaseTool:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*beta")
        tool = chain.as_tool(arguments, name=name, description=description)
    returns = chain.output_type if isinstance(chain, Chain) else None
    tool.metadata = {"timeout": CHAIN_TIMEOUT, "read_only": True, "returns": returns, **metadata}
    return tool


def cut(text: str, limit: int) -> str:
    """At most `limit` characters of the text, followed by a note if there were more."""
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n[Cut: only the first {limit} characters are shown.]"
