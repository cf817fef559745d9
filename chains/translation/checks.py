"""What a translation must pass, apart from keeping its markup."""

from collections.abc import Mapping

from chains.translation.glossary import is_rendered
from chains.translation.languages import Language
from chains.translation.passage import MARKER, ReplyError
from chains.translation.scripts import Verdict, judge_script, weight

# Human translations of a sentence this long are never under this share of its weight.
_LONG_ENOUGH_TO_COMPARE = 120
_LEAST_SHARE = 0.2


class DoubtfulReplyError(ReplyError):
    """Worth a second try, but accepted if the model says it again."""


def check_translation(
    reply: str, source: str, language: Language, terms: Mapping[str, str], *, alone: bool
) -> None:
    """Raises ReplyError. `terms` are the glossary's entries that occur in the source."""
    prose = MARKER.sub("", reply).strip()
    if not prose:
        raise ReplyError("is empty")
    size = weight(MARKER.sub("", source))
    if size >= _LONG_ENOUGH_TO_COMPARE and weight(prose) < size * _LEAST_SHARE:
        raise ReplyError("is far too short to be the whole translation")
    for term, rendering in terms.items():
        if not is_rendered(rendering, prose):
            raise ReplyError(f'does not translate the glossary term "{term}" as "{rendering}"')
    for rendering in terms.values():
        prose = prose.replace(rendering, " ")
    verdict = judge_script(prose, language, alone=alone)
    if verdict is not Verdict.RIGHT:
        error = ReplyError if verdict is Verdict.WRONG else DoubtfulReplyError
        raise error(f"is not written in the script of {language.name}")
    if "\n\n" in reply:
        raise DoubtfulReplyError("has more paragraphs than the text")
