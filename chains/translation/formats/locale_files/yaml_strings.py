"""How a translation is written in each of YAML's styles of string."""

import json
import re
from dataclasses import dataclass

from chains.translation.formats.plain_text import Embedded

# YAML takes the first three for line ends, and allows the others only as escapes.
_UNWRITABLE = re.compile("[\x85\u2028\u2029\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufeff\ufffe\uffff]")
_NEEDS_QUOTES = re.compile(
    r"""^[-?:,\[\]{}\#&*!|>'"%@`~=<\s] | :(?:\s|$) | \s\# | [\t\r\n]
      | ^(?:true|false|null|yes|no|on|off|y|n|[+.\d][-+\d.:_a-fnotxz\ ]*|\.inf|\.nan)$""",
    re.VERBOSE | re.IGNORECASE,
)


class DoubleQuoted(Embedded):
    def encode(self, written: str) -> str:
        escaped = json.dumps(written, ensure_ascii=False)[1:-1]
        return _UNWRITABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", escaped)


class SingleQuoted(Embedded):
    def encode(self, written: str) -> str:
        return _UNWRITABLE.sub(" ", written).replace("'", "''")


class Block(Embedded):
    # A folded block shows a line end as a space.
    shows_line_ends = False

    def encode(self, written: str) -> str:
        return _UNWRITABLE.sub(" ", written)


@dataclass(frozen=True)
class Unquoted(Embedded):
    """For a whole value in one passage, because quotes must go around all of it or none."""

    value: str
    in_brackets: bool = False

    can_omit_outer_tags = False

    def encode(self, written: str) -> str:
        is_unsafe = _NEEDS_QUOTES.search(written) or _UNWRITABLE.search(written)
        ends_early = self.in_brackets and re.search(r"[,:?\[\]{}]", written)
        if written != self.value and (is_unsafe or ends_early):
            return f'"{DoubleQuoted().encode(written)}"'
        return written
