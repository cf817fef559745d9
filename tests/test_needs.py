"""`make quick` selects by what a test declares, so an undeclared need must fail."""

import subprocess
import sys

from tests.support.service import ROOT

TESTS = """
import subprocess
import pytest

@pytest.fixture
def url(request): pass
@pytest.fixture
def postgres_server(): pass
@pytest.fixture
def postgres_url(postgres_server): pass

def test_plain(): pass
def test_declared(nginx): pass
def test_through_another_fixture(postgres_url): pass
@pytest.mark.slow
def test_slow(): pass
@pytest.mark.parametrize("url", ["sqlite", "mariadb_url"], indirect=True)
def test_picked(url): pass
def test_undeclared(): subprocess.run(["/absent/redis-server"])
"""


def test_quick_runs_what_needs_nothing_and_fails_an_undeclared_need(tmp_path):
    (tmp_path / "test_some.py").write_text(TESTS)
    options = ["--disable-plugin-autoload", "-p", "tests.support.needs", "--quick", "-rA", tmp_path]
    command = [sys.executable, "-m", "pytest", *options]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120).stdout
    assert "1 failed, 2 passed, 4 deselected" in report
    assert "test_picked[sqlite]" in report
    assert "This test uses Redis, so it must ask for the fixture redis_at." in report
