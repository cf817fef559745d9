"""The built-in tools, one to a file."""

from typing import Any

from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool

from chains.assistant.options import ToolOptions
from chains.assistant.tools.ask_database import ask_database_tool
from chains.assistant.tools.calculator import calculator_tool
from chains.assistant.tools.convert_units import convert_units_tool
from chains.assistant.tools.count_text import count_text_tool
from chains.assistant.tools.current_time import current_time_tool
from chains.assistant.tools.fetch_url import fetch_url_tool
from chains.assistant.tools.files import file_tools
from chains.assistant.tools.python import python_tool
from chains.assistant.tools.translate import translate_tool
from chains.assistant.tools.weather import weather_tool
from chains.assistant.tools.web_search import web_search_tool
from chains.assistant.tools.wikipedia import wikipedia_tool


def create_tools(
    options: ToolOptions = ToolOptions(),  # noqa: B008
    *,
    translator: Runnable[Any, Any] | None = None,
    sql_agent: Runnable[Any, Any] | None = None,
) -> list[BaseTool]:
    """The built-in tools that `options` and the given chains turn on."""
    tools = [
        calculator_tool(),
        current_time_tool(options.timezone),
        convert_units_tool(),
        count_text_tool(),
        weather_tool(options),
        wikipedia_tool(options.wikipedia_url),
        web_search_tool(options),
        python_tool(),
    ]
    if options.fetch_hosts:
        tools.append(fetch_url_tool(options.fetch_hosts))
    if options.files_root:
        tools += file_tools(options.files_root)
    if translator:
        tools.append(translate_tool(translator))
    if sql_agent:
        tools.append(ask_database_tool(sql_agent))
    return tools
