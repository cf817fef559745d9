// A panel beside a view, which is a drawer on a narrow screen.
import { h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { button, iconButton } from "./controls.js";

export class Sidebar {
  #close = iconButton("x", t("Close"), () => this.close());
  #opener = null;

  constructor(label, top, ...content) {
    this.panel = h("aside.sidebar", { "aria-label": label }, h(".row", top, this.#close), content);
    this.backdrop = h(".backdrop", { onclick: () => this.close() });
    this.panel.addEventListener("keydown", (event) => {
      if (event.key !== "Escape" || !this.#opener) return;
      event.preventDefault();
      this.close();
    });
    this.panel.addEventListener("click", (event) => event.target.closest("a") && this.close());
  }

  opener(iconName, label, onOpen) {
    const open = () => {
      onOpen?.();
      this.#opener = element;
      this.panel.classList.add("open");
      this.#close.focus();
    };
    const element = button(iconName, label, open, "quiet.compact.opens-drawer");
    return element;
  }

  close() {
    this.panel.classList.remove("open");
    this.#opener?.focus();
    this.#opener = null;
  }
}
