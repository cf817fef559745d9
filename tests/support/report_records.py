"""The columns and real rows of a generated report, before they are laid out."""

from datetime import date, timedelta
from decimal import Decimal

from tests.support.report_files import Column
from tests.support.report_words import HEADED, NOTES, names

# Each kind of amount: its weight, its decimal places, and one of its values.
AMOUNTS = {
    "small numbers": (14, 0, lambda chance: chance.randint(1, 12)),
    "whole numbers": (24, 0, lambda chance: chance.randint(20, 9_000)),
    "round numbers": (16, 0, lambda chance: chance.randint(1, 40) * 50),
    "large numbers": (6, 0, lambda chance: int(chance.lognormvariate(12, 1.5)) + 1),
    "tenths": (8, 1, lambda chance: chance.randint(5, 2_000)),
    "cents": (32, 2, lambda chance: int(chance.lognormvariate(10, 1.3)) + 1),
}
_EXTRAS = [["id"], ["date"], ["quantity"], ["quantity", "price"], ["share"], ["other"], ["note"]]
_MOST_COLUMNS = 8


class Draft:
    """One table's dice, and the features that they have given it."""

    def __init__(self, chance, language, features):
        self.chance, self.language, self.features = chance, language, features
        self.is_chinese = language.code in ("zh", "ja")

    def has(self, feature, share):
        if found := self.chance.random() < share:
            self.features.append(feature)
        return found

    def one_of(self, weights):
        (feature,) = self.chance.choices(list(weights), list(weights.values()))
        self.features.append(feature)
        return feature


def roles(draft, needed, most=_MOST_COLUMNS):
    """The roles of a table's columns, from left to right."""
    chance, chosen = draft.chance, [*needed, "measure"]
    extras = chance.sample([*_EXTRAS, ["other", "row_total"]], chance.choice([0, 0, 1, 1, 2, 3, 4]))
    for extra in extras:
        if len(wider := list(dict.fromkeys(chosen + extra))) <= most:
            chosen = wider
    labels = [role for role in HEADED[:4] if role in chosen]
    numbers = ["quantity", "price", *chance.sample(["measure", "other"], 2), "row_total", "share"]
    order = ["id", "date", *labels] if chance.random() < 0.7 else ["id", *labels, "date"]
    order = [role for role in [*order, *numbers, "note"] if role in chosen]
    if draft.has("measure moved", 0.12):
        order.remove("measure")
        order.insert(chance.randint(0, len(order)), "measure")
    return order


def columns_and_records(draft, order, count, measure, decimal_mark):
    chance, language = draft.chance, draft.language
    kind = draft.one_of({name: weight for name, (weight, _, _) in AMOUNTS.items()})
    _, places, draw = AMOUNTS[kind]
    is_priced = "price" in order
    is_rounded = not is_priced and "small" not in kind and "round" not in kind
    is_rounded = is_rounded and draft.has("rounded", 0.12)
    odd = {
        name: draft.has(name, share) * 0.15
        for name, share in (("negatives", 0.14), ("zeros", 0.12), ("blanks", 0.1 * (not is_priced)))
    }

    def amount(may_be_odd):
        hidden = Decimal(chance.randint(-49, 49)) / 100 if is_rounded else 0
        value = (Decimal(draw(chance)) + hidden).scaleb(-places)
        for name, other in (("negatives", -value), ("zeros", Decimal()), ("blanks", None)):
            if may_be_odd and chance.random() < odd[name]:
                return other
        return value

    first_id, id_form = chance.choice([(1, None), (1, None), (1001, None), (240, "INV-{:05}")])
    day, records = date(2026, 1, 1), []
    sound = chance.sample(range(count), 3)
    for number, item in enumerate(names(chance, count, draft.is_chinese)):
        day += timedelta(chance.randint(0, max(1, 300 // count)))
        record = {
            "item": item,
            "id": id_form.format(first_id + number) if id_form else first_id + number,
            "date": day,
            "quantity": Decimal(chance.randint(1, 20)),
            "measure": amount(number not in sound),
            "other": amount(number not in sound),
            "note": chance.choice(NOTES[draft.is_chinese]) if chance.random() < 0.4 else None,
        }
        if is_priced:
            record["price"] = record["measure"]
            record["measure"] *= record["quantity"]
        record["row_total"] = (record["measure"] or Decimal()) + (record["other"] or 0)
        records.append(record)
    whole = sum(record["measure"] or 0 for record in records)
    for record in records:
        record["share"] = (record["measure"] or Decimal()) / (whole or 1)

    # In a file with decimal commas, 1.200 would rightly be asked about.
    may_have_marks = places > 0 or language.decimal_mark == decimal_mark == "."
    money = {
        "places": places,
        "has_thousands": may_have_marks and draft.has("thousands marks", 0.3),
        "currency": language.currency * ("small" not in kind and draft.has("currency", 0.15)),
        "has_brackets": bool(odd["negatives"]) and draft.has("brackets", 0.3),
    }
    dates = ["{0:%Y-%m-%d}", "{0.year}/{0.month}/{0.day}", "{0.year}年{0.month}月{0.day}日"]
    formats = {
        "measure": money | {"formula": "{quantity}*{price}" * is_priced},
        "price": money,
        "other": money,
        "row_total": money | {"formula": "{measure}+{other}"},
        "share": {"places": 1, "is_percent": True},
        "date": {"date_form": chance.choice(dates[: 2 + draft.is_chinese])},
    }
    headings = dict(zip(HEADED, language.headings, strict=True), measure=measure)
    columns = {role: Column(headings[role], **formats.get(role, {})) for role in order}
    return columns, [{role: record.get(role) for role in order} for record in records]


def could_be_a_sum(columns, at):
    """Whether row `at` adds up: all the rows on one side in any column, or a run in every one."""
    filled = [[value or 0 for value in column] for column in columns if column[at] is not None]
    for side in (slice(at - 1, None, -1) if at else slice(0), slice(at + 1, None)):
        runs = [
            [abs(sum(column[side][: n + 1]) - column[at]) <= 1 for n in range(len(column[side]))]
            for column in filled
        ]
        if any(run[-1] for run in runs if run) or any(map(all, zip(*runs, strict=True))):
            return True
    return not filled
