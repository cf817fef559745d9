"""What Office needs to know of a language: its tag, its direction, and fonts that can show it."""

import re
from typing import NamedTuple

from chains.text.languages import Language

# Where the usual region is not the language's code in capitals, as it is in fr-FR.
_REGIONS = """
zh-CN zh-TW ja-JP ko-KR en-US pt-BR sv-SE da-DK cs-CZ sl-SI et-EE ca-ES vi-VN ms-MY sw-KE uk-UA
sr-RS kk-KZ el-GR he-IL ar-SA fa-IR ur-PK ug-CN hi-IN mr-IN ne-NP bn-BD ta-IN te-IN lo-LA km-KH
my-MM bo-CN
"""
_TAGS = {
    **{tag[:2]: tag for tag in reversed(_REGIONS.split())},
    "zh-tw": "zh-TW",
    "yue": "zh-HK",
    "no": "nb-NO",
    "tl": "fil-PH",
    "la": "la-Latn",
}
_ASKED_FOR = re.compile(r"\(([A-Za-z]{2,3})-([A-Za-z]{2})\)")
_SIMPLE_SCRIPTS = {"Latin", "Cyrillic", "Greek", "Han", "Hangul"}


class Fonts(NamedTuple):
    """Two fonts that come with Office, and a pattern for others that have the same glyphs."""

    for_pages: str
    for_slides: str
    others: str


_TRADITIONAL = Fonts("PMingLiU", "Microsoft JhengHei", r"MingLiU|JhengHei|DFKai|\b(TC|TW|HK)\b|體")
_FONTS = {
    "zh": Fonts(
        "SimSun",
        "Microsoft YaHei",
        r"Sim(Sun|Hei)|YaHei|DengXian|KaiTi|FangSong|\b(SC|CN|GB)\b|[宋黑楷]|等线|华文|方正|苹方",
    ),
    "zh-tw": _TRADITIONAL,
    "yue": _TRADITIONAL,
    "ja": Fonts("MS Mincho", "Yu Gothic", r"Mincho|(MS|Yu) P?Gothic|Meiryo|\bJP\b|明朝|[ァ-ヶ]"),
    "ko": Fonts("Malgun Gothic", "Malgun Gothic", r"Malgun|Batang|Gulim|Dotum|\bKR\b|[가-힣]"),
}


class Locale(NamedTuple):
    """`tag` is empty for a language that is not listed, and `fonts` is for East Asian ones."""

    tag: str
    fonts: Fonts | None
    right_to_left: bool
    complex_script: bool

    def has_glyphs(self, font: str) -> bool:
        return bool(self.fonts and re.search(self.fonts.others, font))


def locale_of(language: Language) -> Locale:
    code, script = language.code, (*language.scripts, "Latin")[0]
    tag = _TAGS.get(code) or (code and f"{code}-{code.upper()}")
    if asked := _ASKED_FOR.search(language.name):
        tag = f"{asked[1].lower()}-{asked[2].upper()}"
    return Locale(
        tag, _FONTS.get(code), script in ("Arabic", "Hebrew"), script not in _SIMPLE_SCRIPTS
    )
