"""What a translation must pass, apart from keeping its markup."""

from collections.abc import Iterator, Mapping

from chains.notices import Notice
from chains.text.characters import has_letters, weight
from chains.text.languages import Language
from chains.translation.checks.doubt import Doubt, Verdict
from chains.translation.checks.model_chatter import count_sentences, paragraphs
from chains.translation.checks.not_a_translation import check_is_a_translation
from chains.translation.checks.script import has_script_of, judge_script
from chains.translation.checks.senses import may_mean_otherwise
from chains.translation.checks.untranslated import is_unchanged, judge_unchanged
from chains.translation.document.passage import EMPTY, MARKER, ReplyError
from chains.translation.glossary import is_rendered

# The weight of a word, such as "the" or 个, that another language may rightly do without.
_A_PARTICLE = 3
_UNCHANGED = Notice("checks.unchanged", "is the same as the source")


def check_translation(
    reply: str,
    source: str,
    language: Language,
    terms: Mapping[str, str],
    *,
    alone: bool,
    strict: bool = True,
) -> list[Doubt]:
    """Raises ReplyError if the reply cannot be used. `terms` are the glossary's, in the source.

    `strict` is for a caller who is shown no notes: a missed term is then a failure, unless it may
    well have another sense here.
    """
    prose, original = (MARKER.sub(" ", text).strip() for text in (reply, source))
    if not any(map(str.isalnum, prose)) and has_letters(original):
        if reply and weight(original) <= _A_PARTICLE:
            return [Doubt("empty", EMPTY)]
        raise ReplyError(EMPTY)
    check_is_a_translation(prose, original)
    doubts = list(_check_terms(MARKER.sub("", reply), original, terms, strict))
    unchanged = is_unchanged(prose, original)
    for rendering in terms.values():
        prose = prose.replace(rendering, " ")
    if has_letters(prose):
        doubts += _check_language(prose, language, alone, unchanged)
    if (count := len(paragraphs(reply))) > 1:
        reason = Notice("checks.paragraphs", "adds paragraphs to the text")
        # A model may set a passage's sentences apart. Any more paragraphs are its own words.
        if count > count_sentences(source) + source.count("\n"):
            raise ReplyError(reason)
        doubts.append(Doubt("paragraphs", reason))
    return doubts


def reads_word_lists(reply: str, source: str, terms: Mapping[str, str]) -> bool:
    """Whether the check may have to load a word list, which is no work for the event loop."""
    return bool(terms) or is_unchanged(reply, source)


def _check_terms(
    reply: str, source: str, terms: Mapping[str, str], strict: bool
) -> Iterator[Doubt]:
    for term, rendering in terms.items():
        if not is_rendered(rendering, reply):
            reason = Notice(
                "checks.glossary",
                'does not translate the glossary term "{term}" as "{rendering}"',
                term=term,
                rendering=rendering,
            )
            if strict and not may_mean_otherwise(term, source):
                raise ReplyError(reason)
            yield Doubt("glossary", reason)


def _check_language(prose: str, language: Language, alone: bool, unchanged: bool) -> list[Doubt]:
    verdict = judge_script(prose, language, alone=alone)
    if verdict is not Verdict.RIGHT:
        reason = Notice(
            "checks.script", "is not written in the script of {language}", language=language.name
        )
        if verdict is Verdict.WRONG:
            raise ReplyError(reason)
        return [Doubt("unchanged", _UNCHANGED) if unchanged else Doubt("script", reason)]
    if not unchanged:
        return []
    in_script = has_script_of(language, prose)
    verdict = judge_unchanged(prose, language, alone=alone) if in_script else Verdict.DOUBTFUL
    if verdict is Verdict.WRONG:
        raise ReplyError(
            Notice(
                "checks.not_translated",
                "is the source sent back, which is not in {language}",
                language=language.name,
            )
        )
    return [] if verdict is Verdict.RIGHT else [Doubt("unchanged", _UNCHANGED, worth_a_retry=False)]
