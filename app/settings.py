"""Every setting, and the only reader of the environment, .env and askserve.toml."""

import difflib
import io
import os
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote

from dotenv.parser import parse_stream
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    model_validator,
)

from chains.errors import ConfigurationError

PREFIX = "ASKSERVE_"
CONFIG_VARIABLE = f"{PREFIX}CONFIG"
_SQLITE = "sqlite:///"
_TOOL_FILE = re.compile(r"[^\s,，][^,，]*\.py(?=:)")


def _split_on_commas(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in re.split("[,，]", value) if item.strip()]
    return value


def _plain(value: object) -> object:
    """Full-width digits and capitals read as their plain forms."""
    return unicodedata.normalize("NFKC", value).lower() if isinstance(value, str) else value


def _written_as(pattern: str, advice: str) -> AfterValidator:
    def check(text: str) -> str:
        if text and not re.fullmatch(pattern, text, re.IGNORECASE):
            raise ValueError(f"write {advice}")
        return text

    return AfterValidator(check)


def _split_keys(value: object) -> object:
    if isinstance(value, str) and value and not _split_on_commas(value):
        raise ValueError("it is set, but holds no key")
    return _split_on_commas(value)


def _check_key(key: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]*", key.get_secret_value()):
        raise ValueError("a key holds only ASCII letters, digits and punctuation, with no spaces")
    return key


Names = Annotated[list[str], BeforeValidator(_split_on_commas)]
Key = Annotated[SecretStr, AfterValidator(_check_key)]
HttpAddress = Annotated[str, _written_as(r"https?://\S+", "an address as http://HOST/PATH")]
Count = Annotated[int, Field(ge=0), BeforeValidator(_plain)]
Size = Annotated[int, Field(ge=1), BeforeValidator(_plain)]
Port = Annotated[int, Field(ge=1, le=65535), BeforeValidator(_plain)]
Seconds = Annotated[float, Field(gt=0, le=86_400), BeforeValidator(_plain)]
Rate = Annotated[str, _written_as(r"[1-9]\d* ?/ ?(second|minute|hour|day)", "a rate as 60/minute")]
UrlPath = Annotated[str, _written_as(r"(/[\w.-]+)+", "a path as /name")]
Origin = Annotated[str, _written_as(r"\*|https?://[^/\s]+", "an origin as https://HOST")]
DatabaseName = Annotated[str, _written_as(r"[\w.-]+", "a name of letters, digits, _, . and -")]
Provider = Annotated[
    Literal["", "dashscope", "deepseek", "openai", "compatible"], BeforeValidator(_plain)
]
NO_SECRET = SecretStr("")


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class DatabaseSettings(_Section):
    """A `[databases.NAME]` table."""

    url: Annotated[SecretStr, Field(min_length=1)]
    tables: Names | None = None
    hidden_columns: Names = []
    schemas: Names = []
    functions: Names = []
    knowledge: Path | None = None


class KeySettings(_Section):
    """A `[keys.NAME]` table."""

    key: Annotated[Key, Field(min_length=1)]
    databases: Names | None = None
    routes: list[Annotated[UrlPath, Field(min_length=1)]] | None = None
    rate_limit: Rate = ""


class McpServerSettings(_Section):
    """An `[mcp_servers.NAME]` table."""

    url: HttpAddress = ""
    headers: dict[str, SecretStr] = {}
    command: str = ""
    args: list[str] = []
    env: dict[str, SecretStr] = {}
    prefix: str = ""


class Settings(_Section):
    """`max_rows` is ASKSERVE_MAX_ROWS in the environment. docs/configuration.md explains each."""

    version: Literal[1] = 1

    host: str = "127.0.0.1"
    port: Port = 8000
    workers: Size = 1
    root_path: UrlPath = ""
    shutdown_timeout: Size = 30
    log_format: Annotated[Literal["text", "json"], BeforeValidator(_plain)] = "text"
    log_level: Annotated[Literal["info", "warning", "error"], BeforeValidator(_plain)] = "info"

    model: str = ""
    base_url: HttpAddress = ""
    model_key: Key = NO_SECRET
    provider: Provider = ""
    temperature: Annotated[float, Field(ge=0, le=2), BeforeValidator(_plain)] = 0.1
    max_tokens: Size | None = None
    tool_calling: bool = True
    thinking: bool = False
    model_timeout: Seconds = 120
    model_stall_timeout: Seconds = 60
    context_tokens: Size | None = None
    extra_body: dict[str, Any] = {}
    model_retries: Count = 2
    fallback_model: str = ""
    fallback_base_url: HttpAddress = ""
    fallback_model_key: Key = NO_SECRET
    max_model_calls: Size = 512
    max_waiting_calls: Count = 1024

    dashscope_api_key: Key = NO_SECRET
    dashscope_compatible_base_url: HttpAddress = ""
    qwen_api_key: Key = NO_SECRET
    qwen_base_url: HttpAddress = ""
    deepseek_api_key: Key = NO_SECRET
    openai_api_key: Key = NO_SECRET
    openai_base_url: HttpAddress = ""

    database_url: SecretStr = NO_SECRET
    knowledge: Path | None = None
    mysql_host: str = ""
    mysql_port: Port = 3306
    mysql_user: str = ""
    mysql_password: SecretStr = NO_SECRET
    mysql_database: str = ""
    databases: dict[DatabaseName, DatabaseSettings] = {}
    max_rows: Size = 1000
    query_timeout: Seconds = 30
    max_cell_bytes: Size | None = None
    max_result_bytes: Size | None = None
    pool_size: Size | None = None
    schema_budget: Size | None = None
    share_values: bool = True

    api_keys: Annotated[
        list[Annotated[Key, Field(min_length=1)]], BeforeValidator(_split_keys)
    ] = []
    keys: dict[str, KeySettings] = {}
    allow_anonymous: bool = False
    cors_origins: Annotated[list[Origin], BeforeValidator(_split_on_commas)] = []
    rate_limit: Rate = ""
    redis_url: SecretStr = NO_SECRET
    max_body_bytes: Size = 2 * 1024 * 1024
    max_batch_items: Size = 256
    batch_concurrency: Size = 16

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

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        keys = [*self.api_keys, *(entry.key for entry in self.keys.values())]
        if len(set(keys)) < len(keys):
            raise ValueError("the same key is set twice in ASKSERVE_API_KEYS and [keys.NAME]")
        return self

    @property
    def has_keys(self) -> bool:
        return bool(self.api_keys or self.keys)


_PROVIDERS_OWN = (
    "dashscope_",
    "qwen_",
    "deepseek_",
    "openai_",
    "mysql_",
    "tavily_api",
    "weatherapi_key",
)
_ONLY_IN_FILE = ("version", "extra_body", "databases", "keys", "mcp_servers")
VARIABLES = {
    ("" if name.startswith(_PROVIDERS_OWN) else PREFIX) + name.upper(): name
    for name in Settings.model_fields
    if name not in _ONLY_IN_FILE
}


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Flags win, then the environment, then .env, then askserve.toml. None or "" is unset."""
    environment = _read_environment()
    config = config or Path(environment.get(CONFIG_VARIABLE, "askserve.toml"))
    optional = config == Path("askserve.toml") and CONFIG_VARIABLE not in environment
    values = {} if optional and not config.exists() else _read_file(config, environment)
    labels: dict[str, str] = {}
    for variable, value in environment.items():
        if name := VARIABLES.get(variable):
            values[name], labels[name] = value, variable
        elif variable.startswith(PREFIX) and variable != CONFIG_VARIABLE:
            raise ConfigurationError(f"{variable} is not a setting{_hint(variable, VARIABLES)}")
    for name, value in flags.items():
        if value not in (None, ""):
            values[name], labels[name] = value, f"--{name.replace('_', '-')}"
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise ConfigurationError(_describe(error, labels, config)) from None


def pass_to_workers(config: Path | None, metrics_folder: str, **values: str | None) -> None:
    """Worker processes load their own settings, so flags reach them as variables."""
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics_folder
    os.environ.update({PREFIX + name.upper(): value for name, value in values.items() if value})
    if config:
        os.environ[CONFIG_VARIABLE] = str(config)


def shared_metrics_folder() -> str | None:
    return os.environ.get("PROMETHEUS_MULTIPROC_DIR")


def _read_environment() -> dict[str, str]:
    pairs = [*_read_dotenv(Path(".env")), *os.environ.items()]
    return {name.upper(): value.strip() for name, value in pairs if value.strip()}


def _read_dotenv(path: Path) -> Iterator[tuple[str, str]]:
    """A line that cannot be read is an error: skipping it might drop the keys."""
    if not path.is_file():
        return
    for line in parse_stream(io.StringIO(_read_text(path))):
        if line.error or (line.key and line.value is None):
            text = line.original.string
            number = line.original.line + text.count("\n", 0, len(text) - len(text.lstrip()))
            raise ConfigurationError(f"{path}, line {number}: write NAME=value")
        if line.key and line.value:
            yield line.key, line.value


def _read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise ConfigurationError(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise ConfigurationError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def _read_file(path: Path, environment: Mapping[str, str]) -> dict[str, Any]:
    try:
        document = tomllib.loads(_read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise ConfigurationError(f"{path} is not valid TOML: {error}") from None

    def variable(reference: re.Match[str]) -> str:
        if (value := environment.get(reference[1].upper())) is None:
            raise ConfigurationError(f"{path} uses {reference[0]}, which is not set")
        return value

    def resolve(name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: resolve(key, item) for key, item in value.items()}
        if isinstance(value, list):
            return [resolve(name, item) for item in value]
        if not isinstance(value, str):
            return value
        value = re.sub(r"\$\{(\w+)\}", variable, value)
        if name == "url" and value.startswith(_SQLITE):
            file = Path(value.removeprefix(_SQLITE)).expanduser()
            return _SQLITE + (quote(path.parent.as_posix()) / file).as_posix()
        if name == "tools":
            return _TOOL_FILE.sub(lambda file: str(path.parent / Path(file[0]).expanduser()), value)
        is_path = name in ("knowledge", "files_root") and value
        return path.parent / Path(value).expanduser() if is_path else value

    return {name: resolve(name, value) for name, value in document.items()}


def _describe(error: ValidationError, labels: Mapping[str, str], config: Path) -> str:
    """One line that names the setting as the user wrote it, and never shows its value."""
    faults = error.errors()
    fault = next((fault for fault in faults if fault["type"] == "extra_forbidden"), faults[0])
    problem = fault["msg"].removeprefix("Value error, ")
    place = [str(part) for part in fault["loc"]]
    if not place:
        return problem
    label = labels.get(place[0]) or f"{'.'.join(place)} in {config}"
    if fault["type"] != "extra_forbidden":
        return f"{label}: {problem}"
    sections: dict[str, type[_Section]] = {
        "databases": DatabaseSettings,
        "keys": KeySettings,
        "mcp_servers": McpServerSettings,
    }
    known = sections.get(place[0], Settings).model_fields
    return f"{label} is not a setting{_hint(place[-1].lower(), known)}"


def _hint(name: str, known: Mapping[str, object]) -> str:
    nearest = difflib.get_close_matches(name, known, n=1, cutoff=0.75)
    return f"; did you mean {nearest[0]}?" if nearest else "; see docs/configuration.md"
