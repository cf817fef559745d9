"""The settings that an outcome depends on. It is reused only where all of them are the same."""

import hashlib
import json
from typing import Any

from chains.database import Database
from chains.knowledge.file.format import Knowledge
from chains.models.calls.base_model import ManagedModel
from chains.sql.schemas import SqlAgentOptions


def settings_of(
    model: ManagedModel, options: SqlAgentOptions, database: Database, knowledge: Knowledge | None
) -> dict[str, Any]:
    """Plain JSON with no secret in it. What is long or may hold one is given as a digest."""
    return {
        "model": _of_model(model),
        "fallback": model.fallback and _of_model(model.fallback),
        "schema_budget": options.schema_budget,
        "max_model_calls": options.max_model_calls,
        "share_values": options.share_values,
        "mask_personal_data": options.mask_personal_data,
        "database": database.safe_url,
        "scope": database.view().rights_digest,
        "query_timeout": database.limits.timeout,
        "knowledge": _digest(knowledge and knowledge.model_dump(exclude_defaults=True)),
    }


def _of_model(model: ManagedModel) -> dict[str, Any]:
    options, traits = model.options, model.traits
    return {
        "name": traits.name,
        "provider": options.provider,
        "base_url": _digest(options.base_url),
        "temperature": options.temperature,
        "max_tokens": traits.max_tokens,
        "context_tokens": traits.context_tokens,
        "tool_calling": traits.tool_calling,
        "thinking": options.thinking,
        "extra_body": _digest(dict(options.extra_body)),
    }


def _digest(value: object) -> str:
    text = json.dumps(value, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:20] if value else ""
