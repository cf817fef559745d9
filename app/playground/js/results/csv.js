import { cellText, isNumeric } from "./values.js";

// A spreadsheet runs a cell that starts like this; an apostrophe in front makes it text.
const FORMULA = /^(\s*[=+\-@＝＋－＠]|[\t\r])/;
const NEGATIVE_NUMBER = /^-\d+(\.\d+)?(e[+-]?\d+)?$/i;

/** The byte order mark tells Excel that the file is UTF-8, which keeps Chinese intact. */
export function toCsv(columns, rows) {
  const header = columns.map((column) => csvCell(column.name, false));
  const body = rows.map((row) => row.map((value, at) => csvCell(value, isNumeric(columns[at]))));
  // A lone empty cell is quoted, or readers would skip its line as blank.
  const lines = [header, ...body].map((cells) => cells.join(",") || '""');
  return `\ufeff${lines.join("\r\n")}\r\n`;
}

function csvCell(value, inNumericColumn) {
  let text = value === null ? "" : cellText(value);
  // SQLite keeps any text in any column, so the type alone does not make a value a number.
  const isNumber = typeof value === "number" || (inNumericColumn && NEGATIVE_NUMBER.test(text));
  if (FORMULA.test(text) && !isNumber) text = `'${text}`;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
