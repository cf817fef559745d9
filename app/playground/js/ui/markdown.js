// A model's Markdown is untrusted: its HTML stays text, and its images become links.
import "../../vendor/dompurify/purify.min.js";
import { Marked } from "../../vendor/marked/marked.esm.js";
import { codeBlock } from "./code.js";

const ALLOWED = {
  ALLOWED_TAGS: [
    ...["p", "br", "hr", "a", "strong", "em", "del", "code", "pre", "blockquote"],
    ...["h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li"],
    ...["table", "thead", "tbody", "tr", "th", "td"],
  ],
  ALLOWED_ATTR: ["href", "align", "start", "class"],
  ADD_URI_SAFE_ATTR: ["align", "start"],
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

const marked = new Marked({
  breaks: true,
  extensions: [boldBesideChinese],
  // `false` defers to marked's own rule; `undefined` leaves the characters as text.
  tokenizer: {
    html: () => undefined,
    tag: () => undefined,
    // "5~8℃ to 10~12℃" holds ranges, and "2*3 + 4*5" products: dropping the marks bends numbers.
    del: (source) => (source.startsWith("~~") ? false : undefined),
    emStrong: (source, _, before) =>
      /^[\w)]$/.test(before) && /^\*+[\w(]/.test(source) ? undefined : false,
  },
  renderer: {
    image({ href, text }) {
      return this.link({ href, text, tokens: [{ type: "text", text: text || href }] });
    },
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
  },
});

export function renderMarkdown(source) {
  const fragment = DOMPurify.sanitize(marked.parse(source), ALLOWED);
  for (const link of fragment.querySelectorAll("a[href]")) {
    Object.assign(link, { target: "_blank", rel: "noopener noreferrer", title: link.href });
  }
  for (const code of fragment.querySelectorAll("pre > code")) {
    const language = code.className.replace("language-", "");
    code.parentElement.replaceWith(codeBlock(code.textContent.trimEnd(), language));
  }
  return fragment;
}
