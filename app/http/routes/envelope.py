"""The SQL agent with its question in the query string, and a code, a message and data."""

from typing import Any

from fastapi import APIRouter
from langchain_core.runnables import Runnable
from pydantic import BaseModel

from app.http.errors import ENVELOPE_PATH
from app.registry import SQL_AGENT


class Envelope(BaseModel):
    code: int
    message: str
    data: str | None
    assumptions: list[str] = []
    options: list[str] = []
    warnings: list[str] = []


def envelope_routes(sql_agent: Runnable[Any, Any]) -> APIRouter:
    router = APIRouter(tags=[SQL_AGENT.name])
    failures: dict[int | str, Any] = {status: {"model": Envelope} for status in (422, "4XX", "5XX")}

    @router.post(ENVELOPE_PATH, responses=failures, response_model_exclude_defaults=True)
    async def ask(nl_query: str, database: str = "") -> Envelope:
        """Ask a question in the query string; `data` is the answer, and `warnings` any doubts."""
        result = await sql_agent.ainvoke({"question": nl_query, "database": database})
        beside = {name: result[name] for name in ("assumptions", "options", "warnings")}
        return Envelope(code=200, message="success", data=result["answer"], **beside)

    return router
