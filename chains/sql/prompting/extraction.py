"""Finds the SQL in a model's text, whole, and never mistakes a sentence for it."""

import json
import re
from itertools import islice

# Stands in prose where a query was taken out of a sentence.
QUERY_PLACE = "\0"

_MAX_BARE_STARTS = 20
_OPENING = re.compile(
    r"(?P<fence>`{3,9}|~{3,9})(?:[ \t]*+(?!select\b|with\b)(?P<label>[\w+-]*+)[ \t]*+\r?\n|sql\b)?",
    re.IGNORECASE,
)
# A fence that a quote follows is inside a string.
_FENCE = re.compile(
    rf"""{_OPENING.pattern}(?P<body>.*?)(?:(?<![`~])(?P=fence)[`~]*+(?!['"])|\Z)""",
    re.DOTALL | re.IGNORECASE,
)
_SQL_LABEL = re.compile(r"sql|postgres|mariadb", re.IGNORECASE)
_NAME = r"""(?:[\w.]+|"[^"\n]+"|`[^`\n]+`)"""
_QUERY = rf"""
    (?:\(\s*+){{0,5}}SELECT\b(?!`\s)
    | WITH\s+(?:RECURSIVE\s+)?{_NAME}\s*(?:\([^()]*\)\s*)?AS\s*(?:\w+\s+){{0,2}}\(
"""
# Writes are recognised so that the guard refuses them, rather than being returned as an answer.
_OTHER = rf"""
    INSERT\s+INTO\b | REPLACE\s+INTO\b | UPDATE\s+{_NAME}\s+SET\b | DELETE\s+FROM\b
    | (?:DROP|CREATE|ALTER|TRUNCATE)\s+(?:TABLE|VIEW|INDEX|DATABASE|SCHEMA|USER)\b
    | SHOW\s+(?:FULL\s+)?(?:TABLES|COLUMNS|CREATE)\b
    | (?-i:TRUNCATE|GRANT|PRAGMA|EXPLAIN|DESCRIBE)\s
"""
_FLAGS = re.IGNORECASE | re.VERBOSE
_STATEMENT = re.compile(rf"\s*(?:(?:--[^\n]*\n|/\*[^*]*\*/)\s*)*(?:{_QUERY}|{_OTHER})", _FLAGS)
_BARE_START = re.compile(
    rf"(?:^|[:：])[ \t]*+(?P<opening>{_QUERY}|{_OTHER}) | (?<![A-Za-z_])(?P<inline>{_QUERY})",
    _FLAGS | re.MULTILINE,
)
_CODE_SPAN = re.compile(r"(?<![`\w])`((?:SELECT|WITH)\s[^`]+)`", re.IGNORECASE)
_CODE_MARK = re.compile(r"[*=<>;_]|\w\(|\bFROM\b|\b(?:order|group) by\b")
_WRITTEN_CALL = re.compile(r'"sql"\s*:\s*("(?:[^"\\]|\\.)*")')
_TOKEN = re.compile(
    r"""'(?:[^'\\]|\\[^']|\\)*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?\*/|\w+|\s+|.""", re.DOTALL
)
_JOINING_WORDS = frozenset(
    """select from where group order by having limit offset fetch join inner left right full cross
    natural on using and or not in like between is as union intersect except all distinct case when
    then else end with window over asc desc set values for into
    """.split()  # noqa: SIM905
)


def unfenced(sql: str) -> str:
    """SQL given as an argument, less the Markdown fence that models and people leave round it."""
    sql = sql.removeprefix("\ufeff").strip()
    opening = _OPENING.match(sql)
    return sql[opening.end() :].removesuffix(opening["fence"]).strip() if opening else sql


def fenced_sql(text: str) -> str:
    """The last fenced statement: when a model corrects itself, the correction comes last."""
    blocks = _sql_blocks(text)
    return blocks[-1]["body"].strip() if blocks else ""


def _sql_blocks(text: str) -> list[re.Match[str]]:
    return [
        block
        for block in _FENCE.finditer(text)
        if (body := block["body"].strip())
        and (_SQL_LABEL.search(block["label"] or "") or _STATEMENT.match(body))
    ]


def prose_beside(text: str) -> str:
    """A reply less its code, and less what it says of a query that it goes on to correct."""
    blocks = _sql_blocks(text)
    prose = _FENCE.sub("\n", text[blocks[-2].end() if blocks[1:] else 0 :])
    if "sql_execute" in prose and _WRITTEN_CALL.search(prose):
        return f"{prose.partition('{')[0]}\n{prose.rpartition('}')[2]}"
    sql = "" if blocks else find_sql(prose)
    return prose.replace(sql, QUERY_PLACE) if sql else prose


def find_sql(text: str) -> str:
    """The statement in a reply, fenced or bare; empty if the reply is only prose."""
    if sql := fenced_sql(text):
        return sql
    # A server without a tool-call parser passes the model's call through as text.
    if "sql_execute" in text and (call := _WRITTEN_CALL.search(text)):
        try:
            return unfenced(json.loads(call[1], strict=False))
        except ValueError:
            return ""
    span = _CODE_SPAN.search(text)
    for start in islice(_BARE_START.finditer(text), _MAX_BARE_STARTS):
        opens_line = start["opening"] is not None
        place = start.start("opening" if opens_line else "inline")
        if span and span.start() < place < span.end():
            return span[1].strip()
        statement = _statement_at(text[place:])
        if _is_code(statement, opens_line=opens_line, is_whole=statement == text.strip()):
            return statement
    return ""


def _is_code(statement: str, *, opens_line: bool, is_whole: bool) -> bool:
    """ "Select one of these" and "I run SELECT statements only" are sentences."""
    keyword = re.split(r"\W", statement.lstrip("( \n"), maxsplit=1)[0]
    if keyword.upper() == "WITH":
        return True
    if statement.endswith(("?", "？")):
        return False
    marked = _CODE_MARK.search(statement) is not None
    if not opens_line:
        return keyword.isupper() and marked
    if keyword.isupper():
        return marked or not statement.endswith((".", "。"))
    is_plain_query = keyword.islower() and (is_whole or "from" in statement.split())
    return not statement.endswith((".", "。")) and (marked or is_plain_query)


def _statement_at(text: str) -> str:
    """Up to where prose resumes. A doubtful line is kept: a syntax error beats a lost filter."""
    depth, previous = 0, ""
    for token in _TOKEN.finditer(text):
        piece, rest = token[0], text[token.end() : token.end() + 200]
        if piece == ";" and not _STATEMENT.match(rest):
            return text[: token.end()]
        if piece == "。":
            return text[: token.start()].strip()
        if piece.isspace():
            if "\n" in piece and depth <= 0 and _may_end_with(previous) and _is_prose(piece, rest):
                return text[: token.start()]
        elif not piece.startswith(("--", "/*")):
            depth += (piece == "(") - (piece == ")")
            previous = piece
    return text.strip()


def _may_end_with(token: str) -> bool:
    needs_more = token.lower() in _JOINING_WORDS - {"asc", "desc", "end"} or token in ",+-/=<>|.;"
    return not needs_more


def _is_prose(gap: str, rest: str) -> bool:
    line = rest.partition("\n")[0].strip()
    first = re.split(r"\W", line, maxsplit=1)[0]
    ends_as_sentence = line.endswith((".", "。", "!", "！", "?", "？", ":", "："))
    if first.lower() in _JOINING_WORDS:
        return first.istitle() and ends_as_sentence
    if not gap.endswith("\n") or line.startswith(("--", "/*")):
        return False
    is_capitals = first.isascii() and first.isupper() and len(first) > 1
    return ends_as_sentence or (gap.count("\n") > 1 and not is_capitals and line[:1] not in "(,")
