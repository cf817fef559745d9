"""Finds a query's result in text that a caller sends back, by its form and never by its wording.

In a reply, a cell stands between a table's bars, after a warning's sign, or in prose about the
rows. The bars and the sign outlast escaping, quoting, joined lines and cuts.
"""

import re
from collections.abc import Callable

from chains.runtime.schemas import Turn
from chains.sql.prompting.extraction import fenced_sql
from chains.sql.schemas import SqlAgentOptions
from chains.text.personal_data import has_personal_data, may_identify, personal_kind

WITHHELD = "(A query's result, which is not shown to you.)"

_SIGN = r"(?:⚠|\\u26a0|&#9888;|&#x26a0;) "
# What a client makes of line ends, and the note on what a table leaves out.
_GAP = r"(?:[\s>]|\\+[rn]|&#?\w+;|<br ?/?>|\*[^*|]{1,200}\*)"
_TABLE_THEN_SQL = re.compile(rf" \\*\|{_GAP}{{0,40}}+(?:\\*`){{3,}}sql")
# A row's start or end, or the rule under the headings. Bars within a line may be a person's own.
_ROW_OR_WARNING = re.compile(
    rf"{_SIGN}|^\| |\| -{{3}}|\s\\*\|(?:\r?$|\\+[rn]|\"|{_GAP}{{1,40}}+\\*\|)", re.I | re.M
)
_SQL_BLOCK = re.compile(r"`{3,}sql\n")
_ALL_COLUMNS = re.compile(
    r"\b(?:select|distinct)\s{1,20}\*|\w\.\*(?![*\w])|, ?\* ?(?:,|from)", re.I
)
_NAME = re.compile(r"[^\W\d]\w{0,60}(?: (?:card|no|num|number|id|account)\b)?", re.I)
_VALUE = re.compile(r"[\w+](?:[\w@]|[.+/()-]{1,2}(?=\w)|(?<=\d)\)? \(?(?=\d))*+", re.ASCII)
_AMOUNT = re.compile(r"\d+\.\d+")
_HINT = re.compile(r"[\d@]")


def quotes_a_reply(text: str) -> bool:
    """A table with its SQL after it, which a person's own table does not have."""
    return _TABLE_THEN_SQL.search(text) is not None


def may_hold_a_result(text: str) -> bool:
    """What is left of a reply that was cut looks like any table, so any table counts."""
    return _ROW_OR_WARNING.search(text) is not None or quotes_a_reply(text)


def is_for_no_model(text: str, options: SqlAgentOptions) -> bool:
    if not may_hold_a_result(text):
        return False
    return not options.share_values or (options.mask_personal_data and _has_unshaped_data(text))


def holds_personal_data(text: str) -> bool:
    return has_personal_data(text) or _has_unshaped_data(text)


def without_results(turn: Turn, options: SqlAgentOptions) -> str:
    """An earlier turn as a model may read it. Rows and warnings were for the person."""
    text = turn.content
    if turn.role == "user":
        return WITHHELD if is_for_no_model(text, options) else text
    if not turn.private:
        return text
    if options.share_values:
        if not quotes_a_reply(prose_and_sql := _without_tables(text)):
            return prose_and_sql
    elif not is_for_no_model(text, options):
        return text
    # Where the quotation begins is unknown, since prose tells of the rows too.
    sql = fenced_sql(text)
    return f"```sql\n{sql}\n```" if sql and not _ROW_OR_WARNING.search(sql) else WITHHELD


def _has_unshaped_data(text: str) -> bool:
    return mask_repeated(text, "", text, lambda *_: "") != text


def _without_tables(reply: str) -> str:
    blocks = reply.replace("\r\n", "\n").split("\n\n")
    return "\n\n".join(
        block
        for index, block in enumerate(blocks)
        if not block.startswith("> ⚠")
        and not (block.startswith("|") and any(map(_SQL_BLOCK.match, blocks[index : index + 3])))
        # The note on what a table leaves out.
        and not (block.startswith("*") and any(map(_SQL_BLOCK.match, blocks[index : index + 2])))
    )


def mask_repeated(text: str, typed: str, exchange: str, mask: Callable[[str, str], str]) -> str:
    """Masks personal data of no known shape, which was put back into a reply for its reader.

    Such a value was known by its column. So if the `exchange` names such a column, or selects
    every column, `mask(value, kind)` replaces each value that could be one and was not `typed`.
    """
    suspects = set(filter(_is_suspect, {*_VALUE.findall(text)} - {*_VALUE.findall(typed)}))
    if not suspects:
        return text
    kinds = map(personal_kind, dict.fromkeys(_NAME.findall(exchange)))
    if not (kind := next(filter(None, kinds), "ID" if _ALL_COLUMNS.search(exchange) else "")):
        return text
    return _VALUE.sub(lambda each: mask(each[0], kind) if each[0] in suspects else each[0], text)


def _is_suspect(value: str) -> bool:
    is_candidate = _HINT.search(value) and may_identify(value)
    return bool(is_candidate) and not (_AMOUNT.fullmatch(value) or has_personal_data(value))
