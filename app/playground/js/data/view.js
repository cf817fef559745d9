// "Ask data": the choice of database, its tables, and the conversations about it.
import { ChatPane } from "../chat/pane.js";
import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { go, hashOf } from "../core/route.js";
import { may, SQL_AGENT } from "../core/session.js";
import { preferences } from "../core/storage.js";
import { isUpload } from "../core/uploads.js";
import { field, segments, select } from "../ui/controls.js";
import { errorNotice, warningNotice } from "../ui/notices.js";
import { unavailable } from "../ui/service-status.js";
import { Sidebar } from "../ui/sidebar.js";
import { welcomePanel } from "../ui/welcome.js";
import { DataTurn } from "./turn.js";
import { Uploads } from "./uploads.js";
import { Workspace } from "./workspace.js";

const DIALECTS = { duckdb: "DuckDB", mysql: "MySQL", postgresql: "PostgreSQL", sqlite: "SQLite" };
const MODES = { answer: t("Rows and answer"), rows: t("Rows only"), sql: t("SQL only") };
const PANELS = { tables: t("Tables"), conversations: t("Conversations") };
const PREVIEW_ROWS = 100;

export function createDataView() {
  const workspaces = new Map();
  const control = select(t("Database"), [], null, choose);
  const picker = h(".picker", field(t("Database"), control));
  const problem = h(".problem");
  const outage = h(".outage");
  const schemas = h(".schemas");
  const starters = h("div");
  const uploads = new Uploads({
    onAdd: (name) => {
      drawPicker();
      choose(name);
    },
    onChange: (name) => {
      drawPicker();
      workspaces.get(name)?.load();
    },
    onRemove: (name) => {
      drawPicker();
      if (name === current.database) choose(listed()[0]?.name ?? "");
    },
    onAsk: () => {
      sidebar.close();
      pane.composer.focus();
    },
  });
  const mode = select(t("What to return"), Object.entries(MODES));
  // Someone who may run SQL but not ask the model types the query itself.
  const mayAsk = may(`/${SQL_AGENT}`);
  mode.hidden = !mayAsk;
  const panel = preferences.get("panel") === "conversations" ? "conversations" : "tables";
  const panels = segments(t("Side panel"), Object.entries(PANELS), panel, showPanel);
  const sidebar = new Sidebar(t("Side panel"), picker, uploads.tools, panels, schemas);
  const opener = (iconName, index) =>
    sidebar.opener(iconName, Object.values(PANELS)[index], () => panels.children[index].click());
  const pane = new ChatPane({
    kind: SQL_AGENT,
    welcome: welcome(mayAsk, [starters, uploads.invitation]),
    placeholder: mayAsk ? t("Ask a question about your data") : "SELECT …",
    options: [opener("panel-left", 0), opener("messages-square", 1), mode],
    createTurn: (thread, question, database = current.database) =>
      new DataTurn(thread, question, { database, mode: mode.value, sql: !mayAsk && question }),
    onShow: ({ database }) =>
      current && database !== current.database && isListed(database) && show(database),
  });
  sidebar.panel.append(pane.list.element);
  pane.composer.element.before(outage);
  const element = h(".data.with-sidebar", problem, sidebar.panel, sidebar.backdrop, pane.element);
  let databases = [];
  let current;

  function showPanel(name) {
    schemas.hidden = name !== "tables";
    pane.list.element.hidden = name === "tables";
    preferences.set("panel", name);
  }

  // A conversation about an upload that is gone must not go on about another database.
  const isListed = (name) => databases.some((each) => each.name === name) || isUpload(name);

  function listed() {
    const own = uploads.listed.map((upload) => ({ name: upload.id, title: upload.name }));
    return [...databases, ...own];
  }

  function drawPicker() {
    const entries = listed();
    if (isUpload(current?.database) && !entries.some(({ name }) => name === current.database))
      entries.push({ name: current.database, title: t("An earlier upload") });
    const choices = entries.map(({ name, dialect, title }) => {
      const label = unavailable.has(name) ? t("unreachable") : (DIALECTS[dialect] ?? dialect);
      return [name, title ?? [name, " · ", label]];
    });
    // The control itself stays, since it may have the focus.
    fill(control, [...select("", choices).options]);
    control.value = current?.database;
    uploads.choose(current?.database);
  }

  /** Each database has its own conversation. */
  function choose(name) {
    const { thread } = pane;
    if (current) current.conversation = thread.turns.length ? thread.id : "";
    show(name);
    // A question that is typed and not yet sent goes along.
    if (thread.hasAddress || !pane.composer.text) go(hashOf("#data", current.conversation));
  }

  function show(name) {
    if (!workspaces.has(name)) {
      workspaces.set(name, new Workspace(name, { onAsk: (text) => pane.ask(text), onPreview }));
      schemas.append(workspaces.get(name).tables);
    }
    current = workspaces.get(name);
    for (const workspace of workspaces.values()) {
      workspace.tables.hidden = workspace.starters.hidden = workspace !== current;
      starters.append(workspace.starters);
    }
    preferences.set("database", name);
    showOutages();
    if (name) current.load();
  }

  function showOutages() {
    drawPicker();
    const down = t("{database} cannot be reached just now. This page keeps checking.", current);
    fill(outage, unavailable.has(current?.database) && warningNotice(down));
  }

  function onPreview(table) {
    const sql = `SELECT * FROM ${table.sql_name} LIMIT ${PREVIEW_ROWS}`;
    const question = t("Show the first {n} rows of {table}", {
      n: PREVIEW_ROWS,
      table: table.name,
    });
    sidebar.close();
    pane.add(new DataTurn(pane.thread, String(question), { database: current.database, sql }));
  }

  async function load() {
    try {
      databases = await get("databases");
      const ownLoaded = uploads.load().then(drawPicker);
      const remembered = preferences.get("database");
      if (isUpload(remembered) || !databases.length) await ownLoaded;
      const names = listed().map(({ name }) => name);
      const asked = pane.thread?.database;
      const wanted = isListed(asked) ? asked : names.includes(remembered) ? remembered : names[0];
      fill(problem, !wanted && !uploads.areAllowed && errorNotice({ status: 403 }));
      if (wanted || uploads.areAllowed) show(wanted ?? "");
    } catch (error) {
      fill(problem, errorNotice(error, load));
    }
    sidebar.panel.hidden = pane.element.hidden = problem.childElementCount > 0;
  }

  uploads.acceptDrops(element);
  element.addEventListener("visit", ({ detail }) => pane.visit(detail));
  addEventListener("pagelanguage", () => current?.database && current.load());
  addEventListener("outagechange", () => {
    showOutages();
    if (current?.database && !unavailable.has(current.database)) current.load();
  });
  sidebar.panel.hidden = pane.element.hidden = true;
  showPanel(panel);
  load();
  return element;
}

function welcome(mayAsk, starters) {
  const text = mayAsk
    ? t("Ask in your own words. You get an answer, the exact rows and their SQL. Queries only read.")
    : t("Type a SQL query. Queries only read.");
  return welcomePanel("database", t("Ask your data"), text, starters);
}
