"""What the assistant may say unchecked once it has read data, as it tells nothing of the data."""

import re
from collections.abc import Iterable

from chains.sql.answering.claims.asking import states_nothing
from chains.text.questions import names_a_relative_time
from chains.text.words import terms

# The numbers of a program are no figures. Those of a block of text or of data are.
_PROGRAM = re.compile(
    r"(?:\A|\s*\n) *(`{3,}|~{3,}) *(?:sql|py(?:thon)?|(?:ba|z)?sh(?:ell)?|powershell"
    r"|java(?:script)?|[jt]s|typescript|kotlin|c|cpp|csharp|go|rust|ruby|r|vba)",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"\s*(?:--|#|//) ")
# Words by which a question leans on the turns before it, or speaks of figures of one's own.
_LEANING = re.compile(
    r"^\W*(?:and|but|so|then|only|also|now)\b|(?:what|how) about"
    r"|\b(?:it|its|that|this|these|those|they|them|their|there|same|above|again|instead|others?|ones?"
    r"|rest|each|we|us|our|my|total|sum|average|mean|median|percent\w*|share|ratio|difference|rows?"
    r"|data|results?|figures?|trend|forecast|summar\w+|top|most|least|best|worst)\b"
    r"|[呢那这它其该此再各每]|[他她我咱]们|上[面述]|刚才|总[共计和数额结]|[合一][计共]|平均|占比|比例|差"
    r"|数据|结果|趋势|预测|排名|最[多少好]",
    re.IGNORECASE,
)
_COMMON = frozenset(["多少", "有多", "是多", "什么", "是什", "哪些", "哪个", "请问"])


class Exemptions:
    """Sees the sentences of one reply in turn."""

    def __init__(self, question: str, earlier: Iterable[str], *, has_rows: bool) -> None:
        """`earlier` is all that was said of data, or nothing if some was read for this question."""
        self._has_rows = has_rows
        self._fence = ""
        self._subject = {term for text in earlier for term in _terms_in(text)}
        self._is_on_another_subject = (
            bool(self._subject)
            and len(asked := _terms_in(question)) > 1
            and self._subject.isdisjoint(asked)
            and not (_LEANING.search(question) or names_a_relative_time(question))
        )

    def include(self, sentence: str) -> bool:
        if self._is_in_a_program(sentence):
            return not _COMMENT.match(sentence)
        if self._is_on_another_subject and self._subject.isdisjoint(_terms_in(sentence)):
            return True
        return not self._has_rows and states_nothing(sentence)

    def _is_in_a_program(self, sentence: str) -> bool:
        if self._fence:
            if self._fence in sentence:
                self._fence = ""
                return False
            return True
        self._fence = found[1] if (found := _PROGRAM.fullmatch(sentence)) else ""
        return bool(self._fence)


def _terms_in(text: str) -> set[str]:
    return {term for term in terms(text) if not term.isdigit()} - _COMMON
