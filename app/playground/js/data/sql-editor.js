// Highlighted SQL, which may be folded, edited and run.
import { access } from "../core/api.js";
import { fill, h, onCommandEnter } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { preferences } from "../core/storage.js";
import { highlight } from "../ui/code.js";
import { button, copyButton } from "../ui/controls.js";

// A text field turns every line end into \n.
export const isSameSql = (one, other) =>
  one.replace(/\r\n?/g, "\n").trim() === other.replace(/\r\n?/g, "\n").trim();

// A browser may be shared, so each person has their own.
const habit = () => `open-sql.${access.me.id}`;

export class SqlEditor {
  #fold;
  #folding;
  // The field's own text is transparent; the highlighted copy beneath it sets the size.
  #painted = h("pre.code", { "aria-hidden": "true" });

  /**
   * `marks` follow the label, and `tools` come before the buttons. One that `folds` starts as
   * this person last left one.
   */
  constructor(sql, { label = "SQL", isEditable, folds, onRun, onInput, marks, tools } = {}) {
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
    const buttons = [
      copyButton(() => this.input.value, "quiet.compact"),
      isEditable && button("pencil", t("Edit"), edit, "quiet.compact"),
      this.runButton,
    ].filter(Boolean);
    const text = h(".editor", h("div", this.#painted, this.input));
    this.#folding = [...buttons, text];
    this.#fold = folds && button("chevron-right", label, () => this.#toggle(), "fold");
    this.element = h(
      "section.sql",
      h(
        ".bar",
        this.#fold || h("strong", label),
        marks,
        this.runButton && h("small.shortcut", t("Ctrl+Enter runs it")),
        h("span.spacer"),
        tools,
        buttons,
      ),
      text,
    );
    if (folds) this.#setOpen(preferences.get(habit(), false));
  }

  /** For SQL that must be seen. It is not taken for the person's choice. */
  open() {
    this.#setOpen(true);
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

  #toggle() {
    const isOpen = this.#fold.ariaExpanded === "false";
    this.#setOpen(isOpen);
    preferences.set(habit(), isOpen);
    if (isOpen) this.element.scrollIntoView({ block: "nearest" });
  }

  #setOpen(isOpen) {
    this.#fold.ariaExpanded = isOpen;
    for (const part of this.#folding) part.hidden = !isOpen;
  }

  #paint() {
    fill(this.#painted, highlight(this.input.value, "sql"), "\n");
  }
}
