"""Prompts for a model too small to follow instructions: it only continues a pattern."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from chains.database.results import QueryResult
from chains.knowledge.file.format import Example
from chains.knowledge.literals import literal
from chains.knowledge.retrieval.indexed_schema import IndexedSchema
from chains.sql.prompting.history import Exchange
from chains.sql.prompting.pattern_examples import lessons
from chains.text.characters import shorten
from chains.text.questions import language_of

QUERY_TOKENS = 100
ANSWER_TOKENS = 32
MAX_CALLS = 3

_COLUMNS_CHARACTERS = 600
_FACTS = ("value: 86", "rows: 14", "value: 3.5", "rows: 270")
_SENTENCES = {
    "en": ("The answer is 86.", "I found 14 rows.", "The answer is 3.5.", "I found 270 rows."),
    "zh": ("结果是 86。", "共找到 14 条记录。", "结果是 3.5。", "共找到 270 条记录。"),
}


def first_prompt(
    question: str, earlier: Sequence[Exchange], schema: IndexedSchema
) -> list[BaseMessage]:
    """The likeliest table, example turns made from it, then the question.

    Shown a second table, such a model mixes the two up, and still writes no join.
    """
    asked = [exchange for exchange in earlier[-1:] if exchange.sql]
    ranking = schema.search(question, 1)
    candidates = [
        *(() if ranking.weak else ranking.tables),
        *schema.tables_named_in(exchange.sql for exchange in asked),
        *(schema.tables[stored.table] for stored in schema.values.mentioned_in(question, 1)),
        *ranking.tables,
        *schema.joins.most_joined(),
    ]
    rules = f"Write one {schema.dialect.title} query for each question."
    made = []
    if table := next(iter(candidates), None):
        columns = shorten(
            ", ".join(schema.quote(c.name) for c in table.columns), _COLUMNS_CHARACTERS
        )
        rules += f" Table:\n{schema.sql_names[table.qualified_name]}({columns})"
        made = lessons(question, table, schema)
    messages: list[BaseMessage] = [SystemMessage(rules)]
    turns: list[Example | Exchange] = [*made, *schema.examples_for(question, 1), *asked]
    for turn in turns:
        messages += [HumanMessage(turn.question), AIMessage(f"{turn.sql.rstrip(';')};")]
    return [*messages, HumanMessage(question)]


def answer_prompt(question: str, result: QueryResult) -> list[BaseMessage]:
    """Shown a table, such a model recites it until cut off. One fact makes one sentence."""
    fact = f"rows: {len(result.rows)}"
    if len(result.rows) == len(result.columns) == 1:
        fact = f"value: {literal(result.rows[0][0], 40)}"
    messages: list[BaseMessage] = [SystemMessage("Report each result in one sentence.")]
    for shown, sentence in zip(_FACTS, _SENTENCES[language_of(question) or "en"], strict=True):
        messages += [HumanMessage(shown), AIMessage(sentence)]
    return [*messages, HumanMessage(fact)]
