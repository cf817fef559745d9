"""Past queries and views, read against the schema. None of them is run."""

import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.errors import SqlglotError

from chains.database import own_queries
from chains.database.view import View
from chains.errors import QueryError
from chains.knowledge.known_schema import KnownSchema
from chains.knowledge.learning.query_files import PastQuery
from chains.knowledge.learning.usage import Usage, UsageReader
from chains.knowledge.retrieval.parsed_query import parse
from chains.notices import Notice
from chains.text.characters import fold

MAX_QUERIES = 20_000

_QUERY_START = re.compile(r"[\s(]*(select|with)\b", re.IGNORECASE)
_OTHER_START = re.compile(
    r"(insert|update|delete|replace|merge|create|alter|drop|truncate|rename|grant|revoke|set|show"
    r"|use|begin|start|commit|rollback|call|explain|desc|describe|analyze|vacuum|copy|load|lock"
    r"|unlock|pragma|savepoint|release|flush|prepare|execute|deallocate)\b",
    re.IGNORECASE,
)
_VALUE = r"(?:'(?:[^']|'')*+'|\b\d+(?:\.\d+)?\b)"
_VALUES = re.compile(rf"{_VALUE}(?:\s*,\s*{_VALUE})*")
_ELSEWHERE = Notice("learn.other_database", "for another database")
_WRITE = Notice("learn.not_a_query", "writes or other commands")
_UNPARSED = Notice("learn.unparsed", "not parsed")


@dataclass
class KnownQuery:
    """`shape` is the same for queries that differ only in their values."""

    sql: str
    question: str
    shape: str
    times: int
    usage: Usage


class History:
    def __init__(self, view: View, schema: KnownSchema) -> None:
        self.queries: list[KnownQuery] = []
        self.views: dict[str, KnownQuery] = {}
        self.skipped: Counter[str] = Counter()
        self._view = view
        self._schema = schema
        self._asked_schemas: set[str] = set()
        self._own_schemas: set[str] = set()
        self._reader = UsageReader(schema, self._own_schemas)

    async def read_views(self) -> None:
        for name, sql in sorted((await self._view.view_definitions()).items()):
            if isinstance(seen := await self._read(sql, "", 1), KnownQuery):
                self.views[name] = seen

    async def read_queries(
        self, past: Sequence[PastQuery], names: Collection[str], advance: Callable[[int, int], None]
    ) -> None:
        """`names` are what a file that covers several databases may call this one."""
        own = set(map(fold, names))
        if any(fold(query.database) in own for query in past):
            kept = [query for query in past if fold(query.database) in ("", *own)]
            self.skipped[_ELSEWHERE] += len(past) - len(kept)
            past = kept
        questions = {query.sql: query.question for query in reversed(past) if query.question}
        waiting: list[tuple[str, int]] = []
        for sql, times in Counter(query.sql for query in past).most_common():
            if not _QUERY_START.match(sql):
                self.skipped[_WRITE if _OTHER_START.match(sql) else _UNPARSED] += times
            elif len(waiting) == MAX_QUERIES:
                self.skipped[
                    Notice(
                        "learn.too_many_queries",
                        "beyond {limit:,} different queries",
                        limit=MAX_QUERIES,
                    )
                ] += times
            else:
                waiting.append((sql, times))
        for done, (sql, times) in enumerate(waiting, start=1):
            seen = await self._read(sql, questions.get(sql, ""), times)
            if isinstance(seen, KnownQuery):
                self.queries.append(seen)
            else:
                self.skipped[seen] += times
            advance(done, len(waiting))

    def by_shape(self) -> list[list[Usage]]:
        """So that a program's one query, sent a million times, has one vote. A view has one too."""
        shapes = defaultdict(list)
        for seen in (*self.queries, *self.views.values()):
            shapes[seen.shape].append(seen.usage)
        return list(shapes.values())

    async def _read(self, sql: str, question: str, times: int) -> KnownQuery | str:
        """Or why it is skipped."""
        tree = await asyncio.to_thread(parse, sql, self._view.dialect.sqlglot)
        if tree and tree.find(exp.DML, exp.Into):
            return _WRITE
        if not isinstance(tree, exp.Query):
            return _UNPARSED
        await self._learn_schemas(tree.find_all(exp.Table))
        try:
            usage = await asyncio.to_thread(self._reader.read, tree)
        except (SqlglotError, RecursionError):
            return _UNPARSED
        if not usage.tables:
            return Notice("learn.no_visible_table", "about no visible table")
        return KnownQuery(sql, question, _VALUES.sub("?", plain_sql(sql)), times, usage)

    async def _learn_schemas(self, nodes: Iterable[exp.Table]) -> None:
        """The guard knows whether `shop.orders` is this database's `orders`."""
        dialect = self._view.dialect
        for node in nodes:
            table = self._schema.table(node.name)
            if node.db and table and not table.schema and node.db not in self._asked_schemas:
                self._asked_schemas.add(node.db)
                if self._schema.table(f"{node.db}.{node.name}"):
                    continue
                rows = own_queries.rows_of(own_queries.table(node.db, table.name))
                with suppress(QueryError):
                    await self._view.check(own_queries.write(rows, dialect))
                    self._own_schemas.add(node.db)


def plain_sql(sql: str) -> str:
    """For telling whether two queries are one, whatever their case, spacing and quoted names."""
    return " ".join(re.findall(r"\w+|[^\w\s`\";]", fold(sql)))
