"""The model, its provider and its fallback."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from app.settings.values import (
    NO_SECRET,
    Count,
    HttpAddress,
    Key,
    Provider,
    Seconds,
    Section,
    Size,
    as_plain,
)


class ModelSection(Section):
    model: str = ""
    base_url: HttpAddress = ""
    model_key: Key = NO_SECRET
    provider: Provider = ""
    temperature: Annotated[float, Field(ge=0, le=2), BeforeValidator(as_plain)] = 0.1
    max_tokens: Size | None = None
    tool_calling: bool = True
    thinking: bool = False
    model_timeout: Seconds = 120
    model_stall_timeout: Seconds = 60
    context_tokens: Size | None = None
    extra_body: dict[str, Any] = {}
    model_retries: Count = 2
    fallback_model: str = ""
    fallback_base_url: HttpAddress = ""
    fallback_model_key: Key = NO_SECRET
    max_model_calls: Size = 512
    max_waiting_calls: Count = 1024

    dashscope_api_key: Key = NO_SECRET
    dashscope_compatible_base_url: HttpAddress = ""
    qwen_api_key: Key = NO_SECRET
    qwen_base_url: HttpAddress = ""
    deepseek_api_key: Key = NO_SECRET
    openai_api_key: Key = NO_SECRET
    openai_base_url: HttpAddress = ""
