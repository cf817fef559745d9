from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest

from askserve_client._values import RowReader

IDENTIFIER = "123e4567-e89b-12d3-a456-426614174000"


def read(kind, cell):
    return RowReader()({"columns": [{"name": "a", "type": kind}], "rows": [[cell]]})["rows"][0][0]


@pytest.mark.parametrize(
    ("kind", "cell", "value"),
    [
        ("decimal", "19.90", Decimal("19.90")),
        ("decimal", "-0." + "1" * 60, Decimal("-0." + "1" * 60)),
        ("decimal", "NaN", Decimal("NaN")),
        ("integer", str(2**53 + 1), 2**53 + 1),
        ("integer", str(-(2**64)), -(2**64)),
        ("float", "-Infinity", float("-inf")),
        ("float", "NaN", float("nan")),
        ("date", "2024-02-29", date(2024, 2, 29)),
        ("datetime", "2024-02-29 08:30", datetime(2024, 2, 29, 8, 30)),
        ("datetime", "2024-02-29T08:30:00.5Z", datetime(2024, 2, 29, 8, 30, 0, 500_000, UTC)),
        ("time", "23:59:59.000001000", time(23, 59, 59, 1)),
        ("time", "08:00:00+08", time(8, tzinfo=timezone(timedelta(hours=8)))),
        ("duration", "PT0S", timedelta()),
        ("duration", "-PT838H59M59S", -timedelta(hours=838, minutes=59, seconds=59)),
        ("duration", "P1DT-2H-0.25S", timedelta(days=1, hours=-2, milliseconds=-250)),
        ("duration", "P99999999DT0.000001S", timedelta(days=99_999_999, microseconds=1)),
        ("bytes", "AP8=", b"\x00\xff"),
        ("bytes", "", b""),
        ("uuid", IDENTIFIER, UUID(IDENTIFIER)),
    ],
)
def test_a_cell_comes_back_as_its_type(kind, cell, value):
    assert repr(read(kind, cell)) == repr(value)


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("date", ["0000-00-00", "2024-00-10", "infinity", "12024-01-01", "0044-03-15 BC"]),
        ("date", ["20240229", "2024-W09-4", "２０２４-02-29", "2024-02-29 08:00", 20240229, None]),
        ("datetime", ["0000-00-00T00:00:00", "-infinity", "2024-02-29", 1709164800]),
        ("datetime", ["2024-02-29T08:30:00.1234567", "2016-12-31T23:59:60"]),
        ("time", ["24:00:00", "0830", "08:30:00.1234567"]),
        ("duration", ["P1M", "P1Y2DT3H", "P", "PT", "PT0.0000001S", "P9999999999D", "infinity"]),
        ("decimal", ["n/a", "", "1_000", " 1", "１２", "1e99999999999999999999", "inf"]),
        ("integer", ["12", "0" * 20, "n/a", "9" * 5000, 1.5, 7]),
        ("float", ["nan", "1.5", 1.5]),
        ("bytes", ["not base64", "abc", 3]),
        ("uuid", [IDENTIFIER.replace("-", ""), "none"]),
        ("json", ['{"a": 1.10}', "null"]),
        ("text", ["2024-02-29", "1.10"]),
        ("unknown", ["AP8="]),
        ("a_later_type", ["1"]),
    ],
)
def test_what_python_cannot_hold_exactly_stays_as_it_came(kind, cells):
    assert [repr(read(kind, cell)) for cell in cells] == [repr(cell) for cell in cells]
