"""Hosted and embedded chat models, and one way to read any model's reply."""

from chains.models.calls.gate import CallGate
from chains.models.calls.reply import Reply, total_usage, traits_of
from chains.models.factory import close_connections, create_model
from chains.models.options import CallEvent, ModelOptions, ModelTraits

__all__ = [
    "CallEvent",
    "CallGate",
    "ModelOptions",
    "ModelTraits",
    "Reply",
    "close_connections",
    "create_model",
    "total_usage",
    "traits_of",
]
