import pytest

from chains.text.english import parts_of


@pytest.mark.parametrize(
    ("letters", "parts"),
    [
        ("orderitem", "order item"),
        ("customerid", "customer id"),
        ("securitygrouprules", "security group rules"),
        ("networkrbacs", "network rbacs"),
        ("airport", ""),
        ("colors", ""),
        ("xqzjkwv", ""),
        ("order" * 1_000, ""),
    ],
    ids=lambda text: text[:20],
)
def test_a_name_is_split_into_its_words(letters, parts):
    assert parts_of(letters) == parts.split()


def test_a_schema_s_own_words_are_parts_too():
    assert parts_of("custaddr") == []
    assert parts_of("custaddr", {"cust", "addr"}) == ["cust", "addr"]
