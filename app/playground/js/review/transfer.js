// Verified queries to and from files.
import { getText, request } from "../core/api.js";
import { h } from "../core/dom.js";
import { download } from "../core/files.js";
import { count, t } from "../core/i18n.js";
import { said } from "../core/notices.js";
import { button, field, openDialog, select } from "../ui/controls.js";
import { openForm } from "../ui/forms.js";
import { pathOf } from "./verifying.js";

const FORMATS = [
  ["knowledge", t("A knowledge file (.toml)")],
  ["eval", t("Cases for askserve eval (.jsonl)")],
];
const FILES = { knowledge: "verified.toml", eval: "verified.jsonl" };
const PROBLEMS_SHOWN = 200;
// Each example is checked against the database.
const IMPORT_MS = 900_000;

export function openExport(database) {
  const format = select(t("Format"), FORMATS);
  const submit = async () => {
    const text = await getText(`${pathOf(database)}/verified/export?format=${format.value}`);
    download(FILES[format.value], text, "text/plain");
  };
  const hint = t("Queries that were set aside are left out.");
  const form = { title: t("Export verified queries"), action: t("Download"), submit };
  openForm(form, field(t("Format"), format, hint)).classList.add("narrow");
}

export function openImport(database, onImported) {
  const file = h("input", { type: "file", accept: ".toml", required: true });
  let outcome;
  const submit = async () => {
    const knowledge = await readText(file.files[0]);
    const path = `${pathOf(database)}/verified/import`;
    outcome = await request("POST", path, { knowledge }, AbortSignal.timeout(IMPORT_MS));
  };
  const onDone = () => {
    onImported();
    showOutcome(outcome);
  };
  const hint = t(
    "Each of its examples that runs is verified, in place of any for the same question.",
  );
  const form = { title: t("Import verified queries"), action: t("Import"), submit, onDone };
  openForm(form, field(t("A knowledge file (.toml)"), file, hint)).classList.add("narrow");
}

async function readText(file) {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  } catch {
    const message = t(
      "{name} could not be read as UTF-8 text. Save it as UTF-8 and open it again.",
      file,
    );
    throw { status: 422, message: String(message) };
  }
}

function showOutcome({ imported, problems }) {
  const shown = problems.slice(0, PROBLEMS_SHOWN);
  const more = problems.length - shown.length;
  const dialog = openDialog(
    count(imported, "{n} query was imported", "{n} queries were imported"),
    shown.length > 0 &&
      h(
        "dl.tools",
        { tabindex: 0 },
        shown.map(({ question, reason }) => [h("dt", question), h("dd", said(reason))]),
      ),
    more > 0 &&
      h("small", t("And {n} more. askserve verified import lists them all.", { n: more })),
    h(
      "footer",
      button(null, t("Done"), () => dialog.close(), "primary"),
    ),
  );
}
