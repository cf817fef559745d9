"""One line of `askserve doctor`."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    verdict: Literal["ok", "warning", "FAILED"]
    text: str
