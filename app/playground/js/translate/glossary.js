// A glossary as people type or paste it: one term and its translation a line.

// In order of preference, so that a term may hold a later one. A tab comes from a spreadsheet.
const SEPARATORS = [/\t/, /=>|->|→/, /[=＝]/, /[,，]/, /[:：]/];

/** `badLine` is the number of the first line that is no pair, or that contradicts an earlier one. */
export function parseGlossary(text) {
  const terms = new Map();
  for (const [index, line] of text.split("\n").entries()) {
    if (!line.trim()) continue;
    const separator = SEPARATORS.find((pattern) => pattern.test(line.trim()));
    const parts = line
      .trim()
      .split(separator)
      .map((part) => part.trim());
    const [term, translation] = parts;
    if (
      parts.length !== 2 ||
      !term ||
      !translation ||
      (terms.get(term) ?? translation) !== translation
    ) {
      return { terms: {}, badLine: index + 1 };
    }
    terms.set(term, translation);
  }
  return { terms: Object.fromEntries(terms) };
}
