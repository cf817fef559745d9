"""Where the service listens, how it logs, and what it stores for how long."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, SecretStr

from app.settings.values import NO_SECRET, Count, Port, Seconds, Section, Size, UrlPath, as_plain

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


class StoreSection(Section):
    store_url: SecretStr = NO_SECRET
    retention_days: Count = 0
    quota_bytes: Count = 2 * 2**30
    audit_retention_days: Count = 0
    audit_required: bool = False


class UploadSection(Section):
    max_uploads: Count = 20
    max_upload_bytes: Size = 100 * 2**20
    upload_memory_bytes: Annotated[Size, Field(ge=2**29)] = 4 * 2**30
    upload_hours: Annotated[float, Field(gt=0, le=87_600), BeforeValidator(as_plain)] = 7 * 24
