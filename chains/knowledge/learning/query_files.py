"""Reads past queries as people have them: a script, JSON, a CSV export or a server's log."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from chains.database.engines.dialect import Dialect
from chains.errors import InputError
from chains.knowledge.learning.statements import split_statements
from chains.notices import cause_of
from chains.text.characters import plain

MAX_FILE_BYTES = 64 << 20

_QUERY_NAMES = (
    *("sql", "query", "sql_text", "query_text", "sql_query", "query_sql", "statement"),
    *("query_sample_text", "digest_text", "argument", "sql语句", "查询语句", "语句", "查询"),
)
_QUESTION_NAMES = ("question", "nl_query", "问题", "title", "标题", "description", "描述")
_TITLE_ROWS = 10
_GENERAL_LOG_ENTRY = re.compile(
    r"^(?:\d{4}-\d\d-\d\dT\S+|\d{6}\s+\d?\d:\d\d:\d\d|\t)[^\S\n]+\d+\s"
    r"([A-Z][A-Za-z \xa0]{2,20})(?:\t|$)",
    re.MULTILINE,
)
_SLOW_LOG_ENTRY = re.compile(r"^# Query_time: ", re.MULTILINE)
_LOG_HEADING = re.compile(r"^Time\s+Id Command\s+Argument$", re.MULTILINE)
_LOG_NOISE = re.compile(
    r"^(?:# .*|SET timestamp=\d+;|use \S+;|.*, Version: .*started with:|Tcp port: .*)$"
    f"|{_LOG_HEADING.pattern}",
    re.MULTILINE,
)


class PastQuery(NamedTuple):
    sql: str
    question: str = ""
    database: str = ""


def read_queries(file: Path, dialect: Dialect) -> list[PastQuery]:
    """Every statement, whatever it does. The form is told by the content."""
    try:
        with file.open("rb") as opened:
            content = opened.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError.of(
            "terminal.file_unreadable", "{file}: {cause}.", file=file, cause=cause_of(error)
        ) from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError.of(
            "terminal.queries_too_large",
            "{file} is larger than {megabytes} MiB. Give a part of it.",
            file=file,
            megabytes=MAX_FILE_BYTES >> 20,
        )
    text = re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", errors="replace"))
    # A log holds the raw bytes of whatever was inserted.
    if (logged := _log_entries(text)) is not None:
        split = {
            entry: [PastQuery(statement.sql) for statement in split_statements(entry, dialect)]
            for entry in set(logged)
        }
        found = [query for entry in logged for query in split[entry]]
    elif "\ufffd" in text or "\0" in text:
        raise InputError.of(
            "terminal.file_not_utf8", "{file} is not UTF-8 text. Save it as UTF-8.", file=file
        )
    else:
        found = [
            PastQuery(statement.sql, record.question or statement.comment, record.database)
            for record in _records(file, text)
            for statement in split_statements(record.sql, dialect)
        ]
    if not found:
        raise InputError.of("terminal.no_queries", "{file} holds no queries.", file=file)
    return found


def _log_entries(text: str) -> list[str] | None:
    if _SLOW_LOG_ENTRY.search(text):
        slow = _SLOW_LOG_ENTRY.split(text)[1:]
        return [_LOG_NOISE.sub("", entry.partition("\n")[2]) for entry in slow]
    _, *parts = _GENERAL_LOG_ENTRY.split(text)
    entries = list(zip(parts[::2], parts[1::2], strict=True))
    queries = [_LOG_NOISE.sub("", sql) for verb, sql in entries if verb in ("Query", "Execute")]
    return queries if queries or _LOG_HEADING.search(text) else None


def _records(file: Path, text: str) -> Iterator[PastQuery]:
    if text.lstrip().startswith(("{", "[")) or file.suffix.lower() in (".json", ".jsonl"):
        yield from _json_records(file, text)
    elif (rows := _csv_rows(file, text)) is not None:
        yield from map(_record, rows)
    elif file.suffix.lower() in (".csv", ".tsv"):
        raise InputError.of(
            "terminal.queries_need_header",
            "{file} needs a header row with a column named sql or query.",
            file=file,
        )
    else:
        yield PastQuery(text)


def _json_records(file: Path, text: str) -> Iterator[PastQuery]:
    """One object a line, or an array of them."""
    decoder, position = json.JSONDecoder(), 0
    visible = re.compile(r"[^\s\ufeff]")
    while start := visible.search(text, position):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            line = text.count("\n", 0, start.start()) + 1
            raise InputError.of(
                "terminal.queries_not_json",
                "{file}, from line {line}: not valid JSON: {cause}.",
                file=file,
                line=line,
                cause=error,
            ) from None
        for item in value if isinstance(value, list) else [value]:
            if not isinstance(item, dict) or set(map(_name, item)).isdisjoint(_QUERY_NAMES):
                line = text.count("\n", 0, start.start()) + 1
                raise InputError.of(
                    "terminal.query_missing",
                    '{file}, line {line}: each object needs "sql" or "query".',
                    file=file,
                    line=line,
                )
            yield _record(item)


def _csv_rows(file: Path, text: str) -> list[dict[str, str]] | None:
    csv.field_size_limit(MAX_FILE_BYTES)
    is_named_so = file.suffix.lower() in (".csv", ".tsv")
    for delimiter in ",\t;|":
        rows = csv.reader(io.StringIO(text.lstrip()), delimiter=delimiter, skipinitialspace=True)
        # In a script, a line further down may well read `query,`.
        for header in islice(rows, _TITLE_ROWS if is_named_so else 1):
            is_script = re.match(r"\s*(select\s|with\s|--|/\*)", "".join(header), re.IGNORECASE)
            if not is_script and not set(map(_name, header)).isdisjoint(_QUERY_NAMES):
                if len(header) == 1:  # With one column, people quote nothing.
                    return [{header[0]: delimiter.join(row)} for row in rows]
                return [dict(zip(header, row, strict=False)) for row in rows]
    return None


def _record(fields: Mapping[str, Any]) -> PastQuery:
    # JSON can hold half of a character, which no file can.
    texts = {
        _name(name): text.encode(errors="replace").decode()
        for name, text in fields.items()
        if isinstance(text, str)
    }

    def first(*names: str) -> str:
        return next((text for name in names if (text := texts.get(name, "").strip())), "")

    question = " ".join(first(*_QUESTION_NAMES).split())
    return PastQuery(first(*_QUERY_NAMES).replace("\r\n", "\n"), question, first("db", "db_id"))


def _name(heading: str) -> str:
    return re.sub(r"sql_(?=语)", "sql", re.sub(r"[\s-]+", "_", plain(heading)))
