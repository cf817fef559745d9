import { cellText } from "./values.js";

// A spreadsheet runs a cell that starts like this; an apostrophe in front makes it text.
const FORMULA = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/;
const NEGATIVE_NUMBER = /^-\d+(\.\d+)?(e[+-]?\d+)?$/i;

/** The byte order mark tells Excel that the file is UTF-8, which keeps Chinese intact. */
export function toCsv(columns, rows) {
  const lines = [columns.map((column) => column.name), ...rows];
  // A lone empty cell is quoted, or readers would skip its line as blank.
  return `\ufeff${lines.map((cells) => `${cells.map(csvCell).join(",") || '""'}\r\n`).join("")}`;
}

function csvCell(value) {
  let text = value === null ? "" : cellText(value);
  if (FORMULA.test(text) && !NEGATIVE_NUMBER.test(text)) text = `'${text}`;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
