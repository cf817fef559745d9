// A result as a file. The rows at hand are saved as they are; for more, the service runs the query.
import { postForFile } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { download } from "../core/files.js";
import { language, t } from "../core/i18n.js";
import { said } from "../core/notices.js";
import { may } from "../core/session.js";
import { button } from "../ui/controls.js";
import { errorNotice } from "../ui/notices.js";
import { toCsv } from "./csv.js";

const ADVICE = {
  too_large: [t("The result is too large to export"), t("No file was saved.")],
  interrupted: [t("The connection was lost"), t("No file was saved.")],
};

/** `buttons` go in the result's bar, and `status` below it. `table` has the rows' order. */
export function downloads(result, table) {
  const { columns, truncated, sql, database, question } = result;
  const mayExport = Boolean(sql) && may("/export");
  const status = h(".export-status");
  let running = null;

  const saveShown = () => {
    const name = truncated ? `result-incomplete-${table.rows.length}-rows.csv` : "result.csv";
    download(name, toCsv(columns, table.rows), "text/csv");
  };
  const saveWhole = async (format) => {
    if (running) return;
    running = new AbortController();
    const stop = button("square", t("Stop"), () => running.abort());
    const activity = h("span", { role: "status" }, t("Exporting the whole result…"));
    show(h(".progress", h("span.spinner"), activity, stop));
    const asked = { sql, database, format, language, ...(question !== sql && { question }) };
    if (result.assumptions?.length) asked.assumptions = result.assumptions.map(said);
    try {
      const file = await postForFile("export", asked, running.signal);
      download(`result.${format}`, file, file.type);
      show();
    } catch (error) {
      if (running.signal.aborted) show();
      else
        show(
          errorNotice(error, () => saveWhole(format), ADVICE),
          button("download", t("Download only the rows shown"), saveShown),
        );
    } finally {
      running = null;
    }
  };
  const show = (...content) => {
    if (status.contains(document.activeElement)) csv.focus();
    fill(status, content);
  };

  const csv = button("download", t("Download CSV"), () =>
    truncated && mayExport ? saveWhole("csv") : saveShown(),
  );
  const excel = mayExport && button("download", t("Download Excel"), () => saveWhole("xlsx"));
  return { buttons: [csv, excel], status };
}
