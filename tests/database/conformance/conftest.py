"""What every engine must do. Each test runs on every folder in chains/database/engines/."""

import pytest

from chains.database import own_queries
from tests.database.conformance import awkward


@pytest.fixture(autouse=True)
def _no_sample_or_probe_fails(caplog):
    yield
    logged = caplog.get_records("call")
    assert not [each.getMessage() for each in logged if each.name == own_queries.logger.name]


@pytest.fixture(scope="session")
def shop_of(create):
    urls = {}

    def shop_of(engine, *changes):
        if (engine, changes) not in urls:
            statements = (awkward.written(sql, engine) for sql in (*awkward.SHOP, *changes))
            urls[engine, changes] = create(engine, *statements)
        return urls[engine, changes]

    return shop_of
