"""Languages, by the names that people give them."""

import re
import unicodedata
from dataclasses import dataclass, replace

from chains.notices import Notice
from chains.text.characters import narrow

MAX_NAME_CHARACTERS = 60

# Codes | English name | scripts | other names. Chinese names are listed with 语 and simplified
# characters alone: `_key` folds the other spellings into those.
_TABLE = """
zh zho chi cn zh-cn zh-sg zh-hans chs | Simplified Chinese | Han | Chinese,Mandarin,中文,汉语,\
简体中文,简体,简中,中文简体,普通话,中国语,Chinese Simplified,Mandarin Chinese,중국어
zh-tw zh-hk zh-mo zh-hant cht | Traditional Chinese | Han | 繁体中文,繁体,繁中,正体中文,中文繁体,\
Chinese Traditional
yue | Cantonese | Han | 粤语,广东话
ja jpn jp | Japanese | Han Hiragana Katakana | 日语,日本语,にほんご
ko kor | Korean | Hangul Han | 韩语,韩国语,朝鲜语,한국어
en eng | English | Latin | 英语,영어,anglais,englisch,inglés
fr fra fre | French | Latin | 法语,français
de deu ger | German | Latin | 德语,deutsch
es spa | Spanish | Latin | 西班牙语,西语,español,castellano
pt por | Portuguese | Latin | 葡萄牙语,葡语,português
it ita | Italian | Latin | 意大利语,italiano
nl nld | Dutch | Latin | 荷兰语,nederlands
sv swe | Swedish | Latin | 瑞典语,svenska
da dan | Danish | Latin | 丹麦语,dansk
no nb nor | Norwegian | Latin | 挪威语,norsk
fi fin | Finnish | Latin | 芬兰语,suomi
pl pol | Polish | Latin | 波兰语,polski
cs ces | Czech | Latin | 捷克语,čeština
sk slk | Slovak | Latin | 斯洛伐克语,slovenčina
sl slv | Slovenian | Latin | 斯洛文尼亚语,slovenščina
hr hrv | Croatian | Latin | 克罗地亚语,hrvatski
hu hun | Hungarian | Latin | 匈牙利语,magyar
ro ron | Romanian | Latin | 罗马尼亚语,română
et est | Estonian | Latin | 爱沙尼亚语,eesti
lv lav | Latvian | Latin | 拉脱维亚语,latviešu
lt lit | Lithuanian | Latin | 立陶宛语,lietuvių
ca cat | Catalan | Latin | 加泰罗尼亚语,català
tr tur | Turkish | Latin | 土耳其语,türkçe
vi vie | Vietnamese | Latin | 越南语,tiếng việt
id ind | Indonesian | Latin | 印尼语,印度尼西亚语,bahasa indonesia
ms msa | Malay | Latin | 马来语,bahasa melayu
tl fil | Filipino | Latin | 菲律宾语,tagalog
sw swa | Swahili | Latin | 斯瓦希里语,kiswahili
la lat | Latin | Latin | 拉丁语
ru rus | Russian | Cyrillic | 俄语,俄罗斯语,русский
uk ukr | Ukrainian | Cyrillic | 乌克兰语,українська
bg bul | Bulgarian | Cyrillic | 保加利亚语,български
sr srp | Serbian | Cyrillic Latin | 塞尔维亚语,српски,srpski
kk kaz | Kazakh | Cyrillic Latin Arabic | 哈萨克语,қазақша
mn mon | Mongolian | Cyrillic Mongolian | 蒙古语,蒙语,монгол
el ell | Greek | Greek | 希腊语,ελληνικά
he heb iw | Hebrew | Hebrew | 希伯来语,עברית
ar ara | Arabic | Arabic | 阿拉伯语,阿语,العربية
fa fas | Persian | Arabic | 波斯语,farsi,فارسی
ur urd | Urdu | Arabic | 乌尔都语,اردو
ug uig | Uyghur | Arabic | 维吾尔语,维语,ئۇيغۇرچە
hi hin | Hindi | Devanagari | 印地语,हिन्दी,हिंदी
mr mar | Marathi | Devanagari | 马拉地语,मराठी
ne nep | Nepali | Devanagari | 尼泊尔语,नेपाली
bn ben | Bengali | Bengali | 孟加拉语,বাংলা
ta tam | Tamil | Tamil | 泰米尔语,தமிழ்
te tel | Telugu | Telugu | 泰卢固语,తెలుగు
th tha | Thai | Thai | 泰语,ไทย,ภาษาไทย
lo lao | Lao | Lao | 老挝语,ລາວ
km khm | Khmer | Khmer | 高棉语,柬埔寨语,ខ្មែរ
my mya | Burmese | Myanmar | 缅甸语,မြန်မာ
bo bod | Tibetan | Tibetan | 藏语,བོད་སྐད་
"""
_SIMPLIFIED = str.maketrans(
    "文語漢簡體國話韓粵廣東蘭亞臘爾馬羅義", "语语汉简体国话韩粤广东兰亚腊尔马罗意"
)
_TAGS = {"zh": "zh-CN", "zh-tw": "zh-TW"}
_TAG = re.compile(r"[a-z]{2,3}(?:-[a-z0-9]{2,8})+")


@dataclass(frozen=True)
class Language:
    """`name` is what the model is told. With no `scripts`, a reply's script is not checked.

    `tag` is how a file declares the language, as in pt-BR. It is empty if that is not known.
    """

    name: str
    code: str = ""
    scripts: tuple[str, ...] = ()
    tag: str = ""

    @property
    def direction(self) -> str:
        return "rtl" if self.scripts[:1] in (("Arabic",), ("Hebrew",)) else "ltr"


def _key(name: str) -> str:
    """The same for names that differ only in case, width, accents or punctuation."""
    letters = unicodedata.normalize("NFKD", name).casefold().translate(_SIMPLIFIED)
    return "".join(filter(str.isalnum, letters))


def _index() -> dict[str, Language]:
    index = {}
    for row in _TABLE.strip().splitlines():
        codes, name, scripts, others = row.split(" | ")
        code = codes.split()[0]
        language = Language(name, code, tuple(scripts.split()), _TAGS.get(code, code))
        for alias in (*codes.split(), name, *others.split(",")):
            index[_key(alias)] = language
    return index


_KNOWN = _index()


def find_language(written: str) -> Language:
    """A name that is not listed is passed on as written, if it could be a language's."""
    name = " ".join(narrow(written).split())
    if not _is_plausible(name):
        raise ValueError(
            Notice(
                "input.language",
                "give a language's name or code, such as en, zh-TW, English or 英语",
            )
        )
    tag = name.lower().replace("_", "-")
    first, *subtags = tag.split("-")
    if not _TAG.fullmatch(tag) or first not in _KNOWN:
        return _KNOWN.get(_key(name)) or _unlisted(name)
    base = _KNOWN[first]
    if base.code == "zh":
        traditional = "hans" not in subtags and {"hant", "tw", "hk", "mo"} & set(subtags)
        base = _KNOWN["zhtw"] if traditional else base
    if tag in ("zh-cn", "zh-hans", "zh-hant"):
        return replace(base, tag=_as_declared(tag))
    other_script = base.scripts != ("Han",) and any(len(subtag) == 4 for subtag in subtags)
    scripts = () if other_script else base.scripts
    return Language(
        f"{base.name} ({name.replace('_', '-')})", base.code, scripts, _as_declared(tag)
    )


def is_language_code(written: str) -> bool:
    """As a file or a key is named for its language: en, pt-BR, zh_Hans."""
    found = re.fullmatch(r"([a-z]{2})(?:[-_](?:[A-Za-z]{2}|[A-Z][a-z]{3}|\d{3}))*", written)
    return found is not None and found[1] in _KNOWN


def _as_declared(tag: str) -> str:
    first, *subtags = tag.split("-")
    return "-".join(
        [first, *(each.title() if len(each) == 4 else each.upper() for each in subtags)]
    )


def _unlisted(name: str) -> Language:
    """A regional form, such as "French (Canada)", is checked as its language is."""
    told = f'the language "{name}"'
    if not (base := _KNOWN.get(_key(name.partition("(")[0]))):
        is_tag = re.fullmatch(r"[a-z]{2,3}(?:[-_][A-Za-z0-9]{2,8})*", name)
        return Language(told, tag=_as_declared(name.lower().replace("_", "-")) if is_tag else "")
    # "Chinese (Taiwan)" does not say which characters it is written in.
    if base.scripts == ("Han",):
        return Language(told, scripts=base.scripts, tag="zh")
    return replace(base, name=told)


def _is_plausible(name: str) -> bool:
    kinds = {unicodedata.category(character)[0] for character in name if character not in " -_(),'"}
    short = len(name) <= MAX_NAME_CHARACTERS and len(name.split()) <= 5
    return short and "L" in kinds and kinds <= {"L", "M", "N"}
