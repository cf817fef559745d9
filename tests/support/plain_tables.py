"""Seeded tables in which every row is real, full of numbers that add up by chance.

Left out, since nothing in a file decides them: a row that both is named like a total and equals
a sum of its neighbours, a row with no cell at all, and a column with none.
"""

import csv
import io
import random
from datetime import date, timedelta
from decimal import Decimal
from itertools import accumulate
from typing import NamedTuple

from tests.support.report_files import rounded
from tests.support.report_records import could_be_a_sum
from tests.support.report_words import CITIES, GROUPS, NAMESAKES, names, words
from tests.support.spreadsheets import workbook

_SIZES = {(2, 5): 35, (6, 12): 30, (13, 40): 25, (41, 200): 10}
_LABELS = {"names": 50, "series": 15, "dates": 12, "categories": 15, "no labels": 8}


class PlainTable(NamedTuple):
    name: str
    data: bytes
    features: list
    headings: list
    # With None for an empty cell.
    rows: list


def _each(draw):
    return lambda chance, count: [[draw(chance) for _ in range(count)]]


def _cents(chance):
    return Decimal(chance.randint(50, 50_000)).scaleb(-2)


def _ledger(chance, count):
    unit = chance.choice([1, 10, 50, Decimal("0.25")])
    moves = []
    for _ in range(count):
        # Some entries reverse the one before, or clear the account.
        special = [-moves[-1], -sum(moves)] if moves else []
        fresh = chance.choice([-1, 1, 1]) * chance.randint(1, 20) * unit
        moves.append(chance.choice([*special, *[fresh] * 8]))
    opening = chance.choice([0, 0, 100 * unit])
    return [moves, [opening + balance for balance in accumulate(moves)]]


def _counted(*starts, steps=(1,)):
    def series(chance, count):
        start, step = chance.choice(starts), chance.choice(steps)
        return [[start + step * number for number in range(count)]]

    return series


def _doubling(chance, count):
    unit = chance.choice([1, 1, 5, 100])
    series = [unit] * chance.randint(0, 1) + [unit * 2 ** (n % 30) for n in range(count)]
    return [series[:count]]


def _fibonacci(chance, count):
    series = list(chance.choice([(1, 1), (1, 2), (2, 3), (10, 20)]))
    while len(series) < 40:
        series.append(series[-1] + series[-2])
    return [[series[number % 40] for number in range(count)]]


def _taxed(chance, count):
    rate = Decimal(chance.choice([10, 13, 20, 25])) / 100
    draw = chance.choice([_cents, lambda chance: Decimal(chance.randint(1, 12) * 50)])
    nets = [draw(chance) for _ in range(count)]
    taxes = [rounded(net * rate, 2) for net in nets]
    return [nets, taxes, [net + tax for net, tax in zip(nets, taxes, strict=True)]]


# Each kind's weight, its columns' headings in English and in Chinese, and their values.
_KINDS = {
    "small numbers": (16, "Qty", "数量", _each(lambda chance: chance.randint(0, 12))),
    "dice": (6, "Roll", "点数", _each(lambda chance: chance.randint(1, 6))),
    "ratings": (7, "Rating", "评分", _each(lambda chance: chance.choice([1, 2, 3, 4, 4, 5, 5]))),
    "round prices": (14, "Price", "单价", _each(lambda chance: chance.randint(1, 10) * 50)),
    "whole numbers": (8, "Sales", "销量", _each(lambda chance: chance.randint(10, 999))),
    "cents": (12, "Amount", "金额", _each(_cents)),
    "heavy tail": (8, "Views", "浏览量", _each(lambda c: min(int(c.paretovariate(0.7)), 10**9))),
    "zeros": (6, "Faults", "故障数", _each(lambda chance: chance.choice([0] * 7 + [1, 1, 2, 5]))),
    "ledger": (6, "Movement|Balance", "发生额|余额", _ledger),
    "serial": (7, "No.", "序号", _counted(0, 1, 1, 1, 101)),
    "steps": (3, "Level", "档位", _counted(10, 100, steps=(10, 100))),
    "years": (4, "Year", "年份", _counted(1990, 2015, 2023)),
    "doubling": (2, "Size", "容量", _doubling),
    "fibonacci": (2, "Points", "积分", _fibonacci),
    "constant": (4, "Fee", "费用", _counted(0, 1, 5, 100, steps=(0,))),
    "in proportion": (6, "Net|Tax|Gross", "不含税|税额|含税", _taxed),
}


def plain_table(seed):
    chance = random.Random(f"plain table {seed}")
    count = chance.randint(*chance.choices(list(_SIZES), list(_SIZES.values()))[0])
    is_chinese = chance.random() < 0.35
    features = [f"{count} rows", "zh" if is_chinese else "en"]

    def has(feature, share):
        features.extend([feature] * (found := chance.random() < share))
        return found

    numbers, width = {}, chance.choices(range(1, 7), [34, 26, 17, 11, 7, 5])[0]
    while len(numbers) < width:
        (kind,) = chance.choices(list(_KINDS), [weight for weight, *_ in _KINDS.values()])
        _, *headings, make = _KINDS[kind]
        made = words(headings[is_chinese])
        if len(numbers) + len(made) <= 6:
            tail = f" {'ABCDEF'[len(numbers)]}" * (kind in features)
            numbers |= zip([each + tail for each in made], make(chance, count), strict=True)
            features.append(kind)
    if has("sorted", 0.3):
        key = numbers[chance.choice(list(numbers))]
        order = sorted(range(count), key=key.__getitem__, reverse=has("descending", 0.5))
        numbers = {heading: [column[at] for at in order] for heading, column in numbers.items()}

    (kind,) = chance.choices(list(_LABELS), list(_LABELS.values()))
    features.append(kind)
    labels = _labels(chance, kind, count, is_chinese)
    if labels and has("second label", 0.3):
        labels[["City", "城市"][is_chinese]] = chance.choices(CITIES[is_chinese], k=count)
    columns = labels | numbers
    if labels and has("number first", 0.12):
        columns = dict([next(iter(numbers.items()))]) | columns

    if has("missing cells", 0.3):
        share = chance.choice([0.05, 0.1, 0.25])
        for column in chance.sample(list(columns.values()), chance.randint(1, len(columns))):
            for at in range(count):
                in_row = sum(each[at] is not None for each in columns.values())
                if chance.random() < share and in_row > 1 and column.count(None) < count - 1:
                    column[at] = None
    if kind in ("names", "categories") and has("namesake", 0.2):
        for at in {chance.choice([0, count - 1, chance.randrange(count)]) for _ in range(2)}:
            if not could_be_a_sum(list(numbers.values()), at):
                labels[["Name", "名称"][is_chinese]][at] = chance.choice(NAMESAKES[is_chinese])

    headings, rows = list(columns), list(zip(*columns.values(), strict=True))
    if has("workbook", 0.05):
        name, data = f"plain{seed}.xlsx", workbook({"Data": [headings, *rows]})
    else:
        csv.writer(file := io.StringIO(), lineterminator="\n").writerows([headings, *rows])
        name, data = f"plain{seed}.csv", file.getvalue().encode()
    return PlainTable(name, data, list(dict.fromkeys(features)), headings, rows)


def _labels(chance, kind, count, is_chinese):
    name = ["Name", "名称"][is_chinese]
    if kind == "names":
        return {name: names(chance, count, is_chinese)}
    if kind == "series":
        form = chance.choice(["第{}周", "{}班", "批次{}"] if is_chinese else ["Week {}", "Run {}"])
        return {name: [form.format(number + 1) for number in range(count)]}
    if kind == "dates":
        step = chance.choice([1, 7, 30])
        days = [date(2025, 1, 6) + timedelta(step * number) for number in range(count)]
        return {["Date", "日期"][is_chinese]: days}
    if kind == "categories":
        groups = chance.choices(chance.sample(GROUPS[is_chinese][0], 4), k=count)
        groups = sorted(groups) if chance.random() < 0.5 else groups
        return {["Region", "大区"][is_chinese]: groups, name: names(chance, count, is_chinese)}
    return {}
