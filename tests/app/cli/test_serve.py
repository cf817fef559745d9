import socket
import sqlite3
import subprocess
import sys

import psutil
import pytest

from tests.support.notices import notice
from tests.support.service import COMMAND, Service, run_cli
from tests.support.waiting import free_port


def test_it_announces_the_model_the_database_and_the_playground(service):
    log = service.log()
    assert "Model:      scripted" in log
    assert "Database:   sample: sqlite:///" in log
    assert f"Playground: {service.url}/playground" in log


def test_a_sqlite_file_is_served_by_its_path(scripted, tmp_path):
    path = tmp_path / "我的 100% data?.db"
    sqlite3.connect(path).executescript("CREATE TABLE t (a); INSERT INTO t VALUES (7)")
    with Service(scripted, arguments=["--database", str(path)]) as service:
        assert service.invoke("/sql", {"sql": "SELECT a FROM t"})["rows"] == [[7]]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads a process's limits as Linux gives them")
def test_it_makes_room_for_more_sockets_than_its_shell_gives(scripted):
    command = ["sh", "-c", 'ulimit -Sn 256 && exec "$@"', "sh", *COMMAND, "serve"]
    with Service(scripted, command=command) as service:
        soft, hard = psutil.Process(service.process.pid).rlimit(psutil.RLIMIT_NOFILE)
    assert soft == min(hard, 10_240)


def test_a_taken_port_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run_cli("serve", "--port", taken.getsockname()[1])
    [line] = result.stderr.splitlines()
    assert result.returncode == 1 and "--port" in line
    assert notice("cause.address_in_use").search(line)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"ASKSERVE_MODEL": "qwen-plus"}, "DASHSCOPE_API_KEY"),
        ({"ASKSERVE_DATABASE_URL": "absent.db"}, "absent.db"),
        ({"ASKSERVE_PROT": "1"}, "ASKSERVE_PORT"),
    ],
)
def test_a_wrong_setting_is_one_line(variables, cause):
    result = run_cli("serve", "--port", free_port(), **variables)
    [line] = result.stderr.splitlines()
    assert (result.returncode, cause in line) == (1, True)


def test_help_loads_no_langchain():
    command = [sys.executable, "-X", "importtime", "-m", "app.cli", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "sample-db" in result.stdout
    assert "typer" in result.stderr
    assert "langchain" not in result.stderr
