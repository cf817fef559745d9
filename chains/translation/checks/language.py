"""Whether a reply is in the target language: by its script or, if unchanged, by its words."""

from enum import Enum, auto
from functools import cache

import regex

from chains.text.characters import WIDE_RUN, has_letters, weight
from chains.text.english import is_listed
from chains.text.languages import Language
from chains.translation.checks.function_words import function_words

_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*+")
_NOT_OF_A_WORD = regex.compile(r"[^\p{L}\p{N}]++")
_LONGEST_VALUE = 3  # words
_SMALL_IN_A_TITLE = ("a", "an", "and", "at", "for", "in", "of", "on", "the", "to", "with")
_FILLER_WORDS = (
    "lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor incididunt ut "
    "labore et dolore magna aliqua enim ad minim veniam quis nostrud exercitation ullamco laboris "
    "nisi aliquip ex ea commodo consequat duis aute irure in reprehenderit voluptate velit esse "
    "cillum eu fugiat nulla pariatur excepteur sint occaecat cupidatat non proident sunt culpa qui "
    "officia deserunt mollit anim id est laborum ac aenean aliquam ante arcu at augue cras "
    "curabitur diam donec egestas eget erat eros etiam euismod faucibus felis fusce integer justo "
    "lacus lectus leo libero ligula maecenas massa mattis mauris metus mi morbi nam nec neque nibh "
    "nisl nullam nunc odio orci pellentesque phasellus porta posuere praesent pretium proin purus "
    "quam quisque risus sapien sem semper suspendisse tellus tincidunt tortor turpis ultrices urna "
    "varius vel vestibulum vitae vivamus viverra volutpat vulputate"
)
_FILLER = frozenset(_FILLER_WORDS.split())
_YEAR = regex.compile(r"\b(?:1[5-9]|20)\d\d[a-z]?\b")
_AUTHORS = regex.compile(
    r"""\W*+(?:\d{1,3}\W++)?(?:
        (?:\p{Lu}[\p{L}'’-]++[ ]){0,2}\p{Lu}[\p{L}'’-]++
        (?: ,[ ]\p{Lu}\. | [ ]\p{Lu}{1,3}[,.] | ,?[ ]et[ ]al\b | ,[ ]\p{Lu}\p{Ll}++(?:\.|,[ ]and) )
      | (?:\p{Lu}\.[ -]?){1,3}\p{Lu}[\p{L}'’-]++(?:,|[ ]and\b|[ ]et[ ]al\b|\.) )""",
    regex.VERBOSE,
)
_PUBLISHED = regex.compile(
    r"\b(?:(?:[Vv]ol|pp)\. ?\d|(?i:doi|arxiv|isbn)\b|et al\.|Proceedings of|Proc\.)"
    r"|\d ?\(\d{1,3}\)[,:] ?\d|\[[JMCD]\]"
)
_BETWEEN_ITEMS = regex.compile(r"(?:[,;，；、|·\n]|\s/\s)\s*+(?:(?:and|or)\s)?|\s(?:and|or|&)\s")

_HAN = regex.compile(r"\p{Han}")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_CASELESS = regex.compile(r"[\p{Lo}\p{M}]+")
# In lower case and standing alone: not a name, an acronym, or a part of a path or identifier.
_ORDINARY_WORD = regex.compile(r"(?<![\w./\\@#$=<:'’-])\p{Ll}{2,}+(?![\w/\\(=@-]|[.:]\w)")
_CAPITALISED = regex.compile(r"\W*+\p{Lu}\p{Ll}*+\b")
_FUNCTION_WORD = regex.compile(
    r"\b(?:the|an?|and|of|to|is|are|was|will|you|we|it|that|this|with|for|not|after|why)\b", regex.I
)
_QUOTED = regex.compile(r"""["“„«「『《(（][^"“”„«»「」『』《》()（）]{1,200}+["”“»」』》)）]""")


class Verdict(Enum):
    RIGHT = auto()
    # It may be a name, a command or a citation, which rightly stays as it is.
    DOUBTFUL = auto()
    WRONG = auto()


def is_unchanged(reply: str, source: str) -> bool:
    """Ignores spacing and punctuation, which a model may adapt without translating."""
    return _NOT_OF_A_WORD.sub("", reply) == _NOT_OF_A_WORD.sub("", source)


def may_stay(text: str) -> bool:
    """Whether a translator might leave this as it is, whatever the target language."""
    words = _WORD.findall(text)
    return bool(words) and (_is_filler(words) or _is_a_citation(text) or _is_a_list(text))


def _is_filler(words: list[str]) -> bool:
    known = [word for word in map(str.lower, words) if word in _FILLER]
    return 2 * len(known) >= len(words) and sum(len(word) > 3 for word in known) >= 2


def _is_a_citation(text: str) -> bool:
    signs = (_AUTHORS.match(text), _YEAR.search(text), _PUBLISHED.search(text))
    return len(text) <= 600 and sum(map(bool, signs)) >= 2


def _is_a_list(text: str) -> bool:
    items = [item for item in _BETWEEN_ITEMS.split(text) if has_letters(item)]
    names = all(item.isascii() and len(item.split()) <= 2 for item in items)
    if len(items) >= 3 and names:
        return not function_words(" ".join(items))["en"]
    # As after `pip install`.
    typed = text.isascii() and text.islower() and not text.rstrip().endswith((".", "!", "?"))
    return typed and len(text.split()) >= 4 and not any(function_words(text).values())


def seems_another_language(text: str, language: Language) -> bool:
    found = function_words(text)
    own = found.get(language.code, set())
    # English is the usual source. Another language takes more, as its phrases are often quoted.
    least = 2 if language.code == "en" and not text.isascii() else 3
    return any(
        len(theirs - own) >= max(2 if code == "en" else least, 2 * len(own - theirs) + 1)
        for code, theirs in found.items()
        # A language with no list may share its words with a neighbour, but not with English.
        if code == "en" or language.code in found
    )


def judge_unchanged(text: str, language: Language, *, alone: bool) -> Verdict:
    """For a text that has come back unchanged, in a script that the language is written in."""
    if language.scripts and not {"Latin", "Cyrillic"} & set(language.scripts):
        # Chinese for Chinese, or Thai for Thai: the check of the script was enough.
        return Verdict.RIGHT
    words = _WORD.findall(text)
    if language.code == "en" and _is_english(words):
        return Verdict.RIGHT
    if may_stay(text) or not language.code or (not alone and _is_a_title(words)):
        return Verdict.DOUBTFUL
    if seems_another_language(text, language):
        return Verdict.WRONG
    found = function_words(text)
    own = found.get(language.code, set())
    if language.code == "en":
        return Verdict.RIGHT if own else Verdict.DOUBTFUL
    if own - found["en"]:
        return Verdict.RIGHT if len(words) > _LONGEST_VALUE else Verdict.DOUBTFUL
    # As in a headline, which has few of the words that tell a language.
    ordinary = {word for word in words if word.islower() and len(word) > 3}
    is_english = len(ordinary) >= (2 if found["en"] - own else 4) and all(map(is_listed, ordinary))
    return Verdict.WRONG if is_english else Verdict.DOUBTFUL


def _is_a_title(words: list[str]) -> bool:
    """The Lord of the Rings may keep its name in a French list of books."""
    small = [word for word in words if word.islower()]
    return bool(small) and all(word in _SMALL_IN_A_TITLE for word in small)


def _is_english(words: list[str]) -> bool:
    """Ignores capitalised words, which may be names, unless there are no others."""
    telling = [word for word in words if word.islower() and len(word) > 2] or words
    return sum(is_listed(word.lower()) for word in telling) >= 0.75 * len(telling)


def has_script_of(language: Language, text: str) -> bool:
    return not language.scripts or _written_in(language.scripts).search(text) is not None


def judge_script(text: str, language: Language, *, alone: bool) -> Verdict:
    """`alone` means that the text is the whole request, and so is unlikely to be just a name."""
    verdict = _judge(text, language, alone)
    if verdict is Verdict.WRONG and (may_stay(text) or may_stay(_foreign(text, language))):
        return Verdict.DOUBTFUL
    return verdict


def _foreign(text: str, language: Language) -> str:
    return _written_in(language.scripts).sub(" ", text).strip(" ：:，。")


def _judge(text: str, language: Language, alone: bool) -> Verdict:
    if not language.scripts or (text.isascii() and "Latin" in language.scripts):
        return Verdict.RIGHT
    own = _written_in(language.scripts)
    native = sum(map(_evidence_of, own.findall(text)))
    if native >= 1:
        text = _QUOTED.sub(lambda quote: quote[0] if own.search(quote[0]) else " ", text)
    if "Han" in language.scripts and (verdict := _judge_han(text, language)) is not Verdict.RIGHT:
        return verdict
    rest = own.sub(" ", text)
    caseless = sum(weight(run) / 6 for run in _CASELESS.findall(rest) if has_letters(run))
    ordinary = len(_ORDINARY_WORD.findall(rest))
    if ordinary + caseless >= max(4, 2 * native):
        return Verdict.DOUBTFUL if (native or not alone) and _is_a_command(rest) else Verdict.WRONG
    if native:
        return Verdict.RIGHT
    sentence_like = alone and _CAPITALISED.match(text)
    headline = len(text.split()) >= 4 and _FUNCTION_WORD.search(text)
    if (sentence_like and ordinary) or (alone and (caseless >= 1 or headline)):
        return Verdict.WRONG
    return Verdict.DOUBTFUL if sentence_like or headline or ordinary or caseless else Verdict.RIGHT


def _evidence_of(run: str) -> float:
    """How many words the run counts as. A capitalised one counts less: it may be a name."""
    if WIDE_RUN.match(run):
        return max(1, len(run) / 2)
    return 0.25 if run[0].isupper() else 1


def _is_a_command(foreign: str) -> bool:
    words = [word for word in foreign.split() if has_letters(word)]
    typed = words[0].islower() and all(map(str.isascii, words)) and words[-1][-1] not in ".!?"
    return typed and len(words) <= 8 and not _FUNCTION_WORD.search(foreign)


def _judge_han(text: str, language: Language) -> Verdict:
    """Tells apart the languages that share Han characters, by their national character sets."""
    han, kana = _HAN.findall(text), len(_KANA.findall(text))
    if language.code == "ko":
        chinese = len(han) >= 6 and not regex.search(r"\p{Hangul}", text)
        return Verdict.WRONG if chinese else Verdict.RIGHT
    if language.code == "ja":
        sentence = len(han) >= 20 and "。" in text
        chinese = not kana and (sentence or _only_in("gb2312", "cp932", han) >= 2)
        return Verdict.WRONG if chinese else Verdict.RIGHT
    if kana >= max(5, len(han)):
        return Verdict.WRONG
    if language.code not in ("zh", "zh-tw"):
        return Verdict.RIGHT
    right, wrong = _only_in("gb2312", "cp950", han), _only_in("cp950", "gb2312", han)
    if language.code == "zh-tw":
        right, wrong = wrong, right
    if wrong <= 2 * right:
        return Verdict.RIGHT
    # A name may rightly keep its own characters.
    return Verdict.WRONG if wrong >= 3 and len(han) > 4 else Verdict.DOUBTFUL


def _only_in(charset: str, other: str, characters: list[str]) -> int:
    return sum(_is_in(charset, each) and not _is_in(other, each) for each in characters)


@cache
def _is_in(charset: str, character: str) -> bool:
    return bool(character.encode(charset, errors="ignore"))


@cache
def _written_in(scripts: tuple[str, ...]) -> regex.Pattern[str]:
    letters = "".join(rf"\p{{Script={script}}}" for script in scripts)
    return regex.compile(rf"[{letters}][{letters}\p{{M}}ー]*+")
