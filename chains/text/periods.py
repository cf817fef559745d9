"""The periods that a question names, in English or Chinese.

Where a phrase has two readings, as "the last 3 months" has, its span is what they share.
"""

import re
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from typing import NamedTuple

from chains.text.characters import plain


class Span(NamedTuple):
    """`end` is the day after its last."""

    start: date
    end: date


class _Part(NamedTuple):
    """A part of a year that is named elsewhere, or not at all."""

    month: int
    months: int = 1
    day: int = 0


class _Mention(NamedTuple):
    start: int
    end: int
    meaning: Span | _Part | int


_MAX_MENTIONS = 40
MONTHS = "january february march april may june july august september october november december"
MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS.split()) + "|sept"
_ENGLISH = "one two three four five six seven eight nine ten eleven twelve"
_ORDINALS = "first second third fourth"
_CHINESE = "一二三四五六七八九"
_N = rf"\d{{1,3}}|[{_CHINESE}两十]{{1,3}}"
_YEAR = r"(?<![\d#$¥])(?<!\d[.,])((?:19|20)\d\d)"
_UNIT_MONTHS = {"month": 1, "月": 1, "quarter": 3, "季": 3, "year": 12, "年": 12}
_UNIT_DAYS = {"day": 1, "天": 1, "日": 1, "week": 7, "周": 7, "星期": 7}
_YEARS_AGO = {"今": 0, "本": 0, "this": 0, "current": 0, "前": 2}
_DAYS_AGO = {"today": 0, "今": 0, "yesterday": 1, "昨": 1, "前": 2}
_TO = re.compile(r"\s*(?:to|through|thru|until|till|[-–—~]|到|至)\s*(?:the\s*)?")
_OF = re.compile(r"[\s,]*(?:of|in)?\s*")


def periods_in(question: str, today: date) -> list[Span]:
    text = plain(question)
    mentions = sorted(_mentions(text, today), key=lambda mention: mention.start)[:_MAX_MENTIONS]
    spans: list[Span] = []
    last = None
    for start, end, span in _dated(mentions, text, today):
        before, after = text[:start], text[end:]
        gap = text[last[1] : start] if last else ""
        is_between = last and gap.strip() == "and" and text[: last[0]].endswith("between ")
        if last and (is_between or _TO.fullmatch(gap)):
            spans[-1] = Span(spans[-1].start, span.end)
        elif before.endswith("since ") or re.match("份?(以来|至今|起|开始)| onwards?", after):
            spans.append(Span(span.start, today + timedelta(1)))
        elif before.endswith("after ") or re.match("份?[以之]?后", after):
            spans.append(Span(span.end, today + timedelta(1)))
        elif before.endswith(("before ", "prior to ")) or re.match("份?[以之]前", after):
            spans.append(Span(date.min, span.start))
        elif before.endswith(("until ", "up to ", "as of ", "截至", "截止到")):
            spans.append(Span(date.min, span.end))
        else:
            spans.append(span)
        last = start, end
    return spans


def months_from(year: int, month: int, count: int) -> Span:
    """`month` may lie outside 1 to 12."""
    first = year * 12 + month - 1
    return Span(*(date(each // 12, each % 12 + 1, 1) for each in (first, first + count)))


def _dated(mentions: list[_Mention], text: str, today: date) -> Iterator[tuple[int, int, Span]]:
    """Gives each part its year: the one that follows "March", or else the one before 3月."""
    years = [(m, m.meaning) for m in mentions if isinstance(m.meaning, int)]
    has_parts = any(isinstance(m.meaning, _Part) for m in mentions)
    for start, end, meaning in mentions:
        if isinstance(meaning, Span):
            yield start, end, meaning
        elif isinstance(meaning, int):
            if not has_parts:
                yield start, end, months_from(meaning, 1, 12)
        else:
            later = [each for each in years if each[0].start >= end]
            earlier = [each for each in reversed(years) if each[0].end <= start]
            year = today.year - (meaning.month > today.month)
            if later and text[start].isascii() and _OF.fullmatch(text[end : later[0][0].start]):
                year, end = later[0][1], later[0][0].end
            elif earlier or later:
                mention, year = (earlier or later)[0]
                if earlier and text[mention.end : start].strip() in ("", "的"):
                    start = mention.start
            span = months_from(year, meaning.month, meaning.months)
            yield start, end, _day(span.start, meaning.day - 1) if meaning.day else span


def _mentions(text: str, today: date) -> Iterator[_Mention]:
    for pattern, read in _PHRASES:
        for found in list(pattern.finditer(text)):
            yield _Mention(*found.span(), read(found, today))
            # A later, looser pattern must not read the same words again.
            text = text[: found.start()] + "\0" * len(found[0]) + text[found.end() :]


def small_number(text: str | None) -> int:
    """In digits or words, or a month's name. With no text it is 1."""
    if not text or text[0].isdecimal():
        return int(re.sub(r"\D", "", text or "1"))
    for names in (_ENGLISH.split(), _ORDINALS.split(), [m[:3] for m in MONTHS.split()]):
        if known := [name for name in names if text.startswith(name)]:
            return names.index(known[0]) + 1
    tens, ten, ones = text.replace("两", "二").rpartition("十")
    return (_CHINESE.find(tens) + 1) * 10 * bool(ten) + (_CHINESE.find(ones) + 1 if ones else 0)


def _day(start: date, later: int = 0) -> Span:
    return Span(start + timedelta(later), start + timedelta(later + 1))


def _recent(count: int, unit: str, today: date) -> Span:
    if unit in _UNIT_DAYS:
        return Span(today - timedelta(count * _UNIT_DAYS[unit] - 1), today)
    months = min(count * _UNIT_MONTHS[unit], 1_200)
    return months_from(today.year, today.month - months + 1, months - 1)


def _calendar(ago: int, unit: str, today: date) -> Span:
    if unit in _UNIT_DAYS:
        monday = today - timedelta(today.weekday() + 7 * ago)
        return Span(monday, monday + timedelta(7))
    size = _UNIT_MONTHS[unit]
    return months_from(today.year, ((today.month - 1) // size - ago) * size + 1, size)


def _numeric(found: re.Match[str], _: date) -> Span:
    month = months_from(int(found[1]), int(found[2]), 1)
    return _day(month.start, int(found[3]) - 1) if found[3] else month


def _word(pattern: str) -> str:
    """A word boundary that holds beside Chinese too."""
    return rf"(?<![a-z])(?:{pattern})(?![a-z])"


_READERS: list[tuple[str, Callable[[re.Match[str], date], Span | _Part | int]]] = [
    (rf"{_YEAR}[-/._]?(0[1-9]|1[0-2])(?:[-/._]?([0-3]\d))?(?!\d)", _numeric),
    (rf"{_YEAR}[-/](1[0-2]|[1-9])(?:[-/]([0-3]?\d))?(?!\d)", _numeric),
    (
        _word(
            rf"(?:(?:last|past|previous|recent) (\d{{1,3}}|{_ENGLISH.replace(' ', '|')})|past) "
            "(day|week|month|quarter|year)s?"
        ),
        lambda f, today: _recent(small_number(f[1]), f[2], today),
    ),
    ("前([两二三23])个?季度", lambda f, _: _Part(1, small_number(f[1]) * 3)),
    ("(?:近|过去)的?半年", lambda _, today: _recent(6, "月", today)),
    (
        rf"(?:近|过去)的?\s*({_N})\s*个?(天|日|周|星期|月|季|年)",
        lambda f, today: _recent(small_number(f[1]), f[2], today),
    ),
    (
        _word(rf"q([1-4])|({_ORDINALS.replace(' ', '|')}|[1-4][a-z]{{2}}) quarter")
        + r"|第?([1-4一二三四])季度?",
        lambda f, _: _Part(small_number(f[1] or f[2] or f[3]) * 3 - 2, 3),
    ),
    (_word("h1|(?:first|1st) half") + "|上半年", lambda *_: _Part(1, 6)),
    (_word("h2|(?:second|2nd) half") + "|下半年", lambda *_: _Part(7, 6)),
    (
        _word("(this|current|last|previous) (week|month|quarter)"),
        lambda f, today: _calendar(f[1] in ("last", "previous"), f[2], today),
    ),
    (
        "(?<![日成版基线马以])(本|这|当|上上|上)一?个?(周|星期|月|季)度?",
        lambda f, today: _calendar(f[1].count("上"), f[2], today),
    ),
    (
        _word("(this|current|last|previous) year|ytd|year.to.date")
        + "|(?<![目当之以过成版基线])(今|本|去|前|上一?)年度?(?!龄)",
        lambda f, today: today.year - _YEARS_AGO.get(f[1] or f[2] or "this", 1),
    ),
    (
        _word("(today|yesterday)") + "|(今|昨|前)[天日]",
        lambda f, today: _day(today, -_DAYS_AGO[f[1] or f[2]]),
    ),
    (rf"{_YEAR}(?!\d|[.,]\d)(?:\s*年度?)?", lambda f, _: int(f[1])),
    (
        rf"({_N})\s*月份?(?:\s*({_N})\s*[日号])?|({_N})(?=\s*[-~到至]\s*(?:{_N})\s*月)",
        lambda f, _: _Part(small_number(f[1] or f[3]), 1, small_number(f[2]) if f[2] else 0),
    ),
    (
        # "May" opens a request more often than it names a month.
        _word(
            rf"(?:(?<!\d)([0-3]?\d)(?:st|nd|rd|th)? (?:of )?)?(?!may (?:i|we|be|have)\b)({MONTH})"
            r"(?:\.? ([0-3]?\d)(?:st|nd|rd|th)?(?!\d))?"
        ),
        lambda f, _: _Part(small_number(f[2]), 1, int(f[1] or f[3] or 0)),
    ),
]
_PHRASES = [(re.compile(pattern), read) for pattern, read in _READERS]
