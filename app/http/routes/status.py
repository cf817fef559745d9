"""Routes for operators: health, readiness and metrics."""

import asyncio
import time
from typing import Any

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from app.http.notices import with_notices
from app.store.connection import SILENT, StoreUnavailableError
from app.store.probing import probe
from app.telemetry import metrics
from app.wiring import PING_TIMEOUT, Services
from chains.caller import Caller, acting_as, current_caller
from chains.models import traits_of
from chains.notices import Notice

# /readyz needs no key, so its checks are shared and cannot be used to load a database.
SECONDS_BETWEEN_CHECKS = 1
# The probe queues at the store as a caller of its own.
_PROBER = Caller(id="readiness", databases=frozenset(), routes=frozenset())


def status_routes(services: Services) -> APIRouter:
    router = APIRouter(tags=["status"])
    check: asyncio.Future[tuple[dict[str, str], str]] | None = None
    checked_at = 0.0

    async def store_fault() -> str:
        try:
            with acting_as(_PROBER):
                await asyncio.wait_for(probe(services.store), PING_TIMEOUT)
        except StoreUnavailableError as error:
            return str(error)
        except TimeoutError:
            return SILENT
        return ""

    async def faults_now() -> tuple[dict[str, str], str]:
        nonlocal check, checked_at
        if not check or (check.done() and time.monotonic() - checked_at > SECONDS_BETWEEN_CHECKS):
            check = asyncio.gather(services.database_faults(), store_fault())
            checked_at = time.monotonic()
        return await asyncio.shield(check)

    @router.get("/healthz")
    async def health() -> dict[str, str]:
        """200 while the process serves."""
        return {"status": "ok"}

    @router.get("/readyz", responses={503: {"description": "A database or the store is down."}})
    async def readiness(request: Request, response: Response) -> dict[str, Any]:
        """200 if every database answers and the store can be written. The model is not called."""
        (faults, store), model = await faults_now(), traits_of(services.model)
        settings = services.settings
        if current_caller().role:
            # Not the state of others' databases, nor a cause, which may name a host or an account.
            faults = {
                each.name: "unavailable" for each in services.databases if each.name in faults
            }
        ways = {"oidc": settings.oidc, "proxy": settings.proxy, "key": settings.has_keys}
        report = {
            "status": "unavailable" if faults or store else "ok",
            "model": {
                "name": model.name,
                "available": model.available,
                "warnings": model.warnings,
                "chinese_warnings": model.chinese_warnings,
            },
            "databases": {each.name: faults.get(each.name, "ok") for each in services.databases},
            "store": store or "ok",
            "key_required": settings.needs_sign_in,
            "sign_in": [name for name, is_set in ways.items() if is_set],
            "signed_in": "signed_in_with" in request.scope or "has_session" in request.scope,
        }
        if faults:
            response.status_code = 503
            report |= {
                "detail": Notice("http.database_down", "A database is down."),
                "code": "database_unavailable",
            }
        elif store:
            response.status_code = 503
            report |= {"detail": store, "code": StoreUnavailableError.code}
        return dict(with_notices(report))

    @router.get("/metrics", response_class=Response)
    def prometheus_metrics() -> Response:
        caller = current_caller()
        return Response(
            metrics.render(caller.databases if caller.role else None),
            media_type=CONTENT_TYPE_LATEST,
        )

    return router
