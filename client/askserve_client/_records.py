"""What the service stores: conversations, links, feedback and verified queries."""

from typing import Any, Literal
from urllib.parse import quote

from askserve_client._background import both_ways
from askserve_client._connection import Connection
from askserve_client._shapes import (
    Conversation,
    ConversationKind,
    Link,
    LinkedResult,
    Share,
    VerifiedQuery,
)
from askserve_client._values import RowReader, read_steps, with_lists

PAGE_SIZE = "200"


class Records:
    """A list is read to its end, a page at a time."""

    _connection: Connection

    async def _list_conversations(
        self, search: str = "", kind: ConversationKind | Literal[""] = ""
    ) -> list[Conversation]:
        """The newest first, without their turns."""
        pages = await self._pages("/conversations", search=search, kind=kind)
        return [each for page in pages for each in page["conversations"]]

    async def _get_conversation(self, id: str) -> Conversation:
        """With all of its turns, oldest first."""
        pages = await self._pages(_path("conversations", id))
        turns = [turn for page in reversed(pages) for turn in page["turns"]]
        for turn in turns:
            with_lists(read_steps(turn), pages[0]["kind"])
            RowReader()(turn.get("edit"))
        conversation: Conversation = pages[0]
        conversation["turns"] = turns
        return conversation

    async def _rename_conversation(self, id: str, title: str) -> None:
        await self._connection.call("PATCH", _path("conversations", id), {"title": title})

    async def _delete_conversation(self, id: str) -> None:
        await self._connection.call("DELETE", _path("conversations", id))

    async def _give_feedback(
        self, turn: str, *, correct: bool, sql: str = "", comment: str = ""
    ) -> None:
        said = {"correct": correct, "sql": sql, "comment": comment}
        await self._connection.call("POST", _path("turns", turn, "feedback"), said)

    async def _share(self, turn: str) -> Share:
        share: Share = await self._connection.call("POST", _path("turns", turn, "share"))
        return share

    async def _open_share(self, token: str) -> LinkedResult:
        """Runs its query now, with this caller's rights."""
        return await self._run(_path("shared", token))

    async def _list_shares(self) -> list[Link]:
        return [each for page in await self._pages("/shared") for each in page["shares"]]

    async def _revoke_share(self, token: str) -> None:
        await self._connection.call("DELETE", _path("shared", token))

    async def _pin(self, turn: str) -> str:
        return str((await self._connection.call("POST", _path("turns", turn, "pin")))["id"])

    async def _open_pin(self, id: str) -> LinkedResult:
        return await self._run(_path("pins", id))

    async def _list_pins(self) -> list[Link]:
        return [each for page in await self._pages("/pins") for each in page["pins"]]

    async def _unpin(self, id: str) -> None:
        await self._connection.call("DELETE", _path("pins", id))

    async def _verify(self, database: str, question: str, sql: str) -> VerifiedQuery:
        path = _path("databases", database, "verified")
        query: VerifiedQuery = await self._connection.call(
            "POST", path, {"question": question, "sql": sql}
        )
        return query

    async def _list_verified(self, database: str) -> list[VerifiedQuery]:
        pages = await self._pages(_path("databases", database, "verified"))
        return [each for page in pages for each in page["verified"]]

    async def _delete_verified(self, database: str, id: str) -> None:
        await self._connection.call("DELETE", _path("databases", database, "verified", id))

    list_conversations, alist_conversations = both_ways(_list_conversations)
    get_conversation, aget_conversation = both_ways(_get_conversation)
    rename_conversation, arename_conversation = both_ways(_rename_conversation)
    delete_conversation, adelete_conversation = both_ways(_delete_conversation)
    give_feedback, agive_feedback = both_ways(_give_feedback)
    share, ashare = both_ways(_share)
    open_share, aopen_share = both_ways(_open_share)
    list_shares, alist_shares = both_ways(_list_shares)
    revoke_share, arevoke_share = both_ways(_revoke_share)
    pin, apin = both_ways(_pin)
    open_pin, aopen_pin = both_ways(_open_pin)
    list_pins, alist_pins = both_ways(_list_pins)
    unpin, aunpin = both_ways(_unpin)
    verify, averify = both_ways(_verify)
    list_verified, alist_verified = both_ways(_list_verified)
    delete_verified, adelete_verified = both_ways(_delete_verified)

    async def _run(self, path: str) -> LinkedResult:
        result: LinkedResult = RowReader()(await self._connection.call("GET", path))
        return result

    async def _pages(self, path: str, **query: str) -> list[Any]:
        pages, cursor = list[Any](), ""
        while not pages or cursor:
            page = await self._connection.call("GET", path, limit=PAGE_SIZE, cursor=cursor, **query)
            cursor = page.pop("next")
            pages.append(page)
        return pages


def _path(*parts: str) -> str:
    """A dot is escaped too, so that an id of `..` leads nowhere else."""
    return "".join(f"/{quote(part, safe='').replace('.', '%2E')}" for part in parts)
