"""Earlier turns, cut down to what a follow-up question needs."""

from collections.abc import Sequence
from dataclasses import dataclass

from chains.schemas import Turn
from chains.sql.prompting.extraction import fenced_sql
from chains.text.shortening import shorten

MAX_EXCHANGES = 6
_QUESTION_CHARACTERS = 2_000
_PROSE_CHARACTERS = 500
_SQL_CHARACTERS = 6_000
_TOTAL_CHARACTERS = 12_000


@dataclass(frozen=True)
class Exchange:
    question: str
    prose: str
    sql: str

    @property
    def reply(self) -> str:
        block = f"```sql\n{self.sql}\n```" if self.sql else ""
        return f"{self.prose}\n\n{block}".strip() or "(no answer)"


def recent_exchanges(history: Sequence[Turn], *, share_values: bool) -> list[Exchange]:
    """Pairs turns up, because some providers insist that the roles alternate."""
    pairs: list[list[str]] = []
    for turn in history:
        if turn.role == "user" or not pairs:
            pairs.append(["", ""])
        pairs[-1][turn.role == "assistant"] += f"\n{turn.content}"

    exchanges: list[Exchange] = []
    room = _TOTAL_CHARACTERS
    for question, reply in reversed(pairs[-MAX_EXCHANGES:]):
        sql = fenced_sql(reply)
        prose = reply.partition("```")[0] if sql else reply
        exchange = Exchange(
            shorten(question.strip(), _QUESTION_CHARACTERS) or "(no question)",
            # Prose that came with a query tells of its rows.
            shorten(prose.strip(), _PROSE_CHARACTERS) if share_values or not sql else "",
            shorten(sql, _SQL_CHARACTERS),
        )
        if (room := room - len(exchange.question) - len(exchange.reply)) < 0:
            break
        exchanges.insert(0, exchange)
    return exchanges


def topic_of(question: str, earlier: Sequence[Exchange]) -> str:
    """A follow-up seldom names its tables again."""
    return " ".join([question, *(exchange.question for exchange in reversed(earlier[-2:]))])
