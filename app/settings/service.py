"""Where the service listens, and how it logs."""

from typing import Annotated, Literal

from pydantic import (
    BeforeValidator,
)

from app.settings.values import Port, Seconds, Section, Size, UrlPath, as_plain

CLIENT_TIMEOUT = 60


class ServiceSection(Section):
    host: str = "127.0.0.1"
    port: Port = 8000
    workers: Size = 1
    root_path: UrlPath = ""
    shutdown_timeout: Size = 30
    client_timeout: Seconds = CLIENT_TIMEOUT
    log_format: Annotated[Literal["text", "json"], BeforeValidator(as_plain)] = "text"
    log_level: Annotated[Literal["info", "warning", "error"], BeforeValidator(as_plain)] = "info"
