// Highlighted SQL that can be edited and run again.
import { fill, h, onCommandEnter } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { may } from "../core/session.js";
import { highlight } from "../ui/code.js";
import { button, copyButton } from "../ui/controls.js";

export function sqlEditor(sql, onRun) {
  // The field's own text is transparent; the highlighted copy beneath it sets the size.
  const painted = h("pre.code", { "aria-hidden": "true" });
  const input = h("textarea.code", {
    "aria-label": "SQL",
    "readonly": !may("/sql"),
    "spellcheck": "false",
    "autocapitalize": "off",
  });
  const paint = () => fill(painted, highlight(input.value, "sql"), "\n");
  const run = () => may("/sql") && input.value.trim() && onRun(input.value.trim());
  const edit = () => {
    input.focus();
    input.setSelectionRange(input.value.length, input.value.length);
  };
  input.value = sql;
  input.addEventListener("input", paint);
  onCommandEnter(input, run);
  paint();
  return h(
    "section.sql",
    h(
      ".bar",
      h("strong", "SQL"),
      may("/sql") && h("small.shortcut", t("Ctrl+Enter runs it")),
      h("span.spacer"),
      copyButton(() => input.value),
      may("/sql") && button("pencil", t("Edit"), edit),
      may("/sql") && button("play", t("Run"), run, "quiet.starts-run"),
    ),
    h(".editor", h("div", painted, input)),
  );
}
