// The question box, with the button that sends or stops.
import { fill, h, icon, isComposing, set } from "../core/dom.js";
import { t } from "../core/i18n.js";

export class Composer {
  #isBusy = null;

  constructor({ placeholder, options, onSend, onStop, onInput }) {
    const label = t("Your question");
    this.input = h("textarea", { "rows": 1, placeholder, "aria-label": label, "data-entry": true });
    const send = () => this.text && !this.#isBusy && onSend();
    // The second click of a double click would undo the first.
    const onclick = (event) => event.detail < 2 && (this.#isBusy ? onStop() : send());
    this.button = h("button.button.primary.square", { type: "button", onclick });
    this.element = h(".composer", this.input, h(".row", options, h("span.spacer"), this.button));
    this.input.addEventListener("input", () => {
      this.fit();
      onInput();
    });
    this.input.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return;
      event.preventDefault();
      send();
    });
  }

  get text() {
    return this.input.value.trim();
  }

  set text(text) {
    this.input.value = text;
    this.fit();
  }

  set isBusy(isBusy) {
    if (isBusy === this.#isBusy) return;
    this.#isBusy = isBusy;
    const label = isBusy ? t("Stop") : t("Send");
    set(this.button, "aria-label", label);
    set(this.button, "title", label);
    fill(this.button, icon(isBusy ? "square" : "arrow-up"));
    this.element.classList.toggle("busy", isBusy);
  }

  /** On a touch screen the focus would open a keyboard, so it goes to the button. */
  focus() {
    (matchMedia("(pointer: fine)").matches ? this.input : this.button).focus();
  }

  fit() {
    const { input } = this;
    input.style.height = "auto";
    if (input.scrollHeight) input.style.height = `${input.scrollHeight}px`;
  }
}
