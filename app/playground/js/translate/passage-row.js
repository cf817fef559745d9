// One passage: edit it, accept it, or ask for it again. `typed` holds an edit until it is saved.
import { fill, h, icon, isComposing } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { said } from "../core/notices.js";
import { button } from "../ui/controls.js";
import { errorNotice } from "../ui/notices.js";

const MARKER = /(⟦\/?\d+⟧)/;
const TAGS = {
  waiting: ["span.tag.caution", t("Not translated yet")],
  failed: ["span.tag.wrong", t("Not translated")],
  doubted: ["span.tag.caution", t("To check")],
  edited: ["span.tag", t("Reviewed")],
  remembered: ["small", t("From memory")],
};

export class PassageRow {
  #state = h("span.marks", { role: "status" });
  #reason = h("p.reason");
  #fault = h(".slot");
  #accept = button("check", t("Accept"), () => this.#keep(this.passage.translation));
  #useSource = button("copy", t("Use the source"), () => this.#keep(this.passage.source));
  #again = button(null, "", (event) => event.detail < 2 && this.#askAgain());
  #asking = null;
  #saving = null;
  #drawn = "";

  constructor(result, passage, onChange) {
    Object.assign(this, { result, passage, onChange });
    const { where, hint, source, markers } = passage;
    this.box = h("textarea", {
      "dir": "auto",
      "lang": result.fields.language,
      "rows": Math.min(Math.ceil(source.length / 50), 12),
      "aria-label": t("Passage at {where}", { where: said(where) }),
      "oninput": () => this.#onInput(),
      "onblur": () => this.commit(),
      "onkeydown": (event) => this.#onKey(event),
    });
    const pieces = source.split(MARKER).map((each, at) => (at % 2 ? h("span.marker", each) : each));
    const legend = Object.entries(markers)
      .filter(([, markup]) => markup)
      .map(([marker, markup]) => h("span", `${marker} `, h("code", markup)));
    this.element = h(
      "li",
      h(".row", h("small", said(where)), this.#state, this.#accept, this.#useSource, this.#again),
      h(
        ".original",
        h("p", { dir: "auto" }, pieces),
        (hint || legend.length > 0) && h("small.legend", hint && h("span", hint), legend),
      ),
      h("div", this.box, this.#reason, this.#fault),
    );
  }

  draw(isRunning) {
    const { status, translation, reason, typed } = this.passage;
    if (this.box.value !== (typed ?? translation)) this.box.value = typed ?? translation;
    const isBusy = Boolean(this.#saving || this.#asking);
    const looks = JSON.stringify([status, reason, !translation, isRunning, isBusy, !this.#asking]);
    if (looks === this.#drawn) return;
    this.#drawn = looks;
    const tag = TAGS[translation && reason ? "doubted" : status];
    fill(this.#state, isBusy ? h("span.spinner") : tag && h(...tag));
    fill(this.#reason, said(reason));
    const [symbol, label] = this.#asking
      ? ["square", t("Stop")]
      : ["refresh-cw", t("Translate again")];
    fill(this.#again, icon(symbol), h("span", label));
    this.box.readOnly = isRunning || Boolean(this.#asking);
    this.#again.hidden = isRunning;
    this.#accept.hidden = isRunning || !(translation && reason);
    this.#useSource.hidden = isRunning || Boolean(translation);
  }

  /** Saves what was typed, if anything. */
  async commit() {
    while (this.#saving) await this.#saving;
    const { id, typed } = this.passage;
    if (typed === undefined) return;
    this.#saving = this.#revise({ edits: { [id]: typed } }).then((isSaved) => {
      if (isSaved && this.passage.typed === typed) delete this.passage.typed;
      this.#saving = null;
      this.onChange();
    });
    this.draw(false);
    await this.#saving;
  }

  #onInput() {
    if (this.box.value === this.passage.translation && !this.#saving) this.#discard();
    else this.passage.typed = this.box.value;
    this.onChange();
  }

  #onKey(event) {
    if (isComposing(event)) return;
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      // Elsewhere in the view these keys translate everything.
      event.stopPropagation();
      event.preventDefault();
      this.commit();
    } else if (event.key === "Escape") {
      this.#discard();
      this.onChange();
    }
  }

  #discard() {
    delete this.passage.typed;
    fill(this.#fault);
  }

  #keep(text) {
    this.passage.typed ??= text;
    this.box.focus();
    this.commit();
  }

  async #askAgain() {
    if (this.#asking) return this.#asking.abort();
    this.#asking = new AbortController();
    this.draw(false);
    if (await this.#revise({ again: [this.passage.id] }, this.#asking.signal)) this.#discard();
    this.#asking = null;
    this.onChange();
    dispatchEvent(new Event("runend"));
  }

  async #revise(change, signal) {
    try {
      await this.result.revise(change, signal);
      fill(this.#fault);
      return true;
    } catch (error) {
      if (!signal?.aborted) fill(this.#fault, errorNotice(error));
      return false;
    }
  }
}
