"""Admits a call by its name as written, so nothing depends on how the parser classes it."""

import re
from collections.abc import Set
from typing import NamedTuple

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from chains.database.access.scope import Scope
from chains.database.engines.dialect import Dialect
from chains.database.guard.from_items import FromItems, table_calls
from chains.database.guard.parsing import Parsed
from chains.errors import QueryRefusedError

# Words that may stand before "(" without being a call: grammar, then types that take a size.
_SYNTAX = frozenset(
    """against all and any array as asymmetric at between both by case cast columns cube distinct
    distinctrow div else escape except exclude exists filter first for from glob group groups having
    ilike in intersect interval is join lateral leading like limit match materialized mod next not
    of offset on or over overlaps partition placing range regexp rlike rollup row rows select sets
    some symmetric then to trailing union using values variadic when where xor zone
    binary bit char character datetime dec decimal double float int integer nchar numeric nvarchar
    precision real second time timestamp timestamptz timetz varbit varchar varying vector
    """.split()  # noqa: SIM905
)
_WORD = re.compile(r"[\w$]|[^\x00-\x7f]")


class Call(NamedTuple):
    """`name` has the schema and catalog that it was written with."""

    name: str
    is_built_in: bool


def called_names(query: Parsed, dialect: Dialect) -> dict[int, Call]:
    """By where each is written."""
    # `name(a, b)` also declares a CTE or an alias with its columns.
    declared = {alias.this.meta.get("start") for alias in query.find(exp.TableAlias) if alias.this}
    tokens, calls = query.tokens, {}
    for index, token in enumerate(tokens[:-1]):
        if tokens[index + 1].token_type is not TokenType.L_PAREN or token.start in declared:
            continue
        if token.token_type is TokenType.IDENTIFIER:
            name = token.text if dialect.lowers_unquoted_names else token.text.lower()
            known = name in dialect.functions
        elif token.token_type is not TokenType.NUMBER and _WORD.search(token.text):
            name = query.written(token).split()[-1].lower()
            known = name in dialect.functions or name in _SYNTAX
        else:
            continue
        qualifiers: list[str] = []
        while index > 1 and tokens[index - 1].token_type is TokenType.DOT:
            index -= 2
            qualifiers.insert(0, tokens[index].text.lower())
        if qualifiers:
            builtin = dialect.builtin_function_schema
            known = known and bool(builtin) and qualifiers == [builtin]
        calls[token.start] = Call(".".join([*qualifiers, name]), known)
    return calls


def is_allowed(call: Call, scope: Scope, extra: Set[str]) -> bool:
    return call.name.lower() in extra or (
        call.is_built_in and call.name not in scope.schema.routines
    )


def check_functions(query: Parsed, dialect: Dialect, scope: Scope, extra: Set[str]) -> None:
    searches = {
        call.meta.get("start")
        for _, call in table_calls(query, dialect)
        if scope.find((call.name,))
    }
    for start, call in called_names(query, dialect).items():
        if start in searches or is_allowed(call, scope, extra):
            continue
        if not call.is_built_in:
            raise _not_allowed(call.name, dialect)
        raise QueryRefusedError.of(
            "guard.function_shadowed",
            "The function {name}() is not allowed, because this database defines one of "
            "its own with that name. Use another function.",
            name=call.name,
        )


def check_fields_and_types(query: Parsed, sources: FromItems, extra: Set[str]) -> None:
    """In PostgreSQL `value.name` may call name(value), and every table is also a type."""
    schema = sources.scope.schema
    for node in query.nodes:
        if isinstance(node, exp.DataType) and node.this == exp.DType.USERDEFINED:
            kind = node.args.get("kind")
            name = sources.name(kind.expression if isinstance(kind, exp.Dot) else kind)
            if name not in schema.value_types:
                raise QueryRefusedError.of(
                    "guard.cast", "A cast to {name} is not allowed.", name=name
                )
        elif isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
            if not isinstance(node.parent, exp.DataType):
                _check_field(sources.name(node.expression), sources, extra)
        elif isinstance(node, exp.Column) and node.table and not _is_column(node, sources):
            _check_field(sources.name(node.this), sources, extra)


def _is_column(column: exp.Column, sources: FromItems) -> bool:
    """Whether every source that the qualifier might mean has a column of this name."""
    qualifier, name = sources.name(column.args["table"]), sources.name(column.this)
    meant = []
    select = column.parent_select
    while select:
        meant += sources.named(select, qualifier)
        if any(not source.alias for source in sources.of(select)):
            return False
        select = select.parent_select
    return bool(meant) and all(name in dict(source.outputs) for source in meant)


def _check_field(name: str, sources: FromItems, extra: Set[str]) -> None:
    schema, dialect = sources.scope.schema, sources.dialect
    harmless = name in dialect.functions or name in schema.value_types
    is_call = name in schema.field_functions and (name in schema.routines or not harmless)
    if is_call and name.lower() not in extra:
        raise _not_allowed(name, dialect)


def _not_allowed(name: str, dialect: Dialect) -> QueryRefusedError:
    return QueryRefusedError.of(
        "guard.function",
        "The function {name}() is not allowed: it is not one of {engine}'s harmless built-in "
        "functions. Use one of those; the operator can allow others in `functions`.",
        name=name[:80],
        engine=dialect.name,
    )
