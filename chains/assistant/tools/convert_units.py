"""Unit conversion with pint, which is taught Chinese names and market units."""

import math
import re
import threading
from functools import cache
from typing import Any

from pydantic import Field, field_validator

from chains.errors import ToolError
from chains.runtime.schemas import Request
from chains.text.characters import narrow

# The market units of mainland China.
_DEFINITIONS = (
    "jin = 500 * gram",
    "liang = 50 * gram",
    "qian = 5 * gram",
    "shi_li = 500 * meter",
    "zhang = 10 / 3 * meter",
    "chi = zhang / 10",
    "cun = zhang / 100",
    "shi_mu = 2000 / 3 * meter ** 2",
)
# These come before pint's own names, by which C is a coulomb, G a gauss and KB a kilobarn.
_OTHER_NAMES = {
    "kilometer": "公里 千米",
    "meter": "米 公尺 M",
    "decimeter": "分米",
    "centimeter": "厘米 公分",
    "millimeter": "毫米 MM",
    "micrometer": "微米",
    "nanometer": "纳米",
    "mile": "英里",
    "yard": "码",
    "foot": "英尺",
    "inch": "英寸",
    "nautical_mile": "海里",
    "light_year": "光年",
    "shi_li": "里 市里 li",
    "zhang": "丈",
    "chi": "尺 市尺",
    "cun": "寸 市寸",
    "shi_mu": "亩 市亩 mu",
    "hectare": "公顷",
    "acre": "英亩",
    "meter**2": "平米 平方 sqm",
    "foot**2": "sqft",
    "metric_ton": "吨 公吨 T",
    "kilogram": "公斤 千克",
    "gram": "克 G",
    "milligram": "毫克 MG",
    "jin": "斤 市斤",
    "liang": "两",
    "qian": "钱",
    "pound": "磅",
    "ounce": "盎司",
    "carat": "克拉",
    "liter": "升 公升",
    "milliliter": "毫升 ML",
    "gallon": "加仑",
    "fluid_ounce": "fl_oz",
    "degree_Celsius": "摄氏度 摄氏 °c c C celsius centigrade degrees_celsius",
    "degree_Fahrenheit": "华氏度 华氏 °f f F fahrenheit degrees_fahrenheit",
    "kelvin": "开尔文 开氏度 k",
    "year": "年",
    "month": "月",
    "week": "周 星期",
    "day": "天 日",
    "hour": "小时 时 H",
    "minute": "分钟 分",
    "second": "秒 S",
    "millisecond": "毫秒 MS",
    "knot": "节",
    "kilometer/hour": "kmh",
    "joule": "焦耳 焦",
    "kilojoule": "千焦 kj",
    "calorie": "卡 卡路里",
    "kilocalorie": "千卡 大卡",
    "watt": "瓦 瓦特",
    "kilowatt": "千瓦 kw",
    "kilowatt_hour": "千瓦时 度电 kwh",
    "metric_horsepower": "马力",
    "newton": "牛 牛顿",
    "pascal": "帕 帕斯卡",
    "kilopascal": "千帕 kpa",
    "megapascal": "兆帕",
    "atmosphere": "大气压 标准大气压",
    "mmHg": "毫米汞柱 mmhg",
    "degree": "度 角度",
    "radian": "弧度",
    "byte": "字节",
    "kilobyte": "KB kb",
    "megabyte": "mb",
    "gigabyte": "gb",
    "terabyte": "tb",
    "bit": "比特",
    "kilobit": "Kb",
    "megabit": "Mb",
    "gigabit": "Gb",
}
_UNIT_OF = {name: unit for unit, names in _OTHER_NAMES.items() for name in names.split()}
# One unit with a one-digit power. Pint evaluates what it is given, 9**9**9 included.
_TERM = re.compile(r"([^\W\d]+|°[a-zA-Z]?|%|[^\W\d]+2O)(?:\^?(-?\d))?")
_POWER_WORDS = re.compile(r"(?i)(平方|square |sq |立方|cubic )(.+)")
_registry_lock = threading.Lock()


class Arguments(Request):
    """Convert a value between units of length, mass, temperature, area, speed and so on.
    Chinese units work. Currencies do not."""

    value: float = Field(allow_inf_nan=False)
    from_unit: str = Field(min_length=1, max_length=60, description="Such as km, 斤 or celsius")
    to_unit: str = Field(min_length=1, max_length=60)

    @field_validator("value", mode="before")
    @classmethod
    def _accept_full_width(cls, value: object) -> object:
        return narrow(value) if isinstance(value, str) else value


def convert_units(value: float, from_unit: str, to_unit: str) -> dict[str, Any]:
    """The result names the units as they were understood."""
    with _registry_lock:
        from pint import PintError

        source, target = _parse(from_unit), _parse(to_unit)
        try:
            result = _registry().Quantity(value, source).to(target).magnitude
        except (PintError, ArithmeticError):
            raise ToolError.of(
                "tools.different_units",
                "Cannot convert {source} to {target}: they measure different things.",
                source=source,
                target=target,
            ) from None
        is_temperature = source.is_compatible_with("kelvin")
    if not math.isfinite(result):
        raise ToolError.of("tools.result_too_large", "The result is too large.")
    # Temperatures pass through kelvin, which leaves an absolute error near zero.
    result = round(result, 10) if is_temperature else result
    return {"value": float(f"{result:.12g}") + 0.0, "unit": str(target), "from_unit": str(source)}


def _parse(written: str) -> Any:
    text = narrow(written).strip().replace("**", "^").replace("−", "-")
    above, *below = re.split(r"/|每| per ", text)
    try:
        unit = _parse_product(above)
        for part in below:
            unit /= _parse_product(part)
    except (LookupError, ValueError, AttributeError, TypeError):
        raise ToolError.of(
            "tools.unknown_unit",
            "Unknown unit '{name}'. Use a name or symbol such as km, mile, 斤, celsius or km/h.",
            name=written,
        ) from None
    return unit


def _parse_product(text: str) -> Any:
    first, *others = (_parse_term(part.strip()) for part in re.split("[*·]", text))
    return math.prod(others, start=first)


def _parse_term(text: str) -> Any:
    if worded := _POWER_WORDS.fullmatch(text):
        return _parse_term(worded[2]) ** (3 if worded[1].lower() in ("立方", "cubic ") else 2)
    term = _TERM.fullmatch("_".join(text.split()))
    if not term:
        raise ValueError(text)
    name, registry = term[1], _registry()
    # Case tells mW from MW, so it is ignored only for a name that means nothing as written.
    if name not in _UNIT_OF and name not in registry:
        name = name.lower()
    unit = registry.Unit(_UNIT_OF.get(name, name))
    return unit ** int(term[2]) if term[2] else unit


@cache
def _registry() -> Any:
    from pint import UnitRegistry

    registry: Any = UnitRegistry()
    for definition in _DEFINITIONS:
        registry.define(definition)
    return registry
