"""Whether a glossary's term may be in a text in another sense, as "run" is in "the long run"."""

from chains.text import chinese
from chains.text.characters import has_letters
from chains.text.chinese import dictionary
from chains.text.english import is_everyday

_MANY_SENSES = 3
# A label such as 这些房子 gives a word no room for an idiom.
_REST_OF_A_LABEL = 2


def may_mean_otherwise(term: str, text: str) -> bool:
    """Reads word lists on first use."""
    rest = text.casefold().replace(term.casefold(), "")
    if not has_letters(rest):
        return False
    if not chinese.HAN_RUN.fullmatch(term):
        return not term.isupper() and all(map(is_everyday, term.lower().split()))
    word = chinese.simplified(term)
    runs = [run for run in chinese.HAN_RUN.findall(chinese.simplified(text)) if word in run]
    entries = dictionary().entries(word)
    if entries and not any(word in chinese.split(run) for run in runs):
        # 行 in 银行.
        return True
    senses = sum(not sense.startswith("CL:") for entry in entries for sense in entry.senses)
    return senses >= _MANY_SENSES and sum(map(str.isalpha, rest)) > _REST_OF_A_LABEL
