"""What the service stores for translations: glossaries and the memory."""

from base64 import b64encode
from collections.abc import Mapping

from askserve_client._background import both_ways
from askserve_client._connection import Connection
from askserve_client._records import _path
from askserve_client._shapes import Glossary, GlossaryInfo, GlossaryReading


class TranslationRecords:
    _connection: Connection

    async def _read_glossary(self, file: bytes, name: str) -> GlossaryReading:
        """The terms in a CSV, JSON or spreadsheet file of that name. Nothing is stored."""
        source = {"file": b64encode(file).decode(), "name": name}
        reading: GlossaryReading = await self._connection.call("POST", "/read-glossary", source)
        return reading

    async def _save_glossary(self, name: str, language: str, terms: Mapping[str, str]) -> None:
        glossary = {"language": language, "terms": dict(terms)}
        await self._connection.call("PUT", _path("glossaries", name), glossary)

    async def _get_glossary(self, name: str) -> Glossary:
        glossary: Glossary = await self._connection.call("GET", _path("glossaries", name))
        return glossary

    async def _list_glossaries(self) -> list[GlossaryInfo]:
        return list((await self._connection.call("GET", "/glossaries"))["glossaries"])

    async def _delete_glossary(self, name: str) -> None:
        await self._connection.call("DELETE", _path("glossaries", name))

    async def _count_translation_memory(self) -> int:
        return int((await self._connection.call("GET", "/translation-memory"))["passages"])

    async def _clear_translation_memory(self) -> int:
        """Returns how many passages were forgotten."""
        return int((await self._connection.call("DELETE", "/translation-memory"))["deleted"])

    read_glossary, aread_glossary = both_ways(_read_glossary)
    save_glossary, asave_glossary = both_ways(_save_glossary)
    get_glossary, aget_glossary = both_ways(_get_glossary)
    list_glossaries, alist_glossaries = both_ways(_list_glossaries)
    delete_glossary, adelete_glossary = both_ways(_delete_glossary)
    count_translation_memory, acount_translation_memory = both_ways(_count_translation_memory)
    clear_translation_memory, aclear_translation_memory = both_ways(_clear_translation_memory)
