"""What a model says beside its query, cut down to what it took for granted."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher

from chains.sql.prompting.extraction import QUERY_PLACE
from chains.sql.prompting.options import LIST_MARKER, without_emphasis
from chains.text.characters import fold, has_letters, shorten
from chains.text.inert_markdown import inert

MAX_ASSUMPTIONS = 6
_MAX_CHARACTERS = 300
_MAX_READ_CHARACTERS = 8_000
_MAX_COMPARED_TOKENS = 1_000
_LIKENESS_OF_A_REPAIR = 0.7


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.VERBOSE)


_SENTENCE_END = re.compile(
    r"(?<=[。！？])(?![”」）)])|(?<=[.!?])(?<!\b[a-zA-Z]\.)(?<!\bvs\.)\s+(?=[^a-z\d\s])"
)
_LABEL = _pattern(
    r"""(?:(?:my|key)\s)?(?P<kind>assum(?:ptions?|ed)(?:\smade)?|假设|假定|前提|(?:统计)?口径)
    (?:如下|说明)?\s?\d?\s*(?:[:：]\s*|$)
    | (?:notes?|explanation|说明|注意?|备注|解释)\s*(?:[:：]\s*|$)"""
)
_COURTESY = _pattern(
    r"""^(?:(?:sure(?:\sthing)?|ok(?:ay)?|certainly|of\scourse|alright|great|perfect|got\sit|yes|now|so
    |actually|one\smoment|好的?|当然(?:可以)?|明白了?|收到|没问题|是的|请?稍[等候]|请注意)
    (?:\s?[,，!！.。—]\s*|$) | (?:please\s)?note\sthat\s)+
    | [,，]\s*+(?:(?:so\s)?here(?:'s|\sis)|the\s(?:sql|query)\s(?:is|would)|以下是|下面是
    |(?:查询|sql|语句|\s){1,4}如下).*"""
)
# A sentence with one of these states a choice, however it begins.
_CHOICE = _pattern(
    r"""\b(?:assum|interpret|presum|treat|exclud|ignor)\w*
    | \b(?:tak(?:e|es|en|ing)|took|read|defin\w+|consider\w*|count(?:s|ed|ing)?|calculat\w+)\b
      .{0,60}\b(?:as|to\s(?:be|mean))\b
    | \b(?:means?|refers?\sto|rather\sthan|instead|because|calendar|fiscal)\b | ^since\b | ,\snot\b
    | \bonly\b(?!\sthe\s(?:top|first|columns?)\b)
    | 假[设定]|默认|视[为作]|理解[为成]|当[作成]|作为|定义为|口径|是指|指的是|不[含计]|不包[括含]
    | 排除 | ^["“「'][^"”」']{1,30}["”」']
    | [仅只](?:统计|计|算|包)|为准|自然[年月季周]|财年|而[不非]|由于|因为|按.{1,30}[算计]"""
)
_NO_ASSUMPTION = _pattern(
    r"""^(?:none|nothing|n/a|无|没有)\W*$ | \bno\s(?:\w+\s)?assumptions?\b
    | (?:无需?|没有)\w{0,4}假[设定] | unfiltered\s*[:：]"""
)
# Talk to oneself, to the reader or about an earlier try.
_ASIDE = _pattern(
    r"""^(?:wait|hmm+|maybe|perhaps|oops|the\suser|let\sme\s(?:know|think|check|look|see)|if\syou
    |please|feel\sfree|hope|thanks?|you(?:'re|\sare)\s(?:right|correct)|good\scatch)\b
    | ^(?:嗯|等等|也许|或许|用户(?:想|问|要|需要|希望|询问|的问题)
    |如果?[您你需有]|若[您你需]|请(?![假求款购])|希望|谢谢|[您你]说得对)
    | \b(?:sorry|apolog\w+|typo|mistake|query\sfailed|syntax\serror)\b | 抱歉|对不起|报错
    | [?？]$"""
)
# It announces the query, retells it, or tells a result that the model has not seen.
_FILLER = _pattern(
    r"""^(?:here|below|let(?:\sme|'s|\sus)|first|next|then|finally|done|based\son\sthe\sschema
    |(?:i|we)(?:'ll|'m|'ve|\s(?:will|am|have|can|should))?(?:\s(?:now|first|just|going\sto))?
      \s(?:run|quer|check|look|writ|search|fetch|f[iou]+nd|get|pull|execut|call|start|need|join|see
      |retriev|help|tr[yi]|calculat|comput|list|show|fix|correct|count\sthe|do\sthat)\w*
    |to\s(?:answer|find|get|do|calculate|count|list|determine)|you\scan
    |(?:it|this)\s(?:will|should|gives|returns|lists|shows|counts|finds|selects|joins|groups|sorts)
    |(?:runn|check|look|query|search|fetch|pull|call|fix|try|retry)ing|fixed|corrected)\b
    | ^(?:以下|下面|这是|让我|我们?(?:来|将|会|先|需要|可以|现在|这就|帮|为)
    |首先|然后|接下来|现在|正在|马上|为了|要查|已修|[您你]可以|`[A-Z]+[( ])
    | \b(?:query|sql|sql_execute|statement|the\serror|does\snot\sexist)\b
    | 查询|语句|修正|不存在|函数|子句|关联.{0,20}表
    | (?-i:\b(?:SELECT|JOIN|WHERE|(?:GROUP|ORDER)\sBY|LIMIT|ASC|DESC|SUM|COUNT|AVG)\b)
    | ^the\s(?:question|results?|check)\b | \b(?:group\sby|enough\sinformation)\b
    | 分组|[升降]序|表中|^找到|^结果
    | \b(?:is|was|are|were|ha[sd]|have)\sthe\s(?:top|most|least|\w{1,9}est)\b
    | 最[高低多少大小好差]\W*$ | [:：]$"""
)
# A heading, a table of made-up rows, a tag or a rule.
_NO_PROSE = re.compile(r"#|\||</?[a-z_]+>|[-=*_]{3}")
_COMMENT_MARKS = re.compile(r"^\s*(?:--+|#|/\*+|\*)|\*/\s*$", re.MULTILINE)
_TOKEN = re.compile(r"'[^']*'|\w+")


def assumptions_in(prose: str, listed: object = None, comments: Iterable[str] = ()) -> list[str]:
    """`listed` is the call's own argument. Most comments only retell the query's steps."""
    if isinstance(listed, str) and listed.startswith("["):
        # Some servers pass a list on as its JSON.
        with suppress(ValueError, RecursionError):
            listed = json.loads(listed)
    items = listed if isinstance(listed, list) else [listed]
    stated = "\n".join(f"- {each}" for each in items if isinstance(each, str))
    found = [*_sentences(f"Assumptions:\n{stated}"), *_sentences(prose)]
    found += (each for each in _sentences(_COMMENT_MARKS.sub("", "\n".join(comments))) if each[1])
    if len(found) > MAX_ASSUMPTIONS:
        found = [each for each in found if each[1]] or found
    return _distinct(inert(shorten(text, _MAX_CHARACTERS)) for text, _ in found)


def with_earlier(own: Sequence[str], sql: str, earlier: Sequence[str], tried: str) -> list[str]:
    """A model that mends a name or a join seldom says again what it assumed for the query `tried`.

    That still holds if the values are the same, unless it speaks of a name that has gone.
    """
    if not earlier:
        return list(own)
    old, new = (_TOKEN.findall(fold(each))[:_MAX_COMPARED_TOKENS] for each in (tried, sql))
    gone = set(old) - set(new)
    is_repair = (
        not any(token[0] in "'0123456789" for token in set(old) ^ set(new))
        and SequenceMatcher(None, old, new, autojunk=False).ratio() >= _LIKENESS_OF_A_REPAIR
    )
    if not is_repair or (old != new and any(map(_CHOICE.search, own))):
        return list(own)
    kept = (each for each in earlier if gone.isdisjoint(re.findall(r"\w+", fold(each), re.ASCII)))
    return _distinct([*kept, *own])


def _distinct(texts: Iterable[str]) -> list[str]:
    return list({fold(text).rstrip(".。"): text for text in texts}.values())[:MAX_ASSUMPTIONS]


def _sentences(prose: str) -> Iterator[tuple[str, bool]]:
    """Each that is no filler, with whether it plainly states a choice."""
    is_under_label = False
    for written in filter(None, map(str.strip, prose[:_MAX_READ_CHARACTERS].splitlines())):
        marker = LIST_MARKER.match(written := written.removeprefix("> "))
        line = without_emphasis(written[marker.end() if marker else 0 :]).replace("’", "'")
        is_stated = is_under_label = is_under_label and bool(marker)
        if label := _LABEL.match(line.lstrip("# ")):
            line, is_stated = line.lstrip("# ")[label.end() :], bool(label["kind"]) or is_stated
            is_under_label |= is_stated and not line
        if _NO_PROSE.match(line) and not is_stated:
            continue
        for place, sentence in enumerate(
            [line] if marker and is_stated else _SENTENCE_END.split(line)
        ):
            before, has_query, _ = sentence.partition(QUERY_PLACE)
            text = _COURTESY.sub("", before.strip())
            if not has_letters(text) or _NO_ASSUMPTION.search(text):
                continue
            if _ASIDE.search(text) and not (is_stated and place == 0):
                continue
            if text.endswith((":", "：")) and re.search(r"(?i)assumptions|以下假[设定]", text):
                is_under_label = True
            elif is_stated or _CHOICE.search(text):
                yield text.removeprefix("--").strip(" :：;；"), True
            elif not (has_query or text.startswith("--") or _FILLER.search(text)):
                yield text.rstrip(";；"), False
