"""How an engine's SQL is read and written. Nothing here, or in an engine's own, needs a driver."""

import re
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from typing import Literal, NamedTuple

import sqlglot
from sqlglot import exp
from sqlglot.tokenizer_core import Token

from chains.caller import Scalar
from chains.database.catalog.schema import Table


class DateSql(NamedTuple):
    """Templates. All but the last give the date on which the period around `{time}` begins."""

    day: str
    # A week begins on the day `{first}`, where Sunday is 0.
    week: str
    month: str
    # A run of `{size}` months begins where the month's number plus `{shift}` is a multiple of it.
    months: str
    # The time, with no zone, that is `{seconds}` after the start of 1970.
    from_unix: str


# As PostgreSQL writes them, and the engines that follow it.
STANDARD_DATES = DateSql(
    day="CAST({time} AS DATE)",
    week="CAST({time} AS DATE) - (CAST(EXTRACT(DOW FROM {time}) AS INTEGER) + 7 - {first}) % 7",
    month="CAST(date_trunc('month', {time}) AS DATE)",
    months="CAST(date_trunc('month', {time}) "
    "- (CAST(EXTRACT(MONTH FROM {time}) AS INTEGER) + {shift}) % {size} * INTERVAL '1 month' "
    "AS DATE)",
    from_unix="(to_timestamp({seconds}) AT TIME ZONE 'UTC')",
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Dialect:
    """No member has a default, so a new engine answers every question."""

    name: str
    title: str
    sqlglot: str

    quote_mark: str
    plain_name: re.Pattern[str]
    reserved_words: frozenset[str]
    # Finds strings, quoted names and comments exactly as the server does.
    lexemes: re.Pattern[str]
    # Valid SQL that the parser lacks: it reads each pattern's group as the text beside it. A group
    # may cover only operators and keywords. Strings are seen as ''', and quoted names as """.
    stand_ins: Sequence[tuple[re.Pattern[str], str]]
    query_may_start_with_from: bool
    # Given a query's text, tokens and nodes, refuses what `nodes` cannot tell apart.
    check_grammar: Callable[[str, Sequence[Token], Sequence[exp.Expr]], None] | None
    names_may_start_with_digit: bool
    # If so, names are then compared exactly. If not, a column's or function's case never counts.
    lowers_unquoted_names: bool
    reads_unknown_quoted_name_as_text: bool

    derived_tables_see_their_query: bool
    # What stands for a whole row when it is written as a column.
    whole_row_name: Literal["alias", "table", "nothing"]
    # Whether `value.name` may call name(value).
    fields_call_functions: bool
    # Whether `a.b` may be a field of the column a, or the whole row of the table b.
    dots_reach_into_values: bool
    # Whether `FROM name(...)` may search the table of that name.
    tables_take_arguments: bool
    builtin_function_schema: str
    dummy_table: str
    # How the names of the engine's own tables begin, where they need no schema before them.
    system_table_prefixes: tuple[str, ...]

    reports_result_types: bool
    # Whether an expression's column is named in the server's own spelling of it.
    rewords_column_names: bool
    stores_dates_as_text: bool
    dates: DateSql
    # Whether 5 / 2 is 2.
    divides_integers_whole: bool
    # Whether `name, MAX(price)` gives the name of the dearest.
    takes_ungrouped_from_extreme_row: bool
    # A pseudo-column that cheaply orders a table's rows from oldest to newest, or "".
    row_order: str

    # A value as SQL that no content can break out of, and that compares as a bound one would.
    literal: Callable[[Scalar], str]
    # Whether a text and a number are compared as floats, in which long ids are alike.
    compares_through_floats: bool
    # Wraps a column that compares loosely, so that it does not.
    exact_text: str
    # Wraps the query {rows}, so that nothing outside it is tested first. {none} gives no rows.
    fence: str
    # Whether GROUP BY a key lets other columns be selected from a table, but not from a subquery.
    derived_tables_lose_keys: bool
    # Pseudo-columns that a subquery gives as NULL, where it should give an error.
    row_id_names: frozenset[str]

    @cached_property
    def functions(self) -> frozenset[str]:
        """The built-in functions known to be harmless."""
        return frozenset(_without_comments(self.name, "functions.txt").split())

    @cached_property
    def aggregates(self) -> frozenset[str]:
        """The functions under the heading "Aggregates and windows"."""
        text = files(__package__).joinpath(self.name, "functions.txt").read_text("utf-8")
        return frozenset(text.partition("# Aggregates and windows")[2].partition("#")[0].split())

    @cached_property
    def nodes(self) -> Mapping[str, Set[str]]:
        """The sqlglot nodes that a query may hold, each with the arguments that it may have."""
        allowed: dict[str, set[str]] = {}
        text = f"{_without_comments('nodes.txt')}\n{_without_comments(self.name, 'nodes.txt')}"
        for line in text.splitlines():
            nodes, _, arguments = line.partition(":")
            for node in nodes.split():
                allowed.setdefault(node, set()).update(arguments.split())
        return allowed

    @cached_property
    def _keywords(self) -> frozenset[str]:
        """The server's, and those that only the guard's parser would not take for a name."""
        grammar = sqlglot.Dialect.get_or_raise(self.sqlglot)
        parser, words = grammar.parser_class, grammar.tokenizer_class.KEYWORDS
        own = (word for word, token in words.items() if token not in parser.ID_VAR_TOKENS)
        return self.reserved_words | set(map(str.lower, (*own, *parser.NO_PAREN_FUNCTION_PARSERS)))

    def quote(self, name: str) -> str:
        if self.plain_name.fullmatch(name) and name.lower() not in self._keywords:
            return name
        return (
            self.quote_mark + name.replace(self.quote_mark, self.quote_mark * 2) + self.quote_mark
        )

    def quote_table(self, table: Table) -> str:
        return ".".join(map(self.quote, table.key))


def _without_comments(*path: str) -> str:
    return re.sub("#.*", "", files(__package__).joinpath(*path).read_text("utf-8"))
