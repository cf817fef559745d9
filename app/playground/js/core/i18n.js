// Wording is written in English where it is used; zh.js maps each phrase to Chinese.
import { preferences } from "./storage.js";
import chinese from "./zh.js";

const preferred = navigator.language.toLowerCase().startsWith("zh") ? "zh" : "en";
export let language = preferences.get("language", preferred);
export const locale = () => (language === "zh" ? "zh-CN" : "en");

/** Text that follows the page's language: `h` rewrites it in place when that changes. */
export class Phrase {
  constructor(write) {
    this.toString = write;
  }
}

export function t(english, values = {}) {
  return new Phrase(() => {
    const template = language === "zh" ? (chinese[english] ?? english) : english;
    return template.replace(/\{(\w+)\}/g, (_, name) => values[name].toLocaleString(locale()));
  });
}

export const count = (n, one, many) => t(n === 1 ? one : many, { n });

export const when = (time) =>
  new Phrase(() =>
    new Date(time).toLocaleString(locale(), { dateStyle: "medium", timeStyle: "short" }),
  );

export function setLanguage(code) {
  language = code;
  preferences.set("language", code);
  dispatchEvent(new Event("pagelanguage"));
}
