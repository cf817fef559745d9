"""What AskServe needs to know of a model before it loads it."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from chains.models.embedded.cache import cache_folder, digest, stamp
from chains.notices import Notice

# A Chinese character, as itself or as a byte-level vocabulary spells its three bytes.
_CHINESE = re.compile("[\u4e00-\u9fff]|[ä-é][¡-¿Ģ-Ń]{2}")
_CONTROL_TOKEN = 3


class Facts(BaseModel, frozen=True):
    """`state_width` is how many numbers attention keeps for each token that it has read."""

    parameters: int
    weight_bytes: int
    chat_template: str
    control_tokens: tuple[str, ...]
    chinese_tokens: int
    context_tokens: int | None = None
    state_width: int = 0
    head_width: int = 0


def facts_of(path: Path) -> Facts:
    """Of a GGUF file. A ValueError says why it is no model."""
    # Reading a GGUF file's vocabulary takes longer than loading its weights.
    kept = cache_folder() / f"{digest(path, stamp([path]), list(Facts.model_fields))}.json"
    with suppress(OSError, ValueError):
        return Facts.model_validate_json(kept.read_bytes())
    facts = _of_gguf(path)
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(facts.model_dump_json(), "utf-8")
    return facts


def _of_gguf(file: Path) -> Facts:
    from gguf import GGUFReader

    try:
        reader = GGUFReader(file)
    except (ValueError, IndexError, KeyError, OverflowError):
        raise ValueError(
            Notice("model.broken_gguf", "it is not a whole GGUF file. Download it again.")
        ) from None

    def value(key: str) -> Any:
        return field.contents() if (field := reader.get_field(key)) else None

    def size(key: str) -> int:
        """Some models give one for each layer."""
        given = value(f"{value('general.architecture')}.{key}") or 0
        return int(max(given) if isinstance(given, list) else given)

    tokens = value("tokenizer.ggml.tokens") or []
    kinds = zip(tokens, value("tokenizer.ggml.token_type") or [], strict=False)
    heads = size("attention.head_count")
    head_width = size("attention.key_length") or size("embedding_length") // max(heads, 1)
    kept_heads = size("attention.head_count_kv") or heads
    shards = value("split.count") or 1
    return Facts(
        parameters=shards * sum(int(tensor.n_elements) for tensor in reader.tensors),
        weight_bytes=shards * file.stat().st_size,
        chat_template=checked_template(value("tokenizer.chat_template")),
        control_tokens=tuple(token for token, kind in kinds if kind == _CONTROL_TOKEN),
        chinese_tokens=sum(1 for token in tokens if _CHINESE.search(token)),
        context_tokens=size("context_length") or None,
        state_width=2 * size("block_count") * kept_heads * head_width,
        head_width=head_width,
    )


def checked_template(template: object) -> str:
    if not template or not isinstance(template, str | list):
        raise ValueError(
            Notice(
                "model.no_chat_template",
                "it has no chat template. Use its instruction-tuned version.",
            )
        )
    return str(template)
