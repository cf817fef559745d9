"""Earlier turns, cut down to what a follow-up question needs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from chains.runtime.schemas import Turn
from chains.sql.prompting.extraction import fenced_sql
from chains.sql.prompting.quoted_results import mask_repeated, without_results
from chains.sql.schemas import SqlAgentOptions
from chains.text.characters import shorten
from chains.text.personal_data import Masker

MAX_EXCHANGES = 6
_QUESTION_CHARACTERS = 2_000
_PROSE_CHARACTERS = 500
_SQL_CHARACTERS = 6_000
_TOTAL_CHARACTERS = 12_000
_BETWEEN_CONDITIONS = re.compile(r"\b(from|where|and|or|having|limit)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Exchange:
    question: str
    prose: str
    sql: str

    @property
    def reply(self) -> str:
        block = f"```sql\n{self.sql}\n```" if self.sql else ""
        return f"{self.prose}\n\n{block}".strip() or "(no answer)"

    def masked(self, masker: Masker) -> "Exchange":
        """Reversibly, because a follow-up's query may need a value of this one's."""
        prose = mask_repeated(
            self.prose, self.question, f"{self.question}\n{self.reply}", masker.mask_cell
        )
        # In a query, such a value stands in the same condition as its column.
        parts = _BETWEEN_CONDITIONS.split(self.sql)
        sql = "".join(mask_repeated(each, self.question, each, masker.mask_cell) for each in parts)
        return replace(self, prose=prose, sql=sql)


def recent_exchanges(history: Sequence[Turn], options: SqlAgentOptions) -> list[Exchange]:
    """Pairs turns up, because some providers insist that the roles alternate."""
    pairs: list[list[Turn]] = []
    for turn in history:
        if turn.role == "user" or not pairs:
            pairs.append([])
        pairs[-1].append(turn)

    exchanges: list[Exchange] = []
    room = _TOTAL_CHARACTERS
    for pair in reversed(pairs[-MAX_EXCHANGES:]):
        question, reply = (
            "\n".join(without_results(turn, options) for turn in pair if turn.role == role)
            for role in ("user", "assistant")
        )
        sql = fenced_sql(reply)
        prose = reply.partition("```")[0] if sql else reply
        # Any prose but a question that was asked back may tell of rows.
        keeps_prose = options.share_values or (not sql and ("?" in prose or "？" in prose))
        exchange = Exchange(
            shorten(question.strip(), _QUESTION_CHARACTERS) or "(no question)",
            shorten(prose.strip(), _PROSE_CHARACTERS) if keeps_prose else "",
            shorten(sql, _SQL_CHARACTERS),
        )
        if (room := room - len(exchange.question) - len(exchange.reply)) < 0:
            break
        exchanges.insert(0, exchange)
    return exchanges


def topic_of(question: str, earlier: Sequence[Exchange]) -> str:
    """A follow-up seldom names its tables again."""
    return " ".join([question, *(exchange.question for exchange in reversed(earlier[-2:]))])
