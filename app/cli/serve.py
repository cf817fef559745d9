"""`askserve serve`: run the HTTP service."""

import json
import socket
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.common import (
    ConfigOption,
    DatabaseOption,
    ReadingOption,
    localised,
    note,
    printable,
    settings_from,
)
from app.gc_tuning import freezing_what_loads
from chains.caller import UNCONFINED, acting_as
from chains.errors import ConfigurationError
from chains.notices import cause_of
from chains.runtime.addresses import is_loopback
from chains.runtime.blocking import wait_for

if TYPE_CHECKING:
    from app.settings import Settings
    from app.wiring import Services

# The most that macOS grants.
_SOCKETS = 10_240


def serve(
    host: Annotated[str | None, typer.Option(help="Address.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(help="Port.", show_default="8000")] = None,
    workers: Annotated[int | None, typer.Option(help="Processes.", show_default="1")] = None,
    database: DatabaseOption = None,
    reading: ReadingOption = None,
    config: ConfigOption = None,
) -> None:
    """Serve the chains, the tools and the playground over HTTP."""
    flags = {"host": host, "port": port, "workers": workers}
    settings = settings_from(config, database, reading, **flags)
    _check_port_is_free(settings)
    _allow_many_sockets()
    new_key = None
    if not (settings.needs_sign_in or settings.allow_anonymous or is_loopback(settings.host)):
        from app.identity.keys import generate_key

        new_key = generate_key()
        settings = settings_from(config, database, reading, api_keys=new_key, **flags)

    with freezing_what_loads():
        from app.server import create_app
        from app.wiring import Services

        services = Services(settings, report=note)
        application = create_app(settings, services)
    with acting_as(UNCONFINED):
        _announce(services, new_key)
    if settings.workers == 1:
        _run(application, settings)
    else:
        services.close()
        _run_workers(settings, config, database, new_key)


def _check_port_is_free(settings: "Settings") -> None:
    """Checked first, because loading a model can take minutes."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        socket.create_server((settings.host, settings.port), family=family).close()
    except OSError as error:
        raise ConfigurationError.of(
            "terminal.cannot_listen",
            "Cannot listen on {host}:{port}: {cause}. Choose another with --port or --host.",
            host=settings.host,
            port=settings.port,
            cause=cause_of(error),
        ) from None


def _allow_many_sockets() -> None:
    """A stream takes two, and a shell starts with room for 1,024 or, on macOS, 256."""
    with suppress(ImportError, OSError, ValueError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        most = _SOCKETS if hard == resource.RLIM_INFINITY else min(hard, _SOCKETS)
        if 0 <= soft < most:
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


def _announce(services: "Services", new_key: str | None) -> None:
    from app.cli.checkup.files import check_files
    from chains.models import traits_of

    settings, model = services.settings, traits_of(services.model)
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    address = f"http://{f'[{host}]' if ':' in host else host}:{settings.port}"
    wait_for(services.read_files())
    findings = (found for each in services.databases for found in check_files(each, settings))
    notes = [*model.chinese_warnings, *(each.text for each in findings if each.verdict != "ok")]
    faults = wait_for(services.database_faults())
    lines = [
        ("Model", model.name),
        *(("Database", f"{each.name}: {each.safe_url}") for each in services.databases),
        ("Playground", f"{address}/playground"),
        ("API docs", f"{address}/docs"),
        *(("Warning", localised(text)) for text in (*model.warnings, *faults.values())),
        *(("Note", printable(localised(text)).replace("\n", "\n" + " " * 12)) for text in notes),
    ]
    if new_key:
        lines.append(
            ("API key", f"{new_key} (new at each start; set ASKSERVE_API_KEYS to keep one)")
        )
    print("\n".join(f"{label + ':':<12}{text}" for label, text in lines), flush=True)


def _run_workers(
    settings: "Settings", config: Path | None, database: str | None, new_key: str | None
) -> None:
    from app.settings import pass_to_workers

    with TemporaryDirectory(prefix="askserve-metrics-") as metrics_folder:
        reading = json.dumps(settings.reading)
        pass_to_workers(
            config, metrics_folder, database_url=database, reading=reading, api_keys=new_key
        )
        _run("app.server:app", settings)


def _run(application: Any, settings: "Settings") -> None:
    import uvicorn

    uvicorn.run(
        application,
        host=settings.host,
        port=settings.port,
        workers=settings.workers,
        root_path=settings.root_path,
        log_config=None,
        access_log=False,
        server_header=False,
        http="app.http.connections:Connection",
        ws="none",
        # Longer than a proxy's usual 60 s, so that it is the proxy that closes an idle connection.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=settings.shutdown_timeout,
        timeout_worker_healthcheck=60,
    )
