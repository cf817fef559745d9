import asyncio
import socket
from dataclasses import dataclass, field

import pytest
from aiohttp import web

from chains.assistant import ToolOptions, create_tool_runner, create_tools
from chains.models import ModelOptions, close_connections, create_model


@pytest.fixture
def use():
    """`await use("name", arguments, **options)` runs a built-in tool as its route does."""

    async def run(name, arguments, **options):
        tools = {tool.name: tool for tool in create_tools(ToolOptions(**options))}
        return await create_tool_runner(tools[name]).ainvoke(arguments)

    return run


@pytest.fixture
async def model(scripted):
    options = ModelOptions(provider="compatible", base_url=scripted.url, model="m", retries=0)
    yield create_model(options)
    await close_connections()


@dataclass
class Site:
    """A loopback server. `pages` maps a path to JSON, or to a function of the request."""

    host: str
    pages: dict = field(default_factory=dict)
    requests: list = field(default_factory=list)

    @property
    def url(self):
        return f"http://{self.host}"

    async def handle(self, request):
        await request.read()
        self.requests.append(request)
        page = self.pages.get(request.path, lambda _: web.Response(status=404))
        reply = page(request) if callable(page) else page
        reply = await reply if asyncio.iscoroutine(reply) else reply
        return reply if isinstance(reply, web.StreamResponse) else web.json_response(reply)


@pytest.fixture
async def start_site():
    runners = []

    async def start():
        listener = socket.create_server(("127.0.0.1", 0))
        site = Site(f"127.0.0.1:{listener.getsockname()[1]}")
        server = web.Server(site.handle, handler_cancellation=True, access_log=None)
        runners.append(web.ServerRunner(server, shutdown_timeout=0.1))
        await runners[-1].setup()
        await web.SockSite(runners[-1], listener).start()
        return site

    yield start
    for runner in runners:
        await runner.cleanup()


@pytest.fixture
async def site(start_site):
    return await start_site()
