"""The assistant's tools."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, SecretStr

from app.settings.values import NO_SECRET, HttpAddress, Key, Names, Seconds, Section, written_as
from chains.text.characters import narrow

# It is written into a header, between brackets.
_Contact = Annotated[
    str,
    BeforeValidator(lambda text: narrow(str(text))),
    written_as(r"(?=.*(@|://))[ -'*-~]{1,200}", "an email or web address, in ASCII"),
]


class McpServerSettings(Section):
    """An `[mcp_servers.NAME]` table."""

    url: HttpAddress = ""
    headers: dict[str, SecretStr] = {}
    command: str = ""
    args: list[str] = []
    env: dict[str, SecretStr] = {}
    prefix: str = ""
    outside: bool = True
    private: bool = True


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
    contact: _Contact = ""
    open_meteo_api_key: Key = NO_SECRET
    weatherapi_key: Key = NO_SECRET
    tavily_api_key: Key = NO_SECRET
    mcp_servers: dict[str, McpServerSettings] = {}
