"""What a model may be shown of a database's values."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class KnowledgeOptions:
    share_values: bool = True
    """False keeps every cell value from the model."""

    sampling_wait: float = 3.0
    """Seconds that a question waits for its tables' profile before going on without it."""

    mask_personal_data: bool = True
    """Phone, identity and card numbers and email addresses reach a model as placeholders."""
