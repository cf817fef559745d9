// What is to be translated: text in a box, or a file. The format and the name follow the text.
import { fill, h, icon } from "../core/dom.js";
import { count, t } from "../core/i18n.js";
import { select } from "../ui/controls.js";
import { detectFormat, FORMATS, mayBe } from "./formats.js";

export class Source {
  box = h("textarea", {
    "dir": "auto",
    "data-entry": true,
    "aria-label": t("Source text"),
    "placeholder": t("Type or paste text, or drop a file here"),
  });
  card = h(".document", { tabindex: -1 });
  size = h("small.size");
  #file = null;
  #opened = null;

  constructor(onChange) {
    const choices = Object.entries(FORMATS).map(([format, { label }]) => [format, label]);
    this.choice = select(t("Format"), [["", ""], ...choices], "", onChange);
    let replacesAll = false;
    this.box.addEventListener("beforeinput", () => {
      const { value, selectionStart, selectionEnd } = this.box;
      replacesAll = value.slice(selectionStart, selectionEnd).trim() === value.trim();
    });
    this.box.addEventListener("input", () => {
      const { value } = this.box;
      if (replacesAll || !value) this.#opened = null;
      if (replacesAll && value.length > 1 && !mayBe(this.choice.value, value)) {
        this.choice.value = "";
      }
      onChange();
    });
  }

  get value() {
    const held = this.#file ? { file: this.#file } : { text: this.box.value };
    return { ...held, opened: this.#opened, choice: this.choice.value };
  }

  set value({ text = "", file = null, opened = null, choice = "" }) {
    [this.box.value, this.#file, this.#opened, this.choice.value] = [text, file, opened, choice];
    this.box.setSelectionRange(0, 0);
  }

  get isEmpty() {
    return !this.#file && !this.box.value.trim();
  }

  /** The request's fields that describe it. */
  get fields() {
    if (this.#file) return { name: this.#opened.name };
    const format = this.choice.value || this.#ownFormat;
    return { format, ...(this.#keepsName && { name: this.#opened.name }) };
  }

  focus() {
    (this.#file ? this.card : this.box).focus();
  }

  draw() {
    const [file, { length }] = [this.#file, this.box.value];
    this.box.hidden = this.choice.hidden = Boolean(file);
    this.card.hidden = !file;
    fill(this.card, file && [icon("file-up"), h("strong", this.#opened.name)]);
    const found = t("Detected: {format}", { format: FORMATS[this.#ownFormat].label });
    fill(this.choice.options[0], length ? found : t("Detect format"));
    fill(
      this.size,
      file && t("{n} kB", { n: Math.ceil(file.size / 1000) }),
      this.#keepsName && !file && `${this.#opened.name} · `,
      length > 0 && count(length, "{n} character", "{n} characters"),
    );
  }

  get #keepsName() {
    return this.#opened && mayBe(this.#opened.format, this.box.value);
  }

  get #ownFormat() {
    return (this.#keepsName && this.#opened.format) || detectFormat(this.box.value);
  }
}
