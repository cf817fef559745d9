"""Splits SQL into tokens, and refuses any text that server and parser might split differently."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import sqlglot
from rapidfuzz.distance import OSA
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

from chains.database.engines.dialect import Dialect
from chains.errors import QueryRefusedError
from chains.notices import Notice

MAX_SQL_CHARACTERS = 100_000
MAX_NESTING = 30

_REFUSALS: dict[str, Callable[[str], str]] = {
    "hint": lambda _: Notice(
        "guard.hint_comment",
        "Optimizer hints and executable comments (/*+, /*!, /*M!) are not allowed. Remove it.",
    ),
    "unclosed": lambda text: Notice(
        "guard.unclosed",
        "A string, quoted name or comment that begins with {text} is never closed.",
        text=text,
    ),
    "variable": lambda text: Notice(
        "guard.variable",
        "Variables and assignments ({text}) are not allowed. Use a CTE or a window function.",
        text=text,
    ),
    "stray": lambda text: Notice(
        "guard.stray",
        "{text} is not allowed outside quotes. Write values into the query, without parameters.",
        text=text,
    ),
    "continued": lambda _: Notice(
        "guard.continued_string",
        "A string may not continue on the next line after its quote. Join them with ||.",
    ),
    "escaped_name": lambda _: Notice(
        "guard.escaped_name", 'U&"..." names are not allowed. Write the name itself.'
    ),
}
# What word processors and input methods put in place of a space.
_ODD_SPACE = re.compile(r"[^\S \t\r\n]|[\ufeff\u200b]")
_UNSENDABLE = re.compile(r"[\x00\ud800-\udfff]")
# A server reads `1.0from` as two tokens, and the parser may not.
_GLUED_NUMBER = re.compile(
    r"(?<![\w$.])(?>\d+\.\d*(?:e[+-]?\d+)?|\.\d+(?:e[+-]?\d+)?|\d+e[+-]?\d+)[^\W\d]\w*", re.I
)
_GLUED_INTEGER = re.compile(r"(?<![\w$])(?!0[xob])\d++(?!e[+-]?\d|_\d)[^\W\d]\w*", re.I)
_QUERY_START = re.compile(r"\(|(?:select|with|values)\b", re.I)
_FROM = re.compile(r"from\b", re.I)
_EXPLAIN = re.compile(r"(?:explain(?:\s+query\s+plan)?|describe|desc)\b\s*", re.I)
_LISTING = re.compile(r"(?:show|describe|desc|explain)\b", re.I)
_PADDING = " \t\r\n;；"
_FIRST_WORD = re.compile(r"\w+|.")
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_STRING_PREFIX = re.compile(r"(?:[benx]|u&)?", re.I)
_QUOTE = re.compile("['\"`]")
# The first words of statements, in any engine. Any other first word may be a typo.
_STATEMENTS = frozenset(
    """abort alter analyse analyze attach backup begin binlog cache call change check checkpoint
    checksum clone close cluster comment commit copy create deallocate declare delete desc describe
    detach discard do drop end exec execute explain fetch flush get grant handler help import insert
    install kill listen load lock merge move notify optimize pragma prepare purge reassign refresh
    reindex release rename repair replace reset restart revoke rollback savepoint security set show
    shutdown signal start stop table truncate uninstall unlisten unlock update use vacuum xa
    """.split()  # noqa: SIM905
)
_KEYWORDS = (
    *("SELECT", "FROM", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "JOIN", "UNION"),
    *("DISTINCT", "BETWEEN", "WITH", "SHOW", "DESCRIBE", "EXPLAIN"),
)


@dataclass(frozen=True)
class Lexed:
    """`text` is what the server gets. `bare` is the same, with its comments blanked."""

    text: str
    bare: str
    tokens: list[Token]


def without_comments(sql: str, dialect: Dialect) -> str:
    return _scan(sql, dialect)[1].strip(_PADDING)


def comments_in(sql: str, dialect: Dialect) -> list[str]:
    """With their marks. Those that stand together are one text."""
    text, bare, _, _ = _scan(sql, dialect)
    gaps = (text[gap.start() : gap.end()].strip() for gap in re.finditer(r"\s{2,}", bare))
    return list(filter(None, gaps))


def classify(sql: str, dialect: Dialect) -> tuple[Literal["query", "plan", "listing"], str]:
    """What is asked for, and the text to go on with. Whatever is unknown counts as a query."""
    if not _starts_query(sql, 0, dialect):
        bare = without_comments(sql, dialect)
        if (explain := _EXPLAIN.match(bare)) and _starts_query(bare, explain.end(), dialect):
            return "plan", bare[explain.end() :]
        if _LISTING.match(bare):
            return "listing", bare
    return "query", sql


def lex(sql: str, dialect: Dialect) -> Lexed:
    text, bare, code, quoted = _scan(sql, dialect)

    end = len(code.rstrip(_PADDING))
    start = end - len(code[:end].lstrip(" \t\r\n;"))
    if not end:
        raise QueryRefusedError.of("guard.empty", "The query is empty. Send one SELECT.")
    if not _starts_query(code, start, dialect):
        raise _not_a_query(bare, start)
    if ";" in code[start:end]:
        raise QueryRefusedError.of(
            "guard.several_statements", "Only one statement is allowed. Send a single SELECT."
        )
    glued = _GLUED_NUMBER.search(code) or (
        not dialect.names_may_start_with_digit and _GLUED_INTEGER.search(code)
    )
    if glued:
        raise QueryRefusedError.of(
            "guard.glued_number",
            "Put a space after the number in {text}, or quote it.",
            text=glued[0][:40],
        )
    if ";" in code[:start]:
        text = bare = " " * start + bare[start:]
    text, bare = text[:end], bare[:end]

    readable = _with_stand_ins(bare, code[:end], dialect)
    try:
        tokens = sqlglot.tokenize(readable, dialect.sqlglot)
    except TokenError:
        raise QueryRefusedError.of(
            "guard.unreadable", "The query cannot be read. Check its quotes and numbers."
        ) from None
    _check_tokens(readable, tokens, quoted)
    return Lexed(text, bare, tokens)


def _starts_query(text: str, start: int, dialect: Dialect) -> bool:
    is_from = dialect.query_may_start_with_from and _FROM.match(text, start)
    return bool(is_from or _QUERY_START.match(text, start))


def not_a_read(word: str) -> QueryRefusedError:
    return QueryRefusedError.of(
        "guard.read_only",
        "{word} is not allowed: this database is read-only. Send one SELECT query.",
        word=word.upper(),
    )


def _not_a_query(bare: str, start: int) -> QueryRefusedError:
    word = _FIRST_WORD.findall(bare, start, start + 40)[0]
    if word.lower() in _STATEMENTS:
        return not_a_read(word)
    line = bare.count("\n", 0, start) + 1
    return QueryRefusedError.of(
        "guard.first_word",
        "The query has a syntax error on line {line}, at its first word, `{word}`.{advice}",
        line=line,
        word=word,
        advice=suggestion(word)
        or Notice("guard.begins_with", " A query begins with SELECT or WITH."),
    )


def suggestion(*words: str) -> str:
    """A sentence about the first word that is one slip away from a keyword, or nothing."""
    for word in words:
        for keyword in _KEYWORDS:
            if OSA.distance(word.upper(), keyword) == 1:
                return Notice(
                    "guard.typo", " Did you mean {keyword}, not {word}?", keyword=keyword, word=word
                )
    return ""


def _with_stand_ins(bare: str, code: str, dialect: Dialect) -> str:
    """Text of the same length, so that every token keeps its place."""
    letters = list(bare)
    for pattern, text in dialect.stand_ins:
        for match in pattern.finditer(code):
            letters[match.start(1) : match.end(1)] = text.ljust(len(match[1]))
    return "".join(letters)


def _scan(sql: str, dialect: Dialect) -> tuple[str, str, str, dict[int, int]]:
    """Three aligned texts (whole; no comments; no quoted text either), and quotes' end -> start."""
    if len(sql) > MAX_SQL_CHARACTERS:
        raise QueryRefusedError.of(
            "guard.too_long",
            "The query is longer than {limit:,} characters.",
            limit=MAX_SQL_CHARACTERS,
        )
    if _UNSENDABLE.search(sql):
        raise QueryRefusedError.of(
            "guard.broken_text", "The query holds a NUL character or broken Unicode."
        )
    pieces: list[tuple[str, str, str]] = []
    quoted: dict[int, int] = {}
    position = size = 0
    while True:
        match = dialect.lexemes.search(sql, position)
        plain = _ODD_SPACE.sub(" ", sql[position : match.start() if match else None])
        pieces.append((plain, plain, plain))
        size += len(plain)
        if match is None:
            break
        kind = str(match.lastgroup)
        if kind in _REFUSALS:
            raise QueryRefusedError(_REFUSALS[kind](match[0]))
        position = _end_of_nested_comment(sql, match.start()) if kind == "nested" else match.end()
        found = sql[match.start() : position]
        if kind in ("comment", "nested"):
            pieces.append((found, " " * len(found), " " * len(found)))
        elif kind == "minus":
            # In MySQL `1--1` is a subtraction. A space keeps the parser from seeing a comment.
            found = "- "
            pieces.append((found, found, found))
        elif kind == "word":
            pieces.append((found, found, found))
        else:
            pieces.append((found, found, ('"' if kind == "name" else "'") * len(found)))
            quoted[size + len(found)] = size
        size += len(found)
    text, bare, code = ("".join(parts) for parts in zip(*pieces, strict=True))
    return text, bare, code, quoted


def _end_of_nested_comment(sql: str, start: int) -> int:
    depth = 0
    for edge in _COMMENT_EDGE.finditer(sql, start):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    raise QueryRefusedError(_REFUSALS["unclosed"]("/*"))


def _check_tokens(bare: str, tokens: list[Token], quoted: dict[int, int]) -> None:
    """The parser must skip nothing, and must find the same quoted texts as the server."""
    unmatched = dict(quoted)
    position = depth = 0
    agrees = True
    for token in tokens:
        end = token.end + 1
        if (start := unmatched.pop(end, None)) is not None:
            agrees &= token.start <= start and bool(
                _STRING_PREFIX.fullmatch(bare, token.start, start)
            )
        else:
            agrees &= not _QUOTE.search(bare, token.start, end)
            agrees &= token.token_type not in (TokenType.HEREDOC_STRING, TokenType.STRING)
        agrees &= not bare[position : token.start].strip()
        position = end
        depth += (token.token_type is TokenType.L_PAREN) - (token.token_type is TokenType.R_PAREN)
        if depth > MAX_NESTING:
            raise QueryRefusedError.of(
                "guard.parentheses_too_deep",
                "Parentheses nest more than {limit} deep. Use CTEs.",
                limit=MAX_NESTING,
            )
    if not agrees or unmatched or bare[position:].strip():
        raise QueryRefusedError.of(
            "guard.unclear_quote",
            "It is unclear where a string or quoted name ends. Write a quote inside one "
            "twice ('').",
        )
