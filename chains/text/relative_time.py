"""Whether a question's period depends on the day that it is asked."""

import re

_RELATIVE_TIME = re.compile(
    r"\b(today|yesterday|tomorrow|now|ago|recently|to[ -]date|[ymq]td"
    r"|(this|last|past|next|previous|current) (\w+ )?(day|week|month|quarter|year)s?)\b"
    r"|[今昨去明前][天年日]|[本上下这]一?个?([周月季]|星期|礼拜)"
    r"|最近|过去|近[\d一二两三四五六七八九十半]|本年|当[天日月年]",
    re.IGNORECASE,
)


def names_a_relative_time(question: str) -> bool:
    return _RELATIVE_TIME.search(question) is not None
