// "Ask data": the choice of database, beside that database's workspace.
import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { preferences } from "../core/storage.js";
import { field, iconButton, select } from "../ui/controls.js";
import { errorNotice } from "../ui/notices.js";
import { Workspace } from "./workspace.js";

const DIALECTS = { mysql: "MySQL", postgresql: "PostgreSQL", sqlite: "SQLite" };

export function createDataView() {
  const workspaces = new Map();
  const picker = h(".picker");
  const problem = h(".problem");
  const close = iconButton("x", t("Close"), () => drawer(false));
  const sidebar = h("aside.sidebar", { "aria-label": t("Tables") }, h(".row", picker, close));
  const backdrop = h(".backdrop", { onclick: () => drawer(false) });
  const element = h(".data", problem, sidebar, backdrop);
  let current;

  function drawer(open) {
    if (open === element.classList.contains("drawer-open")) return;
    element.classList.toggle("drawer-open", open);
    (open ? close : element.querySelector(".conversation:not([hidden]) .opens-drawer")).focus();
  }

  function choose(name) {
    if (!workspaces.has(name)) {
      const workspace = new Workspace(name, drawer);
      workspaces.set(name, workspace);
      sidebar.append(workspace.tables);
      element.append(workspace.conversation.element);
    }
    show(workspaces.get(name));
    preferences.set("database", name);
    current.load();
  }

  function show(chosen) {
    current = chosen;
    sidebar.hidden = !chosen;
    for (const workspace of workspaces.values()) {
      workspace.tables.hidden = workspace.conversation.element.hidden = workspace !== chosen;
    }
  }

  async function load() {
    try {
      const databases = await get("databases");
      const choices = databases.map(({ name, dialect }) => [
        name,
        `${name} · ${DIALECTS[dialect]}`,
      ]);
      const control = select(t("Database"), choices, preferences.get("database"), choose);
      fill(picker, field(t("Database"), control));
      fill(problem, !databases.length && errorNotice({ status: 403 }));
      if (databases.length) choose(control.value);
      else show(null);
    } catch (error) {
      show(null);
      fill(problem, errorNotice(error, load));
    }
  }

  sidebar.addEventListener("keydown", (event) => event.key === "Escape" && drawer(false));
  addEventListener("pagelanguage", () => current?.load());
  show(null);
  load();
  return element;
}
