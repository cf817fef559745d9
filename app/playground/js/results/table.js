// A sortable table. Rows are drawn as they are scrolled to, so a large result stays quick.
import { fill, h, icon, set } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { describeColumns } from "./columns.js";
import { grouped } from "./numbers.js";
import { isNumeric, isRounded, shownText, sortRows, withNumbersTyped } from "./values.js";

const ROWS_AT_A_TIME = 100;
const ROWS_AROUND = 10;
const LONG_CELL = 60;
const MAX_PADDING = 8;
const MAX_FIGURES = 4;
const NEXT_ORDER = { none: "ascending", ascending: "descending", descending: "none" };

export class ResultTable {
  #body = h("tbody");
  #isExact = false;
  #decimals;
  #marked = null;

  /** `rows` holds the rows in the order shown; `onSort` is called when that changes. */
  constructor(output, onSort = () => {}) {
    const result = withNumbersTyped(output);
    Object.assign(this, { result, rows: result.rows, onSort, columns: describeColumns(result) });
    this.hasRounded = result.rows.some((row) => row.some(isRounded));
    // A number that is in doubt is not shown large, as if it were the answer.
    this.isFigure = result.rows.length === 1 && areFigures(this.columns) && !result.findings?.length;
    this.headers = this.columns.map((column) => this.#header(column));
    this.element = h(
      this.isFigure ? ".table.figure" : ".table",
      {
        "tabindex": 0,
        "role": this.isFigure ? "figure" : "group",
        "aria-label": t("Rows"),
        "onscroll": () => this.#onScroll(),
      },
      h("table", h("thead", h("tr", this.headers)), this.#body),
      result.rows.length === 0 && h("p.nothing", t("No rows matched.")),
    );
    this.#redraw();
  }

  /** Shows every digit of each float, or rounds them again. */
  showExact(isExact) {
    this.#isExact = isExact;
    this.#redraw(this.#body.childElementCount);
  }

  /**
   * Marks a `column` of `rows`, both by their places in the result, and brings the first of those
   * cells into view. With no column, the whole rows are marked. Null takes the mark away.
   */
  mark(place) {
    const rows = new Set(place?.rows.map((row) => this.result.rows[row]));
    this.#marked = place && { column: place.column, rows };
    this.headers.forEach((header, at) => header.classList.toggle("marked", at === place?.column));
    for (const cell of this.#body.querySelectorAll(".marked")) cell.classList.remove("marked");
    if (!place) return;
    [...this.#body.children].forEach((line, at) => this.#markLine(line, this.rows[at]));
    const first = this.rows.findIndex((row) => rows.has(row));
    const missing = first + ROWS_AROUND - this.#body.childElementCount;
    if (missing > 0) this.#drawMore(missing);
    const cell = this.#body.querySelector(".marked") ?? this.headers[place.column];
    if (!cell) return;
    const { element } = this;
    const offset = cell.getBoundingClientRect().top - element.getBoundingClientRect().top;
    element.scrollTop += offset - (element.clientHeight - cell.clientHeight) / 2;
    cell.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  #markLine(line, row) {
    const { column, rows } = this.#marked;
    if (!rows.has(row)) return;
    for (const cell of column === undefined ? line.children : [line.children[column]]) {
      cell?.classList.add("marked");
    }
  }

  #header(column) {
    const { index, name, type } = column;
    if (this.isFigure) return h("th", { scope: "col" }, name);
    const attributes = { type: "button", title: type, onclick: () => this.#sort(index) };
    const sort = h("button", attributes, h("span", name), icon("arrow-up"));
    return h(holdsNumbers(column) ? "th.number" : "th", { scope: "col" }, sort);
  }

  #sort(index) {
    const { columns, rows } = this.result;
    const order = NEXT_ORDER[this.headers[index].getAttribute("aria-sort") ?? "none"];
    this.headers.forEach((header, at) => set(header, "aria-sort", at === index && order));
    this.rows =
      order === "none" ? rows : sortRows(rows, index, columns[index], order === "descending");
    this.element.scrollTop = 0;
    this.#redraw();
    this.onSort();
  }

  #onScroll() {
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    if (scrollHeight - scrollTop < 3 * clientHeight) this.#drawMore();
  }

  #redraw(count) {
    const mostDecimals = (column) =>
      column.values.reduce(
        (most, value) => Math.max(most, decimalsOf(this.#text(value, column))),
        0,
      );
    this.#decimals = this.columns.map((column) => (isNumeric(column) ? mostDecimals(column) : 0));
    fill(this.#body);
    this.#drawMore(count);
  }

  #drawMore(count = ROWS_AT_A_TIME) {
    const drawn = this.#body.childElementCount;
    for (const row of this.rows.slice(drawn, drawn + count)) {
      const cells = row.map((value, index) => this.#cell(value, index));
      const line = this.#body.appendChild(h("tr", cells));
      if (this.#marked) this.#markLine(line, row);
    }
  }

  #text(value, column) {
    return this.#isExact && isRounded(value) ? String(value) : shownText(value, column);
  }

  #cell(value, index) {
    const column = this.columns[index];
    if (value === null) return h(holdsNumbers(column) ? "td.number" : "td", h("span.null", "NULL"));
    let text = this.#text(value, column);
    if (this.isFigure && column.role === "measure") text = grouped(text);
    const isShort = !this.#isExact && isRounded(value);
    const content = isShort ? h("span.rounded", { title: String(value) }, text) : text;
    if (!holdsNumbers(column))
      return h("td", text.length > LONG_CELL || text.includes("\n") ? folded(text) : content);
    // Padding lines up the decimal points without adding a digit.
    const cell = h("td.number", content);
    const missing = this.#decimals[index] - decimalsOf(text);
    if (missing > 0 && this.#decimals[index] <= MAX_PADDING) {
      cell.style.setProperty("--missing", decimalsOf(text) ? missing : missing + 0.5);
    }
    return cell;
  }
}

const holdsNumbers = (column) => isNumeric(column) || column.role === "measure";
const decimalsOf = (text) => text.match(/\.(\d+)$/)?.[1].length ?? 0;

function areFigures(columns) {
  if (columns.length === 1) return holdsNumbers(columns[0]) && columns[0].values[0] !== null;
  return columns.length <= MAX_FIGURES && columns.every(({ role }) => role === "measure");
}

function folded(text) {
  const element = h("details.long", h("summary", text.slice(0, 2 * LONG_CELL)));
  const show = () => fill(element.firstChild, element.open ? text : text.slice(0, 2 * LONG_CELL));
  element.addEventListener("toggle", show);
  return element;
}
