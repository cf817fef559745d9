"""The floor: FastAPI passes each token on, with no LangChain and no checks."""

import json
import os
from contextlib import asynccontextmanager

import aiohttp
from fastapi import FastAPI, Request
from fastapi.responses import StreamingResponse

COMPLETIONS = f"{os.environ['ASKSERVE_BASE_URL']}/chat/completions"


@asynccontextmanager
async def lifespan(app):
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        yield {"session": session}


app = FastAPI(lifespan=lifespan)
app.get("/healthz")(lambda: "ok")


@app.post("/translate/stream")
async def stream(request: Request):
    text = (await request.json())["input"]["text"]
    body = {"model": "scripted", "stream": True, "messages": [{"role": "user", "content": text}]}

    async def events():
        async with request.state.session.post(COMPLETIONS, json=body) as response:
            async for line in response.content:
                if line.startswith(b"data: {") and (
                    token := json.loads(line[6:])["choices"][0]["delta"].get("content")
                ):
                    yield f"event: data\ndata: {json.dumps(token)}\n\n"
        yield "event: end\n\n"

    return StreamingResponse(events(), media_type="text/event-stream")
