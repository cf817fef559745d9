"""The tool-using assistant, its built-in tools, and the ways to add more."""

from chains.assistant.chain import create_assistant
from chains.assistant.mcp_tools import load_mcp_tools
from chains.assistant.options import AssistantLimits, McpServer, ToolOptions
from chains.assistant.plugins import check_tools, load_tools
from chains.assistant.tool_runner import ToolRunner, create_tool_runner
from chains.assistant.tools import create_tools

__all__ = [
    "AssistantLimits",
    "McpServer",
    "ToolOptions",
    "ToolRunner",
    "check_tools",
    "create_assistant",
    "create_tool_runner",
    "create_tools",
    "load_mcp_tools",
    "load_tools",
]
