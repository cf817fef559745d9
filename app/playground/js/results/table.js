// A sortable table. Rows are drawn as they are scrolled to, so a large result stays quick.
import { fill, h, icon, set } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { isNumeric, shownText, sortRows, withNumbersTyped } from "./values.js";

const ROWS_AT_A_TIME = 100;
const LONG_CELL = 60;
const MAX_PADDING = 6;
const NEXT_ORDER = { none: "ascending", ascending: "descending", descending: "none" };

export class ResultTable {
  #body = h("tbody");

  /** `rows` holds the rows in the order shown; `onSort` is called when that changes. */
  constructor(output, onSort = () => {}) {
    const result = withNumbersTyped(output);
    Object.assign(this, { result, rows: result.rows, onSort });
    this.decimals = result.columns.map((column, index) =>
      isNumeric(column)
        ? result.rows.reduce((most, row) => Math.max(most, decimalsOf(row[index])), 0)
        : 0,
    );
    this.headers = result.columns.map((column, index) => this.#header(column, index));
    this.element = h(
      ".table",
      {
        "tabindex": 0,
        "role": "group",
        "aria-label": t("Rows"),
        "onscroll": () => this.#onScroll(),
      },
      h("table", h("thead", h("tr", this.headers)), this.#body),
      result.rows.length === 0 && h("p.nothing", t("No rows matched.")),
    );
    this.#drawMore();
  }

  #header(column, index) {
    const attributes = { type: "button", title: column.type, onclick: () => this.#sort(index) };
    const sort = h("button", attributes, h("span", column.name), icon("arrow-up"));
    return h(isNumeric(column) ? "th.number" : "th", { scope: "col" }, sort);
  }

  #sort(index) {
    const { columns, rows } = this.result;
    const order = NEXT_ORDER[this.headers[index].getAttribute("aria-sort") ?? "none"];
    this.headers.forEach((header, at) => set(header, "aria-sort", at === index && order));
    this.rows =
      order === "none" ? rows : sortRows(rows, index, columns[index], order === "descending");
    fill(this.#body);
    this.element.scrollTop = 0;
    this.#drawMore();
    this.onSort();
  }

  #onScroll() {
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    if (scrollHeight - scrollTop < 3 * clientHeight) this.#drawMore();
  }

  #drawMore() {
    const drawn = this.#body.childElementCount;
    for (const row of this.rows.slice(drawn, drawn + ROWS_AT_A_TIME)) {
      this.#body.append(
        h(
          "tr",
          row.map((value, index) => this.#cell(value, index)),
        ),
      );
    }
  }

  #cell(value, index) {
    const column = this.result.columns[index];
    const numeric = isNumeric(column);
    if (value === null) return h(numeric ? "td.number" : "td", h("span.null", "NULL"));
    const text = shownText(value, column);
    if (!numeric)
      return h("td", text.length > LONG_CELL || text.includes("\n") ? folded(text) : text);
    // Padding lines up the decimal points without adding a digit.
    const cell = h("td.number", text);
    const missing = this.decimals[index] - decimalsOf(value);
    if (missing && this.decimals[index] <= MAX_PADDING) {
      cell.style.setProperty("--missing", decimalsOf(value) ? missing : missing + 0.5);
    }
    return cell;
  }
}

const decimalsOf = (value) => String(value).match(/\.(\d+)$/)?.[1].length ?? 0;

function folded(text) {
  const element = h("details.long", h("summary", text.slice(0, 2 * LONG_CELL)));
  const show = () => fill(element.firstChild, element.open ? text : text.slice(0, 2 * LONG_CELL));
  element.addEventListener("toggle", show);
  return element;
}
