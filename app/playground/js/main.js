// Builds the page and switches between its three views, which the address's fragment names.
import { createAssistantView } from "./assistant/view.js";
import { h, icon, set } from "./core/dom.js";
import { locale, t } from "./core/i18n.js";
import { createDataView } from "./data/view.js";
import { createTranslateView } from "./translate/view.js";
import { createHeader } from "./ui/header.js";
import { banner, checkService } from "./ui/service-status.js";

const views = [
  { hash: "#data", symbol: "database", title: t("Ask data"), create: createDataView },
  { hash: "#translate", symbol: "languages", title: t("Translate"), create: createTranslateView },
  { hash: "#assistant", symbol: "sparkles", title: t("Assistant"), create: createAssistantView },
];
const main = h("main");

function showView() {
  const chosen = views.find((view) => view.hash === location.hash) ?? views[0];
  // A view is built on its first visit and then kept, with its conversation.
  chosen.element ??= main.appendChild(chosen.create());
  for (const view of views) {
    if (view.element) view.element.hidden = view !== chosen;
    set(view.link, "aria-current", view === chosen && "page");
  }
  document.title = `${chosen.title} · AskServe`;
  document.documentElement.lang = locale();
}

for (const view of views) view.link = h("a", { href: view.hash }, icon(view.symbol), view.title);
document.body.append(
  createHeader(
    h(
      "nav",
      views.map((view) => view.link),
    ),
  ),
  banner,
  main,
);

// The views need to know whether a key is required.
await checkService();
addEventListener("hashchange", showView);
addEventListener("pagelanguage", showView);
showView();
