"""One line of `askserve doctor`."""

from functools import partial
from typing import Literal, NamedTuple


class Finding(NamedTuple):
    verdict: Literal["ok", "warning", "FAILED"]
    text: str


ok = partial(Finding, "ok")
warning = partial(Finding, "warning")
failed = partial(Finding, "FAILED")
