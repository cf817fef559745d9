// The translation as a whole, to read, copy and save. Part of one never passes for all of it.
import { fill, h, icon } from "../core/dom.js";
import { download } from "../core/files.js";
import { t } from "../core/i18n.js";
import { button, copyButton } from "../ui/controls.js";
import { asSaved } from "./document.js";

export class Target {
  #output = h(".output", {
    "dir": "auto",
    "tabindex": 0,
    "role": "region",
    "aria-label": t("Translation"),
    "data-placeholder": t("Translation"),
  });
  #marks = h(".marks", { role: "status" });
  #copy = copyButton(() => this.#output.textContent);
  #shown = "";

  constructor(onSave) {
    this.save = button("download", t("Save file"), onSave);
    const actions = h(".row", this.#marks, this.#copy, this.save);
    this.element = h("section.pane.target", this.#output, actions);
  }

  draw(result, { isRunning, isCurrent }) {
    const isFile = Boolean(result?.source.file);
    this.#output.classList.toggle("document", isFile);
    this.#output.classList.toggle("outdated", Boolean(result) && !isCurrent);
    this.#output.lang = result?.fields.language ?? "";
    if (isFile) {
      this.#shown = null;
      fill(this.#output, icon("languages"), h("strong", result.name));
    } else this.#write(result ? result.output.text + result.draft : "");

    const done = result?.done;
    const isPartial = result && !isRunning && !result.isWhole;
    const counts = { done, total: result?.passages.size };
    const marks = [
      isPartial && t("Partial: {done} of {total} passages", counts),
      result && !isCurrent && t("Out of date"),
    ].filter(Boolean);
    if (this.#marks.textContent !== marks.join("")) {
      fill(
        this.#marks,
        marks.map((mark) => h("span.tag.caution", mark)),
      );
    }
    this.#copy.hidden = isFile;
    this.#copy.disabled = this.save.disabled = isRunning || !(done || result?.isWhole);
  }

  /** Only what is new is added, so that a long text is not laid out again as it grows. */
  #write(text) {
    if (text === this.#shown) return;
    if (this.#shown && text.startsWith(this.#shown)) {
      this.#output.append(text.slice(this.#shown.length));
    } else fill(this.#output, text);
    this.#shown = text;
  }
}

/** `isOfSource` is false if the source has changed since. */
export function saveResult({ name, output, source, isWhole }, isOfSource) {
  const marks = (isWhole ? "" : ".partial") + (isOfSource ? "" : ".outdated");
  const content = output.file ?? asSaved(output.text, source.opened);
  download(name.replace(/(\.[^.]*)?$/, `${marks}$1`), content, "application/octet-stream");
}
