"""How much people may upload, and for how long it is kept."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from app.settings.values import Count, Section, Size, as_plain


class UploadSection(Section):
    max_uploads: Count = 20
    max_upload_bytes: Size = 100 * 2**20
    upload_memory_bytes: Annotated[Size, Field(ge=2**29)] = 4 * 2**30
    upload_hours: Annotated[float, Field(gt=0, le=87_600), BeforeValidator(as_plain)] = 7 * 24
