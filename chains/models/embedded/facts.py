"""What AskServe needs to know of a model before it loads it, and the memory to give it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from chains.models.embedded.cache import cache_folder, digest, stamp
from chains.notices import Notice

# A Chinese character, as itself or as a byte-level vocabulary spells its three bytes.
_CHINESE = re.compile("[\u4e00-\u9fff]|[ä-é][¡-¿Ģ-Ń]{2}")
_CONTROL_TOKEN = 3
# The engine's code, its working space and the service itself.
_OVERHEAD_BYTES = 450_000_000
_MAX_REMEMBERED_BYTES = 800_000_000
# Tokens of context; tokens of earlier prompts, so that a translation or an answer does not evict
# the schema; and whether to keep both in 8 bits, which makes long prompts twice as slow.
_ROOMIEST_FIRST = ((8192, 8192, False), (4096, 2048, False), (4096, 2048, True))
_BLOCK = 32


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


@dataclass(frozen=True)
class MemoryPlan:
    context_tokens: int
    remembered_bytes: int
    eight_bit_state: bool
    total_bytes: int


def plan_memory(facts: Facts, asked_context: int | None, free: int) -> MemoryPlan:
    """The roomiest plan that fits in `free`, or else the smallest."""
    for usual_context, remembered, squeezed in _ROOMIEST_FIRST:
        eight_bit = squeezed and facts.head_width > 0 and facts.head_width % _BLOCK == 0
        token_bytes = facts.state_width * (_BLOCK + 2 if eight_bit else 2 * _BLOCK) // _BLOCK
        context = asked_context or usual_context
        context = min(context, facts.context_tokens or context)
        remembered_bytes = min(remembered * token_bytes, _MAX_REMEMBERED_BYTES)
        total = facts.weight_bytes + context * token_bytes + remembered_bytes + _OVERHEAD_BYTES
        if total <= free:
            break
    return MemoryPlan(context, remembered_bytes, eight_bit, total)
