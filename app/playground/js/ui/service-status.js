// The model's name in the header, and the banner for its warnings, from /readyz.
import { access, get } from "../core/api.js";
import { fill, h, icon } from "../core/dom.js";
import { t } from "../core/i18n.js";

const RECHECK_MS = 5000;

export const modelBadge = h(".model");
export const banner = h(".banner", { role: "status" });
export let modelName = "";
export let modelWarnings = [];

export async function checkService() {
  const report = await get("readyz", { accept: [503] }).catch(() => null);
  const ready = report?.status === "ok";
  if (report?.model) {
    ({ name: modelName, warnings: modelWarnings } = report.model);
    access.required = report.key_required;
  }
  modelBadge.title = modelName;
  fill(modelBadge, h(ready ? "span.dot.ready" : "span.dot"), h("span", modelName));
  fill(
    banner,
    !ready && line(t("The service is not ready"), t("This page keeps checking.")),
    modelWarnings.map((warning) => line(t("Do not rely on this model."), warning)),
  );
  if (!ready) setTimeout(checkService, RECHECK_MS);
}

const line = (title, text) => h("p", icon("triangle-exclamation-point"), h("span", h("strong", title), " ", text));
