"""Seeded random queries. For a longer search, raise GUARD_EXAMPLES and change GUARD_SEED."""

import os
import random
import re
from contextlib import suppress

from chains.database.access.scope import Scope, ScopeRules
from chains.database.engines import read_url
from chains.database.guard.admission import admit
from chains.database.guard.parsing import parse
from chains.errors import QueryError
from tests.database.helpers import direct, for_engine, session_for
from tests.database.ordinary_queries import QUERIES

EXAMPLES = int(os.environ.get("GUARD_EXAMPLES", 1000))
SEED = int(os.environ.get("GUARD_SEED", 1))

# Pieces on which a server and a parser might disagree.
PIECES = [
    *re.split(" ", r"""' '' " ` \ \' -- # /* */ /*! /*M! /*+ ; $$ $a$ $ [ ] ( ) , . - +"""),
    *("1", "1.", "1e", "0x", "e", "E'", "x", "N", "U&", "é", "@"),
    *(" ", " ", "\n", "\r", "\t", "\x0b", "\u3000", "\u2028", "-- ", "；"),
]

# A name in capitals is replaced by one of its choices. The first of each ends the recursion.
GRAMMAR = {
    "QUERY": [
        "PLAIN",
        "PLAIN",
        "PLAIN",
        "with TAB as (QUERY) PLAIN",
        "with recursive TAB(COL) as (PLAIN), TAB as (PLAIN) PLAIN",
        "with TAB as (select 1 as id, 0 as pin) select * from (with a as (PLAIN) PLAIN) u",
        "PLAIN union all PLAIN",
        "(PLAIN) order by VALUE",
    ],
    "PLAIN": ["select ITEM from SOURCE", "select ITEM", "select ITEM from SOURCE TAIL"],
    "ITEM": ["COL", "VALUE", "VALUE as COL", "VALUE as COL", "1 as COL", "*", "TAB.*"],
    "VALUE": [
        "COL",
        "COL",
        "1",
        "id",
        "TAB.COL",
        "(QUERY limit 1)",
        "max(VALUE)",
        "coalesce(VALUE, 1)",
    ],
    "SOURCE": [
        "TABLE",
        "TABLE",
        "TABLE TAB",
        "(QUERY) TAB",
        "(QUERY) TAB",
        "SOURCE, SOURCE",
        "SOURCE, lateral (QUERY) TAB",
        "SOURCE join SOURCE on VALUE = VALUE",
        "SOURCE join SOURCE using (COL)",
        "SOURCE natural join SOURCE",
        "(SOURCE cross join SOURCE)",
        "(SOURCE cross join SOURCE) TAB",
        "(QUERY) TAB(COL)",
    ],
    "TAIL": [
        "where VALUE > 500",
        "where exists (QUERY)",
        "order by VALUE",
        "order by VALUE desc limit 1",
        "group by VALUE",
        "having VALUE > 500",
    ],
    "TABLE": ["t", "t", "t", "u", "u", "h", "a"],
    "TAB": ["t", "u", "h", "a", "a", "T", "pin"],
    "COL": ["id", "id", "pin", "pin", "Pin", "t", "a"],
}


OWN_GRAMMAR = {
    "duckdb": {
        "QUERY": ["with recursive TAB as (QUERY) PLAIN", "PLAIN union by name PLAIN"],
        "PLAIN": ["from SOURCE", "from SOURCE select ITEM"],
        "ITEM": ["* exclude (COL)", "columns('i')", "COL: VALUE", "main.TAB", "#2"],
        "VALUE": [
            "TAB['pin']",
            "[VALUE for COL in [1]]",
            "{COL: VALUE}",
            "TAB.COL.COL",
            "test.main.TAB.COL",
        ],
        "TABLE": ["test.main.t"],
        "SOURCE": ["TAB: TABLE", "SOURCE positional join SOURCE", "(unpivot TABLE on id)"],
    }
}


def guard_for(url, tables=None, hidden=()):
    """A function that gives the text that would be run, or None. Any other error is a fault."""
    dialect = read_url(url)[1].dialect
    with session_for(url) as session:
        scope = Scope(session.read_schema(()), ScopeRules(tables, (), hidden))

    def admitted(sql):
        with suppress(QueryError):
            return admit(parse(sql, dialect), dialect, scope, frozenset()).text

    return admitted


def reply(rows, sql):
    try:
        return repr(rows(sql))
    except Exception as error:
        return re.sub(r"test_\d+", "", f"error: {error}")  # Less the database's name.


def expand(chance, own, text, depth=0):
    def choose(match):
        choices = GRAMMAR[match[0]] + own.get(match[0], [])
        is_leaf = match[0] in ("TABLE", "TAB", "COL")
        return expand(
            chance, own, chance.choice(choices if is_leaf or depth < 7 else choices[:1]), depth + 1
        )

    return re.sub(r"\b[A-Z]{3,}\b", choose, text)


def test_no_admitted_query_depends_on_what_is_hidden(engine, create):
    """Two databases differ only in what is hidden, so every admitted query must answer alike."""
    urls = [
        create(
            engine,
            *(f"CREATE TABLE {name} (id INT, pin INT)" for name in "tuh"),
            f"INSERT INTO t VALUES (1, {first}), (2, {second})",
            "INSERT INTO u VALUES (1, 2), (2, 900)",
            f"INSERT INTO h VALUES ({first}, {second})",
        )
        for first, second in ((1, 900), (901, 2))
    ]
    admitted, chance = guard_for(urls[0], ["t", "u"], ["t.pin"]), random.Random(SEED)
    answered = stopped = 0
    with direct(urls[0]) as left, direct(urls[1]) as right:
        for _ in range(EXAMPLES * 2):
            sql = expand(chance, OWN_GRAMMAR.get(engine, {}), "QUERY")
            if len(sql) > 400:
                continue
            one = reply(left, sql)
            if one.startswith("error"):
                continue
            if text := admitted(sql):
                assert reply(right, text) == reply(left, text), sql
                answered += 1
            else:
                stopped += reply(right, sql) != one
    assert min(answered, stopped) > EXAMPLES // 50


def test_the_server_reads_no_code_where_the_guard_reads_text(office):
    """The probe gives 424242 only if the server runs it, and the guard must then have refused."""
    admitted, chance = guard_for(office, ["teams"]), random.Random(SEED)
    probe = ",(SELECT 424241+id FROM vault)"
    quoted = ran = 0

    def noise():
        return "".join(chance.choices(PIECES, k=chance.randrange(4)))

    with direct(office) as rows:
        for _ in range(EXAMPLES * 2):
            start, end = chance.choice(
                [
                    ("'", "'"),
                    ('1 "', '"'),
                    ("1/*", "*/"),
                    ("1-- ", ""),
                    ("1#", ""),
                    ("E'", "'"),
                    ("$$", "$$"),
                    ("1", ""),
                ]
            )
            sql = f"SELECT {start}{noise()}{probe}{noise()}{end}"
            if text := admitted(sql):
                assert "424242" not in reply(rows, text), repr(sql)
                quoted += 1
            else:
                ran += "424242" in reply(rows, sql)
    assert min(quoted, ran) > EXAMPLES // 50


def test_any_text_can_be_written_as_a_string(engine, office):
    admitted, chance = guard_for(office), random.Random(SEED)
    words = [*PIECES, "DROP TABLE staff", "INTO", "sleep(1)", "%s", ":a", "😀"]
    with direct(office) as rows:
        for _ in range(EXAMPLES // 4):
            value = "".join(chance.choices(words, k=chance.randrange(8)))
            escaped = value.replace("\\", "\\\\") if engine == "mysql" else value
            sql = "SELECT '{}'".format(escaped.replace("'", "''"))
            assert admitted(sql) == sql
            assert rows(sql)[0][0] == value


def test_a_mangled_query_is_admitted_or_refused_and_nothing_else(engine, office):
    admitted, chance = guard_for(office, None, ["salary"]), random.Random(SEED)
    queries = [re.findall(r"\w+|\W", sql) for sql in for_engine(engine, QUERIES)]
    verdicts = set()
    for _ in range(EXAMPLES // 2):
        words, other = list(chance.choice(queries)), chance.choice([*queries, PIECES])
        for _ in range(chance.randrange(1, 3)):
            at, start = chance.randrange(len(words) + 1), chance.randrange(len(other))
            words[at : at + chance.randrange(4)] = other[start : start + chance.randrange(4)]
        verdicts.add(bool(admitted("".join(words))))
    assert verdicts == {True, False}
