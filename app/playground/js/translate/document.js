// Files on their way in and out.
import { t } from "../core/i18n.js";
import { DOCUMENTS, formatOfSuffix } from "./formats.js";

const MAX_MEGABYTES = 200;
// A longer text makes a text box slow, so it is sent as a file.
const MAX_EDITABLE_BYTES = 2 ** 20;
const BOM = "\ufeff";

/**
 * Resolves to `{ problem }`, or to a source: `{ text, opened }` for text that can be edited here,
 * and `{ file, opened }` for all else, text in other encodings than UTF-8 included.
 */
export async function openDocument(file) {
  const { name } = file;
  const suffix = name.match(/.\.(\w+)$/s)?.[1].toLowerCase() ?? "txt";
  const format = formatOfSuffix(suffix);
  if (!format && !DOCUMENTS.includes(suffix)) {
    const problem = t(
      "{name} cannot be translated. Save it as .docx, .pptx, .xlsx, PDF or plain text.",
      { name },
    );
    return { problem };
  }
  if (file.size > MAX_MEGABYTES * 2 ** 20) {
    return {
      problem: t("{name} is over {n} MB. Split it into smaller files.", { name, n: MAX_MEGABYTES }),
    };
  }
  // A copy, since a file that changes on disk can no longer be read.
  const bytes = await file.arrayBuffer().catch(() => null);
  if (!bytes) return { problem: t("{name} could not be read. Open one file.", { name }) };
  const text = format && file.size <= MAX_EDITABLE_BYTES ? asUtf8(bytes) : null;
  if (text === null) return { file: new Blob([bytes]), opened: { name } };
  const bom = text.startsWith(BOM) ? BOM : "";
  const lineEnd = text.match(/\r\n?|\n/)?.[0] ?? "\n";
  return { text: text.slice(bom.length), opened: { name, format, bom, lineEnd } };
}

function asUtf8(bytes) {
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
    return text.includes("\0") ? null : text;
  } catch {
    return null;
  }
}

/** A text box holds only LF line ends. */
export const asSaved = (text, opened) =>
  (opened?.bom ?? "") + text.replaceAll("\n", opened?.lineEnd ?? "\n");

/** As a data URL, which the service takes for base64. */
export const encoded = (blob) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(new Blob([blob]));
  });

export function decoded(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at += 1) bytes[at] = text.charCodeAt(at);
  return bytes;
}
