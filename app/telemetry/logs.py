"""Log lines: each carries its request's id, and none a secret."""

import json
import logging
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING
from urllib.parse import unquote

from pydantic import BaseModel, SecretStr

from app.settings import Settings
from chains.caller import current_caller

if TYPE_CHECKING:
    from chains.database import QueryEvent

# Hiding every "a" would ruin a line, and its gaps would give the secret away.
SHORTEST_HIDDEN_SECRET = 4
_audit = logging.getLogger("askserve.audit")


class LineFormatter(logging.Formatter):
    """Writes a record's `fields` as JSON, so that a caller's text cannot forge a line."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._as_json = settings.log_format == "json"
        secrets = {text for text in _secrets_in(settings) if len(text) >= SHORTEST_HIDDEN_SECRET}
        self._secrets = sorted(secrets, key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        request_id = current_caller().request_id or "-"
        message = self._hide(record.getMessage())
        trace = self._hide(self.formatException(record.exc_info)) if record.exc_info else ""
        fields = {
            name: self._hide(value) if isinstance(value, str) else value
            for name, value in getattr(record, "fields", {}).items()
        }
        if self._as_json:
            line = {"time": time, "level": record.levelname.lower(), "request_id": request_id}
            line |= {"message": message, **fields, **({"traceback": trace} if trace else {})}
            return json.dumps(line, ensure_ascii=False)
        pairs = [
            f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in fields.items()
        ]
        text = " ".join([time, record.levelname, f"[{request_id}]", message, *pairs])
        return f"{text}\n{trace}" if trace else text

    def _hide(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text


def configure_logging(settings: Settings) -> None:
    """Leaves a program's own logging set-up alone, if it has one."""
    handler = logging.StreamHandler()
    handler.setFormatter(LineFormatter(settings))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    for name in ("askserve", "uvicorn.error"):
        logging.getLogger(name).setLevel(settings.log_level.upper())


def audit(query: "QueryEvent") -> None:
    fields = {
        "key": current_caller().name,
        # Two people may have one name.
        **({"role": caller.role, "id": caller.id} if (caller := current_caller()).role else {}),
        "database": query.database,
        "sql": query.sql,
        "rows": query.rows,
        "seconds": round(query.seconds, 4),
        "error": query.error_code or None,
    }
    _audit.info("sample" if query.internal else "query", extra={"fields": fields})


def _secrets_in(value: object) -> Iterator[str]:
    match value:
        case SecretStr():
            text = value.get_secret_value()
            if "://" in text:
                text = text.partition("://")[2].rpartition("@")[0].partition(":")[2]
            yield from (text, unquote(text), text.removeprefix("Bearer "))
        case BaseModel():
            yield from _secrets_in(vars(value))
        case dict():
            yield from _secrets_in(list(value.values()))
        case list():
            for item in value:
                yield from _secrets_in(item)
