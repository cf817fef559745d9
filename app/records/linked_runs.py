"""What a link keeps of its author's words about a query, and which of them a viewer gets.

They may quote the author's rows. The rows and findings that a viewer gets are its own.
"""

import asyncio
from collections.abc import Mapping
from functools import partial
from typing import Any

from app.records.rights import are_the_same, digest_of, facts_still_hold, may_drift, still_hold
from app.registry import SQL_AGENT
from app.store import conversations
from app.store.connection import Store
from app.store.tables import Row
from chains.database import Databases
from chains.database.query_run import QueryRun, reply_with


def kept_of(turn: Row, run: QueryRun, *, with_answer: bool) -> dict[str, Any]:
    """The link's columns `answer`, `rows_digest` and `run`."""
    reply = _reply_to_share(turn, run) if with_answer else {}
    kept: dict[str, Any] = {"question": run["question"], "warnings": run["warnings"]}
    if findings := run.get("findings"):
        kept["findings"] = findings
    if assumptions := run.get("assumptions"):
        # A pin outlives its turn.
        kept |= {"assumptions": assumptions, "rights": turn.rights}
    if reply and run["truncated"]:
        # The notes bear on which facts there are.
        kept |= {"facts": run.get("facts", []), "notes": run.get("notes", [])}
    if claims := reply.get("claims"):
        kept |= {"claims": claims, "order": digest_of(run, in_order=True)}
    return {"answer": reply.get("answer", ""), "rows_digest": digest_of(run), "run": kept}


def _reply_to_share(turn: Row, run: QueryRun) -> Mapping[str, Any]:
    """Not one about other SQL or rows, nor one that was saved with an unsupported number."""
    reply = reply_with(run, turn.result)
    is_of_run = (reply["sql"], reply["rows"]) == (run["sql"], run["rows"])
    is_supported = "sql.unsupported_numbers" not in map(_code_of, reply["warnings"])
    # SQL that was run again may have findings that the answer knew nothing of.
    is_aware = {*run.get("findings", ())} <= {*reply["warnings"]}
    return reply if is_of_run and is_supported and is_aware else {}


async def as_opened(link: Row, run: QueryRun, store: Store, databases: Databases) -> dict[str, Any]:
    """The run that the viewer has just made, with what it may see of the author's."""
    authors, opened = link.run or {"warnings": []}, dict[str, Any](run)

    def add(name: str, texts: list[str]) -> None:
        if texts:
            opened[name] = list(dict.fromkeys([*opened.get(name, ()), *texts]))

    has_words = link.answer or authors["warnings"] or "assumptions" in authors
    fits = has_words and await _still_fits(link, run, store, databases)
    if "assumptions" in authors and (fits or await _sees_as_much(authors["rights"], databases)):
        add("assumptions", authors["assumptions"])
    if not fits:
        return opened
    # How the files are read may have been settled since, and the run says how it is now.
    for name in ("warnings", "findings"):
        add(name, [each for each in authors.get(name, ()) if not _is_of_files(each)])
    # An answer that knew nothing of a finding states its number as fact.
    is_aware = {*run.get("findings", ())} <= {*authors.get("findings", ())}
    as_answered: QueryRun = {
        **run,
        "facts": authors.get("facts", []),
        "notes": authors.get("notes", []),
    }
    if link.answer and is_aware and await facts_still_hold(as_answered, databases):
        opened |= {"answer": link.answer, "claims": await _claims_on(run, authors)}
    return opened


async def _still_fits(link: Row, run: QueryRun, store: Store, databases: Databases) -> bool:
    """Equal rows are not enough: "East has 3 customers" is no answer for the north's 3."""
    rights = await store.read(partial(conversations.rights_of, names=[link.turn]))
    return (
        are_the_same(rights.get(link.turn, {}), databases)
        and await asyncio.to_thread(digest_of, run) == link.rows_digest
    )


async def _sees_as_much(rights: Mapping[str, str], databases: Databases) -> bool:
    """Assumptions are about the query, so they hold for other rows too."""
    holds = bool(rights) and still_hold(rights, SQL_AGENT.name, databases)
    return holds and not await may_drift(rights, databases)


async def _claims_on(run: QueryRun, authors: Mapping[str, Any]) -> list[Any]:
    """A claim names its row by its place, and rows may come in another order."""
    claims = authors.get("claims", [])
    is_same = claims and await asyncio.to_thread(digest_of, run, in_order=True) == authors["order"]
    return claims if is_same else []


def _code_of(warning: str) -> str:
    return getattr(warning, "code", "")


def _is_of_files(warning: str) -> bool:
    return _code_of(warning).startswith("files.")
