"""Seeded reports, laid out as people do, whose true sums are known.

A careful person could tell each one's truth from the file, or would know to ask. So these are
left out, since nothing in a file decides them:
- a total that is stale or mistyped, or is of rows that the file does not have;
- a real row that both is named Total and equals a sum of its neighbours;
- a total of fewer than three rows, or a hierarchy in one column whose every group has one row;
- tax or shipping with no subtotal before it, and an opening balance, which may be rows;
- an empty label that means "none" in a column where others mean "as above";
- tables side by side with no gap, and stacked ones with the same headings;
- dates and decimal marks that can be read in two ways.
"""

import random
from collections import Counter
from decimal import Decimal
from itertools import groupby, pairwise
from typing import NamedTuple

from tests.support.report_files import Line, Placed, as_csv, as_workbook, rounded
from tests.support.report_records import Draft, columns_and_records, could_be_a_sum, roles
from tests.support.report_words import GROUPS, LANGUAGE_WEIGHTS, LANGUAGES, NAMESAKES, WHOLES

_SHAPES = {"list": 42, "groups": 26, "hierarchy": 10, "sections": 8, "ledger": 6, "invoice": 8}
_SIZES = {(3, 8): 35, (9, 25): 42, (26, 60): 21, (100, 400): 2}
_FACTS = {"formulas": 0.6, "bold": 0.6, "indents": 0.6, "levels": 0.3, "merges": 0.4}
_NUMBERS = ("quantity", "price", "measure", "other", "row_total", "share")


class Truth(NamedTuple):
    # The heading of the column that `total` is the sum of.
    measure: str
    rows: int
    total: Decimal
    # By the heading of each column of groups, and then by group.
    groups: dict


class Report(NamedTuple):
    name: str
    data: bytes
    features: list
    tables: list


def report(seed):
    chance, features = random.Random(f"report {seed}"), []
    (language,) = chance.choices(LANGUAGES, LANGUAGE_WEIGHTS)
    draft = Draft(chance, language, features)
    features.append(language.code)
    is_workbook = draft.has("workbook", 0.2)
    has_commas = language.decimal_mark == "," and not is_workbook and draft.has("semicolons", 0.6)
    mark = "," if has_commas else "."
    placing = draft.one_of({"one table": 90, "side by side": 5, "stacked": 5})
    measures = chance.sample(language.measures, 1 if placing == "one table" else 2)
    if placing == "side by side" and draft.has("same headings", 0.4):
        measures[1] = measures[0]
    has_title = draft.has("title", 0.35)
    top, left = (1, 1) if draft.has("margin", 0.3 if is_workbook else 0.04) else (0, 0)
    placed, truths = [], []
    for measure in measures:
        table = _Table(draft, measure, mark, is_narrow=placing == "side by side")
        lines = table.titled() if has_title else table.lines
        placed.append(Placed(table.columns, lines, top, left))
        truths.append(table.truth())
        if placing == "side by side":
            left += len(table.columns) + 1
        else:
            top += len(lines) + chance.randint(1, 2)
    if is_workbook:
        facts = [fact for fact, share in _FACTS.items() if draft.has(fact, share)]
        if "rounded" in features and "formulas" in facts:
            # Its numbers are pasted as they were shown.
            facts.remove("formulas")
            features.remove("formulas")
        name, data = f"report{seed}.xlsx", as_workbook(placed, facts)
    else:
        name = f"report{seed}.csv"
        data = as_csv(
            placed,
            decimal_mark=mark,
            is_ragged=draft.has("ragged", 0.1),
            indents="hierarchy" in features and draft.has("indents", 0.35),
            line_end=chance.choice(["\n", "\r\n"]),
        )
    return Report(name, data, list(dict.fromkeys(features)), truths)


class _Table:
    def __init__(self, draft, measure, decimal_mark, is_narrow):
        self.draft, self.chance, self.words = draft, draft.chance, draft.language
        chance, self.is_narrow = draft.chance, is_narrow
        shape = "list" if is_narrow else draft.one_of(_SHAPES)
        count = chance.randint(*chance.choices(list(_SIZES), list(_SIZES.values()))[0])
        self.depth = 0
        if shape in ("groups", "hierarchy", "sections"):
            self.depth = 1 if shape == "sections" else chance.choices([1, 2, 3], [70, 23, 7])[0]
            draft.features.append(f"{self.depth} deep")
        count = min(count, 15) if shape == "invoice" else count
        count = max(count, 6 if shape == "ledger" else 4 * self.depth)
        needed = {
            "groups": [f"group{level}" for level in range(self.depth)],
            "ledger": ["date"],
            "invoice": ["quantity", "price"] * (chance.random() < 0.7),
        }
        order = roles(draft, [*needed.get(shape, []), "item"], 4 if is_narrow else 8)
        self.columns, self.records = columns_and_records(draft, order, count, measure, decimal_mark)
        self.texts = [role for role in order if role not in _NUMBERS]
        self.summed = [
            role
            for role in order
            if role in ("measure", "row_total")
            or (role in ("quantity", "other", "share") and chance.random() < 0.7)
        ]
        if draft.has("namesake", 0.08):
            self._name_a_row_like_a_total()
        self.data = [Line(dict(record), is_data=True) for record in self.records]
        self.function = chance.choice(["SUM({ranges})", "SUM({ranges})", "SUBTOTAL(9,{span})"])
        self.lines = [self._headings(), *getattr(self, f"_{shape}")()]
        if not is_narrow:
            self._add_remarks()

    def truth(self):
        places = self.columns["measure"].places
        amounts = [rounded(record["measure"] or Decimal(), places) for record in self.records]
        groups = {}
        for role in (role for role in self.columns if role.startswith("group")):
            sums = groups[self.columns[role].heading] = Counter()
            for record, amount in zip(self.records, amounts, strict=True):
                sums[record[role]] += amount
        groups = {heading: dict(sums) for heading, sums in groups.items()}
        return Truth(self.columns["measure"].heading, len(amounts), sum(amounts), groups)

    def titled(self):
        first, *_, last = self.columns
        title, unit = self.words.margins[:2]
        lines = [Line({first: title}, is_bold=True, merges={first: (0, len(self.columns) - 1)})]
        if not self.is_narrow:
            if self.draft.has("unit", 0.5):
                lines.append(Line({self.chance.choice([first, last]): unit}))
            lines += [Line()] * self.chance.randint(0, 1)
        return lines + self.lines

    def _list(self):
        lines = list(self.data)
        if len(lines) > 15 and not self.is_narrow and self.draft.has("repeated headings", 0.15):
            page = self.chance.randint(10, len(lines) - 2)
            for at in reversed(range(page, len(lines), page)):
                lines[at:at] = [*[Line()] * (page % 2), self._headings()]
        return self._with_total(lines, self.data, has_statistics=True)

    def _groups(self):
        """Each level of groups has a column."""
        place = self.draft.one_of(
            {"subtotals after": 62, "subtotals before": 14, "no subtotals": 24}
        )
        is_once, is_after = self.draft.has("labels once", 0.4), place == "subtotals after"
        called = place != "no subtotals" and self.draft.one_of(
            {"group and word": 42, "word beside group": 22, "group alone": 14}
            | {"word alone": 18 * is_after, "unlabelled subtotals": 4 * is_after}
        )
        form = self.chance.choice(self.words.group_totals)
        is_spaced = self.draft.has("blank rows", 0.12)

        def lay_out(rows, path):
            if len(path) == self.depth:
                return rows, rows
            role, lines, parts = f"group{len(path)}", [], []
            inner = f"group{len(path) + 1}" if len(path) + 1 < self.depth else "item"
            for name, members in self._split(rows, len(path)):
                for line in members:
                    line.cells[role] = self.records[self.data.index(line)][role] = name
                    line.level += 1
                block, sources = lay_out(members, [*path, name])
                if called:
                    labels = {f"group{level}": outer for level, outer in enumerate(path)} | {
                        "group and word": {role: form.format(name)},
                        "word alone": {role: self.words.subtotal},
                        "word beside group": {role: name, inner: self.words.subtotal},
                        "group alone": {role: name},
                        "unlabelled subtotals": {},
                    }[called]
                    sources = [self._sum(labels, members, sources, level=len(path))]
                    block = block + sources if is_after else sources + block
                if is_once:
                    named = [line for line in block if line.cells.get(role) == name]
                    if called == "group alone" and is_after:
                        named.pop()
                    for line in named[1:]:
                        line.cells[role] = None
                    named[0].merges[role] = (block.index(named[-1]) - block.index(named[0]), 0)
                lines += block + [Line()] * (is_spaced and not path)
                parts += sources
            return lines, parts

        return self._with_total(*lay_out(self.data, []))

    def _hierarchy(self):
        """Groups and their members share a column, as in a pivot table or a set of accounts."""
        is_before = self.draft.one_of({"subtotals before": 75, "subtotals after": 25})
        is_before = is_before == "subtotals before"
        has_word = self.draft.has("group and word", 0.05 if is_before else 0.7)
        form = self.chance.choice(self.words.group_totals) if has_word else "{}"

        def lay_out(rows, level):
            if level == self.depth:
                for line in rows:
                    line.indent = line.level = level
                return rows, rows
            lines, parts = [], []
            for name, members in self._split(rows, level):
                block, sources = lay_out(members, level + 1)
                labels = {"item": form.format(name)}
                parts.append(self._sum(labels, members, sources, level=level, indent=level))
                lines += [parts[-1], *block] if is_before else [*block, parts[-1]]
            return lines, parts

        return self._with_total(*lay_out(self.data, 0))

    def _sections(self):
        """A group's name has a row to itself."""
        has_subtotals = self.draft.has("subtotals after", 0.75)
        form = self.chance.choice([self.words.subtotal, *self.words.group_totals])
        is_spaced = self.draft.has("blank rows", 0.4)
        role, lines, parts = self.chance.choice([self.texts[0], "item"]), [], []
        for name, members in self._split(self.data, 0):
            for line in members:
                line.indent = line.level = 1
            subtotal = [self._sum({role: form.format(name)}, members)] * has_subtotals
            lines += [Line({role: name}, is_bold=True), *members, *subtotal, *[Line()] * is_spaced]
            parts += subtotal or members
        return self._with_total(lines, parts)

    def _ledger(self):
        period, so_far, carried, brought = self.words.running
        lines, seen, last = [], [], []
        if self.draft.has("carried forward", 0.35):
            size = self.chance.randint(max(3, len(self.data) // 6), len(self.data) - 2)
            has_headings = self.draft.has("repeated headings", 0.5)
            for start in range(0, len(self.data), size):
                page = self.data[start : start + size]
                if seen:
                    lines += [Line(), self._headings()] * has_headings
                    last = [self._sum({"item": brought}, seen, lines[-1 - 2 * has_headings :][:1])]
                    last[0].formula = "{0}"
                seen += page
                label = carried if len(seen) < len(self.data) else self.words.totals[0]
                end = self._sum({"item": label}, seen, last + page, formula="SUM({ranges})")
                lines += [*last, *page, end]
            return lines
        self.draft.features.append("running totals")
        for _, month in groupby(self.data, lambda line: line.cells["date"].month):
            seen += (rows := list(month))
            own = self._sum({"item": period}, rows)
            last = [self._sum({"item": so_far}, seen, [*last, own], formula="SUM({ranges})")]
            lines += [*rows, own, *last]
        return lines

    def _invoice(self):
        discount, shipping, tax, due = self.words.charges
        order, self.summed = list(self.columns), ["measure"]
        role = self.chance.choice([self.texts[0], "item", order[order.index("measure") - 1]])
        subtotal = self._sum({role: self.words.subtotal}, self.data)
        parts, signs, amount = [subtotal], "{0}", subtotal.cells["measure"]

        def charge(label, value, sign=1):
            nonlocal signs, amount
            value = rounded(value, self.columns["measure"].places)
            signs += f"{'+' if sign > 0 else '-'}{{{len(parts)}}}"
            amount += sign * value
            parts.append(Line({role: label, "measure": value}))

        if self.draft.has("discount", 0.35):
            sign = self.chance.choice([1, -1])
            charge(discount, -sign * amount * self.chance.choice([5, 10, 15]) / 100, sign)
        if self.draft.has("shipping", 0.25):
            charge(shipping, Decimal(self.chance.choice([5, 12, 25, 40])))
        rate = self.chance.choice([6, 10, 13, 19, 20])
        charge(self.chance.choice([tax, f"{tax} {rate}%"]), amount * rate / 100)
        label = self.chance.choice([due, self.words.totals[0]])
        total = self._sum({role: label}, self.data, parts, formula=signs)
        total.cells["measure"] = amount
        return [*self.data, *[Line()] * self.draft.has("blank rows", 0.3), *parts, total]

    def _with_total(self, lines, parts, has_statistics=False):
        place = self.draft.one_of({"total last": 72, "total first": 11, "no total": 17})
        if place == "no total":
            return lines
        called = self.draft.one_of({"total's word": 78, "total's own name": 16, "unlabelled": 6})
        pool = self.words.totals if called == "total's word" else WHOLES[self.draft.is_chinese]
        order = list(self.columns)
        role = self.texts[0]
        free = [each for each in order if each not in self.summed and each != role]
        if free and self.draft.has("label elsewhere", 0.35):
            role = self.chance.choice(free)
        label = self.chance.choice(pool)
        # A year among numbers would be a value.
        label = f"FY{label}" if label.isdigit() and role != "item" else label
        total = self._sum({role: label} if called != "unlabelled" else {}, self.data, parts)
        after = order[order.index(role) + 1 :]
        empty = next((n for n, each in enumerate(after) if each in total.cells), 0)
        total.merges[role] = (0, empty)
        if place == "total first":
            return [total, *lines]
        gap = [Line()] * (bool(lines[-1].cells) and self.draft.has("gap before total", 0.12))
        has_statistics = has_statistics and called != "unlabelled"
        more = self._statistics(role) if has_statistics and self.draft.has("average", 0.14) else []
        return [*lines, *gap, total, *more]

    def _statistics(self, role):
        lines = []
        works = {"AVERAGE": lambda values: sum(values) / len(values), "COUNT": len, "MAX": max}
        for label, (name, work) in zip(self.words.statistics, works.items(), strict=True):
            if not lines or self.draft.has(name.lower(), 0.35):
                line = self._sum({role: label}, self.data, formula=name + "({ranges})")
                for each in self.summed:
                    values = [record[each] for record in self.records if record[each] is not None]
                    line.cells[each] = work(values) if each != "share" else None
                lines.append(line)
        return lines

    def _sum(self, labels, rows, sources=None, formula="", **look):
        sums = {
            role: sum((line.cells[role] or 0 for line in rows), Decimal()) for role in self.summed
        }
        if not formula and "SUBTOTAL" in self.function:
            sources = rows
        return Line(
            sums | labels,
            is_bold=True,
            formula=formula or self.function,
            sources=list(sources or rows),
            formula_roles=tuple(self.summed),
            **look,
        )

    def _split(self, rows, level):
        """Named groups of the rows, of which one at least has several if it can."""
        pool = GROUPS[self.draft.is_chinese][level]
        most = max(1, min(len(pool), len(rows) // 2))
        count = self.chance.randint(min(2, most), min(most, 2 + len(rows) // 5))
        cuts = [0, *sorted(self.chance.sample(range(1, len(rows)), count - 1)), len(rows)]
        groups = [rows[start:end] for start, end in pairwise(cuts)]
        if min(map(len, groups)) == 1:
            self.draft.features.append("group of one")
        return zip(self.chance.sample(pool, count), groups, strict=True)

    def _headings(self):
        return Line({role: column.heading for role, column in self.columns.items()}, is_bold=True)

    def _name_a_row_like_a_total(self):
        count = len(self.records)
        at = self.chance.choice([count - 1, self.chance.randrange(count)])
        if not could_be_a_sum([[record["measure"] for record in self.records]], at):
            self.records[at]["item"] = self.chance.choice(NAMESAKES[self.draft.is_chinese])

    def _add_remarks(self):
        first, *_, last = self.columns
        signature, remark = self.words.margins[2:]
        below = [Line({first: remark})] * self.draft.has("remark", 0.12)
        if self.draft.has("signature", 0.12):
            below.append(Line({first: signature, last: self.chance.choice([None, "2026-12-31"])}))
        if below:
            self.lines += [Line()] * (self.lines[-1].is_data or self.chance.random() < 0.5) + below
