// The dialogs for glossaries that the service keeps by name.
import { get, remove, request, ServiceError } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, t } from "../core/i18n.js";
import { button, field, iconButton, openDialog } from "../ui/controls.js";
import { confirmRemoval, openForm, reporting } from "../ui/forms.js";
import { PagedList } from "../ui/paged-list.js";
import { languageName, serviceCode } from "./languages.js";

const pathOf = (name) => `glossaries/${encodeURIComponent(name)}`;
const folded = (name) => name.normalize("NFKC").toLowerCase();
const listed = async () => (await get("glossaries")).glossaries;

export function chooseSaved(language, use) {
  const draw = ({ name, size }) => {
    const open = reporting(async () => {
      use(name, (await get(pathOf(name))).terms);
      dialog.close();
    });
    const confirm = () =>
      confirmRemoval({
        title: t("Delete {name}?", { name }),
        text: t("Its terms cannot be brought back."),
        action: t("Delete"),
        submit: () => remove(pathOf(name)),
        onDone: () => list.remove(item),
      });
    const item = h(
      "li.row",
      button(null, name, open, "plain"),
      h("small.spacer", count(size, "{n} term", "{n} terms")),
      iconButton("trash", t("Delete {name}?", { name }), confirm),
    );
    return item;
  };
  const list = new PagedList({
    read: async () => [(await listed()).filter(({ code }) => code === serviceCode(language)), ""],
    draw,
    whenEmpty: () => t("You have saved none for this language."),
  });
  const title = t("Saved for {language}", { language: languageName(language) });
  const dialog = openDialog(title, h(".saved-glossaries", list.element));
  dialog.classList.add("narrow");
  list.load();
}

export function saveAs(current, language, readTerms, onSaved) {
  const input = h("input", {
    required: true,
    maxlength: 100,
    pattern: "[^\\/\\\\]*[^\\s.\\/\\\\][^\\/\\\\]*",
  });
  input.value = current;
  const submit = async () => {
    const name = input.value.trim();
    const taken = (await listed()).find((each) => folded(each.name) === folded(name));
    if (taken && taken.code !== serviceCode(language)) {
      throw new ServiceError(422, "", String(t("That name is in use for another language.")));
    }
    await request("PUT", pathOf(name), { language, terms: await readTerms() });
    onSaved(name);
  };
  const hint = t("No slashes. It replaces your glossary of the same name.");
  const form = { title: t("Save by name"), action: t("Save"), submit };
  openForm(form, field(t("Name"), input, hint)).classList.add("narrow");
}
