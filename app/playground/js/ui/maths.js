// LaTeX in an answer. KaTeX is fetched with the first formula; one that it cannot read stays text.
import { h } from "../core/dom.js";

const LONGEST = 4000;
const DISPLAYED = String.raw`\$\$([^$]{1,${LONGEST}}?)\$\$|\\\[([^]{1,${LONGEST}}?)\\\]`;
const ENVIRONMENT = String.raw`\\begin\{(?:equation|align|aligned|gather|cases)\*?\}`;
const BLOCK = new RegExp(
  String.raw`^ {0,3}(?:${DISPLAYED}|(${ENVIRONMENT}[^]{1,${LONGEST}}?\\end\{\w+\*?\}))[ \t]*(?:\n|$)`,
);
const INLINE = new RegExp(
  String.raw`^(?:${DISPLAYED}|\\\(([^]{1,${LONGEST}}?)\\\)|\$((?:\\.|[^\\$\n]){1,${LONGEST}})\$(?![A-Za-z\d]))`,
);
// A formula is untrusted: it may load nothing, link nowhere and grow only so far.
const OPTIONS = { trust: false, strict: "ignore", maxSize: 10, maxExpand: 200, throwOnError: true };

/** "$5 or $6" is money, and `\[1\]` a bracket that Markdown has escaped. */
function isFormula(raw, tex) {
  if (raw.startsWith("\\[")) return /[\\^_=+*/<>]/.test(tex);
  if (!/^\$[^$]/.test(raw)) return true;
  if (/\\[a-zA-Z%]/.test(tex)) return /^\s/.test(tex) === /\s$/.test(tex) && !/`|\*\*/.test(tex);
  const isPadded = /^\s.*[=^].*\s$/.test(tex);
  const hasLooseEnd = /^[\s.,;:)/]|[\s,;:(/*~+-]$/.test(tex);
  const hasWords = !/[=^]/.test(tex) && /[a-z]{3}|\d\s+[a-z]{2}|^\d.*[A-Z]{2}$/i.test(tex);
  return (
    (isPadded || !hasLooseEnd) &&
    !hasWords &&
    !/[`"\P{ASCII}]/u.test(tex.replace(/[×÷±≈≤≥\ufdd0]/g, ""))
  );
}

/**
 * Extensions for marked. Each formula leaves an empty `code.formula` in the HTML and an entry in
 * `formulas`, so that what KaTeX draws need not pass the sanitiser.
 */
export function mathsExtensions(formulas) {
  const extension = (name, level, pattern, opening) => ({
    name,
    level,
    start: (source) => source.match(opening)?.index,
    tokenizer(source) {
      const [raw, ...bodies] = source.match(pattern) ?? [];
      const tex = bodies.find(Boolean);
      if (raw && isFormula(raw.trim(), tex)) return { type: name, raw, tex };
    },
    renderer({ raw, tex }) {
      formulas.push({
        raw: raw.trim(),
        tex,
        displayMode: level === "block" || /^(\$\$|\\\[)/.test(raw),
      });
      return `<code class="formula ${formulas.length - 1}"></code>`;
    },
  });
  return [
    extension("displayedMaths", "block", BLOCK, /\n {0,3}(\$\$|\\\[|\\begin\{)/),
    extension("inlineMaths", "inline", INLINE, /\$|\\[([]/),
  ];
}

let loading;

export function formulaView({ raw, tex, displayMode }) {
  const element = h(displayMode ? "span.maths.displayed" : "span.maths", raw);
  // Models write 12% for 12\%, where TeX would drop the rest of the line as a comment.
  const escaped = tex.replace(/\\.|%/g, (mark) => (mark === "%" ? "\\%" : mark));
  const draw = () => {
    try {
      katex.render(escaped, element, { ...OPTIONS, displayMode });
    } catch {
      element.textContent = raw;
    }
  };
  if (globalThis.katex) draw();
  else (loading ??= load()).then(draw);
  return element;
}

async function load() {
  const href = new URL("../../vendor/katex/katex.min.css", import.meta.url);
  document.head.append(h("link", { rel: "stylesheet", href }));
  // Without it, formulas stay as they were written.
  await import("../../vendor/katex/katex.min.js").catch(() => {});
}
