"""Which server speaks MySQL's protocol here, and what a model should know of it."""

import re
from dataclasses import dataclass

_NO_WITH = "This server has no WITH: use subqueries in FROM."
_NO_WINDOWS = "This server has no window functions (OVER): use joins or correlated subqueries."
_NO_SET_OPERATIONS = "This server has no INTERSECT or EXCEPT: use EXISTS or NOT EXISTS."
_NO_LATERAL = "This server has no LATERAL."
_NO_JSON_TABLE = "This server has no JSON_TABLE."
_NEVER = (999,)
# What each product lacks, with the version that added it.
_ADDED_IN: dict[str, dict[str, tuple[int, ...]]] = {
    "MySQL": {
        _NO_WITH: (8,),
        _NO_WINDOWS: (8,),
        _NO_SET_OPERATIONS: (8, 0, 31),
        _NO_LATERAL: (8, 0, 14),
        _NO_JSON_TABLE: (8,),
        "This server has no REGEXP_LIKE, REGEXP_REPLACE or REGEXP_SUBSTR: use REGEXP.": (8,),
    },
    "MariaDB": {
        _NO_WITH: (10, 2),
        _NO_WINDOWS: (10, 2),
        _NO_SET_OPERATIONS: (10, 3),
        _NO_LATERAL: _NEVER,
        _NO_JSON_TABLE: (10, 6),
        "Read JSON with JSON_UNQUOTE(JSON_EXTRACT(doc, path)), not with -> or ->>.": _NEVER,
        "Use REGEXP, not REGEXP_LIKE; MIN, not ANY_VALUE; and no GROUPING().": _NEVER,
    },
}


@dataclass(frozen=True)
class Product:
    name: str
    version: tuple[int, ...]
    # TiDB can be set to accept READ ONLY and do nothing.
    may_ignore_read_only: bool = False

    @classmethod
    def of(cls, version: str) -> "Product":
        """From VERSION(). A proxy may pass on the `5.5.5-` that MariaDB greets old clients with."""
        is_mariadb = "mariadb" in version.lower()
        numbers = re.findall(r"\d+", version.removeprefix("5.5.5-"))[:3]
        name = "MariaDB" if is_mariadb else "MySQL"
        return cls(name, tuple(map(int, numbers)), "tidb" in version.lower())

    @property
    def title(self) -> str:
        return f"{self.name} {'.'.join(map(str, self.version[:2]))}"

    @property
    def exact_collation(self) -> str:
        """`utf8mb4_bin` ignores spaces at the end, but older servers have nothing else."""
        if self.name == "MariaDB":
            return "utf8mb4_nopad_bin"
        return "utf8mb4_0900_bin" if self.version >= (8, 0, 17) else "utf8mb4_bin"

    @property
    def conventions(self) -> list[str]:
        return [text for text, since in _ADDED_IN[self.name].items() if self.version < since]
