"""The translator as a tool."""

from typing import Any

from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool

from chains.assistant.tools.common import chain_as_tool


def translate_tool(translator: Runnable[Any, Any]) -> BaseTool:
    description = "Translate a text into a language, keeping its format and placeholders."
    return chain_as_tool(translator, "translate", description)
