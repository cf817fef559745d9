// The model's name in the header, and the banner for its warnings, from /readyz.
import { access, get } from "../core/api.js";
import { fill, h, icon } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { said } from "../core/notices.js";

const RECHECK_MS = 5000;

export const modelBadge = h(".model");
export const banner = h(".banner", { role: "status" });
export let modelName = "";
let modelWarnings = [];
/** The databases that do not answer. "outagechange" tells of a change. */
export let unavailable = new Set();
let timer;

export const isInBanner = (warning) => modelWarnings.includes(warning);

export async function checkService() {
  const report = await get("readyz", { accept: [503] }).catch(() => null);
  // A database that is down is told of where it is used: all else works without it.
  const ready = Boolean(report?.model);
  if (ready) {
    noteOutages(report.databases);
    ({ name: modelName, warnings: modelWarnings } = report.model);
    Object.assign(access, {
      required: report.key_required,
      ways: report.sign_in,
      signedIn: report.signed_in,
    });
  }
  const lacksModel = ready && !report.model.available;
  const shortName = lacksModel ? t("No model") : modelName.split("/").at(-1);
  const advice = lacksModel
    ? t("Only SQL, verified questions and saved results work.")
    : t("Do not rely on this model.");
  modelBadge.title = modelName;
  fill(modelBadge, h(ready && !lacksModel ? "span.dot.ready" : "span.dot"), h("span", shortName));
  fill(
    banner,
    !ready && line(t("The service is not ready"), t("This page keeps checking.")),
    modelWarnings.map((warning) => line(advice, said(warning))),
  );
  clearTimeout(timer);
  if (report?.status !== "ok") timer = setTimeout(checkService, RECHECK_MS);
}

function noteOutages(states) {
  const down = Object.keys(states).filter((name) => states[name] !== "ok");
  if (down.length === unavailable.size && down.every((name) => unavailable.has(name))) return;
  unavailable = new Set(down);
  dispatchEvent(new Event("outagechange"));
}

const line = (title, text) =>
  h(
    "p",
    { tabindex: 0 },
    icon("triangle-exclamation-point"),
    h("span", h("strong", title), " ", text),
  );
