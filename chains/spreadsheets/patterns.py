"""How people write numbers and dates. Each pattern is read alike by Python and DuckDB."""

import re
from typing import Literal

WIDE = "０１２３４５６７８９．，－＋％（）／：￥＄−–’\u202f\u2009"
NARROW = "0123456789.,-+%()/:¥$--'  "
_NARROWING = str.maketrans(WIDE, NARROW)

CURRENCY = r"(?:[A-Z]{0,2}[$¥]|[£฿₠-₿円원]|zł|Kč|RMB|CNY|USD|EUR|GBP|JPY|HKD|CHF)"
_MEASURES = "元|件|个|人|台|次|岁|天|吨|公斤|千克|克|米|公里|kg|mg|g|lbs?|km|cm|mm|ml|pcs"
_UNIT = rf"(?: ?(?:%|[万亿]元?|{CURRENCY}|{_MEASURES}))?"
POWERS = {"%": -2, "万": 4, "亿": 8}
_WITH_POINT = (
    r"(?:(?:[1-9]\d{0,2}(?:[, ']\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|\d+)(?:\.\d+)?|\.\d+)"
    r"(?:[eE][-+]?\d{1,3})?"
)
_WITH_COMMA = r"(?:[1-9]\d{0,2}(?:[. ]\d{3})+|\d+)(?:,\d+)?"


def _signed(digits: str) -> str:
    sign = rf"(?:{CURRENCY} ?)?"
    return (
        rf"(?:[-+] ?{sign}|{sign}[-+]?){digits}{_UNIT}|{sign}{digits}{_UNIT}-"
        rf"|{sign}\({sign}{digits}{_UNIT}\){_UNIT}"
    )


POINT_NUMBER, COMMA_NUMBER = _signed(_WITH_POINT), _signed(_WITH_COMMA)
DIGITS = r"\.?\d(?:[\d.,' ]*\d)?"
PLAIN_INTEGER = r"-?(?:0|[1-9]\d{0,14})"
PLAIN_NUMBER = rf"{PLAIN_INTEGER}(?:\.\d{{1,18}})?"

ISO_DATE = r"\d{4}-\d\d-\d\d"
ISO_DATETIME = rf"{ISO_DATE}(?:[ T]\d\d:\d\d:\d\d(?:\.\d{{1,6}})?)?"
ZONED_DATETIME = rf"{ISO_DATE}[ T]\d\d:\d\d:\d\d(?:\.\d{{1,6}})? ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)"
UTC_DATETIME = rf"{ISO_DATE}[ T]\d\d:\d\d:\d\d(?:\.\d{{1,6}})? ?(?:Z|UTC|\+00(?::?00)?)"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
YEAR_FIRST = r"\d{4} ?[-/.年] ?\d\d? ?[-/.月] ?\d\d?(?: ?[日号])?"
YEAR_LAST = r"\d\d?[-/.]\d\d?[-/.]\d{4}"
SHORT_YEAR = r"\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d"
MONTH_NAMED = rf"(?:{_DAY}[- ]{_MONTH}|{_MONTH} {_DAY}),?[- ](?:\d{{4}}|\d\d)"
TIME = r"(?:[上下]午 ?)?\d\d?[:时点]\d\d?(?:[:分]\d\d?(?:\.\d{1,6})?秒?|分)?(?: ?[AaPp][Mm])?"
DATE = rf"(?:{YEAR_FIRST}|{YEAR_LAST}|{SHORT_YEAR}|{MONTH_NAMED})(?:(?:,? |T)?{TIME})?"
DURATION = r"-?\d{1,6}:[0-5]\d:[0-5]\d(?:\.\d{1,6})?"
BOOLEAN = "(?i:true|false)"

# What stands in a column of numbers or dates for "there is none".
NO_VALUE = (
    r"(?i:[-—–―ー/?.…]+|n/?a|n\. ?a\.?|n/d|n\.d\.|k\. ?a\.|s/o|s\.o\.|n\.v\.t\.|н/д|<na>"
    r"|null|[(<]null[>)]|none|nil|nan|nat|\\N|not (?:available|applicable)|no data|\(blank\)"
    r"|[暂暫]?[无無](?:数据|資料)?|空|\(空白\)|不[适適]用|(?:該当)?なし|없음"
    r"|[¥$€£] *-|0000-00-00(?: 00:00:00)?)"
)
# What a spreadsheet shows where a formula failed, in the languages that translate it.
ERROR = (
    r"(?i:#(?:n/[abd]|nv|н/д|getting_data|[¡¿]?(?:div/0|дел/0|value|valeur|valore?|wert|waarde"
    r"|знач|ref|rif|bezug|verw|ссылка|name?|nome?|nombre|naam|имя|num|zahl|getal|число|null?|nulo"
    r"|spill|calc|field|blocked|connect|busy|unknown|python|error)[!?]))"
)
NOTHING = f"{NO_VALUE}|{ERROR}"

# Headings of columns whose digits are no amount, and of those that hold some kind of key.
NEVER_AMOUNT = re.compile(
    r"(?i)(\b|_)((tele)?phone|mobile|tel|fax|zip|post(al)?[ _]?code|isbn|iban|ssn|barcode)"
    r"[ _]?(no\.?|number|code)?$"
    r"|(电话|手机|传真|身份证|证件|银行卡)(号码?)?$|(邮编|卡号|账号|条码)$"
)
KEY = re.compile(r"(?i:(\b|_)(id|no|code|sku|number|ref|version)\.?$)|[a-z]I[dD]$|[号码]$")
DATE_HEADING = re.compile(r"(?i)(\b|_)(date|day|dt)(\b|_)|[a-z]date$|日期|生日|时间")
BIRTH_HEADING = re.compile(r"(?i)birth|born|(\b|_)dob(\b|_)|出生|生日|生年|geburt|naissance|nacim")
AMOUNT_HEADING = re.compile(
    r"(?i)amount|total|sales|revenue|cost|price|salary|quantity|qty|(\b|_)count(\b|_)|population"
    r"|betrag|umsatz|preis|menge|importe?|precio|valor|ventas|montant|prix|bedrag"
)

Kind = Literal["", "number", "date", "text"]
_NUMBER = re.compile(f"{POINT_NUMBER}|{COMMA_NUMBER}", re.ASCII)
_DATE = re.compile(f"{DATE}|{ZONED_DATETIME}|{TIME}|{DURATION}", re.ASCII)
_NOTHING = re.compile(NOTHING)


def narrowed(text: str) -> str:
    return text.translate(_NARROWING)


def kind_of(cell: str) -> Kind:
    """Empty for a blank cell or one that means "no value"."""
    text = narrowed(cell)
    if not text or _NOTHING.fullmatch(text):
        return ""
    if len(text) > 60:
        return "text"
    return "number" if _NUMBER.fullmatch(text) else "date" if _DATE.fullmatch(text) else "text"
