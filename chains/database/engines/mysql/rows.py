"""Reads a result's rows from the wire, keeping only the beginning of a huge value."""

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any

from pymysql.constants import COMMAND, FIELD_TYPE, FLAG
from pymysql.protocol import MysqlPacket

from chains.database.engines.base import Encoding
from chains.database.execution import capping, json_cells
from chains.database.limits import QueryLimits

_BINARY_CHARSET = 63
_FULL_PACKET = 2**24 - 1
_READ_AT_ONCE = 2**20
_NULL = 251
_LENGTH_BYTES = {252: 2, 253: 3, 254: 8}


def _duration(text: str) -> str:
    hours, minutes, seconds = text.lstrip("-").split(":")
    size = timedelta(hours=int(hours), minutes=int(minutes), seconds=float(seconds))
    return json_cells.duration(-size if text.startswith("-") else size)


def _bit_reader(field: Any, values: Iterable[bytes | None]) -> Callable[[bytes], int | str]:
    """BIT arrives as bytes, but from some functions as decimal digits, under the same type.

    The values nearly always tell which. If not, MariaDB flags what may be digits.
    """
    present = [value for value in values if value is not None]
    could_be_bytes = all(
        len(value) == (field.length + 7) // 8 and int.from_bytes(value) >> field.length == 0
        for value in present
    )
    is_decimal = all(map(bytes.isdigit, present)) and (
        field.flags & FLAG.BINARY or not could_be_bytes
    )
    return lambda data: json_cells.integer(int(data) if is_decimal else int.from_bytes(data))


_ENCODINGS: dict[int, Encoding] = {
    getattr(FIELD_TYPE, name): encoding
    for names, encoding in dict[str, Encoding](
        {
            "TINY SHORT INT24 LONG LONGLONG YEAR": ("integer", json_cells.integer),
            "FLOAT DOUBLE": ("float", json_cells.floating),
            "DECIMAL NEWDECIMAL": ("decimal", None),
            "DATE NEWDATE": ("date", None),
            "DATETIME TIMESTAMP": ("datetime", json_cells.clock),
            "TIME": ("duration", _duration),
            "JSON": ("json", None),
            "NULL": ("unknown", None),
        }
    ).items()
    for name in names.split()
}


def encoding_of(field: Any, values: Iterable[Any] = ()) -> Encoding:
    if field.type_code == FIELD_TYPE.BIT:
        return "integer", _bit_reader(field, values)
    is_binary = field.charsetnr == _BINARY_CHARSET
    return _ENCODINGS.get(
        field.type_code, ("bytes", json_cells.binary) if is_binary else ("text", None)
    )


def returns_rows(connection: Any, sql: str) -> bool:
    """Asks the server without running it. SET, DO, LOCK and INTO OUTFILE return none."""
    connection._execute_command(COMMAND.COM_STMT_PREPARE, sql)
    handle, columns, parameters = struct.unpack("<xIHH", connection._read_packet().read(9))
    for _ in range(columns + bool(columns) + parameters + bool(parameters)):
        connection._read_packet()
    connection._execute_command(COMMAND.COM_STMT_CLOSE, struct.pack("<I", handle))
    return bool(columns)


class _Message:
    """One message from the server, which may span several packets."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._open_packet()

    def _open_packet(self) -> None:
        header = self._connection._read_bytes(4)
        self._connection._next_seq_id = (header[3] + 1) % 256
        self.left = int.from_bytes(header[:3], "little")
        self._continues = self.left == _FULL_PACKET

    def read(self, size: int, keep: int = _READ_AT_ONCE) -> bytes:
        """Passes `size` bytes, and returns the first `keep` of them."""
        pieces = []
        while size:
            step = min(size, self.left, _READ_AT_ONCE)
            if not step:
                raise ValueError("A row is shorter than it says.")
            piece = self._connection._read_bytes(step)
            if keep > 0:
                pieces.append(piece[:keep])
            size, keep, self.left = size - step, keep - step, self.left - step
            if not self.left and self._continues:
                self._open_packet()
        return b"".join(pieces)


def stream(connection: Any, limits: QueryLimits) -> Iterator[Sequence[Any]]:
    """The rows of the connection's unbuffered result."""
    result = connection._result
    while True:
        message = _Message(connection)
        if message.left > _READ_AT_ONCE:
            yield _large_row(message, [encoding for encoding, _ in result.converters], limits)
            continue
        packet = MysqlPacket(connection._read_bytes(message.left), connection.encoding)
        if packet.is_error_packet():
            result.unbuffered_active = False
            packet.raise_for_error()
        if result._check_packet_is_eof(packet):
            result.unbuffered_active = False
            return
        yield result._read_row_from_packet(packet)


def _large_row(message: _Message, encodings: list[str | None], limits: QueryLimits) -> list[Any]:
    # The margin holds the character that a cut splits, and any number or date whole.
    margin = 400
    limit = capping.cell_limit(limits)
    cells: list[tuple[bytes | None, int]] = []
    total, is_oversized = 0, False
    for _ in encodings:
        [size] = message.read(1)
        if size == _NULL:
            cells.append((None, 0))
            continue
        if size in _LENGTH_BYTES:
            size = int.from_bytes(message.read(_LENGTH_BYTES[size]), "little")
        total += min(size, limit)
        if total > limits.max_result_bytes:
            limit, is_oversized = capping.share(limits, len(encodings)), True
        cells.append((message.read(size, limit + margin), size))
    row = [
        data.decode(encoding, "ignore" if len(data) < size else "strict")
        if data is not None and encoding
        else data
        for (data, size), encoding in zip(cells, encodings, strict=True)
    ]
    return capping.Oversized(row) if is_oversized else row
