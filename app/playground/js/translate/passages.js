// Source and translation side by side, passage by passage, with what needs attention first.
import { fill, h } from "../core/dom.js";
import { count, t } from "../core/i18n.js";
import { button } from "../ui/controls.js";
import { PassageRow } from "./passage-row.js";

const PAGE = 100;

const isProblem = (passage) => passage.status === "failed";
const isNoted = (passage) => Boolean(passage.translation && passage.reason);
const rank = (passage) => (isProblem(passage) ? 0 : isNoted(passage) ? 1 : 2);

export class Passages {
  #list = h("ol");
  #more = button(null, t("Show more"), () => this.#showMore().box.focus());
  #counts = h("span.marks");
  #rows = [];
  #order = [];
  #result = null;
  #isOpen = false;
  #isRunning = false;

  /** `onChange` is called when a passage has changed, or what is typed for it. */
  constructor(onChange) {
    this.onChange = onChange;
    this.element = h(
      "section.card.passages",
      { "aria-label": t("Passages") },
      this.#list,
      this.#more,
    );
    this.toggle = button("eye", t("Side by side"), () => this.#toggle(), "plain");
    this.toggle.append(this.#counts);
  }

  /** Sorts the passages anew. They then keep their places while a person works on them. */
  arrange(result) {
    this.#result = result;
    this.#order = [...(result?.passages.values() ?? [])].sort((a, b) => rank(a) - rank(b));
    const [first] = this.#order;
    if (first && (result.source.file || rank(first) < 2)) this.#isOpen = true;
    this.#rows = [];
    fill(this.#list);
  }

  draw(isRunning) {
    this.#isRunning = isRunning;
    const isShown = this.#isOpen && this.#order.length > 0;
    const [problems, notes] = [isProblem, isNoted].map((test) => this.#order.filter(test).length);
    this.toggle.hidden = !this.#order.length;
    this.toggle.setAttribute("aria-expanded", isShown);
    this.element.hidden = !isShown;
    fill(
      this.#counts,
      problems > 0 && h("span.tag.wrong", count(problems, "{n} problem", "{n} problems")),
      notes > 0 && h("span.tag.caution", t("{n} to check", { n: notes })),
    );
    if (isShown && !this.#rows.length) this.#showMore();
    for (const row of this.#rows) row.draw(isRunning);
  }

  /** Sends what was typed and is not saved. Resolves to false after pointing at a refused edit. */
  async settle() {
    const unsaved = () => this.#order.findLastIndex((passage) => passage.typed !== undefined);
    while (this.#rows.length <= unsaved()) this.#showMore();
    await Promise.all(this.#rows.map((row) => row.commit()));
    await this.#result?.settled;
    if (unsaved() < 0) return true;
    this.#isOpen = true;
    this.draw(this.#isRunning);
    this.#rows[unsaved()]?.box.focus();
    return false;
  }

  #toggle() {
    this.#isOpen = !this.#isOpen;
    this.draw(this.#isRunning);
    if (this.#isOpen) this.element.firstChild.firstChild.scrollIntoView({ block: "nearest" });
  }

  /** Returns the first new row. */
  #showMore() {
    const next = this.#order.slice(this.#rows.length, this.#rows.length + PAGE);
    const rows = next.map((passage) => new PassageRow(this.#result, passage, this.onChange));
    for (const row of rows) row.draw(this.#isRunning);
    this.#rows.push(...rows);
    this.#list.append(...rows.map((row) => row.element));
    this.#more.hidden = this.#rows.length === this.#order.length;
    return rows[0];
  }
}
