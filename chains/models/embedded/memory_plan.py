"""How much a model gets to keep of what it has read, so that its memory has a known ceiling."""

from dataclasses import dataclass

from chains.models.embedded.facts import Facts

# The engine's code, its working space and the service itself.
_OVERHEAD_BYTES = 450_000_000
_CONTEXT_BYTES = 1_000_000_000
_LEAST_CONTEXT = 4096
# Room for earlier prompts, so that a translation or an answer does not evict the schema.
_REMEMBERED_TOKENS, _LEAST_REMEMBERED = 8192, 2048
_BLOCK = 32


@dataclass(frozen=True)
class MemoryPlan:
    context_tokens: int
    remembered_bytes: int
    eight_bit_state: bool
    total_bytes: int


def plan_memory(facts: Facts, asked_context: int | None, free: int) -> MemoryPlan:
    """The roomy plan if it fits in `free`, and otherwise the smallest that is of use."""
    eight_bit = facts.head_width > 0 and facts.head_width % _BLOCK == 0
    token_bytes = max(facts.state_width * (_BLOCK + 2 if eight_bit else 2 * _BLOCK) // _BLOCK, 1)

    def plan(context: int, remembered: int) -> MemoryPlan:
        context = asked_context or context
        context = min(context, facts.context_tokens or context)
        remembered_bytes = min(remembered * token_bytes, _CONTEXT_BYTES)
        total = facts.weight_bytes + context * token_bytes + remembered_bytes + _OVERHEAD_BYTES
        return MemoryPlan(context, remembered_bytes, eight_bit, total)

    affordable = min(_CONTEXT_BYTES // token_bytes, 1 << 17) // 1024 * 1024
    roomy = plan(max(affordable, 2 * _LEAST_CONTEXT), _REMEMBERED_TOKENS)
    return roomy if roomy.total_bytes <= free else plan(_LEAST_CONTEXT, _LEAST_REMEMBERED)
