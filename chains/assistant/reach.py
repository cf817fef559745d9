"""What a tool says of itself in `metadata`: where its arguments go, and what its results hold."""

from langchain_core.tools import BaseTool


def is_outside(tool: BaseTool) -> bool:
    """Whether its arguments may reach someone who should not see the caller's data."""
    return (tool.metadata or {}).get("outside") is not False


def is_private(tool: BaseTool) -> bool:
    """Whether its results and errors may hold data that should not leave."""
    return (tool.metadata or {}).get("private") is not False


def is_read_only(tool: BaseTool) -> bool:
    """Whether it is known to change nothing but the service's own records."""
    return (tool.metadata or {}).get("read_only") is True


def is_ask_database(tool: BaseTool) -> bool:
    return "shares_values" in (tool.metadata or {})


def keeps_values(tool: BaseTool) -> bool:
    """Whether it returns rows that no model may see."""
    return (tool.metadata or {}).get("shares_values") is False


def masks_personal_data(tool: BaseTool) -> bool:
    return bool((tool.metadata or {}).get("masks_personal_data"))


def source_of(tool: BaseTool) -> str:
    """Data may go back to its source: an MCP server, a declared tool, or the undeclared ones."""
    metadata = tool.metadata or {}
    if server := metadata.get("mcp_server"):
        return f"server {server}"
    return f"tool {tool.name}" if "outside" in metadata else "undeclared tools"
