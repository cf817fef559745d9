"""Past queries as examples. A question is a person's, or a model's if one was asked for."""

from collections import Counter
from collections.abc import AsyncIterator

from chains.database.view import View
from chains.errors import QueryError, QueryTimeoutError
from chains.knowledge.learning.drafts import Draft, Privacy
from chains.knowledge.learning.history import History, KnownQuery
from chains.knowledge.learning.statements import PARAMETER
from chains.notices import Notice

MAX_EXAMPLES = 500
MAX_QUESTION_CHARACTERS = 1_000
_MAX_SQL_CHARACTERS = 4_000


class Examples:
    """`left_out` counts, by reason, the queries that have a question and are no example."""

    def __init__(self, view: View, history: History, privacy: Privacy) -> None:
        self.left_out: Counter[str] = Counter()
        self._view = view
        self._queries = history.queries
        self._discretion = privacy

    async def with_questions(self) -> AsyncIterator[Draft]:
        asked = [seen for seen in self._queries if seen.question]
        too_many = Notice("learn.too_many_examples", "beyond the first {limit}", limit=MAX_EXAMPLES)
        self.left_out[too_many] += len(asked[MAX_EXAMPLES:])
        for seen in asked[:MAX_EXAMPLES]:
            if fault := await self._fault(seen):
                self.left_out[fault] += 1
            else:
                fields = {"question": seen.question, "sql": seen.sql}
                yield Draft("example", "a past query, with its own question", fields=fields)

    async def without_questions(self, limit: int) -> list[str]:
        """One query of each of the commonest shapes."""
        shapes: Counter[str] = Counter()
        for seen in self._queries:
            shapes[seen.shape] += seen.times
        first = {seen.shape: seen for seen in reversed(self._queries) if PARAMETER not in seen.sql}
        asked = {seen.shape for seen in self._queries if seen.question}
        found: list[str] = []
        for shape, _ in shapes.most_common(MAX_EXAMPLES):
            is_wanted = len(found) < limit and shape in first and shape not in asked
            if is_wanted and not await self._fault(first[shape]):
                found.append(first[shape].sql)
        return found

    async def _fault(self, seen: KnownQuery) -> str:
        if PARAMETER in seen.sql:
            return Notice("learn.has_parameters", "with parameters")
        if len(seen.sql) > _MAX_SQL_CHARACTERS or len(seen.question) > MAX_QUESTION_CHARACTERS:
            return Notice("learn.too_long", "too long")
        try:
            await self._view.check(seen.sql, strict_quotes=True)
        except (QueryError, QueryTimeoutError):
            return Notice("learn.not_valid", "refused, or not valid here")
        if self._discretion.allows_sql(seen.sql) and self._discretion.allows_prose(seen.question):
            return ""
        return Notice("learn.private", "with values or names that may not be shared")
