"""The language of the user at the terminal."""

import locale
import os
import sys


def reads_chinese() -> bool:
    """By the variables that gettext reads, in its order. Windows sets none of them."""
    variables = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")
    name = next(filter(None, map(os.environ.get, variables)), None)
    if name is None and sys.platform == "win32":
        name = locale.getlocale()[0]
    return (name or "").lower().startswith(("zh", "chinese"))
