// Finds stretches of a Markdown source again in the elements that it became.
// A stretch is tagged with digits between two copies of one of its own characters. The parser
// reads that as it reads the stretch itself, and an answer cannot guess the digits.
const SECRET = [...crypto.getRandomValues(new Uint8Array(24))].map((byte) => byte % 10).join("");
const TAG = new RegExp(`${SECRET}(\\d{6})[^]`, "u");
const TAG_IN_ADDRESS = new RegExp(`${SECRET}\\d{6}(?:%[C-F].(?:%[89AB].)+|[^])`, "g");
const LIST_MARKER = /(?<=(?:^|\n)[ \t>*+-]*)\d{1,2}[.)] +\S/y;

/** The span's first digit or letter, with the parts of its text before and after that. */
function pivotOf({ text }) {
  const found = text.match(/\d/) ?? text.match(/[\p{L}\p{N}]/u);
  if (!found) return null;
  const { 0: pivot, index } = found;
  return { before: text.slice(0, index), pivot, after: text.slice(index + pivot.length) };
}

/** Each of `spans` has `text`, and its `start` and `end` in code points. Others are passed over. */
export function tagged(source, spans) {
  if (!spans.length) return source;
  const offsets = [0];
  for (const character of source) offsets.push(offsets.at(-1) + character.length);
  const parts = [];
  let copied = 0;
  let taken = 0;
  for (const [index, span] of [...spans.entries()].sort((a, b) => a[1].start - b[1].start)) {
    const [start, end, found] = [offsets[span.start], offsets[span.end], pivotOf(span)];
    if (!found || !(start >= taken) || source.slice(start, end) !== span.text) continue;
    LIST_MARKER.lastIndex = start;
    if (LIST_MARKER.test(source)) continue;
    const place = end - found.after.length;
    parts.push(source.slice(copied, place), SECRET, String(index).padStart(6, "0"), found.pivot);
    [copied, taken] = [place, end];
  }
  return [...parts, source.slice(copied)].join("");
}

/** The text without its tags, and the places in `spans` of those that it had. */
export function untagged(text) {
  const parts = text.split(TAG);
  const indexes = parts.filter((_, at) => at % 2).map(Number);
  return [parts.filter((_, at) => at % 2 === 0).join(""), indexes];
}

export const untaggedAddress = (address) => address.replace(TAG_IN_ADDRESS, "");

/** Puts `wrap(index, text)` in the place of each span. `text` is empty where it follows a link. */
export function replaceTags(root, spans, wrap) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) if (TAG.test(walker.currentNode.data)) nodes.push(walker.currentNode);
  for (const node of nodes.reverse()) {
    const link = node.parentElement?.closest("a[href]");
    if (link) {
      const [text, indexes] = untagged(node.data);
      node.data = text;
      link.after(...indexes.map((index) => wrap(index, "")));
      continue;
    }
    const parts = node.data.split(TAG);
    for (let at = 1; at < parts.length; at += 2) {
      const index = Number(parts[at]);
      const { before, pivot, after } = pivotOf(spans[index]);
      // Markup may cut a span short, as in `**8.4**%`.
      const [left, right] = [parts[at - 1], parts[at + 1]];
      const lead = commonLength((n) => (before + pivot).at(-1 - n), (n) => left.at(-1 - n));
      const rest = commonLength((n) => after[n], (n) => right[n]);
      const text = left.slice(left.length - lead) + right.slice(0, rest);
      parts.splice(at - 1, 3, left.slice(0, left.length - lead), wrap(index, text), right.slice(rest));
    }
    node.replaceWith(...parts);
  }
}

function commonLength(one, other) {
  let length = 0;
  while (one(length) !== undefined && one(length) === other(length)) length += 1;
  return length;
}
