// "Assistant": a chat in which each tool call is a step.
import { access, get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count, t } from "../core/i18n.js";
import { button, copyButton, openDialog } from "../ui/controls.js";
import { Conversation, starterButtons, welcomePanel } from "../ui/conversation.js";
import { errorNotice } from "../ui/notices.js";
import { Reply } from "../ui/reply.js";
import { Run } from "../ui/run.js";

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
  const conversation = new Conversation({
    welcome: welcomePanel(
      "sparkles",
      t("How can I help?"),
      access.me.tools.length
        ? t("The assistant uses the tools that you may use. Every tool call is shown.")
        : t("You may use no tools, so the assistant answers from what it knows."),
      starters,
    ),
    placeholder: t("Ask anything"),
    options: toolbox,
    createTurn: (question, history) =>
      new AssistantTurn(conversation, { question, ...(history.length && { history }) }),
  });

  async function loadTools() {
    try {
      const tools = await get("tools");
      const offered = Object.keys(STARTERS).filter((name) =>
        tools.some((tool) => tool.name === name),
      );
      const questions = offered.map((name) => STARTERS[name]);
      fill(
        starters,
        starterButtons(questions, (question) => conversation.ask(question)),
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
  return conversation.element;
}

function showTools(tools) {
  const entries = tools.map((tool) => [h("dt", h("code", tool.name)), h("dd", tool.description)]);
  openDialog(t("Tools"), h("dl.tools", { tabindex: 0 }, entries));
}

class AssistantTurn {
  element = h(".reply");
  reply = "";

  constructor(conversation, input) {
    Object.assign(this, { conversation, input, question: input.question });
  }

  start() {
    const run = new Run("assistant", this.input, () => this.start());
    return this.conversation.during(run, async () => {
      const parts = new Reply();
      fill(this.element, parts.steps, parts.answer, parts.warnings, run.element);
      run.report(t("Thinking…"));
      const whole = await run.read((chunk) => {
        parts.add(chunk);
        run.usage ??= chunk.usage;
        run.report(chunk.answer ? t("Writing the answer…") : t("Thinking…"));
      });
      parts.finish();
      this.reply = whole ? parts.text : "";
      if (parts.text) run.offer(copyButton(() => parts.text));
    });
  }
}
