"""A caller's own glossaries and translation memory."""

from typing import Any

from fastapi import APIRouter, Response
from pydantic import Field

from app.http.routes.common import found, json_reply
from app.records.saved_turns import as_time
from app.records.translations import NamedGlossary, NewGlossary
from app.wiring import Services
from chains.runtime.lanes import LONG_TEXT, compute
from chains.runtime.schemas import Request, validate
from chains.text.languages import find_language
from chains.translation.glossary.reading import Reading, read_glossary, read_glossary_file
from chains.translation.transfer import data_of


class GlossarySource(Request):
    text: str = Field(default="", description="As typed or pasted.")
    file: str = Field(default="", description="Or a CSV, JSON or spreadsheet file, in base64.")
    name: str = Field(default="", max_length=255, description="The file's name.")


def translation_routes(services: Services) -> APIRouter:
    router = APIRouter(tags=["translate"])
    glossaries, memory = services.glossaries, services.translation_memory

    @router.post("/read-glossary", response_model=Reading)
    async def read_terms(source: GlossarySource) -> Response:
        """The `terms` in a text or a file, and the rows that are `skipped`. Nothing is stored."""

        def read() -> Reading:
            if source.file:
                return read_glossary_file(source.name, data_of(source.file))
            return read_glossary(source.text)

        size = LONG_TEXT + 1 if source.file else len(source.text)
        return await json_reply(await compute(read, characters=size))

    @router.get("/glossaries")
    async def list_glossaries() -> dict[str, Any]:
        """`code` is the same for every spelling of a `language` that is known."""
        return {
            "glossaries": [
                {
                    "name": row.name,
                    "language": row.language,
                    "code": find_language(row.language).code,
                    "size": row.size,
                    "updated": as_time(row.updated),
                }
                for row in await glossaries.outlines()
            ]
        }

    @router.get("/glossaries/{name}")
    async def read_glossary_named(name: str) -> Response:
        saved = found(await glossaries.find(name), "glossary")
        return await json_reply(saved._asdict())

    @router.put("/glossaries/{name}", status_code=204)
    async def save_glossary(name: str, glossary: NewGlossary) -> None:
        """Replaces one of that name, in any letter case."""
        await glossaries.save(validate(NamedGlossary, {"name": name, **dict(glossary)}))

    @router.delete("/glossaries/{name}", status_code=204)
    async def delete_glossary(name: str) -> None:
        found(await glossaries.delete(name), "glossary")

    @router.get("/translation-memory")
    async def count_memory() -> dict[str, int]:
        return {"passages": await memory.count()}

    @router.delete("/translation-memory")
    async def clear_memory() -> dict[str, int]:
        return {"deleted": await memory.clear()}

    return router
