"""/invoke. LangServe would copy a large output four times, with the event loop held throughout."""

from collections.abc import Awaitable
from typing import Any

from starlette.responses import Response

from app.http.notices import with_notices
from app.http.routes.runnables.serialization import to_json
from chains.runtime.large_json import encode


class LargeOutput(Exception):  # noqa: N818
    """Carries an output past the rest of LangServe's handler."""

    def __init__(self, output: Any, run_id: object) -> None:
        super().__init__()
        self.output = with_notices(output)
        self.metadata = {"run_id": str(run_id), "feedback_tokens": []}


async def reply_to(handling: Awaitable[Response]) -> Response:
    try:
        return await handling
    except LargeOutput as large:
        body = await encode({"output": large.output, "metadata": large.metadata}, to_json)
    return Response(body, media_type="application/json")
