"""The first prompt and the answer's, both built without the model.

The first system message is the same for every question about a schema, so providers' caches hit.
"""

from collections.abc import Iterable, Sequence
from datetime import date

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from chains.database.catalog import Table
from chains.database.results import QueryResult
from chains.models import ModelTraits
from chains.sql.prompting import wording
from chains.sql.prompting.history import Exchange
from chains.sql.prompting.pattern_examples import lessons
from chains.sql.retrieval.indexed_schema import IndexedSchema
from chains.sql.retrieval.value_index import StoredValue
from chains.sql.schema.knowledge import GlossaryEntry
from chains.sql.schema.rendering import literal, render_rows
from chains.text.question_language import language_of
from chains.text.shortening import shorten

_RETRIEVED_TABLES = 20
_VALUES = 12
_GLOSSARY_ENTRIES = 8
_WHOLE_GLOSSARY_CHARACTERS = 2_000
_EXAMPLES = 3
_ANSWER_ROWS = 50
_ANSWER_CHARACTERS = 6_000


def first_prompt(
    question: str,
    earlier: Sequence[Exchange],
    schema: IndexedSchema,
    traits: ModelTraits,
    budget: int,
) -> list[BaseMessage]:
    knowledge, has_tools = schema.knowledge, traits.tool_calling
    topic = " ".join([question, *(exchange.question for exchange in reversed(earlier[-2:]))])
    values = schema.values.mentioned_in(question, _VALUES)
    examples = schema.examples_for(question, _EXAMPLES)
    if traits.needs_examples and not examples and (best := schema.search(topic, 1).tables):
        examples = lessons(question, best[0], schema)[-_EXAMPLES:]
    rules = wording.RULES.format(
        dialect=schema.dialect.title,
        how_to_query=wording.WITH_TOOLS if has_tools else wording.WITHOUT_TOOLS,
    )
    stable = [rules, _section("Notes", [knowledge.notes])]
    varying = []

    if len(schema.plain_schema) <= budget:
        whole = schema.whole_text if len(schema.whole_text) <= budget else schema.plain_schema
        stable.append(_section("Schema", [whole or "(no tables)"]))
    else:
        search = wording.SEARCH_WITH_TOOLS if has_tools else wording.SEARCH_WITHOUT_TOOLS
        stable.append(wording.PARTIAL_SCHEMA.format(count=len(schema.tables), search=search))
        if len(names := ", ".join(schema.sql_names.values())) <= budget // 4:
            stable.append(_section("All tables", [names]))
            budget -= len(names)
        ranking = schema.search(topic, _RETRIEVED_TABLES)
        certain = schema.tables_named_in(exchange.sql for exchange in earlier[-1:])
        likely = [schema.tables[value.table] for value in values[:4]]
        likely += schema.tables_named_in(example.sql for example in examples[:1])
        # With little to go on, central tables at least show the schema's language and style.
        central = schema.joins.most_joined()[:5] if ranking.weak else []
        candidates = [*certain, *ranking.tables[:3], *likely, *ranking.tables[3:], *central]
        varying.append(_section("Tables", _describe_within(budget, candidates, schema)))
        if ranking.weak and not certain:
            varying.append(wording.WEAK_RETRIEVAL.format(search=search))

    if _is_short(knowledge.glossary):
        stable.append(_section("Glossary", map(definition, knowledge.glossary)))
    else:
        entries = schema.glossary_for(topic, _GLOSSARY_ENTRIES)
        varying.append(_section("Glossary", map(definition, entries)))
    varying += [
        _section("Similar questions", (f"Q: {each.question}\n{each.sql}" for each in examples)),
        _section("Stored values that the question may mean", (located(v, schema) for v in values)),
        f"Today is {date.today():%A %Y-%m-%d}.",
        f"Question: {question}",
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
    lines = render_rows(result.rows[:_ANSWER_ROWS], _ANSWER_CHARACTERS)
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
        heading,
        *render_rows([[column["name"] for column in result.columns]], _ANSWER_CHARACTERS),
        *lines,
        f"\nQuestion: {question}",
    ]
    rules = wording.ANSWER_RULES.format(language=wording.LANGUAGE_NAMES[language_of(question)])
    return [SystemMessage(rules), HumanMessage("\n".join(parts))], len(lines)


def _describe_within(budget: int, candidates: Iterable[Table], schema: IndexedSchema) -> list[str]:
    """As many tables as fit, best first, each with those that join it to the others."""
    chosen: dict[str, str] = {}
    for table in candidates:
        if table.qualified_name in chosen:
            continue
        names = [each.qualified_name for each in (table, *schema.joins.bridge(table, chosen))]
        for texts in (schema.texts, schema.plain_texts):
            if (size := sum(len(texts[name]) + 1 for name in names)) <= budget:
                chosen |= {name: texts[name] for name in names}
                budget -= size
                break
        else:
            if not chosen:
                return [shorten(schema.plain_texts[table.qualified_name], budget)]
    return list(chosen.values())


def _section(title: str, lines: Iterable[str]) -> str:
    body = "\n".join(lines)
    return f"# {title}\n{body}" if body else ""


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
