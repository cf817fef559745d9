// A model's Markdown is untrusted: its HTML stays text, and its images become links.
// Where a mark may be either Markdown or part of a value, it is kept: dropping it bends numbers.
import "../../vendor/dompurify/purify.min.js";
import { Marked } from "../../vendor/marked/marked.esm.js";
import { codeBlock } from "./code.js";
import { formulaView, mathsExtensions } from "./maths.js";
import { replaceTags, tagged, untagged, untaggedAddress } from "./spans.js";

const ALLOWED = {
  ALLOWED_TAGS: [
    ...["p", "br", "hr", "a", "strong", "em", "del", "code", "pre", "blockquote"],
    ...["h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li"],
    ...["table", "thead", "tbody", "tr", "th", "td"],
  ],
  ALLOWED_ATTR: ["href", "align", "start", "value", "class"],
  ADD_URI_SAFE_ATTR: ["align", "start", "value"],
  ALLOWED_URI_REGEXP: /^(https?|mailto):/i,
  RETURN_DOM_FRAGMENT: true,
};

// CommonMark leaves `**价格：**100` unbolded, as no space follows the closing mark.
const boldBesideChinese = {
  name: "boldBesideChinese",
  level: "inline",
  tokenizer(source) {
    const [raw, text] = source.match(/^\*\*([^\s*][^*\n]*\p{P})(?<!\*)\*\*(?!\*)/u) ?? [];
    if (raw) return { type: "strong", raw, text, tokens: this.lexer.inlineTokens(text) };
  },
};

// `x**2` and `单价*数量` start no emphasis, though `共**3**件` does. Nor does `__init__`.
const marksWithinValues = {
  name: "marksWithinValues",
  level: "inline",
  tokenizer(source, tokens) {
    const [stars] = source.match(/^\*+(?=[\p{L}\d_(-])/u) ?? [];
    const operand = stars === "*" ? /[\p{L}\d_)）%]$/u : /[A-Za-z\d)]$/;
    const isChineseBold = stars === "**" && /^\*\*\p{Script=Han}/u.test(source);
    const follows = !isChineseBold && operand.test(tokens.at(-1)?.raw.slice(-2) ?? "");
    const raw = stars ? follows && stars : source.match(/^__[a-z]\w*__/)?.[0];
    if (raw) return { type: "text", raw, text: raw };
  },
};

// Nor do those of `3**2`, `COUNT(*)` and `138****5678` end one. They pass the parser in disguise,
// as a character that Unicode keeps for such use.
const LITERAL_STARS =
  /(?<=[\d)])\*+(?=\d)|(?<=\()\*(?=\))|(?<=\w\.)\*(?=,)|(?<=\d)\*{4,}|\*{4,}(?=\d)/g;
const DISGUISE = "\ufdd0";
const hooks = {
  preprocess: (source) => source.replace(LITERAL_STARS, ({ length }) => DISGUISE.repeat(length)),
  postprocess: undisguised,
};

function undisguised(text) {
  return text.replaceAll(DISGUISE, "*").replaceAll(encodeURI(DISGUISE), "*");
}

const formulas = [];
const marked = new Marked({
  breaks: true,
  hooks,
  extensions: [boldBesideChinese, marksWithinValues, ...mathsExtensions(formulas)],
  // `false` defers to marked's own rule; `undefined` leaves the characters as text.
  tokenizer: {
    html: () => undefined,
    tag: () => undefined,
    // "5~8℃ to 10~12℃" holds ranges.
    del: (source) => (source.startsWith("~~") ? false : undefined),
    // "2026." and "42." are answers, and "+ 5" is a line of a sum.
    list: (source) =>
      /^ *(\d{3,}[.)]|(\d+[.)]|[-+*])\s*$|\+ +\d)/.test(source) ? undefined : false,
    blockquote: (source) => (/^ *>(=| ?\p{Sc}?-?\d)/u.test(source) ? undefined : false),
    // A definition is not shown, which would hide "[注]: 含税".
    def: (source) => (/^ *\[[^\]]+\]:\s*<?https?:/i.test(source) ? false : undefined),
  },
  walkTokens(token) {
    if (token.type !== "list" || !token.ordered) return;
    // Ranks may tie or skip, so each item keeps its number, unless all of them say "1.".
    const numbers = token.items.map(({ raw }) => parseInt(raw, 10));
    if (new Set(numbers).size > 1 || numbers[0] !== 1) {
      token.items.forEach((item, at) => (item.number = numbers[at]));
    }
  },
  renderer: {
    image({ href, text }) {
      return this.link({ href, text, tokens: [{ type: "text", text: text || href }] });
    },
    listitem({ number, tokens }) {
      return number >= 0 && `<li value="${number}">${this.parser.parse(tokens)}</li>`;
    },
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
  },
});

/** `wrap(index, text)` gives what stands for each of `spans`, which are as in spans.js. */
export function renderMarkdown(source, spans = [], wrap) {
  formulas.length = 0;
  const fragment = DOMPurify.sanitize(marked.parse(tagged(source, spans)), ALLOWED);
  for (const link of fragment.querySelectorAll("a[href]")) {
    link.setAttribute("href", untaggedAddress(link.getAttribute("href")));
    Object.assign(link, { target: "_blank", rel: "noopener noreferrer", title: link.href });
  }
  for (const place of fragment.querySelectorAll("code.formula")) {
    const formula = formulas[place.classList[1]];
    const [[raw, indexes], [tex]] = [formula.raw, formula.tex].map(undisguised).map(untagged);
    const controls = indexes.map((index) => wrap(index, ""));
    place.replaceWith(formulaView({ ...formula, raw, tex }), ...controls);
  }
  for (const code of fragment.querySelectorAll("pre > code")) {
    const text = code.textContent.trimEnd();
    // Highlighting would cut a span into pieces.
    const language = untagged(text)[1].length ? "" : code.className.replace("language-", "");
    code.parentElement.replaceWith(codeBlock(text, language));
  }
  replaceTags(fragment, spans, wrap);
  return fragment;
}
