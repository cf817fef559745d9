"""The Chinese text of each code: `AREA.name` is `name` in zh/AREA.toml. Read on first use."""

import tomllib
from functools import cache
from pathlib import Path

from chains.notices.notice import Notice, filled


@cache
def chinese_texts() -> dict[str, str]:
    return {
        f"{file.stem}.{name}": text
        for file in sorted(Path(__file__).with_name("zh").glob("*.toml"))
        for name, text in tomllib.loads(file.read_text("utf-8")).items()
    }


def in_chinese(text: str) -> str:
    """A plain string, such as a database server's own words, stays as it is."""
    if isinstance(text, Notice) and (template := chinese_texts().get(text.code)):
        return filled(template, text.params, in_chinese, "、")
    return text
