"""What a caller is told of a document's passages."""

from collections.abc import Iterable, Iterator

from chains.notices import Notice
from chains.runtime.lanes import stop_if_abandoned
from chains.translation.document.passage import Part, Where, named
from chains.translation.failures import about_the_reply, readable, shown
from chains.translation.plan import Plan, Unit
from chains.translation.schemas import Remark, SourcePassage, TranslatedPassage

# A place as its reader names it, or the number of a line.
Place = Where | int


def places_of(parts: Iterable[Part]) -> list[Place]:
    places: list[Place] = []
    line = 1
    for part in parts:
        stop_if_abandoned()
        places.append("" if isinstance(part, str) else part.where or line)
        line += (part if isinstance(part, str) else part.untranslated).count("\n")
    return places


def remarks_on(plan: Plan, places: list[Place]) -> dict[str, list[Remark]]:
    """A problem is a passage that is left in its source language, at each of its places."""
    problems, notes, noted = [], [], set()
    for unit, place in _placed(plan, places):
        if not unit.written:
            reason = unit.fault or Notice("translation.waiting", "It is not translated yet.")
            problems.append(Remark(where=_named(place), text=readable(unit), reason=reason))
        elif unit not in noted and (reason := _reason(unit)):
            noted.add(unit)
            notes.append(Remark(where=_named(place), text=readable(unit), reason=reason))
    return {"problems": problems, "notes": notes}


def sources_of(plan: Plan, places: list[Place]) -> list[SourcePassage]:
    """Each passage once, at its first place."""
    found: dict[str, SourcePassage] = {}
    for unit, place in _placed(plan, places):
        if (name := unit.id) not in found:
            found[name] = SourcePassage(
                id=name,
                where=_named(place),
                hint=unit.hint,
                source=unit.source,
                markers={name: shown(atom.bare) for name, atom in unit.passages[0].slots.items()},
            )
    return list(found.values())


def translations_of(units: list[Unit]) -> list[TranslatedPassage]:
    return [
        TranslatedPassage(
            id=unit.id, status=unit.status, translation=unit.reply, reason=_reason(unit)
        )
        for unit in units
    ]


def _placed(plan: Plan, places: list[Place]) -> Iterator[tuple[Unit, Place]]:
    for entry, place in zip(plan.layout, places, strict=True):
        stop_if_abandoned()
        if not isinstance(entry, str):
            yield entry[0], place


def _named(place: Place) -> str:
    return (
        Notice("translation.line", "Line {n}", n=place) if isinstance(place, int) else named(place)
    )


def _reason(unit: Unit) -> str:
    if unit.fault or not unit.doubts:
        return unit.fault
    reasons = [doubt.reason for doubt in unit.doubts]
    return about_the_reply(Notice("translation.doubts", "{reasons:; }", reasons=reasons))
