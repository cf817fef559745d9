"""Which model, databases and tools the settings name. Of rival settings, the first set wins."""

import re
from dataclasses import replace

from pydantic import SecretStr

from app.settings import DatabaseSettings, Settings
from chains.assistant import McpServer, ToolOptions
from chains.database import sample_database_url
from chains.database.files import locate
from chains.errors import ConfigurationError
from chains.models import ModelOptions
from chains.spreadsheets.given_choices import patched_choices

LOCAL = "local:"
# A laptop may take minutes to read a long prompt for the first time.
EMBEDDED_TIMEOUT = 600.0


def choose_model(settings: Settings) -> ModelOptions:
    options = ModelOptions(
        model=settings.model,
        base_url=settings.base_url,
        api_key=settings.model_key.get_secret_value(),
        temperature=settings.temperature,
        max_tokens=settings.max_tokens,
        timeout=settings.model_timeout,
        stall_timeout=settings.model_stall_timeout,
        tool_calling=settings.tool_calling,
        thinking=settings.thinking,
        retries=settings.model_retries,
        context_tokens=settings.context_tokens,
        extra_body=settings.extra_body,
    )
    if settings.base_url:
        if not (settings.model or settings.provider):
            raise ConfigurationError.of(
                "settings.model_unnamed",
                "ASKSERVE_BASE_URL is set: name its model in ASKSERVE_MODEL.",
            )
        return replace(options, provider=settings.provider or "compatible")
    if settings.model.lower().startswith(LOCAL):
        return _embedded(options, settings)
    if settings.provider and options.api_key:
        return replace(options, provider=settings.provider)
    for provider, key, base_url in (
        ("dashscope", settings.dashscope_api_key, settings.dashscope_compatible_base_url),
        ("dashscope", settings.qwen_api_key, settings.qwen_base_url),
        ("deepseek", settings.deepseek_api_key, ""),
        ("openai", settings.openai_api_key, settings.openai_base_url),
    ):
        if key and settings.provider in ("", provider):
            # OPENAI_BASE_URL is also how people reach Ollama, vLLM and the like.
            is_other = (
                provider == "openai" and base_url and not re.match(r"$|gpt-\d|o\d", options.model)
            )
            return replace(
                options,
                provider="compatible" if is_other else provider,
                api_key=key.get_secret_value(),
                base_url=base_url,
            )
    if settings.model or settings.provider or options.api_key:
        raise ConfigurationError.of(
            "settings.no_provider",
            "The model has no provider: set DASHSCOPE_API_KEY, DEEPSEEK_API_KEY or "
            "OPENAI_API_KEY, or ASKSERVE_BASE_URL with ASKSERVE_MODEL, or "
            "ASKSERVE_MODEL=local:HUB_ID_OR_PATH.",
        )
    return _embedded(options, settings)


def choose_fallback(settings: Settings, first: ModelOptions) -> ModelOptions | None:
    if not settings.fallback_model:
        if settings.fallback_base_url:
            raise ConfigurationError.of(
                "settings.fallback_unnamed",
                "ASKSERVE_FALLBACK_BASE_URL needs ASKSERVE_FALLBACK_MODEL.",
            )
        return None
    second = replace(first, model=settings.fallback_model, timeout=settings.model_timeout)
    key = settings.fallback_model_key.get_secret_value()
    if settings.fallback_base_url:
        # The first model's key and fields never go to another host.
        address = settings.fallback_base_url
        return replace(second, provider="compatible", base_url=address, api_key=key, extra_body={})
    if second.model.lower().startswith(LOCAL):
        return _embedded(second, settings)
    return replace(second, api_key=key or first.api_key)


def _embedded(options: ModelOptions, settings: Settings) -> ModelOptions:
    timeout = options.timeout if "model_timeout" in settings.model_fields_set else EMBEDDED_TIMEOUT
    name = options.model[len(LOCAL) :].strip()
    return replace(options, provider="local", model=name, timeout=timeout)


def choose_databases(settings: Settings) -> dict[str, DatabaseSettings]:
    """By name; the first is the default, and takes the `reading` that is under no database."""
    entries = _named_databases(settings)
    if not settings.reading:
        return entries
    name, entry = next(iter(entries.items()))
    reading = patched_choices(entry.reading, settings.reading)
    return {**entries, name: entry.model_copy(update={"reading": reading})}


def is_configured(name: str, settings: Settings) -> bool:
    """Whether the database in use under that name has a table in askserve.toml."""
    return _named_databases(settings)[name] is settings.databases.get(name)


def _named_databases(settings: Settings) -> dict[str, DatabaseSettings]:
    given = settings.database_url.get_secret_value()
    if given in settings.databases:
        return {given: settings.databases[given], **settings.databases}
    url = _as_url(given) if given else _mysql_url(settings)
    if not url and settings.databases:
        return settings.databases
    entry = DatabaseSettings(
        url=SecretStr(url or sample_database_url()), knowledge=settings.knowledge
    )
    return {"default" if url else "sample": entry}


def _as_url(url_or_file: str) -> str:
    place = locate(url_or_file)
    return place if isinstance(place, str) else place.title


def _mysql_url(settings: Settings) -> str:
    if not (settings.mysql_host or settings.mysql_user or settings.mysql_database):
        return ""
    for name in ("mysql_user", "mysql_database"):
        if not getattr(settings, name):
            raise ConfigurationError.of(
                "settings.mysql_incomplete",
                "{name} is not set, and the other MYSQL_* need it.",
                name=name.upper(),
            )
    from sqlalchemy import URL

    return URL.create(
        "mysql",
        settings.mysql_user,
        settings.mysql_password.get_secret_value() or None,
        settings.mysql_host or "127.0.0.1",
        settings.mysql_port,
        settings.mysql_database,
    ).render_as_string(hide_password=False)


def choose_tool_options(settings: Settings) -> ToolOptions:
    services = ("open_meteo", "geocoding", "weatherapi", "wikipedia", "tavily")
    urls = {f"{name}_url": getattr(settings, f"{name}_url") for name in services}
    return ToolOptions(
        files_root=settings.files_root,
        fetch_hosts=tuple(settings.fetch_hosts),
        timezone=settings.timezone,
        weatherapi_key=settings.weatherapi_key.get_secret_value(),
        open_meteo_key=settings.open_meteo_api_key.get_secret_value(),
        contact=settings.contact,
        tavily_key=settings.tavily_api_key.get_secret_value(),
        **{name: url for name, url in urls.items() if url},
    )


def choose_mcp_servers(settings: Settings) -> list[McpServer]:
    return [
        McpServer(
            name=name,
            url=entry.url,
            headers={key: value.get_secret_value() for key, value in entry.headers.items()},
            command=entry.command,
            args=tuple(entry.args),
            env={key: value.get_secret_value() for key, value in entry.env.items()},
            prefix=entry.prefix,
            outside=entry.outside,
            private=entry.private,
        )
        for name, entry in settings.mcp_servers.items()
    ]
