"""What a translation must pass, apart from keeping its markup."""

from collections.abc import Mapping

from chains.text.languages import Language
from chains.text.scripts import weight
from chains.translation.checks.doubt import Doubt
from chains.translation.checks.model_chatter import count_sentences, paragraphs
from chains.translation.checks.script import Verdict, judge_script
from chains.translation.document.passage import MARKER, ReplyError
from chains.translation.glossary import is_rendered

# Human translations of a sentence this long are never under this share of its weight.
_LONG_ENOUGH_TO_COMPARE = 120
_LEAST_SHARE = 0.2
# The weight of a word, such as "the" or 个, that another language may rightly do without.
_A_PARTICLE = 3


def check_translation(
    reply: str, source: str, language: Language, terms: Mapping[str, str], *, alone: bool
) -> list[Doubt]:
    """Raises ReplyError if the reply cannot be used. `terms` are the glossary's, in the source."""
    prose = MARKER.sub("", reply).strip()
    size = weight(MARKER.sub("", source).strip())
    if not prose:
        if reply and size <= _A_PARTICLE:
            return [Doubt("empty", "is empty")]
        raise ReplyError("is empty")
    doubts = []
    if size >= _LONG_ENOUGH_TO_COMPARE and weight(prose) < size * _LEAST_SHARE:
        raise ReplyError("is far too short to be the whole translation")
    for term, rendering in terms.items():
        if not is_rendered(rendering, prose):
            raise ReplyError(f'does not translate the glossary term "{term}" as "{rendering}"')
    for rendering in terms.values():
        prose = prose.replace(rendering, " ")
    verdict = judge_script(prose, language, alone=alone)
    wrong_script = f"is not written in the script of {language.name}"
    if verdict is Verdict.WRONG:
        raise ReplyError(wrong_script)
    if (count := len(paragraphs(reply))) > 1:
        # A model may set a passage's sentences apart. Any more paragraphs are its own words.
        if count > count_sentences(source) + source.count("\n"):
            raise ReplyError("adds paragraphs to the text")
        doubts.append(Doubt("paragraphs", "adds paragraphs to the text"))
    if verdict is Verdict.DOUBTFUL:
        doubts.append(Doubt("script", wrong_script))
    return doubts
