// What a translation request holds besides its text. The choices are remembered.
import { get, remove } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, language, t } from "../core/i18n.js";
import { keepPersonal } from "../core/kept.js";
import { preferences } from "../core/storage.js";
import { button, field, select } from "../ui/controls.js";
import { confirmRemoval, reporting } from "../ui/forms.js";
import { Glossary } from "./glossary.js";
import { guessLanguage, LANGUAGES } from "./languages.js";

const FORMALITIES = { default: t("Any formality"), formal: t("Formal"), informal: t("Informal") };

export class TranslationOptions {
  constructor(onChange) {
    const changed = () => {
      this.#remember();
      onChange();
    };
    const remembered = (name, label, choices, fallback) =>
      select(label, choices, preferences.get(name, fallback), changed);
    const sources = [["", t("Detect language")], ...LANGUAGES];
    const usual = language === "zh" ? "en" : "zh-Hans";
    this.source = remembered("source", t("Source language"), sources, "");
    this.target = remembered("target", t("Target language"), LANGUAGES, usual);
    this.formality = remembered("formality", t("Formality"), Object.entries(FORMALITIES));
    this.glossary = new Glossary(this.target.value, changed);
    this.context = h("textarea", {
      rows: 4,
      maxlength: 4000,
      placeholder: t("For example: labels in a banking app"),
      oninput: changed,
    });
    this.context.value = preferences.get("context", "");
    const checked = preferences.get("memory", true);
    this.memory = h("input", { type: "checkbox", checked, onchange: changed });

    this.panel = h(
      ".card.guidance",
      this.glossary.element,
      h(
        ".terms",
        field(t("Context"), this.context, t("Background for the model. It is not translated.")),
        h(
          ".row",
          h("label.row.spacer", this.memory, t("Use the translation memory")),
          button("trash", t("Clear the memory"), reporting(confirmForgetting)),
        ),
        h("small", t("The service keeps your finished passages, so that none is paid for twice.")),
      ),
    );
    const toggle = () => this.#showPanel(this.panel.hidden);
    this.toggle = button("book-a", t("Glossary and context"), toggle, "plain");
    this.toggle.append(this.glossary.badge);
    this.#showPanel(false);
  }

  get choices() {
    const { source, target, formality, context } = this;
    return [source.value, target.value, formality.value, context.value.trim()];
  }

  set choices(values) {
    [this.source.value, this.target.value, this.formality.value, this.context.value] = values;
    this.#remember();
  }

  /** The fields that differ from the defaults. A glossary with a fault is brought into view. */
  async read(signal) {
    const [source_language, language, formality, context] = this.choices;
    const memory = this.memory.checked;
    const { terms, skipped } = await this.glossary.read(signal).catch((error) => {
      if (error.status) this.#showPanel(true);
      throw error;
    });
    if (skipped.length) this.#showPanel(true);
    return {
      language,
      ...(source_language && { source_language }),
      ...(formality !== "default" && { formality }),
      ...(Object.keys(terms).length > 0 && { glossary: terms }),
      ...(context && { context }),
      ...(!memory && { memory }),
    };
  }

  swap(sourceText) {
    const { source, target } = this;
    let other = source.value || guessLanguage(sourceText);
    if (other === target.value) other = other === "en" ? "zh-Hans" : "en";
    [source.value, target.value] = [target.value, other];
    this.#remember();
  }

  #remember() {
    for (const name of ["source", "target", "formality"]) preferences.set(name, this[name].value);
    preferences.set("memory", this.memory.checked);
    keepPersonal("context", this.context.value);
    this.glossary.showFor(this.target.value);
  }

  #showPanel(shown) {
    this.panel.hidden = !shown;
    this.toggle.setAttribute("aria-expanded", shown);
  }
}

async function confirmForgetting() {
  const { passages } = await get("translation-memory");
  confirmRemoval({
    title: t("Clear the memory"),
    text: count(
      passages,
      "{n} passage will be forgotten, with your edits of it.",
      "{n} passages will be forgotten, with your edits of them.",
    ),
    action: t("Forget"),
    submit: () => remove("translation-memory"),
  });
}
