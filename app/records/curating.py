"""What a curator may see and do in one database."""

import asyncio
import json
import re
import time
import tomllib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from pydantic import ValidationError

from app.records.library import Library
from app.records.rights import are_the_same
from app.store import conversations, reviews, verified
from app.store.tables import Row
from chains.caller import current_caller
from chains.database import Databases
from chains.errors import ForbiddenError, InputError, QueryError, TooLargeError
from chains.knowledge.file.for_roles import may_show
from chains.knowledge.file.format import Example, Knowledge
from chains.notices import Notice
from chains.runtime.schemas import describe_faults
from chains.sql.plain_sql import SqlRunner
from chains.sql.prompting.extraction import unfenced
from chains.text.characters import fold, narrow
from chains.text.questions import names_a_relative_time

MAX_IMPORTED = 20_000
_IMPORT_CHECK_SECONDS = 10
_AT_ONCE = 200
_SEARCHED_AT_ONCE = 1_000
_FIXED_DATE = re.compile(
    r"(?<![\w.])(?:(?:19|20)\d\d(?:\d{2}|\d{4})?|1\d{9}(?:\d{3})?)(?![\w.])|_(?:19|20)\d\d",
    re.ASCII,
)
_FOLLOW_UP = Notice(
    "store.follow_up",
    "It was asked as a follow-up. Make sure that the question makes sense by itself.",
)
_TAKEN = Notice(
    "store.question_taken", "That question has a verified query which is outside your role's view."
)
_FAULT_WITHHELD = Notice("store.fault_withheld", "It no longer runs. Run it yourself to see why.")


class Curator:
    """It sees only the queries that could be its examples, and its own."""

    def __init__(
        self, library: Library, databases: Databases, runner: SqlRunner, name: str
    ) -> None:
        self._caller = current_caller()
        if not self._caller.curator:
            raise ForbiddenError.of(
                "store.curators_only", "Only a curator may review answers and verify queries."
            )
        self._view = databases.get(name).view()
        self._databases, self._runner = databases, runner
        self._name = library.key_of(self._view.name)
        self._store, self._library = library.store, library

    async def reviews(self, before: int | None, limit: int) -> tuple[list[Row], str]:
        rows = await self._store.read(lambda c: reviews.page(c, self._name, before, limit + 1))
        after = str(rows[limit - 1].number) if rows[limit:] else ""
        return await self._visible(rows[:limit]), after

    async def search(self, words: str, before: int | None, limit: int) -> tuple[list[Row], str]:
        """Through a bounded number of verified queries, so a page may be empty and have a next."""
        rows, after = await self.verified(before, _SEARCHED_AT_ONCE)
        wanted = fold(words).split()

        def matches(row: Row) -> bool:
            text = fold(f"{row.question}\n{row.sql}")
            return all(word in text for word in wanted)

        found = await asyncio.to_thread(lambda: list(filter(matches, rows)))
        return found[:limit], str(found[limit - 1].revision) if found[limit:] else after

    async def verified(
        self, before: int | None, limit: int, *, only_set_aside: bool = False
    ) -> tuple[list[Row], str]:
        page = partial(verified.page, database=self._name, before=before, limit=limit + 1)
        rows = await self._store.read(partial(page, only_set_aside=only_set_aside))
        after = str(rows[limit - 1].revision) if rows[limit:] else ""
        return await self._visible(rows[:limit]), after

    async def dismiss(self, name: str) -> Row | None:
        if entry := await self._find(reviews.find, name):
            await self._store.write(partial(reviews.close, name=name))
        return entry

    async def delete(self, name: str) -> Row | None:
        if row := await self._find(verified.find, name):
            await self._store.write(partial(verified.delete, name=name))
            await self._library.refreshed()
        return row

    async def verify(self, question: str, sql: str, review: str = "") -> tuple[Row, list[str]]:
        sql = unfenced(sql)
        await self._view.query(sql, max_rows=1, strict_quotes=True)
        if await self._out_of_reach([question]):
            raise ForbiddenError(_TAKEN)
        [name] = await self._put([(question, sql)])
        warnings = await self._doubts(question, sql, review)
        if review:
            await self.dismiss(review)
        row = await self._store.read(partial(verified.find, database=self._name, name=name))
        if row is None:
            raise InputError.of("store.just_deleted", "Another curator has just deleted it.")
        return row, warnings

    async def check(self, question: str, sql: str, review: str = "") -> list[str]:
        """The error or the warnings that `verify` would give."""
        await self._view.check(sql := unfenced(sql), strict_quotes=True)
        return await self._doubts(question, sql, review)

    async def _doubts(self, question: str, sql: str, review: str = "") -> list[str]:
        entry = await self._find(reviews.find, review) if review else None
        is_follow_up = entry and entry.is_follow_up and entry.question == question
        findings = await self._runner.findings(unfenced(sql), self._view.name, question)
        return [*findings, *doubts_about(question, sql), *([_FOLLOW_UP] if is_follow_up else [])]

    async def import_knowledge(self, text: str) -> tuple[int, list[dict[str, str]]]:
        return await self.import_examples((await asyncio.to_thread(_read_knowledge, text)).examples)

    async def import_examples(
        self, examples: Sequence[Example]
    ) -> tuple[int, list[dict[str, str]]]:
        """Those that do not run are left out. Both they and the doubtful ones are listed."""
        if len(examples) > MAX_IMPORTED:
            raise TooLargeError.of(
                "store.too_many_examples",
                "Import at most {limit:,} examples at once.",
                limit=MAX_IMPORTED,
            )
        pairs, problems = [], list[dict[str, str]]()
        taken = await self._out_of_reach([example.question for example in examples])
        # Those that are left are checked whenever they run, as every verified query is.
        checks_end = time.monotonic() + _IMPORT_CHECK_SECONDS
        for example in examples:
            try:
                if verified.id_of(self._name, example.question) in taken:
                    raise QueryError(_TAKEN)
                await self._view.check(example.sql, strict_quotes=True)
                pairs.append((example.question, example.sql))
                reasons = doubts_about(example.question, example.sql)
                if time.monotonic() < checks_end:
                    reasons = await self._doubts(example.question, example.sql)
            except QueryError as error:
                reasons = [Notice("store.not_imported", "Not imported: {problem}", problem=error)]
            problems += ({"question": example.question, "reason": reason} for reason in reasons)
        return len(await self._put(pairs)), problems

    async def export(self, form: Literal["knowledge", "eval"]) -> str:
        """The oldest first, without those that were set aside."""
        rows: list[Row] = []
        after: str | None = None
        while after != "":
            page, after = await self.verified(int(after) if after else None, _AT_ONCE)
            rows += (row for row in page if not row.fault)
        write = _as_example if form == "knowledge" else partial(_as_case, database=self._view.name)
        return await asyncio.to_thread("".join, map(write, reversed(rows)))

    def fault_of(self, row: Row) -> str:
        """An error may quote a cell, and it was met with somebody else's rights."""
        return _FAULT_WITHHELD if row.fault and self._view.is_of_role else str(row.fault)

    async def _out_of_reach(self, questions: Sequence[str]) -> set[str]:
        """The ids of queries that it may not see, and so may not replace."""
        if not self._view.is_of_role:
            return set()
        find = partial(verified.find_for, database=self._name, questions=questions)
        rows = await self._store.read(find)
        return {row.id for row in rows} - {row.id for row in await self._visible(rows)}

    async def _put(self, pairs: Sequence[tuple[str, str]]) -> list[str]:
        put = partial(verified.put, database=self._name, curator=self._caller, pairs=pairs)
        names = await self._store.write(put)
        await self._library.refreshed()
        return names

    async def _find(self, find: Callable[..., Row | None], name: str) -> Row | None:
        row = await self._store.read(partial(find, database=self._name, name=name))
        return next(iter(await self._visible([row])), None) if row else None

    async def _visible(self, rows: list[Row]) -> list[Row]:
        """Feedback from someone with the same view holds nothing that is new to this one."""
        turns = [row.turn for row in rows if "turn" in row._fields]
        rights = (
            await self._store.read(partial(conversations.rights_of, names=turns)) if turns else {}
        )

        def is_own(row: Row) -> bool:
            fields = row._mapping
            is_author = self._caller.id in (fields.get("owner"), fields.get("curator_id"))
            return is_author or are_the_same(
                rights.get(fields.get("turn", ""), {}), self._databases
            )

        others = [(row.id, each) for row in rows if not is_own(row) for each in _examples_in(row)]
        shown = await may_show([example for _, example in others], self._view, whole=True)
        withheld = {name for (name, _), is_shown in zip(others, shown, strict=True) if not is_shown}
        return [row for row in rows if row.id not in withheld]


def _examples_in(row: Row) -> list[Example]:
    """One with no query has one that no role could run."""
    fields = row._mapping
    words = "\n".join(filter(None, (row.question, fields.get("comment"))))
    queries = list(filter(None, (row.sql, fields.get("corrected_sql")))) or [""]
    return [Example.model_construct(question=words, sql=sql) for sql in queries]


def doubts_about(question: str, sql: str) -> list[str]:
    dates = (each[0].strip("_") for each in _FIXED_DATE.finditer(sql))
    fixed = next((date for date in dates if date not in narrow(question)), "")
    if not (fixed and names_a_relative_time(narrow(question))):
        return []
    return [
        Notice(
            "store.fixed_date",
            "The question speaks of a time relative to today, but the SQL fixes a date ({date}), "
            "so it will give the same period for ever. Use the database's current date instead.",
            date=fixed,
        )
    ]


def _read_knowledge(text: str) -> Knowledge:
    try:
        return Knowledge.model_validate(tomllib.loads(text.removeprefix("\ufeff")))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError.of(
            "store.knowledge_not_toml", "The knowledge file is not valid TOML: {cause}", cause=error
        ) from None
    except ValidationError as error:
        raise InputError.of(
            "store.knowledge_faulty",
            "The knowledge file: {problem}",
            problem=describe_faults(error.errors()),
        ) from None


def _as_example(row: Row) -> str:
    # JSON's strings are TOML's too, but for this one character.
    question, sql = (
        json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
        for text in (row.question, row.sql)
    )
    return f"[[examples]]\nquestion = {question}\nsql = {sql}\n\n"


def _as_case(row: Row, database: str) -> str:
    return (
        json.dumps({"question": row.question, "sql": row.sql, "db": database}, ensure_ascii=False)
        + "\n"
    )
