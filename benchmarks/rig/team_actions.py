"""What the members of a team do, and what they were told is done."""

import asyncio
import json
import random
import re
from collections import Counter
from contextlib import suppress

import aiohttp
import httpx

from benchmarks.rig.faulty_model import MODEL_FAULTS
from tests.support.identity_provider import sign_in

ORDERS_EACH = 2_000
LEAVING_SHARE = 0.1
MARK = re.compile(r"mark(\d+)x")
LATEST = "SELECT id, buyer FROM orders ORDER BY id DESC LIMIT 5"
# What a killed connection or a full disk may cost a request.
PASSING = {"database_unavailable", "store_unavailable", "audit_unavailable", "session_unchecked"}


class UnexpectedError(Exception):
    pass


class RefusedError(Exception):
    """As a fault calls for."""


class Soak:
    def __init__(self, urls):
        self.urls, self.killed = urls, set()
        self.outcomes = Counter()
        self.turns, self.uploads, self.links = [], [], []
        self.live, self.ended, self.queries = [], [], {}
        self.foreign_rows = self.ended_but_served = 0
        self.chance = random.Random(1)

    async def call(self, member, method, path, *, expect=(), cookie=None, **options):
        """The text of a reply from any replica. `expect` lists the statuses of a right refusal."""
        url = self.chance.choice(self.urls)
        headers = cookie or {"Authorization": f"Bearer key-{member}"}
        try:
            async with self.session.request(
                method, url + path, headers=headers, **options
            ) as reply:
                text = await reply.text()
        except aiohttp.ClientError as error:
            if url in self.killed:
                raise RefusedError("its replica was killed") from None
            raise UnexpectedError(f"{type(error).__name__} at {path}") from None
        self.foreign_rows += bool(set(MARK.findall(text)) - {str(member)})
        if MARK.search(text) and not path.startswith(("/conversations", "/turns", "/uploads")):
            self.queries[reply.headers["X-Request-ID"]] = path
        self.ended_but_served += cookie in self.ended and bool(expect) and reply.status == 200
        status, failure = reply.status, json.loads(text) if reply.status >= 400 else None
        if streamed := re.search(r"^event: error\r\ndata: (.*)", text, re.MULTILINE):
            failure = json.loads(streamed[1])
            status = failure["status_code"]
        if failure and (status in expect or failure["code"] in PASSING):
            raise RefusedError(f"{status} {failure['code']}")
        if status == 202:
            raise RefusedError("to be written later")
        if failure or expect:
            raise UnexpectedError(f"{status} at {path}: {text[:200]}")
        return text

    async def ask(self, member):
        faults = {name: each for name, each in MODEL_FAULTS.items() if name != "invalid"}
        [fault] = self.chance.choices(list(faults), [each[0] for each in faults.values()])
        # Every member uses the same ids.
        name = f"talk-{self.chance.randrange(40)}"
        asked = {"question": f"Who bought last? fault-{fault}", "conversation": name}
        path = f"/sql-agent/{self.chance.choice(['invoke', 'stream'])}"
        expect = () if fault == "none" else [faults[fault][2]]
        text = await self.call(member, "POST", path, json={"input": asked}, expect=expect)
        if turn := re.search(r'"turn":"(\w+)"', text):
            self.turns.append((member, name, turn[1]))
        elif "not saved" in text:
            raise RefusedError("answered, with a warning that it was not saved")
        require(turn and f"mark{member}x" in text, "a turn with the member's rows")

    async def reread(self, member):
        if own := [each for each in self.turns if each[0] == member]:
            _, name, turn = self.chance.choice(own[-20:])
            text = await self.call(member, "GET", f"/conversations/{name}")
            require(turn in text, "a saved turn")

    async def share(self, member):
        if self.turns:
            owner, _, turn = self.chance.choice(self.turns)
            expect = () if owner == member else [404]
            text = await self.call(member, "POST", f"/turns/{turn}/share", expect=expect)
            self.links.append(json.loads(text)["token"])

    async def open_link(self, member):
        if self.links:
            text = await self.call(member, "GET", f"/shared/{self.chance.choice(self.links)}")
            require(f"mark{member}x" in text, "the viewer's own rows")

    async def export(self, member):
        text = await self.call(member, "POST", "/export", json={"sql": "SELECT * FROM orders"})
        require(len(MARK.findall(text)) == ORDERS_EACH, "a whole export")

    async def upload(self, member):
        if sum(owner == member for owner, _ in self.uploads) < 10:
            form = aiohttp.FormData()
            lines = [f"mark{member}x note,{number}" for number in range(100)]
            form.add_field("file", "\n".join(["note,amount", *lines]), filename="notes.csv")
            text = await self.call(member, "POST", "/uploads", data=form)
            self.uploads.append((member, json.loads(text)["id"]))

    async def query_upload(self, member, upload=None):
        if self.uploads:
            owner, name = upload or self.chance.choice(self.uploads)
            query = {"input": {"sql": "SELECT * FROM notes", "database": name}}
            expect = () if owner == member else [422]
            text = await self.call(member, "POST", "/sql/invoke", json=query, expect=expect)
            require(len(MARK.findall(text)) == 100, "an upload's rows")

    async def sign_in(self, member):
        try:
            cookie = await asyncio.to_thread(sign_in, self.chance.choice(self.urls), f"m{member}")
        except (AssertionError, httpx.TransportError):
            raise RefusedError("not signed in") from None
        await self.query_as(member, cookie)
        self.live.append((member, cookie))

    async def sign_out(self, member):
        """Only what a replica confirms counts as ended."""
        if len(self.live) > 3:
            member, cookie = self.live.pop(0)
            await self.call(member, "POST", "/sign-out", cookie=cookie)
            self.ended.append(cookie)

    async def use_ended(self, member):
        if self.ended:
            await self.query_as(member, self.chance.choice(self.ended[-5:]), expect=[401])

    async def query_as(self, member, cookie, expect=()):
        query = {"input": {"sql": LATEST}}
        await self.call(member, "POST", "/sql/invoke", json=query, cookie=cookie, expect=expect)

    async def act(self, member):
        weights = {self.ask: 10, self.reread: 3, self.share: 3, self.open_link: 2}
        weights |= {self.export: 1, self.upload: 0.5, self.query_upload: 2}
        weights |= {self.sign_in: 1, self.sign_out: 1, self.use_ended: 2}
        [action] = self.chance.choices(list(weights), list(weights.values()))
        leaves = self.chance.random() < LEAVING_SHARE
        try:
            await asyncio.wait_for(action(member), self.chance.random() / 2 if leaves else 120)
            outcome = "done"
        except TimeoutError:
            outcome = "caller left" if leaves else "! no reply"
        except RefusedError as error:
            outcome = str(error)
        except UnexpectedError as error:
            outcome = f"! {error}"
        self.outcomes[action.__name__, outcome] += 1

    async def count_lost(self, turns, uploads):
        """With no fault left, what was acknowledged is asked for again, and each ended session."""
        for cookie in self.ended:
            with suppress(RefusedError, UnexpectedError):
                await self.query_as(-1, cookie, expect=[401])
        pages = {
            (member, name): await self.call(member, "GET", f"/conversations/{name}?limit=200")
            for member, name in {turn[:2] for turn in turns}
        }
        for upload in uploads * 2:
            await self.query_upload(upload[0], upload)
        return sum(turn not in pages[member, name] for member, name, turn in turns)


def require(holds, what):
    if not holds:
        raise UnexpectedError(f"missing: {what}")
