// The service's errors and warnings in the page's language, by their codes and parameters.
import { rewritePhrases } from "./dom.js";
import { Phrase, language, when } from "./i18n.js";

const known = new Map();
let chinese = {};
let loading;

/** Takes `notices` out of a reply, and keeps them for `said`. */
export function noted(reply) {
  for (const notice of reply?.notices ?? []) known.set(notice.text, notice);
  delete reply?.notices;
  load();
  return reply;
}

export const noticeOf = (text) => known.get(text);

/** A text that the service sent. One without a code, such as a database's own, stays as it is. */
export const said = (text) =>
  known.has(text) ? new Phrase(() => inLocalTime(known.get(text))) : text;

/** Whether `prose` says a text of the service, in either language and with any markup. */
export function quotes(prose, text) {
  const wordsOf = (words) => words.replace(/[^\p{L}\p{N}]/gu, "");
  const writings = [text, written(known.get(text) ?? text, "", "zh")];
  return writings.some((writing) => wordsOf(prose).includes(wordsOf(writing)));
}

/** For Chinese prose: resolves once `quotes` knows the Chinese of each notice. */
export const withChinese = (prose) => (/\p{sc=Han}/u.test(prose) ? fetchChinese() : null);

/** The service says when a budget resets in its own time zone. */
function inLocalTime(notice) {
  const resets = notice.params?.resets;
  return resets ? written(notice).replace(resets, `${when(resets)}`) : written(notice);
}

function written(value, format = "", into = language) {
  if (Array.isArray(value)) return value.map((item) => written(item, "", into)).join(format || "、");
  if (typeof value === "number") return format ? value.toLocaleString("en") : String(value);
  if (typeof value === "string") return value;
  const template = into === "zh" && chinese[value.code];
  if (!template) return value.text;
  return template.replace(/\{\{|\}\}|\{(\w+)(?::([^}]*))?\}/g, (brace, name, format) =>
    name ? written(value.params[name] ?? "", format, into) : brace[0],
  );
}

// Fetched at the start, since an error may come when the service can no longer be reached.
function load() {
  if (language === "zh") fetchChinese();
}

function fetchChinese() {
  loading ??= fetch(new URL("../../notices/zh.json", import.meta.url))
    .then((response) => (response.ok ? response.json() : Promise.reject()))
    .then((texts) => {
      chinese = texts;
      rewritePhrases();
    })
    .catch(() => (loading = null));
  return loading;
}

addEventListener("pagelanguage", load);
load();
