import asyncio

import pytest


class Synchronously:
    def invoke(self, runnable, *arguments):
        return runnable.invoke(*arguments)

    def batch(self, runnable, *arguments, **options):
        return runnable.batch(*arguments, **options)

    def stream(self, runnable, *arguments, into=None):
        chunks = [] if into is None else into
        for chunk in runnable.stream(*arguments):
            chunks.append(chunk)
        return chunks


class Asynchronously:
    """Each call has an event loop of its own."""

    def invoke(self, runnable, *arguments):
        return asyncio.run(runnable.ainvoke(*arguments))

    def batch(self, runnable, *arguments, **options):
        return asyncio.run(runnable.abatch(*arguments, **options))

    def stream(self, runnable, *arguments, into=None):
        chunks = [] if into is None else into

        async def read():
            async for chunk in runnable.astream(*arguments):
                chunks.append(chunk)

        asyncio.run(read())
        return chunks


@pytest.fixture(params=[Synchronously(), Asynchronously()], ids=["sync", "async"])
def call(request):
    return request.param
