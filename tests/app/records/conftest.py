import pytest

from tests.app.records.team import Team


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("team")


@pytest.fixture(scope="module")
def team(scripted_server, folder):
    with Team(scripted_server, folder) as team:
        yield team
