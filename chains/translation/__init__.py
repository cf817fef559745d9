"""Translation that keeps a document's structure and checks what the model returns."""

from chains.translation.chain import Translator, create_translator
from chains.translation.schemas import TranslationLimits, TranslationRequest

__all__ = ["TranslationLimits", "TranslationRequest", "Translator", "create_translator"]
