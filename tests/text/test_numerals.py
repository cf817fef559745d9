from decimal import Decimal

import pytest

from chains.text.dates import Period, dates_in
from chains.text.numerals import levelled, numbers_in


def only_number(text):
    [number] = numbers_in(levelled(text))
    return number


@pytest.mark.parametrize(
    ("text", "fits", "misses"),
    [
        ("1,234.50", "1234.5", "1234.6"),
        ("1235", "1234.5", "1236"),
        ("１２，３４５元", "12345", "12346"),
        ("1.2k", "1234.5", "1300"),
        ("$1.41 billion", "1408600000", "1408.6"),
        ("约1.2万元", "12345", "13000"),
        ("1亿2000万", "120000000", "100002000"),
        ("两万五", "25000", "20005"),
        ("三百零五个", "305", "350"),
        ("twenty-one", "21", "20"),
        ("百分之八点四", "8.4", "84"),
        ("three quarters of", "74", "60"),
        ("七成", "71", "80"),
        ("one in twelve", "8.09", "12"),
        ("174,000", "174094.8", "174600"),
        ("1,200", "1200", "1234"),
        ("about 1,200", "1234", "1400"),
        ("nearly 1,200", "1180", "1260"),
        ("over 1,200", "1300", "1199"),
        ("1200多", "1234", "1100"),
        ("不足1200", "1100", "1201"),
        ("9007199254740993", "9007199254740993", "9007199254740992"),
        ("1e-05", "0.00001", "1"),
    ],
)
def test_a_number_stands_for_what_rounds_to_it(text, fits, misses):
    number = only_number(text)
    assert (number.fits(Decimal(fits)), number.fits(Decimal(misses))) == (True, False)


@pytest.mark.parametrize(
    ("text", "sign"),
    [("-8.4%", -1), ("−8.4", -1), ("-$5", -1), ("$-5", -1), ("负5", -1), ("+5", 1), ("- 5", 0)],
)
def test_a_sign_is_read_only_where_it_touches(text, sign):
    assert only_number(text).sign == sign


@pytest.mark.parametrize("text", ["one of them", "一些", "十分好", "单位是万元"])
def test_some_words_only_look_like_numbers(text):
    assert list(numbers_in(levelled(text))) == []


@pytest.mark.parametrize(
    ("text", "periods"),
    [
        ("on 31 January 2025", [Period(2025, 1, 31)]),
        ("Jan. 5th", [Period(0, 1, 5)]),
        ("2025年3月5日", [Period(2025, 3, 5)]),
        ("2025-Q3", [Period(2025, 7, months=3)]),
        ("下半年", [Period(0, 7, months=6)]),
        ("03/04/2025", [Period(2025, 3, 4), Period(2025, 4, 3)]),
        ("March 1,234", [Period(0, 3)]),
        ("it may be", []),
    ],
)
def test_a_date_has_only_the_parts_that_were_written(text, periods):
    assert [each for date in dates_in(levelled(text)) for each in date.readings] == periods
