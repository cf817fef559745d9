// The glossary of the target language. The service reads it, and it is shown as it was read.
import { request } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count, t } from "../core/i18n.js";
import { keepPersonal } from "../core/kept.js";
import { said } from "../core/notices.js";
import { preferences } from "../core/storage.js";
import { button, field } from "../ui/controls.js";
import { errorNotice } from "../ui/notices.js";
import { encoded } from "./document.js";
import { chooseSaved, saveAs } from "./saved-glossaries.js";

const PAUSE_MS = 300;
const MOST_TERMS_SHOWN = 200;
const MOST_SKIPPED_SHOWN = 20;
const NOTHING = { terms: {}, headings: [], skipped: [] };

export class Glossary {
  box = h("textarea", { rows: 4, placeholder: "invoice = 发票\nAskServe = AskServe" });
  badge = h("span.marks");
  #shown = h(".reading");
  #undo = button("rotate-ccw", t("Bring back"), () => this.#replace(this.#replaced));
  #replaced = null;
  #last = { text: "", reading: NOTHING };
  #language;
  #name = "";
  #timer;

  constructor(language, onChange) {
    this.onChange = onChange;
    // The released page kept one text, whatever the language.
    const kept = preferences.get("glossary", {});
    if (typeof kept === "string") preferences.set("glossary", { [language]: { text: kept } });
    this.box.addEventListener("input", () => {
      this.#keep();
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#refresh(), PAUSE_MS);
    });
    const chooser = h("input", {
      type: "file",
      accept: ".csv,.tsv,.txt,.json,.xlsx,.xlsm,.xls,.ods",
      hidden: true,
      onchange: async () => {
        if (chooser.files.length) await this.#load(chooser.files[0]);
        chooser.value = "";
      },
    });
    const use = (name, terms) => this.#replace({ name, text: written(terms) });
    const hint = t("Each language has its own. Type term = translation, or paste two columns.");
    this.element = h(
      ".terms",
      field(t("Glossary"), this.box, hint),
      h(
        ".row",
        button("file-up", t("Load a file"), () => chooser.click()),
        button("book-a", t("Open saved"), () => chooseSaved(this.#language, use)),
        button("download", t("Save by name"), () => this.#save()),
        this.#undo,
        chooser,
      ),
      this.#shown,
    );
    this.showFor(language);
  }

  showFor(language) {
    if (language === this.#language) return;
    const { text = "", name = "" } = preferences.get("glossary", {})[language] ?? {};
    [this.#language, this.box.value, this.#name, this.#undo.hidden] = [language, text, name, true];
    fill(this.badge);
    this.#refresh();
  }

  /** Resolves to `terms`, `headings` and `skipped`. Throws if the service cannot read it. */
  async read(signal) {
    const text = this.box.value;
    if (text !== this.#last.text) {
      const reading = text.trim()
        ? await request("POST", "read-glossary", { text }, signal)
        : NOTHING;
      this.#last = { text, reading };
    }
    return this.#last.reading;
  }

  async #refresh() {
    const text = this.box.value;
    const outcome = await this.read().catch((error) => ({ ...NOTHING, error }));
    if (text === this.box.value) this.#draw(outcome, true);
  }

  async #load(file) {
    try {
      const source = { name: file.name, file: await encoded(file) };
      const reading = await request("POST", "read-glossary", source);
      if (Object.keys(reading.terms).length) {
        const text = written(reading.terms);
        this.#last = { text, reading };
        await this.#replace({ text, name: file.name.replace(/\.\w+$/, "") });
        // Its rows are numbered as in the file, not as in the box.
        this.#last = { text, reading: { ...reading, skipped: [] } };
      }
      this.#draw(reading, false);
    } catch (error) {
      fill(this.#shown, errorNotice(error));
    }
  }

  #replace({ text, name }) {
    // What was typed is gone, and reading it again would clear a file's skipped rows.
    clearTimeout(this.#timer);
    this.#replaced = { text: this.box.value, name: this.#name };
    this.#undo.hidden = !this.box.value.trim();
    [this.box.value, this.#name] = [text, name];
    this.#keep();
    return this.#refresh();
  }

  #save() {
    if (!this.box.value.trim()) return this.box.focus();
    saveAs(
      this.#name,
      this.#language,
      async () => (await this.read()).terms,
      (name) => {
        this.#name = name;
        this.#keep();
      },
    );
  }

  #keep() {
    const own = { text: this.box.value, name: this.#name };
    keepPersonal("glossary", { ...preferences.get("glossary", {}), [this.#language]: own });
    this.onChange();
  }

  #draw({ terms, headings, skipped, error }, isOfBox) {
    const pairs = Object.entries(terms);
    const leftOut =
      skipped.length > 0 && count(skipped.length, "{n} row left out", "{n} rows left out");
    fill(
      this.badge,
      pairs.length > 0 && h("span.tag", count(pairs.length, "{n} term", "{n} terms")),
      leftOut && h("span.tag.caution", leftOut),
    );
    const faults = skipped
      .slice(0, MOST_SKIPPED_SHOWN)
      .map(({ row, text, reason }) =>
        h(
          "li",
          h("span", t("Row {row} is left out: {text}.", { row, text }), " ", said(reason)),
          isOfBox && button(null, t("Go to it"), () => this.#select(row)),
        ),
      );
    const titles = headings.length ? headings : [t("Term"), t("Its translation")];
    const rows = pairs.slice(0, MOST_TERMS_SHOWN).map((pair) =>
      h(
        "tr",
        pair.map((each) => h("td", each)),
      ),
    );
    const table = h(
      "table",
      h(
        "thead",
        h(
          "tr",
          titles.map((each) => h("th", each)),
        ),
      ),
      h("tbody", rows),
    );
    fill(
      this.#shown,
      error && errorNotice(error, () => this.#refresh()),
      faults.length > 0 && h("ul.skipped", { "aria-live": "polite" }, faults),
      rows.length > 0 &&
        h(".as-read", { "tabindex": 0, "role": "group", "aria-label": t("As read") }, table),
      pairs.length > rows.length && h("small", t("The first {n} are shown.", { n: rows.length })),
    );
  }

  #select(row) {
    const lines = this.box.value.split("\n");
    const start = lines.slice(0, row - 1).reduce((sum, line) => sum + line.length + 1, 0);
    // A browser scrolls to the caret only as the box takes the focus.
    this.box.setSelectionRange(start, start);
    this.box.focus();
    this.box.setSelectionRange(start, start + (lines[row - 1] ?? "").length);
  }
}

/** With headings, so that a first term such as "source" is not taken for one. */
function written(terms) {
  const cell = (text) => (/["\t\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  const rows = [["Term", "Translation"], ...Object.entries(terms)];
  return rows.map((row) => row.map(cell).join("\t")).join("\n");
}
