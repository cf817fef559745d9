// What the person can say of a table, and the list of what they have said.
import { h, icon } from "../../core/dom.js";
import { t } from "../../core/i18n.js";
import { choicesIn, patchAt } from "../../core/uploads.js";
import { button, select } from "../../ui/controls.js";

const TYPES = { text: t("text"), number: t("number"), date: t("date") };
const ORDERS = { day_first: t("day first"), month_first: t("month first"), year_first: t("year first") };
const WORDING = {
  type: (type) => t("read as {type}", { type: TYPES[type] }),
  date_order: (order) => t("dates have the {order}", { order: ORDERS[order] }),
  decimal_mark: (mark) => t("the decimal mark is “{mark}”", { mark }),
  years_from: (year) => t("short years are from {first} to {last}", { first: `${year}`, last: `${year + 99}` }),
  encoding: (encoding) => t("the encoding is {encoding}", { encoding }),
  split_cells: (how) => (how === "join" ? t("split cells are joined") : t("split cells stay apart")),
  fill: (fills) => (fills ? t("an empty cell has the label above it") : t("empty cells stay empty")),
  side_by_side: (are) => (are ? t("tables stand side by side") : t("it is one table")),
  heading_row: (row) => (row ? t("the headings are in row {row}", { row: `${row}` }) : t("it has no headings")),
};
// More rows than this, as one answer may choose, are undone together.
const ROWS_UNDONE_SINGLY = 10;

/** `onChoice` is given a patch for the table's own choices. */
export function correctionsView({ columns, shown }, onChoice, onRow) {
  const heading = rowNumber(shown.findLast(({ role }) => role === "heading")?.number);
  const row = rowNumber();
  const column = select(t("Column"), columns.map(({ name }) => [name, name]));
  const type = select(t("Type"), Object.entries(TYPES));
  return h(
    "details.corrections",
    h("summary", icon("chevron-right"), t("Correct this table")),
    form(
      () => onChoice({ heading_row: heading.valueAsNumber }),
      h("label", h("span", t("Heading row")), heading),
      h("button.button.plain", t("Use this row")),
      button(null, t("No headings"), () => onChoice({ heading_row: 0 }), "plain"),
    ),
    form(
      (pressed) => onRow(row.valueAsNumber, pressed.value),
      h("label", h("span", t("Row number")), row),
      h("button.button.plain", { value: "leave_out" }, t("Leave out")),
      h("button.button.plain", { value: "keep" }, t("Restore")),
    ),
    form(
      () => onChoice({ columns: { [column.value]: { type: type.value } } }),
      h("label", h("span", t("Column")), column),
      type,
      h("button.button.plain", t("Set the type")),
    ),
  );
}

const rowNumber = (value) => h("input", { type: "number", min: 1, max: 999_999_999, required: true, value });

function form(submit, ...content) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(event.submitter);
  };
  return h("form", { onsubmit }, content);
}

/** `onChange` is given a patch for the whole reading. */
export function choicesView({ reading, tables }, onChange) {
  const nameOf = (source) => tables.find((each) => each.source === source)?.name ?? source;
  const entry = (names, text, patch) =>
    h(
      ".entry",
      { role: "group", "aria-label": text },
      h("div", h("p", names.map((name) => h("span.tag", name)), text)),
      button("undo-2", t("Undo"), () => onChange(patch)),
    );
  const plain = choicesIn(reading)
    .filter(([keys]) => keys[2] !== "rows")
    .map(([keys, value]) => {
      const names = keys.length > 1 ? [nameOf(keys[1]), ...keys.slice(3, -1)] : [];
      return entry(names, WORDING[keys.at(-1)](value), patchAt(keys, null));
    });
  const ofRows = Object.entries(reading.tables ?? {}).flatMap(([source, { rows = {} }]) =>
    rowGroups(rows).map(([text, keys]) => {
      const undone = Object.fromEntries(keys.map((key) => [key, null]));
      return entry([nameOf(source)], text, patchAt(["tables", source, "rows"], undone));
    }),
  );
  const entries = [...plain, ...ofRows];
  return entries.length > 0 && h(".chosen", h("h3", t("Your choices")), entries);
}

function rowGroups(rows) {
  return ["keep", "leave_out"].flatMap((choice) => {
    const keys = Object.keys(rows).filter((key) => rows[key] === choice);
    const isKept = choice === "keep";
    if (keys.length > ROWS_UNDONE_SINGLY) {
      const n = keys.length;
      return [[isKept ? t("{n} rows are counted", { n }) : t("{n} rows are left out", { n }), keys]];
    }
    return keys.map((key) => {
      const row = { row: `${parseInt(key)}` };
      return [isKept ? t("row {row} is counted", row) : t("row {row} is left out", row), [key]];
    });
  });
}
