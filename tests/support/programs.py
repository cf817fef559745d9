"""Fixtures for programs that a machine may lack. Their tests then skip, and say what to install."""

import getpass
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.waiting import free_port, wait_until


def program(name, package):
    """Where it is. Debian keeps servers off an ordinary user's PATH."""
    folders = [os.environ["PATH"], "/usr/sbin", *Path("/usr/lib/postgresql").glob("*/bin")]
    return shutil.which(name, path=os.pathsep.join(map(str, folders))) or pytest.skip(
        f"{name} is not installed (apt-get install {package})"
    )


@contextmanager
def _listening(port, *command):
    def listens():
        assert process.poll() is None, f"{command[0]} did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(list(map(str, command))) as process:
        try:
            wait_until(listens)
            yield
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def nginx():
    """`with nginx(site, port, folder):` serves `site`, the inside of an `http` block."""
    path = program("nginx", "nginx-light")

    def serve(site, port, folder):
        kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        temporary = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (folder / "nginx.conf").write_text(
            f"user {getpass.getuser()} {getpass.getuser()}; daemon off; pid nginx.pid;"
            f"worker_processes 2; events {{}} http {{ access_log off; {temporary}\n{site} }}"
        )
        return _listening(port, path, "-p", folder, "-c", "nginx.conf", "-e", "stderr")

    return serve


@pytest.fixture(scope="session")
def redis_at():
    """`with redis_at(port, folder):` runs a Redis."""
    command = program("redis-server", "redis-server"), "--bind", "127.0.0.1"
    return lambda port, folder: _listening(port, *command, "--port", port, "--dir", folder)


@pytest.fixture(scope="module")
def redis_url(redis_at, tmp_path_factory):
    with redis_at(port := free_port(), tmp_path_factory.mktemp("redis")):
        yield f"redis://127.0.0.1:{port}"


@pytest.fixture(scope="session")
def soffice():
    return program("soffice", "libreoffice-{calc,impress,writer}-nogui")


@pytest.fixture(scope="session")
def embedded_engine():
    """For a test that loads a model into the embedded engine."""
    pytest.importorskip("xllamacpp", reason="the `local` extra is not installed")
