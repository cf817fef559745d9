"""The HTTP service. `uvicorn app.server:app` runs it with the settings that it finds."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import cache
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware

from app import registry
from app.gc_tuning import freezing_what_loads
from app.http.errors import handle_error
from app.http.middleware.access import Access
from app.http.middleware.authentication import Authenticator
from app.http.middleware.delivery import Delivery
from app.http.middleware.intake import Intake
from app.http.middleware.observing import ErrorBoundary, Observer
from app.http.routes import playground
from app.http.routes.conversations import conversation_routes, turn_routes
from app.http.routes.curating import curating_routes
from app.http.routes.docs import add_docs
from app.http.routes.envelope import envelope_routes
from app.http.routes.export import export_routes
from app.http.routes.listings import listing_routes
from app.http.routes.mcp import add_mcp
from app.http.routes.openai_style.completions import openai_routes
from app.http.routes.runnables.batches import Batches
from app.http.routes.runnables.mounting import ERROR_REPLIES, mount
from app.http.routes.sharing import sharing_routes
from app.http.routes.sign_in import sign_in_routes
from app.http.routes.status import status_routes
from app.http.routes.translations import translation_routes
from app.http.routes.uploads import upload_routes
from app.identity.ledgers import open_ledger
from app.identity.limits import Budgets, RateLimits
from app.settings import Settings, load_settings
from app.telemetry import traces
from app.telemetry.logs import configure_logging
from app.wiring import Services
from chains.models import close_connections

__all__ = ["create_app", "mount"]


def create_app(settings: Settings | None = None, services: Services | None = None) -> FastAPI:
    settings = settings or load_settings()
    configure_logging(settings)
    services = services or Services(settings)
    authenticator = Authenticator(settings, services.store)
    ledger = open_ledger(settings, services.store, services.maintenance)
    rate_limits, budgets = RateLimits(ledger), Budgets(settings, ledger)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, float]]:
        with closing(services):
            services.maintenance.start()
            async with traces.exporting():
                # uvicorn hands this state to each `Connection`.
                yield {"client_timeout": settings.client_timeout}
            await authenticator.close()
            await close_connections()

    cors = Middleware(
        CORSMiddleware,
        allow_origins=settings.cors_origins,
        allow_methods=["GET", "POST", "PUT", "PATCH", "DELETE"],
        allow_headers=["*"],
        expose_headers=[
            "Retry-After",
            "X-Request-ID",
            "X-Row-Count",
            "X-Warnings",
            "Content-Disposition",
        ],
    )
    # Outermost first.
    middleware = [
        Middleware(Observer),
        *([cors] if settings.cors_origins else []),
        Middleware(ErrorBoundary),
        Middleware(Access, authenticator, budgets, rate_limits),
        Middleware(Intake, settings, services.uploads),
        Middleware(Delivery, settings.max_unread_bytes, settings.client_timeout),
    ]
    app = FastAPI(
        title="AskServe",
        version=version("askserve"),
        summary="A read-only SQL agent, a translator and a tool-using assistant.",
        openapi_url=None,
        responses=ERROR_REPLIES,
        lifespan=lifespan,
        middleware=middleware,
        exception_handlers={RequestValidationError: handle_error, HTTPException: handle_error},
    )
    app.state.oidc = settings.oidc
    app.state.batches = Batches(
        settings.max_batch_items, settings.max_batch_bytes, settings.batch_concurrency, rate_limits
    )

    for entry in registry.CHAINS:
        mount(app, services.chain(entry), entry.route)
    for runner in services.tool_runners:
        mount(app, runner, f"/tools/{runner.name}")
    add_mcp(app, services)
    app.include_router(status_routes(services))
    app.include_router(envelope_routes(services.sql_agent))
    app.include_router(openai_routes(services))
    app.include_router(translation_routes(services))
    app.include_router(listing_routes(services))
    app.include_router(export_routes(services))
    app.include_router(sign_in_routes(authenticator))
    for routes in (conversation_routes, turn_routes, sharing_routes, curating_routes):
        app.include_router(routes(services))
    app.include_router(upload_routes(services))
    app.include_router(playground.router)
    add_docs(app)
    return app


@cache
def __getattr__(name: str) -> FastAPI:
    """`app` is built when asked for, so that importing this module reads and loads nothing."""
    if name != "app":
        raise AttributeError(name)
    with freezing_what_loads():
        return create_app()
