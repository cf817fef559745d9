"""Words that many notices take as a value."""

from chains.notices.notice import Notice

NONE = Notice("cause.none", "none")
NO_PERMISSION = Notice("cause.no_permission", "Permission denied")
_OF_THE_SYSTEM: dict[str, str] = {
    each: each
    for each in (
        NO_PERMISSION,
        Notice("cause.no_such_file", "No such file or directory"),
        Notice("cause.is_folder", "Is a directory"),
        Notice("cause.not_a_folder", "Not a directory"),
        Notice("cause.file_exists", "File exists"),
        Notice("cause.name_too_long", "File name too long"),
        Notice("cause.read_only", "Read-only file system"),
        Notice("cause.disk_full", "No space left on device"),
        Notice("cause.not_permitted", "Operation not permitted"),
        Notice("cause.address_in_use", "Address already in use"),
        Notice("cause.no_such_address", "Cannot assign requested address"),
    )
}


def cause_of(error: OSError) -> str:
    """The system's own words, without a path or an address. The rarer ones stay a plain string."""
    words = (error.strerror or str(error)).partition(" (while")[0]
    return _OF_THE_SYSTEM.get(words, words)
