"""A backup copy that the question does not ask for."""

import re
from collections.abc import Iterator

from chains.notices import Notice
from chains.sql.querying.checks.case import Case, Suspicion
from chains.text.characters import plain

_ASKS_FOR_A_COPY = re.compile(
    r"(?<![a-z])(back.?ups?|backed.up|bak|snapshots?|archived?|(the|a) copy"
    r"|(old|temp|temporary|tmp) (\w+ )?(table|data|version|copy))(?![a-z])"
    r"|备份|副本|快照|归档|[旧老]表|旧数据|临时表"
)


def check(case: Case) -> Iterator[Suspicion]:
    for name, table in case.query.tables.items():
        original = case.schema.clutter.originals.get(name)
        if not original or not case.questions:
            continue
        if plain(table.name) not in case.asked and not _ASKS_FOR_A_COPY.search(case.asked):
            live = original.qualified_name
            yield Suspicion(
                Notice(
                    "sql.backup_table",
                    "{table} looks like a backup copy of {live}, so it may be out of date.",
                    table=name,
                    live=live,
                ),
                f"Read {live}, unless the copy is asked for.",
            )
