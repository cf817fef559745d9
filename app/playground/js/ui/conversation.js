// A scrolling list of turns above a question box. One request runs at a time.
import { fill, h, icon, isComposing, set } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { button } from "./controls.js";

const REMEMBERED_TURNS = 20;
const MAX_TURN_CHARACTERS = 100_000;

/**
 * `createTurn(question, history)` returns a turn: `element`, `start()`, `question`, and `reply`,
 * which is what later questions are told of it, or empty if it has none.
 */
export class Conversation {
  #turns = [];
  #running = null;
  #following = true;

  constructor({ welcome, placeholder, options, createTurn }) {
    this.createTurn = createTurn;
    this.welcome = welcome;
    this.log = h(".log");
    this.input = h("textarea", { "rows": 1, placeholder, "aria-label": t("Your question") });
    this.send = h("button.button.primary.square");
    this.reset = button("plus", t("New conversation"), () => this.clear(), "quiet.compact");
    this.scroller = h(".scroller", welcome, this.log);
    const bar = h(".row", options, this.reset, h("span.spacer"), this.send);
    const composer = h("form.composer", this.input, bar);
    this.element = h(".conversation", this.scroller, composer);
    this.#listen(composer);
    this.#followGrowth();
    this.#refresh();
  }

  ask(question) {
    if (!this.#running) this.add(this.createTurn(question, this.#history()));
  }

  add(turn) {
    if (this.#running) return;
    this.#turns.push(turn);
    this.log.append(h("article.turn", h("p.question", turn.question), turn.element));
    this.#following = true;
    turn.start();
    // A starter that had the focus is now hidden. On a touch screen a keyboard would open.
    if (matchMedia("(pointer: fine)").matches) this.input.focus();
  }

  /** Runs `work` unless a request is under way, with the Stop button wired to `run`. */
  async during(run, work) {
    if (this.#running) return;
    this.#running = run;
    this.#refresh();
    try {
      await work();
    } finally {
      this.#running = null;
      this.#refresh();
    }
  }

  clear() {
    this.#running?.stop();
    this.#turns = [];
    fill(this.log);
    this.#refresh();
    this.input.focus();
  }

  #history() {
    const answered = this.#turns.filter((turn) => turn.reply).slice(-REMEMBERED_TURNS);
    return answered.flatMap(({ question, reply }) => [
      { role: "user", content: question },
      { role: "assistant", content: reply.slice(-MAX_TURN_CHARACTERS) },
    ]);
  }

  #listen(composer) {
    const submit = () => {
      const question = this.input.value.trim();
      if (!question || this.#running) return;
      this.input.value = "";
      this.ask(question);
      this.#fitInput();
    };
    composer.addEventListener("submit", (event) => {
      event.preventDefault();
      if (this.#running) this.#running.stop();
      else submit();
    });
    this.input.addEventListener("input", () => this.#fitInput());
    this.element.addEventListener("keydown", (event) => {
      if (event.key === "Escape" && !isComposing(event)) this.#running?.stop();
    });
    this.input.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return;
      event.preventDefault();
      submit();
    });
  }

  #fitInput() {
    this.input.style.height = "auto";
    this.input.style.height = `${this.input.scrollHeight}px`;
  }

  // The newest text stays in view until the reader scrolls up or handles something in the log.
  #followGrowth() {
    const { scroller } = this;
    let lastTop = 0;
    scroller.addEventListener("scroll", () => {
      const gap = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;
      if (scroller.scrollTop < lastTop && gap > 8) this.#following = false;
      else if (gap <= 8 && this.#running) this.#following = true;
      lastTop = scroller.scrollTop;
    });
    this.log.addEventListener("click", () => (this.#following = false), { capture: true });
    new ResizeObserver(() => {
      if (this.#following && this.#turns.length) scroller.scrollTop = scroller.scrollHeight;
    }).observe(this.log);
  }

  #refresh() {
    const label = this.#running ? t("Stop") : t("Send");
    set(this.send, "aria-label", label);
    set(this.send, "title", label);
    fill(this.send, icon(this.#running ? "square" : "arrow-up"));
    this.element.classList.toggle("busy", Boolean(this.#running));
    this.welcome.hidden = this.#turns.length > 0;
    this.reset.hidden = this.#turns.length === 0;
  }
}

export const welcomePanel = (iconName, title, text, ...content) =>
  h(".welcome", h(".emblem", icon(iconName)), h("h2", title), h("p", text), content);

export const starterButtons = (questions, ask) =>
  questions.map((question) =>
    h("button.starter", { type: "button", onclick: () => ask(String(question)) }, question),
  );
