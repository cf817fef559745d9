"""The first prompt and the answer's, both built without the model.

The first system message is the same for every question about a schema, so providers' caches hit.
"""

from collections.abc import Iterable, Sequence
from datetime import date

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from chains.database.catalog import Table
from chains.database.results import QueryResult
from chains.models import ModelTraits
from chains.sql import prompts
from chains.sql.atlas import Atlas
from chains.sql.examples import lessons
from chains.sql.history import Exchange
from chains.sql.knowledge import GlossaryEntry
from chains.sql.rendering import literal, render_rows
from chains.sql.values import StoredValue
from chains.sql.words import language_of, shorten

_RETRIEVED_TABLES = 20
_VALUES = 12
_GLOSSARY_ENTRIES = 8
_WHOLE_GLOSSARY_CHARACTERS = 2_000
_EXAMPLES = 3
_ANSWER_ROWS = 50
_ANSWER_CHARACTERS = 6_000


def first_prompt(
    question: str, earlier: Sequence[Exchange], atlas: Atlas, traits: ModelTraits, budget: int
) -> list[BaseMessage]:
    knowledge, has_tools = atlas.knowledge, traits.tool_calling
    topic = " ".join([question, *(exchange.question for exchange in reversed(earlier[-2:]))])
    values = atlas.values.mentioned_in(question, _VALUES)
    examples = atlas.examples_for(question, _EXAMPLES)
    if traits.needs_examples and not examples and (best := atlas.search(topic, 1).tables):
        examples = lessons(question, best[0], atlas)[-_EXAMPLES:]
    rules = prompts.RULES.format(
        dialect=prompts.DIALECT_NAMES[atlas.dialect.name],
        how_to_query=prompts.WITH_TOOLS if has_tools else prompts.WITHOUT_TOOLS,
    )
    stable = [rules, _section("Notes", [knowledge.notes])]
    varying = []

    if len(atlas.plain_schema) <= budget:
        schema = atlas.schema if len(atlas.schema) <= budget else atlas.plain_schema
        stable.append(_section("Schema", [schema or "(no tables)"]))
    else:
        search = prompts.SEARCH_WITH_TOOLS if has_tools else prompts.SEARCH_WITHOUT_TOOLS
        stable.append(prompts.PARTIAL_SCHEMA.format(count=len(atlas.tables), search=search))
        if len(names := ", ".join(atlas.sql_names.values())) <= budget // 4:
            stable.append(_section("All tables", [names]))
            budget -= len(names)
        ranking = atlas.search(topic, _RETRIEVED_TABLES)
        certain = atlas.tables_named_in(exchange.sql for exchange in earlier[-1:])
        likely = [atlas.tables[value.table] for value in values[:4]]
        likely += atlas.tables_named_in(example.sql for example in examples[:1])
        # With little to go on, central tables at least show the schema's language and style.
        central = atlas.index.most_joined()[:5] if ranking.weak else []
        candidates = [*certain, *ranking.tables[:3], *likely, *ranking.tables[3:], *central]
        varying.append(_section("Tables", _describe_within(budget, candidates, atlas)))
        if ranking.weak and not certain:
            varying.append(prompts.WEAK_RETRIEVAL.format(search=search))

    if _is_short(knowledge.glossary):
        stable.append(_section("Glossary", map(definition, knowledge.glossary)))
    else:
        entries = atlas.glossary_for(topic, _GLOSSARY_ENTRIES)
        varying.append(_section("Glossary", map(definition, entries)))
    varying += [
        _section("Similar questions", (f"Q: {each.question}\n{each.sql}" for each in examples)),
        _section("Stored values that the question may mean", (located(v, atlas) for v in values)),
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
        heading = prompts.NO_ROWS
    elif result.truncated or len(lines) < count:
        total = f"at least {count}" if result.truncated else count
        heading = prompts.SOME_ROWS.format(count=total, shown=len(lines))
    else:
        heading = prompts.ALL_ROWS.format(count=count)
    parts = [
        *(f"Earlier question: {each}" for each in earlier),
        f"SQL: {sql}",
        heading,
        *render_rows([[column["name"] for column in result.columns]], _ANSWER_CHARACTERS),
        *lines,
        f"\nQuestion: {question}",
    ]
    rules = prompts.ANSWER_RULES.format(language=prompts.LANGUAGE_NAMES[language_of(question)])
    return [SystemMessage(rules), HumanMessage("\n".join(parts))], len(lines)


def _describe_within(budget: int, candidates: Iterable[Table], atlas: Atlas) -> list[str]:
    """As many tables as fit, best first, each with those that join it to the others."""
    chosen: dict[str, str] = {}
    for table in candidates:
        if table.qualified_name in chosen:
            continue
        names = [each.qualified_name for each in (table, *atlas.index.bridge(table, chosen))]
        for texts in (atlas.texts, atlas.plain_texts):
            if (size := sum(len(texts[name]) + 1 for name in names)) <= budget:
                chosen |= {name: texts[name] for name in names}
                budget -= size
                break
        else:
            if not chosen:
                return [shorten(atlas.plain_texts[table.qualified_name], budget)]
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


def located(stored: StoredValue, atlas: Atlas) -> str:
    return f"{atlas.sql_names[stored.table]}.{atlas.quote(stored.column)} = {literal(stored.value)}"
