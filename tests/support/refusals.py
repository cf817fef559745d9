"""Checks an error by the codes and values of its notices, so that its wording is free to change."""

from contextlib import contextmanager

import pytest

from chains.notices import Notice


def _nested(value):
    if isinstance(value, Notice):
        yield value
        value = list(value.params.values())
    for each in value if isinstance(value, list) else ():
        yield from _nested(each)


@contextmanager
def refused(error_type, *codes, **values):
    """Each code and value may be the message's own, or that of a notice within it."""
    with pytest.raises(error_type) as raised:
        yield raised
    notices = list(_nested(raised.value.args[0]))
    assert set(codes) <= {each.code for each in notices}
    given = {name: value for each in notices for name, value in each.params.items()}
    assert {name: given.get(name) for name in values} == values
