"""Makes the claim of a number or a date whose source has been found."""

from chains.sql.answering.claims.given import Origin
from chains.sql.answering.claims.mentions import Mention
from chains.sql.answering.claims.sentence import Sentence, Spanned
from chains.sql.answering.claims.values import Value
from chains.sql.answering.facts.summary import written
from chains.sql.answering.facts.table import ResultTable
from chains.sql.schemas import Claim
from chains.text.numerals import Number


def placed(place: Spanned, sentence: Sentence, **fields: object) -> Claim:
    text = sentence.written[place.start : place.end]
    return {"text": text, "start": place.start, "end": place.end, **fields}  # type: ignore[typeddict-item]


def of_origin(place: Spanned, sentence: Sentence, origin: Origin) -> Claim:
    value = origin.value if isinstance(origin.value, str) else written(origin.value)
    step = {} if origin.step is None else {"step": origin.step}
    return placed(place, sentence, source=origin.source, value=value, **step)


def of_mention(place: Spanned, sentence: Sentence, mention: Mention, table: ResultTable) -> Claim:
    return cell_claim(placed(place, sentence), table, min(mention.rows), mention.column or 0)


def of_value(number: Number, sentence: Sentence, value: Value, table: ResultTable) -> Claim:
    claim = placed(number, sentence)
    if value.fact is None and value.column:
        return cell_claim(claim, table, min(value.rows), value.column.index)
    claim |= {"source": "fact", "value": written(value.amount), "query": table.run["name"]}
    claim["fact"] = value.fact or "count"
    if value.column:
        claim["column"] = value.column.index
    if value.rows != table.body and value.rows and max(value.rows) < table.delivered:
        claim["rows"] = sorted(value.rows)
    return claim


def cell_claim(claim: Claim, table: ResultTable, row: int, column: int) -> Claim:
    """A row that was cut from the result is known only by the fact that names it."""
    claim = claim | {
        "source": "cell",
        "value": table.rows[row][column],
        "query": table.run["name"],
        "column": column,
    }
    if row < table.delivered:
        return claim | {"row": row}
    fact = next(each for each in table.facts if each.get("row") == table.rows[row])
    return claim | {"source": "fact", "fact": fact["name"]}
