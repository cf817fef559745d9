"""Prometheus metrics. With several workers they are summed from files in a shared folder."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from app.settings import shared_metrics_folder
from chains.errors import QueryRefusedError

if TYPE_CHECKING:
    from chains.database import QueryEvent
    from chains.models import CallEvent

REFUSING_STATUSES = (401, 403, 413, 429)
_BUCKETS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)
_registry = CollectorRegistry()


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(f"askserve_{name}", meaning, labels, registry=_registry)


def _seconds(name: str, meaning: str, *labels: str) -> Histogram:
    return Histogram(f"askserve_{name}", meaning, labels, registry=_registry, buckets=_BUCKETS)


_requests = _counter("requests", "HTTP requests.", "route", "status", "code")
_request_seconds = _seconds("request_seconds", "Time to a reply's end.", "route")
_refusals = _counter("refusals", "Requests and queries that were refused.", "code")
_model_calls = _counter("model_calls", "Model calls.", "model", "outcome")
_first_token = _seconds("first_token_seconds", "Time to a model's first token.", "model")
_tokens = _counter("tokens", "Tokens that the model read and wrote.", "model", "direction")
_queries = _counter("queries", "Database queries.", "database", "outcome")
_query_seconds = _seconds("query_seconds", "Time that queries took.", "database")


def count_request(route: str, status: int, code: str, seconds: float) -> None:
    _requests.labels(route, status, code).inc()
    _request_seconds.labels(route).observe(seconds)
    if status in REFUSING_STATUSES or code == "overloaded":
        _refusals.labels(code).inc()


def count_model_call(call: "CallEvent") -> None:
    _model_calls.labels(call.model, call.error_code or "ok").inc()
    _tokens.labels(call.model, "input").inc(call.input_tokens)
    _tokens.labels(call.model, "output").inc(call.output_tokens)
    if call.first_token_seconds is not None:
        _first_token.labels(call.model).observe(call.first_token_seconds)


def count_query(query: "QueryEvent") -> None:
    if query.internal:
        return
    _queries.labels(query.database, query.error_code or "ok").inc()
    _query_seconds.labels(query.database).observe(query.seconds)
    if query.error_code == QueryRefusedError.code:
        _refusals.labels(query.error_code).inc()


def render(databases: Collection[str] | None = None) -> bytes:
    """With `databases`, no other database is named."""
    registry = _registry
    if shared_metrics_folder():
        registry = CollectorRegistry()
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry if databases is None else _Narrowed(registry, databases))


@dataclass
class _Narrowed:
    registry: CollectorRegistry
    databases: Collection[str]

    def collect(self) -> Iterator[Metric]:
        shown = {None, *self.databases}
        for metric in self.registry.collect():
            metric.samples = [s for s in metric.samples if s.labels.get("database") in shown]
            yield metric
