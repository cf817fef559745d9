"""Whether what was stored for a caller may be shown to it now."""

import asyncio
import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic_core import to_json

from app import registry
from chains.caller import current_caller
from chains.database import Databases
from chains.database.query_run import QueryRun
from chains.database.view import View
from chains.errors import AskServeError
from chains.knowledge.retrieval.parsed_query import parse
from chains.sql.answering.facts.whole import whole_facts


def routes_to_rows() -> list[str]:
    """Any of them lets a caller see the rows of a link or of a saved turn."""
    routes = [each.route for each in registry.CHAINS if each.gives_rows]
    return [*routes, f"/tools/{registry.SQL_AGENT.tool}"]


def usable_kinds() -> list[str]:
    """The kinds of conversation that the caller may open."""
    return [each.saved_in for each in registry.usable_by(current_caller()) if each.saved_in]


def rights_over(names: Iterable[str], databases: Databases) -> dict[str, str]:
    """A digest of the caller's view of each database that it may use."""
    return {name: view.rights_digest for name in names if (view := _view(name, databases))}


def still_hold(rights: Mapping[str, str], kind: str, databases: Databases) -> bool:
    """The right to the assistant is not, by itself, a right to rows."""
    entry, may_use = registry.find(kind), current_caller().may_use_route
    may_read = (entry and entry.gives_rows) or any(map(may_use, routes_to_rows()))
    views = ((_view(name, databases), digest) for name, digest in rights.items())
    return all(may_read and view and view.shows_all_that(digest) for view, digest in views)


def are_the_same(rights: Mapping[str, str], databases: Databases) -> bool:
    """Prose speaks of its author's rows, so with a wider view too it would mislead."""
    return bool(rights) and rights_over(rights, databases) == rights


def _view(name: str, databases: Databases) -> View | None:
    try:
        database = databases.get(name)
        return database.view() if database.name == name else None
    except AskServeError:
        return None


async def may_drift(rights: Mapping[str, str], databases: Databases) -> bool:
    """A filter that reads a table, of who sees what for one, changes with no setting changing."""
    try:
        return any(
            [await databases.get(name).view().has_filters_that_read_tables() for name in rights]
        )
    except AskServeError:
        return True


def digest_of(result: Mapping[str, Any], *, in_order: bool = False) -> str:
    """The same for the same rows, in any order unless `in_order`."""
    digest = hashlib.sha256(
        to_json([result["truncated"], [each["name"] for each in result["columns"]]])
    )
    rows = map(to_json, result["rows"])
    for row in rows if in_order else sorted(rows):
        digest.update(row)
    return digest.hexdigest()


async def facts_still_hold(run: QueryRun, databases: Databases) -> bool:
    """An answer about a cut result also tells of the rows that were cut, which no digest covers."""
    if not (run["truncated"] and (facts := run.get("facts"))):
        return True
    view = databases.get(run["database"]).view()
    tree = await asyncio.to_thread(parse, run["sql"], view.dialect.sqlglot)
    now = await whole_facts(run, view, tree)
    return all(fact in now for fact in facts)
