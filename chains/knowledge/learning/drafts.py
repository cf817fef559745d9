"""One entry that is offered to a knowledge file, and what may not be written in one."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

from sqlglot import exp

from chains.database.catalog.schema import Column
from chains.knowledge.known_schema import KnownSchema
from chains.knowledge.profile.facts import is_sampled
from chains.knowledge.retrieval.parsed_query import parse
from chains.text.characters import fold
from chains.text.personal_data import has_personal_data, may_identify, personal_kind

Kind = Literal["table note", "filter", "column note", "join", "example"]

_VALUES: tuple[type[exp.Expr], ...] = (
    *(exp.Literal, exp.National, exp.RawString),
    *(exp.ByteString, exp.UnicodeString, exp.HexString),
)


@dataclass(frozen=True)
class Draft:
    """A note or a filter has `text`, and a join or an example has `fields`."""

    kind: Kind
    evidence: str
    table: str = ""
    column: str = ""
    text: str = ""
    fields: Mapping[str, str | list[str]] = field(default_factory=dict)
    is_doubtful: bool = False
    is_by_model: bool = False


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


class Privacy:
    """The guard keeps `hidden` names out of queries, and this keeps them out of prose."""

    def __init__(self, schema: KnownSchema, hidden: Collection[str], *, share_values: bool) -> None:
        self.share_values = share_values
        self._dialect = schema.dialect.sqlglot
        tables = schema.tables.values()
        self._hidden = set(map(fold, hidden))
        # Other scripts have no spaces to find a name by.
        self._unspaced = [name for name in self._hidden if not re.fullmatch(r"\w+", name, re.ASCII)]
        self._personal = {
            fold(column.name)
            for table in tables
            for column in table.columns
            if schema.seen(table, column).personal_format
        }

    def allows_prose(self, text: str) -> bool:
        folded = fold(text)
        return (
            not has_personal_data(text)
            and self._hidden.isdisjoint(re.findall(r"\w+", folded, re.ASCII))
            and not any(name in folded for name in self._unspaced)
        )

    def allows_sql(self, sql: str) -> bool:
        """A value in a query is most likely a copy of a cell."""
        tree = parse(sql, self._dialect)
        if tree is None or has_personal_data(sql):
            return False
        for literal in tree.find_all(*_VALUES):
            test = literal.find_ancestor(exp.Predicate, exp.Case, exp.If, exp.Where)
            unformatted = re.sub("%.", "", literal.name)
            is_text = not literal.is_number and any(map(str.isalnum, unformatted))
            if not self.share_values and (test or is_text):
                return False
            columns = test.find_all(exp.Column) if test else ()
            if any(self._gives_away(column.name, literal) for column in columns):
                return False
        return True

    def _gives_away(self, column: str, literal: exp.Expr) -> bool:
        if not is_sampled(Column(column, "", "text")):
            return len(literal.name) > 1
        is_personal = personal_kind(column) or fold(column) in self._personal
        return bool(is_personal) and may_identify(literal.name)
