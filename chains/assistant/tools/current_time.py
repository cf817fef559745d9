"""The date and time in a time zone."""

from datetime import UTC, datetime, tzinfo

from langchain_core.tools import BaseTool
from pydantic import Field

from chains.assistant.tools.common import make_tool
from chains.errors import ConfigurationError, ToolError
from chains.runtime.schemas import Request
from chains.text.time_zones import find_zone

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class Arguments(Request):
    """Get the current date, time and weekday."""

    timezone: str = Field(
        default="", max_length=100, description="Such as Asia/Shanghai or UTC+8. Empty for local."
    )


def current_time_tool(default_zone: str) -> BaseTool:
    try:
        local = _find_zone(default_zone) if default_zone else None
    except ToolError as error:
        raise ConfigurationError(str(error)) from None

    def current_time(timezone: str) -> dict[str, str]:
        zone = local if timezone.strip().lower() in ("", "local", "本地") else _find_zone(timezone)
        now = datetime.now(UTC).astimezone(zone)
        return {
            "datetime": now.isoformat(timespec="seconds"),
            "weekday": _WEEKDAYS[now.weekday()],
            "timezone": str(now.tzinfo),
        }

    return make_tool("current_time", Arguments, current_time, outside=False)


def _find_zone(name: str) -> tzinfo:
    try:
        return find_zone(name)
    except ValueError as error:
        raise ToolError(str(error)) from None
