"""The translator."""

from collections.abc import AsyncGenerator

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig

from chains.base import Chain
from chains.translation.schemas import TranslationLimits, TranslationRequest


class Translator(Chain[TranslationRequest, str]):
    name = "translate"
    request_type = TranslationRequest
    output_type = str

    def __init__(self, model: BaseChatModel, limits: TranslationLimits) -> None:
        self._model = model
        self._limits = limits

    async def run(
        self, request: TranslationRequest, config: RunnableConfig
    ) -> AsyncGenerator[str, None]:
        from chains.models import Reply

        instructions = f"Translate the user's message into {request.language}."
        messages = [SystemMessage(instructions), HumanMessage(request.text)]
        async for text in Reply(self._model, messages, config):
            yield text


def create_translator(
    model: BaseChatModel, *, limits: TranslationLimits = TranslationLimits()
) -> Translator:
    return Translator(model, limits)
