// Records that the service hands over a page at a time.
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { button, spinner } from "./controls.js";
import { errorNotice } from "./notices.js";

export class PagedList {
  items = h("ul");
  #end = h(".list-end");
  #loads = 0;

  /** `read(cursor)` gives [records, next], `draw(record)` an `li`, and `whenEmpty()` a text. */
  constructor({ read, draw, whenEmpty }) {
    Object.assign(this, { read, draw, whenEmpty });
    this.element = h(".paged", { tabindex: -1 }, this.items, this.#end);
  }

  /** With no `cursor`, the first page takes the place of what is shown. */
  async load(cursor = "") {
    const load = ++this.#loads;
    const hadFocus = this.#end.contains(document.activeElement);
    if (cursor || !this.items.childElementCount) fill(this.#end, spinner(t("Loading…")));
    try {
      let [records, next] = await this.read(cursor);
      // A page of a search may be empty and still have a next.
      while (!records.length && next && load === this.#loads)
        [records, next] = await this.read(next);
      if (load !== this.#loads) return;
      const drawn = records.map(this.draw);
      if (cursor) this.items.append(...drawn);
      else this.#replace(drawn);
      fill(this.#end, next && button(null, t("Show more"), () => this.load(next)));
      this.#sayIfEmpty();
      if (hadFocus) (drawn[0]?.querySelector("a, button") ?? this.element).focus();
    } catch (error) {
      if (load !== this.#loads) return;
      fill(
        this.#end,
        errorNotice(error, () => this.load(cursor)),
      );
      if (hadFocus) this.element.focus();
    }
  }

  remove(item) {
    const neighbour = item.nextElementSibling ?? item.previousElementSibling;
    item.remove();
    (neighbour?.querySelector("a, button") ?? this.element).focus({ preventScroll: true });
    this.#sayIfEmpty();
  }

  // A list may be read again while the reader is moving through it.
  #replace(drawn) {
    const focused = [...this.items.children].find((item) => item.contains(document.activeElement));
    fill(this.items, drawn);
    if (!focused) return;
    const href = focused.querySelector("a")?.href;
    const same = [...this.items.querySelectorAll("a")].find((link) => link.href === href);
    (same ?? this.element).focus({ preventScroll: true });
  }

  #sayIfEmpty() {
    if (this.items.childElementCount || this.#end.childElementCount) return;
    fill(this.#end, h("p.empty", this.whenEmpty()));
  }
}
