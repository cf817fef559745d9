// What a translation request holds besides its text. The choices are remembered.
import { fill, h } from "../core/dom.js";
import { count, language, t } from "../core/i18n.js";
import { preferences } from "../core/storage.js";
import { button, field, select } from "../ui/controls.js";
import { parseGlossary } from "./glossary.js";
import { guessLanguage, LANGUAGES } from "./languages.js";

const FORMATS = {
  text: t("Plain text"),
  markdown: "Markdown",
  html: "HTML",
  srt: t("Subtitles (SRT)"),
  json: "JSON",
};
const FORMALITIES = { default: t("Any formality"), formal: t("Formal"), informal: t("Informal") };

export class TranslationOptions {
  #fault = h("p.fault", { role: "alert" });

  constructor() {
    const remembered = (name, label, choices, fallback) =>
      select(label, choices, preferences.get(name, fallback), (value) =>
        preferences.set(name, value),
      );
    const sources = [["", t("Detect language")], ...LANGUAGES];
    this.source = remembered("source", t("Source language"), sources, "");
    this.target = remembered(
      "target",
      t("Target language"),
      LANGUAGES,
      language === "zh" ? "en" : "zh-Hans",
    );
    this.format = select(t("Format"), Object.entries(FORMATS));
    this.formality = remembered("formality", t("Formality"), Object.entries(FORMALITIES));

    this.glossary = h("textarea", { rows: 4, placeholder: "invoice = 发票\nAskServe = AskServe" });
    this.glossary.value = preferences.get("glossary", "");
    this.glossary.addEventListener("input", () => this.#countTerms());
    this.context = h("textarea", {
      rows: 4,
      placeholder: t("For example: labels in a banking app"),
    });
    this.panel = h(
      ".card.guidance",
      h(
        "div",
        field(
          t("Glossary"),
          this.glossary,
          t("One pair a line: term = translation. Two spreadsheet columns paste as they are."),
        ),
        this.#fault,
      ),
      field(t("Context"), this.context, t("Background for the model. It is not translated.")),
    );
    this.badge = h("span.tag");
    this.toggle = button(
      "book-a",
      t("Glossary and context"),
      () => this.#showPanel(this.panel.hidden),
      "plain",
    );
    this.toggle.append(this.badge);
    this.#showPanel(false);
    this.#countTerms();
  }

  /** The fields that differ from the defaults, or null after pointing at a fault in the glossary. */
  read() {
    const { terms, badLine } = parseGlossary(this.glossary.value);
    if (badLine) {
      fill(
        this.#fault,
        t("Line {n} of the glossary needs one new term and its translation.", { n: badLine }),
      );
      this.#showPanel(true);
      this.glossary.focus();
      return null;
    }
    const fields = {
      language: this.target.value,
      source_language: this.source.value,
      format: this.format.value !== "text" && this.format.value,
      formality: this.formality.value !== "default" && this.formality.value,
      glossary: Object.keys(terms).length && terms,
      context: this.context.value.trim(),
    };
    return Object.fromEntries(Object.entries(fields).filter(([, value]) => value));
  }

  swap(sourceText) {
    const { source, target } = this;
    let other = source.value || guessLanguage(sourceText);
    if (other === target.value) other = other === "en" ? "zh-Hans" : "en";
    [source.value, target.value] = [target.value, other];
    preferences.set("source", source.value);
    preferences.set("target", target.value);
  }

  #showPanel(shown) {
    this.panel.hidden = !shown;
    this.toggle.setAttribute("aria-expanded", shown);
  }

  #countTerms() {
    const total = Object.keys(parseGlossary(this.glossary.value).terms).length;
    preferences.set("glossary", this.glossary.value);
    fill(this.badge, total > 0 && count(total, "{n} term", "{n} terms"));
    fill(this.#fault);
  }
}
