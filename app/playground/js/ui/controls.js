// Buttons, selects and dialogs that every view shares.
import { fill, h, icon, set } from "../core/dom.js";
import { copy } from "../core/files.js";
import { t } from "../core/i18n.js";
import { hashOf } from "../core/route.js";

const SEARCH_PAUSE_MS = 200;

export function button(iconName, label, onclick, kind = "quiet") {
  const parts = [iconName && icon(iconName), h("span", label)];
  return h(`button.button.${kind}`, { type: "button", onclick }, parts);
}

export function iconButton(iconName, label, onclick) {
  const attributes = { "type": "button", "title": label, "aria-label": label, onclick };
  return h("button.button.quiet.square", attributes, icon(iconName));
}

export function copyButton(readText, kind = "quiet") {
  const show = (iconName, label) => fill(element, icon(iconName), h("span", label));
  const onclick = async () => {
    await copy(readText());
    show("check", t("Copied"));
    setTimeout(() => show("copy", t("Copy")), 1500);
  };
  const element = button("copy", t("Copy"), onclick, kind);
  return element;
}

/** `choices` lists [value, label] pairs; the first is chosen unless `value` is among them. */
export function select(label, choices, value, onchange = () => {}) {
  const options = choices.map(([choice, text]) =>
    h("option", { value: choice, selected: choice === value }, text),
  );
  const element = h("select", { "aria-label": label, "title": label }, options);
  element.addEventListener("change", () => onchange(element.value));
  return element;
}

export function segments(label, choices, value, onchange) {
  const buttons = choices.map(([choice, text]) => {
    const onclick = () => {
      for (const other of buttons) other.setAttribute("aria-pressed", other === element);
      onchange(choice);
    };
    const pressed = String(choice === value);
    const element = h("button", { "type": "button", "aria-pressed": pressed, onclick }, text);
    return element;
  });
  return h(".segments", { "role": "group", "aria-label": label }, buttons);
}

/** Links to the parts of a view. `labels` is keyed by what follows the view in the address. */
export function sections(view, labels) {
  const links = Object.entries(labels).map(([part, label]) => [
    part,
    h("a", { href: hashOf(view, part) }, label),
  ]);
  const show = (shown) =>
    links.forEach(([part, link]) => set(link, "aria-current", part === shown && "true"));
  return { element: h(".segments", [...new Map(links).values()]), show };
}

/** `onSearch` waits for a pause in typing, and for an input method to finish. */
export function searchBox(label, onSearch) {
  const attributes = {
    "type": "search",
    "maxlength": 200,
    "placeholder": label,
    "aria-label": label,
  };
  const input = h("input", attributes);
  let timer;
  const search = (event) => {
    clearTimeout(timer);
    if (!event.isComposing) timer = setTimeout(() => onSearch(input.value.trim()), SEARCH_PAUSE_MS);
  };
  input.addEventListener("input", search);
  input.addEventListener("compositionend", search);
  return h(".search", icon("search"), input);
}

export const spinner = (text) => h(".progress", h("span.spinner"), text);

export const field = (label, control, hint) =>
  h("label.field", h("span", label), control, hint && h("small", hint));

export function openDialog(title, ...content) {
  const close = iconButton("x", t("Close"), () => dialog.close());
  const dialog = h(
    "dialog",
    { "aria-label": title, "onclose": () => dialog.remove() },
    h("header", h("h2", title), close),
    content,
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
