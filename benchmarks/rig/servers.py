"""The service, the databases and the model as real processes, and one HTTP call."""

import json
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from types import SimpleNamespace

import pymysql

from benchmarks.rig import ENGINES, options, scratch
from chains.caller import Caller, RoleScope, acting_as
from chains.database import load_sample
from tests.database.helpers import product
from tests.support.database_servers import MariaDB, PostgreSQL
from tests.support.database_servers import run_sql as administer
from tests.support.scripted_model import ScriptedModel
from tests.support.service import ROOT, Service

ENGINE_FLAG = {"action": "append", "choices": ENGINES, "help": "all by default"}
_SERVERS = {"mysql": MariaDB, "postgresql": PostgreSQL}


def engines():
    """Each chosen engine's name, with a function that gives the URL of a new, empty database."""
    for engine in options.engine or ENGINES:
        if engine in _SERVERS:
            with _SERVERS[engine]() as server:
                yield engine, server.create_database
        else:
            yield engine, lambda engine=engine: f"{engine}:///{scratch()}/empty.db"


def numbers(count):
    """For a FROM clause on any engine: a column `id` that counts from 0, in order."""
    places = len(str(count - 1))
    counted = product(" + ".join(f"d{n}.n * {10**n}" for n in range(places)) + " AS id", places)
    return f"({counted}) numbers WHERE id < {count} ORDER BY id"


@contextmanager
def on_mariadb(script, **variables):
    """`askserve serve` on the sample shop, with its scripted model and its database server."""
    with MariaDB() as server, ScriptedModel(script, record=False) as model:
        load_sample(url := server.create_database())
        variables = {
            "ASKSERVE_TOOLS": "benchmarks.rig.probes:probe",
            "PYTHONPATH": ROOT,
            **variables,
        }
        with Service(model, ASKSERVE_DATABASE_URL=url, **variables) as service:
            yield service, model, server


def in_a_new_process(function, *arguments):
    """So that the peak of memory is the function's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(function, *arguments).result()


def tracebacks_in(log):
    return re.findall(r"^Traceback.*\n(?: .*\n)+.*", log, re.MULTILINE)


def _serve(script, pipe):
    with ScriptedModel(script, record=False) as model:
        pipe.send(model.url)
        pipe.recv()


@contextmanager
def model_process(script):
    """Its own process, so that its work is not counted as the caller's."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(script, theirs), daemon=True)
    process.start()
    try:
        yield SimpleNamespace(url=ours.recv())
    finally:
        ours.send("stop")
        process.join(10)


@dataclass
class Outcome:
    """`parts` holds a stream's chunks, a batch's outputs or an invoke's one output."""

    parts: list
    status: int = 200
    code: str = "ok"
    detail: str = ""


async def call(session, path, body):
    async with session.post(path, json=body) as response:
        text = await response.text()
    if response.status != 200:
        error = json.loads(text)
        return Outcome([], response.status, error["code"], error["detail"])
    if response.content_type == "application/json":
        output = json.loads(text)["output"]
        return Outcome(output if path.endswith("/batch") else [output])
    parts = []
    for name, data in re.findall(r"^event: (\w+)\r?\n(?:data: (.*))?", text, re.MULTILINE):
        if name == "data":
            parts.append(json.loads(data))
        elif name == "error":
            error = json.loads(data)
            return Outcome(parts, error["status_code"], error["code"], error["message"])
        elif name == "end":
            return Outcome(parts)
    return Outcome(parts, 0, "stream_cut")


def connections(server):
    """The service's connections to MariaDB, as (id, command)."""
    sql = "SELECT id, command FROM information_schema.processlist WHERE db IS NOT NULL"
    return administer(server.url(), sql)


def kill_a_connection(server, chance):
    with suppress(IndexError, pymysql.MySQLError):
        administer(server.url(), f"KILL {chance.choice(connections(server))[0]}")


def as_member(filters: dict[str, str], **attributes: str | int) -> AbstractContextManager[None]:
    scope = RoleScope(row_filters=tuple(filters.items()))
    return acting_as(Caller(scopes={"default": scope}, attributes=attributes))
