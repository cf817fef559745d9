"""Gives a translation the line ends that its source had."""

from chains.text.characters import is_set_tight

_CLOSING = "，。、；：！？）】》」』"


def fit_lines(text: str, count: int, *, anywhere: bool) -> list[str]:
    """The lines of `text` if there are `count`; else `text` wrapped into as many, if it can be.

    `anywhere` allows a break between any two Chinese characters, not only after punctuation.
    """
    lines = [line for line in (line.strip(" \t") for line in text.split("\n")) if line]
    if len(lines) == count:
        return lines
    whole = lines[0] if lines else ""
    for line in lines[1:]:
        whole += line if is_set_tight(whole[-1]) and is_set_tight(line[0]) else f" {line}"
    breaks = [at for at in range(1, len(whole) * (count > 1)) if _can_break(whole, at, anywhere)]
    cuts = [0]
    while breaks and (left := count - len(cuts)):
        ideal = cuts[-1] + (len(whole) - cuts[-1]) / (left + 1)
        # Leave a break for each line that is still to come.
        cuts.append(min(breaks[: max(1, len(breaks) - left + 1)], key=lambda at: abs(at - ideal)))
        breaks = breaks[breaks.index(cuts[-1]) + 1 :]
    ends = [*cuts[1:], len(whole)]
    return [whole[start:end].strip(" \t") for start, end in zip(cuts, ends, strict=True)]


def _can_break(text: str, at: int, anywhere: bool) -> bool:
    before, after = text[at - 1], text[at]
    if after.isspace() or after in _CLOSING or text.startswith("⟦/", at):
        return False
    tight = anywhere and after.isalpha() and is_set_tight(before) and is_set_tight(after)
    return before == " " or before in _CLOSING or tight
