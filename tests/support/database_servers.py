"""Throwaway MariaDB, PostgreSQL and PgBouncer servers on loopback, started on first use.

Set TEST_MYSQLD to the path of MySQL's own `mysqld` to run the MariaDB tests on it instead.
"""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from sqlalchemy import make_url

from tests.support.certificates import Authority
from tests.support.needs import uses
from tests.support.programs import program
from tests.support.waiting import free_port, wait_until

PASSWORD = "s3cret-pw"
_TLS_FILES = {"ca": "authority.pem", "cert": "server.pem", "key": "server.key"}


def connect(url, *, only_reads=False):
    """An ordinary connection that may write, in autocommit mode."""
    parts = make_url(url)
    if parts.get_backend_name() == "sqlite":
        import sqlite3

        return sqlite3.connect(parts.database, isolation_level=None)
    if parts.get_backend_name() == "duckdb":
        import duckdb

        try:
            return duckdb.connect(parts.database, read_only=only_reads)
        except duckdb.IOException:
            # A copy in its place spares the wait for a reader to let go of the file.
            Path(shutil.copy(parts.database, f"{parts.database}.copy")).replace(parts.database)
            return duckdb.connect(parts.database)
    if parts.get_backend_name() == "postgresql":
        import psycopg

        return psycopg.connect(url, autocommit=True, sslmode="disable")
    import pymysql

    return pymysql.connect(
        **parts.translate_connect_args(username="user"), autocommit=True, ssl_disabled=True
    )


def run_sql(url, *statements):
    """Run statements past the product, and return the rows of the last."""
    # Closing the cursor waits for the end of a procedure that gives several results.
    with closing(connect(url)) as connection, closing(connection.cursor()) as cursor:
        for statement in statements:
            cursor.execute(statement)
        return [tuple(row) for row in cursor.fetchall()] if cursor.description else []


class Server:
    """`stop`, `start` and `restart` keep the port and the data. It offers TLS, as 127.0.0.1."""

    stop_signal = signal.SIGTERM

    def __init__(self):
        self.port = free_port()
        self.authority = None
        self.process = None
        self._numbers = itertools.count(1)
        # Not under pytest's own folder, which only its owner may enter.
        self.folder = Path(tempfile.mkdtemp(prefix="askserve-db-"))
        self.data = self.folder / "data"
        # Neither server agrees to run as root.
        self._account = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
        if self._account:
            shutil.chown(self.folder, "nobody")

    def __enter__(self):
        try:
            self.authority = Authority(self.folder, "authority")
            for file in self.authority.issue("server", "127.0.0.1"):
                if self._account:
                    shutil.chown(file, "nobody")
            installer = self._spawn(self.install_command())
            assert installer.wait(300) == 0, self.log()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        if self.process is None:
            self.process = self._spawn(self.serve_command())
            wait_until(self._answers, 120)

    def stop(self):
        if self.process is not None:
            self.process.send_signal(self.stop_signal)
            self.process.wait(120)
            self.process = None

    def restart(self):
        self.stop()
        self.start()

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def create_database(self):
        """The superuser's URL for a new, empty database."""
        uses("a database server")
        name = f"test_{next(self._numbers)}"
        run_sql(self.url(), f"CREATE DATABASE {name}")
        return self.url(name)

    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def _spawn(self, command):
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen(
                command, stdout=log, stderr=log, cwd=self.folder, **self._account
            )

    def _answers(self):
        assert self.process.poll() is None, self.log()
        try:
            return run_sql(self.url(), "SELECT 1")
        except Exception:
            return False


class MariaDB(Server):
    def __init__(self, *options):
        self._more_options = options
        self.mysqld = os.environ.get("TEST_MYSQLD")
        self.is_mysql = bool(self.mysqld)
        self.mysqld = self.mysqld or program("mariadbd", "mariadb-server")
        super().__init__()

    def url(self, database=""):
        return f"mysql://admin:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def _options(self):
        log_size = "--innodb-redo-log-capacity" if self.is_mysql else "--innodb-log-file-size"
        return [
            "--no-defaults",
            f"--datadir={self.data}",
            f"--tmpdir={self.folder}",
            f"{log_size}=32M",
            "--innodb-flush-log-at-trx-commit=0",
            *self._more_options,
        ]

    def install_command(self):
        if self.is_mysql:
            return [self.mysqld, *self._options(), "--initialize-insecure"]
        installer = program("mariadb-install-db", "mariadb-server")
        return [installer, *self._options(), "--skip-test-db", "--skip-name-resolve"]

    def serve_command(self):
        accounts = self.folder / "accounts.sql"
        accounts.write_text(
            f"CREATE USER IF NOT EXISTS admin@'%' IDENTIFIED BY '{PASSWORD}';\n"
            "GRANT ALL ON *.* TO admin@'%' WITH GRANT OPTION;\n"
        )
        accounts.chmod(0o644)
        return [
            self.mysqld,
            *self._options(),
            *(["--mysqlx=OFF", "--skip-log-bin"] if self.is_mysql else ["--debug-no-sync"]),
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
            f"--socket={self.folder}/socket",
            f"--secure-file-priv={self.folder}",
            f"--init-file={accounts}",
            *(f"--ssl-{option}={self.folder}/{file}" for option, file in _TLS_FILES.items()),
            "--character-set-server=utf8mb4",
            "--skip-name-resolve",
        ]


class PostgreSQL(Server):
    stop_signal = signal.SIGINT  # SIGTERM waits for every client to leave.

    def __init__(self):
        self.initdb = Path(program("initdb", "postgresql"))
        super().__init__()

    def url(self, database="postgres"):
        return f"postgresql://admin:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def install_command(self):
        password = self.folder / "password"
        password.write_text(PASSWORD)
        password.chmod(0o644)
        options = ["--username=admin", "--auth=password", "--encoding=UTF8", "--no-locale"]
        return [self.initdb, *options, f"--pwfile={password}", "--no-sync", self.data]

    def serve_command(self):
        return [
            self.initdb.with_name("postgres"),
            *("-D", self.data, "-h", "127.0.0.1", "-p", str(self.port), "-F"),
            *("-c", "unix_socket_directories=", "-c", "timezone=UTC", "-c", "ssl=on"),
            *(f"--ssl_{option}_file={self.folder}/{file}" for option, file in _TLS_FILES.items()),
        ]


class PgBouncer(Server):
    """In transaction mode before a PostgreSQL, with two connections for each database."""

    # It holds no data, and its versions differ on which other signal stops it at once.
    stop_signal = signal.SIGKILL

    def __init__(self, server):
        self.program = program("pgbouncer", "pgbouncer")
        self.server = server
        super().__init__()

    def __enter__(self):
        self.start()
        return self

    url = PostgreSQL.url

    def before(self, url):
        return self.url(make_url(url).database)

    def serve_command(self):
        (self.folder / "users").write_text(f'"admin" "{PASSWORD}"\n')
        # Taking the connections in turn shows at once what relies on keeping one.
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.server.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\n"
            "unix_socket_dir =\nauth_type = plain\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
        )
        return [self.program, "pgbouncer.ini"]


def pytest_report_header():
    if path := os.environ.get("TEST_MYSQLD"):
        return f"MySQL's tests run on {path}"
    return "MySQL itself is skipped, since TEST_MYSQLD is not set: its tests run on MariaDB"


@pytest.fixture(scope="session")
def mariadb_server():
    with MariaDB() as server:
        yield server


@pytest.fixture(scope="session")
def postgres_server():
    with PostgreSQL() as server:
        yield server


@pytest.fixture(scope="session")
def pgbouncer(postgres_server):
    with PgBouncer(postgres_server) as pooler:
        yield pooler


@pytest.fixture
def mariadb_url(mariadb_server):
    return mariadb_server.create_database()


@pytest.fixture
def postgres_url(postgres_server):
    return postgres_server.create_database()
