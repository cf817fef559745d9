from datetime import UTC, datetime, timedelta

import pytest

from chains.assistant import ToolOptions, create_tools
from chains.errors import ConfigurationError, ToolError


@pytest.mark.parametrize(
    ("written", "zone", "hours"),
    [
        ("Asia/Shanghai", "Asia/Shanghai", 8),
        (" asia/tokyo ", "Asia/Tokyo", 9),
        ("北京时间", "Asia/Shanghai", 8),
        ("Hong Kong", "Asia/Hong_Kong", 8),
        ("utc", "UTC", 0),
        ("ＧＭＴ＋８", "UTC+08:00", 8),
        ("-03:30", "UTC-03:30", -3.5),
        ("", "Asia/Kolkata", 5.5),
        ("Local", "Asia/Kolkata", 5.5),
    ],
)
async def test_current_time(use, written, zone, hours):
    before = datetime.now(UTC).replace(microsecond=0)
    result = await use("current_time", {"timezone": written}, timezone="Asia/Kolkata")
    now = datetime.fromisoformat(result["datetime"])
    assert before <= now <= datetime.now(UTC)
    assert now.utcoffset() == timedelta(hours=hours)
    assert (result["timezone"], result["weekday"]) == (zone, now.strftime("%A"))


async def test_an_unknown_zone_gets_a_suggestion(use):
    with pytest.raises(ToolError, match="Europe/London"):
        await use("current_time", {"timezone": "Europe/Londn"})
    with pytest.raises(ConfigurationError, match="Mars"):
        create_tools(ToolOptions(timezone="Mars"))


@pytest.mark.parametrize(
    ("value", "source", "target", "expected"),
    [
        (100, "celsius", "fahrenheit", 212),
        (32, "F", "C", 0),
        (-40, "℃", "℉", -40),
        (37, "摄氏度", "华氏度", 98.6),
        (0, "degC", "K", 273.15),
        (1.609344, "公里", "英里", 1),
        (3, "斤", "公斤", 1.5),
        (1, "斤", "两", 10),
        (2, "里", "km", 1),
        (3, "尺", "米", 1),
        (15, "亩", "公顷", 1),
        (1, "平方公里", "m²", 1e6),
        (1, "立方米", "升", 1000),
        (1, "square feet", "in^2", 144),
        (36, "公里每小时", "米/秒", 10),
        (60, "miles per hour", "mph", 60),
        ("５", "ＫＭ", "Meters", 5000),
        (1, "MW", "mW", 1e9),
        (1, "nautical mile", "m", 1852),
        (1, "GiB", "MiB", 1024),
        (1, "KB", "B", 1000),
        (1, "KWH", "kJ", 3600),
        (1, "KG", "G", 1000),
        (1, "L", "ML", 1000),
        (1, "M", "MM", 1000),
        (1, "MB", "Mb", 8),
        (1, "lbs", "oz", 16),
    ],
)
async def test_convert_units(use, value, source, target, expected):
    result = await use("convert_units", {"value": value, "from_unit": source, "to_unit": target})
    assert result["value"] == expected


@pytest.mark.parametrize(
    ("source", "target", "cause"),
    [
        ("kg", "km", "kilogram to kilometer"),
        ("USD", "km", "Unknown unit 'USD'"),
        ("m**9**9**9", "m", "Unknown unit"),
        ("/", "m", "Unknown unit"),
        ("nan", "m", "Unknown unit"),
        ("_x", "m", "Unknown unit"),
    ],
)
async def test_conversions_that_cannot_be(use, source, target, cause):
    with pytest.raises(ToolError, match=cause):
        await use("convert_units", {"value": 1, "from_unit": source, "to_unit": target})


@pytest.mark.parametrize(
    ("text", "characters", "words", "lines"),
    [
        ("", 0, 0, 0),
        ("Hello, world!", 13, 2, 1),
        ("你好，世界。", 6, 4, 1),
        ("我用Python写了3个程序", 14, 9, 1),
        ("don't re-run 3.14 - 1,000", 25, 4, 1),
        ("\ufeffa\r\n\r\nb\r\n", 5, 2, 3),
        ("cafe\u0301 👨‍👩‍👧", 6, 1, 1),
    ],
)
async def test_count_text(use, text, characters, words, lines):
    result = await use("count_text", {"text": text})
    assert (result["characters"], result["words"], result["lines"]) == (characters, words, lines)


def test_tools_work_synchronously_and_are_off_until_set():
    tools = {tool.name: tool for tool in create_tools()}
    assert tools["python"].invoke({"code": "print(1)"}) == "1"
    assert tools["calculator"].invoke("1+1") == 2
    assert tools["current_time"].invoke("UTC")["timezone"] == "UTC"
    assert not {"fetch_url", "read_file", "list_files", "translate", "ask_database"} & set(tools)
