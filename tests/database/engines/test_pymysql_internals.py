"""What engines/mysql/ uses beyond PyMySQL's public interface. If one fails, read that folder."""

import struct
from contextlib import closing

import pymysql
import pytest
from pymysql.constants import COMMAND, FIELD_TYPE
from pymysql.protocol import MysqlPacket

from tests.support.database_servers import connect


@pytest.fixture
def connection(office_of):
    with closing(connect(office_of("mysql"))) as connection:
        yield connection


def test_rows_can_be_read_one_at_a_time(connection):
    connection.query("SELECT id, x'00', 1 / 0 FROM teams ORDER BY id", unbuffered=True)
    result = connection._result
    assert (result.fields[0].name, result.fields[0].type_code) == ("id", FIELD_TYPE.LONG)
    assert result.fields[1].charsetnr == 63
    assert result._read_rowdata_packet_unbuffered() == (1, b"\0", None)
    assert result._read_rowdata_packet_unbuffered() == (2, b"\0", None)
    assert result.unbuffered_active
    assert result._read_rowdata_packet_unbuffered() is None
    assert not result.unbuffered_active
    assert result.warning_count > 0


def test_a_result_marked_inactive_is_not_drained(connection, monkeypatch):
    connection.query("SELECT id FROM teams", unbuffered=True)
    result, reads = connection._result, []
    monkeypatch.setattr(connection, "_read_packet", lambda *_: reads.append(1))
    result.unbuffered_active = False
    result.__del__()
    assert not reads


def test_a_prepared_statements_reply_has_an_end_packet_after_its_columns(connection):
    connection._execute_command(COMMAND.COM_STMT_PREPARE, "SELECT 1, 2")
    _, columns, parameters = struct.unpack("<xIHH", connection._read_packet().read(9))
    assert (columns, parameters) == (2, 0)
    assert [connection._read_packet().is_eof_packet() for _ in range(3)] == [False, False, True]


def test_the_read_timeout_can_be_changed_after_connecting(office_of):
    connection = connect(office_of("mysql"))
    connection._read_timeout = 0.05
    with pytest.raises(pymysql.OperationalError, match="timed out"):
        connection.query("SELECT SLEEP(0.5)")


def test_the_tls_context_is_made_by_a_method_that_can_be_overridden():
    given = []

    class Watched(pymysql.Connection):
        def _create_ssl_ctx(self, options):
            given.append(options)
            return super()._create_ssl_ctx(options)

    Watched(defer_connect=True)
    Watched(defer_connect=True, ssl_verify_cert=True)
    assert [bool(options) for options in given] == [False, True]


def test_a_row_can_be_read_as_bytes_and_then_parsed(connection):
    connection.query("SELECT 'a', x'00'", unbuffered=True)
    result, expected = connection._result, connection._next_seq_id
    size, _, _, number = connection._read_bytes(4)
    packet = MysqlPacket(connection._read_bytes(size), connection.encoding)
    result.unbuffered_active = False
    assert number == expected
    assert [encoding for encoding, _ in result.converters] == ["utf8", None]
    assert not result._check_packet_is_eof(packet)
    assert result._read_row_from_packet(packet) == ("a", b"\0")
