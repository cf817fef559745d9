"""Whether the rows that a sentence says are there, or are not, are so."""

from collections import defaultdict

from chains.sql.answering.claims.reading.cues import NEGATION, wording
from chains.sql.answering.claims.reading.groups import Group
from chains.sql.answering.claims.reading.reading import Reading
from chains.sql.answering.claims.reading.sentence import Spanned
from chains.sql.answering.facts.table import united

_NO_DATA = wording(
    r"no (?:[a-z]+ ){0,3}(?:data|available|recorded)(?= for| *\.|$)",
    "(?:没有|[暂尚]无|缺少)[^;,。]{0,6}(?:数据|记录)",
)
_NOTHING_MATCHED = wording(
    r"there (?:are|were|is|was) no(?! other| more| further)|nothing (?:was found|match\w*)"
    r"|no \w+(?: \w+)? (?:(?:was|were) found|match\w*)",
    "(?:没有|未)(?:找到|查到|查询到|符合|任何)(?!其他)",
)
_ON_ANOTHER_ROW = wording("and|but|while|whereas|other|another|also|rest", "[而但另也还]|其[他余]")
_THE_ONLY = wording(r"the only|only(?= +\x01)", "唯一|[只仅]有(?= *\x01)")


def is_wrong(reading: Reading) -> bool:
    tests = (_are_of_different_rows, _denies_a_cell, _denies_the_rows, _denies_the_others)
    return any(test(reading) for test in tests)


def _are_of_different_rows(reading: Reading) -> bool:
    """As in "Ann lives in Oslo", where Oslo is another's city."""
    table = reading.table
    if table.is_crossed or NEGATION.search(reading.text):
        return False
    clauses: dict[tuple[int, int], list[Group]] = defaultdict(list)
    for group in (each for each in reading.groups if not each.is_base):
        clauses[reading.clause(group.start)].append(group)
    # In "the largest is Acme's, due on 5 May", the second clause goes on about the same row.
    places = sorted(clauses)
    if (
        len(places) == 2
        and not _ON_ANOTHER_ROW.search(reading.text, places[0][1])
        and not any(
            each.start >= places[0][1] for each in list[Spanned]((*reading.cues, *reading.numbers))
        )
    ):
        clauses = {places[0]: [*clauses[places[0]], *clauses[places[1]]]}
    for groups in clauses.values():
        groups = [*groups, *(reading.topics_carried if len(clauses) == 1 else ())]
        is_one_of_each = len({each.dimension for each in groups}) == len(groups) > 1
        if is_one_of_each and not table.body.intersection(*map(reading.rows_of, groups)):
            return True
    return False


def _denies_a_cell(reading: Reading) -> bool:
    """As in "there is no data for East", where it is another row that has none."""
    table, found = reading.table, _NO_DATA.search(reading.text)
    empty = {row for row in table.body if None in table.rows[row]}
    groups = reading.within(found.start(), reading.groups) if found and empty else []
    return any(empty.isdisjoint(reading.rows_of(each)) for each in groups if not each.is_exception)


def _denies_the_rows(reading: Reading) -> bool:
    """As in "nothing matched". A zero or a NULL may be what it means."""
    rows = reading.table.rows
    is_bare = not (reading.subject.named or reading.mentions or reading.numbers)
    is_full = rows and all(cell for row in rows[:50] for cell in row)
    return bool(is_bare and is_full and _NOTHING_MATCHED.match(reading.text.lstrip()))


def _denies_the_others(reading: Reading) -> bool:
    """In a list of names, nothing tells "the only one" from the rest."""
    table, named = reading.table, united(each.rows for each in reading.mentions)
    is_of_names = not table.measures and not table.is_crossed and len(table.columns) < 3
    is_of_one_kind = len({each.dimension for each in reading.groups}) == 1 and not table.times
    return (
        is_of_names
        and is_of_one_kind
        and named < table.body
        and bool(_THE_ONLY.search(reading.text))
    )
