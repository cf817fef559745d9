// "Assistant": a chat in which each tool call is a step.
import { ChatPane } from "../chat/pane.js";
import { access, get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count, t } from "../core/i18n.js";
import { button, openDialog } from "../ui/controls.js";
import { errorNotice } from "../ui/notices.js";
import { Sidebar } from "../ui/sidebar.js";
import { starterButtons, welcomePanel } from "../ui/welcome.js";
import { AssistantTurn } from "./turn.js";

// A starter is offered only if the service has its tool.
const STARTERS = {
  calculator: t("What is (25 + 18) / 2, and its square root?"),
  convert_units: t("How many kilometres are 26.2 miles?"),
  current_time: t("What time is it in Tokyo and in London?"),
  weather: t("What is the weather in Beijing today?"),
};

export function createAssistantView() {
  const starters = h(".starters");
  const toolbox = h("span");
  const sidebar = new Sidebar(t("Conversations"), h("h2.picker", t("Conversations")));
  const pane = new ChatPane({
    kind: "assistant",
    welcome: welcomePanel(
      "sparkles",
      t("How can I help?"),
      access.me.tools.length
        ? t("The assistant uses the tools that you may use. Every tool call is shown.")
        : t("You may use no tools, so the assistant answers from what it knows."),
      starters,
    ),
    placeholder: t("Ask anything"),
    options: [sidebar.opener("messages-square", t("Conversations")), toolbox],
    createTurn: (thread, question) => new AssistantTurn(thread, question),
  });
  sidebar.panel.append(pane.list.element);

  async function loadTools() {
    try {
      const tools = await get("tools");
      const offered = Object.keys(STARTERS).filter((name) =>
        tools.some((tool) => tool.name === name),
      );
      const questions = offered.map((name) => STARTERS[name]);
      fill(
        starters,
        starterButtons(questions, (question) => pane.ask(question)),
      );
      fill(
        toolbox,
        button("wrench", count(tools.length, "{n} tool", "{n} tools"), () => showTools(tools)),
      );
    } catch (error) {
      fill(starters, errorNotice(error, loadTools));
      fill(toolbox);
    }
  }

  if (access.me.tools.length) loadTools();
  const onvisit = ({ detail }) => pane.visit(detail);
  return h(".with-sidebar", { onvisit }, sidebar.panel, sidebar.backdrop, pane.element);
}

function showTools(tools) {
  const entries = tools.map((tool) => [h("dt", h("code", tool.name)), h("dd", tool.description)]);
  openDialog(t("Tools"), h("dl.tools", { tabindex: 0 }, entries));
}
