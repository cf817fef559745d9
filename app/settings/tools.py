"""The assistant's tools."""

from pathlib import Path

from pydantic import (
    SecretStr,
)

from app.settings.values import NO_SECRET, HttpAddress, Key, Names, Seconds, Section


class McpServerSettings(Section):
    """An `[mcp_servers.NAME]` table."""

    url: HttpAddress = ""
    headers: dict[str, SecretStr] = {}
    command: str = ""
    args: list[str] = []
    env: dict[str, SecretStr] = {}
    prefix: str = ""


class ToolSection(Section):
    tools: Names = []
    files_root: Path | None = None
    fetch_hosts: Names = []
    tool_timeout: Seconds = 30
    timezone: str = ""
    open_meteo_url: HttpAddress = ""
    geocoding_url: HttpAddress = ""
    weatherapi_url: HttpAddress = ""
    wikipedia_url: HttpAddress = ""
    tavily_url: HttpAddress = ""
    weatherapi_key: Key = NO_SECRET
    tavily_api_key: Key = NO_SECRET
    mcp_servers: dict[str, McpServerSettings] = {}
