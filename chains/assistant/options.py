"""What an operator sets for the assistant and its tools."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from chains.errors import ConfigurationError

TOOL_TIMEOUT = 30.0


@dataclass(frozen=True, kw_only=True)
class AssistantLimits:
    """The budget of one question. The last model call is offered no tools, so it answers."""

    max_model_calls: int = 8
    max_tool_calls: int = 32
    max_result_characters: int = 20_000
    tool_timeout: float = TOOL_TIMEOUT

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not value > 0:
                raise ConfigurationError.of(
                    "assistant.option_not_positive",
                    "The assistant's {name} must be above 0, not {value}.",
                    name=name,
                    value=value,
                )


@dataclass(frozen=True, kw_only=True)
class ToolOptions:
    """The file tools are off without `files_root`, and `fetch_url` without `fetch_hosts`."""

    files_root: Path | None = None
    fetch_hosts: tuple[str, ...] = ()
    timezone: str = ""
    weatherapi_key: str = field(default="", repr=False)
    tavily_key: str = field(default="", repr=False)
    open_meteo_url: str = "https://api.open-meteo.com/v1"
    geocoding_url: str = "https://geocoding-api.open-meteo.com/v1"
    weatherapi_url: str = "https://api.weatherapi.com/v1"
    wikipedia_url: str = "https://{language}.wikipedia.org"
    tavily_url: str = "https://api.tavily.com"
    open_meteo_key: str = field(default="", repr=False)
    contact: str = ""


@dataclass(frozen=True, kw_only=True)
class McpServer:
    """An MCP server at a `url` or started by a `command`. `prefix` begins its tools' names.

    `outside` says that it should not be sent the caller's data, and `private` that what it
    returns should not leave. The operator says so: a server's own hints are not trusted.
    """

    name: str
    url: str = field(default="", repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    command: str = ""
    args: tuple[str, ...] = field(default=(), repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    prefix: str = ""
    outside: bool = True
    private: bool = True

    def __post_init__(self) -> None:
        if bool(self.url) == bool(self.command):
            raise ConfigurationError.of(
                "assistant.mcp_url_or_command",
                "The MCP server '{name}' needs either a url or a command, not both.",
                name=self.name,
            )
