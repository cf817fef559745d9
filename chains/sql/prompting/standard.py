"""The first prompt and the answer's, both built without the model.

The first system message is the same for every question about a schema, so providers' caches hit.
"""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from chains.database.results import QueryResult
from chains.knowledge.file.format import GlossaryEntry
from chains.knowledge.literals import literal, render_rows
from chains.knowledge.retrieval.index_cache import OpenDatabase
from chains.knowledge.retrieval.indexed_schema import IndexedSchema
from chains.knowledge.retrieval.value_index import StoredValue
from chains.models import ModelTraits
from chains.sql.prompting import wording
from chains.sql.prompting.history import Exchange, topic_of
from chains.sql.prompting.pattern_examples import lessons
from chains.sql.prompting.schema_sections import schema_sections, section
from chains.text.questions import language_of

_VALUES = 12
_GLOSSARY_ENTRIES = 8
_WHOLE_GLOSSARY_CHARACTERS = 2_000
_EXAMPLES = 3
ANSWER_ROWS = 50
_ANSWER_CHARACTERS = 6_000


def first_prompt(
    question: str,
    earlier: Sequence[Exchange],
    database: OpenDatabase,
    traits: ModelTraits,
    budget: int,
) -> list[BaseMessage]:
    view, schema, knowledge = database.view, database.schema, database.schema.knowledge
    topic = topic_of(question, earlier)
    values = schema.values.mentioned_in(question, _VALUES)
    codes = schema.codes_named_in(question, _VALUES)
    examples = database.examples_for(question, _EXAMPLES)
    if traits.needs_examples and not examples and (best := schema.search(topic, 1).tables):
        examples = lessons(question, best[0], schema)[-_EXAMPLES:]
    rules = wording.RULES.format(
        dialect=view.server,
        how_to_query=wording.WITH_TOOLS if traits.tool_calling else wording.WITHOUT_TOOLS,
    )
    rules = "\n- ".join([rules, *view.conventions()])

    likely = [
        schema.tables[value.table] for value in (*values[:4], *(label for label, _ in codes[:2]))
    ]
    likely += schema.tables_named_in(example.sql for example in examples[:1])
    certain = schema.tables_named_in(exchange.sql for exchange in earlier[-1:])
    # A name such as `order_items` is meant as one, where `order` may be just a word.
    certain += (t for t in schema.tables_named_in([question]) if not t.name.isalpha())
    shown = schema_sections(topic, certain, likely, schema, budget, has_tools=traits.tool_calling)
    stable = [rules, section("Notes", [knowledge.notes]), *shown.stable]
    varying = [*shown.varying]

    if _is_short(knowledge.glossary):
        stable.append(section("Glossary", map(definition, knowledge.glossary)))
    else:
        entries = schema.glossary_for(topic, _GLOSSARY_ENTRIES)
        varying.append(section("Glossary", map(definition, entries)))
    meant = [located(value, schema) for value in values]
    meant += (
        f"{located(label._replace(value=code), schema)} -- {literal(label.value)}"
        for label, code in codes
    )
    varying += [
        section("Similar questions", (f"Q: {each.question}\n{each.sql}" for each in examples)),
        section("Stored values that the question may mean", meant),
        f"Today is {view.today():%A %Y-%m-%d}.",
        f"Question: {question}",
        *database.masker.other_spellings(question),
    ]

    messages: list[BaseMessage] = [SystemMessage("\n\n".join(filter(None, stable)))]
    for exchange in earlier:
        messages += [HumanMessage(exchange.question), AIMessage(exchange.reply)]
    return [*messages, HumanMessage("\n\n".join(filter(None, varying)))]


def answer_prompt(
    questions: Sequence[str], sql: str, result: QueryResult
) -> tuple[list[BaseMessage], int]:
    """Also returns how many rows it shows. The last of `questions` is the one to answer."""
    *earlier, question = questions
    lines = render_rows(result.rows[:ANSWER_ROWS], _ANSWER_CHARACTERS)
    count = len(result.rows)
    if not count:
        heading = wording.NO_ROWS
    elif result.truncated or len(lines) < count:
        total = f"at least {count}" if result.truncated else count
        heading = wording.SOME_ROWS.format(count=total, shown=len(lines))
    else:
        heading = wording.ALL_ROWS.format(count=count)
    parts = [
        *(f"Earlier question: {each}" for each in earlier),
        f"SQL: {sql}",
        *([wording.LIMITED] if result.is_limited else []),
        heading,
        *render_rows([[column["name"] for column in result.columns]], _ANSWER_CHARACTERS),
        *lines,
        f"\nQuestion: {question}",
    ]
    rules = wording.ANSWER_RULES.format(language=wording.LANGUAGE_NAMES[language_of(question)])
    return [SystemMessage(rules), HumanMessage("\n".join(parts))], len(lines)


def definition(entry: GlossaryEntry) -> str:
    return f"{' / '.join([entry.term, *entry.aliases])}: {entry.meaning}"


def _is_short(glossary: Sequence[GlossaryEntry]) -> bool:
    return len(glossary) < 100 and (
        sum(len(definition(entry)) for entry in glossary) <= _WHOLE_GLOSSARY_CHARACTERS
    )


def located(stored: StoredValue, schema: IndexedSchema) -> str:
    return (
        f"{schema.sql_names[stored.table]}.{schema.quote(stored.column)} = {literal(stored.value)}"
    )
