// Highlighted SQL, which may be edited and run.
import { fill, h, onCommandEnter } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { highlight } from "../ui/code.js";
import { button, copyButton } from "../ui/controls.js";

// A text field turns every line end into \n.
export const isSameSql = (one, other) =>
  one.replace(/\r\n?/g, "\n").trim() === other.replace(/\r\n?/g, "\n").trim();

export class SqlEditor {
  // The field's own text is transparent; the highlighted copy beneath it sets the size.
  #painted = h("pre.code", { "aria-hidden": "true" });

  /** `marks` follow the label, and `tools` come before the buttons. */
  constructor(sql, { label = "SQL", isEditable = false, onRun, onInput, marks, tools } = {}) {
    this.input = h("textarea.code", {
      "aria-label": label,
      "readonly": !isEditable,
      "spellcheck": "false",
      "autocapitalize": "off",
    });
    this.value = sql;
    this.input.addEventListener("input", () => {
      this.#paint();
      onInput?.();
    });
    const run = () => this.value && !this.isBusy && onRun();
    const edit = () => {
      this.input.focus();
      this.input.setSelectionRange(this.input.value.length, this.input.value.length);
    };
    this.runButton = isEditable && onRun && button("play", t("Run"), run);
    if (this.runButton) onCommandEnter(this.input, run);
    this.element = h(
      "section.sql",
      h(
        ".bar",
        h("strong", label),
        marks,
        this.runButton && h("small.shortcut", t("Ctrl+Enter runs it")),
        h("span.spacer"),
        tools,
        copyButton(() => this.input.value, "quiet.compact"),
        isEditable && button("pencil", t("Edit"), edit, "quiet.compact"),
        this.runButton,
      ),
      h(".editor", h("div", this.#painted, this.input)),
    );
  }

  get value() {
    return this.input.value.trim();
  }

  set value(sql) {
    this.input.value = sql;
    this.#paint();
  }

  holds(sql) {
    return isSameSql(this.value, sql);
  }

  /** Unlike `disabled`, this lets the button keep the focus. */
  setBusy(isBusy) {
    this.isBusy = isBusy;
    if (this.runButton) this.runButton.setAttribute("aria-disabled", isBusy);
  }

  #paint() {
    fill(this.#painted, highlight(this.input.value, "sql"), "\n");
  }
}
