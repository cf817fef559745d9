"""What a chain may assume about any LangChain chat model."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableBinding, RunnableWithFallbacks
from langchain_core.runnables.configurable import DynamicRunnable

from chains.models.managed import ManagedModel
from chains.models.options import ModelTraits


def unbound(model: Runnable[Any, Any]) -> Runnable[Any, Any]:
    while isinstance(model, RunnableBinding):
        model = model.bound
    return model


def traits_of(model: Runnable[Any, Any]) -> ModelTraits:
    match model := unbound(model):
        case ManagedModel():
            return model.traits
        case RunnableWithFallbacks():
            return traits_of(model.runnable)
        case DynamicRunnable():
            return traits_of(model.default)
    profile = getattr(model, "profile", None) or {}
    name = getattr(model, "model_name", None) or getattr(model, "model", None)
    binds_tools = getattr(type(model), "bind_tools", None) not in (None, BaseChatModel.bind_tools)
    return ModelTraits(
        name=name if isinstance(name, str) else type(model).__name__,
        tool_calling=binds_tools and profile.get("tool_calling", True),
        context_tokens=profile.get("max_input_tokens"),
    )
