import { address } from "../core/api.js";
import { fill, h, icon } from "../core/dom.js";
import { language, setLanguage, t } from "../core/i18n.js";
import { preferences } from "../core/storage.js";
import { accountArea } from "./account.js";
import { iconButton } from "./controls.js";
import { modelBadge } from "./service-status.js";

export function createHeader(navigation) {
  const logo = h("img", { src: address("playground/icon.svg"), alt: "" });
  const reference = { href: address("docs"), target: "_blank", title: t("API reference") };
  return h(
    "header.top",
    h("h1.brand", logo, "AskServe"),
    navigation,
    h(
      ".row.preferences",
      modelBadge,
      h("a.button.quiet.reference", reference, "API"),
      languageButton(),
      themeButton(),
      accountArea,
    ),
  );
}

function languageButton() {
  const onclick = () => setLanguage(language === "zh" ? "en" : "zh");
  // Each language's button names the other language.
  return h("button.button.quiet", { type: "button", onclick }, t("中文"));
}

function themeButton() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  let chosen = preferences.get("theme");
  const theme = () => chosen ?? (system.matches ? "dark" : "light");
  const apply = () => {
    document.documentElement.dataset.theme = theme();
    fill(element, icon(theme() === "dark" ? "sun" : "moon"));
    dispatchEvent(new Event("themechange"));
  };
  const element = iconButton("moon", t("Switch light and dark"), () => {
    chosen = theme() === "dark" ? "light" : "dark";
    preferences.set("theme", chosen);
    apply();
  });
  system.addEventListener("change", apply);
  apply();
  return element;
}
