// How an upload was read, table by table, with the means to correct it.
import { h, icon } from "../../core/dom.js";
import { count, t, when } from "../../core/i18n.js";
import { patchAt } from "../../core/uploads.js";
import { doubtsPanel, doubtView } from "../../ui/doubts.js";
import { fileNotes } from "../../ui/notices.js";
import { choicesView, correctionsView } from "./corrections.js";
import { leftOutView, rowsView } from "./rows.js";

/** `onChange` is given a merge patch for the upload's `reading`. */
export const readingView = (upload, onChange) => [
  fileNotes(upload),
  upload.tables.map((table) => tableView(table, onChange)),
  choicesView(upload, onChange),
  h("small", t("Only you can ask it. It is deleted on {time}.", { time: when(upload.expires) })),
];

function tableView(table, onChange) {
  const { name, file, sheet, source, row_count, doubts, shown, notes, warnings } = table;
  const remarks = notes.filter((note) => !warnings.includes(note));
  const onChoice = (patch) => onChange(patchAt(["tables", source], patch));
  const onRow = (number, choice) => onChoice({ rows: { [number]: choice } });
  return h(
    "section",
    { "data-source": source, tabindex: -1, "aria-label": name },
    h(
      "header",
      h("h3", name),
      h("small", sheet ? t("{file}, sheet {sheet}", { file, sheet }) : file),
      h("small", count(row_count, "{n} row", "{n} rows")),
    ),
    doubts.length > 0 && doubtsPanel({}, doubts.map((doubt) => doubtView(doubt, onChange))),
    rowsView(table, onRow),
    fileNotes({ notes: warnings, warnings }),
    leftOutView(table, onRow),
    remarks.length > 0 &&
      h(
        "details.remarks",
        h("summary", icon("chevron-right"), count(remarks.length, "{n} note", "{n} notes")),
        fileNotes({ notes: remarks }),
      ),
    shown.length > 0 && correctionsView(table, onChoice, onRow),
  );
}
