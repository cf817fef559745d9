"""What the team's knowledge and the database's comments say of a query's units and meanings."""

from collections.abc import Iterator
from itertools import islice

from sqlglot import exp

from chains.database.query_run import QueryRun
from chains.knowledge.literals import one_line
from chains.knowledge.retrieval.indexed_schema import IndexedSchema
from chains.sql.prompting.standard import definition
from chains.text.characters import fold

_MOST_NOTES, _NOTE_CHARACTERS, _GENERAL_CHARACTERS, _CODES = 30, 300, 2_000, 20


def notes_on(run: QueryRun, tree: exp.Expr | None, schema: IndexedSchema) -> list[str]:
    """Under the title "USD thousands", a sum of 42 is not 42 dollars."""
    general = one_line(schema.knowledge.notes, _GENERAL_CHARACTERS)
    own = (one_line(each, _NOTE_CHARACTERS) for each in _own_notes(run, tree or exp.Null(), schema))
    return list(islice(dict.fromkeys(filter(None, (general, *own))), _MOST_NOTES))


def _own_notes(run: QueryRun, tree: exp.Expr, schema: IndexedSchema) -> Iterator[str]:
    yield from map(definition, schema.terms_used_in(run["question"]))
    used = {fold(each.name) for each in tree.find_all(exp.Column)}
    used |= {fold(column["name"]) for column in run["columns"]}
    for node in tree.find_all(exp.Table):
        if not (table := schema.table(f"{node.db}.{node.name}") or schema.table(node.name)):
            continue
        if table.comment:
            yield f"{table.name}: {table.comment}"
        for column in (each for each in table.columns if fold(each.name) in used):
            codes = islice(schema.dictionary_codes(table, column).items(), _CODES)
            meanings = ", ".join(f"{code}={meaning}" for code, meaning in codes)
            if said := "; ".join(filter(None, (column.comment, meanings))):
                yield f"{column.name}: {said}"
