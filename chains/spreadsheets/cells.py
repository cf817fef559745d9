"""A table's cells as text in DuckDB, where they can be looked at in bulk."""

import glob
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from chains.spreadsheets.layout import Block
from chains.spreadsheets.patterns import NARROW, WIDE
from chains.spreadsheets.sheet import as_texts

_SPACE = r"[\s\x00\x1a\x{3000}\x{200b}\x{feff}]"
# Space at the ends, a no-break space, a loose accent, or ="0012" as exports write it for Excel.
UNTIDY = rf'^{_SPACE}|{_SPACE}$|[\x{{a0}}\x{{300}}-\x{{36f}}\x{{3099}}\x{{309a}}]|^="[^"]*"$'
# Control characters that stand for a separator and for line ends on the way into DuckDB.
_BETWEEN, _NEW_LINE, _RETURN = "\x1f", "\x1e", "\x1d"
# DuckDB gives each thread a buffer, which must hold several lines.
_LONGEST_LINE = 2**18
# So few stay in the processor's cache, and their texts take no memory to speak of.
_CELLS_AT_A_TIME = 2**14


def literal(text: object) -> str:
    return "'" + str(text).replace("\0", "").replace("'", "''") + "'"


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_literal(path: Path) -> str:
    """DuckDB takes [, ? and * in a name as a pattern."""
    return literal(glob.escape(str(path)))


def matches(value: str, pattern: str) -> str:
    return f"regexp_full_match({value}, {literal(pattern)})"


def narrow(value: str) -> str:
    translated = f"translate({value}, {literal(WIDE)}, {literal(NARROW)})"
    return f"if(regexp_matches({value}, '[{WIDE}]'), {translated}, {value})"


def _tidy(value: str) -> str:
    spaced = f"nfc_normalize(replace({value}, chr(160), ' '))"
    trimmed = f"regexp_replace({spaced}, '^{_SPACE}+|{_SPACE}+$', '', 'g')"
    bare = f"""regexp_replace({trimmed}, '^="([^"]*)"$', '\\1')"""
    return f"if(regexp_matches({value}, '{UNTIDY}'), nullif({bare}, ''), {value})"


class Cells:
    """The view `cells` has `n`, a row's number, and `c0`, `c1`…, with NULL for an empty cell."""

    def __init__(self, db: DuckDBPyConnection, block: Block, scratch: Path) -> None:
        self.db = db
        self.sheet = sheet = block.sheet
        self.names = [f"c{place}" for place in range(len(sheet.rows[0]))]
        self._first = sheet.number_of(block.top)
        self._knows_rows = True
        self.left_out: list[int] = []
        self._kept = ""
        self._values = self.names
        if long_file := sheet.long_file:
            options = f"delim = {literal(sheet.separator)}, quote = '\"', escape = '\"'"
            # If an empty cell were NULL to it, DuckDB would overlook one too many in a row.
            scan = self._scan(long_file.path, f"{options}, skip = {block.top}, nullstr = chr(1)")
            cells = ", ".join(f"nullif({name}, '') AS {name}" for name in self.names)
            self.source = f"(SELECT {cells} FROM {scan})"
        else:
            self.source = self._written(sheet.rows[block.top : block.end], scratch / "cells")

    @property
    def is_verbatim(self) -> bool:
        """Whether `source` gives each cell as it is."""
        return self._values == self.names

    def load(self, limit: int | None = None) -> None:
        values = ", ".join(
            f"{_tidy(value)} AS {name}"
            for value, name in zip(self._values, self.names, strict=True)
        )
        self.db.execute(
            f"CREATE OR REPLACE TEMP TABLE loaded AS SELECT {values} FROM {self.source}"
            + (f" LIMIT {limit}" if limit else "")
        )
        self.left_out = []
        self.leave_out([])
        if (long_file := self.sheet.long_file) and not limit:
            # DuckDB passes over empty lines, after which it cannot be told which row is which.
            (last,) = self.one(f"SELECT count(*) + {self._first} - 1 FROM loaded")
            self._knows_rows = last >= long_file.count_lines()

    def leave_out(self, numbers: Sequence[int]) -> None:
        self.left_out += numbers
        self._kept = f"AND n NOT IN (SELECT unnest({self.left_out}))" if self.left_out else ""
        self.db.execute(
            f"CREATE OR REPLACE TEMP VIEW cells AS FROM (SELECT rowid + {self._first} AS n, * "
            f"FROM loaded) WHERE coalesce({', '.join(self.names)}) IS NOT NULL {self._kept}"
        )

    def filled_in(self, column: str) -> str:
        """`n` and one column of `cells`, where it is not empty. It takes no time for the others."""
        numbered = f"(SELECT rowid + {self._first} AS n, {column} FROM loaded)"
        return f"(FROM {numbered} WHERE {column} IS NOT NULL {self._kept})"

    def fill_down(self, column: str, passed_over: Sequence[int]) -> None:
        """Gives each empty cell the text above it, but not that of the rows with these numbers."""
        text = f"if(n IN (SELECT unnest({list(passed_over)}::BIGINT[])), NULL, {column})"
        self.db.execute(
            f"UPDATE loaded SET {column} = above FROM (SELECT n, last_value({text} IGNORE NULLS) "
            f"OVER (ORDER BY n) AS above FROM cells) WHERE loaded.rowid + {self._first} = n "
            f"AND {column} IS NULL"
        )

    def labelled(self, spans: Sequence[tuple[int, int, str]], table: str) -> str:
        """SQL for a row's label, given the first and last number and the label of each span."""
        rows = ", ".join(f"({first}, {last}, {literal(label)})" for first, last, label in spans)
        self.db.execute(
            f"CREATE OR REPLACE TEMP TABLE {table} AS SELECT unnest(range(a, b + 1)) AS number, "
            f"a, label FROM (VALUES {rows}) AS spans(a, b, label)"
        )
        # Formulas may make spans overlap. The one that begins last then holds.
        return f"(SELECT arg_max(label, a) FROM {table} WHERE number = cells.n)"

    def all(self, sql: str) -> list[Any]:
        return self.db.execute(sql).fetchall()

    def one(self, sql: str) -> Any:
        return self.all(sql)[0]

    def address(self, column: str, number: int) -> str:
        return f"{self.sheet.letter_of(int(column[1:]))}{number}" if self._knows_rows else ""

    def _written(self, rows: list[list[Any]], path: Path) -> str:
        self._values = list(self.names)
        step = _CELLS_AT_A_TIME // len(self.names) + 1
        longest = _LONGEST_LINE
        with path.open("wb") as file:
            # The first line keeps a cell from being taken for a byte order mark.
            file.write(b"-\n")
            for top in range(0, len(rows), step):
                lines = self._lines(rows[top : top + step]).encode(errors="replace")
                if file.write(lines) > longest:
                    longest = max(longest, 2 + max(map(len, lines.split(b"\n"))))
        sizes = f"max_line_size = {longest}, buffer_size = {4 * longest}"
        return self._scan(path, f"delim = '{_BETWEEN}', quote = '', escape = '', skip = 1, {sizes}")

    def _lines(self, rows: list[list[Any]]) -> str:
        columns = []
        for place, cells in enumerate(zip(*rows, strict=True)):
            texts = as_texts(cells)
            whole = "".join(texts)
            if any(mark in whole for mark in ("\n", "\r", _BETWEEN)):
                marks = {ord("\n"): _NEW_LINE, ord("\r"): _RETURN, ord(_BETWEEN): " "}
                texts = [text.translate(marks) for text in texts]
                self._values[place] = f"translate(c{place}, chr(30) || chr(29), chr(10) || chr(13))"
            columns.append(texts)
        return "\n".join(map(_BETWEEN.join, zip(*columns, strict=True))) + "\n"

    def _scan(self, path: Path, options: str) -> str:
        columns = dict.fromkeys(self.names, "VARCHAR")
        return (
            f"read_csv({file_literal(path)}, columns = {columns}, auto_detect = false, "
            f"header = false, hive_partitioning = false, compression = 'none', {options})"
        )
