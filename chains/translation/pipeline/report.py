"""The passages, translations, problems and notes that a caller is shown."""

from collections.abc import Iterator

from chains.notices import Notice
from chains.runtime.lanes import stop_if_abandoned
from chains.translation.document.passage import Where, named
from chains.translation.pipeline.plan import Plan, Unit
from chains.translation.schemas import Remark, SourcePassage, TranslatedPassage

# A place as its reader names it, or the number of a line.
Place = Where | int


def about_the_reply(problem: str) -> Notice:
    return Notice("translation.reply", "The model's reply {problem}.", problem=problem)


def remarks_on(plan: Plan) -> dict[str, list[Remark]]:
    """A problem is a passage that is left in its source language, at each of its places."""
    problems, notes = [], []
    unreported = {unit for unit in plan.units if unit.fault or unit.doubts or not unit.written}
    for unit, place in _placed(plan) if unreported else ():
        if not unit.written:
            reason = unit.fault or Notice("translation.waiting", "It is not translated yet.")
            problems.append(Remark(where=_named(place), text=unit.readable, reason=reason))
        elif unit in unreported:
            unreported.remove(unit)
            notes.append(Remark(where=_named(place), text=unit.readable, reason=_reason(unit)))
    return {"problems": problems, "notes": notes}


def sources_of(plan: Plan) -> list[SourcePassage]:
    """Each passage once, at its first place."""
    found: dict[str, SourcePassage] = {}
    for unit, place in _placed(plan):
        if (name := unit.id) not in found:
            found[name] = SourcePassage(
                id=name,
                where=_named(place),
                hint=unit.hint,
                source=unit.source,
                markers=unit.passages[0].readable_markers(),
            )
    return list(found.values())


def translations_of(units: list[Unit]) -> list[TranslatedPassage]:
    return [
        TranslatedPassage(
            id=unit.id, status=unit.status, translation=unit.reply, reason=_reason(unit)
        )
        for unit in units
    ]


def _placed(plan: Plan) -> Iterator[tuple[Unit, Place]]:
    line = 1
    for entry in plan.layout:
        stop_if_abandoned()
        if not isinstance(entry, str):
            yield entry.unit, entry.where or line
        line += (entry if isinstance(entry, str) else entry.untranslated).count("\n")


def _named(place: Place) -> str:
    return (
        Notice("translation.line", "Line {n}", n=place) if isinstance(place, int) else named(place)
    )


def _reason(unit: Unit) -> str:
    if unit.fault or not unit.doubts:
        return unit.fault
    reasons = [doubt.reason for doubt in unit.doubts]
    return about_the_reply(Notice("translation.doubts", "{reasons:; }", reasons=reasons))
