"""How many plural forms a language has in gettext, and which numbers take each."""

import gettext
import re
from dataclasses import dataclass

from chains.text.languages import Language

_FEW = "n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20)"
_RULES = {
    "zh zh-tw yue ja ko vi id ms th lo km my bo": (1, "0"),
    "en de es pt it nl sv da no fi hu et ca tr sw la bg kk mn el he ur ug hi mr ne bn ta te": (
        2,
        "(n != 1)",
    ),
    "fr pt-BR fa tl": (2, "(n > 1)"),
    "ru uk sr hr": (3, f"(n%10==1 && n%100!=11 ? 0 : {_FEW} ? 1 : 2)"),
    "pl": (3, f"(n==1 ? 0 : {_FEW} ? 1 : 2)"),
    "cs sk": (3, "(n==1 ? 0 : n>=2 && n<=4 ? 1 : 2)"),
    "lt": (3, "(n%10==1 && n%100!=11 ? 0 : n%10>=2 && (n%100<10 || n%100>=20) ? 1 : 2)"),
    "lv": (3, "(n%10==1 && n%100!=11 ? 0 : n != 0 ? 1 : 2)"),
    "ro": (3, "(n==1 ? 0 : n==0 || (n%100>0 && n%100<20) ? 1 : 2)"),
    "sl": (4, "(n%100==1 ? 0 : n%100==2 ? 1 : n%100==3 || n%100==4 ? 2 : 3)"),
    "ar": (6, "(n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5)"),
}
_BY_CODE = {code: rule for codes, rule in _RULES.items() for code in codes.split()}
_HEADER = re.compile(r"\s*nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]{1,600});?\s*")
_NUMBERS = (*range(1, 130), 0, 1_000_000)


@dataclass(frozen=True)
class Plurals:
    """`numbers` holds, for each form, the first few numbers that take it."""

    header: str
    numbers: list[list[int]]


def plurals_in(header: str) -> Plurals | None:
    """From the value of Plural-Forms, unless that is a template's or cannot be read."""
    if not (found := _HEADER.fullmatch(header)):
        return None
    try:
        # The standard library's own parser of this arithmetic, which takes nothing else.
        form_of = gettext.c2py(found[2])
        forms = [form_of(number) for number in _NUMBERS]
    except (ValueError, ZeroDivisionError):
        return None
    numbers = [
        [number for number, own in zip(_NUMBERS, forms, strict=True) if own == form][:3]
        for form in range(int(found[1]))
    ]
    return Plurals(header.strip(), numbers)


def plurals_of(language: Language) -> Plurals | None:
    rule = _BY_CODE.get(language.tag) or _BY_CODE.get(language.code or language.tag)
    return plurals_in(f"nplurals={rule[0]}; plural={rule[1]};") if rule else None
