"""Earlier turns, cut down to what a follow-up question needs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from chains.notices import Notice
from chains.runtime.schemas import Turn
from chains.sql.prompting.extraction import fenced_sql
from chains.sql.prompting.options import options_in
from chains.sql.prompting.quoted_results import mask_repeated, without_results
from chains.sql.schemas import SqlAgentOptions
from chains.text.characters import shorten
from chains.text.personal_data import Masker

MAX_EXCHANGES = 6
_QUESTION_CHARACTERS = 2_000
_PROSE_CHARACTERS = 500
_ASKED_BACK_CHARACTERS = _ASSUMED_CHARACTERS = 1_500
_SQL_CHARACTERS = 6_000
_ASSUMPTION = "Assumption: "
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
        exchange = Exchange(
            shorten(question.strip(), _QUESTION_CHARACTERS) or "(no question)",
            _prose_of(reply, options, has_sql=bool(sql)),
            shorten(sql, _SQL_CHARACTERS),
        )
        if (room := room - len(exchange.question) - len(exchange.reply)) < 0:
            break
        exchanges.insert(0, exchange)
    return exchanges


def _prose_of(reply: str, options: SqlAgentOptions, *, has_sql: bool) -> str:
    """Any prose but assumptions, or a question that was asked back, may tell of rows."""
    if not has_sql and ("?" in reply or "？" in reply or options_in(reply)):
        return shorten(reply.strip(), _ASKED_BACK_CHARACTERS)
    answer, assumed = (reply.partition("```")[0] if has_sql else reply).strip(), ""
    rest, _, last = answer.rpartition("\n\n")
    if has_sql and all(line.startswith((_ASSUMPTION, "假设：")) for line in last.splitlines()):
        answer, assumed = rest, last
    answer = shorten(answer, _PROSE_CHARACTERS) if options.share_values else ""
    return f"{answer}\n\n{shorten(assumed, _ASSUMED_CHARACTERS)}".strip()


def with_assumptions(answer: str, assumptions: Sequence[str]) -> str:
    """An answer as a follow-up is told of it. Those that code states are plain from the SQL."""
    lines = (_ASSUMPTION + each for each in assumptions if not isinstance(each, Notice))
    return "\n\n".join([answer, "\n".join(lines)]).strip()


def whole_question(question: str, earlier: Sequence[Exchange]) -> str:
    """A choice among options means little without the question that led to them."""
    if earlier and not earlier[-1].sql and options_in(earlier[-1].prose):
        return f"{whole_question(earlier[-1].question, earlier[:-1])} {question}"
    return question


def topic_of(question: str, earlier: Sequence[Exchange]) -> str:
    """A follow-up seldom names its tables again."""
    return " ".join([question, *(exchange.question for exchange in reversed(earlier[-2:]))])
