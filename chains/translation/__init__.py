"""Translation that keeps a document's structure and checks what the model returns."""

from chains.translation.chain import Translator, create_translator
from chains.translation.file_chain import FileTranslator, create_file_translator
from chains.translation.glossary.terms import Glossaries
from chains.translation.pipeline.memory import Memory
from chains.translation.schemas import FileRequest, TranslationLimits, TranslationRequest

__all__ = [
    "FileRequest",
    "FileTranslator",
    "Glossaries",
    "Memory",
    "TranslationLimits",
    "TranslationRequest",
    "Translator",
    "create_file_translator",
    "create_translator",
]
