"""A query's whole result, as a file."""

import os
import uuid
import warnings
from asyncio import to_thread
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from askserve_client._background import both_ways
from askserve_client._connection import Connection


class Exports:
    _connection: Connection

    async def _export(
        self,
        sql: str,
        path: str | os.PathLike[str],
        *,
        database: str = "",
        question: str = "",
        assumptions: Sequence[str] = (),
        language: Literal["en", "zh"] = "en",
    ) -> int:
        """Writes a .csv or .xlsx file, and returns its number of rows.

        `path` is touched only once the whole file has arrived. A doubt about the rows is issued as
        a Python warning, since a CSV file has no place for it.
        """
        target = Path(path)
        if (format := target.suffix.lower()[1:]) not in ("csv", "xlsx"):
            raise ValueError("path must end in .csv or .xlsx")
        asked: dict[str, Any] = {"sql": sql, "database": database, "question": question}
        asked |= {"format": format, "language": language}
        # An older service would refuse the field.
        if assumptions:
            asked["assumptions"] = list(assumptions)
        partial = target.with_name(f".askserve-{uuid.uuid4().hex}.tmp")
        try:
            with await to_thread(partial.open, "xb") as file:
                rows, doubts = await self._connection.download(
                    "/export", asked, lambda data: to_thread(file.write, data)
                )
            await to_thread(partial.replace, target)
        finally:
            await to_thread(partial.unlink, missing_ok=True)
        for doubt in doubts:
            warnings.warn(f"{target.name}: {doubt}", stacklevel=1)
        return rows

    export, aexport = both_ways(_export)
