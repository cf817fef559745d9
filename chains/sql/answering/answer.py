"""Step 4: prose about the rows."""

import asyncio
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing

from langchain_core.runnables import RunnableConfig

from chains.database.results import QueryResult
from chains.errors import AskServeError
from chains.models import Reply
from chains.sql.answering.unsupported_numbers import unsupported_numbers
from chains.sql.prompting.history import Exchange
from chains.sql.prompting.model_styles import ModelStyle
from chains.text.question_language import language_of

_ROWS_CHECKED_AT_ONCE = 50


class Answer:
    """Iterate `write` for the text. Where the model cannot write it, it states the row count."""

    def __init__(
        self, style: ModelStyle, question: str, earlier: Sequence[Exchange], config: RunnableConfig
    ) -> None:
        self.warnings: list[str] = []
        self.replies: list[Reply] = []
        self._style = style
        self._config = config
        self._questions = [*(exchange.question for exchange in earlier[-2:]), question]
        self._language = language_of(question)

    async def write(self, sql: str, result: QueryResult) -> AsyncGenerator[str, None]:
        # A model given no rows is apt to invent some.
        if not self._style.may_see_rows or (self._language and not result.rows):
            yield self._row_count(result)
            return
        prompt, shown = self._style.answer_prompt(self._questions, sql, result)
        reply = Reply(self._style.of_answers, prompt, self._config)
        has_begun = False
        try:
            async with aclosing(aiter(reply)) as texts:
                async for text in texts:
                    has_begun = True
                    yield text
        except AskServeError as error:
            if has_begun:
                raise  # Half a sentence must not pass for an answer.
            self.warnings.append(f"The rows are here, but no answer was written: {error}")
            yield self._row_count(result)
            return
        self.replies.append(reply)
        if not reply.text.strip():
            self.warnings.append("The rows are here, but the model wrote no answer.")
            yield self._row_count(result)
        elif reply.cut_off:
            self.warnings.append("The answer was cut off at the model's token limit.")
            yield "…"
        await self.check_numbers(reply.text, result, shown)

    async def check_numbers(self, prose: str, result: QueryResult, shown: int = 0) -> None:
        def evidence() -> Iterator[str]:
            yield " ; ".join([*self._questions, str(len(result.rows)), str(shown)])
            yield " ; ".join(column["name"] for column in result.columns)
            for start in range(0, len(result.rows), _ROWS_CHECKED_AT_ONCE):
                rows = result.rows[start : start + _ROWS_CHECKED_AT_ONCE]
                yield " ; ".join(str(cell) for row in rows for cell in row)

        if not any(map(str.isdigit, prose)):
            return
        if numbers := await asyncio.to_thread(unsupported_numbers, prose, evidence()):
            self.warnings.append(
                f"The answer mentions {', '.join(numbers[:10])}, found in neither the question "
                "nor the rows. Trust the rows."
            )

    def _row_count(self, result: QueryResult) -> str:
        count = len(result.rows)
        if self._language == "zh":
            at_least = "至少 " if result.truncated else " "
            return f"查询到{at_least}{count} 行结果。" if count else "没有找到符合条件的记录。"
        if not count:
            return "Nothing matched: the query returned no rows."
        at_least = "at least " if result.truncated else ""
        return f"The query returned {at_least}{count} {'row' if count == 1 else 'rows'}."
