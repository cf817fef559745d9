// Opens a text file, and saves its translation with the same line ends and byte order mark.
import { download } from "../core/files.js";
import { t } from "../core/i18n.js";

const MAX_MEGABYTES = 10;
const EXTENSIONS = {
  text: ["txt"],
  markdown: ["md", "markdown"],
  html: ["html", "htm"],
  srt: ["srt"],
  json: ["json"],
};
const BOM = "\ufeff";

export const ACCEPTED = Object.values(EXTENSIONS)
  .flat()
  .map((extension) => `.${extension}`)
  .join(",");

/** Resolves to the document, or to `{ problem }`. */
export async function openDocument(file) {
  const { name } = file;
  const [, stem, extension = "txt"] = name.match(/^(.+?)(?:\.(\w+))?$/s);
  const format = Object.keys(EXTENSIONS).find((each) =>
    EXTENSIONS[each].includes(extension.toLowerCase()),
  );
  if (!format) {
    return {
      problem: t("{name} is not a .txt, .md, .html, .srt or .json file. Paste its text instead.", {
        name,
      }),
    };
  }
  if (file.size > MAX_MEGABYTES * 2 ** 20) {
    return {
      problem: t("{name} is over {n} MB. Split it into smaller files.", { name, n: MAX_MEGABYTES }),
    };
  }
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(
      await file.arrayBuffer(),
    );
    const bom = text.startsWith(BOM) ? BOM : "";
    const lineEnd = text.match(/\r\n?|\n/)?.[0] ?? "\n";
    return { name, stem, extension, format, bom, lineEnd, text: text.slice(bom.length) };
  } catch {
    return {
      problem: t("{name} could not be read as UTF-8 text. Save it as UTF-8 and open it again.", {
        name,
      }),
    };
  }
}

/** `original` is the opened document, if there is one. A text box holds only LF line ends. */
export function saveTranslation(text, { language, format = "text" }, original) {
  const {
    stem = "translation",
    extension = EXTENSIONS[format][0],
    bom = "",
    lineEnd = "\n",
  } = original ?? {};
  download(`${stem}.${language}.${extension}`, bom + text.replaceAll("\n", lineEnd), "text/plain");
}
