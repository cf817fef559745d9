"""`GET /me`: who the caller is, and what they may use."""

from fastapi import APIRouter, Request
from pydantic import BaseModel

from app.http.middleware.access import may_use
from app.http.middleware.authentication import Method
from app.http.routes.runnables.mounting import mounted_in
from app.identity.limits import Budget
from app.identity.roles import Confirmation
from app.wiring import Services
from chains.caller import current_caller


class TokenBudget(BaseModel):
    limit: int
    period: str
    used: int | None
    left: int | None
    resets_at: str


class Me(BaseModel):
    name: str
    id: str
    role: str | None
    curator: bool
    uploads: bool
    signed_in_with: Method
    can_sign_out: bool
    confirmation: Confirmation | None
    databases: list[str]
    routes: list[str]
    tools: list[str]
    rate_limit: str | None
    token_budget: TokenBudget | None


def me_routes(services: Services) -> APIRouter:
    router, proxy = APIRouter(tags=["listings"]), services.settings.proxy

    @router.get("/me")
    async def me(request: Request) -> Me:
        """The caller, what they may use, and what is left of their budget."""
        caller, method = current_caller(), request.scope["signed_in_with"]
        served = [*(each.path for each in mounted_in(request.app)), "/export", "/mcp", "/metrics"]
        parts = [each for each in sorted(caller.routes or ()) if each.rpartition("/")[0] in served]
        budget = await caller.meter.report() if isinstance(caller.meter, Budget) else None
        leaves_by_proxy = method == "proxy" and bool(proxy and proxy.sign_out_url)
        return Me(
            name=caller.name,
            id=caller.id,
            role=caller.role or None,
            curator=caller.curator,
            uploads=services.uploads.are_allowed,
            signed_in_with=method,
            can_sign_out=leaves_by_proxy or method.endswith("_session"),
            confirmation=request.scope.get("confirmation"),
            databases=[each.name for each in services.databases],
            routes=[path for path in served + parts if may_use(caller, path)],
            tools=[tool.name for tool in services.tool_runners if tool.permitted()],
            rate_limit=caller.rate_limit or None,
            token_budget=TokenBudget(**budget) if budget else None,
        )

    return router
