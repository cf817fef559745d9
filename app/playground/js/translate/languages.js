// The languages on offer, named by the browser in the page's language.
import { locale, Phrase } from "../core/i18n.js";

const CODES =
  "zh-Hans zh-Hant en ja ko fr de es pt it ru ar hi th vi id ms tr nl pl uk sv cs el he fa";

export const languageName = (code) =>
  new Phrase(() => new Intl.DisplayNames(locale(), { type: "language" }).of(code));

export const LANGUAGES = CODES.split(" ").map((code) => [code, languageName(code)]);

/** As the service lists a saved glossary's language. */
export const serviceCode = (code) => ({ "zh-Hans": "zh", "zh-Hant": "zh-tw" })[code] ?? code;

/** For a swap when the source was left to the model: the likeliest language of `text`. */
export function guessLanguage(text) {
  const share = (script) =>
    (text.match(script)?.length ?? 0) / (text.match(/\p{L}/gu)?.length ?? 1);
  const scripts = {
    "ja": /[\p{sc=Hiragana}\p{sc=Katakana}]/gu,
    "ko": /\p{sc=Hangul}/gu,
    "zh-Hans": /\p{sc=Han}/gu,
    "ru": /\p{sc=Cyrillic}/gu,
    "ar": /\p{sc=Arabic}/gu,
    "th": /\p{sc=Thai}/gu,
  };
  return Object.keys(scripts).find((code) => share(scripts[code]) > 0.15) ?? "en";
}
