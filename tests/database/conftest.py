import pytest

from chains.database import Database, QueryLimits
from tests.database.helpers import ENGINES, FILES, OFFICE, direct
from tests.support.database_servers import run_sql


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture(scope="session")
def server_of(request):
    """An engine that is not a file needs a fixture `ENGINE_server`, with `create_database`."""
    names = {"mysql": "mariadb", "postgresql": "postgres"}
    return lambda engine: request.getfixturevalue(f"{names.get(engine, engine)}_server")


@pytest.fixture(scope="session")
def create(server_of, tmp_path_factory):
    """`create(engine, *statements)` gives the superuser's URL for a new database."""

    def create(engine, *statements):
        if engine in FILES:
            url = f"{engine}:///{tmp_path_factory.mktemp(engine)}/test.db"
        else:
            url = server_of(engine).create_database()
        run_sql(url, *statements or ["SELECT 1"])
        return url

    return create


@pytest.fixture(scope="session")
def office_of(create):
    """One database for each engine, shared by the tests that leave it as it is."""
    urls = {}

    def office_of(engine):
        if engine not in urls:
            urls[engine] = create(engine, *OFFICE)
        return urls[engine]

    return office_of


@pytest.fixture
def office(office_of, engine):
    return office_of(engine)


@pytest.fixture
def ask_directly(office):
    with direct(office) as rows:
        yield rows


@pytest.fixture
def opened():
    """Opens databases, and closes them after the test. Takes limits by name too."""
    databases = []

    def opened(url, **options):
        limits = {name: options.pop(name) for name in vars(QueryLimits()) if name in options}
        databases.append(Database(url, limits=QueryLimits(**limits), **options))
        return databases[-1]

    yield opened
    for database in databases:
        database.close()
