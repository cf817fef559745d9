"""Notes on columns (codes, units of time), on families of shards and on views."""

from collections.abc import Iterator

from sqlglot import exp

from chains.database.catalog.schema import Column, Table
from chains.knowledge.known_schema import KnownSchema
from chains.knowledge.learning.drafts import Draft, Privacy
from chains.knowledge.learning.history import History, KnownQuery
from chains.knowledge.literals import one_line
from chains.knowledge.profile.codes import codes_in
from chains.knowledge.retrieval.parsed_query import parse

_MAX_CODES = 40
_VIEW_NOTE_CHARACTERS = 600


def draft_notes(schema: KnownSchema, history: History, privacy: Privacy) -> Iterator[Draft]:
    for name, table in schema.entries.items():
        if name in schema.clutter.originals:
            continue
        if family := schema.clutter.families.get(name):
            # Not the range, which the next shard outdates. A prompt has that anyway.
            split = f"one a {family.period}" if family.period else "by a number"
            text = f"One table in parts, {split}. Combine the parts with UNION ALL."
            evidence = f"{len(family.members)} tables have this name and shape"
            yield Draft("table note", evidence, name, text=text)
        elif name in history.views:
            text = _purpose(schema, history.views[name], privacy)
            yield Draft("table note", "the view's definition", name, text=text)
        for column in table.columns:
            yield from _column_note(schema, table, column, privacy)


def _column_note(
    schema: KnownSchema, table: Table, column: Column, privacy: Privacy
) -> Iterator[Draft]:
    place = table.qualified_name, column.name
    codes = schema.dictionary_codes(table, column) if privacy.share_values else {}
    if unit := schema.seen(table, column).epoch_unit:
        evidence = "read so, its values fall between 1990 and 2050"
        yield Draft("column note", evidence, *place, f"Unix time in {unit}")
    elif len(codes) <= _MAX_CODES and not codes.keys() <= codes_in(column.comment).keys():
        text = one_line(", ".join(f"{code}={label}" for code, label in codes.items()), 9_000)
        holders = (name for name, each in schema.profiles.items() if codes in each.codes.values())
        if privacy.allows_prose(text):
            yield Draft("column note", f"the dictionary table {next(holders)}", *place, text)


def _purpose(schema: KnownSchema, view: KnownQuery, privacy: Privacy) -> str:
    """Such as "From orders. Only rows with orders.status = 2. One row for each city."."""
    dialect = schema.dialect.sqlglot

    def written(node: exp.Expr) -> str:
        bare = node.transform(
            lambda n: exp.var(schema.quote(n.name)) if isinstance(n, exp.Column) else n
        )
        return bare.sql(dialect, comments=False)

    def told(texts: list[str]) -> list[str]:
        return [text for text in texts if privacy.allows_sql(f"SELECT 1 WHERE {text}")]

    sentences = [f"From {', '.join(sorted(view.usage.tables))}"]
    if isinstance(tree := parse(view.sql, dialect), exp.Select):
        if where := tree.args.get("where"):
            condition = written(where.this.unnest())
            is_plain = len(view.usage.tables) == 1 or not _joins_in(where)
            sentences.append(
                f"Only rows with {condition}"
                if is_plain and told([condition])
                else "Only some of their rows"
            )
        if group := tree.args.get("group"):
            keys = told([written(_output(tree, key)) for key in group.expressions])
            sentences += [f"One row for each {', '.join(keys)}"] if keys else []
        totals = [each for each in tree.selects if each.alias and each.find(exp.AggFunc)]
        sentences += told([f"{schema.quote(t.alias)} = {written(t.unalias())}" for t in totals])
    note = sentences[0] + "."
    for sentence in sentences[1:]:
        note += f" {sentence}." if len(note) + len(sentence) < _VIEW_NOTE_CHARACTERS else ""
    return one_line(note, _VIEW_NOTE_CHARACTERS)


def _joins_in(where: exp.Where) -> bool:
    """Without their tables' names, the two sides of a join could read `id = id`."""
    sides = ((test.this, test.expression) for test in where.find_all(exp.EQ))
    return any(all(isinstance(side, exp.Column) for side in pair) for pair in sides)


def _output(select: exp.Select, key: exp.Expr) -> exp.Expr:
    is_position = key.is_int and 0 < int(key.name) <= len(select.selects)
    return select.selects[int(key.name) - 1].unalias() if is_position else key
