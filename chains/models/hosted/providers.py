"""Where providers of the OpenAI protocol differ."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from yarl import URL

from chains.errors import ConfigurationError
from chains.models.options import ModelOptions


@dataclass(frozen=True, kw_only=True)
class Provider:
    """`switches` gives a request's own fields from the model, thinking, and whether tools come."""

    switches: Callable[[str, bool, bool], dict[str, Any]]
    base_url: str = ""
    hosts: tuple[str, ...] = ()
    default_model: str = ""
    key_variable: str = ""
    token_cap: str = "max_tokens"
    wants_reasoning_back: bool = False
    thinks_only_in_streams: bool = False
    quota_is_throttling: bool = False


def _dashscope(model: str, thinking: bool, with_tools: bool) -> dict[str, Any]:
    return {"enable_thinking": thinking} | ({"parallel_tool_calls": True} if with_tools else {})


def _deepseek(model: str, thinking: bool, with_tools: bool) -> dict[str, Any]:
    return {"thinking": {"type": "enabled" if thinking else "disabled"}}


def _openai(model: str, thinking: bool, with_tools: bool) -> dict[str, Any]:
    """A first guess, which names only past models. The server's refusals correct it.

    Reasoning models take a temperature only with reasoning off. None removes a field.
    """
    if re.match(r"(ft:)?(chat)?gpt-([34]|.*chat)", model):
        return {}
    if thinking or re.match(r"o\d|gpt-5(?!\.)", model):
        return {"temperature": None}
    return {"reasoning_effort": "none"}


def _self_hosted(model: str, thinking: bool, with_tools: bool) -> dict[str, Any]:
    """vLLM and llama.cpp read the first switch, and Ollama only the second."""
    effort = {} if thinking else {"reasoning_effort": "none"}
    return {"chat_template_kwargs": {"enable_thinking": thinking}, **effort}


PROVIDERS = {
    "dashscope": Provider(
        switches=_dashscope,
        base_url="https://dashscope.aliyuncs.com/compatible-mode/v1",
        hosts=(
            "dashscope.aliyuncs.com",
            "dashscope-intl.aliyuncs.com",
            "dashscope-us.aliyuncs.com",
            "maas.aliyuncs.com",
        ),
        default_model="qwen-plus",
        key_variable="DASHSCOPE_API_KEY",
        wants_reasoning_back=True,
        thinks_only_in_streams=True,
        quota_is_throttling=True,
    ),
    "deepseek": Provider(
        switches=_deepseek,
        base_url="https://api.deepseek.com",
        hosts=("api.deepseek.com",),
        default_model="deepseek-flash",
        key_variable="DEEPSEEK_API_KEY",
        wants_reasoning_back=True,
    ),
    "openai": Provider(
        switches=_openai,
        base_url="https://api.openai.com/v1",
        hosts=("api.openai.com",),
        default_model="gpt-5.4-mini",
        key_variable="OPENAI_API_KEY",
        token_cap="max_completion_tokens",
    ),
    "compatible": Provider(switches=_self_hosted),
}


def provider_for(options: ModelOptions) -> Provider:
    """A compatible URL on a known provider's host gets that provider's profile."""
    if options.provider not in PROVIDERS:
        known = ", ".join([*PROVIDERS, "local"])
        raise ConfigurationError.of(
            "model.unknown_provider",
            "Unknown model provider {name!r}. Use: {known}.",
            name=options.provider,
            known=known,
        )
    if options.provider == "compatible":
        host = f".{completions_url(options.base_url).host}"
        for provider in PROVIDERS.values():
            if any(host.endswith(f".{known}") for known in provider.hosts):
                return provider
    return PROVIDERS[options.provider]


def completions_url(base_url: str) -> URL:
    """An address that ends in /responses is left so, and chooses that API."""
    try:
        url = URL(base_url.strip())
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise ConfigurationError.of(
            "model.bad_base_url",
            "The model's base URL (ASKSERVE_BASE_URL) must look like http://localhost:11434/v1.",
        )
    path = url.path.rstrip("/").removesuffix("/chat/completions")
    ending = "" if path.endswith("/responses") else "/chat/completions"
    return url.with_path(path + ending, keep_query=True)
