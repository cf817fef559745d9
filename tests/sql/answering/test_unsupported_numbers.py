import pytest

from chains.sql.answering.answer import unsupported_numbers


@pytest.mark.parametrize(
    ("prose", "evidence", "unsupported"),
    [
        ("It is 1,234.50, about 1235 or 1.2k.", "1234.5", []),
        ("约1.2万元，即１２３４５元", "12345", []),
        ("Up 12.5% in 2025, on 5 January.", "0.125 ; 2025-01-05", []),
        ("It fell by 40.", "-40", []),
        ("1. Kettle\n2. Lamp", "", []),
        ("Ids 100 and 200.", "100,200", []),
        ("It is 0.00001.", "1e-05", []),
        ("It is 9007199254740992.", "9007199254740993", ["9007199254740992"]),
        ("It is 1,240, or 12.", "1234.5", ["1,240", "12"]),
        ("共3.5万件", "12345", ["3.5万"]),
        ("It is 19.99.", "19.9", ["19.99"]),
    ],
)
def test_numbers_are_checked_as_people_write_them(prose, evidence, unsupported):
    assert unsupported_numbers(prose, [evidence]) == unsupported
