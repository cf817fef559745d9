"""The choices of a question that a model asks back. Where they are in doubt, there are none."""

import re
from itertools import groupby, pairwise

from chains.text.inert_markdown import inert

MAX_OPTIONS = 12
_MAX_OPTION_CHARACTERS = 200
_MAX_INLINE_CHARACTERS = 60
_MAX_REPLY_CHARACTERS = 4_000

LIST_MARKER = re.compile(
    r"""(?:\*\*)?(?:[-*+]\s | [•·①-⑳] | [(（](?:\d\d?|[a-l])[)）] | (?:\d\d?|[a-l])[)）、．]
    | \d\d?\.(?!\d) | [a-l]\.(?![a-z]) | [一二三四五六七八九十]、
    | (?:option\s|选项\s?)(?:\d|[a-l一二三四五六])[:：.])(?:\*\*(?=\s))?\s*""",
    re.IGNORECASE | re.VERBOSE,
)
_RUN_IN_MARKER = re.compile(
    r"(?<=[\s:：?？;；,，])(?:[(（]?[1-9A-Fa-f][)）]|[1-9]、|[A-F]\. )|[①-⑳]"
)
_EMPHASIS = re.compile(r"\*\*|^\*(?=\S)|(?<=\S)\*$")
_SENTENCE = re.compile(r".+?(?:[。！？?]|[.!](?=\s)|$)")
_CHOOSES = re.compile(
    r"(?:\bwhich\b|哪(?!些)|\bone of (?:these|the following)\b).*[?？]$|^which\b"
    r"|\b(?:know|tell me|clarify|specify|confirm) which\b|\b(?:do|did|would) you (?:mean|prefer)\b"
    r"|\bare you (?:asking|referring|looking)\b|^(?:choose|pick|select) (?:one|from|between|the)\b"
    r"|\bwhat (?:you mean|.{1,40} means)\b|^[您你]想要?(?:了解|查看?|看)[:：]"
    r"|\bplease (?:choose|pick|select)\b|请.{0,12}(?:选择|哪(?!些))"
    r"|[您你](?:是指|指的是|是想|想要?\w{0,3}的是|想.{0,6}什么)",
    re.IGNORECASE,
)
_ASKS = re.compile(
    r"[?？]$|^(?:please|(?:could|can) you) (?:clarify|specify|confirm)"
    r"|^(?:do you want|would you like|should i)\b|请(?:问|确认|明确)",
    re.IGNORECASE,
)
_ASKS_NO_CHOICE = re.compile(
    r"\b(?:why|anything else|know that|help)\b|为什么|为何|原因|帮[您你]", re.IGNORECASE
)
_ASKS_FOR_SEVERAL = re.compile(r"\bthe following\b|以下|下列|如下", re.IGNORECASE)
_INTRODUCES = re.compile(
    r"\b(?:for example|for instance|e\.g\.|options?|choices?|could mean)\b"
    r"|例如|比如|可选|选项",
    re.I,
)
_TO_THE_READER = re.compile(r"\b(?:you|your|should i)\b|[您你]|是否", re.IGNORECASE)
_NO_CHOICE = re.compile(r"(?:something else|others?|其[他它]\w{0,2})(?:$|\s?[(（,，:：?？])", re.I)
_LOOSE_ENDS = re.compile(
    r"^(?:or\b|还是|或者?)[,，]?\s*"
    r"|(?:[,，;；]?\s?(?:\bor|还是|或者?)|[,，;；.。])$"
)
_INLINE = re.compile(
    r"(?:\bwhich\b[^,:—]*[,:—]|\b(?:do|did) you (?:mean|want)(?! me\b| to\b):?"
    r"|\bare you referring to|\bwould you (?:like|prefer)(?! me\b| to\b)|(?=\bby .+ or by ))"
    r"\s*(?P<english>.+ or .+)\?"
    r"|(?:.*[：:]|.*?(?:指的是|是指|(?<=[”」\"])指|的是|(?<!还)是(?:想要?|要)?|[您你](?:想要?|要|需要))|^(?=按))"
    r"(?P<chinese>.+还是.+?)呢?[?？]",
    re.IGNORECASE,
)
_BETWEEN_CHOICES = re.compile(r",? or |, |[，,]?\s*还是|[，、]")
# In "100 or more" and "paid or not", the last word is no choice of its own.
_HALF_A_PHRASE = re.compile(
    r"(?:not|so|more|less|fewer|later|earlier|above|below|over|under|higher|lower|greater|after"
    r"|before|equal|do|did|should|would|is|are)\b|不$",
    re.IGNORECASE,
)


def without_emphasis(text: str) -> str:
    return _EMPHASIS.sub("", text).strip()


def options_in(reply: str) -> list[str]:
    """Each can be sent as the next message."""
    if len(reply) > _MAX_REPLY_CHARACTERS:
        return []
    lines = [each for line in reply.splitlines() for each in _unrolled(line) if each.strip()]
    choices = _listed(lines) if any(map(_is_item, lines)) else _inline(reply)
    options = list(dict.fromkeys(each for each in choices if not _NO_CHOICE.match(each)))
    fits = all(0 < len(each) <= _MAX_OPTION_CHARACTERS for each in options)
    return list(map(inert, options)) if fits and 2 <= len(options) <= MAX_OPTIONS else []


def _unrolled(line: str) -> list[str]:
    """A list that is written on one line, as a line an item."""
    markers = list(_RUN_IN_MARKER.finditer(f" {line}"))
    numbers = [ord(each[0].lstrip("(（")[0]) for each in markers]
    if len(numbers) < 2 or numbers != list(range(numbers[0], numbers[0] + len(numbers))):
        return [line]
    starts = [each.start() - 1 for each in markers]
    return [line[start:end] for start, end in pairwise([0, *starts, len(line)])]


def _is_item(line: str) -> bool:
    return LIST_MARKER.match(line.strip()) is not None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _listed(lines: list[str]) -> list[str]:
    # What is indented below an item explains it.
    margin = _indent(next(filter(_is_item, lines)))
    lines = [line.strip() for line in lines if _indent(line) <= margin + 1]
    runs = [(is_list, list(run)) for is_list, run in groupby(lines, _is_item)]
    places = [place for place, (is_list, _) in enumerate(runs) if is_list]
    if len(places) != 1:
        return []
    [place] = places
    before, after = (
        [each for _, run in part for line in run for each in _sentences(line)]
        for part in (runs[:place], runs[place + 1 :])
    )
    items = [without_emphasis(LIST_MARKER.sub("", line, count=1)) for line in runs[place][1]]
    lead = before[-2:] if before and _INTRODUCES.search(before[-1]) else before[-1:]
    asking = [each for each in (*lead, *after[:1]) if not _ASKS_NO_CHOICE.search(each)]
    is_choice = any(map(_CHOOSES.search, asking))
    questions = [item for item in items if item.endswith(("?", "？"))]
    if len(questions) > 1 and (not is_choice or any(map(_TO_THE_READER.search, questions))):
        return []  # Several things are asked, and none answers another.
    asks = [each for each in lead if each in asking and _ASKS.search(each)]
    if not is_choice and (not asks or _ASKS_FOR_SEVERAL.search(asks[-1])):
        return []
    if len(questions) == 1:
        items = [item.rstrip("?？") for item in items]
    return [_LOOSE_ENDS.sub("", item).replace("`", "").strip() for item in items]


def _sentences(text: str) -> list[str]:
    return [each.strip() for each in _SENTENCE.findall(without_emphasis(text)) if each.strip()]


def _inline(reply: str) -> list[str]:
    sentences = (each for line in reply.splitlines() for each in _sentences(line))
    questions = [each for each in sentences if each.endswith(("?", "？"))]
    if len(questions) != 1 or len(questions[0]) > _MAX_OPTION_CHARACTERS:
        return []
    if not (found := _INLINE.search(questions[0])):
        return []
    choices = [
        each.strip(" `\"'“”「」") for each in _BETWEEN_CHOICES.split(found[found.lastgroup or 0])
    ]
    is_whole = all(
        len(each) <= _MAX_INLINE_CHARACTERS
        and not _HALF_A_PHRASE.match(each)
        and sum(map(each.count, "(（")) == sum(map(each.count, ")）"))
        for each in choices
    )
    # After the last "or", a comma begins another clause.
    is_last = re.search("or|还是", _BETWEEN_CHOICES.findall(found[0])[-1])
    return choices if is_whole and is_last else []
