"""How much a model gets to keep of what it has read, so that its memory has a known ceiling."""

from dataclasses import dataclass

from chains.models.embedded.facts import Facts

# The engine's code, its working space and the service itself.
_OVERHEAD_BYTES = 450_000_000
_MAX_REMEMBERED_BYTES = 800_000_000
# Tokens of context; tokens of earlier prompts, so that a translation or an answer does not evict
# the schema; and whether to keep both in 8 bits, which makes long prompts twice as slow.
_ROOMIEST_FIRST = ((8192, 8192, False), (4096, 2048, False), (4096, 2048, True))
_BLOCK = 32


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
