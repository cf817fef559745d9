"""The refusals that several formats share. Each says what to do about it."""

from chains.errors import InputError, TooLargeError
from chains.notices import Notice


def damaged(program: str, suffix: str) -> InputError:
    return InputError(
        Notice(
            "documents.damaged",
            "The file is damaged, or is not a {suffix} file. Open it in {program} and save it "
            "again as {suffix}.",
            program=program,
            suffix=suffix,
        ),
        code="damaged_file",
    )


def locked() -> InputError:
    return InputError(
        Notice(
            "documents.locked",
            "The file is password-protected. Open it, and save a copy without the password.",
        ),
        code="password_protected",
    )


def old_binary(program: str, suffix: str) -> InputError:
    return InputError(
        Notice(
            "documents.old_binary",
            "The file is in a format that cannot be translated. Open it in {program}, WPS or "
            "LibreOffice, and use Save As to make a {suffix} file. Renaming it is not enough.",
            program=program,
            suffix=suffix,
        ),
        code="old_format",
    )


def too_much_text(characters: int, passages: int) -> TooLargeError:
    return TooLargeError.of(
        "documents.too_much_text",
        "The file has more than {characters:,} characters or {passages:,} passages. Split it.",
        characters=characters,
        passages=passages,
    )


def too_deep(limit: int) -> TooLargeError:
    return TooLargeError.of("formats.too_deep", "It is nested more than {limit} deep.", limit=limit)
