"""Every setting, one file a section. The only reader of the environment and askserve.toml."""

import difflib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from app.settings.access import AccessSection, KeySettings
from app.settings.databases import DatabaseSection, DatabaseSettings
from app.settings.model import ModelSection
from app.settings.reading import read_environment, read_file
from app.settings.roles import RoleSettings, ScopeSettings
from app.settings.service import ServiceSection, StoreSection, UploadSection
from app.settings.sign_in import OidcSettings, ProxySettings
from app.settings.standard import pass_to_libraries
from app.settings.tools import McpServerSettings, ToolSection
from app.settings.values import Section
from chains.errors import ConfigurationError
from chains.notices import Notice
from chains.notices.validation import problem_of

__all__ = ["DatabaseSettings", "KeySettings", "McpServerSettings", "Settings", "load_settings"]

PREFIX = "ASKSERVE_"
CONFIG_VARIABLE = f"{PREFIX}CONFIG"


class Settings(
    UploadSection,
    StoreSection,
    ToolSection,
    AccessSection,
    DatabaseSection,
    ModelSection,
    ServiceSection,
):
    """`max_rows` is ASKSERVE_MAX_ROWS in the environment. docs/configuration.md explains each."""

    version: Literal[1] = 1


_PROVIDERS_OWN = (
    "dashscope_",
    "qwen_",
    "deepseek_",
    "openai_",
    "mysql_",
    "tavily_api",
    "weatherapi_key",
    "open_meteo_api",
)
_ONLY_IN_FILE = (
    "version",
    "extra_body",
    "databases",
    "keys",
    "roles",
    "oidc",
    "proxy",
    "mcp_servers",
)
VARIABLES = {
    ("" if name.startswith(_PROVIDERS_OWN) else PREFIX) + name.upper(): name
    for name in Settings.model_fields
    if name not in _ONLY_IN_FILE
}


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Flags win, then the environment, then .env, then askserve.toml. None or "" is unset."""
    environment = read_environment()
    pass_to_libraries(environment)
    config = config or Path(environment.get(CONFIG_VARIABLE, "askserve.toml"))
    optional = config == Path("askserve.toml") and CONFIG_VARIABLE not in environment
    values = {} if optional and not config.exists() else read_file(config, environment)
    labels: dict[str, str] = {}
    for variable, value in environment.items():
        if name := VARIABLES.get(variable):
            values[name], labels[name] = value, variable
        elif variable.startswith(PREFIX) and variable != CONFIG_VARIABLE:
            raise ConfigurationError.of(
                "settings.unknown",
                "{name} is not a setting{hint}",
                name=variable,
                hint=_hint(variable, VARIABLES),
            )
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


def _describe(error: ValidationError, labels: Mapping[str, str], config: Path) -> str:
    """One line that names the setting as the user wrote it, and never shows its value."""
    faults = error.errors()
    fault = next((fault for fault in faults if fault["type"] == "extra_forbidden"), faults[0])
    problem = problem_of(fault)
    place = [str(part) for part in fault["loc"]]
    if not place:
        return problem
    label = labels.get(place[0]) or Notice(
        "settings.in_file", "{name} in {file}", name=".".join(place), file=config
    )
    if fault["type"] != "extra_forbidden":
        return Notice("settings.bad_value", "{name}: {problem}", name=label, problem=problem)
    sections: dict[str, type[Section]] = {
        "databases": DatabaseSettings,
        "keys": KeySettings,
        "roles": ScopeSettings if len(place) > 3 else RoleSettings,
        "oidc": OidcSettings,
        "proxy": ProxySettings,
        "mcp_servers": McpServerSettings,
    }
    known = sections.get(place[0], Settings).model_fields
    return Notice(
        "settings.unknown",
        "{name} is not a setting{hint}",
        name=label,
        hint=_hint(place[-1].lower(), known),
    )


def _hint(name: str, known: Mapping[str, object]) -> str:
    nearest = difflib.get_close_matches(name, known, n=1, cutoff=0.75)
    return (
        Notice("settings.did_you_mean", "; did you mean {name}?", name=nearest[0])
        if nearest
        else Notice("settings.see_docs", "; see docs/configuration.md")
    )
