"""Time zones by the names that people type."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from difflib import get_close_matches
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from chains.notices import Notice
from chains.text.characters import plain

_OFFSET = re.compile(r"(?:utc|gmt)?_?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?")
_OTHER_NAMES = {
    "Asia/Shanghai": "beijing china 北京 上海 广州 深圳 中国 东八区",
    "Asia/Hong_Kong": "香港",
    "Asia/Taipei": "台北",
    "Asia/Tokyo": "东京 日本",
    "Asia/Seoul": "首尔 韩国",
    "Asia/Singapore": "新加坡",
    "Australia/Sydney": "悉尼",
    "Europe/London": "伦敦 英国",
    "Europe/Paris": "巴黎 法国",
    "Europe/Berlin": "柏林 德国",
    "Europe/Moscow": "莫斯科",
    "America/New_York": "纽约 edt",
    "America/Los_Angeles": "洛杉矶 旧金山 pst pdt",
}


def find_zone(name: str) -> tzinfo:
    """Raises ValueError, with a message for the person who typed the name."""
    key = "_".join(plain(name).split()).removesuffix("时间")
    if offset := _OFFSET.fullmatch(key):
        shift = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(shift if offset[1] == "+" else -shift)
    zones = _zones_by_name()
    if key in zones:
        return ZoneInfo(zones[key])
    similar = [zones[match] for match in get_close_matches(key, zones, n=1, cutoff=0.75)]
    example = similar[0] if similar else "Asia/Shanghai"
    raise ValueError(
        Notice(
            "input.time_zone",
            "Unknown time zone '{name}'. Use a name such as {example}, or UTC+8.",
            name=name,
            example=example,
        )
    )


@cache
def _zones_by_name() -> dict[str, str]:
    zones = sorted(available_timezones(), reverse=True)
    cities = {zone.rpartition("/")[2].lower(): zone for zone in zones if "+" not in zone}
    others = {name: zone for zone, names in _OTHER_NAMES.items() for name in names.split()}
    others["asia/beijing"] = "Asia/Shanghai"
    return cities | others | {zone.lower(): zone for zone in zones}


def current_offset(zone: tzinfo) -> str:
    """As `+08:00`."""
    return datetime.now(zone).isoformat()[-6:]
