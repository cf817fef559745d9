"""What a chain may assume about any LangChain chat model."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.runnables.configurable import DynamicRunnable

from chains.models.calls.base_model import ManagedModel
from chains.models.options import ModelTraits


def unbound(model: Runnable[Any, Any]) -> Runnable[Any, Any]:
    while isinstance(model, RunnableBindingBase):
        model = model.bound
    return model


def innermost(model: Runnable[Any, Any]) -> Runnable[Any, Any]:
    match model := unbound(model):
        case RunnableWithFallbacks():
            return innermost(model.runnable)
        case DynamicRunnable():
            return innermost(model.default)
    return model


def traits_of(model: Runnable[Any, Any]) -> ModelTraits:
    if isinstance(model := innermost(model), ManagedModel):
        return model.traits
    profile = getattr(model, "profile", None) or {}
    name = getattr(model, "model_name", None) or getattr(model, "model", None)
    binds_tools = getattr(type(model), "bind_tools", None) not in (None, BaseChatModel.bind_tools)
    return ModelTraits(
        name=name if isinstance(name, str) else type(model).__name__,
        tool_calling=binds_tools and profile.get("tool_calling", True),
        context_tokens=profile.get("max_input_tokens"),
    )
