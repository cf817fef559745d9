"""The texts that a workbook's formulas look for. Translating them would change its results."""

import re

from chains.translation.formats.office.markup import attribute, find_all, unescape

_FORMULA = re.compile(
    r"<((?:xm:)?f|formula[12]?|definedName|calculatedColumnFormula|totalsRowFormula)"
    r"(?:\s[^>]*)?>([^<]+)<"
)
_LITERAL = re.compile(r'([=>]\s*)?"((?:[^"]|"")*+)"(\s*(?:=|<>))?')
_SEARCHES = re.compile(
    r"(?:[A-Z]IFS?|LOOKUP|MATCH|SWITCH|EXACT|GETPIVOTDATA|D(?:SUM|COUNTA?|GET|MAX|MIN|AVERAGE))\("
)
_SEARCHES_WITHIN = re.compile(r'(?:SEARCH|FIND)B?\(\s*"([^"]{2,})"')
_COLUMN = re.compile(r"\[@?((?:[^\[\]']|'.)++)\]")
_MAX_PATTERNS = 200


class FormulaTerms:
    def __init__(self) -> None:
        self.has_formulas = False
        self._whole: set[str] = set()
        self._patterns: set[tuple[str, ...]] = set()
        self._sheets: set[str] = set()
        self._names_sheets = False

    def __contains__(self, text: str) -> bool:
        text = text.casefold()
        if text in self._whole or (self._names_sheets and text in self._sheets):
            return True
        return any(_fits(text, pattern) for pattern in self._patterns)

    def learn(self, xml: str) -> None:
        """Collects the terms in the XML of a sheet, a table or the workbook."""
        for element, formula in dict.fromkeys(_FORMULA.findall(xml)):
            self.has_formulas = True
            if '"' in formula or "[" in formula or "&quot;" in formula or "INDIRECT" in formula:
                self._learn_formula(element, unescape(formula))
        self._whole |= _values(xml, "filter", "val")
        self._sheets |= _values(xml, "sheet", "name")

    def learn_pivot_cache(self, xml: str) -> None:
        self._whole |= _values(xml, "cacheField", "name")

    def _learn_formula(self, element: str, formula: str) -> None:
        self._names_sheets |= "INDIRECT(" in formula
        self._whole |= {re.sub("'(.)", r"\1", name).casefold() for name in _COLUMN.findall(formula)}
        # A rule's formula may be just the text that it is compared with.
        searches = element == "formula" or _SEARCHES.search(formula)
        for compared, literal, compares in _LITERAL.findall(formula):
            literal = literal.replace('""', '"').casefold()
            if element == "formula1":
                self._whole |= {choice.strip() for choice in literal.split(",")}
            elif searches or compared or compares:
                self._add(literal.lstrip("<>=") if searches else literal)
        for literal in _SEARCHES_WITHIN.findall(formula):
            self._add(f"*{literal.casefold()}*")

    def _add(self, literal: str) -> None:
        self._whole.add(literal)
        has_words = any(map(str.isalpha, literal))
        if "*" in literal and has_words and len(self._patterns) < _MAX_PATTERNS:
            self._patterns.add(tuple(literal.split("*")))


def _values(xml: str, element: str, name: str) -> set[str]:
    return {attribute(found.head, name).casefold() for found in find_all(xml, element)}


def _fits(text: str, pattern: tuple[str, ...]) -> bool:
    first, *middle, last = pattern
    return text.startswith(first) and text.endswith(last) and all(each in text for each in middle)
