// The numbers of an answer as controls. Each marks its cell, and says where it comes from.
import { fill, h, set } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { rowsOf, sourceOf } from "../results/sources.js";
import { iconButton } from "./controls.js";

export class Claims {
  all = [];
  /** Holds the note of a number that has no cell. */
  element = h(".slot");
  #controls = [];
  #shown = null;

  /**
   * `locate(claim)` may give `table`, the ResultTable of its query, and `open()`, which unfolds
   * the part of the page that it comes from.
   */
  constructor(locate) {
    this.locate = locate;
  }

  /** The same element each time, so that it stays pressed while the answer is written. */
  control(index, text) {
    const claim = this.all[index];
    const control = (this.#controls[index] ??= this.#create(claim));
    set(control, "title", sourceOf(claim, this.#placeOf(claim).table));
    return fill(control, text);
  }

  hide() {
    const { control, table, note } = this.#shown ?? {};
    control?.setAttribute("aria-pressed", false);
    table?.mark(null);
    note?.remove();
    this.#shown = null;
  }

  #placeOf(claim) {
    const { table, open } = this.locate(claim) ?? {};
    if (claim.source === "tool") return { open };
    return ["cell", "fact"].includes(claim.source) ? { table, open } : {};
  }

  #create(claim) {
    const toggle = () => {
      const wasShown = this.#shown?.control === control;
      this.hide();
      if (!wasShown) this.#show(claim, control);
    };
    const onkeydown = (event) => {
      if (event.key === "Escape" && this.#shown) this.#goBack();
      else if (["Enter", " "].includes(event.key)) control.click();
      else return;
      event.preventDefault();
    };
    // A <button> would not wrap with its sentence, nor let its text be selected.
    const control = h("span.claim", {
      "role": "button",
      "tabindex": 0,
      "aria-label": t("{text}, show its source", claim),
      "aria-pressed": "false",
      "data-text": claim.text,
      "onclick": toggle,
      onkeydown,
    });
    return control;
  }

  #show(claim, control) {
    const { table, open } = this.#placeOf(claim);
    const words = h("span", { role: "status" });
    const note = h(".source", words, iconButton("x", t("Back to the answer"), () => this.#goBack()));
    this.#shown = { control, table, note };
    control.setAttribute("aria-pressed", true);
    const opened = open?.();
    if (table) table.element.parentElement.after(note);
    else if (opened) opened.append(note);
    else this.element.append(note);
    fill(words, sourceOf(claim, table));
    note.scrollIntoView({ block: "nearest" });
    table?.mark({ column: claim.column, rows: rowsOf(claim, table) });
  }

  #goBack() {
    const { control } = this.#shown;
    this.hide();
    control.focus();
    control.scrollIntoView({ block: "nearest" });
  }
}
