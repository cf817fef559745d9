"""Drops what a model says around a translation: a preamble, notes, a fence or quotation marks.

The same words can be the translation itself, so each rule first looks for them in the source.
"""

import re

import regex

from chains.text.languages import Language
from chains.translation.checks.language import (
    Verdict,
    has_script_of,
    judge_script,
    seems_another_language,
)

MAX_PREAMBLE = 160
# How a preamble can begin. A stream waits while its start could still be one of these.
OPENERS = (
    *("here is", "here's", "here’s", "here are", "here you go", "below is", "the following is"),
    *("sure", "certainly", "of course", "okay", "ok,", "ok!", "absolutely"),
    *("translation", "translated", "the translat", "this translates", "this is the translat"),
    *("english", "the english", "in english", "chinese translation", "french translation"),
    *("好的", "当然", "當然", "以下是", "以下为", "以下為", "下面是"),
    *("翻译", "翻譯", "译文", "譯文"),
    *("中文翻", "中文译", "英文翻", "英语翻", "这句话的", "这段话的", "这是翻译", "翻訳", "以下は"),
    *("번역", "다음은", "voici", "bien sûr", "traduction", "hier ist", "übersetzung", "aquí está"),
    *("aquí tienes", "claro", "traducción", "tradução", "ecco", "traduzione", "вот пер", "перевод"),
)
_TRANSLATING = re.compile(
    r"translat|[译譯訳]|번역|tradu[cçzi]|übersetz|перев[оеё]д|vertal|tłumacz|çeviri", re.I
)
# A source with these words explains them in the reply. 翻译 also means "interpreter".
_SOURCE_OF_TRANSLATING = re.compile(rf"{_TRANSLATING.pattern}|interpr[eèé]t|dolmetsch|통역", re.I)
_LANGUAGE = re.compile(r"english|chinese|french|german|spanish|japanese|[中英日][文语]", re.I)
_LANGUAGE_LABEL = re.compile(rf"(?:{_LANGUAGE.pattern})(?: version| text|版本?)?[*_ ]*[:：]", re.I)
_PREAMBLE = re.compile(rf"[^:：]{{1,{MAX_PREAMBLE}}}(?!(?<=\d)[:：]\d)[:：][*_]*+\s*+")
_NOTE_WORD = (
    r"(?:translat(?:or|ion)(?:['’]?s)?[ ])?notes?|explanation"
    r"|[译譯]者?[注註]|訳注|[备備]?[注註][释釋意]?"
    r"|说明|說明|解释|remarque|anmerkung|hinweis|nota|примечание|참고"
)
_NOTE_LABEL = rf"[*_]{{0,2}}(?:{_NOTE_WORD})[*_ ]{{0,3}}[:：]"
_NOTE_WORDS = re.compile(rf"{_NOTE_WORD}|\bN\.?B\b|\bP\.?S\b|caution|warning|notice|remark", re.I)
_NOTE_LINE = re.compile(rf"[-—>(（\[【*_ ]{{0,6}}{_NOTE_LABEL}", re.I)
NOTE_IN_BRACKETS = re.compile(rf"[(（\[【]{_NOTE_LABEL}", re.I)
_BRACKETED_NOTE = re.compile(
    rf" ?{NOTE_IN_BRACKETS.pattern}(?:[^()（）\[\]【】]|[(（][^()（）]*+[)）])*+[)）\]】]", re.I
)
# Labels such as "Translator's note:", which are unmistakable even in the middle of a line.
SIGNED_NOTE = regex.compile(
    r"[*_]{0,2}(?:\btranslat(?:or['’]?s?|ion) notes?|[译譯]者?[注註]|訳注)[*_ ]{0,3}[:：]", regex.I
)
_SIGN_OFF = re.compile(
    r"(?:let me know|(?:i )?hope th|feel free|if you (?:need|have|want|would)|would you like"
    r"|(?:alternatively|literally|or|或者?|直译)[:：]|如需|如果[你您]?(?:还)?(?:需要|有)|希望(?:这|对|能))",
    re.I,
)
_RULE = re.compile(r"[-*_=]{3,}")
_COLONS = re.compile("[:：]")
_BRACKETS = re.compile(r"[(（\[【]")
_FENCED = re.compile(r"```[\w-]*+\n(.*)\n```", re.DOTALL)
QUOTES = {'"': '"', "“": "”", "「": "」", "«": "»"}
_ANY_QUOTE = re.compile(r"""["“”„«»「」『』《》‘]|(?<!\w)'|['’](?!\w)""")
_BLANK_LINES = re.compile(r"\n\s*\n")

_OPENER_STARTS = {opener[:length] for opener in OPENERS for length in range(len(opener))}
_OPENING_BRACKETS = frozenset("(（[【")
_MAY_START_CHATTER = _OPENING_BRACKETS | {"\n", "⟦", "⟧", "\\", "\ufffd"}
_LONGEST_NOTE_LABEL = 24
# A reply that has not reached the right script by now is only used once it has been checked.
_LONGEST_WAIT = 400


def paragraphs(text: str) -> list[str]:
    return [paragraph.strip() for paragraph in _BLANK_LINES.split(text)]


def has_quotes(text: str) -> bool:
    return _ANY_QUOTE.search(text) is not None


def without_chatter(reply: str, source: str) -> str:
    reply = reply.strip()
    if reply == source:
        return reply
    reply = _without_notes(_without_preamble(reply, source), source)
    if fenced := _FENCED.fullmatch(reply):
        reply = fenced[1].strip()
    quoted = len(reply) > 1 and QUOTES.get(reply[0]) == reply[-1]
    if quoted and not has_quotes(source) and not set(reply[1:-1]) & {reply[0], reply[-1]}:
        return reply[1:-1].strip()
    return reply


def opens_like_a_preamble(text: str) -> bool:
    return text[:40].lstrip("*_# ").lower().startswith(OPENERS)


def _without_preamble(reply: str, source: str) -> str:
    first, *others = paragraphs(reply)
    source_paragraphs = paragraphs(source)
    if len(others) >= len(source_paragraphs) and len(first) <= MAX_PREAMBLE:
        announces = _ends_with_colon(first) and not _COLONS.search(source_paragraphs[0])
        if announces or (_is_about_translating(first, source) and opens_like_a_preamble(first)):
            return _without_preamble_rule("\n\n".join(others))
    preamble = _PREAMBLE.match(reply)
    if not preamble or not opens_like_a_preamble(reply) or "⟦" in preamble[0]:
        return reply
    # A colon that the source lacks, after words about translating that it lacks too.
    new_colon = _has_more(_COLONS, reply, source)
    own_line = "\n" in preamble[0] and reply.count("\n") > source.count("\n")
    excuses = "" if own_line else source
    names_language = _LANGUAGE_LABEL.search(preamble[0]) and not _LANGUAGE.search(excuses)
    if new_colon and (names_language or _is_about_translating(preamble[0], excuses)):
        return _without_preamble_rule(reply[preamble.end() :])
    return reply


def _is_about_translating(text: str, source: str) -> bool:
    return bool(_TRANSLATING.search(text) and not _SOURCE_OF_TRANSLATING.search(source))


def _ends_with_colon(text: str) -> bool:
    return text.rstrip("*_").endswith((":", "：")) and "⟦" not in text


def _without_preamble_rule(text: str) -> str:
    first, _, rest = text.partition("\n")
    return rest.strip() if _RULE.fullmatch(first.strip()) else text


def _without_notes(reply: str, source: str) -> str:
    source_paragraphs = paragraphs(source)
    if not _NOTE_WORDS.search(source) and _has_more(_COLONS, reply, source):
        if _has_more(_BRACKETS, reply, source):
            reply = _BRACKETED_NOTE.sub("", reply).strip()
        signed = SIGNED_NOTE.search(reply)
        before = reply[: signed.start()].rstrip() if signed else ""
        if before.endswith(tuple(".!?。！？")) and _is_complete(before, source):
            reply = before
    # The place, as (paragraph, line), of the first line that the source cannot account for.
    surplus = (len(source_paragraphs) - 1, source_paragraphs[-1].count("\n") + 1)
    kept: list[list[str]] = []
    for number, paragraph in enumerate(paragraphs(reply)):
        kept.append([])
        for place, line in enumerate(paragraph.split("\n")):
            if (number, place) >= surplus:
                before = "\n\n".join(map("\n".join, kept)).strip()
                if _is_chatter(line.strip(), before, source):
                    return before
            kept[-1].append(line)
    return reply


def _is_chatter(line: str, before: str, source: str) -> bool:
    """`before` is the reply up to this line, which may be the last sentence on a new line."""
    if _NOTE_LINE.match(line):
        return len(_NOTE_WORDS.findall(before)) >= len(_NOTE_WORDS.findall(source))
    if _RULE.fullmatch(line) or _is_about_translating(line, source):
        return True
    aside = line.strip("*_").startswith(("(", "（")) and not re.search("[(（]", source)
    return bool(aside or _SIGN_OFF.match(line)) and _is_complete(before, source)


def _has_more(pattern: re.Pattern[str], reply: str, source: str) -> bool:
    return len(pattern.findall(reply)) > len(pattern.findall(source))


def _is_complete(reply: str, source: str) -> bool:
    enough_paragraphs = len(paragraphs(reply)) >= len(paragraphs(source))
    return enough_paragraphs and count_sentences(reply) >= count_sentences(source)


def count_sentences(text: str) -> int:
    return 1 + len(re.findall(r"""[.!?]["”’)]?\s+\S|[。！？][”’」）]?\s*[\w“「⟦]""", text))


class StreamFilter:
    """Streams the start of a one-line translation, and holds back what may prove to be chatter.

    It stops for good at the first thing that cannot be judged without the whole reply.
    """

    def __init__(self, source: str, language: Language, example_reply: str) -> None:
        self._source = source
        self._language = language
        self._example_reply = example_reply
        self._held = ""
        self._started = False
        self._stopped = False

    def feed(self, token: str) -> str:
        if self._stopped:
            return ""
        self._held += token
        if not self._started:
            self._held = self._held.lstrip()
            self._started = self._starts_well(self._held)
            self._stopped = not self._started and len(self._held) > _LONGEST_WAIT
            if not self._started:
                return ""
        end = len(self._held) if _MAY_START_CHATTER.isdisjoint(self._held) else self._safe_length()
        if note := SIGNED_NOTE.search(self._held, partial=True):
            end = min(end, note.start())
        released = self._held[:end].rstrip()
        self._held = self._held[len(released) :]
        self._stopped = self._stopped or len(self._held) > _LONGEST_WAIT
        return released

    def _starts_well(self, start: str) -> bool:
        if start.lstrip("*_# ").lower() in _OPENER_STARTS or start.startswith(("`", "{")):
            return False
        if self._example_reply.startswith(start.rstrip()):
            return False
        if start[0] in QUOTES and not has_quotes(self._source):
            return False
        if opens_like_a_preamble(start):
            opening = start[: MAX_PREAMBLE + 1]
            if len(start) <= MAX_PREAMBLE or any(mark in opening for mark in ":：\n"):
                return False
        # An echo of the source can begin with a name in the right script.
        if self._source.startswith(start) and self._source_is_foreign():
            return False
        return has_script_of(self._language, start)

    def _source_is_foreign(self) -> bool:
        if judge_script(self._source, self._language, alone=True) is not Verdict.RIGHT:
            return True
        return seems_another_language(self._source, self._language)

    def _safe_length(self) -> int:
        for at, character in enumerate(self._held):
            if character not in _MAY_START_CHATTER:
                continue
            if character not in _OPENING_BRACKETS or NOTE_IN_BRACKETS.match(self._held, at):
                self._stopped = True
                return at
            if len(self._held) - at <= _LONGEST_NOTE_LABEL:
                return at
        return len(self._held)
