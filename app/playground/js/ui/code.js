// Highlighted source text.
import "../../vendor/dompurify/purify.min.js";
import bash from "../../vendor/highlight.js/bash.min.js";
import hljs from "../../vendor/highlight.js/core.min.js";
import json from "../../vendor/highlight.js/json.min.js";
import python from "../../vendor/highlight.js/python.min.js";
import sql from "../../vendor/highlight.js/sql.min.js";
import { h } from "../core/dom.js";

const LONGEST_HIGHLIGHTED = 20_000;
const SPANS_ONLY = { ALLOWED_TAGS: ["span"], ALLOWED_ATTR: ["class"], RETURN_DOM_FRAGMENT: true };

for (const [name, grammar] of Object.entries({ bash, json, python, sql })) {
  hljs.registerLanguage(name, grammar);
}

export function highlight(source, language) {
  if (!hljs.getLanguage(language) || source.length > LONGEST_HIGHLIGHTED) return new Text(source);
  return DOMPurify.sanitize(hljs.highlight(source, { language }).value, SPANS_ONLY);
}

export const codeBlock = (source, language) => h("pre.code", highlight(source, language));
