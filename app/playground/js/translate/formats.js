// The formats that can be translated, and which of them a text is in.
import { t } from "../core/i18n.js";

export const FORMATS = {
  text: { label: t("Plain text"), suffixes: ["txt", "text"] },
  markdown: { label: "Markdown", suffixes: ["md", "markdown", "mdx"] },
  html: { label: "HTML", suffixes: ["html", "htm", "xhtml"] },
  srt: { label: t("Subtitles (SRT)"), suffixes: ["srt"] },
  vtt: { label: t("Subtitles (WebVTT)"), suffixes: ["vtt"] },
  json: { label: "JSON", suffixes: ["json", "arb"] },
  yaml: { label: "YAML", suffixes: ["yml", "yaml"] },
  po: { label: "gettext PO", suffixes: ["po", "pot"] },
  xliff: { label: "XLIFF", suffixes: ["xlf", "xliff"] },
};
export const DOCUMENTS = "docx docm dotx pptx pptm ppsx potx xlsx xlsm xltx pdf".split(" ");
export const SUFFIXES = [...DOCUMENTS, ...Object.values(FORMATS).flatMap((each) => each.suffixes)];

const SAMPLE = 20_000;
// A text of one of these formats always has this, even while it is being edited.
const SIGNS = {
  vtt: /^\s*WEBVTT/,
  srt: /^[ \t]*\d+:\d\d:\d\d[,.]\d+ *--> *\d/m,
  json: /^\s*(?:\{\s*"|\[\s*["[{])/,
  xliff: /<(?:\w+:)?xliff[\s>]/,
  po: /^msgid\s+"/m,
};
const HTML = /^\s*<(?:!doctype|!--|\?xml|[a-z][a-z\d]*[\s/>])/i;
const MARKDOWN = [
  /^#{1,6} \S/m,
  /^(?:```|~~~)/m,
  /\[[^[\]\n]+\]\([^()\n]+\)/,
  /^\[[^\]\n]+\]: \S+$/m,
  /\*\*[^\s*][^*\n]*\*\*/,
  /^\|? *:?-{3,}:? *\|/m,
];

export const formatOfSuffix = (suffix) =>
  Object.keys(FORMATS).find((format) => FORMATS[format].suffixes.includes(suffix));

export const mayBe = (format, text) => SIGNS[format]?.test(text.slice(0, SAMPLE)) ?? true;

/** YAML is never guessed: a letter's "To: Ann" would pass for it. */
export function detectFormat(text) {
  const sample = text.slice(0, SAMPLE);
  // What is quoted in a fenced block says nothing of the text around it.
  const [opening] = sample.split(/^(?:```|~~~)/m, 1);
  const signed = Object.keys(SIGNS).find((format) => SIGNS[format].test(opening));
  if (signed && (signed !== "json" || /[\]}]$/.test(text.trimEnd()))) return signed;
  const isMarkdown = MARKDOWN.some((pattern) => pattern.test(sample));
  if (HTML.test(sample) && (!isMarkdown || /<(?:html|body)\b/i.test(sample))) return "html";
  return isMarkdown ? "markdown" : "text";
}
