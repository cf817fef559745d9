"""Whether what a sentence says without a number holds: a rise, a comparison or a rank."""

from chains.sql.answering.claims.reading.cues import NEGATION, RANKS, wording
from chains.sql.answering.claims.relations import comparisons, ranks, trends
from chains.sql.answering.claims.relations.statement import Statement

_NOT_STATED = wording(
    r"should|could|would|may|might|will|consider\w*|recommend\w*|if|whether|to(?= *$)",
    "建议|可能|可以|应[该当]|需要?|如果|是否|有望",
)


def holds(statement: Statement) -> bool | None:
    """None where the result can neither bear it out nor refute it."""
    cue, reading = statement.cue, statement.reading
    before = reading.text[reading.clause(cue.start)[0] : cue.start]
    if cue not in reading.cues or NEGATION.search(before[-14:]) or _NOT_STATED.search(before):
        return True
    check = ranks.holds if cue.kind in RANKS else _CHECKS[cue.kind]
    verdicts = [check(each) for each in statement.by_measure()]
    return None if None in verdicts else all(verdicts)


_CHECKS = {"trend": trends.holds, "sign": trends.has_sign, "compare": comparisons.holds}
